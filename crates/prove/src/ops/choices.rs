//! Branches. The arms of an `scf.if` are joined if they differ only in values; any other choice splits the path.

use std::collections::BTreeMap;

use tenbuf_ir::{Attr, Block, Op};

use crate::machine::{Data, Datum, Machine, Result};
use crate::memory::{AllocationId, State};
use crate::term::{Head, Term};

/// The datum that is `then` if `flag` holds and else `otherwise`, unless they are different buffers.
pub(super) fn join(m: &mut Machine, flag: Term, then: &Datum, otherwise: &Datum) -> Option<Datum> {
    match (then, otherwise) {
        (&Datum::Value(a), &Datum::Value(b)) if m.terms.rank(a) == m.terms.rank(b) => {
            Some(Datum::Value(m.terms.choice(flag, a, b)))
        }
        _ => (then == otherwise).then(|| then.clone()),
    }
}

fn run_arm(m: &mut Machine, op: Op, arm: usize) -> Result {
    let results = m.run_region(op.region(m.ir, arm), Data::new())?;
    m.bind(op.results(m.ir), results);
    Ok(())
}

pub(super) fn once(m: &mut Machine, op: Op) -> Result {
    let depth = m.stack.len();
    run_arm(m, op, 0)?;
    if op.name(m.ir) == "memref.alloca_scope" {
        m.end_scope(depth);
    }
    Ok(())
}

pub(super) fn choice(m: &mut Machine, op: Op) -> Result {
    let flag = m.term(op.operand(m.ir, 0))?;
    let is_open = !matches!(m.terms.head(flag), Head::Int(_) | Head::Undefined);
    if is_open && !(m.strategy.splits && m.terms.is_closed(flag)) && join_arms(m, op, flag)? {
        return Ok(());
    }
    run_arm(m, op, usize::from(!m.truth(flag)?))
}

/// What an arm leaves behind.
struct Outcome {
    results: Data,
    effects: Term,
    states: BTreeMap<AllocationId, State>,
}

fn try_arm(m: &mut Machine, op: Op, arm: usize, condition: Term) -> Result<Outcome> {
    let (mark, effects) = (m.memory.mark(), m.effects);
    let results = m.under(condition, |m| m.run_region(op.region(m.ir, arm), Data::new()))?;
    let states = m.memory.changes(mark).into_keys().map(|id| (id, m.memory.state(id))).collect();
    m.memory.undo(m.terms, mark);
    Ok(Outcome { results, effects: std::mem::replace(&mut m.effects, effects), states })
}

/// Runs both arms and joins what they leave. If it cannot, the machine is of no further use on this path.
fn join_arms(m: &mut Machine, op: Op, flag: Term) -> Result<bool> {
    let opposite = m.terms.not(flag);
    let (then, otherwise) = (try_arm(m, op, 0, flag)?, try_arm(m, op, 1, opposite)?);
    let results = then.results.iter().zip(&otherwise.results).map(|(a, b)| join(m, flag, a, b));
    let Some(results) = results.collect::<Option<Data>>() else { return Ok(false) };

    let ids: std::collections::BTreeSet<_> = then.states.keys().chain(otherwise.states.keys()).copied().collect();
    let state = |arm: &Outcome, id| arm.states.get(&id).copied().unwrap_or(m.memory.state(id));
    let pairs: Vec<_> = ids.into_iter().map(|id| (id, state(&then, id), state(&otherwise, id))).collect();
    for (id, a, b) in pairs {
        match (a.freed_by, b.freed_by) {
            (Some(free), Some(_)) => m.memory.free(id, free),
            (None, None) => {
                let contents = m.terms.choice(flag, a.contents, b.contents);
                m.memory.set(m.terms, id, contents, op);
            }
            _ => return Ok(false),
        }
    }
    m.effects = m.terms.choice(flag, then.effects, otherwise.effects);
    m.bind(op.results(m.ir), results);
    Ok(true)
}

/// The position of the first of `cases` that `key` equals.
fn case_of(m: &mut Machine, key: Term, width: u32, cases: &[Term]) -> Result<Option<usize>> {
    for (position, &case) in cases.iter().enumerate() {
        let flag = m.terms.equal(key, case, width);
        if m.truth(flag)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

pub(super) fn switch(m: &mut Machine, op: Op) -> Result {
    let key = m.term(op.operand(m.ir, 0))?;
    let cases = m.terms.ints(op.attr(m.ir, "cases").and_then(Attr::as_i64_array).unwrap_or_default());
    let case = case_of(m, key, 64, &cases)?;
    run_arm(m, op, case.map_or(0, |case| case + 1))
}

/// The block that the terminator `op` goes to, and the arguments that it gives it.
pub(crate) fn jump(m: &mut Machine, op: Op) -> Result<(Block, Data)> {
    let (ir, operands) = (m.ir, op.operands(m.ir));
    let (successor, first_operand) = match op.name(ir) {
        "cf.br" => (0, 0),
        "cf.cond_br" => (usize::from(!m.truth(m.term(operands[0])?)?), 1),
        "cf.switch" => {
            let values = op.attr(ir, "case_values").and_then(Attr::as_dense).into_iter().flat_map(|dense| dense.iter());
            let cases: Vec<_> = values.map(|value| m.terms.constant(value, None)).collect();
            let width = operands[0].ty(ir).bit_width().filter(|width| (1..=64).contains(width));
            let width = width.ok_or_else(|| m.unknown("switches on too wide an integer"))?;
            (case_of(m, m.term(operands[0])?, width, &cases)?.map_or(0, |case| case + 1), 1)
        }
        _ => return Err(m.unknown("is a branch that the proof does not know")),
    };
    // The operands of the successors follow each other.
    let blocks = op.successors(ir);
    let start = first_operand + blocks[..successor].iter().map(|block| block.arguments(ir).len()).sum::<usize>();
    let block = blocks[successor];
    Ok((block, m.get_all(&operands[start..start + block.arguments(ir).len()])?))
}
