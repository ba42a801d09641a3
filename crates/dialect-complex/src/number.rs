//! The attribute `#complex.number<:f32 1.0, 2.0>`. Its parameters are its two parts.

use tenbuf_ir::text::{Parser, Printer};
use tenbuf_ir::{Attr, Diagnostic, DialectSyntax, Result, Type, inventory};

inventory::submit! {
    DialectSyntax::attr("complex.number", parse, print).typed(|parts, _| parts.first()?.ty().map(Type::complex))
}

fn parse(p: &mut Parser) -> Result<Vec<Attr>> {
    p.angled(|p| {
        p.expect(":")?;
        let (loc, ty) = (p.loc(), p.ty()?);
        if !ty.is_float() {
            return Err(Diagnostic::error(loc, "element type of the complex attribute must be a float"));
        }
        let real = part(p, ty)?;
        p.expect(",")?;
        Ok(vec![real, part(p, ty)?])
    })
}

fn part(p: &mut Parser, ty: Type) -> Result<Attr> {
    if p.at_integer() { p.attr_of_type(ty) } else { Err(p.error("expected floating point literal")) }
}

fn print(parts: &[Attr], p: &mut Printer) {
    p.angled("", |p| {
        p.text(":");
        p.types(parts.first().and_then(|real| real.ty()));
        p.text(" ");
        p.each(parts, |p, &part| p.attr_without_type(part));
    });
}
