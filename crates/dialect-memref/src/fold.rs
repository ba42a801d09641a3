//! Folds and canonicalization patterns.
//!
//! **Cost:** each looks at the op and the definitions of its operands, except where it states a bound.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{EffectKind, Fold, Folded, Mixed, Pattern, Window};
use tenbuf_ir::{Attr, Budget, Builder, DYNAMIC, InsertPoint, Ir, Op, Type, Value, register_model};

use crate::simplify::{self, refine_result};
use crate::*;

/// The most uses of a buffer, or ops of a region, that a pattern looks at.
const SCAN_LIMIT: Budget = Budget::new("uses or ops behind a fold of buffers", 256);

register_model!(Fold: simplify::fold_same_type => Cast, MemorySpaceCast, ExpandShape, CollapseShape);
register_model!(Fold: simplify::fold_round_trip::<CollapseShape> => ExpandShape);
register_model!(Fold: simplify::fold_round_trip::<ExpandShape> => CollapseShape);
register_model!(Fold: simplify::fold_rank => Rank);
register_model!(Fold: fold_dim => Dim);
register_model!(Fold: fold_subview => SubView);
register_model!(Fold: fold_transpose => Transpose);

register_model!(Pattern: skip_casts => Load, Store, Dealloc, Dim, Prefetch, DmaStart, DmaWait, AtomicRMW, ExtractStridedMetadata);
register_model!(Pattern: merge_casts => Cast);
register_model!(Pattern: simplify_copy => CopyOp);
register_model!(Pattern: erase_unread => Alloc, Alloca);
register_model!(Pattern: static_allocation => Alloc, Alloca);
register_model!(Pattern: static_view => View);
register_model!(Pattern: simplify_subview => SubView);
register_model!(Pattern: simplify::merge_reshapes => ExpandShape, CollapseShape);
register_model!(Pattern: collapse_before_cast => CollapseShape);
register_model!(Pattern: constant_metadata => ExtractStridedMetadata);
register_model!(Pattern: reinterpret_origin => ReinterpretCast);
register_model!(Pattern: static_reinterpret => ReinterpretCast);
register_model!(Pattern: inline_scope => AllocaScope);

/// The ranked buffer that `value` is a cast of.
fn ranked_source(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.defined_by::<Cast>(ir)?.source(ir)).filter(|source| source.ty(ir).rank().is_some())
}

/// The buffer that `value` is a cast of, if the cast only forgets what the type knew.
fn precise_source(ir: &Ir, value: Value) -> Option<Value> {
    let source = ranked_source(ir, value)?;
    let (from, to) = (source.ty(ir), value.ty(ir));
    (to.rank().is_some() && shape::is_as_static(from.dims(), to.dims()) && layout::is_layout_as_static(from, to))
        .then_some(source)
}

/// Has an op that takes a buffer of any type take its operands from before their casts.
pub fn skip_casts(b: &mut Builder, op: Op) -> bool {
    let mut changed = false;
    // What a store puts in a buffer must keep its type.
    for slot in op.slots(b).skip(usize::from(op.is::<Store>(b))) {
        let sources = std::iter::successors(ranked_source(b, slot.get(b)), |&it| ranked_source(b, it));
        let Some(source) = sources.last() else { continue };
        if !(op.is::<Dim>(b) && source.ty(b).rank() == Some(0)) {
            b.set_operand(slot, source);
            changed = true;
        }
    }
    changed
}

fn merge_casts(b: &mut Builder, op: Op) -> bool {
    let (slot, ty) = (op.slot(b, 0), op.result(b, 0).ty(b));
    let source = ranked_source(b, slot.get(b)).filter(|source| is_cast_compatible(source.ty(b), ty));
    source.map(|source| b.set_operand(slot, source)).is_some()
}

