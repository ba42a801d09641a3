//! Positions for the ops of a function, and one dominator tree over the blocks of all its regions.
//!
//! **Invariant:** the blocks that a block holds or dominates follow it without a gap. Control moves to an earlier
//! position only round a loop: within the span of a looping op, or within one of the cycles of a region.
//!
//! **Cost:** linear to build. A question takes O(log n), or one step per level of region nesting.

use hashbrown::HashMap;
use petgraph::graph::DiGraph;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, RegionFlow};
use tenbuf_ir::{Block, Cfg, Forest, Ir, Op, Region, Table, with_stack};

use crate::{inner_regions, may_run_later};

/// A block has a position before its ops. An op has one, and one more after its regions if it has any.
pub type Position = u32;

/// The positions from `first` to `last`, both included. The default is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The lowest position.
    pub first: Position,
    /// The highest position.
    pub last: Position,
}

impl Default for Span {
    fn default() -> Self {
        Span { first: Position::MAX, last: 0 }
    }
}

impl Span {
    /// One position.
    pub fn at(position: Position) -> Self {
        Span { first: position, last: position }
    }

    /// Whether it holds no position.
    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    /// The least span that covers both.
    pub fn hull(self, other: Span) -> Span {
        Span { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// Whether it holds every position of `other`.
    pub fn covers(self, other: Span) -> bool {
        self.hull(other) == self
    }
}

/// How an op runs its regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// At most once.
    Once,
    /// Any number of times, one after another.
    Loop,
    /// Perhaps on several threads, or in a way that is not known. A function's body is of this kind.
    Apart,
}

impl Nesting {
    fn of(ir: &Ir, op: Op) -> Self {
        match op.model::<dyn RegionFlow>(ir) {
            Some(flow) if !flow.is_parallel(ir, op) && !op.has(ir, Trait::Isolated) => {
                if flow.is_loop(ir, op) {
                    Self::Loop
                } else {
                    Self::Once
                }
            }
            _ => Self::Apart,
        }
    }
}

/// A block, as a node of the tree.
pub struct Node {
    /// The block.
    pub block: Block,
    /// The block's own position, its ops, and all inside them.
    pub span: Span,
    /// How its region is run.
    pub nesting: Nesting,
    /// Whether it can branch back to itself.
    pub is_cyclic: bool,
    /// Whether control can get here.
    pub is_reachable: bool,
    /// Whether it is inside an op with unknown effects, which may run it at any later time.
    pub is_deferred: bool,
    /// The last position of the blocks that it dominates.
    subtree_end: Position,
    /// The highest ancestor that runs exactly as often or, but for branches not taken, would.
    ceiling: usize,
    region: usize,
    ops: Vec<(Position, Op)>,
}

impl Node {
    /// The positions of all that the block holds or dominates.
    pub fn subtree(&self) -> Span {
        Span { first: self.span.first, last: self.subtree_end }
    }

    /// The op of this block that is at or around `position`.
    pub fn op_around(&self, position: Position) -> Option<Op> {
        let index = self.ops.partition_point(|&(first, _)| first <= position).checked_sub(1)?;
        (position <= self.span.last).then(|| self.ops[index].1)
    }
}

struct RegionNode {
    entry: usize,
    /// Ordered, disjoint spans such that each branch to an earlier block lies within one.
    cycles: Vec<Span>,
}

/// The positions of one function.
#[derive(Default)]
pub struct Timeline {
    spans: Table<Op, Span>,
    numbers: Table<Block, usize>,
    /// For each position, the node of the innermost block.
    owners: Vec<u32>,
    nodes: Vec<Node>,
    /// The parent of a node is its immediate dominator or, for an entry block, the block of its op.
    tree: Forest,
    regions: Vec<RegionNode>,
    ops: Vec<Op>,
}

impl Timeline {
    /// Forgets the last function, and numbers `function`, which has a body.
    pub fn number(&mut self, ir: &Ir, function: Function) {
        self.owners.clear();
        self.nodes.clear();
        self.tree.clear();
        self.regions.clear();
        self.ops.clear();
        self.add_region(ir, function.0, function.body(ir), None);
        for index in (1..self.nodes.len()).rev() {
            let parent = self.tree.parent(index as u32).expect("only the function's entry has no parent") as usize;
            self.nodes[parent].subtree_end = self.nodes[parent].subtree_end.max(self.nodes[index].subtree_end);
        }
    }

    /// The ops of the function, in the order of their first positions.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// The positions of `op` and all inside it.
    pub fn span(&self, op: Op) -> Span {
        self.spans[op]
    }

    /// All positions.
    pub fn whole(&self) -> Span {
        self.nodes[0].subtree()
    }

    /// The node of `block`.
    pub fn node(&self, block: Block) -> &Node {
        &self.nodes[self.numbers[block]]
    }

    /// The innermost block at `position`.
    pub fn block_at(&self, position: Position) -> &Node {
        &self.nodes[self.owners[position as usize] as usize]
    }

