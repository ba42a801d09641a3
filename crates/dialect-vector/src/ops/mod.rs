//! The ops: their fields, syntax and verifiers.

mod elements;
mod mask;
mod memory;
mod old;
mod print;
mod products;
mod reduce;
mod reshape;
mod slices;
mod transfer;

pub use elements::*;
pub use mask::*;
pub use memory::*;
pub use print::*;
pub use products::*;
pub use reduce::*;
pub use reshape::*;
pub use slices::*;
use tenbuf_ir::decl::*;
pub use transfer::*;

/// A vector of rank 1 or more.
const VECTOR: TypeRule = TypeRule::Is(has_dims, "vector of any type values");
const MASK: TypeRule =
    TypeRule::Is(|ty| has_dims(ty) && ty.element() == Type::i1(), "vector of 1-bit signless integer values");
const FIXED: TypeRule =
    TypeRule::Is(|ty| ty.is_vector() && !ty.is_scalable(), "fixed-length vector of any type values");

fn has_dims(ty: Type) -> bool {
    ty.is_vector() && !ty.dims().is_empty()
}

/// A dimension of a vector: its size, and whether that is scalable.
type Dim = (i64, bool);

/// The dimensions of a vector; none for a scalar.
fn dims(ty: Type) -> Vec<Dim> {
    ty.dims().iter().copied().zip(ty.scalable_dims().iter().copied()).collect()
}

fn vector_of(dims: &[Dim], element: Type) -> Type {
    let (shape, scalable): (Vec<i64>, Vec<bool>) = dims.iter().copied().unzip();
    Type::scalable_vector(&shape, &scalable, element)
}

/// The bits in a scalar, or in one row of a vector.
fn row_bits(ty: Type) -> u128 {
    let scalar = ty.element().complex_part().unwrap_or(ty.element());
    let bits = u128::from(scalar.bit_width().unwrap_or(64)) << u8::from(ty.element().is_complex());
    bits * ty.dims().last().map_or(1, |&size| u128::from(size.unsigned_abs()))
}

/// The types of the op's first operand and first result.
fn source_and_result(ir: &Ir, op: Op) -> (Type, Type) {
    (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir))
}

/// Checks that the operand at `position` has the element type of the first result.
fn verify_same_element(ir: &Ir, op: Op, position: usize) -> Result<()> {
    let is_same = op.operand(ir, position).ty(ir).element() == op.result(ir, 0).ty(ir).element();
    ensure!(ir, op, is_same, "failed to verify that operand #{position} and result have same element type");
    Ok(())
}

/// An error in the custom form of the op that is being read.
fn syntax_error(state: &OpState, message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(state.loc, format!("custom op '{}' {message}", state.kind.name()))
}

/// Reads `: a, b`.
fn parse_two_types(p: &mut OpParser, state: &OpState) -> Result<[Type; 2]> {
    p.expect(":")?;
    p.types()?.try_into().map_err(|_| syntax_error(state, "requires two types"))
}
