//! What the ops do to the buffers of their tensors. They inform the analysis, and refuse to be rewritten.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::{Diagnostic, ensure};

use crate::*;

struct SparseModel;
register_model!(Bufferizable: SparseModel =>
    Assemble, Concatenate, Convert, Coordinates, CoordinatesBuffer, Disassemble, Foreach, Load, New, NumberOfEntries,
    Positions, Values);

impl Bufferizable for SparseModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        if op.is::<Load>(ir) {
            Access::None
        } else if op.is::<Disassemble>(ir) && operand.position(ir) > 0 {
            Access::Write
        } else {
            Access::Read
        }
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        if op.is::<Load>(ir) {
            Aliases::equivalent(op.result(ir, 0))
        } else if op.is::<Assemble>(ir) {
            Aliases::unknown([op.result(ir, 0)])
        } else if op.is::<Disassemble>(ir) && operand.position(ir) > 0 {
            Aliases::equivalent(op.result(ir, operand.position(ir) - 1))
        } else {
            Aliases::none()
        }
    }

    fn allocates(&self, value: Value, ir: &Ir) -> bool {
        let op = value.owner(ir);
        op.is::<New>(ir) || op.is::<Convert>(ir) || op.is::<Concatenate>(ir)
    }

    fn verify_analysis(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        let carries_tensors = op.is::<Foreach>(ir) && op.result_types(ir).any(Type::is_tensor);
        ensure!(ir, op, !carries_tensors, help: "lower it with `mlir-opt --sparsification-and-bufferization` first", "tensor results are not supported yet");
        Ok(())
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let error = Diagnostic::error(op.loc(rw), "sparse_tensor ops must be bufferized with the sparsifier");
        Err(error.help("lower them with `mlir-opt --sparsification-and-bufferization` first"))
    }
}
