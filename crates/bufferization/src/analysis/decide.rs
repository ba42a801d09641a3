//! Decides each operand in turn.
//!
//! To put an operand in place is to unite its class with those of its aliases, and to add its own write. That is
//! allowed if the united class then has
//! - no write at all, if one of its values is read-only;
//! - no write in a span, unless there is an [exemption](super::exemption).
//!
//! **Invariant:** both rules hold for every class after every decision. So only the pairs that a decision brings
//! together need a look: a write of one class and a span of another, and the new write with any span.
//!
//! **Cost:** a comparison that ends in a union is paid for by the smaller class doubling. Exempt pairs and failed
//! comparisons are not, so they draw on a budget. When that runs out the operand is copied, which is always safe.

use std::ops::ControlFlow;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tenbuf_ir::bufferize::{InPlace, Resolution};
use tenbuf_ir::{Budget, Diagnostic, Result};

use super::cause::Cause;
use super::classes::{Classes, Geometry, Meeting};
use super::graph::{Decision, OperandId, ValueId};
use super::intervals::{Span, SpanKind};
use super::place::Extent;
use super::queries::State;
use super::tiles::Bounds;
use crate::names::Operand;

/// The steps that each decision may take without drawing on its function's budget. Most take fewer than ten.
const FREE_STEPS: Budget = Budget::new("steps for one operand", 512);
/// What a function's budget starts with: some milliseconds, so that no small function runs out.
const BASE_STEPS: Budget = Budget::new("steps for one function", 1_000_000);
/// What each operand adds to it: enough to meet every tile of a tensor that is cut into a hundred.
const STEPS_PER_OPERAND: Budget = Budget::new("steps that an operand adds", 128);
/// A span of more positions than this is indexed by its window too.
const SHORT_SPAN: Budget = Budget::new("positions of a span that needs no window", 64);

struct Decider<'s, 'a> {
    state: &'s mut State<'a>,
    /// Kept apart from the state while they change, so that models can be asked meanwhile.
    classes: Classes,
    /// The windows that parallel runs insert into their shared arguments.
    published: HashSet<Extent>,
    /// The steps that are left.
    budget: usize,
}

impl State<'_> {
    /// Decides every operand, and returns how many steps that took beyond the free ones.
    pub(super) fn decide(&mut self) -> Result<usize> {
        let budget = BASE_STEPS.limit() + STEPS_PER_OPERAND.limit() * self.graph.operands.len();
        let mut classes = std::mem::take(&mut self.classes);
        for &(result, other) in &self.graph.shared_results {
            classes.unite(result, other);
        }
        let published = self.published_windows();
        let mut decider = Decider { state: self, classes, published, budget };
        decider.publish();
        let order = decider.state.operand_order();
        let verdict = order.into_iter().try_for_each(|operand| decider.decide(operand));
        let spent = budget - decider.budget;
        self.classes = decider.classes;
        verdict.map(|()| spent)
    }

    fn published_windows(&self) -> HashSet<Extent> {
        let insertions = self.graph.operands.iter().filter(|it| it.is_insertion && self.graph[it.value].is_shared);
        insertions.map(|insertion| insertion.extent).collect()
    }

    /// Records that `operand` is copied.
    pub(super) fn refuse(&mut self, operand: OperandId, cause: Cause) {
        tracing::trace!(operand = %Operand(self.ir, self.graph[operand].slot), ?cause, "copied");
        self.graph[operand].decision = Decision::Copy(self.graph.causes.len() as u32);
        self.graph.causes.push(cause);
    }
}

impl Decider<'_, '_> {
    /// Puts the destinations of parallel insertions in place, before all else. Each is then alone in its class, so the
    /// only reads that it can harm are those of the same argument as the source of a later insertion. Such a source is
    /// copied, before the terminator.
    fn publish(&mut self) {
        let mut first_writes: HashMap<ValueId, OperandId> = HashMap::new();
        for operand in self.state.graph.all_operands() {
            let graph = &self.state.graph;
            let value = graph[operand].value;
            if graph[operand].is_publication {
                first_writes.entry(value).or_insert(operand);
                self.put_in_place(operand);
            } else if !first_writes.is_empty()
                && let Some(&write) = first_writes.get(&value)
            {
                let cause =
                    Cause::Conflict { live: graph[value].value, write: graph[write].slot, read: graph[operand].slot };
                self.state.refuse(operand, cause);
            }
        }
    }

    fn decide(&mut self, operand: OperandId) -> Result<()> {
        debug_assert!(self.state.graph[operand].decision == Decision::Open, "each operand is decided once");
        let Some(cause) = self.forced_copy(operand).or_else(|| self.conflict(operand)) else {
            self.put_in_place(operand);
            return Ok(());
        };
        // `copy-before-write` is the user's word that every write may go to a copy.
        if self.state.graph[operand].wish == InPlace::Required && cause != Cause::CopyBeforeWrite {
            return Err(self.refusal(operand, cause));
        }
        self.state.refuse(operand, cause);
        Ok(())
    }

    fn put_in_place(&mut self, operand: OperandId) {
        tracing::trace!(operand = %Operand(self.state.ir, self.state.graph[operand].slot), "in place");
        let graph = &mut self.state.graph;
        graph[operand].decision = Decision::InPlace;
        let mut class = self.classes.find(graph[operand].value);
        for edge in graph.outgoing(operand) {
            class = self.classes.unite(class, edge.to);
        }
        if graph[operand].access.writes() {
            self.classes.add_write(class, graph.write_position(operand), operand);
        }
    }

