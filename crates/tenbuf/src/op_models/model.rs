//! What one table of an op-model file means to bufferization, deallocation and planning.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::{Allocator, Effect, EffectKind, TaskRole};
use tenbuf_ir::registry::Description;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Attr, InsertPoint, Uses};

use super::keys::{Model, SEGMENTS, has_storage, segment_sizes};

impl Model {
    fn access_to(&self, ir: &Ir, operand: Use) -> Access {
        let op = operand.owner(ir);
        let is_destination = self.is_destination(ir, operand);
        // Once results have become operands, nothing tells those from the others.
        if self.appends_results && !is_destination && operand.get(ir).ty(ir).is_memref() {
            return Access::ReadWrite;
        }
        let is_spared = if is_destination { self.overwrites } else { self.viewed(ir, op) == Some(operand) };
        Access::new(!is_spared, is_destination)
    }

    /// The type of `view`, if its operand has a buffer of the type `source`.
    fn view_type(&self, ir: &Ir, view: Value, source: Type) -> Type {
        let of_layout = if self.reshapes { identity_buffer_type } else { dynamic_buffer_type };
        of_layout(view.ty(ir), source.memory_space())
    }
}

impl Description for Model {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        super::fit::check(self, ir, op).map_err(|problem| super::fit::misfit(self, ir, op, &problem))
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        if self.allocator {
            return Some([Effect::new(EffectKind::Allocate, op.result(ir, 0))].into_iter().collect());
        }
        if let Some(freed) = self.frees.and_then(|position| position.of(ir, op)) {
            return Some([Effect::new(EffectKind::Free, freed.get(ir))].into_iter().collect());
        }
        // An op that produces nothing is there for some other effect, and its regions may have any.
        let produces = !op.results(ir).is_empty() || self.destinations(ir, op).next().is_some();
        let is_pure = self.is_pure && produces && op.regions(ir).is_empty();
        if !is_pure && !has_storage(ir, op) {
            return None;
        }
        let mut effects = SmallVec::new();
        effects.extend((!is_pure).then(|| Effect::new(EffectKind::Write, None)));
        for slot in op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_memref()) {
            let access = self.access_to(ir, slot);
            effects.extend(access.reads().then(|| Effect::new(EffectKind::Read, slot.get(ir))));
            effects.extend(access.writes().then(|| Effect::new(EffectKind::Write, slot.get(ir))));
        }
        for &new in op.results(ir).iter().filter(|result| self.allocates && result.ty(ir).is_memref()) {
            effects.extend([EffectKind::Allocate, EffectKind::Write].map(|kind| Effect::new(kind, new)));
        }
        Some(effects)
    }

    /// Destinations that are not adjacent and in order are known only to bufferization itself.
    fn destinations(&self, ir: &Ir, op: Op) -> Uses {
        if self.destination_run.is_some() {
            return self.run(ir, op);
        }
        let positions = || Model::destinations(self, ir, op).map(|slot| slot.position(ir));
        let run = positions().next().map(|first| first..first + self.destinations.len());
        run.filter(|run| positions().eq(run.clone())).map(|run| op.slots(ir).slice(run)).unwrap_or_default()
    }

    fn view_source(&self, ir: &Ir, op: Op) -> Option<Value> {
        self.viewed(ir, op).map(|slot| slot.get(ir))
    }

    fn task_role(&self, _: &Ir, _: Op) -> Option<TaskRole> {
        self.awaits.then_some(TaskRole::Awaits)
    }

    fn allocator(&self) -> Option<&dyn Allocator> {
        self.freed_by.map(|_| self as &dyn Allocator)
    }
}

