//! Heap memory that does not come from `memref.alloc`.

use crate::{Builder, Ir, Op, Type, Value};

/// A model for an op that [allocates](super::EffectKind::Allocate) a memref: how that kind of memory is handled.
///
/// An allocation without one is taken to be `malloc`'s, and is freed with `memref.dealloc`.
pub trait Allocator: Sync {
    /// Frees an allocation of this kind. `buffer` may be its base buffer, which has rank zero.
    fn free(&self, b: &mut Builder, buffer: Value);

    /// Another allocation of this kind, of the memref type `ty` with these dynamic sizes, for a clone or an arena. An op
    /// that allocates only as a part of other work makes none.
    fn allocate(&self, _b: &mut Builder, _ty: Type, _sizes: &[Value], _alignment: Option<i64>) -> Option<Value> {
        None
    }

    /// Whether `allocation` may move out of a loop or a branch.
    fn may_hoist(&self, _ir: &Ir, _allocation: Op) -> bool {
        true
    }

    /// Stack memory that can stand for `allocation`, before which `b` stands, if this kind may be on the stack.
    fn on_stack(&self, _b: &mut Builder, _allocation: Op) -> Option<Value> {
        None
    }
}

crate::interface!(Allocator);
