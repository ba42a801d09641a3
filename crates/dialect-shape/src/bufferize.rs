//! How `shape.assuming` returns buffers: each result is the buffer that is yielded.

use tenbuf_ir::bufferize::*;

use crate::{Assuming, AssumingYield};

struct AssumingModel;
register_model!(Bufferizable: AssumingModel => Assuming);

impl Bufferizable for AssumingModel {
    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        cx.operand_type(value.owner(ir).entry(ir, 0).terminator(ir).slot(ir, value.position(ir)))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

struct YieldModel;
register_model!(Bufferizable: YieldModel => AssumingYield);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let result = operand.owner(ir).parent(ir).map(|parent| parent.result(ir, operand.position(ir)));
        result.map_or_else(Aliases::none, Aliases::equivalent)
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::First
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}
