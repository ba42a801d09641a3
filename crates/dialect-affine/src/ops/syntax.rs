//! The two ways in which a map and its operands are written: `#map(%i)[%n]`, and inline as `%i + symbol(%n)`.

use tenbuf_ir::decl::*;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{AffineExpr, AffineMap};

/// Reads `(%i)[%n]`, with this many dimensions and symbols.
pub(super) fn parse_arguments(p: &mut OpParser, dims: usize, symbols: usize) -> Result<Vec<Value>> {
    let (loc, mut operands) = (p.loc(), p.operands_in("(", ")")?);
    let written_dims = operands.len();
    if p.at("[") {
        operands.extend(p.operands_in("[", "]")?);
    }
    if (written_dims, operands.len() - written_dims) != (dims, symbols) {
        let message = format!("dimension or symbol index mismatch: expected {dims} dimensions and {symbols} symbols");
        return Err(Diagnostic::error(loc, message));
    }
    p.resolve_all(&operands, Type::index())
}

pub(super) fn print_arguments(p: &mut OpPrinter, dims: usize, operands: &[Value]) {
    let (dims, symbols) = operands.split_at(dims);
    p.text("(");
    p.values(dims);
    p.text(")");
    if !symbols.is_empty() {
        p.text("[");
        p.values(symbols);
        p.text("]");
    }
}

/// Reads `#map(%i)[%n]`.
pub(super) fn parse_applied(p: &mut OpParser) -> Result<(AffineMap, Vec<Value>)> {
    let loc = p.loc();
    let map = p.attr()?.as_affine_map().ok_or_else(|| Diagnostic::error(loc, "expected an affine map"))?;
    Ok((map, parse_arguments(p, map.dims(), map.symbols())?))
}

pub(super) fn print_applied(p: &mut OpPrinter, map: AffineMap, operands: &[Value]) {
    p.attr(Attr::affine_map(map));
    print_arguments(p, map.dims(), operands);
}

type Name<'a> = (&'a str, u32);

/// A map that is being read from inline expressions.
#[derive(Default)]
pub(super) struct Inline<'a> {
    results: Vec<AffineExpr>,
    /// Where each dimension, and each symbol, is first named.
    offsets: [Vec<usize>; 2],
    /// The dimension or, under `true`, the symbol that a name stands for.
    leaves: HashMap<(Name<'a>, bool), AffineExpr>,
    /// Whether a name is a symbol. Within one list, its first mention decides.
    is_symbol: HashMap<Name<'a>, bool>,
}

impl<'a> Inline<'a> {
    /// Reads one more result.
    pub(super) fn result(&mut self, p: &mut Parser<'a>) -> Result<()> {
        let expr = p.affine_expr_with(&mut |p| self.leaf(p))?;
        self.results.push(expr);
        Ok(())
    }

    /// Reads a list of results, and says how many.
    pub(super) fn list(&mut self, p: &mut Parser<'a>, open: &str, close: &str) -> Result<usize> {
        self.is_symbol.clear();
        Ok(p.list(open, close, |p| self.result(p))?.len())
    }

    fn leaf(&mut self, p: &mut Parser<'a>) -> Result<Option<AffineExpr>> {
        let is_wrapped = p.eat("symbol");
        if is_wrapped {
            p.expect("(")?;
        } else if p.peek() != b'%' {
            return Ok(None);
        }
        let (offset, name) = (p.offset(), (p.sigil_name(b'%')?, p.result_number()?.unwrap_or(0)));
        if is_wrapped {
            p.expect(")")?;
        }
        let is_symbol = *self.is_symbol.entry(name).or_insert(is_wrapped);
        let offsets = &mut self.offsets[usize::from(is_symbol)];
        Ok(Some(*self.leaves.entry((name, is_symbol)).or_insert_with(|| {
            offsets.push(offset);
            if is_symbol { AffineExpr::symbol(offsets.len() - 1) } else { AffineExpr::dim(offsets.len() - 1) }
        })))
    }

    /// The map and its operands.
    pub(super) fn finish(self, p: &mut OpParser) -> Result<(Attr, Vec<Value>)> {
        let (end, mut values) = (p.offset(), Vec::new());
        for &offset in self.offsets.iter().flatten() {
            p.rewind(offset);
            let operand = p.operand()?;
            values.push(p.resolve(operand, Type::index())?);
        }
        p.rewind(end);
        Ok((Attr::affine_map(AffineMap::new(self.offsets[0].len(), self.offsets[1].len(), &self.results)), values))
    }
}

/// Writes `exprs`, which are results of `map`, over its `operands`.
pub(super) fn print_inline(p: &mut OpPrinter, map: AffineMap, exprs: &[AffineExpr], operands: &[Value]) {
    let names: Vec<String> = operands.iter().map(|&operand| p.name_of(operand)).collect();
    p.separated(exprs, |p, &expr| {
        p.affine_expr_with(expr, &mut |p, leaf| match leaf.as_symbol() {
            Some(symbol) => ["symbol(", &names[map.dims() + symbol], ")"].into_iter().for_each(|text| p.text(text)),
            None => p.text(&names[leaf.as_dim().expect("a leaf is a dimension or a symbol")]),
        });
    });
}
