//! Folds of scalar ops: constants, identities, and selects whose outcome is known.

use tenbuf_ir::interfaces::{ConstantMaker, Fold, Folded, Pattern};
use tenbuf_ir::{Attr, Builder, Ir, Op, Value, register_model};

use crate::*;

tenbuf_ir::inventory::submit! {
    ConstantMaker::new("arith", |b, value, ty| (value.ty() == Some(ty) && is_constant_value(value)).then(|| constant(b, value)))
}

/// The value of a constant integer of at most 64 bits, sign-extended.
fn small(ir: &Ir, value: Value) -> Option<i64> {
    value.constant_int(ir).filter(|_| value.ty(ir).bit_width().is_none_or(|width| width <= 64))
}

fn unsigned(ir: &Ir, value: Value) -> Option<u64> {
    let unused = 64 - value.ty(ir).bit_width().unwrap_or(64).clamp(1, 64);
    Some((small(ir, value)? as u64) << unused >> unused)
}

/// An integer op. `neutral` and `absorbing` are values of `rhs` that give `lhs` and themselves.
struct Integer {
    apply: fn(i64, i64) -> Option<i64>,
    is_unsigned: bool,
    neutral: Option<i64>,
    absorbing: Option<i64>,
    twice: Twice,
}

/// What an op gives for two equal operands.
enum Twice {
    Unknown,
    Operand,
    Zero,
}

const fn signed(
    apply: fn(i64, i64) -> Option<i64>,
    neutral: Option<i64>,
    absorbing: Option<i64>,
    twice: Twice,
) -> Integer {
    Integer { apply, is_unsigned: false, neutral, absorbing, twice }
}

const fn zero_extended(apply: fn(i64, i64) -> Option<i64>, neutral: Option<i64>, twice: Twice) -> Integer {
    Integer { apply, is_unsigned: true, neutral, absorbing: None, twice }
}

fn floor_div(a: i64, b: i64) -> Option<i64> {
    Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

register_model!(Fold: signed(|a, b| Some(a.wrapping_add(b)), Some(0), None, Twice::Unknown) => AddI);
register_model!(Fold: signed(|a, b| Some(a.wrapping_sub(b)), Some(0), None, Twice::Zero) => SubI);
register_model!(Fold: signed(|a, b| Some(a.wrapping_mul(b)), Some(1), Some(0), Twice::Unknown) => MulI);
register_model!(Fold: signed(|a, b| Some(a & b), Some(-1), Some(0), Twice::Operand) => AndI);
register_model!(Fold: signed(|a, b| Some(a | b), Some(0), Some(-1), Twice::Operand) => OrI);
register_model!(Fold: signed(|a, b| Some(a ^ b), Some(0), None, Twice::Zero) => XOrI);
register_model!(Fold: signed(i64::checked_div, Some(1), None, Twice::Unknown) => DivSI);
register_model!(Fold: signed(i64::checked_rem, None, None, Twice::Unknown) => RemSI);
register_model!(Fold: signed(floor_div, Some(1), None, Twice::Unknown) => FloorDivSI);
register_model!(Fold: signed(|a, b| floor_div(a.checked_neg()?, b)?.checked_neg(), Some(1), None, Twice::Unknown) => CeilDivSI);
register_model!(Fold: signed(|a, b| Some(a.max(b)), None, None, Twice::Operand) => MaxSI);
register_model!(Fold: signed(|a, b| Some(a.min(b)), None, None, Twice::Operand) => MinSI);
register_model!(Fold: zero_extended(|a, b| Some((a as u64).checked_div(b as u64)? as i64), Some(1), Twice::Unknown) => DivUI);
register_model!(Fold: zero_extended(|a, b| Some((a as u64).checked_rem(b as u64)? as i64), None, Twice::Unknown) => RemUI);
register_model!(Fold: zero_extended(|a, b| (b != 0).then(|| (a as u64).div_ceil(b as u64) as i64), Some(1), Twice::Unknown) => CeilDivUI);
register_model!(Fold: zero_extended(|a, b| Some((a as u64).max(b as u64) as i64), Some(0), Twice::Operand) => MaxUI);
register_model!(Fold: zero_extended(|a, b| Some((a as u64).min(b as u64) as i64), None, Twice::Operand) => MinUI);
register_model!(Fold: zero_extended(|a, b| a.checked_shl(b.try_into().ok()?), Some(0), Twice::Unknown) => ShLI);
register_model!(Fold: zero_extended(|a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64), Some(0), Twice::Unknown) => ShRUI);
register_model!(Fold: signed(|a, b| a.checked_shr(b.try_into().ok()?), Some(0), None, Twice::Unknown) => ShRSI);

