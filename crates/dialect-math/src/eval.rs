//! What each op computes: the result in double precision, rounded to the op's type.

use tenbuf_interp::prelude::*;

semantics! {
    Elementwise {
        "math.absf" => |op| unary(op, f64::abs),
        "math.acos" => |op| unary(op, f64::acos),
        "math.acosh" => |op| unary(op, f64::acosh),
        "math.asin" => |op| unary(op, f64::asin),
        "math.asinh" => |op| unary(op, f64::asinh),
        "math.atan" => |op| unary(op, f64::atan),
        "math.atanh" => |op| unary(op, f64::atanh),
        "math.cbrt" => |op| unary(op, f64::cbrt),
        "math.ceil" => |op| unary(op, f64::ceil),
        "math.cos" => |op| unary(op, f64::cos),
        "math.cosh" => |op| unary(op, f64::cosh),
        "math.erf" => |op| unary(op, libm::erf),
        "math.erfc" => |op| unary(op, libm::erfc),
        "math.exp" => |op| unary(op, f64::exp),
        "math.exp2" => |op| unary(op, f64::exp2),
        "math.expm1" => |op| unary(op, f64::exp_m1),
        "math.floor" => |op| unary(op, f64::floor),
        "math.log" => |op| unary(op, f64::ln),
        "math.log10" => |op| unary(op, f64::log10),
        "math.log1p" => |op| unary(op, f64::ln_1p),
        "math.log2" => |op| unary(op, f64::log2),
        "math.round" => |op| unary(op, f64::round),
        "math.roundeven" => |op| unary(op, f64::round_ties_even),
        "math.rsqrt" => |op| unary(op, |x| x.sqrt().recip()),
        "math.sin" => |op| unary(op, f64::sin),
        "math.sincos" => |op| unary(op, if op.result == 0 { f64::sin } else { f64::cos }),
        "math.sinh" => |op| unary(op, f64::sinh),
        "math.sqrt" => |op| unary(op, f64::sqrt),
        "math.tan" => |op| unary(op, f64::tan),
        "math.tanh" => |op| unary(op, f64::tanh),
        "math.trunc" => |op| unary(op, f64::trunc),
        "math.atan2" => |op| op.floats(|[y, x]| y.atan2(x)),
        "math.copysign" => |op| op.floats(|[x, sign]| x.copysign(sign)),
        "math.powf" | "math.fpowi" => |op| op.floats(|[x, power]| x.powf(power)),
        "math.fma" => |op| op.floats(|[a, b, c]| a.mul_add(b, c)),
        "math.clampf" => |op| op.floats(|[x, least, most]| if x < least { least } else if x > most { most } else { x }),
        "math.isfinite" => |op| op.map(|[x]| Scalar::bool(x.real().is_finite())),
        "math.isinf" => |op| op.map(|[x]| Scalar::bool(x.real().is_infinite())),
        "math.isnan" => |op| op.map(|[x]| Scalar::bool(x.real().is_nan())),
        "math.isnormal" => is_normal,

        "math.absi" => |op| op.ints(|[x]| x.wrapping_abs()),
        "math.ctpop" => |op| op.unsigned(|[x]| x.count_ones().into()),
        "math.ctlz" => |op| {
            let unused = 64 - op.width();
            op.unsigned(move |[x]| (x.leading_zeros() - unused).into())
        },
        "math.cttz" => |op| {
            let bits = op.width();
            op.unsigned(move |[x]| x.trailing_zeros().min(bits).into())
        },
        "math.ipowi" => |op| op.checked(|[base, power]| integer_power(base.int(), power.int()).map(Scalar::Int)),
    }
}

fn unary(op: ScalarOp, f: fn(f64) -> f64) -> ScalarFn {
    op.floats(move |[x]| f(x))
}

fn is_normal(op: ScalarOp) -> ScalarFn {
    let kind = op.input().float_kind().expect("the op is verified");
    // The least normal number has only the exponent's lowest bit, which is the step from one to two.
    let least = kind.decode(kind.encode(2.0) - kind.encode(1.0));
    op.map(move |[x]| Scalar::bool(x.real().is_finite() && x.real().abs() >= least))
}

fn integer_power(base: i64, power: i64) -> Result<i64, &'static str> {
    match base {
        0 if power < 0 => Err("divides by zero"),
        _ if power < 0 && base.unsigned_abs() > 1 => Ok(0),
        _ => Ok((0..64).rev().fold(1, |product: i64, bit| {
            product.wrapping_mul(product).wrapping_mul(if power.unsigned_abs() >> bit & 1 == 1 { base } else { 1 })
        })),
    }
}
