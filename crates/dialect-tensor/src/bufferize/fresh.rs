//! Ops that fill a new buffer.

use tenbuf_dialect_affine as affine;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_linalg as linalg;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::*;
use tenbuf_ir::{AffineExpr, AffineMap, Block, Builder, DYNAMIC, ensure};

use crate::element_region::{inline_element, needs_guard};
use crate::{Concat, Empty, FromElements, Generate, Pad, Splat};

/// An op that reads its tensor operands, and whose result is a new buffer.
struct Fresh {
    /// Allocates and fills a buffer of the given type, from the buffers of the operands.
    make: fn(&mut BufferRewriter, Op, &[Value], Type) -> Result<Value>,
}
register_model!(Bufferizable: Fresh { make: |rw, _, sizes, ty| rw.allocate(ty, sizes) } => Empty);
register_model!(Bufferizable: Fresh { make: from_elements } => FromElements);
register_model!(Bufferizable: Fresh { make: splat } => Splat);
register_model!(Bufferizable: Fresh { make: generate } => Generate);
register_model!(Bufferizable: Fresh { make: pad } => Pad);
register_model!(Bufferizable: Fresh { make: concat } => Concat);

/// Whether the new buffer goes in the memory space of the op's first operand.
fn follows_source(ir: &Ir, options: &BufferizeOptions, op: Op) -> bool {
    op.is::<Pad>(ir) || (op.is::<Concat>(ir) && options.must_infer_memory_space)
}

impl Bufferizable for Fresh {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, _: Use, _: &dyn Analysis) -> Aliases {
        Aliases::none()
    }

    fn allocates(&self, _: Value, _: &Ir) -> bool {
        true
    }

    fn is_undefined(&self, value: Value, ir: &Ir) -> bool {
        value.defined_by::<Empty>(ir).is_some()
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        if !follows_source(ir, cx.options(), op) {
            return cx.options().new_buffer_type(ir, op, value.ty(ir)).map(Some);
        }
        Ok(cx.operand_type(op.slot(ir, 0))?.map(|source| identity_buffer_type(value.ty(ir), source.memory_space())))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        if op.is_unused(rw) && op.is::<Empty>(rw) {
            rw.erase(op);
            return Ok(());
        }
        let (operands, tensor) = (rw.operand_buffers(op)?, op.result(rw, 0).ty(rw));
        let ty = match follows_source(rw, rw.options(), op) {
            true => identity_buffer_type(tensor, operands[0].ty(rw).memory_space()),
            false => rw.options().new_buffer_type(rw, op, tensor)?,
        };
        let buffer = (self.make)(rw, op, &operands, ty)?;
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}

fn from_elements(rw: &mut BufferRewriter, _: Op, elements: &[Value], ty: Type) -> Result<Value> {
    let buffer = rw.allocate(ty, &[])?;
    let longest = ty.dims().iter().copied().max().filter(|_| !elements.is_empty()).unwrap_or(0);
    let constants: Vec<Value> = (0..longest).map(|index| arith::index(rw, index)).collect();
    let mut indices = Vec::new();
    for (mut position, &element) in elements.iter().enumerate() {
        indices.clear();
        for &size in ty.dims().iter().rev() {
            indices.push(constants[position % size as usize]);
            position /= size as usize;
        }
        indices.reverse();
        memref::store(rw, element, buffer, &indices);
    }
    Ok(buffer)
}

/// Builds a `linalg.map` over `buffer`, and returns its empty body.
fn map_over(b: &mut Builder, buffer: Value) -> Block {
    let (map, element) = (linalg::map(b, &[], buffer), buffer.ty(b).element());
    let region = map.region(b, 0);
    b.add_block(region, &[element])
}

fn splat(rw: &mut BufferRewriter, _: Op, operands: &[Value], ty: Type) -> Result<Value> {
    let buffer = rw.allocate(ty, &operands[1..])?;
    let body = map_over(rw, buffer);
    linalg::yield_values(&mut rw.inside(body), &operands[..1]);
    Ok(buffer)
}

/// Sets the elements of `buffer` to what the region of `op` yields for their indices, and uses up that region.
fn fill_from_region(b: &mut Builder, op: Op, buffer: Value, skipped: Option<&Window>) {
    let body = map_over(b, buffer);
    let old_element = body.argument(b, 0);
    let rank = buffer.ty(b).dims().len();
    let b = &mut b.inside(body);
    let element = inline_element(b, op, rank, skipped, old_element);
    linalg::yield_values(b, &[element]);
}

