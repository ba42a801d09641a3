//! Expressions over dimensions and symbols.
//!
//! **Invariant:** every expression has been through the local rewrites of `simplify`, so it prints as MLIR's would.

use std::ops::{Add, Mul, Neg, Sub};

use super::simplify;
use crate::intern::{Extent, Interner, handle};
use crate::with_stack;

/// An integer expression such as `d0 * 4 + s0`.
#[derive(Clone, Copy)]
pub struct AffineExpr(&'static Node);
handle!(AffineExpr);

struct Node {
    kind: AffineKind,
    extent: Extent,
    symbolic: bool,
    divisor: u64,
}

/// What an [`AffineExpr`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineKind {
    /// `d0`, `d1`, ..
    Dim(usize),
    /// `s0`, `s1`, ..
    Symbol(usize),
    /// A number.
    Constant(i64),
    /// An operator, with its left and right operands.
    Binary(AffineOp, AffineExpr, AffineExpr),
}

/// An operator of affine expressions. `a - b` is `a + b * -1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`.
    Add,
    /// `*`.
    Mul,
    /// `mod`, which is never negative.
    Mod,
    /// `floordiv`.
    FloorDiv,
    /// `ceildiv`.
    CeilDiv,
}

impl AffineOp {
    /// The operator as it is spelled.
    pub fn spelling(self) -> &'static str {
        match self {
            AffineOp::Add => "+",
            AffineOp::Mul => "*",
            AffineOp::Mod => "mod",
            AffineOp::FloorDiv => "floordiv",
            AffineOp::CeilDiv => "ceildiv",
        }
    }

    /// Its result on two numbers. There is none on overflow, a zero divisor or a modulus below one.
    pub fn apply(self, lhs: i64, rhs: i64) -> Option<i64> {
        let inexact = || lhs % rhs != 0;
        match self {
            AffineOp::Add => lhs.checked_add(rhs),
            AffineOp::Mul => lhs.checked_mul(rhs),
            AffineOp::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
            AffineOp::FloorDiv => Some(lhs.checked_div(rhs)? - i64::from(inexact() && (lhs < 0) != (rhs < 0))),
            AffineOp::CeilDiv => Some(lhs.checked_div(rhs)? + i64::from(inexact() && (lhs < 0) == (rhs < 0))),
        }
    }
}

impl Node {
    fn new(kind: AffineKind) -> Node {
        let (extent, symbolic, divisor) = match kind {
            AffineKind::Dim(_) => (Extent::LEAF, false, 1),
            AffineKind::Symbol(_) => (Extent::LEAF, true, 1),
            AffineKind::Constant(value) => (Extent::LEAF, true, value.unsigned_abs()),
            AffineKind::Binary(op, lhs, rhs) => {
                let (left, right) = (lhs.known_divisor(), rhs.known_divisor());
                let divisor = match op {
                    AffineOp::Add | AffineOp::Mod => gcd(left, right),
                    AffineOp::Mul => left.checked_mul(right).unwrap_or(1),
                    _ if rhs.as_constant().is_some() && left.checked_rem(right) == Some(0) => left / right,
                    _ => 1,
                };
                (Extent::over([lhs.extent(), rhs.extent()]), lhs.is_symbolic() && rhs.is_symbolic(), divisor)
            }
        };
        Node { kind, extent, symbolic, divisor }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl AffineExpr {
    pub(super) fn intern(kind: AffineKind) -> Self {
        static EXPRS: Interner<Node> = Interner::new();
        AffineExpr(EXPRS.intern(kind, |node| node.kind == kind, || Node::new(kind)))
    }

    pub(crate) fn extent(self) -> Extent {
        self.0.extent
    }

    /// Dimension number `position`.
    pub fn dim(position: usize) -> Self {
        Self::intern(AffineKind::Dim(position))
    }

    /// Symbol number `position`.
    pub fn symbol(position: usize) -> Self {
        Self::intern(AffineKind::Symbol(position))
    }

    /// The number `value`.
    pub fn constant(value: i64) -> Self {
        Self::intern(AffineKind::Constant(value))
    }

    /// `lhs op rhs`, simplified.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        with_stack(|| simplify::binary(op, lhs, rhs))
    }

    /// `self floordiv rhs`.
    pub fn floor_div(self, rhs: impl Into<Self>) -> Self {
        Self::binary(AffineOp::FloorDiv, self, rhs.into())
    }

    /// `self ceildiv rhs`.
    pub fn ceil_div(self, rhs: impl Into<Self>) -> Self {
        Self::binary(AffineOp::CeilDiv, self, rhs.into())
    }

    /// `self mod rhs`.
    pub fn modulo(self, rhs: impl Into<Self>) -> Self {
        Self::binary(AffineOp::Mod, self, rhs.into())
    }

    /// What it is made of.
    pub fn kind(self) -> &'static AffineKind {
        &self.0.kind
    }

