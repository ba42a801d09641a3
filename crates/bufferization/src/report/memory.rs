//! Measures each function: which buffers it holds when, its peak, and how often each copy runs.
//!
//! The figures are those of one call on one thread, callees included. At a branch the peak is that of the worse arm,
//! and the copies of all arms count.
//!
//! **Cost:** O(n log n), times the depth of nesting for buffers that leave a region.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Allocation, Calls, Lifetimes, Load, Nesting, Position, Profile, Span, Storage, fits_new_buffer};
use tenbuf_dialect_bufferization::CloneOp;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, RegionFlow};
use tenbuf_ir::{Attr, Block, DataLayout, Ir, Op, Region, Type, Value};

use super::{Amount, Buffer, CopyReport, FunctionReport};
use crate::explain::Found;
use crate::names::result_name;

/// How many views are followed back to a buffer, and how many globals a function lists.
const MAX_VIEWS: usize = 64;
const MAX_GLOBALS: usize = 64;

/// What callers need to know of a function.
struct Summary {
    /// Without the globals.
    peak: Amount,
    copied: Amount,
    /// For each result, the size of the allocation that it is a view of, if that is plain to see.
    results: Vec<Option<u64>>,
    /// What it allocates and neither frees nor returns.
    leaked: Amount,
}

/// How often a block runs in one call of its function.
#[derive(Clone, Copy)]
struct Frequency {
    trips: Option<u64>,
    is_conditional: bool,
}

/// Memory that is held over some positions.
struct Hold {
    span: Span,
    amount: Amount,
}

pub(super) fn measure(ir: &Ir, copies: Vec<Found>) -> Vec<FunctionReport> {
    let mut lifetimes = Lifetimes::default();
    let calls = Calls::new(ir, &mut lifetimes);
    let mut by_function = HashMap::<Option<Function>, Vec<Found>>::new();
    copies.into_iter().for_each(|copy| by_function.entry(Function::around(ir, copy.op)).or_default().push(copy));
    let is_variable = |op: &Op| op.is::<memref::Global>(ir) && op.attr(ir, "constant").is_none();
    let globals: Vec<Op> = ir.root().walk(ir).filter(is_variable).collect();
    let global_bytes = globals.iter().fold(Amount::default(), |sum, &op| sum.plus(Amount::of(global(ir, op).bytes)));
    let (mut summaries, mut reports) = (HashMap::new(), HashMap::new());
    for &function in calls.callees_first() {
        lifetimes.trace(ir, function, &calls);
        let mut meter = Meter::new(ir, &lifetimes, &calls, &summaries);
        meter.add_allocations();
        meter.add_calls();
        meter.add_copies(by_function.remove(&Some(function)).unwrap_or_default());
        meter.add_globals(&globals, global_bytes);
        let (report, summary) = meter.finish(function, global_bytes);
        reports.insert(function, report);
        summaries.insert(function, summary);
    }
    let mut all: Vec<_> = Function::definitions(ir, &[ir.root()]).iter().filter_map(|it| reports.remove(it)).collect();
    all.extend(by_function.remove(&None).map(|copies| outside_functions(ir, copies)));
    all
}

