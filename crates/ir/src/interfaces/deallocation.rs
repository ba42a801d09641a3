//! What buffer deallocation asks of the few ops that effects and control flow do not describe.

use crate::{Ir, Op, Value};

/// An op that picks one of two buffers or successors by an `i1`, or says by one who owns a buffer.
///
/// Without `choice` and `branch_condition` deallocation is still right, and compares more addresses at run time.
pub trait Deallocation: Sync {
    /// `[condition, first, second]`, if the op's one result is `first` when the condition holds and else `second`.
    fn choice(&self, _ir: &Ir, _op: Op) -> Option<[Value; 3]> {
        None
    }

    /// The condition under which a branch takes the first of its two successors.
    fn branch_condition(&self, _ir: &Ir, _op: Op) -> Option<Value> {
        None
    }

    /// For each buffer among the results of an op without regions, an `i1` among its operands or results. If that is
    /// true, the buffer is a new allocation for the function to free. If not, it is an operand or someone else's.
    fn ownership(&self, _ir: &Ir, _op: Op) -> Option<Vec<Value>> {
        None
    }
}

crate::interface!(Deallocation);
