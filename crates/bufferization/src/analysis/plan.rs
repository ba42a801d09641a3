//! What the analysis hands on: the copies to make, and why.

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Analysis, Relation, Resolution};
use tenbuf_ir::{Diagnostic, Ir, Op, Result, Table, Use, Value};

use super::graph::{Decision, OpId, OperandId, ValueId};
use super::queries::State;

/// Why an operand cannot use its own buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A write would destroy contents that are still needed.
    Conflict {
        /// The value whose contents are needed.
        live: Value,
        /// The operand that is written.
        write: Use,
        /// The operand that needs them.
        read: Use,
    },
    /// A write would reach a buffer that must not change.
    ReadOnly {
        /// The constant, argument or other value that must not change.
        value: Value,
        /// The operand that is written.
        write: Use,
    },
    /// Other runs of a parallel region use the same buffer.
    Parallel,
    /// A loop must hand a buffer of its own to its next trip.
    LoopCarried,
    /// The analysis is switched off.
    CopyBeforeWrite,
    /// Proving that no copy is needed would have taken too long.
    TooComplex,
}

impl Cause {
    /// Adds notes to `diagnostic` that point at what is involved. The ops must not have been rewritten yet.
    pub fn explain(self, ir: &Ir, diagnostic: Diagnostic) -> Diagnostic {
        crate::explain::labels(ir, self).into_iter().fold(diagnostic, |all, label| all.note(label.loc, label.text))
    }
}

/// A new buffer for an operand that is not in place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PlannedCopy {
    /// The operand.
    pub operand: Use,
    /// The view that the op makes of it, if that is copied instead.
    pub result: Option<Value>,
    /// Whether the old contents are copied, rather than only their shape.
    pub with_contents: bool,
    /// Why.
    pub cause: Cause,
}

/// The outcome of the analysis of a module. It is valid until the module changes.
#[derive(Debug, Default)]
pub struct Decisions {
    copies: Vec<PlannedCopy>,
    /// One more than an index into `copies`.
    by_operand: Table<Use, u32>,
    /// For each value, where its aliasing operands are in `sources`.
    source_ranges: Table<Value, (u32, u32)>,
    sources: Vec<(Use, Relation)>,
    /// The operands in parallel regions whose contents do not matter, so that other runs may be writing their buffers.
    pub(crate) unguarded: hashbrown::HashSet<Use>,
    /// The isolated ops, functions after those that they call.
    pub(crate) units: Vec<Op>,
    pub(crate) recursive: hashbrown::HashSet<Op>,
    pub(crate) in_place: u64,
    pub(crate) extra_steps: u64,
}

impl Decisions {
    /// The new buffer that `operand` gets; none if it is in place.
    #[inline]
    pub fn copy_for(&self, operand: Use) -> Option<&PlannedCopy> {
        self.copies.get((self.by_operand[operand] as usize).checked_sub(1)?)
    }

    /// Every operand that is not in place.
    pub fn copies(&self) -> impl Iterator<Item = &PlannedCopy> {
        self.copies
            .iter()
            .filter(|copy| self.copy_for(copy.operand).is_some_and(|current| std::ptr::eq(current, *copy)))
    }

    /// The operands whose buffer `value` shares if they are in place, and how.
    pub fn aliasing_operands(&self, value: Value) -> &[(Use, Relation)] {
        let (start, end) = self.source_ranges[value];
        &self.sources[start as usize..end as usize]
    }

    /// Puts the copies in an order that does not depend on that of the functions, and indexes them.
    pub(super) fn index_copies(&mut self) {
        self.copies.sort_by_key(|copy| copy.operand);
        (1..).zip(&self.copies).for_each(|(number, copy)| self.by_operand[copy.operand] = number);
    }

    /// Forgets the copy for `operand`, which has been made.
    pub(crate) fn take_copy(&mut self, operand: Use) -> Option<PlannedCopy> {
        let copy = *self.copy_for(operand)?;
        self.by_operand[operand] = 0;
        Some(copy)
    }
}

