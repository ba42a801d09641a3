//! MLIR's `ub` dialect: undefined values, and places that control never reaches.

#[cfg(feature = "eval")]
mod eval;

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::ConstantMaker;
use tenbuf_ir::{DialectSyntax, attr_types, inventory};

const POISON: &str = "ub.poison";

inventory::submit! { DialectSyntax::attr(POISON, |_| Ok(Vec::new()), |_, _| {}) }

attr_types! {
    /// `#ub.poison`.
    PoisonAttr("PoisonAttrInterface instance"): () =
        |attr| attr.as_dialect().filter(|item| item.name.as_str() == POISON).map(|_| ()),
        () => |()| Attr::dialect(POISON, &[]);
}

op! {
    /// A value that nothing may depend on.
    pub struct Poison = "ub.poison" {
        results: { result: Any },
        optional: { value: PoisonAttr = "#ub.poison" },
        traits: [Pure, Constant],
        format: "attr-dict (`<` $value^ `>`)? `:` type($result)",
    }

    /// Ends a block that never runs to its end.
    pub struct Unreachable = "ub.unreachable" {
        traits: [Terminator],
        format: "attr-dict",
    }
}

inventory::submit! { ConstantMaker::new("ub", |b, value, ty| PoisonAttr::get(value).map(|()| poison(b, ty))) }

/// An undefined value of type `ty`.
pub fn poison(b: &mut Builder, ty: Type) -> Value {
    Poison::draft().returning(ty).value(b)
}
