//! Transfers between vectors and tensors or buffers. A vector is an array like any other.

use tenbuf_ir::{Attr, Op, Value};

use super::structured::build;
use super::tensor::{read_window, write_window};
use crate::machine::{Datum, Machine, Result};
use crate::term::{Head, List, NOTHING, ONE, TRUE, Term, Window, ZERO, points};

/// A `vector.transfer_read` or `vector.transfer_write`, with the mask of a `vector.mask` around it.
pub(super) fn transfer(m: &mut Machine, op: Op, outer_mask: Option<Term>) -> Result {
    let (ir, is_read) = (m.ir, op.name(m.ir) == "vector.transfer_read");
    let (base, vector) =
        if is_read { (op.operand(ir, 0), op.result(ir, 0)) } else { (op.operand(ir, 1), op.operand(ir, 0)) };
    if base.ty(ir).element().is_shaped() {
        return Err(m.unknown("has elements that are not scalars"));
    }
    let (indices, shape, mask) = (m.field("indices")?, m.sizes(vector.ty(ir), &[])?, m.field("mask")?);
    let masks: List = mask.into_iter().chain(outer_mask).collect();
    let map = op.attr(ir, "permutation_map").ok_or_else(|| m.unknown("has no map"))?;

    let mut sizes: List = indices.iter().map(|_| ONE).collect();
    if map.as_affine_map().is_some_and(|map| map.is_minor_identity()) && masks.is_empty() {
        sizes[indices.len() - shape.len()..].copy_from_slice(&shape);
        let window = Window::contiguous(&indices, &sizes);
        if is_inside(m, op, &window, &m.shape_of(base)?) {
            if !is_read {
                let value = m.term(vector)?;
                let part = m.terms.reshape(value, &sizes);
                return write_window(m, base, &window, part);
            }
            let part = read_window(m, base, &window)?;
            let part = m.terms.reshape(part, &shape);
            return m.give(part);
        }
    }

    if let Some(lanes) = known_lanes(m, map, &indices, &shape, &masks, &m.shape_of(base)?) {
        return if is_read { read_lanes(m, base, &shape, &lanes) } else { write_lanes(m, base, vector, &lanes) };
    }

    // Any other is a function of all that it could touch. Its flags only say where it would be undefined behaviour.
    let (contents, map) = (m.contents(base)?, m.terms.constant(map, None));
    let place = [m.terms.tuple(&indices), m.terms.tuple(&shape), m.terms.tuple(&masks), map];
    let bounds = m.terms.tuple(&m.terms.shape(contents));
    let promise = op.attr(ir, "in_bounds").map_or(NOTHING, |flags| m.terms.constant(flags, None));
    let claim = m.terms.scalar(Head::Valid, &[&place[..], &[bounds, promise]].concat());
    m.require(claim)?;
    let head = Head::Op { kind: op.kind(ir), attrs: tenbuf_ir::Dict::empty(), types: vector.ty(ir), result: 0 };
    if is_read {
        let padding = m.field("padding")?[0];
        let term = m.terms.array(head, &shape, &[&[contents, padding], &place[..]].concat());
        return m.give(term);
    }
    let value = m.term(vector)?;
    let term = m.terms.shaped_like(contents, head, &[&[contents, value], &place[..]].concat());
    m.deliver(base, 0, term)
}

/// For each lane of a small vector, its indices in an array of `bounds`, or None if it is masked off or lies outside.
/// That must be known of every lane.
fn known_lanes(
    m: &mut Machine,
    map: Attr,
    start: &[Term],
    shape: &[Term],
    masks: &[Term],
    bounds: &[Term],
) -> Option<Vec<Option<List>>> {
    map.as_affine_map().filter(|map| map.is_minor_identity())?;
    let (sizes, mut lanes) = (m.terms.small_sizes(shape)?, Vec::new());
    for point in points(&sizes) {
        let (point, mut indices, mut is_on) = (m.terms.ints(&point), List::from(start), true);
        for &mask in masks {
            let flag = m.terms.at(mask, &point);
            is_on &= m.terms.as_int(flag)? != 0;
        }
        for (dim, &lane) in (start.len() - point.len()..).zip(&point) {
            indices[dim] = m.terms.add(indices[dim], lane);
            if !m.terms.is_less(indices[dim], bounds[dim]) {
                // An op that promises to stay inside has undefined behaviour here, which only the general form says.
                let promises = m.op.attr(m.ir, "in_bounds")?.as_array()?[dim + point.len() - start.len()].as_bool()?;
                (m.terms.is_at_most(bounds[dim], indices[dim]) && !(promises && is_on)).then_some(())?;
                is_on = false;
            }
        }
        lanes.push(is_on.then_some(indices));
    }
    Some(lanes)
}

