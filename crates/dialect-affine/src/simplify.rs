//! The normal form of an affine expression: a sum with like terms gathered.

use std::collections::BTreeMap;

use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{AffineExpr, AffineKind, AffineMap, AffineOp, with_stack};

/// Where a term stands in a sum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Dim(usize),
    Symbol(usize),
    /// A quotient, remainder or product of unknowns, by first appearance.
    Other(usize),
    Constant,
}

/// Terms with their coefficients.
#[derive(Default)]
struct Sum {
    terms: BTreeMap<Place, (AffineExpr, i64)>,
    others: HashMap<AffineExpr, usize>,
}

impl Sum {
    /// `expr` as a sum, unless a coefficient overflows.
    fn of(expr: AffineExpr) -> Option<Sum> {
        let mut sum = Sum::default();
        sum.add(expr, 1)?;
        Some(sum)
    }

    fn add(&mut self, expr: AffineExpr, factor: i64) -> Option<()> {
        let (place, term, factor) = match *expr.kind() {
            AffineKind::Dim(position) => (Place::Dim(position), expr, factor),
            AffineKind::Symbol(position) => (Place::Symbol(position), expr, factor),
            AffineKind::Constant(value) => (Place::Constant, 1.into(), factor.checked_mul(value)?),
            AffineKind::Binary(op, a, b) => match (op, b.as_constant()) {
                (AffineOp::Add, _) => return with_stack(|| self.add(a, factor).and_then(|()| self.add(b, factor))),
                (AffineOp::Mul, Some(by)) => return with_stack(|| self.add(a, factor.checked_mul(by)?)),
                _ => {
                    let term = with_stack(|| AffineExpr::binary(op, simplified(a), simplified(b)));
                    if let Some(value) = term.as_constant() {
                        return self.add(value.into(), factor);
                    }
                    let next = self.others.len();
                    (Place::Other(*self.others.entry(term).or_insert(next)), term, factor)
                }
            },
        };
        let (_, coefficient) = self.terms.entry(place).or_insert((term, 0));
        *coefficient = coefficient.checked_add(factor)?;
        Some(())
    }
}

/// `expr` with its dimensions first, then symbols, other terms and the constant.
pub(crate) fn simplified(expr: AffineExpr) -> AffineExpr {
    Sum::of(expr).map_or(expr, |sum| sum.terms.values().fold(0.into(), |total, &(term, factor)| total + term * factor))
}

/// The coefficient in `expr` of each dimension and symbol of `map`, then its constant; none if it has other terms.
pub(crate) fn coefficients(map: AffineMap, expr: AffineExpr) -> Option<Vec<i64>> {
    let sum = Sum::of(expr).filter(|sum| sum.others.is_empty())?;
    let places = (0..map.dims()).map(Place::Dim).chain((0..map.symbols()).map(Place::Symbol)).chain([Place::Constant]);
    Some(places.map(|place| sum.terms.get(&place).map_or(0, |&(_, factor)| factor)).collect())
}

/// Whether no product has dimensions on both sides, and no divisor has any.
pub(crate) fn is_affine(expr: AffineExpr) -> bool {
    let AffineKind::Binary(op, a, b) = *expr.kind() else { return true };
    let is_allowed = op == AffineOp::Add || b.is_symbolic() || (op == AffineOp::Mul && a.is_symbolic());
    is_allowed && with_stack(|| is_affine(a) && is_affine(b))
}
