//! `--hoist-tensor-reads`: a small read of a tensor moves above the op that overwrites it, which then needs no copy.
//!
//! The read then runs earlier than the program ran it, with all that it depends on. So:
//! - it stays in its block, or it would run where it did not;
//! - it passes an op that may stop the program only if it needs no check, or it could read out of bounds;
//! - none of its tensors is pinned, or it could see a buffer before the program has written it.
//!
//! It pays only if its result is small, since that is now held for longer.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{Block, Ir, Op, Type, Use, Value};

use super::edit::{late_definitions, move_before, tensor_slots};
use super::usage::{Role, Usage};
use crate::names::Located;
use crate::stops::{Stops, needs_no_check};

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    // The first op of each block that writes to each base.
    let mut writers = HashMap::<(Option<Block>, Value), Op>::new();
    let mut stops = Stops::default();
    let mut changed = 0;
    for &op in usage.ops() {
        let block = op.block(ir);
        let mut earlier_writer = None;
        for slot in tensor_slots(ir, op) {
            let tensor = slot.get(ir);
            let key = (block, usage.base(tensor));
            match usage.role(ir, slot) {
                Role::Take if usage.uses(tensor).readers > 0 && !op.has(ir, Trait::Terminator) => {
                    writers.entry(key).or_insert(op);
                }
                Role::Read if earlier_writer.is_none() && usage.uses(tensor).takers > 0 => {
                    let pays = |&writer: &Op| writer != op && is_small(ir, op, tensor.ty(ir));
                    earlier_writer = writers.get(&key).copied().filter(pays);
                }
                _ => {}
            }
        }
        if let Some(writer) = earlier_writer {
            changed += u64::from(hoist(ir, usage, &mut stops, op, writer));
        }
    }
    changed
}

/// Whether the results of `op` are much smaller than the tensor that it reads, or have a lower rank.
fn is_small(ir: &Ir, op: Op, read: Type) -> bool {
    let is_smaller = |ty: Type| match (ty.element_count(), read.element_count()) {
        (Some(made), Some(read)) => made.saturating_mul(2) <= read,
        _ => ty.rank() < read.rank(),
    };
    op.results(ir).len() == 1 && op.result_types(ir).all(|ty| !ty.is_tensor() || is_smaller(ty))
}

/// Moves `read` before `writer`, and says whether it did.
fn hoist(ir: &mut Ir, usage: &Usage, stops: &mut Stops, read: Op, writer: Op) -> bool {
    let Some(late) = late_definitions(ir, read.results(ir), writer, |op| may_move(ir, usage, op)) else { return false };
    if late.is_empty() {
        return false;
    }
    if !late.iter().all(|&op| needs_no_check(ir, op)) && stops.lie_between(ir, writer, read) {
        return false;
    }
    tracing::trace!(read = %Located(ir, read), above = %Located(ir, writer), "hoisted");
    move_before(ir, &late, writer);
    true
}

fn may_move(ir: &Ir, usage: &Usage, op: Op) -> bool {
    // A body may read outer tensors too.
    let reads_pinned = op.walk(ir).flat_map(|inner| inner.operands(ir)).any(|&value| usage.is_pinned(value));
    // A write of its own that came before some other use would only move the copy there.
    let is_in_the_way = |slot: Use| {
        let uses = usage.uses(slot.get(ir));
        usage.role(ir, slot) == Role::Take && (uses.readers > 0 || uses.takers != 1)
    };
    !reads_pinned && !tensor_slots(ir, op).any(is_in_the_way)
}
