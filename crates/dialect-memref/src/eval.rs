//! Allocations, views and accesses, on the interpreter's checked heap.

use tenbuf_interp::prelude::*;
use tenbuf_ir::DYNAMIC;

use crate::{AtomicRMW, CollapseShape, ExpandShape, Realloc, SubView, Transpose};

semantics! {
    Global {
        "memref.global" => global,
    }
    Run {
        "memref.alloc" => |m, op| allocate(m, op, Storage::Heap),
        "memref.alloca" => |m, op| allocate(m, op, Storage::Stack),
        "memref.realloc" => reallocate,
        "memref.dealloc" => |m, op| m.free(&source(m, op)?),
        "memref.alloca_scope" => |m, op| m.finish_with_region(op.region(m.ir, 0), []),
        "memref.get_global" => |m, _| {
            let buffer = m.global(m.symbol("name")?)?.clone();
            m.finish(buffer)
        },

        "memref.load" => |m, op| {
            let element = m.load(&*m.buffer(op.operand(m.ir, 0))?, &m.ints(&op.operands(m.ir)[1..])?)?;
            m.finish_element(element)
        },
        "memref.store" => |m, op| {
            let element = m.element(op.operand(m.ir, 0))?;
            m.store(&*m.buffer(op.operand(m.ir, 1))?, &m.ints(&op.operands(m.ir)[2..])?, element)
        },
        "memref.copy" => |m, op| m.copy(&source(m, op)?, &*m.buffer(op.operand(m.ir, 1))?),
        "memref.atomic_rmw" => |m, op| {
            let (ir, view) = (m.ir, AtomicRMW(op));
            let kind = Combiner::named(view.kind(ir).keyword()).expect("each kind has a combiner");
            let (value, ty) = (m.scalar(view.value(ir))?, view.value(ir).ty(ir));
            let (buffer, indices) = (m.buffer(view.memref(ir))?, m.ints(view.indices(ir))?);
            let old = m.update_atomically(&buffer, &indices, |_, old| Ok(kind.apply(ty, old, value)))?;
            m.finish(old)
        },
        "memref.generic_atomic_rmw" => |m, op| {
            let (buffer, indices) = (source(m, op)?, m.ints(&op.operands(m.ir)[1..])?);
            let old = m.update_atomically(&buffer, &indices, |m, old| m.run_for_element(op.region(m.ir, 0), [old.into()]))?;
            m.finish(old)
        },
        "memref.prefetch" => |_, _| Ok(()),

        "memref.cast" | "memref.memory_space_cast" | "memref.assume_alignment" => |m, op| {
            let same = m.take_all(op.operands(m.ir))?;
            m.finish_all(same)
        },
        "memref.distinct_objects" => distinct_objects,
        "memref.subview" => subview,
        "memref.reinterpret_cast" => |m, op| {
            let Slice { offsets, sizes, steps } = m.slice()?;
            m.finish(with_layout(source(m, op)?, offsets[0], sizes, steps))
        },
        "memref.reshape" => |m, op| {
            let (buffer, sizes) = (source(m, op)?, m.int_elements(op.operand(m.ir, 1))?);
            m.check_sizes(&[shape::count(&buffer.sizes) as i64], &[shape::count(&sizes) as i64])?;
            m.finish(buffer.reshaped(&sizes))
        },
        "memref.expand_shape" => expand,
        "memref.collapse_shape" => collapse,
        "memref.transpose" => |m, op| {
            let (buffer, order) = (source(m, op)?, Transpose(op).permutation(m.ir).results().iter());
            let dims = order.filter_map(|expr| expr.as_dim());
            let (offset, (sizes, strides)) = (buffer.offset, dims.map(|dim| (buffer.sizes[dim], buffer.strides[dim])).unzip());
            m.finish(with_layout(buffer, offset, sizes, strides))
        },
        "memref.view" => view,

        "memref.dim" => |m, _| m.finish(m.dimension()?),
        "memref.rank" => |m, op| m.finish(source(m, op)?.sizes.len() as i64),
        "memref.extract_aligned_pointer_as_index" => |m, op| m.finish(source(m, op)?.address()),
        "memref.extract_strided_metadata" => |m, op| {
            let buffer = source(m, op)?;
            let base = with_layout(buffer.clone(), 0, Dims::new(), Dims::new());
            let numbers = [buffer.offset].into_iter().chain(buffer.sizes).chain(buffer.strides);
            m.finish_all([base.into()].into_iter().chain(numbers.map(Datum::from)))
        },
    }
}

/// The buffer of the first operand.
fn source(m: &Machine, op: Op) -> Result<Buffer> {
    Ok(Buffer::clone(&*m.buffer(op.operand(m.ir, 0))?))
}

fn with_layout(mut buffer: Buffer, offset: i64, sizes: Dims, strides: Dims) -> Buffer {
    (buffer.offset, buffer.sizes, buffer.strides) = (offset, sizes, strides);
    buffer
}

