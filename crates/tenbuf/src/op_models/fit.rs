//! Whether an op is as its table describes it, on tensors or on buffers.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Ir, Op, Use};

use super::model::{Model, Position, has_storage, is_storage};

/// What is wrong with `op`. The text completes "does not fit its description: ...".
pub(super) fn check(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    // A dialect's default has nothing to say of an op on scalars, or of a terminator without tensors.
    if model.is_default && !has_storage(ir, op) {
        return Ok(());
    }
    operands(model, ir, op)?;
    results(model, ir, op)?;
    if has_storage(ir, op) { control_flow(ir, op) } else { Ok(()) }
}

fn operand(ir: &Ir, op: Op, key: &str, position: Position) -> Result<Use, String> {
    let count = op.operands(ir).len();
    let slot =
        position.of(ir, op).ok_or_else(|| format!("`{key}` names operand {}, but the op has {count}", position.0))?;
    match slot.get(ir).ty(ir) {
        ty if is_storage(ty) => Ok(slot),
        ty => Err(format!("`{key}` names operand #{}, which is '{ty}' and no tensor or memref", slot.position(ir))),
    }
}

fn operands(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    for (index, &position) in model.destinations.iter().enumerate() {
        let slot = operand(ir, op, "destinations", position)?;
        if model.destinations(ir, op).take(index).any(|earlier| earlier == slot) {
            return Err(format!("`destinations` names operand #{} twice", slot.position(ir)));
        }
    }
    model.view_of.iter().try_for_each(|&position| operand(ir, op, "view_of", position).map(drop))?;
    model.identity_layout.iter().try_for_each(|&position| operand(ir, op, "identity_layout", position).map(drop))?;
    let is_unfit = |&slot: &Use| {
        let ty = slot.get(ir).ty(ir);
        model.needs_identity(ir, slot) && (ty.rank().is_none() || ty.layout().is_some())
    };
    op.slots(ir).find(is_unfit).map_or(Ok(()), |slot| {
        let (position, ty) = (slot.position(ir), slot.get(ir).ty(ir));
        Err(format!("operand #{position} must have a rank and the identity layout, but is '{ty}'"))
    })
}

fn results(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    let mut results = op.result_types(ir).enumerate();
    for slot in model.tensor_destinations(ir, op) {
        let (position, wanted) = (slot.position(ir), slot.get(ir).ty(ir));
        let (index, ty) =
            results.next().ok_or_else(|| format!("there is no result for its destination, operand #{position}"))?;
        if ty != wanted {
            return Err(format!("result #{index} is '{ty}', but its destination, operand #{position}, is '{wanted}'"));
        }
    }
    if let Some(source) = model.viewed(ir, op).map(|slot| slot.get(ir).ty(ir)) {
        let (_, view) = results.next().ok_or("there is no result to be the view")?;
        let sizes =
            [source, view].map(|ty| Some(ty).filter(|_| is_storage(view) && ty.has_static_shape())?.size_in_bytes());
        if !is_storage(view) || view.is_tensor() != source.is_tensor() {
            return Err(format!("result #0 is '{view}', which cannot be a view of '{source}'"));
        } else if model.reshapes && (view.rank().is_none() || matches!(sizes, [Some(a), Some(b)] if a != b)) {
            return Err(format!("result #0 is '{view}', which is not '{source}' in another shape"));
        }
    }
    results.find(|&(_, ty)| is_storage(ty) && !model.allocates).map_or(Ok(()), |(index, _)| {
        Err(format!("none of `destinations`, `view_of` and `allocates` says where result #{index} is stored"))
    })
}

fn control_flow(ir: &Ir, op: Op) -> Result<(), String> {
    let needs_end = |parent: Op| parent.kind(ir).is_registered() && !parent.has(ir, Trait::NoTerminator);
    if !op.successors(ir).is_empty() || (op.next(ir).is_none() && op.parent(ir).is_some_and(needs_end)) {
        return Err("it ends its block, and a terminator with tensors or memrefs cannot be described".into());
    }
    let has_arguments = |op: Op| {
        let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
        blocks.flat_map(|block| block.arguments(ir)).any(|argument| is_storage(argument.ty(ir)))
    };
    if !op.regions(ir).is_empty() && op.walk(ir).any(|it| has_arguments(it) || (it != op && has_storage(ir, it))) {
        return Err("its regions use tensors or memrefs, and only regions on scalars can be described".into());
    }
    Ok(())
}
