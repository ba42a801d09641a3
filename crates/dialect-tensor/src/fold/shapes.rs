//! Sizes, casts and reshapes.

use tenbuf_dialect_bufferization::AllocTensor;
use tenbuf_dialect_memref::{shape, simplify};
use tenbuf_ir::interfaces::{Fold, Folded, Mixed, Pattern, Window};
use tenbuf_ir::{Attr, Builder, DYNAMIC, Ir, Op, Value, register_model};

use super::{precise_source, ranked_source, refines};
use crate::*;

register_model!(Fold: simplify::fold_same_type => Cast, Bitcast, ExpandShape, CollapseShape);
register_model!(Fold: simplify::fold_round_trip::<CollapseShape> => ExpandShape);
register_model!(Fold: simplify::fold_round_trip::<ExpandShape> => CollapseShape);
register_model!(Fold: simplify::fold_rank => Rank);
register_model!(Fold: fold_dim => Dim);

register_model!(Pattern: dim_of_origin => Dim);
register_model!(Pattern: merge_casts => Cast);
register_model!(Pattern: cast_of_empty => Cast);
register_model!(Pattern: static_sizes => Empty, Generate);
register_model!(Pattern: simplify::merge_reshapes => ExpandShape, CollapseShape);
register_model!(Pattern: collapse_before_cast => CollapseShape);

/// The operand field that has the dynamic sizes of the op's result.
fn size_field(ir: &Ir, op: Op) -> Option<&'static str> {
    let is_sized =
        op.is::<Empty>(ir) || op.is::<Splat>(ir) || op.cast::<AllocTensor>(ir).is_some_and(|it| it.copy(ir).is_none());
    if is_sized { Some("dynamic_sizes") } else { op.is::<Generate>(ir).then_some("dynamic_extents") }
}

fn fold_dim(ir: &Ir, op: Op) -> Option<Folded> {
    let (source, dimension) = (op.operand(ir, 0), simplify::asked_dimension(ir, op)?);
    let ty = source.ty(ir);
    if ty.dims()[dimension] != DYNAMIC {
        return Some(Attr::index(ty.dims()[dimension]).into());
    }
    let maker = source.defining_op(ir)?;
    let size: Mixed = if maker.is::<ExtractSlice>(ir) {
        let sizes = Window::of(ir, maker).sizes;
        sizes[shape::kept_dims(&shape::statics(&sizes), ty.dims())?[dimension]]
    } else {
        simplify::size_among(ty, maker.field(ir, size_field(ir, maker)?).values(ir), dimension)
    };
    Some(simplify::folded_index(size))
}

/// Asks the tensor that a cast, a copy or a destination-style op took its shape from.
///
/// Many questions along one long chain would be quadratic, so a chain longer than `REACH` is left alone.
fn dim_of_origin(b: &mut Builder, op: Op) -> bool {
    const REACH: usize = 256;
    let slot = op.slot(b, 0);
    let origin = |&tensor: &Value| {
        let copied = || tensor.defined_by::<AllocTensor>(b)?.copy(b);
        let destination = || Some(tensor.tied_destination(b)?.get(b)).filter(|it| it.ty(b) == tensor.ty(b));
        ranked_source(b, tensor).filter(|it| it.ty(b).rank() != Some(0)).or_else(copied).or_else(destination)
    };
    match std::iter::successors(Some(slot.get(b)), origin).enumerate().take(REACH + 1).last() {
        Some((1..REACH, source)) => b.set_operand(slot, source),
        _ => return false,
    }
    true
}

/// Skips the middle of two casts, unless it alone asserts a size.
fn merge_casts(b: &mut Builder, op: Op) -> bool {
    let (slot, to) = (op.slot(b, 0), op.result(b, 0).ty(b));
    let Some(source) = slot.get(b).defined_by::<Cast>(b).map(|first| first.source(b)) else { return false };
    let (from, middle) = (source.ty(b), slot.get(b).ty(b));
    let is_implied =
        |(dim, &size): (usize, &i64)| size == DYNAMIC || [from, to].iter().any(|ty| ty.dims().get(dim) == Some(&size));
    let keeps_rank = middle.rank().is_none() || from.rank().is_some() || to.rank().is_some();
    let can_skip = from.is_shape_compatible(to) && keeps_rank && middle.dims().iter().enumerate().all(is_implied);
    if can_skip {
        b.set_operand(slot, source);
    }
    can_skip
}

fn cast_of_empty(b: &mut Builder, op: Op) -> bool {
    let (source, ty) = (op.operand(b, 0), op.result(b, 0).ty(b));
    let Some(old) = source.defined_by::<Empty>(b).filter(|_| refines(ty, source.ty(b))) else { return false };
    let sizes = Mixed::list(source.ty(b).dims(), old.dynamic_sizes(b));
    let open = sizes.iter().zip(ty.dims()).filter(|&(_, &size)| size == DYNAMIC);
    let new = empty(b, ty, &open.filter_map(|(size, _)| size.value()).collect::<Vec<_>>());
    b.replace(op, &[new]);
    true
}

fn static_sizes(b: &mut Builder, op: Op) -> bool {
    size_field(b, op).is_some_and(|field| simplify::make_sizes_static(b, op, field, cast))
}

fn collapse_before_cast(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 0);
    let Some(source) = precise_source(b, slot.get(b)) else { return false };
    let ty =
        op.result(b, 0).ty(b).with_shape(&shape::collapse(source.ty(b).dims(), &CollapseShape(op).reassociation(b)));
    b.set_operand(slot, source);
    simplify::refine_result(b, op, ty, cast);
    true
}
