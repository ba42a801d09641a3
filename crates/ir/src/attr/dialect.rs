//! The types and attributes that dialects add.
//!
//! A registered one is a name and a list of attributes. Any other passes through as its text.

use hashbrown::HashMap;
use once_cell::sync::Lazy;

use crate::intern::Extent;
use crate::text::{Parser, Printer};
use crate::{Attr, Ident, Result, Type};

/// A type or an attribute of a dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DialectItem {
    /// The dialect and the mnemonic, such as `arith.fastmath`.
    pub name: Ident,
    /// What its [`DialectSyntax`] read; empty if it has none.
    pub params: &'static [Attr],
    /// If it has no syntax, all that follows the dialect's name: `address_space<global>`.
    pub text: Option<Ident>,
    /// The `: type` after an attribute that has no syntax, or a [typed](DialectSyntax::typed) one.
    pub ty: Option<Type>,
}

impl DialectItem {
    pub(crate) fn new(name: &str, params: &[Attr]) -> Self {
        DialectItem {
            name: Ident::new(name),
            params: Attr::array(params).as_array().unwrap_or(&[]),
            text: None,
            ty: None,
        }
    }

    /// The name of its dialect.
    pub fn dialect(&self) -> &'static str {
        let name = self.name.as_str();
        name.split_once('.').map_or(name, |(dialect, _)| dialect)
    }

    pub(crate) fn extent(&self) -> Extent {
        let text = self.text.map(|text| Extent::flat(text.as_str().len()));
        Extent::over(self.params.iter().map(|param| param.extent()).chain(text).chain(self.ty.map(Type::extent)))
    }
}

type ParseFn = fn(&mut Parser) -> Result<Vec<Attr>>;
type PrintFn = fn(&[Attr], &mut Printer);
type TypeFn = fn(&[Attr], Option<Type>) -> Option<Type>;
type EncodingFn = fn(&[Attr], &[i64], Type) -> Result<(), String>;

/// How a dialect's type or attribute is spelled after its name. Register one with `inventory::submit!`.
pub struct DialectSyntax {
    sigil: u8,
    name: &'static str,
    pub(crate) parse: ParseFn,
    pub(crate) print: PrintFn,
    pub(crate) alias: Option<&'static str>,
    pub(crate) bracketed: bool,
    pub(crate) type_of: Option<TypeFn>,
    pub(crate) check_encoding: Option<EncodingFn>,
}

inventory::collect!(DialectSyntax);

impl DialectSyntax {
    /// The attribute `#name`. The two functions handle what follows the name, such as `<nnan,ninf>`.
    pub const fn attr(name: &'static str, parse: ParseFn, print: PrintFn) -> Self {
        DialectSyntax {
            sigil: b'#',
            name,
            parse,
            print,
            alias: None,
            bracketed: false,
            type_of: None,
            check_encoding: None,
        }
    }

    /// The type `!name`, likewise.
    pub const fn ty(name: &'static str, parse: ParseFn, print: PrintFn) -> Self {
        DialectSyntax { sigil: b'!', ..Self::attr(name, parse, print) }
    }

    /// Prints it once, at the top, under an alias that starts with `prefix`.
    pub const fn aliased(self, prefix: &'static str) -> Self {
        DialectSyntax { alias: Some(prefix), ..self }
    }

    /// Prints it as `#dialect<mnemonic ..>`. The print function writes the space, if it wants one.
    pub const fn bracketed(self) -> Self {
        DialectSyntax { bracketed: true, ..self }
    }

    /// Gives the attribute a type, which `type_of` works out from the parameters and the `: type` after them.
    pub const fn typed(self, type_of: TypeFn) -> Self {
        DialectSyntax { type_of: Some(type_of), ..self }
    }

    /// Has `check` say, from the parameters, a shape and an element type, why it cannot encode such a tensor.
    pub const fn encoding(self, check: EncodingFn) -> Self {
        DialectSyntax { check_encoding: Some(check), ..self }
    }

    /// The syntax of the attribute (`#`) or type (`!`) called `name`.
    pub(crate) fn find(sigil: u8, name: &str) -> Option<&'static DialectSyntax> {
        static ALL: Lazy<[HashMap<&str, &DialectSyntax>; 2]> = Lazy::new(|| {
            let mut all = [HashMap::new(), HashMap::new()];
            for syntax in inventory::iter::<DialectSyntax> {
                let earlier = all[usize::from(syntax.sigil == b'!')].insert(syntax.name, syntax);
                assert!(earlier.is_none(), "the syntax of `{}` is registered twice", syntax.name);
            }
            all
        });
        ALL[usize::from(sigil == b'!')].get(name).copied()
    }
}
