//! `--bound-loop-allocations`: a temporary in a loop whose sizes have small bounds, as a tile's have, becomes a view of
//! a static buffer. `--plan-memory` can then take that out of the loop.

use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization::Tensors;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Builder, Ir, Mixed, Op, Result, Type};

use crate::plan::element_bytes;

/// A bound may be far above the true size, so a larger one is not trusted.
const MAX_BYTES: u64 = 256 << 10;

/// How many ops around an allocation are searched for a loop.
const REACH: usize = 8;

pub(super) struct BoundLoopAllocations;

impl Pass for BoundLoopAllocations {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let frees: Vec<Op> =
            roots.iter().flat_map(|root| root.walk(ir)).filter(|op| op.is::<memref::Dealloc>(ir)).collect();
        cx.count("bounded", frees.into_iter().filter_map(|free| bound(ir, free)).count() as u64);
        Ok(())
    }
}

fn bound(ir: &mut Ir, free: Op) -> Option<()> {
    let (buffer, tensors) = (free.operand(ir, 0), Tensors::builder()?);
    let (alloc, ty) = (buffer.defined_by::<memref::Alloc>(ir)?, buffer.ty(ir));
    let is_loop = |op: Op| op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, op));
    let is_plain =
        ty.layout().is_none() && !ty.has_static_shape() && alloc.0.discardable_attrs(ir).entries().is_empty();
    if !is_plain || alloc.0.block(ir) != free.block(ir) || !free.ancestors(ir).take(REACH).any(is_loop) {
        return None;
    }
    let sizes = alloc.dynamic_sizes(ir).to_vec();
    let mut bounds = Mixed::list(ty.dims(), &sizes).into_iter().map(|size| tensors.upper_bound(ir, size));
    let element = element_bytes(ty.element())?;
    let bytes = bounds.try_fold(element, |bytes, bound| bytes.checked_mul(bound?.try_into().ok()?))?;
    if bytes > MAX_BYTES {
        return None;
    }
    let asked = alloc.0.attr(ir, "alignment").and_then(Attr::as_int).unwrap_or(1);
    let b = &mut Builder::before(ir, alloc.0);
    let raw = Type::memref(&[bytes as i64], Type::i8(), None, ty.memory_space());
    let raw = memref::alloc(b, raw, &[], Some(asked.max(element.next_power_of_two() as i64)));
    let start = arith::index(b, 0);
    let (view, slot) = (memref::View::draft(raw, start, &sizes).returning(ty).value(b), free.slot(b, 0));
    b.set_operand(slot, raw);
    b.replace(alloc.0, &[view]);
    Some(())
}