    /// Why `operand` must be copied whatever shares its buffer.
    fn forced_copy(&self, operand: OperandId) -> Option<Cause> {
        let state = &*self.state;
        let node = &state.graph[operand];
        if !node.access.writes() {
            return None;
        }
        if state.copy_before_write && self.can_be_copied(operand) {
            return Some(Cause::CopyBeforeWrite);
        }
        // Every run of a parallel region would write to the one buffer of a tensor from outside it.
        let is_from_outside =
            state.graph[node.value].parallel_depth < state.graph.region_around(node.op).parallel_depth;
        (state.options.check_parallel_regions && is_from_outside).then_some(Cause::Parallel)
    }

    fn can_be_copied(&self, operand: OperandId) -> bool {
        let ir = self.state.ir;
        let node = &self.state.graph[operand];
        // An op without a model stays on tensors, so no buffer has to be made for it.
        let Some(model) = self.state.graph[node.op].model else { return true };
        model.resolution(node.slot, ir) != Resolution::Never && node.slot.get(ir).ty(ir).rank().is_some()
    }

    /// The rule that putting `operand` in place would break.
    fn conflict(&mut self, operand: OperandId) -> Option<Cause> {
        let graph = &self.state.graph;
        let members = graph.outgoing(operand).iter().map(|edge| edge.to).chain([graph[operand].value]);
        let mut united: SmallVec<[ValueId; 4]> = members.map(|value| self.classes.find(value)).collect();
        united.sort_unstable();
        united.dedup();
        let own_write = graph[operand].access.writes().then_some(operand);
        self.write_to_read_only(&united, own_write).or_else(|| self.write_in_span(operand, &united, own_write))
    }

    fn write_to_read_only(&self, united: &[ValueId], own_write: Option<OperandId>) -> Option<Cause> {
        let graph = &self.state.graph;
        let read_only = united.iter().find_map(|&class| self.classes.read_only(class))?;
        let write = own_write.or_else(|| united.iter().find_map(|&class| self.classes.first_write(class)))?;
        Some(Cause::ReadOnly { value: graph[read_only].value, write: graph[write].slot })
    }

    fn write_in_span(&mut self, operand: OperandId, united: &[ValueId], own_write: Option<OperandId>) -> Option<Cause> {
        let state = &*self.state;
        let free_steps = FREE_STEPS.limit();
        // An operand that cannot be copied is worth any effort: to give up would be to refuse the program.
        let allowed = if state.graph[operand].is_worth_any_effort { usize::MAX } else { free_steps + self.budget };
        let mut steps = 0;
        let mut visit = |meeting: Option<Meeting>| {
            steps += 1;
            if let Some(meeting) = meeting {
                state.judge(meeting, &self.published)?;
            }
            if steps > allowed { ControlFlow::Break(Cause::TooComplex) } else { ControlFlow::Continue(()) }
        };
        let own_write = own_write.map(|write| (state.graph.write_position(write), write));
        let found = self.classes.meetings_in_union(united, own_write, state, &mut visit);
        self.budget = self.budget.saturating_sub(steps.saturating_sub(free_steps));
        found.break_value()
    }

    fn refusal(&self, operand: OperandId, cause: Cause) -> Diagnostic {
        let ir = self.state.ir;
        let slot = self.state.graph[operand].slot;
        let is_read_only = matches!(cause, Cause::ReadOnly { .. });
        let problem = if is_read_only { "would write to read-only buffer" } else { "cannot avoid RaW conflict" };
        let cure = if slot.get(ir).ty(ir).rank().is_none() {
            "a tensor of unknown rank cannot be copied; cast it to a ranked type first"
        } else if is_read_only {
            "write to a copy made with bufferization.alloc_tensor, or make the buffer writable: an argument needs \
             `bufferize-function-boundaries`, and to_tensor needs `writable`"
        } else {
            "this op must write in place; let the later read use its result, or a copy made with \
             bufferization.alloc_tensor"
        };
        let error = slot.owner(ir).error(ir, format!("not bufferizable under the given constraints: {problem}"));
        cause.explain(ir, error).help(cure)
    }
}

impl State<'_> {
    /// Stops with the cause of a copy, unless the write of `meeting` is exempt from its span.
    fn judge(&self, meeting: Meeting, published: &HashSet<Extent>) -> ControlFlow<Cause> {
        let Meeting { write, span } = meeting;
        let graph = &self.graph;
        if let Some(exemption) = self.exemption(write, span, published) {
            tracing::trace!(write = %Operand(self.ir, graph[write].slot), ?exemption, "harmless");
            return ControlFlow::Continue(());
        }
        // Only a shared argument is protected with no read in sight: the reads are those of the other runs.
        let Some(read) = span.read else { return ControlFlow::Break(Cause::Parallel) };
        let live = graph[span.value].value;
        ControlFlow::Break(Cause::Conflict { live, write: graph[write].slot, read: graph[read].slot })
    }
}

impl Geometry for State<'_> {
    fn of_write(&self, write: OperandId) -> Option<Bounds> {
        self.places.bounds(self.graph[write].extent)
    }

    fn of_span(&self, span: Span) -> Option<Bounds> {
        // A short span holds few writes, and those are found faster by their positions alone.
        let is_long = (span.end - span.start) as usize > SHORT_SPAN.limit();
        match span.kind {
            SpanKind::Within(live) if is_long => self.places.bounds(live),
            _ => None,
        }
    }
}
