//! What structured ops do to memory.

use tenbuf_ir::interfaces::{Effect, EffectKind, Effects};
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Ir, Op};

use crate::Structured;

/// On buffers, an op reads what its payload uses and writes its outputs. On tensors it has no effect of its own.
pub(crate) struct StructuredEffects;

impl Effects for StructuredEffects {
    fn effects(&self, ir: &Ir, op: Op) -> SmallVec<[Effect; 4]> {
        let (view, mut effects) = (Structured::known(ir, op), SmallVec::new());
        for operand in op.slots(ir).filter(|operand| operand.get(ir).ty(ir).is_memref()) {
            if view.reads(ir, operand) {
                effects.push(Effect::new(EffectKind::Read, operand.get(ir)));
            }
            if view.is_output(ir, operand) {
                effects.push(Effect::new(EffectKind::Write, operand.get(ir)));
            }
        }
        effects
    }
}
