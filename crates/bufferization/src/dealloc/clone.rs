//! Copies of a buffer that have its very type: the lowering of `bufferization.clone`.

use tenbuf_buffers::fits_new_buffer;
use tenbuf_dialect_bufferization::{self as bufferization, CloneOp};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::{Builder, Ir, Op, Result, Type, Value};

use crate::layouts::allocate_like;

/// Lowers every clone under `root`.
pub(super) fn lower(ir: &mut Ir, root: Op) -> Result<()> {
    let clones: Vec<Op> = root.walk(ir).filter(|op| op.is::<CloneOp>(ir)).collect();
    clones.into_iter().try_for_each(|clone| lower_one(ir, clone))
}

pub(super) fn lower_one(ir: &mut Ir, clone: Op) -> Result<()> {
    let source = clone.operand(ir, 0);
    let ty = clone.result(ir, 0).ty(ir);
    let b = &mut Builder::before(ir, clone);
    let copy = allocate_and_copy(b, source, ty)?;
    b.replace(clone, &[copy]);
    Ok(())
}

/// A copy of `buffer`: a clone if MLIR can lower one of that type.
pub(super) fn owned_copy(b: &mut Builder, buffer: Value) -> Result<Value> {
    let ty = buffer.ty(b);
    if let Some(model) = ty.buffer_model() {
        let copy = model.allocate_like(b, buffer);
        model.copy(b, buffer, copy);
        return Ok(copy);
    }
    if ty.rank().is_none() || fits_new_buffer(ty) {
        return Ok(bufferization::clone(b, buffer));
    }
    allocate_and_copy(b, buffer, ty)
}

/// A new buffer of type `ty` with the contents of `source`. Unlike a clone, no canonicalization takes it away.
pub(crate) fn allocate_and_copy(b: &mut Builder, source: Value, ty: Type) -> Result<Value> {
    let copy = allocate_like(b, source, ty, &mut |b, ty, sizes| Ok(memref::alloc(b, ty, sizes, None)))?;
    memref::copy(b, source, copy);
    Ok(copy)
}
