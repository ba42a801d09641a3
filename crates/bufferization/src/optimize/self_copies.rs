//! `--remove-self-copies`: a copy goes if both its buffers are reshapes or casts of one buffer, in one shape.
//!
//! `--compute-in-destination` leaves these where it went through a reshape.

use tenbuf_dialect_memref as memref;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Budget, Ir, Op, Result, Value};

use crate::tensor_passes::erase_if_unused;

/// How many views are looked through: a chain's reshapes, there and back, with a cast beside each.
const VIEWS: Budget = Budget::new("views behind a copy", 32);

pub(super) struct RemoveSelfCopies;

/// The buffer that has the elements of `view`, in the same row-major order.
fn unshaped(ir: &Ir, view: Value) -> Option<Value> {
    let keeps_order =
        |op: &Op| op.is::<memref::ExpandShape>(ir) || op.is::<memref::CollapseShape>(ir) || op.is::<memref::Cast>(ir);
    std::iter::successors(Some(view), |it| Some(it.defining_op(ir).filter(keeps_order)?.operand(ir, 0)))
        .take(VIEWS.limit().saturating_add(1))
        .last()
}

/// Erases `copy`, and the views that only it used.
pub(super) fn erase_copy(ir: &mut Ir, copy: Op) {
    let buffers = [copy.operand(ir, 0), copy.operand(ir, 1)];
    ir.erase(copy);
    buffers.into_iter().for_each(|buffer| erase_if_unused(ir, buffer));
}

impl Pass for RemoveSelfCopies {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let copies = roots.iter().flat_map(|root| root.walk(ir)).filter(|op| op.is::<memref::CopyOp>(ir));
        let needless: Vec<Op> =
            copies.filter(|op| unshaped(ir, op.operand(ir, 0)) == unshaped(ir, op.operand(ir, 1))).collect();
        cx.count("removed", needless.len() as u64);
        needless.into_iter().for_each(|copy| erase_copy(ir, copy));
        Ok(())
    }
}
