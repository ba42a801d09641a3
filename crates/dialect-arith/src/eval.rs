//! What each op computes. Overflow and fast-math flags are ignored: the result is the one without them.

use std::rc::Rc;

use tenbuf_interp::prelude::*;
use tenbuf_interp::{Eval, maximum, minimum};
use tenbuf_ir::register_model;

use crate::{CmpF, CmpI, Constant, Rounding, Select, TruncF};

semantics! {
    Elementwise {
        "arith.addi" => |op| op.ints(|[a, b]| a.wrapping_add(b)),
        "arith.subi" => |op| op.ints(|[a, b]| a.wrapping_sub(b)),
        "arith.muli" => |op| op.ints(|[a, b]| a.wrapping_mul(b)),
        "arith.andi" => |op| op.ints(|[a, b]| a & b),
        "arith.ori" => |op| op.ints(|[a, b]| a | b),
        "arith.xori" => |op| op.ints(|[a, b]| a ^ b),
        "arith.maxsi" => |op| op.ints(|[a, b]| a.max(b)),
        "arith.minsi" => |op| op.ints(|[a, b]| a.min(b)),
        "arith.maxui" => |op| op.unsigned(|[a, b]| a.max(b)),
        "arith.minui" => |op| op.unsigned(|[a, b]| a.min(b)),
        "arith.divsi" => |op| op.division(true, |a, b| a / b),
        "arith.divui" => |op| op.division(false, |a, b| a / b),
        "arith.remsi" => |op| op.division(true, |a, b| a % b),
        "arith.remui" => |op| op.division(false, |a, b| a % b),
        "arith.floordivsi" => |op| op.division(true, floor_div),
        "arith.ceildivsi" => |op| op.division(true, ceil_div),
        "arith.ceildivui" => |op| op.division(false, ceil_div),
        "arith.shli" => |op| op.shift(|value, _, by| value << by),
        "arith.shrsi" => |op| op.shift(|value, _, by| value >> by),
        "arith.shrui" => |op| op.shift(|_, value, by| (value >> by) as i64),
        "arith.addui_extended" => |op| {
            let shift = half(op);
            op.unsigned(move |[a, b]| ((u128::from(a) + u128::from(b)) >> shift) as u64)
        },
        "arith.mului_extended" => |op| {
            let shift = half(op);
            op.unsigned(move |[a, b]| ((u128::from(a) * u128::from(b)) >> shift) as u64)
        },
        "arith.mulsi_extended" => |op| {
            let shift = half(op);
            op.ints(move |[a, b]| ((i128::from(a) * i128::from(b)) >> shift) as i64)
        },
        "arith.cmpi" => |op| op.comparison(CmpI(op.op).predicate(op.ir) as i64),

        "arith.addf" => |op| op.floats(|[a, b]| a + b),
        "arith.subf" => |op| op.floats(|[a, b]| a - b),
        "arith.mulf" => |op| op.floats(|[a, b]| a * b),
        "arith.divf" => |op| op.floats(|[a, b]| a / b),
        "arith.remf" => |op| op.floats(|[a, b]| a % b),
        "arith.negf" => |op| op.floats(|[a]| -a),
        "arith.maximumf" => |op| op.floats(|[a, b]| maximum(a, b)),
        "arith.minimumf" => |op| op.floats(|[a, b]| minimum(a, b)),
        "arith.maxnumf" => |op| op.floats(|[a, b]| a.max(b)),
        "arith.minnumf" => |op| op.floats(|[a, b]| a.min(b)),
        "arith.cmpf" => compare_floats,

        "arith.extsi" | "arith.trunci" | "arith.index_cast" => |op| op.ints(|[a]| a),
        "arith.extui" | "arith.index_castui" => |op| op.unsigned(|[a]| a),
        "arith.extf" => |op| op.floats(|[a]| a),
        "arith.truncf" => truncate,
        "arith.sitofp" => |op| to_float(op, |value, _| value.into()),
        "arith.uitofp" => |op| to_float(op, |value, bits| i128::from(value) & ((1 << bits) - 1)),
        "arith.fptosi" => |op| to_integer(op, true),
        "arith.fptoui" => |op| to_integer(op, false),
        "arith.bitcast" => |op| op.bitcast(),
    }
    Run {
        "arith.constant" => |m, op| {
            let value = m.constant(Constant(op).value(m.ir))?;
            m.finish(value)
        },
    }
}

