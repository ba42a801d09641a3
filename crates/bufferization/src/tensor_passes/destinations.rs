//! `--compute-in-destination`: a tensor that ends by being inserted somewhere is computed there, and one that a loop
//! carries to its next trip is computed in the buffer that this trip was given.
//!
//! From the inserted tensor, a *chain* of ops that keep its buffer leads back through reshapes and tiled loops. It can
//! start in the destination at any op that ignores what its buffer held. The earliest such op is best, since the chain
//! then needs no buffer at all, unless a much larger tensor would have to be held from there on.
//!
//! **Cost:** each value joins one chain, and at most [`MAX_TRIED`] starts are tried for each.

use smallvec::SmallVec;
use tenbuf_dialect_bufferization::{Insertion, Rearrangement, Tensors, Uniform};
use tenbuf_ir::bufferize::{Access, Bufferizable, Part, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::interfaces::{Function, RegionFlow};
use tenbuf_ir::{Builder, Ir, Mixed, Op, Use, Value, Window};

use super::edit::{anchor_of, erase_if_unused, late_definitions, move_before, redirect};
use super::usage::{Role, Usage, is_empty};
use crate::analysis::has_tensors;

const MAX_TRIED: usize = 8;
const MAX_RESHAPES: usize = 8;

/// A new destination that is more than this many times the size of the part is made as late as possible.
const EARLY_RATIO: u64 = 2;

/// An operand at which a chain could start in another buffer.
#[derive(Clone, Copy)]
struct Start {
    slot: Use,
    /// How many of the chain's reshapes come after it.
    reshapes: usize,
}

#[derive(Default)]
struct Chain {
    /// The last comes first in both.
    starts: SmallVec<[Start; 4]>,
    reshapes: SmallVec<[Op; 2]>,
}

struct State<'a> {
    usage: &'a Usage,
    claimed: HashSet<Value>,
}

pub(super) fn concerns(ir: &Ir, op: Op) -> bool {
    op.model::<dyn Insertion>(ir).is_some()
        || op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, op) && has_tensors(ir, op))
}

/// Whether `op` writes to an argument of a public function.
pub(super) fn writes_argument(ir: &Ir, op: Op) -> bool {
    let is_public = |value: &Value| Function::of(ir, value.owner(ir)).is_some_and(|function| function.is_public(ir));
    op.destinations(ir).values(ir).iter().any(is_public)
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let (ops, mut changed) = (usage.ops(), 0);
    let mut state = State { usage, claimed: HashSet::new() };
    for &op in ops {
        if op.is_erased(ir) {
            continue;
        } else if let Some(model) = op.model::<dyn Insertion>(ir) {
            changed += u64::from(state.start_in_part(ir, op, model).is_some());
        } else if let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|flow| flow.is_loop(ir, op)) {
            for edge in flow.edges(ir, op) {
                let is_round = edge.from != op && edge.to == edge.from.parent_region(ir);
                for (slot, argument) in edge.operands.zip(edge.inputs).filter(|_| is_round) {
                    changed += u64::from(state.start_in_argument(ir, slot, argument).is_some());
                }
            }
        }
    }
    changed
}

/// `--compute-results-apart`: a public function must return a copy of an argument, so a result that would merely
/// overwrite one starts in a new tensor.
pub(super) fn results_apart(ir: &mut Ir, usage: &Usage) -> u64 {
    let (mut state, mut changed) = (State { usage, claimed: HashSet::new() }, 0);
    for &op in usage.ops() {
        let function = op.parent(ir).and_then(|parent| Function::of(ir, parent));
        let Some(function) = function.filter(|it| op.has(ir, Trait::ReturnLike) && it.is_public(ir)) else { continue };
        for slot in op.slots(ir) {
            let origin = usage.origin(slot.get(ir));
            if origin.is_argument(ir) && origin.block(ir) == function.body(ir).entry(ir) && origin.ty(ir).is_tensor() {
                changed += u64::from(state.start_anew(ir, slot).is_some());
            }
        }
    }
    changed
}

