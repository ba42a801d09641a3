//! Which values are symbols and which are dimensions.
//!
//! A symbol is the same throughout the function's affine loops; a dimension also depends on their indices.
//!
//! **Cost:** a question looks at no more than [`BUDGET`] values, and is otherwise left open.

use tenbuf_ir::builtin::ModuleOp;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::smallvec::{SmallVec, smallvec};
use tenbuf_ir::{Ir, Op, Result, Value, ensure};

use crate::{Apply, DelinearizeIndex, For, LinearizeIndex, Parallel};

/// Not a `Budget`, since the verifier asks too, and what it accepts must not vary.
const BUDGET: usize = 64;

/// What an index may be bound to in a map.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Symbol,
    Dimension,
    /// Neither is known, so it stays what it is.
    Open,
}

impl Role {
    pub(crate) fn of(ir: &Ir, value: Value) -> Role {
        // With each value goes whether only affine ops lie between it and the first.
        let mut pending: SmallVec<[(Value, bool); 8]> = smallvec![(value, true)];
        let mut role = Role::Symbol;
        for _ in 0..BUDGET {
            let Some((value, is_affine)) = pending.pop() else { return role };
            let Some(parent) = value.block(ir).and_then(|block| block.parent(ir)) else { return Role::Open };
            match value.defining_op(ir) {
                _ if !value.ty(ir).is_index() => return Role::Open,
                _ if is_top_level(ir, parent) => {}
                Some(op) if is_size_of_top_level(ir, op) => {}
                Some(op) if op.regions(ir).is_empty() && op.is_pure(ir) && op.operands(ir).len() <= BUDGET => {
                    pending.extend(op.operands(ir).iter().map(|&operand| (operand, is_affine && is_affine_op(ir, op))));
                }
                None if is_affine && (parent.is::<For>(ir) || parent.is::<Parallel>(ir)) => role = Role::Dimension,
                _ => return Role::Open,
            }
        }
        Role::Open
    }
}

fn is_top_level(ir: &Ir, parent: Op) -> bool {
    parent.has(ir, Trait::Function) || parent.is::<ModuleOp>(ir)
}

/// Whether `op` asks for a size of a shaped value that is the same throughout the function.
fn is_size_of_top_level(ir: &Ir, op: Op) -> bool {
    let parent = |shaped: &Value| shaped.block(ir)?.parent(ir);
    op.name(ir).ends_with(".dim") && op.operands(ir).first().and_then(parent).is_some_and(|it| is_top_level(ir, it))
}

/// Whether the results of `op` are dimensions if its operands are.
fn is_affine_op(ir: &Ir, op: Op) -> bool {
    op.is::<Apply>(ir) || op.is::<DelinearizeIndex>(ir) || op.is::<LinearizeIndex>(ir)
}

/// Refuses an operand that is sure to be unfit for its place in a map of `op`. The first `dims` are dimensions.
pub(crate) fn verify_operands(ir: &Ir, op: Op, operands: &[Value], dims: usize) -> Result<()> {
    for (position, &operand) in operands.iter().enumerate() {
        // An op that nobody declares may open a scope of its own.
        let in_unknown_op = || op.ancestors(ir).any(|outer| !outer.kind(ir).is_registered());
        let role = if position < dims { "dimension" } else { "symbol" };
        let fits = !is_unfit(ir, operand, position < dims) || in_unknown_op();
        ensure!(ir, op, fits, "operand cannot be used as a {role}");
    }
    Ok(())
}

/// Whether `value` is found to depend on what a symbol, or else a dimension, must not.
fn is_unfit(ir: &Ir, value: Value, is_dimension: bool) -> bool {
    let mut pending: SmallVec<[(Value, bool); 8]> = smallvec![(value, is_dimension)];
    for _ in 0..BUDGET {
        let Some((value, is_dimension)) = pending.pop() else { break };
        let Some(parent) = value.block(ir).and_then(|block| block.parent(ir)) else { continue };
        match value.defining_op(ir) {
            _ if !value.ty(ir).is_index() || parent.has(ir, Trait::Isolated) => {}
            Some(op) if op.regions(ir).is_empty() && op.is_pure(ir) => {
                let is_affine = is_affine_op(ir, op);
                // The size of a shaped value may be a symbol whichever dimension is asked for.
                if !op.operand_types(ir).take(1).any(|ty| ty.is_shaped()) {
                    pending.extend(op.operands(ir).iter().take(BUDGET).map(|&it| (it, is_dimension && is_affine)));
                }
            }
            Some(op) if !op.regions(ir).is_empty() || !op.kind(ir).is_registered() => {}
            None if is_dimension && (parent.is::<For>(ir) || parent.is::<Parallel>(ir)) => {}
            _ => return true,
        }
    }
    false
}
