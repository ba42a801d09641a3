//! Builders for the ops.

use tenbuf_ir::{Builder, Type, Value};

use crate::{AllocTensor, CloneOp, Dealloc, ToBuffer, ToTensor};

/// The contents of `buffer`, as a tensor of type `ty`.
pub fn to_tensor(b: &mut Builder, buffer: Value, ty: Type) -> Value {
    ToTensor::draft(buffer).returning(ty).value(b)
}

/// The future buffer of `tensor`, as a memref of type `ty`.
pub fn to_buffer(b: &mut Builder, tensor: Value, ty: Type) -> Value {
    ToBuffer::draft(tensor).returning(ty).value(b)
}

/// A tensor of undefined contents, which will get a buffer of its own.
pub fn alloc_tensor(b: &mut Builder, ty: Type, dynamic_sizes: &[Value]) -> Value {
    AllocTensor::draft(dynamic_sizes, None, None).returning(ty).value(b)
}

/// A new buffer with the type and contents of `buffer`.
pub fn clone(b: &mut Builder, buffer: Value) -> Value {
    CloneOp::draft(buffer).returning(buffer.ty(b)).value(b)
}

/// Frees each of `memrefs` whose condition holds, unless it shares an allocation with one of `retained`.
pub fn dealloc(b: &mut Builder, memrefs: &[Value], conditions: &[Value], retained: &[Value]) -> Dealloc {
    Dealloc::draft(memrefs, conditions, retained).build(b)
}
