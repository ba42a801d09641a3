//! Which values are symbols and which are dimensions.
//!
//! A symbol is the same throughout the function's affine loops; a dimension also depends on their indices.
//!
//! **Cost:** a question looks at no more than [`BUDGET`] values, and is otherwise left open.

use tenbuf_ir::builtin::ModuleOp;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::smallvec::{SmallVec, smallvec};
use tenbuf_ir::{Ir, Value};

use crate::{Apply, For, Parallel};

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
        // With each value goes whether only `affine.apply` lies between it and the first.
        let mut pending: SmallVec<[(Value, bool); 8]> = smallvec![(value, true)];
        let mut role = Role::Symbol;
        for _ in 0..BUDGET {
            let Some((value, is_affine)) = pending.pop() else { return role };
            let Some(parent) = value.block(ir).and_then(|block| block.parent(ir)) else { return Role::Open };
            match value.defining_op(ir) {
                _ if !value.ty(ir).is_index() => return Role::Open,
                _ if parent.has(ir, Trait::Function) || parent.is::<ModuleOp>(ir) => {}
                Some(op) if op.regions(ir).is_empty() && op.is_pure(ir) && op.operands(ir).len() <= BUDGET => {
                    pending.extend(op.operands(ir).iter().map(|&operand| (operand, is_affine && op.is::<Apply>(ir))));
                }
                None if is_affine && (parent.is::<For>(ir) || parent.is::<Parallel>(ir)) => role = Role::Dimension,
                _ => return Role::Open,
            }
        }
        Role::Open
    }
}
