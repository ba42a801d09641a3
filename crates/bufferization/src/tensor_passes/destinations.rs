//! `--compute-in-destination`: a tensor that ends by being inserted somewhere is computed there, and one that a loop
//! carries to its next trip is computed in the buffer that this trip was given. That saves a buffer and a copy.
//!
//! The [chain](super::chain) that makes the tensor then writes the destination earlier than the program did. Whether
//! another tensor still needs that is for the analysis to see. What it cannot see is checked here:
//! - the program must not reach the destination as a memref, or it would find the new contents too early;
//! - no op in between may stop the program, unless the window needs no check, or the write would outrun its check;
//! - the next trip's tensor must have the sizes of the loop's argument.
//!
//! The earliest start is best, since the chain then needs no buffer at all, unless a much larger tensor would have to
//! be held from there on.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Access, Bufferizable, Part, Subset};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, Insertion, RegionFlow, Tensors, Uniform};
use tenbuf_ir::{Budget, Builder, DYNAMIC, Ir, Mixed, Op, Type, Use, Value, Window};

use super::chain::{Chains, Start, Target};
use super::donate::donations;
use super::edit::{anchor_of, erase_if_unused, late_definitions, move_before, redirect, tensor_slots};
use super::overwrite::overwritable_input;
use super::usage::{Role, Usage, is_empty};
use crate::analysis::has_tensors;
use crate::names::Operand;
use crate::stops::{Stops, needs_no_check};

/// How many of a chain's earliest starts are tried before its last. If those are too early for the window, so are most.
const EARLY_STARTS: Budget = Budget::new("starts that are tried for a chain", 7);

/// How many destinations may lie inside each other, as in a chain of pads. The analysis compares each write with all those
/// around it.
const NESTED_WINDOWS: Budget = Budget::new("destinations inside each other", 128);

/// A new destination that is more than this many times the size of the part is made as late as possible.
pub(super) const EARLY_RATIO: u64 = 2;

struct State<'a> {
    usage: &'a Usage,
    chains: Chains<'a>,
    stops: Stops,
    /// For an op that makes a destination, how many windows inside each other have been taken of that.
    depths: HashMap<Op, usize>,
}

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.model::<dyn Insertion>(ir).is_some()
        || op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, op) && has_tensors(ir, op))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut state = State { usage, chains: Chains::new(usage), stops: Stops::default(), depths: HashMap::new() };
    let mut changed = 0;
    for &op in usage.ops() {
        if op.is_erased(ir) {
            continue;
        }
        changed += u64::from(state.start_in_tile(ir, op));
        if let Some(model) = op.model::<dyn Insertion>(ir) {
            changed += u64::from(state.start_in_window(ir, op, model));
        } else if let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|flow| flow.is_loop(ir, op)) {
            let mut back_edges = flow.edges(ir, op);
            let entries = back_edges.iter().filter(|edge| edge.from == op && edge.to.is_some());
            let passed =
                entries.flat_map(|edge| edge.inputs.iter().copied().zip(edge.operands.values(ir).iter().copied()));
            let initial: HashMap<Value, Value> = passed.collect();
            back_edges.retain(|edge| edge.from != op && edge.to == edge.from.parent_region(ir));
            for (yielded, argument) in back_edges.into_iter().flat_map(|edge| edge.operands.zip(edge.inputs)) {
                let fits = |ir: &mut Ir, start| keeps_sizes(ir, start, argument, initial.get(&argument).copied());
                changed += u64::from(state.start_in_argument(ir, yielded, argument, fits));
            }
        }
    }
    changed
}

/// Whether `op` writes to an argument of a public function.
pub(super) fn writes_argument(ir: &Ir, op: Op) -> bool {
    let is_public = |value: &Value| Function::of(ir, value.owner(ir)).is_some_and(|function| function.is_public(ir));
    op.destinations(ir).values(ir).iter().any(is_public)
}

