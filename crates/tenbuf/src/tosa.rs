//! The constants that a lowering of `tosa` leaves behind, in generic form.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::registry::{Description, StockDescription};
use tenbuf_ir::{ensure, inventory};

struct Constant;

inventory::submit! { StockDescription::new("tosa.const tosa.const_shape", &Constant) }

impl Description for Constant {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        let is_bare = op.operands(ir).is_empty() && op.regions(ir).is_empty();
        ensure!(ir, op, is_bare && op.results(ir).len() == 1, "needs one result, and no operands or regions");
        Ok(())
    }

    fn traits(&self) -> &'static [Trait] {
        &[Trait::Pure]
    }
}

impl Bufferizable for Constant {
    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        false
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        cx.options().new_buffer_type(ir, value.owner(ir), value.ty(ir)).map(Some)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        if op.is_unused(rw) {
            rw.erase(op);
            return Ok(());
        }
        let tensor = op.result(rw, 0).ty(rw);
        // Any other, such as one of a quantized type, stays a tensor.
        let Some(values) = op.property(rw, "values").filter(|values| values.ty() == Some(tensor)) else {
            return Ok(());
        };
        let ty = rw.options().new_buffer_type(rw, op, tensor)?;
        let buffer = rw.constant_buffer(values, ty)?;
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}
