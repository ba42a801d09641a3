//! How the ops go to buffers.
//!
//! A loop owns the buffers that it carries: it counts as writing each initial value, and its block arguments are
//! classes of their own. That is sound only if each trip hands on buffers that nothing else can reach, so any other
//! is copied.
//!
//! **Upstream** forgets that a result of `scf.index_switch` aliases what is yielded, and lets `scf.while` write to an
//! outer tensor that its second region yields.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Diagnostic, InsertPoint, Uses};

use crate::{Condition, ExecuteRegion, For, Forall, If, InParallel, IndexSwitch, While, Yield};

fn trip_count(ir: &Ir, op: Op) -> Option<u64> {
    op.model::<dyn RegionFlow>(ir)?.trip_count(ir, op)
}

/// A terminator, which its parent rewrites.
struct YieldModel;
register_model!(Bufferizable: YieldModel => Yield, Condition);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let parent = operand.owner(ir).parent(ir).expect("a terminator has a parent");
        let result = || parent.result(ir, operand.position(ir));
        if parent.is::<For>(ir) || parent.is::<While>(ir) {
            Aliases::none()
        } else if parent.is::<ExecuteRegion>(ir) && parent.region(ir, 0).only_block(ir).is_some() {
            Aliases::equivalent(result())
        } else {
            Aliases::one_of(result())
        }
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::First
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}

struct ChoiceModel;
register_model!(Bufferizable: ChoiceModel => If, IndexSwitch, ExecuteRegion);

impl Bufferizable for ChoiceModel {
    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn supports_unstructured_control_flow(&self) -> bool {
        true
    }

    fn inconsistent_memory_spaces(&self, op: Op, ir: &Ir) -> Diagnostic {
        let place = if op.is::<If>(ir) { "then/else branches" } else { "switch cases" };
        match op.is::<ExecuteRegion>(ir) {
            true => op.error(ir, "incoming operands of block argument have inconsistent memory spaces"),
            false => Diagnostic::error(op.loc(ir), format!("inconsistent memory space on {place}")),
        }
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

/// What one region of a loop is given, and what it hands on.
struct Trip<'a> {
    block: Block,
    arguments: &'a [Value],
    passed: Uses,
}

impl<'a> Trip<'a> {
    fn of(ir: &'a Ir, op: Op, region: usize) -> Self {
        let block = op.entry(ir, region);
        let end = block.terminator(ir);
        let passed = if end.is::<Condition>(ir) { end.field(ir, "args") } else { end.slots(ir) };
        Trip { block, arguments: &block.arguments(ir)[usize::from(op.is::<For>(ir))..], passed }
    }

    /// Whether it hands on, at `index`, the buffer that it was given there.
    fn keeps(&self, index: usize, cx: &dyn Analysis) -> bool {
        self.passed
            .get(index)
            .zip(self.arguments.get(index))
            .is_some_and(|(slot, &given)| cx.are_equivalent(slot.get(cx.ir()), given))
    }

    fn tensors(&self, ir: &Ir) -> impl Iterator<Item = (usize, Use)> {
        self.passed.clone().enumerate().filter(|(_, slot)| slot.get(ir).ty(ir).is_tensor_like())
    }

    /// The operands whose buffers something else may reach: an outer value, another argument or an earlier operand.
    fn escaping(&self, cx: &dyn Analysis) -> Vec<Use> {
        let (ir, mut seen) = (cx.ir(), HashSet::new());
        let region = self.block.region(ir).expect("the block is in a loop");
        let escapes = |&(index, slot): &(usize, Use)| {
            let (value, argument) = (slot.get(ir), self.arguments.get(index).copied());
            let is_safe = || !cx.is_read_only(value) || is_never_written(cx, slot, argument);
            cx.is_in_place(slot)
                && !(cx.is_confined(value, region, argument) && is_safe() && seen.insert(cx.alias_class(value)))
        };
        self.tensors(ir).filter(escapes).map(|(_, slot)| slot).collect()
    }

