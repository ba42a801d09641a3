//! Spans, and an index that finds those which hold a position.
//!
//! **Cost:** to add a span is amortised O(log n). A query is O(log n) for the solid spans. For the others it is that
//! for each order of magnitude of their lengths, plus the spans that start within such a length before the position.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::graph::{OperandId, Position, ValueId};
use super::place::Extent;

/// Positions at which a write to the buffer of `value` does harm, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) start: Position,
    pub(super) end: Position,
    pub(super) kind: SpanKind,
    pub(super) value: ValueId,
    /// The operand that needs the contents.
    pub(super) read: Option<OperandId>,
}

/// Which writes do harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SpanKind {
    /// Every write does.
    Solid,
    /// All but this extent is live, since an insertion will overwrite that.
    Except(Extent),
    /// Only this extent is live.
    Within(Extent),
    /// The op of `read` is at work on it.
    InUse,
    /// Parallel runs share it, and each may write only the windows that it inserts.
    Shared,
}

impl Span {
    pub(super) fn holds(&self, position: Position) -> bool {
        self.start <= position && position <= self.end
    }
}

/// A stretch of positions that all lie in one solid span.
#[derive(Clone, Copy)]
struct Piece {
    end: Position,
    span: u32,
}

/// A span that is not solid. These sort by the order of magnitude of their length, then by their start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Partial {
    /// It ends less than two to this power after its start.
    magnitude: u32,
    start: Position,
    span: u32,
}

/// An index of spans, which it knows by their numbers.
#[derive(Default)]
pub(super) struct Intervals {
    /// Disjoint pieces that cover the solid spans, by their starts. Where solid spans overlap, any one of them refuses
    /// a write, so the others are forgotten.
    solid: BTreeMap<Position, Piece>,
    /// All of these must be found, since a write may be exempt from one and not from another.
    partial: BTreeSet<Partial>,
    /// One bit for each magnitude that occurs.
    magnitudes: u64,
}

impl Intervals {
    pub(super) fn add(&mut self, number: u32, span: Span) {
        debug_assert!(span.start <= span.end, "a span is not empty");
        if span.kind == SpanKind::Solid {
            return self.add_solid(number, span);
        }
        let magnitude = Position::BITS - (span.end - span.start).leading_zeros();
        self.magnitudes |= 1 << magnitude;
        self.partial.insert(Partial { magnitude, start: span.start, span: number });
    }

    fn add_solid(&mut self, number: u32, span: Span) {
        // Cuts the new span out of the pieces that it meets, from the last to the first.
        while let Some((&start, &old)) = self.solid.range(..=span.end).next_back()
            && old.end >= span.start
        {
            if start <= span.start && span.end <= old.end {
                return;
            }
            if old.end > span.end {
                self.solid.insert(span.end + 1, old);
            }
            if start < span.start {
                self.solid.insert(start, Piece { end: span.start - 1, ..old });
            } else {
                self.solid.remove(&start);
            }
        }
        self.solid.insert(span.start, Piece { end: span.end, span: number });
    }

    /// Visits the spans that may hold `position`. Among them are a solid one that does, if any does, and all others
    /// that do.
    pub(super) fn candidates<B>(
        &self,
        position: Position,
        mut visit: impl FnMut(u32) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if let Some((_, piece)) = self.solid.range(..=position).next_back() {
            visit(piece.span)?;
        }
        let mut magnitudes = self.magnitudes;
        while magnitudes != 0 {
            let magnitude = magnitudes.trailing_zeros();
            magnitudes &= magnitudes - 1;
            let longest = ((1u64 << magnitude) - 1) as Position;
            let earliest = Partial { magnitude, start: position.saturating_sub(longest), span: 0 };
            let latest = Partial { magnitude, start: position, span: u32::MAX };
            for partial in self.partial.range(earliest..=latest).rev() {
                visit(partial.span)?;
            }
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn seeded() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() }
    }

    pub fn spans() -> impl Strategy<Value = Span> {
        (0..60u32, 0..20u32, any::<bool>()).prop_map(|(start, length, is_solid)| {
            let kind = if is_solid { SpanKind::Solid } else { SpanKind::InUse };
            Span { start, end: start + length, kind, value: ValueId(0), read: None }
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_query_agrees_with_a_scan(all in prop::collection::vec(spans(), 0..30)) {
            let mut intervals = Intervals::default();
            (0..).zip(&all).for_each(|(number, &span)| intervals.add(number, span));
            for position in 0..85 {
                let mut found = BTreeSet::new();
                let _ = intervals.candidates::<()>(position, |number| {
                    found.insert(number as usize);
                    ControlFlow::Continue(())
                });
                let holding = (0..all.len()).filter(|&number| all[number].holds(position));
                let (solid, partial): (Vec<_>, Vec<_>) = holding.partition(|&it| all[it].kind == SpanKind::Solid);
                prop_assert!(partial.iter().all(|number| found.contains(number)));
                prop_assert!(solid.is_empty() || solid.iter().any(|number| found.contains(number)));
            }
        }
    }
}
