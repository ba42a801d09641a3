//! The last step for a function, once every operand is decided: which values are one whole buffer, what the models
//! make of that, and the record for the rewrite.

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Analysis, Relation, Resolution};
use tenbuf_ir::{Result, Use, Value};

use super::cause::Cause;
use super::decisions::{Decisions, PlannedCopy};
use super::graph::{Decision, EdgeId, OpId, OperandId, ValueId};
use super::queries::State;

impl State<'_> {
    /// Lets the models judge the decisions, and adds the copies that they ask for.
    pub(super) fn conclude(&mut self) -> Result<()> {
        self.equivalents.extend(self.graph.all_values());
        // Inner ops come first, since what a loop passes through depends on its body.
        for index in 0..self.graph.post_order.len() {
            let op = self.graph.post_order[index];
            self.refresh_relations(op);
            self.find_equivalents(op);
        }

        // No operand changes until all models have been asked, so that each sees the same decisions.
        let mut asked_for = Vec::new();
        for index in 0..self.graph.post_order.len() {
            let slots = self.extra_copies(self.graph.post_order[index])?;
            asked_for.extend(slots.into_iter().filter_map(|slot| self.graph.operand_id(slot)));
        }
        for operand in asked_for {
            // Under `copy-before-write` hardly anything is written in place, so a shared buffer mostly does no harm.
            // But some writes are in place even then, such as a parallel insertion.
            let tensor = self.graph[self.graph[operand].value].value;
            let is_at_risk = !self.copy_before_write || self.is_written(tensor);
            if self.graph[operand].decision == Decision::InPlace && is_at_risk {
                self.refuse(operand, Cause::LoopCarried);
            }
        }
        Ok(())
    }

    /// The operands that `op` and its terminators must copy, besides those that were decided so.
    fn extra_copies(&mut self, id: OpId) -> Result<Vec<Use>> {
        let op = self.graph[id].op;
        let Some(model) = self.graph[id].model else { return Ok(Vec::new()) };
        if !self.copy_before_write {
            model.verify_analysis(op, self)?;
        }
        let copies = model.extra_copies(op, self);
        if copies.is_empty() {
            return Ok(copies);
        }
        if self.copy_before_write {
            self.unite_carried(id);
        } else if self.options.exchange_loop_buffers
            && let Some(fewer) = self.exchange(id)
        {
            return Ok(fewer);
        }
        Ok(copies)
    }

    /// Puts all that a loop carries in one class. A loop that hands on outer buffers without a copy may have them as its
    /// results, which writes in this function and in its callers must reckon with.
    fn unite_carried(&mut self, id: OpId) {
        let ir = self.ir;
        let op = self.graph[id].op;
        let mut carried: Vec<Value> = op.results(ir).to_vec();
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
            carried.extend(block.arguments(ir));
            carried.extend(block.last(ir).iter().flat_map(|end| end.operands(ir)));
        }
        let tensors = carried.into_iter().filter_map(|value| self.graph.value_id(value));
        tensors.reduce(|class, other| self.classes.unite(class, other));
    }

    /// Asks an op with regions again how its results relate to its operands. When it was first asked, it had to suppose
    /// that nothing inside it is copied.
    fn refresh_relations(&mut self, op: OpId) {
        let node = &self.graph[op];
        let Some(model) = node.model.filter(|_| !node.op.regions(self.ir).is_empty()) else { return };
        let mut relations: SmallVec<[(EdgeId, Relation); 2]> = SmallVec::new();
        for operand in self.graph.operands_of(op) {
            let aliases = model.aliases(self.graph[operand].slot, self);
            let edges = self.graph[operand].edges.clone().map(EdgeId);
            relations.extend(edges.zip(aliases.iter().map(|alias| alias.relation)));
        }
        for (edge, relation) in relations {
            self.graph[edge].relation = relation;
        }
    }

    fn find_equivalents(&mut self, op: OpId) {
        for &result in self.graph[op].op.results(self.ir) {
            if let Some(result) = self.graph.value_id(result) {
                self.equivalents[result.index()] = self.common_source(result).unwrap_or(result);
            }
        }
    }

    /// The buffer that `result` is all of, whichever of its sources it comes from.
    fn common_source(&self, result: ValueId) -> Option<ValueId> {
        let mut common = None;
        for edge in self.graph.incoming(result) {
            let operand = &self.graph[edge.from];
            if edge.relation == Relation::Unknown || operand.decision != Decision::InPlace {
                return None;
            }
            let source = self.equivalents[operand.value.index()];
            if *common.get_or_insert(source) != source {
                return None;
            }
        }
        common
    }

    /// Adds the decisions for this function to `decisions`.
    pub(super) fn record(&self, decisions: &mut Decisions) {
        let graph = &self.graph;
        decisions.extra_steps += self.extra_steps as u64;
        for snapshot in self.snapshots() {
            decisions.snapshots.entry(snapshot.op).or_default().push(snapshot);
        }
        let is_tensor = |value: ValueId| graph[value].value.ty(self.ir).is_tensor_like();
        for operand in graph.all_operands().filter(|&operand| is_tensor(graph[operand].value)) {
            debug_assert!(graph[operand].decision != Decision::Open, "every operand is decided");
            match graph.cause(operand) {
                Some(cause) => decisions.copies.push(self.plan_copy(operand, cause)),
                None => decisions.in_place += 1,
            }
            let is_in_parallel = graph.region_around(graph[operand].op).parallel_depth > 0;
            if is_in_parallel && !graph.keeps_contents(operand) {
                decisions.unguarded.insert(graph[operand].slot);
            }
        }
        for value in graph.all_values().filter(|&value| graph[value].incoming.is_some() && is_tensor(value)) {
            let operands = graph.incoming(value).map(|edge| (graph[edge.from].slot, edge.relation));
            decisions.set_aliasing_operands(graph[value].value, operands);
        }
    }

    fn plan_copy(&self, operand: OperandId, cause: Cause) -> PlannedCopy {
        PlannedCopy {
            operand: self.graph[operand].slot,
            result: self.view_to_copy(operand),
            with_contents: self.graph.keeps_contents(operand),
            cause,
        }
    }

    /// The view to copy in place of `operand`, if its op does nothing but make that one. It is no larger.
    fn view_to_copy(&self, operand: OperandId) -> Option<Value> {
        let ir = self.ir;
        let graph = &self.graph;
        let node = &graph[operand];
        let op = &graph[node.op];
        let [edge] = graph.outgoing(operand) else { return None };
        let view = graph[edge.to].value;
        let is_only_source = edge.definite && graph.incoming(edge.to).nth(1).is_none();
        let is_view = is_only_source && !node.access.writes() && view.defining_op(ir) == Some(op.op);
        let is_allowed = op.model.is_some_and(|model| model.resolution(node.slot, ir) == Resolution::Smallest);
        // A buffer of unknown rank cannot be allocated.
        let can_allocate = view.ty(ir).rank().is_some();
        (is_view && is_allowed && can_allocate).then_some(view)
    }
}
