//! When each allocation of a function is in use, and when it takes up memory.

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op, Value};

use crate::flow::Graph;
use crate::{Allocation, Calls, Group, Reach, Span, Timeline};

/// The allocations of one function. One of these serves all functions in turn.
#[derive(Default)]
pub struct Lifetimes {
    /// The positions of its ops.
    pub timeline: Timeline,
    /// In the order of the timeline, without those in unreachable blocks.
    pub allocations: Vec<Allocation>,
    /// The allocations, by the ops that free them.
    pub groups: Vec<Group>,
    pub(crate) graph: Graph,
}

impl Lifetimes {
    /// Forgets the last function, and describes `function`, which has a body.
    pub fn trace(&mut self, ir: &Ir, function: Function, calls: &Calls) {
        self.timeline.number(ir, function);
        (self.allocations, self.groups) = self.graph.trace(ir, function, &self.timeline, calls);
    }

    /// What happens to `value` and to all that may name its memory afterwards.
    pub fn reach(&self, value: Value) -> Reach {
        self.graph.reach(value)
    }

    /// The ops that free `allocation`, if they do nothing else, free nothing else, and no other op may free it.
    pub fn own_frees(&self, allocation: &Allocation) -> Option<&[Op]> {
        let group = &self.groups[allocation.group];
        (group.members.len() == 1 && !group.is_open && !allocation.reach.kept).then_some(&group.frees)
    }

    /// The op that frees `allocation`, if it has only one of [its own](Self::own_frees), and in its own block.
    pub fn paired_free(&self, ir: &Ir, allocation: &Allocation) -> Option<Op> {
        match self.own_frees(allocation)? {
            &[free] if free.block(ir) == allocation.op.block(ir) && !allocation.reach.returned => Some(free),
            _ => None,
        }
    }

    /// The positions at which the contents of `allocation` matter, whenever it is freed.
    ///
    /// There is no answer if it leaves the function or the blocks that its own dominates, or if the buffers of two
    /// trips of a loop may be in use together.
    pub fn span(&self, allocation: &Allocation) -> Option<Span> {
        let reach = &allocation.reach;
        let made = self.timeline.span(allocation.op);
        let home = self.timeline.block_at(made.first);
        let is_carried = reach.branches && home.is_cyclic;
        let is_local = home.subtree().covers(reach.named.hull(reach.used));
        (is_local && !is_carried && !reach.returned && !reach.kept).then(|| self.timeline.stretch(made, reach.used))
    }

    /// The positions from `allocation` to the last op that names, uses or frees it.
    pub fn extent(&self, allocation: &Allocation) -> Span {
        let timeline = &self.timeline;
        let reach = &allocation.reach;
        let all = timeline.span(allocation.op).hull(reach.named).hull(reach.used).hull(reach.freed);
        // A buffer that leaves its region, as one that a loop carries does, is held over all of that op.
        let block = timeline.dominator(all);
        let start = match block.op_around(all.first) {
            Some(op) => timeline.span(op),
            None => Span::at(all.first.min(block.span.last)),
        };
        timeline.stretch(start, all)
    }

    /// The positions at which `allocation` may take up memory, as the function stands.
    pub fn held(&self, allocation: &Allocation) -> Span {
        let span = self.extent(allocation);
        let is_never_freed = allocation.reach.returned || allocation.reach.freed.is_empty();
        if is_never_freed { Span { last: self.timeline.whole().last, ..span } } else { span }
    }

    /// The arguments of the blocks around `allocation` that may hold what it made on an earlier trip of a loop.
    pub fn earlier_trips(&self, ir: &Ir, allocation: &Allocation) -> Vec<Value> {
        let made = self.timeline.span(allocation.op);
        let mut names = self.graph.names_by(allocation.value, made.first);
        let is_around = |block| self.timeline.node(block).subtree().covers(made);
        names.retain(|name| name.is_argument(ir) && name.block(ir).is_some_and(is_around));
        names.sort_unstable();
        names
    }
}
