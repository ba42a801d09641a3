//! Reshapes and casts as maps of indices, and their inverses.

use tenbuf_dialect_bufferization::Rearrangement;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::cast_buffer_type;
use tenbuf_ir::{AffineExpr, AffineMap, Budget, Builder, DYNAMIC, Ir, Op, Type, Use, Value, Window, register_model};

use crate::{Cast, CollapseShape, ExpandShape, ExtractSlice};

/// How many views are looked through for a layout.
const REACH: Budget = Budget::new("views behind a layout", 16);

struct Reshaping;
register_model!(Rearrangement: Reshaping => ExpandShape, CollapseShape, Cast);

/// The dimensions of `group` that are not of size one, innermost first, each with its stride within the group.
fn strides(shape: &[i64], group: &[usize]) -> Option<Vec<(usize, i64)>> {
    let mut next = Some(1);
    let stride = |&dimension: &usize| {
        let stride = next?;
        next = i64::checked_mul(stride, shape[dimension]).filter(|_| shape[dimension] > 0);
        Some((dimension, stride))
    };
    group.iter().rev().filter(|&&dimension| shape[dimension] != 1).map(stride).collect()
}

/// The buffer that `tensor` is, if what it is a view of has the identity layout. It looks through `reach` views.
fn likely_buffer(ir: &Ir, tensor: Value, reach: usize) -> Option<Type> {
    let (ty, maker) = (tensor.ty(ir), tensor.defining_op(ir));
    let source = |op: Op| likely_buffer(ir, op.operand(ir, 0), reach.checked_sub(1)?);
    match maker {
        Some(op) if op.is::<ExtractSlice>(ir) => memref::subview_type(source(op)?, &Window::of(ir, op), ty.dims()),
        Some(op) if op.is::<ExpandShape>(ir) => {
            memref::expanded_type(source(op)?, ty.dims(), &ExpandShape(op).reassociation(ir))
        }
        Some(op) if op.is::<CollapseShape>(ir) => {
            memref::collapsed_type(source(op)?, &CollapseShape(op).reassociation(ir))
        }
        Some(op) if op.is::<Cast>(ir) => Some(cast_buffer_type(source(op)?, ty)),
        _ => Some(Type::memref(ty.shape()?, ty.element(), None, None)),
    }
}

impl Rearrangement for Reshaping {
    fn source(&self, ir: &Ir, op: Op) -> Option<(Use, AffineMap)> {
        let (from, to) = (op.operand(ir, 0).ty(ir).shape()?, op.result(ir, 0).ty(ir).shape()?);
        let mut results = vec![AffineExpr::constant(0); from.len()];
        if let Some(expand) = op.cast::<ExpandShape>(ir) {
            for (result, group) in results.iter_mut().zip(expand.reassociation(ir)) {
                let terms = strides(to, &group)?.into_iter().rev().map(|(at, stride)| AffineExpr::dim(at) * stride);
                *result = terms.fold(*result, |sum, term| sum + term);
            }
        } else if let Some(collapse) = op.cast::<CollapseShape>(ir) {
            for (joined, group) in collapse.reassociation(ir).iter().enumerate() {
                let strides = strides(from, group)?;
                for (position, &(at, stride)) in strides.iter().enumerate() {
                    let index = AffineExpr::dim(joined).floor_div(stride);
                    results[at] = if position + 1 == strides.len() { index } else { index.modulo(from[at]) };
                }
                // A dimension that stays as it is keeps its index, so that it still gives a loop its extent.
                if let [only] = group[..] {
                    results[only] = AffineExpr::dim(joined);
                }
            }
        } else {
            return Some((op.slot(ir, 0), AffineMap::identity(to.len())));
        }
        Some((op.slot(ir, 0), AffineMap::new(to.len(), 0, &results)))
    }

    fn undo(&self, b: &mut Builder, op: Op, tensor: Value) -> Option<Value> {
        let ty = op.operand(b, 0).ty(b);
        if op.is::<Cast>(b) {
            return Some(crate::cast(b, tensor, ty));
        } else if ty.dims().contains(&DYNAMIC) {
            return None;
        } else if let Some(expand) = op.cast::<ExpandShape>(b) {
            memref::is_surely_collapsible(likely_buffer(b, tensor, REACH.limit())?, &expand.reassociation(b))
                .then_some(())?;
        }
        Some(match op.is::<ExpandShape>(b) {
            true => CollapseShape::draft(tensor, &ExpandShape(op).reassociation(b)).returning(ty).value(b),
            false => {
                ExpandShape::draft(tensor, &[], &CollapseShape(op).reassociation(b), ty.dims()).returning(ty).value(b)
            }
        })
    }
}
