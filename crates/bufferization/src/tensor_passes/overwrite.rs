//! `--overwrite-dying-inputs`: an elementwise op writes to an input that nothing needs afterwards, rather than to a new
//! tensor.
//!
//! The op ignores what its destination holds, so any tensor of the same sizes will do. To be right, that takes only:
//! - an op that reads the input in step with its writes, since only then are their sizes the same;
//! - no pinned tensor, whose buffer the program could see change.
//!
//! To pay, the input must die at the op, and be a whole temporary of the op's block. So no argument is overwritten, and
//! the result still has a plain buffer of its own, which can be returned or carried without a copy.

use tenbuf_ir::bufferize::Access;
use tenbuf_ir::{Budget, Ir, Op, Use};

use super::edit::redirect;
use super::usage::{Role, Usage, is_empty};
use crate::names::Operand;

/// An op with more operands is left alone, since all pairs of them are compared. Fused ops rarely have a dozen.
const OPERANDS: Budget = Budget::new("operands of an op that overwrites an input", 32);

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.operands(ir).len() > 1 && op.destinations(ir).values(ir).iter().any(|&value| is_empty(ir, value))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut changed = 0;
    for &op in usage.ops() {
        if op.is_erased(ir) {
            continue;
        }
        for destination in op.destinations(ir) {
            if !is_replaceable(ir, usage, destination) {
                continue;
            }
            if let Some(input) = overwritable_input(ir, usage, destination) {
                tracing::trace!(input = %Operand(ir, input), "overwritten");
                redirect(ir, destination, input.get(ir));
                changed += 1;
            }
        }
    }
    changed
}

/// Whether `destination` is a new tensor, of which only the shape matters.
fn is_replaceable(ir: &Ir, usage: &Usage, destination: Use) -> bool {
    is_empty(ir, destination.get(ir))
        && destination.tied_result(ir).is_some_and(|result| !usage.is_pinned(result))
        && usage.access(ir, destination) == Access::Write
}

/// An input that the op could write to in place of `destination`.
pub(super) fn overwritable_input(ir: &Ir, usage: &Usage, destination: Use) -> Option<Use> {
    let op = Some(destination.owner(ir)).filter(|op| op.operands(ir).len() <= OPERANDS.limit())?;
    op.slots(ir).find(|&input| can_overwrite(ir, usage, input, destination))
}

fn can_overwrite(ir: &Ir, usage: &Usage, input: Use, destination: Use) -> bool {
    let op = input.owner(ir);
    let tensor = input.get(ir);
    if tensor.ty(ir) != destination.get(ir).ty(ir) || usage.is_pinned(tensor) {
        return false;
    }
    // An inserted tensor is better computed in its window, which the result would then have to share.
    let uses = usage.uses(tensor);
    let is_spare = usage.dies_at(ir, input) && uses.takers == 0 && !uses.is_inserted;
    if !is_spare || !usage.is_temporary(tensor, op.block(ir)) {
        return false;
    }
    // Every operand in that buffer must be the same elements, read in step with the writes.
    let mut in_buffer = op.slots(ir).filter(|other| usage.base(other.get(ir)) == usage.base(tensor));
    in_buffer.all(|other| {
        other.get(ir) == tensor && usage.role(ir, other) == Role::Read && usage.is_elementwise(ir, other, destination)
    })
}
