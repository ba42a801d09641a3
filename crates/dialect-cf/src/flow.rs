//! Which operands go to which successor.

use tenbuf_ir::interfaces::Branch;
use tenbuf_ir::{Attr, Ir, Op, Uses, Value, register_model};

use crate::{Br, CondBr, Switch};

/// A branch that has one operand field for each successor.
struct Fields(&'static [&'static str]);
register_model!(Branch: Fields(&["destOperands"]) => Br);
register_model!(Branch: Fields(&["trueDestOperands", "falseDestOperands"]) => CondBr);

impl Branch for Fields {
    fn successor_operands(&self, ir: &Ir, op: Op) -> Vec<Uses> {
        self.0.iter().map(|field| op.field(ir, field)).collect()
    }

    fn set_successor_operands(&self, ir: &mut Ir, op: Op, operands: &[Vec<Value>]) {
        self.0.iter().zip(operands).for_each(|(field, values)| ir.set_field(op, field, values));
    }
}

struct SwitchFlow;
register_model!(Branch: SwitchFlow => Switch);

impl Branch for SwitchFlow {
    fn successor_operands(&self, ir: &Ir, op: Op) -> Vec<Uses> {
        let (cases, mut end) = (op.field(ir, "caseOperands"), 0);
        let next = |&size: &i32| {
            end += size as usize;
            cases.slice(end - size as usize..end)
        };
        [op.field(ir, "defaultOperands")]
            .into_iter()
            .chain(Switch(op).case_operand_segments(ir).iter().map(next))
            .collect()
    }

    fn set_successor_operands(&self, ir: &mut Ir, op: Op, operands: &[Vec<Value>]) {
        ir.set_field(op, "defaultOperands", &operands[0]);
        ir.set_field(op, "caseOperands", &operands[1..].concat());
        let sizes: Vec<i32> = operands[1..].iter().map(|values| values.len() as i32).collect();
        ir.set_attr(op, "case_operand_segments", Attr::i32_array(&sizes));
    }
}
