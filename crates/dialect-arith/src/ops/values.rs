//! Constants, comparisons and selection.

use tenbuf_ir::decl::*;

use super::{FLOAT_LIKE, INTEGER_LIKE, scalar};
use crate::{FastMath, FloatPredicate, Predicate};

op! {
    /// A constant.
    pub struct Constant = "arith.constant" {
        results: { result: SameAs("value") },
        attrs: { value: TypedAttr },
        traits: [Pure, Trait::Constant],
        format: "attr-dict $value",
        verify: verify_constant,
        names: name_constant,
    }

    /// Compares integers.
    pub struct CmpI = "arith.cmpi" {
        operands: { lhs: INTEGER_LIKE, rhs: SameAs("lhs") },
        results: { result: BoolLike("lhs") },
        attrs: { predicate: Predicate },
        traits: [Total, Trait::Elementwise],
        format: "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
    }

    /// Compares floats.
    pub struct CmpF = "arith.cmpf" {
        operands: { lhs: FLOAT_LIKE, rhs: SameAs("lhs") },
        results: { result: BoolLike("lhs") },
        attrs: { predicate: FloatPredicate },
        optional: { fastmath: FastMath = "#arith.fastmath<none>" },
        traits: [Total, Trait::Elementwise],
        format: "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
    }

    /// One of two values or, with a shaped condition, one of each two elements.
    pub struct Select = "arith.select" {
        operands: {
            condition: Is(|ty| scalar(ty) == Type::i1(), "bool-like"),
            true_value: SameAs("result"),
            false_value: SameAs("result"),
        },
        results: { result: Any },
        traits: [Total, Trait::Elementwise],
        parse: parse_select,
        print: print_select,
        verify: verify_select,
    }
}

/// Whether `arith.constant` can hold `value`.
pub(crate) fn is_constant_value(value: Attr) -> bool {
    value.ty().is_some_and(|ty| match value.is_elements() {
        true => !ty.is_scalable() || value.as_dense().is_some_and(|dense| dense.is_splat()),
        false => value.as_str().is_none() && (ty.is_signless() || ty.is_index() || ty.is_float()),
    })
}

fn verify_constant(ir: &Ir, op: Op) -> Result<()> {
    let value = Constant(op).value(ir);
    let fits = is_constant_value(value) && value.ty().is_some_and(|ty| !ty.is_integer() || ty.is_signless());
    ensure!(
        ir,
        op,
        fits,
        "value must be a signless integer, float, or elements attribute; a scalable vector must be a splat"
    );
    Ok(())
}

fn name_constant(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    let (result, value) = (op.result(ir, 0), Constant(op).value(ir));
    let ty = result.ty(ir);
    match (value.as_bool(), value.as_int()) {
        (Some(truth), _) => name(result, if truth { "true" } else { "false" }),
        (_, Some(number)) if ty.is_index() => name(result, &format!("c{number}")),
        (_, Some(number)) => name(result, &format!("c{number}_{ty}")),
        _ => name(result, &value.as_wide_int().map_or("cst".into(), |number| format!("c{number}_{ty}"))),
    }
}

fn parse_select(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let operands = p.operands()?;
    p.attr_dict(state)?;
    p.expect(":")?;
    let first = p.ty()?;
    let (condition, result) = if p.eat(",") { (first, p.ty()?) } else { (Type::i1(), first) };
    state.operands = p.resolve_each(&operands, &[condition, result, result])?.into();
    state.results.push(result);
    Ok(())
}

fn print_select(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.text(" ");
    p.values(op.operands(ir));
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.types(Some(op.operand(ir, 0).ty(ir)).filter(|ty| ty.is_shaped()).into_iter().chain(op.result_types(ir)));
}

fn verify_select(ir: &Ir, op: Op) -> Result<()> {
    let (condition, result) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    let fits = !condition.is_shaped()
        || (!result.is_memref() && result.is_shaped() && condition == result.with_element(Type::i1()));
    ensure!(ir, op, fits, "expected condition type to have the same shape as the result type, but got '{condition}'");
    Ok(())
}