    /// The entry block of the region of `node`.
    pub fn entry(&self, node: &Node) -> &Node {
        &self.nodes[self.regions[node.region].entry]
    }

    /// The block of the op that holds `node`; none for the function's own blocks.
    pub fn outer(&self, node: &Node) -> Option<&Node> {
        let parent = self.tree.parent(self.regions[node.region].entry as u32)?;
        Some(&self.nodes[parent as usize])
    }

    /// `node`, and the blocks around it from the inside out.
    pub fn outwards<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |inner| self.outer(inner))
    }

    /// The highest block above `node` with no loop, cycle or unknown op between the two.
    pub fn ceiling(&self, node: &Node) -> &Node {
        &self.nodes[node.ceiling]
    }

    /// The lowest block that dominates all of `span`, which is not empty.
    pub fn dominator(&self, span: Span) -> &Node {
        let covers = |node: u32| self.nodes[node as usize].subtree().covers(span);
        &self.nodes[self.tree.lowest(self.owners[span.first as usize], covers) as usize]
    }

    /// Every position that control may pass from `from` until it is done with `uses`, which `from` dominates.
    pub fn stretch(&self, from: Span, uses: Span) -> Span {
        let home = self.block_at(from.first);
        let last = from.hull(uses).last;
        let Some(level) = self.outwards(self.block_at(last)).find(|node| node.region == home.region) else {
            return self.whole();
        };
        // A use inside an op may happen on its last trip, so it lasts to the op's end.
        let span = from.hull(level.op_around(last).map_or(Span::at(last), |op| self.span(op)));
        if level.block == home.block {
            return span;
        }
        // Between blocks, control may go round any cycle that either end lies in.
        let cycles = &self.regions[home.region].cycles;
        let cycle_around = |position| {
            let cycle = cycles.get(cycles.partition_point(|cycle| cycle.last < position));
            cycle.copied().filter(|cycle| cycle.first <= position).unwrap_or_default()
        };
        span.hull(cycle_around(span.first)).hull(cycle_around(span.last))
    }

    fn advance(&mut self, node: usize) -> Position {
        self.owners.push(node as u32);
        self.owners.len() as Position - 1
    }

    fn add_region(&mut self, ir: &Ir, owner: Op, region: Region, outer: Option<usize>) {
        if region.is_empty(ir) {
            return;
        }
        let nesting = Nesting::of(ir, owner);
        let number = self.regions.len();
        let is_deferred = outer.is_some_and(|outer| may_run_later(ir, owner) || self.nodes[outer].is_deferred);
        self.regions.push(RegionNode { entry: self.nodes.len(), cycles: Vec::new() });
        let blocks = layout(ir, region);
        for placed in &blocks {
            let parent = placed.dominator.map(|block| self.numbers[block]).or(outer);
            let index = self.tree.add(parent.map(|parent| parent as u32)) as usize;
            let above = parent.map(|parent| &self.nodes[parent]);
            let can_rise = |above: &&Node| match placed.dominator {
                Some(_) => !placed.is_cyclic && !above.is_cyclic,
                None => nesting == Nesting::Once,
            };
            self.nodes.push(Node {
                block: placed.block,
                span: Span::default(),
                nesting,
                is_cyclic: placed.is_cyclic,
                is_reachable: placed.is_reachable && above.is_none_or(|above| above.is_reachable),
                is_deferred,
                subtree_end: 0,
                ceiling: above.filter(can_rise).map_or(index, |above| above.ceiling),
                region: number,
                ops: Vec::new(),
            });
            self.numbers[placed.block] = index;
            self.add_block(ir, placed.block, index);
        }
        self.regions[number].cycles = self.find_cycles(ir, &blocks);
    }

    fn add_block(&mut self, ir: &Ir, block: Block, index: usize) {
        let start = self.advance(index);
        for op in block.ops(ir) {
            let mut span = Span::at(self.advance(index));
            self.nodes[index].ops.push((span.first, op));
            self.ops.push(op);
            if !inner_regions(ir, op).is_empty() {
                for &region in op.regions(ir) {
                    with_stack(|| self.add_region(ir, op, region, Some(index)));
                }
                span.last = self.advance(index);
            }
            self.spans[op] = span;
        }
        let last = self.owners.len() as Position - 1;
        self.nodes[index].span = Span { first: start, last };
        self.nodes[index].subtree_end = last;
    }

    fn find_cycles(&self, ir: &Ir, blocks: &[Placed]) -> Vec<Span> {
        let mut cycles: Vec<Span> = Vec::new();
        for placed in blocks.iter().filter(|placed| placed.is_reachable) {
            let from = self.node(placed.block).span;
            let targets = placed.block.successors(ir).iter().map(|&next| self.node(next).span.first);
            if let Some(first) = targets.min().filter(|&first| first <= from.first) {
                let mut cycle = Span { first, last: from.last };
                while let Some(earlier) = cycles.pop_if(|earlier| earlier.last >= cycle.first) {
                    cycle = cycle.hull(earlier);
                }
                cycles.push(cycle);
            }
        }
        cycles
    }
}

