//! Analyses a module one *unit* at a time: a function, or another op that is isolated from above.
//!
//! Callees go first, so that a call can state what its callee's summary says. The functions of a recursive cycle start
//! from summaries that allow nothing, which are widened until they cover what the bodies do.

use std::collections::VecDeque;
use std::sync::Mutex;

use hashbrown::HashSet;
use rayon::prelude::*;
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Budget, Cycle, Ir, Op, Result, Symbols};

use super::annotate::Annotations;
use super::decisions::Decisions;
use super::queries::State;
use super::summaries::Summaries;
use super::summary;

/// How often the functions of a cycle are analysed, on average, before the worst is assumed of them. Each round carries
/// a fact through one more permutation of the arguments, and two or three is usual.
const ROUNDS: Budget = Budget::new("rounds over a recursive cycle", 8);
/// The fewest ops in a module, and functions in a wave, that are worth sharing out among threads.
const PARALLEL_OPS: usize = 10_000;
const PARALLEL_FUNCTIONS: usize = 8;
/// Into how many batches a wave is cut, so that threads which finish early find more work.
const BATCHES: usize = 64;

/// Decides, without changing anything, which tensor operands under `root` can use their own buffers.
pub fn analyze(ir: &Ir, root: Op, options: &BufferizeOptions) -> Result<Decisions> {
    analyze_with(ir, &[root], options, &Symbols::new(ir), None)
}

pub(crate) fn analyze_with(
    ir: &Ir,
    roots: &[Op],
    options: &BufferizeOptions,
    symbols: &Symbols,
    mut annotations: Option<&mut Annotations>,
) -> Result<Decisions> {
    let _span = tracing::info_span!("analyze").entered();
    let summaries = Summaries::new(ir, roots, symbols, options);
    let cycles = summaries.calls.cycles();
    let mut state = State::new(ir, options, &summaries);
    let mut decisions = Decisions::default();
    for cycle in &cycles {
        state.analyze_cycle(cycle, &mut |state, unit| {
            state.record(&mut decisions);
            if let Some(annotations) = &mut annotations {
                annotations.add(state, unit);
            }
        })?;
    }
    Ok(decisions.finished(&cycles, options))
}

/// Gives what [`analyze_with`] does. Functions whose callees are all done form a *wave*, which threads share.
pub(crate) fn analyze_in_parallel(
    ir: &Ir,
    roots: &[Op],
    options: &BufferizeOptions,
    symbols: &Symbols,
) -> Result<Decisions> {
    if ir.ops_made() < PARALLEL_OPS {
        return analyze_with(ir, roots, options, symbols, None);
    }
    let _span = tracing::info_span!("analyze").entered();
    let summaries = Summaries::new(ir, roots, symbols, options);
    let cycles = summaries.calls.cycles();
    let decisions = Mutex::new(Decisions::default());
    // A state has tables that span the module, so each thread reuses one.
    let idle_states = Mutex::new(Vec::new());
    let analyze_batch = |batch: &[&Cycle]| {
        let idle = idle_states.lock().expect("no thread panics").pop();
        let mut state = idle.unwrap_or_else(|| State::new(ir, options, &summaries));
        let record = &mut |state: &State, _| state.record(&mut decisions.lock().expect("no thread panics"));
        let verdict = batch.iter().try_for_each(|cycle| state.analyze_cycle(cycle, record));
        idle_states.lock().expect("no thread panics").push(state);
        verdict
    };
    let mut by_height: Vec<&Cycle> = cycles.iter().collect();
    by_height.sort_by_key(|cycle| cycle.height);
    for wave in by_height.chunk_by(|left, right| left.height == right.height) {
        let verdict = if wave.len() < PARALLEL_FUNCTIONS {
            analyze_batch(wave)
        } else {
            wave.par_chunks(wave.len().div_ceil(BATCHES)).try_for_each(analyze_batch)
        };
        if verdict.is_err() {
            // Which of several faults is reported must not depend on the threads.
            return analyze_with(ir, roots, options, symbols, None);
        }
    }
    Ok(decisions.into_inner().expect("no thread panics").finished(&cycles, options))
}

