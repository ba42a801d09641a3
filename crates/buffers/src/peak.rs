//! The memory that is held at each position of a function, and its peak.
//!
//! Whoever weighs memory, to plan it or to report it, lists [`Hold`]s and asks a [`Profile`] of them.
//!
//! **Cost:** O(log n) to add a hold or to find the highest point of a span.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Range};

use crate::{Position, Span};

/// An amount of memory. It is signed, so that a hold can be taken back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// The bytes of the buffers of known size.
    pub bytes: i128,
    /// How many buffers have an unknown size.
    pub unknown: i64,
}

impl Load {
    /// One buffer of this size, if it is known.
    pub fn of(bytes: Option<u64>) -> Self {
        match bytes {
            Some(bytes) => Load { bytes: bytes.into(), unknown: 0 },
            None => Load { bytes: 0, unknown: 1 },
        }
    }

    /// What orders loads if the buffers of unknown size are tiny.
    pub fn if_unknown_is_tiny(self) -> i128 {
        self.bytes
    }

    /// What orders loads if each buffer of unknown size is larger than all the known ones together.
    pub fn if_unknown_is_huge(self) -> (i64, i128) {
        (self.unknown, self.bytes)
    }
}

impl Add for Load {
    type Output = Load;

    fn add(self, other: Load) -> Load {
        Load { bytes: self.bytes.saturating_add(other.bytes), unknown: self.unknown.saturating_add(other.unknown) }
    }
}

impl Neg for Load {
    type Output = Load;

    fn neg(self) -> Load {
        Load { bytes: -self.bytes, unknown: -self.unknown }
    }
}

/// Memory that is held over some positions.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    /// When.
    pub span: Span,
    /// How much.
    pub load: Load,
}

/// The load at one position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// How much.
    pub load: Load,
    /// Where.
    pub position: Position,
}

/// The first positions with the highest load, under two guesses about the unknown sizes. A plan is good only if it is good under both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peak {
    /// The most known bytes and, of equal ones, the most buffers of unknown size.
    pub if_tiny: Level,
    /// The most buffers of unknown size and, of equally many, the most known bytes.
    pub if_huge: Level,
}

impl Peak {
    fn at(position: Position) -> Self {
        let highest = Level { load: Load::default(), position };
        Peak { if_tiny: highest, if_huge: highest }
    }

    fn plus(mut self, load: Load) -> Self {
        self.if_tiny.load = self.if_tiny.load + load;
        self.if_huge.load = self.if_huge.load + load;
        self
    }

    /// The peak of the positions of both, of which `later` has the later ones.
    fn join(self, later: Peak) -> Self {
        let tiny = |peak: Peak| (peak.if_tiny.load.if_unknown_is_tiny(), peak.if_tiny.load.unknown);
        let huge = |peak: Peak| peak.if_huge.load.if_unknown_is_huge();
        Peak {
            if_tiny: if tiny(later) > tiny(self) { later.if_tiny } else { self.if_tiny },
            if_huge: if huge(later) > huge(self) { later.if_huge } else { self.if_huge },
        }
    }
}

/// The sum of `holds` at position zero, and at each later one at which it changes.
pub fn steps(holds: &[Hold]) -> Vec<Level> {
    let mut changes = BTreeMap::from([(0, Load::default())]);
    for hold in holds.iter().filter(|hold| !hold.span.is_empty()) {
        for (position, load) in [(hold.span.first, hold.load), (hold.span.last + 1, -hold.load)] {
            let change = changes.entry(position).or_default();
            *change = *change + load;
        }
    }
    changes.retain(|&position, change| position == 0 || *change != Load::default());
    let mut load = Load::default();
    let step = |(position, change)| {
        load = load + change;
        Level { load, position }
    };
    changes.into_iter().map(step).collect()
}

/// The sum of some holds: a segment tree over the positions at which one starts, since only there can it be highest.
pub struct Profile {
    positions: Vec<Position>,
    /// The root comes first. A node over `n` positions is followed by the `2n - 2` nodes under it.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// What was added to all of its positions.
    added: Load,
    /// The peak of its positions, without what was added to its ancestors.
    peak: Peak,
}

/// A node of the tree, and the indices of the positions under it.
#[derive(Clone)]
struct Subtree {
    node: usize,
    leaves: Range<usize>,
}

impl Subtree {
    fn halves(&self) -> [Subtree; 2] {
        let Range { start, end } = self.leaves;
        let middle = start.midpoint(end);
        let left = Subtree { node: self.node + 1, leaves: start..middle };
        [left, Subtree { node: self.node + 2 * (middle - start), leaves: middle..end }]
    }

    fn is_within(&self, wanted: &Range<usize>) -> bool {
        wanted.start <= self.leaves.start && self.leaves.end <= wanted.end
    }

