//! The ops. All are pure, and apply to each element of a vector or tensor.

use tenbuf_dialect_arith::{FLOAT_LIKE, FastMath, INTEGER_LIKE};
use tenbuf_ir::decl::*;

macro_rules! family {
    ($purity:ident $operands:tt -> $results:tt, $optional:tt, $format:literal; $($view:ident = $name:literal: $doc:literal,)*) => {
        op! {$(
            #[doc = $doc]
            pub struct $view = $name {
                operands: $operands,
                results: $results,
                optional: $optional,
                traits: [Trait::$purity, Trait::Elementwise],
                format: $format,
            }
        )*}
    };
}

macro_rules! float_family {
    ($operands:tt -> $results:tt, $format:literal; $($ops:tt)*) => {
        family! { Total $operands -> $results, { fastmath: FastMath = "#arith.fastmath<none>" }, $format; $($ops)* }
    };
}

float_family! {
    { operand: SameAs("result") } -> { result: FLOAT_LIKE }, "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    AbsF = "math.absf": "The absolute value.",
    Acos = "math.acos": "The inverse cosine.",
    Acosh = "math.acosh": "The inverse hyperbolic cosine.",
    Asin = "math.asin": "The inverse sine.",
    Asinh = "math.asinh": "The inverse hyperbolic sine.",
    Atan = "math.atan": "The inverse tangent.",
    Atanh = "math.atanh": "The inverse hyperbolic tangent.",
    Cbrt = "math.cbrt": "The cube root.",
    Ceil = "math.ceil": "Rounds up.",
    Cos = "math.cos": "The cosine.",
    Cosh = "math.cosh": "The hyperbolic cosine.",
    Erf = "math.erf": "The error function.",
    Erfc = "math.erfc": "One minus the error function.",
    Exp = "math.exp": "e to the power of the operand.",
    Exp2 = "math.exp2": "2 to the power of the operand.",
    ExpM1 = "math.expm1": "e to the power of the operand, minus one.",
    Floor = "math.floor": "Rounds down.",
    Log = "math.log": "The natural logarithm.",
    Log10 = "math.log10": "The logarithm to base 10.",
    Log1p = "math.log1p": "The natural logarithm of one plus the operand.",
    Log2 = "math.log2": "The logarithm to base 2.",
    Round = "math.round": "Rounds to the nearest integer, halves away from zero.",
    RoundEven = "math.roundeven": "Rounds to the nearest integer, halves to even.",
    Rsqrt = "math.rsqrt": "One over the square root.",
    Sin = "math.sin": "The sine.",
    Sinh = "math.sinh": "The hyperbolic sine.",
    Sqrt = "math.sqrt": "The square root.",
    Tan = "math.tan": "The tangent.",
    Tanh = "math.tanh": "The hyperbolic tangent.",
    Trunc = "math.trunc": "Rounds towards zero.",
}

float_family! {
    { lhs: SameAs("result"), rhs: SameAs("result") } -> { result: FLOAT_LIKE },
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    Atan2 = "math.atan2": "The angle of the point (`rhs`, `lhs`).",
    CopySign = "math.copysign": "`lhs` with the sign of `rhs`.",
    PowF = "math.powf": "`lhs` to the power of `rhs`.",
}

float_family! {
    { operand: FLOAT_LIKE } -> { result: BoolLike("operand") }, "$operand attr-dict `:` type($operand)";
    IsFinite = "math.isfinite": "Whether it is neither infinite nor NaN.",
    IsInf = "math.isinf": "Whether it is infinite.",
    IsNaN = "math.isnan": "Whether it is NaN.",
    IsNormal = "math.isnormal": "Whether it is finite, and neither zero nor subnormal.",
}

float_family! {
    { a: SameAs("result"), b: SameAs("result"), c: SameAs("result") } -> { result: FLOAT_LIKE },
    "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    Fma = "math.fma": "`a * b + c`, rounded once.",
}

float_family! {
    { value: SameAs("result"), min: SameAs("result"), max: SameAs("result") } -> { result: FLOAT_LIKE },
    "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    ClampF = "math.clampf": "The nearest number to `value` between `min` and `max`.",
}

op! {
    /// The sine and the cosine.
    pub struct SinCos = "math.sincos" {
        operands: { operand: FLOAT_LIKE },
        results: { sin: SameAs("operand"), cos: SameAs("operand") },
        optional: { fastmath: FastMath = "#arith.fastmath<none>" },
        traits: [Total, Trait::Elementwise],
        format: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)",
        names: |ir, op, name| op.results(ir).iter().zip(["sin", "cos"]).for_each(|(&it, text)| name(it, text)),
    }
}

float_family! {
    { lhs: FLOAT_LIKE, rhs: INTEGER_LIKE } -> { result: SameAs("lhs") },
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)";
    FPowI = "math.fpowi": "A float to the power of an integer.",
}

family! {
    Total { operand: SameAs("result") } -> { result: INTEGER_LIKE }, {}, "$operand attr-dict `:` type($result)";
    AbsI = "math.absi": "The absolute value.",
    CountLeadingZeros = "math.ctlz": "How many zero bits lead.",
    CountTrailingZeros = "math.cttz": "How many zero bits trail.",
    CtPop = "math.ctpop": "How many bits are set.",
}

// Zero to a negative power is a division by zero.
family! {
    Pure { lhs: SameAs("result"), rhs: SameAs("result") } -> { result: INTEGER_LIKE }, {}, "$lhs `,` $rhs attr-dict `:` type($result)";
    IPowI = "math.ipowi": "`lhs` to the power of `rhs`, both signed.",
}
