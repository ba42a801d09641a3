//! The proof of one function: both programs are run on symbols, along each path, under one strategy after another.

use hashbrown::{HashMap, HashSet};
use tenbuf_interp::Side;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Budget, Diagnostic, Loc};

use crate::ProveOptions;
use crate::boundary::{Outcome, Signature, call};
use crate::difference::{difference, first_novelty, stale_read};
use crate::machine::{Claim, Machine, Stop, Strategy};
use crate::program::Program;
use crate::restructured::Comparison;
use crate::term::{Head, NOTHING, TRUE, Term, Terms, ZERO};

/// The terms that one strategy may ask for on any function. That is about a second's work.
const BASE_WORK: Budget = Budget::new("terms for one proof", 8_000_000);
/// What each op of the two modules adds to it, shared among all functions. A run asks for a few dozen for each op.
const WORK_PER_OP: Budget = Budget::new("terms that an op adds to the proofs", 200);
/// How many conditions a path may be split on. A loop whose end is not in sight gets there quickly.
const SPLITS: Budget = Budget::new("conditions on one path", 24);
/// How many enclosing contexts are searched for a claim.
const CONTEXTS: Budget = Budget::new("contexts around a claim", 64);

/// From the cheapest to the one that proves most.
const STRATEGIES: [Strategy; 3] = [
    Strategy { splits: false, unrolls: false },
    Strategy { splits: true, unrolls: false },
    Strategy { splits: true, unrolls: true },
];

/// Why a function is not proved.
pub(crate) struct Failure {
    pub(crate) evidence: Evidence,
    pub(crate) side: Side,
    pub(crate) diagnostic: Diagnostic,
    /// A place in the first module that belongs to it.
    pub(crate) origin: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// The proof only lost track.
    None,
    /// A read finds another array than it should. The two might still be equal by chance.
    StaleRead,
    /// A rule of memory is broken on a path that some input takes.
    Fault,
}

impl Failure {
    pub(crate) fn unknown(side: Side, diagnostic: Diagnostic) -> Self {
        Failure { evidence: Evidence::None, side, diagnostic, origin: None }
    }
}

enum End {
    Proved,
    Invalid,
    Split(Term),
    Failed(Failure),
}

