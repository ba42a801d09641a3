//! Constants, and elements whose value is in sight.

use tenbuf_dialect_memref::simplify;
use tenbuf_ir::interfaces::{Fold, Folded, Pattern};
use tenbuf_ir::{Attr, Builder, Ir, Op, Type, Value, register_model};

use super::{precise_source, ranked_source};
use crate::{CollapseShape, ExpandShape, Extract, ExtractSlice, FromElements, Insert, Reshape, Splat, cast};

register_model!(Fold: fold_from_elements => FromElements);
register_model!(Fold: fold_splat => Splat);
register_model!(Fold: fold_part_of_splat => ExtractSlice, ExpandShape, CollapseShape, Reshape);
register_model!(Fold: fold_extract => Extract);
register_model!(Fold: fold_insert => Insert);
register_model!(Pattern: extract_before_cast => Extract);
register_model!(Pattern: insert_before_cast => Insert);

fn is_number(ty: Type) -> bool {
    ty.is_int_or_index() || ty.is_float()
}

/// The type of the op's result, if a dense constant can have it.
fn constant_type(ir: &Ir, op: Op) -> Option<Type> {
    Some(op.result(ir, 0).ty(ir)).filter(|ty| ty.has_static_shape() && is_number(ty.element()))
}

/// The number that a constant op gives; not poison.
fn number(ir: &Ir, value: Value) -> Option<Attr> {
    value.constant(ir).filter(|attr| attr.ty() == Some(value.ty(ir)) && is_number(value.ty(ir)))
}

fn splat_value(ir: &Ir, tensor: Value) -> Option<Attr> {
    tensor.constant(ir)?.as_dense()?.splat_value().filter(|_| is_number(tensor.ty(ir).element()))
}

fn fold_from_elements(ir: &Ir, op: Op) -> Option<Folded> {
    let ty = constant_type(ir, op)?;
    let elements: Option<Vec<Attr>> = op.operands(ir).iter().map(|&element| number(ir, element)).collect();
    Some(Attr::dense(ty, &elements?).into())
}

fn fold_splat(ir: &Ir, op: Op) -> Option<Folded> {
    Some(Attr::splat(constant_type(ir, op)?, number(ir, Splat(op).input(ir))?).into())
}

fn fold_part_of_splat(ir: &Ir, op: Op) -> Option<Folded> {
    let value = splat_value(ir, op.operand(ir, 0))?;
    Some(Attr::splat(constant_type(ir, op)?, value).into())
}

/// Where constant `indices` lie in the row-major order of a static `shape`.
fn flat_position(ir: &Ir, shape: &[i64], indices: &[Value]) -> Option<usize> {
    let step = |position: i64, (&size, index): (&i64, &Value)| {
        position.checked_mul(size)?.checked_add(index.constant_int(ir).filter(|index| (0..size).contains(index))?)
    };
    usize::try_from(shape.iter().zip(indices).try_fold(0, step)?).ok()
}

fn fold_extract(ir: &Ir, op: Op) -> Option<Folded> {
    let (tensor, indices) = (Extract(op).tensor(ir), Extract(op).indices(ir));
    let (maker, ty) = (tensor.defining_op(ir)?, tensor.ty(ir));
    if let Some(insert) = maker.cast::<Insert>(ir) {
        return (insert.indices(ir) == indices).then(|| insert.scalar(ir).into());
    }
    if let Some(value) = splat_value(ir, tensor) {
        return Some(value.into());
    }
    let position = flat_position(ir, ty.dims(), indices)?;
    match maker.is::<FromElements>(ir) {
        true => Some(maker.operand(ir, position).into()),
        false => Some(tensor.constant(ir).filter(|_| is_number(ty.element()))?.as_dense()?.get(position).into()),
    }
}

/// Putting into a splat the value that it is made of changes nothing.
fn fold_insert(ir: &Ir, op: Op) -> Option<Folded> {
    let dest = Insert(op).dest(ir);
    (splat_value(ir, dest)? == Insert(op).scalar(ir).constant(ir)?).then_some(dest.into())
}

fn extract_before_cast(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 0);
    ranked_source(b, slot.get(b)).map(|source| b.set_operand(slot, source)).is_some()
}

fn insert_before_cast(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 1);
    let Some(dest) = precise_source(b, slot.get(b)) else { return false };
    let ty = dest.ty(b);
    b.set_operand(slot, dest);
    simplify::refine_result(b, op, ty, cast);
    true
}
