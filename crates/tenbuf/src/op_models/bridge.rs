//! Described ops that move contents between a memref and a tensor. They vanish when they are bufferized.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::interfaces::{Effect, EffectKind};
use tenbuf_ir::registry::Description;
use tenbuf_ir::smallvec::SmallVec;

use super::keys::{Model, Position};

/// The description of a table with `loads` or `stores`.
pub(super) struct Bridge(pub Model);

impl Bridge {
    /// The memref of `op`, and its tensor.
    fn ends(&self, ir: &Ir, op: Op) -> Option<(Value, Value)> {
        let operand = |position: Position| Some(position.of(ir, op)?.get(ir));
        match (self.0.stores, op.results(ir)) {
            (Some([tensor, memref]), []) => Some((operand(memref)?, operand(tensor)?)),
            (None, &[tensor]) => Some((operand(self.0.loads?)?, tensor)),
            _ => None,
        }
    }

    fn fits(&self, ir: &Ir, op: Op) -> bool {
        let Some((memref, tensor)) = self.ends(ir, op) else { return false };
        let (memref, tensor) = (memref.ty(ir), tensor.ty(ir));
        let storage = op.operand_types(ir).chain(op.result_types(ir)).filter(|&ty| super::keys::is_storage(ty));
        let is_alike = memref.is_shape_compatible(tensor) && memref.element() == tensor.element();
        let has_ranks = memref.rank().is_some() && tensor.rank().is_some();
        memref.is_memref()
            && tensor.is_tensor()
            && is_alike
            && has_ranks
            && storage.count() == 2
            && op.regions(ir).is_empty()
    }
}

impl Description for Bridge {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        let problem =
            "it must have one ranked memref and one tensor of the same shape and elements, and nothing else to give";
        if self.fits(ir, op) { Ok(()) } else { Err(super::fit::misfit(&self.0, ir, op, problem)) }
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        let kind = if self.0.stores.is_some() { EffectKind::Write } else { EffectKind::Read };
        Some([Effect::new(kind, self.ends(ir, op)?.0)].into_iter().collect())
    }
}

impl Bufferizable for Bridge {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn allocates(&self, _: Value, _: &Ir) -> bool {
        !self.0.restrict
    }

    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        !self.0.restrict
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        let Some((memref, _)) = self.ends(ir, value.owner(ir)) else { return Ok(None) };
        let ty = cast_buffer_type(memref.ty(ir), value.ty(ir));
        Ok(Some(if self.0.restrict { ty } else { identity_buffer_type(ty, ty.memory_space()) }))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (memref, tensor) = self.ends(rw, op).expect("the op has been verified");
        if self.0.stores.is_some() {
            let source = rw.buffer_of(tensor)?;
            rw.copy(source, memref)?;
            rw.erase(op);
            return Ok(());
        }
        let ty = cast_buffer_type(memref.ty(rw), tensor.ty(rw));
        let shaped = rw.cast(memref, ty);
        // Without a promise, the program may write to the memref while the tensor is still needed.
        let buffer = if self.0.restrict { shaped } else { rw.duplicate(shaped)? };
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}
