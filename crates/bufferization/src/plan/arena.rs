//! Packs static buffers into arenas.
//!
//! The buffers of one memory space and one [scope](super::site) start as one arena. An arena is held at its full size
//! from its first buffer to its last, which raises the peak if much other memory is taken in between. It is then *cut*
//! where the most is: the buffers that are live there keep their own allocations, and those before and after are tried
//! again as two arenas.
//!
//! A buffer becomes a view, and its frees go, so all that happens to it must be in sight. [`Slot::of`] has the
//! preconditions.

use hashbrown::HashMap;
use tenbuf_buffers::{Allocation, Group, Hold, Lifetimes, Load, Position, Profile, Span, Timeline, is_container};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Attr, Budget, Builder, DataLayout, Ir, Op, Type};

use super::holds::{Peaks, SpaceHold};
use super::pack::{Item, Packer, live_bytes};
use super::site::{Site, scope_of, widened};

/// A cache line, and the widest vector.
const ARENA_ALIGNMENT: u64 = 64;
/// What `malloc` promises, and so what a buffer without an `alignment` may rely on.
pub(super) const HEAP_ALIGNMENT: u64 = 16;
/// Larger sizes and alignments stay out of arenas, so that offsets cannot overflow.
const MAX_BYTES: u64 = 1 << 36;
/// An arena is left out if its gaps are more than this many percent of what it holds, plus the tolerance.
const MAX_WASTE: u64 = 25;
/// How often an arena is cut at the peak. Such a cut may split off a single buffer, so later ones are in the middle,
/// which bounds the depth.
const CUTS_AT_PEAK: Budget = Budget::new("cuts of an arena at its peak", 24);

/// If cutting leaves more allocations than this, the arena stays whole where the second tolerance allows.
const FEW_ALLOCATIONS: usize = 3;

/// By how many percent an arena may raise the peak.
#[derive(Clone, Copy)]
pub(super) struct Tolerances {
    pub any: u64,
    /// For one that holds all the buffers of its scope.
    pub uncut: u64,
}

/// A buffer that could be a view of an arena.
struct Slot {
    op: Op,
    item: Item,
    /// What it holds as an allocation of its own.
    own: SpaceHold,
}

/// Buffers that are packed together or not at all, because the same ops free them.
struct Unit<'a> {
    slots: Vec<Slot>,
    frees: &'a [Op],
    /// The entry block of their scope, by its position.
    scope: Position,
    span: Span,
    /// The ops of the scope's own region that they are live in. Two arenas of a scope never share one.
    extent: Span,
}

/// The memory of one space.
struct Space {
    /// Where it first occurs, which orders the spaces.
    rank: usize,
    holds: Vec<Hold>,
}

/// Returns how many buffers were put in arenas or moved out of loops.
pub(super) fn pack(
    ir: &mut Ir,
    lifetimes: &Lifetimes,
    peaks: &Peaks,
    packer: &mut Packer,
    tolerances: Tolerances,
) -> u64 {
    let Some(first) = lifetimes.allocations.first() else { return 0 };
    let layout = DataLayout::at(ir, first.op);
    let mut units: Vec<Unit> = lifetimes.groups.iter().filter_map(|it| Unit::of(ir, layout, lifetimes, it)).collect();
    if units.is_empty() {
        return 0;
    }
    let mut spaces = HashMap::<Option<Attr>, Space>::new();
    for (rank, SpaceHold { hold, space }) in peaks.holds(ir, lifetimes).into_iter().enumerate() {
        spaces.entry(space).or_insert(Space { rank, holds: Vec::new() }).holds.push(hold);
    }
    units.sort_by_key(|unit| (spaces[&unit.space()].rank, unit.scope, unit.span.first));
    let mut packed = 0;
    for of_space in units.chunk_by(|left, right| left.space() == right.space()) {
        let mut planner = Planner::new(&lifetimes.timeline, &spaces[&of_space[0].space()].holds, tolerances);
        for of_scope in of_space.chunk_by(|left, right| left.scope == right.scope) {
            packed += planner.plan(ir, of_scope, packer);
        }
    }
    packed
}

impl Slot {
    fn of(ir: &Ir, layout: DataLayout, lifetimes: &Lifetimes, allocation: &Allocation) -> Option<Self> {
        let op = allocation.op;
        let ty = allocation.value.ty(ir);
        // A view could carry neither another allocator's meaning nor a user's attributes.
        if !op.is::<memref::Alloc>(ir) || !op.discardable_attrs(ir).is_empty() {
            return None;
        }
        // If nothing in sight frees it, the code that it is lent to may.
        if allocation.reach.lent && allocation.reach.freed.is_empty() {
            return None;
        }
        // Targets pack such elements several to a byte, and cannot do that for a view of bytes.
        if is_narrower_than_byte(ty.element()) {
            return None;
        }
        // Bytes that hold descriptors would hide the buffers behind them from later passes.
        if is_container(ty) {
            return None;
        }
        let span = lifetimes.span(allocation)?;
        // There is no place for the arena's free after a terminator.
        let last_user = lifetimes.timeline.block_at(span.last).op_around(span.last);
        if last_user.is_some_and(|op| op.has(ir, Trait::Terminator) && op.successors(ir).is_empty()) {
            return None;
        }
        let size = layout.buffer_bytes(ty)?;
        let asked = op.attr(ir, "alignment").and_then(|attr| attr.as_int()).map_or(1, i64::unsigned_abs);
        let natural = layout.element_bytes(ty.element())?.checked_next_power_of_two()?;
        let alignment = asked.max(HEAP_ALIGNMENT).max(natural);
        if size == 0 || size > MAX_BYTES || alignment > MAX_BYTES {
            return None;
        }
        let item = Item { start: span.first, end: span.last + 1, size, alignment };
        Some(Slot { op, item, own: SpaceHold::of(ir, layout, lifetimes, allocation) })
    }

