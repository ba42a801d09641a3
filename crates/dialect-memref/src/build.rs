//! Builders for the common ops.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{Mixed, Window};
use tenbuf_ir::{Attr, Builder, DYNAMIC, Op, Type, Value};

use crate::{
    Alloc, Alloca, Cast, CopyOp, Dealloc, Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, GetGlobal, Global,
    Load, ReinterpretCast, Store, SubView, layout, shape, subview_type,
};

/// A new heap buffer.
pub fn alloc(b: &mut Builder, ty: Type, dynamic_sizes: &[Value], alignment: Option<i64>) -> Value {
    Alloc::draft(dynamic_sizes, &[]).attr("alignment", alignment.map(Attr::i64)).returning(ty).value(b)
}

/// A new stack buffer.
pub fn alloca(b: &mut Builder, ty: Type, dynamic_sizes: &[Value], alignment: Option<i64>) -> Value {
    Alloca::draft(dynamic_sizes, &[]).attr("alignment", alignment.map(Attr::i64)).returning(ty).value(b)
}

/// Frees `buffer`.
pub fn dealloc(b: &mut Builder, buffer: Value) -> Op {
    Dealloc::draft(buffer).build(b).0
}

/// Copies the elements of `from` to `to`.
pub fn copy(b: &mut Builder, from: Value, to: Value) -> Op {
    CopyOp::draft(from, to).build(b).0
}

/// `buffer` as a value of type `ty`; `buffer` itself if it is one.
pub fn cast(b: &mut Builder, buffer: Value, ty: Type) -> Value {
    if buffer.ty(b) == ty { buffer } else { Cast::draft(buffer).returning(ty).value(b) }
}

/// The element of `buffer` at `indices`.
pub fn load(b: &mut Builder, buffer: Value, indices: &[Value]) -> Value {
    Load::draft(buffer, indices).value(b)
}

/// Sets the element of `buffer` at `indices`.
pub fn store(b: &mut Builder, value: Value, buffer: Value, indices: &[Value]) -> Op {
    Store::draft(value, buffer, indices).build(b).0
}

/// The size of `buffer` in `dimension`.
pub fn dim(b: &mut Builder, buffer: Value, dimension: usize) -> Value {
    let index = arith::index(b, dimension as i64);
    Dim::draft(buffer, index).value(b)
}

/// The size of a ranked `buffer` in `dimension`: a number if its type has one.
pub fn size(b: &mut Builder, buffer: Value, dimension: usize) -> Mixed {
    match buffer.ty(b).dims()[dimension] {
        DYNAMIC => Mixed::Dynamic(dim(b, buffer, dimension)),
        number => Mixed::Static(number),
    }
}

/// The size of a ranked `buffer` in each dimension.
pub fn sizes(b: &mut Builder, buffer: Value) -> Vec<Mixed> {
    (0..buffer.ty(b).dims().len()).map(|dimension| size(b, buffer, dimension)).collect()
}

/// The size of a ranked `buffer` in each dimension that its type leaves open.
pub fn dynamic_sizes(b: &mut Builder, buffer: Value) -> Vec<Value> {
    let shape = buffer.ty(b).dims();
    (0..shape.len())
        .filter(|&dimension| shape[dimension] == DYNAMIC)
        .map(|dimension| dim(b, buffer, dimension))
        .collect()
}

/// `window` of `source`, with unit dimensions dropped to leave `result_shape`.
///
/// # Panics
/// If [`subview_type`] finds no type for it.
pub fn subview(b: &mut Builder, source: Value, window: &Window, result_shape: &[i64]) -> Value {
    let ty =
        subview_type(source.ty(b), window, result_shape).expect("a strided source, and a shape that fits the window");
    subview_as(b, source, window, ty)
}

/// `window` of `source`, as a value of type `ty`.
///
/// If MLIR could not tell which unit dimensions that drops, the subview keeps them all, and a cast drops them.
pub fn subview_as(b: &mut Builder, source: Value, window: &Window, ty: Type) -> Value {
    // MLIR refuses a static window that starts at the end, even an empty one, so its offsets become values.
    if window.offsets.iter().any(|offset| offset.value().is_none()) && !shape::is_in_bounds(window, source.ty(b).dims())
    {
        let mut hidden = window.clone();
        for offset in hidden.offsets.iter_mut().filter(|offset| offset.value().is_none()) {
            *offset = Mixed::Dynamic(tenbuf_dialect_arith::index(b, offset.or_dynamic()));
        }
        let view = subview(b, source, &hidden, ty.dims());
        return cast(b, view, ty);
    }
    if !layout::is_lowerable_subview(source.ty(b), window, ty)
        && let Some(kept) = layout::subview_dims(source.ty(b), window, ty)
        && let Some((strides, offset)) = ty.strides_and_offset()
    {
        let whole = subview(b, source, window, &shape::statics(&window.sizes));
        let place = extract_strided_metadata(b, whole);
        let pick = |known: i64, value: Value| if known == DYNAMIC { Mixed::from(value) } else { Mixed::Static(known) };
        let list = |known: &[i64], values: &[Value]| -> Vec<Mixed> {
            known.iter().zip(&kept).map(|(&known, &dim)| pick(known, values[dim])).collect()
        };
        let (sizes, strides) = (list(ty.dims(), place.sizes(b)), list(&strides, place.strides(b)));
        let offset = pick(offset, place.offset(b));
        return reinterpret_cast(b, whole, ty, offset, &sizes, &strides);
    }
    let [offsets, sizes, strides] = [&window.offsets, &window.sizes, &window.strides].map(|list| Mixed::split(list));
    SubView::draft(source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0).returning(ty).value(b)
}

/// The allocation under `source`, as a value of type `ty` with this offset, sizes and strides.
pub fn reinterpret_cast(
    b: &mut Builder,
    source: Value,
    ty: Type,
    offset: Mixed,
    sizes: &[Mixed],
    strides: &[Mixed],
) -> Value {
    let [offset, sizes, strides] = [&[offset], sizes, strides].map(Mixed::split);
    ReinterpretCast::draft(source, &offset.1, &sizes.1, &strides.1, &offset.0, &sizes.0, &strides.0)
        .returning(ty)
        .value(b)
}

/// The allocation under a strided `buffer`, and the buffer's place in it.
pub fn extract_strided_metadata(b: &mut Builder, buffer: Value) -> ExtractStridedMetadata {
    ExtractStridedMetadata::draft(buffer).build(b)
}

/// The address of the allocation under `buffer`.
pub fn aligned_pointer(b: &mut Builder, buffer: Value) -> Value {
    ExtractAlignedPointerAsIndex::draft(buffer).value(b)
}

/// A private constant global.
pub fn global(b: &mut Builder, name: &str, ty: Type, initial: Attr, alignment: Option<i64>) -> Op {
    let draft = Global::draft(name, ty).attr("sym_visibility", Attr::string("private")).attr("constant", Attr::unit());
    draft.attr("initial_value", initial).attr("alignment", alignment.map(Attr::i64)).build(b).0
}

/// The buffer of the global called `name`.
pub fn get_global(b: &mut Builder, name: &str, ty: Type) -> Value {
    GetGlobal::draft(name).returning(ty).value(b)
}
