//! Copies of a buffer that have its very type: the lowering of `bufferization.clone`.
//!
//! **Upstream:** refuses a layout that a new buffer cannot be cast to. Here such a copy is a view of a flat allocation.

use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_bufferization::{self as bufferization, CloneOp};
use tenbuf_dialect_memref as memref;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::{Builder, DYNAMIC, Diagnostic, Ir, Mixed, Op, Result, Type, Value};

/// Lowers every clone under `root`.
pub(super) fn lower(ir: &mut Ir, root: Op) -> Result<()> {
    for op in root.walk(ir).filter(|op| op.is::<CloneOp>(ir)).collect::<Vec<_>>() {
        let (source, ty) = (op.operand(ir, 0), op.result(ir, 0).ty(ir));
        let b = &mut Builder::before(ir, op);
        let copy = allocate_and_copy(b, source, ty)?;
        b.replace(op, &[copy]);
    }
    Ok(())
}

/// A copy of `buffer`: a clone if MLIR can lower one of that type.
pub(super) fn owned_copy(b: &mut Builder, buffer: Value) -> Result<Value> {
    let ty = buffer.ty(b);
    if ty.rank().is_none() || fits_new_buffer(ty) {
        return Ok(bufferization::clone(b, buffer));
    }
    allocate_and_copy(b, buffer, ty)
}

/// Whether a buffer with the identity layout is sure to have the layout of `ty`.
pub(crate) fn fits_new_buffer(ty: Type) -> bool {
    let layouts = ty.strides_and_offset().zip(ty.with_layout(None).strides_and_offset());
    layouts.is_some_and(|((strides, offset), (dense, _))| {
        matches!(offset, 0 | DYNAMIC) && strides.iter().zip(dense).all(|(&it, dense)| it == DYNAMIC || it == dense)
    })
}

fn allocate_and_copy(b: &mut Builder, source: Value, ty: Type) -> Result<Value> {
    let copy = match ty.shape() {
        None => allocate_unranked(b, source, ty),
        Some(shape) => {
            let size = |(dimension, &extent): (usize, &i64)| match extent {
                DYNAMIC => Mixed::Dynamic(memref::dim(b, source, dimension)),
                _ => Mixed::Static(extent),
            };
            let sizes: Vec<Mixed> = shape.iter().enumerate().map(size).collect();
            allocate_ranked(b, &sizes, ty)?
        }
    };
    memref::copy(b, source, copy);
    Ok(copy)
}

fn flat(element: Type, like: Type) -> Type {
    Type::memref(&[DYNAMIC], element, None, like.memory_space())
}

fn allocate_unranked(b: &mut Builder, source: Value, ty: Type) -> Value {
    let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
    let rank = memref::Rank::draft(source).value(b);
    let shape = memref::alloca(b, Type::memref(&[DYNAMIC], Type::index(), None, None), &[rank], None);
    let count = scf::for_loop(b, [zero, rank, one], &[one], |b, dimension, product| {
        let size = memref::Dim::draft(source, dimension).value(b);
        memref::store(b, size, shape, &[dimension]);
        vec![arith::muli(b, product[0], size)]
    });
    let count = count.result(b, 0);
    let storage = memref::alloc(b, flat(ty.element(), ty), &[count], None);
    memref::Reshape::draft(storage, shape).returning(ty).value(b)
}

fn allocate_ranked(b: &mut Builder, sizes: &[Mixed], ty: Type) -> Result<Value> {
    let dynamic_sizes = Mixed::split(sizes).1;
    if fits_new_buffer(ty) {
        let dense = memref::alloc(b, ty.with_layout(None), &dynamic_sizes, None);
        return Ok(memref::cast(b, dense, ty));
    }
    let Some((strides, offset)) = ty.strides_and_offset().filter(|&(_, offset)| offset == DYNAMIC || offset >= 0)
    else {
        if ty.layout().and_then(|layout| layout.as_affine_map()).is_some_and(|map| map.symbols() == 0) {
            return Ok(memref::alloc(b, ty, &dynamic_sizes, None));
        }
        return Err(Diagnostic::error(b.loc, format!("cannot allocate a copy with the layout of '{ty}'"))
            .help("its map has symbols and no strides; give the buffer a strided layout or the identity"));
    };
    // The static strides reach `below` elements before the first and `above` from it on. The others step over all that.
    let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
    let (mut below, mut above) = (zero, one);
    let mut chosen: Vec<Mixed> = strides.iter().map(|&stride| Mixed::Static(stride)).collect();
    let mut order: Vec<usize> = (0..sizes.len()).rev().collect();
    order.sort_by_key(|&dimension| strides[dimension] == DYNAMIC);
    for dimension in order {
        let size = sizes[dimension].value().unwrap_or_else(|| arith::index(b, sizes[dimension].or_dynamic()));
        let (is_empty, last) = (arith::cmpi(b, Predicate::Eq, size, zero), arith::subi(b, size, one));
        let last = arith::select(b, is_empty, zero, last);
        let step = match strides[dimension] {
            DYNAMIC => arith::addi(b, below, above),
            stride => arith::index(b, stride.abs()),
        };
        if strides[dimension] == DYNAMIC {
            chosen[dimension] = Mixed::Dynamic(step);
        }
        let reach = arith::muli(b, last, step);
        let side = if (DYNAMIC + 1..0).contains(&strides[dimension]) { &mut below } else { &mut above };
        *side = arith::addi(b, *side, reach);
    }
    let start = if offset == DYNAMIC { below } else { arith::index(b, offset) };
    let count = arith::addi(b, start, above);
    let storage = memref::alloc(b, flat(ty.element(), ty), &[count], None);
    let offset = if offset == DYNAMIC { Mixed::Dynamic(start) } else { Mixed::Static(offset) };
    Ok(memref::reinterpret_cast(b, storage, ty, offset, sizes, &chosen))
}
