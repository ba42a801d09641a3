//! The element of a computed array at other indices than its own.

use hashbrown::HashMap;
use tenbuf_ir::{AffineOp, with_stack};

use super::{FIRST_BODY_LEVEL, Head, Level, List, ONE, Term, Terms, ZERO, points};

/// New terms for the indices and accumulators of some levels.
#[derive(Clone, Default)]
pub(crate) struct Substitution {
    /// Those, and what has been made of the terms above them.
    done: HashMap<Term, Term>,
    /// The levels that are replaced, and those that the new terms depend on, one bit each.
    replaced: u64,
    brought: u64,
    /// Whether the other indices of those levels may stay.
    keeps_others: bool,
}

impl Terms {
    fn bind(&self, substitution: &mut Substitution, level: Level, old: Term, new: Term) {
        substitution.replaced |= 1 << level;
        substitution.brought |= self.node(new).free;
        // The index of a dimension of one element is a constant already.
        if matches!(self.head(old), Head::Index(..) | Head::Accumulator(..)) {
            substitution.done.insert(old, new);
        }
    }

    /// The indices of the elements of an array of `shape`.
    pub(crate) fn indices(&mut self, level: Level, shape: &[Term]) -> List {
        let index = |(position, &extent): (usize, &Term)| {
            let last = self.sub(extent, ONE);
            self.counter(level, position, [ZERO, last, ONE])
        };
        shape.iter().enumerate().map(index).collect()
    }

    /// The index in each dimension of the element at `position` of an array of `shape`.
    pub(crate) fn coordinates(&mut self, shape: &[Term], position: Term) -> Option<List> {
        let (mut indices, mut rest) = (List::from(shape), position);
        for index in indices.iter_mut().skip(1).rev() {
            (*index, rest) = self.remainder_and_quotient(rest, *index)?;
        }
        indices.first_mut().into_iter().for_each(|first| *first = rest);
        Some(indices)
    }

    fn remainder_and_quotient(&mut self, dividend: Term, size: Term) -> Option<(Term, Term)> {
        if self.as_int(size) > Some(0) {
            return Some((self.divide(AffineOp::Mod, dividend, size), self.divide(AffineOp::FloorDiv, dividend, size)));
        }
        let (mut remainder, mut quotient) = (ZERO, ZERO);
        for (monomial, times) in self.polynomial(dividend, 64) {
            let mut factors = self.factors(monomial, 64);
            let found = factors.iter().position(|&factor| factor == size).map(|at| factors.remove(at));
            let (sum, monomial) =
                (if found.is_some() { &mut quotient } else { &mut remainder }, self.product_of(factors, 64));
            *sum = self.add_scaled(*sum, times, monomial, 64);
        }
        (self.is_not_negative(remainder) && self.is_less(remainder, size)).then_some((remainder, quotient))
    }

    /// What `element` computes, if it is one of a [`Head::Build`].
    pub(crate) fn unfolded(&mut self, element: Term) -> Option<Term> {
        let (Head::Element, &[array, position]) = (self.head(element), self.parts(element)) else { return None };
        let Head::Build(level) = self.head(array) else { return None };
        let shape = self.shape(array);
        let mut substitution = Substitution::default();
        for (old, new) in self.indices(level, &shape).into_iter().zip(self.coordinates(&shape, position)?) {
            self.bind(&mut substitution, level, old, new);
        }
        self.substitute(self.parts(array)[0], &mut substitution)
    }

    /// Both `terms`, for each value of the body indices that `position` is a sum of, if those are few.
    pub(crate) fn cases(&mut self, position: Term, terms: [Term; 2]) -> Option<Vec<[Term; 2]>> {
        let (mut indices, mut extents) = (Vec::new(), List::new());
        for (monomial, _) in self.polynomial(position, 64).into_iter().filter(|it| it.0 != ONE) {
            let (Head::Index(level, _), &[ZERO, last, ONE]) = (self.head(monomial), self.parts(monomial)) else {
                return None;
            };
            indices.push((level, monomial));
            extents.push(self.add(last, ONE));
        }
        let mut cases = Vec::new();
        for point in points(&self.small_sizes(&extents).filter(|_| !indices.is_empty())?) {
            let mut substitution = Substitution { keeps_others: true, ..Substitution::default() };
            for (&(level, index), value) in indices.iter().zip(self.ints(&point)) {
                self.bind(&mut substitution, level, index, value);
            }
            cases.push([self.substitute(terms[0], &mut substitution)?, self.substitute(terms[1], &mut substitution)?]);
        }
        Some(cases)
    }

