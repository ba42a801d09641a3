//! A structured op takes in the elementwise op that makes one of its inputs.
//!
//! - The producer's loops must be those of its one result, and it must ignore its destination. An element is then a function
//!   of its indices alone.
//! - The consumer must name each of its own loops once in that input, but for loops of one step. Otherwise it would
//!   compute each element several times.
//! - Each loop must still get its extent from some operand.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::Fusion;
use tenbuf_ir::{AffineExpr, AffineMap, Attr, Budget, Builder, InsertPoint, Ir, Mapping, Op, Use, Value};

use crate::slicing::index_ops;
use crate::tensor_passes::{LoopNest, MAX_OPERANDS, generalize};
use crate::{Structured, payload};

/// A larger body is not copied into another. A chain of fusions would otherwise copy its first ops again and again.
const BODY_OPS: Budget = Budget::new("ops in a body that is fused", 64);

/// How an op would take in a producer.
struct Plan {
    producer: Op,
    /// The indices of the producer's loops, in those of the consumer's.
    loops: AffineMap,
    /// The consumer's inputs after that, with their maps. Those that it keeps come first.
    inputs: Vec<(Value, AffineMap)>,
    kept: Vec<usize>,
}

impl Plan {
    fn of(ir: &Ir, operand: Use) -> Option<Plan> {
        let (op, tensor) = (operand.owner(ir), operand.get(ir));
        let (consumer, producer) = (Structured::known(ir, op), Structured::of(ir, tensor.defining_op(ir)?)?);
        let (maps, producer_maps) = (consumer.indexing_maps(ir), producer.indexing_maps(ir));
        let destination = producer.op().destinations(ir).next()?;
        let is_small = maps.len() + producer_maps.len() <= MAX_OPERANDS.limit()
            && producer.op().children(ir).nth(BODY_OPS.limit()).is_none();
        if !is_small || producer.outputs(ir).len() != 1 || producer.reads(ir, destination) {
            return None;
        }
        let read = maps[operand.position(ir)];
        let uses = || op.slots(ir).filter(|slot| slot.get(ir) == tensor);
        if !uses().all(|slot| !consumer.is_output(ir, slot) && maps[slot.position(ir)] == read) {
            return None;
        }
        let written = Some(producer_maps[producer_maps.len() - 1]).filter(|map| map.is_permutation())?;
        if !reads_each_once(read, &consumer.static_extents(ir)) {
            return None;
        }

        let loops = written.inverse_permutation()?.compose(read);
        let kept: Vec<usize> = (0..consumer.inputs(ir).len()).filter(|&at| op.operand(ir, at) != tensor).collect();
        let mut inputs: Vec<_> = kept.iter().map(|&at| (op.operand(ir, at), maps[at])).collect();
        inputs.extend(producer.inputs(ir).iter().zip(producer_maps).map(|(&input, map)| (input, map.compose(loops))));
        let all_maps = || inputs.iter().map(|(_, map)| map).chain(&maps[consumer.inputs(ir).len()..]);
        let has_extent = |at: usize| all_maps().any(|map| map.results().contains(&AffineExpr::dim(at)));
        // An index that has become a plain loop would say that the loop spans all of that dimension.
        let has_plain_inputs = producer_maps
            .iter()
            .flat_map(|map| map.results())
            .all(|it| it.as_dim().is_some() || it.as_constant().is_some());
        let keeps_indices = read.results().iter().all(|expr| expr.as_dim().is_some());
        let fits = (0..read.dims()).all(has_extent) && (has_plain_inputs || keeps_indices);
        fits.then_some(Plan { producer: producer.op(), loops, inputs, kept })
    }
}

fn reads_each_once(map: AffineMap, extents: &[i64]) -> bool {
    let is_plain = |expr: &AffineExpr| expr.as_dim().is_some() || expr.as_constant().is_some();
    let times_named = |at: usize| map.results().iter().filter(|&&expr| expr == AffineExpr::dim(at)).count();
    map.results().iter().all(is_plain) && (0..extents.len()).all(|at| times_named(at) == 1 || extents[at] == 1)
}

impl Fusion for LoopNest {
    fn can_fuse(&self, ir: &Ir, operand: Use) -> bool {
        Plan::of(ir, operand).is_some()
    }

    fn fuse(&self, ir: &mut Ir, operand: Use) {
        let plan = Plan::of(ir, operand).expect("it said that it can fuse");
        let op = operand.owner(ir);
        let view = Structured::known(ir, op);
        let (old_inputs, old_maps) = (view.inputs(ir).len(), view.indexing_maps(ir));
        generalize(ir, op);
        let body = op.entry(ir, 0);
        let element = compute_element(ir, &plan, op);
        for position in (0..old_inputs).filter(|position| !plan.kept.contains(position)) {
            ir.replace_uses(body.argument(ir, position), element);
        }

        let added = old_maps.len()..body.arguments(ir).len();
        let order: Vec<usize> = plan.kept.iter().copied().chain(added).chain(old_inputs..old_maps.len()).collect();
        ir.select_arguments(body, &order);
        let (inputs, mut maps): (Vec<Value>, Vec<AffineMap>) = plan.inputs.into_iter().unzip();
        maps.extend(&old_maps[old_inputs..]);
        ir.set_field(op, "inputs", &inputs);
        let maps: Vec<Attr> = maps.into_iter().map(Attr::affine_map).collect();
        ir.set_attr(op, "indexing_maps", Attr::array(&maps));
    }
}

/// Copies the producer's body to the start of that of `consumer`, which gets an argument for each of the producer's
/// inputs. Returns what it yields.
fn compute_element(ir: &mut Ir, plan: &Plan, consumer: Op) -> Value {
    payload::add_body(ir, plan.producer);
    let (from, to) = (plan.producer.entry(ir, 0), consumer.entry(ir, 0));
    let at = InsertPoint::start(ir, to);
    let mut mapping = Mapping::default();
    for position in 0..from.arguments(ir).len() - 1 {
        let argument = from.argument(ir, position);
        mapping.insert(argument, ir.add_argument(to, argument.ty(ir), argument.loc(ir)));
    }
    let indices = index_ops(ir, plan.producer);
    for &(index_op, position) in &indices {
        let (expr, loc) = (plan.loops.results()[position], index_op.loc(ir));
        let b = &mut Builder::new(ir, at, loc);
        let index = match expr.as_dim() {
            Some(dimension) => crate::index(b, dimension),
            None => arith::index(b, expr.as_constant().expect("an index is a loop or a constant")),
        };
        mapping.insert(index_op.result(ir, 0), index);
    }
    let end = from.terminator(ir);
    let is_copied = |inner: &Op| *inner != end && !indices.iter().any(|(index_op, _)| index_op == inner);
    for inner in from.ops(ir).filter(is_copied).collect::<Vec<_>>() {
        ir.clone_op(inner, at, &mut mapping);
    }
    mapping.get(end.operand(ir, 0))
}