fn fold_dim(ir: &Ir, op: Op) -> Option<Folded> {
    let (source, dimension) = (op.operand(ir, 0), simplify::asked_dimension(ir, op)?);
    let ty = source.ty(ir);
    if ty.dims()[dimension] != DYNAMIC {
        return Some(Attr::index(ty.dims()[dimension]).into());
    }
    let maker = source.defining_op(ir)?;
    let size = if maker.is::<Alloc>(ir) || maker.is::<Alloca>(ir) {
        simplify::size_among(ty, maker.field(ir, "dynamic_sizes").values(ir), dimension)
    } else if let Some(view) = maker.cast::<View>(ir) {
        simplify::size_among(ty, view.sizes(ir), dimension)
    } else if let Some(subview) = maker.cast::<SubView>(ir) {
        subview.window(ir).sizes[subview.kept_dims(ir)[dimension]]
    } else {
        Window::of(ir, maker.cast::<ReinterpretCast>(ir)?.0).sizes[dimension]
    };
    Some(simplify::folded_index(size))
}

fn simplify_copy(b: &mut Builder, op: Op) -> bool {
    let (source, target) = (CopyOp(op).source(b), CopyOp(op).target(b));
    if source == target || op.operand_types(b).any(|ty| ty.dims().contains(&0)) {
        b.erase(op);
        return true;
    }
    let [from, to] = [source, target].map(|value| precise_source(b, value).unwrap_or(value));
    let changes = (from, to) != (source, target) && from.ty(b).is_shape_compatible(to.ty(b));
    if changes {
        b.set_operands(op, &[from, to]);
    }
    changes
}

/// Erases a buffer that is only stored to and freed, with those ops.
fn erase_unread(b: &mut Builder, op: Op) -> bool {
    let mut users = Vec::new();
    for slot in op.result(b, 0).uses(b) {
        let user = slot.owner(b);
        if users.len() == SCAN_LIMIT.limit()
            || !(user.is::<Dealloc>(b) || (user.is::<Store>(b) && slot.position(b) == 1))
        {
            return false;
        }
        users.push(user);
    }
    users.into_iter().chain([op]).for_each(|dead| b.erase(dead));
    true
}

fn static_allocation(b: &mut Builder, op: Op) -> bool {
    simplify::make_sizes_static(b, op, "dynamic_sizes", cast)
}

fn static_view(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 0);
    let allocation = ranked_source(b, slot.get(b))
        .filter(|it| it.defined_by::<Alloc>(b).is_some() && it.ty(b).has_identity_layout());
    allocation.map(|source| b.set_operand(slot, source)).is_some() || simplify::make_sizes_static(b, op, "sizes", cast)
}

/// A subview that takes all of another subview.
fn fold_subview(ir: &Ir, op: Op) -> Option<Folded> {
    let inner = SubView(op).source(ir).defined_by::<SubView>(ir)?;
    let (own, sizes) = (SubView(op).window(ir).folded(ir), inner.window(ir).folded(ir).sizes);
    let is_whole = own == Window::contiguous(&vec![Mixed::Static(0); sizes.len()], &sizes);
    simplify::fold_same_type(ir, op).filter(|_| is_whole)
}

/// Drops a subview of everything, or else makes its type as static as its source and constants allow.
fn simplify_subview(b: &mut Builder, op: Op) -> bool {
    let (source, old) = (SubView(op).source(b), op.result(b, 0).ty(b));
    if simplify::takes_all(b, op, source) && is_cast_compatible(source.ty(b), old) {
        let whole = cast(b, source, old);
        b.replace(op, &[whole]);
        return true;
    }
    let window = SubView(op).window(b);
    let (source, window) = match (shape::fold_window(b, &window, source.ty(b).dims()), precise_source(b, source)) {
        (Some(folded), _) => (source, folded),
        (None, Some(precise)) if shape::is_in_bounds(&window, precise.ty(b).dims()) => (precise, window),
        _ => return false,
    };
    let ty = layout::subview_type_keeping(source.ty(b), &window, &SubView(op).kept_dims(b));
    let ty = ty.filter(|&ty| is_cast_compatible(ty, old) && layout::is_lowerable_subview(source.ty(b), &window, ty));
    let Some(ty) = ty else { return false };
    let slot = op.slot(b, 0);
    b.set_operand(slot, source);
    shape::set_window(b, op, &window);
    refine_result(b, op, ty, cast);
    true
}

