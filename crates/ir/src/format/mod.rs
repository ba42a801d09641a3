//! Custom forms given as format strings, in the language of MLIR's `assemblyFormat`.
//!
//! A format is compiled to a list of elements when its op is first met, and interpreted from there.
//! Expanding a parser per op instead would multiply the build time.
//!
//! Supported: literals, `$field`, `attr-dict`, `attr-dict-with-keyword`, `type`, `functional-type`,
//! `operands`, `results`, `qualified`, `ref`, `custom<..>`, `oilist`, and optional groups with `^` and `:`.

mod compile;
mod index_list;
mod parse;
mod print;

use crate::Result;
use crate::syntax::{OpParser, OpPrinter};
pub use parse::Slots;
pub use print::Arguments;

/// A `custom<Name>(..)` part of a format.
#[derive(Clone, Copy)]
pub struct Directive {
    name: &'static str,
    parse: fn(&mut OpParser, &mut Slots) -> Result<()>,
    print: fn(&mut OpPrinter, &Arguments),
}

impl Directive {
    /// A directive. One that opens an optional group declines by reading nothing.
    pub const fn new(
        name: &'static str,
        parse: fn(&mut OpParser, &mut Slots) -> Result<()>,
        print: fn(&mut OpPrinter, &Arguments),
    ) -> Self {
        Directive { name, parse, print }
    }
}

pub(crate) struct Format {
    items: Vec<Item>,
    /// The attributes that `attr-dict` leaves to other elements.
    spelled_attrs: Vec<&'static str>,
}

struct Item {
    element: Element,
    /// Whether the printer puts a space first.
    space: bool,
}

enum Element {
    Literal(&'static str),
    /// `` ` ` ``, ` `` ` or `` `\n` ``, which only the printer heeds.
    Blank(&'static str),
    Part(Part),
    /// An attribute in its full spelling.
    Qualified(usize),
    AttrDict {
        keyword: bool,
    },
    FunctionalType(Values, Values),
    Custom(Directive, Vec<Part>),
    Group {
        then: Vec<Item>,
        otherwise: Vec<Item>,
        anchor: Part,
    },
    /// Clauses in any order, each starting with its keyword.
    Clauses(Vec<Vec<Item>>),
}

/// A part of the op, by its position among the declared fields.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Operands(Values),
    Types(Values),
    Attr(usize),
    Region(usize),
    Successor(usize),
    /// A string argument of a directive.
    Text(&'static str),
    /// `attr-dict` as an argument of a directive.
    Attrs,
}

#[derive(Clone, Copy, PartialEq)]
enum Values {
    /// Operand fields come first, then result fields.
    Field(usize),
    AllOperands,
    AllResults,
}
