//! `--eliminate-empty-tensors` and `--empty-tensor-to-alloc-tensor`.
//!
//! A tensor that starts empty and ends by being inserted somewhere starts as that part of the destination instead.
//!
//! That part is then taken and written earlier than the program did, so:
//! - it must exist there: the insertion is not conditional, does not pick among tensors of different sizes, and no
//!   check that may stop the program lies in between;
//! - if the program can see the destination's buffer, nothing in between may touch memory, and the tensor must not be
//!   written or handed on by anything else.
//!
//! **Cost:** a constant for each value and for each empty tensor.
//!
//! **Upstream** has none of these preconditions.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Position, Span, Timeline};
use tenbuf_dialect_bufferization as bufferization;
use tenbuf_ir::bufferize::{Bufferizable, BufferizeOptions, InPlace, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{EmptyTensor, Function, Insertion, RegionFlow, Tensors};
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Budget, Builder, InsertPoint, Ir, Mixed, Op, Result, Symbols, Table, Type, Use, Value, Window};

use crate::analysis::{Cause, Decisions, analyze_with};
use crate::exposure::Exposure;
use crate::stops::{may_stop, needs_no_check};

/// From how many insertions one value is visited. The first of them takes its empty tensor, so more rarely help.
const VISITS: Budget = Budget::new("insertions that look at one value", 4);
/// How many ops may move up for one empty tensor: enough for the arithmetic of a window and the chain behind it.
const MOVED_OPS: Budget = Budget::new("ops that move for one empty tensor", 128);

pub(super) struct ToAllocTensor;

impl Pass for ToAllocTensor {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let all = roots.iter().flat_map(|root| root.walk(ir));
        for op in all.filter(|op| op.model::<dyn EmptyTensor>(ir).is_some()).collect::<Vec<_>>() {
            if !op.is_unused(ir) {
                let (empty, sizes) = (op.result(ir, 0), op.operands(ir).to_vec());
                let ty = empty.ty(ir);
                let tensor = bufferization::alloc_tensor(&mut Builder::before(ir, op), ty, &sizes);
                ir.replace_uses(empty, tensor);
            }
            ir.erase(op);
        }
        Ok(())
    }
}

pub(super) struct Eliminate {
    /// Leave the insertions into tensors as they are.
    pub only_into_buffers: bool,
}

impl Pass for Eliminate {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut options = BufferizeOptions::default();
        options.allow_return_allocs_from_loops = true;
        options.function_boundaries = roots == [ir.root()];
        let mut functions = Function::definitions(ir, roots);
        let mut analysed = roots.to_vec();
        if self.only_into_buffers {
            // The analysis is costly, and few functions copy a tensor to a buffer.
            functions.retain(|function| function.0.walk(ir).any(|op| fills_buffer(ir, op)));
            analysed = functions.iter().map(|function| function.0).collect();
            options.function_boundaries = true;
        }
        if functions.is_empty() {
            return Ok(());
        }
        let mut decisions = analyze_with(ir, &analysed, &options, &Symbols::new(ir), None)?;
        if self.only_into_buffers && spell_out_copies(ir, &functions, &decisions) {
            decisions = analyze_with(ir, &analysed, &options, &Symbols::new(ir), None)?;
        }
        let mut state = State { decisions, exposure: Exposure::of(ir), ..State::default() };
        for function in functions {
            state.timeline.number(ir, function);
            state.touches = state.positions(|op| touches_memory(ir, op));
            state.stops = state.positions(|op| op.regions(ir).is_empty() && may_stop(ir, op));
            let mut ops = state.timeline.ops().to_vec();
            ops.retain(|&op| !self.only_into_buffers || fills_buffer(ir, op));
            let eliminated = ops.into_iter().map(|op| state.eliminate_into(ir, op)).sum();
            cx.count("eliminated", eliminated);
        }
        Ok(())
    }
}

