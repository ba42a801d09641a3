//! Ops that earlier versions of MLIR had.

use tenbuf_ir::decl::*;
use tenbuf_ir::{AffineMap, inventory};

use super::syntax::parse_named;
use crate::structured::shape;
use crate::{BinaryFn, ElementwiseKind, UnaryFn};

inventory::submit! { OldName::read_as("tensor.pack", "linalg.pack") }
inventory::submit! { OldName::read_as("tensor.unpack", "linalg.unpack") }
inventory::submit! { OldName::refused("linalg.init_tensor", "tensor.empty") }
inventory::submit! { OldName::refused("linalg.pad_tensor", "tensor.pad") }
inventory::submit! { OldName::refused("linalg.indexed_generic", "linalg.generic") }
inventory::submit! { OldName::refused("linalg.tensor_collapse_shape", "tensor.collapse_shape") }
inventory::submit! { OldName::refused("linalg.tensor_expand_shape", "tensor.expand_shape") }

macro_rules! rewritten {
    ($($old:literal => $new:literal, $parse:expr;)*) => {
        $(inventory::submit! { OldName::read_as($old, $new).with_parser($parse) })*
    };
}

rewritten! {
    "linalg.matmul_transpose_a" => "linalg.matmul", parse_transposed::<0>;
    "linalg.matmul_transpose_b" => "linalg.matmul", parse_transposed::<1>;
    "linalg.batch_matmul_transpose_a" => "linalg.batch_matmul", parse_transposed::<0>;
    "linalg.batch_matmul_transpose_b" => "linalg.batch_matmul", parse_transposed::<1>;
    "linalg.elemwise_unary" => "linalg.elementwise", |p, state| parse_elemwise(p, state, ElementwiseKind::Exp);
    "linalg.elemwise_binary" => "linalg.elementwise", |p, state| parse_elemwise(p, state, ElementwiseKind::Add);
}

/// Reads a matrix product whose input at `INPUT` has its last two dimensions exchanged.
fn parse_transposed<const INPUT: usize>(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    parse_named(p, state)?;
    let usual = state.kind.default_attr("indexing_maps").and_then(AffineMapArrayAttr::get);
    let mut maps = usual.expect("a matrix product has default maps");
    let mut results = maps[INPUT].results().to_vec();
    let rank = results.len();
    results.swap(rank - 2, rank - 1);
    maps[INPUT] = AffineMap::new(maps[INPUT].dims(), 0, &results);
    state.set_attr("indexing_maps", AffineMapArrayAttr::make(&maps));
    Ok(())
}

/// Reads an op that names its function in `fun` and broadcasts scalars.
fn parse_elemwise(p: &mut OpParser, state: &mut OpState, default: ElementwiseKind) -> Result<()> {
    parse_named(p, state)?;
    let function = |attr| UnaryFn::get(attr).map(Into::into).or_else(|| BinaryFn::get(attr).map(Into::into));
    let kind = state.attr("fun").map_or(Some(default), function);
    let kind = kind.ok_or_else(|| Diagnostic::error(state.loc, "expected 'fun' to be a unary or binary function"))?;
    state.attrs.retain(|(name, _)| !matches!(name.as_str(), "fun" | "cast"));
    let rank = |value: &Value| shape(value.ty(&p.ir)).len();
    let loops = state.operands.last().map_or(0, rank);
    let maps: Vec<_> = state.operands.iter().map(|value| AffineMap::minor_identity(loops, rank(value))).collect();
    state.set_attr("kind", ElementwiseKind::make(kind));
    state.set_attr("indexing_maps", AffineMapArrayAttr::make(&maps));
    Ok(())
}