fn global(m: &mut Machine, op: Op) -> Result<Datum> {
    let (ty, value) = (crate::Global(op).r#type(m.ir), crate::Global(op).initial_value(m.ir));
    let contents = match value.filter(|value| !value.is_unit()).map(|value| m.constant(value)).transpose()? {
        Some(Datum::Tensor(contents)) => contents,
        _ => m.filled(ty.dims(), Scalar::Undefined(op))?,
    };
    let storage = if op.attr(m.ir, "constant").is_some() { Storage::Constant } else { Storage::Global };
    Ok(m.allocate_copy(ty, &contents, storage)?.into())
}

fn allocate(m: &mut Machine, op: Op, storage: Storage) -> Result {
    let (ir, ty) = (m.ir, op.result(m.ir, 0).ty(m.ir));
    let (sizes, symbols) = op.operands(ir).split_at(ty.dynamic_dims());
    let (sizes, symbols) = (m.mixed(ty.dims(), sizes)?, m.ints(symbols)?);
    // The symbols of a strided layout are its dynamic offset, and then its dynamic strides.
    let (strides, offset) = ty.strides_and_offset().unwrap_or_default();
    let symbol = |dim: Option<usize>| {
        let earlier = |dim| usize::from(offset == DYNAMIC) + strides[..dim].iter().filter(|&&it| it == DYNAMIC).count();
        symbols.get(dim.map_or(0, earlier)).copied()
    };
    let buffer = m.allocate_with(ty, &sizes, storage, &mut |dim, least| symbol(dim).unwrap_or(least))?;
    m.finish(buffer)
}

fn reallocate(m: &mut Machine, op: Op) -> Result {
    let (old, ty) = (source(m, op)?, Realloc(op).result(m.ir).ty(m.ir));
    let new = m.allocate(ty, &m.mixed(ty.dims(), &op.operands(m.ir)[1..])?, Storage::Heap)?;
    let kept = [old.sizes[0].min(new.sizes[0])];
    m.copy(&old.reshaped(&kept), &new.reshaped(&kept))?;
    m.free(&old)?;
    m.finish(new)
}

/// LLVM takes the promise for one about whole allocations.
fn distinct_objects(m: &mut Machine, op: Op) -> Result {
    let buffers = op.operands(m.ir).iter().map(|&operand| m.buffer(operand)).collect::<Result<Vec<_>>>()?;
    for (position, buffer) in buffers.iter().enumerate() {
        if let Some(earlier) = buffers[..position].iter().position(|other| other.shares_allocation(buffer)) {
            let message = format_args!("is given operands {earlier} and {position} in one allocation");
            return Err(m.buffer_fault(FaultKind::Invalid, buffer, message));
        }
    }
    m.finish_all(buffers.into_iter().map(Datum::Buffer))
}

fn subview(m: &mut Machine, op: Op) -> Result {
    let (buffer, slice) = (source(m, op)?, m.slice()?);
    m.check_slice(&slice, &buffer.sizes)?;
    let (distance, all) = slice.layout(&buffer.strides);
    let (sizes, strides) = SubView(op).kept_dims(m.ir).into_iter().map(|dim| (slice.sizes[dim], all[dim])).unzip();
    let offset = buffer.offset.wrapping_add(distance);
    m.finish(with_layout(buffer, offset, sizes, strides))
}

fn expand(m: &mut Machine, op: Op) -> Result {
    let (ir, view, buffer) = (m.ir, ExpandShape(op), source(m, op)?);
    let sizes = m.mixed(view.static_output_shape(ir), view.output_shape(ir))?;
    let mut strides = Dims::from_elem(1, sizes.len());
    for (outer, group) in view.reassociation(ir).iter().enumerate() {
        let mut covered: i64 = 1;
        for &dim in group.iter().rev() {
            strides[dim] = buffer.strides[outer].saturating_mul(covered);
            covered = covered.saturating_mul(sizes[dim].max(0));
        }
        m.check_sizes(&[buffer.sizes[outer]], &[covered])?;
    }
    let offset = buffer.offset;
    m.finish(with_layout(buffer, offset, sizes, strides))
}

fn collapse(m: &mut Machine, op: Op) -> Result {
    let (buffer, mut sizes, mut strides) = (source(m, op)?, Dims::new(), Dims::new());
    for group in CollapseShape(op).reassociation(m.ir) {
        let (mut size, mut stride): (i64, i64) = (1, 1);
        for &dim in group.iter().rev().filter(|&&dim| buffer.sizes[dim] != 1) {
            stride = if size == 1 { buffer.strides[dim] } else { stride };
            if buffer.strides[dim] != stride.saturating_mul(size) && !buffer.sizes.contains(&0) {
                let message =
                    format_args!("merges dimensions with gaps: sizes {:?}, strides {:?}", buffer.sizes, buffer.strides);
                return Err(m.buffer_fault(FaultKind::Invalid, &buffer, message));
            }
            size = size.saturating_mul(buffer.sizes[dim]);
        }
        sizes.push(size);
        strides.push(stride);
    }
    let offset = buffer.offset;
    m.finish(with_layout(buffer, offset, sizes, strides))
}

fn view(m: &mut Machine, op: Op) -> Result {
    let (ir, bytes, ty) = (m.ir, source(m, op)?, op.result(m.ir, 0).ty(m.ir));
    let (shift, sizes) = (m.int(op.operand(ir, 1))?, m.mixed(ty.dims(), &op.operands(ir)[2..])?);
    let view = bytes.retyped(shift, ty.element(), &sizes);
    m.check_slice(&Slice::contiguous(&[shift], &[view.bytes().try_into().unwrap_or(i64::MAX)]), &bytes.sizes)?;
    m.finish(view)
}
