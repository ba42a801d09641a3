//! The tensors whose buffers the program can also reach as memrefs.
//!
//! A *bridge* is an op that takes a memref and gives a tensor, or the other way round. A tensor is *exposed* if it may
//! share a buffer with one of a bridge, in any function: a callee's argument is the buffer that its caller passes.
//! For such a tensor it matters when its buffer is read and written, and not only what its value is.
//!
//! **Cost:** one walk, and another for a module that has a bridge.

use hashbrown::HashSet;
use petgraph::unionfind::UnionFind;
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Branch, EmptyTensor, Function, Insertion, RegionFlow};
use tenbuf_ir::{CallGraph, Id, Ir, Op, Symbols, Value};

/// The exposed tensors of a module, as it was when this was made.
#[derive(Default)]
pub(crate) struct Exposure(HashSet<Value>);

impl Exposure {
    pub fn of(ir: &Ir) -> Self {
        let bridged: Vec<Value> =
            ir.root().walk(ir).filter(|&op| is_bridge(ir, op)).flat_map(|op| lent(ir, op)).collect();
        if bridged.is_empty() {
            return Self::default();
        }
        let mut sharing = Sharing { ir, sets: UnionFind::new_empty(), tensors: Vec::new() };
        let calls = CallGraph::new(ir, &Symbols::new(ir));
        for op in ir.root().walk(ir) {
            sharing.add_op(op, &calls);
        }
        for function in calls.units().filter_map(|unit| Function::of(ir, unit)) {
            sharing.add_function(function, &calls);
        }
        let exposed_sets: HashSet<u32> = bridged.iter().map(|&tensor| sharing.set_of(tensor)).collect();
        let mut exposed: HashSet<Value> = std::mem::take(&mut sharing.tensors).into_iter().collect();
        exposed.retain(|&tensor| exposed_sets.contains(&sharing.set_of(tensor)));
        exposed.extend(bridged);
        Exposure(exposed)
    }

    pub fn has(&self, tensor: Value) -> bool {
        !self.0.is_empty() && self.0.contains(&tensor)
    }
}

fn is_bridge(ir: &Ir, op: Op) -> bool {
    let types = || op.operand_types(ir).chain(op.result_types(ir));
    // These pass tensors and memrefs side by side, without mixing them.
    let only_passes = || op.has(ir, Trait::Terminator) || op.has(ir, Trait::Call) || !op.regions(ir).is_empty();
    types().any(|ty| ty.is_buffer_like()) && types().any(|ty| ty.is_tensor_like()) && !only_passes()
}

/// The tensors of `bridge` that may be in the buffer of one of its memrefs. One that it only copies is not.
fn lent(ir: &Ir, bridge: Op) -> impl Iterator<Item = Value> {
    let only_copies = bridge.model::<dyn Insertion>(ir).is_some();
    let operands = if only_copies { &[] } else { bridge.operands(ir) };
    operands.iter().chain(bridge.results(ir)).copied().filter(move |value| value.ty(ir).is_tensor_like())
}

/// Sets of tensors that may share a buffer, whatever the analysis decides.
struct Sharing<'a> {
    ir: &'a Ir,
    /// By the indices of the values.
    sets: UnionFind<u32>,
    tensors: Vec<Value>,
}

impl Sharing<'_> {
    fn set_of(&mut self, tensor: Value) -> u32 {
        while self.sets.len() <= tensor.index() {
            self.sets.new_set();
        }
        self.sets.find_mut(tensor.index() as u32)
    }

    fn link(&mut self, left: Value, right: Value) {
        if left.ty(self.ir).is_tensor_like() && right.ty(self.ir).is_tensor_like() {
            let [left_set, right_set] = [left, right].map(|tensor| self.set_of(tensor));
            self.sets.union(left_set, right_set);
            self.tensors.extend([left, right]);
        }
    }

    fn link_in_pairs(&mut self, left: &[Value], right: &[Value]) {
        for (&left, &right) in left.iter().zip(right) {
            self.link(left, right);
        }
    }

    fn link_all(&mut self, values: impl Iterator<Item = Value>) {
        let ir = self.ir;
        let mut tensors = values.filter(|value| value.ty(ir).is_tensor_like());
        let Some(first) = tensors.next() else { return };
        for other in tensors {
            self.link(first, other);
        }
    }

    fn add_op(&mut self, op: Op, calls: &CallGraph) {
        let ir = self.ir;
        let flow = op.model::<dyn RegionFlow>(ir);
        for edge in flow.map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            self.link_in_pairs(edge.operands.values(ir), &edge.inputs);
        }
        if let Some(branch) = op.model::<dyn Branch>(ir) {
            for (operands, successor) in branch.successor_operands(ir, op).iter().zip(op.successors(ir)) {
                self.link_in_pairs(operands.values(ir), successor.arguments(ir));
            }
        }
        let destinations = op.destinations(ir);
        let is_new = |result: Value| op.model::<dyn Bufferizable>(ir).is_some_and(|model| model.allocates(result, ir));
        if let Some(callee) = calls.callee(op).filter(|callee| !callee.is_external(ir)) {
            self.link_in_pairs(op.operands(ir), callee.body(ir).arguments(ir));
        } else if destinations.len() > 0 {
            // The runs of a parallel region see the destinations as its last arguments.
            let arguments = op.regions(ir).first().map_or(&[][..], |region| region.arguments(ir));
            let shared = &arguments[arguments.len().saturating_sub(destinations.len())..];
            self.link_in_pairs(destinations.values(ir), shared);
            for slot in destinations {
                // Each writer of an empty tensor can have a buffer of its own.
                let is_empty = slot.get(ir).defining_op(ir).is_some_and(|it| it.model::<dyn EmptyTensor>(ir).is_some());
                if let Some(result) = slot.tied_result(ir).filter(|_| !is_empty) {
                    self.link(slot.get(ir), result);
                }
            }
        } else if flow.is_none()
            && op.results(ir).iter().any(|&result| result.ty(ir).is_tensor_like() && !is_new(result))
        {
            // A view, a select, or an op that nothing describes.
            let ends = op.children(ir).filter(|inner| inner.has(ir, Trait::Terminator));
            let yielded = ends.flat_map(|end| end.operands(ir));
            self.link_all(op.operands(ir).iter().chain(op.results(ir)).chain(yielded).copied());
        }
    }

    /// Links what `function` returns to the results of its calls.
    fn add_function(&mut self, function: Function, calls: &CallGraph) {
        let ir = self.ir;
        let mut returns = function.returns(ir);
        let Some(first) = returns.next() else { return };
        for exit in returns {
            self.link_in_pairs(first.operands(ir), exit.operands(ir));
        }
        for call in calls.calls_to(function.0) {
            self.link_in_pairs(first.operands(ir), call.results(ir));
        }
    }
}

/// Whether `op` puts one of its tensors in a memory space other than the default.
pub(crate) fn names_memory_space(ir: &Ir, op: Op) -> bool {
    let mut types = op.operand_types(ir).chain(op.result_types(ir));
    op.attr(ir, "memory_space").is_some()
        || (types.any(|ty| ty.is_buffer_like() && ty.memory_space().is_some()) && is_bridge(ir, op))
}
