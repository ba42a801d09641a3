//! The stretches of positions at which a write to a value's buffer would do harm.
//!
//! A value is live from its definition to each read. A read inside a repeated region that does not hold the
//! definition extends over all of that region's op. A read in one arm of a branch leaves a hole over the others.
//!
//! **Cost:** each value pays once for every region and block that it is live into. Block liveness can be
//! quadratic, so it has a budget; after that a value counts as live in all blocks between definition and use.

use hashbrown::HashSet;
use tenbuf_ir::bufferize::Access;

use super::classes::{Span, SpanKind};
use super::graph::{BlockId, Graph, OperandId, Position, ValueId};
use super::queries::State;

/// How many block visits exact liveness may make, per node of the function.
const BLOCK_VISITS: usize = 64;

struct Tracer<'g> {
    graph: &'g Graph,
    spans: Vec<Span>,
    /// For each block, the last trace that was live into it, and the last that was live out of it.
    visited: Vec<[u32; 2]>,
    trace: u32,
    budget: usize,
}

impl State<'_> {
    /// Gives every value a class of its own, with its spans.
    pub(super) fn find_live_ranges(&mut self) {
        let graph = &self.graph;
        let budget = 100_000 + BLOCK_VISITS * (graph.blocks.len() + graph.operands.len());
        let mut tracer =
            Tracer { graph, spans: Vec::new(), visited: vec![[0; 2]; graph.blocks.len()], trace: 0, budget };
        let mut partial = Vec::new();
        self.classes.reserve(graph);
        for value in graph.all_values() {
            tracer.trace += 1;
            for operand in graph.uses(value).filter(|&operand| graph.keeps_contents(operand)) {
                let node = &graph[operand];
                match node.access {
                    Access::ReadWrite if node.is_insertion => partial.push((operand, SpanKind::Except(node.extent))),
                    _ if self.options.disjoint_windows => {
                        // What a write leaves untouched lives on in its result.
                        let extent = if node.access.writes() { graph[value].place.extent } else { node.extent };
                        match self.places.is_window(extent) {
                            true => partial.push((operand, SpanKind::Within(extent))),
                            false => tracer.read(operand, SpanKind::Solid),
                        }
                    }
                    _ => tracer.read(operand, SpanKind::Solid),
                }
            }
            for (operand, kind) in partial.drain(..) {
                tracer.trace += 1;
                tracer.read(operand, kind);
            }
            tracer.tidy(value);
            tracer.add_touches(value);
            self.classes.add(graph, value, &tracer.spans);
            tracer.spans.clear();
        }
        self.classes.published = published_windows(graph);
    }
}

/// The windows that are inserted into shared arguments.
fn published_windows(graph: &Graph) -> HashSet<super::place::Extent> {
    graph.operands.iter().filter(|it| it.is_insertion && graph[it.value].is_shared).map(|it| it.extent).collect()
}

