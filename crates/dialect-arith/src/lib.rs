//! MLIR's arith dialect for tenbuf.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{ConstantMaker, Mixed};

op! {
    /// A constant.
    pub struct Constant = "arith.constant" {
        results: { result: SameAs("value") },
        attrs: { value: TypedAttr },
        traits: [Pure, Trait::Constant],
        format: "attr-dict $value",
        names: name_constant,
    }

    /// Bitwise or.
    pub struct OrI = "arith.ori" {
        operands: { lhs: SameAs("result"), rhs: SameAs("result") },
        results: { result: Is(|ty| ty.element().is_int_or_index(), "signless-integer-like") },
        traits: [Pure, Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($result)",
    }
}

tenbuf_ir::inventory::submit! {
    ConstantMaker::new("arith", |b, value, ty| (value.ty() == Some(ty)).then(|| constant(b, value)))
}

fn name_constant(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    let (result, value) = (op.result(ir, 0), Constant(op).value(ir));
    let text = match (value.as_bool(), value.as_int()) {
        (Some(truth), _) => truth.to_string(),
        (_, Some(number)) if result.ty(ir).is_index() => format!("c{number}"),
        (_, Some(number)) => format!("c{number}_{}", result.ty(ir)),
        _ => "cst".into(),
    };
    name(result, &text);
}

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

/// The bitwise or of two values.
pub fn ori(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
    OrI::draft(lhs, rhs).value(b)
}
