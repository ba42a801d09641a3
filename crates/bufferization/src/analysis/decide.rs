//! Decides each operand in turn: in place if uniting its class with those of its aliases, and adding its own
//! write, breaks no rule.
//!
//! **Cost:** a comparison that ends in a union is paid for by the smaller class doubling. Excused pairs and failed
//! comparisons are not, so they draw on a budget. When that runs out the operand is copied, which is always safe.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Access, InPlace, Resolution};
use tenbuf_ir::{Diagnostic, Result};

use super::classes::{Classes, Span, SpanKind};
use super::graph::{Decision, OperandId, ValueId};
use super::plan::Cause;
use super::queries::State;

/// The steps that every decision may take for free, and those that each operand adds to the common budget.
const FREE_STEPS: usize = 512;
const STEPS_PER_OPERAND: usize = 128;

/// How many windows deep a write may lie inside one that is published.
const PUBLISHED_DEPTH: usize = 64;

struct Decider<'s, 'a> {
    state: &'s mut State<'a>,
    /// Kept apart from the state while it changes, so that models can be asked meanwhile.
    classes: Classes,
    budget: usize,
}

impl State<'_> {
    /// Decides every operand, and returns how many steps that took beyond the free ones.
    pub(super) fn decide(&mut self) -> Result<usize> {
        let mut order: Vec<OperandId> =
            self.graph.all_operands().filter(|&it| self.graph[it].wish != InPlace::IfPossible).collect();
        order.sort_by_key(|&operand| self.graph[operand].wish);
        let ordinary = self.op_order().into_iter().flat_map(|op| self.graph.operands_of(op));
        order.extend(ordinary.filter(|&operand| self.graph[operand].wish == InPlace::IfPossible));

        let (mut classes, budget) = (std::mem::take(&mut self.classes), 1_000_000 + STEPS_PER_OPERAND * order.len());
        for &(a, b) in &self.graph.twins {
            classes.unite(a, b);
        }
        let mut decider = Decider { state: self, classes, budget };
        let verdict = order.into_iter().try_for_each(|operand| decider.decide(operand));
        let spent = budget - decider.budget;
        self.classes = decider.classes;
        verdict.map(|()| spent)
    }

    /// Whether `write` provably spares what `span` protects.
    fn is_excused(
        &self,
        classes_published: &hashbrown::HashSet<super::place::Extent>,
        write: OperandId,
        span: Span,
    ) -> bool {
        let (writer, places) = (&self.graph[write], &self.places);
        match (span.kind, span.read) {
            (SpanKind::Except(window), _) => places.is_within(writer.extent, window),
            (SpanKind::Within(extent), _) => {
                // To put a value back where it lies changes nothing.
                let puts_back =
                    |other: OperandId| self.graph[other].is_put_back && self.graph[other].value == span.value;
                places.are_disjoint(writer.extent, extent)
                    || (writer.is_insertion && self.graph.operands_of(writer.op).any(puts_back))
            }
            (SpanKind::Shared, _) => {
                places.is_within(writer.extent, self.graph[span.value].place.extent)
                    && places
                        .ancestors(writer.extent)
                        .take(PUBLISHED_DEPTH)
                        .any(|outer| classes_published.contains(&outer))
            }
            (SpanKind::Touch, Some(read)) => {
                let reader = &self.graph[read];
                let touched =
                    if reader.access.writes() { self.graph[reader.value].place.extent } else { reader.extent };
                let model = self.graph[writer.op].model.filter(|_| reader.op == writer.op);
                let is_elementwise = |model: &dyn tenbuf_ir::bufferize::Bufferizable| {
                    reader.extent == writer.extent
                        && !reader.access.writes()
                        && model.is_elementwise(reader.slot, writer.slot, self)
                };
                // Of two outputs that ignore the old contents, the first may stay, and both if neither is used.
                let is_unused = |operand| self.graph.outgoing(operand).iter().all(|it| !self.graph[it.to].is_needed);
                let only_writes = reader.op == writer.op && reader.access == Access::Write;
                let both_unused = || self.graph[writer.op].is_destination_style && is_unused(read) && is_unused(write);
                read == write
                    || (only_writes && (reader.decision != Decision::InPlace || both_unused()))
                    || (reader.op == writer.op && reader.is_put_back)
                    || (self.options.disjoint_windows && places.are_disjoint(writer.extent, touched))
                    || model.is_some_and(|model| {
                        is_elementwise(model) || model.is_not_conflicting(reader.slot, writer.slot, self)
                    })
            }
            _ => false,
        }
    }
}

