//! Tasks that yield tensors.
//!
//! The buffer for such a value is allocated before the task starts, so that the block which awaits it also frees it. The
//! task copies its tensor there, and each use of the value becomes one of the task's token. So the shape must be static,
//! and the value may only be awaited, added to a group or given to another task.
//!
//! **Upstream** bufferizes no op of this dialect.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::{InsertPoint, ensure};

use crate::{AddToGroup, Await, Execute, Yield, payload};

fn tensor_in(ir: &Ir, handle: Value) -> Option<Type> {
    payload(handle.ty(ir)).filter(|ty| ty.is_tensor())
}

/// Refuses a use of a value that no task in sight yields.
fn check_source(ir: &Ir, user: Op, handle: Value) -> Result<()> {
    ensure!(
        ir,
        user,
        tensor_in(ir, handle).is_none() || handle.defined_by::<Execute>(ir).is_some(),
        help: "await it where it is made, and pass on the tensor",
        "takes a tensor in an `!async.value` that does not come straight from an `async.execute`"
    );
    Ok(())
}

struct ExecuteModel;
register_model!(Bufferizable: ExecuteModel => Execute);

impl Bufferizable for ExecuteModel {
    fn declares_tensor(&self, op: Op, ir: &Ir) -> bool {
        op.results(ir).iter().any(|&handle| tensor_in(ir, handle).is_some())
    }

    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        op.operands(cx.ir()).iter().try_for_each(|&handle| check_source(cx.ir(), op, handle))
    }

    fn bufferize_arguments(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        // The tasks that yield them have given them their buffers.
        Ok(())
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let end = op.entry(rw, 0).terminator(rw);
        let (mut kept, mut yielded) = (vec![0], Vec::new());
        for position in 1..op.results(rw).len() {
            let (handle, value) = (op.result(rw, position), end.operand(rw, position - 1));
            let Some(tensor) = tensor_in(rw, handle) else {
                kept.push(position);
                yielded.push(value);
                continue;
            };
            ensure!(
                rw,
                op,
                tensor.has_static_shape(),
                help: "let the task write to a memref, with bufferization.materialize_in_destination",
                "yields '{tensor}', whose size is not known before the task starts"
            );
            let ty = rw.options().new_buffer_type(rw, op, tensor)?;
            let buffer = rw.allocate(ty, &[])?;
            let inside = &mut rw.moved(InsertPoint::Before(end));
            let source = inside.buffer_of(value)?;
            inside.copy(source, buffer)?;
            hand_out(rw, handle, buffer)?;
        }
        rw.set_operands(end, &yielded);
        rw.select_results(op, &kept);
        drop_arguments_without_values(rw, op);
        Ok(())
    }
}

/// Gives `buffer` to all that take the tensor out of `handle`, and lets them wait for the token of its task instead.
fn hand_out(rw: &mut BufferRewriter, handle: Value, buffer: Value) -> Result<()> {
    let token = handle.owner(rw).result(rw, 0);
    for slot in handle.uses(rw).collect::<Vec<_>>() {
        let user = slot.owner(rw);
        if let Some(task) = user.cast::<Execute>(rw) {
            let body = user.entry(rw, 0);
            let argument = body.argument(rw, slot.position(rw) - task.dependencies(rw).len());
            let at = InsertPoint::start(rw, body);
            rw.moved(at).set_buffer(argument, buffer);
        } else if user.is::<Await>(rw) {
            let (tensor, at) = (user.result(rw, 0), InsertPoint::after(rw, user));
            rw.moved(at).set_buffer(tensor, buffer);
        } else {
            ensure!(
                rw,
                user,
                user.is::<AddToGroup>(rw),
                help: "await it first, and pass on the tensor",
                "passes on a tensor in an `!async.value`"
            );
        }
        rw.set_operand(slot, token);
    }
    Ok(())
}

/// Makes dependencies of the body operands of `task` that have become tokens.
fn drop_arguments_without_values(rw: &mut BufferRewriter, task: Op) {
    let body = task.entry(rw, 0);
    let (mut dependencies, mut values) = (Execute(task).dependencies(rw).to_vec(), Vec::new());
    let mut kept = Vec::new();
    for (position, &handle) in Execute(task).body_operands(rw).iter().enumerate() {
        if payload(handle.ty(rw)).is_some() {
            values.push(handle);
            kept.push(position);
        } else {
            dependencies.push(handle);
        }
    }
    if kept.len() < body.arguments(rw).len() {
        rw.select_arguments(body, &kept);
        rw.set_operands(task, &[&dependencies[..], &values].concat());
        let sizes = [dependencies.len() as i32, values.len() as i32];
        rw.set_attr(task, "operandSegmentSizes", tenbuf_ir::Attr::i32_array(&sizes));
    }
}

struct YieldModel;
register_model!(Bufferizable: YieldModel => Yield);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, _: Use, _: &dyn Analysis) -> Aliases {
        Aliases::none()
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}

struct AwaitModel;
register_model!(Bufferizable: AwaitModel => Await);

impl Bufferizable for AwaitModel {
    /// Another await, or another trip of a loop, would get the same buffer.
    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        let handle = Await(value.owner(ir)).handle(ir);
        handle.only_use(ir).is_some() && handle.block(ir) == value.block(ir)
    }

    fn allocates(&self, _: Value, _: &Ir) -> bool {
        true
    }

    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        check_source(cx.ir(), op, Await(op).handle(cx.ir()))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.select_results(op, &[]);
        Ok(())
    }
}
