//! What the passes that change signatures share: who refers to a function, and removing its results.

use hashbrown::{HashMap, HashSet};
use petgraph::graph::DiGraph;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Dict, Ir, Op, Symbols};

/// A function with a body whose signature can change, because nothing but these calls depends on it.
pub(super) struct Callable {
    pub function: Function,
    pub calls: Vec<Op>,
}

/// Such functions under `roots`, each after those that it calls unless they call it back.
pub(super) fn callables(ir: &Ir, roots: &[Op]) -> Vec<Callable> {
    let (symbols, mut graph) = (Symbols::new(ir), DiGraph::<Function, ()>::new());
    let nodes: HashMap<Op, _> =
        Function::definitions(ir, roots).into_iter().map(|it| (it.0, graph.add_node(it))).collect();
    let (mut calls, mut pinned) = (HashMap::<Op, Vec<Op>>::new(), HashSet::new());
    for op in ir.root().walk(ir) {
        for &(name, attr) in op.attrs(ir).entries() {
            let Some(target) = symbols.resolve(ir, op, attr).filter(|it| nodes.contains_key(it)) else { continue };
            if op.has(ir, Trait::Call) && name.as_str() == "callee" {
                calls.entry(target).or_default().push(op);
                if let Some(&caller) = Function::around(ir, op).and_then(|caller| nodes.get(&caller.0)) {
                    graph.add_edge(caller, nodes[&target], ());
                }
            } else if op.result_types(ir).any(|ty| ty.signature().is_some()) {
                pinned.insert(target);
            }
        }
    }
    let order = petgraph::algo::kosaraju_scc(&graph).into_iter().flatten().map(|node| graph[node]);
    let free = order.filter(|function| !pinned.contains(&function.0));
    free.map(|function| Callable { function, calls: calls.remove(&function.0).unwrap_or_default() }).collect()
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
pub(super) fn select_call_results(ir: &mut Ir, call: Op, kept: &[usize]) {
    ir.select_results(call, kept);
    select_attrs(ir, call, "res_attrs", kept.iter().copied());
}

/// Keeps the entries at `positions` of a call's list of dictionaries. One past the end gives an empty dictionary.
pub(super) fn select_attrs(ir: &mut Ir, call: Op, list: &str, positions: impl Iterator<Item = usize>) {
    if let Some(old) = call.attr(ir, list).and_then(|attr| attr.as_array()) {
        let new: Vec<_> = positions.map(|index| old.get(index).copied().unwrap_or(Attr::dict(Dict::empty()))).collect();
        ir.set_attr(call, list, Attr::array(&new));
    }
}