pub(crate) struct Search<'a> {
    /// The first is missing when only memory is checked.
    pub(crate) first: Option<(&'a Program, Function)>,
    pub(crate) second: (&'a Program, Function),
    pub(crate) options: &'a ProveOptions,
}

/// The work that is left for each strategy, over all functions.
pub(crate) struct Allowance([usize; STRATEGIES.len()]);

impl Allowance {
    pub(crate) fn for_ops(ops: usize) -> Self {
        Allowance([BASE_WORK.limit() + WORK_PER_OP.limit() * ops; STRATEGIES.len()])
    }
}

impl Search<'_> {
    pub(crate) fn run(&self, allowance: &mut Allowance) -> Result<(), Failure> {
        let (first, second) = (self.first.unwrap_or(self.second), self.second);
        let Some(signature) = Signature::new((&first.0.ir, first.1), (&second.0.ir, second.1)) else {
            let error =
                second.1.0.error(&second.0.ir, "has a signature that does not correspond to the first module's");
            return Err(Failure::unknown(Side::After, error));
        };
        let mut best: Option<Failure> = None;
        for (strategy, work) in STRATEGIES.into_iter().zip(&mut allowance.0) {
            let mut terms = Terms::new();
            // One function that is hopeless must leave the others something.
            let outcome = self.all_paths(&mut terms, &signature, strategy, *work - *work / 8);
            *work = work.saturating_sub(terms.work);
            let Err(failure) = outcome else { return Ok(()) };
            tracing::debug!(
                strategy.splits,
                strategy.unrolls,
                terms.work,
                "not proved: {}",
                failure.diagnostic.message()
            );
            if failure.evidence == Evidence::Fault {
                return Err(failure);
            }
            // A later strategy may yet show that a read which looks stale finds equal contents.
            if best.as_ref().is_none_or(|best| failure.evidence > best.evidence) {
                best = Some(failure);
            }
        }
        Err(best.expect("there is a strategy"))
    }

    fn all_paths(
        &self,
        terms: &mut Terms,
        signature: &Signature,
        strategy: Strategy,
        most_work: usize,
    ) -> Result<(), Failure> {
        let here = |message| Failure::unknown(Side::After, self.second.1.0.error(&self.second.0.ir, message));
        let (mut pending, mut has_valid_path) = (vec![Vec::<(Term, Term)>::new()], false);
        while let Some(path) = pending.pop() {
            terms.known = path.iter().copied().collect();
            match self.one_path(terms, signature, strategy, most_work) {
                End::Proved => has_valid_path = true,
                End::Invalid => {}
                End::Split(_) if path.len() >= SPLITS.limit() => {
                    return Err(here("has too many paths, or a loop with no end in sight"));
                }
                End::Split(flag) => pending.extend([ZERO, TRUE].map(|value| [&path[..], &[(flag, value)]].concat())),
                End::Failed(mut failure) => {
                    // Only the flags that the caller passes are sure to take every combination of values.
                    if !path.iter().all(|&(flag, _)| matches!(terms.head(flag), Head::Argument(_))) {
                        failure.evidence = Evidence::None;
                    }
                    return Err(failure);
                }
            }
        }
        if has_valid_path { Ok(()) } else { Err(here("has no valid input")) }
    }

    fn one_path(&self, terms: &mut Terms, signature: &Signature, strategy: Strategy, most_work: usize) -> End {
        let run =
            |terms: &mut Terms, (program, function): (&Program, Function), side: Side, expected: Option<&Outcome>| {
                let mut machine = Machine::new(program, terms, function.0, strategy, most_work);
                machine.is_specification = side == Side::Before;
                call(machine, function, signature, expected, self.options).map_err(|stop| end(stop, side))
            };
        let mut outcomes = || {
            let Some(first) = self.first else { return Ok((None, run(terms, self.second, Side::After, None)?)) };
            let mut expected = run(terms, first, Side::Before, None)?;
            // Sizes that must be equal for the input to be valid are one symbol from the start of the next run.
            while !expected.equalities.is_empty() {
                for (size, value) in expected.equalities {
                    terms.known.entry(size).or_insert(value);
                }
                expected = run(terms, first, Side::Before, None)?;
            }
            let found = run(terms, self.second, Side::After, Some(&expected))?;
            Ok((Some(expected), found))
        };
        match outcomes() {
            Ok((expected, found)) => self.judge(terms, expected.as_ref(), found, most_work),
            Err(end) => end,
        }
    }

    fn judge(&self, terms: &mut Terms, expected: Option<&Outcome>, mut found: Outcome, most_work: usize) -> End {
        let ir = &self.second.0.ir;
        if let Some(failure) = expected.and_then(|expected| self.first_difference(terms, expected, &found, most_work)) {
            return End::Failed(failure);
        }
        if let Some(claim) = unfounded_claim(terms, expected, &found.claims, most_work) {
            let reason = match terms.head(claim.term) {
                Head::Exclusive => "may have runs that write to the same element",
                _ => "needs an index, a size, a layout or a condition that is not known to be right",
            };
            return End::Failed(Failure::unknown(Side::After, claim.op.error(ir, reason)));
        }
        match found.leak.take().filter(|_| !self.options.allow_leaks) {
            // The second may leak what the first does, but which is which is not known.
            Some(Stop::Fault(error)) if expected.is_some_and(|it| it.leak.is_some()) => {
                end(Stop::Unknown(error), Side::After)
            }
            Some(leak) => end(leak, Side::After),
            None => End::Proved,
        }
    }

    fn first_difference(
        &self,
        terms: &mut Terms,
        expected: &Outcome,
        found: &Outcome,
        most_work: usize,
    ) -> Option<Failure> {
        let ((program, function), first_ir) = (self.second, &self.first?.0.ir);
        let seen: HashMap<&str, Term> = found.visible.iter().map(|(what, term)| (what.as_str(), *term)).collect();
        let mut differences = Vec::new();
        for (what, wanted) in &expected.visible {
            let given = seen.get(what.as_str()).copied().unwrap_or(NOTHING);
            let pairs = difference(terms, *wanted, given);
            differences.extend((!pairs.is_empty()).then_some((what, wanted, given, pairs)));
        }
        let mut comparison = Comparison::new(terms, expected.holders.keys().copied(), most_work);
        if let Some((what, wanted, _, pairs)) = differences.into_iter().find(|it| !comparison.refines(*it.1, it.2)) {
            let (first, second) = pairs[0];
            tracing::debug!("{what}: {} is not {}", terms.show(second, 3), terms.show(first, 3));
            tracing::debug!(
                "the earliest that the first lacks: {}",
                terms.show(first_novelty(terms, *wanted, pairs[pairs.len() - 1].1), 4)
            );
            let origin = |term, words: &str| {
                let loc: Loc = expected.holders.get(&term)?.loc(first_ir);
                Some(Diagnostic::remark(loc, words))
            };
            let Some(stale) = stale_read(terms, &pairs, &found.accesses) else {
                let error = function.0.error(&program.ir, format_args!("may differ from the first module's in {what}"));
                let origin = pairs
                    .iter()
                    .find_map(|&(first, _)| origin(first, "this is the first value that was not found again"));
                return Some(Failure { origin, ..Failure::unknown(Side::After, error) });
            };
            let error =
                stale.read.error(&program.ir, "reads a buffer that no longer holds the tensor that it should see");
            let diagnostic = error.note(stale.write.loc(&program.ir), "this write replaced it");
            let origin = origin(stale.wanted, "it should see this tensor");
            return Some(Failure { evidence: Evidence::StaleRead, side: Side::After, diagnostic, origin });
        }
        None
    }
}

