//! Visiting nested ops without recursion.

use smallvec::SmallVec;

use crate::{Block, Ir, Op};

/// The ops under a root, each before those inside it, in the order of the text.
pub struct Walk<'a> {
    ir: &'a Ir,
    next: Option<Op>,
    /// For each outer level that has more ops, the next of those.
    pending: SmallVec<[Op; 8]>,
    root: Op,
    last: Option<Op>,
}

impl Walk<'_> {
    /// Leaves out what lies inside the op that was returned last.
    pub fn skip_regions(&mut self) {
        self.last = None;
    }

    fn descend(&mut self, parent: Op) {
        for region in parent.regions(self.ir).iter().rev() {
            if let Some(later) = first_op(self.ir, region.entry(self.ir)).and_then(|first| self.next.replace(first)) {
                self.pending.push(later);
            }
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = Op;

    #[inline(always)]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        if let Some(parent) = self.last.filter(|&parent| ir.op(parent).rare != 0) {
            self.descend(parent);
        }
        let op = self.next.take().or_else(|| self.pending.pop())?;
        if op != self.root {
            self.next = op.next(ir).or_else(|| first_op(ir, op.block(ir)?.next(ir)));
        }
        self.last = Some(op);
        Some(op)
    }
}

/// The first op of `block`, or of a later one.
fn first_op(ir: &Ir, block: Option<Block>) -> Option<Op> {
    std::iter::successors(block, |block| block.next(ir)).find_map(|block| block.first(ir))
}

impl Op {
    /// This op and all inside it, parents first. Collect them first to change the IR on the way.
    pub fn walk(self, ir: &Ir) -> Walk<'_> {
        Walk { ir, next: Some(self), pending: SmallVec::new(), root: self, last: None }
    }

    /// This op and all inside it, each after those that it holds.
    pub fn post_order(self, ir: &Ir) -> Vec<Op> {
        let (mut ordered, mut open) = (Vec::new(), Vec::new());
        for op in self.walk(ir) {
            while let Some(done) = open.pop_if(|top| Some(*top) != op.parent(ir)) {
                ordered.push(done);
            }
            open.push(op);
        }
        ordered.extend(open.into_iter().rev());
        ordered
    }
}
