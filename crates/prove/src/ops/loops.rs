//! Sequential loops.
//!
//! A loop is either unrolled, or run once on symbols that stand for any trip. Then its *variables* are whatever a trip
//! changes: carried values, parts of allocations, and the effects. Each ends as a [`Head::Loop`] of the equations that it
//! depends on. A variable is named by its initial value, and not by where it is kept. So a carried tensor and the buffer
//! that holds it get one term, and the loops of the two programs need no pairing.
//!
//! **Invariant:** in the final trip, all that has no symbol comes out unchanged, and variables that share a symbol get
//! the same next value. By induction that holds in every trip.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::{Attr, Op};

use crate::machine::{Data, Datum, Machine, Result};
use crate::memory::{AccessKind, AllocationId, Mark, Step, follow, replace};
use crate::term::{FIRST_BODY_LEVEL, Head, Level, List, NOTHING, ONE, Term, Terms};

/// How often a body is run to find its variables and tell them apart. Each run but the last finds something new.
const MOST_RUNS: usize = 12;
/// A loop whose trips are not a constant is unrolled, with a split of the path for each, if they are at most this many.
const FEW_TRIPS: i64 = 4;

/// The values of a loop's counter.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) first: Term,
    pub(super) end: Term,
    pub(super) step: Term,
}

impl Range {
    pub(super) fn trips(self, terms: &mut Terms) -> Option<i64> {
        let length = terms.sub(self.end, self.first);
        let (length, step) = (terms.as_int(length)?, terms.as_int(self.step).filter(|&step| step > 0)?);
        Some(if length <= 0 { 0 } else { (length - 1) / step + 1 })
    }

    pub(super) fn value(self, terms: &mut Terms, trip: i64) -> Term {
        let trip = terms.int(trip);
        terms.dot(self.first, &[trip], &[self.step])
    }

    pub(super) fn counter(self, terms: &mut Terms, level: Level, position: usize) -> Term {
        let last = match self.trips(terms) {
            Some(trips) => self.value(terms, trips - 1),
            None => terms.sub(self.end, ONE),
        };
        terms.counter(level, position, [self.first, last, self.step])
    }
}

/// The range of an `scf.for` or an `affine.for`.
fn range(m: &mut Machine, op: Op) -> Result<Range> {
    if op.name(m.ir) == "scf.for" {
        if !op.operand(m.ir, 0).ty(m.ir).is_index() || op.attr(m.ir, "unsignedCmp").is_some() {
            return Err(m.unknown("does not count in signed indices"));
        }
        let bounds = m.terms_of(&op.operands(m.ir)[..3])?;
        let spare = m.terms.sub(bounds[2], ONE);
        m.require_not_negative(spare)?;
        return Ok(Range { first: bounds[0], end: bounds[1], step: bounds[2] });
    }
    let mut bound = |map: &str, operands: &str, head: Head| {
        let map = op.attr(m.ir, map).and_then(Attr::as_affine_map).ok_or_else(|| m.unknown("has no bounds"))?;
        let operands = m.field(operands)?;
        let (dims, symbols) = operands.split_at(map.dims());
        let values: List = map.results().iter().map(|&expr| m.terms.affine(expr, dims, symbols)).collect();
        Ok(m.terms.extreme(head, &values))
    };
    let first = bound("lowerBoundMap", "lower_bound_operands", Head::Max)?;
    let end = bound("upperBoundMap", "upper_bound_operands", Head::Min)?;
    Ok(Range { first, end, step: m.terms.int(op.attr(m.ir, "step").and_then(Attr::as_int).unwrap_or(1)) })
}

fn run_trip(m: &mut Machine, op: Op, counter: Term, mut carried: Data) -> Result<Data> {
    carried.insert(0, Datum::Value(counter));
    m.run_region(op.region(m.ir, 0), carried)
}

pub(super) fn counted(m: &mut Machine, op: Op) -> Result {
    let (range, mut carried) = (range(m, op)?, m.get_all(op.field(m.ir, "inits").values(m.ir))?);
    let limit = range.value(m.terms, FEW_TRIPS);
    let is_closed = [range.first, range.end, range.step].iter().all(|&it| m.terms.is_closed(it));
    match range.trips(m.terms) {
        // Canonicalization removes a loop of one trip, so the other program may have none.
        Some(trips) if trips <= 1 || m.strategy.unrolls => {
            for trip in 0..trips {
                let counter = range.value(m.terms, trip);
                carried = run_trip(m, op, counter, carried)?;
            }
        }
        None if m.strategy.unrolls && is_closed && m.terms.is_at_most(range.end, limit) => {
            for trip in 0..FEW_TRIPS {
                let counter = range.value(m.terms, trip);
                let goes_on = m.terms.scalar(Head::Less, &[counter, range.end]);
                if !m.truth(goes_on)? {
                    break;
                }
                carried = run_trip(m, op, counter, carried)?;
            }
        }
        _ => carried = summarize(m, op, range, carried)?,
    }
    m.bind(op.results(m.ir), carried);
    Ok(())
}

