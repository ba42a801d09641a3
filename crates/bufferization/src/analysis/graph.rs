//! The part of one function that the analysis looks at: its tensors, their uses, and where each stands.
//!
//! Positions number the ops in program order, regions inside their parents, blocks in reverse post-order.
//! An op reads at one position, writes at the next, then runs its regions, and only then has its results.

use std::ops::{Index, IndexMut, Range};

use smallvec::{SmallVec, smallvec};
use tenbuf_ir::bufferize::{Access, Alias, Bufferizable, InPlace, Relation};
use tenbuf_ir::{Block, Cfg, Op, Region, Table, Use, Value};

use super::cause::Cause;
use super::place::{Extent, Place};

pub(super) type Position = u32;

/// None for an op that stays on tensors.
pub(super) type Model = Option<&'static dyn Bufferizable>;

macro_rules! node_lists {
    ($($id:ident: $list:ident of $node:ty;)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(super) struct $id(pub(super) u32);

        impl $id {
            #[inline]
            pub(super) fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Graph {
            type Output = $node;

            #[inline]
            fn index(&self, id: $id) -> &$node {
                &self.$list[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $node {
                &mut self.$list[id.index()]
            }
        }
    )*};
}

node_lists! {
    OpId: ops of OpNode;
    ValueId: values of ValueNode;
    OperandId: operands of OperandNode;
    EdgeId: edges of Edge;
    BlockId: blocks of BlockNode;
    RegionId: regions of RegionNode;
}

/// An op that has a tensor or a region.
pub(super) struct OpNode {
    pub(super) op: Op,
    pub(super) model: Model,
    pub(super) block: BlockId,
    pub(super) operands: Range<u32>,
    /// It reads at the position before, and has its results at the one after `end`.
    pub(super) write: Position,
    /// The last position of its regions; `write` if it has none.
    pub(super) end: Position,
    pub(super) has_writes: bool,
    pub(super) is_destination_style: bool,
}

/// A tensor, or a memref that is [lent](super::loans) the buffer of one.
pub(super) struct ValueNode {
    pub(super) value: Value,
    pub(super) block: BlockId,
    pub(super) defined_at: Position,
    pub(super) place: Place,
    /// The first of the edges that lead to it.
    pub(super) incoming: Option<EdgeId>,
    /// The latest of its operands.
    pub(super) last_use: Option<OperandId>,
    /// How many parallel regions enclose the outermost op that may have given it its contents.
    pub(super) parallel_depth: u16,
    /// Something reads its contents, directly or through views.
    pub(super) is_needed: bool,
    /// It has no contents to preserve.
    pub(super) is_undefined: bool,
    pub(super) is_writable: bool,
    /// It is a block argument that all runs of a parallel region share.
    pub(super) is_shared: bool,
}

/// A use of a tensor.
pub(super) struct OperandNode {
    pub(super) slot: Use,
    pub(super) op: OpId,
    pub(super) value: ValueId,
    pub(super) previous_use: Option<OperandId>,
    pub(super) edges: Range<u32>,
    /// The part of the buffer that the op touches through it.
    pub(super) extent: Extent,
    pub(super) access: Access,
    pub(super) wish: InPlace,
    /// To copy it could make the program be refused, so no budget limits its decision.
    pub(super) is_worth_any_effort: bool,
    /// It is a destination in the terminator of a parallel region. Nothing could copy it back, so it is in place.
    pub(super) is_publication: bool,
    /// It is the destination of an insertion, which overwrites all of `extent`.
    pub(super) is_insertion: bool,
    /// It is the source of an insertion, and already lies where it is to be put.
    pub(super) is_put_back: bool,
    pub(super) decision: Decision,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decision {
    Open,
    InPlace,
    /// An index into [`Graph::causes`].
    Copy(u32),
}

/// `to` shares the buffer of `from` if that is in place.
pub(super) struct Edge {
    pub(super) from: OperandId,
    pub(super) to: ValueId,
    pub(super) relation: Relation,
    pub(super) definite: bool,
    pub(super) next_incoming: Option<EdgeId>,
}

/// An op that may run its regions later, and is inside no other such.
pub(super) struct Deferring {
    pub(super) op: OpId,
    pub(super) operands_inside: Range<u32>,
}

pub(super) struct BlockNode {
    pub(super) block: Block,
    pub(super) region: RegionId,
    /// Where its arguments are defined.
    pub(super) start: Position,
    pub(super) end: Position,
    /// The end of the last block that can branch back to this one or before; its own end if none can.
    pub(super) cycle_end: Position,
}

pub(super) struct RegionNode {
    /// None for the regions of the function itself.
    pub(super) parent: Option<OpId>,
    pub(super) start: Position,
    pub(super) end: Position,
    pub(super) is_repetitive: bool,
    /// No other region of its op runs before it.
    pub(super) is_alternative: bool,
    pub(super) parallel_depth: u16,
    pub(super) cfg: Option<Box<Cfg>>,
    pub(super) has_cycle: bool,
}

/// Its storage is reused from one function to the next.
#[derive(Default)]
pub(super) struct Graph {
    /// Parents first.
    pub(super) ops: Vec<OpNode>,
    /// The ops that have a tensor, each after those inside it.
    pub(super) post_order: Vec<OpId>,
    pub(super) values: Vec<ValueNode>,
    pub(super) operands: Vec<OperandNode>,
    pub(super) edges: Vec<Edge>,
    pub(super) blocks: Vec<BlockNode>,
    pub(super) regions: Vec<RegionNode>,
    /// Pairs of results that may be one buffer whatever is decided.
    pub(super) shared_results: Vec<(ValueId, ValueId)>,
    pub(super) deferring: Vec<Deferring>,
    pub(super) causes: Vec<Cause>,
    /// These tables span the module and are never cleared, so an entry counts only if its node points back.
    pub(super) value_ids: Table<Value, ValueId>,
    pub(super) operand_ids: Table<Use, OperandId>,
    pub(super) block_ids: Table<Block, BlockId>,
}

impl Graph {
    /// Sets aside address space for a function of so many `ops`, which saves copying the lists as they grow.
    pub(super) fn reserve(&mut self, ops: usize) {
        // It is only a saving, so it may fail.
        let _ = self.ops.try_reserve(ops);
        let _ = self.post_order.try_reserve(ops);
        let _ = self.values.try_reserve(ops);
        let _ = self.operands.try_reserve(2 * ops);
        let _ = self.edges.try_reserve(ops);
    }

    pub(super) fn clear(&mut self) {
        self.ops.clear();
        self.post_order.clear();
        self.values.clear();
        self.operands.clear();
        self.edges.clear();
        self.blocks.clear();
        self.regions.clear();
        self.shared_results.clear();
        self.deferring.clear();
        self.causes.clear();
    }

    #[inline]
    pub(super) fn value_id(&self, value: Value) -> Option<ValueId> {
        Some(self.value_ids[value]).filter(|id| self.values.get(id.0 as usize).is_some_and(|node| node.value == value))
    }

    #[inline]
    pub(super) fn operand_id(&self, slot: Use) -> Option<OperandId> {
        Some(self.operand_ids[slot]).filter(|id| self.operands.get(id.0 as usize).is_some_and(|node| node.slot == slot))
    }

    pub(super) fn region_of(&self, ir: &tenbuf_ir::Ir, region: Region) -> Option<&RegionNode> {
        let entry = region.entry(ir)?;
        let node = self.blocks.get(self.block_ids[entry].0 as usize).filter(|node| node.block == entry)?;
        Some(&self[node.region])
    }

    /// The region that `op` is directly in.
    #[inline]
    pub(super) fn region_around(&self, op: OpId) -> &RegionNode {
        &self[self[self[op].block].region]
    }

    pub(super) fn all_values(&self) -> impl Iterator<Item = ValueId> + use<> {
        (0..self.values.len() as u32).map(ValueId)
    }

    pub(super) fn all_operands(&self) -> impl Iterator<Item = OperandId> + use<> {
        (0..self.operands.len() as u32).map(OperandId)
    }

    pub(super) fn operands_of(&self, op: OpId) -> impl Iterator<Item = OperandId> + use<> {
        self[op].operands.clone().map(OperandId)
    }

    /// The operands that hold `value`, latest first.
    pub(super) fn uses(&self, value: ValueId) -> impl Iterator<Item = OperandId> {
        std::iter::successors(self[value].last_use, |&operand| self[operand].previous_use)
    }

    pub(super) fn outgoing(&self, operand: OperandId) -> &[Edge] {
        let Range { start, end } = self[operand].edges;
        &self.edges[start as usize..end as usize]
    }

    pub(super) fn incoming(&self, value: ValueId) -> impl Iterator<Item = &Edge> + Clone {
        std::iter::successors(self[value].incoming.map(|edge| &self[edge]), |edge| {
            edge.next_incoming.map(|next| &self[next])
        })
    }

    /// Where the op of `operand` writes.
    #[inline]
    pub(super) fn write_position(&self, operand: OperandId) -> Position {
        self[self[operand].op].write
    }

    /// Whether the old contents matter to the op, or to what is made of its aliases.
    pub(super) fn needs_contents(&self, operand: OperandId) -> bool {
        match self[operand].access {
            Access::None => self.outgoing(operand).iter().any(|edge| self[edge.to].is_needed),
            access => access.reads(),
        }
    }

    /// Whether there are old contents, and they matter.
    pub(super) fn keeps_contents(&self, operand: OperandId) -> bool {
        !self[self[operand].value].is_undefined && self.needs_contents(operand)
    }

    /// Why `operand` is copied; none if it is not.
    pub(super) fn cause(&self, operand: OperandId) -> Option<Cause> {
        let Decision::Copy(cause) = self[operand].decision else { return None };
        Some(self.causes[cause as usize])
    }
}

/// Building.
impl Graph {
    /// The node of `value`, made at its first mention. That may come before its definition.
    pub(super) fn value_node(&mut self, value: Value) -> ValueId {
        if let Some(id) = self.value_id(value) {
            return id;
        }
        let id = ValueId(self.values.len() as u32);
        self.value_ids[value] = id;
        self.values.push(ValueNode {
            value,
            block: BlockId(0),
            defined_at: 0,
            place: Place::default(),
            incoming: None,
            last_use: None,
            parallel_depth: 0,
            is_needed: false,
            is_undefined: false,
            is_writable: false,
            is_shared: false,
        });
        id
    }

    /// Adds an edge from `operand`, which has none yet, to each of `aliases`.
    pub(super) fn set_aliases(&mut self, operand: OperandId, aliases: &[Alias]) {
        debug_assert!(self[operand].edges.is_empty(), "the edges of an operand are added together");
        let first = self.edges.len() as u32;
        for &Alias { value, relation, definite, .. } in aliases {
            let to = self.value_node(value);
            let id = EdgeId(self.edges.len() as u32);
            let next_incoming = self[to].incoming.replace(id);
            self.edges.push(Edge { from: operand, to, relation, definite, next_incoming });
        }
        self[operand].edges = first..self.edges.len() as u32;
    }

    /// Marks `value`, and all that it merely aliases, as having contents that are read.
    pub(super) fn mark_needed(&mut self, value: ValueId) {
        let mut pending: SmallVec<[ValueId; 8]> = smallvec![value];
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self[value].is_needed, true) {
                continue;
            }
            // An op that reads has marked its operand itself, and one that only writes needs nothing of it.
            let sources = self.incoming(value).map(|edge| &self[edge.from]);
            pending.extend(sources.filter(|operand| operand.access == Access::None).map(|operand| operand.value));
        }
    }
}