fn generate(rw: &mut BufferRewriter, op: Op, sizes: &[Value], ty: Type) -> Result<Value> {
    let buffer = rw.allocate(ty, sizes)?;
    fill_from_region(rw, op, buffer, None);
    Ok(buffer)
}

/// The sum of `terms`. It is built in pieces, so that no affine expression grows with their number.
pub(crate) fn sum(b: &mut Builder, terms: &[Mixed]) -> Mixed {
    const PIECE: usize = 16;
    let add = |total: Mixed, piece: &[Mixed]| {
        let operands = [&[total], piece].concat();
        let sum = (1..operands.len()).fold(AffineExpr::symbol(0), |sum, index| sum + AffineExpr::symbol(index));
        affine::apply(b, AffineMap::new(0, operands.len(), &[sum]), &operands)
    };
    terms[1..].chunks(PIECE).fold(terms[0], add)
}

/// A new buffer of type `ty`, and its sizes; `size` gives those that the type leaves open.
fn allocate_sized(
    rw: &mut BufferRewriter,
    ty: Type,
    mut size: impl FnMut(&mut Builder, usize) -> Mixed,
) -> Result<(Value, Vec<Mixed>)> {
    let mut dynamic = Vec::new();
    for dimension in (0..ty.dims().len()).filter(|&dimension| ty.dims()[dimension] == DYNAMIC) {
        let size = size(rw, dimension);
        dynamic.push(arith::materialize(rw, size));
    }
    Ok((rw.allocate(ty, &dynamic)?, Mixed::list(ty.dims(), &dynamic).into_vec()))
}

/// Copies `part` into a window of `whole`. An empty part is left out, since its window may start past the end.
fn place(rw: &mut BufferRewriter, part: Value, whole: Value, offsets: &[Mixed], sizes: &[Mixed]) -> Result<()> {
    if sizes.contains(&Mixed::Static(0)) {
        return Ok(());
    }
    let view = memref::subview(rw, whole, &Window::contiguous(offsets, sizes), &memref::shape::statics(sizes));
    rw.copy(part, view)
}

fn pad(rw: &mut BufferRewriter, op: Op, operands: &[Value], ty: Type) -> Result<Value> {
    let (source, before, after) = (operands[0], Pad(op).before(rw), Pad(op).after(rw));
    let shrinks = before.iter().chain(&after).any(|width| matches!(width, Mixed::Static(..0)));
    ensure!(
        rw,
        op,
        !shrinks,
        "cannot be bufferized with negative padding; use tensor.extract_slice to shrink a tensor"
    );
    let (buffer, _) = allocate_sized(rw, ty, |b, dimension| {
        let size = memref::size(b, source, dimension);
        sum(b, &[size, before[dimension], after[dimension]])
    })?;
    let interior = needs_guard(rw, op).then(|| Window::contiguous(&before, &memref::sizes(rw, source)));
    fill_from_region(rw, op, buffer, interior.as_ref());
    let sizes = memref::sizes(rw, source);
    place(rw, source, buffer, &before, &sizes)?;
    Ok(buffer)
}

fn concat(rw: &mut BufferRewriter, op: Op, parts: &[Value], ty: Type) -> Result<Value> {
    let along = Concat(op).dim(rw) as usize;
    let (buffer, mut sizes) = allocate_sized(rw, ty, |b, dimension| {
        if dimension == along {
            let lengths: Vec<Mixed> = parts.iter().map(|&part| memref::size(b, part, along)).collect();
            return sum(b, &lengths);
        }
        let best = parts.iter().find(|part| part.ty(b).dims()[dimension] != DYNAMIC);
        memref::size(b, *best.unwrap_or(&parts[0]), dimension)
    })?;
    let mut offsets = vec![Mixed::Static(0); sizes.len()];
    for (index, &part) in parts.iter().enumerate() {
        if index > 0 {
            offsets[along] = sum(rw, &[offsets[along], sizes[along]]);
        }
        sizes[along] = memref::size(rw, part, along);
        place(rw, part, buffer, &offsets, &sizes)?;
    }
    Ok(buffer)
}
