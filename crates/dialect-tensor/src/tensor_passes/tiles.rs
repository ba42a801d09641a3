//! `linalg.pack` and `linalg.unpack` as loop nests over their destinations. They are here because they need this
//! dialect's ops, which `linalg` cannot depend on.

use tenbuf_dialect_affine as affine;
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_bufferization::{Decomposition, TensorBuilder};
use tenbuf_dialect_linalg::{Pack, UnPack};
use tenbuf_dialect_scf as scf;
use tenbuf_ir::{AffineExpr, AffineMap, Builder, Ir, Mixed, Op, Type, Value, register_model};

use super::builder::{Build, parallel_nest};
use super::decompose::{Decompose, loop_indices};

register_model!(Decomposition: Decompose { build: pack, is_required: true } => Pack);
register_model!(Decomposition: Decompose { build: unpack, is_required: true } => UnPack);

/// How one dimension of the plain tensor lies in the packed one.
struct Split {
    /// The packed dimension that counts its tiles.
    outer: usize,
    /// The packed dimension that runs through a tile, and the tile's size; none if it is not tiled.
    inner: Option<(usize, Mixed)>,
}

fn splits(ir: &Ir, op: Op, rank: usize) -> Vec<Split> {
    let list = |name| op.attr(ir, name).and_then(|attr| attr.as_i64_array()).unwrap_or_default();
    let tiles = Mixed::list(list("static_inner_tiles"), op.field(ir, "inner_tiles").values(ir));
    let find = |name, dimension| list(name).iter().position(|&it| it == dimension as i64);
    let split = |dimension| Split {
        outer: find("outer_dims_perm", dimension).unwrap_or(dimension),
        inner: find("inner_dims_pos", dimension).map(|at| (rank + at, tiles[at].folded(ir))),
    };
    (0..rank).map(split).collect()
}

/// `expr` of the `dims`, with `tile` as its symbol.
fn apply(b: &mut Builder, expr: AffineExpr, dims: &[Value], tile: Mixed) -> Value {
    let operands: Vec<Mixed> = dims.iter().map(|&dim| dim.into()).chain([tile]).collect();
    let value = affine::apply(b, AffineMap::new(dims.len(), 1, &[expr]), &operands);
    arith::materialize(b, value)
}

fn pack(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let (source, dest, padding) = (Pack(op).source(b), Pack(op).dest(b), Pack(op).padding_value(b));
    let splits = splits(b, op, source.ty(b).dims().len());
    let mut limits = Vec::new();
    for (dimension, split) in splits.iter().enumerate().filter(|_| padding.is_some()) {
        let (size, tile) = (Build.size(b, source, dimension), split.inner.map_or(Mixed::Static(1), |it| it.1));
        let room = tile.constant(b).and_then(|tile| tile.checked_mul(ty.dims()[split.outer])).filter(|&it| it >= 0);
        if room.map(Mixed::Static) != Some(size) {
            limits.push((dimension, arith::materialize(b, size)));
        }
    }
    let element = |b: &mut Builder, _: &[Value]| {
        let loops = loop_indices(b, ty.dims().len());
        let joined = AffineExpr::dim(0) * AffineExpr::symbol(0) + AffineExpr::dim(1);
        let index = |split: &Split| match split.inner {
            Some((inner, tile)) => apply(b, joined, &[loops[split.outer], loops[inner]], tile),
            None => loops[split.outer],
        };
        let indices: Vec<Value> = splits.iter().map(index).collect();
        let tests: Vec<Value> =
            limits.iter().map(|&(at, size)| arith::cmpi(b, Predicate::Ult, indices[at], size)).collect();
        let read = |b: &mut Builder| vec![crate::extract(b, source, &indices)];
        match tests.into_iter().reduce(|all, test| arith::andi(b, all, test)).zip(padding) {
            Some((inside, padding)) => {
                scf::if_else(b, inside, &[ty.element()], read, |_| vec![padding]).results(b).to_vec()
            }
            None => read(b),
        }
    };
    Some(parallel_nest(b, &[], &[dest], element)[0])
}

fn unpack(b: &mut Builder, op: Op, ty: Type) -> Option<Value> {
    let (source, dest, splits) = (UnPack(op).source(b), UnPack(op).dest(b), splits(b, op, ty.dims().len()));
    let element = |b: &mut Builder, _: &[Value]| {
        let mut indices = vec![source; source.ty(b).dims().len()];
        let (whole, size) = (AffineExpr::dim(0), AffineExpr::symbol(0));
        for (split, index) in splits.iter().zip(loop_indices(b, splits.len())) {
            indices[split.outer] = index;
            if let Some((inner, tile)) = split.inner {
                indices[split.outer] = apply(b, whole.floor_div(size), &[index], tile);
                indices[inner] = apply(b, whole.modulo(size), &[index], tile);
            }
        }
        vec![crate::extract(b, source, &indices)]
    };
    Some(parallel_nest(b, &[], &[dest], element)[0])
}
