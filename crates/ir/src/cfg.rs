//! The control-flow graph of one region: block order, predecessors and dominance.
//!
//! **Cost:** O(e log n) to build (Lengauer and Tarjan, without recursion); every question is O(1).

use hashbrown::HashMap;

use crate::{Block, Ir, Region};

/// The control-flow graph of a region, as it was when this was built.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// The reachable blocks in reverse post-order.
    order: Vec<Block>,
    nodes: HashMap<Block, Node>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    predecessors: Vec<Block>,
    /// The place in `order`, if reachable.
    rank: Option<usize>,
    dominator: Option<Block>,
    /// The block's subtree in a pre-order numbering of the dominator tree.
    subtree: (usize, usize),
}

impl Cfg {
    /// Builds the graph of `region`.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let mut nodes: HashMap<Block, Node> = region.blocks(ir).map(|block| (block, Node::default())).collect();
        for block in region.blocks(ir) {
            for next in block.successors(ir) {
                nodes.entry(*next).or_default().predecessors.push(block);
            }
        }
        let search = Search::run(ir, region);
        let dominators = search.dominators(&nodes);
        let mut sizes = vec![1; dominators.len()];
        for node in (1..dominators.len()).rev() {
            sizes[dominators[node]] += sizes[node];
        }
        let mut next_free = vec![0; dominators.len()];
        for (node, block) in search.blocks.iter().enumerate() {
            let start = next_free[dominators[node]];
            next_free[dominators[node]] += sizes[node];
            next_free[node] = start + 1;
            let entry = nodes.entry(*block).or_default();
            entry.subtree = (start, start + sizes[node]);
            entry.dominator = (node > 0).then(|| search.blocks[dominators[node]]);
        }
        let order: Vec<Block> = search.finished.into_iter().rev().collect();
        for (rank, block) in order.iter().enumerate() {
            nodes.entry(*block).or_default().rank = Some(rank);
        }
        Cfg { order, nodes }
    }

    /// The reachable blocks in reverse post-order: each after its dominators, and after all its
    /// predecessors but those on back edges.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`Cfg::order`]; none if it cannot be reached.
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.nodes[&block].rank
    }

    /// The source of each edge into `block`, reachable or not.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[&block].predecessors
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[&block].dominator
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (&self.nodes[&dominator], &self.nodes[&block]);
        inner.rank.is_none() || (outer.subtree.0..outer.subtree.1).contains(&inner.subtree.0)
    }

    /// Whether some reachable block can reach itself.
    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&block| self.predecessors(block).iter().any(|&from| self.rank(from) >= self.rank(block)))
    }
}

/// A depth-first search. Nodes are numbered in the order that it finds them.
#[derive(Default)]
struct Search {
    blocks: Vec<Block>,
    numbers: HashMap<Block, usize>,
    parents: Vec<usize>,
    finished: Vec<Block>,
}

impl Search {
    fn run(ir: &Ir, region: Region) -> Self {
        let mut search = Search::default();
        let mut path: Vec<(usize, &[Block])> = Vec::new();
        let mut found = region.entry(ir);
        loop {
            if let Some(block) = found.take().filter(|block| !search.numbers.contains_key(block)) {
                search.numbers.insert(block, search.blocks.len());
                search.parents.push(path.last().map_or(0, |&(node, _)| node));
                path.push((search.blocks.len(), block.successors(ir)));
                search.blocks.push(block);
            }
            let Some((node, left)) = path.last_mut() else { return search };
            // Last successor first, so that the first comes first in reverse post-order.
            found = left.split_off_last().copied();
            if found.is_none() {
                search.finished.push(search.blocks[*node]);
                path.pop();
            }
        }
    }

    /// The immediate dominator of each node.
    fn dominators(&self, nodes: &HashMap<Block, Node>) -> Vec<usize> {
        let count = self.blocks.len();
        let mut forest = Forest { ancestor: vec![None; count], best: (0..count).collect(), semi: (0..count).collect() };
        let (mut dominators, mut waiting) = (vec![0; count], vec![Vec::new(); count]);
        for node in (1..count).rev() {
            for &from in nodes[&self.blocks[node]].predecessors.iter().filter_map(|block| self.numbers.get(block)) {
                let lowest = forest.lowest(from);
                forest.semi[node] = forest.semi[node].min(forest.semi[lowest]);
            }
            waiting[forest.semi[node]].push(node);
            let parent = self.parents[node];
            forest.ancestor[node] = Some(parent);
            for child in std::mem::take(&mut waiting[parent]) {
                let lowest = forest.lowest(child);
                dominators[child] = if forest.semi[lowest] < forest.semi[child] { lowest } else { parent };
            }
        }
        for node in 1..count {
            if dominators[node] != forest.semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

struct Forest {
    ancestor: Vec<Option<usize>>,
    best: Vec<usize>,
    semi: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator on the path from `node` to just below its root.
    fn lowest(&mut self, node: usize) -> usize {
        let path: Vec<usize> = std::iter::successors(Some(node), |&inner| self.ancestor[inner]).collect();
        for pair in path[..path.len() - 1].windows(2).rev() {
            let (inner, outer) = (pair[0], pair[1]);
            if self.semi[self.best[outer]] < self.semi[self.best[inner]] {
                self.best[inner] = self.best[outer];
            }
            self.ancestor[inner] = self.ancestor[outer];
        }
        self.best[node]
    }
}
