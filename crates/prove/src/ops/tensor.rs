//! Ops on tensors, and those of their counterparts on buffers that differ only in where the contents are.

use smallvec::smallvec;
use tenbuf_ir::{AffineOp, Attr, Op, Type, Value};

use super::structured::{build, run_body};
use crate::machine::{Datum, Machine, Result};
use crate::term::{List, ONE, Term, Window, ZERO};

fn result_type(m: &Machine, op: Op) -> Type {
    op.result(m.ir, 0).ty(m.ir)
}

pub(super) fn empty(m: &mut Machine, op: Op) -> Result {
    if let Some(&copied) = op.operands(m.ir).iter().find(|operand| operand.ty(m.ir).is_tensor()) {
        return m.give(m.term(copied)?);
    }
    let shape = m.sizes(result_type(m, op), op.operands(m.ir))?;
    let term = m.terms.undefined(&shape);
    m.give(term)
}

/// An element, which the terms take to be a scalar.
fn scalar(m: &Machine, value: Value) -> Result<Term> {
    if value.ty(m.ir).is_shaped() { Err(m.unknown("has elements that are not scalars")) } else { m.term(value) }
}

pub(super) fn splat(m: &mut Machine, op: Op) -> Result {
    let (element, shape) = (scalar(m, op.operand(m.ir, 0))?, m.sizes(result_type(m, op), &op.operands(m.ir)[1..])?);
    let term = m.terms.splat(&shape, element);
    m.give(term)
}

pub(super) fn from_elements(m: &mut Machine, op: Op) -> Result {
    let elements: Vec<_> = op.operands(m.ir).iter().map(|&element| scalar(m, element)).collect::<Result<_>>()?;
    let shape = m.sizes(result_type(m, op), &[])?;
    let term = m.terms.listed(&shape, &elements);
    m.give(term)
}

fn generated(m: &mut Machine, op: Op, shape: &[Term]) -> Result<Term> {
    build(m, shape, &mut |m, indices| Ok(run_body(m, op.region(m.ir, 0), indices)?[0]))
}

pub(super) fn generate(m: &mut Machine, op: Op) -> Result {
    let shape = m.sizes(result_type(m, op), op.operands(m.ir))?;
    let term = generated(m, op, &shape)?;
    m.give(term)
}

pub(super) fn pad(m: &mut Machine, op: Op) -> Result {
    let (source, low, high) =
        (m.term(op.operand(m.ir, 0))?, m.mixed_field("static_low", "low")?, m.mixed_field("static_high", "high")?);
    low.iter().chain(&high).try_for_each(|&width| m.require_not_negative(width))?;
    let sizes = m.terms.shape(source);
    let shape: List =
        (0..sizes.len()).map(|dim| m.terms.dot(sizes[dim], &[low[dim], high[dim]], &[ONE, ONE])).collect();
    m.require_shape_of(result_type(m, op), &shape)?;
    // The body does not run where the source goes, so what it needs there is neither known nor certain to fail.
    let (claims, was_certain) = (m.claims.len(), std::mem::replace(&mut m.is_certain, false));
    let padding = generated(m, op, &shape)?;
    m.is_certain = was_certain;
    if m.is_specification {
        m.claims.truncate(claims);
    }
    let window = Window::contiguous(&low, &sizes);
    m.require_inside(&window, &shape)?;
    let term = m.terms.update(padding, &window, source);
    m.give(term)
}

pub(super) fn concat(m: &mut Machine, op: Op) -> Result {
    let along = op.attr(m.ir, "dim").and_then(Attr::as_int).unwrap_or(0) as usize;
    let parts = m.terms_of(op.operands(m.ir))?;
    let (mut shape, mut starts) = (m.terms.shape(parts[0]), List::new());
    shape[along] = ZERO;
    for &part in &parts {
        let sizes = m.terms.shape(part);
        (0..sizes.len()).filter(|&dim| dim != along).try_for_each(|dim| m.require_equal(sizes[dim], shape[dim]))?;
        starts.push(shape[along]);
        shape[along] = m.terms.add(shape[along], sizes[along]);
    }
    m.require_shape_of(result_type(m, op), &shape)?;
    let (mut whole, mut offsets): (Term, List) = (m.terms.undefined(&shape), smallvec![ZERO; shape.len()]);
    for (part, start) in parts.into_iter().zip(starts) {
        offsets[along] = start;
        let window = Window::contiguous(&offsets, &m.terms.shape(part));
        m.require_inside(&window, &shape)?;
        whole = m.terms.update(whole, &window, part);
    }
    m.give(whole)
}

pub(super) fn cast(m: &mut Machine, op: Op) -> Result {
    let source = m.term(op.operand(m.ir, 0))?;
    m.require_shape_of(result_type(m, op), &m.terms.shape(source))?;
    m.give(source)
}

