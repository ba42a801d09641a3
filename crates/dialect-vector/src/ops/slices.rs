//! Taking a part of a vector, and putting one back.

use tenbuf_ir::decl::*;

use super::{VECTOR, dims, source_and_result, vector_of, verify_same_element};

const ROW: TypeRule = TypeRule::Is(is_row, "vector of ranks 1");
const SCALABLE_ROW: TypeRule = TypeRule::Is(|ty| is_row(ty) && ty.is_scalable(), "scalable vector of ranks 1");

op! {
    /// The part of `source` that has these `offsets` and `sizes` in its leading dimensions.
    pub struct ExtractStridedSlice = "vector.extract_strided_slice" {
        operands: { source: VECTOR },
        results: { result: VECTOR },
        attrs: { offsets: I64ArrayAttr, sizes: I64ArrayAttr, strides: I64ArrayAttr },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($result)",
        verify: verify_extract_slice,
    }

    /// A vector equal to `dest`, except that `value` lies at `offsets`.
    pub struct InsertStridedSlice = "vector.insert_strided_slice" {
        operands: { value: VECTOR, dest: VECTOR },
        results: { result: SameAs("dest") },
        attrs: { offsets: I64ArrayAttr, strides: I64ArrayAttr },
        traits: [Pure],
        format: "$value `,` $dest attr-dict `:` type($value) `into` type($dest)",
        verify: verify_insert_slice,
    }

    /// The part of a scalable vector that starts at `pos`.
    pub struct ScalableExtract = "vector.scalable.extract" {
        operands: { source: SCALABLE_ROW },
        results: { result: ROW },
        attrs: { pos: I64Attr },
        traits: [Pure],
        format: "$source `[` $pos `]` attr-dict `:` type($result) `from` type($source)",
        verify: |ir, op| verify_scalable_part(ir, op, ScalableExtract(op).pos(ir), op.result(ir, 0), "result"),
    }

    /// A scalable vector equal to `dest`, except that `value` lies at `pos`.
    pub struct ScalableInsert = "vector.scalable.insert" {
        operands: { value: ROW, dest: SCALABLE_ROW },
        results: { result: SameAs("dest") },
        attrs: { pos: I64Attr },
        traits: [Pure],
        format: "$value `,` $dest `[` $pos `]` attr-dict `:` type($value) `into` type($dest)",
        verify: |ir, op| verify_scalable_part(ir, op, ScalableInsert(op).pos(ir), op.operand(ir, 0), "source"),
    }
}

fn is_row(ty: Type) -> bool {
    ty.is_vector() && ty.dims().len() == 1
}

fn verify_scalable_part(ir: &Ir, op: Op, position: i64, part: Value, role: &str) -> Result<()> {
    let is_aligned = position.cast_unsigned().is_multiple_of(part.ty(ir).dims()[0].cast_unsigned());
    ensure!(ir, op, is_aligned, "failed to verify that position is a multiple of the {role} length.");
    verify_same_element(ir, op, 0)
}

/// Checks that `offsets` and `sizes`, in the leading dimensions of `whole`, lie inside it, with steps of one.
fn verify_window(ir: &Ir, op: Op, whole: Type, offsets: &[i64], sizes: &[i64], strides: &[i64]) -> Result<()> {
    ensure!(ir, op, strides.iter().all(|&stride| stride == 1), "expected strides to be confined to [1, 2)");
    for (dim, ((&offset, &size), (extent, is_scalable))) in offsets.iter().zip(sizes).zip(dims(whole)).enumerate() {
        ensure!(
            ir,
            op,
            (0..extent).contains(&offset),
            "expected offsets dimension {dim} to be confined to [0, {extent})"
        );
        let room = extent - offset;
        ensure!(ir, op, (1..=room).contains(&size), "expected sizes dimension {dim} to be confined to [1, {room}]");
        ensure!(
            ir,
            op,
            !is_scalable || size == extent,
            "expected size at idx={dim} to match the corresponding base size from the input vector ({size} vs {extent})"
        );
    }
    Ok(())
}

fn verify_extract_slice(ir: &Ir, op: Op) -> Result<()> {
    let (slice, (source, result)) = (ExtractStridedSlice(op), source_and_result(ir, op));
    let (offsets, sizes, strides) = (slice.offsets(ir), slice.sizes(ir), slice.strides(ir));
    let is_even = offsets.len() == sizes.len() && offsets.len() == strides.len();
    ensure!(ir, op, is_even, "expected offsets, sizes and strides attributes of same size");
    ensure!(
        ir,
        op,
        offsets.len() <= source.dims().len(),
        "expected offsets attribute of rank no greater than vector rank"
    );
    verify_window(ir, op, source, &offsets, &sizes, &strides)?;
    let mut shape = dims(source);
    shape.iter_mut().zip(sizes).for_each(|(dim, size)| dim.0 = size);
    let wanted = vector_of(&shape, source.element());
    ensure!(ir, op, result == wanted, "expected result type to be '{wanted}'");
    Ok(())
}

fn verify_insert_slice(ir: &Ir, op: Op) -> Result<()> {
    let (slice, (value, dest)) = (InsertStridedSlice(op), source_and_result(ir, op));
    let (offsets, strides) = (slice.offsets(ir), slice.strides(ir));
    verify_same_element(ir, op, 0)?;
    ensure!(ir, op, offsets.len() == dest.dims().len(), "expected offsets of same size as destination vector rank");
    ensure!(ir, op, strides.len() == value.dims().len(), "expected strides of same size as source vector rank");
    ensure!(ir, op, strides.len() <= offsets.len(), "expected source rank to be no greater than destination rank");
    let dropped = offsets.len() - strides.len();
    let flags = [&vec![false; dropped], value.scalable_dims()].concat();
    ensure!(ir, op, flags[dropped..] == dest.scalable_dims()[dropped..], "mismatching scalable flags");
    let sizes = [&vec![1; dropped], value.dims()].concat();
    verify_window(ir, op, Type::scalable_vector(dest.dims(), &flags, dest.element()), &offsets, &sizes, &strides)
}
