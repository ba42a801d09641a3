//! Measures each function: which buffers it holds when, its peak, and how often each copy runs.
//!
//! The figures are those of one call on one thread, callees included. At a branch the peak is that of the worse arm,
//! and the copies of all arms count.
//!
//! **Cost:** O(n log n), times the depth of nesting for buffers that leave a region.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tenbuf_buffers::{Allocation, Calls, Lifetimes, Nesting, Position, Span, fits_new_buffer};
use tenbuf_dialect_bufferization::CloneOp;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{EffectKind, Function, RegionFlow};
use tenbuf_ir::{Attr, Block, DataLayout, Ident, Ir, Loc, Op, Region, Type, Value};

use super::blocks::follow_branches;
use super::dynamic::Dynamic;
use super::figures::Sum;
use super::writers::{Naming, reads};
use super::{Amount, Buffer, CopyCost, CopySite, Footprint, Held, Moment, Size, Storage};
use crate::names::op_name;
use crate::sizes::Term;

/// How many views are followed back to a buffer, and how many globals a function lists.
const MAX_VIEWS: usize = 64;
const MAX_GLOBALS: usize = 64;

/// What callers need to know of a function.
struct Summary {
    /// In each memory space, without the globals.
    peaks: Vec<(Option<Attr>, Size)>,
    copied: Amount,
    /// For each result, the size of the allocation that it is a view of, if that is plain to see.
    results: Vec<Option<u64>>,
    /// For each result, its dynamic sizes.
    result_sizes: Vec<Vec<Option<Term>>>,
    /// What it allocates and neither frees nor returns.
    leaked: Amount,
}

/// How often a block runs in one call of its function.
#[derive(Clone, Copy)]
struct Frequency {
    trips: Option<u64>,
    is_conditional: bool,
}

/// The footprint of each function, and of the `copies` that are in none.
pub(crate) fn measure(ir: &Ir, copies: &[CopySite]) -> Vec<Footprint> {
    let mut lifetimes = Lifetimes::default();
    let calls = Calls::new(ir, &mut lifetimes);
    let mut by_function = HashMap::<Option<Function>, Vec<(usize, CopySite)>>::new();
    for (number, &copy) in copies.iter().enumerate() {
        by_function.entry(Function::around(ir, copy.op)).or_default().push((number, copy));
    }
    let is_variable = |op: &Op| op.is::<memref::Global>(ir) && op.attr(ir, "constant").is_none();
    let globals: Vec<Op> = ir.root().walk(ir).filter(is_variable).collect();
    let globals = listed_globals(ir, &globals);
    let (mut summaries, mut reports, mut dynamic) = (HashMap::new(), HashMap::new(), Dynamic::new(ir));
    for &function in calls.callees_first() {
        lifetimes.trace(ir, function, &calls);
        let mut meter = Meter::new(ir, &lifetimes, &calls, &summaries, &mut dynamic);
        meter.add_workspaces(function);
        meter.add_moments();
        meter.add_allocations(function);
        meter.add_calls();
        meter.add_copies(by_function.remove(&Some(function)).unwrap_or_default());
        let (report, summary) = meter.finish(function, &globals);
        reports.insert(function, report);
        summaries.insert(function, summary);
    }
    let mut all: Vec<_> = Function::definitions(ir, &[ir.root()]).iter().filter_map(|it| reports.remove(it)).collect();
    all.extend(by_function.remove(&None).map(|copies| outside_functions(ir, copies)));
    all
}

/// The copies that are in no function. Nothing says how often they run.
fn outside_functions(ir: &Ir, copies: Vec<(usize, CopySite)>) -> Footprint {
    let report = |(number, copy): (usize, CopySite)| {
        let trips = (copy.op.parent(ir) == Some(ir.root())).then_some(1);
        CopyCost { bytes: bytes(ir, copy.op, copy.ty), term: None, trips, is_conditional: false, position: 0, number }
    };
    Footprint { length: 1, copies: copies.into_iter().map(report).collect(), ..Footprint::default() }
}

