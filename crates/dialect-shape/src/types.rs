//! The dialect's types, and the sets of types that its ops take.

use tenbuf_ir::{DialectSyntax, Type, inventory};

macro_rules! plain_types {
    ($($(#[$doc:meta])* $function:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        pub fn $function() -> Type {
            Type::dialect($name, &[])
        }

        inventory::submit! { DialectSyntax::ty($name, |_| Ok(Vec::new()), |_, _| {}) }
    )*};
}

plain_types! {
    /// `!shape.shape`: a shape, which may be unknown in part, or an error.
    shape_type = "shape.shape";
    /// `!shape.size`: an extent, which may be unknown, or an error.
    size_type = "shape.size";
    /// `!shape.value_shape`: a value together with its shape.
    value_shape_type = "shape.value_shape";
    /// `!shape.witness`: evidence that a constraint holds.
    witness_type = "shape.witness";
}

/// Whether `ty` is a one-dimensional tensor of indices, which holds a shape that is no error.
pub fn is_extent_tensor(ty: Type) -> bool {
    ty.is_tensor() && ty.rank() == Some(1) && ty.element().is_index()
}

/// Whether a value of type `ty` may be an error.
pub(crate) fn may_be_error(ty: Type) -> bool {
    [shape_type(), size_type(), value_shape_type()].contains(&ty)
}

pub(crate) const SHAPE: &str = "shape or extent tensor";
pub(crate) const SIZE: &str = "size or index";
pub(crate) const SHAPE_OR_SIZE: &str = "shape or size";
pub(crate) const VALUE: &str = "shaped of any type values or a value with a shape";

pub(crate) fn is_shape(ty: Type) -> bool {
    is_extent_tensor(ty) || ty == shape_type()
}

pub(crate) fn is_size(ty: Type) -> bool {
    ty.is_index() || ty == size_type()
}

pub(crate) fn is_shape_or_size(ty: Type) -> bool {
    ty == shape_type() || ty == size_type()
}

pub(crate) fn is_value(ty: Type) -> bool {
    ty.is_shaped() || ty == value_shape_type()
}
