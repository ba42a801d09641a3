//! Packs static buffers into arenas.
//!
//! The buffers of one memory space and one *scope* (the function, or the body of a parallel loop) start as one arena.
//! An arena is held at its full size from its first buffer to its last, which raises the peak if much other memory is
//! taken in between. It is then cut where the most is: the buffers that are live there keep their own allocations, and
//! those before and after are tried again as two arenas.
//!
//! **Invariant:** an arena is allocated within its scope, so no two threads and no two calls share one.

use hashbrown::HashMap;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Attr, Builder, InsertPoint, Ir, Op, Type};

use super::load::{Hold, Load, Peaks, buffer_bytes, element_bytes};
use super::pack::{Item, Packer, live_bytes};
use super::profile::Profile;
use tenbuf_buffers::{Allocation, Group, Lifetimes, Nesting, Node, Position, Span, Timeline};

const ARENA_ALIGNMENT: u64 = 64;
/// What `malloc` promises, and so what a buffer without an `alignment` may rely on.
const HEAP_ALIGNMENT: u64 = 16;
/// Larger sizes and alignments stay out of arenas, so that offsets cannot overflow.
const MAX_BYTES: u64 = 1 << 36;
/// An arena is left out if its gaps are more than this many percent of what it holds, plus the tolerance.
const MAX_WASTE: u64 = 25;
/// After this many cuts an arena is also cut in the middle, which bounds the work.
const MAX_CUTS: usize = 24;

/// A buffer that could be a view.
struct Buffer {
    op: Op,
    item: Item,
    hold: Hold,
}

/// Buffers that are packed together or not at all, because the same ops free them.
struct Unit<'a> {
    buffers: Vec<Buffer>,
    frees: &'a [Op],
    /// The entry block of their scope, by its position.
    scope: Position,
    span: Span,
    /// The ops of the scope's own region that they are live in. Two arenas of a scope never share one.
    extent: Span,
}

/// Where an arena is allocated and freed.
struct Site<'a> {
    node: &'a Node,
    /// Whether it lasts until the region of `node` is left, rather than to the end of `span` in that block.
    to_exits: bool,
    is_hoisted: bool,
    span: Span,
}

/// Returns how many buffers were put in arenas or moved out of loops.
pub(super) fn pack(ir: &mut Ir, lifetimes: &Lifetimes, peaks: &Peaks, packer: &mut Packer, tolerance: u64) -> u64 {
    let mut units: Vec<Unit> = lifetimes.groups.iter().filter_map(|group| Unit::of(ir, lifetimes, group)).collect();
    if units.is_empty() {
        return 0;
    }
    let holds = peaks.holds(ir, lifetimes);
    let mut spaces = HashMap::<Option<Attr>, (usize, Vec<Hold>)>::new();
    for (index, &hold) in holds.iter().enumerate() {
        spaces.entry(hold.space).or_insert((index, Vec::new())).1.push(hold);
    }
    units.sort_by_key(|unit| (spaces[&unit.space()].0, unit.scope, unit.span.first));
    let mut packed = 0;
    for units in units.chunk_by(|a, b| a.space() == b.space()) {
        let mut planner = Planner::new(&lifetimes.timeline, &spaces[&units[0].space()].1, tolerance);
        for units in units.chunk_by(|a, b| a.scope == b.scope) {
            packed += planner.plan(ir, units, packer);
        }
    }
    packed
}

