//! Puts temporaries of any size in one pool, at offsets that are computed once. It runs before deallocation.
//!
//! A buffer becomes a view, so all that happens to it must be in sight: [`Member::of`] has the preconditions. Its slot has
//! the bytes of a bound on its sizes. Two kinds of buffer need more than one slot:
//! - one that a loop hands on to later trips has a slot for each argument that may still hold it, and one more. It takes
//!   the first whose address none of those has;
//! - the buffers of a parallel loop have a pool for each of its runs, side by side.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use tenbuf_buffers::{Allocation, Lifetimes, Nesting, Position, Span};
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{Counter, RegionFlow};
use tenbuf_ir::{Attr, Block, Budget, Builder, DataLayout, InsertPoint, Ir, Op, Value};

use super::arena::HEAP_ALIGNMENT;
use super::pack::Packer;
use super::site::scope_of;
use super::stack::{Piece, stack};
use crate::sizes::{Emitter, Leaf, Sizes, Term};

/// How many arguments may hold earlier buffers of one allocation. Each is compared with each slot, on every trip.
const HOLDERS: Budget = Budget::new("arguments that may hold one allocation", 16);

/// Why a buffer cannot be in a pool.
pub(crate) enum Obstacle {
    /// This size has no bound.
    Unbounded(Value),
    /// What follows "because".
    Other(&'static str),
}

/// A buffer that can be a view of a pool.
pub(crate) struct Member {
    pub(super) op: Op,
    pub(super) span: Span,
    /// The bytes of one element.
    element: u64,
    /// A bound for each dynamic size.
    bounds: Vec<Term>,
    alignment: u64,
    /// The arguments that may hold what it made on earlier trips.
    holders: Vec<Value>,
    frees: Vec<Op>,
    /// The entry block of the function or the parallel loop that it is in.
    scope: Block,
}

impl Member {
    pub fn of(ir: &Ir, sizes: &mut Sizes, lifetimes: &Lifetimes, allocation: &Allocation) -> Result<Self, Obstacle> {
        let (op, ty) = (allocation.op, allocation.value.ty(ir));
        let alloc = op.cast::<memref::Alloc>(ir).ok_or(Obstacle::Other("it is not made by memref.alloc"))?;
        if !op.discardable_attrs(ir).is_empty() || !ty.has_identity_layout() {
            return Err(Obstacle::Other("a view could not have its attributes or its layout"));
        }
        // Frees that may also free other memory cannot go.
        let group = &lifetimes.groups[allocation.group];
        if !group.frees.is_empty() && (group.is_open || group.members.len() > 1) {
            return Err(Obstacle::Other("the op that frees it may free other memory too"));
        }
        let element = DataLayout::at(ir, op).element_bytes(ty.element());
        let element = element.ok_or(Obstacle::Other("the size of its elements is not known"))?;
        let (span, holders) = lifetime(ir, lifetimes, allocation)?;
        let mut bounds = Vec::new();
        for &size in alloc.dynamic_sizes(ir) {
            let term = sizes.term(ir, Leaf::Scalar(size));
            bounds.push(sizes.upper_bound(term).ok_or(Obstacle::Unbounded(size))?);
        }
        let asked = op.attr(ir, "alignment").and_then(Attr::as_int).map_or(1, i64::unsigned_abs);
        let alignment = asked.max(HEAP_ALIGNMENT).max(element.next_power_of_two());
        let scope = scope_of(&lifetimes.timeline, lifetimes.timeline.span(op).first).block;
        Ok(Member { op, span, element, bounds, alignment, holders, frees: group.frees.to_vec(), scope })
    }

    pub(super) fn is_carried(&self) -> bool {
        !self.holders.is_empty()
    }

    pub(super) fn has_static_slot(&self, sizes: &Sizes) -> bool {
        self.bounds.iter().all(|&bound| sizes.terms.as_number(bound).is_some())
    }