/// The window that the present op spells, which must lie in an array of `shape`.
pub(super) fn window(m: &mut Machine, shape: &[Term]) -> Result<Window> {
    let spelled = tenbuf_ir::Window::of(m.ir, m.op);
    let window = Window::new(m.mixed(&spelled.offsets)?, m.mixed(&spelled.sizes)?, m.mixed(&spelled.strides)?);
    m.require_inside(&window, shape)?;
    Ok(window)
}

/// The dimensions of the present op's window that a part of type `ty` keeps.
pub(super) fn kept_dims(m: &Machine, ty: Type) -> Vec<usize> {
    let (sizes, mut kept) = (tenbuf_ir::Window::of(m.ir, m.op).sizes, Vec::new());
    for (dim, size) in sizes.iter().enumerate() {
        if ty.dims().get(kept.len()) == Some(&size.or_dynamic()) {
            kept.push(dim);
        }
    }
    kept
}

pub(super) fn extract_slice(m: &mut Machine, op: Op) -> Result {
    let source = m.term(op.operand(m.ir, 0))?;
    let window = window(m, &m.terms.shape(source))?;
    let shape: List = kept_dims(m, result_type(m, op)).into_iter().map(|dim| window.sizes[dim]).collect();
    let part = m.terms.slice(source, &window);
    let part = m.terms.reshape(part, &shape);
    m.give(part)
}

/// The window of the present insertion into an array of `shape`, and its source in the rank of that.
pub(super) fn insertion(m: &mut Machine, shape: &[Term]) -> Result<(Window, Term)> {
    let (source, window) = (m.op.operand(m.ir, 0), window(m, shape)?);
    let sizes: List = kept_dims(m, source.ty(m.ir)).into_iter().map(|dim| window.sizes[dim]).collect();
    let part = m.term(source)?;
    m.require_same_shape(&m.terms.shape(part), &sizes)?;
    let part = m.terms.reshape(part, &window.sizes);
    Ok((window, part))
}

pub(super) fn insert_slice(m: &mut Machine, op: Op) -> Result {
    let dest = m.term(op.operand(m.ir, 1))?;
    let (window, part) = insertion(m, &m.terms.shape(dest))?;
    let term = m.terms.update(dest, &window, part);
    m.give(term)
}

pub(super) fn dim(m: &mut Machine, op: Op) -> Result {
    let (shape, dim) = (m.shape_of(op.operand(m.ir, 0))?, m.term(op.operand(m.ir, 1))?);
    let size = m.terms.as_int(dim).and_then(|dim| shape.get(usize::try_from(dim).ok()?).copied());
    m.give(size.ok_or_else(|| m.unknown("asks for a dimension that is not a constant"))?)
}

pub(super) fn rank(m: &mut Machine, op: Op) -> Result {
    let rank = m.shape_of(op.operand(m.ir, 0))?.len();
    let term = m.terms.int(rank as i64);
    m.give(term)
}

/// The contents of `window` of a tensor or a buffer.
pub(super) fn read_window(m: &mut Machine, container: Value, window: &Window) -> Result<Term> {
    m.require_inside(window, &m.shape_of(container)?)?;
    match m.get(container)? {
        Datum::Buffer(buffer) => {
            let part = super::memref::narrowed(m, &buffer, window)?;
            m.read(&part.into())
        }
        _ => {
            let array = m.term(container)?;
            Ok(m.terms.slice(array, window))
        }
    }
}

/// Puts `part` in `window` of a buffer, or gives the tensor with it there as the op's result.
pub(super) fn write_window(m: &mut Machine, container: Value, window: &Window, part: Term) -> Result {
    m.require_inside(window, &m.shape_of(container)?)?;
    match m.get(container)? {
        Datum::Buffer(buffer) => {
            let place = super::memref::narrowed(m, &buffer, window)?;
            m.write(&place.into(), part)
        }
        _ => {
            let array = m.term(container)?;
            let term = m.terms.update(array, window, part);
            m.give(term)
        }
    }
}

pub(super) fn load(m: &mut Machine, op: Op) -> Result {
    if result_type(m, op).is_shaped() {
        return Err(m.unknown("has elements that are not scalars"));
    }
    let indices = m.terms_of(&op.operands(m.ir)[1..])?;
    let part = read_window(m, op.operand(m.ir, 0), &Window::point(&indices))?;
    let element = m.terms.at(part, &vec![ZERO; indices.len()]);
    m.give(element)
}

pub(super) fn store(m: &mut Machine, op: Op) -> Result {
    let (element, window) = (scalar(m, op.operand(m.ir, 0))?, Window::point(&m.terms_of(&op.operands(m.ir)[2..])?));
    let part = m.terms.splat(&window.sizes, element);
    write_window(m, op.operand(m.ir, 1), &window, part)
}

