//! The arena that holds a module: ops, values, blocks and regions, addressed by `u32` handles.
//!
//! Questions are methods of the handle (`op.operands(ir)`); changes are methods of [`Ir`].
//!
//! **Invariant:** a handle is never reused, so a side table cannot mistake a new op for an erased one.
//!
//! **Cost:** every question and change is O(1), or linear in the list that it is given. Erased ops keep
//! their storage until the `Ir` is dropped, so prefer changing an op in place to building it again.
//!
//! **Upstream:** one arena holds all functions. Calls then read their callees with no indirection, and a
//! module of many small functions costs no more than one large function.

mod block;
mod clone;
mod edit;
mod ids;
mod implied;
mod op;
mod order;
mod state;
mod value;
mod walk;

use std::ops::Range;
use std::sync::Arc;

pub use clone::Mapping;
pub use edit::InsertPoint;
pub use ids::{Block, Id, Op, Region, Table, Use, Uses, Value};
use smallvec::SmallVec;
pub use state::OpState;
pub use value::Definition;
pub use walk::Walk;

use crate::text::Resources;
use crate::{Attr, Dict, Loc, OpKind, OpView, Source, Type};

/// A module and everything in it.
#[derive(Clone)]
pub struct Ir {
    ops: Vec<OpData>,
    values: Vec<ValueData>,
    blocks: Vec<BlockData>,
    regions: Vec<RegionData>,
    /// The value in each operand slot; `links` runs parallel to it.
    operands: Vec<Value>,
    links: Vec<Link>,
    /// The first entry of each of these two is empty, and shared by all that have none.
    rare_parts: Vec<RareParts>,
    argument_lists: Vec<Arguments>,
    result_pool: Vec<Value>,
    region_pool: Vec<Region>,
    successor_pool: Vec<Block>,
    /// While a driver listens: the ops that were made or changed, or whose results lost a use.
    journal: Option<Vec<Op>>,
    pub(crate) root: Op,
    source: Arc<Source>,
    /// The `loc(...)` attributes that [`Loc`]s refer to.
    pub(crate) locations: Vec<Attr>,
    /// The locations that the input gave inside regions that are not stored.
    implied_locs: hashbrown::HashMap<Op, Box<[Loc]>>,
    pub(crate) resources: Resources,
    /// The descriptions that it was read with.
    pub(crate) catalog: Option<Arc<dyn crate::registry::Catalog>>,
    /// What those descriptions know of single ops.
    pub(crate) attachment: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

/// A run of entries in one of the pools.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Span {
        let start = u32::try_from(pool.len()).expect("fewer than 2^32 entities");
        pool.extend_from_slice(items);
        Span { start, len: items.len() as u32 }
    }
}

#[derive(Clone)]
struct OpData {
    kind: OpKind,
    attrs: Dict,
    order: u64,
    loc: Loc,
    block: Option<Block>,
    prev: Option<Op>,
    next: Option<Op>,
    operands: Span,
    results: Span,
    /// An index into [`Ir::rare_parts`].
    rare: u32,
}

/// The label of an erased op.
const ERASED: u64 = u64::MAX;

const _: () = assert!(size_of::<OpData>() <= 64, "an op fits a cache line");

/// What most ops do not have.
#[derive(Clone, Copy, Default)]
struct RareParts {
    regions: Span,
    successors: Span,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    definition: Definition,
    position: u32,
    first_use: Option<Use>,
}

/// An operand slot's place in the use list of its value.
#[derive(Clone, Copy)]
struct Link {
    owner: Op,
    prev: Option<Use>,
    next: Option<Use>,
}

#[derive(Clone, Default)]
struct BlockData {
    region: Option<Region>,
    prev: Option<Block>,
    next: Option<Block>,
    first: Option<Op>,
    last: Option<Op>,
    /// An index into [`Ir::argument_lists`].
    arguments: u32,
}

#[derive(Clone, Default)]
struct Arguments {
    values: SmallVec<[Value; 4]>,
    locs: SmallVec<[Loc; 2]>,
}

#[derive(Clone, Default)]
struct RegionData {
    parent: Option<Op>,
    first: Option<Block>,
    last: Option<Block>,
}

impl Default for Ir {
    fn default() -> Self {
        Self::new()
    }
}

