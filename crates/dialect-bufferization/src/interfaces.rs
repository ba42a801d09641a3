//! What `--eliminate-empty-tensors` and `--empty-tensor-to-alloc-tensor` ask of ops.

use tenbuf_ir::{Attr, Builder, Ir, Op, Type, Use, Value, register_model};

use crate::{MaterializeInDestination, ToTensor};

/// An op whose one result is a tensor with a shape but no contents. Its operands are the dynamic sizes.
pub trait EmptyTensor: Sync {
    /// `tensor`, which has the same sizes at run time, as a value of type `ty`.
    fn cast(&self, b: &mut Builder, tensor: Value, ty: Type) -> Value;
}

tenbuf_ir::interface!(EmptyTensor);

/// An op that copies all of one tensor into a destination, or into a part of it.
pub trait Insertion: Sync {
    /// The operand that is copied, if it could be computed in the destination instead.
    fn source(&self, ir: &Ir, op: Op) -> Option<Use>;

    /// Builds the part of the destination that `op` overwrites, from the op's operands other than its source.
    fn extract(&self, b: &mut Builder, op: Op) -> Value;
}

tenbuf_ir::interface!(Insertion);

struct Materialization;
register_model!(Insertion: Materialization => MaterializeInDestination);

impl Insertion for Materialization {
    fn source(&self, ir: &Ir, op: Op) -> Option<Use> {
        let view = MaterializeInDestination(op);
        (view.dest(ir).ty(ir).is_tensor() || view.restrict(ir).is_some()).then(|| op.slot(ir, 0))
    }

    fn extract(&self, b: &mut Builder, op: Op) -> Value {
        let dest = MaterializeInDestination(op).dest(b);
        let ty = dest.ty(b);
        if ty.is_tensor() {
            return dest;
        }
        // Only one tensor may come from a buffer, so the promise moves to the new op.
        b.remove_attr(op, "restrict");
        let ty = ty.shape().map_or(Type::unranked_tensor(ty.element()), |shape| Type::tensor(shape, ty.element()));
        ToTensor::draft(dest).attr("restrict", Attr::unit()).attr("writable", Attr::unit()).returning(ty).value(b)
    }
}
