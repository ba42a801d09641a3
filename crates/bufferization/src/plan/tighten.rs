//! Allocates each buffer just before its first use, and frees it just after its last.

use hashbrown::HashSet;
use tenbuf_buffers::{Allocation, Lifetimes, Nesting, Storage, Timeline};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::{Builder, InsertPoint, Ir, Op};

use crate::optimize::free_early;

/// Returns how many ops moved.
pub(super) fn tighten(ir: &mut Ir, lifetimes: &Lifetimes) -> u64 {
    let (timeline, mut moved, mut seen) = (&lifetimes.timeline, 0, HashSet::new());
    let on_heap = || lifetimes.allocations.iter().filter(|it| it.storage != Storage::Stack);
    for allocation in on_heap() {
        moved += u64::from(allocation.is_plain(ir) && allocate_late(ir, timeline, allocation));
    }
    // Frees move second, so that between two ops they come before the allocations.
    for allocation in on_heap() {
        for &free in lifetimes.own_frees(allocation).unwrap_or_default() {
            moved += u64::from(free_early(ir, lifetimes, allocation, free));
        }
    }
    let sizes = on_heap().filter(|it| it.is_plain(ir)).flat_map(|it| it.op.operands(ir));
    let dims: Vec<Op> = sizes.filter_map(|size| size.defined_by::<memref::Dim>(ir)).map(|dim| dim.0).collect();
    for dim in dims.into_iter().filter(|&dim| seen.insert(dim)) {
        moved += u64::from(measure_before_loops(ir, timeline, dim));
    }
    moved
}

fn allocate_late(ir: &mut Ir, timeline: &Timeline, allocation: &Allocation) -> bool {
    let (op, home) = (allocation.op, timeline.block_at(timeline.span(allocation.op).first));
    // Only direct uses count: those of a buffer that a loop carries may come before the allocation.
    let uses = allocation.value.users(ir).map(|user| timeline.span(user).first);
    let Some(needed) = uses.min().filter(|_| !home.is_deferred) else { return false };
    let anchor = home.op_around(needed).unwrap_or_else(|| home.block.terminator(ir));
    let moves = op.next(ir) != Some(anchor);
    ir.place(op, InsertPoint::Before(anchor));
    moves
}

/// Takes the size of an outer buffer before the loops, so that an allocation of that size can follow it out.
fn measure_before_loops(ir: &mut Ir, timeline: &Timeline, dim: Op) -> bool {
    let source = dim.operand(ir, 0);
    let rank = source.ty(ir).dims().len() as i64;
    let index = dim.operand(ir, 1).constant_int(ir).filter(|index| (0..rank).contains(index));
    let (Some(index), Some(block)) = (index, source.block(ir)) else { return false };
    let ready = timeline.node(block).span.first;
    let levels = timeline.outwards(timeline.block_at(timeline.span(dim).first));
    let loops = levels.take_while(|node| node.nesting == Nesting::Loop && ready < timeline.entry(node).span.first);
    let Some(outermost) = loops.last().and_then(|node| node.block.parent(ir)) else { return false };
    let index = arith::index(&mut Builder::before(ir, outermost), index);
    ir.set_operand(dim.slot(ir, 1), index);
    ir.place(dim, InsertPoint::Before(outermost));
    true
}
