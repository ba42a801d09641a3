//! The ops that compute indices.

use tenbuf_ir::decl::*;

use super::{arity, syntax};
use crate::scope::Role;

macro_rules! map_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {
        op! {$(
            $(#[$doc])*
            pub struct $view = $name {
                operands: { map_operands: [Index] },
                results: { result: Index },
                attrs: { map: AffineMapAttr },
                traits: [Pure],
                parse: parse_map_op,
                print: print_map_op,
                verify: verify_map_op,
            }
        )*}
    };
}

map_ops! {
    /// The one result of `map`.
    Apply = "affine.apply";
    /// The least result of `map`.
    Min = "affine.min";
    /// The greatest result of `map`.
    Max = "affine.max";
}

op! {
    /// The digits of `linear_index` in a mixed radix. The basis may leave out the outermost size.
    pub struct DelinearizeIndex = "affine.delinearize_index" {
        operands: { linear_index: Index, dynamic_basis: [Index] },
        results: { multi_index: [Index] },
        attrs: { static_basis: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$linear_index `into` custom<DynamicIndexList>($dynamic_basis, $static_basis, \"()\") \
                 attr-dict `:` type($multi_index)",
        verify: |ir, op| verify_basis(ir, op, op.results(ir).len()),
    }

    /// The number that has the digits `multi_index` in a mixed radix. The basis may leave out the outermost size.
    pub struct LinearizeIndex = "affine.linearize_index" {
        operands: { multi_index: [Index], dynamic_basis: [Index] },
        results: { linear_index: Index },
        attrs: { static_basis: DenseI64ArrayAttr },
        optional: { disjoint: UnitAttr },
        traits: [Pure],
        format: "(`disjoint` $disjoint^)? ` ` `[` $multi_index `]` `by` \
                 custom<DynamicIndexList>($dynamic_basis, $static_basis, \"()\") attr-dict `:` type($linear_index)",
        verify: |ir, op| verify_basis(ir, op, LinearizeIndex(op).multi_index(ir).len()),
        finish: read_flag,
        expand: spell_flag,
    }
}

fn parse_map_op(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (map, operands) = syntax::parse_applied(p)?;
    state.group(&operands);
    state.set_attr("map", Attr::affine_map(map));
    state.results.push(Type::index());
    p.attr_dict(state)
}

fn print_map_op(p: &mut OpPrinter, op: Op) {
    p.text(" ");
    syntax::print_applied(p, Apply(op).map(p.ir()), op.operands(p.ir()));
    p.attr_dict(op, &["map"]);
}

fn verify_map_op(ir: &Ir, op: Op) -> Result<()> {
    let map = Apply(op).map(ir);
    ensure!(
        ir,
        op,
        op.operands(ir).len() == arity(map),
        "operand count and affine map dimension and symbol count must match"
    );
    ensure!(ir, op, map.results().len() == 1 || !op.is::<Apply>(ir), "mapping must produce one value");
    ensure!(ir, op, !map.results().is_empty(), "affine map expect at least one result");
    if op.is::<Apply>(ir) {
        let is_dimension = |&symbol: &Value| Role::of(ir, symbol) == Role::Dimension;
        let has_dimension = op.operands(ir)[map.dims()..].iter().any(is_dimension);
        ensure!(ir, op, !has_dimension, "dimensional operand cannot be used as a symbol");
    }
    Ok(())
}

fn verify_basis(ir: &Ir, op: Op, digits: usize) -> Result<()> {
    let basis = op.attr(ir, "static_basis").and_then(|attr| attr.as_i64_array()).unwrap_or_default();
    let fits = digits == basis.len() || digits == basis.len() + 1;
    ensure!(ir, op, fits, "should have an index for each basis element and up to one extra index");
    let dynamic = basis.iter().filter(|&&size| size == DYNAMIC).count();
    ensure!(ir, op, dynamic == op.field(ir, "dynamic_basis").len(), "mismatch between dynamic and static basis");
    let is_positive = op.is::<LinearizeIndex>(ir) || basis.iter().all(|&size| size > 0 || size == DYNAMIC);
    ensure!(ir, op, is_positive, "no basis element may be statically non-positive");
    Ok(())
}

/// The generic form may spell `disjoint` as a boolean.
fn read_flag(ir: &mut Ir, op: Op) -> Result<()> {
    match op.attr(ir, "disjoint").and_then(|flag| flag.as_bool()) {
        Some(true) => ir.set_attr(op, "disjoint", Attr::unit()),
        Some(false) => ir.remove_attr(op, "disjoint"),
        None => {}
    }
    Ok(())
}

fn spell_flag(ir: &mut Ir, op: Op) {
    if op.attr(ir, "disjoint").is_none() {
        ir.set_attr(op, "disjoint", Attr::bool(false));
    }
}
