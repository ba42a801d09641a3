//! What each op computes: the textbook formula in double precision, rounded to the op's type.

use tenbuf_interp::prelude::*;

/// A real and an imaginary part.
type Number = (f64, f64);

const ONE: Number = (1.0, 0.0);

semantics! {
    Elementwise {
        "complex.re" => |op| op.map(|[z]| Scalar::Float(z.real())),
        "complex.im" => |op| op.map(|[z]| Scalar::Float(z.imaginary())),
        "complex.abs" => |op| op.map(|[z]| Scalar::Float(z.real().hypot(z.imaginary()))),
        "complex.angle" => |op| op.map(|[z]| Scalar::Float(z.imaginary().atan2(z.real()))),
        "complex.create" => |op| op.map(|[re, im]| Scalar::Complex(re.real(), im.real())),
        "complex.eq" => |op| op.map(|[a, b]| Scalar::bool(a == b)),
        "complex.neq" => |op| op.map(|[a, b]| Scalar::bool(a != b)),
        "complex.bitcast" => |op| op.bitcast(),
        "complex.add" => |op| numbers(op, |[a, b]| add(a, b)),
        "complex.sub" => |op| numbers(op, |[a, b]| (a.0 - b.0, a.1 - b.1)),
        "complex.mul" => |op| numbers(op, |[a, b]| mul(a, b)),
        "complex.div" => |op| numbers(op, |[a, b]| div(a, b)),
        "complex.neg" => |op| numbers(op, |[z]| (-z.0, -z.1)),
        "complex.conj" => |op| numbers(op, |[z]| (z.0, -z.1)),
        "complex.sign" => |op| numbers(op, |[z]| if z == (0.0, 0.0) { z } else { div(z, (z.0.hypot(z.1), 0.0)) }),
        "complex.exp" => |op| numbers(op, |[z]| exp(z)),
        "complex.expm1" => |op| numbers(op, |[z]| add(exp(z), (-1.0, 0.0))),
        "complex.log" => |op| numbers(op, |[z]| log(z)),
        "complex.log1p" => |op| numbers(op, |[z]| log(add(z, ONE))),
        "complex.pow" | "complex.powi" => |op| numbers(op, |[z, power]| pow(z, power)),
        "complex.sqrt" => |op| numbers(op, |[z]| sqrt(z)),
        "complex.rsqrt" => |op| numbers(op, |[z]| div(ONE, sqrt(z))),
        "complex.sin" => |op| numbers(op, |[z]| sin(z)),
        "complex.cos" => |op| numbers(op, |[z]| cos(z)),
        "complex.tan" => |op| numbers(op, |[z]| div(sin(z), cos(z))),
        "complex.tanh" => |op| numbers(op, |[z]| div(sin(times_i(z)), times_i(cos(times_i(z))))),
        "complex.atan2" => |op| {
            numbers(op, |[y, x]| {
                let (re, im) = log(div(add(x, times_i(y)), sqrt(add(mul(x, x), mul(y, y)))));
                (im, -re)
            })
        },
    }
    Run {
        "complex.constant" => |m, op| {
            let value = m.constant(op.attr(m.ir, "value").expect("the op is verified"))?;
            m.finish(value)
        },
    }
}

fn numbers<const N: usize>(op: ScalarOp, f: fn([Number; N]) -> Number) -> ScalarFn {
    op.map(move |operands| {
        let (re, im) = f(operands.map(|z| (z.real(), z.imaginary())));
        Scalar::Complex(re, im)
    })
}

fn add(a: Number, b: Number) -> Number {
    (a.0 + b.0, a.1 + b.1)
}

fn mul(a: Number, b: Number) -> Number {
    (a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0)
}

fn div(a: Number, b: Number) -> Number {
    let ((re, im), norm) = (mul(a, (b.0, -b.1)), b.0 * b.0 + b.1 * b.1);
    (re / norm, im / norm)
}

fn times_i((re, im): Number) -> Number {
    (-im, re)
}

fn exp((re, im): Number) -> Number {
    (re.exp() * im.cos(), re.exp() * im.sin())
}

fn log((re, im): Number) -> Number {
    (re.hypot(im).ln(), im.atan2(re))
}

fn pow(z: Number, power: Number) -> Number {
    match (z, power) {
        (_, (0.0, 0.0)) => ONE,
        ((0.0, 0.0), _) if power.0 > 0.0 => z,
        _ => exp(mul(power, log(z))),
    }
}

fn sqrt((re, im): Number) -> Number {
    let length = re.hypot(im);
    (((length + re) / 2.0).sqrt(), ((length - re) / 2.0).sqrt().copysign(im))
}

fn sin((re, im): Number) -> Number {
    (re.sin() * im.cosh(), re.cos() * im.sinh())
}

fn cos((re, im): Number) -> Number {
    (re.cos() * im.cosh(), -re.sin() * im.sinh())
}
