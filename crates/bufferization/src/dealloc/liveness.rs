//! Which buffers of a region are live where each of its blocks starts.
//!
//! **Cost:** the size of the answer. Each buffer walks back from its uses to its definition. A buffer that would be
//! live through very many blocks may skip them instead, and show up again at a block that every run passes once.

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::{Block, Cfg, Ir, Region};

use super::origins::{Node, Origins};

/// A buffer skips no fewer blocks than this.
const SHORTEST_SKIP: usize = 100;

/// The live buffers of one region, as it was before any rewriting.
#[derive(Default)]
pub(super) struct Liveness {
    live_in: HashMap<Block, Vec<Node>>,
    predecessors: HashMap<Block, usize>,
    skipping: HashSet<Node>,
    arriving: HashMap<Block, Vec<Node>>,
}

impl Liveness {
    /// A use of a node keeps `kept(node)` alive. Only buffers defined directly in `region` are followed.
    /// Only one that `may_skip` does; the blocks between must have no use for its ownership.
    pub fn new(
        ir: &Ir,
        origins: &Origins,
        region: Region,
        kept: impl Fn(Node) -> Option<Node>,
        may_skip: impl Fn(Node) -> bool,
    ) -> Self {
        if region.is_empty(ir) || region.only_block(ir).is_some() {
            return Self::default();
        }
        let cfg = Cfg::new(ir, region);
        let home = |node| origins.value(node).block(ir).filter(|block| block.region(ir) == Some(region));
        let mut uses = Vec::new();
        for node in origins.span(region) {
            let Some(kept) = kept(node).filter(|&kept| home(kept).is_some()) else { continue };
            for user in origins.value(node).users(ir) {
                let outer = user.ancestors(ir).find(|op| op.parent_region(ir) == Some(region));
                uses.extend(outer.and_then(|op| cfg.rank(op.block(ir)?)).map(|rank| (kept, rank)));
            }
        }
        uses.sort_unstable();
        let ranks = |&block| cfg.predecessors(block).iter().filter_map(|&from| cfg.rank(from)).collect();
        let predecessors: Vec<Vec<usize>> = cfg.order().iter().map(ranks).collect();
        let (mut live_in, mut pending) = (vec![Vec::new(); predecessors.len()], Vec::new());
        let (gates, mut skipping, mut arriving) = (gates(ir, &cfg), HashSet::new(), HashMap::<_, Vec<_>>::new());
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (node, last) = uses[uses.len() - 1];
            let defined = home(node).and_then(|block| cfg.rank(block));
            if defined.is_some_and(|rank| rank + SHORTEST_SKIP < last && gates.binary_search(&rank).is_ok())
                && let Some(&gate) = gates.get(gates.partition_point(|&gate| gate < last))
                && may_skip(node)
            {
                skipping.insert(node);
                arriving.entry(cfg.order()[gate]).or_default().push(node);
                continue;
            }
            pending.extend(uses.iter().map(|&(_, rank)| rank));
            while let Some(rank) = pending.pop() {
                if Some(rank) != defined && live_in[rank].last() != Some(&node) {
                    live_in[rank].push(node);
                    pending.extend(&predecessors[rank]);
                }
            }
        }
        Liveness {
            skipping,
            arriving,
            live_in: cfg.order().iter().copied().zip(live_in).collect(),
            predecessors: cfg.order().iter().map(|&block| (block, cfg.predecessors(block).len())).collect(),
        }
    }

    /// The buffers that are live at the start of `block`, in rising order, without its arguments.
    pub fn live_in(&self, block: Block) -> &[Node] {
        self.live_in.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether `node` is left out of all blocks but the one at which it [arrives](Self::arriving), after its last use.
    pub fn skips(&self, node: Node) -> bool {
        self.skipping.contains(&node)
    }

    /// The skipping buffers that die in `block`.
    pub fn arriving(&self, block: Block) -> &[Node] {
        self.arriving.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether only one edge leads to `block`.
    pub fn has_one_way_in(&self, block: Block) -> bool {
        self.predecessors.get(&block) == Some(&1)
    }
}

/// The ranks of the blocks that every run through the region passes exactly once: no edge leads past or back to them.
fn gates(ir: &Ir, cfg: &Cfg) -> Vec<usize> {
    let count = cfg.order().len();
    let mut changes = vec![0isize; count + 1];
    for (from, block) in cfg.order().iter().enumerate() {
        let targets = block.successors(ir).iter().filter_map(|&next| cfg.rank(next));
        for to in targets.chain(block.successors(ir).is_empty().then_some(count)) {
            let (start, end) = if to > from { (from + 1, to) } else { (to, from + 1) };
            changes[start] += 1;
            changes[end] -= 1;
        }
    }
    let mut crossing = 0;
    let is_gate = |&rank: &usize| {
        crossing += changes[rank];
        crossing == 0
    };
    (0..count).filter(is_gate).collect()
}