/// `scf.while`, which is always unrolled.
pub(super) fn conditional(m: &mut Machine, op: Op) -> Result {
    let mut carried = m.get_all(op.operands(m.ir))?;
    loop {
        carried = m.run_region(op.region(m.ir, 0), carried)?;
        let Datum::Value(goes_on) = carried.remove(0) else { return Err(m.unknown("has no condition")) };
        if !m.truth(goes_on)? {
            m.bind(op.results(m.ir), carried);
            return Ok(());
        }
        carried = m.run_region(op.region(m.ir, 1), carried)?;
    }
}

/// Where a variable is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Carried(usize),
    Effects,
    Memory(AllocationId),
}

#[derive(Clone)]
struct Variable {
    /// In memory, the part of the allocation that holds all writes and is the same on every trip.
    path: Vec<Step>,
    tag: Term,
    /// Its symbol and next value in the latest run.
    symbol: Term,
    next: Term,
}

impl Variable {
    fn new(path: Vec<Step>) -> Self {
        Variable { path, tag: NOTHING, symbol: NOTHING, next: NOTHING }
    }
}

type Variables = BTreeMap<Place, Variable>;

fn load(m: &mut Machine, carried: &Data, place: Place, path: &[Step]) -> Result<Term> {
    match place {
        Place::Effects => Ok(m.effects),
        Place::Memory(id) => Ok(follow(m.terms, m.memory.state(id).contents, path)),
        Place::Carried(position) => match carried[position] {
            Datum::Value(term) => Ok(term),
            _ => Err(m.unknown("carries a buffer that is not the same on every trip")),
        },
    }
}

fn store(m: &mut Machine, carried: &mut Data, place: Place, path: &[Step], term: Term) {
    match place {
        Place::Effects => m.effects = term,
        Place::Carried(position) => carried[position] = Datum::Value(term),
        Place::Memory(id) => {
            let contents = replace(m.terms, m.memory.state(id).contents, path, term);
            m.memory.set(m.terms, id, contents, m.op);
        }
    }
}

/// The next free level of loops.
pub(super) fn level(m: &Machine) -> Result<Level> {
    if m.loop_level < FIRST_BODY_LEVEL { Ok(m.loop_level) } else { Err(m.unknown("is inside too many loops")) }
}

fn summarize(m: &mut Machine, op: Op, range: Range, inits: Data) -> Result<Data> {
    let level = level(m)?;
    let counter = range.counter(m.terms, level, 0);
    let (start, effects, claims, stack) = (m.memory.mark(), m.effects, m.claims.len(), m.stack.len());
    let (context, is_certain) = (m.context, m.is_certain);
    let mut variables = Variables::new();
    for _ in 0..MOST_RUNS {
        let mut carried = inits.clone();
        let initials: List = variables.iter().map(|(&place, it)| load(m, &inits, place, &it.path)).collect::<Result<_>>()?;
        for ((&place, variable), initial) in variables.iter_mut().zip(initials) {
            variable.symbol = m.terms.shaped_like(initial, Head::Carried(level), &[counter, initial, variable.tag]);
            store(m, &mut carried, place, &variable.path, variable.symbol);
        }

        let (trip, trip_effects) = (m.memory.mark(), m.effects);
        m.loop_level += 1;
        let yielded = m.under(counter, |m| run_trip(m, op, counter, carried.clone()))?;
        m.loop_level -= 1;
        // The stack buffers of a trip are beyond reach after it.
        m.stack.truncate(stack);

        let mut changed: Vec<_> = (0..carried.len()).filter(|&it| yielded[it] != carried[it]).map(Place::Carried).collect();
        changed.extend((m.effects != trip_effects).then_some(Place::Effects));
        let mut is_final = add_memory(m, level, trip, &mut variables)?;
        for place in changed {
            is_final &= variables.contains_key(&place);
            variables.entry(place).or_insert_with(|| Variable::new(Vec::new()));
        }
        if is_final {
            for (&place, variable) in &mut variables {
                variable.next = load(m, &yielded, place, &variable.path)?;
                if m.terms.shape(variable.next) != m.terms.shape(variable.symbol) {
                    return Err(m.unknown("carries a tensor whose sizes may change"));
                }
            }
            is_final = are_told_apart(m.terms, &mut variables);
        } else {
            variables.values_mut().for_each(|variable| variable.tag = NOTHING);
        }

        m.effects = effects;
        if is_final {
            m.memory.undo(m.terms, start);
            return Ok(conclude(m, level, &variables, inits, claims));
        }
        m.memory.discard(m.terms, start);
        m.claims.truncate(claims);
        (m.context, m.is_certain) = (context, is_certain);
    }
    Err(m.unknown("has variables that the proof could not settle"))
}

