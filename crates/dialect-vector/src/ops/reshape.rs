//! Ops that rearrange the elements of vectors.

use tenbuf_ir::decl::*;

use super::{Dim, FIXED, POISON_INDEX, VECTOR, dims, has_dims, source_and_result, vector_of, verify_same_element};

op! {
    /// The same elements, in the same order, in another shape.
    pub struct ShapeCast = "vector.shape_cast" {
        operands: { source: AnyVector },
        results: { result: AnyVector },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($result)",
        verify: verify_shape_cast,
    }

    /// The bits of each row, as elements of another type.
    pub struct BitCast = "vector.bitcast" {
        operands: { source: AnyVector },
        results: { result: AnyVector },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($result)",
        verify: verify_bit_cast,
    }

    /// A vector whose dimension `i` is dimension `permutation[i]` of `vector`.
    pub struct Transpose = "vector.transpose" {
        operands: { vector: AnyVector },
        results: { result: AnyVector },
        attrs: { permutation: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)",
        verify: verify_transpose,
    }

    /// The rows that `mask` picks from those of `v1` followed by those of `v2`.
    pub struct Shuffle = "vector.shuffle" {
        operands: { v1: FIXED, v2: FIXED },
        results: { vector: VECTOR },
        attrs: { mask: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$v1 `,` $v2 $mask attr-dict `:` type($v1) `,` type($v2)",
        verify: verify_shuffle,
        infer: |ir, state| Some(vec![shuffled(state.operands.first()?.ty(ir), state.attr("mask")?.as_i64_array()?)?]),
    }

    /// The elements of `lhs` and `rhs` in turn, along the last dimension.
    pub struct Interleave = "vector.interleave" {
        operands: { lhs: AnyVector, rhs: SameAs("lhs") },
        results: { result: DerivedFrom("lhs", doubled) },
        traits: [Pure],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)",
    }

    /// The elements at even and at odd positions of the last dimension.
    pub struct Deinterleave = "vector.deinterleave" {
        operands: { source: Is(|ty| halved(ty).is_some(), "a vector whose trailing dimension has an even number of elements") },
        results: { res1: DerivedFrom("source", halved), res2: SameAs("res1") },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `->` type($res1)",
        names: |ir, op, name| op.results(ir).iter().zip(["res1", "res2"]).for_each(|(&it, text)| name(it, text)),
    }
}

fn doubled(ty: Type) -> Option<Type> {
    let mut dims = dims(ty);
    let (size, is_scalable) = dims.pop().unwrap_or((1, false));
    dims.push((size.checked_mul(2)?, is_scalable));
    ty.is_vector().then(|| vector_of(&dims, ty.element()))
}

fn halved(ty: Type) -> Option<Type> {
    let mut dims = dims(ty);
    let (size, _) = dims.last_mut().filter(|(size, _)| size % 2 == 0)?;
    *size /= 2;
    Some(vector_of(&dims, ty.element()))
}

fn shuffled(first: Type, mask: &[i64]) -> Option<Type> {
    let shape: Vec<i64> = [mask.len() as i64].into_iter().chain(first.dims().iter().skip(1).copied()).collect();
    (first.is_vector() && !mask.is_empty()).then(|| Type::vector(&shape, first.element()))
}

fn verify_shape_cast(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    let scalable = |ty: Type| ty.scalable_dims().iter().filter(|&&is_scalable| is_scalable).count();
    ensure!(ir, op, source.element() == result.element(), "has different source and result element types");
    ensure!(
        ir,
        op,
        source.element_count() == result.element_count(),
        "has different number of elements at source and result"
    );
    ensure!(ir, op, scalable(source) == scalable(result), "has different number of scalable dims at source and result");
    Ok(())
}

fn verify_bit_cast(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    ensure!(ir, op, source.rank() == result.rank(), "failed to verify that all of {{source, result}} have same rank");
    for (dim, (from, to)) in source.dims().iter().zip(result.dims()).enumerate().rev().skip(1) {
        ensure!(ir, op, from == to, "dimension size mismatch at: {dim}");
    }
    let row = if has_dims(source) { "minor 1-D vectors" } else { "0-D vector element types" };
    ensure!(
        ir,
        op,
        super::row_bits(source) == super::row_bits(result),
        "source/result bitwidth of the {row} must be equal"
    );
    Ok(())
}

fn verify_transpose(ir: &Ir, op: Op) -> Result<()> {
    let ((source, result), order) = (source_and_result(ir, op), Transpose(op).permutation(ir));
    verify_same_element(ir, op, 0)?;
    let mut left: Vec<Option<Dim>> = dims(source).into_iter().map(Some).collect();
    ensure!(ir, op, result.dims().len() == left.len(), "vector result rank mismatch: {}", result.dims().len());
    ensure!(ir, op, order.len() == left.len(), "transposition length mismatch: {}", order.len());
    for (&index, &size) in order.iter().zip(result.dims()) {
        let dim = usize::try_from(index).ok().and_then(|index| left.get_mut(index));
        let dim = dim.ok_or_else(|| op.error(ir, format_args!("transposition index out of range: {index}")))?;
        let dim = dim.take().ok_or_else(|| op.error(ir, format_args!("duplicate position index: {index}")))?;
        ensure!(ir, op, dim.0 == size, "dimension size mismatch at: {index}");
    }
    Ok(())
}

fn verify_shuffle(ir: &Ir, op: Op) -> Result<()> {
    let ((first, result), second) = (source_and_result(ir, op), Shuffle(op).v2(ir).ty(ir));
    let mask = Shuffle(op).mask(ir);
    verify_same_element(ir, op, 1)?;
    ensure!(ir, op, first.rank() == second.rank(), "rank mismatch");
    ensure!(ir, op, first.dims().get(1..) == second.dims().get(1..), "dimension mismatch");
    ensure!(ir, op, shuffled(first, mask) == Some(result), "expected the result to have one row for each mask index");
    let rows = |ty: Type| ty.dims().first().copied().unwrap_or(1);
    for (number, index) in (1..).zip(mask) {
        let is_inside = (POISON_INDEX..rows(first).saturating_add(rows(second))).contains(index);
        ensure!(ir, op, is_inside, "mask index #{number} out of range");
    }
    Ok(())
}
