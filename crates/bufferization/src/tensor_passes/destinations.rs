//! `--compute-in-destination`: a tensor that ends by being inserted somewhere is computed there, and one that a loop
//! carries to its next trip is computed in the buffer that this trip was given. That saves a buffer and a copy.
//!
//! The [chain](super::chain) that makes the tensor then writes the destination earlier than the program did. Whether
//! another tensor still needs that is for the analysis to see. What it cannot see is checked here:
//! - the program must not reach the destination as a memref, or it would find the new contents too early;
//! - no op in between may stop the program, unless the window needs no check, or the write would outrun its check;
//! - a loop's argument must have a static shape, since the next trip's tensor could have other sizes.
//!
//! The earliest start is best, since the chain then needs no buffer at all, unless a much larger tensor would have to
//! be held from there on.

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Bufferizable, Part, Subset};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, Insertion, RegionFlow, Tensors, Uniform};
use tenbuf_ir::{Budget, Builder, Ir, Mixed, Op, Use, Value, Window};

use super::chain::{Chains, Start, Target};
use super::edit::{anchor_of, late_definitions, move_before, redirect, tensor_slots};
use super::usage::{Role, Usage, is_empty};
use crate::analysis::has_tensors;
use crate::names::Operand;
use crate::stops::{Stops, needs_no_check};

/// How many of a chain's earliest starts are tried before its last. If those are too early for the window, so are most.
const EARLY_STARTS: Budget = Budget::new("starts that are tried for a chain", 7);

/// A new destination that is more than this many times the size of the part is made as late as possible.
const EARLY_RATIO: u64 = 2;

struct State<'a> {
    usage: &'a Usage,
    chains: Chains<'a>,
    stops: Stops,
}

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.model::<dyn Insertion>(ir).is_some()
        || op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, op) && has_tensors(ir, op))
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let mut state = State { usage, chains: Chains::new(usage), stops: Stops::default() };
    let mut changed = 0;
    for &op in usage.ops() {
        if op.is_erased(ir) {
            continue;
        }
        if let Some(model) = op.model::<dyn Insertion>(ir) {
            changed += u64::from(state.start_in_window(ir, op, model));
        } else if let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|flow| flow.is_loop(ir, op)) {
            let mut back_edges = flow.edges(ir, op);
            back_edges.retain(|edge| edge.from != op && edge.to == edge.from.parent_region(ir));
            for (yielded, argument) in back_edges.into_iter().flat_map(|edge| edge.operands.zip(edge.inputs)) {
                changed += u64::from(state.start_in_argument(ir, yielded, argument));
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
        let sizes = whole.ty(ir).element_count().zip(part.ty(ir).element_count());
        let is_much_larger = sizes.is_none_or(|(whole, part)| whole > part.saturating_mul(EARLY_RATIO));
        for &start in earlier.iter().rev().take(EARLY_STARTS.limit()).chain([last]) {
            let user = start.slot.owner(ir);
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
            if anchor == user {
                redirect(b, start.slot, window);
            } else {
                b.replace(anchor, &[window]);
            }
            return true;
        }
        false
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

    /// Starts the chain that ends in `yielded` in `argument`, which it replaces on the next trip. Says whether it did.
    fn start_in_argument(&mut self, ir: &mut Ir, yielded: Use, argument: Value) -> bool {
        let usage = self.usage;
        let ty = argument.ty(ir);
        if !ty.is_tensor() || !ty.has_static_shape() || usage.is_pinned(argument) {
            return false;
        }
        // The buffer is spoken for, or the chain is in it already.
        if usage.uses(argument).takers > 0 || usage.origin(yielded.get(ir)) == argument {
            return false;
        }
        let chain = self.chains.ending_in(ir, yielded, Target::Contiguous);
        let is_possible = |start: &&Start| start.reshapes == 0 && self.is_done_with(ir, argument, start.slot);
        let Some(start) = chain.starts.iter().rev().find(is_possible) else { return false };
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

/// Whether the part of `whole` that `insertion` writes has no gaps in row-major order.
fn is_contiguous(ir: &Ir, insertion: Op, whole: Value) -> bool {
    let Some(Subset { window: Window { sizes, strides, .. }, .. }) = subset(ir, insertion) else { return true };
    // After the first dimension in which it has several elements, it must have all.
    let dimensions = sizes.iter().zip(whole.ty(ir).dims());
    let mut inner = dimensions.skip_while(|&(&size, _)| size == Mixed::Static(1)).skip(1);
    strides.iter().all(|&stride| stride == Mixed::Static(1)) && inner.all(|(&size, &all)| size == Mixed::Static(all))
}
