//! What the tensor passes learn of this dialect's ops.

use tenbuf_ir::interfaces::{Decomposition, Insertion};
use tenbuf_ir::{Attr, Builder, Ir, Op, Type, Use, Value, register_model};

use crate::{AllocTensor, MaterializeInDestination, ToTensor};

/// A `to_tensor` that makes no promise about its buffer is the buffer's contents at that moment, so it is a copy.
struct Snapshot;
register_model!(Decomposition: Snapshot => ToTensor);

impl Decomposition for Snapshot {
    fn decompose(&self, b: &mut Builder, op: Op) -> bool {
        let (view, ty) = (ToTensor(op), op.result(b, 0).ty(b));
        if view.restrict(b).is_some() || !ty.is_tensor() || ty.rank().is_none() {
            return false;
        }
        let buffer = view.buffer(b);
        let contents = ToTensor::draft(buffer).attr("restrict", Attr::unit()).returning(ty).value(b);
        let copy = AllocTensor::draft(&[], Some(contents), None).returning(ty).value(b);
        b.replace(op, &[copy]);
        true
    }

    fn is_required(&self) -> bool {
        true
    }
}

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
