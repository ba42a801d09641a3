//! The ops that make a new tensor, as ops that write to an empty one. What they hold can then be computed in place.

use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization::{Decomposition, TensorBuilder};
use tenbuf_dialect_linalg as linalg;
use tenbuf_dialect_scf as scf;
use tenbuf_dialect_ub::Poison;
use tenbuf_ir::builtin::UnrealizedConversionCast;
use tenbuf_ir::{AffineMap, Builder, DYNAMIC, Ir, Mixed, Op, Type, Value, Window, register_model};

use super::builder::{Build, parallel_nest};
use crate::bufferize::sum;
use crate::element_region::{inline_element, needs_guard};
use crate::{Bitcast, Concat, Gather, Generate, Pad, Scatter, Splat};

/// Builds the value of the op's result, or declines before it has built anything.
pub(super) struct Decompose {
    pub(super) build: fn(&mut Builder, Op, Type) -> Option<Value>,
    pub(super) is_required: bool,
}
register_model!(Decomposition: Decompose { build: splat, is_required: false } => Splat);
register_model!(Decomposition: Decompose { build: generate, is_required: false } => Generate);
register_model!(Decomposition: Decompose { build: pad, is_required: false } => Pad);
register_model!(Decomposition: Decompose { build: concat, is_required: false } => Concat);
register_model!(Decomposition: Decompose { build: bitcast, is_required: true } => Bitcast);
register_model!(Decomposition: Decompose { build: gather, is_required: true } => Gather);
register_model!(Decomposition: Decompose { build: scatter, is_required: true } => Scatter);
register_model!(Decomposition: Decompose { build: poison, is_required: true } => Poison);

impl Decomposition for Decompose {
    fn decompose(&self, b: &mut Builder, op: Op) -> bool {
        let is_plain = |ty: Type| !ty.is_tensor() || (ty.rank().is_some() && ty.encoding().is_none());
        if op.results(b).is_empty() || !op.operand_types(b).chain(op.result_types(b)).all(is_plain) {
            return false;
        }
        let ty = op.result(b, 0).ty(b);
        (self.build)(b, op, ty).map(|value| b.replace(op, &[value])).is_some()
    }

    fn is_required(&self) -> bool {
        self.is_required
    }
}

pub(super) fn sizes(b: &mut Builder, tensor: Value) -> Vec<Mixed> {
    (0..tensor.ty(b).dims().len()).map(|dimension| Build.size(b, tensor, dimension)).collect()
}

pub(super) fn loop_indices(b: &mut Builder, rank: usize) -> Vec<Value> {
    (0..rank).map(|dimension| linalg::index(b, dimension)).collect()
}

fn splat(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let operands = op.operands(b).to_vec();
    let empty = crate::empty(b, ty, &operands[1..]);
    Some(Build.fill(b, operands[0], empty))
}

/// `dest` with what the region of `op` yields for the indices of each element. It uses up that region.
fn fill_from_region(b: &mut Builder, op: Op, dest: Value, skipped: Option<&Window>) -> Value {
    let (old, rank) = (op.entry(b, 0), dest.ty(b).dims().len());
    let end = old.terminator(b);
    let element = end.operand(b, 0);
    if old.first(b) == Some(end) && element.block(b) != Some(old) {
        return Build.fill(b, element, dest);
    }
    parallel_nest(b, &[], &[dest], |b, old_elements| vec![inline_element(b, op, rank, skipped, old_elements[0])])[0]
}

fn generate(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let sizes = op.operands(b).to_vec();
    let empty = crate::empty(b, ty, &sizes);
    Some(fill_from_region(b, op, empty, None))
}

/// `whole` with `part` at `offsets`. An empty part is left out, since its window may start past the end.
fn place(b: &mut Builder, part: Value, whole: Value, offsets: &[Mixed]) -> Value {
    let mut sizes = sizes(b, part);
    if sizes.contains(&Mixed::Static(0)) {
        return whole;
    }
    for (size, _) in sizes.iter_mut().zip(part.ty(b).dims()).filter(|&(_, &extent)| extent == DYNAMIC) {
        *size = arith::materialize(b, *size).into();
    }
    crate::insert_slice(b, part, whole, &Window::contiguous(offsets, &sizes))
}

fn pad(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let (source, before, after) = (op.operand(b, 0), Pad(op).before(b), Pad(op).after(b));
    // `nofold` asks for a copy.
    if Pad(op).nofold(b).is_some() || before.iter().chain(&after).any(|width| matches!(width, Mixed::Static(..0))) {
        return None;
    }
    let mut padded = sizes(b, source);
    for (dimension, size) in padded.iter_mut().enumerate().filter(|&(it, _)| ty.dims()[it] == DYNAMIC) {
        *size = sum(b, &[*size, before[dimension], after[dimension]]);
    }
    let empty = Build.empty(b, ty, &padded);
    let interior = needs_guard(b, op).then(|| Window::contiguous(&before, &sizes(b, source)));
    let filled = fill_from_region(b, op, empty, interior.as_ref());
    Some(place(b, source, filled, &before))
}

