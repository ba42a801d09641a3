//! How each op goes to buffers. All of them take memrefs too, so they are rewritten where they stand.
//!
//! **Upstream** takes a masked or lower-rank `vector.transfer_write` for a full overwrite, and loses the rest. It
//! also lets a gather or scatter index across the rows of a buffer that has gaps between them.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::{DYNAMIC, InsertPoint, ensure};

use crate::{Gather, Mask, Scatter, Transfer, TransferRead, TransferWrite, Yield};

fn transferred_part(op: Op, ir: &Ir) -> Option<Subset> {
    let transfer = Transfer::of(ir, op)?;
    Some(Subset::new(transfer.base_slot(ir), transfer.window(ir)?, Part::Elements))
}

/// Whether `op` may count elements past the end of a row of `buffer`, and would find others there than in the tensor.
fn needs_contiguous_copy(ir: &Ir, op: Op, buffer: Value) -> bool {
    let ty = buffer.ty(ir);
    let is_dense = |(strides, _)| Some(strides) == ty.with_layout(None).strides_and_offset().map(|(dense, _)| dense);
    // Dynamic strides that look alike may differ.
    let has_static_rows = !ty.dims().iter().skip(1).any(|&size| size == DYNAMIC);
    let is_contiguous = ty.has_identity_layout() || (has_static_rows && ty.strides_and_offset().is_some_and(is_dense));
    (op.is::<Gather>(ir) || op.is::<Scatter>(ir)) && ty.dims().len() > 1 && !is_contiguous
}

struct ReadModel;
register_model!(Bufferizable: ReadModel => TransferRead, Gather);

impl Bufferizable for ReadModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn subset(&self, op: Op, ir: &Ir) -> Option<Subset> {
        transferred_part(op, ir)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.use_buffers(op)?;
        let (slot, buffer) = (op.slot(rw, 0), op.operand(rw, 0));
        if needs_contiguous_copy(rw, op, buffer) {
            let copy = rw.duplicate(buffer)?;
            rw.set_operand(slot, copy);
        }
        Ok(())
    }
}

struct WriteModel;
register_model!(Bufferizable: WriteModel => TransferWrite, Scatter);

impl Bufferizable for WriteModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let ir = cx.ir();
        Access::new(!Transfer::of(ir, operand.owner(ir)).is_some_and(|write| write.covers_base(ir)), true)
    }

    fn subset(&self, op: Op, ir: &Ir) -> Option<Subset> {
        transferred_part(op, ir)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let mask = op.parent(rw).filter(|parent| parent.is::<Mask>(rw));
        let slot = op.field(rw, "base").next().expect("a write has a base");
        if mask.is_none() {
            rw.rewrite_destination_style(op)?;
        } else {
            // Nothing may follow the write in the body, so its result gets a buffer from where `rw` stands, outside.
            rw.use_buffers(op)?;
            let (result, buffer) = (op.result(rw, 0), slot.get(rw));
            rw.set_buffer(result, buffer);
            rw.select_results(op, &[]);
        }
        let buffer = slot.get(rw);
        if needs_contiguous_copy(rw, op, buffer) {
            let copy = rw.duplicate(buffer)?;
            rw.set_operand(slot, copy);
            let after = InsertPoint::after(rw, mask.unwrap_or(op));
            rw.moved(after).copy(copy, buffer)?;
        }
        Ok(())
    }
}

struct MaskModel;
register_model!(Bufferizable: MaskModel => Mask);

impl Bufferizable for MaskModel {
    fn admits_new_ops(&self) -> bool {
        false
    }

    fn verify_analysis(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        let mut operands = op.children(ir).flat_map(|inner| inner.slots(ir));
        let Some(copied) = operands.find(|&operand| operand.get(ir).ty(ir).is_tensor() && !cx.is_in_place(operand))
        else {
            return Ok(());
        };
        let error = op.error(ir, "body must bufferize in-place");
        let error = cx.aliasing_values(copied).iter().fold(error, |error, alias| cx.explain_origin(alias.value, error));
        Err(error.help(
            "use --bufferization-pipeline, or write to a copy made before the mask with bufferization.alloc_tensor",
        ))
    }

    /// Tensor results go, and their users take the buffers that the body wrote.
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (end, after) = (op.entry(rw, 0).terminator(rw), InsertPoint::after(rw, op));
        let (mut kept, mut yielded) = (Vec::new(), Vec::new());
        for (position, value) in rw.operand_buffers(end)?.into_iter().enumerate() {
            let result = op.result(rw, position);
            if result.ty(rw).is_tensor() {
                rw.moved(after).set_buffer(result, value);
            } else {
                kept.push(position);
                yielded.push(value);
            }
        }
        rw.set_operands(end, &yielded);
        rw.select_results(op, &kept);
        Ok(())
    }
}

struct YieldModel;
register_model!(Bufferizable: YieldModel => Yield);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let result = operand.owner(ir).parent(ir).and_then(|parent| parent.results(ir).get(operand.position(ir)));
        result.filter(|it| it.ty(ir).is_tensor()).map_or_else(Aliases::none, |&result| Aliases::equivalent(result))
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::Required
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let is_in_mask = op.parent(rw).is_some_and(|parent| parent.is::<Mask>(rw));
        ensure!(rw, op, is_in_mask, help: "lower its parent op first", "can yield a tensor only from a 'vector.mask'");
        Ok(())
    }
}
