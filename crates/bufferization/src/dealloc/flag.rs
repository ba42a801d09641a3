//! Conditions that are often known at compile time, and the small pieces of IR that every pass here builds.

use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_memref as memref;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::interfaces::EffectKind;
use tenbuf_ir::{Attr, Builder, Ir, Mixed, Type, Value};

use super::shifts::Shifts;

/// An `i1` that costs no op while it is constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Flag {
    #[default]
    False,
    True,
    Dynamic(Value),
}

impl Flag {
    pub fn of(ir: &Ir, value: Value) -> Self {
        match value.constant_bool(ir) {
            Some(true) => Self::True,
            Some(false) => Self::False,
            None => Self::Dynamic(value),
        }
    }

    pub fn value(self, b: &mut Builder) -> Value {
        if let Self::Dynamic(value) = self { value } else { arith::boolean(b, self == Self::True) }
    }

    pub fn and(self, b: &mut Builder, other: Self) -> Self {
        match (self, other) {
            (Self::Dynamic(left), Self::Dynamic(right)) if left != right => Self::Dynamic(arith::andi(b, left, right)),
            (Self::True, _) | (_, Self::False) => other,
            _ => self,
        }
    }

    pub fn or(self, b: &mut Builder, other: Self) -> Self {
        match (self, other) {
            (Self::Dynamic(left), Self::Dynamic(right)) if left != right => Self::Dynamic(arith::ori(b, left, right)),
            (Self::False, _) | (_, Self::True) => other,
            _ => self,
        }
    }

    pub fn not(self, b: &mut Builder) -> Self {
        match self {
            Self::False => Self::True,
            Self::True => Self::False,
            Self::Dynamic(value) => Self::Dynamic(arith::not(b, value)),
        }
    }

    /// `first` if `condition` holds, and else `second`.
    pub fn select(b: &mut Builder, condition: Value, first: Self, second: Self) -> Self {
        if first == second {
            return first;
        }
        let (first, second) = (first.value(b), second.value(b));
        Self::Dynamic(arith::select(b, condition, first, second))
    }

    /// Whether the addresses of the allocations under two buffers compare this way.
    pub fn compare(b: &mut Builder, shifts: &Shifts, predicate: Predicate, left: Value, right: Value) -> Self {
        let [left, right] = [left, right].map(|buffer| shifts.address(b, buffer));
        Self::Dynamic(arith::cmpi(b, predicate, left, right))
    }
}

/// Frees `buffer` if `condition` holds.
pub(super) fn free_if(b: &mut Builder, condition: Flag, buffer: Value) {
    match condition {
        Flag::False => {}
        Flag::True => free(b, buffer),
        Flag::Dynamic(condition) => {
            scf::if_then(b, condition, |b| free(b, buffer));
        }
    }
}

/// Frees `buffer`. [`allocators`](super::allocators) later gives a memref of another allocator the free of its kind.
pub(super) fn free(b: &mut Builder, buffer: Value) {
    match buffer.ty(b).buffer_model() {
        Some(model) => model.free(b, buffer),
        None => _ = memref::dealloc(b, buffer),
    }
}

/// An `index` that tells the allocation under `buffer` from all others.
pub(super) fn address(b: &mut Builder, buffer: Value) -> Value {
    match buffer.ty(b).buffer_model() {
        Some(model) => model.address(b, buffer),
        None => memref::aligned_pointer(b, buffer),
    }
}

/// Whether `buffer` comes straight from an op that takes heap memory.
pub(super) fn is_allocation(ir: &Ir, buffer: Value) -> bool {
    let effects = buffer.defining_op(ir).and_then(|op| op.effects(ir)).unwrap_or_default();
    effects.iter().any(|effect| effect.kind == EffectKind::Allocate && effect.on == Some(buffer))
}

/// The allocation under `buffer`, which is what a free must be given.
pub(super) fn base(b: &mut Builder, mut buffer: Value) -> Value {
    let ty = buffer.ty(b);
    if is_allocation(b, buffer) || !ty.is_memref() {
        return buffer;
    } else if ty.rank().is_none() {
        let scalar = Type::memref(&[], ty.element(), Some(Attr::strided(0, &[])), ty.memory_space());
        buffer = memref::reinterpret_cast(b, buffer, scalar, Mixed::Static(0), &[], &[]);
    } else if ty.strides_and_offset().is_none() {
        return buffer;
    }
    memref::extract_strided_metadata(b, buffer).0.result(b, 0)
}

/// Those of `values` that are buffers.
pub(super) fn buffers(ir: &Ir, values: &[Value]) -> Vec<Value> {
    values.iter().copied().filter(|value| value.ty(ir).is_buffer_like()).collect()
}
