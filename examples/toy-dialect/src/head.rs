//! A view op.

use tenbuf::interp::{self, prelude::*};
use tenbuf::ir::bufferize::*;
use tenbuf::ir::{Result, ensure, op};

op! {
    /// The first elements of `source` in each dimension, as many as the type of the result says.
    pub struct Head = "toy.head" {
        operands: { source: Shaped },
        results: { head: Shaped },
        traits: [Pure, ViewOf("source")],
        format: "$source attr-dict `:` type($source) `to` type($head)",
        verify: verify_head,
    }
}

struct HeadModel;
register_model!(Bufferizable: HeadModel => Head);

impl Bufferizable for HeadModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, source: Use, cx: &dyn Analysis) -> Aliases {
        Aliases::part(Head(source.owner(cx.ir())).head(cx.ir()))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.use_buffers(op)?;
        let (source, head) = (Head(op).source(rw), Head(op).head(rw));
        let ty = dynamic_buffer_type(head.ty(rw), source.ty(rw).memory_space());
        rw.retype(head, ty);
        Ok(())
    }
}

fn verify_head(ir: &Ir, op: Op) -> Result<()> {
    let (source, head) = (Head(op).source(ir).ty(ir), Head(op).head(ir).ty(ir));
    let outline = |ty: Type| (ty.is_tensor(), ty.is_memref(), ty.rank(), ty.element());
    ensure!(ir, op, outline(source) == outline(head), "needs a result of the kind, rank and elements of its source");
    ensure!(ir, op, head.has_static_shape(), "needs a result of static shape");
    Ok(())
}

semantics! {
    Run { "toy.head" => head }
}

fn head(m: &mut Machine, op: Op) -> interp::Result {
    let (source, sizes) = (Head(op).source(m.ir), Head(op).head(m.ir).ty(m.ir).dims());
    let slice = Slice::contiguous(&vec![0; sizes.len()], sizes);
    m.check_slice(&slice, m.sizes(source)?)?;
    if !source.ty(m.ir).is_memref() {
        return m.finish(m.tensor(source)?.extract(&slice));
    }
    let mut view = Buffer::clone(&*m.buffer(source)?);
    view.sizes = sizes.into();
    m.finish(view)
}
