//! Described ops whose region takes and yields tensors, and their terminators.
//!
//! The last operands become the last arguments of the region, and what it yields becomes the results.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Edge, Effect, EffectKind, RegionFlow, TaskRole};
use tenbuf_ir::registry::Description;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Block, Uses};

use super::keys::{Model, Runs, is_storage};

/// The description of a table with `runs`.
pub(super) struct Holder(pub Model, pub Runs);

/// How values pass through one op.
struct Passage<'a> {
    operands: Uses,
    arguments: &'a [Value],
    body: Block,
    end: Op,
}

impl Holder {
    fn passage<'a>(&self, ir: &'a Ir, op: Op) -> Option<Passage<'a>> {
        let [region] = op.regions(ir) else { return None };
        let body = region.only_block(ir)?;
        let end = body.last(ir).filter(|end| end.has(ir, Trait::ReturnLike))?;
        let (given, all) = (op.operands(ir).len(), body.arguments(ir));
        // A loop may have further arguments, such as a counter, before those that it carries.
        let count = if self.1 == Runs::Repeatedly { op.results(ir).len() } else { all.len() };
        let operands = op.slots(ir).slice(given.checked_sub(count)?..given);
        Some(Passage { operands, arguments: &all[all.len().checked_sub(count)?..], body, end })
    }

    fn check(&self, ir: &Ir, op: Op) -> std::result::Result<(), &'static str> {
        let shape = "it needs one block, which ends in an op with `yields`, and an operand for each argument";
        let Passage { operands, arguments, body, end } = self.passage(ir, op).ok_or(shape)?;
        let types = |values: &[Value]| values.iter().map(|value| value.ty(ir)).collect::<Vec<_>>();
        let storage = |values: &[Value]| values.iter().filter(|value| is_storage(value.ty(ir))).count();
        let (passed, yielded) = (operands.values(ir), end.operands(ir));
        let problems = [
            (types(passed) != types(arguments), "its last operands do not have the types of its region's arguments"),
            (
                storage(op.operands(ir)) + storage(body.arguments(ir)) > 2 * storage(passed),
                "it has a tensor or memref that is not passed to its region",
            ),
            (
                self.1 == Runs::Later && storage(yielded) + storage(op.results(ir)) > 0,
                "nothing says when a tensor or memref that it gives later is ready; let it write to a memref",
            ),
            (
                self.1 != Runs::Later && types(yielded) != types(op.results(ir)),
                "its region does not yield the types of its results",
            ),
            (self.1 == Runs::Repeatedly && types(yielded) != types(passed), "its region does not yield what it takes"),
        ];
        problems.into_iter().find(|&(holds, _)| holds).map_or(Ok(()), |(_, problem)| Err(problem))
    }
}

impl Description for Holder {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        self.check(ir, op).map_err(|problem| super::fit::misfit(&self.0, ir, op, problem))
    }

    fn effects(&self, _: &Ir, _: Op) -> Option<SmallVec<[Effect; 4]>> {
        Some([Effect::new(EffectKind::Write, None)].into_iter().collect())
    }

    fn task_role(&self, _: &Ir, _: Op) -> Option<TaskRole> {
        (self.1 == Runs::Later).then_some(TaskRole::Starts)
    }

    fn traits(&self) -> &'static [Trait] {
        &[Trait::RecursiveEffects]
    }

    fn region_flow(&self) -> Option<&dyn RegionFlow> {
        (self.1 != Runs::Later).then_some(self)
    }
}

impl RegionFlow for Holder {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let Some(Passage { operands, arguments, body, end }) = self.passage(ir, op) else { return Vec::new() };
        let mut edges = vec![
            Edge::new(op, operands.clone(), body.region(ir), arguments),
            Edge::new(end, end.slots(ir), None, op.results(ir)),
        ];
        if self.1 == Runs::Repeatedly {
            edges.push(Edge::new(end, end.slots(ir), body.region(ir), arguments));
            edges.push(Edge::new(op, operands, None, op.results(ir)));
        }
        edges
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        self.1 == Runs::Repeatedly
    }
}

impl Bufferizable for Holder {
    /// The region owns the buffers that it is given. One that runs later is given copies.
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        if self.1 == Runs::Later { Access::Read } else { Access::ReadWrite }
    }

    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let Some(Passage { operands, arguments, body, end }) = self.passage(ir, op) else { return Ok(None) };
        let is_argument = value.is_argument(ir);
        let index = value.position(ir) - if is_argument { body.arguments(ir).len() - arguments.len() } else { 0 };
        let is_loop = self.1 == Runs::Repeatedly;
        let given = operands.get(index).filter(|_| is_argument || is_loop);
        let yielded = end.slots(ir).get(index).filter(|_| !is_argument || is_loop);
        let ty = cx.joined_type(value, &mut given.into_iter().chain(yielded))?;
        Ok(ty.map(|ty| if self.1 == Runs::Later { identity_buffer_type(ty, ty.memory_space()) } else { ty }))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        if self.1 != Runs::Later {
            return rw.rewrite_region_flow(op);
        }
        for slot in op.slots(rw) {
            if slot.get(rw).ty(rw).is_tensor() {
                let buffer = rw.buffer_of(slot.get(rw))?;
                let copy = rw.duplicate(buffer)?;
                rw.set_operand(slot, copy);
            }
        }
        Ok(())
    }
}

/// The description of a table with `yields`.
pub(super) struct Terminator;

impl Description for Terminator {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        let is_held = |parent: Op| parent.kind(ir).description().is_some() && parent.has(ir, Trait::RecursiveEffects);
        tenbuf_ir::ensure!(
            ir,
            op,
            !super::keys::has_storage(ir, op) || op.parent(ir).is_some_and(is_held),
            help: "give the table of that op the key `runs`",
            "yields a tensor or a memref to an op that does not say where it goes"
        );
        Ok(())
    }

    fn traits(&self) -> &'static [Trait] {
        &[Trait::ReturnLike, Trait::Pure]
    }
}

impl Bufferizable for Terminator {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::First
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}
