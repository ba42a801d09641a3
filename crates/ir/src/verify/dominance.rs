//! Whether every value is defined before its uses, and on their side of any isolated op.
//!
//! **Cost:** O(1) per use, at any depth. The walk records, for each open region, which of its ops it is in.

use hashbrown::HashMap;

use crate::decl::Trait;
use crate::{Cfg, Diagnostic, Ir, Op, Region, Result, Table, Use};

#[derive(Clone, Copy)]
struct Level {
    region: Region,
    /// The op of `region` that is, or holds, the one being checked.
    op: Op,
    /// The depth of the innermost isolated region so far.
    isolation: usize,
    reachable: bool,
}

pub(super) fn verify(ir: &Ir, ops: &[Op]) -> Result<()> {
    let mut open: Vec<Level> = Vec::new();
    let mut depths: Table<Region, u32> = Table::default();
    let mut graphs: HashMap<Region, Cfg> = HashMap::new();
    for &op in ops {
        let (Some(block), Some(region), Some(parent)) = (op.block(ir), op.parent_region(ir), op.parent(ir)) else {
            continue;
        };
        while open.pop_if(|level| level.op != parent).is_some() {}
        let outer = open.last();
        let isolation =
            if parent.has(ir, Trait::Isolated) { open.len() } else { outer.map_or(0, |level| level.isolation) };
        let reachable =
            block.is_entry(ir) || graphs.entry(region).or_insert_with(|| Cfg::new(ir, region)).rank(block).is_some();
        depths[region] = open.len() as u32;
        open.push(Level { region, op, isolation, reachable });
        for slot in op.slots(ir) {
            let value = slot.get(ir);
            if value.defining_op(ir).is_some_and(|def| def.block(ir) == Some(block) && def.is_before(ir, op)) {
                continue;
            }
            let home = value.block(ir).and_then(|block| Some((block, block.region(ir)?)));
            let Some((block, region)) =
                home.filter(|&(_, region)| open.get(depths[region] as usize).is_some_and(|it| it.region == region))
            else {
                return Err(not_dominated(ir, slot));
            };
            if (depths[region] as usize) < isolation {
                return Err(op.error(ir, "using value defined outside the region"));
            }
            let level = open[depths[region] as usize];
            let user_block = level.op.block(ir).expect("the op is in a region");
            let dominates = match value.defining_op(ir) {
                _ if !level.reachable => {
                    block != user_block || value.defining_op(ir).is_none_or(|def| def.is_before(ir, level.op))
                }
                _ if block != user_block => {
                    graphs.entry(region).or_insert_with(|| Cfg::new(ir, region)).dominates(block, user_block)
                }
                Some(definition) => definition.is_before(ir, level.op) || is_graph(ir, region),
                None => true,
            };
            if !dominates {
                return Err(not_dominated(ir, slot));
            }
        }
    }
    Ok(())
}

fn is_graph(ir: &Ir, region: Region) -> bool {
    let unordered = |op: Op| op.has(ir, Trait::GraphRegion) || !op.kind(ir).is_registered();
    region.only_block(ir).is_some() && region.parent(ir).is_some_and(unordered)
}

fn not_dominated(ir: &Ir, slot: Use) -> Diagnostic {
    let error =
        Diagnostic::error(slot.owner(ir).loc(ir), format!("operand #{} does not dominate this use", slot.position(ir)));
    error.note(slot.get(ir).loc(ir), "operand defined here")
}
