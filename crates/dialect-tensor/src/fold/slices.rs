//! Slices that are everything, undo each other, or have constant bounds.

use tenbuf_dialect_memref::shape::{self, Dims};
use tenbuf_dialect_memref::simplify;
use tenbuf_ir::interfaces::{Fold, Folded, Mixed, Pattern, Window};
use tenbuf_ir::{Builder, DYNAMIC, InsertPoint, Ir, Op, Type, register_model};

use super::precise_source;
use crate::{Concat, ExtractSlice, InsertSlice, Pad, ParallelInsertSlice, cast};

register_model!(Fold: fold_extract => ExtractSlice);
register_model!(Fold: fold_insert => InsertSlice);
register_model!(Fold: fold_pad => Pad);

register_model!(Pattern: refine_extract => ExtractSlice);
register_model!(Pattern: skip_overwritten => InsertSlice);
register_model!(Pattern: refine_insert => InsertSlice, ParallelInsertSlice);
register_model!(Pattern: insert_uncast => InsertSlice, ParallelInsertSlice);
register_model!(Pattern: concat_of_one => Concat);

fn same_window(ir: &Ir, a: Op, b: Op) -> bool {
    Window::of(ir, a).folded(ir) == Window::of(ir, b).folded(ir)
}

fn fold_extract(ir: &Ir, op: Op) -> Option<Folded> {
    let (source, ty) = (op.operand(ir, 0), op.result(ir, 0).ty(ir));
    if source.ty(ir) == ty && simplify::takes_all(ir, op, source) {
        return Some(source.into());
    }
    let insert = source.defined_by::<InsertSlice>(ir)?;
    (insert.source(ir).ty(ir) == ty && same_window(ir, insert.0, op)).then(|| insert.source(ir).into())
}

fn fold_insert(ir: &Ir, op: Op) -> Option<Folded> {
    let (source, dest) = (InsertSlice(op).source(ir), InsertSlice(op).dest(ir));
    if source.ty(ir) == dest.ty(ir) && simplify::takes_all(ir, op, dest) {
        return Some(source.into());
    }
    let is_own_part =
        source.defined_by::<ExtractSlice>(ir).is_some_and(|it| it.source(ir) == dest && same_window(ir, it.0, op));
    (is_own_part || source.ty(ir).dims().contains(&0)).then_some(dest.into())
}

fn fold_pad(ir: &Ir, op: Op) -> Option<Folded> {
    let is_zero = |widths: &[Mixed]| widths.iter().all(|width| width.constant(ir) == Some(0));
    let adds_nothing = Pad(op).nofold(ir).is_none() && is_zero(&Pad(op).before(ir)) && is_zero(&Pad(op).after(ir));
    simplify::fold_same_type(ir, op).filter(|_| adds_nothing)
}

/// The type that `part`, the contents of the window `old`, has once that is spelled `new`.
fn part_type(part: Type, old: &Window, new: &Window) -> Type {
    let kept = shape::kept_dims(&shape::statics(&old.sizes), part.dims()).expect("the op is verified");
    part.with_shape(&kept.iter().map(|&dim| new.sizes[dim].or_dynamic()).collect::<Dims>())
}

fn refine_extract(b: &mut Builder, op: Op) -> bool {
    let (slot, window) = (op.slot(b, 0), Window::of(b, op));
    if let Some(source) =
        precise_source(b, slot.get(b)).filter(|source| shape::is_in_bounds(&window, source.ty(b).dims()))
    {
        b.set_operand(slot, source);
        return true;
    }
    let Some(folded) = shape::fold_window(b, &window, slot.get(b).ty(b).dims()) else { return false };
    let ty = part_type(op.result(b, 0).ty(b), &window, &folded);
    shape::set_window(b, op, &folded);
    simplify::refine_result(b, op, ty, cast);
    true
}

/// Of two insertions into one window, the first leaves no trace in the second.
fn skip_overwritten(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 1);
    let earlier = slot.get(b).defined_by::<InsertSlice>(b).filter(|earlier| same_window(b, earlier.0, op));
    earlier.map(|earlier| earlier.dest(b)).map(|dest| b.set_operand(slot, dest)).is_some()
}

fn refine_insert(b: &mut Builder, op: Op) -> bool {
    let (slot, dest, window) = (op.slot(b, 0), op.operand(b, 1), Window::of(b, op));
    let source = slot.get(b);
    if let Some(folded) = shape::fold_window(b, &window, dest.ty(b).dims()) {
        // The terminator that holds parallel insertions can hold nothing else.
        let anchor = op.parent(b).filter(|_| op.is::<ParallelInsertSlice>(b)).unwrap_or(op);
        let ty = part_type(source.ty(b), &window, &folded);
        let source = cast(&mut b.moved(InsertPoint::Before(anchor)), source, ty);
        b.set_operand(slot, source);
        shape::set_window(b, op, &folded);
        return true;
    }
    let precise =
        precise_source(b, dest).filter(|it| op.is::<InsertSlice>(b) && shape::is_in_bounds(&window, it.ty(b).dims()));
    let Some(precise) = precise else { return false };
    let (slot, ty) = (op.slot(b, 1), precise.ty(b));
    b.set_operand(slot, precise);
    simplify::refine_result(b, op, ty, cast);
    true
}

/// Inserts what the source was before a cast, whose static sizes then go in the window.
fn insert_uncast(b: &mut Builder, op: Op) -> bool {
    let slot = op.slot(b, 0);
    let Some(source) = precise_source(b, slot.get(b)) else { return false };
    let mut window = Window::of(b, op);
    let kept = shape::kept_dims(&shape::statics(&window.sizes), slot.get(b).ty(b).dims()).expect("the op is verified");
    for (dim, &size) in kept.into_iter().zip(source.ty(b).dims()).filter(|&(_, &size)| size != DYNAMIC) {
        window.sizes[dim] = Mixed::Static(size);
    }
    let fits = shape::is_in_bounds(&window, op.operand(b, 1).ty(b).dims());
    if fits {
        b.set_operand(slot, source);
        shape::set_window(b, op, &window);
    }
    fits
}

fn concat_of_one(b: &mut Builder, op: Op) -> bool {
    let (&[only], ty) = (op.operands(b), op.result(b, 0).ty(b)) else { return false };
    let only = cast(b, only, ty);
    b.replace(op, &[only]);
    true
}
