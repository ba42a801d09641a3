//! What is held in a function with several blocks, where the positions between an allocation and its last free may belong to
//! paths that never have it.
//!
//! - A buffer is gone in all that a free of it dominates.
//! - Beyond what its allocation dominates, only an argument of a block can name it. Each such argument counts as one buffer,
//!   the largest that may be passed to it, however many there are that may.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tenbuf_buffers::{Facts, Lifetimes, Position, Span};
use tenbuf_ir::interfaces::{Branch, Function};
use tenbuf_ir::{Block, Ir, Op, Value};

use super::memory::underlying;
use super::{Buffer, Held, Storage};

/// Corrects the `buffers` of `function`. `heap` has the index of the buffer of each allocation that is freed or returned.
pub(super) fn follow_branches(
    ir: &Ir,
    function: Function,
    lifetimes: &Lifetimes,
    heap: &HashMap<Value, usize>,
    buffers: &mut Vec<Buffer>,
) {
    let (body, timeline) = (function.body(ir), &lifetimes.timeline);
    let ends: Vec<Op> =
        body.blocks(ir).map(|block| block.terminator(ir)).filter(|end| !end.successors(ir).is_empty()).collect();
    if ends.is_empty() || ends.iter().any(|end| end.model::<dyn Branch>(ir).is_none()) {
        return;
    }
    let mut carriers = heap.clone();
    let is_outermost = |value: Value| value.block(ir).and_then(|block| block.region(ir)) == Some(body);
    if let Some(passes) = passes(ir, lifetimes, heap, &ends) {
        let mut sources: Vec<(Value, usize)> = heap.iter().map(|(&value, &index)| (value, index)).collect();
        sources.retain(|&(value, _)| is_outermost(value) && lifetimes.reach(value).branches);
        let weight = |index: usize| (buffers[index].size.amount.has_unknown, buffers[index].size.amount.known, index);
        sources.sort_unstable_by_key(|&(_, index)| std::cmp::Reverse(weight(index)));
        for &(value, index) in &sources {
            let home = timeline.node(value.block(ir).expect("it is in the function")).subtree();
            buffers[index].held.iter_mut().for_each(|held| held.span = common(held.span, home));
            buffers[index]
                .held
                .iter_mut()
                .for_each(|held| held.span.first = held.span.first.max(timeline.span(value.owner(ir)).first));
        }
        for (argument, largest) in receivers(ir, lifetimes, &passes, &sources) {
            carriers.insert(argument, buffers.len());
            buffers.push(passed_buffer(ir, lifetimes, argument, &buffers[largest]));
        }
    }

    let mut gone = HashMap::<usize, Vec<Span>>::new();
    for free in body.blocks(ir).flat_map(|block| block.ops(ir)).filter(|&op| Facts::of(ir, op).only_frees()) {
        let freed = underlying(ir, free.operand(ir, 0));
        let Some(&index) = carriers.get(&freed).filter(|_| is_outermost(freed)) else { continue };
        let dominated = timeline.node(free.block(ir).expect("it is in a block")).subtree();
        gone.entry(index).or_default().push(Span { first: timeline.span(free).first + 1, last: dominated.last });
    }
    for (index, mut gaps) in gone {
        gaps.sort_unstable_by_key(|gap| gap.first);
        buffers[index].held = buffers[index].held.iter().flat_map(|&held| without(held, &gaps)).collect();
    }
}

fn common(left: Span, right: Span) -> Span {
    Span { first: left.first.max(right.first), last: left.last.min(right.last) }
}

/// The parts of `held` that are in none of the ordered `gaps`.
fn without(held: Held, gaps: &[Span]) -> SmallVec<[Held; 2]> {
    let (mut parts, mut first) = (SmallVec::new(), held.span.first);
    let mut keep = |first: Position, last: Position| {
        parts.extend((first <= last).then_some(Held { span: Span { first, last }, ..held }))
    };
    for gap in gaps.iter().filter(|gap| !gap.is_empty()) {
        keep(first, held.span.last.min(gap.first - 1));
        first = first.max(gap.last + 1);
    }
    keep(first, held.span.last);
    parts
}

