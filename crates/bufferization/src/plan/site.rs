//! Where an arena is allocated and freed.
//!
//! A *scope* is a region that may run on a thread of its own: the function's body, or that of a parallel loop.
//!
//! **Invariant:** a site is in the scope of its buffers, so no two threads and no two calls share an arena. It is in no
//! loop of that scope, so the arena is allocated once.

use tenbuf_buffers::{Nesting, Node, Position, Span, Timeline};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::{Builder, InsertPoint, Ir, Op};

/// The entry block of the scope around `position`.
pub(super) fn scope_of(timeline: &Timeline, position: Position) -> &Node {
    let top = timeline.outwards(timeline.block_at(position)).find(|node| node.nesting == Nesting::Apart);
    timeline.entry(top.expect("the function's body is a scope"))
}

/// `span` with all of the ops of `block` that it touches.
pub(super) fn widened(timeline: &Timeline, block: &Node, span: Span) -> Span {
    let ends = [span.first, span.last].into_iter().filter_map(|position| block.op_around(position));
    ends.fold(span, |all, op| all.hull(timeline.span(op)))
}

pub(super) struct Site<'a> {
    /// The block of the allocation.
    block: &'a Node,
    /// Whether it lasts until the region of `block` is left, rather than to the end of `span` in that block.
    lasts_to_exits: bool,
    /// Whether it lies outside a loop that holds all its buffers.
    pub is_hoisted: bool,
    pub span: Span,
}

impl<'a> Site<'a> {
    /// The innermost site around `span`.
    pub fn around(timeline: &'a Timeline, span: Span) -> Self {
        let innermost = timeline.dominator(span);
        let mut block = innermost;
        let mut is_hoisted = false;
        for level in timeline.outwards(innermost) {
            if level.is_cyclic {
                block = level;
                is_hoisted = true;
            }
            match (level.nesting, timeline.outer(level)) {
                (Nesting::Loop, Some(outer)) => {
                    block = outer;
                    is_hoisted = true;
                }
                (Nesting::Apart, _) => break,
                _ => {}
            }
        }
        if !block.is_cyclic && block.span.covers(span) {
            return Site { block, lasts_to_exits: false, is_hoisted, span: widened(timeline, block, span) };
        }
        // Among several blocks, only the entry is sure to run once, and only the exits to come after all uses.
        let entry = timeline.entry(block);
        let first = widened(timeline, entry, span).first.min(entry.span.last);
        Site { block: entry, lasts_to_exits: true, is_hoisted, span: Span { first, last: entry.subtree().last } }
    }

    /// Puts `allocation` here, with new ops that free it.
    pub fn place(&self, ir: &mut Ir, timeline: &Timeline, allocation: Op) {
        let op_at = |position| self.block.op_around(position).expect("a site starts and ends at ops");
        let ends: Vec<InsertPoint> = match self.block.block.region(ir).filter(|_| self.lasts_to_exits) {
            Some(region) => {
                let reachable = region.blocks(ir).filter(|&block| timeline.node(block).is_reachable);
                let exits = reachable.filter(|block| block.successors(ir).is_empty());
                exits.map(|block| InsertPoint::Before(block.terminator(ir))).collect()
            }
            None => vec![InsertPoint::after(ir, op_at(self.span.last))],
        };
        ir.place(allocation, InsertPoint::Before(op_at(self.span.first)));
        let buffer = allocation.result(ir, 0);
        let loc = allocation.loc(ir);
        for end in ends {
            memref::dealloc(&mut Builder::new(ir, end, loc), buffer);
        }
    }
}
