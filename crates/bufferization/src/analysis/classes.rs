//! Alias classes: a union-find in which each class holds its in-place writes and the spans of its values.
//!
//! **Cost:** two classes are compared by walking the smaller and querying the larger. Most comparisons end at
//! their hulls, so a class builds its ordered index only when a query gets past those, and then keeps it up lazily.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use hashbrown::HashSet;

use super::graph::{Graph, OperandId, Position, ValueId};
use super::place::Extent;

/// Up to this many spans or writes are scanned rather than indexed.
const SCAN: u32 = 12;

/// Positions at which a write to the buffer of `value` does harm, both ends included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) start: Position,
    pub(super) end: Position,
    pub(super) kind: SpanKind,
    pub(super) value: ValueId,
    /// The operand that needs the contents.
    pub(super) read: Option<OperandId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SpanKind {
    /// Every write does.
    Solid,
    /// All but this extent is live, since an insertion will overwrite that.
    Except(Extent),
    /// Only this extent is live.
    Within(Extent),
    /// The op of `read` is at work on it.
    Touch,
    /// Parallel runs share it, and each may write only the windows that it inserts.
    Shared,
}

/// A list of spans or writes, linked through [`Classes::spans`] or [`Classes::writes`].
#[derive(Clone, Copy)]
struct List {
    first: u32,
    last: u32,
    len: u32,
    /// The lowest and highest position in it.
    hull: (Position, Position),
}

const EMPTY: List = List { first: 0, last: 0, len: 0, hull: (Position::MAX, 0) };

impl List {
    fn meets(self, start: Position, end: Position) -> bool {
        self.hull.0 <= end && start <= self.hull.1
    }

    fn append<T>(&mut self, other: List, items: &mut [(T, u32)]) {
        if self.len == 0 {
            *self = other;
        } else if other.len > 0 {
            items[self.last as usize].1 = other.first;
            let hull = (self.hull.0.min(other.hull.0), self.hull.1.max(other.hull.1));
            *self = List { first: self.first, last: other.last, len: self.len + other.len, hull };
        }
    }

    fn push<T>(&mut self, item: T, hull: (Position, Position), items: &mut Vec<(T, u32)>) {
        let id = items.len() as u32;
        items.push((item, 0));
        self.append(List { first: id, last: id, len: 1, hull }, items);
    }

    /// The ids of the items that come after those in `seen`, a prefix of this list.
    fn after<T>(self, seen: List, items: &[(T, u32)]) -> impl Iterator<Item = u32> {
        let first = if seen.len == 0 { self.first } else { items[seen.last as usize].1 };
        std::iter::successors(Some(first), |&id| items.get(id as usize).map(|item| item.1))
            .take((self.len - seen.len) as usize)
    }
}

struct Class {
    spans: List,
    writes: List,
    read_only: Option<ValueId>,
    /// The earliest definition, and its value if only one is defined there.
    first_definition: (Position, Option<ValueId>),
    values: u32,
    index: Option<Box<OrderedIndex>>,
}

struct OrderedIndex {
    indexed_spans: List,
    indexed_writes: List,
    /// Disjoint pieces that cover the solid spans: for each start, its end and a span that holds it.
    solid: BTreeMap<Position, (Position, u32)>,
    /// The other spans by the order of magnitude of their length, then by start.
    partial: BTreeSet<(u32, Position, u32)>,
    magnitudes: u64,
    writes: BTreeSet<(Position, OperandId)>,
}

#[derive(Default)]
pub(super) struct Classes {
    parents: Vec<ValueId>,
    classes: Vec<Class>,
    spans: Vec<(Span, u32)>,
    writes: Vec<((Position, OperandId), u32)>,
    /// The windows that parallel runs insert into their shared arguments.
    pub(super) published: HashSet<Extent>,
}

impl Classes {
    pub(super) fn clear(&mut self) {
        self.parents.clear();
        self.classes.clear();
        self.spans.clear();
        self.writes.clear();
    }