fn end(stop: Stop, side: Side) -> End {
    match stop {
        Stop::Split(flag) => End::Split(flag),
        Stop::Invalid => End::Invalid,
        Stop::Fault(diagnostic) if side == Side::After => {
            End::Failed(Failure { evidence: Evidence::Fault, side, diagnostic, origin: None })
        }
        Stop::Fault(diagnostic) | Stop::Unknown(diagnostic) => End::Failed(Failure::unknown(side, diagnostic)),
    }
}

/// A claim of the second program that the first does not make, in the same context or one around it.
fn unfounded_claim(terms: &mut Terms, expected: Option<&Outcome>, claims: &[Claim], most_work: usize) -> Option<Claim> {
    let Some(expected) = expected else {
        // With no first program, indices and sizes are the caller's promise. Freedom from races is not.
        let is_race = |term| {
            std::iter::successors(Some(term), |&it| {
                terms.parts(it).first().copied().filter(|_| terms.head(it) == Head::Tuple)
            })
            .any(|it| terms.head(it) == Head::Exclusive)
        };
        return claims.iter().copied().find(|claim| is_race(claim.term));
    };
    let known: HashSet<_> = expected.claims.iter().map(|claim| (claim.context, claim.term)).collect();
    let is_new = |claim: &Claim| {
        let contexts = std::iter::successors(Some(claim.context), |&context| terms.parts(context).first().copied());
        !contexts.take(CONTEXTS.limit()).chain([NOTHING]).any(|context| known.contains(&(context, claim.term)))
    };
    let new: Vec<Claim> = claims.iter().copied().filter(is_new).collect();
    if new.is_empty() {
        return None;
    }
    // It may be a claim of the first that is not found again, about elements that are now computed in another way.
    let repeated: HashSet<Term> = claims.iter().map(|claim| claim.term).collect();
    let mut missing: HashMap<Term, Vec<Term>> = HashMap::new();
    for claim in expected.claims.iter().filter(|claim| !repeated.contains(&claim.term)) {
        missing.entry(claim.context).or_default().push(claim.term);
    }
    let mut comparison = Comparison::new(terms, expected.holders.keys().copied(), most_work);
    new.into_iter()
        .find(|claim| !missing.get(&claim.context).into_iter().flatten().any(|&it| comparison.refines(it, claim.term)))
}
