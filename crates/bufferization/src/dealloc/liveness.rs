//! Which buffers of a region are live where each of its blocks starts.
//!
//! **Cost:** the size of the answer. Each buffer walks back from its uses to its definition.

use hashbrown::HashMap;
use tenbuf_ir::{Block, Cfg, Ir, Region};

use super::origins::{Node, Origins};

/// The live buffers of one region, as it was before any rewriting.
#[derive(Default)]
pub(super) struct Liveness {
    live_in: HashMap<Block, Vec<Node>>,
    predecessors: HashMap<Block, usize>,
}

impl Liveness {
    /// A use of a node keeps `kept(node)` alive. Only buffers defined directly in `region` are followed.
    pub fn new(ir: &Ir, origins: &Origins, region: Region, kept: impl Fn(Node) -> Option<Node>) -> Self {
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
        for (node, rank) in uses {
            let defined = home(node).and_then(|block| cfg.rank(block));
            pending.push(rank);
            while let Some(rank) = pending.pop() {
                if Some(rank) != defined && live_in[rank].last() != Some(&node) {
                    live_in[rank].push(node);
                    pending.extend(&predecessors[rank]);
                }
            }
        }
        Liveness {
            live_in: cfg.order().iter().copied().zip(live_in).collect(),
            predecessors: cfg.order().iter().map(|&block| (block, cfg.predecessors(block).len())).collect(),
        }
    }

    /// The buffers that are live at the start of `block`, in rising order, without its arguments.
    pub fn live_in(&self, block: Block) -> &[Node] {
        self.live_in.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether only one edge leads to `block`.
    pub fn has_one_way_in(&self, block: Block) -> bool {
        self.predecessors.get(&block) == Some(&1)
    }
}