    /// Makes room for the classes of `graph`.
    pub(super) fn reserve(&mut self, graph: &Graph) {
        self.parents.reserve(graph.values.len());
        self.classes.reserve(graph.values.len());
        self.spans.reserve(2 * graph.operands.len());
        self.writes.reserve(graph.operands.len());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// Makes the class of `value`, which must be the next.
    pub(super) fn add(&mut self, graph: &Graph, value: ValueId, spans: &[Span]) {
        let mut list = EMPTY;
        spans.iter().for_each(|&span| list.push(span, (span.start, span.end), &mut self.spans));
        let (read_only, first_definition) =
            ((!graph[value].is_writable).then_some(value), (graph[value].defined_at, Some(value)));
        self.parents.push(value);
        self.classes.push(Class { spans: list, writes: EMPTY, read_only, first_definition, values: 1, index: None });
    }

    /// The class of `value`. Union by weight keeps the paths logarithmic.
    #[inline]
    pub(super) fn find(&self, mut value: ValueId) -> ValueId {
        while self.parents[value.0 as usize] != value {
            value = self.parents[value.0 as usize];
        }
        value
    }

    fn class(&self, class: ValueId) -> &Class {
        &self.classes[class.0 as usize]
    }

    pub(super) fn weight(&self, class: ValueId) -> usize {
        let class = self.class(class);
        (class.spans.len + class.writes.len + class.values) as usize
    }

    pub(super) fn read_only(&self, class: ValueId) -> Option<ValueId> {
        self.class(class).read_only
    }

    pub(super) fn first_definition(&self, class: ValueId) -> (Position, Option<ValueId>) {
        self.class(class).first_definition
    }

    /// Some in-place write of the class.
    pub(super) fn first_write(&self, class: ValueId) -> Option<OperandId> {
        let writes = self.class(class).writes;
        (writes.len > 0).then(|| self.writes[writes.first as usize].0.1)
    }

    pub(super) fn add_write(&mut self, class: ValueId, position: Position, write: OperandId) {
        self.classes[class.0 as usize].writes.push((position, write), (position, position), &mut self.writes);
    }

    /// Unites the classes of two values, and returns the result.
    pub(super) fn unite(&mut self, a: ValueId, b: ValueId) -> ValueId {
        let (a, b) = (self.find(a), self.find(b));
        let (kept, gone) = if self.weight(a) >= self.weight(b) { (a, b) } else { (b, a) };
        if let Ok([large, small]) = self.classes.get_disjoint_mut([kept.0 as usize, gone.0 as usize]) {
            large.spans.append(small.spans, &mut self.spans);
            large.writes.append(small.writes, &mut self.writes);
            large.read_only = large.read_only.or(small.read_only);
            large.values += small.values;
            let (mine, theirs) = (large.first_definition, small.first_definition);
            large.first_definition = if mine.0 == theirs.0 { (mine.0, None) } else { mine.min(theirs) };
            small.index = None;
            self.parents[gone.0 as usize] = kept;
        }
        kept
    }

    /// Calls `visit` for each write of one class that lies in a span of the other, and with none for each step that
    /// finds no such pair.
    pub(super) fn meetings<B>(&mut self, a: ValueId, b: ValueId, visit: &mut impl Visit<B>) -> ControlFlow<B> {
        let (small, large) = if self.weight(a) <= self.weight(b) { (a, b) } else { (b, a) };
        let Class { spans, writes, .. } = *self.class(small);
        if self.class(large).spans.meets(writes.hull.0, writes.hull.1) {
            let mut id = writes.first;
            for _ in 0..writes.len {
                let ((position, write), next) = self.writes[id as usize];
                visit(None)?;
                self.spans_at(large, position, write, visit)?;
                id = next;
            }
        }
        if self.class(large).writes.meets(spans.hull.0, spans.hull.1) {
            let mut id = spans.first;
            for _ in 0..spans.len {
                let (span, next) = self.spans[id as usize];
                visit(None)?;
                self.writes_in(large, span, visit)?;
                id = next;
            }
        }
        ControlFlow::Continue(())
    }

    /// Visits `write`, at `position`, with the spans of `class` that hold it. Of solid spans one is enough.
    pub(super) fn spans_at<B>(
        &mut self,
        class: ValueId,
        position: Position,
        write: OperandId,
        visit: &mut impl Visit<B>,
    ) -> ControlFlow<B> {
        let Classes { classes, spans, .. } = self;
        let class = &mut classes[class.0 as usize];
        let mut try_span = |id: u32| {
            let span = spans[id as usize].0;
            visit((span.start <= position && position <= span.end).then_some((write, span)))
        };
        if !class.spans.meets(position, position) {
            return ControlFlow::Continue(());
        } else if class.spans.len <= SCAN {
            return class.spans.after(EMPTY, spans).try_for_each(try_span);
        }
        let index = class.index.get_or_insert_with(OrderedIndex::new);
        class.spans.after(index.indexed_spans, spans).for_each(|id| index.add_span(id, spans[id as usize].0));
        index.indexed_spans = class.spans;
        index.solid.range(..=position).next_back().into_iter().try_for_each(|(_, &(_, id))| try_span(id))?;
        let mut magnitudes = index.magnitudes;
        while magnitudes != 0 {
            let magnitude = magnitudes.trailing_zeros();
            magnitudes &= magnitudes - 1;
            let earliest = position.saturating_sub(((1u64 << magnitude) - 1) as Position);
            index
                .partial
                .range((magnitude, earliest, 0)..=(magnitude, position, u32::MAX))
                .rev()
                .try_for_each(|&(.., id)| try_span(id))?;
        }
        ControlFlow::Continue(())
    }

    fn writes_in<B>(&mut self, class: ValueId, span: Span, visit: &mut impl Visit<B>) -> ControlFlow<B> {
        let Classes { classes, writes, .. } = self;
        let class = &mut classes[class.0 as usize];
        let mut try_write =
            |(position, write)| visit((span.start <= position && position <= span.end).then_some((write, span)));
        if !class.writes.meets(span.start, span.end) {
            return ControlFlow::Continue(());
        } else if class.writes.len <= SCAN {
            return class.writes.after(EMPTY, writes).try_for_each(|id| try_write(writes[id as usize].0));
        }
        let index = class.index.get_or_insert_with(OrderedIndex::new);
        index.writes.extend(class.writes.after(index.indexed_writes, writes).map(|id| writes[id as usize].0));
        index.indexed_writes = class.writes;
        index
            .writes
            .range((span.start, OperandId(0))..=(span.end, OperandId(u32::MAX)))
            .copied()
            .try_for_each(try_write)
    }
}

/// Is shown a write and a span that holds it, or none for a step that found nothing.
pub(super) trait Visit<B>: FnMut(Option<(OperandId, Span)>) -> ControlFlow<B> {}

impl<B, F: FnMut(Option<(OperandId, Span)>) -> ControlFlow<B>> Visit<B> for F {}

impl OrderedIndex {
    fn new() -> Box<Self> {
        let (solid, partial, writes) = Default::default();
        Box::new(OrderedIndex { indexed_spans: EMPTY, indexed_writes: EMPTY, solid, partial, magnitudes: 0, writes })
    }

    fn add_span(&mut self, id: u32, span: Span) {
        if span.kind != SpanKind::Solid {
            let magnitude = Position::BITS - (span.end - span.start).leading_zeros();
            self.magnitudes |= 1 << magnitude;
            self.partial.insert((magnitude, span.start, id));
            return;
        }
        while let Some((&start, &(end, other))) =
            self.solid.range(..=span.end).next_back().filter(|(_, (end, _))| *end >= span.start)
        {
            if start <= span.start && span.end <= end {
                return;
            }
            if end > span.end {
                self.solid.insert(span.end + 1, (end, other));
            }
            if start < span.start {
                self.solid.insert(start, (span.start - 1, other))
            } else {
                self.solid.remove(&start)
            };
        }
        self.solid.insert(span.start, (span.end, id));
    }
}
