//! Whether a window is all of its tensor, also where the sizes are known only at run time.

use tenbuf_ir::Budget;
use tenbuf_ir::bufferize::*;

use crate::{Dim, Empty, ExtractSlice};

/// How far back a tensor's sizes are looked for.
const SEARCH: Budget = Budget::new("tensors behind a whole window", 16);

/// A tensor that is sure to have the shape of `tensor`.
fn shape_source(ir: &Ir, tensor: Value) -> Option<Value> {
    if !tensor.is_argument(ir) {
        return Some(tensor.tied_destination(ir)?.get(ir));
    }
    let op = tensor.owner(ir);
    let from_end = tensor.block(ir)?.arguments(ir).len() - 1 - tensor.position(ir);
    Some(op.destinations(ir).nth_back(from_end)?.get(ir)).filter(|source| source.ty(ir) == tensor.ty(ir))
}

/// Whether `size` is visibly the size of `tensor` in `dimension`.
fn is_size_of(ir: &Ir, size: Mixed, tensor: Value, dimension: usize) -> bool {
    let shape = tensor.ty(ir).dims();
    let Mixed::Dynamic(value) = size else { return size == Mixed::Static(shape[dimension]) };
    let asks =
        |dim: Dim| dim.0.operand(ir, 0) == tensor && dim.0.operand(ir, 1).constant_int(ir) == Some(dimension as i64);
    let made_with = |op: Op| match op.is::<ExtractSlice>(ir) {
        true => Some(Window::of(ir, op).sizes).filter(|sizes| sizes.len() == shape.len()),
        false => op.is::<Empty>(ir).then(|| Mixed::list(shape, op.operands(ir))),
    };
    value.defined_by::<Dim>(ir).is_some_and(asks)
        || tensor.defining_op(ir).and_then(made_with).is_some_and(|sizes| sizes[dimension] == size)
}

/// Whether `window` is all of `tensor`. The offsets do not matter: as large a window fits in one place only.
pub(super) fn is_whole(ir: &Ir, tensor: Value, window: &Window) -> bool {
    let same_shaped = || std::iter::successors(Some(tensor), |&it| shape_source(ir, it)).take(SEARCH.limit());
    window.sizes.iter().zip(&window.strides).enumerate().all(|(dimension, (&size, &stride))| {
        let is_known = match size {
            Mixed::Static(_) => is_size_of(ir, size, tensor, dimension),
            Mixed::Dynamic(_) => same_shaped().any(|other| is_size_of(ir, size, other, dimension)),
        };
        stride == Mixed::Static(1) && is_known
    })
}
