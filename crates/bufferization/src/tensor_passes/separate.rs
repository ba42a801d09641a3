//! `--separate-reshapes`: no op writes to a reshaped view of a buffer. It writes to a buffer of its own.
//!
//! MLIR's `--affine-loop-fusion` takes two memrefs to be apart even if one is a view of the other, and so reorders a write
//! through one with a write through the other.

use tenbuf_dialect_bufferization::AllocTensor;
use tenbuf_ir::bufferize::{Access, Relation};
use tenbuf_ir::interfaces::Tensors;
use tenbuf_ir::{Builder, Ir};

use super::edit::{anchor_of, redirect, tensor_slots};
use super::usage::Usage;

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut changed = 0;
    for &op in usage.ops() {
        if op.is_erased(ir) {
            continue;
        }
        for slot in tensor_slots(ir, op).collect::<Vec<_>>() {
            let (tensor, access) = (slot.get(ir), usage.access(ir, slot));
            // From the tensor back to the value that got its contents.
            let is_view = |view: &tenbuf_ir::Value| *view != usage.base(tensor);
            let steps = std::iter::successors(usage.source(ir, tensor).filter(|_| is_view(&tensor)), |(source, _)| {
                usage.source(ir, Some(source.get(ir)).filter(is_view)?)
            });
            let is_reshape = { steps }.any(|(_, relation)| relation == Relation::Reshaped);
            if !access.writes() || !is_reshape || usage.is_pinned(tensor) || tensor.ty(ir).rank().is_none() {
                continue;
            }
            let (anchor, ty) = (anchor_of(ir, op), tensor.ty(ir));
            let b = &mut Builder::before(ir, anchor);
            let own = match Tensors::builder().filter(|_| access == Access::Write) {
                Some(tensors) => tensors.empty_like(b, tensor),
                None => AllocTensor::draft(&[], Some(tensor), None).returning(ty).value(b),
            };
            redirect(ir, slot, own);
            changed += 1;
        }
    }
    changed
}
