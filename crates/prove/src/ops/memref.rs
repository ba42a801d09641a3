//! Ops that make, view and free buffers, and those at which buffers and tensors meet.

use std::rc::Rc;

use tenbuf_ir::{Attr, DYNAMIC, DataLayout, Op, Type, Value};

use super::tensor;
use crate::machine::{Datum, Machine, Result};
use crate::memory::{Buffer, Step, Storage};
use crate::program::Global;
use crate::term::{Head, List, ONE, TRUE, Term, Window, ZERO};

/// Each access follows the path of its buffer, so a longer one would make a chain of views quadratic.
const LONGEST_PATH: usize = 32;

fn result_type(m: &Machine) -> Type {
    m.op.result(m.ir, 0).ty(m.ir)
}

/// Gives `buffer` as the result of the present op, whose type must not contradict it.
fn give(m: &mut Machine, buffer: Buffer) -> Result {
    require_layout(m, result_type(m), &buffer)?;
    m.bind(m.op.results(m.ir), [Datum::Buffer(Rc::new(buffer))]);
    Ok(())
}

/// Requires that `buffer` has the sizes, strides and offset that `ty` states.
pub(crate) fn require_layout(m: &mut Machine, ty: Type, buffer: &Buffer) -> Result {
    m.require_shape_of(ty, &buffer.shape)?;
    if ty.rank().is_none() || buffer.shape.contains(&ZERO) {
        return Ok(());
    }
    let (strides, offset) = ty.strides_and_offset().ok_or_else(|| m.unknown("has a layout without strides"))?;
    let dense = m.terms.row_major(&buffer.shape);
    for dim in (0..dense.len()).filter(|&dim| buffer.shape[dim] != ONE) {
        if ty.has_identity_layout() {
            m.require_equal(buffer.strides[dim], dense[dim])?;
        } else if strides[dim] != DYNAMIC {
            let stride = m.terms.int(strides[dim]);
            m.require_equal(buffer.strides[dim], stride)?;
        }
    }
    if offset == DYNAMIC {
        return Ok(());
    }
    let offset = m.terms.int(offset);
    m.require_equal(buffer.offset, offset)
}

/// A buffer of a new allocation that holds `contents`, in row-major order.
pub(crate) fn new_buffer(m: &mut Machine, storage: Storage, contents: Term) -> Buffer {
    let (allocation, shape) = (m.memory.allocate(storage, m.op, contents), m.terms.shape(contents));
    Buffer { allocation, path: Some(Vec::new()), strides: m.terms.row_major(&shape), shape, offset: ZERO }
}

pub(super) fn alloc(m: &mut Machine, op: Op) -> Result {
    let ty = result_type(m);
    let shape = m.sizes(ty, op.operands(m.ir))?;
    let storage = if op.name(m.ir) == "memref.alloca" { Storage::Stack } else { Storage::Heap };
    let contents = m.terms.undefined(&shape);
    let buffer = new_buffer(m, storage, contents);
    if !ty.has_identity_layout() {
        return Err(m.unknown("allocates a buffer with a layout"));
    }
    if storage == Storage::Stack {
        m.stack.push(buffer.allocation);
    }
    give(m, buffer)
}

pub(super) fn clone(m: &mut Machine, op: Op) -> Result {
    let contents = m.contents(op.operand(m.ir, 0))?;
    let buffer = new_buffer(m, Storage::Heap, contents);
    give(m, buffer)
}

fn free(m: &mut Machine, buffer: &Buffer) -> Result {
    m.check_alive(buffer, "frees")?;
    let id = m.memory.root(buffer.allocation);
    let allocation = &m.memory.allocations[id];
    if allocation.storage != Storage::Heap {
        let error = m.op.error(m.ir, "frees a buffer that the function has not allocated on the heap");
        return Err(m.fault(error.note(allocation.made_by.loc(m.ir), "the buffer comes from here")));
    }
    m.memory.free(id, m.op);
    Ok(())
}

