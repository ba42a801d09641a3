//! `--optimize-allocation-liveness`.
//!
//! **Upstream** does not see the uses of a buffer that is stored in another, or that a call returns, and frees it
//! before them.

use tenbuf_buffers::{Allocation, Lifetimes, Storage};
use tenbuf_ir::{InsertPoint, Ir, Op};

/// Moves each op that frees an allocation of its own block to just after the last use.
pub(super) fn shorten(ir: &mut Ir, lifetimes: &Lifetimes) -> u64 {
    let mut moved = 0;
    for allocation in lifetimes.allocations.iter().filter(|it| it.storage == Storage::Heap) {
        if let Some(free) = lifetimes.paired_free(ir, allocation) {
            moved += u64::from(free_early(ir, lifetimes, allocation, free));
        }
    }
    moved
}

/// Moves `free`, one of the [own frees](Lifetimes::own_frees) of `allocation`, as far up its block as the uses allow.
pub(crate) fn free_early(ir: &mut Ir, lifetimes: &Lifetimes, allocation: &Allocation, free: Op) -> bool {
    let timeline = &lifetimes.timeline;
    let (at, busy) = (timeline.span(free).first, timeline.span(allocation.op).hull(allocation.reach.used));
    if busy.last > at {
        return false;
    }
    let node = timeline.block_at(at);
    let target = match node.op_around(busy.last) {
        Some(last) => InsertPoint::after(ir, last),
        None => InsertPoint::start(ir, node.block),
    };
    ir.place(free, target);
    target != InsertPoint::Before(free)
}