/// `--compute-results-apart`: a public function must return a copy of an argument, so a result that would merely
/// overwrite one starts in a new tensor.
pub(super) fn results_apart(ir: &mut Ir, usage: &Usage) -> u64 {
    let Some(tensors) = Tensors::builder() else { return 0 };
    let mut chains = Chains::new(usage);
    let mut changed = 0;
    for &op in usage.ops() {
        let function = op.parent(ir).and_then(|parent| Function::of(ir, parent));
        let Some(function) = function.filter(|it| op.has(ir, Trait::ReturnLike) && it.is_public(ir)) else { continue };
        for returned in op.slots(ir) {
            let origin = usage.origin(returned.get(ir));
            let is_argument = origin.is_argument(ir) && origin.block(ir) == function.body(ir).entry(ir);
            if !is_argument || !origin.ty(ir).is_tensor() {
                continue;
            }
            let Some(&Start { slot, .. }) = chains.ending_in(ir, returned, Target::Contiguous).starts.last() else {
                continue;
            };
            tracing::trace!(start = %Operand(ir, slot), "computed apart from the argument");
            let (old, user) = (slot.get(ir), slot.owner(ir));
            let empty = tensors.empty_like(&mut Builder::before(ir, user), old);
            redirect(ir, slot, empty);
            changed += 1;
        }
    }
    changed
}

/// Whether `op` returns from a function that has donated arguments.
pub(super) fn returns_to_donor(ir: &Ir, op: Op) -> bool {
    Function::of(ir, op).is_some_and(|function| !donations(ir, function).is_empty())
}

/// `--compute-in-donated`: a result starts in the argument that is donated to it, if that is no longer needed by then. The
/// donor vouches that the two have the same sizes.
pub(super) fn compute_in_donated(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut state = State { usage, chains: Chains::new(usage), stops: Stops::default(), depths: HashMap::new() };
    let mut changed = 0;
    for &exit in usage.ops() {
        let function = exit.parent(ir).and_then(|parent| Function::of(ir, parent));
        let is_in_entry = |function: &Function| exit.block(ir) == function.body(ir).entry(ir);
        let Some(function) = function.filter(|it| exit.has(ir, Trait::ReturnLike) && is_in_entry(it)) else { continue };
        for (argument, result) in donations(ir, function) {
            let (returned, argument) = (exit.slot(ir, result), function.body(ir).arguments(ir)[argument]);
            changed += u64::from(state.start_in_argument(ir, returned, argument, |_, _| true));
        }
    }
    changed
}

fn subset(ir: &Ir, op: Op) -> Option<Subset> {
    op.model::<dyn Bufferizable>(ir)?.subset(op, ir)
}

