//! Offsets in one arena for buffers whose lifetimes are known, such that two that are live together do not overlap.
//!
//! The [`skyline`](super::skyline) packs greedily in a given order of preference. We try a few natural orders, and
//! then search: move some buffers forward in the best order so far, and keep the change unless it is worse. The search
//! ends at the lower bound, which is the most bytes that are live at once, or when the budget is spent.
//!
//! **Invariant:** the offsets depend on the input and the budget alone.
//!
//! **Cost:** O(n log n) for each packing, of which the budget allows a constant number per buffer.

use std::cmp::Reverse;

use tenbuf_ir::Budget;

use super::skyline::Skyline;
use crate::random::Random;

/// A buffer to place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    /// It is live from `start` until just before `end`, which is later.
    pub start: u32,
    pub end: u32,
    pub size: u64,
    /// A power of two that divides its offset.
    pub alignment: u64,
}

pub(super) struct Packing {
    pub offsets: Vec<u64>,
    pub size: u64,
    /// The most bytes that are live at once.
    pub bound: u64,
}

/// The placements that a run of the pass may spend on searching: a few tenths of a second.
const BASE_PLACEMENTS: Budget = Budget::new("placements in the search for a packing", 1 << 21);
/// How many each buffer adds, so that the search stays a small part of the time for a large module.
const PLACEMENTS_PER_ITEM: Budget = Budget::new("placements that a buffer adds", 2);
/// How many packings in a row may fail to improve, per buffer. By then most single moves have been tried.
const PATIENCE: u64 = 8;
/// A packing moves a buffer or two. A search that could not move this fraction of them is not begun.
const LEAST_SHARE: u64 = 16;
/// The search is content within this fraction of the lower bound.
const CLOSE_ENOUGH: u64 = 256;

/// Packs any number of arenas out of one budget.
pub(crate) struct Packer {
    budget: u64,
}

impl Default for Packer {
    fn default() -> Self {
        Packer { budget: BASE_PLACEMENTS.limit() as u64 }
    }
}

/// Buffers whose lifetimes overlap none of the others', in order of their starts, and their best packing so far.
struct Part {
    indices: Vec<usize>,
    items: Vec<Item>,
    order: Vec<u32>,
    offsets: Vec<u64>,
    size: u64,
}

impl Packer {
    pub(super) fn pack(&mut self, items: &[Item]) -> Packing {
        let bound = live_bytes(items);
        let mut parts = split(items);
        parts.iter_mut().for_each(|part| part.pack_greedily(bound));
        parts.sort_by_key(|part| Reverse(part.size));
        self.budget += (PLACEMENTS_PER_ITEM.limit() * items.len()) as u64;
        let mut size = bound;
        let mut offsets = vec![0; items.len()];
        // The largest part sets the size, so the others need only fit under it.
        for mut part in parts {
            // Half is kept back, so that one hard arena leaves something for those that follow.
            let allowed = self.budget / 2;
            self.budget -= part.search(size + size / CLOSE_ENOUGH, allowed);
            size = size.max(part.size);
            for (&index, offset) in part.indices.iter().zip(part.offsets) {
                offsets[index] = offset;
            }
        }
        Packing { offsets, size, bound }
    }
}

/// The most bytes that are live at once.
pub(super) fn live_bytes(items: &[Item]) -> u64 {
    let mut events: Vec<_> =
        items.iter().flat_map(|it| [(it.start, true, it.size), (it.end, false, it.size)]).collect();
    events.sort_unstable();
    let totals = events.into_iter().scan(0, |live, (_, starts, size)| {
        *live = if starts { *live + size } else { *live - size };
        Some(*live)
    });
    totals.max().unwrap_or(0)
}

/// Cuts `items` wherever none is live.
fn split(items: &[Item]) -> Vec<Part> {
    let mut indices: Vec<usize> = (0..items.len()).collect();
    indices.sort_by_key(|&index| items[index].start);
    let mut runs: Vec<Vec<usize>> = Vec::new();
    let mut end = 0;
    for index in indices {
        match runs.last_mut() {
            Some(run) if items[index].start < end => run.push(index),
            _ => runs.push(vec![index]),
        }
        end = end.max(items[index].end);
    }
    let part = |indices: Vec<usize>| {
        let items = indices.iter().map(|&index| items[index]).collect();
        Part { indices, items, order: Vec::new(), offsets: Vec::new(), size: u64::MAX }
    };
    runs.into_iter().map(part).collect()
}