struct Placed {
    block: Block,
    dominator: Option<Block>,
    is_cyclic: bool,
    is_reachable: bool,
}

/// The blocks in pre-order of the dominator tree, siblings in reverse post-order, and then the unreachable ones.
fn layout(ir: &Ir, region: Region) -> Vec<Placed> {
    if let Some(block) = region.only_block(ir) {
        return vec![Placed {
            block,
            dominator: None,
            is_cyclic: !block.successors(ir).is_empty(),
            is_reachable: true,
        }];
    }
    let cfg = Cfg::new(ir, region);
    let mut graph = DiGraph::<(), ()>::new();
    let mut children = HashMap::<Block, Vec<Block>>::new();
    let mut is_cyclic = vec![false; cfg.order().len()];
    for (rank, &block) in cfg.order().iter().enumerate().rev() {
        is_cyclic[rank] = block.successors(ir).contains(&block);
        let targets = block.successors(ir).iter().filter_map(|&next| cfg.rank(next));
        graph.extend_with_edges(targets.map(|next| (rank as u32, next as u32)));
        if let Some(dominator) = cfg.immediate_dominator(block) {
            children.entry(dominator).or_default().push(block);
        }
    }
    for node in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1).flatten() {
        is_cyclic[node.index()] = true;
    }
    let mut blocks = Vec::new();
    let mut pending = Vec::from_iter(region.entry(ir));
    while let Some(block) = pending.pop() {
        let is_cyclic = cfg.rank(block).is_some_and(|rank| is_cyclic[rank]);
        blocks.push(Placed { block, dominator: cfg.immediate_dominator(block), is_cyclic, is_reachable: true });
        pending.extend(children.remove(&block).unwrap_or_default());
    }
    let unreachable = region.blocks(ir).filter(|&block| cfg.rank(block).is_none());
    let dominator = region.entry(ir);
    blocks.extend(unreachable.map(|block| Placed { block, dominator, is_cyclic: true, is_reachable: false }));
    blocks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tenbuf_dialect_func as _;
    use tenbuf_ir::{ParseOptions, Source};

    use super::*;

    const BLOCKS: usize = 7;

    /// The model: the blocks that control can pass from `start`, if it never enters `avoided`.
    fn reachable(edges: &[Vec<usize>], start: usize, avoided: Option<usize>) -> Vec<bool> {
        let mut is_reached = vec![false; BLOCKS];
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            if Some(block) != avoided && !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(&edges[block]);
            }
        }
        is_reached
    }

    fn function(edges: &[Vec<usize>]) -> Ir {
        let mut text = String::from("func.func @f() {");
        for (block, targets) in edges.iter().enumerate() {
            let targets: Vec<String> = targets.iter().map(|target| format!("^b{target}")).collect();
            let end = if targets.is_empty() {
                "return".into()
            } else {
                format!("\"t.br\"()[{}] : () -> ()", targets.join(","))
            };
            text += &format!("\n^b{block}: {end}");
        }
        let mut options = ParseOptions::default();
        options.allow_unregistered = true;
        Ir::parse(&Source::new("test", text + "}"), &options).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

        #[test]
        fn answers_agree_with_searching_the_graph(
            edges in prop::collection::vec(prop::collection::vec(1..BLOCKS, 0..3), BLOCKS),
        ) {
            let ir = function(&edges);
            let function = Function::all(&ir, ir.root())[0];
            let mut timeline = Timeline::default();
            timeline.number(&ir, function);
            let nodes: Vec<&Node> = function.body(&ir).blocks(&ir).map(|block| timeline.node(block)).collect();
            let runs = reachable(&edges, 0, None);
            for from in (0..BLOCKS).filter(|&block| runs[block]) {
                let is_cyclic = edges[from].iter().any(|&next| reachable(&edges, next, None)[from]);
                prop_assert_eq!(nodes[from].is_cyclic, is_cyclic);
                for to in (0..BLOCKS).filter(|&block| runs[block]) {
                    let dominates = !reachable(&edges, 0, Some(from))[to];
                    prop_assert_eq!(nodes[from].subtree().covers(nodes[to].span), dominates);
                    if !dominates {
                        continue;
                    }
                    prop_assert_eq!(timeline.dominator(nodes[from].span.hull(nodes[to].span)).block, nodes[from].block);
                    // A value of `from` is live in each block from which `to` can be reached without passing `from`.
                    let stretch = timeline.stretch(nodes[from].span, nodes[to].span);
                    for between in (0..BLOCKS).filter(|&it| runs[it] && reachable(&edges, it, Some(from))[to]) {
                        prop_assert!(stretch.covers(nodes[between].span));
                    }
                }
            }
        }
    }
}
