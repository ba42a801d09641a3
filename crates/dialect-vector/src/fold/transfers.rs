//! Loads, stores and transfers that see through casts and through each other.

use tenbuf_dialect_memref::{self as memref, shape};
use tenbuf_ir::decl::AttrType;
use tenbuf_ir::interfaces::{Fold, Folded, Pattern};
use tenbuf_ir::{Budget, Builder, DYNAMIC, Ir, Op, OpState, Value, register_model};

use crate::{BoolArrayAttr, Load, Mask, MaskedLoad, MaskedStore, Store, Transfer, TransferRead, TransferWrite};

register_model!(Fold: fold_read_after_write => TransferRead);
register_model!(Fold: fold_write_after_read => TransferWrite);
register_model!(Pattern: infer_in_bounds => TransferRead, TransferWrite);
register_model!(Pattern: memref::skip_casts => TransferRead, TransferWrite, MaskedLoad, MaskedStore);
register_model!(Pattern: skip_casts_of_rows => Load, Store);
register_model!(Pattern: skip_tensor_cast => TransferRead, TransferWrite);
register_model!(Pattern: skip_overwritten => TransferWrite);

/// How many writes to other parts of a tensor a fold looks past. The limit keeps a long chain linear.
const MOST_SKIPPED: Budget = Budget::new("writes that a fold looks past", 16);

fn made_by<V: tenbuf_ir::OpView>(ir: &Ir, value: Value) -> Option<Transfer> {
    value.defining_op(ir).filter(|op| op.is::<V>(ir)).map(Transfer)
}

/// Whether every lane moves, to or from an element of the base.
fn is_plain(ir: &Ir, transfer: Transfer) -> bool {
    !transfer.is_masked(ir) && !transfer.in_bounds(ir).contains(&false)
}

/// Whether the two put each lane of one vector type at the same place.
fn are_aligned(ir: &Ir, a: Transfer, b: Transfer) -> bool {
    a.indices(ir) == b.indices(ir)
        && a.vector_type(ir) == b.vector_type(ir)
        && a.permutation_map(ir) == b.permutation_map(ir)
}

fn are_disjoint(ir: &Ir, a: Transfer, b: Transfer) -> bool {
    a.window(ir).zip(b.window(ir)).is_some_and(|(a, b)| a.is_disjoint(&b))
}

/// The writes that made the base of `transfer`, latest first, up to the first that may overlap it.
fn earlier_writes(ir: &Ir, transfer: Transfer) -> impl Iterator<Item = Transfer> {
    let before = move |later: Transfer| made_by::<TransferWrite>(ir, later.base(ir));
    let next = move |&write: &Transfer| before(write).filter(|_| are_disjoint(ir, write, transfer));
    std::iter::successors(before(transfer), next).take(MOST_SKIPPED.limit())
}

fn fold_read_after_write(ir: &Ir, op: Op) -> Option<Folded> {
    let read = Some(Transfer(op)).filter(|read| !read.is_masked(ir))?;
    let write = earlier_writes(ir, read).last().filter(|&write| is_plain(ir, write) && are_aligned(ir, write, read))?;
    Some(TransferWrite(write.0).value(ir).into())
}

/// Writing back what was read changes nothing, and writing all of a tensor over another gives the first.
fn fold_write_after_read(ir: &Ir, op: Op) -> Option<Folded> {
    let (write, read) = (Transfer(op), made_by::<TransferRead>(ir, TransferWrite(op).value(ir))?);
    let (from, to) = (read.base(ir), write.base(ir));
    let is_copy =
        from.ty(ir) == to.ty(ir) && !write.is_masked(ir) && !read.is_masked(ir) && are_aligned(ir, read, write);
    (to.ty(ir).is_tensor() && is_copy && (from == to || write.covers_base(ir))).then_some(from.into())
}

/// Has the chain of writes go round one whose elements `op` writes again, which leaves that one dead.
fn skip_overwritten(b: &mut Builder, op: Op) -> bool {
    let write = Transfer(op);
    if op.parent(b).is_some_and(|parent| parent.is::<Mask>(b)) {
        return false;
    }
    let only_use = |earlier: Transfer| earlier.0.result(b, 0).only_use(b);
    let is_hidden = |earlier: Transfer| are_aligned(b, earlier, write) && earlier.mask(b) == write.mask(b);
    let mut chain = earlier_writes(b, write).take_while(|&earlier| only_use(earlier).is_some());
    let found = chain.find(|&earlier| is_hidden(earlier)).and_then(|it| Some((only_use(it)?, it.base(b))));
    drop(chain);
    found.map(|(slot, base)| b.set_operand(slot, base)).is_some()
}

fn infer_in_bounds(b: &mut Builder, op: Op) -> bool {
    let transfer = Transfer(op);
    let (old, results) = (transfer.in_bounds(b), transfer.permutation_map(b).results());
    let (base, vector) = (transfer.base(b).ty(b), transfer.vector_type(b));
    if !old.contains(&false) || transfer.extents(b).is_none() {
        return false;
    }
    let is_inside = |position: usize, dim: usize| {
        let end = transfer.indices(b)[dim].constant_int(b).filter(|&start| start >= 0);
        let end = end.and_then(|start| start.checked_add(vector.dims()[position]));
        !vector.scalable_dims()[position]
            && base.dims()[dim] != DYNAMIC
            && end.is_some_and(|end| end <= base.dims()[dim])
    };
    let mut new: Vec<bool> =
        (0..old.len()).map(|at| old[at] || results[at].as_dim().is_some_and(|dim| is_inside(at, dim))).collect();
    // A broadcast dimension counts once all the others do.
    if results.iter().zip(&new).all(|(result, &flag)| flag || result.as_dim().is_none()) {
        new.fill(true);
    }
    (new != old).then(|| b.set_attr(op, "in_bounds", BoolArrayAttr::make(&new))).is_some()
}

/// A load or store needs to see in its buffer's type that rows are contiguous.
fn skip_casts_of_rows(b: &mut Builder, op: Op) -> bool {
    let cast = op.field_slot(b, "base").get(b).defined_by::<memref::Cast>(b);
    let layout = cast.and_then(|cast| cast.source(b).ty(b).strides_and_offset());
    layout.is_some_and(|(strides, _)| strides.last().is_none_or(|&stride| stride == 1)) && memref::skip_casts(b, op)
}

/// Takes the tensor from before a `tensor.cast` that forgets sizes. A write's result is then cast instead.
fn skip_tensor_cast(b: &mut Builder, op: Op) -> bool {
    let slot = Transfer(op).base_slot(b);
    let Some(cast) = slot.get(b).defining_op(b).filter(|maker| maker.name(b) == "tensor.cast") else { return false };
    let (source, is_write) = (cast.operand(b, 0), op.is::<TransferWrite>(b));
    let (from, to) = (source.ty(b), slot.get(b).ty(b));
    let is_precise =
        from.rank() == to.rank() && from.encoding() == to.encoding() && shape::is_as_static(from.dims(), to.dims());
    if !is_precise || (is_write && op.parent(b).is_some_and(|parent| parent.is::<Mask>(b))) {
        return false;
    }
    b.set_operand(slot, source);
    if is_write {
        let (result, mut state) = (op.result(b, 0), OpState::like(b, cast));
        b.set_type(result, from);
        state.operands[0] = result;
        let recast = Builder::after(b, op).insert(state);
        let restored = recast.result(b, 0);
        b.replace_uses_if(result, restored, |ir, slot| slot.owner(ir) != recast);
    }
    true
}
