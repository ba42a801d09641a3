//! Ops that read or write a part of a tensor, or only ask for its shape.

use tenbuf_dialect_memref as memref;
use tenbuf_ir::InsertPoint;
use tenbuf_ir::bufferize::*;

use super::not_strided;
use super::whole::is_whole;
use crate::{Dim, Extract, ExtractSlice, Insert, InsertSlice, ParallelInsertSlice, Rank};

/// An op with no tensor result, whose `memref` counterpart the function builds from its operands' buffers.
struct Query(Access, fn(&mut BufferRewriter, &[Value]) -> Value);
register_model!(Bufferizable: Query(Access::None, |rw, it| memref::Dim::draft(it[0], it[1]).value(rw)) => Dim);
register_model!(Bufferizable: Query(Access::None, |rw, it| memref::Rank::draft(it[0]).value(rw)) => Rank);
register_model!(Bufferizable: Query(Access::Read, |rw, it| memref::load(rw, it[0], &it[1..])) => Extract);

impl Bufferizable for Query {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        self.0
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let operands = rw.operand_buffers(op)?;
        let answer = self.1(rw, &operands);
        rw.replace(op, &[answer]);
        Ok(())
    }
}

struct InsertModel;
register_model!(Bufferizable: InsertModel => Insert);

impl Bufferizable for InsertModel {
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let operands = rw.operand_buffers(op)?;
        memref::store(rw, operands[0], operands[1], &operands[2..]);
        rw.replace_with_buffers(op, &[operands[1]]);
        Ok(())
    }
}

/// The type of the op's window of `whole`, in the shape of `part`.
fn window_type(ir: &Ir, op: Op, whole: Type, part: Value) -> Result<Type> {
    memref::subview_type(whole, &Window::of(ir, op), part.ty(ir).dims()).ok_or_else(|| not_strided(ir, op, whole))
}

fn view_window(rw: &mut BufferRewriter, op: Op, whole: Value, part: Value) -> Result<Value> {
    let (ty, window) = (window_type(rw, op, whole.ty(rw), part)?, Window::of(rw, op));
    Ok(memref::subview_as(rw, whole, &window, ty))
}

fn subset(ir: &Ir, whole: Use, part: Part) -> Subset {
    let mut subset = Subset::new(whole, Window::of(ir, whole.owner(ir)).folded(ir), part);
    subset.is_whole = is_whole(ir, whole.get(ir), &subset.window);
    subset
}

struct ExtractSliceModel;
register_model!(Bufferizable: ExtractSliceModel => ExtractSlice);

impl Bufferizable for ExtractSliceModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        Aliases::part(operand.owner(cx.ir()).result(cx.ir(), 0))
    }

    fn subset(&self, op: Op, ir: &Ir) -> Option<Subset> {
        Some(subset(ir, op.slot(ir, 0), Part::Extracted(op.result(ir, 0))))
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        cx.operand_type(op.slot(ir, 0))?.map(|whole| window_type(ir, op, whole, value)).transpose()
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (source, result) = (op.operand(rw, 0), op.result(rw, 0));
        let whole = rw.buffer_of(source)?;
        let view = view_window(rw, op, whole, result)?;
        rw.replace_with_buffers(op, &[view]);
        Ok(())
    }
}

/// The two insertions. The parallel one has no result: it changes the buffer that all threads share.
struct InsertSliceModel {
    is_parallel: bool,
}
register_model!(Bufferizable: InsertSliceModel { is_parallel: false } => InsertSlice);
register_model!(Bufferizable: InsertSliceModel { is_parallel: true } => ParallelInsertSlice);

impl Bufferizable for InsertSliceModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let ir = cx.ir();
        if operand.position(ir) == 0 {
            return Access::Read;
        }
        Access::new(!is_whole(ir, operand.get(ir), &Window::of(ir, operand.owner(ir)).folded(ir)), true)
    }

    fn subset(&self, op: Op, ir: &Ir) -> Option<Subset> {
        Some(subset(ir, op.slot(ir, 1), Part::Inserted(op.slot(ir, 0))))
    }

    fn is_not_conflicting(&self, read: Use, _: Use, cx: &dyn Analysis) -> bool {
        // One element cannot overlap another in part.
        self.is_parallel && read.position(cx.ir()) == 0 && read.get(cx.ir()).ty(cx.ir()).element_count() == Some(1)
    }

    fn in_place(&self, operand: Use, ir: &Ir) -> InPlace {
        if self.is_parallel && operand.position(ir) == 1 { InPlace::First } else { InPlace::IfPossible }
    }

    fn resolution(&self, operand: Use, ir: &Ir) -> Resolution {
        if self.is_parallel && operand.position(ir) == 1 { Resolution::Never } else { Resolution::Operand }
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (source, dest) = (op.operand(rw, 0), op.operand(rw, 1));
        // The terminator that holds parallel insertions can hold nothing else.
        let anchor = op.parent(rw).filter(|_| self.is_parallel).unwrap_or(op);
        let outside = &mut rw.moved(InsertPoint::Before(anchor));
        let whole = outside.buffer_of(dest)?;
        let part = outside.buffer_of(source)?;
        let view = view_window(outside, op, whole, source)?;
        outside.copy(part, view)?;
        rw.replace_with_buffers(op, (!self.is_parallel).then_some(whole).as_slice());
        Ok(())
    }
}