/// Where the tensor that goes to a buffer is an update of one that has to be copied, makes that copy an insertion into an
/// empty tensor. It can then go straight to the buffer. Says whether there was any.
fn spell_out_copies(ir: &mut Ir, functions: &[Function], decisions: &Decisions) -> bool {
    let Some((tensors, slices)) = Tensors::builder().and_then(|it| Some((it, it.slices()?))) else { return false };
    let copied_update = |op: Op| {
        let source = op.model::<dyn Insertion>(ir)?.source(ir, op)?;
        let earlier = |slot: &Use| slot.get(ir).only_use(ir).and(slot.get(ir).tied_destination(ir));
        let mut updates = std::iter::successors(Some(source), earlier).skip(1);
        let slot = updates.find(|&slot| decisions.copy_for(slot).is_some())?;
        let is_plain = |ty: Type| ty.is_tensor() && ty.rank().is_some() && ty.encoding().is_none();
        let is_read_only = matches!(decisions.copy_for(slot)?.cause, Cause::ReadOnly { .. });
        let is_restricted = op.attr(ir, "restrict").is_some() && slot.owner(ir).block(ir) == op.block(ir);
        (is_read_only && is_restricted && is_plain(slot.get(ir).ty(ir))).then_some(slot)
    };
    let ops = functions.iter().flat_map(|function| function.0.walk(ir));
    let slots: Vec<Use> = ops.filter(|&op| fills_buffer(ir, op)).filter_map(copied_update).collect();
    for &slot in &slots {
        let (tensor, user) = (slot.get(ir), slot.owner(ir));
        let b = &mut Builder::before(ir, user);
        let sizes: Vec<Mixed> = (0..tensor.ty(b).dims().len()).map(|it| tensors.size(b, tensor, it)).collect();
        let empty = tensors.empty(b, tensor.ty(b), &sizes);
        let copy = slices.insert(b, tensor, empty, &Window::contiguous(&vec![Mixed::Static(0); sizes.len()], &sizes));
        ir.set_operand(slot, copy);
    }
    !slots.is_empty()
}

fn fills_buffer(ir: &Ir, op: Op) -> bool {
    op.model::<dyn Insertion>(ir).is_some_and(|model| model.source(ir, op).is_some())
        && op.operand_types(ir).any(|ty| ty.is_memref())
}

/// The first of `positions` that is not before `from`.
fn next_from(positions: &[Position], from: Position) -> Option<Position> {
    positions.get(positions.partition_point(|&position| position < from)).copied()
}

/// Whether `op` may read or write a buffer that another op says it has to itself with `restrict`.
fn touches_memory(ir: &Ir, op: Op) -> bool {
    let has_buffer = op.operand_types(ir).any(|ty| ty.is_memref()) && op.attr(ir, "restrict").is_none();
    tenbuf_buffers::is_call(ir, op) || has_buffer && op.effects(ir).is_none_or(|effects| !effects.is_empty())
}

#[derive(Default)]
struct State {
    decisions: Decisions,
    timeline: Timeline,
    exposure: Exposure,
    visits: Table<Value, u8>,
    /// The ops of this function that [touch memory](touches_memory), in order.
    touches: Vec<Position>,
    /// Those that may stop the program.
    stops: Vec<Position>,
    moved: HashMap<Op, Span>,
}

/// An operand whose buffer becomes that of an insertion's source.
#[derive(Clone, Copy)]
struct Step {
    slot: Use,
    /// Where an op must be to run only when its tensor is the one that is inserted.
    chosen: Span,
    /// Whether a value between here and the insertion has another use.
    is_shared: bool,
    /// Whether such a use may write to its buffer, or hand that on.
    is_taken: bool,
}

impl State {
    fn positions(&self, test: impl Fn(Op) -> bool) -> Vec<Position> {
        self.timeline.ops().iter().filter(|&&op| test(op)).map(|&op| self.timeline.span(op).first).collect()
    }

    /// Where `insertion` takes effect.
    fn position_of(&self, ir: &Ir, insertion: Op) -> Position {
        let terminator = insertion.parent(ir).filter(|parent| parent.has(ir, Trait::Terminator));
        self.timeline.span(terminator.unwrap_or(insertion)).first
    }

