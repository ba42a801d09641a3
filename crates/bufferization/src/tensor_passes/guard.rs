//! `--guard-tensor-updates`: an update whose result a condition may drop runs only if it is kept.
//!
//! A choice between a tensor and its updated self needs both at once, and so a copy. Inside a branch the update can be in
//! place. The ops of the update then run later, or not at all, so each must:
//! - have no effect and no pinned tensor;
//! - be in the block of the choice, and serve nothing but the next of them.
//!
//! To pay, none may read a tensor other than the old one that some op overwrites.

use tenbuf_dialect_scf as scf;
use tenbuf_ir::interfaces::Deallocation;
use tenbuf_ir::{Builder, InsertPoint, Ir, Op, Type, Use, Value};

use super::usage::{Usage, is_empty};

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.result_types(ir).any(Type::is_tensor) && (op.is::<scf::If>(ir) || selection(ir, op).is_some())
}

/// The condition and the two operands of a select between whole tensors.
fn selection(ir: &Ir, op: Op) -> Option<[Value; 3]> {
    op.model::<dyn Deallocation>(ir)?.choice(ir, op).filter(|[condition, ..]| condition.ty(ir) == Type::i1())
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut changed = 0;
    for op in usage.ops().iter().copied().filter(|&op| concerns(ir, op)).collect::<Vec<_>>() {
        changed += match selection(ir, op) {
            Some(operands) => u64::from(guard_select(ir, usage, op, operands)),
            None => sink_into_arms(ir, usage, op),
        };
    }
    changed
}

fn guard_select(ir: &mut Ir, usage: &Usage, select: Op, [condition, first, second]: [Value; 3]) -> bool {
    let found = [(0, first, second), (1, second, first)]
        .into_iter()
        .find_map(|(arm, new, old)| Some((arm, update_between(ir, usage, old, new, select)?)));
    let Some((arm, update)) = found.filter(|_| !usage.is_pinned(select.result(ir, 0))) else { return false };
    let ty = first.ty(ir);
    let branch = scf::if_else(&mut Builder::before(ir, select), condition, &[ty], |_| vec![first], |_| vec![second]);
    move_into(ir, &update, branch, arm);
    let result = branch.result(ir, 0);
    ir.replace(select, &[result]);
    true
}

fn sink_into_arms(ir: &mut Ir, usage: &Usage, branch: Op) -> u64 {
    let yielded =
        |ir: &Ir, arm: usize, position: usize| -> Use { branch.entry(ir, arm).terminator(ir).slot(ir, position) };
    let mut changed = 0;
    for (position, arm) in (0..branch.results(ir).len()).flat_map(|position| [(position, 0), (position, 1)]) {
        let (new, old) = (yielded(ir, arm, position).get(ir), yielded(ir, 1 - arm, position).get(ir));
        if let Some(update) = update_between(ir, usage, old, new, branch) {
            move_into(ir, &update, branch, arm);
            changed += 1;
        }
    }
    changed
}

/// Moves `ops`, of which the last comes first, before the terminator of an arm of `branch`.
fn move_into(ir: &mut Ir, ops: &[Op], branch: Op, arm: usize) {
    let end = branch.entry(ir, arm).terminator(ir);
    ops.iter().rev().for_each(|&op| ir.place(op, InsertPoint::Before(end)));
}

/// The ops that make `new` of `old`, the last first, if they can all run at `choice`.
fn update_between(ir: &Ir, usage: &Usage, old: Value, new: Value, choice: Op) -> Option<Vec<Op>> {
    let can_be_read_later = |value: Value| {
        let is_safe = || {
            value == old || is_empty(ir, value) || usage.base(value) == usage.base(old) || usage.uses(value).takers == 0
        };
        !value.ty(ir).is_memref() && !usage.is_pinned(value) && (!value.ty(ir).is_tensor() || is_safe())
    };
    let (mut ops, mut tensor) = (Vec::new(), new);
    while tensor != old {
        let destination = tensor.only_use(ir).and(tensor.tied_destination(ir))?;
        let op = destination.owner(ir);
        let others = op.walk(ir).flat_map(|inner| inner.slots(ir)).filter(|&slot| slot != destination);
        let can_move = op.block(ir) == choice.block(ir) && op.results(ir).len() == 1 && op.is_pure(ir);
        if !can_move || usage.is_pinned(tensor) || !others.map(|slot| slot.get(ir)).all(can_be_read_later) {
            return None;
        }
        ops.push(op);
        tensor = destination.get(ir);
    }
    Some(ops).filter(|ops| !ops.is_empty() && !usage.is_pinned(old))
}
