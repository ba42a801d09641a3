//! What the tensor passes learn of this dialect's ops.

use tenbuf_ir::interfaces::{Decomposition, Insertion};
use tenbuf_ir::{Attr, Budget, Builder, Ir, Op, Type, Use, Value, register_model};

use crate::{AllocTensor, MaterializeInDestination, ToTensor};

/// How many ops may stand between a `to_tensor` and its copy. Passes put only the sizes and slices of a window there.
const NEARBY: Budget = Budget::new("ops between a tensor and its snapshot", 64);

impl ToTensor {
    /// Whether its only use is a copy that is made before anything can change its buffer.
    pub(crate) fn is_copied_at_once(self, ir: &Ir) -> bool {
        let user = self.result(ir).only_use(ir).map(|slot| slot.owner(ir));
        let Some(copy) = user.filter(|user| user.is::<AllocTensor>(ir)) else { return false };
        let mut following = std::iter::successors(self.0.next(ir), |op| op.next(ir)).take(NEARBY.limit());
        following.find(|&op| op == copy || !op.is_removable(ir)) == Some(copy)
    }
}

/// A `to_tensor` that makes no promise about its buffer is the buffer's contents at that moment, so it is a copy.
struct Snapshot;
register_model!(Decomposition: Snapshot => ToTensor);

impl Decomposition for Snapshot {
    fn decompose(&self, b: &mut Builder, op: Op) -> bool {
        let (view, ty) = (ToTensor(op), op.result(b, 0).ty(b));
        if view.restrict(b).is_some() || !ty.is_tensor() || ty.rank().is_none() || view.is_copied_at_once(b) {
            return false;
        }
        let contents = view.result(b);
        let b = &mut Builder::after(b, op);
        let copy = AllocTensor::draft(&[], Some(contents), None).returning(ty).value(b);
        let copier = copy.owner(b);
        b.replace_uses_if(contents, copy, |ir, slot| slot.owner(ir) != copier);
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
