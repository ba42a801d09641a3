//! Work that goes on after the op that started it, and the ops that wait for it.

use hashbrown::HashMap;
use once_cell::sync::Lazy;

use crate::{Ir, Op};

/// The part that an op plays in asynchronous work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskRole {
    /// It starts a *task*: at any later time it works on its buffers, and runs its region, if it has one, exactly once.
    /// Each of its results that is no buffer is a *handle*. The task starts only after those whose handles it is given.
    Starts,
    /// It adds the handle that is its first operand to the *group* that is its second.
    Joins,
    /// It ends only after the task of each of its operands has, or every task of such a group.
    Awaits,
    /// It ends only after every task that an op of its own dialect starts inside it.
    Encloses,
}

/// Gives an op its [`TaskRole`], by name. Submit it with `inventory::submit!`.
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
        match self.kind(ir).description() {
            Some(description) => description.task_role(ir, self),
            None => ROLES.get(self.name(ir)).copied(),
        }
    }
}