/// The shape that the present reshape gives to one of `old`.
pub(super) fn reshaped(m: &mut Machine, old: &[Term]) -> Result<List> {
    let (op, ty) = (m.op, result_type(m, m.op));
    let groups = op.attr(m.ir, "reassociation").and_then(Attr::as_array).unwrap_or_default();
    let group_volumes = |m: &mut Machine, mut sizes: &[Term]| -> List {
        let volume = |group: &Attr| {
            let own = sizes.split_off(..group.as_array().map_or(0, <[Attr]>::len));
            m.terms.volume(own.unwrap_or_default())
        };
        groups.iter().map(volume).collect()
    };
    let shape = match op.name(m.ir).split_once('.').map_or("", |(_, name)| name) {
        "collapse_shape" => return Ok(group_volumes(m, old)),
        "expand_shape" => {
            let shape = m.mixed_field("static_output_shape", "output_shape")?;
            let volumes = group_volumes(m, &shape);
            m.require_same_shape(&volumes, old)?;
            shape
        }
        "reshape" => {
            let list = m.contents(op.operand(m.ir, 1))?;
            let count =
                m.terms.small_sizes(&m.terms.shape(list)).ok_or_else(|| m.unknown("gives a rank that is not known"))?;
            let shape = List::from(m.terms.elements(list, &count));
            m.require_shape_of(ty, &shape)?;
            let (before, after) = (m.terms.volume(old), m.terms.volume(&shape));
            m.require_equal(before, after)?;
            shape
        }
        _ => m.sizes(ty, &[])?,
    };
    shape.iter().try_for_each(|&size| m.require_not_negative(size))?;
    Ok(shape)
}

pub(super) fn reshape(m: &mut Machine, op: Op) -> Result {
    let source = m.term(op.operand(m.ir, 0))?;
    let shape = reshaped(m, &m.terms.shape(source))?;
    let term = m.terms.reshape(source, &shape);
    m.give(term)
}

/// How a `linalg.pack` or `linalg.unpack` lays out an array.
struct Tiling {
    /// For each dimension of the plain array: its tile size, and the dimensions of the packed one that hold the number of
    /// the tile and, if it is tiled, the index in it.
    dims: Vec<(Term, usize, Option<usize>)>,
}

impl Tiling {
    fn of(m: &mut Machine, rank: usize) -> Result<Self> {
        let list = |name| m.op.attr(m.ir, name).and_then(Attr::as_i64_array).unwrap_or_default();
        let (tiled, order) = (list("inner_dims_pos"), list("outer_dims_perm"));
        let tiles = m.mixed_field("static_inner_tiles", "inner_tiles")?;
        let dim = |dim: usize| {
            let outer = order.iter().position(|&it| it == dim as i64).unwrap_or(dim);
            let inner = tiled.iter().position(|&it| it == dim as i64);
            (inner.map_or(ONE, |it| tiles[it]), outer, inner.map(|it| rank + it))
        };
        Ok(Tiling { dims: (0..rank).map(dim).collect() })
    }
}

pub(super) fn pack(m: &mut Machine, op: Op) -> Result {
    let (mut source, shape) = (m.term(op.operand(m.ir, 0))?, m.terms.shape(m.term(op.operand(m.ir, 1))?));
    let sizes = m.terms.shape(source);
    let tiling = Tiling::of(m, sizes.len())?;
    let whole: List = tiling.dims.iter().map(|&(tile, outer, _)| m.terms.mul(shape[outer], tile)).collect();
    match m.field("padding_value")?[..] {
        [padding] => {
            let (padded, window) =
                (m.terms.splat(&whole, padding), Window::contiguous(&vec![ZERO; sizes.len()], &sizes));
            m.require_inside(&window, &whole)?;
            source = m.terms.update(padded, &window, source);
        }
        _ => m.require_same_shape(&sizes, &whole)?,
    }
    let term = build(m, &shape, &mut |m, packed| {
        let index = |&(tile, outer, inner): &(Term, usize, Option<usize>)| {
            m.terms.dot(inner.map_or(ZERO, |it| packed[it]), &[packed[outer]], &[tile])
        };
        let indices: List = tiling.dims.iter().map(index).collect();
        Ok(m.terms.at(source, &indices))
    })?;
    m.give(term)
}

pub(super) fn unpack(m: &mut Machine, op: Op) -> Result {
    let (source, shape) = (m.term(op.operand(m.ir, 0))?, m.terms.shape(m.term(op.operand(m.ir, 1))?));
    let tiling = Tiling::of(m, shape.len())?;
    let term = build(m, &shape, &mut |m, plain| {
        let mut indices = m.terms.shape(source);
        for (&(tile, outer, inner), &index) in tiling.dims.iter().zip(plain) {
            indices[outer] = m.terms.divide(AffineOp::FloorDiv, index, tile);
            inner.into_iter().for_each(|inner| indices[inner] = m.terms.divide(AffineOp::Mod, index, tile));
        }
        m.require_inside(&Window::point(&indices), &m.terms.shape(source))?;
        Ok(m.terms.at(source, &indices))
    })?;
    m.give(term)
}