    fn verify(&self, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        let changed = self.tensors(ir).find(|&(index, _)| !self.keeps(index, cx));
        let Some((index, slot)) = changed.filter(|_| !cx.options().allow_return_allocs_from_loops) else {
            return Ok(());
        };
        let what = if slot.owner(ir).is::<Condition>(ir) { "Condition arg" } else { "Yield operand" };
        let error = Diagnostic::error(
            slot.owner(ir).loc(ir),
            format!("{what} #{index} is not equivalent to the corresponding iter bbArg"),
        );
        Err(cx.explain_origin(slot.get(ir), error).help(
            "pass `allow-return-allocs-from-loops`, or put the value back with bufferization.materialize_in_destination",
        ))
    }
}

/// Whether nothing can write to what an `scf.for` yields in `slot`: not its body, nor what follows, nor a caller.
fn is_never_written(cx: &dyn Analysis, slot: Use, argument: Option<Value>) -> bool {
    let ir = cx.ir();
    let is_outermost = |op: &Op| op.is::<For>(ir) && op.parent(ir).is_some_and(|it| it.has(ir, Trait::Function));
    let result = slot.owner(ir).parent(ir).filter(is_outermost).map(|op| op.result(ir, slot.position(ir)));
    // An op that stays on tensors only counts as writing.
    let is_spared = |it: Value| !cx.is_written(it) || it.users(ir).all(|user| cx.options().model(ir, user).is_none());
    !cx.options().function_boundaries && [argument, result].iter().all(|it| it.is_some_and(is_spared))
}

struct LoopModel;
register_model!(Bufferizable: LoopModel => For, While);

fn inits(ir: &Ir, op: Op) -> Uses {
    op.field(ir, "inits")
}

/// Whether every region hands on at `index` the buffer that it was given there.
fn keeps_buffer(op: Op, index: usize, cx: &dyn Analysis) -> bool {
    (0..op.regions(cx.ir()).len()).all(|region| Trip::of(cx.ir(), op, region).keeps(index, cx))
}

impl Bufferizable for LoopModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        let is_ignored =
            |it: For| trip_count(ir, op) > Some(0) && !cx.is_read(it.carried(ir)[operand.position(ir) - 3]);
        Access::new(!op.cast::<For>(ir).is_some_and(is_ignored), true)
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        let index = inits(ir, op).index_of(operand).expect("only an initial value is a tensor");
        match op.results(ir).get(index).filter(|result| result.ty(ir) == operand.get(ir).ty(ir)) {
            Some(&result) if keeps_buffer(op, index, cx) => Aliases::equivalent(result),
            result => Aliases::unknown(result.copied()),
        }
    }

    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn resolution(&self, _: Use, _: &Ir) -> Resolution {
        Resolution::Operand
    }

    fn extra_copies(&self, op: Op, cx: &dyn Analysis) -> Vec<Use> {
        let (ir, first) = (cx.ir(), Trip::of(cx.ir(), op, 0));
        if op.is::<For>(ir) {
            return first.escaping(cx);
        }
        // What is copied on the way out of the first region only has to survive that region.
        let is_renewed = |&(index, slot): &(usize, Use)| {
            !keeps_buffer(op, index, cx) || op.operands(ir)[index].ty(ir) != slot.get(ir).ty(ir)
        };
        let mut copies: Vec<Use> = first.tensors(ir).filter(is_renewed).map(|(_, slot)| slot).collect();
        if cx.has_writes(While(op).before(ir)) {
            copies.extend(Trip::of(ir, op, 1).escaping(cx));
        }
        copies
    }

    fn verify_analysis(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        (0..op.regions(cx.ir()).len()).try_for_each(|region| Trip::of(cx.ir(), op, region).verify(cx))
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let index = value.position(ir) - usize::from(op.is::<For>(ir) && value.is_argument(ir));
        let passed = |region| Trip::of(ir, op, region).passed.get(index);
        let sources = match op.is::<For>(ir) || value.block(ir) == Some(op.entry(ir, 0)) {
            true => [inits(ir, op).get(index), passed(op.regions(ir).len() - 1)],
            false => [passed(0), None],
        };
        cx.joined_type(value, &mut sources.into_iter().flatten())
    }

    fn inconsistent_memory_spaces(&self, op: Op, ir: &Ir) -> Diagnostic {
        op.error(ir, "init_arg and yielded value bufferize to inconsistent memory spaces")
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

struct ForallModel;
register_model!(Bufferizable: ForallModel => Forall);

impl Bufferizable for ForallModel {
    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn is_shared(&self, value: Value, ir: &Ir) -> bool {
        self.is_parallel(value.owner(ir), ir)
    }

    fn is_repetitive(&self, op: Op, ir: &Ir) -> bool {
        trip_count(ir, op).is_none_or(|trips| trips > 1)
    }

    fn is_parallel(&self, op: Op, ir: &Ir) -> bool {
        self.is_repetitive(op, ir)
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let index = value.position(ir) - if value.is_argument(ir) { Forall(op).rank(ir) } else { 0 };
        cx.operand_type(op.destinations(ir).get(index).expect("each tensor has an output"))
    }

    fn bufferize_arguments(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (view, body) = (Forall(op), op.entry(rw, 0));
        for index in 0..view.outputs(rw).len() {
            let (output, argument) = (view.outputs(rw)[index], view.shared(rw)[index]);
            let (buffer, ty, start) = (rw.buffer_of(output)?, output.ty(rw), InsertPoint::start(rw, body));
            let shared = rw.placeholder(ty);
            rw.replace_uses(argument, shared);
            rw.moved(start).set_buffer(shared, buffer);
        }
        let counters: Vec<usize> = (0..view.rank(rw)).collect();
        rw.select_arguments(body, &counters);
        Ok(())
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_destination_style(op)?;
        rw.set_field(op, "outputs", &[]);
        Ok(())
    }
}

struct InParallelModel;
register_model!(Bufferizable: InParallelModel => InParallel);

impl Bufferizable for InParallelModel {
    fn is_repetitive(&self, _: Op, _: &Ir) -> bool {
        false
    }

    fn admits_new_ops(&self) -> bool {
        false
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}
