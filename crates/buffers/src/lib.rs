//! When each buffer of a function is in use, seen through views, selects, branches, loops and calls.
//!
//! A [`Timeline`] gives every op a position. [`Lifetimes`] links each value to those that may name the same memory, and sums
//! up per allocation what happens to them all: its [`Reach`]. [`Calls`] says what callees do with their arguments.
//!
//! **Invariant:** the answers describe the function as it was when it was traced. Ops keep their positions when they
//! move, and new ops have none.
//!
//! **Cost:** linear. No value keeps a set of aliases, which a chain of views or branches would make quadratic.

mod calls;
mod flow;
mod timeline;

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op};

pub use self::calls::Calls;
pub use self::flow::{Allocation, Group, Reach, Storage};
pub use self::timeline::{Nesting, Node, Position, Span, Timeline};

/// The allocations of one function. One of these serves all functions in turn.
#[derive(Default)]
pub struct Lifetimes {
    /// The positions of its ops.
    pub timeline: Timeline,
    /// In the order of the timeline, without those in unreachable blocks.
    pub allocations: Vec<Allocation>,
    /// The allocations, by the ops that free them.
    pub groups: Vec<Group>,
    graph: flow::Graph,
}

impl Lifetimes {
    /// Forgets the last function, and describes `function`, which has a body.
    pub fn trace(&mut self, ir: &Ir, function: Function, calls: &Calls) {
        self.timeline.number(ir, function);
        (self.allocations, self.groups) = self.graph.trace(ir, function, &self.timeline, calls);
    }

    /// What happens to `value` and to all that may name its memory afterwards.
    pub fn reach(&self, value: tenbuf_ir::Value) -> flow::Reach {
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
        let (timeline, reach) = (&self.timeline, &allocation.reach);
        let at = timeline.span(allocation.op);
        let home = timeline.block_at(at.first);
        let is_carried = reach.branches && home.is_cyclic;
        let is_local = home.subtree().covers(reach.named.hull(reach.used));
        (is_local && !is_carried && !reach.returned && !reach.kept).then(|| timeline.stretch(at, reach.used))
    }

    /// The positions at which `allocation` may take up memory, as the function stands.
    pub fn held(&self, allocation: &Allocation) -> Span {
        let (timeline, reach) = (&self.timeline, &allocation.reach);
        let at = timeline.span(allocation.op);
        let all = at.hull(reach.named).hull(reach.used).hull(reach.freed);
        let node = timeline.dominator(all);
        let from = node.op_around(all.first).map_or(Span::at(all.first.min(node.span.last)), |op| timeline.span(op));
        let span = timeline.stretch(from, all);
        if reach.returned || reach.freed.is_empty() { Span { last: timeline.whole().last, ..span } } else { span }
    }
}
