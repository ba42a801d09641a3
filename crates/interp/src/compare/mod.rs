//! Checking that one module does what another does.
//!
//! The first module is the specification. An input on which it faults is no valid input and is dropped; an element that
//! it leaves undefined may be anything in the second.

pub(crate) mod inputs;
pub mod signature;
mod trial;

use std::fmt;
use std::sync::Arc;

use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Diagnostic, Ir, Source};

use crate::program::Program;
use crate::{FaultKind, Limits};
use trial::{Outcome, Pair};

/// How many inputs are tried for each one that is wanted.
const ATTEMPTS_PER_INPUT: u32 = 32;

/// The steps that the first module gets for an input at first. A function gets as many in all for each wanted input.
const STEPS_PER_INPUT: u64 = 1_000_000;

/// How many of the inputs that need more steps than that are tried again.
const LONG_ATTEMPTS: usize = 4;

/// How to [`compare`] two modules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The one function to compare, which may be private. By default, every public one.
    pub entry: Option<String>,
    /// What the inputs are made from.
    pub seed: u64,
    /// How many valid inputs each function should get. It gets more while some of its blocks have not run, and fewer
    /// if each run is long.
    pub inputs: u32,
    /// Whether the second module may leak more allocations than the first, as it does before deallocation.
    pub allow_leaks: bool,
    /// Whether the caller frees each buffer that the second module returns, so that no two may be one allocation.
    pub distinct_results: bool,
    /// Where each run stops.
    pub limits: Limits,
}

impl Default for CompareOptions {
    fn default() -> Self {
        CompareOptions {
            entry: None,
            seed: 0,
            inputs: 16,
            allow_leaks: false,
            distinct_results: false,
            limits: Limits::default(),
        }
    }
}

/// What a comparison found out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// Every function ran on at least one valid input, and the modules did the same on each.
    Agree,
    /// They did not do the same on some valid input.
    Differ,
    /// No difference was seen, but some function could not be checked.
    Unknown,
}

/// One of the two modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The original.
    Before,
    /// The one under test.
    After,
}

/// The outcome for one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The function's name.
    pub function: String,
    /// What was found out.
    pub verdict: Verdict,
    /// On how many inputs the modules agreed.
    pub inputs: u32,
    /// Whether the function has no inputs, not even from the functions that it calls, so that it has one run.
    pub is_only_run: bool,
    /// How many blocks of the original function no input reached.
    pub unreached_blocks: usize,
    /// The arguments on which they differ or could not be run, one a line.
    pub input: Vec<String>,
    /// Unless they agree, the first difference or the obstacle, and the module that its locations point into.
    pub cause: Option<(Side, Diagnostic)>,
    /// The class of the cause, if it is a fault and not a difference between values.
    pub fault: Option<FaultKind>,
}

/// The outcome of [`compare`]. It displays as a report with source lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// One for each function, in the order of the text.
    pub findings: Vec<Finding>,
    sources: [Arc<Source>; 2],
}

impl Comparison {
    /// The worst verdict of any function; [`Verdict::Unknown`] if there was none to compare.
    pub fn verdict(&self) -> Verdict {
        let any = |verdict| self.findings.iter().any(|finding| finding.verdict == verdict);
        [Verdict::Differ, Verdict::Unknown, Verdict::Agree].into_iter().find(|&it| any(it)).unwrap_or(Verdict::Unknown)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.findings.is_empty() {
            return writeln!(f, "cannot tell: {} has no such function with a body to compare", self.sources[0].name());
        }
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        for Finding { function, verdict, inputs, unreached_blocks, input, cause, .. } in &self.findings {
            match verdict {
                Verdict::Agree => write!(f, "@{function}: agree on {inputs} input{}", plural(*inputs as usize))?,
                Verdict::Differ => write!(f, "@{function}: differ")?,
                Verdict::Unknown => write!(f, "@{function}: cannot tell")?,
            }
            if *verdict == Verdict::Agree && *unreached_blocks > 0 {
                write!(f, " ({unreached_blocks} block{} never ran)", plural(*unreached_blocks))?;
            }
            writeln!(f)?;
            input.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            if let Some((side, diagnostic)) = cause {
                f.write_str(&diagnostic.render(&self.sources[*side as usize]))?;
            }
        }
        Ok(())
    }
}