fn concat(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let (along, parts) = (Concat(op).dim(b) as usize, op.operands(b).to_vec());
    let (mut whole_sizes, mut total, mut placed) = (sizes(b, parts[0]), Mixed::Static(0), Vec::new());
    for &part in &parts {
        placed.push((part, total));
        let length = Build.size(b, part, along);
        total = match (total, length) {
            (Mixed::Static(total), Mixed::Static(length)) => Mixed::Static(total.saturating_add(length)),
            _ => sum(b, &[total, length]),
        };
    }
    whole_sizes[along] = total;
    // The parts go in as they are made, so that each can be computed in what holds the earlier ones.
    let maker = |part: Value| part.defining_op(b).filter(|it| it.block(b) == op.block(b));
    placed.sort_by(|&(first, _), &(second, _)| match (maker(first), maker(second)) {
        (Some(first), Some(second)) if first != second => second.is_before(b, first).cmp(&first.is_before(b, second)),
        (first, second) => first.is_some().cmp(&second.is_some()),
    });
    let (empty, mut offsets) = (Build.empty(b, ty, &whole_sizes), vec![Mixed::Static(0); whole_sizes.len()]);
    Some(placed.into_iter().fold(empty, |whole, (part, offset)| {
        offsets[along] = offset;
        place(b, part, whole, &offsets)
    }))
}

fn bitcast(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let source = op.operand(b, 0);
    // `arith.bitcast` takes no integers that have a sign.
    let plain = |ty: Type| ty.bit_width().filter(|_| !ty.is_float()).map_or(ty, Type::int);
    let retype = |b: &mut Builder, value: Value, ty: Type| match value.ty(b) == ty {
        true => value,
        false => UnrealizedConversionCast::draft(&[value]).returning(ty).value(b),
    };
    let sizes = sizes(b, source);
    let (empty, identity) = (Build.empty(b, ty, &sizes), AffineMap::identity(sizes.len()));
    let cast = |b: &mut Builder, elements: &[Value]| {
        let from = plain(elements[0].ty(b));
        let bits = retype(b, elements[0], from);
        let bits = arith::Bitcast::draft(bits).returning(plain(ty.element())).value(b);
        vec![retype(b, bits, ty.element())]
    };
    Some(parallel_nest(b, &[(source, identity)], &[empty], cast)[0])
}

/// Nothing may depend on it, so an open size may as well be zero.
fn poison(b: &mut Builder, _: Op, ty: Type) -> Option<Value> {
    let sizes = vec![Mixed::Static(0); ty.rank().filter(|_| ty.is_tensor())?];
    Some(Build.empty(b, ty, &sizes))
}

/// How a gather or scatter pairs the elements of its `parts` with those of a whole tensor.
struct Coordinates {
    list: Value,
    /// The dimensions of the whole that the list gives.
    listed: &'static [i64],
    /// How many leading dimensions of the parts choose an entry of the list.
    batch: usize,
    rank: usize,
    /// The dimension of the whole for each further dimension of the parts.
    kept: Vec<usize>,
}

impl Coordinates {
    fn new(ir: &Ir, list: Value, listed: &'static [i64], whole: Value, parts: Type) -> Self {
        let (rank, batch) = (whole.ty(ir).dims().len(), list.ty(ir).dims().len() - 1);
        let is_kept = |it: &usize| parts.dims().len() == batch + rank || !listed.contains(&(*it as i64));
        Coordinates { list, listed, batch, rank, kept: (0..rank).filter(is_kept).collect() }
    }

    /// The indices in the whole of the element of the parts at `loops`.
    fn locate(&self, b: &mut Builder, loops: &[Value]) -> Vec<Value> {
        let mut indices = vec![None; self.rank];
        self.kept.iter().zip(&loops[self.batch..]).for_each(|(&dimension, &index)| indices[dimension] = Some(index));
        for (position, &dimension) in self.listed.iter().enumerate() {
            let last = arith::index(b, position as i64);
            let mut index = crate::extract(b, self.list, &[&loops[..self.batch], &[last]].concat());
            if !index.ty(b).is_index() {
                index = arith::IndexCast::draft(index).returning(Type::index()).value(b);
            }
            indices[dimension as usize] = Some(index);
        }
        indices.into_iter().flatten().collect()
    }
}

fn gather(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let (source, list, listed) = (op.operand(b, 0), op.operand(b, 1), Gather(op).gather_dims(b));
    let coordinates = Coordinates::new(b, list, listed, source, ty);
    let mut result_sizes = sizes(b, list)[..coordinates.batch].to_vec();
    let size = |&it: &usize| if listed.contains(&(it as i64)) { 1.into() } else { Build.size(b, source, it) };
    result_sizes.extend(coordinates.kept.iter().map(size));
    let empty = Build.empty(b, ty, &result_sizes);
    let look_up = |b: &mut Builder, _: &[Value]| {
        let loops = loop_indices(b, result_sizes.len());
        let indices = coordinates.locate(b, &loops);
        vec![crate::extract(b, source, &indices)]
    };
    Some(parallel_nest(b, &[], &[empty], look_up)[0])
}

fn scatter(b: &mut Builder, op: Op, _: Type) -> Option<Value> {
    let (source, dest, list) = (op.operand(b, 0), op.operand(b, 1), op.operand(b, 2));
    let coordinates = Coordinates::new(b, list, Scatter(op).scatter_dims(b), dest, source.ty(b));
    let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
    let bounds: Vec<[Value; 3]> =
        sizes(b, source).into_iter().map(|it| [zero, arith::materialize(b, it), one]).collect();
    let store = |b: &mut Builder, loops: &[Value], carried: &[Value]| {
        let (element, indices) = (crate::extract(b, source, loops), coordinates.locate(b, loops));
        vec![crate::insert(b, element, carried[0], &indices)]
    };
    Some(scf::for_nest(b, &bounds, &[dest], store)[0])
}
