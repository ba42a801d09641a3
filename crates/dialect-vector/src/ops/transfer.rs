//! Moving a whole vector to or from a tensor or buffer.

use tenbuf_ir::decl::*;
use tenbuf_ir::{AffineExpr, AffineMap};

use super::{Dim, MASK, dims, parse_two_types, row_bits, syntax_error, vector_of};
use crate::{BoolArrayAttr, Transfer};

const BASE: TypeRule = TypeRule::Is(is_base, "a ranked memref or tensor");

op! {
    /// The vector that starts at `indices` of `base`, with `padding` where it is masked or out of bounds.
    pub struct TransferRead = "vector.transfer_read" {
        operands: { base: BASE, indices: [Index], padding: ElementOf("base"), mask: Optional(MASK) },
        results: { vector: AnyVector },
        attrs: { permutation_map: AffineMapAttr, in_bounds: BoolArrayAttr },
        traits: [Reads("base")],
        parse: parse_read,
        print: print_read,
        verify: verify_read,
    }

    /// Writes a vector at `indices` of `base`, except where it is masked or out of bounds.
    pub struct TransferWrite = "vector.transfer_write" {
        operands: { value: AnyVector, base: BASE, indices: [Index], mask: Optional(MASK) },
        results: { result: Optional(SameAs("base")) },
        attrs: { permutation_map: AffineMapAttr, in_bounds: BoolArrayAttr },
        traits: [Writes("base"), DestinationStyle("base")],
        parse: parse_write,
        print: print_write,
        verify: verify_write,
    }
}

fn is_base(ty: Type) -> bool {
    (ty.is_tensor() || ty.is_memref()) && ty.rank().is_some()
}

/// The type of a transfer's mask: the dimensions of `vector` that are not broadcast, in the order of the base.
pub(super) fn mask_type(vector: Type, map: AffineMap) -> Type {
    let along = map.results().iter().zip(dims(vector)).filter_map(|(result, dim)| Some((result.as_dim()?, dim)));
    let mut along: Vec<(usize, Dim)> = along.collect();
    along.sort_unstable();
    let shape: Vec<Dim> = along.into_iter().map(|(_, dim)| dim).collect();
    vector_of(if shape.is_empty() { &[(1, false)] } else { &shape }, Type::i1())
}

/// Adds the attributes that the custom form leaves out, and the mask operand.
fn complete(p: &mut OpParser, state: &mut OpState, base: Type, vector: Type, mask: Option<Operand>) -> Result<()> {
    if !is_base(base) {
        return Err(syntax_error(state, "requires memref or ranked tensor type"));
    } else if !vector.is_vector() {
        return Err(syntax_error(state, "requires vector type"));
    }
    if state.attr("permutation_map").is_none() {
        let rank = vector.dims().len().checked_sub(base.element().dims().len());
        let Some(rank) = rank.filter(|&rank| rank <= base.dims().len()) else {
            return Err(syntax_error(
                state,
                "expected a custom permutation_map when rank(source) != rank(destination)",
            ));
        };
        state.set_attr("permutation_map", Attr::affine_map(AffineMap::minor_identity(base.dims().len(), rank)));
    }
    let map = state.attr("permutation_map").and_then(AffineMapAttr::get);
    let map = map.ok_or_else(|| syntax_error(state, "expected 'permutation_map' to be an affine map"))?;
    if state.attr("in_bounds").is_none() {
        state.set_attr("in_bounds", BoolArrayAttr::make(&vec![false; map.results().len()]));
    }
    if mask.is_some() && base.element().is_vector() {
        return Err(syntax_error(state, "does not support masks with vector element type"));
    } else if mask.is_some() && vector.dims().len() != map.results().len() {
        return Err(syntax_error(
            state,
            "expected the same rank for the vector and the results of the permutation map",
        ));
    }
    state.group(mask.map(|mask| p.resolve(mask, mask_type(vector, map))).transpose()?.as_slice());
    Ok(())
}

fn parse_mask_and_attrs(p: &mut OpParser, state: &mut OpState) -> Result<Option<Operand>> {
    let mask = p.eat(",").then(|| p.operand()).transpose()?;
    p.attr_dict(state)?;
    Ok(mask)
}

fn parse_read(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (base, indices) = (p.operand()?, p.operands_in("[", "]")?);
    p.expect(",")?;
    let (padding, mask) = (p.operand()?, parse_mask_and_attrs(p, state)?);
    let [base_type, vector] = parse_two_types(p, state)?;
    state.group(&[p.resolve(base, base_type)?]);
    state.group(&p.resolve_all(&indices, Type::index())?);
    state.group(&[p.resolve(padding, base_type.element())?]);
    state.results.push(vector);
    complete(p, state, base_type, vector, mask)
}

