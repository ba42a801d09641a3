//! Buffers that a task uses. Each is in use until the task ends, and there are two ways to be sure of that:
//!
//! - The task is *awaited* before the block that allocates the buffer ends, which frees it no earlier. To await a group
//!   that it joins will do, or a task that depends on it.
//! - The task is the *last user* of the buffer, and then frees it itself.
//!
//! **Cost:** one walk of a function that has tasks, and the uses of each buffer that is handed to one.

use hashbrown::HashMap;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Allocator, Function, TaskRole};
use tenbuf_ir::{Block, Budget, Builder, Ir, Op, Value};

/// How many handles that come from one are followed. Any more count as leaving the block.
const DERIVED_HANDLES: Budget = Budget::new("handles that come from one descriptor", 256);

/// The last op of each block that ends only after a handle's task has, or after all tasks of a group.
pub(super) struct Awaits(HashMap<(Value, Block), Op>);

/// The op of `block` that is or holds `op`.
fn op_around(ir: &Ir, op: Op, block: Block) -> Option<Op> {
    op.ancestors(ir).find(|outer| outer.block(ir) == Some(block))
}

impl Awaits {
    pub(super) fn of(ir: &Ir, function: Function) -> Self {
        let mut awaits = HashMap::new();
        let ops: Vec<(Op, TaskRole)> = function.0.walk(ir).filter_map(|op| Some((op, op.task_role(ir)?))).collect();
        // Backwards, so that the last wait is met first, and a task before those that it depends on.
        for (op, role) in ops.into_iter().rev() {
            let Some(block) = op.block(ir) else { continue };
            let wait_for = |handle: &Value| awaits.get(&(*handle, block)).copied().filter(|&it| op.is_before(ir, it));
            let (wait, awaited) = match role {
                TaskRole::Awaits => (Some(op), op.operands(ir)),
                TaskRole::Starts => (op.results(ir).iter().find_map(wait_for), op.operands(ir)),
                TaskRole::Joins => (op.operands(ir).get(1).and_then(wait_for), op.operands(ir).get(..1).unwrap_or(&[])),
                _ => continue,
            };
            for (&handle, wait) in awaited.iter().zip(wait.into_iter().cycle()) {
                awaits.entry((handle, block)).or_insert(wait);
            }
        }
        Awaits(awaits)
    }

    /// Whether each run of `task` has ended before the block around it in the region of `buffer` does. Whichever
    /// allocation the buffer is, only the end of that block, or of a later one, can free it.
    pub(super) fn outlasts(&self, ir: &Ir, buffer: Value, task: Op) -> bool {
        let region = buffer.block(ir).and_then(|block| block.region(ir));
        if task.task_role(ir) != Some(TaskRole::Starts) {
            return false;
        }
        // The blocks from the task's own out to the buffer's region. An op around it that runs later has a claim of its
        // own, but a task inside that could join its group after the wait for that has ended.
        for (depth, outer) in task.ancestors(ir).enumerate() {
            let is_of_dialect = outer.kind(ir).dialect() == task.kind(ir).dialect();
            if depth > 0 && is_of_dialect && outer.task_role(ir) == Some(TaskRole::Encloses) {
                return true;
            }
            if depth > 0 && tenbuf_buffers::may_run_later(ir, outer) {
                return false;
            }
            if self.is_awaited_after(ir, task, outer) {
                return true;
            }
            if outer.parent_region(ir) == region {
                break;
            }
        }
        false
    }

