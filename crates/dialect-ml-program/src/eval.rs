//! Globals that hold values.

use tenbuf_interp::prelude::*;

semantics! {
    Global {
        "ml_program.global" => |m, op| {
            let (global, ty) = (crate::Global(op), crate::Global(op).r#type(m.ir));
            match global.value(m.ir).filter(|&value| !crate::is_extern(value)) {
                Some(value) => m.constant(value),
                None if ty.is_shaped() && !ty.has_static_shape() => Err(m.unsupported("has no value and no static shape")),
                None if ty.is_shaped() => Ok(m.filled(ty.dims(), Scalar::Undefined(op))?.into()),
                None => Ok(Scalar::Undefined(op).into()),
            }
        },
    }
    Run {
        "ml_program.global_load" | "ml_program.global_load_const" => |m, _| {
            let value = m.global(m.symbol("global")?)?.clone();
            m.finish(value)
        },
        "ml_program.global_store" => |m, op| {
            *m.global(m.symbol("global")?)? = m.take(op.operand(m.ir, 0))?;
            Ok(())
        },
    }
}
