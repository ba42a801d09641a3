//! What each op computes, with an index of 64 bits.

use tenbuf_interp::prelude::*;

use crate::Cmp;

semantics! {
    Elementwise {
        "index.add" => |op| op.ints(|[a, b]| a.wrapping_add(b)),
        "index.sub" => |op| op.ints(|[a, b]| a.wrapping_sub(b)),
        "index.mul" => |op| op.ints(|[a, b]| a.wrapping_mul(b)),
        "index.and" => |op| op.ints(|[a, b]| a & b),
        "index.or" => |op| op.ints(|[a, b]| a | b),
        "index.xor" => |op| op.ints(|[a, b]| a ^ b),
        "index.maxs" => |op| op.ints(|[a, b]| a.max(b)),
        "index.mins" => |op| op.ints(|[a, b]| a.min(b)),
        "index.maxu" => |op| op.unsigned(|[a, b]| a.max(b)),
        "index.minu" => |op| op.unsigned(|[a, b]| a.min(b)),
        "index.divs" => |op| op.division(true, |a, b| a / b),
        "index.divu" => |op| op.division(false, |a, b| a / b),
        "index.rems" => |op| op.division(true, |a, b| a % b),
        "index.remu" => |op| op.division(false, |a, b| a % b),
        "index.floordivs" => |op| op.division(true, floor_div),
        "index.ceildivs" => |op| op.division(true, |a, b| -floor_div(-a, b)),
        "index.ceildivu" => |op| op.division(false, |a, b| -floor_div(-a, b)),
        "index.shl" => |op| op.shift(|value, _, by| value << by),
        "index.shrs" => |op| op.shift(|value, _, by| value >> by),
        "index.shru" => |op| op.shift(|_, value, by| (value >> by) as i64),
        "index.casts" => |op| op.ints(|[a]| a),
        "index.castu" => |op| op.unsigned(|[a]| a),
        "index.cmp" => |op| op.comparison(Cmp(op.op).pred(op.ir) as i64),
    }
    Run {
        "index.sizeof" => |m, _| m.finish(64),
        "index.constant" | "index.bool.constant" => |m, op| {
            let value = m.constant(op.attr(m.ir, "value").expect("the op is verified"))?;
            m.finish(value)
        },
    }
}

fn floor_div(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}
