//! `--use-carried-tiles`: a tiled loop takes the tile that it updates from the tensor that it carries, rather than from
//! the one that it started with, which then need not be copied.
//!
//! The two hold the same in that window only if no other trip has written to it. So:
//! - each trip changes the carried tensor by this one insertion, and nothing else;
//! - the windows of different trips are apart, in every loop of the nest that is looked through.

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Bufferizable, Part, Subset};
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::{Insertion, RegionFlow, Tensors};
use tenbuf_ir::{Block, Budget, Ir, Mixed, Op, Use, Value, Window};

use super::edit::anchor_of;
use super::usage::Usage;
use crate::names::Operand;

/// How many loops deep a nest is followed: one for each dimension and level of tiling.
const NESTED_LOOPS: Budget = Budget::new("loops of a tiled nest", 16);
/// How many values of the arithmetic of a window's offsets are searched for the counters.
const OFFSET_INPUTS: Budget = Budget::new("values behind a tile's offsets", 16);
/// A loop that carries more is left alone, since finding one of its tensors costs as much as all.
const CARRIED: Budget = Budget::new("tensors that a tiled loop carries", 32);

/// The slices that one block takes of one outer tensor, through one window.
#[derive(PartialEq, Eq, Hash)]
struct Tile {
    block: Option<Block>,
    tensor: Value,
    window: Window,
}

/// The two ends of what a loop carries in one position.
struct Lane {
    initial: Value,
    result: Value,
}

/// Whether `op` inserts into a tensor that a region is given.
pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    let is_carried = |value: &Value| value.is_argument(ir) && value.owner(ir).model::<dyn RegionFlow>(ir).is_some();
    op.model::<dyn Insertion>(ir).is_some() && op.operands(ir).iter().any(|it| it.ty(ir).is_tensor() && is_carried(it))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut slices = HashMap::<Tile, SmallVec<[Use; 2]>>::new();
    let mut changed = 0;
    for &op in usage.ops() {
        let block = anchor_of(ir, op).block(ir);
        if block.and_then(|it| it.parent(ir)).is_none_or(|parent| parent.model::<dyn RegionFlow>(ir).is_none()) {
            continue;
        }
        let subset = op.model::<dyn Bufferizable>(ir).and_then(|model| model.subset(op, ir));
        let Some(Subset { whole, window, part, .. }) = subset else { continue };
        let tensor = whole.get(ir);
        match part {
            Part::Extracted(_) if tensor.block(ir) != block => {
                slices.entry(Tile { block, tensor, window }).or_default().push(whole)
            }
            Part::Inserted(_) if !slices.is_empty() && tensor.block(ir) == block && !usage.is_pinned(tensor) => {
                for initial in initial_values(ir, usage, op, tensor, &window) {
                    let tile = Tile { block, tensor: initial, window: window.clone() };
                    for slot in slices.remove(&tile).unwrap_or_default() {
                        tracing::trace!(source = %Operand(ir, slot), "taken from the carried tensor");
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
    let mut found = SmallVec::new();
    // What this trip makes of `carried`. A parallel insertion has no result.
    let mut updated = insertion.results(ir).first().copied();
    while carried.is_argument(ir) && found.len() < NESTED_LOOPS.limit() {
        let lane = match updated {
            Some(updated) => sequential_lane(ir, carried, updated, window),
            None => parallel_lane(ir, usage, carried, window),
        };
        let Some(Lane { initial, result }) = lane else { break };
        found.push(initial);
        carried = initial;
        updated = Some(result);
    }
    found
}

/// The lane of `carried`, if its loop yields `updated` for it, and no two trips meet in `window`.
fn sequential_lane(ir: &Ir, carried: Value, updated: Value, window: &Window) -> Option<Lane> {
    let op = carried.owner(ir);
    if op.operands(ir).len() > CARRIED.limit() || updated.owner(ir).parent(ir) != Some(op) {
        return None;
    }
    let flow = op.model::<dyn RegionFlow>(ir)?;
    let (counter, step) = flow.counter(ir, op)?;
    let tensors = Tensors::builder()?;
    // In some dimension the window starts at the counter, and ends before the next trip's starts.
    let is_apart = |dimension: usize| {
        window.offsets[dimension] == Mixed::Dynamic(counter)
            && window.strides[dimension] == Mixed::Static(1)
            && tensors.upper_bound(ir, window.sizes[dimension]).is_some_and(|size| size <= step)
    };
    if !(0..window.offsets.len()).any(is_apart) {
        return None;
    }
    let mut lane = None;
    for edge in flow.edges(ir, op) {
        let Some(index) = edge.inputs.iter().position(|&input| input == carried) else { continue };
        let passed = edge.operands.get(index)?.get(ir);
        if edge.from == op {
            lane = Some(Lane { initial: passed, result: *op.results(ir).get(index)? });
        } else if passed != updated {
            return None;
        }
    }
    lane
}

/// Likewise for a tensor that the runs of a parallel loop share. Runs whose windows met would race, so it is enough
/// that this is the only insertion, and that its window depends on each counter.
fn parallel_lane(ir: &Ir, usage: &Usage, shared: Value, window: &Window) -> Option<Lane> {
    let body = shared.block(ir)?;
    let destinations = shared.owner(ir).destinations(ir);
    let counters = &body.arguments(ir)[..body.arguments(ir).len().checked_sub(destinations.len())?];
    let initial = destinations.get(shared.position(ir).checked_sub(counters.len())?)?;
    let insertions: Vec<Op> = body.terminator(ir).children(ir).take(CARRIED.limit().saturating_add(1)).collect();
    let is_only = insertions.iter().filter(|op| op.operands(ir).contains(&shared)).count() == 1;
    if insertions.len() > CARRIED.limit() || !is_only || usage.is_pinned(initial.get(ir)) {
        return None;
    }
    let inputs = offset_inputs(ir, window);
    if !counters.iter().all(|counter| inputs.contains(counter)) {
        return None;
    }
    Some(Lane { initial: initial.get(ir), result: initial.tied_result(ir)? })
}

/// Some of the values that the offsets of `window` are computed from.
fn offset_inputs(ir: &Ir, window: &Window) -> Vec<Value> {
    let mut inputs: Vec<Value> = window.offsets.iter().filter_map(|offset| offset.value()).collect();
    for index in 0..OFFSET_INPUTS.limit() {
        let maker = inputs.get(index).and_then(|value| value.defining_op(ir));
        inputs.extend(maker.iter().flat_map(|maker| maker.operands(ir)).take(OFFSET_INPUTS.limit()));
    }
    inputs
}
