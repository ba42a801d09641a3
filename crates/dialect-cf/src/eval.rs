//! Where each branch goes.

use tenbuf_interp::Jump;
use tenbuf_interp::prelude::*;

use crate::{Assert, CondBr, Switch};

semantics! {
    Branch {
        "cf.br" => |m, op| Ok((op.successors(m.ir)[0], op.operands(m.ir))),
        "cf.cond_br" => |m, op| {
            let (ir, branch) = (m.ir, CondBr(op));
            Ok(match m.condition(branch.condition(ir))? {
                true => (op.successors(ir)[0], branch.trueDestOperands(ir)),
                false => (op.successors(ir)[1], branch.falseDestOperands(ir)),
            })
        },
        "cf.switch" => switch,
    }
    Run {
        "cf.assert" => |m, op| match m.condition(Assert(op).arg(m.ir))? {
            true => Ok(()),
            false => Err(m.invalid(format_args!("fails: {}", Assert(op).msg(m.ir)))),
        },
    }
}

fn switch<'p>(m: &mut Machine<'p>, op: Op) -> Result<Jump<'p>> {
    let (ir, switch) = (m.ir, Switch(op));
    let flag = m.defined(m.scalar(switch.flag(ir))?, "a branch")?;
    let mut rest = switch.caseOperands(ir);
    for (position, (case, &count)) in switch.cases(ir).into_iter().zip(switch.case_operand_segments(ir)).enumerate() {
        let operands;
        (operands, rest) = rest.split_at(count as usize);
        if matches!(m.constant(case)?, Datum::Scalar(case) if case == flag) {
            return Ok((op.successors(ir)[1 + position], operands));
        }
    }
    Ok((op.successors(ir)[0], switch.defaultOperands(ir)))
}