    /// Replaces the empty tensors that `op` inserts, and returns how many uses of them changed.
    fn eliminate_into(&mut self, ir: &mut Ir, op: Op) -> u64 {
        let Some(model) = op.model::<dyn Insertion>(ir) else { return 0 };
        let Some(source) = model.source(ir, op).filter(|&it| self.decisions.copy_for(it).is_none()) else { return 0 };
        let mut replaced = 0;
        for step in self.find_empties(ir, source) {
            let (empty, user) = (step.slot.get(ir), step.slot.owner(ir));
            let (maker, ty) = (empty.owner(ir), empty.ty(ir));
            let needed: Vec<Value> = op.slots(ir).filter(|&slot| slot != source).map(|slot| slot.get(ir)).collect();
            if model.source(ir, op).is_none() || !self.is_safe(ir, op, source, step, &needed) {
                continue;
            }
            let Some(late) = self.late_definitions(ir, &needed, user) else { continue };
            let first_moved = late.iter().map(|&(_, anchor)| self.span(anchor).first).min();
            let start = first_moved.unwrap_or(Position::MAX).min(self.span(user).first);
            let passes_check = next_from(&self.stops, start).is_some_and(|stop| stop < self.position_of(ir, op));
            if passes_check && !late.iter().map(|&(moved, _)| moved).chain([op]).all(|it| needs_no_check(ir, it)) {
                continue;
            }
            for &(op, anchor) in &late {
                ir.place(op, InsertPoint::Before(anchor));
                self.moved.insert(op, Span::at(self.span(anchor).first));
            }
            let at = match needed.into_iter().reduce(|a, b| self.later(ir, a, b)) {
                _ if !late.is_empty() => InsertPoint::Before(user),
                Some(last) if self.later(ir, last, empty) == last => InsertPoint::after_value(ir, last),
                _ => InsertPoint::Before(maker),
            };
            let loc = maker.loc(ir);
            let b = &mut Builder::new(ir, at, loc);
            let part = model.extract(b, op);
            if !self.can_write(b, step, op, part) {
                continue;
            }
            if let Some(maker) = maker.model::<dyn EmptyTensor>(b).filter(|_| part != empty && can_cast(part.ty(b), ty))
            {
                let part = maker.cast(b, part, ty);
                b.set_operand(step.slot, part);
                replaced += 1;
            }
        }
        replaced
    }

