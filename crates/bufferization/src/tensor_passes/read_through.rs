//! `--read-through-rearrangements`: a transpose, broadcast or copy is not made if all that use it can read its
//! source through their indexing maps instead.
//!
//! The readers must be in its block, so that a layout that was prepared outside a loop stays.
//!
//! **Cost:** at most [`MAX_USES`] uses are looked at for each op.

use smallvec::SmallVec;
use tenbuf_dialect_bufferization::{Indexing, Rearrangement};
use tenbuf_ir::{AffineMap, Ir, Op, Use, Value};

use super::edit::erase_if_unused;
use super::usage::Usage;

const MAX_USES: usize = 32;

/// How deep an index expression may grow.
const MAX_DEPTH: usize = 8;

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.destinations(ir).len() == 1 && rearrangement(ir, op).is_some()
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    // The last goes first, so that of two in a row the first then meets the readers of the second.
    usage.ops().iter().rev().filter(|&&op| !op.is_erased(ir) && remove(ir, usage, op).is_some()).count() as u64
}

fn rearrangement(ir: &Ir, op: Op) -> Option<(Use, AffineMap)> {
    op.model::<dyn Rearrangement>(ir)?.source(ir, op)
}

fn remove(ir: &mut Ir, usage: &Usage, op: Op) -> Option<()> {
    let result = *op.results(ir).first().filter(|_| op.destinations(ir).len() == 1)?;
    let (slot, map) = rearrangement(ir, op)?;
    let source = slot.get(ir);
    if usage.is_pinned(source) || usage.is_pinned(result) {
        return None;
    }
    let readers = readers(ir, result, map)?;
    // Reading the source later must not come between it and an op that would overwrite it.
    let uses = usage.uses(source);
    let is_spared = |reader: Op| match uses.first_taker {
        Some(taker) => !taker.is_erased(ir) && taker.block(ir) == reader.block(ir) && reader.is_before(ir, taker),
        None => true,
    };
    let is_able = |&(slot, map): &(Use, AffineMap)| {
        let reader = slot.owner(ir);
        let is_once =
            readers.iter().filter(|(other, _)| other.owner(ir) == reader).all(|it| it.0.get(ir) == slot.get(ir));
        is_once
            && reader.block(ir) == op.block(ir)
            && is_spared(reader)
            && reader.model::<dyn Indexing>(ir).is_some_and(|model| model.can_read_through(ir, slot, source, map))
    };
    if (uses.takers > 0 && uses.leaves_block) || !readers.iter().all(is_able) {
        return None;
    }
    for (slot, map) in readers {
        let old = slot.get(ir);
        slot.owner(ir).model::<dyn Indexing>(ir)?.read_through(ir, slot, source, map);
        erase_if_unused(ir, old);
    }
    Some(())
}

/// The uses of `tensor` and of its reshapes, each with the map from its indices to those that `map` gives.
fn readers(ir: &Ir, tensor: Value, map: AffineMap) -> Option<SmallVec<[(Use, AffineMap); 4]>> {
    let (mut pending, mut found, mut seen) = (vec![(tensor, map)], SmallVec::new(), 0);
    while let Some((tensor, map)) = pending.pop() {
        for slot in tensor.uses(ir) {
            seen += 1;
            if seen > MAX_USES || map.results().iter().any(|expr| expr.depth() > MAX_DEPTH) {
                return None;
            }
            let user = slot.owner(ir);
            match rearrangement(ir, user).filter(|&(source, _)| source == slot && user.destinations(ir).len() == 0) {
                Some((_, inner)) => pending.push((user.result(ir, 0), map.compose(inner))),
                None => found.push((slot, map)),
            }
        }
    }
    Some(found).filter(|found| !found.is_empty())
}
