//! Which buffers of a region are live where each of its blocks starts.
//!
//! **Cost:** the size of the answer. Each buffer walks back from its uses to its definition. A buffer that would be
//! live through very many blocks may *skip* them instead: from one *bottleneck*, a block that every run passes exactly
//! once, to the first bottleneck after its last use. It is freed there, which may be a few blocks late.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Origins};
use tenbuf_ir::{Block, Budget, Cfg, Ir, Region};

use super::release::is_new;

/// Through how many blocks a buffer is followed before it may skip them. Below that it is freed where upstream frees it.
const FOLLOWED_BLOCKS: Budget = Budget::new("blocks that a buffer is followed through", 100);

/// How many blocks all such buffers together may be followed through, for each block and each use in their region.
const STEPS_PER_USE: Budget = Budget::new("blocks that far buffers are followed through, for each use", 16);

/// The live buffers of one region, as it was before any rewriting.
#[derive(Default)]
pub(super) struct Liveness {
    live_in: HashMap<Block, Vec<Buffer>>,
    predecessor_counts: HashMap<Block, usize>,
    skipping: HashSet<Buffer>,
    arriving: HashMap<Block, Vec<Buffer>>,
}

/// A block, by its rank in reverse post-order, that keeps a buffer alive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BlockUse {
    buffer: Buffer,
    rank: usize,
}

impl Liveness {
    /// A use of a buffer keeps `kept_alive(buffer)` alive. Only buffers defined directly in `region` are followed.
    /// Only one that `may_skip` does; the blocks between must have no use for its ownership.
    pub fn new(
        ir: &Ir,
        origins: &Origins,
        region: Region,
        kept_alive: impl Fn(Buffer) -> Option<Buffer>,
        may_skip: impl Fn(Buffer) -> bool,
    ) -> Self {
        let mut liveness = Self::default();
        if region.is_empty(ir) || region.only_block(ir).is_some() {
            return liveness;
        }
        let cfg = Cfg::new(ir, region);
        let ranks = |&block| cfg.predecessors(block).iter().filter_map(|&from| cfg.rank(from)).collect();
        let predecessors: Vec<Vec<usize>> = cfg.order().iter().map(ranks).collect();
        let bottlenecks = bottlenecks(ir, &cfg);
        let mut live_in = vec![Vec::new(); predecessors.len()];
        let mut pending = Vec::new();
        // The buffers come in rising order, so each list of `live_in` does, and ends in the present one if it has it.
        for uses in block_uses(ir, origins, region, &cfg, kept_alive).chunk_by(|a, b| a.buffer == b.buffer) {
            let BlockUse { buffer, rank: last_use } = uses[uses.len() - 1];
            let home = origins.value(buffer).block(ir).and_then(|block| cfg.rank(block));
            if let Some(arrival) =
                home.and_then(|home| arrival(&bottlenecks, home, last_use)).filter(|_| may_skip(buffer))
            {
                liveness.skipping.insert(buffer);
                liveness.arriving.entry(cfg.order()[arrival]).or_default().push(buffer);
                continue;
            }
            pending.extend(uses.iter().map(|it| it.rank));
            while let Some(rank) = pending.pop() {
                if Some(rank) != home && live_in[rank].last() != Some(&buffer) {
                    live_in[rank].push(buffer);
                    pending.extend(&predecessors[rank]);
                }
            }
        }
        liveness.live_in = cfg.order().iter().copied().zip(live_in).collect();
        liveness.predecessor_counts = cfg.order().iter().map(|&block| (block, cfg.predecessors(block).len())).collect();
        liveness
    }

