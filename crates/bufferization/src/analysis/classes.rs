//! Alias classes: the sets of values that may share a buffer.
//!
//! This is a union-find in which each class holds its in-place writes and the spans of its values. Its one question is
//! which writes would *meet* which spans if some classes were united.
//!
//! **Invariant:** a class is known by its root value. Only a root's lists and index mean anything.
//!
//! **Cost:** a union is O(1), since the lists are linked. Two classes are compared by walking the smaller and querying
//! the larger, so a span or write is walked O(log n) times in comparisons that end in a union. Most comparisons end at
//! the hulls of the lists, so a class builds its ordered index only when a query gets past those, and from then on
//! catches it up at each query.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use tenbuf_ir::Budget;

use super::graph::{OperandId, Position, ValueId};
use super::intervals::{Intervals, Span};
use super::tiles::{Bounds, Tiles};

/// A list of up to this many items is scanned, which is faster than to index it.
const SCANNED_ITEMS: Budget = Budget::new("items that are scanned", 12);

/// A write, and where it happens.
type Write = (Position, OperandId);

/// A write that lies in a span.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    pub(super) write: OperandId,
    pub(super) span: Span,
}

/// Is called for each step of a comparison, with the meeting that the step found, if any. It may stop the comparison.
pub(super) trait Visit<B>: FnMut(Option<Meeting>) -> ControlFlow<B> {}

impl<B, F: FnMut(Option<Meeting>) -> ControlFlow<B>> Visit<B> for F {}

/// Where writes and spans lie in their buffers. Those whose bounds are apart do not meet.
pub(super) trait Geometry {
    fn of_write(&self, write: OperandId) -> Option<Bounds>;

    fn of_span(&self, span: Span) -> Option<Bounds>;
}

/// Where the earliest values of a class are defined.
#[derive(Clone, Copy)]
pub(super) struct FirstDefinition {
    pub(super) position: Position,
    /// The value, if only one is defined there.
    pub(super) only: Option<ValueId>,
}

/// An item of a [`List`].
#[derive(Clone, Copy)]
struct Link<T> {
    item: T,
    next: u32,
}

/// A list whose items are linked through a vector that all lists share.
#[derive(Clone, Copy)]
struct List {
    first: u32,
    last: u32,
    len: u32,
    /// The hull of its positions.
    lowest: Position,
    highest: Position,
}

impl Default for List {
    fn default() -> Self {
        List { first: 0, last: 0, len: 0, lowest: Position::MAX, highest: 0 }
    }
}

impl List {
    /// Whether its hull meets the positions from `start` to `end`.
    fn meets(self, start: Position, end: Position) -> bool {
        self.lowest <= end && start <= self.highest
    }

    fn append<T>(&mut self, other: List, links: &mut [Link<T>]) {
        if self.len == 0 {
            *self = other;
        } else if other.len > 0 {
            links[self.last as usize].next = other.first;
            self.last = other.last;
            self.len += other.len;
            self.lowest = self.lowest.min(other.lowest);
            self.highest = self.highest.max(other.highest);
        }
    }

    fn push<T>(&mut self, item: T, lowest: Position, highest: Position, links: &mut Vec<Link<T>>) {
        let number = links.len() as u32;
        links.push(Link { item, next: 0 });
        self.append(List { first: number, last: number, len: 1, lowest, highest }, links);
    }

    fn numbers<T>(self, links: &[Link<T>]) -> impl Iterator<Item = u32> {
        self.numbers_after(List::default(), links)
    }

    /// The numbers of the items that were appended since this list was `earlier`.
    fn numbers_after<T>(self, earlier: List, links: &[Link<T>]) -> impl Iterator<Item = u32> {
        let first = if earlier.len == 0 { self.first } else { links[earlier.last as usize].next };
        let all = std::iter::successors(Some(first), |&number| links.get(number as usize).map(|link| link.next));
        all.take((self.len - earlier.len) as usize)
    }
}

struct Class {
    spans: List,
    writes: List,
    /// One of its values whose buffer must not be written.
    read_only: Option<ValueId>,
    first_definition: FirstDefinition,
    /// How many values it has.
    values: u32,
    index: Option<Box<Index>>,
}