    /// `term`, a part of a reduction at `level`, with `new` for that one's `indices`, and the accumulators of `new_level`.
    pub(crate) fn at_step(&mut self, term: Term, reduction: Term, new_level: Level, new: &[Term]) -> Option<Term> {
        let mut substitution = Substitution::default();
        self.rebind(&mut substitution, reduction, new_level, new)?;
        self.substitute(term, &mut substitution)
    }

    fn rebind(
        &mut self,
        substitution: &mut Substitution,
        reduction: Term,
        new_level: Level,
        new: &[Term],
    ) -> Option<()> {
        let Head::Reduction(level, _) = self.head(reduction) else { return None };
        let (old, outputs) = (List::from(self.parts(self.parts(reduction)[0])), self.parts(reduction).len() / 2);
        old.iter().zip(new).for_each(|(&old, &new)| self.bind(substitution, level, old, new));
        for output in 0..outputs {
            let [old, new] = [level, new_level].map(|level| self.scalar(Head::Accumulator(level, output), &[]));
            self.bind(substitution, level, old, new);
        }
        Some(())
    }

    /// The indices of `reduction`, as they would be at `level`.
    pub(crate) fn steps_at(&mut self, reduction: Term, level: Level) -> List {
        let indices = List::from(self.parts(self.parts(reduction)[0]));
        let moved = |index: Term| match self.head(index) {
            Head::Index(_, position) => self.scalar(Head::Index(level, position), &List::from(self.parts(index))),
            _ => index,
        };
        indices.into_iter().map(moved).collect()
    }

    /// None if that would take a rule that there is not.
    fn substitute(&mut self, term: Term, substitution: &mut Substitution) -> Option<Term> {
        if self.node(term).free & substitution.replaced == 0 {
            return Some(term);
        }
        if let Some(&done) = substitution.done.get(&term) {
            return Some(done);
        }
        let done = with_stack(|| match self.head(term) {
            _ if self.is_array(term) => None,
            Head::Index(..) | Head::Accumulator(..) if substitution.keeps_others => Some(term),
            Head::Reduction(_, output) => self.substitute_in_reduction(term, output, substitution),
            head => {
                let parts = List::from(self.parts(term));
                let parts: List =
                    parts.into_iter().map(|part| self.substitute(part, substitution)).collect::<Option<_>>()?;
                self.remake(head, &parts)
            }
        })?;
        substitution.done.insert(term, done);
        Some(done)
    }

    /// Its indices move to a level that nothing else in it has.
    fn substitute_in_reduction(&mut self, reduction: Term, output: usize, outer: &mut Substitution) -> Option<Term> {
        let parts = List::from(self.parts(reduction));
        if self.node(parts[0]).free & outer.replaced != 0 {
            return None;
        }
        let taken = outer.brought | outer.replaced | self.node(reduction).free;
        let level = (FIRST_BODY_LEVEL + 1..u64::BITS as Level).find(|level| taken >> level & 1 == 0)?;
        let steps = self.steps_at(reduction, level);
        let is_leaf = |term: &Term| matches!(self.head(*term), Head::Index(..) | Head::Accumulator(..));
        let leaves = outer.done.iter().filter(|(old, _)| is_leaf(old)).map(|(&old, &new)| (old, new)).collect();
        let mut inner = Substitution { done: leaves, ..*outer };
        self.rebind(&mut inner, reduction, level, &steps)?;
        let (initial, next) = parts[1..].split_at(parts.len() / 2);
        let mut parts = List::from_slice(&[self.tuple(&steps)]);
        for &part in initial {
            parts.push(self.substitute(part, outer)?);
        }
        for &part in next {
            parts.push(self.substitute(part, &mut inner)?);
        }
        Some(self.scalar(Head::Reduction(level, output), &parts))
    }

    /// A scalar with this head, in normal form where that is known.
    fn remake(&mut self, head: Head, parts: &[Term]) -> Option<Term> {
        Some(match (head, parts) {
            (Head::Sum(width), _) => {
                let mut sum = ZERO;
                for pair in parts.chunks(2) {
                    sum = self.add_scaled(sum, self.as_int(pair[1])?, pair[0], width);
                }
                sum
            }
            (Head::Product(width), &[first, ref rest @ ..]) => {
                rest.iter().fold(first, |product, &factor| self.multiply(product, factor, width))
            }
            (Head::Min | Head::Max, _) => self.extreme(head, parts),
            (Head::Division(op), &[dividend, divisor]) => self.divide(op, dividend, divisor),
            (Head::Less, &[left, right]) => self.less(left, right),
            (Head::Choice, &[condition, then, otherwise]) => self.choice(condition, then, otherwise),
            (Head::Element, &[array, position]) => {
                let element = self.element(array, position);
                self.settled(element)
            }
            (Head::Equal | Head::Op { .. }, _) => self.scalar(head, parts),
            _ => return None,
        })
    }
}
