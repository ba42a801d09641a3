//! The order in which operands are decided. It is upstream's, so that the decisions are too.
//!
//! Any order is right. An earlier operand is likelier to be in place, since its classes are still small.

use hashbrown::HashMap;
use tenbuf_ir::Op;
use tenbuf_ir::bufferize::{Heuristic, InPlace};
use tenbuf_ir::decl::Trait;

use super::graph::{Decision, OpId, OperandId};
use super::queries::State;
use crate::random::Random;

/// Ops in the order in which they were first added.
struct Order {
    ops: Vec<OpId>,
    is_added: Vec<bool>,
}

impl Order {
    /// Says whether `op` is new.
    fn add(&mut self, op: OpId) -> bool {
        let is_new = !std::mem::replace(&mut self.is_added[op.index()], true);
        if is_new {
            self.ops.push(op);
        }
        is_new
    }
}

impl State<'_> {
    /// The operands that are still open: those with a strong wish to be in place, the strongest first, and then the
    /// others, by the heuristic.
    pub(super) fn operand_order(&self) -> Vec<OperandId> {
        let graph = &self.graph;
        let is_ordinary = |operand: &OperandId| graph[*operand].wish == InPlace::IfPossible;
        let mut order: Vec<OperandId> = graph.all_operands().filter(|it| !is_ordinary(it)).collect();
        order.sort_by_key(|&operand| graph[operand].wish);
        order.extend(self.op_order().into_iter().flat_map(|op| graph.operands_of(op)).filter(is_ordinary));
        order.retain(|&operand| graph[operand].decision == Decision::Open);
        order
    }

    fn op_order(&self) -> Vec<OpId> {
        let mut ops = self.graph.post_order.clone();
        match self.options.heuristic {
            Heuristic::TopDown => {}
            Heuristic::BottomUpFromTerminators => return self.terminator_chains_first(),
            Heuristic::Fuzzer(seed) => Random::new(seed.into()).shuffle(&mut ops),
            _ => ops.reverse(),
        }
        ops
    }

    /// Each terminator that leaves a region, followed by the ops whose buffers it hands on; then the rest, last first.
    fn terminator_chains_first(&self) -> Vec<OpId> {
        let ir = self.ir;
        let graph = &self.graph;
        let mut order = Order { ops: Vec::new(), is_added: vec![false; graph.ops.len()] };
        let op_ids: HashMap<Op, OpId> = graph.post_order.iter().map(|&id| (graph[id].op, id)).collect();
        let leaves_region = |op: Op| op.has(ir, Trait::Terminator) && op.successors(ir).is_empty();
        for &terminator in graph.post_order.iter().filter(|&&id| leaves_region(graph[id].op)) {
            order.add(terminator);
            let region_start = graph.region_around(terminator).start;
            let mut pending: Vec<_> = graph.operands_of(terminator).map(|operand| graph[operand].value).collect();
            while let Some(value) = pending.pop() {
                let Some(&maker) = graph[value].value.defining_op(ir).and_then(|op| op_ids.get(&op)) else { continue };
                // A chain ends with its first op outside the region.
                if order.add(maker) && graph[value].defined_at > region_start {
                    pending.extend(graph.incoming(value).map(|edge| graph[edge.from].value));
                }
            }
        }
        for &op in graph.post_order.iter().rev() {
            order.add(op);
        }
        order.ops
    }
}
