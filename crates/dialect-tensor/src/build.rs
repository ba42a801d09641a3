//! Builders for the common ops.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{Mixed, Window};
use tenbuf_ir::{Builder, Type, Value};

use crate::{Cast, Dim, Empty, Extract, ExtractSlice, Insert, InsertSlice};

/// A tensor of undefined contents.
pub fn empty(b: &mut Builder, ty: Type, dynamic_sizes: &[Value]) -> Value {
    Empty::draft(dynamic_sizes).returning(ty).value(b)
}

/// `tensor` as a value of type `ty`; `tensor` itself if it is one.
pub fn cast(b: &mut Builder, tensor: Value, ty: Type) -> Value {
    if tensor.ty(b) == ty { tensor } else { Cast::draft(tensor).returning(ty).value(b) }
}

/// The size of `tensor` in `dimension`.
pub fn dim(b: &mut Builder, tensor: Value, dimension: usize) -> Value {
    let index = arith::index(b, dimension as i64);
    Dim::draft(tensor, index).value(b)
}

/// The element of `tensor` at `indices`.
pub fn extract(b: &mut Builder, tensor: Value, indices: &[Value]) -> Value {
    Extract::draft(tensor, indices).value(b)
}

/// `dest` with `scalar` at `indices`.
pub fn insert(b: &mut Builder, scalar: Value, dest: Value, indices: &[Value]) -> Value {
    Insert::draft(scalar, dest, indices).value(b)
}

/// `window` of `source`, as a value of type `ty`.
pub fn extract_slice(b: &mut Builder, source: Value, window: &Window, ty: Type) -> Value {
    let [offsets, sizes, strides] = [&window.offsets, &window.sizes, &window.strides].map(|list| Mixed::split(list));
    ExtractSlice::draft(source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0)
        .returning(ty)
        .value(b)
}

/// `dest` with `source` in `window`.
pub fn insert_slice(b: &mut Builder, source: Value, dest: Value, window: &Window) -> Value {
    let [offsets, sizes, strides] = [&window.offsets, &window.sizes, &window.strides].map(|list| Mixed::split(list));
    InsertSlice::draft(source, dest, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0).value(b)
}
