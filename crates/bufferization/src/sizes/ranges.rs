//! Exact bounds for the terms that are not exact themselves, by interval arithmetic.
//!
//! As everywhere, the sizes of a valid program are taken not to overflow 64 bits. Narrower arithmetic may wrap, so only
//! its minima, maxima and selections are looked through.

use smallvec::SmallVec;
use tenbuf_dialect_arith as arith;
use tenbuf_ir::{Dict, OpKind, OpView, Type};

use super::terms::{Node, is_wide};
use super::{Sizes, Term, Terms, settle_in_order};

/// A leaf is at least the least of `lows`, and at most the greatest of `highs`.
pub(super) struct Limits {
    pub lows: Vec<Term>,
    pub highs: Vec<Term>,
}

/// Exact terms of the type `index`.
#[derive(Clone, Copy, Default)]
pub(super) struct Range {
    low: Option<Term>,
    high: Option<Term>,
}

type Combine = fn(&mut Terms, Term, Term) -> Term;

impl Terms {
    /// `combine` of two bounds, if there are both.
    fn both(&mut self, combine: Combine, left: Option<Term>, right: Option<Term>) -> Option<Term> {
        Some(combine(self, left?, right?))
    }

    /// `combine` of two bounds, or the one that there is.
    fn either(&mut self, combine: Combine, left: Option<Term>, right: Option<Term>) -> Option<Term> {
        self.both(combine, left, right).or(left).or(right)
    }

    fn hull(&mut self, left: Range, right: Range) -> Range {
        Range { low: self.both(Terms::min, left.low, right.low), high: self.both(Terms::max, left.high, right.high) }
    }

    fn product(&mut self, left: Range, right: Range) -> Range {
        let is_natural = |range: Range| range.low.is_some_and(|low| self.is_natural(low));
        let number = |range: Range| range.low.filter(|_| range.low == range.high).and_then(|it| self.as_number(it));
        let (left, right) = if number(left).is_some() { (right, left) } else { (left, right) };
        let (low, high) = match number(right) {
            Some(..0) => (left.high, left.low),
            Some(_) => (left.low, left.high),
            None if is_natural(left) && is_natural(right) => (left.low, left.high),
            None => (None, None),
        };
        Range { low: self.both(Terms::multiply, low, right.low), high: self.both(Terms::multiply, high, right.high) }
    }

    /// The range of a division or a remainder by the positive `divisor`.
    fn quotient(&mut self, kind: OpKind, dividend: Range, divisor: i64) -> Range {
        let is_natural = dividend.low.is_some_and(|low| self.is_natural(low));
        let kind = match kind.name() {
            arith::RemSI::NAME | arith::RemUI::NAME => {
                let low = self.number(if is_natural || kind == arith::RemUI::kind() { 0 } else { 1 - divisor });
                return Range { low: Some(low), high: Some(self.number(divisor - 1)) };
            }
            arith::DivSI::NAME | arith::FloorDivSI::NAME | arith::CeilDivSI::NAME => kind,
            arith::DivUI::NAME if is_natural => arith::DivSI::kind(),
            arith::CeilDivUI::NAME if is_natural => arith::CeilDivSI::kind(),
            _ => return Range::default(),
        };
        let divisor = self.number(divisor);
        let mut divided =
            |bound: Option<Term>| Some(self.apply(kind, Dict::empty(), Type::index(), &[bound?, divisor]));
        Range { low: divided(dividend.low), high: divided(dividend.high) }
    }

    /// The range of an op that gives a `ty`.
    fn range_of_op(&mut self, kind: OpKind, ty: Type, operands: &[Range]) -> Range {
        let (low, high) = match (kind.name(), operands) {
            (arith::Select::NAME, &[_, first, second]) => return self.hull(first, second),
            (arith::MinSI::NAME, &[left, right]) => {
                (self.both(Terms::min, left.low, right.low), self.either(Terms::min, left.high, right.high))
            }
            (arith::MaxSI::NAME, &[left, right]) => {
                (self.either(Terms::max, left.low, right.low), self.both(Terms::max, left.high, right.high))
            }
            (arith::MinUI::NAME, &[left, right]) => {
                let natural_high =
                    |range: Range| range.high.filter(|_| range.low.is_some_and(|low| self.is_natural(low)));
                let (left, right) = (natural_high(left), natural_high(right));
                let high = self.either(Terms::min, left, right);
                (high.map(|_| self.number(0)), high)
            }
            _ if !is_wide(ty) => (None, None),
            (arith::IndexCast::NAME | arith::ExtSI::NAME, &[operand]) => return operand,
            (arith::AddI::NAME, &[left, right]) => {
                (self.both(Terms::add, left.low, right.low), self.both(Terms::add, left.high, right.high))
            }
            (arith::SubI::NAME, &[left, right]) => {
                (self.both(Terms::subtract, left.low, right.high), self.both(Terms::subtract, left.high, right.low))
            }
            (arith::MulI::NAME, &[left, right]) => return self.product(left, right),
            (_, &[dividend, Range { low: Some(low), high }]) if high == Some(low) => {
                let divisor = self.as_number(low).filter(|&divisor| divisor > 0);
                return divisor.map(|divisor| self.quotient(kind, dividend, divisor)).unwrap_or_default();
            }
            _ => (None, None),
        };
        Range { low, high }
    }
}

impl Sizes {
    /// An exact index that `term` never exceeds.
    pub fn upper_bound(&mut self, term: Term) -> Option<Term> {
        settle_in_order(term, |term, is_cyclic| {
            if self.ranges.contains_key(&term) {
                return None;
            }
            let range = if is_cyclic { Ok(Range::default()) } else { self.range(term) };
            range.map(|range| self.ranges.insert(term, range)).err()
        });
        self.ranges[&term].high
    }

    /// The range of `term`, or the term whose range is needed first.
    fn range(&mut self, term: Term) -> Result<Range, Term> {
        let needed = |terms: &[Term]| -> Result<SmallVec<[Range; 3]>, Term> {
            terms.iter().map(|&term| self.ranges.get(&term).copied().ok_or(term)).collect()
        };
        let ty = self.terms.ty(term);
        if !ty.is_index() && !ty.is_signless() {
            return Ok(Range::default());
        }
        if self.terms.is_exact(term) {
            let point = Some(self.terms.as_index(term));
            return Ok(Range { low: point, high: point });
        }
        if let Node::Apply { kind, operands, .. } = self.terms.node(term).clone() {
            let operands = needed(&operands)?;
            return Ok(self.terms.range_of_op(kind, ty, &operands));
        }
        let Some(Limits { lows, highs }) = self.limits.get(&term) else {
            return Ok(Range { low: self.terms.is_natural(term).then(|| self.terms.number(0)), high: None });
        };
        let mut hull = |ranges: SmallVec<[Range; 3]>| {
            ranges.into_iter().reduce(|left, right| self.terms.hull(left, right)).unwrap_or_default()
        };
        Ok(Range { low: hull(needed(lows)?).low, high: hull(needed(highs)?).high })
    }
}
