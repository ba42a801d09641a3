//! `--read-through-rearrangements`: a transpose, broadcast or copy is not made if all that use it can read its
//! source through their indexing maps instead.
//!
//! The source is then read later than the program read it, so it must not be pinned: a store could come in between.
//! Nor may the result be, whose buffer the program would miss.
//!
//! To pay, the readers must be in its block, so that a layout that was prepared outside a loop stays; and before any op
//! that overwrites the source, which would need a copy in place of the one that is saved.

use smallvec::SmallVec;
use tenbuf_ir::interfaces::{Indexing, Rearrangement};
use tenbuf_ir::{AffineMap, Budget, Ir, Op, Use, Value};

use super::edit::erase_if_unused;
use super::usage::Usage;
use crate::names::Located;

/// How many uses of one rearranged tensor are looked at. With more readers, making it once is likely the faster way.
const USES: Budget = Budget::new("readers of a rearranged tensor", 32);

/// How deep an index expression may grow before computing it costs more than the temporary.
const MAX_DEPTH: usize = 8;

/// An operand, and the map from its indices to those of the tensor that it could read instead.
#[derive(Clone, Copy)]
struct Reader {
    slot: Use,
    map: AffineMap,
}

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.destinations(ir).len() == 1 && rearrangement(ir, op).is_some()
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut removed = 0;
    // The last goes first, so that of two in a row the first then meets the readers of the second.
    for &op in usage.ops().iter().rev() {
        if op.is_erased(ir) {
            continue;
        }
        let Some((source, readers)) = removable(ir, usage, op) else { continue };
        tracing::trace!(op = %Located(ir, op), readers = readers.len(), "read through");
        for Reader { slot, map } in readers {
            let old = slot.get(ir);
            let model = slot.owner(ir).model::<dyn Indexing>(ir).expect("it said that it can read through");
            model.read_through(ir, slot, source, map);
            erase_if_unused(ir, old);
        }
        removed += 1;
    }
    removed
}

fn rearrangement(ir: &Ir, op: Op) -> Option<(Use, AffineMap)> {
    op.model::<dyn Rearrangement>(ir)?.source(ir, op)
}

/// The source of `op` and the readers of its result, if all of those can read the source instead.
fn removable(ir: &Ir, usage: &Usage, op: Op) -> Option<(Value, SmallVec<[Reader; 4]>)> {
    // An op without a destination makes only a view.
    let result = *op.results(ir).first().filter(|_| op.destinations(ir).len() == 1)?;
    let (slot, map) = rearrangement(ir, op)?;
    let source = slot.get(ir);
    if usage.is_pinned(source) || usage.is_pinned(result) {
        return None;
    }
    let uses = usage.uses(source);
    if uses.takers > 0 && uses.leaves_block {
        return None;
    }
    let readers = readers(ir, result, map)?;
    let is_able = |&Reader { slot, map }: &Reader| {
        let reader = slot.owner(ir);
        // The model judges each operand alone, so two different views in one op could each rely on the other.
        let has_one_view = readers.iter().all(|it| it.slot.owner(ir) != reader || it.slot.get(ir) == slot.get(ir));
        let is_before =
            |taker: Op| !taker.is_erased(ir) && taker.block(ir) == reader.block(ir) && reader.is_before(ir, taker);
        has_one_view
            && reader.block(ir) == op.block(ir)
            && uses.first_taker.is_none_or(is_before)
            && reader.model::<dyn Indexing>(ir).is_some_and(|model| model.can_read_through(ir, slot, source, map))
    };
    readers.iter().all(is_able).then_some((source, readers))
}

/// The uses of `tensor` and of its reshapes, each with the map from its indices to those that `map` gives.
fn readers(ir: &Ir, tensor: Value, map: AffineMap) -> Option<SmallVec<[Reader; 4]>> {
    let mut found = SmallVec::new();
    let mut budget = USES.limit();
    let mut pending = vec![(tensor, map)];
    while let Some((tensor, map)) = pending.pop() {
        for slot in tensor.uses(ir) {
            budget = budget.checked_sub(1)?;
            if map.results().iter().any(|expr| expr.depth() > MAX_DEPTH) {
                return None;
            }
            let user = slot.owner(ir);
            match rearrangement(ir, user) {
                Some((source, inner)) if source == slot && user.destinations(ir).len() == 0 => {
                    pending.push((user.result(ir, 0), map.compose(inner)))
                }
                _ => found.push(Reader { slot, map }),
            }
        }
    }
    (!found.is_empty()).then_some(found)
}