/// Runs each public function of two verified modules on the same seeded inputs, and compares their results, what they
/// print, their arguments, their globals and their heaps.
///
/// A tensor of `before` may be a memref in `after`, and results may have become trailing arguments. A function that
/// records donations or a workspace is called as it says.
///
/// ```
/// use tenbuf_interp::{CompareOptions, Verdict, compare};
/// use tenbuf_ir::Ir;
///
/// fn assert_same(before: &Ir, after: &Ir) {
///     let comparison = compare(before, after, &CompareOptions::default());
///     assert_eq!(comparison.verdict(), Verdict::Agree, "{comparison}");
/// }
/// ```
pub fn compare(before: &Ir, after: &Ir, options: &CompareOptions) -> Comparison {
    let sources = [before.source().clone(), after.source().clone()];
    let programs = [before, after].map(Program::new);
    let mut counterparts: HashMap<String, Vec<Function>> = HashMap::new();
    for (name, function) in programs[1].functions().into_iter().rev() {
        counterparts.entry(name).or_default().push(function);
    }
    let mut findings = Vec::new();
    for (name, function) in programs[0].functions() {
        let (ir, other) = (&programs[0].ir, counterparts.get_mut(&name).and_then(Vec::pop));
        let is_wanted = options.entry.as_ref().map_or(function.is_public(ir), |it| it.trim_start_matches('@') == name);
        if !is_wanted || function.is_external(ir) {
            continue;
        }
        let (input, verdict) = (Vec::new(), Verdict::Unknown);
        let mut finding = Finding {
            function: name,
            verdict,
            inputs: 0,
            is_only_run: false,
            unreached_blocks: 0,
            input,
            cause: None,
            fault: None,
        };
        match other.filter(|other| !other.is_external(&programs[1].ir)) {
            Some(other) => check(&Pair::new(&programs, [function, other], options), options, &mut finding),
            None => {
                finding.verdict = Verdict::Differ;
                finding.cause = Some((Side::Before, function.0.error(ir, "has no counterpart in the second module")));
            }
        }
        findings.push(finding);
    }
    Comparison { findings, sources }
}

fn check(pair: &Pair, options: &CompareOptions, finding: &mut Finding) {
    let wanted = options.inputs.max(1);
    let budget = STEPS_PER_INPUT * u64::from(wanted);
    let (mut steps, mut long, mut obstacle, mut rejection) = (0u64, Vec::new(), None, None);
    for attempt in 0..wanted.saturating_mul(ATTEMPTS_PER_INPUT) {
        let trial = pair.run(attempt, STEPS_PER_INPUT);
        let is_seeded = trial.is_seeded;
        finding.is_only_run = !is_seeded;
        steps = steps.saturating_add(trial.steps);
        match trial.outcome {
            Outcome::Same => finding.inputs += 1,
            Outcome::Rejected if trial.fault == Some(FaultKind::Limit) => long.push(attempt),
            Outcome::Rejected => rejection = rejection.or(Some(trial)),
            Outcome::Obstacle => obstacle = obstacle.or(Some(trial)),
            Outcome::Different => return trial.report(Verdict::Differ, finding),
        }
        let is_done = finding.inputs >= wanted && (pair.unreached_blocks() == 0 || steps > budget / 16);
        let is_spent = steps > budget || long.len() >= 2 * LONG_ATTEMPTS;
        if !is_seeded || is_done || is_spent || (obstacle.is_some() && attempt >= wanted) {
            break;
        }
    }
    // Inputs that run for long, or for ever, get their full time only if no other input is valid.
    for attempt in long.into_iter().take(if finding.inputs == 0 && obstacle.is_none() { LONG_ATTEMPTS } else { 0 }) {
        let trial = pair.run(attempt, options.limits.steps);
        let is_last = trial.outcome != Outcome::Rejected || trial.fault == Some(FaultKind::Limit);
        match trial.outcome {
            Outcome::Same => {
                finding.inputs += 1;
                finding.is_only_run = !trial.is_seeded;
            }
            Outcome::Rejected => rejection = Some(trial),
            Outcome::Obstacle => obstacle = Some(trial),
            Outcome::Different => return trial.report(Verdict::Differ, finding),
        }
        if is_last {
            break;
        }
    }
    finding.unreached_blocks = pair.unreached_blocks();
    match obstacle.or(rejection.filter(|_| finding.inputs == 0)) {
        Some(trial) => trial.report(Verdict::Unknown, finding),
        None => finding.verdict = Verdict::Agree,
    }
}