    /// The bytes of one slot.
    pub(super) fn slot_bytes(&self, ir: &Ir, sizes: &mut Sizes, alignment: u64) -> Term {
        let terms = &mut sizes.terms;
        let fixed = self.op.result(ir, 0).ty(ir).dims().iter().filter(|&&size| size >= 0);
        let fixed = fixed.fold(self.element as i64, |bytes, &size| bytes.saturating_mul(size));
        let start = terms.number(fixed);
        let bytes = self.bounds.iter().fold(start, |bytes, &bound| terms.multiply(bytes, bound));
        // A size may be negative where the program would not have got to its allocation.
        let bytes = terms.natural(bytes);
        if (fixed as u64).is_multiple_of(alignment) { bytes } else { terms.round_up(bytes, alignment as i64) }
    }
}

/// `members` by their memory spaces, in the order in which those occur.
pub(crate) fn by_space(ir: &Ir, members: Vec<Member>) -> Vec<(Option<Attr>, Vec<Member>)> {
    let mut spaces: Vec<(Option<Attr>, Vec<Member>)> = Vec::new();
    for member in members {
        let space = member.op.result(ir, 0).ty(ir).memory_space();
        match spaces.iter_mut().find(|(other, _)| *other == space) {
            Some((_, members)) => members.push(member),
            None => spaces.push((space, vec![member])),
        }
    }
    spaces
}

/// When `allocation` needs its slots, and the arguments that may hold what it made on earlier trips.
fn lifetime(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> Result<(Span, Vec<Value>), Obstacle> {
    let (timeline, reach) = (&lifetimes.timeline, allocation.reach);
    let made = timeline.span(allocation.op);
    let around = || timeline.outwards(timeline.block_at(made.first));
    if reach.returned {
        return Err(Obstacle::Other("it is returned"));
    }
    if reach.kept {
        let runs_once =
            around().all(|node| !node.is_cyclic && (node.nesting == Nesting::Once || timeline.outer(node).is_none()));
        let span = Span { first: made.first, last: timeline.whole().last };
        return runs_once.then(|| (span, Vec::new())).ok_or(Obstacle::Other("it is made in a loop, and may be kept"));
    }
    if !scope_of(timeline, made.first).subtree().covers(reach.named.hull(reach.used)) {
        return Err(Obstacle::Other("it leaves a region that may run on another thread"));
    }
    if let Some(span) = lifetimes.span(allocation) {
        return Ok((span, Vec::new()));
    }
    let holders = lifetimes.earlier_trips(ir, allocation);
    if holders.len() > HOLDERS.limit() || holders.iter().any(|holder| !holder.ty(ir).is_memref()) {
        return Err(Obstacle::Other("too many values may hold what it made on earlier trips"));
    }
    // Round a cycle of blocks it may be held anywhere.
    let is_in_cycle = around().any(|node| node.is_cyclic);
    Ok((if is_in_cycle { scope_of(timeline, made.first).subtree() } else { lifetimes.extent(allocation) }, holders))
}

/// What lies in the pool of one scope.
enum Content {
    Buffer {
        member: Member,
        slot: Term,
    },
    /// The pools of the runs of a parallel loop, and a bound for the number of values of each counter.
    Runs {
        inner: Layout,
        body: Block,
        counters: Vec<(Counter, Term)>,
    },
}

/// Where the buffers of one scope lie.
pub(crate) struct Layout {
    contents: Vec<(Content, Term)>,
    pub bytes: Term,
    pub alignment: u64,
}

impl Layout {
    /// Lays out `members`, which are of one function and one memory space. An error is a parallel op that cannot be.
    pub fn of(
        ir: &Ir,
        sizes: &mut Sizes,
        packer: &mut Packer,
        lifetimes: &Lifetimes,
        members: Vec<Member>,
    ) -> Result<Self, Op> {
        let timeline = &lifetimes.timeline;
        let alignment = members.iter().map(|member| member.alignment).fold(HEAP_ALIGNMENT, u64::max);
        // By their first positions, so that the last has no other inside it. The first is the function's.
        let mut scopes = BTreeMap::<Position, Vec<(Content, Piece)>>::from([(0, Vec::new())]);
        for member in members {
            let slot = member.slot_bytes(ir, sizes, alignment);
            let count = sizes.terms.number(member.holders.len() as i64 + 1);
            let piece = Piece { span: member.span, bytes: sizes.terms.multiply(slot, count) };
            let scope = timeline.node(member.scope).span.first;
            scopes.entry(scope).or_default().push((Content::Buffer { member, slot }, piece));
        }
        loop {
            let (start, contents) = scopes.pop_last().expect("the function's own scope is left");
            let (contents, pieces): (Vec<_>, Vec<_>) = contents.into_iter().unzip();
            let stacking = stack(&mut sizes.terms, packer, &pieces);
            let contents = contents.into_iter().zip(stacking.offsets).collect();
            let inner = Layout { contents, bytes: stacking.bytes, alignment };
            if scopes.is_empty() {
                return Ok(inner);
            }
            let body = timeline.block_at(start).block;
            let op = body.parent(ir).expect("a scope is in an op");
            let counters = bounded_counters(ir, sizes, op).ok_or(op)?;
            let bytes = counters.iter().fold(inner.bytes, |bytes, &(_, count)| sizes.terms.multiply(bytes, count));
            let span = timeline.span(op);
            let outer = scopes.entry(scope_of(timeline, span.first).span.first).or_default();
            outer.push((Content::Runs { inner, body, counters }, Piece { span, bytes }));
        }
    }
}

/// The counters of a parallel loop, each with a bound for its number of values.
fn bounded_counters(ir: &Ir, sizes: &mut Sizes, op: Op) -> Option<Vec<(Counter, Term)>> {
    let mut bounded = Vec::new();
    for counter in op.model::<dyn RegionFlow>(ir)?.counters(ir, op)? {
        let [first, end, step] = [counter.first, counter.end, counter.step].map(|index| sizes.of_mixed(ir, index));
        let length = sizes.terms.subtract(end, first);
        let count = sizes.terms.divide_up(length, step);
        let bound = sizes.upper_bound(count)?;
        bounded.push((counter, sizes.terms.natural(bound)));
    }
    Some(bounded)
}

/// Turns buffers into views of one pool.
pub(crate) struct Placer<'a, F> {
    pub sizes: &'a Sizes,
    pub emitter: &'a mut Emitter<F>,
    /// The op before which terms are computed. It comes before all the buffers, and is none of them.
    pub anchor: Op,
    pub pool: Value,
}

impl<F: FnMut(&mut Builder, Leaf) -> Value> Placer<'_, F> {
    fn value(&mut self, ir: &mut Ir, term: Term) -> Value {
        self.emitter.emit(&mut Builder::before(ir, self.anchor), &self.sizes.terms, term)
    }