fn floor_div(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}

fn ceil_div(a: i128, b: i128) -> i128 {
    -floor_div(-a, b)
}

/// Where the asked result starts among the bits of an exact sum or product.
fn half(op: ScalarOp) -> u32 {
    op.result as u32 * op.width()
}

fn compare_floats(op: ScalarOp) -> ScalarFn {
    let name = CmpF(op.op).predicate(op.ir).keyword();
    let if_unordered = name.starts_with('u') || name == "true";
    let [if_less, if_equal, if_greater] = match name {
        "true" | "ord" => [true; 3],
        "false" | "uno" => [false; 3],
        _ => [["lt", "le", "ne"], ["eq", "le", "ge"], ["gt", "ge", "ne"]].map(|names| names.contains(&&name[1..])),
    };
    op.map(move |[a, b]| {
        let order = a.real().partial_cmp(&b.real());
        Scalar::bool(order.map_or(if_unordered, |order| [if_less, if_equal, if_greater][(order as i8 + 1) as usize]))
    })
}

fn truncate(op: ScalarOp) -> ScalarFn {
    let (mode, kind) = (TruncF(op.op).roundingmode(op.ir), op.output().float_kind().expect("the op is verified"));
    op.floats(move |[exact]| {
        let bits = kind.encode(exact);
        let nearest = kind.decode(bits);
        if nearest == exact || nearest.is_nan() {
            return nearest;
        }
        // Neighbouring magnitudes have neighbouring encodings.
        let other = kind.decode(if nearest.abs() < exact.abs() { bits + 1 } else { bits.saturating_sub(1) });
        let takes_other = match mode {
            None | Some(Rounding::ToNearestEven) => false,
            Some(Rounding::Downward) => other < nearest,
            Some(Rounding::Upward) => other > nearest,
            Some(Rounding::TowardZero) => other.abs() < nearest.abs(),
            Some(Rounding::ToNearestAway) => other.abs() > nearest.abs() && other - exact == exact - nearest,
        };
        if takes_other { other } else { nearest }
    })
}

fn to_float(op: ScalarOp, read: fn(i64, u32) -> i128) -> ScalarFn {
    let (bits, is_single) = (op.width(), op.output() == Type::f32());
    op.map(move |[value]| {
        let exact = read(value.int(), bits);
        Scalar::Float(if is_single { (exact as f32).into() } else { exact as f64 })
    })
}

/// A float that does not fit gives poison.
fn to_integer(op: ScalarOp, is_signed: bool) -> ScalarFn {
    let (count, origin) = (f64::from(op.output().bit_width().unwrap_or(64)).exp2(), op.op);
    let range = if is_signed { -count / 2.0..count / 2.0 } else { 0.0..count };
    op.map(move |[value]| match value.real().trunc() {
        whole if range.contains(&whole) => Scalar::Int(whole as i128 as i64),
        _ => Scalar::Undefined(origin),
    })
}

struct SelectModel;
register_model!(Eval: SelectModel => Select);

impl Eval for SelectModel {
    fn eval(&self, m: &mut Machine, op: Op) -> Result {
        let (condition, result) = (op.operand(m.ir, 0), op.result(m.ir, 0).ty(m.ir));
        if condition.ty(m.ir).is_shaped() || result.is_int_or_index() || result.is_float() {
            return m.apply_elementwise(op);
        }
        let chosen = m.take(op.operand(m.ir, if m.condition(condition)? { 1 } else { 2 }))?;
        m.finish(chosen)
    }

    /// What is not chosen may be undefined.
    fn scalar(&self, _: ScalarOp) -> Option<ScalarFn> {
        Some(Rc::new(|operands| {
            Ok(match operands[0] {
                Scalar::Int(0) => operands[2],
                Scalar::Int(_) => operands[1],
                undefined => undefined,
            })
        }))
    }
}