impl Ir {
    /// An empty `builtin.module`.
    pub fn new() -> Self {
        Self::with_source(Source::new("<built>", String::new()))
    }

    pub(crate) fn with_source(source: Arc<Source>) -> Self {
        let mut ir = Ir {
            ops: Vec::new(),
            values: Vec::new(),
            blocks: Vec::new(),
            regions: Vec::new(),
            operands: Vec::new(),
            links: Vec::new(),
            rare_parts: vec![RareParts::default()],
            argument_lists: vec![Arguments::default()],
            result_pool: Vec::new(),
            region_pool: Vec::new(),
            successor_pool: Vec::new(),
            journal: None,
            root: Op::from_index(0),
            source,
            locations: Vec::new(),
            implied_locs: Default::default(),
            resources: Resources::default(),
            catalog: None,
            attachment: None,
        };
        ir.root = ir.create(OpState::new(crate::builtin::ModuleOp::kind(), Loc::UNKNOWN));
        ir.add_block(ir.root.region(&ir, 0), &[]);
        ir
    }

    /// Sets aside address space for what a text of so many `lines` usually grows to, which saves copying the arena
    /// each time that it doubles. Pages that stay untouched cost nothing, and a refusal is no error.
    pub(crate) fn reserve(&mut self, lines: usize) {
        let ops = 3 * lines.min(1 << 21);
        let _ = (self.ops.try_reserve(ops), self.values.try_reserve(ops), self.result_pool.try_reserve(ops));
        let _ = (self.operands.try_reserve(2 * ops), self.links.try_reserve(2 * ops));
    }

    /// The outermost op, a `builtin.module`.
    pub fn root(&self) -> Op {
        self.root
    }

    /// The text that this module was read from.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The blobs that `dense_resource` attributes name.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// The same, to [merge](Resources::merge) those of another module.
    pub fn resources_mut(&mut self) -> &mut Resources {
        &mut self.resources
    }

    /// The `loc(...)` that the source gave for `loc`, if any.
    pub fn explicit_location(&self, loc: Loc) -> Option<Attr> {
        self.locations.get((loc.explicit as usize).checked_sub(1)?).copied()
    }

    /// How many ops have ever been made here, erased ones included.
    pub fn ops_made(&self) -> usize {
        self.ops.len()
    }

    /// Starts or stops recording which ops change, and returns whether it was on.
    pub(crate) fn keep_journal(&mut self, keep: bool) -> bool {
        std::mem::replace(&mut self.journal, keep.then(Vec::new)).is_some()
    }

    /// The ops that were placed or changed, or whose results lost a use, since the last call.
    /// There may be repeats and erased ops among them.
    pub(crate) fn drain_journal(&mut self, into: &mut Vec<Op>) {
        if let Some(journal) = &mut self.journal {
            into.append(journal);
        }
    }

    #[inline]
    fn touch(&mut self, op: Op) {
        if let Some(journal) = &mut self.journal {
            journal.push(op);
        }
    }

    #[inline]
    fn op(&self, op: Op) -> &OpData {
        &self.ops[op.index()]
    }

    #[inline]
    fn rare(&self, op: Op) -> RareParts {
        self.rare_parts[self.op(op).rare as usize]
    }

    fn rare_mut(&mut self, op: Op) -> &mut RareParts {
        own_entry(&mut self.rare_parts, &mut self.ops[op.index()].rare)
    }

    #[inline]
    fn arguments(&self, block: Block) -> &Arguments {
        &self.argument_lists[self.blocks[block.index()].arguments as usize]
    }

    fn arguments_mut(&mut self, block: Block) -> &mut Arguments {
        own_entry(&mut self.argument_lists, &mut self.blocks[block.index()].arguments)
    }

    #[inline]
    fn op_mut(&mut self, op: Op) -> &mut OpData {
        &mut self.ops[op.index()]
    }
}

/// The entry at `index`, which is first made a new one if it is the shared one.
fn own_entry<'a, T: Default>(entries: &'a mut Vec<T>, index: &mut u32) -> &'a mut T {
    if *index == 0 {
        *index = entries.len() as u32;
        entries.push(T::default());
    }
    &mut entries[*index as usize]
}
