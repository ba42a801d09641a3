//! Affine expressions. They simplify as they are built, into the forms that MLIR prints.

use std::ops::{Add, Mul, Neg, Sub};

use crate::intern::{Interner, by_address, displayed};
use crate::text::Printer;
use crate::with_stack;

/// An interned affine expression.
#[derive(Clone, Copy)]
pub struct AffineExpr(&'static Node);

by_address!(AffineExpr);
displayed!(AffineExpr, Printer::affine_expr);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    kind: AffineKind,
    symbolic: bool,
    /// The largest number that is known to divide it.
    divisor: i64,
    depth: u32,
}

/// What an affine expression is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineKind {
    /// `d0`.
    Dim(usize),
    /// `s0`.
    Symbol(usize),
    /// A number.
    Constant(i64),
    /// An operation on two expressions.
    Binary(AffineOp, AffineExpr, AffineExpr),
}

/// An operation in an affine expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AffineOp {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

use AffineOp::{CeilDiv, FloorDiv, Mod};

impl AffineOp {
    /// The result on two numbers, if it is defined and fits.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let inexact = || a.checked_rem(b).map(|rest| rest != 0);
        match self {
            Self::Add => a.checked_add(b),
            Self::Mul => a.checked_mul(b),
            Mod => (b > 0).then(|| a.rem_euclid(b)),
            FloorDiv => Some(a.checked_div(b)? - i64::from(inexact()? && (a < 0) != (b < 0))),
            CeilDiv => Some(a.checked_div(b)? + i64::from(inexact()? && (a < 0) == (b < 0))),
        }
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl AffineExpr {
    fn new(kind: AffineKind) -> Self {
        static NODES: Interner<Node> = Interner::new();
        let (symbolic, divisor, depth) = match kind {
            AffineKind::Dim(_) => (false, 1, 0),
            AffineKind::Symbol(_) => (true, 1, 0),
            AffineKind::Constant(value) => (true, value.checked_abs().unwrap_or(1), 0),
            AffineKind::Binary(op, Self(a), Self(b)) => {
                let divisor = match (op, b.kind) {
                    (AffineOp::Mul, _) => a.divisor.checked_mul(b.divisor).unwrap_or(1),
                    (AffineOp::Add | Mod, _) => gcd(a.divisor, b.divisor),
                    (_, AffineKind::Constant(by)) if by != 0 && a.divisor % by == 0 => (a.divisor / by).abs(),
                    _ => 1,
                };
                (a.symbolic && b.symbolic, divisor, a.depth.max(b.depth) + 1)
            }
        };
        let node = Node { kind, symbolic, divisor, depth };
        AffineExpr(NODES.intern(&node, || node))
    }

    /// The dimension at `position`.
    pub fn dim(position: usize) -> Self {
        Self::new(AffineKind::Dim(position))
    }

    /// The symbol at `position`.
    pub fn symbol(position: usize) -> Self {
        Self::new(AffineKind::Symbol(position))
    }

    /// A number.
    pub fn constant(value: i64) -> Self {
        Self::new(AffineKind::Constant(value))
    }

    /// What the expression is.
    pub fn kind(self) -> &'static AffineKind {
        &self.0.kind
    }

    /// The position, if it is a dimension.
    pub fn as_dim(self) -> Option<usize> {
        if let AffineKind::Dim(position) = self.0.kind { Some(position) } else { None }
    }

    /// The position, if it is a symbol.
    pub fn as_symbol(self) -> Option<usize> {
        if let AffineKind::Symbol(position) = self.0.kind { Some(position) } else { None }
    }

    /// The number, if it is one.
    pub fn as_constant(self) -> Option<i64> {
        if let AffineKind::Constant(value) = self.0.kind { Some(value) } else { None }
    }