/// The size of the elements of a buffer of type `ty` at `op`.
fn bytes(ir: &Ir, op: Op, ty: Type) -> Option<u64> {
    DataLayout::at(ir, op).dense_bytes(ty)
}

fn bytes_of(ir: &Ir, buffer: Value) -> Option<u64> {
    bytes(ir, buffer.owner(ir), buffer.ty(ir))
}

/// The size of the allocation that makes `buffer`, with the gaps of its layout.
fn allocated_bytes(ir: &Ir, buffer: Value) -> Option<u64> {
    // A clone is dense wherever its type leaves that open.
    if buffer.defined_by::<CloneOp>(ir).is_some() && fits_new_buffer(buffer.ty(ir)) {
        return bytes_of(ir, buffer);
    }
    tenbuf_buffers::allocated_bytes(DataLayout::at(ir, buffer.owner(ir)), buffer.ty(ir))
}

impl Buffer {
    /// One of `size` that is held once over its `lifetime`, and has no type.
    fn plain(name: String, storage: Storage, size: Size, lifetime: Span, loc: Loc) -> Self {
        let (held, writers) = ([Held { span: lifetime, count: Some(1) }].into(), SmallVec::new());
        Buffer {
            name,
            storage,
            ty: None,
            space: None,
            size,
            instances: Some(1),
            lifetime,
            held,
            slot: None,
            loc,
            writers,
            callee: None,
        }
    }

    /// The same, of which so many exist at once.
    fn times(self, instances: Option<u64>) -> Self {
        Buffer { instances, held: [Held { span: self.lifetime, count: instances }].into(), ..self }
    }
}

/// The module's variables, with no lifetimes. Many are listed as one for each memory space.
fn listed_globals(ir: &Ir, globals: &[Op]) -> Vec<Buffer> {
    let mut listed: Vec<Buffer> = Vec::new();
    for &op in globals {
        let ty = op.attr(ir, "type").and_then(Attr::as_type);
        let (size, space) = (Size::of(ty.and_then(|ty| bytes(ir, op, ty))), ty.and_then(Type::memory_space));
        let name = format!("@{}", op.symbol_name(ir).map_or("", |name| name.as_str()));
        let own = Buffer { ty, space, ..Buffer::plain(name, Storage::Global, size, Span::default(), op.loc(ir)) };
        match listed.iter_mut().find(|other| globals.len() > MAX_GLOBALS && other.space == space) {
            Some(all) => {
                (all.name, all.ty) = (format!("{} globals", globals.len()), None);
                all.size.amount = all.size.amount.plus(size.amount);
            }
            None => listed.push(own),
        }
    }
    listed
}

/// What `value` is a view of.
pub(super) fn underlying(ir: &Ir, value: Value) -> Value {
    let views = std::iter::successors(Some(value), |view| view.defining_op(ir)?.view_source(ir));
    views.take(MAX_VIEWS).last().unwrap_or(value)
}

/// The size of the allocation that `value` is a view of, if that is in sight.
fn allocation_behind(ir: &Ir, value: Value) -> Option<u64> {
    let buffer = underlying(ir, value);
    buffer.defining_op(ir).filter(|op| op.has(ir, Trait::Allocates(""))).and_then(|_| allocated_bytes(ir, buffer))
}

struct Meter<'a> {
    ir: &'a Ir,
    lifetimes: &'a Lifetimes,
    calls: &'a Calls,
    summaries: &'a HashMap<Function, Summary>,
    frequencies: HashMap<Block, Frequency>,
    dynamic: &'a mut Dynamic,
    leaked: Amount,
    report: Footprint,
}