impl Fold for Integer {
    fn fold(&self, ir: &Ir, op: Op) -> Option<Folded> {
        let (lhs, rhs) = (op.operand(ir, 0), op.operand(ir, 1));
        let number = |value| if self.is_unsigned { unsigned(ir, value).map(|it| it as i64) } else { small(ir, value) };
        match (number(lhs), number(rhs), &self.twice) {
            (Some(a), Some(b), _) => Some(Attr::int((self.apply)(a, b)?, lhs.ty(ir)).into()),
            (_, known @ Some(_), _) if known == self.neutral => Some(lhs.into()),
            (_, known @ Some(_), _) if known == self.absorbing => Some(rhs.into()),
            (.., Twice::Operand) if lhs == rhs => Some(lhs.into()),
            (.., Twice::Zero) if lhs == rhs => Some(Attr::zero(lhs.ty(ir))?.into()),
            _ => None,
        }
    }
}

/// What `value` is the bitwise negation of.
pub fn negated(ir: &Ir, value: Value) -> Option<Value> {
    let xor = value.defined_by::<XOrI>(ir)?;
    (small(ir, xor.rhs(ir)) == Some(-1)).then(|| xor.lhs(ir))
}

register_model!(Fold: |ir: &Ir, op: Op| Some(negated(ir, negated(ir, op.result(ir, 0))?)?.into()) => XOrI);
register_model!(Fold: with_own_negation::<0> => AndI);
register_model!(Fold: with_own_negation::<-1> => OrI);

fn with_own_negation<const RESULT: i64>(ir: &Ir, op: Op) -> Option<Folded> {
    let (lhs, rhs) = (op.operand(ir, 0), op.operand(ir, 1));
    (negated(ir, lhs) == Some(rhs) || negated(ir, rhs) == Some(lhs)).then(|| Attr::int(RESULT, lhs.ty(ir)).into())
}

register_model!(Fold: compare => CmpI);

fn compare(ir: &Ir, op: Op) -> Option<Folded> {
    use Predicate::*;
    let (lhs, rhs, predicate) = (op.operand(ir, 0), op.operand(ir, 1), CmpI(op).predicate(ir));
    let order = match predicate {
        _ if lhs == rhs && !lhs.ty(ir).is_shaped() => std::cmp::Ordering::Equal,
        Ult | Ule | Ugt | Uge => unsigned(ir, lhs)?.cmp(&unsigned(ir, rhs)?),
        _ => small(ir, lhs)?.cmp(&small(ir, rhs)?),
    };
    let holds = match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    };
    Some(Attr::bool(holds).into())
}

register_model!(Fold: |ir: &Ir, op: Op| converted(ir, op, small(ir, op.operand(ir, 0))?) => IndexCast, ExtSI, TruncI);
register_model!(Fold: |ir: &Ir, op: Op| converted(ir, op, unsigned(ir, op.operand(ir, 0))?.try_into().ok()?) => IndexCastUI, ExtUI);

fn converted(ir: &Ir, op: Op, number: i64) -> Option<Folded> {
    Some(Attr::int(number, op.result(ir, 0).ty(ir)).into())
}

/// A float op on two constants. Only `f32` and `f64` fold, whose results `f64` arithmetic rounds correctly.
struct Float(fn(f64, f64) -> f64);
register_model!(Fold: Float(|a, b| a + b) => AddF);
register_model!(Fold: Float(|a, b| a - b) => SubF);
register_model!(Fold: Float(|a, b| a * b) => MulF);
register_model!(Fold: Float(|a, b| a / b) => DivF);

impl Fold for Float {
    fn fold(&self, ir: &Ir, op: Op) -> Option<Folded> {
        let number = |index| op.operand(ir, index).constant(ir)?.as_float();
        let (result, ty) = (self.0(number(0)?, number(1)?), op.result(ir, 0).ty(ir));
        (matches!(ty.bit_width(), Some(32 | 64)) && !result.is_nan()).then(|| Attr::float(result, ty).into())
    }
}

register_model!(Fold: choose => Select);

fn choose(ir: &Ir, op: Op) -> Option<Folded> {
    let &[condition, then, otherwise] = op.operands(ir) else { return None };
    let is_condition = || then.constant_bool(ir) == Some(true) && otherwise.constant_bool(ir) == Some(false);
    match condition.constant_bool(ir) {
        Some(truth) => Some(if truth { then } else { otherwise }.into()),
        None if then == otherwise => Some(then.into()),
        None => is_condition().then_some(condition.into()),
    }
}

register_model!(Pattern: select_directly => Select);

/// Selects on a condition rather than on its negation, and turns a choice of `false` or `true` into that negation.
fn select_directly(b: &mut Builder, op: Op) -> bool {
    let &[condition, then, otherwise] = op.operands(b) else { return false };
    if let Some(inner) = negated(b, condition) {
        b.set_operands(op, &[inner, otherwise, then]);
    } else if then.constant_bool(b) == Some(false) && otherwise.constant_bool(b) == Some(true) {
        let negation = not(b, condition);
        b.replace(op, &[negation]);
    } else {
        return false;
    }
    true
}
