//! Analyses a module one isolated op at a time, callees first, with a fixed point over each recursive cycle.

use std::collections::VecDeque;
use std::sync::Mutex;

use hashbrown::HashMap;
use rayon::prelude::*;
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op, Result, Symbols};

use super::annotate::Annotations;
use super::calls::{CallGraph, Cycle};
use super::plan::Decisions;
use super::queries::State;
use super::summary;

/// How often the functions of a cycle are analysed, on average, before the worst is assumed of them.
const ROUNDS: usize = 8;
/// The fewest ops in a module, and functions in a wave, that are worth sharing out among threads.
const PARALLEL_OPS: usize = 10_000;
const PARALLEL_FUNCTIONS: usize = 8;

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
    let calls = CallGraph::new(ir, roots, symbols, options.function_boundaries);
    let (mut state, mut decisions, cycles) = (State::new(ir, options, &calls), Decisions::default(), calls.cycles());
    state.graph.reserve(ir.ops_made());
    for cycle in &cycles {
        state.analyze_cycle(cycle, &mut |state, unit| {
            state.record(&mut decisions);
            annotations.iter_mut().for_each(|annotations| annotations.add(state, unit));
        })?;
    }
    Ok(decisions.finished(&cycles, options))
}

/// Gives what [`analyze_with`] does. Functions whose callees are all done form a wave, which threads share.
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
    let calls = CallGraph::new(ir, roots, symbols, options.function_boundaries);
    let (cycles, decisions) = (calls.cycles(), Mutex::new(Decisions::default()));
    // A state has tables that span the module, so each thread reuses one.
    let idle_states = Mutex::new(Vec::new());
    let analyze_batch = |batch: &[&Cycle]| {
        let idle = idle_states.lock().expect("no thread panics").pop();
        let mut state = idle.unwrap_or_else(|| State::new(ir, options, &calls));
        state.graph.reserve(ir.ops_made());
        let record = &mut |state: &State, _| state.record(&mut decisions.lock().expect("no thread panics"));
        let verdict = batch.iter().try_for_each(|cycle| state.analyze_cycle(cycle, record));
        idle_states.lock().expect("no thread panics").push(state);
        verdict
    };
    let mut by_height: Vec<&Cycle> = cycles.iter().collect();
    by_height.sort_by_key(|cycle| cycle.height);
    let verdict = by_height.chunk_by(|a, b| a.height == b.height).try_for_each(|wave| match wave.len() {
        ..PARALLEL_FUNCTIONS => analyze_batch(wave),
        count => wave.par_chunks(count.div_ceil(64)).try_for_each(analyze_batch),
    });
    match verdict {
        Ok(()) => Ok(decisions.into_inner().expect("no thread panics").finished(&cycles, options)),
        // Which of several faults is reported must not depend on the threads.
        Err(_) => analyze_with(ir, roots, options, symbols, None),
    }
}

impl Decisions {
    fn finished(mut self, cycles: &[Cycle], options: &BufferizeOptions) -> Self {
        let recursive = cycles.iter().filter(|cycle| cycle.is_recursive && options.function_boundaries);
        self.recursive.extend(recursive.flat_map(|cycle| &cycle.units));
        self.units.extend(cycles.iter().flat_map(|cycle| &cycle.units));
        self.index_copies();
        self
    }
}

impl State<'_> {
    /// Analyses the units of `cycle`, whose callees are done, and shows the outcome for each to `done`.
    fn analyze_cycle(&mut self, cycle: &Cycle, done: &mut dyn FnMut(&State, Op)) -> Result<()> {
        let (ir, calls, boundaries) = (self.ir, self.calls, self.options.function_boundaries);
        if cycle.is_recursive && boundaries {
            self.summarize_cycle(&cycle.units);
            std::mem::take(&mut self.provisional).into_iter().for_each(|(unit, summary)| calls.publish(unit, summary));
        }
        for &unit in &cycle.units {
            self.extra_steps = self.analyze(unit)?;
            if let Some(function) = Function::of(ir, unit).filter(|_| !cycle.is_recursive && boundaries) {
                let summary =
                    if function.is_external(ir) { summary::opaque(ir, function) } else { self.summarize(function) };
                calls.publish(unit, summary);
            }
            done(self, unit);
        }
        Ok(())
    }

    fn analyze(&mut self, unit: Op) -> Result<usize> {
        let name = Function::of(self.ir, unit).map(|function| function.name(self.ir));
        let _span = tracing::debug_span!("function", name).entered();
        let is_listed = self.options.no_analysis_functions.iter().any(|listed| Some(listed.as_str()) == name);
        self.clear();
        self.copy_before_write = self.options.copy_before_write || is_listed;
        self.gather(unit)?;
        self.find_live_ranges();
        let steps = self.decide()?;
        self.conclude().map(|()| steps)
    }

    /// Starts from summaries that allow nothing, and widens them until they cover what the bodies do.
    fn summarize_cycle(&mut self, cycle: &[Op]) {
        let ir = self.ir;
        let functions = || cycle.iter().map(|&unit| Function(unit));
        self.provisional.extend(functions().map(|function| (function.0, summary::harmless(ir, function))));
        let mut is_queued: HashMap<Op, bool> = cycle.iter().map(|&unit| (unit, true)).collect();
        let mut queue: VecDeque<Op> = cycle.iter().copied().collect();
        let size = |unit: Op| unit.walk(ir).count();
        let mut budget = ROUNDS * cycle.iter().map(|&unit| size(unit)).sum::<usize>();
        while let Some(unit) = queue.pop_front() {
            is_queued.insert(unit, false);
            let (function, cost) = (Function(unit), size(unit));
            // Until its summaries are complete, a loop in the body may look as if it could not be bufferized.
            let analysed = self.analyze(function.0).is_ok() || !self.equivalents.is_empty();
            if !analysed || cost > budget {
                return self
                    .provisional
                    .extend(functions().map(|function| (function.0, summary::opaque(ir, function))));
            }
            budget -= cost;
            let mut widened = self.provisional[&function.0].clone();
            summary::widen(&mut widened, &self.summarize(function));
            if self.provisional.insert(function.0, widened.clone()) != Some(widened) {
                let callers = self.calls.callers(unit);
                queue.extend(
                    callers.filter(|caller| is_queued.get_mut(caller).is_some_and(|it| !std::mem::replace(it, true))),
                );
            }
        }
    }
}