    /// The two operands, if it is an `op`.
    pub fn as_binary(self, op: AffineOp) -> Option<(Self, Self)> {
        match self.0.kind {
            AffineKind::Binary(found, a, b) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// `x` and `c`, if it is `x op c`.
    pub(crate) fn with_constant(self, op: AffineOp) -> Option<(Self, i64)> {
        self.as_binary(op).and_then(|(a, b)| Some((a, b.as_constant()?)))
    }

    /// Whether no dimension occurs in it.
    pub fn is_symbolic(self) -> bool {
        self.0.symbolic
    }

    /// How deeply it nests.
    pub fn depth(self) -> usize {
        self.0.depth as usize
    }

    /// `self floordiv other`.
    pub fn floor_div(self, other: impl Into<Self>) -> Self {
        Self::binary(FloorDiv, self, other.into())
    }

    /// `self ceildiv other`.
    pub fn ceil_div(self, other: impl Into<Self>) -> Self {
        Self::binary(CeilDiv, self, other.into())
    }

    /// `self mod other`.
    pub fn modulo(self, other: impl Into<Self>) -> Self {
        Self::binary(Mod, self, other.into())
    }

    /// `a op b`, simplified.
    pub fn binary(op: AffineOp, a: Self, b: Self) -> Self {
        let simpler = match (a.as_constant(), b.as_constant()) {
            (Some(a), Some(b)) => op.apply(a, b).map(Self::constant),
            _ if matches!(op, AffineOp::Add | AffineOp::Mul) && goes_last(a, b) => Some(Self::binary(op, b, a)),
            (_, by) => with_stack(|| match op {
                AffineOp::Add => simplify_sum(a, b),
                AffineOp::Mul => simplify_product(a, b),
                Mod => simplify_remainder(a, by.filter(|&by| by > 0)?),
                _ => simplify_quotient(op, a, by.filter(|&by| by != 0)?),
            }),
        };
        simpler.unwrap_or_else(|| Self::new(AffineKind::Binary(op, a, b)))
    }

    /// The value, if it is defined and fits.
    pub fn eval(self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self.0.kind {
            AffineKind::Dim(position) => dims.get(position).copied(),
            AffineKind::Symbol(position) => symbols.get(position).copied(),
            AffineKind::Constant(value) => Some(value),
            AffineKind::Binary(op, a, b) => with_stack(|| op.apply(a.eval(dims, symbols)?, b.eval(dims, symbols)?)),
        }
    }

    /// The expression with these in place of its dimensions and symbols. Those beyond the lists stay.
    pub fn replace(self, dims: &[Self], symbols: &[Self]) -> Self {
        match self.0.kind {
            AffineKind::Dim(position) => dims.get(position).copied().unwrap_or(self),
            AffineKind::Symbol(position) => symbols.get(position).copied().unwrap_or(self),
            AffineKind::Constant(_) => self,
            AffineKind::Binary(op, a, b) => {
                with_stack(|| Self::binary(op, a.replace(dims, symbols), b.replace(dims, symbols)))
            }
        }
    }

    /// Calls `visit` on every dimension, symbol and number, from the left.
    pub fn for_each_leaf(self, visit: &mut dyn FnMut(Self)) {
        let AffineKind::Binary(_, a, b) = self.0.kind else { return visit(self) };
        with_stack(|| [a, b].into_iter().for_each(|side| side.for_each_leaf(visit)));
    }
}

/// Whether `a`, of two operands that commute, belongs on the right.
fn goes_last(a: AffineExpr, b: AffineExpr) -> bool {
    match (a.0.kind, b.0.kind) {
        (AffineKind::Constant(_), _) => true,
        (AffineKind::Dim(a), AffineKind::Dim(b)) | (AffineKind::Symbol(a), AffineKind::Symbol(b)) => a > b,
        _ => a.is_symbolic() && !b.is_symbolic(),
    }
}

fn simplify_sum(a: AffineExpr, b: AffineExpr) -> Option<AffineExpr> {
    if b.as_constant() == Some(0) {
        return Some(a);
    }
    if let (Some((x, first)), Some(second)) = (a.with_constant(AffineOp::Add), b.as_constant()) {
        return Some(x + first.checked_add(second)?);
    }
    let scaled = |expr: AffineExpr| expr.with_constant(AffineOp::Mul).unwrap_or((expr, 1));
    let ((x, first), (y, second)) = (scaled(a), scaled(b));
    if x == y {
        return Some(x * first.checked_add(second)?);
    }
    if let Some((x, constant)) = a.with_constant(AffineOp::Add) {
        return Some(x + b + constant);
    }
    // `x - (x floordiv q) * q` is `x mod q`.
    let (quotient, divisor) = match y.as_binary(AffineOp::Mul) {
        Some(product) if second == -1 => product,
        _ => (y, AffineExpr::constant(second.checked_neg().filter(|&by| by > 0)?)),
    };
    (quotient.as_binary(FloorDiv)? == (a, divisor)).then(|| a.modulo(divisor))
}

fn simplify_product(a: AffineExpr, b: AffineExpr) -> Option<AffineExpr> {
    match (a.with_constant(AffineOp::Mul), b.as_constant()) {
        (_, Some(1)) => Some(a),
        (_, Some(0)) => Some(b),
        (Some((x, first)), Some(second)) => Some(x * first.checked_mul(second)?),
        (Some((x, constant)), None) if b.is_symbolic() => Some(x * b * constant),
        _ => None,
    }
}

fn simplify_quotient(op: AffineOp, a: AffineExpr, by: i64) -> Option<AffineExpr> {
    if by == 1 {
        return Some(a);
    }
    if let Some((x, factor)) = a.with_constant(AffineOp::Mul).filter(|(_, factor)| factor.checked_rem(by) == Some(0)) {
        return Some(x * (factor / by));
    }
    let (x, y) = a.as_binary(AffineOp::Add).filter(|_| op == FloorDiv)?;
    (x.0.divisor % by == 0 || y.0.divisor % by == 0).then(|| x.floor_div(by) + y.floor_div(by))
}

fn simplify_remainder(a: AffineExpr, by: i64) -> Option<AffineExpr> {
    match a.0.kind {
        _ if a.0.divisor % by == 0 => Some(AffineExpr::constant(0)),
        AffineKind::Binary(AffineOp::Add, x, y) if x.0.divisor % by == 0 => Some(y.modulo(by)),
        AffineKind::Binary(AffineOp::Add, x, y) if y.0.divisor % by == 0 => Some(x.modulo(by)),
        AffineKind::Binary(Mod, x, inner) if inner.as_constant().is_some_and(|it| it > 0 && it % by == 0) => {
            Some(x.modulo(by))
        }
        _ => None,
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::constant(value)
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;

    fn add(self, other: T) -> Self {
        Self::binary(AffineOp::Add, self, other.into())
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        Self::binary(AffineOp::Mul, self, other.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}