    /// The position, if it is a dimension.
    pub fn as_dim(self) -> Option<usize> {
        if let AffineKind::Dim(position) = *self.kind() { Some(position) } else { None }
    }

    /// The position, if it is a symbol.
    pub fn as_symbol(self) -> Option<usize> {
        if let AffineKind::Symbol(position) = *self.kind() { Some(position) } else { None }
    }

    /// The value, if it is a number.
    pub fn as_constant(self) -> Option<i64> {
        if let AffineKind::Constant(value) = *self.kind() { Some(value) } else { None }
    }

    /// The operands, if its outermost operator is `op`.
    pub fn as_binary(self, op: AffineOp) -> Option<(Self, Self)> {
        match *self.kind() {
            AffineKind::Binary(found, lhs, rhs) if found == op => Some((lhs, rhs)),
            _ => None,
        }
    }

    /// The operands, if its outermost operator is `op` and the right one is a number.
    pub(crate) fn with_constant(self, op: AffineOp) -> Option<(Self, i64)> {
        let (lhs, rhs) = self.as_binary(op)?;
        Some((lhs, rhs.as_constant()?))
    }

    /// Whether no dimension occurs in it.
    pub fn is_symbolic(self) -> bool {
        self.0.symbolic
    }

    /// A number that divides every value of it.
    pub(crate) fn known_divisor(self) -> u64 {
        self.0.divisor
    }

    /// It and all its parts, outer before inner, left before right.
    pub fn walk(self) -> impl Iterator<Item = AffineExpr> {
        let mut pending = smallvec::SmallVec::<[Self; 8]>::from_slice(&[self]);
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if let AffineKind::Binary(_, lhs, rhs) = *next.kind() {
                pending.extend([rhs, lhs]);
            }
            Some(next)
        })
    }

    /// How deeply it nests; one for a leaf.
    pub fn depth(self) -> usize {
        self.extent().depth as usize
    }

    /// Calls `visit` on each dimension, symbol and number, from left to right.
    pub fn for_each_leaf(self, visit: &mut dyn FnMut(Self)) {
        self.walk().filter(|part| part.depth() == 1).for_each(visit);
    }

    /// Whether dimension number `position` occurs in it.
    pub fn uses_dim(self, position: usize) -> bool {
        self.walk().any(|part| part.as_dim() == Some(position))
    }

    /// Its value at a point. There is none if an input is missing or [`AffineOp::apply`] has none.
    pub fn eval(self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match *self.kind() {
            AffineKind::Dim(position) => dims.get(position).copied(),
            AffineKind::Symbol(position) => symbols.get(position).copied(),
            AffineKind::Constant(value) => Some(value),
            AffineKind::Binary(op, lhs, rhs) => {
                with_stack(|| op.apply(lhs.eval(dims, symbols)?, rhs.eval(dims, symbols)?))
            }
        }
    }

    /// It with expressions put for its dimensions and symbols. Those past the end of a list stay.
    pub fn replace(self, dims: &[Self], symbols: &[Self]) -> Self {
        match *self.kind() {
            AffineKind::Dim(position) => dims.get(position).copied().unwrap_or(self),
            AffineKind::Symbol(position) => symbols.get(position).copied().unwrap_or(self),
            AffineKind::Constant(_) => self,
            AffineKind::Binary(op, lhs, rhs) => {
                let new = with_stack(|| (lhs.replace(dims, symbols), rhs.replace(dims, symbols)));
                if new == (lhs, rhs) { self } else { Self::binary(op, new.0, new.1) }
            }
        }
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::constant(value)
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;

    fn add(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;

    fn mul(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mul, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;

    fn sub(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, -rhs.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}
