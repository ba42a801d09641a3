//! Blocks and regions: questions about them, and changes to them.

use super::{BlockData, Definition, Id, RegionData};
use crate::{Block, InsertPoint, Ir, Loc, Op, Region, Type, Value};

impl Block {
    /// The arguments.
    #[inline]
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        &ir.arguments(self).values
    }

    /// The argument at `index`.
    pub fn argument(self, ir: &Ir, index: usize) -> Value {
        self.arguments(ir)[index]
    }

    /// The types of the arguments.
    pub fn argument_types(self, ir: &Ir) -> impl ExactSizeIterator<Item = Type> + Clone {
        self.arguments(ir).iter().map(|value| value.ty(ir))
    }

    /// The ops, in order. Collect them first to change the block on the way.
    #[inline]
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(self.first(ir), |op| op.next(ir))
    }

    /// The first op.
    #[inline]
    pub fn first(self, ir: &Ir) -> Option<Op> {
        ir.blocks[self.index()].first
    }

    /// The last op.
    #[inline]
    pub fn last(self, ir: &Ir) -> Option<Op> {
        ir.blocks[self.index()].last
    }

    /// The last op of a block that is known to have one.
    pub fn terminator(self, ir: &Ir) -> Op {
        self.last(ir).expect("the block has a terminator")
    }

    /// The blocks that this one may branch to.
    pub fn successors(self, ir: &Ir) -> &[Block] {
        self.last(ir).map_or(&[], |op| op.successors(ir))
    }

    /// The region that holds the block.
    #[inline]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        ir.blocks[self.index()].region
    }

    /// The op that holds the block.
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.region(ir)?.parent(ir)
    }

    /// Whether this is the first block of its region.
    pub fn is_entry(self, ir: &Ir) -> bool {
        ir.blocks[self.index()].prev.is_none()
    }

    /// The next block in the region.
    pub fn next(self, ir: &Ir) -> Option<Block> {
        ir.blocks[self.index()].next
    }
}

impl Region {
    /// The blocks, in order.
    pub fn blocks(self, ir: &Ir) -> impl Iterator<Item = Block> {
        std::iter::successors(self.entry(ir), |block| block.next(ir))
    }

    /// The first block.
    #[inline]
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        ir.regions[self.index()].first
    }

    /// The block, if there is exactly one.
    pub fn only_block(self, ir: &Ir) -> Option<Block> {
        self.entry(ir).filter(|block| block.next(ir).is_none())
    }

    /// Whether the region has no blocks.
    pub fn is_empty(self, ir: &Ir) -> bool {
        self.entry(ir).is_none()
    }

    /// The arguments of the first block.
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        self.entry(ir).map_or(&[], |block| block.arguments(ir))
    }

    /// The op that holds the region.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        ir.regions[self.index()].parent
    }

    /// Whether `block` lies in this region, at any depth.
    pub fn contains(self, ir: &Ir, block: Block) -> bool {
        std::iter::successors(block.region(ir), |inner| inner.parent(ir)?.parent_region(ir)).any(|outer| outer == self)
    }
}

impl Ir {
    /// An empty region that belongs to no op yet.
    pub fn new_region(&mut self) -> Region {
        self.regions.push(RegionData::default());
        Region::from_index(self.regions.len() - 1)
    }

    /// An empty block that belongs to no region yet.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::from_index(self.blocks.len() - 1)
    }

    /// Appends a new block with these argument types to `region`.
    pub fn add_block(&mut self, region: Region, arguments: &[Type]) -> Block {
        let block = self.new_block();
        let loc = region.parent(self).map_or(Loc::UNKNOWN, |op| op.loc(self));
        for &ty in arguments {
            self.add_argument(block, ty, loc);
        }
        self.append_block(region, block);
        block
    }

    /// Moves `block` to the end of `region`.
    pub fn append_block(&mut self, region: Region, block: Block) {
        self.detach_block(block);
        self.link_block(block, region, self.regions[region.index()].last, None);
    }

    /// Moves `block` to just after `anchor`.
    pub fn move_block_after(&mut self, block: Block, anchor: Block) {
        self.detach_block(block);
        self.link_block(block, anchor.region(self).expect("the anchor is placed"), Some(anchor), anchor.next(self));
    }

    fn link_block(&mut self, block: Block, region: Region, prev: Option<Block>, next: Option<Block>) {
        let data = &mut self.blocks[block.index()];
        (data.region, data.prev, data.next) = (Some(region), prev, next);
        self.join_blocks(region, prev, Some(block));
        self.join_blocks(region, Some(block), next);
    }

    fn detach_block(&mut self, block: Block) {
        let data = &mut self.blocks[block.index()];
        if let (Some(region), prev, next) = (data.region.take(), data.prev.take(), data.next.take()) {
            self.join_blocks(region, prev, next);
        }
    }

    fn join_blocks(&mut self, region: Region, prev: Option<Block>, next: Option<Block>) {
        match prev {
            Some(prev) => self.blocks[prev.index()].next = next,
            None => self.regions[region.index()].first = next,
        }
        match next {
            Some(next) => self.blocks[next.index()].prev = prev,
            None => self.regions[region.index()].last = prev,
        }
    }

    /// Erases `block` and its ops.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(op) = block.last(self) {
            self.erase(op);
        }
        self.detach_block(block);
    }

    /// Moves the ops of `block` to `at`, puts `arguments` in place of its arguments, and erases it.
    pub fn inline_block(&mut self, block: Block, at: InsertPoint, arguments: &[Value]) {
        for (index, &value) in arguments.iter().enumerate() {
            self.replace_uses(block.argument(self, index), value);
        }
        while let Some(op) = block.first(self) {
            self.place(op, at);
        }
        self.detach_block(block);
    }

    /// Appends an argument to `block`.
    pub fn add_argument(&mut self, block: Block, ty: Type, loc: Loc) -> Value {
        let value = self.new_value(ty, Definition::Argument(block), block.arguments(self).len());
        let arguments = self.arguments_mut(block);
        arguments.values.push(value);
        arguments.locs.push(loc);
        value
    }

    /// Keeps only the arguments of `block` at `positions`, in that order. The others must be unused.
    pub fn select_arguments(&mut self, block: Block, positions: &[usize]) {
        let arguments = self.arguments_mut(block);
        arguments.values = positions.iter().map(|&position| arguments.values[position]).collect();
        arguments.locs = positions.iter().map(|&position| arguments.locs[position]).collect();
        for position in 0..positions.len() {
            let value = block.argument(self, position);
            self.values[value.index()].position = position as u32;
        }
    }
}
