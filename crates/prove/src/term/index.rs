//! Integer arithmetic as polynomials, and what can be said of their signs.
//!
//! Sums and products are exact modulo the width of their type. Signs take it on trust that the sizes and offsets of a
//! valid program do not overflow 64 bits.

use smallvec::{SmallVec, smallvec};
use tenbuf_ir::{AffineExpr, AffineKind, AffineOp};

use super::{COUNTED, FIRST_COUNTED, Head, Level, List, ONE, TRUE, Term, Terms, UNDEFINED, ZERO};

/// Monomials with their coefficients. The constant's monomial is [`ONE`].
pub(super) type Polynomial = SmallVec<[(Term, i64); 4]>;

/// A polynomial with more monomials, or a product with more factors, is an atom of the next. That keeps a long sum linear.
const MOST_MONOMIALS: usize = 12;
/// How many atoms are replaced by their bounds, one after the other, to find a sign.
const BOUND_DEPTH: u32 = 6;

fn wrapped(value: i64, width: u32) -> i64 {
    value << (64 - width) >> (64 - width)
}

impl Terms {
    pub(crate) fn int(&mut self, value: i64) -> Term {
        match value {
            0 => ZERO,
            1 => ONE,
            2..COUNTED => Term(FIRST_COUNTED + value as u32 - 2),
            _ => self.scalar(Head::Int(value), &[]),
        }
    }

    pub(crate) fn ints(&mut self, values: &[i64]) -> List {
        values.iter().map(|&value| self.int(value)).collect()
    }

    pub(crate) fn as_int(&self, term: Term) -> Option<i64> {
        if let Head::Int(value) = self.head(term) { Some(value) } else { None }
    }

    pub(crate) fn as_ints(&self, terms: &[Term]) -> Option<SmallVec<[i64; 4]>> {
        terms.iter().map(|&term| self.as_int(term)).collect()
    }

    /// The counter from `first` to `last`, which is included.
    pub(crate) fn counter(&mut self, level: Level, position: usize, [first, last, step]: [Term; 3]) -> Term {
        if first == last { first } else { self.scalar(Head::Index(level, position), &[first, last, step]) }
    }

    pub(super) fn polynomial(&self, term: Term, width: u32) -> Polynomial {
        match self.head(term) {
            Head::Int(value) => smallvec![(ONE, value)],
            Head::Sum(own) if own == width && self.parts(term).len() <= 2 * MOST_MONOMIALS => {
                let coefficient = |term| self.as_int(term).expect("a coefficient is a constant");
                self.parts(term).chunks(2).map(|pair| (pair[0], coefficient(pair[1]))).collect()
            }
            _ => smallvec![(term, 1)],
        }
    }

    pub(super) fn sum_of(&mut self, mut polynomial: Polynomial, width: u32) -> Term {
        polynomial.sort_unstable();
        polynomial.dedup_by(|later, earlier| {
            let is_alike = later.0 == earlier.0;
            if is_alike {
                earlier.1 = earlier.1.wrapping_add(later.1);
            }
            is_alike
        });
        polynomial.iter_mut().for_each(|(_, coefficient)| *coefficient = wrapped(*coefficient, width));
        polynomial.retain(|&mut (_, coefficient)| coefficient != 0);
        match polynomial[..] {
            [] => ZERO,
            [(ONE, value)] => self.int(value),
            [(monomial, coefficient)] if coefficient == wrapped(1, width) => monomial,
            _ => {
                let parts: SmallVec<[Term; 8]> =
                    polynomial.iter().flat_map(|&(it, times)| [it, self.int(times)]).collect();
                self.scalar(Head::Sum(width), &parts)
            }
        }
    }

    pub(super) fn factors(&self, monomial: Term, width: u32) -> List {
        match self.head(monomial) {
            _ if monomial == ONE => List::new(),
            Head::Product(own) if own == width && self.parts(monomial).len() <= MOST_MONOMIALS => {
                self.parts(monomial).into()
            }
            _ => smallvec![monomial],
        }
    }

    pub(super) fn product_of(&mut self, mut factors: List, width: u32) -> Term {
        factors.sort_unstable();
        if width == 1 {
            factors.dedup();
        }
        match factors[..] {
            [] => ONE,
            [only] => only,
            _ => self.scalar(Head::Product(width), &factors),
        }
    }

    /// `a + times * b`, in integers of `width` bits.
    pub(crate) fn add_scaled(&mut self, a: Term, times: i64, b: Term, width: u32) -> Term {
        if a == UNDEFINED || b == UNDEFINED {
            return UNDEFINED;
        }
        if b == ZERO {
            return a;
        }
        if let (Some(a), Some(b)) = (self.as_int(a), self.as_int(b)) {
            return self.int(wrapped(a.wrapping_add(b.wrapping_mul(times)), width));
        }
        let mut sum = self.polynomial(a, width);
        sum.extend(
            self.polynomial(b, width).into_iter().map(|(it, coefficient)| (it, coefficient.wrapping_mul(times))),
        );
        self.sum_of(sum, width)
    }

