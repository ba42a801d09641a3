//! Folds and canonicalization patterns.
//!
//! **Cost:** each looks only at the op and the definitions of its operands.

mod border;
mod elements;
mod shapes;
mod slices;

use tenbuf_dialect_memref::shape;
use tenbuf_ir::{Ir, Type, Value};

use crate::Cast;

/// Whether `a` is `b`, with perhaps more of its sizes static.
fn refines(a: Type, b: Type) -> bool {
    a.rank().is_some() && b.rank().is_some() && a.encoding() == b.encoding() && shape::is_as_static(a.dims(), b.dims())
}

/// The tensor that `value` is a cast of, if the cast only forgets sizes.
fn precise_source(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.defined_by::<Cast>(ir)?.source(ir)).filter(|source| refines(source.ty(ir), value.ty(ir)))
}

/// The ranked tensor that `value` is a cast of.
fn ranked_source(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.defined_by::<Cast>(ir)?.source(ir)).filter(|source| source.ty(ir).rank().is_some())
}