impl<'a> Meter<'a> {
    fn new(
        ir: &'a Ir,
        lifetimes: &'a Lifetimes,
        calls: &'a Calls,
        summaries: &'a HashMap<Function, Summary>,
        dynamic: &'a mut Dynamic,
    ) -> Self {
        let (timeline, mut frequencies) = (&lifetimes.timeline, HashMap::<Block, Frequency>::new());
        for block in timeline.ops().iter().filter_map(|op| op.block(ir)) {
            if frequencies.contains_key(&block) {
                continue;
            }
            let node = timeline.node(block);
            let mut frequency = Frequency { trips: Some(1), is_conditional: false };
            if let Some((outer, op)) = timeline.outer(node).zip(block.parent(ir)) {
                let (outer, flow) = (frequencies[&outer.block], op.model::<dyn RegionFlow>(ir));
                let runs = flow.and_then(|flow| if flow.is_loop(ir, op) { flow.trip_count(ir, op) } else { Some(1) });
                frequency.trips = product(outer.trips, runs);
                frequency.is_conditional = outer.is_conditional || flow.is_some_and(|flow| flow.is_choice(ir, op));
            }
            frequency.trips = if node.is_reachable { frequency.trips.filter(|_| !node.is_cyclic) } else { Some(0) };
            frequency.is_conditional |= !block.is_entry(ir);
            frequencies.insert(block, frequency);
        }
        let (leaked, report) = Default::default();
        Meter { ir, lifetimes, calls, summaries, frequencies, dynamic, leaked, report }
    }

    fn frequency(&self, op: Op) -> Frequency {
        self.frequencies[&op.block(self.ir).expect("the op is in a function")]
    }

    fn to_end(&self, first: Position) -> Span {
        Span { first, last: self.lifetimes.timeline.whole().last }
    }

    /// The buffer that `value` names, of so many `bytes` if they are static.
    fn buffer(&mut self, value: Value, storage: Storage, bytes: Option<u64>, lifetime: Span) -> Buffer {
        let (ir, ty) = (self.ir, value.ty(self.ir));
        let Naming { name, loc, writers } = match storage.has_slots() {
            true => Naming { name: Some(storage.word().into()), loc: value.loc(ir), writers: SmallVec::new() },
            false => Naming::of(ir, &self.lifetimes.timeline, value),
        };
        let (name, size) = (name.unwrap_or_else(|| "temporary".into()), self.dynamic.size(ir, value, bytes));
        Buffer { ty: Some(ty), space: ty.memory_space(), writers, ..Buffer::plain(name, storage, size, lifetime, loc) }
    }

    fn add_workspaces(&mut self, function: Function) {
        for (argument, size) in self.dynamic.define_added_arguments(self.ir, function) {
            let workspace = self.buffer(argument, Storage::Workspace, None, self.lifetimes.timeline.whole());
            self.add_with_slots(Buffer { size, ..workspace }, self.slots(argument));
        }
    }

    /// Lists the ops that touch memory, and learns the sizes that calls return.
    fn add_moments(&mut self) {
        let (ir, timeline) = (self.ir, &self.lifetimes.timeline);
        for &op in timeline.ops() {
            let callee = self.calls.target(op).filter(|_| op.has(ir, Trait::Call));
            if let Some(summary) = callee.and_then(|callee| self.summaries.get(&callee)) {
                self.dynamic.define_results(ir, op, &summary.result_sizes);
            }
            let is_at_work = |kind| matches!(kind, EffectKind::Read | EffectKind::Write);
            let touches = || op.effects(ir).is_none_or(|effects| effects.iter().any(|effect| is_at_work(effect.kind)));
            if callee.is_some() || (op.operand_types(ir).any(|ty| ty.is_memref()) && touches()) {
                self.report.moments.push(Moment {
                    position: timeline.span(op).first,
                    op: Ident::new(op_name(ir, op)),
                    loc: op.loc(ir),
                    reads: reads(ir, op),
                    callee: callee.map(|callee| callee.name(ir)),
                });
            }
        }
    }

