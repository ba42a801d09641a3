//! The pieces of custom form that structured ops share, and the forms of the named ops.

use tenbuf_ir::AffineMap;
use tenbuf_ir::decl::*;

use crate::{ElementwiseKind, Structured};

/// Reads `ins(%a : t) outs(%b : u)`, either of which may be missing.
pub(super) fn parse_operands(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    for keyword in ["ins", "outs"] {
        let mut values = Vec::new();
        if p.eat(keyword) {
            p.expect("(")?;
            values = p.typed_operands()?;
            p.expect(")")?;
        }
        state.group(&values);
    }
    Ok(())
}

pub(super) fn print_operands(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), Structured::known(p.ir(), op));
    for (keyword, values) in [(" ins(", view.inputs(ir)), (" outs(", view.outputs(ir))] {
        if !values.is_empty() {
            p.text(keyword);
            p.typed_values(values);
            p.text(")");
        }
    }
}

/// Reads the operands, `list = [1, 2]` and attributes of an op whose results are not written.
pub(super) fn parse_with_implied_results(p: &mut OpParser, state: &mut OpState, list: Option<&str>) -> Result<()> {
    p.attr_dict(state)?;
    parse_operands(p, state)?;
    let outputs = state.operands[state.segments[0] as usize..].iter().map(|output| output.ty(&p.ir));
    state.results = outputs.filter(|ty| ty.is_tensor()).collect();
    if let Some(name) = list {
        p.expect(name)?;
        p.expect("=")?;
        state.set_attr(name, Attr::i64_array(&p.list("[", "]", |p| p.integer())?));
    }
    p.attr_dict(state)
}

pub(super) fn print_with_implied_results(p: &mut OpPrinter, op: Op, list: Option<&str>) {
    print_operands(p, op);
    if let Some(name) = list {
        p.text(" ");
        p.text(name);
        let numbers = op.attr(p.ir(), name).and_then(|attr| attr.as_i64_array());
        p.text(" = [");
        p.separated(numbers.unwrap_or_default(), |p, &number| p.int(number));
        p.text("] ");
    }
    p.attr_dict(op, list.as_slice());
}

/// Reads `{attrs} ins(..) outs(..) -> results`.
pub(super) fn parse_named(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    if p.eat("<") {
        state.add_attrs(p.dict()?);
        p.expect(">")?;
    }
    p.attr_dict(state)?;
    parse_operands(p, state)?;
    p.attr_dict(state)?;
    state.results = p.arrow_types()?.into();
    Ok(())
}

pub(super) fn print_named(p: &mut OpPrinter, op: Op) {
    print_named_without(p, op, &[]);
}

fn print_named_without(p: &mut OpPrinter, op: Op, elided: &[&str]) {
    p.attr_dict(op, elided);
    print_operands(p, op);
    p.arrow_types(op.results(p.ir()));
}

/// Reads a named op that may start with `indexing_maps = [..]`.
pub(super) fn parse_with_maps(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    if p.eat("indexing_maps") {
        p.expect("=")?;
        state.set_attr("indexing_maps", p.attr()?);
    }
    parse_named(p, state)
}

/// Writes a named op, with its maps unless they are the default.
pub(super) fn print_with_maps(p: &mut OpPrinter, op: Op) {
    let default = op.kind(p.ir()).default_attr("indexing_maps");
    print_maps(p, op.attr(p.ir(), "indexing_maps").filter(|&maps| Some(maps) != default));
    print_named_without(p, op, &["indexing_maps"]);
}

fn print_maps(p: &mut OpPrinter, maps: Option<Attr>) {
    if let Some(maps) = maps {
        p.text(" indexing_maps = ");
        p.attr(maps);
    }
}

pub(super) fn parse_elementwise(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    p.expect("kind")?;
    p.expect("=")?;
    state.set_attr("kind", p.attr()?);
    parse_with_maps(p, state)?;
    if state.attr("indexing_maps").is_none() {
        let rank = state.operands.last().map_or(0, |output| output.ty(&p.ir).dims().len());
        state.set_attr(
            "indexing_maps",
            Attr::array(&vec![Attr::affine_map(AffineMap::identity(rank)); state.operands.len()]),
        );
    }
    Ok(())
}

pub(super) fn print_elementwise(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.text(" kind=");
    p.attr(ElementwiseKind::make(super::Elementwise(op).kind(ir)));
    let maps = Structured::known(ir, op).indexing_maps(ir);
    print_maps(p, (!maps.iter().all(|map| map.is_identity())).then(|| AffineMapArrayAttr::make(maps)));
    print_named_without(p, op, &["kind", "indexing_maps"]);
}