impl Decisions {
    fn finished(mut self, cycles: &[Cycle], options: &BufferizeOptions) -> Self {
        for cycle in cycles {
            self.units.extend(&cycle.units);
            if cycle.is_recursive && options.function_boundaries {
                self.recursive.extend(&cycle.units);
            }
        }
        self.index_copies();
        self
    }
}

impl State<'_> {
    /// Analyses the units of `cycle`, whose callees are done, and shows the outcome for each to `done`.
    fn analyze_cycle(&mut self, cycle: &Cycle, done: &mut dyn FnMut(&State, Op)) -> Result<()> {
        let ir = self.ir;
        // Calls that stay on tensors ask for no summary.
        let needs_summaries = self.options.function_boundaries;
        if needs_summaries && cycle.is_recursive {
            self.summarize_cycle(&cycle.units);
            for (function, summary) in std::mem::take(&mut self.provisional) {
                self.summaries.publish(function, summary);
            }
        }
        for &unit in &cycle.units {
            self.extra_steps = self.analyze_unit(unit)?;
            if needs_summaries
                && !cycle.is_recursive
                && let Some(function) = Function::of(ir, unit)
            {
                let summary =
                    if function.is_external(ir) { summary::opaque(ir, function) } else { self.summarize(function) };
                self.summaries.publish(unit, summary);
            }
            done(self, unit);
        }
        Ok(())
    }

    /// Returns how many steps the decisions took beyond the free ones.
    fn analyze_unit(&mut self, unit: Op) -> Result<usize> {
        let name = Function::of(self.ir, unit).map(|function| function.name(self.ir));
        let _span = tracing::debug_span!("function", name).entered();
        let is_listed = self.options.no_analysis_functions.iter().any(|listed| Some(listed.as_str()) == name);
        self.clear();
        self.copy_before_write = self.options.copy_before_write || is_listed;
        self.gather(unit)?;
        self.find_spans();
        let steps = self.decide()?;
        self.conclude()?;
        Ok(steps)
    }

    /// Gives the functions of `cycle` provisional summaries that cover what they do when their calls do as much.
    fn summarize_cycle(&mut self, cycle: &[Op]) {
        if !self.widen_until_stable(cycle) {
            tracing::trace!(functions = cycle.len(), "a recursive cycle gets the worst summaries");
            let worst = |&function: &Op| (function, summary::opaque(self.ir, Function(function)));
            self.provisional = cycle.iter().map(worst).collect();
        }
    }

    /// Says whether the summaries became stable within the budget.
    fn widen_until_stable(&mut self, cycle: &[Op]) -> bool {
        let ir = self.ir;
        self.provisional =
            cycle.iter().map(|&function| (function, summary::harmless(ir, Function(function)))).collect();
        let size = |function: Op| function.walk(ir).count();
        let mut budget = ROUNDS.limit() * cycle.iter().copied().map(size).sum::<usize>();
        let mut queue: VecDeque<Op> = cycle.iter().copied().collect();
        let mut queued: HashSet<Op> = cycle.iter().copied().collect();
        while let Some(function) = queue.pop_front() {
            queued.remove(&function);
            let Some(left) = budget.checked_sub(size(function)) else { return false };
            budget = left;
            // Until the summaries are complete, a loop in the body may look as if it could not be bufferized. Its
            // refusal comes after the decisions, which are all that a summary needs.
            let is_decided = self.analyze_unit(function).is_ok() || !self.equivalents.is_empty();
            if !is_decided {
                return false;
            }
            let mut widened = self.provisional[&function].clone();
            summary::widen(&mut widened, &self.summarize(Function(function)));
            if widened == self.provisional[&function] {
                continue;
            }
            self.provisional.insert(function, widened);
            for caller in self.summaries.calls.callers(function) {
                if self.provisional.contains_key(&caller) && queued.insert(caller) {
                    queue.push_back(caller);
                }
            }
        }
        true
    }
}
