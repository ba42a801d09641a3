//! Canonicalization: regions that run once or never, and values that are unused or only passed through.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{Pattern, RegionFlow};
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Block, Builder, InsertPoint, Ir, Op, Value, register_model};

use crate::{ExecuteRegion, For, If, IndexSwitch, While};

/// Puts the ops of `block` in place of `op`, and what it yields in place of the results.
fn inline(b: &mut Builder, op: Op, block: Block, arguments: &[Value]) {
    let end = block.terminator(b);
    b.inline_block(block, InsertPoint::Before(op), arguments);
    let values = end.operands(b).to_vec();
    b.erase(end);
    b.replace(op, &values);
}

fn select_operands(ir: &mut Ir, op: Op, skipped: usize, kept: &[usize]) {
    let (head, rest) = op.operands(ir).split_at(skipped);
    let operands: Vec<Value> = head.iter().copied().chain(kept.iter().map(|&index| rest[index])).collect();
    ir.set_operands(op, &operands);
}

register_model!(Pattern: inline_known_choice => If, IndexSwitch, ExecuteRegion);

/// The position of the region that is sure to run.
fn known_choice(ir: &Ir, op: Op) -> Option<usize> {
    if let Some(execute) = op.cast::<ExecuteRegion>(ir) {
        return execute.region(ir).only_block(ir).filter(|_| execute.no_inline(ir).is_none()).map(|_| 0);
    }
    let selector = op.operand(ir, 0).constant_int(ir)?;
    Some(match op.cast::<IndexSwitch>(ir) {
        Some(switch) => switch.cases(ir).iter().position(|&case| case == selector).map_or(0, |case| case + 1),
        None => usize::from(selector == 0),
    })
}

fn inline_known_choice(b: &mut Builder, op: Op) -> bool {
    let Some(index) = known_choice(b, op) else { return false };
    match op.region(b, index).entry(b) {
        Some(block) => inline(b, op, block, &[]),
        None => b.erase(op),
    }
    true
}

register_model!(Pattern: drop_choice_results => If, IndexSwitch);

/// Drops the results that are unused, and those that the arms only choose among values from outside.
fn drop_choice_results(b: &mut Builder, op: Op) -> bool {
    if op.results(b).is_empty() {
        return false;
    }
    let ends: SmallVec<[Op; 4]> = op.regions(b).iter().filter_map(|region| region.entry(b)?.last(b)).collect();
    let mut kept = SmallVec::<[usize; 4]>::new();
    for index in 0..op.results(b).len() {
        let (result, first, last) =
            (op.result(b, index), ends[0].operand(b, index), ends[ends.len() - 1].operand(b, index));
        let from_outside = ends.iter().all(|end| end.operand(b, index).block(b) != end.block(b));
        if result.is_unused(b) {
        } else if from_outside && ends.iter().all(|end| end.operand(b, index) == first) {
            b.replace_uses(result, first);
        } else if from_outside && op.is::<If>(b) {
            let condition = op.operand(b, 0);
            let chosen = arith::select(b, condition, first, last);
            b.replace_uses(result, chosen);
        } else {
            kept.push(index);
        }
    }
    let changed = kept.len() < op.results(b).len();
    if changed {
        ends.into_iter().for_each(|end| select_operands(b, end, 0, &kept));
        b.select_results(op, &kept);
    }
    changed
}

register_model!(Pattern: drop_empty_else => If);

fn drop_empty_else(b: &mut Builder, op: Op) -> bool {
    let empty = op.region(b, 1).entry(b).filter(|block| op.results(b).is_empty() && block.first(b) == block.last(b));
    empty.inspect(|&block| b.erase_block(block)).is_some()
}

register_model!(Pattern: unroll_trivial_loop => For);

fn unroll_trivial_loop(b: &mut Builder, op: Op) -> bool {
    let view = For(op);
    let (inits, body) = (view.inits(b), view.body(b));
    match op.model::<dyn RegionFlow>(b).and_then(|flow| flow.trip_count(b, op)) {
        Some(0) => {
            let inits = inits.to_vec();
            b.replace(op, &inits);
        }
        Some(1) => {
            let arguments = [&[view.lower(b)], inits].concat();
            inline(b, op, body, &arguments);
        }
        _ => return false,
    }
    true
}

register_model!(Pattern: drop_carried_values => For);

/// Drops the carried values that never change, and those that nothing uses.
fn drop_carried_values(b: &mut Builder, op: Op) -> bool {
    let (view, body) = (For(op), For(op).body(b));
    let (end, mut kept) = (body.terminator(b), Vec::new());
    for index in 0..op.results(b).len() {
        let (init, argument, result) = (view.inits(b)[index], view.carried(b)[index], op.result(b, index));
        if [init, argument].contains(&end.operand(b, index)) {
            b.replace_uses(argument, init);
            b.replace_uses(result, init);
        } else if !argument.is_unused(b) || !result.is_unused(b) {
            kept.push(index);
        }
    }
    let changed = kept.len() < op.results(b).len();
    if changed {
        select_operands(b, op, 3, &kept);
        select_operands(b, end, 0, &kept);
        b.select_results(op, &kept);
        b.select_arguments(body, &[0].into_iter().chain(kept.iter().map(|index| index + 1)).collect::<Vec<_>>());
    }
    changed
}

register_model!(Pattern: drop_while_values => While);

/// Drops what either region passes on and nothing uses, or that is always one value from outside.
fn drop_while_values(b: &mut Builder, op: Op) -> bool {
    let (before, after) = (op.entry(b, 0), op.entry(b, 1));
    let (test, end, mut changed) = (before.terminator(b), after.terminator(b), false);
    for index in 0..op.operands(b).len() {
        let (init, argument, next) = (op.operand(b, index), before.argument(b, index), end.operand(b, index));
        let comes_round =
            next.is_argument(b) && next.block(b) == Some(after) && test.operand(b, next.position(b) + 1) == argument;
        if next == init || comes_round {
            b.replace_uses(argument, init);
        }
    }
    for index in 0..op.results(b).len() {
        let (passed, argument, result) = (test.operand(b, index + 1), after.argument(b, index), op.result(b, index));
        if passed.block(b) != Some(before) {
            b.replace_uses(argument, passed);
            b.replace_uses(result, passed);
        }
    }
    let kept: Vec<usize> = (0..op.results(b).len())
        .filter(|&it| !after.argument(b, it).is_unused(b) || !op.result(b, it).is_unused(b))
        .collect();
    if kept.len() < op.results(b).len() {
        select_operands(b, test, 1, &kept);
        b.select_results(op, &kept);
        b.select_arguments(after, &kept);
        changed = true;
    }
    let kept: Vec<usize> = (0..op.operands(b).len()).filter(|&it| !before.argument(b, it).is_unused(b)).collect();
    if kept.len() < op.operands(b).len() {
        select_operands(b, op, 0, &kept);
        select_operands(b, end, 0, &kept);
        b.select_arguments(before, &kept);
        changed = true;
    }
    changed
}
