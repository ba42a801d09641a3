//! Folds and canonicalization patterns.

use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{Fold, Folded};
use tenbuf_ir::{Attr, Builder, Ir, Op, Value, register_model};

use crate::{Broadcast, Copy, Generic, Index, Structured, Transpose};

register_model!(Fold: fold_index => Index);

/// The only index of a loop that runs once.
fn fold_index(ir: &Ir, op: Op) -> Option<Folded> {
    let extents = Structured::of(ir, op.parent(ir)?)?.static_extents(ir);
    (extents[Index(op).dim(ir) as usize] == 1).then(|| Attr::index(0).into())
}

/// The pattern of every structured op. One on buffers goes altogether if some loop never runs.
pub(crate) fn simplify(b: &mut Builder, op: Op) -> bool {
    let view = Structured::known(b, op);
    let has_empty_buffer = op.operand_types(b).any(|ty| ty.is_memref() && ty.dims().contains(&0));
    if has_empty_buffer && view.static_extents(b).contains(&0) {
        b.erase(op);
        return true;
    }
    absorb_casts(b, view) || forward_input(b, view)
}

/// Takes buffers from before a `memref.cast`, if the shapes that this reveals still verify.
fn absorb_casts(b: &mut Builder, view: Structured) -> bool {
    let op = view.op();
    let source = |ir: &Ir, value: Value| {
        let source = value.defined_by::<memref::Cast>(ir)?.source(ir);
        source.ty(ir).rank().map(|_| source)
    };
    let sources: Vec<_> = op.slots(b).filter_map(|slot| Some((slot, source(b, slot.get(b))?))).collect();
    if sources.is_empty() {
        return false;
    }
    let mut types: Vec<_> = op.operand_types(b).collect();
    sources.iter().for_each(|&(slot, source)| types[slot.position(b)] = source.ty(b));
    if !crate::verify::admits(b, view, &types) {
        return false;
    }
    sources.into_iter().for_each(|(slot, source)| b.set_operand(slot, source));
    true
}

/// The input that each output becomes an exact copy of, if that is all that the op does.
fn copied_inputs(ir: &Ir, view: Structured) -> Option<Vec<Value>> {
    let op = view.op();
    let positions = if op.is::<Generic>(ir) {
        let body = view.body(ir)?;
        let end = body.first(ir).filter(|first| first.next(ir).is_none())?;
        let position = |value: &Value| (value.block(ir) == Some(body)).then(|| value.position(ir));
        end.operands(ir).iter().map(position).collect::<Option<_>>()?
    } else if op.is::<Copy>(ir) || op.is::<Transpose>(ir) || op.is::<Broadcast>(ir) {
        vec![0]
    } else {
        return None;
    };
    let maps = view.indexing_maps(ir);
    let is_aligned = maps.iter().all(|&map| map == maps[0] && map.is_permutation());
    is_aligned.then(|| positions.into_iter().map(|position| op.operand(ir, position)).collect())
}

/// On buffers, drops a copy onto itself. On tensors, uses the original for a copy that does not name its
/// destination on purpose, as `linalg.copy` does.
fn forward_input(b: &mut Builder, view: Structured) -> bool {
    let op = view.op();
    let Some(sources) = copied_inputs(b, view) else { return false };
    let has_results = !op.results(b).is_empty();
    let keeps_types = || sources.iter().map(|source| source.ty(b)).eq(op.result_types(b));
    let is_needless = sources == view.outputs(b) || (has_results && !op.is::<Copy>(b) && keeps_types());
    if is_needless {
        b.replace(op, if has_results { &sources } else { &[] });
    }
    is_needless
}
