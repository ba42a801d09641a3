//! Maps from points to points, and sets of points.

use smallvec::{SmallVec, smallvec};

use super::AffineExpr;
use crate::intern::{Interner, handle, leak};

type Exprs = SmallVec<[AffineExpr; 8]>;

/// Expressions over so many dimensions and symbols. Only a set has `equalities`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Space<'a> {
    dims: usize,
    symbols: usize,
    items: &'a [AffineExpr],
    equalities: &'a [bool],
}

impl Space<'_> {
    fn intern(self) -> &'static Space<'static> {
        static SPACES: Interner<Space> = Interner::new();
        let Space { dims, symbols, items, equalities } = self;
        SPACES.intern(
            self,
            |it| *it == self,
            || Space { dims, symbols, items: leak(items), equalities: leak(equalities) },
        )
    }
}

/// A map such as `(d0, d1)[s0] -> (d1, d0 + s0)`.
#[derive(Clone, Copy)]
pub struct AffineMap(&'static Space<'static>);
handle!(AffineMap);

impl AffineMap {
    /// The map from `dims` dimensions and `symbols` symbols to `results`.
    pub fn new(dims: usize, symbols: usize, results: &[AffineExpr]) -> Self {
        AffineMap(Space { dims, symbols, items: results, equalities: &[] }.intern())
    }

    /// The map that picks the dimensions at `positions`, in that order.
    pub fn projection(dims: usize, positions: impl IntoIterator<Item = usize>) -> Self {
        Self::new(dims, 0, &positions.into_iter().map(AffineExpr::dim).collect::<Exprs>())
    }

    /// `(d0, d1, ..) -> (d0, d1, ..)`.
    pub fn identity(dims: usize) -> Self {
        Self::projection(dims, 0..dims)
    }

    /// The map that picks the last `results` dimensions.
    pub fn minor_identity(dims: usize, results: usize) -> Self {
        Self::projection(dims, dims.saturating_sub(results)..dims)
    }

    /// The map whose result `i` is dimension `order[i]`.
    pub fn permutation(order: &[usize]) -> Self {
        Self::projection(order.len(), order.iter().copied())
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.0.dims
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.0.symbols
    }

    /// The number of dimensions and symbols together.
    pub fn inputs(self) -> usize {
        self.dims() + self.symbols()
    }

    /// The results.
    pub fn results(self) -> &'static [AffineExpr] {
        self.0.items
    }

    fn picks_from(self, first: usize) -> bool {
        self.results().iter().map(|result| result.as_dim()).eq((first..self.dims()).map(Some))
    }

    /// Whether its results are its dimensions, in order.
    pub fn is_identity(self) -> bool {
        self.picks_from(0)
    }

    /// Whether it has no symbols and its results are its last dimensions, in order.
    pub fn is_minor_identity(self) -> bool {
        self.symbols() == 0 && self.picks_from(self.dims().saturating_sub(self.results().len()))
    }

    fn picks_distinct_dims(self) -> bool {
        let mut seen: SmallVec<[bool; 16]> = smallvec![false; self.dims()];
        self.results().iter().all(|result| {
            result.as_dim().and_then(|dim| seen.get_mut(dim)).is_some_and(|seen| !std::mem::replace(seen, true))
        })
    }

    /// Whether its results are its dimensions, in any order.
    pub fn is_permutation(self) -> bool {
        self.results().len() == self.dims() && self.picks_distinct_dims()
    }

    /// Whether it has no symbols and its results are distinct dimensions.
    pub fn is_projected_permutation(self) -> bool {
        self.symbols() == 0 && self.picks_distinct_dims()
    }

    /// The map that takes each dimension from the first result that is just that dimension, if each has one.
    pub fn inverse_permutation(self) -> Option<Self> {
        let mut sources: SmallVec<[Option<AffineExpr>; 8]> = smallvec![None; self.dims()];
        for (position, result) in self.results().iter().enumerate() {
            if let Some(source) = result.as_dim().and_then(|dim| sources.get_mut(dim)) {
                source.get_or_insert_with(|| AffineExpr::dim(position));
            }
        }
        Some(Self::new(self.results().len(), 0, &sources.into_iter().collect::<Option<Exprs>>()?))
    }

    /// The map over `dim_count` dimensions and `symbol_count` symbols that [`AffineExpr::replace`] makes of each result.
    pub fn replace(self, dims: &[AffineExpr], symbols: &[AffineExpr], dim_count: usize, symbol_count: usize) -> Self {
        let results: Exprs = self.results().iter().map(|result| result.replace(dims, symbols)).collect();
        Self::new(dim_count, symbol_count, &results)
    }

    /// This map applied to the results of `inner`. The symbols of `inner` come after this map's.
    pub fn compose(self, inner: AffineMap) -> Self {
        let symbols = self.symbols() + inner.symbols();
        let shifted: Exprs = (self.symbols()..symbols).map(AffineExpr::symbol).collect();
        let inner = inner.replace(&[], &shifted, inner.dims(), symbols);
        self.replace(inner.results(), &[], inner.dims(), symbols)
    }

    /// The results at a point, if [`AffineExpr::eval`] gives each.
    pub fn eval(self, dims: &[i64], symbols: &[i64]) -> Option<Vec<i64>> {
        self.results().iter().map(|result| result.eval(dims, symbols)).collect()
    }
}

/// The points that meet some constraints, such as `(d0)[s0] : (s0 - d0 >= 0)`.
#[derive(Clone, Copy)]
pub struct IntegerSet(&'static Space<'static>);
handle!(IntegerSet);

impl IntegerSet {
    /// The points where each of `constraints` is zero, if `equalities` says so, or else at least zero.
    pub fn new(dims: usize, symbols: usize, constraints: &[AffineExpr], equalities: &[bool]) -> Self {
        IntegerSet(Space { dims, symbols, items: constraints, equalities }.intern())
    }

    /// The number of dimensions.
    pub fn dims(self) -> usize {
        self.0.dims
    }

    /// The number of symbols.
    pub fn symbols(self) -> usize {
        self.0.symbols
    }

    /// The expressions that are compared with zero.
    pub fn constraints(self) -> &'static [AffineExpr] {
        self.0.items
    }

    /// For each constraint, whether it must be zero rather than at least zero.
    pub fn equalities(self) -> &'static [bool] {
        self.0.equalities
    }
}
