//! The reasons for which a write may lie in a span of its own class.
//!
//! This file is where the analysis could go wrong: everything else only finds the pairs of a write and a span. An
//! exemption that is missing costs a copy, and one that is false costs a wrong result.

use hashbrown::HashSet;
use tenbuf_ir::Budget;
use tenbuf_ir::bufferize::Access;

use super::graph::{Decision, OperandId, ValueId};
use super::intervals::{Span, SpanKind};
use super::offsets::lie_apart;
use super::place::Extent;
use super::queries::State;

/// How many windows deep a write may lie inside one that is published. Tiling adds one for each level of the caches.
const PUBLISHED_DEPTH: Budget = Budget::new("windows inside a parallel insertion", 64);

/// Why a write does no harm to what a span protects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exemption {
    /// It lies in a window that an insertion overwrites before anything reads it.
    Overwritten,
    /// The two windows share no element.
    Disjoint,
    /// It inserts the live value where that already lies, so nothing changes.
    PutBack,
    /// It lies in a window that this run of a parallel region inserts. Runs whose windows met would race in the
    /// tensor program too.
    Published,
    /// The span is that of the written operand itself.
    OwnOperand,
    /// Each element is read before it is written, and never after.
    Elementwise,
    /// The other operand is an output of the same op that ignores its old contents, and is not in place yet. When its
    /// turn comes it will meet this write, so of two such outputs the first stays.
    UndecidedOutput,
    /// Both operands are outputs of the same op, and nothing ever reads either result.
    UnusedOutputs,
    /// The op's model says so.
    Declared,
}

impl State<'_> {
    /// Why `write` spares what `span` protects, if it does. `published` are the windows of the parallel insertions.
    pub(super) fn exemption(&self, write: OperandId, span: Span, published: &HashSet<Extent>) -> Option<Exemption> {
        let written = self.graph[write].extent;
        match span.kind {
            SpanKind::Solid => None,
            SpanKind::Except(window) => self.places.is_within(written, window).then_some(Exemption::Overwritten),
            SpanKind::Within(live) if self.are_disjoint(written, live) => Some(Exemption::Disjoint),
            SpanKind::Within(_) => self.puts_back(write, span.value).then_some(Exemption::PutBack),
            SpanKind::Shared => self.is_published(written, span.value, published).then_some(Exemption::Published),
            SpanKind::InUse => self.exemption_in_use(write, span.read?),
        }
    }

    /// Whether a written extent and a live one share no element.
    ///
    /// A value in both offsets is the same in both: a span that lasts into the next trip of a loop has an extent that is
    /// defined outside that loop. Only a task can read a window of one trip during another.
    fn are_disjoint(&self, written: Extent, live: Extent) -> bool {
        let has_tasks = !self.graph.deferring.is_empty();
        let windows = || self.places.rival_windows(written, live).filter(|_| !has_tasks);
        self.places.are_disjoint(written, live)
            || windows().is_some_and(|(left, right)| lie_apart(self.ir, left, right))
    }

    /// Whether `write` is the destination of an insertion of `value`, which already lies in that window.
    fn puts_back(&self, write: OperandId, value: ValueId) -> bool {
        let graph = &self.graph;
        let is_source = |operand: OperandId| graph[operand].is_put_back && graph[operand].value == value;
        graph[write].is_insertion && graph.operands_of(graph[write].op).any(is_source)
    }

    /// Whether `written` lies in a window that is inserted into `shared`.
    fn is_published(&self, written: Extent, shared: ValueId, published: &HashSet<Extent>) -> bool {
        let mut around = self.places.ancestors(written).take(PUBLISHED_DEPTH.limit().saturating_add(1));
        self.places.is_within(written, self.graph[shared].place.extent) && around.any(|it| published.contains(&it))
    }

    /// The exemption for a write that happens while the op of `other` is at work on that operand: a write by that op, or
    /// in its regions.
    fn exemption_in_use(&self, write: OperandId, other: OperandId) -> Option<Exemption> {
        if other == write {
            return Some(Exemption::OwnOperand);
        }
        let is_same_op = self.graph[other].op == self.graph[write].op;
        if is_same_op && let Some(exemption) = self.exemption_within_op(write, other) {
            return Some(exemption);
        }
        let is_disjoint =
            self.options.disjoint_windows && self.are_disjoint(self.graph[write].extent, self.in_use(other));
        is_disjoint.then_some(Exemption::Disjoint)
    }

    /// What must not change while the op of `operand` runs. What a write leaves untouched lives on in its result, so
    /// that is all of a written tensor.
    fn in_use(&self, operand: OperandId) -> Extent {
        let node = &self.graph[operand];
        if node.access.writes() { self.graph[node.value].place.extent } else { node.extent }
    }

    /// The exemption for two operands of one op.
    fn exemption_within_op(&self, write: OperandId, other: OperandId) -> Option<Exemption> {
        let graph = &self.graph;
        let writer = &graph[write];
        let reader = &graph[other];
        if reader.access == Access::Write {
            if reader.decision != Decision::InPlace {
                return Some(Exemption::UndecidedOutput);
            }
            if graph[writer.op].is_destination_style && self.is_unused(other) && self.is_unused(write) {
                return Some(Exemption::UnusedOutputs);
            }
        }
        if reader.is_put_back {
            return Some(Exemption::PutBack);
        }
        let model = graph[writer.op].model?;
        // The model speaks of indices. They are the same elements only if the operands are the same part of the buffer.
        let is_same_part = reader.extent == writer.extent;
        if is_same_part && !reader.access.writes() && model.is_elementwise(reader.slot, writer.slot, self) {
            return Some(Exemption::Elementwise);
        }
        model.is_not_conflicting(reader.slot, writer.slot, self).then_some(Exemption::Declared)
    }

    /// Whether nothing reads what is written to `output`.
    fn is_unused(&self, output: OperandId) -> bool {
        self.graph.outgoing(output).iter().all(|edge| !self.graph[edge.to].is_needed)
    }
}
