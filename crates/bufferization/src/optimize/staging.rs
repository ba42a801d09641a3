//! `--remove-staging-buffers`: ops work on outside memory itself, rather than on a private copy of it.
//!
//! Each rewrite needs a [private](super::accesses) buffer, a `memref.copy` of all of it in its own block, and one memory
//! space. Then:
//! - **Copied out last.** It is replaced by the copy's target, if nothing else touches that in the meantime. It may start as
//!   a copy of that same target. No two elements of the target may be one place, or a write to one would change the other.
//! - **Copied in first.** Reads go to the copy's source, if nothing writes to that in the meantime. They end with the last
//!   use, or with an op that overwrites the whole buffer.
//!
//! A copy also goes if the next access to its target overwrites all of it.
//!
//! **Cost:** O(log n) for each use of a buffer, and each op is walked once for each of the first few regions around it.

use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{Function, Indexing};
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Block, Budget, DYNAMIC, Ir, Op, Result, Type, Use, Value};

use super::accesses::{Accesses, writes};
use super::self_copies::erase_copy;
use crate::names::name;

/// Blocks inside more ops than this are left alone.
const NESTING: Budget = Budget::new("ops around a staging buffer", 16);

pub(super) struct RemoveStagingBuffers;

impl Pass for RemoveStagingBuffers {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let is_shallow = |op: &Op| std::iter::successors(Some(*op), |it| it.parent(ir)).nth(NESTING.limit()).is_none();
        let ops = Function::definitions(ir, roots).into_iter().flat_map(|function| function.0.walk(ir));
        let copies = ops.filter(|op| op.is::<memref::CopyOp>(ir)).filter(is_shallow);
        let mut blocks: Vec<Block> = copies.filter_map(|copy| copy.block(ir)).collect();
        blocks.sort_unstable();
        blocks.dedup();
        for block in blocks {
            cx.count("copies removed", clean_block(ir, block));
        }
        Ok(())
    }
}

fn clean_block(ir: &mut Ir, block: Block) -> u64 {
    let mut accesses = Accesses::of(ir, block);
    let is_copy = |ir: &Ir, op: Op| !op.is_erased(ir) && op.is::<memref::CopyOp>(ir);
    let copies: Vec<usize> = (0..accesses.ops.len()).filter(|&place| is_copy(ir, accesses.ops[place])).collect();
    let allocations = accesses.ops.iter().filter(|op| op.is::<memref::Alloc>(ir)).map(|op| op.result(ir, 0));
    for buffer in allocations.filter(|&buffer| accesses.is_private(buffer)).collect::<Vec<_>>() {
        if work_in_target(ir, &mut accesses, buffer).is_none() && read_from_source(ir, &mut accesses, buffer).is_some()
        {
            work_in_target(ir, &mut accesses, buffer);
        }
        if buffer.is_unused(ir) {
            tracing::trace!(buffer = name(ir, buffer), "not staged");
            ir.erase(buffer.owner(ir));
        }
    }
    for &place in &copies {
        if is_copy(ir, accesses.ops[place]) && is_overwritten_next(ir, &accesses, place) {
            erase_copy(ir, accesses.ops[place]);
        }
    }
    copies.iter().filter(|&&place| accesses.ops[place].is_erased(ir)).count() as u64
}

/// The uses of a private buffer with their places, in order.
fn uses_in_order(ir: &Ir, accesses: &Accesses, buffer: Value) -> Vec<(usize, Use)> {
    let placed = |slot| (accesses.place_of(ir, slot).expect("the buffer is private"), slot);
    let mut uses: Vec<(usize, Use)> = buffer.uses(ir).map(placed).collect();
    uses.sort_by_key(|&(place, _)| place);
    uses
}

/// The other buffer of a copy in the block itself, if `slot` is its operand at `position` and that buffer could stand in.
fn other_end(ir: &Ir, accesses: &Accesses, (place, slot): (usize, Use), position: usize) -> Option<Value> {
    let copy = Some(slot.owner(ir)).filter(|&op| op == accesses.ops[place] && op.is::<memref::CopyOp>(ir))?;
    let (own, other) = (slot.get(ir).ty(ir), copy.operand(ir, 1 - position));
    let is_alike = own.shape() == other.ty(ir).shape() && own.memory_space() == other.ty(ir).memory_space();
    // Copies between two buffers of the program's own are for the tensor passes to avoid.
    let is_outside = !other.defining_op(ir).is_some_and(|op| op.is::<memref::Alloc>(ir));
    (slot.position(ir) == position && is_alike && is_outside && other.ty(ir).strides_and_offset().is_some())
        .then_some(other)
}

