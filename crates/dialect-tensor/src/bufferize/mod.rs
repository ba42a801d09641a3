//! How each op goes to buffers.
//!
//! **Upstream:** `tensor.reshape` reads its source here, since a strided one is copied; and the ops that fill
//! a new buffer do so in any memory space.

mod empty;
mod fresh;
mod parts;
mod views;
mod whole;

pub(crate) use self::fresh::sum;
use tenbuf_ir::{Diagnostic, Ir, Op, Type};

fn not_strided(ir: &Ir, op: Op, buffer: Type) -> Diagnostic {
    op.error(ir, format_args!("cannot take a view of '{buffer}', whose layout has no strides"))
        .help("take it of a copy made with bufferization.alloc_tensor, or give the buffer a strided layout")
}
