//! Reductions and products. Elements are combined in row-major order.

use tenbuf_interp::prelude::*;
use tenbuf_ir::Attr;
use tenbuf_ir::decl::AttrType;

use super::{Lanes, finish};
use crate::{CombiningKind, Contraction, MultiDimReduction, OuterProduct, Reduction, Scan};

semantics! {
    Run {
        "vector.reduction" => |m, op| reduce(m, op, Reduction(op).acc(m.ir), &[0]),
        "vector.multi_reduction" => |m, op| reduce(m, op, Some(op.operand(m.ir, 1)), MultiDimReduction(op).reduction_dims(m.ir)),
        "vector.scan" => scan,
        "vector.outerproduct" => outer_product,
        "vector.contract" => contract,
    }
}

/// How the op combines two elements, and their type.
fn combiner(m: &Machine, op: Op) -> (Combiner, Type) {
    let kind = op.attr(m.ir, "kind").and_then(|attr: Attr| CombiningKind::get(attr)).unwrap_or(CombiningKind::Add);
    (Combiner::named(kind.keyword()).expect("each kind has a combiner"), op.result(m.ir, 0).ty(m.ir).element())
}

/// The element strides with which a walk over `sizes` moves through what lacks the dimensions `dropped`.
fn kept_strides(sizes: &[i64], dropped: &[i64]) -> Dims {
    let is_dropped = |dim: usize| dropped.contains(&(dim as i64));
    let kept: Dims = (0..sizes.len()).map(|dim| if is_dropped(dim) { 1 } else { sizes[dim] }).collect();
    shape::row_major(&kept)
        .into_iter()
        .enumerate()
        .map(|(dim, stride)| if is_dropped(dim) { 0 } else { stride })
        .collect()
}

fn reduce(m: &mut Machine, op: Op, acc: Option<Value>, dims: &[i64]) -> Result {
    let ((kind, ty), source, lanes) = (combiner(m, op), m.tensor(op.operand(m.ir, 0))?, Lanes::of(m, op, None)?);
    let mut totals = acc.map_or(Ok(Tensor::new(&[], vec![kind.identity(ty)])), |acc| m.tensor(acc))?;
    let (strides, elements) = (kept_strides(source.sizes(), dims), totals.elements_mut());
    m.spend(source.elements().len() as u64)?;
    for (lane, &element) in shape::points(source.sizes()).zip(source.elements()) {
        if lanes.has(m, &lane)? {
            let total = &mut elements[shape::dot(&lane, &strides) as usize];
            *total = kind.apply(ty, *total, element);
        }
    }
    finish(m, op, totals)
}

fn scan(m: &mut Machine, op: Op) -> Result {
    let (ir, view, (kind, ty)) = (m.ir, Scan(op), combiner(m, op));
    let (mut running, mut totals) = (m.tensor(view.source(ir))?, m.tensor(view.initial_value(ir))?);
    let (dim, source) = (view.reduction_dim(ir), running.clone());
    let strides = kept_strides(source.sizes(), &[dim]);
    let mut pending = totals.elements().to_vec();
    for (position, lane) in shape::points(source.sizes()).enumerate() {
        let (row, element) = (shape::dot(&lane, &strides) as usize, source.elements()[position]);
        let is_first = view.inclusive(ir) && lane[dim as usize] == 0;
        let with_this = if is_first { element } else { kind.apply(ty, pending[row], element) };
        let shown = if view.inclusive(ir) { with_this } else { pending[row] };
        (running.elements_mut()[position], totals.elements_mut()[row], pending[row]) = (shown, shown, with_this);
    }
    m.finish_all([running.into(), totals.into()])
}

fn outer_product(m: &mut Machine, op: Op) -> Result {
    let (ir, view, (kind, ty)) = (m.ir, OuterProduct(op), combiner(m, op));
    let (lhs, rhs, lanes) = (m.tensor(view.lhs(ir))?, m.tensor(view.rhs(ir))?, Lanes::of(m, op, None)?);
    let acc = view.acc(ir).map(|acc| m.tensor(acc)).transpose()?;
    let result = m.generate(view.result(ir).ty(ir).dims(), |m, lane| {
        let (a, b) = (lhs.elements()[lane[0] as usize], rhs.elements()[lane.get(1).map_or(0, |&it| it as usize)]);
        let product = Combiner::Multiply.apply(ty, a, b);
        Ok(match acc.as_ref().and_then(|acc| acc.get(lane)) {
            Some(old) if lanes.has(m, lane)? => kind.apply(ty, old, product),
            old => old.unwrap_or(product),
        })
    })?;
    m.finish(result)
}

fn contract(m: &mut Machine, op: Op) -> Result {
    let (ir, view, (kind, ty)) = (m.ir, Contraction(op), combiner(m, op));
    let (lhs, rhs, mut acc) = (m.tensor(view.lhs(ir))?, m.tensor(view.rhs(ir))?, m.tensor(view.acc(ir))?);
    let (maps, lanes) = (view.indexing_maps(ir), Lanes::of(m, op, None)?);
    let mut extents = Dims::from_elem(1, maps[0].dims());
    let [left, right, total] = [(maps[0], &lhs), (maps[1], &rhs), (maps[2], &acc)].map(|(map, operand)| {
        let (mut steps, strides) = (Dims::from_elem(0, map.dims()), shape::row_major(operand.sizes()));
        for (position, dim) in map.results().iter().enumerate().filter_map(|(at, expr)| Some((at, expr.as_dim()?))) {
            (extents[dim], steps[dim]) = (operand.sizes()[position], strides[position]);
        }
        steps
    });
    m.spend(shape::count(&extents))?;
    let totals = acc.elements_mut();
    for point in shape::points(&extents) {
        if lanes.has(m, &point)? {
            let [a, b, c] = [&left, &right, &total].map(|steps| shape::dot(&point, steps) as usize);
            totals[c] = kind.apply(ty, totals[c], Combiner::Multiply.apply(ty, lhs.elements()[a], rhs.elements()[b]));
        }
    }
    finish(m, op, acc)
}
