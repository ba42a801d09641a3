//! Builders that read as plain calls.

use tenbuf_ir::{Attr, Builder, Mixed, Value};

use crate::{AddI, AndI, CmpI, Constant, MulI, OrI, Predicate, Select, SubI, XOrI};

/// A constant of the attribute's type.
pub fn constant(b: &mut Builder, value: Attr) -> Value {
    Constant::draft(value).value(b)
}

/// An `index` constant.
pub fn index(b: &mut Builder, number: i64) -> Value {
    constant(b, Attr::index(number))
}

/// An `i1` constant.
pub fn boolean(b: &mut Builder, truth: bool) -> Value {
    constant(b, Attr::bool(truth))
}

/// An index as a value.
pub fn materialize(b: &mut Builder, mixed: Mixed) -> Value {
    match mixed {
        Mixed::Static(number) => index(b, number),
        Mixed::Dynamic(value) => value,
    }
}

macro_rules! binary {
    ($($function:ident = $view:ident: $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $function(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
            $view::draft(lhs, rhs).value(b)
        }
    )*};
}

binary! {
    addi = AddI: "The sum of two integers.",
    subi = SubI: "The difference of two integers.",
    muli = MulI: "The product of two integers.",
    andi = AndI: "The bitwise and of two integers.",
    ori = OrI: "The bitwise or of two integers.",
    xori = XOrI: "The bitwise exclusive or of two integers.",
}

/// The negation of an `i1`.
pub fn not(b: &mut Builder, value: Value) -> Value {
    let truth = boolean(b, true);
    xori(b, value, truth)
}

/// Whether two integers compare as `predicate` says.
pub fn cmpi(b: &mut Builder, predicate: Predicate, lhs: Value, rhs: Value) -> Value {
    CmpI::draft(lhs, rhs, predicate).value(b)
}

/// `then` if `condition` holds, or else `otherwise`.
pub fn select(b: &mut Builder, condition: Value, then: Value, otherwise: Value) -> Value {
    Select::draft(condition, then, otherwise).value(b)
}
