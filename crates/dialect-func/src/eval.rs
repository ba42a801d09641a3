//! Calls.

use tenbuf_interp::prelude::*;

semantics! {
    Run {
        "func.call" => |m, op| call(m, m.symbol("callee")?, op.operands(m.ir)),
        "func.call_indirect" => |m, op| match *m.get(op.operand(m.ir, 0))? {
            Datum::Function(callee) => call(m, callee, &op.operands(m.ir)[1..]),
            _ => Err(m.invalid("calls an undefined function")),
        },
        "func.constant" => |m, _| m.finish(Datum::Function(m.symbol("value")?)),
    }
}

fn call(m: &mut Machine, callee: Op, arguments: &[Value]) -> Result {
    let arguments = m.take_all(arguments)?;
    let results = m.call(callee, arguments)?;
    m.finish_all(results)
}
