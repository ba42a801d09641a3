//! Regions that an op's stored form leaves out, because the rest of it implies them.
//!
//! The input may have spelled such a region out, with locations of its own. Only those are kept.

use super::{Ir, Op};
use crate::{Loc, OpKind, Result};

/// The locations inside `op`: those of its blocks' arguments, then those of the ops.
fn inner_locs(ir: &Ir, op: Op) -> Box<[Loc]> {
    let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    let arguments = blocks.flat_map(|block| block.arguments(ir)).map(|argument| argument.loc(ir));
    arguments.chain(op.children(ir).map(|inner| inner.loc(ir))).collect()
}

impl Ir {
    /// Brings an op that has just been read into its stored form.
    pub(crate) fn finish_op(&mut self, op: Op) -> Result<()> {
        let def = op.kind(self).def();
        let Some(finish) = def.finish else { return Ok(()) };
        if def.expand.is_some() && op.children(self).next().is_some() {
            self.implied_locs.insert(op, inner_locs(self, op));
        }
        finish(self, op)
    }
}

impl OpKind {
    /// Adds to `op` what its stored form leaves out and its generic form shows, such as an implied region.
    pub fn expand(self, ir: &mut Ir, op: Op) {
        let Some(expand) = self.def().expand else { return };
        expand(ir, op);
        // A pass may have changed what the op implies.
        let Some(locs) = ir.implied_locs.remove(&op).filter(|locs| locs.len() == inner_locs(ir, op).len()) else {
            return;
        };
        let mut locs = locs.into_iter();
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)).collect::<Vec<_>>() {
            let count = block.arguments(ir).len();
            ir.arguments_mut(block).locs = locs.by_ref().take(count).collect();
        }
        for (inner, loc) in op.children(ir).collect::<Vec<_>>().into_iter().zip(locs) {
            ir.set_loc(inner, loc);
        }
    }
}
