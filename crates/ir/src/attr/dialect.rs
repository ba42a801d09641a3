//! The types and attributes of dialects.

use crate::intern::slice;
use crate::text::{Parser, Printer};
use crate::{Attr, Ident, Result, Type};

/// A dialect's type or attribute. One that no [`DialectSyntax`] reads is kept as its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DialectItem {
    /// The full name, such as `arith.fastmath`.
    pub name: Ident,
    /// What its syntax made of the text.
    pub params: &'static [Attr],
    /// The text after the name, if it has no syntax.
    pub(crate) text: Option<Ident>,
    pub(crate) ty: Option<Type>,
}

impl DialectItem {
    pub(crate) fn new(name: &str, params: &[Attr]) -> Self {
        DialectItem { name: Ident::new(name), params: slice(params), text: None, ty: None }
    }
}

/// How a dialect's type or attribute is written after its name. Submit it with `inventory::submit!`.
pub struct DialectSyntax {
    pub(crate) sigil: u8,
    pub(crate) name: &'static str,
    pub(crate) parse: fn(&mut Parser) -> Result<Vec<Attr>>,
    pub(crate) print: fn(&[Attr], &mut Printer),
    pub(crate) alias: Option<&'static str>,
    pub(crate) bracketed: bool,
}

inventory::collect!(DialectSyntax);

impl DialectSyntax {
    /// The syntax of the attribute `#name`.
    pub const fn attr(
        name: &'static str,
        parse: fn(&mut Parser) -> Result<Vec<Attr>>,
        print: fn(&[Attr], &mut Printer),
    ) -> Self {
        DialectSyntax { sigil: b'#', name, parse, print, alias: None, bracketed: false }
    }

    /// The syntax of the type `!name`.
    pub const fn ty(
        name: &'static str,
        parse: fn(&mut Parser) -> Result<Vec<Attr>>,
        print: fn(&[Attr], &mut Printer),
    ) -> Self {
        DialectSyntax { sigil: b'!', ..Self::attr(name, parse, print) }
    }

    /// Prints it through an alias that starts with `prefix`.
    pub const fn aliased(self, prefix: &'static str) -> Self {
        DialectSyntax { alias: Some(prefix), ..self }
    }

    /// Prints it as `#dialect<mnemonic ..>`.
    pub const fn bracketed(self) -> Self {
        DialectSyntax { bracketed: true, ..self }
    }

    pub(crate) fn find(sigil: u8, name: &str) -> Option<&'static DialectSyntax> {
        inventory::iter::<DialectSyntax>.into_iter().find(|syntax| syntax.sigil == sigil && syntax.name == name)
    }
}
