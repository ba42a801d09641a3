//! Buffers that a task uses. Each is in use until the task ends, and there are two ways to be sure of that:
//!
//! - The task is *awaited* in the block that allocates the buffer. That block frees it no earlier than at its end.
//! - The task is the *last user* of the buffer, and then frees it itself.
//!
//! **Cost:** one walk of a function that has tasks, and the uses of each buffer that is handed to one.

use hashbrown::HashMap;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, TaskRole};
use tenbuf_ir::{Block, Builder, Ir, Op, Value};

/// The last op of each block that awaits each handle or group.
pub(super) struct Awaits(HashMap<(Value, Block), Op>);

/// The op of `block` that is or holds `op`.
fn op_around(ir: &Ir, op: Op, block: Block) -> Option<Op> {
    op.ancestors(ir).find(|outer| outer.block(ir) == Some(block))
}

impl Awaits {
    pub(super) fn of(ir: &Ir, function: Function) -> Self {
        let awaits = function.0.walk(ir).filter(|op| op.task_role(ir) == Some(TaskRole::Awaits));
        Awaits(awaits.filter_map(|op| Some(((*op.operands(ir).first()?, op.block(ir)?), op))).collect())
    }

    /// Whether each run of `task` has ended before the block that defines `buffer` does.
    pub(super) fn outlasts(&self, ir: &Ir, buffer: Value, task: Op) -> bool {
        let Some((block, start)) = buffer.block(ir).and_then(|block| Some((block, op_around(ir, task, block)?))) else {
            return false;
        };
        // A task inside another could join its group after the wait for that has ended.
        let is_nested = task
            .ancestors(ir)
            .skip(1)
            .take_while(|&op| start.contains(ir, op))
            .any(|op| tenbuf_buffers::may_run_later(ir, op));
        let is_awaited_after = |awaited: Value, earlier: Op| {
            self.0.get(&(awaited, block)).is_some_and(|&wait| earlier.is_before(ir, wait))
        };
        let is_awaited_in_group = |join: Op| {
            // In the task's own block, it joins whenever it is started.
            let always_joins = join.task_role(ir) == Some(TaskRole::Joins) && join.block(ir) == task.block(ir);
            let group = join.operands(ir).get(1).filter(|_| always_joins);
            group.zip(op_around(ir, join, block)).is_some_and(|(&group, joined)| is_awaited_after(group, joined))
        };
        let mut handles = task.results(ir).iter();
        task.task_role(ir) == Some(TaskRole::Starts)
            && !is_nested
            && handles.any(|&handle| is_awaited_after(handle, start) || handle.users(ir).any(is_awaited_in_group))
    }
}

/// Whether `task` runs once for each run of the allocation `buffer`, and nothing outside it uses the buffer afterwards.
pub(super) fn is_last_user(ir: &Ir, buffer: Value, task: Op) -> bool {
    let has_one_end =
        matches!(task.regions(ir), [region] if region.only_block(ir).is_some_and(|body| body.last(ir).is_some()));
    let Some(block) = task.block(ir).filter(|&block| buffer.block(ir) == Some(block)) else { return false };
    if task.task_role(ir) != Some(TaskRole::Starts) || !has_one_end {
        return false;
    }
    let mut names = vec![buffer];
    while let Some(name) = names.pop() {
        for user in name.users(ir) {
            let is_in_time = op_around(ir, user, block)
                .is_some_and(|outer| outer.is_before(ir, task) || (outer == task && user != task));
            let is_view = user.view_source(ir) == Some(name);
            // Any other op that gives buffers, and any terminator, could hand it on under another name.
            let may_hand_on =
                user.has(ir, Trait::Terminator) || user.result_types(ir).any(|ty| ty.is_memref() || ty.is_tensor());
            let is_unknown =
                !user.kind(ir).is_registered() || !user.regions(ir).is_empty() && user.effects(ir).is_none();
            if !is_in_time || is_unknown || (may_hand_on && !is_view) {
                return false;
            }
            names.extend(user.results(ir).iter().filter(|result| is_view && result.ty(ir).is_memref()));
        }
    }
    true
}

/// Makes `task` free `buffer` as the last thing that it does.
pub(super) fn free_at_end(ir: &mut Ir, buffer: Value, task: Op) {
    let end = task.entry(ir, 0).terminator(ir);
    memref::dealloc(&mut Builder::before(ir, end), buffer);
}
