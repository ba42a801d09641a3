//! Rewrites ops to work on buffers, as the analysis has decided.
//!
//! Functions go callee first, so that a call finds its callee's signature. Within one, each op goes after the
//! definitions of its operands, and after its own regions.
//!
//! **Cost:** one visit per op. **Upstream** wraps every value in conversion ops and folds them away afterwards.

mod services;
mod trail;
mod types;

use hashbrown::HashMap;
use services::Services;
use smallvec::SmallVec;
use tenbuf_dialect_bufferization::{Decomposition, ToBuffer, ToTensor};
use tenbuf_ir::bufferize::{BufferRewriter, Bufferizable, BufferizeOptions, Resolution, identity_buffer_type};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Builder, Cfg, Diagnostic, Id, InsertPoint, Ir, Op, Region, Result, Symbols, Value, with_stack};

pub(crate) use self::trail::{Motive, Step, Trail, TrailReader};
use crate::analysis::{Decisions, PlannedCopy, Snapshot, has_tensors};

/// How many buffers a rewrite made and copied for operands that are not in place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) allocations: u64,
}

pub(crate) fn rewrite(
    ir: &mut Ir,
    options: &BufferizeOptions,
    symbols: Symbols,
    mut decisions: Decisions,
    trail: Option<&mut Trail>,
) -> Result<Counts> {
    let _span = tracing::info_span!("rewrite").entered();
    let units = std::mem::take(&mut decisions.units);
    let mut driver = Driver { ir, services: Services::new(options, symbols, decisions), leftovers: Vec::new() };
    driver.services.trail = trail;
    for unit in units {
        driver.op(unit, true)?;
    }
    driver.finish()
}

struct Driver<'a> {
    ir: &'a mut Ir,
    services: Services<'a>,
    /// The ops that had a tensor left when their turn was over.
    leftovers: Vec<Op>,
}

