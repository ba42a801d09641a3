//! Frees for buffers that live through very many blocks, in code that is linear in their number.
//!
//! To free each buffer on each edge where it dies takes buffers times blocks, as with an early exit after every layer. Where
//! that is too much, a *far* buffer lives as long as control stays among the blocks that its own block dominates. The edges
//! that leave those for one target share a chain of clean-up blocks, and the exits of the region share one.
//!
//! That is right if all uses of the allocation lie in those blocks. So it must be new, and either:
//! - be the root of every value that may name it, and not leave its region; or
//! - be made in the entry block of a function that copies the results which it does not own.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Kind, Origins};
use tenbuf_dialect_cf as cf;
use tenbuf_ir::{Block, Builder, Cfg, InsertPoint, Ir, Op, Region, Type, Value};

use super::boundary::before_end;
use super::flag::{Flag, base, free_if};
use super::liveness::costly_buffers;
use super::release::is_new;

/// The far buffers of one region.
pub(super) struct Far {
    region: Region,
    buffers: Vec<Value>,
}

/// Chooses the far buffers of the function that `origins` describe, and takes them out of its ownership.
pub(super) fn set_aside(ir: &Ir, origins: &mut Origins, copies_results: bool) -> Vec<Far> {
    let body = origins.function().body(ir);
    let homes =
        origins.buffers().filter(|&it| is_new(origins, it)).filter_map(|it| origins.value(it).block(ir)?.region(ir));
    let mut regions: Vec<Region> = homes.filter(|region| region.only_block(ir).is_none()).collect();
    regions.sort_unstable();
    regions.dedup();
    let (mut all, mut chosen) = (Vec::new(), Vec::new());
    for region in regions {
        let leaving: HashSet<Buffer> =
            exits(ir, region).flat_map(|exit| exit.operands(ir)).filter_map(|&value| origins.root_of(value)).collect();
        let mut buffers = costly_buffers(ir, origins, region);
        buffers.retain(|&buffer| {
            let is_in_entry = origins.value(buffer).block(ir) == body.entry(ir) && origins.kind(buffer) == Kind::Heap;
            if origins.is_alone(buffer) { !leaving.contains(&buffer) } else { is_in_entry && copies_results }
        });
        if !buffers.is_empty() {
            all.push(Far { region, buffers: buffers.iter().map(|&buffer| origins.value(buffer)).collect() });
            chosen.extend(buffers);
        }
    }
    origins.disown(ir, &chosen);
    all
}

/// The terminators that leave `region`.
fn exits(ir: &Ir, region: Region) -> impl Iterator<Item = Op> {
    region.blocks(ir).filter(|block| block.successors(ir).is_empty()).filter_map(|block| block.last(ir))
}

/// A new block after `anchor`.
fn block_after(ir: &mut Ir, anchor: Block, types: &[Type]) -> Block {
    let (block, loc) = (ir.new_block(), anchor.terminator(ir).loc(ir));
    ir.move_block_after(block, anchor);
    types.iter().for_each(|&ty| _ = ir.add_argument(block, ty, loc));
    block
}

/// Makes the exits of `region` that are alike branch to one.
fn merge_exits(ir: &mut Ir, region: Region) {
    let mut shared = HashMap::new();
    let all: Vec<Op> = exits(ir, region).collect();
    for &exit in all.iter().filter(|_| all.len() > 1) {
        let (operands, types): (Vec<Value>, Vec<Type>) = exit.operands(ir).iter().map(|&it| (it, it.ty(ir))).unzip();
        let (block, loc) = (exit.block(ir).expect("it ends a block"), exit.loc(ir));
        let key = (exit.kind(ir), exit.attrs(ir), types.clone());
        let target = *shared.entry(key).or_insert_with(|| block_after(ir, block, &types));
        if target.first(ir).is_some() {
            ir.erase(exit);
        } else {
            let arguments = target.arguments(ir).to_vec();
            ir.place(exit, InsertPoint::End(target));
            ir.set_operands(exit, &arguments);
        }
        cf::Br::draft(&operands, target).build(&mut Builder::new(ir, InsertPoint::End(block), loc));
    }
}

fn free_all(b: &mut Builder, buffers: &[Value]) {
    for &buffer in buffers {
        let allocation = base(b, buffer);
        free_if(b, Flag::True, allocation);
    }
}

impl Far {
    /// Adds the frees, once all other buffers have theirs.
    pub fn free(&self, ir: &mut Ir) {
        merge_exits(ir, self.region);
        let cfg = Cfg::new(ir, self.region);
        let mut made_in: HashMap<Block, Vec<Value>> = HashMap::new();
        for &buffer in &self.buffers {
            made_in.entry(buffer.block(ir).expect("it is in the region")).or_default().push(buffer);
        }
        // For each block, the nearest that makes far buffers among those that strictly dominate it.
        let mut above: HashMap<Block, Option<Block>> = HashMap::new();
        let nearest = |above: &HashMap<Block, Option<Block>>, block| {
            if made_in.contains_key(&block) { Some(block) } else { above[&block] }
        };
        for &block in cfg.order() {
            let home = cfg.immediate_dominator(block).filter(|&it| it != block).and_then(|it| nearest(&above, it));
            above.insert(block, home);
        }

        // For a target and a home, the block that frees the buffers of that and of those above it which the target lacks.
        let mut clean_ups: HashMap<(Block, Block), Block> = HashMap::new();
        for &block in cfg.order() {
            let homes = || std::iter::successors(nearest(&above, block), |home| above[home]);
            let successors = block.successors(ir).to_vec();
            for home in homes().take_while(|_| successors.is_empty()) {
                free_all(&mut before_end(ir, block), &made_in[&home]);
            }
            for (edge, target) in successors.into_iter().enumerate() {
                let mut from = (block.terminator(ir), edge);
                for home in homes().take_while(|&home| Some(home) != above[&target]) {
                    if let Some(&known) = clean_ups.get(&(target, home)) {
                        ir.set_successor(from.0, from.1, known);
                        break;
                    }
                    let types: Vec<Type> = target.argument_types(ir).collect();
                    let clean_up = block_after(ir, block, &types);
                    let (passed, loc) = (clean_up.arguments(ir).to_vec(), from.0.loc(ir));
                    let b = &mut Builder::new(ir, InsertPoint::End(clean_up), loc);
                    free_all(b, &made_in[&home]);
                    let onwards = cf::Br::draft(&passed, target).build(b).0;
                    ir.set_successor(from.0, from.1, clean_up);
                    clean_ups.insert((target, home), clean_up);
                    from = (onwards, 0);
                }
            }
        }
    }
}