    fn span(&self) -> Span {
        Span { first: self.item.start, last: self.item.end - 1 }
    }
}

/// An `i1` is stored as a byte everywhere.
pub(crate) fn is_narrower_than_byte(element: Type) -> bool {
    element.element().bit_width().is_some_and(|bits| (2..8).contains(&bits))
}

impl<'a> Unit<'a> {
    fn of(ir: &Ir, layout: DataLayout, lifetimes: &Lifetimes, group: &'a Group) -> Option<Self> {
        // Frees that may also free other memory cannot go.
        if group.is_open {
            return None;
        }
        let timeline = &lifetimes.timeline;
        let members = group.members.iter().map(|&it| Slot::of(ir, layout, lifetimes, &lifetimes.allocations[it]));
        let slots: Vec<Slot> = members.collect::<Option<_>>()?;
        let span = slots.iter().map(Slot::span).fold(Span::default(), Span::hull);
        let scope = scope_of(timeline, span.first);
        let is_with_first = |slot: &Slot| {
            scope_of(timeline, slot.item.start).block == scope.block && slot.own.space == slots[0].own.space
        };
        if !slots.iter().all(is_with_first) {
            return None;
        }
        let is_one_block = scope.subtree() == scope.span && !scope.is_cyclic;
        let extent = if is_one_block { widened(timeline, scope, span) } else { scope.subtree() };
        Some(Unit { slots, frees: &group.frees, scope: scope.span.first, span, extent })
    }

    fn space(&self) -> Option<Attr> {
        self.slots[0].own.space
    }
}

/// Units to try as one arena, in order of their starts.
struct Attempt<'a> {
    units: Vec<&'a Unit<'a>>,
    /// How many cuts have led to it.
    cuts: usize,
}

/// Units that are to be one arena.
struct Arena<'t, 'u> {
    units: Vec<&'u Unit<'u>>,
    site: Site<'t>,
    hold: Hold,
}

/// The arenas of one memory space.
struct Planner<'a> {
    timeline: &'a Timeline,
    /// All memory but the buffers that are being decided.
    others: Profile,
    /// What has been added to those while one scope is being cut.
    added: Vec<Hold>,
    /// The peak as it was, if the buffers of unknown size are tiny, and if they are huge.
    peak_if_tiny: Load,
    peak_if_huge: Load,
    tolerances: Tolerances,
}

impl<'a> Planner<'a> {
    fn new(timeline: &'a Timeline, holds: &[Hold], tolerances: Tolerances) -> Self {
        let others = Profile::new(holds);
        let peak = others.peak(timeline.whole());
        let (peak_if_tiny, peak_if_huge) = (peak.if_tiny.load, peak.if_huge.load);
        Planner { timeline, others, added: Vec::new(), peak_if_tiny, peak_if_huge, tolerances }
    }

    /// `units` are those of one scope, in order of their starts. Returns how many buffers changed.
    fn plan(&mut self, ir: &mut Ir, units: &[Unit], packer: &mut Packer) -> u64 {
        for slot in units.iter().flat_map(|unit| &unit.slots) {
            self.others.remove(slot.own.hold);
        }
        let whole = self.arena(units.iter().collect());
        let is_tolerable = self.position_over_limit(whole.hold, self.tolerances.uncut).is_none();
        let mut arenas = self.divide(units);
        let in_arenas: usize = arenas.iter().map(|arena| arena.units.len()).sum();
        if is_tolerable && arenas.len() + units.len() - in_arenas > FEW_ALLOCATIONS {
            self.added.drain(..).for_each(|hold| self.others.remove(hold));
            self.others.add(whole.hold);
            arenas = vec![whole];
        }
        self.added.clear();

        let mut packed = 0;
        for Arena { units, site, hold } in arenas {
            let slots: Vec<&Slot> = units.iter().flat_map(|unit| &unit.slots).collect();
            if self.build(ir, &slots, &site, packer) {
                units.iter().flat_map(|unit| unit.frees).for_each(|&free| ir.erase(free));
                packed += slots.len() as u64;
            } else {
                self.others.remove(hold);
                slots.iter().for_each(|slot| self.others.add(slot.own.hold));
            }
        }
        packed
    }