impl Bufferizable for Model {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        match self.access_to(cx.ir(), operand) {
            // The view may be one of a copy.
            Access::None if self.needs_identity(cx.ir(), operand) => Access::Read,
            access => access,
        }
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        match self.tied_index(ir, operand) {
            Some(index) => Aliases::equivalent(op.result(ir, index)),
            None if self.viewed(ir, op) != Some(operand) => Aliases::none(),
            None if self.reshapes => Aliases::reshaped(op.result(ir, 0)),
            None => Aliases::part(op.result(ir, 0)),
        }
    }

    fn allocates(&self, value: Value, ir: &Ir) -> bool {
        let is_further = || self.tensor_destinations(ir, value.owner(ir)).nth(value.position(ir)).is_none();
        (self.allocates || self.appends_results) && is_further()
    }

    fn is_elementwise(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        self.elementwise && read.get(ir).ty(ir) == write.get(ir).ty(ir)
    }

    fn supports_unstructured_control_flow(&self) -> bool {
        true
    }

    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        tenbuf_ir::ensure!(ir, op, has_storage(ir, op), "has tensors as block arguments, which cannot be described");
        Ok(())
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        match self.viewed(ir, value.owner(ir)) {
            Some(source) => Ok(cx.operand_type(source)?.map(|source| self.view_type(ir, value, source))),
            None => cx.default_type(value),
        }
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let destinations: HashMap<Use, usize> = self.tensor_destinations(rw, op).zip(0..).collect();
        let after = InsertPoint::after(rw, op);
        for slot in op.slots(rw) {
            if !slot.get(rw).ty(rw).is_tensor() {
                continue;
            }
            let own = rw.buffer_of(slot.get(rw))?;
            let mut given = own;
            if self.needs_identity(rw, slot) {
                given = contiguous(rw, slot, self.access_to(rw, slot) != Access::Write)?;
            }
            rw.set_operand(slot, given);
            if let Some(&index) = destinations.get(&slot) {
                let (result, rw) = (op.result(rw, index), &mut rw.moved(after));
                // Later ops count on finding the result in the destination's own buffer.
                if given != own && rw.uncast(given) != rw.uncast(own) {
                    rw.copy(given, own)?;
                }
                rw.set_buffer(result, own);
            }
        }
        let mut kept: SmallVec<[usize; 2]> = (destinations.len()..op.results(rw).len()).collect();
        if self.appends_results {
            append_results(rw, op, &kept)?;
            kept.retain(|&mut index| !op.result(rw, index).ty(rw).is_tensor());
        }
        rw.select_results(op, &kept);
        for index in 0..kept.len() {
            let result = op.result(rw, index);
            let ty = match (result.ty(rw), self.viewed(rw, op)) {
                (ty, _) if !ty.is_tensor() => continue,
                (_, Some(source)) => self.view_type(rw, result, source.get(rw).ty(rw)),
                (ty, None) => rw.options().new_buffer_type(rw, op, ty)?,
            };
            rw.retype(result, ty);
        }
        Ok(())
    }
}

/// Gives each tensor among these `results` of `op` a new buffer, as a further operand. The last `index` operands are their
/// dynamic sizes.
fn append_results(rw: &mut BufferRewriter, op: Op, results: &[usize]) -> Result<()> {
    let results = results.iter().map(|&index| op.result(rw, index));
    let tensors: Vec<Value> = results.filter(|result| result.ty(rw).is_tensor()).collect();
    let mut operands = op.operands(rw).to_vec();
    let mut sizes: Vec<Value> = operands.iter().copied().filter(|operand| operand.ty(rw).is_index()).collect();
    let needed: usize = tensors.iter().map(|tensor| tensor.ty(rw).dynamic_dims()).sum();
    let mut sizes = sizes.drain(sizes.len() - needed..);
    for &tensor in &tensors {
        let ty = rw.options().new_buffer_type(rw, op, tensor.ty(rw))?;
        let buffer = rw.allocate(ty, &sizes.by_ref().take(ty.dynamic_dims()).collect::<Vec<_>>())?;
        operands.push(buffer);
        let after = InsertPoint::after(rw, op);
        rw.moved(after).set_buffer(tensor, buffer);
    }
    rw.set_operands(op, &operands);
    if let Some(segments) = segment_sizes(rw, op) {
        let mut segments: Vec<i32> = segments.into_iter().map(|size| size as i32).collect();
        segments.last_mut().into_iter().for_each(|last| *last += tensors.len() as i32);
        rw.set_property(op, SEGMENTS, Attr::i32_array(&segments));
    }
    Ok(())
}

/// The buffer of `operand` with the identity layout, or else a temporary of its sizes.
fn contiguous(rw: &mut BufferRewriter, operand: Use, with_contents: bool) -> Result<Value> {
    let buffer = rw.buffer_of(operand.get(rw))?;
    let wanted = identity_buffer_type(buffer.ty(rw), buffer.ty(rw).memory_space());
    let fits = |ty: Type| {
        ty.has_identity_layout() || (ty.has_static_shape() && ty.strides_and_offset() == wanted.strides_and_offset())
    };
    match with_contents || [buffer, rw.uncast(buffer)].iter().any(|it| fits(it.ty(rw))) {
        true => rw.convert_operand(operand, wanted),
        false => rw.allocate_like(buffer, wanted),
    }
}