fn parse_write(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let value = p.operand()?;
    p.expect(",")?;
    let (base, indices, mask) = (p.operand()?, p.operands_in("[", "]")?, parse_mask_and_attrs(p, state)?);
    let [vector, base_type] = parse_two_types(p, state)?;
    state.group(&[p.resolve(value, vector)?]);
    state.group(&[p.resolve(base, base_type)?]);
    state.group(&p.resolve_all(&indices, Type::index())?);
    state.results.extend(base_type.is_tensor().then_some(base_type));
    complete(p, state, base_type, vector, mask)
}

/// Writes ` before[indices], after {attrs} : types`.
fn print_transfer(p: &mut OpPrinter, op: Op, before: usize, types: [Value; 2]) {
    let (ir, transfer) = (p.ir(), Transfer(op));
    let (first, rest) = op.operands(ir).split_at(before);
    let (indices, after) = rest.split_at(transfer.indices(ir).len());
    p.text(" ");
    p.values(first);
    p.text("[");
    p.values(indices);
    p.text("]");
    for &value in after {
        p.text(", ");
        p.value(value);
    }
    let map = if transfer.permutation_map(ir).is_minor_identity() { "permutation_map" } else { "" };
    p.attr_dict(op, &[map, if transfer.in_bounds(ir).contains(&true) { "" } else { "in_bounds" }]);
    p.text(" : ");
    p.types_of(&types);
}

fn print_read(p: &mut OpPrinter, op: Op) {
    print_transfer(p, op, 1, [op.operand(p.ir(), 0), op.result(p.ir(), 0)]);
}

fn print_write(p: &mut OpPrinter, op: Op) {
    print_transfer(p, op, 2, [op.operand(p.ir(), 0), op.operand(p.ir(), 1)]);
}

fn verify_transfer(ir: &Ir, op: Op) -> Result<()> {
    let transfer = Transfer(op);
    let (base, vector, map) = (transfer.base(ir).ty(ir), transfer.vector_type(ir), transfer.permutation_map(ir));
    let (element, rank, results) = (base.element(), base.dims().len(), map.results());
    ensure!(ir, op, transfer.indices(ir).len() == rank, "requires {rank} indices");
    ensure!(ir, op, op.attr(ir, "masked").is_none(), "masked attribute has been removed. Use in_bounds instead.");
    ensure!(
        ir,
        op,
        row_bits(vector).is_multiple_of(row_bits(element)),
        "requires the bitwidth of the minor 1-D vector to be an integral multiple of the bitwidth of the {}",
        if element.is_vector() { "minor 1-D vector of the source" } else { "source element type" }
    );
    let Some(mapped) = vector.dims().len().checked_sub(element.dims().len()) else {
        return Err(op.error(ir, "requires source vector element and vector result ranks to match."));
    };
    ensure!(
        ir,
        op,
        results.len() == mapped,
        "requires a permutation_map with result dims of the same rank as the vector type"
    );
    ensure!(ir, op, map.symbols() == 0, "requires permutation_map without symbols");
    ensure!(
        ir,
        op,
        map.dims() == rank,
        "requires a permutation_map with input dims of the same rank as the source type"
    );
    verify_projection(ir, op, results)?;
    if let Some(mask) = transfer.mask(ir) {
        let (wanted, given) = (mask_type(vector, map), mask.ty(ir));
        ensure!(ir, op, !element.is_vector(), "does not support masks with vector element type");
        ensure!(
            ir,
            op,
            wanted == given,
            "inferred mask type ('{wanted}') and mask operand type ('{given}') don't match"
        );
    }
    let flags = transfer.in_bounds(ir).len();
    ensure!(
        ir,
        op,
        flags == mapped,
        "expects the in_bounds attr of same rank as permutation_map results: {mapped} vs inBounds of size: {flags}"
    );
    Ok(())
}

fn verify_projection(ir: &Ir, op: Op, results: &[AffineExpr]) -> Result<()> {
    ensure!(
        ir,
        op,
        results.iter().all(|result| result.as_dim().is_some() || result.as_constant() == Some(0)),
        "requires a projected permutation_map (at most one dim or the zero constant can appear in each result)"
    );
    let mut used: Vec<usize> = results.iter().filter_map(|result| result.as_dim()).collect();
    used.sort_unstable();
    ensure!(
        ir,
        op,
        used.is_sorted_by(|a, b| a < b),
        "requires a permutation_map that is a permutation (found one dim used more than once)"
    );
    Ok(())
}

fn verify_read(ir: &Ir, op: Op) -> Result<()> {
    let padding = TransferRead(op).padding(ir).ty(ir);
    let is_element = padding.is_int_or_index() || padding.is_float() || padding.as_dialect().is_some();
    ensure!(ir, op, is_element || padding.is_vector(), "requires valid padding vector elemental type");
    verify_transfer(ir, op)
}

fn verify_write(ir: &Ir, op: Op) -> Result<()> {
    let broadcasts = TransferWrite(op).permutation_map(ir).results().iter().any(|it| it.as_constant() == Some(0));
    ensure!(ir, op, !broadcasts, "should not have broadcast dimensions");
    super::memory::verify_result_for_tensor(ir, op, TransferWrite(op).base(ir))?;
    verify_transfer(ir, op)
}
