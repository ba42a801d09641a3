//! Removes unreachable blocks, and block arguments that are only ever passed on to others like them.

use hashbrown::{HashMap, HashSet};

use crate::interfaces::Branch;
use crate::{Block, Cfg, Ir, Op, Region, Use, Value};

pub(super) fn simplify(ir: &mut Ir, op: Op) {
    for region in if op.is_erased(ir) { Vec::new() } else { op.regions(ir).to_vec() } {
        let cfg = Cfg::new(ir, region);
        let unreachable: Vec<Block> = region.blocks(ir).filter(|&block| cfg.rank(block).is_none()).collect();
        unreachable.into_iter().for_each(|block| ir.erase_block(block));
        remove_dead_arguments(ir, region);
    }
}

fn remove_dead_arguments(ir: &mut Ir, region: Region) {
    let terminators = region.blocks(ir).filter_map(|block| block.last(ir)).filter(|op| !op.successors(ir).is_empty());
    let Some(branches) = terminators.map(|op| Some((op, op.model::<dyn Branch>(ir)?))).collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let (mut forwarding, mut sources) = (HashSet::<Use>::new(), HashMap::<Value, Vec<Value>>::new());
    for &(op, model) in &branches {
        for (operands, block) in model.successor_operands(ir, op).into_iter().zip(op.successors(ir)) {
            for (slot, &argument) in operands.zip(block.arguments(ir)) {
                forwarding.insert(slot);
                sources.entry(argument).or_default().push(slot.get(ir));
            }
        }
    }
    let arguments = || region.blocks(ir).skip(1).flat_map(|block| block.arguments(ir)).copied();
    let mut live: Vec<Value> =
        arguments().filter(|argument| argument.uses(ir).any(|slot| !forwarding.contains(&slot))).collect();
    while let Some(value) = live.pop() {
        live.extend(sources.remove(&value).into_iter().flatten());
    }
    let kept = |ir: &Ir, block: Block| -> Vec<usize> {
        (0..block.arguments(ir).len()).filter(|&index| !sources.contains_key(&block.argument(ir, index))).collect()
    };
    for (op, model) in branches {
        let edges = model.successor_operands(ir, op).into_iter().zip(op.successors(ir));
        let (mut changed, mut operands) = (false, Vec::new());
        for (old, &block) in edges {
            let positions = kept(ir, block);
            changed |= positions.len() < old.len();
            operands.push(positions.into_iter().map(|index| old.values(ir)[index]).collect());
        }
        if changed {
            model.set_successor_operands(ir, op, &operands);
        }
    }
    for block in region.blocks(ir).skip(1).collect::<Vec<_>>() {
        ir.select_arguments(block, &kept(ir, block));
    }
}
