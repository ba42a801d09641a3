//! A `vector.mask` around an op on tensors, as that op with a mask operand. Its tensor may then be copied.

use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization::Decomposition;
use tenbuf_ir::{Builder, InsertPoint, Op, register_model};

use crate::{Gather, Mask, Transfer};

struct Unmask;
register_model!(Decomposition: Unmask => Mask);

impl Decomposition for Unmask {
    fn decompose(&self, b: &mut Builder, op: Op) -> bool {
        let (end, mask, passthru) = (op.entry(b, 0).terminator(b), Mask(op).mask(b), Mask(op).passthru(b));
        let Some(masked) = end.prev(b).filter(|it| it.operand_types(b).any(|ty| ty.is_tensor())) else { return false };
        if passthru.is_some() && !masked.is::<Gather>(b) || Transfer::of(b, masked).is_none() && !masked.is::<Gather>(b)
        {
            return false;
        }
        let own = masked.field(b, "mask").next().map(|slot| slot.get(b));
        let both = own.map_or(mask, |own| arith::andi(b, own, mask));
        b.set_field(masked, "mask", &[both]);
        b.place(masked, InsertPoint::Before(op));
        let mut results = end.operands(b).to_vec();
        if let Some(passthru) = passthru {
            results[0] = arith::select(b, mask, results[0], passthru);
        }
        b.replace(op, &results);
        true
    }

    fn is_required(&self) -> bool {
        true
    }
}
