//! Affine maps and integer sets.

use crate::AffineExpr;
use crate::intern::{Interner, by_address, displayed, slice};
use crate::text::Printer;

/// An interned list of affine expressions over some dimensions and symbols.
#[derive(Clone, Copy)]
pub struct AffineMap(&'static (usize, usize, &'static [AffineExpr]));

by_address!(AffineMap);
displayed!(AffineMap, Printer::affine_map_body);

impl AffineMap {
    /// A map.
    pub fn new(dims: usize, symbols: usize, results: &[AffineExpr]) -> Self {
        static MAPS: Interner<(usize, usize, &[AffineExpr])> = Interner::new();
        let key = (dims, symbols, slice(results));
        AffineMap(MAPS.intern(&key, || key))
    }

    /// `(d0, d1) -> (d0, d1)`.
    pub fn identity(dims: usize) -> Self {
        Self::minor_identity(dims, dims)
    }

    /// The last `results` of `dims` dimensions, in order.
    pub fn minor_identity(dims: usize, results: usize) -> Self {
        Self::new(dims, 0, &(dims.saturating_sub(results)..dims).map(AffineExpr::dim).collect::<Vec<_>>())
    }

    /// The dimensions in this order.
    pub fn permutation(order: &[usize]) -> Self {
        Self::new(order.len(), 0, &order.iter().copied().map(AffineExpr::dim).collect::<Vec<_>>())
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.0.0
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.0.1
    }

    /// The expressions.
    pub fn results(self) -> &'static [AffineExpr] {
        self.0.2
    }

    /// Whether it returns its dimensions, in order.
    pub fn is_identity(self) -> bool {
        self.dims() == self.results().len() && self.is_minor_identity()
    }

    /// Whether it returns its last dimensions, in order.
    pub fn is_minor_identity(self) -> bool {
        let first = self.dims().checked_sub(self.results().len());
        first.is_some_and(|first| self.results().iter().zip(first..).all(|(expr, dim)| expr.as_dim() == Some(dim)))
    }

    /// Whether it returns each dimension once.
    pub fn is_permutation(self) -> bool {
        self.dims() == self.results().len() && self.is_projected_permutation()
    }

    /// Whether it returns only dimensions, none twice.
    pub fn is_projected_permutation(self) -> bool {
        let mut seen: smallvec::SmallVec<[bool; 16]> = smallvec::smallvec![false; self.dims()];
        let mut is_new = |dim: usize| !std::mem::replace(&mut seen[dim], true);
        self.symbols() == 0 && self.results().iter().all(|expr| expr.as_dim().is_some_and(&mut is_new))
    }

    /// This map applied to the results of `inner`, whose symbols come after this map's.
    pub fn compose(self, inner: AffineMap) -> Self {
        let shifted: Vec<_> = (0..inner.symbols()).map(|symbol| AffineExpr::symbol(symbol + self.symbols())).collect();
        let dims: Vec<_> = inner.results().iter().map(|expr| expr.replace(&[], &shifted)).collect();
        let results: Vec<_> = self.results().iter().map(|expr| expr.replace(&dims, &[])).collect();
        Self::new(inner.dims(), self.symbols() + inner.symbols(), &results)
    }

    /// The results, if all are defined and fit.
    pub fn eval(self, dims: &[i64], symbols: &[i64]) -> Option<Vec<i64>> {
        self.results().iter().map(|expr| expr.eval(dims, symbols)).collect()
    }
}

/// The points at which each of some expressions is zero, or is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    map: AffineMap,
    equalities: &'static [bool],
}

impl IntegerSet {
    /// A set. Each constraint is `== 0` where `equalities` says so, and otherwise `>= 0`.
    pub fn new(dims: usize, symbols: usize, constraints: &[AffineExpr], equalities: &[bool]) -> Self {
        IntegerSet { map: AffineMap::new(dims, symbols, constraints), equalities: slice(equalities) }
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.map.dims()
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.map.symbols()
    }

    /// The expressions.
    pub fn constraints(self) -> &'static [AffineExpr] {
        self.map.results()
    }

    /// For each expression, whether it must be zero.
    pub fn equalities(self) -> &'static [bool] {
        self.equalities
    }
}
