//! Which of two ops in a block comes first.
//!
//! Each op carries a `u64` label, so the question is one comparison through `&Ir`.
//!
//! **Invariant:** labels rise strictly along a block. They mean nothing across blocks and may change on
//! any insertion.
//!
//! **Cost:** a new op takes a label between its neighbours'. When none is left, we respace the shortest
//! following run of `n` ops that spans more than `n²` labels: amortised O(log n), even at one hot spot.
//!
//! **Upstream:** it renumbers the whole block instead, which is quadratic when insertions at one point
//! alternate with queries.

use crate::{Ir, Op};

/// The gap left after an appended op. With fewer than 2^32 ops, labels cannot overflow.
const STRIDE: u64 = 1 << 31;

impl Op {
    /// Whether this op comes strictly before `other`, which must be in the same block.
    #[inline]
    pub fn is_before(self, ir: &Ir, other: Op) -> bool {
        debug_assert_eq!(self.block(ir), other.block(ir));
        ir.op(self).order < ir.op(other).order
    }
}

impl Ir {
    /// Gives a label to `op`, which has just been linked into a block.
    pub(super) fn label(&mut self, op: Op) {
        let floor = op.prev(self).map_or(0, |prev| self.op(prev).order);
        let (mut count, mut after) = (1, op.next(self));
        let step = loop {
            let Some(bound) = after else { break STRIDE };
            let room = self.op(bound).order - floor;
            if room > count * count {
                break room / (count + 1);
            }
            (count, after) = (count + 1, bound.next(self));
        };
        let mut current = op;
        for place in 1..=count {
            self.op_mut(current).order = floor + place * step;
            current = current.next(self).unwrap_or(current);
        }
    }
}