impl State<'_> {
    /// The chain that ends in `end`, as far as nothing else depends on the layout of its buffer or writes to it.
    fn chain(&mut self, ir: &Ir, end: Use, is_contiguous: bool) -> Chain {
        let (usage, block) = (self.usage, anchor_of(ir, end.owner(ir)).block(ir));
        let (mut chain, mut slot) = (Chain::default(), end);
        // The takers and the reshapes of the current base that are part of the chain.
        let (mut takers, mut reshapes) = (u32::from(usage.role(ir, end) == Role::Take), 0);
        loop {
            let value = slot.get(ir);
            let is_own = value.block(ir) == block && !usage.is_pinned(value) && usage.uses(value).takers <= takers;
            let source = usage.source(ir, value).filter(|&(_, relation)| is_own && relation != Relation::Unknown);
            let Some((source, relation)) = source.filter(|_| self.claimed.insert(value)) else { return chain };
            let (op, access) = (source.owner(ir), usage.access(ir, source));
            if relation == Relation::Reshaped || source.get(ir).ty(ir) != value.ty(ir) {
                if op.model::<dyn Rearrangement>(ir).is_none()
                    || access.writes()
                    || chain.reshapes.len() == MAX_RESHAPES
                {
                    return chain;
                }
                chain.reshapes.push(op);
                reshapes += u32::from(access.reads());
            }
            if access.writes() {
                if usage.uses(value).reshapes > reshapes && !is_contiguous {
                    return chain;
                }
                (takers, reshapes) = (1, 0);
                let is_blank = is_empty(ir, usage.base(source.get(ir)));
                if access == Access::Write || is_blank {
                    chain.starts.push(Start { slot: source, reshapes: chain.reshapes.len() });
                    let is_also_read = op.operands(ir).iter().filter(|&&it| it == source.get(ir)).count() > 1;
                    if is_blank || !is_also_read || !usage.dies_at(ir, source) {
                        return chain;
                    }
                }
            }
            slot = source;
        }
    }

    fn start_in_part(&mut self, ir: &mut Ir, op: Op, model: &dyn Insertion) -> Option<()> {
        let source = model.source(ir, op)?;
        let needed: SmallVec<[Value; 8]> = op.slots(ir).filter(|&it| it != source).map(|it| it.get(ir)).collect();
        let whole = *needed.iter().find(|value| value.ty(ir).is_tensor())?;
        if self.is_put_back(ir, op, source.get(ir), whole) || whole.ty(ir).element() != source.get(ir).ty(ir).element()
        {
            return None;
        }
        let chain = self.chain(ir, source, is_contiguous(ir, op, whole));
        let sizes = whole.ty(ir).element_count().zip(source.get(ir).ty(ir).element_count());
        let is_large = sizes.is_none_or(|(whole, part)| whole > part.saturating_mul(EARLY_RATIO));
        let earliest = chain.starts.iter().skip(1).rev().take(MAX_TRIED - 1);
        for (index, start) in earliest.chain(chain.starts.first()).enumerate() {
            let (old, user) = (start.slot.get(ir), start.slot.owner(ir));
            // An empty tensor that has become the destination of earlier chains takes their slices with it.
            let is_shared = is_empty(ir, old) && old.only_use(ir).is_none() && self.usage.uses(old).takers == 1;
            let anchor = Some(old.owner(ir)).filter(|it| is_shared && it.block(ir) == user.block(ir)).unwrap_or(user);
            let Some(late) = late_definitions(ir, &needed, anchor, |op| self.is_cheap(ir, op)) else { continue };
            let is_early = index + 1 < chain.starts.len().min(MAX_TRIED);
            if is_large && is_early && late.iter().any(|op| op.results(ir).iter().any(|&it| is_empty(ir, it))) {
                continue;
            }
            move_before(ir, &late, anchor);
            let b = &mut Builder::before(ir, anchor);
            let part = model.extract(b, op);
            let Some(part) = undo(b, &chain.reshapes[..start.reshapes], part, old) else { continue };
            if anchor == user {
                redirect(b, start.slot, part);
            } else {
                b.replace(anchor, &[part]);
            }
            return Some(());
        }
        None
    }

    /// Whether `part` already lies in the window of `whole` that `insertion` writes.
    fn is_put_back(&self, ir: &Ir, insertion: Op, part: Value, whole: Value) -> bool {
        let (usage, origin) = (self.usage, self.usage.origin(part));
        let subset = |op: Op| op.model::<dyn Bufferizable>(ir)?.subset(op, ir);
        let Some(inserted) = subset(insertion) else { return origin == usage.origin(whole) };
        origin.defining_op(ir).filter(|op| !op.is_erased(ir)).and_then(subset).is_some_and(|slice| {
            matches!(slice.part, Part::Extracted(_))
                && slice.window == inserted.window
                && usage.origin(slice.whole.get(ir)) == usage.origin(whole)
        })
    }

    /// Whether `op` may move up: it computes no tensor but a fill or a copy, and overwrites nothing that is read.
    fn is_cheap(&self, ir: &Ir, op: Op) -> bool {
        let only_fills = op.model::<dyn Uniform>(ir).is_some_and(|model| model.element(ir, op).is_some());
        op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_tensor()).all(|slot| {
            let (value, uses) = (slot.get(ir), self.usage.uses(slot.get(ir)));
            match self.usage.role(ir, slot) {
                _ if self.usage.is_pinned(value) => false,
                Role::Take => {
                    (only_fills || op.model::<dyn Insertion>(ir).is_some()) && uses.readers == 0 && uses.takers <= 1
                }
                _ => true,
            }
        })
    }

    fn start_anew(&mut self, ir: &mut Ir, end: Use) -> Option<()> {
        let (slot, tensors) = (self.chain(ir, end, true).starts.last()?.slot, Tensors::builder()?);
        let (old, user) = (slot.get(ir), slot.owner(ir));
        let empty = tensors.empty_like(&mut Builder::before(ir, user), old);
        redirect(ir, slot, empty);
        Some(())
    }

    /// Starts the chain that ends in `passed` in `argument`, which it replaces on the next trip.
    fn start_in_argument(&mut self, ir: &mut Ir, passed: Use, argument: Value) -> Option<()> {
        let (usage, value, ty) = (self.usage, passed.get(ir), argument.ty(ir));
        let uses = usage.uses(argument);
        let is_free = ty.is_tensor() && ty.has_static_shape() && uses.takers == 0 && !usage.is_pinned(argument);
        if !is_free || usage.origin(value) == argument {
            return None;
        }
        let is_possible = |start: &&Start| {
            let op = start.slot.owner(ir);
            let is_in_step = |other: Use| {
                usage.base(other.get(ir)) != argument
                    || other.get(ir) == argument && usage.is_elementwise(ir, other, start.slot)
            };
            start.reshapes == 0
                && uses.last.is_none_or(|last| match last == op {
                    true => !uses.is_captured && op.slots(ir).all(is_in_step),
                    false => last.is_erased(ir) || last.is_before(ir, op),
                })
        };
        let start = *self.chain(ir, passed, true).starts.iter().rev().find(is_possible)?;
        redirect(ir, start.slot, argument);
        Some(())
    }
}

