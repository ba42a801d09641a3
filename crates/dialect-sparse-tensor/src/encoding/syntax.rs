//! The text of an encoding and of a slice.

use hashbrown::HashMap;
use tenbuf_ir::text::{Parser, Printer};
use tenbuf_ir::{AffineExpr, AffineMap, Attr, DYNAMIC, Diagnostic, DialectSyntax, Dict, Result, inventory};

use super::{Encoding, Format, Level, NAME};

const SLICE: &str = "sparse_tensor.slice";
const OPTIONS: [&str; 4] = ["posWidth", "crdWidth", "explicitVal", "implicitVal"];

inventory::submit! {
    DialectSyntax::attr(NAME, parse, print).aliased("sparse").encoding(|params, shape, element| {
        Encoding::from_params(params).map_or(Ok(()), |encoding| encoding.verify_for(shape, element))
    })
}
inventory::submit! { DialectSyntax::attr(SLICE, parse_slice, print_slice).bracketed() }

fn parse_slice(p: &mut Parser) -> Result<Vec<Attr>> {
    let loc = p.loc();
    let numbers = p.list("(", ")", |p| if p.eat("?") { Ok(DYNAMIC) } else { p.integer() })?;
    let at_least = |number, least| number == DYNAMIC || number >= least;
    let fault = match numbers[..] {
        [offset, _, _] if !at_least(offset, 0) => "expect non-negative value or ? for slice offset",
        [_, size, _] if !at_least(size, 1) => "expect positive value or ? for slice size",
        [_, _, stride] if !at_least(stride, 1) => "expect positive value or ? for slice stride",
        [_, _, _] => return Ok(numbers.into_iter().map(Attr::i64).collect()),
        _ => "expected the offset, size and stride of a slice",
    };
    Err(Diagnostic::error(loc, fault))
}

fn print_slice(params: &[Attr], p: &mut Printer) {
    p.text("(");
    p.each(params.iter().filter_map(|number| number.as_int()), Printer::dimension);
    p.text(")");
}

fn parse(p: &mut Parser) -> Result<Vec<Attr>> {
    let loc = p.loc();
    let (mut map, mut options) = (None, Dict::empty());
    p.expect("<")?;
    p.expect("{")?;
    while let Some(key) = p.peek_keyword() {
        if key != "map" && !OPTIONS.contains(&key) {
            return Err(p.error(format!("unexpected key: {key}")));
        }
        p.keyword()?;
        p.expect("=")?;
        if key == "map" {
            map = Some(parse_map(p)?);
        } else {
            options = parse_option(p, key)?.map_or(options.without(key), |value| options.with(key, value));
        }
        if !p.eat(",") {
            break;
        }
    }
    p.expect("}")?;
    p.expect(">")?;
    let map = map.ok_or_else(|| Diagnostic::error(loc, "expected a non-empty array for lvlTypes"))?;
    let encoding = Encoding { options, ..map };
    encoding.verify().map_err(|fault| Diagnostic::error(loc, fault))?;
    Ok(encoding.to_params())
}

/// The value of an option; none if it is the default.
fn parse_option(p: &mut Parser, key: &str) -> Result<Option<Attr>> {
    let (loc, value) = (p.loc(), p.attr()?);
    let is_number = value.as_wide_int().is_some() || value.as_float().is_some();
    let is_complex = value.as_dialect().is_some_and(|item| item.name.as_str() == "complex.number");
    let what = if key == "posWidth" { "position" } else { "coordinate" };
    let fault = match (key.ends_with("Width"), value.as_int()) {
        (true, Some(0)) => return Ok(None),
        (true, Some(width @ (8 | 16 | 32 | 64))) => return Ok(Some(Attr::i64(width))),
        (true, Some(width)) => format!("unexpected {what} bitwidth: {width}"),
        (true, None) => format!("expected an integral {what} bitwidth"),
        (false, _) if is_number || is_complex => return Ok(Some(value)),
        (false, _) => format!("expected a numeric value for {key}"),
    };
    Err(Diagnostic::error(loc, fault))
}

/// The variables of a map. Those of levels are numbered as dimensions, in a space of their own.
#[derive(Default)]
struct Variables<'a> {
    inputs: HashMap<&'a str, AffineExpr>,
    levels: HashMap<&'a str, AffineExpr>,
}

impl<'a> Variables<'a> {
    fn declare(&mut self, p: &mut Parser<'a>, is_level: bool, expr: AffineExpr) -> Result<()> {
        let (loc, name) = (p.loc(), p.keyword()?);
        if self.inputs.contains_key(name) || self.levels.contains_key(name) {
            return Err(Diagnostic::error(loc, format!("redefinition of identifier '{name}'")));
        }
        if is_level { &mut self.levels } else { &mut self.inputs }.insert(name, expr);
        Ok(())
    }

    /// Reads an expression over the symbols, and either the levels or the dimensions.
    fn expr(&self, p: &mut Parser<'a>, over_levels: bool) -> Result<AffineExpr> {
        p.affine_expr_with(&mut |p| {
            let Some(name) = p.peek_keyword() else { return Ok(None) };
            let input = self.inputs.get(name).filter(|input| !over_levels || input.is_symbolic());
            let found = input.or(self.levels.get(name).filter(|_| over_levels));
            let &expr = found.ok_or_else(|| p.error(format!("use of undeclared identifier '{name}'")))?;
            p.keyword().map(|_| Some(expr))
        })
    }
}

