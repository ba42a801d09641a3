//! Builders. An op gets a result for each output that is a tensor.

use tenbuf_ir::decl::AttrType;
use tenbuf_ir::{AffineMap, Attr, Builder, Draft, Op, OpView, Type, Value};

use crate::{Copy, Fill, Generic, Index, IteratorType, Map, Yield};

fn with_results<V: OpView>(b: &mut Builder, draft: Draft<V>, outputs: &[Value]) -> V {
    let tensors: Vec<Type> = outputs.iter().map(|output| output.ty(b)).filter(|ty| ty.is_tensor()).collect();
    draft.returning_all(tensors).build(b)
}

/// Sets every element of `dest` to `value`.
pub fn fill(b: &mut Builder, value: Value, dest: Value) -> Op {
    with_results(b, Fill::draft(&[value], &[dest]), &[dest]).0
}

/// Copies `source` to `dest`.
pub fn copy(b: &mut Builder, source: Value, dest: Value) -> Op {
    with_results(b, Copy::draft(&[source], &[dest]), &[dest]).0
}

/// A `linalg.map` with an empty region. Its block needs an argument for each input, and one for `init`.
pub fn map(b: &mut Builder, inputs: &[Value], init: Value) -> Op {
    with_results(b, Map::draft(inputs, init), &[init]).0
}

/// A `linalg.generic` with an empty region. Its block needs an argument for each operand.
pub fn generic(
    b: &mut Builder,
    inputs: &[Value],
    outputs: &[Value],
    maps: &[AffineMap],
    iterators: &[IteratorType],
) -> Op {
    let maps: Vec<Attr> = maps.iter().copied().map(Attr::affine_map).collect();
    let iterators: Vec<Attr> = iterators.iter().copied().map(IteratorType::make).collect();
    with_results(b, Generic::draft(inputs, outputs, &maps, &iterators), outputs).0
}

/// The current index of the loop `dim` of the enclosing structured op.
pub fn index(b: &mut Builder, dim: usize) -> Value {
    Index::draft(dim as i64).value(b)
}

/// Ends a payload.
pub fn yield_values(b: &mut Builder, values: &[Value]) -> Op {
    Yield::draft(values).build(b).0
}