impl Driver<'_> {
    fn rewriter(&mut self, op: Op) -> BufferRewriter<'_> {
        let ir = &*self.ir;
        let is_closed = |parent: Op| parent.model::<dyn Bufferizable>(ir).is_some_and(|model| !model.admits_new_ops());
        let anchor = op.ancestors(ir).find(|inner| !inner.parent(ir).is_some_and(is_closed)).unwrap_or(op);
        let loc = op.loc(ir);
        self.services.trace(|trail, _| trail.current = Some(op));
        BufferRewriter::new(Builder::new(self.ir, InsertPoint::Before(anchor), loc), &mut self.services)
    }

    fn region(&mut self, region: Region) -> Result<()> {
        let mut blocks: SmallVec<[_; 1]> = region.blocks(self.ir).collect();
        if blocks.len() > 1 {
            let cfg = Cfg::new(self.ir, region);
            blocks.sort_by_key(|&block| cfg.rank(block).unwrap_or(usize::MAX));
        }
        for block in blocks {
            let mut next = block.first(self.ir);
            while let Some(op) = next {
                next = op.next(self.ir);
                self.op(op, false)?;
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op, is_unit: bool) -> Result<()> {
        let ir = &*self.ir;
        let in_signature = |it: Function| it.inputs(ir).iter().chain(it.outputs(ir)).any(|ty| ty.is_tensor_like());
        let has_work = has_tensors(ir, op)
            || Function::of(ir, op).is_some_and(in_signature)
            || op.model::<dyn Bufferizable>(ir).is_some_and(|model| model.declares_tensor(op, ir));
        let is_due = (has_work || !op.regions(ir).is_empty()) && (is_unit || !op.has(ir, Trait::Isolated));
        if !is_due || std::mem::replace(&mut self.services.visited[op], true) {
            return Ok(());
        }
        let Some(model) = self.services.options.model(ir, op).filter(|_| has_work) else {
            self.leftovers.extend(has_work.then_some(op));
            self.take_snapshots(op)?;
            return self.regions(op);
        };
        check_elements(ir, op)?;
        let views = self.copy_operands(op, model)?;
        if !op.regions(self.ir).is_empty() {
            self.take_snapshots(op)?;
            model.bufferize_arguments(op, &mut self.rewriter(op))?;
            self.regions(op)?;
        }
        let (first_new, after) = (self.ir.ops_made(), (!views.is_empty()).then(|| InsertPoint::after(self.ir, op)));
        model.bufferize(op, &mut self.rewriter(op))?;
        for new in (first_new..self.ir.ops_made()).map(Op::from_index) {
            if !new.is_erased(self.ir) {
                with_stack(|| self.op(new, false))?;
            }
        }
        for (view, stand_in, plan) in views {
            self.copy_view(op, after.expect("there is a view"), view, stand_in, plan)?;
        }
        self.leftovers.extend((!op.is_erased(self.ir) && has_tensors(self.ir, op)).then_some(op));
        Ok(())
    }

    fn regions(&mut self, op: Op) -> Result<()> {
        if op.model::<dyn Bufferizable>(self.ir).is_some_and(|model| !model.admits_new_ops()) {
            self.copy_operands_inside(op)?;
        }
        (0..op.regions(self.ir).len()).try_for_each(|index| with_stack(|| self.region(op.region(self.ir, index))))
    }

    /// Gives new buffers to the operands that are not in place. Where a view is to be copied instead, its uses move
    /// to a stand-in; a detached op keeps hold of the view, whatever the model replaces it with.
    fn copy_operands(&mut self, op: Op, model: &dyn Bufferizable) -> Result<SmallVec<[(Op, Value, PlannedCopy); 1]>> {
        let mut views = SmallVec::new();
        for slot in op.slots(self.ir) {
            let Some(plan) = self.services.decisions.take_copy(slot) else { continue };
            debug_assert!(model.resolution(slot, self.ir) != Resolution::Never, "such an operand is always in place");
            let mut rw = self.rewriter(op);
            if let Some(view) = plan.result {
                let ty = view.ty(&rw);
                let stand_in = rw.placeholder(ty);
                rw.replace_uses(view, stand_in);
                views.push((self.services.hold(self.ir, view), stand_in, plan));
            } else {
                let tensor = slot.get(&rw);
                let ty = tensor.ty(&rw);
                let buffer = match model.copy_operand(slot, plan.with_contents, &mut rw)? {
                    Some(buffer) => buffer,
                    None => new_buffer(&mut rw, tensor, plan.with_contents)?,
                };
                let copy = rw.tensor_of(buffer, ty);
                rw.set_operand(slot, copy);
                self.services.trace(|trail, _| trail.planned(plan));
            }
        }
        Ok(views)
    }

    /// Makes all copies for the ops inside `closed` before the first of them is rewritten, and may write their sources.
    fn copy_operands_inside(&mut self, closed: Op) -> Result<()> {
        let ir = &*self.ir;
        let copies_operand = |slot| self.services.decisions.copy_for(slot).is_some_and(|copy| copy.result.is_none());
        // An operand that an earlier op inside defines has no buffer yet.
        let is_from_inside = |value: &Value| value.block(ir).is_some_and(|block| block.parent(ir) == Some(closed));
        let is_due = |op: &Op| op.slots(ir).any(copies_operand) && !op.operands(ir).iter().any(is_from_inside);
        for op in closed.children(ir).filter(is_due).collect::<Vec<_>>() {
            if let Some(model) = self.services.options.model(self.ir, op) {
                let views = self.copy_operands(op, model)?;
                assert!(views.is_empty(), "an op that makes a view has no other operand to copy");
            }
        }
        Ok(())
    }

    /// Gives the regions of `op`, which may run later, copies of the outer tensors whose buffers may change by then.
    fn take_snapshots(&mut self, op: Op) -> Result<()> {
        let Some(snapshots) = self.services.decisions.snapshots.remove(&op) else { return Ok(()) };
        let mut copies = HashMap::new();
        let mut rw = self.rewriter(op);
        for Snapshot { slot, with_contents, .. } in snapshots {
            let tensor = slot.get(&rw);
            let (buffer, ty) = (new_buffer(&mut rw, tensor, with_contents)?, tensor.ty(&rw));
            copies.insert(tensor, rw.tensor_of(buffer, ty));
        }
        let ir = &mut *self.ir;
        for slot in op.walk(ir).skip(1).flat_map(|inner| inner.slots(ir)).collect::<Vec<_>>() {
            let is_rewritten = self.services.options.model(ir, slot.owner(ir)).is_some();
            if let Some(&copy) = copies.get(&slot.get(ir)).filter(|_| is_rewritten) {
                ir.set_operand(slot, copy);
            }
        }
        Ok(())
    }

    fn copy_view(&mut self, op: Op, at: InsertPoint, holder: Op, stand_in: Value, plan: PlannedCopy) -> Result<()> {
        let (view, loc) = (holder.operand(self.ir, 0), op.loc(self.ir));
        self.ir.erase(holder);
        let mut rw = BufferRewriter::new(Builder::new(self.ir, at, loc), &mut self.services);
        let buffer = new_buffer(&mut rw, view, plan.with_contents)?;
        rw.set_buffer(stand_in, buffer);
        self.services.trace(|trail, _| trail.planned(plan));
        Ok(())
    }

    /// Removes what turned out to be unused, and refuses the ops that were left with tensors.
    fn finish(mut self) -> Result<Counts> {
        let (ir, options) = (&mut *self.ir, self.services.options);
        for &op in &self.leftovers {
            if op.is_erased(ir) || op.is::<ToTensor>(ir) || op.is::<ToBuffer>(ir) {
                continue;
            }
            let is_dead = op.is_unused(ir) && op.is_pure(ir) && !op.has(ir, Trait::Terminator);
            let is_excused =
                options.allow_unknown_ops || !options.allows(ir, op) || is_dead || self.services.deferred[op];
            if !is_excused && has_tensors(ir, op) && !op.has(ir, Trait::Terminator) {
                return Err(not_bufferized(ir, op));
            }
        }
        for &op in &self.leftovers {
            self.services.restore_tensors(ir, op);
        }
        Ok(Counts { allocations: self.services.remove_unused(ir, &self.leftovers) })
    }
}

/// Refuses an op that would need a buffer of elements that no buffer holds.
fn check_elements(ir: &Ir, op: Op) -> Result<()> {
    let signature = Function::of(ir, op).map(|function| function.inputs(ir).iter().chain(function.outputs(ir)));
    let mut types = op.operand_types(ir).chain(op.result_types(ir)).chain(signature.into_iter().flatten().copied());
    let Some(ty) = types.find(|ty| ty.has_unbufferizable_elements()) else { return Ok(()) };
    let error =
        op.error(ir, format!("cannot be bufferized: '{}' is not a valid element type of a memref", ty.element()));
    Err(error.help(format!("lower the elements of '{ty}' to numbers first")))
}

fn new_buffer(rw: &mut BufferRewriter, tensor: Value, with_contents: bool) -> Result<Value> {
    let buffer = rw.buffer_of(tensor)?;
    let ty = identity_buffer_type(tensor.ty(rw), buffer.ty(rw).memory_space());
    let new = rw.allocate_like(buffer, ty)?;
    if with_contents {
        rw.copy(buffer, new)?;
    }
    Ok(new)
}

fn not_bufferized(ir: &Ir, op: Op) -> Diagnostic {
    let cure = match op.has(ir, Trait::Elementwise) {
        true => {
            "use --bufferization-pipeline, or turn it into a linalg op first (mlir-opt --convert-elementwise-to-linalg)"
        }
        false if op.model::<dyn Decomposition>(ir).is_some() => "use --bufferization-pipeline, or lower it first",
        false if op.kind(ir).is_registered() => "lower it first",
        false => "describe it in a file for --op-models, lower it first",
    };
    let mut error =
        Diagnostic::error(op.loc(ir), format!("op was not bufferized: '{}' has no buffer form", op.name(ir)));
    let cause = match op.kind(ir).is_registered() {
        true => "no `Bufferizable` model says what it reads, writes and aliases",
        false => "it is not a registered op, so nothing says what it reads, writes and aliases",
    };
    error = error.note(op.loc(ir), cause);
    error.help(format!("{cure}, or pass `allow-unknown-ops` to leave it on tensors"))
}
