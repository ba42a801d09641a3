//! Moves the temporaries that are in no arena out of sequential loops, where that cannot raise the peak: nothing else
//! in the loop is freed before such a buffer is made, or made after it is freed.

use tenbuf_buffers::{Lifetimes, Position};
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Ir, Op};

use super::holds::Peaks;
use crate::names::Located;
use crate::optimize::{hoist_with_free, outside_loops};

/// Returns how many allocations moved.
pub(super) fn hoist(ir: &mut Ir, lifetimes: &Lifetimes, peaks: &Peaks) -> u64 {
    let (mut starts, mut ends): (Vec<Position>, Vec<Position>) =
        peaks.holds(ir, lifetimes).iter().map(|it| (it.hold.span.first, it.hold.span.last)).unzip();
    starts.sort_unstable();
    ends.sort_unstable();
    let none_between = |all: &[Position], after, before| {
        all.get(all.partition_point(|&at| at <= after)).is_none_or(|&at| at >= before)
    };
    let mut moved = 0;
    for allocation in &lifetimes.allocations {
        let Some(free) = lifetimes.paired_free(ir, allocation) else { continue };
        let held = lifetimes.held(allocation);
        let is_harmless = |&around: &Op| {
            let span = lifetimes.timeline.span(around);
            let trips = around.model::<dyn RegionFlow>(ir).and_then(|flow| flow.trip_count(ir, around));
            trips != Some(0)
                && none_between(&ends, span.first, held.first)
                && none_between(&starts, held.last, span.last)
        };
        if let Some(outermost) = outside_loops(ir, lifetimes, allocation).into_iter().take_while(is_harmless).last() {
            tracing::trace!(allocation = %Located(ir, allocation.op), "hoisted out of a loop");
            hoist_with_free(ir, allocation, Some(free), outermost);
            moved += 1;
        }
    }
    moved
}