    fn add_allocations(&mut self, function: Function) {
        let (ir, lifetimes) = (self.ir, self.lifetimes);
        let mut heap = HashMap::new();
        let mut escaping = BTreeMap::<(Position, Op), Vec<(Region, usize)>>::new();
        let is_freed_by_name = |it: &&Allocation| it.value.users(ir).any(|user| user.is::<memref::Dealloc>(ir));
        let outer_members: Vec<Position> = (lifetimes.groups.iter())
            .map(|group| group.members.iter().map(|&it| &lifetimes.allocations[it]).find(|it| !is_freed_by_name(it)))
            .map(|first| first.map_or(Position::MAX, |it| lifetimes.timeline.span(it.op).first))
            .collect();
        for allocation in &lifetimes.allocations {
            let first = self.report.buffers.len();
            match allocation.storage {
                tenbuf_buffers::Storage::Heap => self.add_heap(allocation, outer_members[allocation.group]),
                tenbuf_buffers::Storage::Stack => self.add_stack(allocation),
                tenbuf_buffers::Storage::Callee => self.add_results(allocation),
            }
            let is_owned = !allocation.reach.freed.is_empty() && !allocation.reach.kept;
            let is_returned = allocation.reach.returned && self.frequency(allocation.op).trips == Some(1);
            if allocation.storage == tenbuf_buffers::Storage::Heap && (is_owned || is_returned) {
                heap.insert(allocation.value, first);
            }
            for inner in allocation.op.ancestors(ir).take_while(|op| !op.has(ir, Trait::Function)) {
                let is_choice = |op: &Op| op.model::<dyn RegionFlow>(ir).is_some_and(|it| it.is_choice(ir, *op));
                if let Some((choice, region)) = inner.parent(ir).filter(is_choice).zip(inner.parent_region(ir)) {
                    let arms = escaping.entry((lifetimes.timeline.span(choice).last, choice)).or_default();
                    arms.extend((first..self.report.buffers.len()).map(|buffer| (region, buffer)));
                }
            }
        }
        escaping.into_iter().for_each(|((end, _), buffers)| self.keep_heaviest_arm(end, &buffers));
        follow_branches(ir, function, lifetimes, &heap, &mut self.report.buffers);
    }

    /// Only one arm of a branch runs, so only one arm's buffers are there after it, which is at `end`.
    fn keep_heaviest_arm(&mut self, end: Position, members: &[(Region, usize)]) {
        let buffers = &mut self.report.buffers;
        let outliving = |buffer: &Buffer| buffer.held.iter().filter(|held| held.span.last >= end).count() as u128;
        let weight = |arm: &&[(Region, usize)]| {
            let sized = arm.iter().map(|&(_, index)| &buffers[index]).filter(|buffer| buffer.storage != Storage::Slot);
            let unknown = sized.clone().filter(|buffer| buffer.size.amount.has_unknown).map(outliving).sum::<u128>();
            (unknown, sized.map(|buffer| outliving(buffer) * u128::from(buffer.size.amount.known)).sum::<u128>())
        };
        let Some(heaviest) = members.chunk_by(|a, b| a.0 == b.0).max_by_key(weight).map(|arm| arm[0].0) else { return };
        let timeline = &self.lifetimes.timeline;
        for &(region, index) in members {
            let arm_end = region.entry(self.ir).map_or(end, |entry| timeline.node(entry).subtree().last);
            let mut afterwards = SmallVec::<[Held; 1]>::new();
            for held in buffers[index].held.iter_mut().filter(|held| held.span.last >= end) {
                afterwards
                    .extend((region == heaviest).then_some(Held { span: Span { first: end, ..held.span }, ..*held }));
                held.span.last = arm_end;
            }
            buffers[index].held.extend(afterwards);
        }
    }

