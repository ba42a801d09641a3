//! Analyses a module one isolated op at a time, callees first, with a fixed point over each recursive cycle.

use std::collections::VecDeque;

use hashbrown::HashMap;
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op, Result, Symbols};

use super::annotate::Annotations;
use super::plan::Decisions;
use super::queries::State;
use super::summary;

/// How often the functions of a cycle are analysed, on average, before the worst is assumed of them.
const ROUNDS: usize = 8;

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
    let calls = call_graph(ir, roots, symbols, options.function_boundaries);
    let (mut state, mut decisions) = (State::new(ir, options, symbols), Decisions::default());
    state.graph.reserve(ir.ops_made());
    // Tarjan's order would do as well, but petgraph's implementation of it recurses.
    for mut cycle in petgraph::algo::kosaraju_scc(&calls) {
        cycle.sort_unstable();
        let is_recursive = cycle.len() > 1 || calls.neighbors(cycle[0]).any(|callee| callee == cycle[0]);
        if is_recursive && options.function_boundaries {
            decisions.recursive.extend(cycle.iter().map(|&node| calls[node]));
            state.summarize_cycle(&calls, &cycle);
        }
        for unit in cycle.into_iter().map(|node| calls[node]) {
            decisions.extra_steps += state.analyze(unit)? as u64;
            if let Some(function) = Function::of(ir, unit).filter(|_| !is_recursive && options.function_boundaries) {
                let summary =
                    if function.is_external(ir) { summary::opaque(ir, function) } else { state.summarize(function) };
                state.summaries.insert(unit, summary);
            }
            state.record(&mut decisions);
            annotations.iter_mut().for_each(|annotations| annotations.add(&state, unit));
            decisions.units.push(unit);
        }
    }
    Ok(decisions)
}

/// The roots and the isolated ops under them, with an edge from each to the functions that it calls.
/// As upstream does, a run that changes signatures leaves nested modules to runs of their own.
fn call_graph(ir: &Ir, roots: &[Op], symbols: &Symbols, skips_modules: bool) -> DiGraph<Op, ()> {
    let (mut graph, mut nodes, mut calls) = (DiGraph::new(), HashMap::new(), Vec::new());
    let mut pending: VecDeque<Op> = roots.iter().copied().collect();
    while let Some(unit) = pending.pop_front() {
        let (node, mut walk) = (graph.add_node(unit), unit.walk(ir));
        nodes.insert(unit, node);
        while let Some(op) = walk.next() {
            if op != unit && op.has(ir, Trait::Isolated) {
                pending.extend((!(skips_modules && op.has(ir, Trait::SymbolTable))).then_some(op));
                walk.skip_regions();
            } else if op.has(ir, Trait::Call) {
                calls.extend(Function::called_by(ir, op, symbols).map(|callee| (node, callee.0)));
            }
        }
    }
    for (caller, callee) in calls.into_iter().filter_map(|(caller, callee)| Some((caller, *nodes.get(&callee)?))) {
        graph.add_edge(caller, callee, ());
    }
    graph
}

impl State<'_> {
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
    fn summarize_cycle(&mut self, calls: &DiGraph<Op, ()>, cycle: &[NodeIndex]) {
        let ir = self.ir;
        let functions = || cycle.iter().map(|&node| Function(calls[node]));
        self.summaries.extend(functions().map(|function| (function.0, summary::harmless(ir, function))));
        let mut is_queued: HashMap<NodeIndex, bool> = cycle.iter().map(|&node| (node, true)).collect();
        let mut queue: VecDeque<NodeIndex> = cycle.iter().copied().collect();
        let size = |node: NodeIndex| calls[node].walk(ir).count();
        let mut budget = ROUNDS * cycle.iter().map(|&node| size(node)).sum::<usize>();
        while let Some(node) = queue.pop_front() {
            is_queued.insert(node, false);
            let (function, cost) = (Function(calls[node]), size(node));
            // Until its summaries are complete, a loop in the body may look as if it could not be bufferized.
            let analysed = self.analyze(function.0).is_ok() || !self.equivalents.is_empty();
            if !analysed || cost > budget {
                return self.summaries.extend(functions().map(|function| (function.0, summary::opaque(ir, function))));
            }
            budget -= cost;
            let mut widened = self.summaries[&function.0].clone();
            summary::widen(&mut widened, &self.summarize(function));
            if self.summaries.insert(function.0, widened.clone()) != Some(widened) {
                let callers = calls.neighbors_directed(node, Incoming);
                queue.extend(
                    callers.filter(|caller| is_queued.get_mut(caller).is_some_and(|it| !std::mem::replace(it, true))),
                );
            }
        }
    }
}
