//! New buffers of any memref type, whatever its rank and layout.
//!
//! **Upstream** refuses a layout that a new buffer cannot be cast to. Here such a buffer is a view of a flat allocation.

use tenbuf_buffers::fits_new_buffer;
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_memref as memref;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::{Builder, DYNAMIC, Diagnostic, Mixed, Op, Result, Type, Value};

/// Allocates a buffer of a type that needs no symbols, given its dynamic sizes.
pub(crate) type Allocate<'a> = &'a mut dyn FnMut(&mut Builder, Type, &[Value]) -> Result<Value>;

/// A new buffer of type `ty` that has the sizes of `model`.
pub(crate) fn allocate_like(b: &mut Builder, model: Value, ty: Type, allocate: Allocate) -> Result<Value> {
    let Some(shape) = ty.shape() else { return allocate_unranked(b, model, ty, allocate) };
    let size = |(dimension, &extent): (usize, &i64)| match extent {
        DYNAMIC => Mixed::Dynamic(memref::dim(b, model, dimension)),
        _ => Mixed::Static(extent),
    };
    let sizes: Vec<Mixed> = shape.iter().enumerate().map(size).collect();
    let (_, dynamic_sizes) = Mixed::split(&sizes);
    if fits_new_buffer(ty) {
        let dense = allocate(b, ty.with_layout(None), &dynamic_sizes)?;
        return Ok(memref::cast(b, dense, ty));
    }
    match ty.strides_and_offset() {
        Some((strides, offset)) if offset == DYNAMIC || offset >= 0 => {
            allocate_strided(b, &sizes, &strides, offset, ty, allocate)
        }
        _ if ty.layout().and_then(|layout| layout.as_affine_map()).is_some_and(|map| map.symbols() == 0) => {
            allocate(b, ty, &dynamic_sizes)
        }
        _ => Err(Diagnostic::error(b.loc, format!("cannot allocate a copy with the layout of '{ty}'"))
            .help("its map has symbols and no strides; give the buffer a strided layout or the identity")),
    }
}

/// `buffer`, which has no gaps, as the `ty` that `allocation` would give. The two have as many elements.
pub(crate) fn reinterpret_as(b: &mut Builder, buffer: Value, allocation: Op) -> Value {
    let ty = allocation.result(b, 0).ty(b);
    let sizes = Mixed::list(ty.dims(), &allocation.operands(b)[..ty.dynamic_dims()]);
    let mut strides = vec![Mixed::Static(1); sizes.len()];
    for dimension in (1..sizes.len()).rev() {
        strides[dimension - 1] = match (strides[dimension], sizes[dimension]) {
            (Mixed::Static(stride), Mixed::Static(size)) => Mixed::Static(stride.saturating_mul(size)),
            (Mixed::Static(1), size) => size,
            (stride, size) => {
                let (stride, size) = (arith::materialize(b, stride), arith::materialize(b, size));
                Mixed::Dynamic(arith::muli(b, stride, size))
            }
        };
    }
    memref::reinterpret_cast(b, buffer, ty, Mixed::Static(0), &sizes, &strides)
}

/// The type of one dimension of the elements of `ty`, in its memory space.
fn flat(ty: Type) -> Type {
    Type::memref(&[DYNAMIC], ty.element(), None, ty.memory_space())
}

fn allocate_unranked(b: &mut Builder, model: Value, ty: Type, allocate: Allocate) -> Result<Value> {
    let zero = arith::index(b, 0);
    let one = arith::index(b, 1);
    let rank = memref::Rank::draft(model).value(b);
    let shape = memref::alloca(b, Type::memref(&[DYNAMIC], Type::index(), None, None), &[rank], None);
    let product = scf::for_loop(b, [zero, rank, one], &[one], |b, dimension, so_far| {
        let size = memref::Dim::draft(model, dimension).value(b);
        memref::store(b, size, shape, &[dimension]);
        vec![arith::muli(b, so_far[0], size)]
    });
    let count = product.result(b, 0);
    let storage = allocate(b, flat(ty), &[count])?;
    Ok(memref::Reshape::draft(storage, shape).returning(ty).value(b))
}

/// The static strides reach some way before and after the first element. Each dynamic one is then chosen to step over
/// all that is reached so far, so that no two elements meet.
fn allocate_strided(
    b: &mut Builder,
    sizes: &[Mixed],
    strides: &[i64],
    offset: i64,
    ty: Type,
    allocate: Allocate,
) -> Result<Value> {
    let zero = arith::index(b, 0);
    let one = arith::index(b, 1);
    // How many elements lie before the first, and how many from it on.
    let mut before = zero;
    let mut from_first = one;
    let mut chosen: Vec<Mixed> = strides.iter().map(|&stride| Mixed::Static(stride)).collect();
    let mut static_first: Vec<usize> = (0..sizes.len()).rev().collect();
    static_first.sort_by_key(|&dimension| strides[dimension] == DYNAMIC);
    for dimension in static_first {
        let size = arith::materialize(b, sizes[dimension]);
        let is_empty = arith::cmpi(b, Predicate::Eq, size, zero);
        let last_index = arith::subi(b, size, one);
        let last_index = arith::select(b, is_empty, zero, last_index);
        let stride = strides[dimension];
        let step = if stride == DYNAMIC { arith::addi(b, before, from_first) } else { arith::index(b, stride.abs()) };
        if stride == DYNAMIC {
            chosen[dimension] = Mixed::Dynamic(step);
        }
        let reach = arith::muli(b, last_index, step);
        let side = if stride != DYNAMIC && stride < 0 { &mut before } else { &mut from_first };
        *side = arith::addi(b, *side, reach);
    }
    let start = if offset == DYNAMIC { before } else { arith::index(b, offset) };
    let count = arith::addi(b, start, from_first);
    let storage = allocate(b, flat(ty), &[count])?;
    let offset = if offset == DYNAMIC { Mixed::Dynamic(start) } else { Mixed::Static(offset) };
    Ok(memref::reinterpret_cast(b, storage, ty, offset, sizes, &chosen))
}