/// The copies that are in no function. Nothing says how often they run.
fn outside_functions(ir: &Ir, copies: Vec<Found>) -> FunctionReport {
    let report = |found: Found| {
        let trips = (found.op.parent(ir) == Some(ir.root())).then_some(1);
        CopyReport { bytes: bytes(ir, found.op, found.ty), trips, is_conditional: false, position: 0, found }
    };
    let copies: Vec<_> = copies.into_iter().map(report).collect();
    let copied = copies.iter().fold(Amount::default(), |sum, copy| sum.plus(copy.total()));
    FunctionReport { peak: Amount::UNKNOWN, length: 1, copied, copies, ..FunctionReport::default() }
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

fn global(ir: &Ir, op: Op) -> Buffer {
    let ty = op.attr(ir, "type").and_then(Attr::as_type);
    let name = format!("@{}", op.symbol_name(ir).map_or("", |name| name.as_str()));
    let (bytes, lifetime) = (ty.and_then(|ty| bytes(ir, op, ty)), Span::default());
    Buffer { name, storage: "global", ty, bytes, instances: Some(1), lifetime, slot: None, loc: op.loc(ir) }
}

/// What `value` is a view of.
fn underlying(ir: &Ir, value: Value) -> Value {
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
    holds: Vec<Hold>,
    leaked: Amount,
    report: FunctionReport,
}

impl<'a> Meter<'a> {
    fn new(ir: &'a Ir, lifetimes: &'a Lifetimes, calls: &'a Calls, summaries: &'a HashMap<Function, Summary>) -> Self {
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
        let (holds, leaked, report) = Default::default();
        Meter { ir, lifetimes, calls, summaries, frequencies, holds, leaked, report }
    }

    fn frequency(&self, op: Op) -> Frequency {
        self.frequencies[&op.block(self.ir).expect("the op is in a function")]
    }

    fn to_end(&self, first: Position) -> Span {
        Span { first, last: self.lifetimes.timeline.whole().last }
    }

    fn buffer(&self, value: Value, storage: &'static str, bytes: Option<u64>, lifetime: Span) -> Buffer {
        let (ir, loc) = (self.ir, value.loc(self.ir));
        let name = result_name(ir, loc, value.position(ir)).filter(|_| storage != "arena");
        let name = name.unwrap_or_else(|| if storage == "arena" { "arena".into() } else { "temporary".into() });
        Buffer { name, storage, ty: Some(value.ty(ir)), bytes, instances: Some(1), lifetime, slot: None, loc }
    }

    fn hold(&mut self, buffer: Buffer) {
        self.holds.push(Hold { span: buffer.lifetime, amount: Amount::of(buffer.bytes).times(buffer.instances) });
        self.report.buffers.push(buffer);
    }

    fn add_allocations(&mut self) {
        let (ir, lifetimes) = (self.ir, self.lifetimes);
        let mut escaping = BTreeMap::<(Position, Op), Vec<(Region, usize)>>::new();
        let is_freed_by_name = |it: &&Allocation| it.value.users(ir).any(|user| user.is::<memref::Dealloc>(ir));
        let outer_members: Vec<Position> = (lifetimes.groups.iter())
            .map(|group| group.members.iter().map(|&it| &lifetimes.allocations[it]).find(|it| !is_freed_by_name(it)))
            .map(|first| first.map_or(Position::MAX, |it| lifetimes.timeline.span(it.op).first))
            .collect();
        for allocation in &lifetimes.allocations {
            let first_hold = self.holds.len();
            match allocation.storage {
                Storage::Heap => self.add_heap(allocation, outer_members[allocation.group]),
                Storage::Stack => self.add_stack(allocation),
                Storage::Callee => self.add_results(allocation),
            }
            for inner in allocation.op.ancestors(ir).take_while(|op| !op.has(ir, Trait::Function)) {
                let is_choice = |op: &Op| op.model::<dyn RegionFlow>(ir).is_some_and(|it| it.is_choice(ir, *op));
                if let Some((choice, region)) = inner.parent(ir).filter(is_choice).zip(inner.parent_region(ir)) {
                    let arms = escaping.entry((lifetimes.timeline.span(choice).last, choice)).or_default();
                    arms.extend((first_hold..self.holds.len()).map(|hold| (region, hold)));
                }
            }
        }
        escaping.into_iter().for_each(|((end, _), holds)| self.keep_heaviest_arm(end, &holds));
    }

    /// Only one arm of a branch runs, so only one arm's buffers are there after it, which is at `end`.
    fn keep_heaviest_arm(&mut self, end: Position, holds: &[(Region, usize)]) {
        let outliving: Vec<_> = holds.iter().filter(|it| self.holds[it.1].span.last >= end).copied().collect();
        let weight =
            |arm: &&[(Region, usize)]| arm.iter().map(|it| u128::from(self.holds[it.1].amount.known)).sum::<u128>();
        let Some(heaviest) = outliving.chunk_by(|a, b| a.0 == b.0).max_by_key(weight).map(|arm| arm[0].0) else {
            return;
        };
        let timeline = &self.lifetimes.timeline;
        let arm_end = |region: Region| region.entry(self.ir).map_or(end, |entry| timeline.node(entry).subtree().last);
        for (region, index) in outliving {
            let (span, amount) = (self.holds[index].span, self.holds[index].amount);
            let inside = Span { last: arm_end(region), ..span };
            if region == heaviest {
                self.holds[index].span.first = end;
                self.holds.push(Hold { span: inside, amount });
            } else {
                self.holds[index].span = inside;
            }
        }
    }

    /// `group_start` is where the first of the allocations that share its frees, and have none of their own, is made.
    fn add_heap(&mut self, allocation: &Allocation, group_start: Position) {
        let (ir, lifetimes, reach) = (self.ir, self.lifetimes, allocation.reach);
        let (at, held) = (lifetimes.timeline.span(allocation.op).first, lifetimes.held(allocation));
        let slots = self.slots(allocation.value);
        let storage = if slots.is_empty() { "heap" } else { "arena" };
        let size = allocated_bytes(ir, allocation.value);
        let mut buffer = self.buffer(allocation.value, storage, size, Span { first: at, last: held.last });
        if reach.freed.is_empty() {
            buffer.instances = self.frequency(allocation.op).trips;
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
                self.holds.push(Hold { span, amount: Amount::of(size) });
            }
        }
        let count = if reach.freed.is_empty() { buffer.instances } else { Some(1) };
        self.holds.push(Hold { span: buffer.lifetime, amount: Amount::of(size).times(count) });
        let arena = self.report.buffers.len();
        self.report.buffers.push(buffer);
        for (view, offset) in slots {
            let at = lifetimes.timeline.span(view.owner(ir));
            let lifetime = lifetimes.timeline.stretch(at, lifetimes.reach(view).used);
            let slot =
                Buffer { slot: Some((arena, offset)), ..self.buffer(view, "slot", bytes_of(ir, view), lifetime) };
            self.report.buffers.push(slot);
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

    /// The views that `buffer` is cut into at fixed offsets, in order, if it is used for nothing else.
    fn slots(&self, buffer: Value) -> Vec<(Value, u64)> {
        let ir = self.ir;
        let slot = |user: Op| {
            let offset = user.cast::<memref::View>(ir)?.byte_shift(ir).constant_int(ir)?;
            Some((user.result(ir, 0), u64::try_from(offset).ok()?))
        };
        let users = buffer.users(ir).filter(|user| !user.is::<memref::Dealloc>(ir));
        let mut slots: Vec<_> = users.map(slot).collect::<Option<_>>().unwrap_or_default();
        slots.sort_unstable_by_key(|(view, _)| self.lifetimes.timeline.span(view.owner(ir)).first);
        slots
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
        let buffer = self.buffer(allocation.value, "stack", allocated_bytes(ir, allocation.value), lifetime);
        self.hold(Buffer { instances, ..buffer });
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
            self.hold(Buffer {
                instances,
                ..self.buffer(result, "result", size, Span { first, last: last.max(first) })
            });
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
            let (peak, copied, leaked) =
                summary.map_or((opaque, opaque, Amount::default()), |it| (it.peak, it.copied, it.leaked));
            self.report.copied = self.report.copied.plus(copied.times(trips));
            let kept = leaked.times(trips);
            self.leaked = self.leaked.plus(kept);
            let earlier = leaked.times(trips.map(|trips| trips.saturating_sub(1)));
            for (storage, amount, lifetime) in
                [("call", peak.plus(earlier), at), ("leak", kept, self.to_end(at.last + 1))]
            {
                if amount != Amount::default() {
                    let (name, bytes, loc) = (format!("@{}", callee.name(ir)), amount.exact(), call.loc(ir));
                    let instances = Some(1);
                    self.report.buffers.push(Buffer {
                        name,
                        storage,
                        ty: None,
                        bytes,
                        instances,
                        lifetime,
                        slot: None,
                        loc,
                    });
                    self.holds.push(Hold { span: lifetime, amount });
                }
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
                self.hold(self.buffer(result, "result", allocated.or_else(|| bytes_of(ir, result)), lifetime));
            }
        }
    }

    fn add_copies(&mut self, copies: Vec<Found>) {
        for found in copies {
            let Frequency { trips, is_conditional } = self.frequency(found.op);
            let position = self.lifetimes.timeline.span(found.op).first;
            let copy = CopyReport { bytes: bytes(self.ir, found.op, found.ty), trips, is_conditional, position, found };
            self.report.copied = self.report.copied.plus(copy.total());
            self.report.copies.push(copy);
        }
    }

    /// The module's variables are there whichever function runs. Many are listed as one.
    fn add_globals(&mut self, globals: &[Op], total: Amount) {
        let (ir, lifetime) = (self.ir, self.lifetimes.timeline.whole());
        let listed = globals.iter().map(|&op| Buffer { lifetime, ..global(ir, op) });
        if globals.len() <= MAX_GLOBALS {
            self.report.buffers.extend(listed);
        } else {
            let name = format!("{} globals", globals.len());
            self.report.buffers.push(Buffer {
                name,
                ty: None,
                bytes: total.exact(),
                lifetime,
                ..global(ir, globals[0])
            });
        }
    }

    fn finish(mut self, function: Function, globals: Amount) -> (FunctionReport, Summary) {
        let (ir, length) = (self.ir, self.lifetimes.timeline.whole().last + 1);
        let load = |amount: Amount| Load { bytes: amount.known.into(), unknown: amount.has_unknown.into() };
        let holds = self.holds.iter().filter(|hold| !hold.span.is_empty() && hold.span.first < length);
        let holds: Vec<_> =
            holds.map(|hold| tenbuf_buffers::Hold { span: hold.span, load: load(hold.amount) }).collect();
        let highest = Profile::new(&holds).peak(self.lifetimes.timeline.whole()).if_tiny;
        let known = |load: Load| u64::try_from(load.bytes).unwrap_or(u64::MAX);
        let has_unknown = self.holds.iter().any(|hold| hold.amount.has_unknown && !hold.span.is_empty());
        let peak = Amount { known: known(highest.load), has_unknown: has_unknown || known(highest.load) == u64::MAX };
        self.report.peak_at = if highest.load == Load::default() { 0 } else { highest.position };
        let steps = tenbuf_buffers::steps(&holds).into_iter().filter(|step| step.position < length);
        self.report.live = steps.map(|step| (step.position, known(step.load).saturating_add(globals.known))).collect();
        let exits: Vec<Op> = function.returns(ir).collect();
        let result = |index| {
            exits.iter().try_fold(0, |most, exit| Some(allocation_behind(ir, exit.operand(ir, index))?.max(most)))
        };
        let results = (0..function.outputs(ir).len()).map(result).collect();
        let summary = Summary { peak, copied: self.report.copied, results, leaked: self.leaked };
        let (name, loc) = (Some(function.name(ir)), function.0.loc(ir));
        (FunctionReport { name, loc, length, peak: peak.plus(globals), ..self.report }, summary)
    }
}

fn product(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    if a == Some(0) || b == Some(0) { Some(0) } else { a?.checked_mul(b?) }
}