impl State<'_> {
    /// Starts the chain that `insertion` copies in the window that it is copied to. Says whether it did.
    fn start_in_window(&mut self, ir: &mut Ir, insertion: Op, model: &dyn Insertion) -> bool {
        let Some(source) = model.source(ir, insertion) else { return false };
        let part = source.get(ir);
        let others = insertion.slots(ir).filter(|&slot| slot != source);
        let needed: SmallVec<[Value; 8]> = others.map(|slot| slot.get(ir)).collect();
        let Some(&whole) = needed.iter().find(|value| value.ty(ir).is_tensor()) else { return false };
        // An insertion that converts the elements is no copy.
        let converts = whole.ty(ir).element() != part.ty(ir).element();
        if converts || self.usage.is_exposed(whole) || self.is_put_back(ir, insertion, part, whole) {
            return false;
        }
        let target = if is_contiguous(ir, insertion, whole) { Target::Contiguous } else { Target::Strided };
        let chain = self.chains.ending_in(ir, source, target);
        let Some((last, earlier)) = chain.starts.split_first() else { return false };
        let is_much_larger = is_much_larger(whole.ty(ir), part.ty(ir));
        for &start in earlier.iter().rev().take(EARLY_STARTS.limit()).chain([last]) {
            let user = start.slot.owner(ir);
            let depth = self.depths.get(&user).copied().unwrap_or(0);
            if depth >= NESTED_WINDOWS.limit() {
                return false;
            }
            let anchor = self.anchor(ir, start);
            let Some(late) = late_definitions(ir, &needed, anchor, |op| self.is_cheap(ir, op)) else { continue };
            let makes_whole = late.iter().any(|op| op.results(ir).iter().any(|&result| is_empty(ir, result)));
            if is_much_larger && makes_whole && start.slot != last.slot {
                continue;
            }
            let needs_check = !late.iter().chain([&insertion]).all(|&op| needs_no_check(ir, op));
            if needs_check && self.stops.lie_between(ir, anchor, anchor_of(ir, insertion)) {
                continue;
            }
            move_before(ir, &late, anchor);
            let b = &mut Builder::before(ir, anchor);
            let window = model.extract(b, insertion);
            let Some(window) = chain.reshape_back(b, start, window) else { continue };
            tracing::trace!(start = %Operand(b, start.slot), "computed in its destination");
            self.depths.extend(whole.defining_op(b).map(|maker| (maker, depth + 1)));
            if anchor == user {
                redirect(b, start.slot, window);
            } else {
                b.replace(anchor, &[window]);
            }
            return true;
        }
        false
    }

    /// Where `op` writes a slice anew from a temporary, element by element, starts the chain of that in the slice. Says
    /// whether it did.
    fn start_in_tile(&mut self, ir: &mut Ir, op: Op) -> bool {
        let usage = self.usage;
        let Some(destination) = op.destinations(ir).next().filter(|_| op.results(ir).len() == 1) else { return false };
        let tile = destination.get(ir);
        let is_slice =
            tile.defining_op(ir).and_then(|maker| subset(ir, maker)).is_some_and(|it| it.part == Part::Extracted(tile));
        // The slice is written earlier, so nothing may read the tensor that it is of.
        let is_spare =
            is_slice && tile.only_use(ir).is_some() && usage.uses(tile).readers == 0 && !usage.is_pinned(tile);
        if !is_spare || usage.access(ir, destination) != Access::Write {
            return false;
        }
        let Some(input) = overwritable_input(ir, usage, destination) else { return false };
        let chain = self.chains.ending_in(ir, input, Target::Strided);
        let Some(start) = chain.starts.last().filter(|start| start.reshapes == 0) else { return false };
        let user = start.slot.owner(ir);
        let Some(late) = late_definitions(ir, &[tile], user, |op| self.is_cheap(ir, op)) else { return false };
        // The sizes of the two agree only if `op` is reached.
        let needs_check = !tile.ty(ir).has_static_shape() || !late.iter().all(|&op| needs_no_check(ir, op));
        if needs_check && self.stops.lie_between(ir, user, op) {
            return false;
        }
        tracing::trace!(start = %Operand(ir, start.slot), "computed in the tile");
        move_before(ir, &late, user);
        ir.set_operand(destination, input.get(ir));
        redirect(ir, start.slot, tile);
        true
    }

    /// The op before which the window is taken: that of `start`, or its empty tensor. One that has become the
    /// destination of earlier chains is replaced as a whole, and so takes their slices with it.
    fn anchor(&self, ir: &Ir, start: Start) -> Op {
        let old = start.slot.get(ir);
        let user = start.slot.owner(ir);
        let has_slices = is_empty(ir, old) && old.only_use(ir).is_none() && self.usage.uses(old).takers == 1;
        if has_slices && old.block(ir) == user.block(ir) { old.owner(ir) } else { user }
    }

    /// Whether `part` already lies in the window of `whole` that `insertion` writes.
    fn is_put_back(&self, ir: &Ir, insertion: Op, part: Value, whole: Value) -> bool {
        let usage = self.usage;
        let origin = usage.origin(part);
        let Some(inserted) = subset(ir, insertion) else { return origin == usage.origin(whole) };
        let maker = origin.defining_op(ir).filter(|op| !op.is_erased(ir));
        maker.and_then(|op| subset(ir, op)).is_some_and(|slice| {
            matches!(slice.part, Part::Extracted(_))
                && slice.window == inserted.window
                && usage.origin(slice.whole.get(ir)) == usage.origin(whole)
        })
    }

    /// Whether `op` may move up: it computes no tensor but a fill or a copy, and overwrites nothing that is read.
    fn is_cheap(&self, ir: &Ir, op: Op) -> bool {
        let only_fills = op.model::<dyn Uniform>(ir).is_some_and(|model| model.element(ir, op).is_some());
        let only_copies = op.model::<dyn Insertion>(ir).is_some();
        let reads_pinned = op.walk(ir).flat_map(|inner| inner.operands(ir)).any(|&it| self.usage.is_pinned(it));
        let is_spare = |slot: Use| {
            let uses = self.usage.uses(slot.get(ir));
            uses.readers == 0 && uses.takers <= 1
        };
        let mut taken = tensor_slots(ir, op).filter(|&slot| self.usage.role(ir, slot) == Role::Take);
        !reads_pinned && taken.all(|slot| (only_fills || only_copies) && is_spare(slot))
    }

    /// Starts the chain that ends in `yielded` in `argument`, if that `fits` the operand where it starts. Says whether it did.
    fn start_in_argument(
        &mut self,
        ir: &mut Ir,
        yielded: Use,
        argument: Value,
        fits: impl Fn(&mut Ir, Use) -> bool,
    ) -> bool {
        let usage = self.usage;
        if !argument.ty(ir).is_tensor() || usage.is_pinned(argument) {
            return false;
        }
        // The buffer is spoken for, or the chain is in it already.
        if usage.uses(argument).takers > 0 || usage.origin(yielded.get(ir)) == argument {
            return false;
        }
        let chain = self.chains.ending_in(ir, yielded, Target::Contiguous);
        let is_possible = |start: &&Start| start.reshapes == 0 && self.is_done_with(ir, argument, start.slot);
        let Some(start) = chain.starts.iter().rev().find(is_possible) else { return false };
        if !fits(ir, start.slot) {
            return false;
        }
        tracing::trace!(start = %Operand(ir, start.slot), "computed in the carried buffer");
        redirect(ir, start.slot, argument);
        true
    }

    /// Whether the contents of `argument` are needed no more once `destination` is written.
    fn is_done_with(&self, ir: &Ir, argument: Value, destination: Use) -> bool {
        let usage = self.usage;
        let op = destination.owner(ir);
        let uses = usage.uses(argument);
        let Some(last_user) = uses.last else { return true };
        if last_user != op {
            return last_user.is_erased(ir) || last_user.is_before(ir, op);
        }
        let mut in_buffer = op.slots(ir).filter(|other| usage.base(other.get(ir)) == argument);
        !uses.is_captured && in_buffer.all(|it| it.get(ir) == argument && usage.is_elementwise(ir, it, destination))
    }
}

