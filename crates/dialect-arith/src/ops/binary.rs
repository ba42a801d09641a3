//! Ops whose operands and results have one type.

use tenbuf_ir::decl::*;

use super::{FLOAT_LIKE, INTEGER_LIKE};
use crate::{FastMath, Overflow};

macro_rules! binary {
    ($rule:ident, $optional:tt, $format:literal; $($view:ident = $name:literal $($extra:ident)?: $doc:literal,)*) => {
        op! {$(
            #[doc = $doc]
            pub struct $view = $name {
                operands: { lhs: SameAs("result"), rhs: SameAs("result") },
                results: { result: $rule },
                optional: $optional,
                traits: [Pure, Trait::Elementwise $(, Trait::$extra)?],
                format: $format,
            }
        )*}
    };
}

binary! {
    INTEGER_LIKE, { overflowFlags: Overflow = "#arith.overflow<none>" },
    "$lhs `,` $rhs (`overflow` `` $overflowFlags^)? attr-dict `:` type($result)";
    AddI = "arith.addi" Commutative: "The wrapping sum.",
    SubI = "arith.subi": "The wrapping difference.",
    MulI = "arith.muli" Commutative: "The wrapping product.",
    ShLI = "arith.shli": "A shift to the left.",
}

binary! {
    INTEGER_LIKE, { isExact: UnitAttr }, "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)";
    DivUI = "arith.divui": "The unsigned quotient, rounded down.",
    DivSI = "arith.divsi": "The signed quotient, rounded towards zero.",
    ShRUI = "arith.shrui": "A shift to the right that fills with zeros.",
    ShRSI = "arith.shrsi": "A shift to the right that keeps the sign.",
}

binary! {
    INTEGER_LIKE, {}, "$lhs `,` $rhs attr-dict `:` type($result)";
    CeilDivUI = "arith.ceildivui": "The unsigned quotient, rounded up.",
    CeilDivSI = "arith.ceildivsi": "The signed quotient, rounded up.",
    FloorDivSI = "arith.floordivsi": "The signed quotient, rounded down.",
    RemUI = "arith.remui": "The unsigned remainder.",
    RemSI = "arith.remsi": "The remainder, with the sign of `lhs`.",
    AndI = "arith.andi" Commutative: "Bitwise and.",
    OrI = "arith.ori" Commutative: "Bitwise or.",
    XOrI = "arith.xori" Commutative: "Bitwise exclusive or.",
    MaxSI = "arith.maxsi" Commutative: "The signed maximum.",
    MaxUI = "arith.maxui" Commutative: "The unsigned maximum.",
    MinSI = "arith.minsi" Commutative: "The signed minimum.",
    MinUI = "arith.minui" Commutative: "The unsigned minimum.",
}

binary! {
    FLOAT_LIKE, { fastmath: FastMath = "#arith.fastmath<none>" },
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)";
    AddF = "arith.addf" Commutative: "The sum.",
    SubF = "arith.subf": "The difference.",
    MulF = "arith.mulf" Commutative: "The product.",
    DivF = "arith.divf": "The quotient.",
    RemF = "arith.remf": "The remainder, with the sign of `lhs`.",
    MaximumF = "arith.maximumf" Commutative: "The maximum; NaN if either is.",
    MinimumF = "arith.minimumf" Commutative: "The minimum; NaN if either is.",
    MaxNumF = "arith.maxnumf" Commutative: "The maximum; NaN only if both are.",
    MinNumF = "arith.minnumf" Commutative: "The minimum; NaN only if both are.",
}

tenbuf_ir::inventory::submit! { OldName::refused("arith.maxf", "arith.maximumf") }
tenbuf_ir::inventory::submit! { OldName::refused("arith.minf", "arith.minimumf") }

op! {
    /// The negation.
    pub struct NegF = "arith.negf" {
        operands: { operand: SameAs("result") },
        results: { result: FLOAT_LIKE },
        optional: { fastmath: FastMath = "#arith.fastmath<none>" },
        traits: [Pure, Trait::Elementwise],
        format: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    }

    /// The unsigned sum, and whether it wrapped.
    pub struct AddUIExtended = "arith.addui_extended" {
        operands: { lhs: SameAs("sum"), rhs: SameAs("sum") },
        results: { sum: INTEGER_LIKE, overflow: BoolLike("sum") },
        traits: [Pure, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
        names: |ir, op, name| op.results(ir).iter().zip(["sum", "overflow"]).for_each(|(&it, text)| name(it, text)),
    }

    /// Both halves of the signed product.
    pub struct MulSIExtended = "arith.mulsi_extended" {
        operands: { lhs: INTEGER_LIKE, rhs: SameAs("lhs") },
        results: { low: SameAs("lhs"), high: SameAs("lhs") },
        traits: [Pure, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        names: name_halves,
    }

    /// Both halves of the unsigned product.
    pub struct MulUIExtended = "arith.mului_extended" {
        operands: { lhs: INTEGER_LIKE, rhs: SameAs("lhs") },
        results: { low: SameAs("lhs"), high: SameAs("lhs") },
        traits: [Pure, Trait::Elementwise, Commutative],
        format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        names: name_halves,
    }
}

fn name_halves(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    op.results(ir).iter().zip(["low", "high"]).for_each(|(&half, text)| name(half, text));
}
