//! Index arithmetic, accesses and loops.

use tenbuf_dialect_memref::AtomicKind;
use tenbuf_interp::prelude::*;
use tenbuf_ir::{AffineExpr, AffineMap, Attr};

use crate::{DelinearizeIndex, For, If, LinearizeIndex, Parallel};

semantics! {
    Run {
        "affine.apply" | "affine.min" => |m, op| m.finish(least(&mapped(m, op, 0)?)),
        "affine.max" => |m, op| m.finish(greatest(&mapped(m, op, 0)?)),
        "affine.delinearize_index" => delinearize,
        "affine.linearize_index" => linearize,
        "affine.load" => |m, op| {
            let element = m.load(&*m.buffer(op.operand(m.ir, 0))?, &mapped(m, op, 1)?)?;
            m.finish_element(element)
        },
        "affine.store" => |m, op| {
            let element = m.element(op.operand(m.ir, 0))?;
            m.store(&*m.buffer(op.operand(m.ir, 1))?, &mapped(m, op, 2)?, element)
        },
        "affine.vector_load" => |m, op| {
            let (buffer, start) = (m.buffer(op.operand(m.ir, 0))?, mapped(m, op, 1)?);
            let sizes = op.result(m.ir, 0).ty(m.ir).dims();
            let vector = m.generate(sizes, |m, lane| m.load(&buffer, &shape::shifted(&start, lane)))?;
            m.finish(vector)
        },
        "affine.vector_store" => |m, op| {
            let (vector, buffer) = (m.tensor(op.operand(m.ir, 0))?, m.buffer(op.operand(m.ir, 1))?);
            let (start, mut lanes) = (mapped(m, op, 2)?, shape::points(vector.sizes()).zip(vector.elements()));
            lanes.try_for_each(|(lane, &element)| m.store(&buffer, &shape::shifted(&start, &lane), element))
        },
        "affine.prefetch" => |_, _| Ok(()),
        "affine.for" => count,
        "affine.if" => choose,
        "affine.parallel" => parallel,
    }
}

fn least(numbers: &[i64]) -> i64 {
    numbers.iter().copied().min().unwrap_or(i64::MAX)
}

fn greatest(numbers: &[i64]) -> i64 {
    numbers.iter().copied().max().unwrap_or(i64::MIN)
}

fn evaluate(m: &Machine, exprs: &[AffineExpr], dims: usize, operands: &[Value]) -> Result<Dims> {
    let inputs = m.ints(operands)?;
    let results: Option<Dims> = exprs.iter().map(|expr| expr.eval(&inputs[..dims], &inputs[dims..])).collect();
    results.ok_or_else(|| m.invalid("overflows, or divides by a number that is not positive"))
}

fn apply(m: &Machine, map: AffineMap, operands: &[Value]) -> Result<Dims> {
    evaluate(m, map.results(), map.dims(), operands)
}

/// The results of the op's `map`, whose inputs are its operands from `first` on.
fn mapped(m: &Machine, op: Op, first: usize) -> Result<Dims> {
    let map = op.attr(m.ir, "map").and_then(Attr::as_affine_map).expect("the op is verified");
    apply(m, map, &op.operands(m.ir)[first..])
}

/// The place value of each of `count` digits.
fn weights(m: &Machine, statics: &[i64], values: &[Value], count: usize) -> Result<Dims> {
    let mut basis = m.mixed(statics, values)?;
    if basis.iter().any(|&size| size <= 0) {
        return Err(m.invalid(format_args!("needs a positive basis, but has {basis:?}")));
    }
    if basis.len() < count {
        basis.insert(0, 1);
    }
    Ok(shape::row_major(&basis))
}

fn delinearize(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, DelinearizeIndex(op));
    let mut rest = m.int(view.linear_index(ir))?;
    let weights = weights(m, view.static_basis(ir), view.dynamic_basis(ir), op.results(ir).len())?;
    m.finish_all(weights.into_iter().map(|weight| {
        let digit = rest.div_euclid(weight);
        rest = rest.rem_euclid(weight);
        digit.into()
    }))
}

fn linearize(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, LinearizeIndex(op));
    let digits = m.ints(view.multi_index(ir))?;
    m.finish(shape::dot(&digits, &weights(m, view.static_basis(ir), view.dynamic_basis(ir), digits.len())?))
}

fn count(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, For(op));
    let start = greatest(&apply(m, view.lowerBoundMap(ir), view.lower_bound_operands(ir))?);
    let end = least(&apply(m, view.upperBoundMap(ir), view.upper_bound_operands(ir))?);
    let step = usize::try_from(view.step(ir)).ok().filter(|&step| step > 0);
    let mut carried = m.take_all(view.inits(ir))?;
    for index in (start..end).step_by(step.ok_or_else(|| m.invalid("needs a positive step"))?) {
        carried = m.run_region(view.region(ir), [Datum::from(index)].into_iter().chain(carried))?;
    }
    m.finish_all(carried)
}

fn choose(m: &mut Machine, op: Op) -> Result {
    let set = If(op).condition(m.ir);
    let sides = evaluate(m, set.constraints(), set.dims(), op.operands(m.ir))?;
    let holds = sides.iter().zip(set.equalities()).all(|(&side, &is_equality)| side == 0 || (side > 0 && !is_equality));
    m.finish_with_region(op.region(m.ir, usize::from(!holds)), [])
}

fn parallel(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Parallel(op));
    let (lower_map, upper_map) = (view.lowerBoundsMap(ir), view.upperBoundsMap(ir));
    let (lower_operands, upper_operands) = op.operands(ir).split_at(lower_map.inputs());
    let bounds = |results: Dims, groups: Attr, pick: fn(&[i64]) -> i64| -> Dims {
        let mut rest = &results[..];
        let sizes = groups.as_dense().into_iter().flat_map(|sizes| sizes.iter()).filter_map(Attr::as_int);
        sizes.filter_map(|size| rest.split_off(..size as usize)).map(pick).collect()
    };
    let lower = bounds(apply(m, lower_map, lower_operands)?, view.lowerBoundsGroups(ir), greatest);
    let upper = bounds(apply(m, upper_map, upper_operands)?, view.upperBoundsGroups(ir), least);
    let mut totals = Vec::new();
    for (kind, ty) in view.reductions(ir).iter().zip(op.result_types(ir)) {
        let kind = kind.as_int().and_then(AtomicKind::from_number).and_then(|kind| Combiner::named(kind.keyword()));
        let kind =
            kind.filter(|_| !ty.is_shaped()).ok_or_else(|| m.unsupported("has a reduction without semantics"))?;
        totals.push((kind, ty, kind.identity(ty)));
    }
    m.run_parallel([&lower, &upper, &view.steps(ir)], |m, indices| {
        for ((kind, ty, total), part) in totals.iter_mut().zip(m.run_region(view.region(ir), indices)?) {
            *total = kind.apply(*ty, *total, m.to_element(part));
        }
        Ok(())
    })?;
    m.finish_all(totals.into_iter().map(|(.., total)| total.into()))
}