impl Buffer {
    fn of(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> Option<Self> {
        let (op, ty) = (allocation.op, allocation.value.ty(ir));
        // If nothing in sight frees it, the code that it is lent to may.
        let is_given_away = allocation.reach.lent && allocation.reach.freed.is_empty();
        if !op.is::<memref::Alloc>(ir) || !op.discardable_attrs(ir).is_empty() || is_given_away {
            return None;
        }
        let (span, size) = (lifetimes.span(allocation)?, buffer_bytes(ty)?);
        let last = lifetimes.timeline.block_at(span.last).op_around(span.last);
        let ends_region = last.is_some_and(|op| op.has(ir, Trait::Terminator) && op.successors(ir).is_empty());
        let asked = op.attr(ir, "alignment").and_then(|attr| attr.as_int()).map_or(1, i64::unsigned_abs);
        let alignment = asked.max(HEAP_ALIGNMENT).max(element_bytes(ty.element())?.checked_next_power_of_two()?);
        let item = Item { start: span.first, end: span.last + 1, size, alignment };
        let fits = (1..=MAX_BYTES).contains(&size) && alignment <= MAX_BYTES && !ends_region;
        fits.then(|| Buffer { op, item, hold: Hold::of(ir, lifetimes, allocation) })
    }

    fn span(&self) -> Span {
        Span { first: self.item.start, last: self.item.end - 1 }
    }
}

/// The block around `position` that is directly in its scope.
fn top_level(timeline: &Timeline, position: Position) -> &Node {
    let top = timeline.outwards(timeline.block_at(position)).find(|node| node.nesting == Nesting::Apart);
    top.expect("the function's body is a scope")
}

/// `span` with all of the ops of `node` that it touches.
fn widened(timeline: &Timeline, node: &Node, span: Span) -> Span {
    let ends = [span.first, span.last].into_iter().filter_map(|position| node.op_around(position));
    ends.fold(span, |all, op| all.hull(timeline.span(op)))
}

impl<'a> Unit<'a> {
    fn of(ir: &Ir, lifetimes: &Lifetimes, group: &'a Group) -> Option<Self> {
        let timeline = &lifetimes.timeline;
        let members = group.members.iter().map(|&index| Buffer::of(ir, lifetimes, &lifetimes.allocations[index]));
        let buffers: Vec<Buffer> = members.collect::<Option<_>>().filter(|_| !group.is_open)?;
        let place = |it: &Buffer| (timeline.entry(top_level(timeline, it.item.start)).span.first, it.hold.space);
        let span = buffers.iter().map(Buffer::span).fold(Span::default(), Span::hull);
        let top = timeline.entry(top_level(timeline, span.first));
        let is_one_block = top.subtree() == top.span && !top.is_cyclic;
        let extent = if is_one_block { widened(timeline, top, span) } else { top.subtree() };
        let agree = buffers.iter().all(|buffer| place(buffer) == place(&buffers[0]));
        agree.then_some(Unit { buffers, frees: &group.frees, scope: top.span.first, span, extent })
    }

    fn space(&self) -> Option<Attr> {
        self.buffers[0].hold.space
    }
}

impl<'a> Site<'a> {
    /// The innermost place around `span` that is in no loop of its scope.
    fn around(timeline: &'a Timeline, span: Span) -> Self {
        let (mut node, mut is_hoisted) = (timeline.dominator(span), false);
        for level in timeline.outwards(node) {
            if level.is_cyclic {
                (node, is_hoisted) = (level, true);
            }
            match (level.nesting, timeline.outer(level)) {
                (Nesting::Loop, Some(outer)) => (node, is_hoisted) = (outer, true),
                (Nesting::Apart, _) => break,
                _ => {}
            }
        }
        if !node.is_cyclic && node.span.covers(span) {
            return Site { node, to_exits: false, is_hoisted, span: widened(timeline, node, span) };
        }
        let entry = timeline.entry(node);
        let first = widened(timeline, entry, span).first.min(entry.span.last);
        Site { node: entry, to_exits: true, is_hoisted, span: Span { first, last: entry.subtree().last } }
    }

    /// Puts `allocation` here, with new ops that free it.
    fn hold(&self, ir: &mut Ir, timeline: &Timeline, allocation: Op) {
        let op_at = |position| self.node.op_around(position).expect("a site starts and ends at ops");
        let ends: Vec<InsertPoint> = match self.node.block.region(ir).filter(|_| self.to_exits) {
            Some(region) => {
                let exits =
                    region.blocks(ir).filter(|&it| timeline.node(it).is_reachable && it.successors(ir).is_empty());
                exits.map(|block| InsertPoint::Before(block.terminator(ir))).collect()
            }
            None => vec![InsertPoint::after(ir, op_at(self.span.last))],
        };
        let (buffer, loc) = (allocation.result(ir, 0), allocation.loc(ir));
        ir.place(allocation, InsertPoint::Before(op_at(self.span.first)));
        for end in ends {
            memref::dealloc(&mut Builder::new(ir, end, loc), buffer);
        }
    }
}

/// The arenas of one memory space.
struct Planner<'a> {
    timeline: &'a Timeline,
    /// All memory but the buffers that are being decided.
    others: Profile,
    /// What the load must not exceed.
    limit: Load,
    tolerance: u64,
}

