//! A model for an op of another crate. `math.absi` has no buffer form of its own; here it becomes a `toy.abs`.

use tenbuf::dialects::math::AbsI;
use tenbuf::ir::bufferize::*;

use crate::Abs;

struct AbsIModel;
register_model!(Bufferizable: AbsIModel => AbsI);

impl Bufferizable for AbsIModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, _: Use, _: &dyn Analysis) -> Aliases {
        Aliases::none()
    }

    fn allocates(&self, _: Value, _: &Ir) -> bool {
        true
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let source = rw.operand_buffers(op)?[0];
        let ty = rw.options().new_buffer_type(rw, op, op.result(rw, 0).ty(rw))?;
        let dest = rw.allocate_like(source, ty)?;
        Abs::draft(source, dest).build(rw);
        rw.replace_with_buffers(op, &[dest]);
        Ok(())
    }
}
