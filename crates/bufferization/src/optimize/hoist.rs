//! `--buffer-hoisting` and `--buffer-loop-hoisting`.
//!
//! **Upstream** moves an allocation away from the op that frees it, which leaks or frees twice. It also hoists out of
//! a loop a buffer that is stored for later, and out of a loop of branches one that the next trip still reads. And it
//! allocates a size that is negative where the allocation would not have run.

use tenbuf_buffers::{Allocation, Lifetimes, Nesting, Position, Storage, Timeline, is_container};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Builder, InsertPoint, Ir, Op, Value};

/// Whether `size` is one that any buffer could have.
fn is_valid_size(ir: &Ir, size: Value) -> bool {
    let is_clamped = |max: arith::MaxSI| max.0.operand(ir, 1).constant_int(ir) == Some(0);
    size.constant_int(ir).is_some_and(|size| size >= 0)
        || size.defined_by::<memref::Dim>(ir).is_some()
        || size.defined_by::<arith::MaxSI>(ir).is_some_and(is_clamped)
}

/// Moves `allocation` before `anchor`, where it may run although it would not have. A size that would then be negative
/// becomes zero.
fn allocate_regardless(ir: &mut Ir, allocation: Op, anchor: Op) {
    ir.place(allocation, InsertPoint::Before(anchor));
    let b = &mut Builder::before(ir, allocation);
    for slot in allocation.slots(b).take(allocation.result(b, 0).ty(b).dynamic_dims()) {
        let size = slot.get(b);
        if !is_valid_size(b, size) {
            let zero = arith::index(b, 0);
            let clamped = arith::MaxSI::draft(size, zero).value(b);
            b.set_operand(slot, clamped);
        }
    }
}

/// Whether buffers may be stored in `allocation`. Once hoisted, it would outlive them, which deallocation refuses.
fn holds_buffers(ir: &Ir, allocation: &Allocation) -> bool {
    is_container(allocation.op.result(ir, 0).ty(ir))
}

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
        if holds_buffers(ir, allocation) {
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
                allocate_regardless(ir, op, anchor);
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
    if holds_buffers(ir, allocation) {
        return Vec::new();
    }
    let ready = operands_ready(ir, timeline, allocation.op);
    let levels = timeline.outwards(timeline.block_at(timeline.span(allocation.op).first)).take_while(|node| {
        let body = timeline.entry(node).subtree();
        let is_carried = node.is_cyclic && reach.branches;
        node.nesting == Nesting::Loop && ready < body.first && !is_carried
    });
    let mut loops = Vec::new();
    for node in levels {
        let stays_inside = timeline.entry(node).subtree().covers(reach.named);
        // One that only leaves as a result is not in use when the next is made. Its free would have to stay behind it.
        let only_leaves = || reach.freed.is_empty() && lifetimes.earlier_trips(ir, allocation).is_empty();
        if !stays_inside && !only_leaves() {
            break;
        }
        loops.extend(node.block.parent(ir));
    }
    loops
}

/// Moves `allocation` before `around`, and `free` after it.
pub(crate) fn hoist_with_free(ir: &mut Ir, allocation: &Allocation, free: Option<Op>, around: Op) {
    let makes_a_trip = |op: Op| op.model::<dyn RegionFlow>(ir).and_then(|flow| flow.trip_count(ir, op)) > Some(0);
    let runs_with_parent =
        |op: Op| op.block(ir).is_some_and(|it| it.is_entry(ir)) && op.parent(ir).is_some_and(makes_a_trip);
    if allocation.op.ancestors(ir).take_while(|&op| op != around).all(runs_with_parent) {
        ir.place(allocation.op, InsertPoint::Before(around));
    } else {
        allocate_regardless(ir, allocation.op, around);
    }
    if let Some(free) = free {
        ir.set_operands(free, &[allocation.value]);
        ir.place(free, InsertPoint::after(ir, around));
    }
}
