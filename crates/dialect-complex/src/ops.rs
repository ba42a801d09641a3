//! The ops: their fields, syntax and verifiers.

use tenbuf_dialect_arith::FastMath;
use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::ConstantMaker;
use tenbuf_ir::inventory;

const COMPLEX: &str = "complex type with floating-point elements";

fn is_complex_float(ty: Type) -> bool {
    ty.complex_part().is_some_and(Type::is_float)
}

macro_rules! unary {
    ($($(#[$doc:meta])* $view:ident = $name:literal -> $result:expr;)*) => {
        op! {$(
            $(#[$doc])*
            pub struct $view = $name {
                operands: { complex: Is(is_complex_float, COMPLEX) },
                results: { result: DerivedFrom("complex", $result) },
                optional: { fastmath: FastMath = "#arith.fastmath<none>" },
                traits: [Total, Elementwise],
                format: "$complex (`fastmath` `` $fastmath^)? attr-dict `:` type($complex)",
            }
        )*}
    };
}

unary! {
    /// The magnitude.
    Abs = "complex.abs" -> Type::complex_part;
    /// The argument, in radians.
    Angle = "complex.angle" -> Type::complex_part;
    /// The real part.
    Re = "complex.re" -> Type::complex_part;
    /// The imaginary part.
    Im = "complex.im" -> Type::complex_part;
    /// The conjugate.
    Conj = "complex.conj" -> Some;
    /// The cosine.
    Cos = "complex.cos" -> Some;
    /// The exponential.
    Exp = "complex.exp" -> Some;
    /// The exponential, less one.
    Expm1 = "complex.expm1" -> Some;
    /// The natural logarithm.
    Log = "complex.log" -> Some;
    /// The natural logarithm of one more than the operand.
    Log1p = "complex.log1p" -> Some;
    /// The negation.
    Neg = "complex.neg" -> Some;
    /// The reciprocal of the square root.
    Rsqrt = "complex.rsqrt" -> Some;
    /// The operand over its magnitude.
    Sign = "complex.sign" -> Some;
    /// The sine.
    Sin = "complex.sin" -> Some;
    /// The square root.
    Sqrt = "complex.sqrt" -> Some;
    /// The tangent.
    Tan = "complex.tan" -> Some;
    /// The hyperbolic tangent.
    Tanh = "complex.tanh" -> Some;
}

macro_rules! binary {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {
        op! {$(
            $(#[$doc])*
            pub struct $view = $name {
                operands: { lhs: SameAs("result"), rhs: SameAs("result") },
                results: { result: Is(is_complex_float, COMPLEX) },
                optional: { fastmath: FastMath = "#arith.fastmath<none>" },
                traits: [Total, Elementwise],
                format: "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
            }
        )*}
    };
}

binary! {
    /// The sum.
    Add = "complex.add";
    /// The difference.
    Sub = "complex.sub";
    /// The product.
    Mul = "complex.mul";
    /// The quotient.
    Div = "complex.div";
    /// `lhs` to the power `rhs`.
    Pow = "complex.pow";
    /// The arc tangent of `lhs` over `rhs`.
    Atan2 = "complex.atan2";
}

op! {
    /// A constant, given as its two parts.
    pub struct Constant = "complex.constant" {
        results: { complex: Is(Type::is_complex, "complex-type") },
        attrs: { value: ArrayAttr },
        traits: [Pure, Trait::Constant, Named("cst")],
        format: "$value attr-dict `:` type($complex)",
        verify: verify_constant,
    }

    /// The number with these two parts.
    pub struct Create = "complex.create" {
        operands: { real: DerivedFrom("complex", Type::complex_part), imaginary: SameAs("real") },
        results: { complex: Is(is_complex_float, COMPLEX) },
        traits: [Total],
        format: "$real `,` $imaginary attr-dict `:` type($complex)",
    }

    /// Whether both parts are equal.
    pub struct Equal = "complex.eq" {
        operands: { lhs: Is(is_complex_float, COMPLEX), rhs: SameAs("lhs") },
        results: { result: I1 },
        traits: [Total, Elementwise],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
    }

    /// Whether either part differs.
    pub struct NotEqual = "complex.neq" {
        operands: { lhs: Is(is_complex_float, COMPLEX), rhs: SameAs("lhs") },
        results: { result: I1 },
        traits: [Total, Elementwise],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
    }

    /// `lhs` to an integer power.
    pub struct Powi = "complex.powi" {
        operands: { lhs: SameAs("result"), rhs: Is(|ty| ty.is_integer() && ty.is_signless(), "signless integer") },
        results: { result: Is(is_complex_float, COMPLEX) },
        optional: { fastmath: FastMath },
        traits: [Total, Elementwise],
        format: "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result) `,` type($rhs)",
    }

    /// The bits of a complex number as a scalar of its whole width, or the reverse.
    pub struct Bitcast = "complex.bitcast" {
        operands: { operand: Any },
        results: { result: Any },
        traits: [Total],
        format: "$operand attr-dict `:` type($operand) `to` type($result)",
        verify: verify_bitcast,
    }
}

inventory::submit! {
    ConstantMaker::new("complex", |b, value, ty| {
        let parts = value.as_array().filter(|parts| are_parts_of(parts, ty))?;
        Some(Constant::draft(parts).returning(ty).value(b))
    })
}

fn are_parts_of(parts: &[Attr], ty: Type) -> bool {
    let is_number = |part: &Attr| part.as_float().is_some() || part.as_wide_int().is_some();
    parts.len() == 2 && parts.iter().all(|part| is_number(part) && part.ty() == ty.complex_part())
}

fn verify_constant(ir: &Ir, op: Op) -> Result<()> {
    let (parts, ty) = (Constant(op).value(ir), op.result(ir, 0).ty(ir));
    ensure!(ir, op, parts.len() == 2, "requires 'value' to be a complex constant, represented as array of two values");
    ensure!(
        ir,
        op,
        are_parts_of(parts, ty),
        "requires attribute's elements to be numbers of the element type of '{ty}'"
    );
    Ok(())
}

fn verify_bitcast(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    if from == to {
        return Ok(());
    }
    let width = |ty: Type| match ty.complex_part() {
        Some(part) => part.bit_width().map(|bits| 2 * bits),
        None => ty.bit_width(),
    };
    ensure!(ir, op, width(from).is_some(), "operand must be int/float/complex");
    ensure!(ir, op, width(to).is_some(), "result must be int/float/complex");
    ensure!(ir, op, from.is_complex() != to.is_complex(), "requires that either input or output has a complex type");
    ensure!(ir, op, width(from) == width(to), "casting bitwidths do not match");
    Ok(())
}
