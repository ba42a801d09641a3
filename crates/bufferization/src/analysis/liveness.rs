//! The spans of each value: the positions at which a write to its buffer would do harm.
//!
//! A value is live on every path from its definition to a read. So:
//! - a read inside a repeated region that does not hold the definition makes it live over all of that region's op,
//!   since the next trip reads it again;
//! - a read in one arm of a choice leaves a hole over the other arms;
//! - a value with undefined contents is never live, and nor is one whose readers need none of its contents.
//!
//! **Cost:** each value pays once for every region and block that it is live into. Block liveness can be
//! quadratic, so it has a budget; after that a value counts as live in all blocks between definition and use.

use std::cmp::Reverse;

use tenbuf_ir::Budget;
use tenbuf_ir::bufferize::Access;

use super::graph::{BlockId, Graph, OperandId, Position, ValueId};
use super::intervals::{Span, SpanKind};
use super::queries::State;

/// The edges between blocks that exact liveness may follow in any function: about a millisecond's worth.
const BASE_EDGES: Budget = Budget::new("edges followed in one function", 100_000);
/// What each block and operand adds to that: as if this many tensors were live everywhere.
const EDGES_PER_NODE: Budget = Budget::new("edges that a block or an operand adds", 16);

/// The last traces that a block was live into and live out of.
#[derive(Clone, Copy, Default)]
struct Visits {
    live_in: u32,
    live_out: u32,
}

/// Finds the spans of one value at a time.
struct Tracer<'g> {
    graph: &'g Graph,
    spans: Vec<Span>,
    visits: Vec<Visits>,
    /// The number of the present trace. Reads that give spans of one kind share a trace, and so visit a block once.
    trace: u32,
    /// The edges that may still be followed.
    budget: usize,
}

impl State<'_> {
    /// Gives every value a class of its own, with its spans.
    pub(super) fn find_spans(&mut self) {
        let graph = &self.graph;
        let mut tracer = Tracer {
            graph,
            spans: Vec::new(),
            visits: vec![Visits::default(); graph.blocks.len()],
            trace: 0,
            budget: BASE_EDGES.limit() + EDGES_PER_NODE.limit() * (graph.blocks.len() + graph.operands.len()),
        };
        let mut partial_reads = Vec::new();
        self.classes.reserve(graph.values.len(), graph.operands.len());
        for value in graph.all_values() {
            tracer.trace += 1;
            for read in graph.uses(value).filter(|&operand| graph.keeps_contents(operand)) {
                match self.live_part(read) {
                    SpanKind::Solid => tracer.add_read(read, SpanKind::Solid),
                    kind => partial_reads.push((read, kind)),
                }
            }
            for (read, kind) in partial_reads.drain(..) {
                tracer.trace += 1;
                tracer.add_read(read, kind);
            }
            tracer.merge_spans();
            tracer.open_put_backs(value);
            tracer.add_uses(value);
            self.classes.add(value, graph[value].defined_at, graph[value].is_writable, &tracer.spans);
            tracer.spans.clear();
        }
    }

    /// How much of its buffer `read` needs.
    fn live_part(&self, read: OperandId) -> SpanKind {
        let node = &self.graph[read];
        if node.is_insertion && node.access == Access::ReadWrite {
            return SpanKind::Except(node.extent);
        }
        if !self.options.disjoint_windows {
            return SpanKind::Solid;
        }
        // What a write leaves untouched lives on in its result.
        let needed = if node.access.writes() { self.graph[node.value].place.extent } else { node.extent };
        if self.places.is_window(needed) { SpanKind::Within(needed) } else { SpanKind::Solid }
    }
}

