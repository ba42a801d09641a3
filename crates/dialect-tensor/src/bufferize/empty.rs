//! How a `tensor.empty` is replaced by the slice that its contents end up in.

use tenbuf_dialect_bufferization::{EmptyTensor, Insertion};
use tenbuf_ir::{Builder, Ir, Op, Type, Use, Value, Window, register_model};

use crate::{Empty, InsertSlice, ParallelInsertSlice};

struct EmptyModel;
register_model!(EmptyTensor: EmptyModel => Empty);

impl EmptyTensor for EmptyModel {
    fn cast(&self, b: &mut Builder, tensor: Value, ty: Type) -> Value {
        crate::cast(b, tensor, ty)
    }
}

struct SliceInsertion;
register_model!(Insertion: SliceInsertion => InsertSlice, ParallelInsertSlice);

impl Insertion for SliceInsertion {
    fn source(&self, ir: &Ir, op: Op) -> Option<Use> {
        Some(op.slot(ir, 0))
    }

    fn extract(&self, b: &mut Builder, op: Op) -> Value {
        let (dest, window, ty) = (op.operand(b, 1), Window::of(b, op), op.operand(b, 0).ty(b));
        crate::extract_slice(b, dest, &window, ty)
    }
}
