//! The memory in use over the positions of a function: add to a span, or find the highest point of one, in O(log n).

use std::ops::Range;

use super::load::{Hold, Load};
use tenbuf_buffers::{Position, Span};

/// A segment tree over the positions at which memory is taken, since only there can the load be highest.
pub(super) struct Profile {
    positions: Vec<Position>,
    /// The root is at 1.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// What was added to all of its range.
    added: Load,
    /// The highest load in its range, without what was added to its ancestors.
    highest: Load,
}

impl Profile {
    /// An empty profile, to which `holds` can be added.
    pub fn new(holds: &[Hold]) -> Self {
        let mut positions: Vec<Position> = holds.iter().map(|hold| hold.span.first).collect();
        positions.sort_unstable();
        positions.dedup();
        Profile { nodes: vec![Node::default(); 2 * positions.len().next_power_of_two()], positions }
    }

    pub fn add(&mut self, span: Span, load: Load) {
        self.add_under(1, 0..self.nodes.len() / 2, &self.leaves(span), load);
    }

    /// For each guess of a [`Load`], its highest value in `span`, and a position that has it.
    pub fn highest(&self, span: Span) -> [(i128, Position); 2] {
        let wanted = self.leaves(span);
        [0, 1].map(|guess| {
            let Some((load, mut node)) = self.highest_under(1, 0..self.nodes.len() / 2, &wanted, guess) else {
                return (0, span.first);
            };
            while node < self.nodes.len() / 2 {
                let [left, right] = [2 * node, 2 * node + 1].map(|child| self.nodes[child].highest.0[guess]);
                node = 2 * node + usize::from(right > left);
            }
            (load, self.positions[node - self.nodes.len() / 2])
        })
    }

    fn leaves(&self, span: Span) -> Range<usize> {
        self.positions.partition_point(|&at| at < span.first)..self.positions.partition_point(|&at| at <= span.last)
    }

    fn add_under(&mut self, node: usize, range: Range<usize>, wanted: &Range<usize>, load: Load) {
        if wanted.start <= range.start && range.end <= wanted.end {
            let Node { added, highest } = self.nodes[node];
            self.nodes[node] = Node { added: added + load, highest: highest + load };
        } else if wanted.start < range.end && range.start < wanted.end {
            let middle = range.start.midpoint(range.end);
            self.add_under(2 * node, range.start..middle, wanted, load);
            self.add_under(2 * node + 1, middle..range.end, wanted, load);
            let [left, right] = [2 * node, 2 * node + 1].map(|child| self.nodes[child].highest.0);
            self.nodes[node].highest = self.nodes[node].added + Load([0, 1].map(|guess| left[guess].max(right[guess])));
        }
    }

    /// The highest load, and a node within `wanted` under which it lies.
    fn highest_under(
        &self,
        node: usize,
        range: Range<usize>,
        wanted: &Range<usize>,
        guess: usize,
    ) -> Option<(i128, usize)> {
        if wanted.end <= range.start || range.end <= wanted.start {
            return None;
        }
        if wanted.start <= range.start && range.end <= wanted.end {
            return Some((self.nodes[node].highest.0[guess], node));
        }
        let middle = range.start.midpoint(range.end);
        let left = self.highest_under(2 * node, range.start..middle, wanted, guess);
        let (load, found) = left.max(self.highest_under(2 * node + 1, middle..range.end, wanted, guess))?;
        Some((load + self.nodes[node].added.0[guess], found))
    }
}