    /// `group_start` is where the first of the allocations that share its frees, and have none of their own, is made.
    fn add_heap(&mut self, allocation: &Allocation, group_start: Position) {
        let (ir, lifetimes, reach) = (self.ir, self.lifetimes, allocation.reach);
        let (at, held) = (lifetimes.timeline.span(allocation.op).first, lifetimes.held(allocation));
        let slots = self.slots(allocation.value);
        let storage = if slots.is_empty() { Storage::Heap } else { Storage::Arena };
        let size = allocated_bytes(ir, allocation.value);
        let mut buffer = self.buffer(allocation.value, storage, size, Span { first: at, last: held.last });
        if reach.freed.is_empty() {
            buffer = buffer.times(self.frequency(allocation.op).trips);
            let kept = buffer.instances.map(|count| count.saturating_sub(reach.returned.into()));
            self.leaked = self.leaked.plus(Amount::of(size).times(kept));
        } else if let Some(trip) = self.carrying_loop(allocation, held) {
            // A trip makes its buffer while it still has that of the trip before.
            let frees = &lifetimes.groups[allocation.group].frees;
            let next = frees.partition_point(|&free| lifetimes.timeline.span(free).first < trip.first);
            let freed = frees.get(next).map(|&free| lifetimes.timeline.span(free).first).filter(|&it| it <= trip.last);
            let is_first_freed_there = group_start < trip.first && freed.is_some();
            if !is_first_freed_there {
                let span = Span { first: trip.first, last: freed.unwrap_or(trip.last) };
                buffer.instances = Some(if span.last < at { 1 } else { 2 });
                buffer.held.push(Held { span, count: Some(1) });
            }
        }
        self.add_with_slots(buffer, slots);
    }

    fn add_with_slots(&mut self, arena: Buffer, slots: Vec<Op>) {
        let (ir, lifetimes) = (self.ir, self.lifetimes);
        let index = self.report.buffers.len();
        self.report.buffers.push(arena);
        for op in slots {
            let (view, offset) = (op.result(ir, 0), self.dynamic.index(ir, memref::View(op).byte_shift(ir)));
            let lifetime = lifetimes.timeline.stretch(lifetimes.timeline.span(op), lifetimes.reach(view).used);
            let slot = self.buffer(view, Storage::Slot, bytes_of(ir, view), lifetime);
            self.report.buffers.push(Buffer { slot: Some((index, offset)), ..slot });
        }
    }

    /// The innermost loop around `allocation` that hands its buffer from one trip to the next.
    fn carrying_loop(&self, allocation: &Allocation, held: Span) -> Option<Span> {
        let (ir, timeline) = (self.ir, &self.lifetimes.timeline);
        let blocks = timeline.outwards(timeline.node(allocation.op.block(ir)?));
        let mut loops = blocks.filter(|node| node.nesting == Nesting::Loop).filter_map(|node| node.block.parent(ir));
        let repeats =
            |op: Op| op.model::<dyn RegionFlow>(ir).and_then(|it| it.trip_count(ir, op)).is_none_or(|n| n > 1);
        loops.find(|&op| repeats(op)).map(|op| timeline.span(op)).filter(|&span| held.covers(span))
    }

    /// The ops that cut `buffer` into views at offsets, in order, if its contents are used in no other way.
    fn slots(&self, buffer: Value) -> Vec<Op> {
        let ir = self.ir;
        let asks_address =
            |op: Op| op.is::<memref::ExtractAlignedPointerAsIndex>(ir) || op.is::<memref::ExtractStridedMetadata>(ir);
        let mut users: Vec<Op> =
            buffer.users(ir).filter(|&user| !user.is::<memref::Dealloc>(ir) && !asks_address(user)).collect();
        if !users.iter().all(|user| user.is::<memref::View>(ir)) {
            return Vec::new();
        }
        users.sort_unstable_by_key(|&user| self.lifetimes.timeline.span(user).first);
        users
    }

    /// Stack memory piles up until its scope ends.
    fn add_stack(&mut self, allocation: &Allocation) {
        let (ir, op, timeline) = (self.ir, allocation.op, &self.lifetimes.timeline);
        let (at, mut instances) = (timeline.span(op).first, Some(1));
        let mut lifetime = self.to_end(at);
        for node in timeline.outwards(timeline.block_at(at)) {
            instances = instances.filter(|_| !node.is_cyclic);
            let Some(parent) = node.block.parent(ir).filter(|it| !it.has(ir, Trait::Function)) else { break };
            if parent.has(ir, Trait::AllocationScope) {
                lifetime.last = timeline.entry(node).subtree().last;
                break;
            } else if let Some(flow) = parent.model::<dyn RegionFlow>(ir).filter(|it| it.is_loop(ir, parent)) {
                instances = product(instances, flow.trip_count(ir, parent));
            }
        }
        let buffer = self.buffer(allocation.value, Storage::Stack, allocated_bytes(ir, allocation.value), lifetime);
        self.report.buffers.push(buffer.times(instances));
    }

