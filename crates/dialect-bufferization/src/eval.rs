//! The border between tensors and buffers. Crossing it copies, so a tensor never changes.

use tenbuf_interp::prelude::*;

use crate::{AllocTensor, Dealloc};

semantics! {
    Run {
        "bufferization.alloc_tensor" => |m, op| {
            let (ir, view) = (m.ir, AllocTensor(op));
            let tensor = match view.copy(ir) {
                Some(original) => m.take_tensor(original)?.copied(),
                None => m.filled(&m.mixed(view.result(ir).ty(ir).dims(), view.dynamic_sizes(ir))?, Scalar::Undefined(op))?,
            };
            m.finish(tensor)
        },
        "bufferization.dealloc_tensor" => |_, _| Ok(()),
        // A clone is contiguous. MLIR cannot lower one whose type says otherwise.
        "bufferization.clone" => |m, op| {
            let (contents, ty) = (m.contents(op.operand(m.ir, 0))?, op.result(m.ir, 0).ty(m.ir));
            let clone = m.allocate_copy(Type::memref(contents.sizes(), ty.element(), None, None), &contents, Storage::Heap)?;
            m.count_copy(&clone);
            m.finish(clone)
        },
        "bufferization.dealloc" => dealloc,
        "bufferization.materialize_in_destination" => |m, op| {
            let (source, dest) = (m.take_tensor(op.operand(m.ir, 0))?, op.operand(m.ir, 1));
            if dest.ty(m.ir).is_memref() {
                let target = m.buffer(dest)?;
                m.check_apart(&source, &target)?;
                return m.write(&target, &source);
            }
            m.check_sizes(source.sizes(), m.sizes(dest)?)?;
            m.finish(source)
        },
        "bufferization.to_tensor" => |m, op| {
            let buffer = m.buffer(op.operand(m.ir, 0))?;
            let is_writable = op.attr(m.ir, "writable").is_some();
            let is_restrict = op.attr(m.ir, "restrict").is_some();
            let tensor = if is_restrict { m.borrow(&buffer, is_writable)? } else { m.capture(&buffer, is_writable)? };
            m.finish(tensor)
        },
        "bufferization.to_buffer" => |m, op| {
            let buffer = m.allocate_copy(op.result(m.ir, 0).ty(m.ir), &m.tensor(op.operand(m.ir, 0))?, Storage::Foreign)?;
            if op.attr(m.ir, "read_only").is_some() {
                m.protect(&buffer);
            }
            m.finish(buffer)
        },
    }
}

fn dealloc(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Dealloc(op));
    let mut owned = Vec::new();
    for (&memref, &condition) in view.memrefs(ir).iter().zip(view.conditions(ir)) {
        if m.condition(condition)? {
            owned.push(m.buffer(memref)?);
        }
    }
    owned.sort_by_key(|buffer| buffer.address());
    owned.dedup_by_key(|buffer| buffer.address());
    let (mut is_kept, mut results) = (vec![false; owned.len()], Data::new());
    for &retained in view.retained(ir) {
        let found = owned.binary_search_by_key(&m.buffer(retained)?.address(), |buffer| buffer.address());
        found.into_iter().for_each(|position| is_kept[position] = true);
        results.push(Scalar::bool(found.is_ok()).into());
    }
    owned.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept).try_for_each(|(buffer, _)| m.free(buffer))?;
    m.finish_all(results)
}
