//! The order in which ops are decided. It is upstream's, so that the decisions are too.

use tenbuf_ir::bufferize::Heuristic;
use tenbuf_ir::decl::Trait;

use super::graph::OpId;
use super::queries::State;

impl State<'_> {
    pub(super) fn op_order(&self) -> Vec<OpId> {
        let mut ops = self.graph.post_order.clone();
        match self.options.heuristic {
            Heuristic::TopDown => {}
            Heuristic::BottomUpFromTerminators => return self.terminator_chains_first(),
            Heuristic::Fuzzer(seed) => shuffle(&mut ops, seed),
            _ => ops.reverse(),
        }
        ops
    }

    fn terminator_chains_first(&self) -> Vec<OpId> {
        let (ir, graph) = (self.ir, &self.graph);
        let (mut order, mut taken) = (Vec::new(), vec![false; graph.ops.len()]);
        let mut take = |op: OpId| {
            let is_new = !std::mem::replace(&mut taken[op.0 as usize], true);
            order.extend(is_new.then_some(op));
            is_new
        };
        let op_ids: hashbrown::HashMap<_, _> = graph.post_order.iter().map(|&id| (graph[id].op, id)).collect();
        let leaves_region =
            |&&id: &&OpId| graph[id].op.has(ir, Trait::Terminator) && graph[id].op.successors(ir).is_empty();
        for &terminator in graph.post_order.iter().filter(leaves_region) {
            take(terminator);
            let region = &graph[graph[graph[terminator].block].region];
            let mut pending: Vec<_> = graph.operands_of(terminator).map(|operand| graph[operand].value).collect();
            while let Some(value) = pending.pop() {
                let definition = graph[value].value.defining_op(ir).and_then(|op| op_ids.get(&op));
                if definition.is_some_and(|&op| take(op)) && graph[value].defined_at > region.start {
                    pending.extend(graph.incoming(value).map(|edge| graph[edge.from].value));
                }
            }
        }
        graph.post_order.iter().rev().for_each(|&op| _ = take(op));
        order
    }
}

/// A Fisher-Yates shuffle driven by SplitMix64.
fn shuffle(ops: &mut [OpId], seed: u32) {
    let mut state = u64::from(seed);
    for index in (1..ops.len()).rev() {
        state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ops.swap(index, ((mixed ^ mixed >> 31) % (index as u64 + 1)) as usize);
    }
}
