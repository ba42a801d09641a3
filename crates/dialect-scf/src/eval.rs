//! Loops and choices. The iterations of a parallel loop run in order, while the machine watches for races.

use tenbuf_interp::prelude::*;

use crate::{For, Forall, IndexSwitch, Parallel};

semantics! {
    Run {
        "scf.execute_region" => |m, op| m.finish_with_region(op.region(m.ir, 0), []),
        "scf.if" => |m, op| {
            let is_taken = m.condition(op.operand(m.ir, 0))?;
            m.finish_with_region(op.region(m.ir, usize::from(!is_taken)), [])
        },
        "scf.index_switch" => |m, op| {
            let flag = m.defined(m.scalar(op.operand(m.ir, 0))?, "a branch")?.int();
            let case = IndexSwitch(op).cases(m.ir).iter().position(|&case| case == flag);
            m.finish_with_region(op.region(m.ir, case.map_or(0, |case| case + 1)), [])
        },
        "scf.for" => count,
        "scf.while" => repeat,
        "scf.forall" => forall,
        "scf.forall.in_parallel" => |m, op| op.children(m.ir).try_for_each(|insertion| m.execute(insertion)),
        "scf.parallel" => parallel,
    }
}

fn count(m: &mut Machine, op: Op) -> Result {
    let (ir, ty) = (m.ir, op.operand(m.ir, 0).ty(m.ir));
    let bits = ty.bit_width().unwrap_or(64);
    let mask = if op.attr(ir, "unsignedCmp").is_some() { (1 << bits) - 1 } else { -1 };
    let bounds = m.ints(&op.operands(ir)[..3])?;
    let [mut index, end, step] = [0, 1, 2].map(|position| i128::from(bounds[position]) & mask);
    if step <= 0 {
        return Err(m.invalid(format_args!("needs a positive step, but has {step}")));
    }
    let mut carried = m.take_all(For(op).inits(ir))?;
    while index < end {
        let counter = Datum::from(Scalar::wrapped(index as i64, bits));
        carried = m.run_region(op.region(ir, 0), [counter].into_iter().chain(carried))?;
        index += step;
    }
    m.finish_all(carried)
}

fn repeat(m: &mut Machine, op: Op) -> Result {
    let mut carried = m.take_all(op.operands(m.ir))?;
    loop {
        carried = m.run_region(op.region(m.ir, 0), carried)?;
        let Datum::Scalar(condition) = carried.remove(0) else { return Err(m.invalid("has no condition")) };
        if m.defined(condition, "a branch")?.int() == 0 {
            return m.finish_all(carried);
        }
        carried = m.run_region(op.region(m.ir, 1), carried)?;
    }
}

/// Each iteration sees the shared tensors as they were before the loop.
fn forall(m: &mut Machine, op: Op) -> Result {
    let (ir, forall) = (m.ir, Forall(op));
    let lower = m.mixed(forall.staticLowerBound(ir), forall.dynamicLowerBound(ir))?;
    let upper = m.mixed(forall.staticUpperBound(ir), forall.dynamicUpperBound(ir))?;
    let steps = m.mixed(forall.staticStep(ir), forall.dynamicStep(ir))?;
    let initial = forall.outputs(ir).iter().map(|&output| m.tensor(output)).collect::<Result<Vec<_>>>()?;
    let results = m.with_shared_outputs(forall.shared(ir), &initial, |m| {
        m.run_parallel([&lower, &upper, &steps], |m, indices| {
            let shared = initial.iter().cloned().map(Datum::from);
            m.run_region(forall.region(ir), indices.into_iter().chain(shared)).map(drop)
        })
    })?;
    m.finish_all(results)
}

fn parallel(m: &mut Machine, op: Op) -> Result {
    let (ir, parallel) = (m.ir, Parallel(op));
    let (lower, upper, steps) = (m.ints(parallel.lower(ir))?, m.ints(parallel.upper(ir))?, m.ints(parallel.step(ir))?);
    let (mut totals, reductions) = (m.take_all(parallel.inits(ir))?, op.entry(ir, 0).terminator(ir).regions(ir));
    m.run_parallel([&lower, &upper, &steps], |m, indices| {
        let parts = m.run_region(parallel.region(ir), indices)?;
        for ((total, part), &reduction) in totals.iter_mut().zip(parts).zip(reductions) {
            *total = m.run_region(reduction, [total.clone(), part])?.remove(0);
        }
        Ok(())
    })?;
    m.finish_all(totals)
}
