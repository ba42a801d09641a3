//! The edits that the passes share: moving definitions up, and erasing those that are no longer used.

use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Budget, InsertPoint, Ir, Op, Use, Value};

/// How many ops, with those inside them, may move up for one rewrite: the arithmetic of a window, and a fill or two.
const MOVED_OPS: Budget = Budget::new("ops that move for one rewrite", 48);

/// The ops that must move up before `anchor` for `needed` to exist there, in order. Each must be pure and pass
/// `may_move`. `needed` must exist at some later op of the anchor's block.
pub(super) fn late_definitions(
    ir: &Ir,
    needed: &[Value],
    anchor: Op,
    may_move: impl Fn(Op) -> bool,
) -> Option<SmallVec<[Op; 8]>> {
    let most = MOVED_OPS.limit();
    let mut pending = SmallVec::<[Value; 16]>::from(needed);
    let mut late = SmallVec::<[Op; 8]>::new();
    let mut moved = 0;
    while let Some(value) = pending.pop() {
        let is_late = |op: &Op| op.block(ir) == anchor.block(ir) && !op.is_before(ir, anchor) && !late.contains(op);
        let Some(op) = value.defining_op(ir).filter(is_late) else { continue };
        if op == anchor || !may_move(op) {
            return None;
        }
        for inner in op.walk(ir) {
            moved += 1;
            if moved > most || inner.operands(ir).len() > most {
                return None;
            }
            pending.extend_from_slice(inner.operands(ir));
        }
        if !op.is_pure(ir) {
            return None;
        }
        late.push(op);
    }
    late.sort_by(|&left, &right| right.is_before(ir, left).cmp(&left.is_before(ir, right)));
    Some(late)
}

/// Moves `ops` before `anchor`, in order.
pub(super) fn move_before(ir: &mut Ir, ops: &[Op], anchor: Op) {
    for &op in ops {
        ir.place(op, InsertPoint::Before(anchor));
    }
}

/// The op before which what `op` needs can be built: `op`, or the terminator that holds it.
pub(super) fn anchor_of(ir: &Ir, op: Op) -> Op {
    op.parent(ir).filter(|parent| parent.has(ir, Trait::Terminator)).unwrap_or(op)
}

/// The operands of `op` that are tensors.
pub(super) fn tensor_slots(ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
    op.slots(ir).filter(move |slot| slot.get(ir).ty(ir).is_tensor())
}

/// Erases the definition of `value` if nothing uses it, and so on for its operands.
pub(crate) fn erase_if_unused(ir: &mut Ir, value: Value) {
    let mut pending: SmallVec<[Op; 8]> = value.defining_op(ir).into_iter().collect();
    while let Some(op) = pending.pop() {
        if !op.is_erased(ir) && op.results(ir).len() == 1 && op.is_unused(ir) && op.is_pure(ir) {
            pending.extend(op.operands(ir).iter().filter_map(|operand| operand.defining_op(ir)));
            ir.erase(op);
        }
    }
}

/// Makes `slot` use `value`, and erases what only served its old one.
pub(super) fn redirect(ir: &mut Ir, slot: Use, value: Value) {
    let old = slot.get(ir);
    ir.set_operand(slot, value);
    erase_if_unused(ir, old);
}
