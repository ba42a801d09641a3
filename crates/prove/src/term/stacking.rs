//! Whether one offset in an arena is sure to be no less than another, where each is the greatest of several ends.
//!
//! The general rules for signs look only a few bounds deep, and a stack of buffers is as deep as it is high.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::AffineOp;

use super::index::Polynomial;
use super::{Head, List, Term, Terms, ZERO};

/// How many differences are looked at for one end.
const MOST_DIFFERENCES: usize = 64;

/// What has been worked out about offsets.
#[derive(Default)]
pub(super) struct Stacking {
    naturals: HashMap<Term, bool>,
    trial_values: HashMap<Term, i128>,
    ends: HashMap<Term, Rc<[Term]>>,
    answers: HashMap<[Term; 3], bool>,
}

impl Terms {
    /// Whether `bytes` from `start` on are sure to end no later than `high`.
    pub(crate) fn lies_below(&mut self, [start, bytes]: [Term; 2], high: Term) -> bool {
        if let Some(&known) = self.stacking.answers.get(&[start, bytes, high]) {
            return known;
        }
        let answer = self.search_below(start, bytes, high);
        self.stacking.answers.insert([start, bytes, high], answer);
        answer
    }

    fn search_below(&mut self, start: Term, bytes: Term, high: Term) -> bool {
        // What fails for one choice of the sizes needs no search.
        let least = self.trial_value(start).saturating_add(self.trial_value(bytes));
        if least > self.trial_value(high) {
            return false;
        }
        let below = self.opened(start);
        let ends = self.stacking.ends.get(&high).cloned().unwrap_or_else(|| self.ends_under(high).into());
        self.stacking.ends.insert(high, ends.clone());
        for &end in ends.iter() {
            if self.trial_value(end) < least {
                continue;
            }
            // A long sum is an atom of the next, so what the two have in common cancels only if both are opened.
            let mut room = self.opened(end);
            room.extend(below.iter().map(|&(monomial, times)| (monomial, times.wrapping_neg())));
            let room = self.sum_of(room, 64);
            if !self.is_plainly_natural(room) {
                continue;
            }
            // The room is that of a few slots, and mostly one part of it is the slot in question.
            let parts =
                self.opened(room).into_iter().map(|(monomial, times)| self.add_scaled(ZERO, times, monomial, 64));
            if parts.chain([room]).collect::<List>().into_iter().any(|space| self.is_just_below(bytes, space)) {
                return true;
            }
        }
        false
    }