    /// Each result of a call lives from the call's end to its own free.
    fn add_results(&mut self, allocation: &Allocation) {
        let (ir, call, timeline) = (self.ir, allocation.op, &self.lifetimes.timeline);
        let summary = self.calls.target(call).and_then(|callee| self.summaries.get(&callee));
        let (first, held) = (timeline.span(call).last + 1, self.lifetimes.held(allocation));
        for &result in call.results(ir).iter().filter(|it| it.ty(ir).is_memref()) {
            let reach = self.lifetimes.reach(result);
            let size = summary.and_then(|it| it.results[result.position(ir)]).or_else(|| bytes_of(ir, result));
            let is_kept = reach.freed.is_empty() || reach.returned;
            let last = if is_kept {
                timeline.whole().last
            } else {
                held.last.min(timeline.stretch(Span::at(first), reach.freed).last)
            };
            let instances = if reach.freed.is_empty() { self.frequency(call).trips } else { Some(1) };
            if reach.freed.is_empty() {
                let kept = instances.map(|count| count.saturating_sub(reach.returned.into()));
                self.leaked = self.leaked.plus(Amount::of(size).times(kept));
            }
            let buffer = self.buffer(result, Storage::Result, size, Span { first, last: last.max(first) });
            let callee = self.calls.target(call).map(|callee| callee.name(ir));
            self.report.buffers.push(Buffer { callee, ..buffer.times(instances) });
        }
    }

    fn add_calls(&mut self) {
        let (ir, lifetimes) = (self.ir, self.lifetimes);
        let traced: HashSet<Op> = lifetimes.allocations.iter().map(|it| it.op).collect();
        for &call in lifetimes.timeline.ops().iter().filter(|op| op.has(ir, Trait::Call)) {
            let Some(callee) = self.calls.target(call) else { continue };
            let (at, trips) = (lifetimes.timeline.span(call), self.frequency(call).trips);
            let summary = self.summaries.get(&callee);
            if !traced.contains(&call) {
                self.add_untraced_results(call, summary);
            }
            // A callee that has a body but no summary yet calls this function back.
            let opaque = if callee.is_external(ir) { Amount::default() } else { Amount::UNKNOWN };
            let (copied, leaked) = summary.map_or((opaque, Amount::default()), |it| (it.copied, it.leaked));
            self.report.copied_in_calls = self.report.copied_in_calls.plus(copied.times(trips));
            let kept = leaked.times(trips);
            self.leaked = self.leaked.plus(kept);
            let earlier = leaked.times(trips.map(|trips| trips.saturating_sub(1)));

            let unsummarized = [(None, Size { amount: opaque, term: None })];
            let mut parts = Vec::new();
            for &(space, peak) in summary.map_or(&unsummarized[..], |summary| &summary.peaks) {
                let term = peak.term.and_then(|term| self.dynamic.at_call(ir, call, term));
                parts.push((Storage::Call, space, Size { term, ..peak }, at));
            }
            parts.push((Storage::Leak, None, Size { amount: earlier, term: None }, at));
            parts.push((Storage::Leak, None, Size { amount: kept, term: None }, self.to_end(at.last + 1)));
            for (storage, space, size, lifetime) in parts.into_iter().filter(|part| part.2.amount != Amount::default())
            {
                let buffer = Buffer::plain(format!("@{}", callee.name(ir)), storage, size, lifetime, call.loc(ir));
                self.report.buffers.push(Buffer { space, callee: Some(callee.name(ir)), ..buffer });
            }
        }
    }

