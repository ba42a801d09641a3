//! How constants, index casts and selects go to buffers.
//!
//! **Upstream** turns an `index_cast` of a tensor into one of a memref, which reinterprets the bytes. That is kept,
//! since it is what users' next pass expects.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::{Diagnostic, ensure};

use crate::{Constant, IndexCast, Select};

struct ConstantModel;
register_model!(Bufferizable: ConstantModel => Constant);

impl Bufferizable for ConstantModel {
    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        false
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        cx.options().new_buffer_type(cx.ir(), value.owner(cx.ir()), value.ty(cx.ir())).map(Some)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (value, tensor) = (Constant(op).value(rw), op.result(rw, 0).ty(rw));
        let ty = rw.options().new_buffer_type(rw, op, tensor)?;
        let buffer = rw.constant_buffer(value, ty)?;
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}

struct IndexCastModel;
register_model!(Bufferizable: IndexCastModel => IndexCast);

impl Bufferizable for IndexCastModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        Aliases::equivalent(operand.owner(cx.ir()).result(cx.ir(), 0))
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        Ok(cx.operand_type(value.owner(ir).slot(ir, 0))?.map(|source| source.with_element(value.ty(ir).element())))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.use_buffers(op)?;
        let result = op.result(rw, 0);
        let ty = op.operand(rw, 0).ty(rw).with_element(result.ty(rw).element());
        rw.retype(result, ty);
        Ok(())
    }
}

struct SelectModel;
register_model!(Bufferizable: SelectModel => Select);

impl Bufferizable for SelectModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        Access::new(operand.position(cx.ir()) == 0, false)
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        if operand.position(ir) == 0 { Aliases::none() } else { Aliases::one_of(operand.owner(ir).result(ir, 0)) }
    }

    fn inconsistent_memory_spaces(&self, op: Op, ir: &Ir) -> Diagnostic {
        Diagnostic::error(op.loc(ir), "inconsistent memory space on true/false operands")
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        ensure!(rw, op, !op.operand(rw, 0).ty(rw).is_shaped(), help: "use --bufferization-pipeline, or turn it into a linalg op first (mlir-opt --convert-elementwise-to-linalg)", "only i1 condition values are supported");
        let (buffers, result) = (rw.operand_buffers(op)?, op.result(rw, 0));
        let types = [buffers[1].ty(rw), buffers[2].ty(rw)];
        let ty = join_buffer_types(rw, op, result.ty(rw), &types)?;
        rw.retype(result, ty);
        let choices = op.slots(rw).slice(1..3);
        rw.pass_buffers(choices, &[result, result])
    }
}
