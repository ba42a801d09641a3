//! Poison is an undefined value, and reaching the unreachable is a fault.

use tenbuf_interp::prelude::*;

semantics! {
    Run {
        "ub.poison" => |m, op| match op.result(m.ir, 0).ty(m.ir) {
            ty if ty.is_tensor() && ty.has_static_shape() => {
                let tensor = m.filled(ty.dims(), Scalar::Undefined(op))?;
                m.finish(tensor)
            }
            _ => m.finish_element(Scalar::Undefined(op)),
        },
        "ub.unreachable" => |m, _| Err(m.invalid("is reached")),
    }
}
