//! Whether the frees that the input has take care of an allocation, so that deallocation must leave it alone.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Kind, Kinds, Origins};
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Ir, Op};

/// Whether control cannot leave the region of `home`, or come back to `home`, without running one of `ops`.
pub(super) fn always_runs_one(ir: &Ir, home: Block, ops: &[Op]) -> bool {
    let mut stops = blocks_that_run_one(ir, home, ops);
    let mut pending = vec![home];
    while let Some(block) = pending.pop() {
        if stops.insert(block) {
            let successors = block.successors(ir);
            if successors.is_empty() || successors.contains(&home) {
                return false;
            }
            pending.extend(successors);
        }
    }
    true
}

/// The blocks that hold one of `ops`, or a choice in which every arm starts with such a block.
fn blocks_that_run_one(ir: &Ir, home: Block, ops: &[Op]) -> HashSet<Block> {
    let mut found = HashSet::new();
    let mut arms_found = HashMap::<Op, usize>::new();
    let mut pending: Vec<Block> = ops.iter().filter_map(|op| op.block(ir)).collect();
    while let Some(block) = pending.pop() {
        if !found.insert(block) || block.region(ir) == home.region(ir) || !block.is_entry(ir) {
            continue;
        }
        let Some(parent) = block.parent(ir) else { continue };
        let arms = arms_found.entry(parent).or_default();
        *arms += 1;
        // A loop may make no trip.
        let runs_an_arm = parent.model::<dyn RegionFlow>(ir).is_some_and(|flow| !flow.is_loop(ir, parent));
        if runs_an_arm && *arms == parent.regions(ir).len() {
            pending.extend(parent.block(ir));
        }
    }
    found
}

/// The allocations that `root` may be, if each of them becomes `root` whenever it is made. To free `root` then frees
/// whichever was made.
pub(super) fn sole_allocations(ir: &Ir, origins: &Origins, root: Buffer) -> Option<Vec<Buffer>> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(buffer) = pending.pop() {
        match origins.kind(buffer) {
            Kind::Heap | Kind::Call => found.push(buffer),
            Kind::FlaggedCall => return None,
            _ if !origins.kinds(buffer).meets(Kinds::SURELY_OWNED) => {}
            _ => {
                // Only a choice can pick among allocations without making the others too.
                let choice = origins.value(buffer).defining_op(ir)?;
                if choice.model::<dyn RegionFlow>(ir).is_none_or(|flow| flow.is_loop(ir, choice)) {
                    return None;
                }
                for source in origins.sources(buffer).map(|source| origins.root(source)) {
                    let region = origins.value(source).block(ir)?.region(ir)?;
                    let is_made_in_arm = region.parent(ir) == Some(choice) && region.only_block(ir).is_some();
                    if !is_made_in_arm && origins.kinds(source).meets(Kinds::SURELY_OWNED) {
                        return None;
                    }
                    pending.push(source);
                }
            }
        }
    }
    Some(found)
}
