//! Ops that change the element type.

use std::cmp::Ordering;

use tenbuf_ir::decl::*;

use super::{FIXED_WIDTH_LIKE, FLOAT_LIKE};
use crate::{FastMath, Overflow, Rounding};

const INDEX_CASTABLE: TypeRule = TypeRule::Is(
    |ty| ty.element().is_signless() || ty.element().is_index(),
    "signless-integer-like or memref of signless-integer",
);
const BIT_CASTABLE: TypeRule = TypeRule::Is(
    |ty| ty.element().is_signless() || ty.element().is_float(),
    "signless-integer-or-float-like or memref of signless-integer or float",
);

macro_rules! casts {
    ($($view:ident = $name:literal: $doc:literal, $from:ident => $to:ident, $verify:ident, $optional:tt $flags:literal;)*) => {
        op! {$(
            #[doc = $doc]
            pub struct $view = $name {
                operands: { r#in: $from },
                results: { out: $to },
                optional: $optional,
                traits: [Total, Trait::Elementwise, ViewOf("in")],
                format: concat!("$in ", $flags, " attr-dict `:` type($in) `to` type($out)"),
                verify: $verify,
            }
        )*}
    };
}

casts! {
    ExtUI = "arith.extui": "A wider integer, filled with zeros.", FIXED_WIDTH_LIKE => FIXED_WIDTH_LIKE, widens, {} "";
    ExtSI = "arith.extsi": "A wider integer of the same sign.", FIXED_WIDTH_LIKE => FIXED_WIDTH_LIKE, widens, {} "";
    ExtF = "arith.extf": "A wider float.", FLOAT_LIKE => FLOAT_LIKE, widens, { fastmath: FastMath } "(`fastmath` `` $fastmath^)?";
    TruncI = "arith.trunci": "The low bits.", FIXED_WIDTH_LIKE => FIXED_WIDTH_LIKE, narrows,
        { overflowFlags: Overflow = "#arith.overflow<none>" } "(`overflow` `` $overflowFlags^)?";
    TruncF = "arith.truncf": "A narrower float.", FLOAT_LIKE => FLOAT_LIKE, narrows,
        { roundingmode: Rounding, fastmath: FastMath } "($roundingmode^)? (`fastmath` `` $fastmath^)?";
    UIToFP = "arith.uitofp": "The float nearest to an unsigned integer.", FIXED_WIDTH_LIKE => FLOAT_LIKE, keeps_shape, {} "";
    SIToFP = "arith.sitofp": "The float nearest to a signed integer.", FIXED_WIDTH_LIKE => FLOAT_LIKE, keeps_shape, {} "";
    FPToUI = "arith.fptoui": "The whole part of a float, unsigned.", FLOAT_LIKE => FIXED_WIDTH_LIKE, keeps_shape, {} "";
    FPToSI = "arith.fptosi": "The whole part of a float, signed.", FLOAT_LIKE => FIXED_WIDTH_LIKE, keeps_shape, {} "";
    IndexCast = "arith.index_cast": "To or from `index`, signed.", INDEX_CASTABLE => INDEX_CASTABLE, crosses_index, {} "";
    IndexCastUI = "arith.index_castui": "To or from `index`, unsigned.", INDEX_CASTABLE => INDEX_CASTABLE, crosses_index, {} "";
    Bitcast = "arith.bitcast": "The same bits as another type.", BIT_CASTABLE => BIT_CASTABLE, keeps_width, {} "";
}

op! {
    /// A wider float, times a scale.
    pub struct ScalingExtF = "arith.scaling_extf" {
        operands: { r#in: FLOAT_LIKE, scale: FLOAT_LIKE },
        results: { out: FLOAT_LIKE },
        optional: { fastmath: FastMath },
        traits: [Total, Trait::Elementwise],
        format: "$in `,` $scale (`fastmath` `` $fastmath^)? attr-dict `:` type($in) `,` type($scale) `to` type($out)",
        verify: widens,
    }

    /// A narrower float, divided by a scale.
    pub struct ScalingTruncF = "arith.scaling_truncf" {
        operands: { r#in: FLOAT_LIKE, scale: FLOAT_LIKE },
        results: { out: FLOAT_LIKE },
        optional: { roundingmode: Rounding, fastmath: FastMath },
        traits: [Total, Trait::Elementwise],
        format: "$in `,` $scale ($roundingmode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($in) `,` type($scale) `to` type($out)",
        verify: narrows,
    }
}

fn check(ir: &Ir, op: Op, elements_fit: impl Fn(Type, Type) -> bool) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    let same_kind = from.is_memref() == to.is_memref() && from.encoding() == to.encoding();
    let same_shape = if from.is_memref() {
        from.is_shape_compatible(to)
    } else {
        from.shape() == to.shape() && from.scalable_dims() == to.scalable_dims()
    };
    let fits = same_kind && same_shape && elements_fit(from.element(), to.element());
    ensure!(ir, op, fits, "operand type '{from}' and result type '{to}' are cast incompatible");
    Ok(())
}

fn check_width(ir: &Ir, op: Op, wanted: Ordering) -> Result<()> {
    check(ir, op, |from, to| to.bit_width().cmp(&from.bit_width()) == wanted)
}

fn keeps_shape(ir: &Ir, op: Op) -> Result<()> {
    check(ir, op, |_, _| true)
}

fn crosses_index(ir: &Ir, op: Op) -> Result<()> {
    check(ir, op, |from, to| from.is_index() != to.is_index())
}

fn widens(ir: &Ir, op: Op) -> Result<()> {
    check_width(ir, op, Ordering::Greater)
}

fn narrows(ir: &Ir, op: Op) -> Result<()> {
    check_width(ir, op, Ordering::Less)
}

fn keeps_width(ir: &Ir, op: Op) -> Result<()> {
    check_width(ir, op, Ordering::Equal)
}
