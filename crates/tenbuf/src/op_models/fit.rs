//! Whether an op is as its table describes it, on tensors or on buffers.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Diagnostic, Ir, Op, Use};

use super::keys::{Model, Position, has_storage, is_storage};

/// The error for an `op` that has this `problem`.
pub(super) fn misfit(model: &Model, ir: &Ir, op: Op, problem: &str) -> Diagnostic {
    let error = op.error(ir, format_args!("does not fit its description: {problem}"));
    error.help(match model.is_default {
        true => format!("it has its dialect's default, at {}; give it a table of its own", model.origin),
        false => format!("the description is at {}", model.origin),
    })
}

/// What is wrong with `op`. The text completes "does not fit its description: ...".
pub(super) fn check(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    // A dialect's default has nothing to say of an op on scalars, or of a terminator without tensors.
    if model.is_default && !has_storage(ir, op) {
        return Ok(());
    }
    memory_op(model, ir, op)?;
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

/// Checks an op that only allocates, or only frees.
fn memory_op(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    if model.allocator {
        let sizes = op.operand_types(ir).all(|ty| ty.is_index()).then(|| op.operands(ir).len());
        if !matches!(op.results(ir), [new] if new.ty(ir).is_memref() && Some(new.ty(ir).dynamic_dims()) == sizes) {
            return Err("an `allocator` takes only the dynamic sizes of the one memref that it gives".into());
        }
    }
    if let Some(position) = model.frees {
        let is_memref = operand(ir, op, "frees", position)?.get(ir).ty(ir).is_memref();
        if !is_memref || op.operand_types(ir).filter(|&ty| is_storage(ty)).count() > 1 {
            return Err("an op that `frees` takes one memref, and no other memref or tensor".into());
        }
    }
    Ok(())
}

fn operands(model: &Model, ir: &Ir, op: Op) -> Result<(), String> {
    if let Some(run) = model.destination_run {
        let run = run.of(ir, op).ok_or("`destinations` names operands, or a segment, that the op does not have")?;
        let types = || run.values(ir).iter().map(|value| value.ty(ir));
        if !types().all(|ty| ty.is_tensor()) && !types().all(|ty| ty.is_memref()) {
            return Err("its destinations are neither all tensors nor all memrefs".into());
        }
    }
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
    let mut results = op.results(ir).iter().map(|result| result.ty(ir)).enumerate();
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
    if model.appends_results {
        let appended = || results.clone().map(|(_, ty)| ty).filter(|ty| ty.is_tensor());
        let needed: usize = appended().map(|ty| ty.dynamic_dims()).sum();
        if appended().any(|ty| ty.rank().is_none()) || op.operand_types(ir).filter(|ty| ty.is_index()).count() < needed
        {
            return Err("a result that is appended needs a rank, and an `index` operand for each dynamic size".into());
        }
    }
    let is_placed =
        |ty: tenbuf_ir::Type| model.allocates || model.allocator || (model.appends_results && ty.is_tensor());
    results.find(|&(_, ty)| is_storage(ty) && !is_placed(ty)).map_or(Ok(()), |(index, _)| {
        Err(format!("none of `destinations`, `view_of` and `allocates` says where result #{index} is stored"))
    })
}

fn control_flow(ir: &Ir, op: Op) -> Result<(), String> {
    let needs_end = |parent: Op| parent.kind(ir).is_registered() && !parent.has(ir, Trait::NoTerminator);
    if !op.successors(ir).is_empty() || (op.next(ir).is_none() && op.parent(ir).is_some_and(needs_end)) {
        return Err(
            "it ends its block, and a terminator with tensors or memrefs cannot be described but with `yields`".into(),
        );
    }
    let has_arguments = |op: Op| {
        let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
        blocks.flat_map(|block| block.arguments(ir)).any(|argument| is_storage(argument.ty(ir)))
    };
    if !op.regions(ir).is_empty() && op.walk(ir).any(|it| has_arguments(it) || (it != op && has_storage(ir, it))) {
        return Err(
            "its regions use tensors or memrefs, and without `runs` only regions on scalars can be described".into()
        );
    }
    Ok(())
}
