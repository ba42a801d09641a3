//! Ops that take a rectangular part of a tensor, or make a tensor of such parts.

use tenbuf_dialect_memref::shape::{self, Dims};
use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Mixed;
use tenbuf_ir::smallvec::SmallVec;

use super::elements::verify_element_region;

const INSERTION: &str = "$source `into` $dest `` custom<DynamicIndexList>($offsets, $static_offsets) \
    custom<DynamicIndexList>($sizes, $static_sizes) custom<DynamicIndexList>($strides, $static_strides) \
    attr-dict `:` type($source) `into` type($dest)";

op! {
    /// A window of a tensor, perhaps without some of its unit dimensions.
    pub struct ExtractSlice = "tensor.extract_slice" {
        operands: { source: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: RankedTensor },
        attrs: { static_offsets: DenseI64ArrayAttr, static_sizes: DenseI64ArrayAttr, static_strides: DenseI64ArrayAttr },
        traits: [Pure, Named("extracted_slice")],
        format: "$source `` custom<DynamicIndexList>($offsets, $static_offsets) \
                 custom<DynamicIndexList>($sizes, $static_sizes) custom<DynamicIndexList>($strides, $static_strides) \
                 attr-dict `:` type($source) `to` type($result)",
        verify: |ir, op| shape::verify_slice(ir, op, op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir)).map(drop),
    }

    /// A tensor equal to `dest`, except that a window of it is `source`.
    pub struct InsertSlice = "tensor.insert_slice" {
        operands: { source: RankedTensor, dest: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: SameAs("dest") },
        attrs: { static_offsets: DenseI64ArrayAttr, static_sizes: DenseI64ArrayAttr, static_strides: DenseI64ArrayAttr },
        traits: [Pure, DestinationStyle("dest"), Named("inserted_slice")],
        format: INSERTION,
        verify: verify_insertion,
    }

    /// One thread's part of a shared output of a parallel loop.
    pub struct ParallelInsertSlice = "tensor.parallel_insert_slice" {
        operands: { source: RankedTensor, dest: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        attrs: { static_offsets: DenseI64ArrayAttr, static_sizes: DenseI64ArrayAttr, static_strides: DenseI64ArrayAttr },
        traits: [Parent(&["scf.forall.in_parallel"])],
        format: INSERTION,
        verify: verify_insertion,
    }

    /// `source` with a border, whose elements the region computes from their indices.
    pub struct Pad = "tensor.pad" {
        operands: { source: RankedTensor, low: [Index], high: [Index] },
        results: { result: RankedTensor },
        attrs: { static_low: DenseI64ArrayAttr, static_high: DenseI64ArrayAttr },
        optional: { nofold: UnitAttr },
        regions: { region: One },
        traits: [Pure, ImplicitTerminator("tensor.yield"), Named("padded")],
        format: "$source (`nofold` $nofold^)? `low` `` custom<DynamicIndexList>($low, $static_low) \
                 `high` `` custom<DynamicIndexList>($high, $static_high) \
                 $region attr-dict `:` type($source) `to` type($result)",
        verify: verify_pad,
    }

    /// `inputs`, one after another along `dim`.
    pub struct Concat = "tensor.concat" {
        operands: { inputs: [RankedTensor] },
        results: { result: RankedTensor },
        attrs: { dim: I64Attr },
        traits: [Pure, Named("concat")],
        format: "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)",
        verify: verify_concat,
    }
}

impl Pad {
    /// The width of the border before the source, in each dimension.
    pub fn before(self, ir: &Ir) -> SmallVec<[Mixed; 4]> {
        Mixed::list(self.static_low(ir), self.low(ir))
    }

    /// The width of the border after the source, in each dimension.
    pub fn after(self, ir: &Ir) -> SmallVec<[Mixed; 4]> {
        Mixed::list(self.static_high(ir), self.high(ir))
    }
}

fn verify_insertion(ir: &Ir, op: Op) -> Result<()> {
    shape::verify_slice(ir, op, op.operand(ir, 1).ty(ir), op.operand(ir, 0).ty(ir)).map(drop)
}

fn verify_pad(ir: &Ir, op: Op) -> Result<()> {
    let pad = Pad(op);
    let (source, result, low, high) =
        (pad.source(ir).ty(ir), pad.result(ir).ty(ir), pad.static_low(ir), pad.static_high(ir));
    let rank = source.dims().len();
    for (side, numbers, values) in [("low", low, pad.low(ir)), ("high", high, pad.high(ir))] {
        ensure!(ir, op, numbers.len() == rank, "expected {rank} {side} padding values, got {}", numbers.len());
        let dynamic = numbers.iter().filter(|&&number| number == DYNAMIC).count();
        ensure!(ir, op, dynamic == values.len(), "expected {dynamic} dynamic {side} padding values");
    }
    let sizes: Dims = (0..rank).map(|dim| shape::add(source.dims()[dim], shape::add(low[dim], high[dim]))).collect();
    ensure!(ir, op, sizes.iter().all(|&size| size >= 0 || size == DYNAMIC), "padding leaves a negative size");
    let fits = result.element() == source.element()
        && result.dims().len() == rank
        && sizes.iter().zip(result.dims()).all(|(&size, &found)| size == found || size == DYNAMIC);
    ensure!(
        ir,
        op,
        fits,
        "specified type '{result}' does not match the inferred type '{}'",
        Type::tensor(&sizes, source.element())
    );
    verify_element_region(ir, op)
}

fn verify_concat(ir: &Ir, op: Op) -> Result<()> {
    let (result, along) = (op.result(ir, 0).ty(ir), Concat(op).dim(ir));
    let rank = result.dims().len();
    ensure!(ir, op, !op.operands(ir).is_empty(), "requires at least one input");
    ensure!(
        ir,
        op,
        op.operand_types(ir).all(|ty| ty.dims().len() == rank),
        "rank of concatenated inputs must match result rank"
    );
    ensure!(
        ir,
        op,
        op.operand_types(ir).all(|ty| ty.element() == result.element()),
        "inputs and result element type must match"
    );
    ensure!(ir, op, (0..rank as i64).contains(&along), "concatenation dim must be less than the tensor rank");
    for (dim, &found) in result.dims().iter().enumerate() {
        let sizes = op.operand_types(ir).map(|ty| ty.dims()[dim]);
        let wanted = if dim as i64 == along {
            sizes.fold(0, shape::add)
        } else {
            let mut known = sizes.filter(|&size| size != DYNAMIC);
            let first = known.next().unwrap_or(DYNAMIC);
            ensure!(
                ir,
                op,
                known.all(|size| size == first),
                "static concatenation size mismatch along non-concatenated dimension {dim}"
            );
            first
        };
        ensure!(
            ir,
            op,
            shape::may_equal(wanted, found),
            "result type '{result}' does not match the inferred size {wanted} of dimension {dim}"
        );
    }
    Ok(())
}