/// Reads `[symbols] {levels} (dimension = expr : slice) -> (level = expr : format)`.
fn parse_map(p: &mut Parser) -> Result<Encoding> {
    let (loc, mut names) = (p.loc(), Variables::default());
    if p.at("[") {
        p.list("[", "]", |p| names.declare(p, false, AffineExpr::symbol(names.inputs.len())))?;
    }
    if p.at("{") {
        p.list("{", "}", |p| names.declare(p, true, AffineExpr::dim(names.levels.len())))?;
    }
    let (symbols, mut inverse) = (names.inputs.len(), Vec::new());
    let slices = p.list("(", ")", |p| {
        names.declare(p, false, AffineExpr::dim(names.inputs.len() - symbols))?;
        inverse.push(p.eat("=").then(|| names.expr(p, true)).transpose()?);
        p.eat(":").then(|| parse_slice_attr(p)).transpose()
    })?;
    p.expect("->")?;
    let levels = p.list("(", ")", |p| {
        if !names.levels.is_empty() {
            let (loc, name) = (p.loc(), p.keyword()?);
            if !names.levels.contains_key(name) {
                return Err(Diagnostic::error(loc, format!("use of undeclared identifier '{name}'")));
            }
            p.expect("=")?;
        }
        let expr = names.expr(p, false)?;
        p.expect(":")?;
        Ok((expr, parse_level(p)?))
    })?;
    if !names.levels.is_empty() && names.levels.len() != levels.len() {
        return Err(Diagnostic::error(loc, "Level-rank mismatch between forward-declarations and specifiers"));
    }
    let (exprs, levels): (Vec<_>, Vec<_>) = levels.into_iter().unzip();
    let dim_to_level = AffineMap::new(slices.len(), symbols, &exprs);
    let whole = || Attr::dialect(SLICE, &[0, DYNAMIC, 1].map(Attr::i64));
    let slices = match slices.iter().any(Option::is_some) {
        true => slices.into_iter().map(|slice| slice.unwrap_or_else(whole)).collect(),
        false => Vec::new(),
    };
    let encoding = Encoding { levels, dim_to_level, slices, options: Dict::empty() };
    match inverse.into_iter().collect::<Option<Vec<_>>>() {
        Some(inverse) if symbols == 0 && !encoding.has_inverse(&inverse) => {
            Err(Diagnostic::error(loc, "expected lvlToDim to be an inverse of dimToLvl"))
        }
        _ => Ok(encoding),
    }
}

fn parse_slice_attr(p: &mut Parser) -> Result<Attr> {
    let (loc, slice) = (p.loc(), p.attr()?);
    let is_slice = slice.as_dialect().is_some_and(|item| item.name.as_str() == SLICE);
    if is_slice { Ok(slice) } else { Err(Diagnostic::error(loc, "expected SparseTensorDimSliceAttr")) }
}

fn parse_level(p: &mut Parser) -> Result<Level> {
    let (loc, word) = (p.loc(), p.keyword()?);
    let fault = |message: &str| Diagnostic::error(loc, message);
    let found = Format::KEYWORDS.into_iter().find(|&(_, keyword)| keyword == word);
    let (format, _) = found.ok_or_else(|| fault(&format!("unknown level format: {word}")))?;
    let mut level = Level { format, nonunique: false, nonordered: false, soa: false, structure: [0, 0] };
    if format == Format::Structured {
        level.structure = match p.list("[", "]", Parser::integer)?[..] {
            [n, m] if 0 <= n && n <= m => [n, m],
            [_, _] => return Err(fault("expected 0 <= n <= m in n_out_of_m")),
            _ => return Err(fault("expected exactly 2 structured sizes")),
        };
    }
    for property in if p.at("(") { p.list("(", ")", Parser::keyword)? } else { Vec::new() } {
        match property {
            "nonunique" => level.nonunique = true,
            "nonordered" => level.nonordered = true,
            "soa" => level.soa = true,
            _ => return Err(fault(&format!("unknown level property: {property}"))),
        }
    }
    let takes_properties = format.has_positions() || format == Format::Singleton;
    if !takes_properties && (level.nonunique || level.nonordered || level.soa) {
        return Err(fault("invalid level type: level format doesn't support the properties"));
    }
    Ok(level)
}

fn print(params: &[Attr], p: &mut Printer) {
    let Some(Encoding { levels, dim_to_level: map, slices, options }) = Encoding::from_params(params) else { return };
    p.text("<{ map = ");
    if map.symbols() > 0 {
        p.text("[");
        p.each((0..map.symbols()).map(AffineExpr::symbol), Printer::affine_expr);
        p.text("]");
    }
    p.text("(");
    p.each(0..map.dims(), |p, dim| {
        p.affine_expr(AffineExpr::dim(dim));
        if let Some(&slice) = slices.get(dim) {
            p.text(" : ");
            p.attr(slice);
        }
    });
    p.text(") -> (");
    p.each(map.results().iter().zip(levels), |p, (&expr, level)| {
        p.affine_expr(expr);
        p.text(" : ");
        print_level(level, p);
    });
    p.text(")");
    for (key, value) in OPTIONS.into_iter().filter_map(|key| Some((key, options.get(key)?))) {
        [", ", key, " = "].into_iter().for_each(|text| p.text(text));
        if key.ends_with("Width") { p.attr_without_type(value) } else { p.attr(value) }
    }
    p.text(" }>");
}

fn print_level(level: Level, p: &mut Printer) {
    p.text(Format::KEYWORDS[level.format as usize].1);
    if level.format == Format::Structured {
        p.text(&format!("{:?}", level.structure));
    }
    let properties = [(level.nonunique, "nonunique"), (level.nonordered, "nonordered"), (level.soa, "soa")];
    let words: Vec<&str> = properties.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect();
    if !words.is_empty() {
        p.text(&format!("({})", words.join(", ")));
    }
}
