//! The kinds of attribute that an op can declare: what each accepts, how a format spells it, and its Rust type.

use crate::text::{Parser, Printer};
use crate::{AffineMap, Attr, AttrKind, Dict, Ident, IntegerSet, Result, Type};

/// What an attribute field accepts, and how `$name` in a format reads and writes it.
#[derive(Clone, Copy)]
pub struct AttrSpec {
    pub(crate) description: &'static str,
    pub(crate) accepts: fn(Attr) -> bool,
    pub(crate) starts: fn(&Parser) -> bool,
    pub(crate) parse: fn(&mut Parser) -> Result<Attr>,
    pub(crate) print: fn(Attr, &mut Printer),
    pub(crate) is_flag: bool,
}

impl AttrSpec {
    /// Attributes that pass `accepts`, written in full.
    pub const fn new(description: &'static str, accepts: fn(Attr) -> bool) -> Self {
        AttrSpec {
            description,
            accepts,
            starts: |p| p.at_attr(),
            parse: |p| p.attr(),
            print: |attr, p| p.attr(attr),
            is_flag: false,
        }
    }

    /// Gives them a short spelling in formats. `starts` says whether the next token begins one.
    pub const fn spelled(
        self,
        starts: fn(&Parser) -> bool,
        parse: fn(&mut Parser) -> Result<Attr>,
        print: fn(Attr, &mut Printer),
    ) -> Self {
        AttrSpec { starts, parse, print, ..self }
    }

    const fn integer(self, parse: fn(&mut Parser) -> Result<Attr>) -> Self {
        self.spelled(|p| p.at_integer(), parse, |attr, p| p.attr_without_type(attr))
    }

    const fn list(self, parse: fn(&mut Parser) -> Result<Attr>, print: fn(Attr, &mut Printer)) -> Self {
        self.spelled(|p| p.at("["), parse, print)
    }
}

