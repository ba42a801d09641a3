//! Folds and canonicalization patterns. Those that build tensor ops are in the tensor dialect's crate.
//!
//! **Cost:** one step simplifies a `dealloc`, in time linear in its operands. The search for what makes a
//! `clone` needless is bounded.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{EffectKind, Fold, Folded, Pattern};
use tenbuf_ir::{Budget, Builder, DYNAMIC, Ir, Op, Value, register_model};

use crate::{CloneOp, Dealloc, ToBuffer, ToTensor};

/// The most uses or ops that one search looks at.
const SCAN_LIMIT: Budget = Budget::new("uses or ops behind a clone", 256);

register_model!(Fold: fold_to_tensor => ToTensor);
register_model!(Pattern: cancel_to_buffer => ToBuffer);
register_model!(Pattern: clone_before_cast => CloneOp);
register_model!(Pattern: elide_clone => CloneOp);
register_model!(Pattern: simplify_dealloc => Dealloc);

/// A tensor comes back from its buffer unchanged if no op lies between.
fn fold_to_tensor(ir: &Ir, op: Op) -> Option<Folded> {
    let source = ToTensor(op).buffer(ir).defined_by::<ToBuffer>(ir).filter(|source| source.0.next(ir) == Some(op))?;
    let tensor = source.tensor(ir);
    (tensor.ty(ir) == op.result(ir, 0).ty(ir)).then_some(tensor.into())
}

/// The buffer of a tensor that came from a buffer is that one, or a copy if no cast is sure to succeed.
fn cancel_to_buffer(b: &mut Builder, op: Op) -> bool {
    let Some(source) = ToBuffer(op).tensor(b).defined_by::<ToTensor>(b).map(|it| it.buffer(b)) else { return false };
    if may_overwrite_a_needed_tensor(b, op) {
        return false;
    }
    let (from, to) = (source.ty(b), op.result(b, 0).ty(b));
    let buffer = if from == to || memref::is_sure_cast(from, to) {
        memref::cast(b, source, to)
    } else {
        let is_fixed = |(strides, offset): (memref::shape::Dims, i64)| offset != DYNAMIC && !strides.contains(&DYNAMIC);
        if to.rank().is_none() || !(to.has_identity_layout() || to.strides_and_offset().is_some_and(is_fixed)) {
            return false;
        }
        let sizes = memref::dynamic_sizes(b, source);
        let copy = memref::alloc(b, to, &sizes, None);
        memref::copy(b, source, copy);
        copy
    };
    b.replace(op, &[buffer]);
    true
}

/// Whether the program may write through `to_buffer` to the buffer of a `to_tensor restrict` that is read-only or has
/// other users. One-Shot Bufferize then gives it a copy. Without `restrict`, the pair is what a partial bufferization
/// left, and stands for the buffer itself.
fn may_overwrite_a_needed_tensor(ir: &Ir, to_buffer: Op) -> bool {
    let tensor = ToBuffer(to_buffer).tensor(ir);
    let Some(source) = tensor.defined_by::<ToTensor>(ir) else { return false };
    if source.restrict(ir).is_none() || ToBuffer(to_buffer).read_only(ir).is_some() {
        return false;
    }
    let is_used_once = tensor.uses(ir).nth(1).is_none() && source.0.block(ir) == to_buffer.block(ir);
    source.writable(ir).is_none() || !is_used_once
}

fn clone_before_cast(b: &mut Builder, op: Op) -> bool {
    let source = CloneOp(op).input(b).defined_by::<memref::Cast>(b).map(|cast| cast.source(b).ty(b));
    source.is_some_and(|ty| ty.is_shape_compatible(op.result(b, 0).ty(b))) && memref::skip_casts(b, op)
}

fn frees(ir: &Ir, op: Op) -> bool {
    op.is::<Dealloc>(ir) || op.effects(ir).is_some_and(|effects| effects.iter().any(|it| it.kind == EffectKind::Free))
}

/// The one `memref.dealloc` of `buffers`, or that there is none; nothing if they are freed in some other way.
fn only_dealloc(ir: &Ir, buffers: impl Iterator<Item = Value>) -> Option<Option<Op>> {
    let mut found = None;
    for (count, user) in buffers.flat_map(|buffer| buffer.users(ir)).enumerate() {
        let is_unclear = frees(ir, user) && (!user.is::<memref::Dealloc>(ir) || found.replace(user).is_some());
        if is_unclear || count == SCAN_LIMIT.limit() {
            return None;
        }
    }
    Some(found)
}

