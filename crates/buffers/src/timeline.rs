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
use tenbuf_ir::{Block, Cfg, Ir, Op, Region, Table, with_stack};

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
    /// Its immediate dominator or, for an entry block, the block of its op.
    parent: usize,
    /// An ancestor, chosen so that any other is O(log n) steps away.
    jump: usize,
    depth: usize,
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
    regions: Vec<RegionNode>,
    ops: Vec<Op>,
}

impl Timeline {
    /// Forgets the last function, and numbers `function`, which has a body.
    pub fn number(&mut self, ir: &Ir, function: Function) {
        self.owners.clear();
        self.nodes.clear();
        self.regions.clear();
        self.ops.clear();
        self.add_region(ir, function.0, function.body(ir), None);
        for index in (1..self.nodes.len()).rev() {
            let (parent, end) = (self.nodes[index].parent, self.nodes[index].subtree_end);
            self.nodes[parent].subtree_end = end.max(self.nodes[parent].subtree_end);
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
        (node.region > 0).then(|| &self.nodes[self.entry(node).parent])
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
        let mut node = self.block_at(span.first);
        while !node.subtree().covers(span) {
            let far = &self.nodes[node.jump];
            node = if far.subtree().covers(span) { &self.nodes[node.parent] } else { far };
        }
        node
    }

    /// Every position that control may pass from `from` until it is done with `uses`, which `from` dominates.
    pub fn stretch(&self, from: Span, uses: Span) -> Span {
        let (home, last) = (self.block_at(from.first), from.hull(uses).last);
        let Some(level) = self.outwards(self.block_at(last)).find(|node| node.region == home.region) else {
            return self.whole();
        };
        let span = from.hull(level.op_around(last).map_or(Span::at(last), |op| self.span(op)));
        if level.block == home.block {
            return span;
        }
        let cycles = &self.regions[home.region].cycles;
        let around = |position| {
            let cycle = cycles.get(cycles.partition_point(|cycle| cycle.last < position));
            cycle.copied().filter(|cycle| cycle.first <= position).unwrap_or_default()
        };
        span.hull(around(span.first)).hull(around(span.last))
    }

    fn advance(&mut self, node: usize) -> Position {
        self.owners.push(node as u32);
        self.owners.len() as Position - 1
    }

    fn add_region(&mut self, ir: &Ir, owner: Op, region: Region, outer: Option<usize>) {
        if region.is_empty(ir) {
            return;
        }
        let (nesting, number) = (Nesting::of(ir, owner), self.regions.len());
        let is_unknown = nesting == Nesting::Apart && owner.effects(ir).is_none();
        let is_deferred = outer.is_some_and(|outer| is_unknown || self.nodes[outer].is_deferred);
        self.regions.push(RegionNode { entry: self.nodes.len(), cycles: Vec::new() });
        let blocks = layout(ir, region);
        for placed in &blocks {
            let index = self.nodes.len();
            let parent = placed.dominator.map(|block| self.numbers[block]).or(outer);
            let above = parent.map(|parent| &self.nodes[parent]);
            let jump = above.map_or(0, |above| {
                let far = &self.nodes[above.jump];
                let is_even = above.depth - far.depth == far.depth - self.nodes[far.jump].depth;
                if is_even { far.jump } else { self.numbers[above.block] }
            });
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
                parent: parent.unwrap_or(0),
                jump,
                depth: above.map_or(0, |above| above.depth + 1),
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
            if !op.regions(ir).is_empty() && !op.has(ir, Trait::Function) && !op.has(ir, Trait::SymbolTable) {
                for &region in op.regions(ir) {
                    with_stack(|| self.add_region(ir, op, region, Some(index)));
                }
                span.last = self.advance(index);
            }
            self.spans[op] = span;
        }
        let last = self.owners.len() as Position - 1;
        (self.nodes[index].span, self.nodes[index].subtree_end) = (Span { first: start, last }, last);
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
    let (mut graph, mut children) = (DiGraph::<(), ()>::new(), HashMap::<Block, Vec<Block>>::new());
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
    let (mut blocks, mut pending) = (Vec::new(), Vec::from_iter(region.entry(ir)));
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
