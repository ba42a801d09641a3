//! Constants, ops that change nothing, and elements whose value is in sight.

use tenbuf_dialect_memref::simplify::fold_same_type;
use tenbuf_ir::interfaces::{Fold, Folded, Pattern};
use tenbuf_ir::{Attr, Builder, DYNAMIC, Ir, Mixed, Op, register_model};

use crate::{BitCast, Broadcast, Extract, ExtractStridedSlice, FromElements, Insert, ShapeCast, Transpose};

register_model!(Fold: fold_same_type => Broadcast, ShapeCast, BitCast, ExtractStridedSlice);
register_model!(Fold: fold_splat => Broadcast, ShapeCast, Transpose, Extract, ExtractStridedSlice);
register_model!(Fold: fold_reshaped_constant => ShapeCast);
register_model!(Fold: fold_identity_transpose => Transpose);
register_model!(Fold: fold_extract => Extract);
register_model!(Pattern: make_position_static => Extract, Insert);
register_model!(Pattern: merge_with_same_kind => Broadcast, ShapeCast, BitCast);

/// An op that only moves or repeats the elements of a splat, or a scalar, gives that again.
fn fold_splat(ir: &Ir, op: Op) -> Option<Folded> {
    let (constant, ty) = (op.operand(ir, 0).constant(ir)?, op.result(ir, 0).ty(ir));
    let scalar = constant.as_dense().map_or(Some(constant), |dense| dense.splat_value())?;
    let is_number = scalar.ty() == Some(ty.element()) && (ty.element().is_int_or_index() || ty.element().is_float());
    is_number.then(|| if ty.is_vector() { Attr::splat(ty, scalar) } else { scalar }.into())
}

fn fold_reshaped_constant(ir: &Ir, op: Op) -> Option<Folded> {
    Some(op.operand(ir, 0).constant(ir)?.as_dense()?.reshape(op.result(ir, 0).ty(ir)).into())
}

fn fold_identity_transpose(ir: &Ir, op: Op) -> Option<Folded> {
    fold_same_type(ir, op).filter(|_| Transpose(op).permutation(ir).is_sorted())
}

fn fold_extract(ir: &Ir, op: Op) -> Option<Folded> {
    let (extract, ty) = (Extract(op), op.result(ir, 0).ty(ir));
    let (source, position) = (extract.source(ir), extract.static_position(ir));
    if position.is_empty() && source.ty(ir) == ty {
        return Some(source.into());
    }
    let (maker, shape) = (source.defining_op(ir)?, source.ty(ir).dims());
    let is_same_place = |insert: Insert| {
        insert.static_position(ir) == position && insert.dynamic_position(ir) == extract.dynamic_position(ir)
    };
    if maker.is::<Broadcast>(ir) || maker.cast::<Insert>(ir).is_some_and(is_same_place) {
        return Some(maker.operand(ir, 0)).filter(|part| part.ty(ir) == ty).map(Folded::from);
    }
    if ty.is_vector() || position.len() != shape.len() || position.iter().any(|&index| index < 0) {
        return None;
    }
    let flat = position
        .iter()
        .zip(shape)
        .try_fold(0i64, |flat, (&index, &size)| flat.checked_mul(size)?.checked_add(index))?;
    match maker.is::<FromElements>(ir) {
        true => Some(maker.operand(ir, flat as usize).into()),
        false => Some(source.constant(ir)?.as_dense()?.get(flat as usize).into()),
    }
}

fn make_position_static(b: &mut Builder, op: Op) -> bool {
    let values = op.field(b, "dynamic_position").values(b);
    let numbers = op.attr(b, "static_position").and_then(|attr| attr.as_i64_array()).unwrap_or_default();
    if !numbers.contains(&DYNAMIC) {
        return false;
    }
    let shape = op.operand(b, usize::from(op.is::<Insert>(b))).ty(b).dims();
    let fold = |(index, &size): (Mixed, &i64)| {
        index.constant(b).filter(|it| (0..size).contains(it)).map_or(index, Mixed::Static)
    };
    let (statics, rest) =
        Mixed::split(&Mixed::list(numbers, values).into_iter().zip(shape).map(fold).collect::<Vec<_>>());
    if rest.len() == values.len() {
        return false;
    }
    b.set_field(op, "dynamic_position", &rest);
    b.set_attr(op, "static_position", Attr::i64_array(&statics));
    true
}

/// Two broadcasts, or two casts, in a row are one.
fn merge_with_same_kind(b: &mut Builder, op: Op) -> bool {
    let first = op.operand(b, 0).defining_op(b).filter(|&first| first != op && first.kind(b) == op.kind(b));
    let (slot, source) = (op.slot(b, 0), first.map(|first| first.operand(b, 0)));
    source.map(|source| b.set_operand(slot, source)).is_some()
}