/// The arguments of blocks that each allocation or argument is passed to. There is no answer if a branch passes a buffer
/// that may be an allocation and cannot be traced to one.
fn passes(
    ir: &Ir,
    lifetimes: &Lifetimes,
    heap: &HashMap<Value, usize>,
    ends: &[Op],
) -> Option<HashMap<Value, Vec<Value>>> {
    let mut passes = HashMap::<Value, Vec<Value>>::new();
    let allocated: HashSet<Op> = lifetimes.allocations.iter().map(|allocation| allocation.op).collect();
    for &end in ends {
        let lists = end.model::<dyn Branch>(ir)?.successor_operands(ir, end);
        for (operands, block) in lists.into_iter().zip(end.successors(ir)) {
            for (slot, &argument) in operands.zip(block.arguments(ir)).filter(|(_, it)| it.ty(ir).is_memref()) {
                let source = underlying(ir, slot.get(ir));
                let is_outside = || source.owner(ir).operands(ir).is_empty() && source.owner(ir).regions(ir).is_empty();
                let is_plain =
                    source.is_argument(ir) || heap.contains_key(&source) || allocated.contains(&source.owner(ir));
                (is_plain || is_outside()).then_some(())?;
                passes.entry(source).or_default().push(argument);
            }
        }
    }
    Some(passes)
}

/// Each argument that may hold a buffer which nothing else counts there, with the first of `sources` that may get to it.
fn receivers(
    ir: &Ir,
    lifetimes: &Lifetimes,
    passes: &HashMap<Value, Vec<Value>>,
    sources: &[(Value, usize)],
) -> Vec<(Value, usize)> {
    let block_of = |value: Value| -> Block { value.block(ir).expect("it is in the function") };
    let is_counted = |source: Value, argument: Value| {
        let (from, to) = (lifetimes.timeline.node(block_of(source)), lifetimes.timeline.node(block_of(argument)));
        from.block != to.block && from.subtree().covers(to.span)
    };
    let (mut found, mut followed) = (Vec::new(), HashSet::new());
    // The arguments that have a buffer, and the allocation that each other one was seen to hold.
    let (mut is_listed, mut holders) = (HashSet::new(), HashMap::<Value, Value>::new());
    for &(source, index) in sources {
        // Each with whether the way here has left what the allocation dominates. It may then be that of an earlier trip.
        let mut pending = vec![(source, false)];
        while let Some((carrier, has_left)) = pending.pop() {
            for &argument in
                passes.get(&carrier).into_iter().flatten().filter(|&it| !is_listed.contains(it)).collect::<Vec<_>>()
            {
                let is_first = *holders.entry(argument).or_insert(source) == source;
                // An argument is followed for one allocation that is counted there. For a second it gets a buffer, which
                // keeps this linear.
                let needs_buffer = has_left || !is_counted(source, argument) || !is_first;
                if needs_buffer && is_listed.insert(argument) {
                    found.push((argument, index));
                    pending.push((argument, true));
                } else if !needs_buffer && followed.insert(argument) {
                    pending.push((argument, false));
                }
            }
        }
    }
    found
}

fn passed_buffer(ir: &Ir, lifetimes: &Lifetimes, argument: Value, largest: &Buffer) -> Buffer {
    let (timeline, reach) = (&lifetimes.timeline, lifetimes.reach(argument));
    let home = timeline.node(argument.block(ir).expect("it is an argument of a block"));
    let start = Span::at(home.span.first);
    let is_kept = reach.returned || reach.freed.is_empty() || reach.branches && home.is_cyclic;
    let all =
        if is_kept { home.subtree() } else { timeline.stretch(start, reach.used.hull(reach.freed).hull(reach.named)) };
    let lifetime = common(all, home.subtree());
    Buffer {
        name: crate::names::name(ir, argument),
        storage: Storage::Passed,
        ty: Some(argument.ty(ir)),
        instances: Some(1),
        lifetime,
        held: [Held { span: lifetime, count: Some(1) }].into(),
        slot: None,
        loc: argument.loc(ir),
        writers: SmallVec::new(),
        ..*largest
    }
}