impl State<'_> {
    /// Finds which values are one whole buffer, lets the models judge the decisions, and adds the copies that they ask for.
    pub(super) fn conclude(&mut self) -> Result<()> {
        self.equivalents.extend(self.graph.all_values());
        for index in 0..self.graph.post_order.len() {
            self.find_equivalents(self.graph.post_order[index]);
        }
        let mut extra = Vec::new();
        for index in 0..self.graph.post_order.len() {
            let id = self.graph.post_order[index];
            let Some(model) = self.graph[id].model else { continue };
            if !self.copy_before_write {
                model.verify_analysis(self.graph[id].op, self)?;
            }
            let mut copies = model.extra_copies(self.graph[id].op, self);
            if self.copy_before_write && !copies.is_empty() {
                self.unite_carried(id);
            } else if self.options.exchange_loop_buffers && !copies.is_empty() {
                copies = self.exchange(id).unwrap_or(copies);
            }
            extra.extend(copies.into_iter().filter_map(|slot| self.graph.operand_id(slot)));
        }
        for operand in extra {
            // Even under `copy-before-write` some writes are in place, such as a parallel insertion.
            let is_at_risk = !self.copy_before_write || self.is_written(self.graph[self.graph[operand].value].value);
            if self.graph[operand].decision == Decision::InPlace && is_at_risk {
                self.graph.refuse(operand, Cause::LoopCarried);
            }
        }
        Ok(())
    }

    /// Puts all that the loop `id` carries in one class. A loop that hands on outer buffers without a copy may have them
    /// as its results, which writes in this function and in its callers must reckon with.
    fn unite_carried(&mut self, id: OpId) {
        let (ir, op) = (self.ir, self.graph[id].op);
        let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
        let inside = blocks
            .flat_map(|block| block.arguments(ir).iter().chain(block.last(ir).map_or(&[][..], |end| end.operands(ir))));
        let carried = op.results(ir).iter().chain(inside).filter_map(|&value| self.graph.value_id(value));
        carried.reduce(|a, b| self.classes.unite(a, b));
    }

    fn find_equivalents(&mut self, op: OpId) {
        let (ir, node) = (self.ir, &self.graph[op]);
        // What an op with regions passes through depends on what was decided inside it.
        let mut relations: SmallVec<[(usize, Relation); 2]> = SmallVec::new();
        for operand in self.graph.operands_of(op).filter(|_| !node.op.regions(ir).is_empty()) {
            let aliases = node.model.map(|model| model.aliases(self.graph[operand].slot, self)).unwrap_or_default();
            relations.extend(
                self.graph[operand]
                    .edges
                    .clone()
                    .zip(aliases.iter())
                    .map(|(edge, alias)| (edge as usize, alias.relation)),
            );
        }
        let results = node.op.results(ir);
        for (edge, relation) in relations {
            self.graph.edges[edge].relation = relation;
        }
        let graph = &self.graph;
        for result in results.iter().filter_map(|&result| graph.value_id(result)) {
            let mut sources = graph.incoming(result).map(|edge| {
                let is_whole = edge.relation != Relation::Unknown && graph[edge.from].decision == Decision::InPlace;
                is_whole.then(|| self.equivalents[graph[edge.from].value.0 as usize])
            });
            let agreed: Option<ValueId> =
                sources.next().flatten().filter(|&first| sources.all(|other| other == Some(first)));
            drop(sources);
            self.equivalents[result.0 as usize] = agreed.unwrap_or(result);
        }
    }

    /// Adds the decisions for this function to `decisions`.
    pub(super) fn record(&self, decisions: &mut Decisions) {
        let graph = &self.graph;
        decisions.extra_steps += self.extra_steps as u64;
        for operand in graph.all_operands() {
            match graph[operand].decision {
                Decision::Copy(cause) => decisions.copies.push(self.plan_copy(operand, graph.causes[cause as usize])),
                _ => decisions.in_place += 1,
            }
            if graph[graph[graph[graph[operand].op].block].region].parallel_depth > 0 && !graph.keeps_contents(operand)
            {
                decisions.unguarded.insert(graph[operand].slot);
            }
        }
        for value in graph.all_values().filter(|&value| graph[value].incoming.is_some()) {
            let start = decisions.sources.len() as u32;
            decisions.sources.extend(graph.incoming(value).map(|edge| (graph[edge.from].slot, edge.relation)));
            decisions.source_ranges[graph[value].value] = (start, decisions.sources.len() as u32);
        }
    }

    fn plan_copy(&self, operand: OperandId, cause: Cause) -> PlannedCopy {
        let (ir, graph) = (self.ir, &self.graph);
        let (node, op) = (&graph[operand], &graph[graph[operand].op]);
        let view = match graph.outgoing(operand) {
            [edge] if edge.definite && !node.access.writes() && graph.incoming(edge.to).nth(1).is_none() => {
                Some(graph[edge.to].value)
            }
            _ => None,
        };
        let may_copy_view = op.model.is_some_and(|model| model.resolution(node.slot, ir) == Resolution::Smallest);
        let result =
            view.filter(|view| may_copy_view && view.defining_op(ir) == Some(op.op) && view.ty(ir).rank().is_some());
        PlannedCopy { operand: node.slot, result, with_contents: graph.keeps_contents(operand), cause }
    }
}
