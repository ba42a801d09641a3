//! Ops whose operands and results have one type.

use tenbuf_ir::decl::*;

use super::{FLOAT_LIKE, INTEGER_LIKE};
use crate::{FastMath, Overflow};

macro_rules! binary {
    ($rule:ident, $optional:tt, $format:literal; $($view:ident = $name:literal $($extra:ident)*: $doc:literal,)*) => {
        op! {$(
            #[doc = $doc]
            pub struct $view = $name {
                operands: { lhs: SameAs("result"), rhs: SameAs("result") },
                results: { result: $rule },
                optional: $optional,
                traits: [Pure, Trait::Elementwise $(, Trait::$extra)*],
                format: $format,
            }
        )*}
    };
}

binary! {
    INTEGER_LIKE, { overflowFlags: Overflow = "#arith.overflow<none>" },
    "$lhs `,` $rhs (`overflow` `` $overflowFlags^)? attr-dict `:` type($result)";
    AddI = "arith.addi" Total Commutative: "The wrapping sum.",
    SubI = "arith.subi" Total: "The wrapping difference.",
    MulI = "arith.muli" Total Commutative: "The wrapping product.",
    ShLI = "arith.shli" Total: "A shift to the left.",
}

binary! {
    INTEGER_LIKE, { isExact: UnitAttr }, "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)";
    DivUI = "arith.divui": "The unsigned quotient, rounded down.",
    DivSI = "arith.divsi": "The signed quotient, rounded towards zero.",
    ShRUI = "arith.shrui" Total: "A shift to the right that fills with zeros.",
    ShRSI = "arith.shrsi" Total: "A shift to the right that keeps the sign.",
}

binary! {
    INTEGER_LIKE, {}, "$lhs `,` $rhs attr-dict `:` type($result)";
    CeilDivUI = "arith.ceildivui": "The unsigned quotient, rounded up.",
    CeilDivSI = "arith.ceildivsi": "The signed quotient, rounded up.",
    FloorDivSI = "arith.floordivsi": "The signed quotient, rounded down.",
    RemUI = "arith.remui": "The unsigned remainder.",
    RemSI = "arith.remsi": "The remainder, with the sign of `lhs`.",
    AndI = "arith.andi" Total Commutative: "Bitwise and.",
    OrI = "arith.ori" Total Commutative: "Bitwise or.",
    XOrI = "arith.xori" Total Commutative: "Bitwise exclusive or.",
    MaxSI = "arith.maxsi" Total Commutative: "The signed maximum.",
    MaxUI = "arith.maxui" Total Commutative: "The unsigned maximum.",
    MinSI = "arith.minsi" Total Commutative: "The signed minimum.",
    MinUI = "arith.minui" Total Commutative: "The unsigned minimum.",
}

binary! {
    FLOAT_LIKE, { fastmath: FastMath = "#arith.fastmath<none>" },
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    AddF = "arith.addf" Total Commutative: "The sum.",
    SubF = "arith.subf" Total: "The difference.",
    MulF = "arith.mulf" Total Commutative: "The product.",
    DivF = "arith.divf" Total: "The quotient.",
    RemF = "arith.remf" Total: "The remainder, with the sign of `lhs`.",
    MaximumF = "arith.maximumf" Total Commutative: "The maximum; NaN if either is.",
    MinimumF = "arith.minimumf" Total Commutative: "The minimum; NaN if either is.",
    MaxNumF = "arith.maxnumf" Total Commutative: "The maximum; NaN only if both are.",
    MinNumF = "arith.minnumf" Total Commutative: "The minimum; NaN only if both are.",
}

tenbuf_ir::inventory::submit! { OldName::refused("arith.maxf", "arith.maximumf") }
tenbuf_ir::inventory::submit! { OldName::refused("arith.minf", "arith.minimumf") }

op! {
    /// The negation.
    pub struct NegF = "arith.negf" {
        operands: { operand: SameAs("result") },
        results: { result: FLOAT_LIKE },
        optional: { fastmath: FastMath = "#arith.fastmath<none>" },
        traits: [Total, Trait::Elementwise],
        format: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    }

    /// The unsigned sum, and whether it wrapped.
    pub struct AddUIExtended = "arith.addui_extended" {
        operands: { lhs: SameAs("sum"), rhs: SameAs("sum") },
        results: { sum: INTEGER_LIKE, overflow: BoolLike("sum") },
        traits: [Total, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
        names: |ir, op, name| op.results(ir).iter().zip(["sum", "overflow"]).for_each(|(&it, text)| name(it, text)),
    }

    /// Both halves of the signed product.
    pub struct MulSIExtended = "arith.mulsi_extended" {
        operands: { lhs: INTEGER_LIKE, rhs: SameAs("lhs") },
        results: { low: SameAs("lhs"), high: SameAs("lhs") },
        traits: [Total, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        names: name_halves,
    }

    /// Both halves of the unsigned product.
    pub struct MulUIExtended = "arith.mului_extended" {
        operands: { lhs: INTEGER_LIKE, rhs: SameAs("lhs") },
        results: { low: SameAs("lhs"), high: SameAs("lhs") },
        traits: [Total, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        names: name_halves,
    }
}

fn name_halves(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    op.results(ir).iter().zip(["low", "high"]).for_each(|(&half, text)| name(half, text));
}
