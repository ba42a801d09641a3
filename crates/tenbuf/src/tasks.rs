//! The ops of MLIR's `async` dialect that start tasks and wait for them. They have the generic form only.

use tenbuf_ir::interfaces::{TaskOp, TaskRole};
use tenbuf_ir::inventory;

inventory::submit! { TaskOp::new("async.execute", TaskRole::Starts) }
inventory::submit! { TaskOp::new("async.add_to_group", TaskRole::Joins) }
inventory::submit! { TaskOp::new("async.await", TaskRole::Awaits) }
inventory::submit! { TaskOp::new("async.await_all", TaskRole::Awaits) }
