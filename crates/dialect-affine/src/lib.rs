//! MLIR's affine dialect for tenbuf.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Mixed;
use tenbuf_ir::{AffineExpr, AffineMap};

op! {
    /// The one result of a map, applied to its dimensions and then its symbols.
    pub struct Apply = "affine.apply" {
        operands: { map_operands: [Index] },
        results: { result: Index },
        attrs: { map: AffineMapAttr },
        traits: [Pure],
        parse: parse_apply,
        print: print_apply,
        verify: verify_apply,
    }
}

fn parse_apply(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.set_attr("map", p.attr()?);
    let mut operands = p.operands_in("(", ")")?;
    if p.at("[") {
        operands.extend(p.operands_in("[", "]")?);
    }
    state.group(&p.resolve_all(&operands, Type::index())?);
    state.results.push(Type::index());
    p.attr_dict(state)
}

fn print_apply(p: &mut OpPrinter, op: Op) {
    let map = Apply(op).map(p.ir());
    let (dims, symbols) = op.operands(p.ir()).split_at(map.dims());
    p.text(" ");
    p.attr(Attr::affine_map(map));
    p.text("(");
    p.values(dims);
    p.text(")");
    if !symbols.is_empty() {
        p.text("[");
        p.values(symbols);
        p.text("]");
    }
    p.attr_dict(op, &["map"]);
}

fn verify_apply(ir: &Ir, op: Op) -> Result<()> {
    let map = Apply(op).map(ir);
    let fits = op.operands(ir).len() == map.dims() + map.symbols();
    ensure!(ir, op, fits, "operand count and affine map dimension and symbol count must match");
    ensure!(ir, op, map.results().len() == 1, "mapping must produce one value");
    Ok(())
}

/// The one result of `map` on `operands`, with constants folded in. No op is built for a number or an operand.
pub fn apply(b: &mut Builder, map: AffineMap, operands: &[Mixed]) -> Mixed {
    let mut values = Vec::new();
    let leaf = |operand: &Mixed| match operand.folded(b) {
        Mixed::Static(number) => AffineExpr::constant(number),
        Mixed::Dynamic(value) => {
            values.push(value);
            AffineExpr::symbol(values.len() - 1)
        }
    };
    let leaves: Vec<AffineExpr> = operands.iter().map(leaf).collect();
    let result = map.results()[0].replace(&leaves[..map.dims()], &leaves[map.dims()..]);
    match (result.as_constant(), result.as_symbol()) {
        (Some(number), _) => Mixed::Static(number),
        (_, Some(position)) => Mixed::Dynamic(values[position]),
        _ => Mixed::Dynamic(Apply::draft(&values, AffineMap::new(0, values.len(), &[result])).value(b)),
    }
}
