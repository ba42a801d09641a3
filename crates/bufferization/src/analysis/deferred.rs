//! Regions that may run after their op has ended, as that of a task does.
//!
//! The decisions take such a region for a loop that runs where it stands. That is right for each outer tensor that it
//! uses if the buffer stays as it is from then on. Any other gets a *snapshot*: a copy, made before the op, that only
//! the region uses.

use hashbrown::HashSet;
use tenbuf_buffers::may_run_later;
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::TaskRole;
use tenbuf_ir::{Ir, Op};

use super::decisions::Snapshot;
use super::graph::{OpId, OperandId, Position, ValueId};
use super::queries::State;

/// Whether `op` starts a task, or nothing says when it runs its regions. A model that rewrites it vouches for them.
pub(super) fn is_deferring(ir: &Ir, op: Op) -> bool {
    let is_vouched_for = || op.model::<dyn Bufferizable>(ir).is_some() && op.task_role(ir) != Some(TaskRole::Starts);
    may_run_later(ir, op) && !is_vouched_for() && !op.has(ir, Trait::Isolated)
}

impl State<'_> {
    /// The snapshots that the deferring ops of this function need.
    pub(super) fn snapshots(&self) -> Vec<Snapshot> {
        let graph = &self.graph;
        if graph.deferring.is_empty() {
            return Vec::new();
        }
        let open = self.open_classes();
        let mut snapshots = Vec::new();
        for deferring in &graph.deferring {
            let op = &graph[deferring.op];
            let mut seen = HashSet::new();
            for operand in deferring.operands_inside.clone().map(OperandId) {
                let value = graph[operand].value;
                let tensor = graph[value].value;
                // An op that stays on tensors is given a tensor, whose contents are fixed when it is made.
                let uses_buffer = graph[graph[operand].op].model.is_some() && tensor.ty(self.ir).is_tensor_like();
                let is_outer = graph[value].defined_at < op.write;
                if uses_buffer && is_outer && seen.insert(value) && self.may_change_later(value, deferring.op, &open) {
                    snapshots.push(Snapshot {
                        op: op.op,
                        slot: graph[operand].slot,
                        with_contents: !graph[value].is_undefined,
                    });
                }
            }
        }
        snapshots
    }

    /// The classes whose buffers come from or go to a caller, or another trip of a loop, which may write them at any time.
    fn open_classes(&self) -> HashSet<ValueId> {
        let ir = self.ir;
        let graph = &self.graph;
        let is_handed_on = |operand: OperandId| graph[graph[operand].op].op.has(ir, Trait::Terminator);
        let is_open = |&value: &ValueId| graph[value].value.is_argument(ir) || graph.uses(value).any(is_handed_on);
        graph.all_values().filter(is_open).map(|value| self.classes.find(value)).collect()
    }

    fn may_change_later(&self, value: ValueId, op: OpId, open: &HashSet<ValueId>) -> bool {
        let class = self.classes.find(value);
        if self.classes.read_only(class).is_some() {
            return false;
        }
        let made_at = self.classes.first_definition(class).position;
        let is_written_later = self.classes.last_write(class).is_some_and(|at| at >= self.earliest_after(op, made_at));
        is_written_later || open.contains(&class)
    }

    /// The earliest position that control can reach after `op` starts, without passing `made_at` again.
    fn earliest_after(&self, op: OpId, made_at: Position) -> Position {
        let graph = &self.graph;
        let mut earliest = graph[op].write;
        let mut inner = Some(op);
        while let Some(op) = inner {
            let region = graph.region_around(op);
            if region.has_cycle || (region.is_repetitive && made_at < region.start) {
                earliest = region.start;
            }
            inner = region.parent.filter(|_| made_at < region.start);
        }
        earliest
    }
}
