//! `--fuse-elementwise-producers`: a large tensor that one op reads is computed inside that op, and never stored.
//!
//! The ops' [`Fusion`] models know when the results are the same and the work no more. The producer's inputs are then read
//! later than the program read them, and perhaps not all of its elements are computed. So:
//! - it must have no effect, and no tensor whose buffer the program can see, or a store could come in between;
//! - it must be in the consumer's block, or it would run once for each trip of a loop.
//!
//! To pay, the tensor must be held near the peak, and be larger than the inputs that are now held for longer. None of
//! those may be overwritten on the way, which would cost a copy.

use tenbuf_ir::interfaces::Fusion;
use tenbuf_ir::{Ir, Op, Use};

use super::super::edit::{erase_if_unused, tensor_slots};
use super::Context;
use super::estimate::Estimate;
use super::graph::{Graph, all_blocks};
use crate::names::Operand;
use crate::stops::has_total_body;

/// A tensor counts as near the peak if at least this fraction of the peak is held during its life. Slicing may bring the
/// peak down that far.
const NEAR_PEAK: u64 = 4;

pub(super) fn run(ir: &mut Ir, cx: &Context) -> u64 {
    let mut fused = 0;
    // An outer block's facts say nothing of the ops inside its ops, so those may change afterwards.
    for block in all_blocks(ir, cx) {
        let graph = Graph::of(ir, cx.usage, block);
        let estimate = Estimate::of_block(ir, cx, &graph, &graph.order());
        let state =
            State { cx, graph: &graph, estimate: &estimate, low: cx.goal.enough.max(estimate.peak() / NEAR_PEAK) };
        for (place, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.is_movable && !node.is_wide()) {
            let Some(model) = node.op.model::<dyn Fusion>(ir) else { continue };
            loop {
                let is_chosen = |&slot: &Use| state.is_worth_fusing(ir, slot, place) && model.can_fuse(ir, slot);
                let Some(slot) = tensor_slots(ir, node.op).find(is_chosen) else { break };
                tracing::trace!(operand = %Operand(ir, slot), "fused");
                let tensor = slot.get(ir);
                model.fuse(ir, slot);
                erase_if_unused(ir, tensor);
                fused += 1;
            }
        }
    }
    fused
}

struct State<'a> {
    cx: &'a Context<'a>,
    graph: &'a Graph,
    estimate: &'a Estimate,
    /// A load that is not worth lowering.
    low: u64,
}

impl State<'_> {
    /// Whether the op at `place` may and should compute `operand` itself.
    fn is_worth_fusing(&self, ir: &Ir, operand: Use, place: usize) -> bool {
        let (tensor, consumer) = (operand.get(ir), operand.owner(ir));
        let Some(made_at) = self.graph.maker(ir, tensor) else { return false };
        let producer = &self.graph.nodes[made_at];
        let has_one_user = tensor.users(ir).all(|user| user == consumer);
        if !has_one_user
            || !producer.is_movable
            || producer.is_wide()
            || self.estimate.highest(made_at, place) <= self.low
        {
            return false;
        }
        let mut prolonged: u64 = 0;
        for input in tensor_slots(ir, producer.op).map(|slot| self.cx.usage.base(slot.get(ir))) {
            let is_between = |taker: Op| self.graph.place(taker).is_some_and(|at| made_at < at && at <= place);
            let is_taken = self.cx.usage.uses(input).first_taker.is_some_and(is_between);
            if is_taken || self.estimate.overwritten_at(input).is_some_and(|at| made_at < at && at < place) {
                return false;
            }
            if self.estimate.last_read(input) < place {
                prolonged = prolonged.saturating_add(self.estimate.held(ir, self.cx, input));
            }
        }
        // A body that reads other tensors has inputs that are not counted here.
        prolonged < super::estimate::bytes(self.cx.layout, tensor.ty(ir)) && has_total_body(ir, producer.op)
    }
}
