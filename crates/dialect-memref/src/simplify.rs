//! The steps of canonicalization that tensors and memrefs share.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{Folded, Mixed, Window};

use crate::shape::{self, ReassociationAttr};

/// How a dialect casts a value to a type.
pub type CastBuilder = fn(&mut Builder, Value, Type) -> Value;

/// Gives the one result of `op` the type `ty`, and casts it back for its users.
pub fn refine_result(b: &mut Builder, op: Op, ty: Type, cast: CastBuilder) {
    let result = op.result(b, 0);
    let old = result.ty(b);
    if old != ty {
        b.set_type(result, ty);
        let restored = cast(&mut Builder::after(b, op), result, old);
        let cast = restored.owner(b);
        b.replace_uses_if(result, restored, |ir, slot| slot.owner(ir) != cast);
    }
}

/// Moves the constants among the op's operand `field`, its dynamic sizes, into its result type.
pub fn make_sizes_static(b: &mut Builder, op: Op, field: &str, cast: CastBuilder) -> bool {
    let sizes = op.field(b, field).values(b);
    if sizes.is_empty() {
        return false;
    }
    let Some((ty, rest)) = shape::fold_sizes(b, op.result(b, 0).ty(b), sizes) else { return false };
    b.set_field(op, field, &rest);
    refine_result(b, op, ty, cast);
    true
}

/// The dimension that a `dim` op asks about, if it is a constant within the source's rank.
pub fn asked_dimension(ir: &Ir, dim: Op) -> Option<usize> {
    let dimension = usize::try_from(dim.operand(ir, 1).constant_int(ir)?).ok()?;
    (dimension < dim.operand(ir, 0).ty(ir).rank()?).then_some(dimension)
}

/// The size in `dimension` of a value of type `ty` that was made with `dynamic_sizes`.
pub fn size_among(ty: Type, dynamic_sizes: &[Value], dimension: usize) -> Mixed {
    Mixed::list(ty.dims(), dynamic_sizes)[dimension]
}

/// An index as the outcome of a fold.
pub fn folded_index(index: Mixed) -> Folded {
    match index {
        Mixed::Static(number) => Attr::index(number).into(),
        Mixed::Dynamic(value) => value.into(),
    }
}

/// Folds a `rank` op.
pub fn fold_rank(ir: &Ir, op: Op) -> Option<Folded> {
    Some(Attr::index(op.operand(ir, 0).ty(ir).rank()? as i64).into())
}

/// Folds an op to its first operand if it has the type of the result.
pub fn fold_same_type(ir: &Ir, op: Op) -> Option<Folded> {
    let source = op.operand(ir, 0);
    (source.ty(ir) == op.result(ir, 0).ty(ir)).then_some(source.into())
}

/// Whether the op's window is visibly all of `whole`.
pub fn takes_all(ir: &Ir, op: Op, whole: Value) -> bool {
    Window::of(ir, op).folded(ir).covers(whole.ty(ir).dims())
}

fn groups(ir: &Ir, op: Op) -> Option<Vec<Vec<usize>>> {
    ReassociationAttr::get(op.attr(ir, "reassociation")?)
}

/// Folds an expansion or a collapse that undoes an `Inverse`.
pub fn fold_round_trip<Inverse: OpView>(ir: &Ir, op: Op) -> Option<Folded> {
    let (middle, ty) = (op.operand(ir, 0), op.result(ir, 0).ty(ir));
    let first = middle.defining_op(ir).filter(|first| first.is::<Inverse>(ir))?;
    let source = Some(first.operand(ir, 0)).filter(|source| source.ty(ir) == ty)?;
    let (own, collapses) = (groups(ir, op)?, ty.dims().len() < middle.ty(ir).dims().len());
    // Two dynamic dimensions can share out their product in another way.
    let is_determined = |group: &Vec<usize>| group.iter().filter(|&&dim| ty.dims()[dim] == DYNAMIC).count() < 2;
    // Beside a size of zero, the product says nothing of a dynamic one.
    if ty.dynamic_dims() > 0 && ty.dims().contains(&0) && !(collapses && own == groups(ir, first)?) {
        return None;
    }
    let is_undone =
        ty.dynamic_dims() < 2 || (own == groups(ir, first)? && (collapses || own.iter().all(is_determined)));
    is_undone.then_some(source.into())
}

/// Merges two expansions, or two collapses, into one.
pub fn merge_reshapes(b: &mut Builder, op: Op) -> bool {
    let Some(first) = op.operand(b, 0).defining_op(b).filter(|first| first.kind(b) == op.kind(b)) else { return false };
    let types = [first.operand(b, 0), op.operand(b, 0), op.result(b, 0)].map(|value| value.ty(b));
    let (Some(early), Some(late)) = (groups(b, first), groups(b, op)) else { return false };
    if types.iter().any(|ty| ty.is_memref() && !ty.has_identity_layout()) {
        return false;
    }
    let (outer, inner) = if types[0].dims().len() < types[2].dims().len() { (early, late) } else { (late, early) };
    if types[0].dims().len() == types[2].dims().len() {
        return false;
    }
    let merged: Vec<Vec<usize>> =
        outer.iter().map(|group| group.iter().flat_map(|&dim| &inner[dim]).copied().collect()).collect();
    let (slot, source) = (op.slot(b, 0), first.operand(b, 0));
    b.set_operand(slot, source);
    b.set_attr(op, "reassociation", ReassociationAttr::make(&merged));
    true
}
