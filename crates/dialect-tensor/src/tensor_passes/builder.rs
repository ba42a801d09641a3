//! The tensor ops that passes build without knowing this dialect.

use tenbuf_dialect_affine as affine;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization::{TensorBuilder, Tensors};
use tenbuf_dialect_linalg::{self as linalg, IteratorType};
use tenbuf_dialect_memref::shape::{kept_dims, statics};
use tenbuf_ir::interfaces::SliceBuilder;
use tenbuf_ir::{AffineMap, Budget, Builder, DYNAMIC, Ir, Mixed, Op, OpState, Type, Value, Window, inventory};

use crate::{Cast, Empty, ExpandShape, ExtractSlice};

/// How far back a tensor's sizes are looked for.
const SEARCH: Budget = Budget::new("tensors behind a size", 32);

pub(super) struct Build;
inventory::submit!(Tensors(&Build));

/// The size in `dimension` that the op which made `tensor` was given.
fn given_size(ir: &Ir, tensor: Value, dimension: usize) -> Option<Mixed> {
    let shape = tensor.ty(ir).dims();
    if shape[dimension] != DYNAMIC {
        return Some(Mixed::Static(shape[dimension]));
    }
    let op = tensor.defining_op(ir)?;
    if op.is::<ExtractSlice>(ir) {
        let sizes = Window::of(ir, op).sizes;
        return Some(sizes[kept_dims(&statics(&sizes), shape)?[dimension]]);
    }
    let expanded = || op.cast::<ExpandShape>(ir).map(|it| it.sizes(ir)[dimension]);
    op.is::<Empty>(ir).then(|| Mixed::list(shape, op.operands(ir))[dimension]).or_else(expanded)
}

/// A ranked tensor that has the sizes of `tensor`, and is defined earlier.
fn same_sizes(ir: &Ir, tensor: Value) -> Option<Value> {
    let uncast = || tensor.defined_by::<Cast>(ir).map(|cast| cast.source(ir));
    tensor.tied_destination(ir).map(|slot| slot.get(ir)).or_else(uncast).filter(|it| it.ty(ir).rank().is_some())
}

/// Builds a `linalg.generic` whose loops are those of `outputs`; `payload` is given its arguments, and yields.
pub(super) fn parallel_nest(
    b: &mut Builder,
    inputs: &[(Value, AffineMap)],
    outputs: &[Value],
    payload: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let rank = outputs[0].ty(b).dims().len();
    let (inputs, mut maps): (Vec<Value>, Vec<AffineMap>) = inputs.iter().copied().unzip();
    maps.extend(outputs.iter().map(|_| AffineMap::identity(rank)));
    let nest = linalg::generic(b, &inputs, outputs, &maps, &vec![IteratorType::Parallel; rank]);
    let types: Vec<Type> = nest.operand_types(b).map(Type::element).collect();
    let region = nest.region(b, 0);
    let body = b.add_block(region, &types);
    let (arguments, inside) = (body.arguments(b).to_vec(), &mut b.inside(body));
    let yielded = payload(inside, &arguments);
    linalg::yield_values(inside, &yielded);
    nest.results(b).to_vec()
}

impl TensorBuilder for Build {
    fn empty(&self, b: &mut Builder, ty: Type, sizes: &[Mixed]) -> Value {
        let open = sizes.iter().zip(ty.dims()).filter(|&(_, &extent)| extent == DYNAMIC);
        let sizes: Vec<Value> = open.map(|(&size, _)| arith::materialize(b, size)).collect();
        crate::empty(b, ty, &sizes)
    }

    fn size(&self, b: &mut Builder, tensor: Value, dimension: usize) -> Mixed {
        let mut earliest = tensor;
        // The tensor itself always counts, so that a static size stays static.
        for other in std::iter::successors(Some(tensor), |&it| same_sizes(b, it)).take(1 + SEARCH.limit()) {
            if let Some(size) = given_size(b, other, dimension) {
                return size;
            }
            earliest = other;
        }
        crate::dim(b, earliest, dimension).into()
    }

    fn fill(&self, b: &mut Builder, element: Value, dest: Value) -> Value {
        let ty = element.ty(b);
        match ty.is_int_or_index() || ty.is_float() || ty.is_complex() {
            true => linalg::fill(b, element, dest).result(b, 0),
            false => parallel_nest(b, &[], &[dest], |_, _| vec![element])[0],
        }
    }

    fn map_elements(&self, b: &mut Builder, op: Op) {
        let tensors: Vec<Value> = op.operands(b).iter().copied().filter(|it| it.ty(b).is_tensor()).collect();
        let (rank, mut state) = (tensors[0].ty(b).dims().len(), OpState::like(b, op));
        let sizes: Vec<Mixed> = (0..rank).map(|dimension| self.size(b, tensors[0], dimension)).collect();
        let outputs: Vec<Value> = state.results.iter().map(|&ty| self.empty(b, ty, &sizes)).collect();
        let inputs: Vec<_> = tensors.iter().map(|&tensor| (tensor, AffineMap::identity(rank))).collect();
        let results = parallel_nest(b, &inputs, &outputs, |b, elements| {
            let replaced = state.operands.iter_mut().filter(|it| it.ty(b).is_tensor());
            replaced.zip(elements).for_each(|(operand, &element)| *operand = element);
            state.results.iter_mut().for_each(|ty| *ty = ty.element());
            b.insert(state).results(b).to_vec()
        });
        b.replace(op, &results);
    }

    fn slices(&self) -> Option<&dyn SliceBuilder> {
        Some(self)
    }

    fn upper_bound(&self, ir: &Ir, size: Mixed) -> Option<i64> {
        size.constant(ir).or_else(|| {
            let map = size.value()?.defined_by::<affine::Min>(ir)?.map(ir);
            map.results().iter().filter_map(|expr| expr.as_constant()).min()
        })
    }
}

impl SliceBuilder for Build {
    fn extract(&self, b: &mut Builder, whole: Value, window: &Window, ty: Type) -> Value {
        crate::extract_slice(b, whole, window, ty)
    }

    fn insert(&self, b: &mut Builder, part: Value, whole: Value, window: &Window) -> Value {
        crate::insert_slice(b, part, whole, window)
    }
}