impl Tracer<'_> {
    fn add(&mut self, from: Position, to: Position, kind: SpanKind, read: OperandId) {
        self.spans.push(Span {
            start: from.min(to),
            end: from.max(to),
            kind,
            value: self.graph[read].value,
            read: Some(read),
        });
    }

    /// Marks `block` as one that this trace is live into or out of, and says whether that is news.
    fn visit(&mut self, block: BlockId, live_out: bool) -> bool {
        std::mem::replace(&mut self.visited[block.0 as usize][usize::from(live_out)], self.trace) != self.trace
    }

    /// Makes the value of `read` live from its definition to that read.
    fn read(&mut self, read: OperandId, mut kind: SpanKind) {
        let graph = self.graph;
        let (value, reader) = (&graph[graph[read].value], &graph[graph[read].op]);
        let (mut block, mut position) = (reader.block, reader.write - 1);
        while block != value.block {
            let region = &graph[graph[block].region];
            // From one trip of a loop to the next, the window of an insertion may move.
            if region.has_cycle && matches!(kind, SpanKind::Except(_)) {
                kind = SpanKind::Solid;
            }
            self.add(graph[block].start, position, kind, read);
            if !self.visit(block, false) {
                return;
            }
            let is_home = graph[block].region == graph[value.block].region;
            if region.cfg.is_some() {
                self.through_predecessors(block, read, kind, if is_home { value.defined_at } else { region.start });
            }
            let Some(parent) = region.parent.filter(|_| !is_home).map(|parent| &graph[parent]) else { return };
            if region.is_repetitive {
                let inside = if matches!(kind, SpanKind::Within(_)) {
                    SpanKind::Within(value.place.extent)
                } else {
                    SpanKind::Solid
                };
                self.add(parent.write, parent.end, inside, read);
                kind = inside;
            } else if !region.is_alternative {
                self.add(parent.write, region.start, kind, read);
            }
            (block, position) = (parent.block, parent.write);
        }
        self.add(value.defined_at, position, kind, read);
    }

    /// Makes the value live on every path to `block` from `earliest`, its definition or the region's start.
    fn through_predecessors(&mut self, block: BlockId, read: OperandId, mut kind: SpanKind, earliest: Position) {
        let graph = self.graph;
        let (region, home) = (&graph[graph[block].region], graph[graph[read].value].block);
        if region.has_cycle {
            kind = SpanKind::Solid;
        }
        let mut pending = vec![block];
        while let Some(next) = pending.pop() {
            for &from in region.cfg.iter().flat_map(|cfg| cfg.predecessors(graph[next].block)) {
                let Some(left) = self.budget.checked_sub(1) else {
                    let end = if region.has_cycle { graph[block].cycle_end } else { graph[block].start };
                    return self.add(earliest, end, kind, read);
                };
                self.budget = left;
                let from = graph.block_ids[from];
                if self.visit(from, true) {
                    self.add(if from == home { earliest } else { graph[from].start }, graph[from].end, kind, read);
                    pending.extend((from != home).then_some(from));
                }
            }
        }
    }

    /// Merges spans of one kind that meet, and opens a hole wherever the value is put back where it lies.
    fn tidy(&mut self, value: ValueId) {
        let graph = self.graph;
        if self.spans.len() > 1 {
            self.spans.sort_unstable_by_key(|span| (span.kind, span.start, std::cmp::Reverse(span.end), span.read));
            self.spans.dedup_by(|next, kept| {
                let meets = next.kind == kept.kind && next.start <= kept.end + 1;
                if meets && next.end > kept.end {
                    (kept.end, kept.read) = (next.end, next.read);
                }
                meets
            });
        }
        let solid = self.spans.partition_point(|span| span.kind == SpanKind::Solid);
        // Latest first, so that what is cut off behind a hole needs no further cut.
        for hole in
            graph.uses(value).filter(|&operand| graph[operand].is_put_back).map(|operand| graph.write_position(operand))
        {
            let index = self.spans[..solid].partition_point(|span| span.start < hole).wrapping_sub(1);
            if let Some(span) = self.spans.get_mut(index).filter(|span| span.end >= hole) {
                let behind = Span { start: hole + 1, ..*span };
                span.end = hole - 1;
                self.spans.extend((behind.start <= behind.end).then_some(behind));
            }
        }
    }

    /// Adds the spans during which an op is at work on the value, for its other operands and its regions to respect.
    fn add_touches(&mut self, value: ValueId) {
        let graph = self.graph;
        for operand in graph.uses(value) {
            let (node, op) = (&graph[operand], &graph[graph[operand].op]);
            let has_regions = op.end > op.write + 2;
            let is_threatened = has_regions || (op.operands.len() > 1 && op.has_writes);
            if is_threatened && (graph.keeps_contents(operand) || node.access.writes()) {
                self.add(op.write, op.end, SpanKind::Touch, operand);
            }
        }
        if graph[value].is_shared {
            let block = &graph[graph[value].block];
            self.spans.push(Span { start: block.start, end: block.end, kind: SpanKind::Shared, value, read: None });
        }
    }
}
