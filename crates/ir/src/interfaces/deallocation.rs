//! What buffer deallocation asks of the few ops that effects and control flow do not describe.

use crate::{Ir, Op, Value};

/// An op that picks one of two buffers, or one of two successors, by an `i1`.
///
/// Without a model deallocation is still right, and compares more addresses at run time.
pub trait Deallocation: Sync {
    /// `[condition, first, second]`, if the op's one result is `first` when the condition holds and else `second`.
    fn choice(&self, _ir: &Ir, _op: Op) -> Option<[Value; 3]> {
        None
    }

    /// The condition under which a branch takes the first of its two successors.
    fn branch_condition(&self, _ir: &Ir, _op: Op) -> Option<Value> {
        None
    }
}

crate::interface!(Deallocation);
