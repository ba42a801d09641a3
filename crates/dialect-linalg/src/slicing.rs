//! A structured op runs in slices of one of its loops.
//!
//! - Each operand must have the loop as one plain index, or not at all. A window that slides would need more than a slice.
//! - If the outputs lack the loop, it must be the outermost that they lack. Each element then takes its steps in the same
//!   order as before, so no sum is reordered.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{Axis, Slicing};
use tenbuf_ir::{AffineExpr, AffineMap, Attr, Builder, Ir, Op, Value, register_model};

use crate::tensor_passes::{LoopNest, MAX_OPERANDS};
use crate::{Index, Softmax, Structured};

/// A slice of a reduction takes at least this many steps, since it loads and stores each output once more.
const LEAST_STEPS: u64 = 32;

/// How an operand is indexed by one loop.
#[derive(Clone, Copy, PartialEq)]
enum Indexed {
    Not,
    In(usize),
    Otherwise,
}

fn indexed(map: AffineMap, by: usize) -> Indexed {
    let mut uses = map.results().iter().enumerate().filter(|(_, expr)| expr.uses_dim(by));
    match (uses.next(), uses.next()) {
        (None, _) => Indexed::Not,
        (Some((dimension, &expr)), None) if expr == AffineExpr::dim(by) => Indexed::In(dimension),
        _ => Indexed::Otherwise,
    }
}

/// The `linalg.index` ops of `op`, each with its loop.
pub(crate) fn index_ops(ir: &Ir, op: Op) -> Vec<(Op, usize)> {
    let loop_of = |inner: Op| Some((inner, inner.attr(ir, "dim").and_then(Attr::as_int)? as usize));
    op.children(ir).filter(|inner| inner.is::<Index>(ir)).filter_map(loop_of).collect()
}

/// The most slices, among the divisors of `extent`, that leave each [`LEAST_STEPS`], if one step of the loop is `inner` steps.
fn reduction_parts(extent: u64, inner: u64) -> u64 {
    let shortest = LEAST_STEPS.div_ceil(inner.max(1));
    (shortest..shortest + LEAST_STEPS).find(|length| extent.is_multiple_of(*length)).map_or(1, |length| extent / length)
}

impl Slicing for LoopNest {
    fn axes(&self, ir: &Ir, op: Op) -> Vec<Axis> {
        let view = Structured::known(ir, op);
        let (maps, extents, inputs) = (view.indexing_maps(ir), view.static_extents(ir), view.inputs(ir).len());
        if maps.len() > MAX_OPERANDS.limit() || op.results(ir).len() != maps.len() - inputs {
            return Vec::new();
        }
        let is_reduced = |at: usize| maps[inputs..].iter().any(|&map| indexed(map, at) == Indexed::Not);
        let reduced: Vec<usize> = (0..extents.len()).filter(|&at| extents[at] != 1 && is_reduced(at)).collect();
        // An output that several points of the loops write in another way depends on their whole order.
        let has_plain_outputs =
            (0..extents.len()).all(|at| maps[inputs..].iter().all(|&map| indexed(map, at) != Indexed::Otherwise));
        let axis = |at: usize| {
            let extent = u64::try_from(extents[at]).ok().filter(|&extent| extent > 1 && has_plain_outputs)?;
            let cut = |(&map, operand): (&AffineMap, &Value)| match indexed(map, at) {
                Indexed::Not => Some(None),
                Indexed::In(dimension) if operand.ty(ir).dims()[dimension] == extents[at] => Some(Some(dimension)),
                _ => None,
            };
            let operands: Vec<Option<usize>> = maps.iter().zip(op.operands(ir)).map(cut).collect::<Option<_>>()?;
            let results = operands[inputs..].to_vec();
            if results.iter().all(Option::is_some) {
                return Some(Axis::new(operands, results, extent, at));
            }
            let inner = reduced[1..].iter().map(|&at| extents[at].max(1).unsigned_abs()).fold(1, u64::saturating_mul);
            let keeps_order = reduced[0] == at && results.iter().all(Option::is_none);
            keeps_order.then(|| Axis::new(operands, results, reduction_parts(extent, inner), at))
        };
        (0..extents.len()).filter_map(axis).collect()
    }

    fn narrow(&self, ir: &mut Ir, op: Op, axis: &Axis, index: Value) {
        let size = Structured::known(ir, op).static_extents(ir)[axis.id];
        for (index_op, _) in index_ops(ir, op).into_iter().filter(|&(_, at)| at == axis.id) {
            let outside = &mut Builder::before(ir, op);
            let size = arith::index(outside, size);
            let start = arith::muli(outside, index, size);
            let within = index_op.result(ir, 0);
            let overall = arith::addi(&mut Builder::after(ir, index_op), start, within);
            ir.replace_uses_if(within, overall, |ir, slot| Some(slot.owner(ir)) != overall.defining_op(ir));
        }
    }
}

struct SoftmaxRows;
register_model!(Slicing: SoftmaxRows => Softmax);

impl Slicing for SoftmaxRows {
    /// It can be cut in each dimension but the one that it sums over.
    fn axes(&self, ir: &Ir, op: Op) -> Vec<Axis> {
        let [input, output] = [0, 1].map(|position| op.operand(ir, position).ty(ir));
        let summed = op.attr(ir, "dimension").and_then(Attr::as_int);
        let is_plain = input.is_tensor() && input.shape() == output.shape() && op.results(ir).len() == 1;
        let axis = |(dimension, &size): (usize, &i64)| {
            let parts = u64::try_from(size).ok().filter(|_| is_plain && summed != Some(dimension as i64))?;
            Some(Axis::new([Some(dimension); 2], [Some(dimension)], parts, dimension))
        };
        input.dims().iter().enumerate().filter_map(axis).collect()
    }

    fn narrow(&self, _: &mut Ir, _: Op, _: &Axis, _: Value) {}
}