pub(super) fn dealloc(m: &mut Machine, op: Op) -> Result {
    let buffer = m.buffer(op.operand(m.ir, 0))?;
    free(m, &buffer)
}

/// `bufferization.dealloc`: frees each allocation whose condition holds, unless a retained buffer takes it over.
pub(super) fn conditional_dealloc(m: &mut Machine, op: Op) -> Result {
    let buffers = |m: &Machine, name| {
        op.field(m.ir, name).values(m.ir).iter().map(|&it| m.buffer(it)).collect::<Result<Vec<_>>>()
    };
    let (listed, retained, conditions) = (buffers(m, "memrefs")?, buffers(m, "retained")?, m.field("conditions")?);
    // The op compares addresses, and that of a slot is not that of its arena.
    if listed.iter().chain(&retained).any(|it| {
        m.memory.root(it.allocation) != it.allocation || !m.memory.allocations[it.allocation].stands_for.is_empty()
    }) {
        return Err(m.unknown("compares the address of a `memref.view` or of an exchanged buffer"));
    }
    let (mut owned, kept): (hashbrown::HashSet<_>, hashbrown::HashSet<_>) =
        (Default::default(), retained.iter().map(|it| it.allocation).collect());
    for (buffer, condition) in listed.iter().zip(conditions) {
        if m.truth(condition)? && owned.insert(buffer.allocation) && !kept.contains(&buffer.allocation) {
            free(m, buffer)?;
        }
    }
    let flags = retained.iter().map(|it| Datum::Value(if owned.contains(&it.allocation) { TRUE } else { ZERO }));
    m.bind(op.results(m.ir), flags);
    Ok(())
}

fn copy_into(m: &mut Machine, source: Value, target: Value) -> Result {
    let (contents, target) = (m.contents(source)?, m.buffer(target)?);
    m.require_same_shape(&m.terms.shape(contents), &target.shape)?;
    if let Datum::Buffer(source) = m.get(source)? {
        let is_same_place =
            (source.allocation, source.offset, &source.strides) == (target.allocation, target.offset, &target.strides);
        if !is_same_place && !m.memory.are_disjoint(m.terms, &source, &target) {
            return Err(m.unknown("copies between buffers that may overlap"));
        }
    }
    m.write(&target, contents)
}

pub(super) fn copy(m: &mut Machine, op: Op) -> Result {
    copy_into(m, op.operand(m.ir, 0), op.operand(m.ir, 1))
}

pub(super) fn cast(m: &mut Machine, op: Op) -> Result {
    let buffer = m.buffer(op.operand(m.ir, 0))?;
    give(m, Buffer::clone(&buffer))
}

fn extended(m: &Machine, buffer: &Buffer, step: Step) -> Result<Option<Vec<Step>>> {
    let mut path = buffer.path.clone().ok_or_else(|| m.unknown("views a base buffer"))?;
    if matches!((path.last(), &step), (Some(Step::Reshape(_)), Step::Reshape(_))) {
        path.pop();
    }
    path.push(step);
    if path.len() > LONGEST_PATH { Err(m.unknown("ends too long a chain of views")) } else { Ok(Some(path)) }
}

pub(super) fn narrowed(m: &mut Machine, buffer: &Buffer, window: &Window) -> Result<Buffer> {
    if window.covers(&buffer.shape) {
        return Ok(buffer.clone());
    }
    Ok(Buffer {
        allocation: buffer.allocation,
        path: extended(m, buffer, Step::Window(window.clone()))?,
        shape: window.sizes.clone(),
        offset: m.terms.dot(buffer.offset, &window.offsets, &buffer.strides),
        strides: buffer.strides.iter().zip(&window.steps).map(|(&stride, &step)| m.terms.mul(stride, step)).collect(),
    })
}

