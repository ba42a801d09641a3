//! The interpreter runs each task as late as it may.

use tenbuf_interp::prelude::*;

use crate::{Execute, token_type};

semantics! {
    Run {
        "async.execute" => |m, op| {
            let (ir, task) = (m.ir, Execute(op));
            m.start_task(task.body(ir), task.dependencies(ir), task.body_operands(ir))
        },
        "async.await" | "async.await_all" => |m, op| {
            let value = m.await_handle(op.operand(m.ir, 0))?;
            m.finish_all(value)
        },
        "async.create_group" => |m, _| {
            let group = m.new_group();
            m.finish(group)
        },
        "async.add_to_group" => |m, op| {
            let rank = m.join_group(op.operand(m.ir, 0), op.operand(m.ir, 1))?;
            m.finish(rank)
        },
        "async.runtime.create" => |m, op| {
            if op.result(m.ir, 0).ty(m.ir) != token_type() {
                return Err(m.unsupported("has semantics for tokens only"));
            }
            let token = m.closed_token();
            m.finish(token)
        },
        "async.runtime.set_available" => |m, op| m.open_token(op.operand(m.ir, 0)),
    }
}
