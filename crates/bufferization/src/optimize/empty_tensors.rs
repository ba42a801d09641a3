//! `--eliminate-empty-tensors` and `--empty-tensor-to-alloc-tensor`.
//!
//! A tensor that starts empty and ends by being inserted somewhere starts as that part of the destination instead.
//!
//! **Cost:** each value is visited from at most [`MAX_VISITS`] insertions, and at most [`MAX_MOVED`] ops move up for
//! each empty tensor.
//!
//! **Upstream** also does so when the part may not exist (the insertion is conditional, or picks among tensors of
//! different sizes), and writes to a memref destination early although ops in between may still read it.

use hashbrown::{HashMap, HashSet};
use tenbuf_dialect_bufferization::{self as bufferization, EmptyTensor, Insertion};
use tenbuf_ir::bufferize::{Bufferizable, BufferizeOptions, InPlace, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Builder, InsertPoint, Ir, Op, Result, Symbols, Table, Type, Use, Value};

use crate::analysis::{Decisions, analyze_with};
use tenbuf_buffers::{Position, Span, Timeline};

const MAX_VISITS: u8 = 4;
const MAX_MOVED: usize = 128;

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

pub(crate) struct Eliminate {
    /// Leave the insertions into tensors as they are.
    pub(crate) only_into_buffers: bool,
}

impl Pass for Eliminate {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        self.run_on(ir, roots, roots == [ir.root()], cx)
    }
}

impl Eliminate {
    pub(crate) fn run_on(
        &self,
        ir: &mut Ir,
        roots: &[Op],
        function_boundaries: bool,
        cx: &mut PassContext,
    ) -> Result<()> {
        let mut options = BufferizeOptions::default();
        options.allow_return_allocs_from_loops = true;
        options.function_boundaries = function_boundaries;
        let decisions = analyze_with(ir, roots, &options, &Symbols::new(ir), None)?;
        let mut state = State { decisions, ..State::default() };
        for function in Function::definitions(ir, roots) {
            state.timeline.number(ir, function);
            let mut ops = state.timeline.ops().to_vec();
            state.touches =
                ops.iter().filter(|&&op| touches_memory(ir, op)).map(|&op| state.timeline.span(op).first).collect();
            ops.retain(|op| !self.only_into_buffers || op.operand_types(ir).any(|ty| ty.is_memref()));
            let eliminated = ops.into_iter().map(|op| state.eliminate_into(ir, op)).sum();
            cx.count("eliminated", eliminated);
        }
        Ok(())
    }
}

/// Whether `op` may read or write a buffer that another op says it has to itself with `restrict`.
fn touches_memory(ir: &Ir, op: Op) -> bool {
    let has_buffer = op.operand_types(ir).any(|ty| ty.is_memref()) && op.attr(ir, "restrict").is_none();
    op.has(ir, Trait::Call) || has_buffer && op.effects(ir).is_none_or(|effects| !effects.is_empty())
}

#[derive(Default)]
struct State {
    decisions: Decisions,
    timeline: Timeline,
    visits: Table<Value, u8>,
    /// The ops of this function that [touch memory](touches_memory), in order.
    touches: Vec<Position>,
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
}

impl State {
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
        let first = Step { slot: source, chosen: self.timeline.whole(), is_shared: false };
        let (mut pending, mut seen, mut found) = (vec![first], HashSet::new(), Vec::new());
        while let Some(step) = pending.pop() {
            let value = step.slot.get(ir);
            let maker = value.defining_op(ir);
            if !seen.insert(value) {
                continue;
            } else if maker.is_some_and(|op| op.model::<dyn EmptyTensor>(ir).is_some()) {
                found.push(step);
            } else if let Some(maker) = maker.filter(|_| self.visits[value] < MAX_VISITS) {
                self.visits[value] += 1;
                let sources = self.decisions.aliasing_operands(value);
                let is_loop = maker.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, maker));
                let chosen = if sources.len() > 1 && !is_loop { self.timeline.span(maker) } else { step.chosen };
                let is_shared = step.is_shared || value.only_use(ir).is_none();
                let whole = sources.iter().filter(|(_, relation)| *relation == Relation::Equivalent);
                pending.extend(whole.map(|&(slot, _)| Step { slot, chosen, is_shared }));
            }
        }
        found
    }

    /// Whether the destination of `op` surely has the part, and may be written, from the user of `step` on.
    fn is_safe(&self, ir: &Ir, op: Op, source: Use, step: Step, needed: &[Value]) -> bool {
        let (timeline, user) = (&self.timeline, self.span(step.slot.owner(ir)));
        let ty = step.slot.get(ir).ty(ir);
        let is_inside_choice = step.chosen.first < user.first && user.last < step.chosen.last;
        if !is_inside_choice && (!ty.has_static_shape() || ty != source.get(ir).ty(ir)) {
            return false;
        }
        let at = timeline.span(op.parent(ir).filter(|parent| parent.has(ir, Trait::Terminator)).unwrap_or(op)).first;
        let home = timeline.block_at(at);
        let start = home.op_around(user.first).map(|op| timeline.span(op).first);
        if needed.iter().all(|value| !value.ty(ir).is_memref()) {
            return start.is_some() || needed.iter().all(|value| value.ty(ir).has_static_shape());
        }
        let next_touch = |from| self.touches.get(self.touches.partition_point(|&it| it < from)).copied();
        start.is_some_and(|start| next_touch(start).is_none_or(|touch| touch > at && !step.is_shared))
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
                if inner == anchor || inside.len() > MAX_MOVED {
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