impl Decider<'_, '_> {
    fn decide(&mut self, operand: OperandId) -> Result<()> {
        let Some(cause) = self.forced_copy(operand).or_else(|| self.conflict(operand)) else {
            let graph = &mut self.state.graph;
            graph[operand].decision = Decision::InPlace;
            let own = self.classes.find(graph[operand].value);
            let class = graph.outgoing(operand).iter().fold(own, |class, edge| self.classes.unite(class, edge.to));
            if graph[operand].access.writes() {
                self.classes.add_write(class, graph.write_position(operand), operand);
            }
            return Ok(());
        };
        if self.state.graph[operand].wish == InPlace::Required && cause != Cause::CopyBeforeWrite {
            return Err(self.refusal(operand, cause));
        }
        self.state.graph.refuse(operand, cause);
        Ok(())
    }

    /// Why `operand` must be copied whatever shares its buffer.
    fn forced_copy(&self, operand: OperandId) -> Option<Cause> {
        let State { ir, options, graph, .. } = &*self.state;
        let (node, op) = (&graph[operand], &graph[graph[operand].op]);
        let can_copy = || {
            op.model.is_none_or(|it| it.resolution(node.slot, ir) != Resolution::Never)
                && node.slot.get(ir).ty(ir).rank().is_some()
        };
        let is_outside = || graph[node.value].parallel_depth < graph[graph[op.block].region].parallel_depth;
        match node.access.writes() {
            true if self.state.copy_before_write && (op.model.is_none() || can_copy()) => Some(Cause::CopyBeforeWrite),
            true if options.check_parallel_regions && is_outside() => Some(Cause::Parallel),
            _ => None,
        }
    }

    fn conflict(&mut self, operand: OperandId) -> Option<Cause> {
        let (state, graph, classes) = (&*self.state, &self.state.graph, &mut self.classes);
        let members = graph.outgoing(operand).iter().map(|edge| edge.to).chain([graph[operand].value]);
        let mut roots: SmallVec<[ValueId; 4]> = members.map(|value| classes.find(value)).collect();
        roots.sort_unstable();
        roots.dedup();
        let own_write = graph[operand].access.writes().then_some(operand);
        if let Some(read_only) = roots.iter().find_map(|&root| classes.read_only(root))
            && let Some(write) = own_write.or_else(|| roots.iter().find_map(|&root| classes.first_write(root)))
        {
            return Some(Cause::ReadOnly { value: graph[read_only].value, write: graph[write].slot });
        }

        // An operand that must be in place is worth any effort.
        let allowed = if graph[operand].wish == InPlace::Required { usize::MAX } else { FREE_STEPS + self.budget };
        let (mut steps, published) = (0, std::mem::take(&mut classes.published));
        let mut visit = |meeting: Option<(OperandId, Span)>| {
            steps += 1;
            match meeting {
                Some((write, span)) if !state.is_excused(&published, write, span) => {
                    ControlFlow::Break(match span.read {
                        Some(read) => Cause::Conflict {
                            live: graph[span.value].value,
                            write: graph[write].slot,
                            read: graph[read].slot,
                        },
                        None => Cause::Parallel,
                    })
                }
                _ if steps > allowed => ControlFlow::Break(Cause::TooComplex),
                _ => ControlFlow::Continue(()),
            }
        };
        let found = roots.iter().enumerate().try_for_each(|(index, &root)| {
            own_write.map_or(ControlFlow::Continue(()), |write| {
                classes.spans_at(root, graph.write_position(write), write, &mut visit)
            })?;
            roots[..index].iter().try_for_each(|&other| {
                visit(None)?;
                classes.meetings(root, other, &mut visit)
            })
        });
        classes.published = published;
        self.budget = self.budget.saturating_sub(steps.saturating_sub(FREE_STEPS));
        found.break_value()
    }

    fn refusal(&self, operand: OperandId, cause: Cause) -> Diagnostic {
        let (ir, slot) = (self.state.ir, self.state.graph[operand].slot);
        let problem = if matches!(cause, Cause::ReadOnly { .. }) {
            "would write to read-only buffer"
        } else {
            "cannot avoid RaW conflict"
        };
        let error = cause
            .explain(ir, slot.owner(ir).error(ir, format!("not bufferizable under the given constraints: {problem}")));
        error.help(match cause {
            _ if slot.get(ir).ty(ir).rank().is_none() => "a tensor of unknown rank cannot be copied; cast it to a ranked type first",
            Cause::ReadOnly { .. } => "write to a copy made with bufferization.alloc_tensor, or make the buffer writable: an argument needs `bufferize-function-boundaries`, and to_tensor needs `writable`",
            _ => "this op must write in place; let the later read use its result, or a copy made with bufferization.alloc_tensor",
        })
    }
}