fn with_shape(m: &Machine, buffer: &Buffer, shape: List, strides: List) -> Result<Buffer> {
    let path =
        if shape == buffer.shape { buffer.path.clone() } else { extended(m, buffer, Step::Reshape(shape.clone()))? };
    Ok(Buffer { allocation: buffer.allocation, path, shape, offset: buffer.offset, strides })
}

pub(super) fn subview(m: &mut Machine, op: Op) -> Result {
    let source = m.buffer(op.operand(m.ir, 0))?;
    let window = tensor::window(m, &source.shape)?;
    let (part, kept) = (narrowed(m, &source, &window)?, tensor::kept_dims(m, result_type(m)));
    let [shape, strides] = [&part.shape, &part.strides].map(|list| kept.iter().map(|&dim| list[dim]).collect());
    let part = with_shape(m, &part, shape, strides)?;
    give(m, part)
}

pub(super) fn reshape(m: &mut Machine, op: Op) -> Result {
    let source = m.buffer(op.operand(m.ir, 0))?;
    let shape = tensor::reshaped(m, &source.shape)?;
    let strides = match shape.contains(&ZERO) {
        true => Some(m.terms.row_major(&shape)),
        false => m.terms.reshaped_strides(&source.shape, &source.strides, &shape),
    };
    let strides = strides.ok_or_else(|| m.unknown("joins dimensions that may have gaps between them"))?;
    let buffer = with_shape(m, &source, shape, strides)?;
    give(m, buffer)
}

/// The whole of the allocation `id`, if it lies in row-major order from its first address.
fn whole(m: &mut Machine, id: usize) -> Option<Buffer> {
    let allocation = &m.memory.allocations[id];
    let shape = m.terms.shape(allocation.state.contents);
    matches!(allocation.storage, Storage::Heap | Storage::Stack).then(|| Buffer {
        allocation: id,
        path: Some(Vec::new()),
        strides: m.terms.row_major(&shape),
        shape,
        offset: ZERO,
    })
}

pub(super) fn reinterpret(m: &mut Machine, op: Op) -> Result {
    let (source, spelled) = (m.buffer(op.operand(m.ir, 0))?, tenbuf_ir::Window::of(m.ir, op));
    let (offset, shape, strides) =
        (m.mixed(&spelled.offsets)?[0], m.mixed(&spelled.sizes)?, m.mixed(&spelled.strides)?);
    // It may only spell out a reshape of its source.
    let is_as_large = source.path.is_some() && m.terms.volume(&source.shape) == m.terms.volume(&shape);
    if is_as_large
        && offset == source.offset
        && let Some(own) = m.terms.reshaped_strides(&source.shape, &source.strides, &shape)
        && (0..shape.len()).all(|dim| shape[dim] == ONE || own[dim] == strides[dim])
    {
        let buffer = with_shape(m, &source, shape, strides)?;
        return give(m, buffer);
    }
    let all = whole(m, source.allocation).filter(|_| offset == ZERO && m.terms.is_dense(&shape, &strides));
    let all = all.filter(|all| m.terms.volume(&all.shape) == m.terms.volume(&shape));
    let all = all.ok_or_else(|| m.unknown("gives a layout that is not that of its whole allocation"))?;
    let buffer = with_shape(m, &all, shape, strides)?;
    give(m, buffer)
}

