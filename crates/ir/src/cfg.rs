//! The control-flow graph of one region: block order, predecessors and dominance.
//!
//! **Cost:** O(e log n) to build (Lengauer and Tarjan, without recursion); every question is O(1).

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::{Block, Ir, Region};

/// The control-flow graph of a region, as it was when this was built.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// The reachable blocks in reverse post-order.
    order: Vec<Block>,
    /// The index of each block in `nodes`.
    indices: HashMap<Block, usize>,
    nodes: Vec<Node>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    predecessors: SmallVec<[Block; 2]>,
    /// The place in `order`, if reachable.
    rank: Option<usize>,
    dominator: Option<Block>,
    /// The block's subtree in a pre-order numbering of the dominator tree.
    subtree: (usize, usize),
}

/// The other ends of a block's edges, by their indices.
type Neighbours = SmallVec<[u32; 4]>;

impl Cfg {
    /// Builds the graph of `region`.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let mut blocks: Vec<Block> = region.blocks(ir).collect();
        let mut indices: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let mut successors = Vec::with_capacity(blocks.len());
        while let Some(&block) = blocks.get(successors.len()) {
            // Until it is verified, a branch may lead to another region.
            let index = |&next: &Block| {
                *indices.entry(next).or_insert_with(|| {
                    blocks.push(next);
                    blocks.len() - 1
                }) as u32
            };
            successors.push(block.successors(ir).iter().map(index).collect::<Neighbours>());
        }
        let mut nodes = vec![Node::default(); blocks.len()];
        let mut predecessors = vec![Neighbours::new(); blocks.len()];
        for (from, targets) in successors.iter().enumerate() {
            for &to in targets {
                nodes[to as usize].predecessors.push(blocks[from]);
                predecessors[to as usize].push(from as u32);
            }
        }

        let search = Search::run(&successors);
        let dominators = search.dominators(&predecessors);
        let mut sizes = vec![1; dominators.len()];
        for node in (1..dominators.len()).rev() {
            sizes[dominators[node]] += sizes[node];
        }
        let mut next_free = vec![0; dominators.len()];
        for (node, &index) in search.found.iter().enumerate() {
            let start = next_free[dominators[node]];
            next_free[dominators[node]] += sizes[node];
            next_free[node] = start + 1;
            nodes[index].subtree = (start, start + sizes[node]);
            nodes[index].dominator = (node > 0).then(|| blocks[search.found[dominators[node]]]);
        }
        for (rank, &index) in search.finished.iter().rev().enumerate() {
            nodes[index].rank = Some(rank);
        }
        Cfg { order: search.finished.iter().rev().map(|&index| blocks[index]).collect(), indices, nodes }
    }

    fn node(&self, block: Block) -> &Node {
        &self.nodes[self.indices[&block]]
    }

    /// The reachable blocks in reverse post-order: each after its dominators, and after all its
    /// predecessors but those on back edges.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`Cfg::order`]; none if it cannot be reached.
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.node(block).rank
    }

    /// The source of each edge into `block`, reachable or not.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.node(block).predecessors
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.node(block).dominator
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.node(dominator), self.node(block));
        inner.rank.is_none() || (outer.subtree.0..outer.subtree.1).contains(&inner.subtree.0)
    }

    /// Whether some reachable block can reach itself.
    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&block| self.predecessors(block).iter().any(|&from| self.rank(from) >= self.rank(block)))
    }
}

/// A depth-first search from the block at index 0. Nodes are numbered in the order that it finds them.
#[derive(Default)]
struct Search {
    /// The index of each node's block, and the node of each index.
    found: Vec<usize>,
    numbers: Vec<Option<usize>>,
    parents: Vec<usize>,
    /// The indices in post-order.
    finished: Vec<usize>,
}

impl Search {
    fn run(successors: &[Neighbours]) -> Self {
        let mut search = Search { numbers: vec![None; successors.len()], ..Search::default() };
        let mut path: Vec<(usize, &[u32])> = Vec::new();
        let mut next = (!successors.is_empty()).then_some(0);
        loop {
            if let Some(index) = next.take().filter(|&index| search.numbers[index].is_none()) {
                search.numbers[index] = Some(search.found.len());
                search.parents.push(path.last().map_or(0, |&(node, _)| node));
                path.push((search.found.len(), &successors[index]));
                search.found.push(index);
            }
            let Some((node, left)) = path.last_mut() else { return search };
            // Last successor first, so that the first comes first in reverse post-order.
            next = left.split_off_last().map(|&index| index as usize);
            if next.is_none() {
                search.finished.push(search.found[*node]);
                path.pop();
            }
        }
    }

    /// The immediate dominator of each node.
    fn dominators(&self, predecessors: &[Neighbours]) -> Vec<usize> {
        let count = self.found.len();
        let mut forest = Forest { ancestor: vec![None; count], best: (0..count).collect(), semi: (0..count).collect() };
        let (mut dominators, mut waiting) = (vec![0; count], vec![SmallVec::<[usize; 2]>::new(); count]);
        for node in (1..count).rev() {
            for from in predecessors[self.found[node]].iter().filter_map(|&index| self.numbers[index as usize]) {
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
        let path: SmallVec<[usize; 16]> = std::iter::successors(Some(node), |&inner| self.ancestor[inner]).collect();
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
