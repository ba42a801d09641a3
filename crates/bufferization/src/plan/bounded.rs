//! `--bound-loop-allocations`: a temporary in a loop whose sizes have small bounds, as a tile's have, becomes a view of
//! a static buffer. `--plan-memory` can then take that out of the loop.
//!
//! The view has no free of its own, so the buffer must be freed by name, in its own block, and nowhere else.

use tenbuf_buffers::Facts;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{RegionFlow, Tensors};
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Budget, Builder, DataLayout, Ir, Mixed, Op, Result, Type};

use super::arena::is_narrower_than_byte;

/// A bound may be far above the true size, so a larger one is not trusted.
const MAX_BYTES: u64 = 256 << 10;

/// How many ops around an allocation are searched for a loop. Tiled code has a branch or two in between.
const ENCLOSING_OPS: Budget = Budget::new("ops around a tile's temporary", 8);

pub(super) struct BoundLoopAllocations;

impl Pass for BoundLoopAllocations {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let all = roots.iter().flat_map(|root| root.walk(ir));
        let frees: Vec<Op> = all.filter(|op| op.is::<memref::Dealloc>(ir)).collect();
        let mut bounded = 0;
        for free in frees {
            if let Some(alloc) = loop_temporary(ir, free)
                && let Some(bytes) = bound_in_bytes(ir, alloc)
            {
                replace_by_view(ir, alloc, free, bytes);
                bounded += 1;
            }
        }
        cx.count("bounded", bounded);
        Ok(())
    }
}

/// The allocation of dynamic size that `free` ends, if the two are a pair in a loop.
fn loop_temporary(ir: &Ir, free: Op) -> Option<memref::Alloc> {
    let buffer = free.operand(ir, 0);
    let alloc = buffer.defined_by::<memref::Alloc>(ir)?;
    let ty = buffer.ty(ir);
    let is_plain = ty.layout().is_none() && alloc.0.discardable_attrs(ir).is_empty();
    if !is_plain || ty.has_static_shape() || is_narrower_than_byte(ty.element()) || alloc.0.block(ir) != free.block(ir)
    {
        return None;
    }
    let is_loop = |op: Op| op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, op));
    let has_other_free = buffer.users(ir).any(|user| user != free && Facts::of(ir, user).only_frees());
    (free.ancestors(ir).take(ENCLOSING_OPS.limit()).any(is_loop) && !has_other_free).then_some(alloc)
}

fn bound_in_bytes(ir: &Ir, alloc: memref::Alloc) -> Option<u64> {
    let ty = alloc.memref(ir).ty(ir);
    let mut bytes = DataLayout::at(ir, alloc.0).element_bytes(ty.element())?;
    for size in Mixed::list(ty.dims(), alloc.dynamic_sizes(ir)) {
        let bound = Tensors::builder()?.upper_bound(ir, size)?;
        bytes = bytes.checked_mul(bound.try_into().ok()?)?;
    }
    (bytes <= MAX_BYTES).then_some(bytes)
}

fn replace_by_view(ir: &mut Ir, alloc: memref::Alloc, free: Op, bytes: u64) {
    let ty = alloc.memref(ir).ty(ir);
    let sizes = alloc.dynamic_sizes(ir).to_vec();
    let asked = alloc.0.attr(ir, "alignment").and_then(Attr::as_int).unwrap_or(1);
    let natural = DataLayout::at(ir, alloc.0).element_bytes(ty.element()).map_or(1, u64::next_power_of_two);
    let b = &mut Builder::before(ir, alloc.0);
    let raw_type = Type::memref(&[bytes as i64], Type::i8(), None, ty.memory_space());
    let raw = memref::alloc(b, raw_type, &[], Some(asked.max(natural as i64)));
    let start = arith::index(b, 0);
    let view = memref::View::draft(raw, start, &sizes).returning(ty).value(b);
    b.set_operands(free, &[raw]);
    b.replace(alloc.0, &[view]);
}