    /// `offset`, and the parts of the maxima that it is the sum of, and so on. It is no less than any of them.
    fn ends_under(&mut self, offset: Term) -> Vec<Term> {
        let mut ends = vec![offset];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&end) = ends.get(next) {
            next += 1;
            if !self.is_plainly_natural(end) {
                continue;
            }
            for (monomial, _) in self.opened(end) {
                if self.head(monomial) == Head::Max && seen.insert(monomial) {
                    ends.extend_from_slice(self.parts(monomial));
                }
            }
        }
        ends
    }

    /// `term` as a polynomial in which no monomial is a sum.
    fn opened(&self, term: Term) -> Polynomial {
        let mut monomials = Polynomial::new();
        let mut pending = vec![(term, 1i64)];
        while let Some((term, times)) = pending.pop() {
            if self.head(term) != Head::Sum(64) || monomials.len() > MOST_DIFFERENCES {
                monomials.extend(self.polynomial(term, 64).into_iter().map(|(it, own)| (it, own.wrapping_mul(times))));
                continue;
            }
            let coefficient = |term| self.as_int(term).expect("a coefficient is a constant");
            pending.extend(self.parts(term).chunks(2).map(|pair| (pair[0], coefficient(pair[1]).wrapping_mul(times))));
        }
        monomials
    }

    /// What `term` is if each size, and each term that no rule looks into, is some small number.
    fn trial_value(&mut self, term: Term) -> i128 {
        if let Some(&known) = self.stacking.trial_values.get(&term) {
            return known;
        }
        let head = self.head(term);
        let is_arithmetic =
            matches!(head, Head::Sum(64) | Head::Product(64) | Head::Max | Head::Min | Head::Division(_));
        let parts = if is_arithmetic { List::from(self.parts(term)) } else { List::new() };
        let parts: Vec<i128> = tenbuf_ir::with_stack(|| parts.into_iter().map(|part| self.trial_value(part)).collect());
        let value = match (head, &parts[..]) {
            (Head::Int(value), _) => value.into(),
            (Head::Sum(64), _) => {
                parts.chunks(2).fold(0, |sum: i128, it| sum.saturating_add(it[0].saturating_mul(it[1])))
            }
            (Head::Product(64), _) => parts.iter().fold(1, |product: i128, &factor| product.saturating_mul(factor)),
            (Head::Max, _) => parts.iter().copied().fold(i128::MIN, i128::max),
            (Head::Min, _) => parts.iter().copied().fold(i128::MAX, i128::min),
            (Head::Division(AffineOp::FloorDiv), &[dividend, divisor]) if divisor > 0 => dividend.div_euclid(divisor),
            _ => i128::from(67 + term.0 % 31),
        };
        self.stacking.trial_values.insert(term, value);
        value
    }

    /// Whether `low` is at most `high` by a few steps.
    fn is_just_below(&mut self, low: Term, high: Term) -> bool {
        let mut pending = vec![self.sub(high, low)];
        let mut seen = HashSet::new();
        // Each is at most the first, so it is enough that one is not negative.
        while let Some(difference) = pending.pop().filter(|_| seen.len() < MOST_DIFFERENCES) {
            if !seen.insert(difference) || self.trial_value(difference) < 0 {
                continue;
            }
            if self.is_plainly_natural(difference) {
                return true;
            }
            // The latest goes first: the others may be in it.
            for (monomial, times) in self.polynomial(difference, 64).into_iter().rev().filter(|&(_, times)| times > 0) {
                let Some(bounds) = self.lower_bounds(monomial, times) else { continue };
                let rest = self.add_scaled(difference, -times, monomial, 64);
                pending.extend(bounds.into_iter().map(|bound| self.add(rest, bound)).collect::<List>());
                break;
            }
        }
        false
    }

    /// Terms that `times * monomial` is no less than, the most promising last.
    fn lower_bounds(&mut self, monomial: Term, times: i64) -> Option<List> {
        let parts = List::from(self.parts(monomial));
        let is_natural = self.is_plainly_natural(monomial);
        let mut bounds: List = is_natural.then_some(ZERO).into_iter().collect();
        match self.head(monomial) {
            // Several slots may have one size, and one of them is enough.
            Head::Max => {
                let times = if is_natural { 1 } else { times };
                bounds.extend(parts.iter().map(|&part| self.add_scaled(ZERO, times, part, 64)));
            }
            // Rounding down takes away less than the divisor.
            Head::Division(AffineOp::FloorDiv) => {
                let divisor = self.as_int(parts[1]).filter(|&divisor| divisor > 0 && times % divisor == 0)?;
                let loss = self.int(divisor - 1);
                let least = self.sub(parts[0], loss);
                bounds.push(self.add_scaled(ZERO, if is_natural { 1 } else { times / divisor }, least, 64));
            }
            _ => return None,
        }
        Some(bounds)
    }

    /// Whether `term` is built of parts that are never negative, to any depth.
    pub(crate) fn is_plainly_natural(&mut self, term: Term) -> bool {
        if let Some(&known) = self.stacking.naturals.get(&term) {
            return known;
        }
        let parts = List::from(self.parts(term));
        let is_natural = tenbuf_ir::with_stack(|| match self.head(term) {
            Head::Int(value) => value >= 0,
            Head::Size(..) => true,
            Head::Max => parts.iter().any(|&part| self.is_plainly_natural(part)),
            // The parts of a sum are its monomials and their coefficients.
            Head::Min | Head::Sum(64) | Head::Product(64) => parts.iter().all(|&part| self.is_plainly_natural(part)),
            Head::Division(_) => self.as_int(parts[1]) > Some(0) && self.is_plainly_natural(parts[0]),
            _ => false,
        });
        // A program's `max(x, 0)` has become `x` where the general rules show that.
        let is_natural =
            is_natural || (!matches!(self.head(term), Head::Int(_) | Head::Sum(_)) && self.is_not_negative(term));
        self.stacking.naturals.insert(term, is_natural);
        is_natural
    }
}
