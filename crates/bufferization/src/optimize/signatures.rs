//! What the passes that change signatures share: who refers to a function, and removing its results.

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, CallGraph, Dict, Ir, Op, Symbols};

/// A function with a body whose signature can change, because nothing but these calls depends on it.
pub(crate) struct Callable {
    pub function: Function,
    pub calls: Vec<Op>,
}

/// Such functions under `roots`, each after those that it calls unless they call it back.
pub(crate) fn callables(ir: &Ir, roots: &[Op]) -> Vec<Callable> {
    let graph = CallGraph::new(ir, &Symbols::new(ir));
    let wanted: hashbrown::HashSet<Function> = Function::definitions(ir, roots).into_iter().collect();
    let callees_first = graph.cycles().into_iter().flat_map(|cycle| cycle.units).map(Function);
    let callable = |function: Function| {
        let mut calls: Vec<Op> = graph.calls_to(function.0).collect();
        calls.reverse();
        Callable { function, calls }
    };
    callees_first.filter(|&it| wanted.contains(&it) && !graph.is_address_taken(it)).map(callable).collect()
}

impl Callable {
    /// Keeps only the results at `kept`, in the function and in its calls, where the others must be unused.
    pub fn select_results(&self, ir: &mut Ir, kept: &[usize]) {
        self.select_own_results(ir, kept);
        self.calls.iter().for_each(|&call| select_call_results(ir, call, kept));
    }

    /// Keeps only the results at `kept` in the function, and leaves its calls to the caller.
    pub fn select_own_results(&self, ir: &mut Ir, kept: &[usize]) {
        let function = self.function;
        let outputs: Vec<_> = kept.iter().map(|&index| function.outputs(ir)[index]).collect();
        let attrs: Vec<_> = kept.iter().map(|&index| function.result_attrs(ir, index)).collect();
        let inputs: Vec<_> = function.0.entry(ir, 0).argument_types(ir).collect();
        function.set_signature(ir, &inputs, &outputs);
        function.set_result_attrs(ir, &attrs);
        for exit in function.returns(ir).collect::<Vec<_>>() {
            let operands: Vec<_> = kept.iter().map(|&index| exit.operand(ir, index)).collect();
            ir.set_operands(exit, &operands);
        }
    }
}

/// Keeps only the results at `kept` of `call`. The others must be unused.
pub(crate) fn select_call_results(ir: &mut Ir, call: Op, kept: &[usize]) {
    ir.select_results(call, kept);
    select_attrs(ir, call, "res_attrs", kept.iter().copied());
}

/// Keeps the entries at `positions` of a call's list of dictionaries. One past the end gives an empty dictionary.
pub(crate) fn select_attrs(ir: &mut Ir, call: Op, list: &str, positions: impl Iterator<Item = usize>) {
    if let Some(old) = call.attr(ir, list).and_then(|attr| attr.as_array()) {
        let new: Vec<_> = positions.map(|index| old.get(index).copied().unwrap_or(Attr::dict(Dict::empty()))).collect();
        ir.set_attr(call, list, Attr::array(&new));
    }
}
