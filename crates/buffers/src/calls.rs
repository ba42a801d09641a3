//! What each function of a module does with the buffers that it is given.
//!
//! A function without a body is trusted to follow the ownership rules: it may return a buffer of its caller, but
//! neither keeps nor frees one.

use hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Budget, CallGraph, Ir, Op, Symbols};

use crate::Lifetimes;
use crate::facts::may_name_memory;

/// How often the functions of a recursive cycle are traced before the worst is assumed of them. A round carries each
/// fact through one more permutation of the arguments, and the last round only confirms.
const ROUNDS: Budget = Budget::new("rounds over the lifetimes of a recursive cycle", 4);

/// What a function does with one argument, as in a [`Reach`](crate::Reach).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Passed {
    pub returned: bool,
    /// It keeps or frees it.
    pub kept: bool,
    pub lent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Callee {
    pub arguments: Vec<Passed>,
    /// Whether it returns only memory that it has allocated, and that nothing else refers to.
    pub returns_own: bool,
}

impl Callee {
    fn harmless(ir: &Ir, function: Function) -> Self {
        Callee { arguments: vec![Passed::default(); function.inputs(ir).len()], returns_own: true }
    }

    fn worst(ir: &Ir, function: Function) -> Self {
        let everything = Passed { returned: true, kept: true, lent: true };
        Callee { arguments: vec![everything; function.inputs(ir).len()], returns_own: false }
    }
}

/// The functions of a module, and what they do with buffers.
pub struct Calls {
    graph: CallGraph,
    callees: HashMap<Function, Callee>,
    order: Vec<Function>,
}

impl Calls {
    /// Summarises every function that is called. `scratch` is left describing any one of them.
    pub fn new(ir: &Ir, scratch: &mut Lifetimes) -> Self {
        let graph = CallGraph::new(ir, &Symbols::new(ir));
        let mut calls = Calls { graph, callees: HashMap::new(), order: Vec::new() };
        for cycle in calls.graph.cycles() {
            let all = cycle.units.iter().filter_map(|&unit| Function::of(ir, unit));
            let functions: Vec<Function> = all.filter(|function| !function.is_external(ir)).collect();
            if functions.iter().any(|function| calls.graph.calls_to(function.0).next().is_some()) {
                calls.summarize(ir, &functions, cycle.is_recursive, scratch);
            }
            calls.order.extend(functions);
        }
        calls
    }

    /// The functions with a body, each after those that it calls unless they call it back.
    pub fn callees_first(&self) -> &[Function] {
        &self.order
    }

    /// The function that `op` calls by name.
    pub fn target(&self, op: Op) -> Option<Function> {
        self.graph.callee(op)
    }

    pub(crate) fn callee(&self, op: Op) -> Option<&Callee> {
        self.callees.get(&self.target(op)?)
    }

    fn summarize(&mut self, ir: &Ir, cycle: &[Function], is_recursive: bool, scratch: &mut Lifetimes) {
        self.callees.extend(cycle.iter().map(|&function| (function, Callee::harmless(ir, function))));
        if !is_recursive {
            self.trace_once(ir, cycle, scratch);
            return;
        }
        let is_stable = (0..ROUNDS.limit()).any(|_| !self.trace_once(ir, cycle, scratch));
        if !is_stable {
            self.callees.extend(cycle.iter().map(|&function| (function, Callee::worst(ir, function))));
        }
    }

    /// Says whether a summary changed.
    fn trace_once(&mut self, ir: &Ir, functions: &[Function], scratch: &mut Lifetimes) -> bool {
        let mut changed = false;
        for &function in functions {
            if function.inputs(ir).iter().chain(function.outputs(ir)).any(|&ty| may_name_memory(ty)) {
                scratch.trace(ir, function, self);
                let summary = scratch.graph.summarize(ir, function);
                changed |= self.callees[&function] != summary;
                self.callees.insert(function, summary);
            }
        }
        changed
    }
}