pub(super) fn view(m: &mut Machine, op: Op) -> Result {
    let (source, ty, shift) = (m.buffer(op.operand(m.ir, 0))?, result_type(m), m.term(op.operand(m.ir, 1))?);
    let shape = m.sizes(ty, &op.operands(m.ir)[2..])?;
    let outer = &m.memory.allocations[source.allocation];
    let is_fresh = m.terms.head(outer.state.contents) == Head::Undefined
        && matches!(outer.storage, Storage::Heap | Storage::Stack);
    let (storage, base) = (outer.storage, outer.slot.as_ref().map_or(0, |(_, bytes)| bytes.start));
    let element = DataLayout::at(m.ir, op).element_bytes(ty.element()).and_then(|bytes| i64::try_from(bytes).ok());
    let element = element.filter(|_| is_fresh && source.path == Some(Vec::new()));
    let element = element.ok_or_else(|| m.unknown("views something other than a new arena"))?;
    let Some(room) = m.terms.as_int(source.shape[0]).filter(|_| outer.floats.is_none()) else {
        return floating_slot(m, &source, shift, &shape, element);
    };
    let shift = m.terms.as_int(shift).filter(|&shift| shift >= 0);
    let shift = shift.ok_or_else(|| m.unknown("views an arena of a constant size at a shift that is none"))?;

    // Where a size is not a constant, the slot is as large as its bound lets it be.
    let mut end = Some(element);
    for &size in &shape {
        end = end.zip(least_upper_bound(m, size, room)).and_then(|(bytes, size)| bytes.checked_mul(size));
    }
    let end = end.and_then(|bytes| bytes.checked_add(shift)).filter(|&end| end <= room);
    let end = end.ok_or_else(|| m.unknown("may reach past the end of its arena"))?;

    let contents = m.terms.undefined(&shape);
    let buffer = new_buffer(m, storage, contents);
    m.memory.allocations[source.allocation].is_hidden = true;
    m.memory.allocations[buffer.allocation].slot = Some((m.memory.root(source.allocation), base + shift..base + end));
    give(m, buffer)
}

/// A view of `source`, an arena of unknown size or a slot of one. `element` is the number of bytes of each element.
fn floating_slot(m: &mut Machine, source: &Buffer, shift: Term, shape: &[Term], element: i64) -> Result {
    let outer = &m.memory.allocations[source.allocation];
    let (storage, base) = (outer.storage, outer.floats.map_or(ZERO, |[start, _]| start));
    if outer.slot.is_some() && outer.floats.is_none() {
        return Err(m.unknown("views a slot of unknown size in an arena of a constant size"));
    }
    let volume = m.terms.volume(shape);
    let bytes = m.terms.add_scaled(ZERO, element, volume, 64);
    if !m.terms.lies_below([ZERO, ZERO], shift) || !m.terms.lies_below([shift, bytes], source.shape[0]) {
        return Err(m.unknown("may reach past the end of its arena"));
    }
    let contents = m.terms.undefined(shape);
    let buffer = new_buffer(m, storage, contents);
    m.memory.allocations[source.allocation].is_hidden = true;
    m.memory.allocations[buffer.allocation].slot = Some((m.memory.root(source.allocation), 0..i64::MAX));
    m.memory.allocations[buffer.allocation].floats = Some([m.terms.add(base, shift), bytes]);
    give(m, buffer)
}

/// The least constant up to `most` that `size` is known not to exceed.
fn least_upper_bound(m: &mut Machine, size: Term, most: i64) -> Option<i64> {
    if let Some(size) = m.terms.as_int(size) {
        return Some(size);
    }
    let mut holds = |bound| {
        let bound = m.terms.int(bound);
        m.terms.is_at_most(size, bound)
    };
    let (mut low, mut high) = (0, holds(most).then_some(most)?);
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    Some(high)
}

pub(super) fn metadata(m: &mut Machine, op: Op) -> Result {
    let buffer = m.buffer(op.operand(m.ir, 0))?;
    let base =
        Buffer { allocation: buffer.allocation, path: None, shape: List::new(), offset: ZERO, strides: List::new() };
    // The stride of a dimension of size 1 is not followed faithfully, since nothing depends on it.
    let stride = |dim: usize| if buffer.shape[dim] == ONE { crate::term::UNDEFINED } else { buffer.strides[dim] };
    if m.is_specification && op.results(m.ir)[1..].iter().any(|it| !it.is_unused(m.ir)) && buffer.shape.contains(&ONE) {
        return Err(m.unknown("shows the stride of a dimension of size 1"));
    }
    let numbers = [buffer.offset].into_iter().chain(buffer.shape.clone()).chain((0..buffer.shape.len()).map(stride));
    m.bind(op.results(m.ir), [Datum::Buffer(Rc::new(base))].into_iter().chain(numbers.map(Datum::Value)));
    Ok(())
}

