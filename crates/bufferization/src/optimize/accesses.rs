//! Which ops of a block may touch memory that is not the block's own.
//!
//! A buffer is *private* if the block allocates it, and only ops that take any layout and keep nothing use it. No other
//! value is then that memory. Two globals are distinct too. Any other two buffers may overlap.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::may_run_later;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{EffectKind, Indexing};
use tenbuf_ir::{Attr, Block, Budget, Ir, Op, Use, Value};

/// How many views are looked through for a global, and how many regions deep a private buffer may be used.
const DEPTH: Budget = Budget::new("views and regions around a staged buffer", 8);

/// The places in a block at which some memory may be touched.
#[derive(Default)]
struct Places {
    reads: BTreeSet<usize>,
    writes: BTreeSet<usize>,
}

impl Places {
    fn add(&mut self, place: usize, writes: bool) {
        if writes { &mut self.writes } else { &mut self.reads }.insert(place);
    }

    fn first_in(&self, range: RangeInclusive<usize>, only_writes: bool) -> Option<usize> {
        let read = self.reads.range(range.clone()).next().filter(|_| !only_writes);
        self.writes.range(range).next().into_iter().chain(read).min().copied()
    }
}

pub(super) struct Accesses {
    /// The ops of the block. An op's *place* is its index here.
    pub ops: Vec<Op>,
    places: HashMap<Op, usize>,
    private: HashSet<Value>,
    globals: HashMap<Attr, Places>,
    /// The accesses that may be to any memory that is not private, and those together with all to globals.
    unnamed: Places,
    all: Places,
}

/// The name of the global that `buffer` is a view of.
fn global_of(ir: &Ir, buffer: Value) -> Option<Attr> {
    let root = std::iter::successors(Some(buffer), |view| view.view_source(ir)).take(DEPTH.limit()).last()?;
    root.defined_by::<memref::GetGlobal>(ir)?.0.attr(ir, "name")
}

/// Whether the op of `slot` would do the same with a buffer of any layout and alignment there, and keeps nothing of it.
fn is_plain_use(ir: &Ir, slot: Use) -> bool {
    let op = slot.owner(ir);
    let is_access = op.is::<memref::Load>(ir) || op.is::<memref::Dim>(ir) || op.is::<memref::CopyOp>(ir);
    let is_stored_to = op.is::<memref::Store>(ir) && slot.position(ir) == 1;
    (is_access || is_stored_to || op.model::<dyn Indexing>(ir).is_some()) && op.attr(ir, "alignment").is_none()
}

/// Whether the op of `slot` may write to that buffer.
pub(super) fn writes(ir: &Ir, slot: Use) -> bool {
    let op = slot.owner(ir);
    if op.is::<memref::CopyOp>(ir) || op.is::<memref::Store>(ir) {
        return slot.position(ir) == 1;
    }
    op.destinations(ir).index_of(slot).is_some()
}

impl Accesses {
    pub fn of(ir: &Ir, block: Block) -> Self {
        let ops: Vec<Op> = block.ops(ir).collect();
        let places = ops.iter().enumerate().map(|(place, &op)| (op, place)).collect();
        let (private, globals, unnamed, all) = Default::default();
        let mut accesses = Accesses { ops: ops.clone(), places, private, globals, unnamed, all };
        for buffer in ops.iter().filter(|op| op.is::<memref::Alloc>(ir)).map(|op| op.result(ir, 0)) {
            if buffer.uses(ir).all(|slot| is_plain_use(ir, slot) && accesses.place_of(ir, slot).is_some()) {
                accesses.private.insert(buffer);
            }
        }
        for (place, op) in ops.into_iter().enumerate() {
            op.walk(ir).for_each(|inner| accesses.add_op(ir, inner, place));
        }
        accesses
    }

    fn add_op(&mut self, ir: &Ir, op: Op, place: usize) {
        let Some(effects) = op.effects(ir) else { return self.add(ir, None, place, true) };
        for effect in effects {
            let is_new = matches!(effect.kind, EffectKind::Allocate | EffectKind::AllocateOnStack);
            if !is_new && !effect.on.is_some_and(|buffer| self.is_private(buffer)) {
                self.add(ir, effect.on, place, effect.kind != EffectKind::Read);
            }
        }
    }

    /// Records an access to `buffer`, which is not private, or to anything.
    pub fn add(&mut self, ir: &Ir, buffer: Option<Value>, place: usize, writes: bool) {
        self.all.add(place, writes);
        match buffer.and_then(|buffer| global_of(ir, buffer)) {
            Some(name) => self.globals.entry(name).or_default().add(place, writes),
            None => self.unnamed.add(place, writes),
        }
    }

    pub fn is_private(&self, buffer: Value) -> bool {
        self.private.contains(&buffer)
    }

    /// The place of the op that is or holds the user of `slot`; none if that use may come at another time.
    pub fn place_of(&self, ir: &Ir, slot: Use) -> Option<usize> {
        let around = std::iter::successors(Some(slot.owner(ir)), |op| op.parent(ir)).take(DEPTH.limit());
        around.take_while(|&op| !may_run_later(ir, op)).find_map(|op| self.places.get(&op).copied())
    }

    /// Whether `buffer` exists before the op at `place`. It is used at a later one.
    pub fn exists_at(&self, ir: &Ir, buffer: Value, place: usize) -> bool {
        buffer.defining_op(ir).and_then(|op| self.places.get(&op)).is_none_or(|&made_at| made_at < place)
    }

    /// The first place from `first` to `last` at which `buffer`, which is not private, may be touched, or be written.
    pub fn first_touch(&self, ir: &Ir, buffer: Value, [first, last]: [usize; 2], only_writes: bool) -> Option<usize> {
        let suspects = match global_of(ir, buffer) {
            _ if first > last => return None,
            Some(name) => [Some(&self.unnamed), self.globals.get(&name)],
            None => [Some(&self.all), None],
        };
        suspects.into_iter().flatten().filter_map(|places| places.first_in(first..=last, only_writes)).min()
    }
}
