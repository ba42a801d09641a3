//! Whether two windows lie apart, where their offsets are one value plus different constants.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::{Budget, Ir, Mixed, Value, Window};

/// How many additions and multiplications are looked through.
const STEPS: Budget = Budget::new("ops behind a window's offset", 6);

/// `base * scale + constant`, modulo 2 to the 64 as indices are.
struct Offset {
    base: Value,
    scale: i64,
    constant: i64,
}

impl Offset {
    fn of(ir: &Ir, value: Value) -> Offset {
        let mut offset = Offset { base: value, scale: 1, constant: 0 };
        for _ in 0..STEPS.limit() {
            let Some(simpler) = offset.opened(ir) else { break };
            offset = simpler;
        }
        offset
    }

    /// The same in terms of the operand of the op that makes the base, if its other operand is a constant.
    fn opened(&self, ir: &Ir) -> Option<Offset> {
        let op = self.base.defining_op(ir)?;
        let &[left, right] = op.operands(ir) else { return None };
        let (base, number) = match (left.constant_int(ir), right.constant_int(ir)) {
            (_, Some(number)) => (left, number),
            (Some(number), _) if !op.is::<arith::SubI>(ir) => (right, number),
            _ => return None,
        };
        let Offset { scale, constant, .. } = *self;
        let scaled = scale.checked_mul(number)?;
        if op.is::<arith::AddI>(ir) {
            Some(Offset { base, scale, constant: constant.checked_add(scaled)? })
        } else if op.is::<arith::SubI>(ir) {
            Some(Offset { base, scale, constant: constant.checked_sub(scaled)? })
        } else {
            op.is::<arith::MulI>(ir).then_some(Offset { base, scale: scaled, constant })
        }
    }
}

/// Whether two windows of one tensor share no element, if each value that both name is the same in both.
pub(super) fn lie_apart(ir: &Ir, mut left: Window, mut right: Window) -> bool {
    for (left, right) in left.offsets.iter_mut().zip(&mut right.offsets) {
        let (Some(one), Some(other)) = (left.value(), right.value()) else { continue };
        let (one, other) = (Offset::of(ir, one), Offset::of(ir, other));
        // With constants this small, two indices of one tensor cannot be equal by wrapping round.
        let are_near = [one.constant, other.constant].iter().all(|&constant| i32::try_from(constant).is_ok());
        if one.base == other.base && one.scale == other.scale && are_near {
            (*left, *right) = (Mixed::Static(one.constant), Mixed::Static(other.constant));
        }
    }
    left.is_disjoint(&right)
}
