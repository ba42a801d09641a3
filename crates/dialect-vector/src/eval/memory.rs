//! Ops that move elements between a vector and a tensor or buffer. A lane that is off touches nothing.

use tenbuf_interp::prelude::*;

use super::{Lanes, result_sizes};
use crate::{Transfer, TransferRead};

semantics! {
    Run {
        "vector.transfer_read" => |m, op| read(m, op, transfer_places, Some(TransferRead(op).padding(m.ir))),
        "vector.transfer_write" => |m, op| write(m, op, transfer_places),
        "vector.load" => |m, op| read(m, op, block_places, None),
        "vector.maskedload" => |m, op| read(m, op, block_places, op.operands(m.ir).last().copied()),
        "vector.store" | "vector.maskedstore" => |m, op| write(m, op, block_places),
        "vector.expandload" => |m, op| read(m, op, packed_places, op.operands(m.ir).last().copied()),
        "vector.compressstore" => |m, op| write(m, op, packed_places),
        "vector.gather" => |m, op| read(m, op, listed_places, op.operands(m.ir).last().copied()),
        "vector.scatter" => |m, op| write(m, op, listed_places),
    }
}

/// For each lane of a vector of these sizes, in row-major order, the element of the base that it meets.
type Places = fn(&mut Machine, Op, &[i64]) -> Result<Vec<Option<Dims>>>;

fn field(m: &Machine, op: Op, name: &str) -> Value {
    op.field(m.ir, name).values(m.ir)[0]
}

/// Splits the sizes of `vector` into those of the lanes and those of one element of the base, which may be a vector.
fn split(m: &Machine, op: Op, vector: Type) -> Result<(&'static [i64], Type)> {
    let element = field(m, op, "base").ty(m.ir).element();
    let lanes = vector.dims().strip_suffix(element.dims()).filter(|_| element.element() == vector.element());
    Ok((lanes.ok_or_else(|| m.unsupported("has no semantics where it reinterprets the elements"))?, element))
}

/// `fallback` gives the lanes that meet no element: it is a whole vector, or one element of the base.
fn read(m: &mut Machine, op: Op, places: Places, fallback: Option<Value>) -> Result {
    let ((lanes, element), base) =
        (split(m, op, op.result(m.ir, 0).ty(m.ir))?, addressed(m, op, m.get(field(m, op, "base"))?.clone()));
    let mut elements = Vec::with_capacity(m.reserve(result_sizes(m, op))?);
    let fallback = fallback.map_or(Ok(Tensor::new(&[], vec![Scalar::Undefined(op)])), |value| m.tensor(value))?;
    let (width, fallback) = (shape::count(element.dims()) as usize, fallback.elements());
    for place in places(m, op, lanes)? {
        let Some(place) = place else {
            elements.extend((elements.len()..elements.len() + width).map(|lane| fallback[lane % fallback.len()]));
            continue;
        };
        let found = m.element_at(&base, &place)?;
        match m.to_datum(found, element)? {
            Datum::Tensor(inner) => elements.extend_from_slice(inner.elements()),
            _ => elements.push(found),
        }
    }
    m.finish(Tensor::new(result_sizes(m, op), elements))
}

fn write(m: &mut Machine, op: Op, places: Places) -> Result {
    let (vector, (lanes, element)) = (m.tensor(field(m, op, "value"))?, split(m, op, field(m, op, "value").ty(m.ir))?);
    m.spend(vector.elements().len() as u64)?;
    let (places, base) = (places(m, op, lanes)?, m.take(field(m, op, "base"))?);
    let mut base = addressed(m, op, base);
    for (place, part) in places.into_iter().zip(vector.elements().chunks(shape::count(element.dims()) as usize)) {
        let Some(place) = place else { continue };
        let stored =
            if element.is_vector() { m.to_element(Tensor::new(element.dims(), part.into()).into()) } else { part[0] };
        m.set_element_at(&mut base, &place, stored)?;
    }
    m.finish_all([base])
}

fn own_lanes(m: &Machine, op: Op) -> Result<Lanes> {
    let has_mask = !op.is::<crate::Load>(m.ir) && !op.is::<crate::Store>(m.ir);
    Lanes::of(m, op, has_mask.then(|| field(m, op, "mask")))
}