/// The steps at the start of `path` that are the same on every trip.
pub(super) fn invariant_part<'p>(terms: &Terms, level: Level, path: &'p [Step]) -> &'p [Step] {
    &path[..path.iter().take_while(|step| !step.depends_on(terms, level)).count()]
}

/// Makes a variable of each allocation that has changed since `trip`. Tells whether they all had a fitting one.
fn add_memory(m: &mut Machine, level: Level, trip: Mark, variables: &mut Variables) -> Result<bool> {
    let mut paths: HashMap<AllocationId, &[Step]> = HashMap::new();
    for access in m.memory.accesses[trip.accesses..].iter().filter(|it| it.kind == AccessKind::Write) {
        let path = invariant_part(m.terms, level, access.buffer.steps());
        paths.entry(access.buffer.allocation).and_modify(|known| *known = common_part(known, path)).or_insert(path);
    }
    let mut is_complete = true;
    for (id, before) in m.memory.changes(trip) {
        let after = m.memory.state(id);
        if after.freed_by != before.freed_by {
            return Err(m.unknown("frees a buffer from outside, or from an earlier trip"));
        }
        if after.contents == before.contents {
            continue;
        }
        // A slot changes as a whole when another one is written.
        let is_spoiled = m.memory.allocations[id].slot.is_some()
            && m.memory.accesses[trip.accesses..].iter().any(|it| it.kind == AccessKind::Write && it.buffer.allocation != id && m.memory.do_overlap(id, it.buffer.allocation));
        let mut path = paths.get(&id).copied().filter(|_| !is_spoiled).unwrap_or_default();
        if let Some(known) = variables.get(&Place::Memory(id)) {
            if path.starts_with(&known.path) {
                continue;
            }
            path = common_part(path, &known.path);
        }
        variables.insert(Place::Memory(id), Variable::new(path.to_vec()));
        is_complete = false;
    }
    Ok(is_complete)
}

pub(super) fn common_part<'p>(a: &'p [Step], b: &[Step]) -> &'p [Step] {
    &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()]
}

/// Whether variables that share a symbol are equal on every trip. If not, they are tagged with their next values.
///
/// Those that start undefined always are, since the other program may have more such temporaries, or fewer.
fn are_told_apart(terms: &Terms, variables: &mut Variables) -> bool {
    let (mut nexts, mut ambiguous) = (HashMap::new(), HashSet::new());
    for variable in variables.values() {
        let starts_undefined = terms.head(terms.parts(variable.symbol)[1]) == Head::Undefined;
        let differs = *nexts.entry(variable.symbol).or_insert(variable.next) != variable.next;
        if differs || (starts_undefined && variable.tag == NOTHING) {
            ambiguous.insert(variable.symbol);
        }
    }
    for variable in variables.values_mut().filter(|it| ambiguous.contains(&it.symbol)) {
        variable.tag = variable.next;
    }
    ambiguous.is_empty()
}

/// Gives each variable its value after the loop, and ties the claims of the body to the equations that they mention.
fn conclude(m: &mut Machine, level: Level, variables: &Variables, mut carried: Data, first_claim: usize) -> Data {
    let nexts: HashMap<Term, Term> = variables.values().map(|it| (it.symbol, it.next)).collect();
    for position in first_claim..m.claims.len() {
        let claim = m.claims[position];
        let both = m.terms.tuple(&[claim.context, claim.term]);
        let equations = equations(m.terms, level, &nexts, both);
        if !equations.is_empty() {
            m.claims[position].term = m.terms.tuple(&[&[claim.term], &equations[..]].concat());
        }
    }
    for (&place, variable) in variables {
        let equations = equations(m.terms, level, &nexts, variable.symbol);
        let last = m.terms.shaped_like(variable.symbol, Head::Loop(level), &equations);
        store(m, &mut carried, place, &variable.path, last);
    }
    carried
}

/// Each variable that `term` depends on, followed by its next value, in the order in which they are met.
fn equations(terms: &mut Terms, level: Level, nexts: &HashMap<Term, Term>, term: Term) -> Vec<Term> {
    let (mut equations, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![term]);
    while let Some(term) = pending.pop() {
        if !terms.depends_on(term, level) || !seen.insert(term) {
            continue;
        }
        terms.work += 1;
        match nexts.get(&term) {
            Some(&next) => {
                equations.extend([term, next]);
                pending.push(next);
            }
            // The tag of an inner loop's variable only names it.
            None if matches!(terms.head(term), Head::Carried(_)) => pending.extend(&terms.parts(term)[..2]),
            None => pending.extend(terms.all_parts(term)),
        }
    }
    equations
}
