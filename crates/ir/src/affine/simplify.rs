//! The local rewrites that an affine expression gets as it is built.
//!
//! **Upstream:** these give the forms that MLIR gives, no simpler, since the forms show in the output. A rewrite whose
//! arithmetic would overflow is left out.

use super::AffineOp::{self, Add, CeilDiv, FloorDiv, Mod, Mul};
use super::{AffineExpr, AffineKind};

pub(super) fn binary(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    rewrite(op, lhs, rhs).unwrap_or_else(|| {
        let swap = matches!(op, Add | Mul)
            && match (lhs.kind(), rhs.kind()) {
                (AffineKind::Dim(a), AffineKind::Dim(b)) => a > b,
                (AffineKind::Symbol(a), AffineKind::Symbol(b)) => a > b,
                _ => false,
            };
        AffineExpr::intern(if swap { AffineKind::Binary(op, rhs, lhs) } else { AffineKind::Binary(op, lhs, rhs) })
    })
}

fn rewrite(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> Option<AffineExpr> {
    if let (Some(a), Some(b)) = (lhs.as_constant(), rhs.as_constant()) {
        return op.apply(a, b).map(AffineExpr::constant);
    }
    match op {
        // Numbers go right of everything, and symbols right of dimensions.
        Add | Mul if lhs.as_constant().is_some() || (lhs.is_symbolic() && !rhs.is_symbolic()) => {
            Some(AffineExpr::binary(op, rhs, lhs))
        }
        Add => sum(lhs, rhs),
        Mul => product(lhs, rhs),
        FloorDiv | CeilDiv => quotient(op, lhs, rhs.as_constant().filter(|&divisor| divisor != 0)?),
        Mod => remainder(lhs, rhs.as_constant().filter(|&modulus| modulus > 0)?),
    }
}

/// `(x op c) op y`, with the number moved outermost.
fn hoist_constant(op: AffineOp, (inner, constant): (AffineExpr, i64), rhs: AffineExpr) -> Option<AffineExpr> {
    // A pair of numbers that overflowed stays as it is; taking it apart would only rebuild it.
    if inner.as_constant().is_some() || (rhs.as_constant().is_none() && inner.with_constant(op).is_some()) {
        return None;
    }
    Some(match rhs.as_constant() {
        Some(other) => AffineExpr::binary(op, inner, op.apply(constant, other)?.into()),
        None => AffineExpr::binary(op, AffineExpr::binary(op, inner, rhs), constant.into()),
    })
}

fn sum(lhs: AffineExpr, rhs: AffineExpr) -> Option<AffineExpr> {
    if rhs.as_constant() == Some(0) {
        return Some(lhs);
    }
    let [(left, a), (right, b)] = [lhs, rhs].map(|term| term.with_constant(Mul).unwrap_or((term, 1)));
    if left == right {
        return Some(left * a.checked_add(b)?);
    }
    if let Some(parts) = lhs.with_constant(Add) {
        return hoist_constant(Add, parts, rhs);
    }
    // What is left is to see `x - (x floordiv q) * q` as `x mod q`.
    if let (Some((quotient, factor)), -1) = (right.as_binary(Mul), b) {
        return (quotient.as_binary(FloorDiv)? == (lhs, factor)).then(|| lhs.modulo(factor));
    }
    let (quotient, factor) = rhs.as_binary(Mul)?;
    let (dividend, divisor) = quotient.as_binary(FloorDiv)?;
    if dividend == lhs && divisor.as_constant().is_some_and(|q| q > 0 && factor.as_constant() == Some(-q)) {
        return Some(lhs.modulo(divisor));
    }
    let (first, last) = lhs.as_binary(Add)?;
    Some(first + rewrite(Add, last, rhs)?)
}

fn product(lhs: AffineExpr, rhs: AffineExpr) -> Option<AffineExpr> {
    match rhs.as_constant() {
        Some(1) => Some(lhs),
        Some(0) => Some(rhs),
        _ if rhs.is_symbolic() => hoist_constant(Mul, lhs.with_constant(Mul)?, rhs),
        _ => None,
    }
}

fn is_multiple(expr: AffineExpr, of: i64) -> bool {
    expr.known_divisor().is_multiple_of(of.unsigned_abs())
}

fn quotient(op: AffineOp, lhs: AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if divisor == 1 {
        return Some(lhs);
    }
    if let Some((inner, factor)) = lhs.with_constant(Mul) {
        return (factor.checked_rem(divisor)? == 0).then(|| inner * (factor / divisor));
    }
    let (a, b) = lhs.as_binary(Add).filter(|_| op == FloorDiv)?;
    (is_multiple(a, divisor) || is_multiple(b, divisor)).then(|| a.floor_div(divisor) + b.floor_div(divisor))
}

fn remainder(lhs: AffineExpr, modulus: i64) -> Option<AffineExpr> {
    if is_multiple(lhs, modulus) {
        return Some(0.into());
    }
    let rest = match *lhs.kind() {
        AffineKind::Binary(Add, a, b) if is_multiple(a, modulus) => b,
        AffineKind::Binary(Add, a, b) if is_multiple(b, modulus) => a,
        AffineKind::Binary(Mod, a, b) if b.as_constant().is_some_and(|b| b > 0 && b % modulus == 0) => a,
        _ => return None,
    };
    Some(rest.modulo(modulus))
}
