//! Masks whose lanes are known.

use tenbuf_ir::interfaces::{Fold, Folded, Pattern};
use tenbuf_ir::{Attr, Builder, InsertPoint, Ir, Op, Value, register_model};

use crate::{ConstantMask, CreateMask, Mask, Transfer, TransferRead, TransferWrite};

register_model!(Fold: fold_uniform_mask => ConstantMask);
register_model!(Pattern: make_mask_constant => CreateMask);
register_model!(Pattern: drop_full_mask_operand => TransferRead, TransferWrite);
register_model!(Pattern: inline_body => Mask);

fn is_all_true(ir: &Ir, mask: Value) -> bool {
    mask.constant(ir).and_then(|lanes| lanes.as_dense()?.splat_value()?.as_bool()) == Some(true)
}

fn fold_uniform_mask(ir: &Ir, op: Op) -> Option<Folded> {
    let (bounds, ty) = (ConstantMask(op).mask_dim_sizes(ir), op.result(ir, 0).ty(ir));
    let is_empty = bounds.contains(&0);
    (is_empty || ty.dims().is_empty() || bounds == ty.dims()).then(|| Attr::splat(ty, Attr::bool(!is_empty)).into())
}

fn make_mask_constant(b: &mut Builder, op: Op) -> bool {
    let ty = op.result(b, 0).ty(b);
    let bound = |(dim, value): (usize, &Value)| {
        let (bound, is_scalable) = (value.constant_int(b)?, ty.scalable_dims().get(dim) == Some(&true));
        (bound <= 0 || !is_scalable).then(|| bound.clamp(0, ty.dims().get(dim).copied().unwrap_or(1)))
    };
    let Some(mut bounds) = op.operands(b).iter().enumerate().map(bound).collect::<Option<Vec<i64>>>() else {
        return false;
    };
    if bounds.contains(&0) {
        bounds.fill(0);
    }
    let mask = ConstantMask::draft(&bounds).returning(ty).value(b);
    b.replace(op, &[mask]);
    true
}

fn drop_full_mask_operand(b: &mut Builder, op: Op) -> bool {
    Transfer(op).mask(b).filter(|&mask| is_all_true(b, mask)).map(|_| b.set_field(op, "mask", &[])).is_some()
}

/// A mask does nothing if it is all true, or has no op under it.
fn inline_body(b: &mut Builder, op: Op) -> bool {
    let end = op.entry(b, 0).terminator(b);
    match end.prev(b) {
        Some(masked) if is_all_true(b, Mask(op).mask(b)) => b.place(masked, InsertPoint::Before(op)),
        None if Mask(op).passthru(b).is_none() => {}
        _ => return false,
    }
    let results = end.operands(b).to_vec();
    b.replace(op, &results);
    true
}