    /// The results of a callee that may also return memory of others: those that it is seen to allocate, or that are freed.
    fn add_untraced_results(&mut self, call: Op, summary: Option<&Summary>) {
        let (ir, timeline) = (self.ir, &self.lifetimes.timeline);
        let first = timeline.span(call).last + 1;
        for &result in call.results(ir).iter().filter(|it| it.ty(ir).is_memref()) {
            let (reach, allocated) =
                (self.lifetimes.reach(result), summary.and_then(|it| it.results[result.position(ir)]));
            if allocated.is_some() || summary.is_none() || !reach.freed.is_empty() {
                let is_kept = reach.freed.is_empty() || reach.returned;
                let lifetime =
                    if is_kept { self.to_end(first) } else { timeline.stretch(Span::at(first), reach.freed) };
                let buffer = self.buffer(result, Storage::Result, allocated.or_else(|| bytes_of(ir, result)), lifetime);
                let callee = self.calls.target(call).map(|callee| callee.name(ir));
                self.report.buffers.push(Buffer { callee, ..buffer });
            }
        }
    }

    fn add_copies(&mut self, copies: Vec<(usize, CopySite)>) {
        for (number, copy) in copies {
            let Frequency { trips, is_conditional } = self.frequency(copy.op);
            let position = self.lifetimes.timeline.span(copy.op).first;
            let bytes = bytes(self.ir, copy.op, copy.ty);
            let term = self.dynamic.size(self.ir, copy.op.operand(self.ir, 0), bytes).term;
            self.report.copies.push(CopyCost { bytes, term, trips, is_conditional, position, number });
        }
    }

    /// The peak in each memory space.
    fn peaks(&mut self, length: Position) -> Vec<(Option<Attr>, Size)> {
        let mut peaks = Vec::new();
        for space in spaces(&self.report.buffers) {
            let is_counted = |buffer: &&Buffer| {
                buffer.space == space && !matches!(buffer.storage, Storage::Slot | Storage::Workspace)
            };
            let buffers: Vec<&Buffer> = self.report.buffers.iter().filter(is_counted).collect();
            let amount = Sum::of(buffers.iter().map(|&buffer| (buffer, buffer.size.amount)), length).highest().amount;
            peaks.push((
                space,
                Size { amount, term: amount.has_unknown.then(|| self.dynamic.peak(&buffers)).flatten() },
            ));
        }
        peaks
    }

    /// The module's `globals` are there whichever function runs.
    fn finish(mut self, function: Function, globals: &[Buffer]) -> (Footprint, Summary) {
        let (ir, whole) = (self.ir, self.lifetimes.timeline.whole());
        let exits: Vec<Op> = function.returns(ir).collect();
        let result = |index| {
            exits.iter().try_fold(0, |most, exit| Some(allocation_behind(ir, exit.operand(ir, index))?.max(most)))
        };
        let summary = Summary {
            peaks: self.peaks(whole.last + 1),
            copied: self.report.copies.iter().map(CopyCost::total).fold(self.report.copied_in_calls, Amount::plus),
            results: (0..function.outputs(ir).len()).map(result).collect(),
            result_sizes: self.dynamic.result_sizes(ir, function),
            leaked: self.leaked,
        };
        for global in globals {
            let own = Buffer::plain(global.name.clone(), Storage::Global, global.size, whole, global.loc);
            self.report.buffers.push(Buffer { ty: global.ty, space: global.space, ..own });
        }
        self.dynamic.export(ir, &mut self.report);
        let (name, loc, is_public) = (Some(function.name(ir)), function.0.loc(ir), function.is_public(ir));
        (Footprint { name, is_public, loc, length: whole.last + 1, ..self.report }, summary)
    }
}

/// The memory spaces of `buffers`, in the order in which they occur.
pub(crate) fn spaces(buffers: &[Buffer]) -> Vec<Option<Attr>> {
    let mut seen = HashSet::new();
    buffers.iter().map(|buffer| buffer.space).filter(|&space| seen.insert(space)).collect()
}

fn product(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    if a == Some(0) || b == Some(0) { Some(0) } else { a?.checked_mul(b?) }
}