impl<'a> Planner<'a> {
    fn new(timeline: &'a Timeline, holds: &[Hold], tolerance: u64) -> Self {
        let mut others = Profile::new(holds);
        holds.iter().for_each(|hold| others.add(hold.span, hold.load));
        let peak = others.highest(timeline.whole()).map(|(load, _)| load);
        let slack = peak[0].saturating_mul(tolerance.into()) / 100;
        Planner { timeline, others, limit: Load(peak) + Load([slack; 2]), tolerance }
    }

    fn leave_out<'u>(&mut self, units: impl IntoIterator<Item = &'u Unit<'u>>) {
        units.into_iter().flat_map(|unit| &unit.buffers).for_each(|it| self.others.add(it.hold.span, it.hold.load));
    }

    /// `units` are those of one scope, in order of their starts.
    fn plan(&mut self, ir: &mut Ir, units: &[Unit], packer: &mut Packer) -> u64 {
        units.iter().flat_map(|unit| &unit.buffers).for_each(|it| self.others.add(it.hold.span, -it.hold.load));
        let (mut pending, mut packed) = (vec![(Vec::from_iter(units), 0)], 0);
        while let Some((units, cuts)) = pending.pop() {
            let buffers: Vec<&Buffer> = units.iter().flat_map(|unit| &unit.buffers).collect();
            let site = Site::around(self.timeline, units.iter().map(|it| it.span).fold(Span::default(), Span::hull));
            let live = live_bytes(&buffers.iter().map(|buffer| buffer.item).collect::<Vec<_>>());
            let mut highest = self.others.highest(site.span).into_iter().zip(self.limit.0);
            if let Some(((_, worst), _)) = highest.find(|&((load, _), limit)| load + i128::from(live) > limit) {
                let cut = if cuts < MAX_CUTS { worst } else { units[units.len() / 2].span.first };
                let (mut before, mut after) = (Vec::new(), Vec::new());
                for unit in units {
                    match unit.extent {
                        extent if extent.last < cut => before.push(unit),
                        extent if cut < extent.first => after.push(unit),
                        _ => self.leave_out([unit]),
                    }
                }
                pending.extend([after, before].into_iter().filter(|it| !it.is_empty()).map(|it| (it, cuts + 1)));
            } else if self.build(ir, &buffers, &site, packer) {
                units.iter().flat_map(|unit| unit.frees).for_each(|&free| ir.erase(free));
                self.others.add(site.span, Load::bytes(live));
                packed += buffers.len() as u64;
            } else {
                self.leave_out(units);
            }
        }
        packed
    }

    /// Makes the arena and the views, unless that gains nothing.
    fn build(&self, ir: &mut Ir, buffers: &[&Buffer], site: &Site, packer: &mut Packer) -> bool {
        if let [only] = buffers {
            if site.is_hoisted {
                site.hold(ir, self.timeline, only.op);
            }
            return site.is_hoisted;
        }
        let padded = |it: &&Buffer| Item { size: it.item.size.next_multiple_of(it.item.alignment), ..it.item };
        let items: Vec<Item> = buffers.iter().map(padded).collect();
        let packing = packer.pack(&items);
        if packing.size - packing.bound > packing.bound.saturating_mul(MAX_WASTE.saturating_add(self.tolerance)) / 100 {
            return false;
        }
        let alignment = items.iter().map(|item| item.alignment).fold(ARENA_ALIGNMENT, u64::max);
        let ty = Type::memref(&[packing.size as i64], Type::i8(), None, buffers[0].hold.space);
        let arena = memref::alloc(&mut Builder::before(ir, buffers[0].op), ty, &[], Some(alignment as i64));
        site.hold(ir, self.timeline, arena.owner(ir));
        for (buffer, offset) in buffers.iter().zip(packing.offsets) {
            let b = &mut Builder::before(ir, buffer.op);
            let (offset, ty) = (arith::index(b, offset as i64), buffer.op.result(b, 0).ty(b));
            let view = memref::View::draft(arena, offset, &[]).returning(ty).value(b);
            b.replace(buffer.op, &[view]);
        }
        true
    }
}
