//! What deallocation needs to know of a conditional branch.

use tenbuf_ir::interfaces::Deallocation;
use tenbuf_ir::{Ir, Op, Value, register_model};

use crate::CondBr;

struct CondBrModel;
register_model!(Deallocation: CondBrModel => CondBr);

impl Deallocation for CondBrModel {
    fn branch_condition(&self, ir: &Ir, op: Op) -> Option<Value> {
        Some(CondBr(op).condition(ir))
    }
}
