//! The ops of one block, each with the values that it needs.

use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Budget, Ir, Op, Use, Value};

use super::super::usage::{Role, Usage};
use super::Context;
use crate::analysis::has_tensors;

/// How many regions deep the passes look. Each level walks all that is inside it.
const DEPTH: Budget = Budget::new("nested regions that are restructured", 8);

/// With its constants, a fused op may have a few dozen.
const OPERANDS: Budget = Budget::new("operands of an op that is fused", 128);

/// A value that an op, or one inside it, takes from outside.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    /// What it is a view of.
    pub base: Value,
    /// Whether the op needs the contents of a tensor.
    pub is_needed: bool,
    /// Whether the op may write to that tensor.
    pub is_taken: bool,
    /// Its position among the operands; none if an inner op uses it.
    pub position: Option<usize>,
}

pub(super) struct Node {
    pub op: Op,
    pub operands: SmallVec<[Operand; 3]>,
    /// Whether it may run later, or not at all: it has no effect, and the program can see the buffer of none of its tensors.
    pub is_movable: bool,
}

impl Node {
    fn of(ir: &Ir, usage: &Usage, op: Op) -> Node {
        let operand = |slot: Use| {
            let value = slot.get(ir);
            let role = if value.ty(ir).is_tensor() { usage.role(ir, slot) } else { Role::Shape };
            let position = (slot.owner(ir) == op).then(|| slot.position(ir));
            let (is_needed, is_taken) = (role != Role::Shape, role == Role::Take);
            Operand { value, base: usage.base(value), is_needed, is_taken, position }
        };
        let inner = op.walk(ir).skip(1).flat_map(|inner| inner.slots(ir));
        let captured = inner.filter(|slot| !op.contains(ir, slot.get(ir).owner(ir)));
        let operands: SmallVec<[Operand; 3]> = op.slots(ir).chain(captured).map(operand).collect();
        let mut values = operands.iter().map(|operand| operand.value).chain(op.results(ir).iter().copied());
        // A view of a buffer is pure, and yet must come before the buffer's free.
        let shows_buffer = values.any(|value| usage.is_pinned(value) || value.ty(ir).is_memref());
        Node { op, operands, is_movable: !shows_buffer && !op.has(ir, Trait::Terminator) && op.is_pure(ir) }
    }

    /// Whether it has too many operands to look at them all for each of them.
    pub fn is_wide(&self) -> bool {
        self.operands.len() > OPERANDS.limit()
    }

    /// The tensors whose contents it needs.
    pub fn tensors(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| operand.is_needed)
    }
}

pub(super) struct Graph {
    pub block: Block,
    /// In the order of the block. An op is known by its index here, its *place*.
    pub nodes: Vec<Node>,
    places: HashMap<Op, usize>,
}

impl Graph {
    pub fn of(ir: &Ir, usage: &Usage, block: Block) -> Graph {
        let nodes: Vec<Node> = block.ops(ir).map(|op| Node::of(ir, usage, op)).collect();
        let places = nodes.iter().enumerate().map(|(place, node)| (node.op, place)).collect();
        Graph { block, nodes, places }
    }

    pub fn place(&self, op: Op) -> Option<usize> {
        self.places.get(&op).copied()
    }

    /// The place of the op that makes `value`, if that is in this block.
    pub fn maker(&self, ir: &Ir, value: Value) -> Option<usize> {
        self.place(value.defining_op(ir)?)
    }

    /// All places, in order.
    pub fn order(&self) -> Vec<usize> {
        (0..self.nodes.len()).collect()
    }
}

/// The blocks that `op` runs, if they are `depth` regions below a function's own and have tensors.
pub(super) fn inner_blocks(ir: &Ir, op: Op, depth: usize) -> Vec<Block> {
    // The op under a mask must stay alone in its region.
    let is_open = op.model::<dyn RegionFlow>(ir).is_some() && !op.has(ir, Trait::Predicating);
    if depth > DEPTH.limit() || !is_open || op.has(ir, Trait::Isolated) {
        return Vec::new();
    }
    let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    blocks.filter(|block| block.ops(ir).any(|inner| has_tensors(ir, inner))).collect()
}

/// The blocks of the function that may be restructured, each before those inside it.
pub(super) fn all_blocks(ir: &Ir, cx: &Context) -> Vec<Block> {
    let mut found: Vec<(Block, usize)> = cx.function.body(ir).blocks(ir).map(|block| (block, 0)).collect();
    let mut next = 0;
    while let Some(&(block, depth)) = found.get(next) {
        let inner = block.ops(ir).flat_map(|op| inner_blocks(ir, op, depth + 1));
        found.extend(inner.map(|block| (block, depth + 1)));
        next += 1;
    }
    found.into_iter().map(|(block, _)| block).collect()
}