    pub(crate) fn multiply(&mut self, a: Term, b: Term, width: u32) -> Term {
        if a == UNDEFINED || b == UNDEFINED {
            return UNDEFINED;
        }
        if let (Some(a), Some(b)) = (self.as_int(a), self.as_int(b)) {
            return self.int(wrapped(a.wrapping_mul(b), width));
        }
        let (mut left, mut right) = (self.polynomial(a, width), self.polynomial(b, width));
        if left.len() * right.len() > MOST_MONOMIALS {
            (left, right) = (smallvec![(a, 1)], smallvec![(b, 1)]);
        }
        let mut sum = Polynomial::new();
        for &(first, first_times) in &left {
            for &(second, second_times) in &right {
                let mut factors = self.factors(first, width);
                factors.extend(self.factors(second, width));
                sum.push((self.product_of(factors, width), first_times.wrapping_mul(second_times)));
            }
        }
        self.sum_of(sum, width)
    }

    pub(crate) fn add(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, 1, b, 64)
    }

    pub(crate) fn sub(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, -1, b, 64)
    }

    pub(crate) fn mul(&mut self, a: Term, b: Term) -> Term {
        if b == ONE { a } else { self.multiply(a, b, 64) }
    }

    pub(crate) fn volume(&mut self, shape: &[Term]) -> Term {
        shape.iter().fold(ONE, |volume, &size| self.mul(volume, size))
    }

    /// `start` plus the products of `indices` and `strides`.
    pub(crate) fn dot(&mut self, start: Term, indices: &[Term], strides: &[Term]) -> Term {
        indices.iter().zip(strides).fold(start, |sum, (&index, &stride)| {
            let product = self.mul(index, stride);
            self.add(sum, product)
        })
    }

    pub(crate) fn equal(&mut self, a: Term, b: Term, width: u32) -> Term {
        let difference = self.add_scaled(a, -1, b, width);
        match self.head(difference) {
            Head::Int(0) => TRUE,
            Head::Int(_) => ZERO,
            Head::Undefined => UNDEFINED,
            _ => self.scalar(Head::Equal, &[a.min(b), a.max(b)]),
        }
    }

    /// The flag that says whether `a` is less than `b`.
    pub(crate) fn less(&mut self, a: Term, b: Term) -> Term {
        match (self.is_less(a, b), self.is_at_most(b, a)) {
            (true, _) => TRUE,
            (_, true) => ZERO,
            _ => self.scalar(Head::Less, &[a, b]),
        }
    }

    pub(crate) fn not(&mut self, flag: Term) -> Term {
        self.add_scaled(flag, 1, TRUE, 1)
    }

    /// One of the flags that `flag` is made of, which may be itself.
    pub(crate) fn atom_of(&self, flag: Term) -> Term {
        match self.head(flag) {
            Head::Sum(1) => self.atom_of(self.parts(flag)[self.parts(flag).len() - 2]),
            Head::Product(1) => self.atom_of(self.parts(flag)[0]),
            _ => flag,
        }
    }

    /// The [`Head::Min`] or [`Head::Max`] of `values`.
    pub(crate) fn extreme(&mut self, head: Head, values: &[Term]) -> Term {
        let mut values = List::from(values);
        values.sort_unstable();
        values.dedup();
        let mut kept = List::new();
        let beats =
            |terms: &mut Self, a, b| if head == Head::Min { terms.is_at_most(a, b) } else { terms.is_at_most(b, a) };
        for value in values {
            if !kept.iter().any(|&other| beats(self, other, value)) {
                kept.retain(|&mut other| !beats(self, value, other));
                kept.push(value);
            }
        }
        if let [only] = kept[..] { only } else { self.scalar(head, &kept) }
    }

    pub(crate) fn divide(&mut self, op: AffineOp, a: Term, b: Term) -> Term {
        let Some(divisor) = self.as_int(b).filter(|&divisor| divisor > 0) else {
            return self.scalar(Head::Division(op), &[a, b]);
        };
        if let Some(value) = self.as_int(a).and_then(|value| op.apply(value, divisor)) {
            return self.int(value);
        }
        // Multiples of the divisor come out whole.
        let (whole, rest): (Polynomial, Polynomial) =
            self.polynomial(a, 64).into_iter().partition(|it| it.1 % divisor == 0);
        let whole = self.sum_of(whole.into_iter().map(|(it, times)| (it, times / divisor)).collect(), 64);
        let (rest, most) = (self.sum_of(rest, 64), self.int(divisor - 1));
        let is_small = self.is_not_negative(rest) && self.is_at_most(rest, most);
        // So do those in the constant, where that settles the rest.
        let constant = self.polynomial(rest, 64).into_iter().find(|it| it.0 == ONE).map_or(0, |it| it.1);
        if !is_small && op != AffineOp::CeilDiv && constant.div_euclid(divisor) != 0 {
            let carried = self.int(constant.div_euclid(divisor));
            let rest = self.add_scaled(rest, -divisor, carried, 64);
            if self.is_not_negative(rest) && self.is_at_most(rest, most) {
                return if op == AffineOp::Mod { rest } else { self.add(whole, carried) };
            }
        }
        let part = match op {
            AffineOp::Mod if is_small => rest,
            AffineOp::FloorDiv if is_small => ZERO,
            _ if rest == ZERO => ZERO,
            _ => self.scalar(Head::Division(op), &[rest, b]),
        };
        if op == AffineOp::Mod { part } else { self.add(whole, part) }
    }

    pub(crate) fn affine(&mut self, expr: AffineExpr, dims: &[Term], symbols: &[Term]) -> Term {
        match *expr.kind() {
            AffineKind::Dim(position) => dims[position],
            AffineKind::Symbol(position) => symbols[position],
            AffineKind::Constant(value) => self.int(value),
            AffineKind::Binary(op, a, b) => {
                let [a, b] = tenbuf_ir::with_stack(|| [a, b].map(|it| self.affine(it, dims, symbols)));
                match op {
                    AffineOp::Add => self.add(a, b),
                    AffineOp::Mul => self.mul(a, b),
                    _ => self.divide(op, a, b),
                }
            }
        }
    }

    pub(crate) fn is_at_most(&mut self, a: Term, b: Term) -> bool {
        if let (Some(a), Some(b)) = (self.as_int(a), self.as_int(b)) {
            return a <= b;
        }
        let room = self.sub(b, a);
        self.is_not_negative(room)
    }

    pub(crate) fn is_less(&mut self, a: Term, b: Term) -> bool {
        if let (Some(a), Some(b)) = (self.as_int(a), self.as_int(b)) {
            return a < b;
        }
        let next = self.add(a, ONE);
        self.is_at_most(next, b)
    }

    pub(crate) fn is_not_negative(&mut self, term: Term) -> bool {
        self.is_bounded_below(term, BOUND_DEPTH)
    }

    fn is_bounded_below(&mut self, term: Term, depth: u32) -> bool {
        if let Some(value) = self.as_int(term) {
            return value >= 0;
        }
        let polynomial = self.polynomial(term, 64);
        let is_size = |factor: &Term| matches!(self.head(*factor), Head::Size(..));
        if polynomial.iter().all(|&(monomial, times)| times >= 0 && self.factors(monomial, 64).iter().all(is_size)) {
            return true;
        }
        if depth == 0 {
            return false;
        }
        // The latest atom goes first, since its bounds may cancel earlier ones.
        for &(monomial, times) in polynomial.iter().rev() {
            let Some((bounds, needs_all)) = self.bounds(monomial, times > 0, depth - 1) else { continue };
            let rest = self.add_scaled(term, times.wrapping_neg(), monomial, 64);
            let mut holds_at = |bound: &Term| {
                let least = self.add_scaled(rest, times, *bound, 64);
                self.is_bounded_below(least, depth - 1)
            };
            return if needs_all { bounds.iter().all(holds_at) } else { bounds.iter().any(&mut holds_at) };
        }
        false
    }

    /// Lower or upper bounds of `monomial`. If the flag is set, only the loosest of them is one; otherwise each is.
    fn bounds(&mut self, monomial: Term, wants_lower: bool, depth: u32) -> Option<(List, bool)> {
        let parts = List::from(self.parts(monomial));
        let one = |bound| Some((smallvec![bound], false));
        match self.head(monomial) {
            Head::Index(..) => one(parts[usize::from(!wants_lower)]),
            Head::Min => Some((parts, wants_lower)),
            Head::Max => Some((parts, !wants_lower)),
            Head::Product(64) if wants_lower && parts.iter().all(|&it| self.is_bounded_below(it, depth)) => one(ZERO),
            Head::Division(op) => {
                let divisor = self.as_int(parts[1]).filter(|&divisor| divisor > 0)?;
                match op {
                    AffineOp::Mod => one(self.int(if wants_lower { 0 } else { divisor - 1 })),
                    _ if wants_lower => self.is_bounded_below(parts[0], depth).then(|| one(ZERO))?,
                    _ => {
                        let (limits, needs_all) = self.bounds(parts[0], false, depth)?;
                        let divided = self.as_ints(&limits)?.into_iter().map(|limit| op.apply(limit, divisor));
                        let divided: SmallVec<[i64; 4]> = divided.collect::<Option<_>>()?;
                        Some((self.ints(&divided), needs_all))
                    }
                }
            }
            _ => None,
        }
    }

    /// `term` as an offset plus a multiple of each of `indices`, if it depends on `level` in no other way.
    pub(crate) fn linear_in(&mut self, term: Term, level: Level, indices: &[Term]) -> Option<(Term, List)> {
        let (mut offset, mut strides): (Term, List) = (ZERO, smallvec![ZERO; indices.len()]);
        for (monomial, times) in self.polynomial(term, 64) {
            let (varying, fixed): (List, List) =
                self.factors(monomial, 64).into_iter().partition(|&it| self.depends_on(it, level));
            let sum = match varying[..] {
                [] => &mut offset,
                [index] => &mut strides[indices.iter().position(|&it| it == index)?],
                _ => return None,
            };
            let fixed = self.product_of(fixed, 64);
            *sum = self.add_scaled(*sum, times, fixed, 64);
        }
        Some((offset, strides))
    }
}