fn collapse_before_cast(b: &mut Builder, op: Op) -> bool {
    let (slot, old) = (op.slot(b, 0), op.result(b, 0).ty(b));
    let Some(source) = precise_source(b, slot.get(b)) else { return false };
    let ty = collapsed_type(source.ty(b), &CollapseShape(op).reassociation(b));
    let Some(ty) = ty.filter(|&ty| is_cast_compatible(ty, old)) else { return false };
    b.set_operand(slot, source);
    refine_result(b, op, ty, cast);
    true
}

fn fold_transpose(ir: &Ir, op: Op) -> Option<Folded> {
    simplify::fold_same_type(ir, op).filter(|_| Transpose(op).permutation(ir).is_identity())
}

/// The offset, sizes and strides in a strided type, in the order of `extract_strided_metadata`.
fn metadata(ty: Type) -> impl Iterator<Item = i64> {
    let (strides, offset) = ty.strides_and_offset().unwrap_or_default();
    [offset].into_iter().chain(ty.dims().iter().copied()).chain(strides)
}

fn constant_metadata(b: &mut Builder, op: Op) -> bool {
    let mut changed = false;
    for (position, number) in (1..).zip(metadata(op.operand(b, 0).ty(b))) {
        let result = op.result(b, position);
        if number != DYNAMIC && !result.is_unused(b) {
            let constant = arith::index(b, number);
            b.replace_uses(result, constant);
            changed = true;
        }
    }
    changed
}

/// A `reinterpret_cast` needs only the allocation, so it can skip views; and it may restore what was taken apart.
fn reinterpret_origin(b: &mut Builder, op: Op) -> bool {
    let (slot, ty) = (op.slot(b, 0), op.result(b, 0).ty(b));
    let Some(view) = slot.get(b).defining_op(b) else { return false };
    let starts_at_zero = || SubView(view).window(b).offsets.iter().all(|offset| offset.constant(b) == Some(0));
    let is_metadata = view.is::<ExtractStridedMetadata>(b);
    if !(is_metadata
        || view.is::<Cast>(b)
        || view.is::<ReinterpretCast>(b)
        || (view.is::<SubView>(b) && starts_at_zero()))
    {
        return false;
    }
    let origin = view.operand(b, 0);
    let is_restored = is_metadata && is_cast_compatible(origin.ty(b), ty) && {
        let Window { offsets, sizes, strides } = Window::of(b, op).folded(b);
        let taken = metadata(origin.ty(b)).zip(&view.results(b)[1..]);
        let taken =
            taken.map(|(number, &value)| if number == DYNAMIC { Mixed::Dynamic(value) } else { Mixed::Static(number) });
        taken.eq(offsets.into_iter().chain(sizes).chain(strides))
    };
    if is_restored {
        let restored = cast(b, origin, ty);
        b.replace(op, &[restored]);
    } else {
        b.set_operand(slot, origin);
    }
    true
}

fn static_reinterpret(b: &mut Builder, op: Op) -> bool {
    let old = op.result(b, 0).ty(b);
    let Some(window) = shape::fold_window(b, &Window::of(b, op), &[]) else { return false };
    let (sizes, strides) = (shape::statics(&window.sizes), shape::statics(&window.strides));
    let ty = layout::strided(old, &sizes, window.offsets[0].or_dynamic(), &strides);
    let is_sound = is_cast_compatible(ty, old);
    if is_sound {
        shape::set_window(b, op, &window);
        refine_result(b, op, ty, cast);
    }
    is_sound
}

/// Inlines a scope that has no stack allocation to end.
fn inline_scope(b: &mut Builder, op: Op) -> bool {
    let spares_stack =
        |inner: Op| inner.effects(b).is_some_and(|all| all.iter().all(|it| it.kind != EffectKind::AllocateOnStack));
    if !op.walk(b).enumerate().all(|(count, inner)| count < SCAN_LIMIT.limit() && spares_stack(inner)) {
        return false;
    }
    let body = op.entry(b, 0);
    let end = body.terminator(b);
    let results = end.operands(b).to_vec();
    b.erase(end);
    b.inline_block(body, InsertPoint::Before(op), &[]);
    b.replace(op, &results);
    true
}
