//! Constants and elementwise ops.

use tenbuf_interp::Scalar;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{AffineOp, Attr, Op, Type};

use super::structured::build;
use crate::machine::{Datum, Machine, Result};
use crate::memory::Storage;
use crate::term::{Head, List, ONE, TRUE, Term, UNDEFINED, ZERO};

/// The values of the predicate of `arith.cmpi` that compare for equality.
const EQUAL: i64 = 0;
const NOT_EQUAL: i64 = 1;

pub(super) fn constant(m: &mut Machine, op: Op) -> Result {
    let ty = op.result(m.ir, 0).ty(m.ir);
    let value = op.attr(m.ir, "value").filter(|_| !ty.is_memref()).ok_or_else(|| m.unknown("has no plain value"))?;
    let shape = if ty.is_shaped() { Some(m.sizes(ty, &[])?) } else { None };
    let term = m.terms.constant(value, shape.as_deref());
    m.give(term)
}

pub(super) fn poison(m: &mut Machine, op: Op) -> Result {
    let ty = op.result(m.ir, 0).ty(m.ir);
    if !ty.is_shaped() {
        return m.give(UNDEFINED);
    }
    let shape = m.sizes(ty, &[])?;
    let term = m.terms.undefined(&shape);
    m.give(term)
}

pub(super) fn affine(m: &mut Machine, op: Op) -> Result {
    let map = op.attr(m.ir, "map").and_then(Attr::as_affine_map).ok_or_else(|| m.unknown("has no map"))?;
    let operands = m.terms_of(op.operands(m.ir))?;
    let (dims, symbols) = operands.split_at(map.dims());
    let values: List = map.results().iter().map(|&expr| m.terms.affine(expr, dims, symbols)).collect();
    let term = m.terms.extreme(if op.name(m.ir) == "affine.max" { Head::Max } else { Head::Min }, &values);
    m.give(term)
}

pub(super) fn select(m: &mut Machine, op: Op) -> Result {
    let &[condition, then, otherwise] = op.operands(m.ir) else { return Err(m.unknown("is no select")) };
    if condition.ty(m.ir).is_shaped() {
        return elementwise(m, op);
    }
    let (flag, then, otherwise) = (m.term(condition)?, m.get(then)?, m.get(otherwise)?);
    let chosen = match super::choices::join(m, flag, &then, &otherwise) {
        // A tensor is a buffer in the other program, whose select splits the path.
        Some(joined) if !(m.strategy.splits && op.result(m.ir, 0).ty(m.ir).is_tensor()) => joined,
        _ if m.truth(flag)? => then,
        _ => otherwise,
    };
    m.bind(op.results(m.ir), [chosen]);
    Ok(())
}

pub(super) fn elementwise(m: &mut Machine, op: Op) -> Result {
    let operands = m.terms_of(op.operands(m.ir))?;
    let shapes: Vec<List> = operands.iter().filter(|&&it| m.terms.is_array(it)).map(|&it| m.terms.shape(it)).collect();
    for (position, &result) in op.results(m.ir).iter().enumerate() {
        let term = match shapes.first() {
            None => apply(m, op, position, &operands)?,
            Some(shape) => {
                shapes.iter().try_for_each(|other| m.require_same_shape(shape, other))?;
                build(m, shape, &mut |m, indices| {
                    let element = |&operand: &Term| {
                        if m.terms.is_array(operand) { m.terms.at(operand, indices) } else { operand }
                    };
                    let elements: List = operands.iter().map(element).collect();
                    apply(m, op, position, &elements)
                })?
            }
        };
        m.bind(&[result], [Datum::Value(term)]);
    }
    Ok(())
}

/// The width of an integer or index type whose values fit a [`Head::Int`].
fn integer_width(ty: Type) -> Option<u32> {
    let ty = ty.element();
    if ty.is_index() { Some(64) } else { ty.bit_width().filter(|width| ty.is_integer() && (1..=64).contains(width)) }
}

/// One element of `result`.
fn apply(m: &mut Machine, op: Op, result: usize, operands: &[Term]) -> Result<Term> {
    let (name, operands) = (op.name(m.ir), &operands.iter().map(|&it| m.terms.settled(it)).collect::<List>()[..]);
    if let ("arith.select", &[condition, then, otherwise]) = (name, operands) {
        return Ok(m.terms.choice(condition, then, otherwise));
    }
    // These are undefined behaviour for some divisors. Every other op gives poison at worst.
    let divides =
        integer_width(op.result(m.ir, 0).ty(m.ir)).is_some() && (name.contains("div") || name.contains("rem"));
    // What a division by zero gives is left open, so it may be what a division by one gives.
    let guarded = if divides { without_guard(m, op, operands) } else { None };
    let (divides, operands) = guarded.as_ref().map_or((divides, operands), |plain| (false, plain));
    if divides && m.terms.as_int(operands[operands.len() - 1]).is_none_or(|divisor| divisor <= 0) {
        let operation = m.terms.scalar(m.program.head(op, result), operands);
        let claim = m.terms.scalar(Head::Valid, &[operation]);
        m.require(claim)?;
    }
    if operands.contains(&UNDEFINED) {
        return Ok(UNDEFINED);
    }
    if let Some(term) = integer_rule(m, op, operands).or_else(|| folded(m, op, result, operands)) {
        return Ok(term);
    }
    let mut operands = List::from(operands);
    if op.has(m.ir, Trait::Commutative) {
        operands.sort_unstable();
    }
    Ok(m.terms.scalar(m.program.head(op, result), &operands))
}

