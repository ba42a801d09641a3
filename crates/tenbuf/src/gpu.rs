//! What the memory ops of MLIR's `gpu` dialect do, so that deallocation can work around them. They have the generic
//! form only, and a user's description of one wins.

use tenbuf_ir::bufferize::{BufferRewriter, Bufferizable};
use tenbuf_ir::interfaces::{Effect, EffectKind};
use tenbuf_ir::registry::{Description, StockDescription};
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Ir, Op, Result, inventory};

/// What an op does to each of its memref operands, in order.
struct MemoryOp(&'static [EffectKind]);

// Device memory is freed by `gpu.dealloc`, which is the program's to call. So the result of `gpu.alloc` is not described
// as an allocation, and deallocation takes it for someone else's buffer.
inventory::submit! { StockDescription::new("gpu.alloc", &MemoryOp(&[])) }
inventory::submit! { StockDescription::new("gpu.dealloc", &MemoryOp(&[EffectKind::Write])) }
inventory::submit! { StockDescription::new("gpu.memcpy", &MemoryOp(&[EffectKind::Write, EffectKind::Read])) }
inventory::submit! { StockDescription::new("gpu.memset", &MemoryOp(&[EffectKind::Write])) }

impl Description for MemoryOp {
    fn verify(&self, _: &Ir, _: Op) -> Result<()> {
        Ok(())
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        // With a token it goes on after it has returned, and nothing here says until when.
        let is_asynchronous = op.result_types(ir).any(|ty| !ty.is_memref());
        let buffers: Vec<_> = op.operands(ir).iter().copied().filter(|operand| operand.ty(ir).is_memref()).collect();
        if is_asynchronous || buffers.len() != self.0.len() || !op.regions(ir).is_empty() {
            return None;
        }
        // The effect on the device keeps the op from being removed or merged with another.
        let on_device = Effect::new(EffectKind::Write, None);
        Some(self.0.iter().zip(buffers).map(|(&kind, buffer)| Effect::new(kind, buffer)).chain([on_device]).collect())
    }
}

impl Bufferizable for MemoryOp {
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        Err(op.error(rw, "takes buffers, not tensors"))
    }
}
