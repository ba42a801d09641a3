//! What each function of a module does with the buffers that it is given.
//!
//! A function without a body is trusted to follow the ownership rules: it may return a buffer of its caller, but
//! neither keeps nor frees one.

use hashbrown::HashMap;
use petgraph::graph::DiGraph;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op, Symbols};

use super::Lifetimes;
use super::flow::may_name_memory;

/// What a function does with one argument, as in a [`Reach`](super::flow::Reach).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Passed {
    pub returned: bool,
    /// It keeps or frees it.
    pub kept: bool,
    pub lent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Callee {
    pub arguments: Vec<Passed>,
    /// Whether it returns only memory that it has allocated, and that nothing else refers to.
    pub returns_own: bool,
}

/// How often the functions of a recursive cycle are traced before the worst is assumed of them.
const ROUNDS: usize = 4;

/// The functions of a module, and what they do with buffers.
pub struct Calls {
    symbols: Symbols,
    callees: HashMap<Op, Callee>,
    order: Vec<Function>,
}

impl Calls {
    /// Summarises every function that is called. `scratch` is left describing any one of them.
    pub fn new(ir: &Ir, scratch: &mut Lifetimes) -> Self {
        let mut calls = Calls { symbols: Symbols::new(ir), callees: HashMap::new(), order: Vec::new() };
        let mut graph = DiGraph::<Function, ()>::new();
        let nodes: HashMap<_, _> =
            Function::definitions(ir, &[ir.root()]).into_iter().map(|it| (it, graph.add_node(it))).collect();
        for op in ir.root().walk(ir) {
            if let Some(&callee) = calls.target(ir, op).and_then(|callee| nodes.get(&callee))
                && let Some(caller) = Function::around(ir, op)
            {
                graph.add_edge(nodes[&caller], callee, ());
            }
        }
        for mut component in petgraph::algo::kosaraju_scc(&graph) {
            component.sort_unstable();
            let first = component[0];
            let is_recursive = component.len() > 1 || graph.neighbors(first).any(|callee| callee == first);
            let is_called = graph.neighbors_directed(first, petgraph::Incoming).next().is_some();
            let cycle: Vec<Function> = component.into_iter().map(|node| graph[node]).collect();
            if is_called {
                calls.summarize(ir, &cycle, is_recursive, scratch);
            }
            calls.order.extend(cycle);
        }
        calls
    }

    /// The functions with a body, each after those that it calls unless they call it back.
    pub fn callees_first(&self) -> &[Function] {
        &self.order
    }

    /// The function that `op` calls by name.
    pub fn target(&self, ir: &Ir, op: Op) -> Option<Function> {
        op.has(ir, Trait::Call).then(|| Function::called_by(ir, op, &self.symbols))?
    }

    pub(super) fn callee(&self, ir: &Ir, op: Op) -> Option<&Callee> {
        self.callees.get(&self.target(ir, op)?.0)
    }

    fn summarize(&mut self, ir: &Ir, cycle: &[Function], is_recursive: bool, scratch: &mut Lifetimes) {
        let assume = |does: bool| {
            cycle.iter().map(move |function| {
                let arguments = vec![Passed { returned: does, kept: does, lent: does }; function.inputs(ir).len()];
                (function.0, Callee { arguments, returns_own: !does })
            })
        };
        self.callees.extend(assume(false));
        for _ in 0..ROUNDS {
            let mut changed = false;
            for &function in cycle {
                if function.inputs(ir).iter().chain(function.outputs(ir)).any(|&ty| may_name_memory(ty)) {
                    scratch.trace(ir, function, self);
                    let summary = scratch.graph.summarize(ir, function);
                    changed |= self.callees.insert(function.0, summary.clone()) != Some(summary);
                }
            }
            if !changed || !is_recursive {
                return;
            }
        }
        self.callees.extend(assume(true));
    }
}

/// Whether `op` may call a function that is one of its operands. That could be any, so it may keep its arguments.
pub(super) fn is_indirect(ir: &Ir, op: Op) -> bool {
    op.operand_types(ir).any(|ty| ty.signature().is_some()) && op.effects(ir).is_none()
}
