//! `--buffer-hoisting` and `--buffer-loop-hoisting`.
//!
//! **Upstream** moves an allocation away from the op that frees it, which leaks or frees twice. It also hoists out of
//! a loop a buffer that is stored for later, and out of a loop of branches one that the next trip still reads.

use tenbuf_ir::{InsertPoint, Ir, Op};

use tenbuf_buffers::{Allocation, Lifetimes, Nesting, Position, Storage, Timeline};

/// The position of the innermost block that defines an operand of `op`.
fn operands_ready(ir: &Ir, timeline: &Timeline, op: Op) -> Position {
    let blocks = op.operands(ir).iter().filter_map(|operand| operand.block(ir));
    blocks.map(|block| timeline.node(block).span.first).max().unwrap_or(0)
}

/// Moves each allocation towards the block that dominates all its aliases, but out of no loop.
pub(super) fn to_dominators(ir: &mut Ir, lifetimes: &Lifetimes) -> u64 {
    let (timeline, mut moved) = (&lifetimes.timeline, 0);
    for allocation in &lifetimes.allocations {
        let Allocation { op, reach, .. } = *allocation;
        if allocation.storage != Storage::Heap || !allocation.is_plain(ir) || !reach.freed.is_empty() || reach.kept {
            continue;
        }
        let at = timeline.span(op).first;
        let home = timeline.block_at(at);
        // All three lie on the path from the function's entry to `home`, along which positions rise.
        let wanted = timeline.dominator(reach.named).span.first;
        let allowed = timeline.ceiling(home).span.first.max(operands_ready(ir, timeline, op));
        let target = timeline.block_at(wanted.max(allowed));
        if target.block != home.block {
            let anchor = target.op_around(at).unwrap_or_else(|| target.block.terminator(ir));
            if !op.operands(ir).iter().any(|operand| operand.defining_op(ir) == Some(anchor)) {
                ir.place(op, InsertPoint::Before(anchor));
                moved += 1;
            }
        }
    }
    moved
}

/// Moves each allocation that no trip hands to another before its loops, and what frees it after them.
pub(super) fn out_of_loops(ir: &mut Ir, lifetimes: &Lifetimes) -> u64 {
    let mut moved = 0;
    for allocation in &lifetimes.allocations {
        let free = lifetimes.paired_free(ir, allocation);
        if (free.is_some() || allocation.reach.freed.is_empty())
            && let Some(&outermost) = outside_loops(ir, lifetimes, allocation).last()
        {
            hoist_with_free(ir, allocation, free, outermost);
            moved += 1;
        }
    }
    moved
}

/// The sequential loops, each directly in the next, that `allocation` could be made before.
pub(crate) fn outside_loops(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> Vec<Op> {
    let (timeline, reach) = (&lifetimes.timeline, allocation.reach);
    if !allocation.is_plain(ir) || reach.kept {
        return Vec::new();
    }
    let ready = operands_ready(ir, timeline, allocation.op);
    let levels = timeline.outwards(timeline.block_at(timeline.span(allocation.op).first)).take_while(|node| {
        let body = timeline.entry(node).subtree();
        let is_carried = node.is_cyclic && reach.branches;
        node.nesting == Nesting::Loop && ready < body.first && body.covers(reach.named) && !is_carried
    });
    levels.filter_map(|node| node.block.parent(ir)).collect()
}

/// Moves `allocation` before `around`, and `free` after it.
pub(crate) fn hoist_with_free(ir: &mut Ir, allocation: &Allocation, free: Option<Op>, around: Op) {
    ir.place(allocation.op, InsertPoint::Before(around));
    if let Some(free) = free {
        ir.set_operands(free, &[allocation.value]);
        ir.place(free, InsertPoint::after(ir, around));
    }
}