/// A kind of attribute in an [`op!`](crate::op) declaration.
pub trait AttrType {
    /// What the typed view returns.
    type Value;
    /// What the builder takes.
    type Arg<'a>;
    /// What it accepts and how it is spelled.
    const SPEC: AttrSpec;
    /// The Rust value of `attr`, if it is of this kind.
    fn get(attr: Attr) -> Option<Self::Value>;
    /// The attribute for a Rust value.
    fn make(value: Self::Arg<'_>) -> Attr;
}

/// Declares kinds of attribute: `Name("description"): Value = get, Arg => make, spelling;`.
/// The optional spelling is a method call on the [`AttrSpec`].
#[macro_export]
macro_rules! attr_types {
    ($($(#[$doc:meta])* $name:ident($text:literal): $value:ty = $get:expr, $arg:ty => $make:expr
        $(, $spelling:ident($($how:expr),*))?;)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl $crate::decl::AttrType for $name {
            type Value = $value;
            type Arg<'a> = $arg;
            const SPEC: $crate::decl::AttrSpec =
                $crate::decl::AttrSpec::new($text, |attr| Self::get(attr).is_some())$(.$spelling($($how),*))?;

            fn get(attr: $crate::Attr) -> Option<$value> {
                let get: fn($crate::Attr) -> Option<$value> = $get;
                get(attr)
            }

            fn make(value: Self::Arg<'_>) -> $crate::Attr {
                let make: for<'a> fn($arg) -> $crate::Attr = $make;
                make(value)
            }
        }
    )*};
}

fn int_of(attr: Attr, ty: Type) -> Option<i64> {
    attr.as_int().filter(|_| attr.ty() == Some(ty))
}

fn ints_of(attr: Attr) -> Option<Vec<i64>> {
    attr.as_array()?.iter().map(|&item| int_of(item, Type::i64())).collect()
}

fn print_list<T: std::fmt::Display>(items: Option<&[T]>, p: &mut Printer) {
    use std::fmt::Write;
    p.text("[");
    for (index, item) in items.unwrap_or_default().iter().enumerate() {
        let _ = write!(p, "{}{item}", if index == 0 { "" } else { ", " });
    }
    p.text("]");
}

/// Reads `[a, b]` as a dense array, or the array's full form.
fn parse_list<T>(p: &mut Parser, item: fn(&mut Parser) -> Result<T>, make: fn(&[T]) -> Attr) -> Result<Attr> {
    if p.at("[") { Ok(make(&p.list("[", "]", item)?)) } else { p.attr() }
}

fn parse_i32(p: &mut Parser) -> Result<i32> {
    i32::try_from(p.integer()?).map_err(|_| p.error("integer value too large"))
}

fn parse_bool(p: &mut Parser) -> Result<bool> {
    p.attr()?.as_bool().ok_or_else(|| p.error("expected 'true' or 'false'"))
}

attr_types! {
    /// Any attribute.
    AnyAttr("any attribute"): Attr = Some, Attr => |attr| attr;
    /// An attribute that has a type.
    TypedAttr("TypedAttr instance"): Attr = |attr| attr.ty().map(|_| attr), Attr => |attr| attr;
    /// Dense, sparse or resource elements.
    ElementsAttr("constant vector/tensor attribute"): Attr = |attr| attr.ty().filter(|ty| ty.is_shaped()).map(|_| attr),
        Attr => |attr| attr;
    /// `true` or `false`.
    BoolAttr("bool attribute"): bool = |attr| attr.as_bool(), bool => Attr::bool;
    /// An `i64`.
    I64Attr("64-bit signless integer attribute"): i64 = |attr| int_of(attr, Type::i64()), i64 => Attr::i64,
        integer(|p| p.attr_of_type(Type::i64()));
    /// An `i32`.
    I32Attr("32-bit signless integer attribute"): i64 = |attr| int_of(attr, Type::i32()), i32 => Attr::i32,
        integer(|p| p.attr_of_type(Type::i32()));
    /// An `index`.
    IndexAttr("index attribute"): i64 = |attr| int_of(attr, Type::index()), i64 => Attr::index,
        integer(|p| p.attr_of_type(Type::index()));
    /// A string.
    StrAttr("string attribute"): &'static str = |attr| attr.as_str(), &'a str => Attr::string,
        spelled(|p| p.peek() == b'"', |p| Ok(Attr::string(&p.string()?)), |attr, p| p.attr_without_type(attr));
    /// A string that a format spells `@name`.
    SymbolNameAttr("string attribute"): &'static str = |attr| attr.as_str(), &'a str => Attr::string,
        spelled(
            |p| p.peek() == b'@',
            |p| Ok(Attr::string(p.symbol_name()?.as_str())),
            |attr, p| p.symbol_name(attr.as_str().unwrap_or_default())
        );
    /// `@name`.
    FlatSymbolRefAttr("flat symbol reference attribute"): Ident = |attr| attr.as_symbol(), &'a str => Attr::symbol;
    /// `@name` or `@outer::@name`.
    SymbolRefAttr("symbol reference attribute"): Attr = |attr| attr.as_symbol_path().map(|_| attr), Attr => |attr| attr;
    /// A type.
    TypeAttr("any type attribute"): Type = |attr| attr.as_type(), Type => Attr::of_type;
    /// An affine map.
    AffineMapAttr("AffineMap attribute"): AffineMap = |attr| attr.as_affine_map(), AffineMap => Attr::affine_map;
    /// An integer set.
    IntegerSetAttr("IntegerSet attribute"): IntegerSet = |attr| attr.as_integer_set(), IntegerSet => Attr::integer_set;
    /// A dictionary.
    DictAttr("dictionary of named attribute values"): Dict = |attr| attr.as_dict(), Dict => Attr::dict;
    /// An array of any attributes.
    ArrayAttr("array attribute"): &'static [Attr] = |attr| attr.as_array(), &'a [Attr] => Attr::array,
        list(|p| p.attr(), |attr, p| p.attr(attr));
    /// An array of `i64` attributes: `[1, 2]`.
    I64ArrayAttr("64-bit integer array attribute"): Vec<i64> = ints_of,
        &'a [i64] => |items| Attr::array(&items.iter().map(|&item| Attr::i64(item)).collect::<Vec<_>>()),
        list(|p| p.attr(), |attr, p| p.attr(attr));
    /// An array of affine maps.
    AffineMapArrayAttr("AffineMap array attribute"): Vec<AffineMap> =
        |attr| attr.as_array()?.iter().map(|item| item.as_affine_map()).collect(),
        &'a [AffineMap] => |maps| Attr::array(&maps.iter().map(|&map| Attr::affine_map(map)).collect::<Vec<_>>()),
        list(|p| p.attr(), |attr, p| p.attr(attr));
    /// `array<i64: 1, 2>`, which a format spells `[1, 2]`.
    DenseI64ArrayAttr("i64 dense array attribute"): &'static [i64] = |attr| attr.as_i64_array(),
        &'a [i64] => Attr::i64_array,
        list(|p| parse_list(p, |p| p.integer(), Attr::i64_array), |attr, p| print_list(attr.as_i64_array(), p));
    /// `array<i32: 1, 2>`, which a format spells `[1, 2]`.
    DenseI32ArrayAttr("i32 dense array attribute"): &'static [i32] = |attr| attr.as_i32_array(),
        &'a [i32] => Attr::i32_array,
        list(|p| parse_list(p, parse_i32, Attr::i32_array), |attr, p| print_list(attr.as_i32_array(), p));
    /// `array<i1: true>`, which a format spells `[true]`.
    DenseBoolArrayAttr("i1 dense array attribute"): &'static [bool] = |attr| attr.as_bool_array(),
        &'a [bool] => Attr::bool_array,
        list(|p| parse_list(p, parse_bool, Attr::bool_array), |attr, p| print_list(attr.as_bool_array(), p));
}

/// A flag that is there or not. As the anchor of an optional group it has no text of its own.
pub struct UnitAttr;

impl AttrType for UnitAttr {
    type Value = ();
    type Arg<'a> = ();
    const SPEC: AttrSpec =
        AttrSpec { is_flag: true, ..AttrSpec::new("unit attribute", |attr| Self::get(attr).is_some()) };

    fn get(attr: Attr) -> Option<()> {
        matches!(attr.kind(), AttrKind::Unit).then_some(())
    }

    fn make((): ()) -> Attr {
        Attr::unit()
    }
}