    pub fn place(&mut self, ir: &mut Ir, layout: Layout) {
        let mut frees = HashSet::new();
        // Each with where it starts in the pool, unless that is at zero.
        let mut pending = vec![(layout, None)];
        while let Some((layout, base)) = pending.pop() {
            for (content, offset) in layout.contents {
                let offset = self.value(ir, offset);
                let from_base = |b: &mut Builder| base.map_or(offset, |base| arith::addi(b, base, offset));
                match content {
                    Content::Buffer { member, slot } => {
                        let slot = member.is_carried().then(|| self.value(ir, slot));
                        let b = &mut Builder::before(ir, member.op);
                        let first = from_base(b);
                        let start = slot.map_or(first, |slot| free_slot(b, self.pool, first, slot, &member.holders));
                        let (ty, sizes) = (member.op.result(b, 0).ty(b), member.op.operands(b).to_vec());
                        let view = memref::View::draft(self.pool, start, &sizes).returning(ty).value(b);
                        b.replace(member.op, &[view]);
                        member.frees.into_iter().filter(|&free| frees.insert(free)).for_each(|free| ir.erase(free));
                    }
                    Content::Runs { inner, body, counters } => {
                        let stride = self.value(ir, inner.bytes);
                        let counters: Vec<_> =
                            counters.into_iter().map(|(it, count)| (it, self.value(ir, count))).collect();
                        let (at, loc) = (InsertPoint::start(ir, body), counters[0].0.value.loc(ir));
                        let b = &mut Builder::new(ir, at, loc);
                        let run = number_of_run(b, &counters);
                        let (first, skipped) = (from_base(b), arith::muli(b, run, stride));
                        pending.push((inner, Some(arith::addi(b, first, skipped))));
                    }
                }
            }
        }
    }
}

/// The start of the first slot in which none of `holders` lies. They are `bytes` long each, from `first` on.
fn free_slot(b: &mut Builder, pool: Value, first: Value, bytes: Value, holders: &[Value]) -> Value {
    let base = memref::aligned_pointer(b, pool);
    let mut places = Vec::new();
    for &holder in holders {
        let address = memref::aligned_pointer(b, holder);
        places.push(arith::subi(b, address, base));
    }
    let mut starts = vec![first];
    for slot in 0..holders.len() {
        starts.push(arith::addi(b, starts[slot], bytes));
    }
    // If all the others are taken, the last is not.
    let mut chosen = starts.pop().expect("there is a slot");
    for start in starts.into_iter().rev() {
        let mut is_taken = None;
        for &place in &places {
            let distance = arith::subi(b, place, start);
            let is_inside = arith::cmpi(b, Predicate::Ult, distance, bytes);
            is_taken = Some(is_taken.map_or(is_inside, |earlier| arith::ori(b, earlier, is_inside)));
        }
        chosen = arith::select(b, is_taken.expect("there is a holder"), chosen, start);
    }
    chosen
}

/// A number that no other run of a parallel loop has. Each counter comes with a bound for its number of values.
fn number_of_run(b: &mut Builder, counters: &[(Counter, Value)]) -> Value {
    let mut number = arith::index(b, 0);
    for &(counter, count) in counters {
        let (first, step) = (arith::materialize(b, counter.first), arith::materialize(b, counter.step));
        let distance = arith::subi(b, counter.value, first);
        let trip = arith::DivSI::draft(distance, step).value(b);
        let earlier = arith::muli(b, number, count);
        number = arith::addi(b, earlier, trip);
    }
    number
}