/// Whether the part of `whole` that `insertion` writes has no gaps in row-major order.
fn is_contiguous(ir: &Ir, insertion: Op, whole: Value) -> bool {
    insertion.model::<dyn Bufferizable>(ir).and_then(|model| model.subset(insertion, ir)).is_none_or(|subset| {
        let Window { sizes, strides, .. } = subset.window;
        let mut inner =
            sizes.iter().zip(whole.ty(ir).dims()).skip_while(|&(&size, _)| size == Mixed::Static(1)).skip(1);
        strides.iter().all(|&stride| stride == Mixed::Static(1))
            && inner.all(|(&size, &all)| size == Mixed::Static(all))
    })
}

/// `part` as it is before `reshapes`, which give it the type of `old`; none if that would need a copy.
fn undo(b: &mut Builder, reshapes: &[Op], mut part: Value, old: Value) -> Option<Value> {
    for &op in reshapes {
        let model = op.model::<dyn Rearrangement>(b).filter(|_| part.ty(b) == op.result(b, 0).ty(b));
        match model.and_then(|model| model.undo(b, op, part)) {
            Some(earlier) => part = earlier,
            None => {
                erase_if_unused(b, part);
                return None;
            }
        }
    }
    let fits = part.ty(b) == old.ty(b);
    if !fits {
        erase_if_unused(b, part);
    }
    fits.then_some(part)
}
