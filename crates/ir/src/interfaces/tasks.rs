//! Work that goes on after the op that started it, and the ops that wait for it.

use hashbrown::HashMap;
use once_cell::sync::Lazy;

use crate::{Ir, Op};

/// The part that an op plays in asynchronous work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskRole {
    /// It starts a *task*: its one region runs exactly once, at any later time. Each of its results is a *handle*.
    Starts,
    /// It adds the handle that is its first operand to the *group* that is its second.
    Joins,
    /// It ends only after the task of its first operand has, or every task of that group.
    Awaits,
}

/// Gives an op its [`TaskRole`], by name, so that it needs no declaration. Submit it with `inventory::submit!`.
pub struct TaskOp {
    name: &'static str,
    role: TaskRole,
}

inventory::collect!(TaskOp);

impl TaskOp {
    /// The op called `name` plays `role`.
    pub const fn new(name: &'static str, role: TaskRole) -> Self {
        TaskOp { name, role }
    }
}

impl Op {
    /// Its part in asynchronous work, if it is known to have one.
    pub fn task_role(self, ir: &Ir) -> Option<TaskRole> {
        static ROLES: Lazy<HashMap<&str, TaskRole>> =
            Lazy::new(|| inventory::iter::<TaskOp>.into_iter().map(|op| (op.name, op.role)).collect());
        ROLES.get(self.name(ir)).copied()
    }
}
