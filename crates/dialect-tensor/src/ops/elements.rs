//! Ops that make tensors from elements, and reach single elements.

use tenbuf_dialect_memref::shape::{self, Dims};
use tenbuf_ir::decl::*;

const COORDINATES: TypeRule = TypeRule::Is(
    |ty| ty.is_tensor() && ty.rank().is_some() && (ty.element().is_signless() || ty.element().is_index()),
    "ranked tensor of signless integer or index values",
);

op! {
    /// A tensor of undefined contents.
    pub struct Empty = "tensor.empty" {
        operands: { dynamic_sizes: [Index] },
        results: { result: RankedTensor },
        traits: [Pure],
        format: "`(` $dynamic_sizes `)` attr-dict `:` type($result)",
        verify: |ir, op| shape::verify_dynamic_sizes(ir, op, op.operands(ir)),
    }

    /// A tensor whose every element is `input`.
    pub struct Splat = "tensor.splat" {
        operands: { input: ElementOf("aggregate"), dynamic_sizes: [Index] },
        results: { aggregate: RankedTensor },
        traits: [Pure, Named("splat")],
        format: "$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($aggregate)",
        verify: |ir, op| shape::verify_dynamic_sizes(ir, op, Splat(op).dynamic_sizes(ir)),
    }

    /// A tensor of `elements`, in row-major order.
    pub struct FromElements = "tensor.from_elements" {
        operands: { elements: [ElementOf("result")] },
        results: { result: Is(|ty| ty.is_tensor() && ty.has_static_shape(), "statically shaped tensor of any type values") },
        traits: [Pure, Named("from_elements")],
        format: "$elements attr-dict `:` type($result)",
        verify: verify_from_elements,
    }

    /// A tensor whose elements the region computes from their indices.
    pub struct Generate = "tensor.generate" {
        operands: { dynamic_extents: [Index] },
        results: { result: RankedTensor },
        regions: { body: One },
        traits: [RecursiveEffects, ImplicitTerminator("tensor.yield"), Named("generated")],
        format: "$dynamic_extents $body attr-dict `:` type($result)",
        verify: |ir, op| shape::verify_dynamic_sizes(ir, op, op.operands(ir)).and_then(|()| verify_element_region(ir, op)),
    }

    /// Gives an element of a `tensor.generate` or a `tensor.pad`.
    pub struct Yield = "tensor.yield" {
        operands: { value: Any },
        traits: [Pure, ReturnLike, Parent(&["tensor.generate", "tensor.pad"])],
        format: "$value attr-dict `:` type($value)",
    }

    /// The element at `indices`.
    pub struct Extract = "tensor.extract" {
        operands: { tensor: RankedTensor, indices: [Index] },
        results: { result: ElementOf("tensor") },
        traits: [Pure, Named("extracted")],
        format: "$tensor `[` $indices `]` attr-dict `:` type($tensor)",
        verify: |ir, op| shape::verify_indices(ir, op, Extract(op).tensor(ir), Extract(op).indices(ir)),
    }

    /// A tensor equal to `dest`, except that the element at `indices` is `scalar`.
    pub struct Insert = "tensor.insert" {
        operands: { scalar: ElementOf("dest"), dest: RankedTensor, indices: [Index] },
        results: { result: SameAs("dest") },
        traits: [Pure, DestinationStyle("dest"), Named("inserted")],
        format: "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)",
        verify: |ir, op| shape::verify_indices(ir, op, Insert(op).dest(ir), Insert(op).indices(ir)),
    }

    /// The slices of `source` at the coordinates that `indices` lists.
    pub struct Gather = "tensor.gather" {
        operands: { source: RankedTensor, indices: COORDINATES },
        results: { result: RankedTensor },
        attrs: { gather_dims: DenseI64ArrayAttr },
        optional: { unique: UnitAttr },
        traits: [Pure, Named("gather")],
        format: "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? \
                 attr-dict `:` functional-type(operands, results)",
        verify: verify_gather,
    }

    /// A tensor equal to `dest`, except for the slices at the coordinates that `indices` lists.
    pub struct Scatter = "tensor.scatter" {
        operands: { source: RankedTensor, dest: RankedTensor, indices: COORDINATES },
        results: { result: RankedTensor },
        attrs: { scatter_dims: DenseI64ArrayAttr },
        optional: { unique: UnitAttr },
        traits: [Pure, Named("scatter")],
        format: "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)? \
                 attr-dict `:` functional-type(operands, results)",
        verify: verify_scatter,
    }
}

