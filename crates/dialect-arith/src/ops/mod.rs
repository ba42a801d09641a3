//! The ops, and the kinds of type that they take.

mod binary;
mod casts;
mod values;

pub use binary::*;
pub use casts::*;
use tenbuf_ir::Type;
use tenbuf_ir::decl::TypeRule;
pub use values::*;

/// The element of a vector or tensor, or else the type itself.
fn scalar(ty: Type) -> Type {
    if ty.is_memref() { ty } else { ty.element() }
}

/// A signless integer or an index, or a vector or tensor of them.
pub const INTEGER_LIKE: TypeRule =
    TypeRule::Is(|ty| scalar(ty).is_signless() || scalar(ty).is_index(), "signless-integer-like");

/// A float, or a vector or tensor of floats.
pub const FLOAT_LIKE: TypeRule = TypeRule::Is(|ty| scalar(ty).is_float(), "floating-point-like");

const FIXED_WIDTH_LIKE: TypeRule = TypeRule::Is(|ty| scalar(ty).is_signless(), "signless-fixed-width-integer-like");