/// The `memref.dealloc` that can go together with `clone`: of the clone or its source, whichever dies first.
fn redundant_dealloc(ir: &Ir, clone: CloneOp) -> Option<Op> {
    let views = std::iter::successors(Some(clone.input(ir)), |view| view.defining_op(ir)?.view_source(ir));
    let deallocs = [only_dealloc(ir, std::iter::once(clone.output(ir)))?, only_dealloc(ir, views)?];
    let mut nearby = deallocs.into_iter().flatten().filter(|dealloc| dealloc.block(ir) == clone.0.block(ir));
    let (Some(dealloc), None) = (nearby.next(), nearby.next()) else { return None };
    // Any other buffer that is freed on the way might be the source, under another name.
    let following = std::iter::successors(clone.0.next(ir), |op| op.next(ir)).flat_map(|op| op.walk(ir));
    following.take(SCAN_LIMIT.limit()).find(|&op| frees(ir, op)).filter(|&first| first == dealloc)
}

fn elide_clone(b: &mut Builder, op: Op) -> bool {
    let (source, ty) = (CloneOp(op).input(b), op.result(b, 0).ty(b));
    let fits = memref::is_sure_cast(source.ty(b), ty);
    let Some(dealloc) = redundant_dealloc(b, CloneOp(op)).filter(|_| fits) else { return false };
    let source = memref::cast(b, source, ty);
    b.replace(op, &[source]);
    b.erase(dealloc);
    true
}

/// Whether all that the op which defines `buffer` does is to allocate it.
fn is_plain_allocation(ir: &Ir, buffer: Value) -> bool {
    let effects = buffer.defining_op(ir).filter(|op| op.results(ir).len() == 1).and_then(|op| op.effects(ir));
    effects.is_some_and(
        |effects| matches!(&effects[..], [only] if only.kind == EffectKind::Allocate && only.on == Some(buffer)),
    )
}

/// The `memref.alloc` that `buffer` is the base of, or else `buffer`.
fn whole_allocation(ir: &Ir, buffer: Value) -> Value {
    let source = buffer.defined_by::<memref::ExtractStridedMetadata>(ir).map(|metadata| metadata.source(ir));
    source.filter(|source| source.defined_by::<memref::Alloc>(ir).is_some()).unwrap_or(buffer)
}

/// Drops the buffers that are never freed, never used or listed twice, and the op if none is left.
fn simplify_dealloc(b: &mut Builder, op: Op) -> bool {
    let (mut memrefs, mut conditions, mut unused) = (Vec::new(), Vec::<Value>::new(), Vec::new());
    let mut positions = HashMap::new();
    for index in 0..Dealloc(op).memrefs(b).len() {
        let (buffer, condition) = (Dealloc(op).memrefs(b)[index], Dealloc(op).conditions(b)[index]);
        if condition.constant_bool(b) == Some(false) {
            continue;
        }
        if buffer.only_use(b).is_some() && is_plain_allocation(b, buffer) {
            unused.push(buffer.owner(b));
            continue;
        }
        match positions.entry(whole_allocation(b, buffer)) {
            Entry::Vacant(entry) => {
                memrefs.push(*entry.key());
                entry.insert(conditions.len());
                conditions.push(condition);
            }
            Entry::Occupied(entry) if conditions[*entry.get()] != condition => {
                conditions[*entry.get()] = arith::ori(b, conditions[*entry.get()], condition);
            }
            Entry::Occupied(_) => {}
        }
    }

    let mut retained = Vec::new();
    positions.clear();
    let position = |&buffer: &Value| {
        *positions.entry(buffer).or_insert_with(|| {
            retained.push(buffer);
            retained.len() - 1
        })
    };
    let sources: Vec<usize> = Dealloc(op).retained(b).iter().map(position).collect();
    let results = if memrefs.is_empty() {
        let never = (!sources.is_empty()).then(|| arith::boolean(b, false));
        never.into_iter().cycle().take(sources.len()).collect::<Vec<_>>()
    } else if memrefs == Dealloc(op).memrefs(b) && retained.len() == sources.len() {
        return false;
    } else {
        let attrs = op.discardable_attrs(b);
        let simpler = Dealloc::draft(&memrefs, &conditions, &retained).attrs(attrs).build(b).0;
        sources.iter().map(|&source| simpler.result(b, source)).collect()
    };
    b.replace(op, &results);
    unused.into_iter().for_each(|allocation| b.erase(allocation));
    true
}
