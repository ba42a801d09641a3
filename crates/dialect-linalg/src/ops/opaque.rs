//! The destination-style ops that are not one loop nest.

use tenbuf_ir::Mixed;
use tenbuf_ir::decl::*;

use super::CONTAINER;
use crate::{WinogradConv2DFmr, verify};

const RANK_4: TypeRule = TypeRule::Is(|ty| ty.is_tensor() && ty.rank() == Some(4), "4D tensor of any type values");
const RANK_6: TypeRule = TypeRule::Is(|ty| ty.is_tensor() && ty.rank() == Some(6), "6D tensor of any type values");

op! {
    /// The exponentials of the input, scaled so that they sum to one along `dimension`.
    pub struct Softmax = "linalg.softmax" {
        operands: { input: CONTAINER, output: CONTAINER },
        results: { result: [RankedTensor] },
        attrs: { dimension: I64Attr },
        traits: [DestinationStyle("output"), Reads("input"), Reads("output"), Writes("output")],
        format: "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` \
                 `outs` `(` $output `:` type($output) `)` (`->` type($result)^)?",
        verify: verify_softmax,
    }

    /// Cuts the dimensions `inner_dims_pos` of `source` into tiles, which become the innermost dimensions.
    /// MLIR after 22 has it on memrefs too, without a result.
    pub struct Pack = "linalg.pack" {
        operands: { source: RANKED, dest: RANKED, padding_value: Optional(Any), inner_tiles: [Index] },
        results: { tensor_result: Optional(SameAs("dest")) },
        attrs: { inner_dims_pos: DenseI64ArrayAttr, static_inner_tiles: DenseI64ArrayAttr },
        optional: { outer_dims_perm: DenseI64ArrayAttr },
        traits: [Reads("source"), Writes("dest"), DestinationStyle("dest"), Named("pack")],
        format: "$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? \
                 (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos \
                 `inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles) \
                 `into` $dest attr-dict `:` type($source) `->` type($dest)",
        verify: verify_pack,
        infer: tensor_destination,
        finish: drop_empty_permutation,
    }

    /// The inverse of [`Pack`].
    pub struct UnPack = "linalg.unpack" {
        operands: { source: RANKED, dest: RANKED, inner_tiles: [Index] },
        results: { tensor_result: Optional(SameAs("dest")) },
        attrs: { inner_dims_pos: DenseI64ArrayAttr, static_inner_tiles: DenseI64ArrayAttr },
        optional: { outer_dims_perm: DenseI64ArrayAttr },
        traits: [Reads("source"), Writes("dest"), DestinationStyle("dest"), Named("unpack")],
        format: "$source (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos \
                 `inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles) \
                 `into` $dest attr-dict `:` type($source) `->` type($dest)",
        verify: |ir, op| verify_tiling(ir, op, UnPack(op).dest(ir).ty(ir), UnPack(op).source(ir).ty(ir), true),
        infer: tensor_destination,
        finish: drop_empty_permutation,
    }

    /// Takes a filter to the Winograd domain.
    pub struct WinogradFilterTransform = "linalg.winograd_filter_transform" {
        operands: { filter: RANK_4, output: RANK_4 },
        results: { result: RANK_4 },
        attrs: { fmr: WinogradConv2DFmr },
        traits: [DestinationStyle("output")],
        format: "attr-dict `fmr` `(` $fmr `)` `ins` `(` $filter `:` type($filter) `)` \
                 `outs` `(` $output `:` type($output) `)` `->` type($result)",
        verify: verify_filter_transform,
    }

    /// Takes the tiles of an image to the Winograd domain.
    pub struct WinogradInputTransform = "linalg.winograd_input_transform" {
        operands: { input: RANK_4, output: RANK_6 },
        results: { result: RANK_6 },
        attrs: { fmr: WinogradConv2DFmr },
        traits: [DestinationStyle("output")],
        format: "attr-dict `fmr` `(` $fmr `)` `ins` `(` $input `:` type($input) `)` \
                 `outs` `(` $output `:` type($output) `)` `->` type($result)",
        verify: verify_input_transform,
    }

    /// Takes tiles from the Winograd domain back to an image.
    pub struct WinogradOutputTransform = "linalg.winograd_output_transform" {
        operands: { value: RANK_6, output: RANK_4 },
        results: { result: RANK_4 },
        attrs: { fmr: WinogradConv2DFmr },
        traits: [DestinationStyle("output")],
        format: "attr-dict `fmr` `(` $fmr `)` `ins` `(` $value `:` type($value) `)` \
                 `outs` `(` $output `:` type($output) `)` `->` type($result)",
        verify: verify_output_transform,
    }
}