/// Whether the tensor at `start`, which a loop yields, has the sizes of `argument` on every trip: each dynamic one is that
/// of the argument itself, or that of its `initial` value.
fn keeps_sizes(ir: &mut Ir, start: Use, argument: Value, initial: Option<Value>) -> bool {
    let (ty, tensor) = (argument.ty(ir), start.get(ir));
    if ty.has_static_shape() {
        return true;
    }
    let (Some(tensors), Some(shape)) = (Tensors::builder(), ty.shape()) else { return false };
    let b = &mut Builder::before(ir, start.owner(ir));
    (0..shape.len()).filter(|&dimension| shape[dimension] == DYNAMIC).all(|dimension| {
        let sizes: Vec<Mixed> =
            [tensor, argument].into_iter().chain(initial).map(|it| tensors.size(b, it, dimension)).collect();
        let is_kept = sizes[1..].iter().any(|&other| is_same_size(b, sizes[0], other));
        sizes.into_iter().filter_map(Mixed::value).for_each(|size| erase_if_unused(b, size));
        is_kept
    })
}

/// Whether the two are one value, or the same pure function of the same values and constants.
fn is_same_size(ir: &Ir, left: Mixed, right: Mixed) -> bool {
    let op_of =
        |size: Mixed| size.value()?.defining_op(ir).filter(|op| op.results(ir).len() == 1 && op.regions(ir).is_empty());
    let is_alike = |(first, second): (Op, Op)| {
        let operands = |op: Op| op.operands(ir).iter().map(|&operand| Mixed::Dynamic(operand).folded(ir));
        let is_same_op = first.kind(ir) == second.kind(ir) && first.attrs(ir) == second.attrs(ir);
        is_same_op
            && first.is_pure(ir)
            && !first.has(ir, Trait::DependsOnParent)
            && operands(first).eq(operands(second))
    };
    left == right || op_of(left).zip(op_of(right)).is_some_and(is_alike)
}

/// Dynamic sizes count as equal if the two types have as many, as those of a tensor and of its padded copy nearly are.
fn is_much_larger(whole: Type, part: Type) -> bool {
    let fixed = |ty: Type| ty.dims().iter().filter_map(|&size| u64::try_from(size).ok()).fold(1, u64::saturating_mul);
    let is_comparable = whole.rank().is_some() && part.rank().is_some() && whole.dynamic_dims() == part.dynamic_dims();
    !is_comparable || fixed(whole) > fixed(part).saturating_mul(EARLY_RATIO)
}

/// Whether the part of `whole` that `insertion` writes has no gaps in row-major order.
fn is_contiguous(ir: &Ir, insertion: Op, whole: Value) -> bool {
    let Some(Subset { window: Window { sizes, strides, .. }, .. }) = subset(ir, insertion) else { return true };
    // After the first dimension in which it has several elements, it must have all.
    let dimensions = sizes.iter().zip(whole.ty(ir).dims());
    let mut inner = dimensions.skip_while(|&(&size, _)| size == Mixed::Static(1)).skip(1);
    strides.iter().all(|&stride| stride == Mixed::Static(1)) && inner.all(|(&size, &all)| size == Mixed::Static(all))
}