/// The operands of a division, with `d` in the place of a divisor that is `d == 0 ? 1 : d`.
fn without_guard(m: &mut Machine, op: Op, operands: &[Term]) -> Option<List> {
    let (&[dividend, divisor], Some(64)) = (operands, integer_width(op.result(m.ir, 0).ty(m.ir))) else { return None };
    let candidates = List::from(m.terms.parts(divisor));
    let is_guarded = |&plain: &Term| {
        let is_zero = m.terms.equal(plain, ZERO, 64);
        m.terms.as_int(plain).is_none() && m.terms.choice(is_zero, ONE, plain) == divisor
    };
    candidates.into_iter().find(is_guarded).map(|plain| [dividend, plain].into_iter().collect())
}

/// The result for constant operands, as the interpreter computes it.
fn folded(m: &mut Machine, op: Op, result: usize, operands: &[Term]) -> Option<Term> {
    let scalar = |&term: &Term| match m.terms.head(term) {
        Head::Int(value) => Some(Scalar::Int(value)),
        Head::Float(bits) => Some(Scalar::Float(f64::from_bits(bits))),
        _ => None,
    };
    let operands: smallvec::SmallVec<[Scalar; 3]> = operands.iter().map(scalar).collect::<Option<_>>()?;
    match m.program.scalar_function(op, result)?(&operands).ok()? {
        Scalar::Int(value) => Some(m.terms.int(value)),
        Scalar::Float(value) if !value.is_nan() => Some(m.terms.scalar(Head::Float(value.to_bits()), &[])),
        _ => None,
    }
}

/// The result of an integer op as a polynomial, or by an identity.
fn integer_rule(m: &mut Machine, op: Op, operands: &[Term]) -> Option<Term> {
    let (name, width) = (op.name(m.ir), integer_width(op.operand_types(m.ir).next()?)?);
    if let ("arith.index_cast" | "arith.index_castui", &[value]) = (name, operands) {
        return (width == 64 && integer_width(op.result(m.ir, 0).ty(m.ir)) == Some(64)).then_some(value);
    }
    let &[a, b] = operands else { return None };
    if name == "arith.cmpi" {
        return comparison(m, op.attr(m.ir, "predicate")?.as_int()?, a, b, width);
    }
    // With a flag such as `nsw` the op may give poison, which arithmetic modulo the width never does.
    if !matches!(m.program.head(op, 0), Head::Op { attrs, .. } if attrs.is_empty()) {
        return None;
    }
    let terms = &mut *m.terms;
    let is_plain_division = width == 64 && terms.as_int(b).is_some_and(|divisor| divisor > 0);
    Some(match (name, width) {
        ("arith.addi", _) | ("arith.xori", 1) => terms.add_scaled(a, 1, b, width),
        ("arith.subi", _) => terms.add_scaled(a, -1, b, width),
        ("arith.muli", _) | ("arith.andi", 1) => terms.multiply(a, b, width),
        ("arith.ori", 1) => {
            let (sum, both) = (terms.add_scaled(a, 1, b, 1), terms.multiply(a, b, 1));
            terms.add_scaled(sum, 1, both, 1)
        }
        ("arith.xori", _) if a == b => ZERO,
        ("arith.andi" | "arith.ori", _) if a == b => a,
        ("arith.xori" | "arith.ori", _) if a.min(b) == ZERO => a.max(b),
        ("arith.divsi" | "arith.divui", 2..) if b == ONE => a,
        ("arith.maxsi", 64) if a == b || a.min(b) == ZERO || terms.as_ints(&[a, b]).is_some() => {
            terms.extreme(Head::Max, &[a, b])
        }
        // Each part stays, since it may be the end of a slot in an arena.
        ("arith.maxsi", 64) => terms.scalar(Head::Max, &[a.min(b), a.max(b)]),
        ("arith.floordivsi", _) if is_plain_division => terms.divide(AffineOp::FloorDiv, a, b),
        // Modulo a power of two, a negative number has the remainder of its unsigned reading.
        ("arith.remui", _) if is_plain_division && terms.as_int(b)?.count_ones() == 1 => {
            terms.divide(AffineOp::Mod, a, b)
        }
        _ => return None,
    })
}

fn comparison(m: &mut Machine, predicate: i64, a: Term, b: Term, width: u32) -> Option<Term> {
    if predicate != EQUAL && predicate != NOT_EQUAL {
        return None;
    }
    let equal = match [a, b].map(|it| allocation_of(m, it)) {
        // Two allocations never have one address, but two arguments or globals may be one allocation.
        [Some((a, a_is_own)), Some((b, b_is_own))] if a != b && (a_is_own || b_is_own) => ZERO,
        _ if a == b => TRUE,
        _ => m.terms.equal(a, b, width),
    };
    Some(if predicate == EQUAL { equal } else { m.terms.not(equal) })
}

/// The allocation that `address` lies in, and whether the program made it.
fn allocation_of(m: &Machine, address: Term) -> Option<(usize, bool)> {
    let base = match (m.terms.head(address), m.terms.parts(address)) {
        (Head::Sum(64), &[ONE, _, base, ONE]) => base,
        _ => address,
    };
    let Head::Address(id) = m.terms.head(base) else { return None };
    Some((id, matches!(m.memory.allocations.get(id)?.storage, Storage::Heap | Storage::Stack)))
}