/// The places of the lanes that are on, which `place` gives in turn.
fn masked_places(
    m: &Machine,
    op: Op,
    sizes: &[i64],
    mut place: impl FnMut(&[i64]) -> Dims,
) -> Result<Vec<Option<Dims>>> {
    let lanes = own_lanes(m, op)?;
    shape::points(sizes).map(|lane| Ok(lanes.has(m, &lane)?.then(|| place(&lane)))).collect()
}

fn block_places(m: &mut Machine, op: Op, sizes: &[i64]) -> Result<Vec<Option<Dims>>> {
    let start = m.ints(op.field(m.ir, "indices").values(m.ir))?;
    masked_places(m, op, sizes, |lane| shape::shifted(&start, lane))
}

fn packed_places(m: &mut Machine, op: Op, sizes: &[i64]) -> Result<Vec<Option<Dims>>> {
    let (start, mut taken) = (m.ints(op.field(m.ir, "indices").values(m.ir))?, -1);
    masked_places(m, op, sizes, |_| {
        taken += 1;
        shape::shifted(&start, &[taken])
    })
}

/// `base` as `op` indexes it. A gather or scatter reaches the memory of a buffer by address, whatever its shape.
fn addressed(m: &Machine, op: Op, base: Datum) -> Datum {
    match base {
        Datum::Buffer(buffer) if op.is::<crate::Gather>(m.ir) || op.is::<crate::Scatter>(m.ir) => {
            let mut memory = buffer.reshaped(&[i64::MAX]);
            memory.offset = 0;
            memory.into()
        }
        other => other,
    }
}

/// An index counts elements from the first, so it may run on past the end of a row: in a tensor into the next row, and
/// in a buffer into whatever lies behind it.
fn listed_places(m: &mut Machine, op: Op, sizes: &[i64]) -> Result<Vec<Option<Dims>>> {
    let (start, distances) = (m.ints(op.field(m.ir, "offsets").values(m.ir))?, m.tensor(field(m, op, "indices"))?);
    let (base, lanes) = (m.sizes(field(m, op, "base"))?, own_lanes(m, op)?);
    let first = shape::dot(&start, &shape::row_major(base));
    let buffer = m.buffer(field(m, op, "base")).ok();
    let place = |(lane, &distance): (Dims, &Scalar)| {
        if !lanes.has(m, &lane)? {
            return Ok(None);
        }
        let distance = m.defined(distance, "an index or a size")?.int();
        if let Some(buffer) = &buffer {
            let address = buffer.offset.wrapping_add(shape::dot(&shape::shifted(&start, &[distance]), &buffer.strides));
            return Ok(Some(Dims::from_slice(&[address])));
        }
        let position = u64::try_from(first.saturating_add(distance)).ok().filter(|&it| it < shape::count(base));
        Ok(Some(
            position.map_or_else(|| shape::shifted(&start, &[distance]), |it| shape::indices_of(base, it as usize)),
        ))
    };
    shape::points(sizes).zip(distances.elements()).map(place).collect()
}

fn transfer_places(m: &mut Machine, op: Op, sizes: &[i64]) -> Result<Vec<Option<Dims>>> {
    let (ir, view) = (m.ir, Transfer(op));
    let (start, base, lanes) = (m.ints(view.indices(ir))?, m.sizes(view.base(ir))?, Lanes::of(m, op, view.mask(ir))?);
    // The mask has the dimensions that are not broadcast, in the order of the base.
    let results = view.permutation_map(ir).results().iter().zip(view.in_bounds(ir)).enumerate();
    let mut along: Vec<_> = results.filter_map(|(lane, (expr, inside))| Some((expr.as_dim()?, lane, inside))).collect();
    along.sort_unstable();
    let place = |lane: Dims| {
        let mut indices = start.clone();
        along.iter().for_each(|&(dim, position, _)| indices[dim] = indices[dim].saturating_add(lane[position]));
        let is_past_the_end = along.iter().any(|&(dim, _, is_inside)| !is_inside && indices[dim] >= base[dim]);
        let bit: Dims = along.iter().map(|&(_, position, _)| lane[position]).collect();
        Ok((!is_past_the_end && lanes.has(m, &bit)?).then_some(indices))
    };
    shape::points(sizes).map(place).collect()
}
