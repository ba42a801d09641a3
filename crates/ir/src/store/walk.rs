//! Visiting nested ops without recursion.

use crate::{Ir, Op, Region};

/// The ops under a root, each before those inside it, in the order of the text.
pub struct Walk<'a> {
    ir: &'a Ir,
    /// For each open level, the op to visit next.
    pending: Vec<Op>,
    root: Op,
    last: Option<Op>,
}

impl Walk<'_> {
    /// Leaves out what lies inside the op that was returned last.
    pub fn skip_regions(&mut self) {
        self.last = None;
    }
}

impl Iterator for Walk<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        if let Some(parent) = self.last {
            self.pending.extend(parent.regions(ir).iter().rev().filter_map(|&region| first_op(ir, region)));
        }
        let op = self.pending.pop()?;
        if op != self.root {
            let later_blocks = || {
                std::iter::successors(op.block(ir)?.next(ir), |block| block.next(ir)).find_map(|block| block.first(ir))
            };
            self.pending.extend(op.next(ir).or_else(later_blocks));
        }
        self.last = Some(op);
        Some(op)
    }
}

fn first_op(ir: &Ir, region: Region) -> Option<Op> {
    region.blocks(ir).find_map(|block| block.first(ir))
}

impl Op {
    /// This op and all inside it, parents first. Collect them first to change the IR on the way.
    pub fn walk(self, ir: &Ir) -> Walk<'_> {
        Walk { ir, pending: vec![self], root: self, last: None }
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