    fn arena<'u>(&self, units: Vec<&'u Unit<'u>>) -> Arena<'a, 'u> {
        let span = units.iter().map(|unit| unit.span).fold(Span::default(), Span::hull);
        let site = Site::around(self.timeline, span);
        let items: Vec<Item> = units.iter().flat_map(|unit| &unit.slots).map(|slot| slot.item).collect();
        let hold = Hold { span: site.span, load: Load::of(Some(live_bytes(&items))) };
        Arena { units, site, hold }
    }

    /// Cuts `units` into arenas that keep to the tolerance. Those that are in none keep their own allocations.
    fn divide<'u>(&mut self, units: &'u [Unit<'u>]) -> Vec<Arena<'a, 'u>> {
        let mut arenas = Vec::new();
        let mut pending = vec![Attempt { units: units.iter().collect(), cuts: 0 }];
        while let Some(Attempt { units, cuts }) = pending.pop() {
            let arena = self.arena(units);
            if let Some(position) = self.position_over_limit(arena.hold, self.tolerances.any) {
                tracing::trace!(buffers = arena.units.len(), position, "an arena would raise the peak");
                pending.extend(self.cut(Attempt { units: arena.units, cuts }, position));
            } else {
                self.add(arena.hold);
                arenas.push(arena);
            }
        }
        arenas
    }

    fn add(&mut self, hold: Hold) {
        self.others.add(hold);
        self.added.push(hold);
    }

    /// Where `arena` would raise the peak the most, if that is by more than `percent`.
    fn position_over_limit(&self, arena: Hold, percent: u64) -> Option<Position> {
        let slack = Load { bytes: self.peak_if_tiny.bytes.saturating_mul(percent.into()) / 100, unknown: 0 };
        let peak = self.others.peak(arena.span);
        if (peak.if_tiny.load + arena.load).if_unknown_is_tiny() > (self.peak_if_tiny + slack).if_unknown_is_tiny() {
            return Some(peak.if_tiny.position);
        }
        let is_over =
            (peak.if_huge.load + arena.load).if_unknown_is_huge() > (self.peak_if_huge + slack).if_unknown_is_huge();
        is_over.then_some(peak.if_huge.position)
    }

    /// What is left of `attempt` on either side of a cut; the earlier part last, to be tried first.
    fn cut<'u>(&mut self, attempt: Attempt<'u>, peak: Position) -> Vec<Attempt<'u>> {
        let Attempt { units, cuts } = attempt;
        let position = if cuts < CUTS_AT_PEAK.limit() { peak } else { units[units.len() / 2].span.first };
        let count = units.len();
        let mut before = Vec::new();
        let mut after = Vec::new();
        for unit in units {
            if unit.extent.last < position {
                before.push(unit);
            } else if position < unit.extent.first {
                after.push(unit);
            } else {
                self.leave_out(unit);
            }
        }
        debug_assert!(cuts < CUTS_AT_PEAK.limit() || before.len().max(after.len()) < count, "a cut makes progress");
        let parts = [after, before].into_iter().filter(|units| !units.is_empty());
        parts.map(|units| Attempt { units, cuts: cuts + 1 }).collect()
    }

    /// Lets the buffers of `unit` keep their own allocations.
    fn leave_out(&mut self, unit: &Unit) {
        for slot in &unit.slots {
            self.add(slot.own.hold);
        }
    }

    /// Makes the arena and the views, and says whether it did. It does not if that gains nothing.
    fn build(&self, ir: &mut Ir, slots: &[&Slot], site: &Site, packer: &mut Packer) -> bool {
        // One buffer is its own arena.
        if let [only] = slots {
            if site.is_hoisted {
                site.place(ir, self.timeline, only.op);
            }
            return site.is_hoisted;
        }
        let padded = |slot: &&Slot| Item { size: slot.item.size.next_multiple_of(slot.item.alignment), ..slot.item };
        let items: Vec<Item> = slots.iter().map(padded).collect();
        let packing = packer.pack(&items);
        let allowed_waste = packing.bound.saturating_mul(MAX_WASTE.saturating_add(self.tolerances.any)) / 100;
        tracing::trace!(buffers = slots.len(), bytes = packing.size, live = packing.bound, "packed an arena");
        if packing.size - packing.bound > allowed_waste {
            return false;
        }
        let alignment = items.iter().map(|item| item.alignment).fold(ARENA_ALIGNMENT, u64::max);
        let ty = Type::memref(&[packing.size as i64], Type::i8(), None, slots[0].own.space);
        let arena = memref::alloc(&mut Builder::before(ir, slots[0].op), ty, &[], Some(alignment as i64));
        site.place(ir, self.timeline, arena.owner(ir));
        for (slot, offset) in slots.iter().zip(packing.offsets) {
            let b = &mut Builder::before(ir, slot.op);
            let offset = arith::index(b, offset as i64);
            let ty = slot.op.result(b, 0).ty(b);
            let view = memref::View::draft(arena, offset, &[]).returning(ty).value(b);
            b.replace(slot.op, &[view]);
        }
        true
    }
}