fn verify_elements(ir: &Ir, op: Op) -> Result<()> {
    let [input, output] = [0, 1].map(|position| op.operand(ir, position).ty(ir).element());
    ensure!(ir, op, input == output, "failed to verify that input and output have same element type");
    verify::destinations(ir, op)
}

/// The size `m` of an output tile and `r` of the filter. A transformed tile has size `m + r - 1`.
fn winograd_sizes(fmr: WinogradConv2DFmr) -> (i64, i64) {
    match fmr {
        WinogradConv2DFmr::F23 => (2, 3),
        WinogradConv2DFmr::F43 => (4, 3),
        WinogradConv2DFmr::F25 => (2, 5),
    }
}

fn verify_output_shape(ir: &Ir, op: Op, wanted: &[i64]) -> Result<()> {
    let output = op.operand(ir, 1).ty(ir);
    let fits = output.dims().iter().zip(wanted).all(|(&a, &b)| a == b || a == DYNAMIC || b == DYNAMIC);
    ensure!(ir, op, fits, "the output shape is not expected");
    verify_elements(ir, op)
}

fn verify_filter_transform(ir: &Ir, op: Op) -> Result<()> {
    let (m, r) = winograd_sizes(WinogradFilterTransform(op).fmr(ir));
    let [filters, height, width, channels] = [0, 1, 2, 3].map(|dim| op.operand(ir, 0).ty(ir).dims()[dim]);
    ensure!(ir, op, height == r || height == 1, "expect filter height either equals to r or 1");
    ensure!(ir, op, width == r || width == 1, "expect filter width either equals to r or 1");
    ensure!(ir, op, height == r || width == r, "expect either filter height or width equals to r");
    let tile = |size| if size == r { m + r - 1 } else { 1 };
    verify_output_shape(ir, op, &[tile(height), tile(width), channels, filters])
}

fn verify_input_transform(ir: &Ir, op: Op) -> Result<()> {
    let (m, r) = winograd_sizes(WinogradInputTransform(op).fmr(ir));
    let [input, output] = [0, 1].map(|position| op.operand(ir, position).ty(ir).dims());
    // The size and number of the tiles along an axis, which is not transformed if its tiles have size one.
    let tiles = |axis: usize| match input[1 + axis] {
        DYNAMIC => (m + r - 1, DYNAMIC),
        size if output[axis] == 1 => (1, size),
        size => (m + r - 1, (size - (r - 1)) / m),
    };
    let ((height, rows), (width, columns)) = (tiles(0), tiles(1));
    verify_output_shape(ir, op, &[height, width, rows, columns, input[0], input[3]])
}

fn verify_output_transform(ir: &Ir, op: Op) -> Result<()> {
    let (m, r) = winograd_sizes(WinogradOutputTransform(op).fmr(ir));
    let value = op.operand(ir, 0).ty(ir).dims();
    let extent = |axis: usize, name: &str| match (value[axis], value[2 + axis]) {
        (DYNAMIC, _) | (_, DYNAMIC) => Ok(DYNAMIC),
        (1, tiles) => Ok(tiles),
        (size, tiles) if size == m + r - 1 => Ok(tiles.saturating_mul(m)),
        _ => Err(op.error(ir, format!("expect input {name} equals to input tile size"))),
    };
    verify_output_shape(ir, op, &[value[4], extent(0, "height")?, extent(1, "width")?, value[5]])
}

fn verify_softmax(ir: &Ir, op: Op) -> Result<()> {
    let (input, output) = (Softmax(op).input(ir).ty(ir), Softmax(op).output(ir).ty(ir));
    ensure!(ir, op, input.is_shape_compatible(output), "incompatible output shape");
    ensure!(
        ir,
        op,
        (0..input.dims().len() as i64).contains(&Softmax(op).dimension(ir)),
        "incorrect dimension specified"
    );
    verify_elements(ir, op)
}

const RANKED: TypeRule = TypeRule::Is(|ty| ty.rank().is_some() && !ty.is_vector(), "ranked tensor of any type values");

fn tensor_destination(ir: &Ir, state: &OpState) -> Option<Vec<Type>> {
    Some(state.operands.get(1).map(|dest| dest.ty(ir)).filter(|ty| ty.is_tensor()).into_iter().collect())
}

impl Pack {
    /// The result of one that works on tensors.
    pub fn result(self, ir: &Ir) -> Value {
        self.0.result(ir, 0)
    }
}

