//! How the ops go from tensors to buffers: each keeps its form and loses its results.
//!
//! **Upstream** takes an output whose element the payload ignores as overwritten. Here the loops must also reach
//! all of it, which a diagonal, a stride or a reduction that may be empty does not.

use tenbuf_dialect_bufferization::Insertion;
use tenbuf_ir::Builder;
use tenbuf_ir::bufferize::*;

use crate::{Softmax, Structured};

register_model!(Bufferizable: DestinationStyleModel::new().overwriting() => Softmax);

pub(crate) struct StructuredModel;

impl Bufferizable for StructuredModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let ir = cx.ir();
        let view = Structured::known(ir, operand.owner(ir));
        let writes = view.is_output(ir, operand);
        Access::new(view.reads(ir, operand) || (writes && !view.covers(ir, operand)), writes)
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        operand.tied_result(cx.ir()).map_or_else(Aliases::none, Aliases::equivalent)
    }

    fn is_elementwise(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let (ir, op) = (cx.ir(), read.owner(cx.ir()));
        let view = Structured::known(ir, op);
        view.is_elementwise(ir, read) && view.is_elementwise(ir, write) && !op.operand_types(ir).any(is_sparse)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_destination_style(op)
    }
}

struct CopyInsertion;
register_model!(Insertion: CopyInsertion => crate::Copy);

impl Insertion for CopyInsertion {
    fn source(&self, ir: &Ir, op: Op) -> Option<Use> {
        (op.operands(ir).len() == 2 && op.operand_types(ir).all(Type::is_tensor)).then(|| op.slot(ir, 0))
    }

    fn extract(&self, b: &mut Builder, op: Op) -> Value {
        op.operand(b, 1)
    }
}

/// Whether a tensor stores only some elements, so that equal indices need not be one place.
fn is_sparse(ty: Type) -> bool {
    ty.encoding()
        .and_then(|encoding| encoding.as_dialect())
        .is_some_and(|it| it.name.as_str() == "sparse_tensor.encoding")
}

tenbuf_ir::inventory::submit! { CopyOp::new("linalg.copy", copy_buffer) }

/// `linalg.copy` takes only ranked buffers of numbers with strides. Any other is copied as usual.
fn copy_buffer(b: &mut Builder, source: Value, target: Value) {
    let fits =
        |ty: Type| ty.strides_and_offset().is_some() && (ty.element().is_int_or_index() || ty.element().is_float());
    if fits(source.ty(b)) && fits(target.ty(b)) {
        crate::copy(b, source, target);
    } else {
        tenbuf_dialect_memref::copy(b, source, target);
    }
}
