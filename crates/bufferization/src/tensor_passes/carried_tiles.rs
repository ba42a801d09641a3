//! `--use-carried-tiles`: a tiled loop takes the tile that it updates from the tensor that it carries, rather than from
//! the one that it started with, which then need not be copied.
//!
//! The two hold the same in that window if no other trip has written to it: each trip inserts only that window, and
//! the windows of different trips are apart.

use smallvec::SmallVec;
use tenbuf_dialect_bufferization::{Insertion, Tensors};
use tenbuf_ir::bufferize::{Bufferizable, Part, Subset};
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Ir, Mixed, Op, Use, Value, Window};

use super::edit::anchor_of;
use super::usage::Usage;

/// How many loops deep a nest, and how many ops the sum for an offset, are followed.
const REACH: usize = 16;

/// A loop with more operands is left alone, since finding one of them costs as much as all.
const MAX_CARRIED: usize = 32;

fn subset(ir: &Ir, op: Op) -> Option<Subset> {
    op.model::<dyn Bufferizable>(ir)?.subset(op, ir)
}

/// Whether `op` inserts into a tensor that a region is given.
pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    let is_carried = |value: &Value| value.is_argument(ir) && value.owner(ir).model::<dyn RegionFlow>(ir).is_some();
    op.model::<dyn Insertion>(ir).is_some() && op.operands(ir).iter().any(|it| it.ty(ir).is_tensor() && is_carried(it))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    // The slices that each block takes of tensors from outside it.
    let mut slices = HashMap::<(Option<Block>, Value, Window), SmallVec<[Use; 2]>>::new();
    let mut changed = 0;
    for &op in usage.ops() {
        let block = anchor_of(ir, op).block(ir);
        if block.and_then(|it| it.parent(ir)).is_none_or(|parent| parent.model::<dyn RegionFlow>(ir).is_none()) {
            continue;
        }
        let Some(Subset { whole, window, part, .. }) = subset(ir, op) else { continue };
        let tensor = whole.get(ir);
        match part {
            Part::Extracted(_) if tensor.block(ir) != block => {
                slices.entry((block, tensor, window)).or_default().push(whole)
            }
            Part::Inserted(_) if !slices.is_empty() && tensor.block(ir) == block && !usage.is_pinned(tensor) => {
                for initial in initial_values(ir, usage, op, tensor, &window) {
                    for slot in slices.remove(&(block, initial, window.clone())).unwrap_or_default() {
                        ir.set_operand(slot, tensor);
                        changed += 1;
                    }
                }
            }
            _ => {}
        }
    }
    changed
}

/// The tensors that hold the same in `window` as `carried`, the destination of `insertion`.
fn initial_values(ir: &Ir, usage: &Usage, insertion: Op, mut carried: Value, window: &Window) -> SmallVec<[Value; 4]> {
    let (mut found, mut updated) = (SmallVec::new(), insertion.results(ir).first().copied());
    let mut fixed_inside = None::<Op>;
    while carried.is_argument(ir) && found.len() < REACH {
        let op = carried.owner(ir);
        let step = match updated {
            Some(updated) => sequential_step(ir, op, carried, updated, window, fixed_inside),
            None => parallel_step(ir, usage, op, carried, window),
        };
        let Some((initial, result)) = step else { break };
        found.push(initial);
        (carried, updated, fixed_inside) = (initial, Some(result), Some(op));
    }
    found
}

/// The initial value and the result for `carried`, if its loop yields `updated` for it, and no two trips meet.
fn sequential_step(
    ir: &Ir,
    op: Op,
    carried: Value,
    updated: Value,
    window: &Window,
    inner: Option<Op>,
) -> Option<(Value, Value)> {
    let flow = op.model::<dyn RegionFlow>(ir).filter(|_| op.operands(ir).len() <= MAX_CARRIED)?;
    let ((counter, step), tensors) = (flow.counter(ir, op)?, Tensors::builder()?);
    let is_apart = |dimension: usize| {
        window.offsets[dimension] == Mixed::Dynamic(counter)
            && window.strides[dimension] == Mixed::Static(1)
            && tensors.upper_bound(ir, window.sizes[dimension]).is_some_and(|size| size <= step)
    };
    let is_nested = inner.is_none_or(|inner| inner.parent(ir) == Some(op));
    if !is_nested || !(0..window.offsets.len()).any(is_apart) {
        return None;
    }
    let mut initial = None;
    for edge in flow.edges(ir, op) {
        let Some(index) = edge.inputs.iter().position(|&input| input == carried) else { continue };
        let passed = edge.operands.get(index)?.get(ir);
        if edge.from == op {
            initial = Some((passed, *op.results(ir).get(index)?));
        } else if passed != updated {
            return None;
        }
    }
    initial
}

/// Likewise for a tensor that the runs of a parallel loop share. Runs whose windows met would race, so it is enough
/// that this is the only insertion, and that its window depends on each counter.
fn parallel_step(ir: &Ir, usage: &Usage, op: Op, shared: Value, window: &Window) -> Option<(Value, Value)> {
    let arguments = shared.block(ir)?.arguments(ir);
    let counters = &arguments[..arguments.len().checked_sub(op.destinations(ir).len())?];
    let initial = op.destinations(ir).get(shared.position(ir).checked_sub(counters.len())?)?;
    let mut inputs: Vec<Value> = window.offsets.iter().filter_map(|offset| offset.value()).collect();
    for index in 0..REACH {
        let maker = inputs.get(index).and_then(|value| value.defining_op(ir));
        inputs.extend(maker.iter().flat_map(|maker| maker.operands(ir)).take(REACH));
    }
    let end = shared.block(ir)?.terminator(ir);
    let mut insertions = end.children(ir).take(MAX_CARRIED).filter(|it| it.operands(ir).contains(&shared));
    let is_only = insertions.nth(1).is_none() && end.children(ir).nth(MAX_CARRIED).is_none();
    let is_apart = counters.iter().all(|counter| inputs.contains(counter));
    (is_only && is_apart && !usage.is_pinned(initial.get(ir))).then_some((initial.get(ir), initial.tied_result(ir)?))
}