impl Part {
    fn pack_greedily(&mut self, goal: u64) {
        // The longest-lived first, the largest first, and the largest in area first.
        type Key = fn(u128, u128) -> (u128, u128);
        let keys: [Key; 3] =
            [|length, size| (length, size), |length, size| (size, length), |length, size| (length * size, size)];
        let mut skyline = Skyline::new(&self.items);
        for key in keys {
            let mut order: Vec<u32> = (0..self.items.len() as u32).collect();
            order.sort_by_cached_key(|&index| {
                let item = self.items[index as usize];
                Reverse(key((item.end - item.start).into(), item.size.into()))
            });
            let size = skyline.pack(&order);
            if size < self.size {
                (self.size, self.order, self.offsets) = (size, order, skyline.offsets().to_vec());
            }
            if size <= goal {
                break;
            }
        }
    }

    /// Improves the packing until it is no larger than `goal`. Returns how many placements that took.
    fn search(&mut self, goal: u64, allowed: u64) -> u64 {
        let count = self.items.len() as u64;
        if self.size <= goal || allowed / count < count / LEAST_SHARE {
            return 0;
        }
        let mut skyline = Skyline::new(&self.items);
        let mut random = Random::new(0);
        let mut spent = 0;
        let mut failures = 0;
        // The packing of `self.order`. It may be larger than the best one, if less of it sticks out.
        let mut current = self.offsets.clone();
        let mut excess = self.excess(&current, goal);
        while self.size > goal && spent + count <= allowed && failures < PATIENCE * count {
            let order = self.shaken_order(&current, goal, &mut random);
            let size = skyline.pack(&order);
            spent += count;
            if size < self.size {
                self.size = size;
                self.offsets = skyline.offsets().to_vec();
            }
            let new_excess = self.excess(skyline.offsets(), goal);
            failures = if new_excess < excess { 0 } else { failures + 1 };
            // An order that is no worse is taken too, so that the search can cross a plateau.
            if new_excess <= excess {
                self.order = order;
                excess = new_excess;
                current = skyline.offsets().to_vec();
            }
        }
        spent
    }

    /// How much the buffers stick out above `goal` at these offsets. Unlike the size, it falls with each that is mended.
    fn excess(&self, offsets: &[u64], goal: u64) -> u128 {
        let over = |(item, offset): (&Item, &u64)| u128::from((offset + item.size).saturating_sub(goal));
        self.items.iter().zip(offsets).map(over).map(|over| over.saturating_mul(over)).fold(0, u128::saturating_add)
    }

    /// The present order, with one or two buffers moved that are live together with one that sticks out.
    fn shaken_order(&self, offsets: &[u64], goal: u64, random: &mut Random) -> Vec<u32> {
        let count = self.items.len();
        let sticking_out: Vec<usize> = (0..count).filter(|&it| offsets[it] + self.items[it].size > goal).collect();
        let culprit = self.items[sticking_out[random.below(sticking_out.len())]];
        let meets_culprit = |&rank: &usize| {
            let item = self.items[self.order[rank] as usize];
            item.start < culprit.end && culprit.start < item.end
        };
        let rivals: Vec<usize> = (0..count).filter(meets_culprit).collect();
        let mut order = self.order.clone();
        for _ in 0..1 + random.below(2) {
            let moved = order.remove(rivals[random.below(rivals.len())]);
            order.insert(random.below(count), moved);
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_items(random: &mut Random, count: usize) -> Vec<Item> {
        let item = |_| {
            let start = random.below(60) as u32;
            let (end, size) = (start + 1 + random.below(20) as u32, 1 + random.below(500) as u64);
            Item { start, end, size, alignment: 1 << random.below(5) }
        };
        (0..count).map(item).collect()
    }

    #[test]
    fn live_buffers_are_aligned_and_apart() {
        let mut random = Random::new(1);
        for count in 0..60 {
            let items = random_items(&mut random, count);
            let packing = Packer { budget: 2000 }.pack(&items);
            let placed: Vec<(&Item, u64)> = items.iter().zip(packing.offsets).collect();
            for (index, &(a, at)) in placed.iter().enumerate() {
                assert!(at % a.alignment == 0 && at + a.size <= packing.size);
                for &(b, other) in &placed[..index] {
                    assert!(a.end <= b.start || b.end <= a.start || at + a.size <= other || other + b.size <= at);
                }
            }
        }
    }

    #[test]
    fn a_long_chain_takes_two_slots() {
        let items: Vec<_> = (0..5000).map(|start| Item { start, end: start + 2, size: 64, alignment: 64 }).collect();
        assert_eq!(Packer::default().pack(&items).size, 128);
    }

    #[test]
    fn the_search_improves_on_the_greedy_packing() {
        let items = random_items(&mut Random::new(2), 80);
        let [greedy, searched] = [0, 40_000].map(|budget| Packer { budget }.pack(&items));
        assert!(searched.bound <= searched.size && searched.size < greedy.size);
    }
}
