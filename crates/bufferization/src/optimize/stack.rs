//! `--promote-buffers-to-stack`.
//!
//! **Upstream** leaves the `memref.dealloc` of a promoted buffer in place, promotes one that outlives the function
//! through a call or a store, and grows the stack on each trip of a loop.

use tenbuf_buffers::{Allocation, Lifetimes, Nesting};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Allocator;
use tenbuf_ir::{Builder, DataLayout, Ir, Op, OpView};

/// What counts as small.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub bytes: u64,
    pub rank: u64,
}

pub(super) fn promote(ir: &mut Ir, lifetimes: &Lifetimes, limits: Limits) -> u64 {
    let Some(first) = lifetimes.allocations.first() else { return 0 };
    let layout = DataLayout::at(ir, first.op);
    let mut promoted = 0;
    for allocation in &lifetimes.allocations {
        let Some(frees) = lifetimes.own_frees(allocation) else { continue };
        if is_small(ir, allocation.op, layout, limits) && stays_in_scope(ir, lifetimes, allocation) {
            if !move_to_stack(ir, allocation.op) {
                continue;
            }
            frees.iter().for_each(|&free| ir.erase(free));
            promoted += 1;
        }
    }
    promoted
}

/// Says whether the kind of `allocation` allows it.
fn move_to_stack(ir: &mut Ir, allocation: Op) -> bool {
    let Some(allocator) = allocation.model::<dyn Allocator>(ir) else {
        ir.set_kind(allocation, memref::Alloca::kind());
        return true;
    };
    let buffer = allocator.on_stack(&mut Builder::before(ir, allocation), allocation);
    buffer.inspect(|&buffer| ir.replace(allocation, &[buffer])).is_some()
}

fn is_small(ir: &Ir, op: Op, layout: DataLayout, limits: Limits) -> bool {
    let is_custom = op.model::<dyn Allocator>(ir).is_some() && op.results(ir).len() == 1;
    if !op.is::<memref::Alloc>(ir) && !is_custom {
        return false;
    }
    let ty = op.result(ir, 0).ty(ir);
    if !ty.has_static_shape() {
        let by_rank = op.operands(ir).iter().all(|size| size.defined_by::<memref::Rank>(ir).is_some());
        return by_rank && ty.dims().len() as u64 <= limits.rank;
    }
    layout.dense_bytes(ty).is_some_and(|bytes| bytes <= limits.bytes)
}

/// Whether the stack memory would be taken at most once in its allocation scope, and not be used after it.
fn stays_in_scope(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> bool {
    let (timeline, reach) = (&lifetimes.timeline, allocation.reach);
    for node in timeline.outwards(timeline.block_at(timeline.span(allocation.op).first)) {
        if node.is_cyclic || reach.returned {
            return false;
        }
        // A loop may call itself a scope, but its lowering does not give the stack back after each trip.
        let is_scope =
            node.nesting == Nesting::Once && node.block.parent(ir).is_some_and(|op| op.has(ir, Trait::AllocationScope));
        if is_scope || timeline.outer(node).is_none() {
            return timeline.entry(node).subtree().covers(reach.named);
        }
        if node.nesting != Nesting::Once {
            return false;
        }
    }
    false
}