/// The lists of a class in the order of their positions.
#[derive(Default)]
struct Index {
    spans: Intervals,
    /// The spans that have bounds are here instead.
    tiled_spans: Tiles,
    writes: BTreeSet<Write>,
    /// The writes again, for the spans that have bounds.
    tiled_writes: Tiles,
    /// The lists as they were when those above were last caught up.
    indexed_spans: List,
    indexed_writes: List,
    writes_in_tiles: List,
}

/// The classes of one function. Their storage is reused for the next.
#[derive(Default)]
pub(super) struct Classes {
    parents: Vec<ValueId>,
    classes: Vec<Class>,
    spans: Vec<Link<Span>>,
    writes: Vec<Link<Write>>,
}

impl Classes {
    pub(super) fn clear(&mut self) {
        self.parents.clear();
        self.classes.clear();
        self.spans.clear();
        self.writes.clear();
    }

    /// Makes room for a function of this size.
    pub(super) fn reserve(&mut self, values: usize, operands: usize) {
        self.parents.reserve(values);
        self.classes.reserve(values);
        self.spans.reserve(2 * operands);
        self.writes.reserve(operands);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// Makes a class of `value` alone.
    pub(super) fn add(&mut self, value: ValueId, defined_at: Position, is_writable: bool, spans: &[Span]) {
        debug_assert_eq!(value.index(), self.classes.len(), "values are added in order");
        let mut list = List::default();
        for &span in spans {
            list.push(span, span.start, span.end, &mut self.spans);
        }
        self.parents.push(value);
        self.classes.push(Class {
            spans: list,
            writes: List::default(),
            read_only: (!is_writable).then_some(value),
            first_definition: FirstDefinition { position: defined_at, only: Some(value) },
            values: 1,
            index: None,
        });
    }

    /// The class of `value`. Union by weight keeps the paths logarithmic.
    #[inline]
    pub(super) fn find(&self, mut value: ValueId) -> ValueId {
        while self.parents[value.index()] != value {
            value = self.parents[value.index()];
        }
        value
    }

    fn class(&self, class: ValueId) -> &Class {
        debug_assert_eq!(self.parents[class.index()], class, "a class is known by its root");
        &self.classes[class.index()]
    }

    /// What it costs to walk `class`.
    fn weight(&self, class: ValueId) -> u32 {
        let class = self.class(class);
        class.spans.len + class.writes.len + class.values
    }

    /// A value of `class` whose buffer must not be written.
    pub(super) fn read_only(&self, class: ValueId) -> Option<ValueId> {
        self.class(class).read_only
    }

    pub(super) fn first_definition(&self, class: ValueId) -> FirstDefinition {
        self.class(class).first_definition
    }

    /// Some in-place write of `class`.
    pub(super) fn first_write(&self, class: ValueId) -> Option<OperandId> {
        let number = self.class(class).writes.numbers(&self.writes).next()?;
        let (_, write) = self.writes[number as usize].item;
        Some(write)
    }

    /// The position of the last in-place write of `class`.
    pub(super) fn last_write(&self, class: ValueId) -> Option<Position> {
        let writes = self.class(class).writes;
        (writes.len > 0).then_some(writes.highest)
    }

    pub(super) fn add_write(&mut self, class: ValueId, position: Position, write: OperandId) {
        debug_assert_eq!(self.parents[class.index()], class, "a class is known by its root");
        self.classes[class.index()].writes.push((position, write), position, position, &mut self.writes);
    }

    /// Unites the classes of two values, and returns the result.
    pub(super) fn unite(&mut self, left: ValueId, right: ValueId) -> ValueId {
        let (left, right) = (self.find(left), self.find(right));
        let (root, other) = if self.weight(left) >= self.weight(right) { (left, right) } else { (right, left) };
        let Ok([large, small]) = self.classes.get_disjoint_mut([root.index(), other.index()]) else {
            // They are one class already.
            return root;
        };
        // The index of the large class stays true of the front of its lists, since they only grow at the end.
        large.spans.append(small.spans, &mut self.spans);
        large.writes.append(small.writes, &mut self.writes);
        large.read_only = large.read_only.or(small.read_only);
        large.values += small.values;
        if small.first_definition.position < large.first_definition.position {
            large.first_definition = small.first_definition;
        } else if small.first_definition.position == large.first_definition.position {
            large.first_definition.only = None;
        }
        small.index = None;
        self.parents[other.index()] = root;
        root
    }

    /// Visits the meetings that would be new if the distinct `classes` were united, and given `new_write`.
    /// Of the solid spans of a class that hold a write, it may visit only one.
    pub(super) fn meetings_in_union<B>(
        &mut self,
        classes: &[ValueId],
        new_write: Option<Write>,
        geometry: &impl Geometry,
        visit: &mut impl Visit<B>,
    ) -> ControlFlow<B> {
        for (index, &class) in classes.iter().enumerate() {
            if let Some(write) = new_write {
                self.spans_around(class, write, geometry, visit)?;
            }
            for &earlier in &classes[..index] {
                visit(None)?;
                self.meetings_between(class, earlier, geometry, visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Visits each write of one class with the spans of the other that hold it.
    fn meetings_between<B>(
        &mut self,
        left: ValueId,
        right: ValueId,
        geometry: &impl Geometry,
        visit: &mut impl Visit<B>,
    ) -> ControlFlow<B> {
        let (small, large) = if self.weight(left) <= self.weight(right) { (left, right) } else { (right, left) };
        let Class { spans, writes, .. } = *self.class(small);
        if self.class(large).spans.meets(writes.lowest, writes.highest) {
            let mut number = writes.first;
            for _ in 0..writes.len {
                let Link { item: write, next } = self.writes[number as usize];
                visit(None)?;
                self.spans_around(large, write, geometry, visit)?;
                number = next;
            }
        }
        if self.class(large).writes.meets(spans.lowest, spans.highest) {
            let mut number = spans.first;
            for _ in 0..spans.len {
                let Link { item: span, next } = self.spans[number as usize];
                visit(None)?;
                self.writes_in(large, span, geometry, visit)?;
                number = next;
            }
        }
        ControlFlow::Continue(())
    }

    /// Visits a write with the spans of `class` that hold it.
    fn spans_around<B>(
        &mut self,
        class: ValueId,
        (position, write): Write,
        geometry: &impl Geometry,
        visit: &mut impl Visit<B>,
    ) -> ControlFlow<B> {
        let class = &mut self.classes[class.index()];
        let links = &self.spans;
        let mut try_span = |number: u32| {
            let span = links[number as usize].item;
            visit(span.holds(position).then_some(Meeting { write, span }))
        };
        if !class.spans.meets(position, position) {
            return ControlFlow::Continue(());
        }
        if class.spans.len as usize <= SCANNED_ITEMS.limit() {
            return class.spans.numbers(links).try_for_each(try_span);
        }
        let index = class.index.get_or_insert_default();
        for number in class.spans.numbers_after(index.indexed_spans, links) {
            let span = links[number as usize].item;
            match geometry.of_span(span) {
                None => index.spans.add(number, span),
                bounds => index.tiled_spans.add(number, (span.start, span.end), bounds),
            }
        }
        index.indexed_spans = class.spans;
        index.spans.candidates(position, &mut try_span)?;
        if index.tiled_spans.is_empty() {
            return ControlFlow::Continue(());
        }
        index.tiled_spans.meeting((position, position), geometry.of_write(write)).try_for_each(try_span)
    }

    /// Visits `span` with the writes of `class` that lie in it.
    fn writes_in<B>(
        &mut self,
        class: ValueId,
        span: Span,
        geometry: &impl Geometry,
        visit: &mut impl Visit<B>,
    ) -> ControlFlow<B> {
        let class = &mut self.classes[class.index()];
        let links = &self.writes;
        let write_at = |number: u32| links[number as usize].item;
        let try_write = |(position, write): Write| visit(span.holds(position).then_some(Meeting { write, span }));
        if !class.writes.meets(span.start, span.end) {
            return ControlFlow::Continue(());
        }
        if class.writes.len as usize <= SCANNED_ITEMS.limit() {
            return class.writes.numbers(links).map(write_at).try_for_each(try_write);
        }
        let index = class.index.get_or_insert_default();
        if let Some(bounds) = geometry.of_span(span) {
            for number in class.writes.numbers_after(index.writes_in_tiles, links) {
                let (position, write) = write_at(number);
                index.tiled_writes.add(number, (position, position), geometry.of_write(write));
            }
            index.writes_in_tiles = class.writes;
            return index
                .tiled_writes
                .meeting((span.start, span.end), Some(bounds))
                .map(write_at)
                .try_for_each(try_write);
        }
        index.writes.extend(class.writes.numbers_after(index.indexed_writes, links).map(write_at));
        index.indexed_writes = class.writes;
        let inside = (span.start, OperandId(0))..=(span.end, OperandId(u32::MAX));
        index.writes.range(inside).copied().try_for_each(try_write)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::intervals::SpanKind;
    use super::super::intervals::tests::{seeded, spans};
    use super::*;

    const VALUES: u32 = 12;

    /// The value of a span, its start and its end.
    type Extent = (ValueId, u32, u32);

    /// Gives every other span and write the same bounds.
    struct Tiled;

    impl Geometry for Tiled {
        fn of_write(&self, write: OperandId) -> Option<Bounds> {
            write.0.is_multiple_of(2).then_some(Bounds { family: u64::from(write.0 % 3), ranges: Default::default() })
        }

        fn of_span(&self, span: Span) -> Option<Bounds> {
            self.of_write(OperandId(span.start)).filter(|_| span.kind != SpanKind::Solid)
        }
    }

    /// What a visit must see: each pair with a partial span, and each write that some solid span holds.
    fn summary(meetings: impl IntoIterator<Item = Meeting>) -> BTreeSet<(OperandId, Option<Extent>)> {
        let partial = |span: Span| (span.kind != SpanKind::Solid).then_some((span.value, span.start, span.end));
        meetings.into_iter().map(|Meeting { write, span }| (write, partial(span))).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn meetings_agree_with_all_pairs(
            own_spans in prop::collection::vec(prop::collection::vec(spans(), 0..6), VALUES as usize),
            steps in prop::collection::vec((0..VALUES, 0..VALUES, 0..80u32), 0..40),
            cap in prop::sample::select(&[0, 12][..]),
        ) {
            let mut classes = Classes::default();
            // The model: a label for each value, and plain lists of all spans and writes.
            let mut labels: Vec<u32> = (0..VALUES).collect();
            let (mut all_spans, mut all_writes) = (Vec::new(), Vec::<(u32, Write)>::new());
            for (value, spans) in (0..).map(ValueId).zip(own_spans) {
                let spans: Vec<Span> = spans.into_iter().map(|span| Span { value, ..span }).collect();
                classes.add(value, value.0, true, &spans);
                all_spans.extend(spans);
            }
            for (write, (left, right, position)) in (0..).map(OperandId).zip(steps) {
                let sides = [labels[left as usize], labels[right as usize]];
                let mut expected = Vec::new();
                for &span in all_spans.iter().filter(|span| sides.contains(&labels[span.value.index()])) {
                    let is_across = |value: u32| {
                        sides.contains(&labels[value as usize]) && labels[value as usize] != labels[span.value.index()]
                    };
                    let old = all_writes.iter().filter(|(value, _)| is_across(*value)).map(|&(_, write)| write);
                    let inside = old.chain([(position, write)]).filter(|&(position, _)| span.holds(position));
                    expected.extend(inside.map(|(_, write)| Meeting { write, span }));
                }

                let mut united = vec![classes.find(ValueId(left)), classes.find(ValueId(right))];
                united.dedup();
                prop_assert_eq!(united.len() == 1, sides[0] == sides[1]);
                let mut found = Vec::new();
                let mut visit = |meeting| {
                    found.extend(meeting);
                    ControlFlow::<()>::Continue(())
                };
                let _ = Budget::capped(cap, || classes.meetings_in_union(&united, Some((position, write)), &Tiled, &mut visit));
                prop_assert_eq!(summary(found), summary(expected));

                let class = classes.unite(ValueId(left), ValueId(right));
                classes.add_write(class, position, write);
                labels.iter_mut().filter(|label| **label == sides[1]).for_each(|label| *label = sides[0]);
                all_writes.push((left, (position, write)));
                let earliest = labels.iter().position(|&label| label == sides[0]).unwrap() as u32;
                prop_assert_eq!(classes.first_definition(class).position, earliest);
            }
        }
    }
}