    /// The buffers that are live at the start of `block`, in rising order, without its arguments.
    pub fn live_in(&self, block: Block) -> &[Buffer] {
        self.live_in.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether `buffer` is left out of all blocks but the one at which it [arrives](Self::arriving), after its last use.
    pub fn skips(&self, buffer: Buffer) -> bool {
        self.skipping.contains(&buffer)
    }

    /// The skipping buffers that die in `block`.
    pub fn arriving(&self, block: Block) -> &[Buffer] {
        self.arriving.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether only one edge leads to `block`.
    pub fn has_one_way_in(&self, block: Block) -> bool {
        self.predecessor_counts.get(&block) == Some(&1)
    }
}

fn is_far(home: usize, last_use: usize) -> bool {
    home.saturating_add(FOLLOWED_BLOCKS.limit()) < last_use
}

/// The rank to which a buffer could skip, from those of its definition and its last use.
fn arrival(bottlenecks: &[usize], home: usize, last_use: usize) -> Option<usize> {
    let can_skip = is_far(home, last_use) && bottlenecks.binary_search(&home).is_ok();
    bottlenecks.get(bottlenecks.partition_point(|&rank| rank < last_use)).copied().filter(|_| can_skip)
}

/// The new allocations of `region` that live through many blocks and cannot skip them, if they are too many to follow.
pub(super) fn costly_buffers(ir: &Ir, origins: &Origins, region: Region) -> Vec<Buffer> {
    let cfg = Cfg::new(ir, region);
    let bottlenecks = bottlenecks(ir, &cfg);
    let uses =
        block_uses(ir, origins, region, &cfg, |buffer| Some(origins.root(buffer)).filter(|&it| is_new(origins, it)));
    let (mut costly, mut steps) = (Vec::new(), 0);
    for uses in uses.chunk_by(|a, b| a.buffer == b.buffer) {
        let BlockUse { buffer, rank: last_use } = uses[uses.len() - 1];
        let Some(home) = origins.value(buffer).block(ir).and_then(|block| cfg.rank(block)) else { continue };
        if is_far(home, last_use) && !(origins.is_alone(buffer) && arrival(&bottlenecks, home, last_use).is_some()) {
            costly.push(buffer);
            steps += last_use - home;
        }
    }
    if steps > STEPS_PER_USE.limit().saturating_mul(cfg.order().len() + uses.len()) { costly } else { Vec::new() }
}

/// The uses of the buffers that are defined directly in `region`, sorted.
fn block_uses(
    ir: &Ir,
    origins: &Origins,
    region: Region,
    cfg: &Cfg,
    kept_alive: impl Fn(Buffer) -> Option<Buffer>,
) -> Vec<BlockUse> {
    let is_own = |buffer| origins.value(buffer).block(ir).is_some_and(|block| block.region(ir) == Some(region));
    let mut uses = Vec::new();
    for used in origins.inside(region) {
        let Some(buffer) = kept_alive(used).filter(|&buffer| is_own(buffer)) else { continue };
        for user in origins.value(used).users(ir) {
            let outer = user.ancestors(ir).find(|op| op.parent_region(ir) == Some(region));
            uses.extend(outer.and_then(|op| cfg.rank(op.block(ir)?)).map(|rank| BlockUse { buffer, rank }));
        }
    }
    uses.sort_unstable();
    uses
}

/// The ranks of the blocks that every run through the region passes exactly once: no edge leads past or back to them.
fn bottlenecks(ir: &Ir, cfg: &Cfg) -> Vec<usize> {
    let count = cfg.order().len();
    // By how much the number of edges that pass over each rank differs from that of the rank before.
    let mut changes = vec![0isize; count + 1];
    for (from, block) in cfg.order().iter().enumerate() {
        let targets = block.successors(ir).iter().filter_map(|&next| cfg.rank(next));
        // To leave the region is to jump past its end.
        let exit = block.successors(ir).is_empty().then_some(count);
        for to in targets.chain(exit) {
            let passed = if to > from { from + 1..to } else { to..from + 1 };
            changes[passed.start] += 1;
            changes[passed.end] -= 1;
        }
    }
    let mut passing = 0;
    let is_bottleneck = |&rank: &usize| {
        passing += changes[rank];
        passing == 0
    };
    (0..count).filter(is_bottleneck).collect()
}