fn read_lanes(m: &mut Machine, base: Value, shape: &[Term], lanes: &[Option<List>]) -> Result {
    let (contents, padding, mut elements) = (m.contents(base)?, m.field("padding")?[0], Vec::new());
    for lane in lanes {
        lane.iter().try_for_each(|indices| m.require_inside(&Window::point(indices), &m.terms.shape(contents)))?;
        elements.push(lane.as_ref().map_or(padding, |indices| m.terms.at(contents, indices)));
    }
    let term = m.terms.listed(shape, &elements);
    m.give(term)
}

fn write_lanes(m: &mut Machine, base: Value, vector: Value, lanes: &[Option<List>]) -> Result {
    let (mut contents, vector_type) = (m.contents(base)?, vector.ty(m.ir));
    let elements = m.terms.elements(m.term(vector)?, vector_type.dims());
    for (indices, element) in lanes.iter().zip(elements).filter_map(|(lane, element)| Some((lane.as_ref()?, element))) {
        let window = Window::point(indices);
        m.require_inside(&window, &m.terms.shape(contents))?;
        let part = m.terms.splat(&window.sizes, element);
        contents = m.terms.update(contents, &window, part);
    }
    m.deliver(base, 0, contents)
}

/// A lane is set if each of its indices is below the bound of its dimension.
pub(super) fn create_mask(m: &mut Machine, op: Op) -> Result {
    let shape = m.sizes(op.result(m.ir, 0).ty(m.ir), &[])?;
    let bounds = match op.attr(m.ir, "mask_dim_sizes").and_then(Attr::as_i64_array) {
        Some(bounds) => m.terms.ints(bounds),
        None => m.terms_of(op.operands(m.ir))?,
    };
    let term = build(m, &shape, &mut |m, indices| {
        let mut flag = TRUE;
        // A vector of rank 0 has one bound, for its one lane.
        for (&bound, &index) in bounds.iter().zip(indices.iter().chain([&ZERO])) {
            let is_below = m.terms.less(index, bound);
            flag = m.terms.multiply(flag, is_below, 1);
        }
        Ok(flag)
    })?;
    m.give(term)
}

/// Whether the op promises that `window` lies in an array of `shape`, or it can be seen to.
fn is_inside(m: &mut Machine, op: Op, window: &Window, shape: &[Term]) -> bool {
    let flags = op.attr(m.ir, "in_bounds").and_then(Attr::as_array).unwrap_or_default();
    flags.iter().rev().zip((0..shape.len()).rev()).all(|(flag, dim)| {
        let last = m.terms.last(window, dim);
        flag.as_bool() == Some(true) || m.terms.is_less(last, shape[dim])
    })
}

pub(super) fn mask(m: &mut Machine, op: Op) -> Result {
    let (ir, mask, body) = (m.ir, m.term(op.operand(m.ir, 0))?, op.entry(m.ir, 0));
    let (end, has_passthru) = (body.terminator(ir), op.operands(ir).len() > 1);
    let inner = body.first(ir).filter(|&inner| inner != end && !has_passthru);
    let inner = inner.ok_or_else(|| m.unknown("has no op inside, or has a pass-through value"))?;
    m.op = inner;
    if inner.name(ir).starts_with("vector.transfer_") {
        transfer(m, inner, Some(mask))?;
    } else if inner.is_pure(ir) && inner.regions(ir).is_empty() && inner.operand_types(ir).all(|ty| !ty.is_tensor()) {
        let mut operands = m.terms_of(inner.operands(ir))?;
        operands.push(mask);
        super::opaque::define_results(m, inner, &operands)?;
    } else {
        return Err(m.unknown("has no known meaning under a mask"));
    }
    let results: Vec<Datum> = m.get_all(end.operands(ir))?.into_vec();
    m.bind(op.results(ir), results);
    Ok(())
}
