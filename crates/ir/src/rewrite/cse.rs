//! Common subexpression elimination.
//!
//! An op without regions is replaced by an equal one that dominates it, if it touches no memory, or only reads
//! and nothing in its block has written since.
//!
//! **Cost:** one walk down the dominator tree, with one hash table that is unwound on the way back.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::decl::Trait;
use crate::interfaces::EffectKind;
use crate::{Block, Cfg, Ir, Op, Region, with_stack};

/// Replaces each op under `roots` that repeats an earlier one, and removes dead ops.
pub fn cse(ir: &mut Ir, roots: &[Op]) {
    cse_except(ir, roots, None);
}

/// The same, except that an op which `stays_apart` is not replaced by another.
#[doc(hidden)]
pub fn cse_except(ir: &mut Ir, roots: &[Op], stays_apart: Option<fn(&Ir, Op) -> bool>) {
    let _span = tracing::info_span!("cse").entered();
    let mut known = Known { stays_apart, ..Known::default() };
    for &root in roots {
        known.regions(ir, root);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    hash: u64,
    op: Op,
    /// The isolated op that it is in; its block, if it depends on that; or, if it reads, the stretch without writes.
    epoch: u32,
}

#[derive(Default)]
struct Known {
    stays_apart: Option<fn(&Ir, Op) -> bool>,
    hasher: DefaultHashBuilder,
    table: HashTable<Entry>,
    in_order: Vec<Entry>,
    isolation: u32,
    last_epoch: u32,
}

impl Known {
    fn new_epoch(&mut self) -> u32 {
        self.last_epoch += 1;
        self.last_epoch
    }

    /// Returns whether anything inside `op` may write.
    fn regions(&mut self, ir: &mut Ir, op: Op) -> bool {
        let (outer, mut writes) = (self.isolation, false);
        if op.has(ir, Trait::Isolated) || op.has(ir, Trait::Predicating) || !op.kind(ir).is_registered() {
            self.isolation = self.new_epoch();
        }
        for index in 0..op.regions(ir).len() {
            writes |= with_stack(|| self.region(ir, op.region(ir, index)));
        }
        self.isolation = outer;
        writes
    }

    fn region(&mut self, ir: &mut Ir, region: Region) -> bool {
        let (Some(entry), visible) = (region.entry(ir), self.in_order.len()) else { return false };
        let mut dominated: HashMap<Block, Vec<Block>> = HashMap::new();
        if entry.next(ir).is_some() {
            let cfg = Cfg::new(ir, region);
            for &block in cfg.order() {
                cfg.immediate_dominator(block)
                    .into_iter()
                    .for_each(|parent| dominated.entry(parent).or_default().push(block));
            }
        }
        let (mut pending, mut writes): (smallvec::SmallVec<[_; 1]>, _) = (smallvec::smallvec![(entry, visible)], false);
        while let Some((block, visible)) = pending.pop() {
            self.forget_after(visible);
            writes |= self.block(ir, block);
            pending.extend(dominated.remove(&block).into_iter().flatten().map(|next| (next, self.in_order.len())));
        }
        self.forget_after(visible);
        writes
    }

    fn forget_after(&mut self, visible: usize) {
        for entry in self.in_order.drain(visible..) {
            self.table.find_entry(entry.hash, |other| *other == entry).expect("it was added").remove();
        }
    }

    fn block(&mut self, ir: &mut Ir, block: Block) -> bool {
        let start = self.new_epoch();
        let (mut next, mut stretch) = (block.first(ir), start);
        while let Some(op) = next {
            next = op.next(ir);
            let has_regions = !op.regions(ir).is_empty();
            let inner_writes = has_regions && self.regions(ir, op);
            let effects = op.effects(ir);
            let changes_memory = |kind| matches!(kind, EffectKind::Write | EffectKind::Free);
            let Some(effects) =
                effects.filter(|all| !inner_writes && !all.iter().any(|effect| changes_memory(effect.kind)))
            else {
                stretch = self.new_epoch();
                continue;
            };
            if op.has(ir, Trait::Terminator) || op.attr(ir, "sym_name").is_some() {
            } else if op.is_unused(ir) {
                ir.erase(op);
            } else if self.stays_apart.is_some_and(|stays_apart| stays_apart(ir, op)) {
            } else if !has_regions && effects.iter().all(|effect| effect.kind == EffectKind::Read) {
                let epoch = match effects.is_empty() {
                    true if op.has(ir, Trait::DependsOnParent) => start,
                    true => self.isolation,
                    false => stretch,
                };
                self.merge(ir, op, epoch);
            }
        }
        stretch != start
    }

    fn merge(&mut self, ir: &mut Ir, op: Op, epoch: u32) {
        let hash =
            self.hasher.hash_one((op.kind(ir), op.attrs(ir), operands(ir, op), op.result_types(ir).next(), epoch));
        let entry = Entry { hash, op, epoch };
        let equal = |other: &Entry| {
            let key = |it: &Entry| (it.hash, it.epoch, it.op.kind(ir), it.op.attrs(ir), operands(ir, it.op));
            other.hash == entry.hash && key(other) == key(&entry) && other.op.result_types(ir).eq(op.result_types(ir))
        };
        if let Some(earlier) = self.table.find(entry.hash, equal) {
            let results: smallvec::SmallVec<[_; 4]> = earlier.op.results(ir).into();
            ir.replace(op, &results);
        } else {
            self.table.insert_unique(entry.hash, entry, |entry| entry.hash);
            self.in_order.push(entry);
        }
    }
}

fn operands(ir: &Ir, op: Op) -> smallvec::SmallVec<[crate::Value; 4]> {
    let mut operands: smallvec::SmallVec<[_; 4]> = smallvec::SmallVec::from_slice(op.operands(ir));
    if op.has(ir, Trait::Commutative) {
        operands.sort_unstable();
    }
    operands
}