/// Whether the op of `slot` writes all of that buffer, and depends on it at most through its inputs.
fn overwrites(ir: &Ir, slot: Use) -> bool {
    let (op, buffer) = (slot.owner(ir), slot.get(ir));
    if let Some(model) = op.model::<dyn Indexing>(ir) {
        let reads_in_body = op.walk(ir).skip(1).any(|inner| inner.operand_types(ir).any(|ty| ty.is_memref()));
        return !reads_in_body && model.overwrites(ir, slot);
    }
    let has_one_element = buffer.ty(ir).shape().is_some_and(|shape| shape.iter().all(|&size| size == 1));
    let is_whole = op.is::<memref::CopyOp>(ir) || (op.is::<memref::Store>(ir) && has_one_element);
    is_whole && writes(ir, slot) && op.operand(ir, 0) != buffer
}

/// Whether the layout of `ty` is sure to give each element a place of its own: each stride steps over all smaller ones.
fn has_distinct_elements(ty: Type) -> bool {
    if ty.has_identity_layout() {
        return true;
    }
    let Some((strides, _)) = ty.strides_and_offset() else { return false };
    let dimensions = strides.iter().copied().zip(ty.dims().iter().copied());
    let mut dimensions: Vec<(i64, i64)> = dimensions.filter(|&(_, size)| size != 1).collect();
    dimensions.sort_unstable();
    // How many places the dimensions so far reach over, if that is known.
    let mut reach = Some(1);
    for (stride, size) in dimensions {
        if stride == DYNAMIC || reach.is_none_or(|reach| stride < reach) {
            return false;
        }
        reach = stride.checked_mul(size).filter(|_| size > 0);
    }
    true
}

fn work_in_target(ir: &mut Ir, accesses: &mut Accesses, buffer: Value) -> Option<()> {
    let uses = uses_in_order(ir, accesses, buffer);
    let (&(first, start), &(last, end)) = (uses.first()?, uses.last()?);
    let target = other_end(ir, accesses, (last, end), 0).filter(|target| has_distinct_elements(target.ty(ir)))?;
    let is_round_trip = other_end(ir, accesses, (first, start), 1) == Some(target);
    let between = [first + usize::from(is_round_trip), last - 1];
    if first == last
        || !accesses.exists_at(ir, target, first)
        || accesses.first_touch(ir, target, between, false).is_some()
    {
        return None;
    }
    for &(place, slot) in &uses {
        accesses.add(ir, Some(target), place, writes(ir, slot));
    }
    ir.replace_uses(buffer, target);
    ir.erase(accesses.ops[last]);
    if is_round_trip {
        ir.erase(accesses.ops[first]);
    }
    Some(())
}

fn read_from_source(ir: &mut Ir, accesses: &mut Accesses, buffer: Value) -> Option<()> {
    let uses = uses_in_order(ir, accesses, buffer);
    let (&(first, start), later) = uses.split_first()?;
    let source = other_end(ir, accesses, (first, start), 1)?;
    let last = match later.iter().find(|&&(_, slot)| writes(ir, slot)) {
        Some(&(place, slot)) if slot.owner(ir) == accesses.ops[place] && overwrites(ir, slot) => place,
        Some(_) => return None,
        None => later.last()?.0,
    };
    if accesses.first_touch(ir, source, [first + 1, last], true).is_some() {
        return None;
    }
    for &(place, slot) in later.iter().filter(|&&(place, _)| place <= last) {
        if !writes(ir, slot) {
            accesses.add(ir, Some(source), place, false);
            ir.set_operand(slot, source);
        }
    }
    ir.erase(accesses.ops[first]);
    Some(())
}

/// Whether the first op that may touch the target of the copy at `place` replaces all of it, and touches nothing else.
fn is_overwritten_next(ir: &Ir, accesses: &Accesses, place: usize) -> bool {
    let target = accesses.ops[place].operand(ir, 1);
    let rest = [place + 1, accesses.ops.len()];
    let next = accesses.first_touch(ir, target, rest, false).filter(|_| !accesses.is_private(target));
    let Some(next) = next.map(|next| accesses.ops[next]).filter(|next| !next.is_erased(ir)) else { return false };
    let mut buffers = next.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_memref());
    matches!((buffers.next(), buffers.next()), (Some(slot), None) if slot.get(ir) == target && overwrites(ir, slot))
}