    /// The uses of empty tensors that `source` is, all of it and at the same coordinates, if nothing is copied.
    fn find_empties(&mut self, ir: &Ir, source: Use) -> Vec<Step> {
        let first = Step { slot: source, chosen: self.timeline.whole(), is_shared: false, is_taken: false };
        let (mut pending, mut seen, mut found) = (vec![first], HashSet::new(), Vec::new());
        while let Some(step) = pending.pop() {
            let value = step.slot.get(ir);
            let maker = value.defining_op(ir);
            if !seen.insert(value) {
                continue;
            } else if maker.is_some_and(|op| op.model::<dyn EmptyTensor>(ir).is_some()) {
                found.push(step);
            } else if let Some(maker) = maker.filter(|_| usize::from(self.visits[value]) < VISITS.limit()) {
                self.visits[value] += 1;
                let sources = self.decisions.aliasing_operands(value);
                let is_loop = maker.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, maker));
                let chosen = if sources.len() > 1 && !is_loop { self.timeline.span(maker) } else { step.chosen };
                let is_shared = step.is_shared || value.only_use(ir).is_none();
                let is_taken = step.is_taken || value.uses(ir).any(|it| it != step.slot && may_take(ir, it.owner(ir)));
                let whole = sources.iter().filter(|(_, relation)| *relation == Relation::Equivalent);
                pending.extend(whole.map(|&(slot, _)| Step { slot, chosen, is_shared, is_taken }));
            }
        }
        found
    }

    /// Whether the destination of `op` surely has the part, and may be written, from the user of `step` on.
    fn is_safe(&self, ir: &Ir, op: Op, source: Use, step: Step, needed: &[Value]) -> bool {
        let user = self.span(step.slot.owner(ir));
        let ty = step.slot.get(ir).ty(ir);
        // A tensor that a choice may pass over need not have the size of the part.
        let is_inside_choice = step.chosen.first < user.first && user.last < step.chosen.last;
        if !is_inside_choice && (!ty.has_static_shape() || ty != source.get(ir).ty(ir)) {
            return false;
        }
        let at = self.position_of(ir, op);
        // Where the work starts in the insertion's own block. If it starts outside, the insertion may never run.
        let start = self.timeline.block_at(at).op_around(user.first).map(|op| self.timeline.span(op).first);
        if needed.iter().all(|&value| !value.ty(ir).is_memref() && !self.exposure.has(value)) {
            return start.is_some() || needed.iter().all(|value| value.ty(ir).has_static_shape());
        }
        // A later write to the buffer would change the tensor under its other readers.
        let is_harmless = |touch: Position| touch > at && !step.is_shared;
        !step.is_taken && start.is_some_and(|start| next_from(&self.touches, start).is_none_or(is_harmless))
    }

    /// Whether the operand of `step` can still be bufferized once it holds `part`. One that must be in place has no way
    /// out if that is the destination of `op` itself, rather than a view of it, and is read-only or holds a needed value.
    fn can_write(&self, ir: &Ir, step: Step, op: Op, part: Value) -> bool {
        let model = step.slot.owner(ir).model::<dyn Bufferizable>(ir);
        let is_free = |destination: Use| {
            self.decisions.copy_for(destination).is_none() && part.only_use(ir).is_some() && !step.is_shared
        };
        model.is_none_or(|model| model.in_place(step.slot, ir) != InPlace::Required)
            || op.slots(ir).filter(|it| it.get(ir) == part).all(is_free)
    }

    /// The positions of `op`, which may have moved.
    fn span(&self, op: Op) -> Span {
        self.moved.get(&op).copied().unwrap_or(self.timeline.span(op))
    }

    /// What must move up for `needed` to exist at `user`: ops without effects, each after those that it depends on,
    /// and with the op of its own block that it must precede.
    fn late_definitions(&self, ir: &Ir, needed: &[Value], user: Op) -> Option<Vec<(Op, Op)>> {
        let (mut pending, mut late, mut inside) = (needed.to_vec(), Vec::new(), HashSet::new());
        while let Some(value) = pending.pop() {
            let block = value.block(ir)?;
            if inside.contains(&value.owner(ir)) {
                continue;
            }
            let Some(anchor) = user.ancestors(ir).find(|op| op.block(ir) == Some(block)) else {
                self.timeline.node(block).subtree().covers(self.span(user)).then_some(())?;
                continue;
            };
            let Some(op) = value.defining_op(ir).filter(|op| !op.is_before(ir, anchor)) else { continue };
            for inner in op.walk(ir) {
                inside.insert(inner);
                pending.extend(inner.operands(ir));
                if inner == anchor || inside.len() > MOVED_OPS.limit() {
                    return None;
                }
            }
            late.push(op.is_pure(ir).then_some((op, anchor))?);
        }
        let start = |op: Op| op.block(ir).map(|block| self.timeline.node(block).span.first);
        late.sort_by(|&(a, _), &(b, _)| {
            start(a).cmp(&start(b)).then_with(|| b.is_before(ir, a).cmp(&a.is_before(ir, b)))
        });
        Some(late)
    }

    /// Of two values that dominate one op, the one that is defined last.
    fn later(&self, ir: &Ir, a: Value, b: Value) -> Value {
        let start = |value: Value| value.block(ir).map(|block| self.timeline.node(block).span.first);
        let is_a_first = match (a.defining_op(ir), b.defining_op(ir)) {
            _ if start(a) != start(b) => start(a) < start(b),
            (Some(a), Some(b)) => a.is_before(ir, b),
            (a, _) => a.is_none(),
        };
        if is_a_first { b } else { a }
    }
}

fn can_cast(from: Type, to: Type) -> bool {
    from.element() == to.element() && from.encoding() == to.encoding() && from.is_shape_compatible(to)
}

/// Whether `user` may do more with a tensor than read it.
fn may_take(ir: &Ir, user: Op) -> bool {
    user.has(ir, Trait::Terminator)
        || user.has(ir, Trait::Call)
        || user.result_types(ir).any(|ty| !ty.is_vector() && ty.is_shaped())
}