impl Tracer<'_> {
    /// Adds the positions between two, in either order: in a graph region a read may stand before its definition.
    fn add(&mut self, from: Position, to: Position, kind: SpanKind, read: OperandId) {
        let value = self.graph[read].value;
        self.spans.push(Span { start: from.min(to), end: from.max(to), kind, value, read: Some(read) });
    }

    /// Makes the value of `read` live from its definition to that read, going outwards one region at a time.
    fn add_read(&mut self, read: OperandId, mut kind: SpanKind) {
        let graph = self.graph;
        let value = &graph[graph[read].value];
        let reader = &graph[graph[read].op];
        let mut block = reader.block;
        // The value is needed until here in `block`.
        let mut until = reader.write - 1;
        while block != value.block {
            let region = &graph[graph[block].region];
            // From one trip round a cycle to the next, the window of an insertion may move.
            if region.has_cycle && matches!(kind, SpanKind::Except(_)) {
                kind = SpanKind::Solid;
            }
            self.add(graph[block].start, until, kind, read);
            if std::mem::replace(&mut self.visits[block.index()].live_in, self.trace) == self.trace {
                // An earlier read has gone on from here.
                return;
            }
            let holds_definition = graph[block].region == graph[value.block].region;
            if region.cfg.is_some() {
                let earliest = if holds_definition { value.defined_at } else { region.start };
                self.add_predecessors(block, read, kind, earliest);
            }
            let Some(parent) = region.parent.filter(|_| !holds_definition) else { return };
            let parent = &graph[parent];
            if region.is_repetitive {
                // Each trip may read or insert another window, so all of the value is live in all of them.
                kind = match kind {
                    SpanKind::Within(_) => SpanKind::Within(value.place.extent),
                    _ => SpanKind::Solid,
                };
                self.add(parent.write, parent.end, kind, read);
            } else if !region.is_alternative {
                // The op's earlier regions may have run first.
                self.add(parent.write, region.start, kind, read);
            }
            block = parent.block;
            until = parent.write;
        }
        self.add(value.defined_at, until, kind, read);
    }

    /// Makes the value live on every path to `block` from `earliest`, its definition or the region's start.
    fn add_predecessors(&mut self, block: BlockId, read: OperandId, kind: SpanKind, earliest: Position) {
        let graph = self.graph;
        let region = &graph[graph[block].region];
        let home = graph[graph[read].value].block;
        // Round a cycle, the same op may read another window.
        let kind = if region.has_cycle { SpanKind::Solid } else { kind };
        let mut pending = vec![block];
        while let Some(next) = pending.pop() {
            for &from in region.cfg.iter().flat_map(|cfg| cfg.predecessors(graph[next].block)) {
                if self.budget == 0 {
                    // Blocks are in reverse post-order, so every path lies in this one stretch.
                    let end = if region.has_cycle { graph[block].cycle_end } else { graph[block].start };
                    return self.add(earliest, end, kind, read);
                }
                self.budget -= 1;
                let from = graph.block_ids[from];
                if std::mem::replace(&mut self.visits[from.index()].live_out, self.trace) == self.trace {
                    continue;
                }
                if from == home {
                    self.add(earliest, graph[from].end, kind, read);
                } else {
                    self.add(graph[from].start, graph[from].end, kind, read);
                    pending.push(from);
                }
            }
        }
    }

    /// Sorts the spans, the solid ones first, and merges those of one kind that meet.
    fn merge_spans(&mut self) {
        if self.spans.len() < 2 {
            return;
        }
        self.spans.sort_unstable_by_key(|span| (span.kind, span.start, Reverse(span.end), span.read));
        self.spans.dedup_by(|next, kept| {
            let meets = next.kind == kept.kind && next.start <= kept.end + 1;
            if meets && next.end > kept.end {
                kept.end = next.end;
                kept.read = next.read;
            }
            meets
        });
    }

    /// Opens a hole in the solid spans wherever `value` is inserted where it already lies. That write changes nothing,
    /// and a solid span has no exemptions.
    fn open_put_backs(&mut self, value: ValueId) {
        let graph = self.graph;
        let solid = self.spans.partition_point(|span| span.kind == SpanKind::Solid);
        // Uses come latest first, so what is cut off behind a hole needs no further cut.
        for source in graph.uses(value).filter(|&operand| graph[operand].is_put_back) {
            let hole = graph.write_position(source);
            let earlier = self.spans[..solid].partition_point(|span| span.start < hole);
            let Some(span) = self.spans[..earlier].last_mut().filter(|span| span.end >= hole) else { continue };
            let behind = Span { start: hole + 1, ..*span };
            span.end = hole - 1;
            if behind.start <= behind.end {
                self.spans.push(behind);
            }
        }
    }

    /// Whether all that the op does with `operand` is to make it an argument of a region that it enters at once, and only
    /// once. The spans of that argument then protect the contents.
    fn is_handed_to_region(&self, operand: OperandId) -> bool {
        let graph = self.graph;
        let op = graph[operand].op;
        let is_first_argument = |value: ValueId| {
            let region = &graph[graph[graph[value].block].region];
            let is_first_region = region.parent == Some(op) && region.start == graph[op].write + 1;
            is_first_region && !region.is_repetitive && graph[value].defined_at == region.start
        };
        graph[operand].access == Access::None && graph.outgoing(operand).iter().all(|edge| is_first_argument(edge.to))
    }

    /// Adds the spans during which an op is at work on `value`, for its other operands and its regions to respect.
    fn add_uses(&mut self, value: ValueId) {
        let graph = self.graph;
        for operand in graph.uses(value) {
            let op = &graph[graph[operand].op];
            // A block with no op that counts takes two positions.
            let has_ops_inside = op.end > op.write + 2;
            let may_meet_write = has_ops_inside || (op.operands.len() > 1 && op.has_writes);
            let is_used = graph.keeps_contents(operand) || graph[operand].access.writes();
            if may_meet_write && is_used && !(has_ops_inside && self.is_handed_to_region(operand)) {
                self.add(op.write, op.end, SpanKind::InUse, operand);
            }
        }
        if graph[value].is_shared {
            let body = &graph[graph[value].block];
            self.spans.push(Span { start: body.start, end: body.end, kind: SpanKind::Shared, value, read: None });
        }
    }
}