pub(super) fn address(m: &mut Machine, op: Op) -> Result {
    let buffer = m.buffer(op.operand(m.ir, 0))?;
    if !m.memory.allocations[buffer.allocation].stands_for.is_empty() {
        return Err(m.unknown("takes the address of a buffer that a loop has exchanged"));
    }
    let shift = m.memory.allocations[buffer.allocation].slot.as_ref().map_or(0, |(_, bytes)| bytes.start);
    let (start, shift) = (m.terms.scalar(Head::Address(m.memory.root(buffer.allocation)), &[]), m.terms.int(shift));
    let shift = m.memory.allocations[buffer.allocation].floats.map_or(shift, |[start, _]| start);
    let term = m.terms.add(start, shift);
    m.give(term)
}

/// The buffer of the global that the present op names.
fn global_buffer(m: &mut Machine) -> Result<Rc<Buffer>> {
    let name = m.op.attr(m.ir, "name").or_else(|| m.op.attr(m.ir, "global")).and_then(Attr::as_symbol);
    let global = name.and_then(|name| Global::of(m.ir, m.program.symbols.find(m.ir, m.op, name)?));
    let global = global.ok_or_else(|| m.unknown("names no global of this module"))?;
    if global.is_mutable {
        return m.globals.get(&global.name).cloned().ok_or_else(|| m.unknown("names a global of no static shape"));
    }
    let shape = m.sizes(global.ty, &[])?;
    let contents = match global.initial {
        Some(value) => m.terms.constant(value, Some(&shape)),
        None => m.terms.array(Head::Global(global.name), &shape, &[]),
    };
    Ok(Rc::new(new_buffer(m, Storage::ReadOnly, contents)))
}

pub(super) fn global(m: &mut Machine, _: Op) -> Result {
    let buffer = global_buffer(m)?;
    if result_type(m).is_memref() {
        return give(m, Buffer::clone(&buffer));
    }
    let contents = m.read(&buffer)?;
    m.give(contents)
}

pub(super) fn global_store(m: &mut Machine, op: Op) -> Result {
    let (buffer, contents) = (global_buffer(m)?, m.term(op.operand(m.ir, 0))?);
    m.write(&buffer, contents)
}

pub(super) fn to_tensor(m: &mut Machine, op: Op) -> Result {
    // What such a buffer holds afterwards depends on the bufferization, and so is no part of either program's meaning.
    if op.attr(m.ir, "writable").is_some() {
        return Err(m.unknown("lets ops on tensors write to its buffer"));
    }
    let contents = m.contents(op.operand(m.ir, 0))?;
    m.give(contents)
}

pub(super) fn to_buffer(m: &mut Machine, op: Op) -> Result {
    let (contents, ty) = (m.term(op.operand(m.ir, 0))?, result_type(m));
    let storage = if op.attr(m.ir, "read_only").is_some() { Storage::ReadOnly } else { Storage::Foreign };
    // In a half-bufferized program the buffer may be the tensor's own, and a write to it would change the tensor.
    if storage == Storage::Foreign && !m.is_specification {
        return Err(m.unknown("gives a buffer that may be written, and may be its tensor's own"));
    }
    let mut buffer = new_buffer(m, storage, contents);
    crate::boundary::take_layout(m, ty, None, &mut buffer)?;
    give(m, buffer)
}

pub(super) fn materialize(m: &mut Machine, op: Op) -> Result {
    let (source, dest) = (op.operand(m.ir, 0), op.operand(m.ir, 1));
    if dest.ty(m.ir).is_memref() {
        return copy_into(m, source, dest);
    }
    m.require_same_shape(&m.shape_of(source)?, &m.shape_of(dest)?)?;
    m.give(m.term(source)?)
}
