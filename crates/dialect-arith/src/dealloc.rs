//! What deallocation needs to know of a select.

use tenbuf_ir::interfaces::Deallocation;
use tenbuf_ir::{Ir, Op, Value, register_model};

use crate::Select;

struct SelectModel;
register_model!(Deallocation: SelectModel => Select);

impl Deallocation for SelectModel {
    fn choice(&self, ir: &Ir, op: Op) -> Option<[Value; 3]> {
        op.operands(ir).try_into().ok()
    }
}