    /// Whether the block of `outer`, which is or holds `task`, awaits it afterwards.
    fn is_awaited_after(&self, ir: &Ir, task: Op, outer: Op) -> bool {
        let Some(block) = outer.block(ir) else { return false };
        let is_awaited =
            |awaited: Value, after: Op| self.0.get(&(awaited, block)).is_some_and(|&wait| after.is_before(ir, wait));
        let is_awaited_in_group = |join: Op| {
            // In the task's own block, it joins whenever it is started.
            let always_joins = join.task_role(ir) == Some(TaskRole::Joins) && join.block(ir) == task.block(ir);
            let group = join.operands(ir).get(1).filter(|_| always_joins);
            group.zip(op_around(ir, join, block)).is_some_and(|(&group, joined)| is_awaited(group, joined))
        };
        let mut handles = task.results(ir).iter().filter(|result| !result.ty(ir).is_buffer_like());
        handles.any(|&handle| is_awaited(handle, outer) || handle.users(ir).any(is_awaited_in_group))
    }
}

/// Whether `task` runs once for each run of the allocation `buffer`, and nothing outside it uses the buffer afterwards.
pub(super) fn is_last_user(ir: &Ir, buffer: Value, task: Op) -> bool {
    let has_one_end =
        matches!(task.regions(ir), [region] if region.only_block(ir).is_some_and(|body| body.last(ir).is_some()));
    let Some(block) = task.block(ir).filter(|&block| buffer.block(ir) == Some(block)) else { return false };
    // The body of a foreign task may be a kernel, which runs many times and cannot free.
    if task.task_role(ir) != Some(TaskRole::Starts) || !task.kind(ir).is_registered() || !has_one_end {
        return false;
    }
    let mut names = vec![buffer];
    while let Some(name) = names.pop() {
        for user in name.users(ir) {
            let is_in_time = op_around(ir, user, block)
                .is_some_and(|outer| outer.is_before(ir, task) || (outer == task && user != task));
            let is_view = user.view_source(ir) == Some(name);
            // Any other op that gives buffers, and any terminator, could hand it on under another name.
            let may_hand_on = user.has(ir, Trait::Terminator)
                || user.result_types(ir).any(|ty| ty.is_buffer_like() || ty.is_tensor_like());
            let is_unknown =
                !user.kind(ir).is_registered() || !user.regions(ir).is_empty() && user.effects(ir).is_none();
            if !is_in_time || is_unknown || (may_hand_on && !is_view) {
                return false;
            }
            names.extend(user.results(ir).iter().filter(|result| is_view && result.ty(ir).is_buffer_like()));
        }
    }
    true
}

/// Makes `task` free `buffer` as the last thing that it does.
pub(super) fn free_at_end(ir: &mut Ir, buffer: Value, task: Op) {
    let end = task.entry(ir, 0).terminator(ir);
    let allocator = buffer.owner(ir).model::<dyn Allocator>(ir);
    let b = &mut Builder::before(ir, end);
    match allocator {
        Some(allocator) => allocator.free(b, buffer),
        None => super::flag::free(b, buffer),
    }
}

/// Whether `op` is described, and gives a handle to `buffer`, such as a descriptor or a request, that may be used after
/// the block that defines the buffer has ended.
pub(super) fn handle_outlives(ir: &Ir, op: Op, buffer: Value) -> bool {
    let is_handle = |value: &&Value| value.ty(ir).as_dialect().is_some();
    let Some(block) = buffer.block(ir).filter(|_| op.kind(ir).description().is_some()) else { return false };
    let mut handles: Vec<Value> = op.results(ir).iter().filter(is_handle).copied().collect();
    for index in 0..DERIVED_HANDLES.limit() {
        let Some(&handle) = handles.get(index) else { return false };
        for user in handle.users(ir) {
            let passes_on = user.has(ir, Trait::Terminator) || user.next(ir).is_none();
            if op_around(ir, user, block).is_none_or(|outer| outer == user && passes_on) {
                return true;
            }
            let giver = user.parent(ir).filter(|_| passes_on).unwrap_or(user);
            let arguments = giver.regions(ir).iter().flat_map(|region| region.arguments(ir));
            for &derived in giver.results(ir).iter().chain(arguments).filter(is_handle) {
                if handles.len() <= DERIVED_HANDLES.limit() && !handles.contains(&derived) {
                    handles.push(derived);
                }
            }
        }
    }
    handles.len() > DERIVED_HANDLES.limit()
}
