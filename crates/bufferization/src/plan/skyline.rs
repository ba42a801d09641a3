//! One greedy packing. Time runs across and addresses up; the skyline is the top of what is placed so far.
//!
//! Each step takes the lowest ledge, and puts on it the most preferred buffer whose lifetime lies within it. A ledge
//! on which nothing fits is raised to its lower neighbour.
//!
//! **Cost:** O(log n) a step, and at most three steps a buffer.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tenbuf_ir::Budget;

use super::pack::Item;

/// How many nodes the choice of a buffer may visit once it has found one that fits. That is all of a tree of a hundred
/// buffers; in a larger one it may settle for a less preferred buffer.
const VISITS: Budget = Budget::new("nodes visited to choose a buffer", 192);
const NONE: u32 = u32::MAX;

/// A level stretch of the skyline. It is stored at the time at which it starts.
#[derive(Clone, Copy, Default)]
struct Ledge {
    /// [`NONE`] if no ledge starts here.
    end: u32,
    previous: u32,
    height: u64,
}

/// Of the buffers under a node of the tree that are still to be placed: the best rank, and the earliest end.
#[derive(Clone, Copy, PartialEq)]
struct Waiting {
    rank: u32,
    end: u32,
}

const NOBODY: Waiting = Waiting { rank: NONE, end: NONE };

pub(super) struct Skyline {
    /// In order of their starts, with times numbered from zero without gaps.
    items: Vec<Item>,
    /// For each time, the first buffer that starts no earlier.
    first_from: Vec<u32>,
    /// A binary tree over `items`, with its root at 1.
    tree: Vec<Waiting>,
    ledges: Vec<Ledge>,
    lowest: BinaryHeap<Reverse<(u64, u32)>>,
    offsets: Vec<u64>,
}

impl Skyline {
    /// `items` are in order of their starts, and there is at least one.
    pub fn new(items: &[Item]) -> Self {
        let mut starts: Vec<u32> = items.iter().map(|item| item.start).collect();
        starts.dedup();
        let time = |at: u32| starts.partition_point(|&start| start < at) as u32;
        let items: Vec<Item> =
            items.iter().map(|&it| Item { start: time(it.start), end: time(it.end), ..it }).collect();
        let first_from = (0..=starts.len() as u32).map(|at| items.partition_point(|it| it.start < at) as u32).collect();
        Skyline {
            first_from,
            tree: vec![NOBODY; 2 * items.len().next_power_of_two()],
            ledges: vec![Ledge::default(); starts.len()],
            lowest: BinaryHeap::new(),
            offsets: vec![0; items.len()],
            items,
        }
    }

    /// Where the last packing put each buffer.
    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// Places all buffers, preferring those early in `order`, and returns the size of the arena.
    pub fn pack(&mut self, order: &[u32]) -> u64 {
        let leaves = self.tree.len() / 2;
        for (rank, &index) in (0..).zip(order) {
            self.tree[leaves + index as usize] = Waiting { rank, end: self.items[index as usize].end };
        }
        (1..leaves).rev().for_each(|node| self.refresh(node));
        self.ledges.fill(Ledge { end: NONE, previous: NONE, height: 0 });
        self.lowest.clear();
        self.set(0, Ledge { end: self.ledges.len() as u32, previous: NONE, height: 0 });
        let mut size = 0;
        while let Some(Reverse((height, start))) = self.lowest.pop().filter(|_| self.tree[1] != NOBODY) {
            let ledge = self.ledges[start as usize];
            if ledge.end == NONE || ledge.height != height {
                continue;
            }
            let range = (self.first_from[start as usize] as usize, self.first_from[ledge.end as usize] as usize);
            let mut choice = Choice { range, end: ledge.end, rank: NONE, visits_left: VISITS.limit() + 1 };
            self.choose(1, (0, leaves), &mut choice);
            match order.get(choice.rank as usize) {
                Some(&index) => size = size.max(self.place(index as usize, start, ledge)),
                None => {
                    // Nothing fits, so the room up to the lower neighbour is given up.
                    let neighbours = [ledge.previous, ledge.end].map(|at| self.ledges.get(at as usize));
                    let lower = neighbours.into_iter().flatten().map(|it| it.height).min();
                    self.set(start, Ledge { height: lower.expect("every buffer fits on the only ledge"), ..ledge });
                }
            }
        }
        size
    }

    fn refresh(&mut self, node: usize) {
        let (left, right) = (self.tree[2 * node], self.tree[2 * node + 1]);
        self.tree[node] = Waiting { rank: left.rank.min(right.rank), end: left.end.min(right.end) };
    }

    fn choose(&self, node: usize, (from, to): (usize, usize), choice: &mut Choice) {
        let waiting = self.tree[node];
        let is_outside = to <= choice.range.0 || choice.range.1 <= from;
        if is_outside || waiting.rank >= choice.rank || waiting.end > choice.end || choice.visits_left == 0 {
            return;
        }
        choice.visits_left -= usize::from(choice.rank != NONE);
        if to - from == 1 {
            choice.rank = waiting.rank;
            return;
        }
        let middle = (from + to) / 2;
        let mut halves = [(2 * node, (from, middle)), (2 * node + 1, (middle, to))];
        if self.tree[2 * node].rank != waiting.rank {
            halves.reverse();
        }
        halves.into_iter().for_each(|(child, range)| self.choose(child, range, choice));
    }

    /// Puts a buffer on the ledge at `start`, and returns its top.
    fn place(&mut self, index: usize, start: u32, ledge: Ledge) -> u64 {
        let item = self.items[index];
        self.offsets[index] = ledge.height.next_multiple_of(item.alignment);
        let mut node = self.tree.len() / 2 + index;
        self.tree[node] = NOBODY;
        while node > 1 {
            node /= 2;
            self.refresh(node);
        }
        let mut top = Ledge { end: item.end, height: self.offsets[index] + item.size, ..ledge };
        if start < item.start {
            top.previous = start;
            self.store(start, Ledge { end: item.start, ..ledge });
        }
        if item.end < ledge.end {
            self.store(item.end, ledge);
        }
        self.set(item.start, top);
        top.height
    }

    /// Stores a ledge, joined with the neighbours that are level with it.
    fn set(&mut self, mut start: u32, mut ledge: Ledge) {
        if let Some(next) = self.ledges.get_mut(ledge.end as usize).filter(|it| it.height == ledge.height) {
            ledge.end = std::mem::replace(&mut next.end, NONE);
        }
        if let Some(&before) = self.ledges.get(ledge.previous as usize).filter(|it| it.height == ledge.height) {
            self.ledges[start as usize].end = NONE;
            (start, ledge.previous) = (ledge.previous, before.previous);
        }
        self.store(start, ledge);
    }

    fn store(&mut self, start: u32, ledge: Ledge) {
        self.ledges[start as usize] = ledge;
        if let Some(next) = self.ledges.get_mut(ledge.end as usize) {
            next.previous = start;
        }
        self.lowest.push(Reverse((ledge.height, start)));
    }
}

/// The search for the best rank among the buffers in `range` that are over by `end`.
struct Choice {
    range: (usize, usize),
    end: u32,
    rank: u32,
    visits_left: usize,
}