    fn meets(&self, wanted: &Range<usize>) -> bool {
        wanted.start.max(self.leaves.start) < wanted.end.min(self.leaves.end)
    }
}

impl Profile {
    /// The sum of `holds`.
    pub fn new(holds: &[Hold]) -> Self {
        let mut positions: Vec<Position> = holds.iter().map(|hold| hold.span.first).collect();
        positions.sort_unstable();
        positions.dedup();
        let mut profile = Profile { nodes: vec![Node::default(); 2 * positions.len()], positions };
        // By how much the load at each position differs from that at the one before.
        let mut loads = vec![Load::default(); profile.positions.len() + 1];
        for hold in holds.iter().filter(|hold| !hold.span.is_empty()) {
            let Range { start, end } = profile.leaves(hold.span);
            loads[start] = loads[start] + hold.load;
            loads[end] = loads[end] + -hold.load;
        }
        for index in 1..loads.len() {
            loads[index] = loads[index - 1] + loads[index];
        }
        if !profile.positions.is_empty() {
            profile.build(profile.root(), &loads);
        }
        profile
    }

    /// Adds `hold`, as far as it covers positions at which one of the first holds starts.
    pub fn add(&mut self, hold: Hold) {
        self.add_under(self.root(), &self.leaves(hold.span), hold.load);
    }

    /// Takes `hold` back.
    pub fn remove(&mut self, hold: Hold) {
        self.add(Hold { load: -hold.load, ..hold });
    }

    /// The peak within `span`.
    pub fn peak(&self, span: Span) -> Peak {
        self.peak_under(self.root(), &self.leaves(span)).unwrap_or(Peak::at(span.first))
    }

    fn root(&self) -> Subtree {
        Subtree { node: 0, leaves: 0..self.positions.len() }
    }

    fn leaves(&self, span: Span) -> Range<usize> {
        self.positions.partition_point(|&at| at < span.first)..self.positions.partition_point(|&at| at <= span.last)
    }

    fn build(&mut self, tree: Subtree, loads: &[Load]) {
        if tree.leaves.len() == 1 {
            let leaf = tree.leaves.start;
            self.nodes[tree.node].peak = Peak::at(self.positions[leaf]).plus(loads[leaf]);
            return;
        }
        for half in tree.halves() {
            self.build(half, loads);
        }
        self.refresh(&tree);
    }

    fn refresh(&mut self, tree: &Subtree) {
        let [left, right] = tree.halves().map(|half| self.nodes[half.node].peak);
        let node = &mut self.nodes[tree.node];
        node.peak = left.join(right).plus(node.added);
    }

    fn add_under(&mut self, tree: Subtree, wanted: &Range<usize>, load: Load) {
        if !tree.meets(wanted) {
            return;
        }
        if tree.is_within(wanted) {
            let node = &mut self.nodes[tree.node];
            node.added = node.added + load;
            node.peak = node.peak.plus(load);
            return;
        }
        for half in tree.halves() {
            self.add_under(half, wanted, load);
        }
        self.refresh(&tree);
    }

    fn peak_under(&self, tree: Subtree, wanted: &Range<usize>) -> Option<Peak> {
        if !tree.meets(wanted) {
            return None;
        }
        let node = self.nodes[tree.node];
        if tree.is_within(wanted) {
            return Some(node.peak);
        }
        let halves = tree.halves().into_iter().filter_map(|half| self.peak_under(half, wanted));
        Some(halves.reduce(Peak::join)?.plus(node.added))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn holds() -> impl Strategy<Value = Hold> {
        (0..30u32, 0..12u32, prop::option::weighted(0.8, 0..50u64)).prop_map(|(first, length, bytes)| Hold {
            span: Span { first, last: first + length },
            load: Load::of(bytes),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_peak_is_that_of_the_sums(all in prop::collection::vec(holds(), 0..20), removed in 0..5usize, asked in holds()) {
            let mut profile = Profile::new(&all);
            let (gone, kept) = all.split_at(removed.min(all.len()));
            gone.iter().for_each(|&hold| profile.remove(hold));
            let sum = |position| {
                let held = kept.iter().filter(|hold| hold.span.covers(Span::at(position)));
                held.fold(Load::default(), |sum, hold| sum + hold.load)
            };
            let starts = || all.iter().map(|hold| hold.span.first).filter(|&it| asked.span.covers(Span::at(it)));
            let peak = profile.peak(asked.span);
            prop_assert_eq!(peak.if_tiny.load.bytes, starts().map(|it| sum(it).bytes).max().unwrap_or(0));
            let huge = starts().map(|it| sum(it).if_unknown_is_huge()).max();
            prop_assert_eq!(peak.if_huge.load.if_unknown_is_huge(), huge.unwrap_or_default());
            prop_assert!(huge.is_none() || sum(peak.if_tiny.position) == peak.if_tiny.load);
        }
    }
}
