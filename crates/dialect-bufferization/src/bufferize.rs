//! How the dialect's own tensor ops go to buffers.

use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::*;
use tenbuf_ir::ensure;

use crate::{AllocTensor, DeallocTensor, MaterializeInDestination, ToBuffer, ToTensor};

struct AllocModel;
register_model!(Bufferizable: AllocModel => AllocTensor);

impl Bufferizable for AllocModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, _: Use, _: &dyn Analysis) -> Aliases {
        Aliases::none()
    }

    fn allocates(&self, _: Value, _: &Ir) -> bool {
        true
    }

    fn is_undefined(&self, value: Value, ir: &Ir) -> bool {
        AllocTensor(value.owner(ir)).copy(ir).is_none()
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let copied = match op.field(ir, "copy").next().map(|slot| cx.operand_type(slot)).transpose()? {
            Some(None) if AllocTensor(op).memory_space(ir).is_none() => return Ok(None),
            copied => copied.flatten(),
        };
        allocated_type(ir, cx.options(), op, copied).map(Some)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        if op.is_unused(rw) {
            rw.erase(op);
            return Ok(());
        }
        let copied = AllocTensor(op).copy(rw).map(|tensor| rw.buffer_of(tensor)).transpose()?;
        let ty = allocated_type(rw, rw.options(), op, copied.map(|buffer| buffer.ty(rw)))?;
        let buffer = match copied {
            Some(source) => {
                let buffer = rw.allocate_like(source, ty)?;
                rw.copy(source, buffer)?;
                buffer
            }
            None => {
                let sizes = AllocTensor(op).dynamic_sizes(rw).to_vec();
                rw.allocate(ty, &sizes)?
            }
        };
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}

/// The type of the buffer for an `alloc_tensor`, given that of the buffer that it copies.
fn allocated_type(ir: &Ir, options: &BufferizeOptions, op: Op, copied: Option<Type>) -> Result<Type> {
    let tensor = op.result(ir, 0).ty(ir);
    let space = match (AllocTensor(op).memory_space(ir), copied) {
        (Some(space), _) => Some(space),
        (None, Some(copied)) => copied.memory_space(),
        (None, None) => options.memory_space(ir, op, tensor)?,
    };
    Ok(identity_buffer_type(tensor, space))
}

struct DeallocModel;
register_model!(Bufferizable: DeallocModel => DeallocTensor);

impl Bufferizable for DeallocModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let buffers = rw.operand_buffers(op)?;
        if !rw.free_by_hook(buffers[0])? {
            memref::dealloc(rw, buffers[0]);
        }
        rw.erase(op);
        Ok(())
    }
}

struct MaterializeModel;
register_model!(Bufferizable: MaterializeModel => MaterializeInDestination);

impl Bufferizable for MaterializeModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        if operand.is(cx.ir(), "source") { Access::Read } else { Access::Write }
    }

    fn is_elementwise(&self, _: Use, _: Use, _: &dyn Analysis) -> bool {
        true
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::Required
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let buffers = rw.operand_buffers(op)?;
        rw.copy(buffers[0], buffers[1])?;
        let results = op.results(rw).len();
        rw.replace_with_buffers(op, &buffers[1..1 + results]);
        Ok(())
    }
}

struct ToTensorModel;
register_model!(Bufferizable: ToTensorModel => ToTensor);

impl Bufferizable for ToTensorModel {
    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        ToTensor(value.owner(cx.ir())).writable(cx.ir()).is_some()
    }

    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        // Where nothing is written in place, it does no harm if two tensors share a buffer.
        if cx.copies_before_write() {
            return Ok(());
        }
        let ir = cx.ir();
        ensure!(
            ir,
            op,
            ToTensor(op).restrict(ir).is_some() || op.is_unused(ir) || ToTensor(op).is_copied_at_once(ir),
            help: "if no other tensor comes from this buffer or one that overlaps it, add `restrict`",
            "to_tensor ops without `restrict` are not supported by One-Shot Analysis"
        );
        Ok(())
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        Ok(Some(ToTensor(value.owner(ir)).buffer(ir).ty(ir)))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (tensor, buffer) = (ToTensor(op).result(rw), ToTensor(op).buffer(rw));
        rw.set_buffer(tensor, buffer);
        Ok(())
    }
}

struct ToBufferModel;
register_model!(Bufferizable: ToBufferModel => ToBuffer);

impl Bufferizable for ToBufferModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        Access::new(true, ToBuffer(operand.owner(cx.ir())).read_only(cx.ir()).is_none())
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (tensor, ty) = (ToBuffer(op).tensor(rw), ToBuffer(op).buffer(rw).ty(rw));
        if rw.has_buffer(tensor) {
            let buffer = rw.buffer_of(tensor)?;
            let buffer = rw.convert(buffer, ty)?;
            rw.replace(op, &[buffer]);
        }
        Ok(())
    }
}