impl UnPack {
    /// The result of one that works on tensors.
    pub fn result(self, ir: &Ir) -> Value {
        self.0.result(ir, 0)
    }
}

/// An empty `outer_dims_perm` is the default, which the custom form leaves out.
fn drop_empty_permutation(ir: &mut Ir, op: Op) -> Result<()> {
    if op.attr(ir, "outer_dims_perm").and_then(|attr| attr.as_i64_array()) == Some(&[]) {
        ir.remove_attr(op, "outer_dims_perm");
    }
    Ok(())
}

fn verify_pack(ir: &Ir, op: Op) -> Result<()> {
    let (source, padding) = (Pack(op).source(ir).ty(ir), Pack(op).padding_value(ir).map(|value| value.ty(ir)));
    let element = source.element();
    ensure!(ir, op, padding.is_none_or(|ty| ty == element), "expected padding_value has '{element}' type");
    verify_tiling(ir, op, source, Pack(op).dest(ir).ty(ir), padding.is_some())
}

/// Whether `dims` are distinct dimensions of something of this rank.
fn are_dimensions(dims: &[i64], rank: usize) -> bool {
    let mut seen = vec![false; rank];
    dims.iter().all(|&dim| (0..rank as i64).contains(&dim) && !std::mem::replace(&mut seen[dim as usize], true))
}

/// Checks that `packed` is `plain` in the op's tiles, of which the last may be cut short if `partial`.
fn verify_tiling(ir: &Ir, op: Op, plain: Type, packed: Type, partial: bool) -> Result<()> {
    let list = |name| op.attr(ir, name).and_then(|attr| attr.as_i64_array()).unwrap_or_default();
    let is_on_tensors = !op.results(ir).is_empty();
    let is_alike = plain.is_tensor() == is_on_tensors && packed.is_tensor() == is_on_tensors;
    ensure!(ir, op, is_alike, "needs two tensors and a result, or two memrefs and none");
    let (tiled, order, tiles) = (list("inner_dims_pos"), list("outer_dims_perm"), list("static_inner_tiles"));
    let (rank, values) = (plain.dims().len(), op.field(ir, "inner_tiles").values(ir));
    let dynamic = tiles.iter().filter(|&&tile| tile == DYNAMIC).count();
    ensure!(ir, op, dynamic == values.len(), "expected {dynamic} dynamic inner tile values");
    ensure!(ir, op, tiles.iter().all(|&tile| tile > 0 || tile == DYNAMIC), "invalid zero or negative tile factor");
    ensure!(ir, op, are_dimensions(tiled, rank), "invalid inner_dims_pos vector");
    ensure!(ir, op, are_dimensions(order, rank), "invalid outer_dims_perm vector");
    ensure!(ir, op, order.is_empty() || order.len() == rank, "outer_dims_perm must be a permutation or empty");
    ensure!(ir, op, tiles.len() == tiled.len(), "tiling factors must equal the number of dimensions to tile");
    let (found, wanted) = (packed.dims().len(), rank + tiles.len());
    ensure!(ir, op, found == wanted, "packed rank != (unpacked rank + num tiling factors), got {found} != {wanted}");
    ensure!(ir, op, plain.element() == packed.element(), "expected source and destination to have one element type");
    let (outer, inner) = packed.dims().split_at(rank);
    let mut counts = plain.dims().to_vec();
    for ((&dim, tile), &size) in tiled.iter().zip(Mixed::list(tiles, values)).zip(inner) {
        let fits = size == DYNAMIC || tile.constant(ir).is_none_or(|tile| tile == size);
        ensure!(
            ir,
            op,
            fits,
            "mismatch in inner tile sizes specified and shaped of tiled dimension in the packed type"
        );
        let count = &mut counts[dim as usize];
        *count = match tile {
            Mixed::Static(tile) if *count != DYNAMIC => {
                ensure!(
                    ir,
                    op,
                    partial || *count % tile == 0,
                    "invalid tile factor or output size provided. Only full tiles are supported when padding_value is not set"
                );
                *count / tile + i64::from(*count % tile != 0)
            }
            _ => DYNAMIC,
        };
    }
    for (position, &size) in outer.iter().enumerate() {
        let count = counts[order.get(position).map_or(position, |&dim| dim as usize)];
        ensure!(
            ir,
            op,
            size == DYNAMIC || count == DYNAMIC || count == size,
            "expected {count} tiles in dimension #{position} of the packed domain value, got {size}"
        );
    }
    Ok(())
}