fn verify_from_elements(ir: &Ir, op: Op) -> Result<()> {
    let (ty, count) = (op.result(ir, 0).ty(ir), op.operands(ir).len());
    ensure!(
        ir,
        op,
        ty.element_count() == Some(count as u64),
        "expected one operand for each element of '{ty}', got {count}"
    );
    Ok(())
}

/// Checks that the op's region takes the indices of an element of the result, and yields one.
pub(super) fn verify_element_region(ir: &Ir, op: Op) -> Result<()> {
    let ty = op.result(ir, 0).ty(ir);
    let body = op.region(ir, 0).entry(ir).ok_or_else(|| op.error(ir, "expects a region with one block"))?;
    ensure!(ir, op, body.arguments(ir).len() == ty.dims().len(), "must have one body argument per input dimension");
    ensure!(ir, op, body.argument_types(ir).all(|argument| argument.is_index()), "all body arguments must be index");
    ensure!(
        ir,
        op,
        body.terminator(ir).operand_types(ir).eq([ty.element()]),
        "body must be terminated with a `yield` operation of the tensor element type"
    );
    Ok(())
}

/// Checks that `slices` is what gathering `dims` of `whole` at `indices` gives.
fn verify_slices(ir: &Ir, op: Op, whole: Type, indices: Type, dims: &[i64], slices: Type) -> Result<()> {
    let is_ordered = !dims.is_empty() && dims.is_sorted_by(|a, b| a < b);
    let is_inside = dims.iter().all(|dim| (0..whole.dims().len() as i64).contains(dim));
    ensure!(ir, op, is_ordered && is_inside, "expected some dimensions of '{whole}', in strictly increasing order");
    let Some((_, batch)) = indices.dims().split_last().filter(|&(&length, _)| length == dims.len() as i64) else {
        return Err(op.error(ir, "the number of dimensions must match the size of last dimension of indices"));
    };
    let shape = |indexed: Option<i64>| -> Dims {
        let rest =
            (0..).zip(whole.dims()).filter_map(|(dim, &size)| if dims.contains(&dim) { indexed } else { Some(size) });
        batch.iter().copied().chain(rest).collect()
    };
    let fits =
        slices.element() == whole.element() && [Some(1), None].iter().any(|&unit| *shape(unit) == *slices.dims());
    let wanted = Type::tensor(&shape(Some(1)), whole.element());
    ensure!(ir, op, fits, "type mismatch: expected '{wanted}' or its rank-reduced variant (got: '{slices}')");
    Ok(())
}

fn verify_gather(ir: &Ir, op: Op) -> Result<()> {
    let gather = Gather(op);
    let [source, indices, result] =
        [gather.source(ir), gather.indices(ir), gather.result(ir)].map(|value| value.ty(ir));
    verify_slices(ir, op, source, indices, gather.gather_dims(ir), result)
}

fn verify_scatter(ir: &Ir, op: Op) -> Result<()> {
    let scatter = Scatter(op);
    ensure!(ir, op, scatter.unique(ir).is_some(), "requires 'unique' attribute to be set");
    let [source, dest, indices] = [scatter.source(ir), scatter.dest(ir), scatter.indices(ir)].map(|value| value.ty(ir));
    verify_slices(ir, op, dest, indices, scatter.scatter_dims(ir), source)
}
