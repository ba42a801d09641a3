//! `--overwrite-dying-inputs`: an elementwise op writes to an input that nothing needs afterwards, rather than to a new
//! tensor.
//!
//! The input must be a whole temporary of the op's block. So no argument is overwritten, and the result still has a
//! plain buffer of its own, which can be returned or carried without a copy.

use tenbuf_ir::bufferize::Access;
use tenbuf_ir::{Ir, Op, Use};

use super::edit::redirect;
use super::usage::{Role, Usage, is_empty};

/// An op with more operands is left alone, since all pairs of them are compared.
const MAX_OPERANDS: usize = 32;

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.operands(ir).len() > 1 && op.destinations(ir).values(ir).iter().any(|&value| is_empty(ir, value))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut changed = 0;
    for &op in usage.ops() {
        if op.is_erased(ir) || op.operands(ir).len() > MAX_OPERANDS {
            continue;
        }
        for destination in op.destinations(ir) {
            if let Some(input) = dying_input(ir, usage, op, destination) {
                redirect(ir, destination, input.get(ir));
                changed += 1;
            }
        }
    }
    changed
}

fn dying_input(ir: &Ir, usage: &Usage, op: Op, destination: Use) -> Option<Use> {
    let old = destination.get(ir);
    let is_free = is_empty(ir, old) && !usage.is_pinned(destination.tied_result(ir)?);
    if !is_free || usage.access(ir, destination) != Access::Write {
        return None;
    }
    op.slots(ir).find(|&input| {
        let value = input.get(ir);
        // Every other operand in that buffer must be the same elements, read in step with the writes.
        let is_in_step = |other: Use| {
            usage.base(other.get(ir)) != usage.base(value)
                || other.get(ir) == value
                    && usage.role(ir, other) == Role::Read
                    && usage.is_elementwise(ir, other, destination)
        };
        value.ty(ir) == old.ty(ir)
            && usage.dies_at(ir, input)
            && usage.uses(value).takers == 0
            && !usage.uses(value).is_inserted
            && !usage.is_pinned(value)
            && usage.is_temporary(value, op.block(ir))
            && op.slots(ir).all(is_in_step)
    })
}
