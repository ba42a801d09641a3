//! `--recompute-destinations`: what is cheaper to make again than to copy is made anew for each op that writes to it.
//!
//! That is an empty tensor, a fill, a constant with one value, or a view of one of those. Each is made right before its
//! writer, so that no buffer is held from the first writer to the last. An elementwise op that updates a tensor which
//! must survive reads that tensor as an input instead, so that it needs no copy either.
//!
//! The new tensor has the same contents as the old, so the one precondition is that the old is not pinned: the write was
//! to reach its buffer. The rest of this file is about what pays.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::bufferize::{Access, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::{HashMap, HashSet};
use tenbuf_ir::interfaces::{Indexing, Insertion, TensorBuilder, Tensors, Uniform};
use tenbuf_ir::{Attr, Block, Budget, Builder, Ir, Op, Use, Value};

use super::edit::{anchor_of, redirect};
use super::usage::{Role, Usage, is_empty};
use crate::names::Operand;

/// How many users of a destination are searched for a slice of it. A tile's update has two.
const USERS: Budget = Budget::new("users of an updated tensor", 8);

/// What every element of a tensor is.
#[derive(Clone, Copy)]
enum Contents {
    Undefined,
    Value(Value),
    Constant(Attr),
}

fn contents(ir: &Ir, base: Value) -> Option<Contents> {
    let op = base.defining_op(ir)?;
    if is_empty(ir, base) {
        return Some(Contents::Undefined);
    }
    if let Some(model) = op.model::<dyn Uniform>(ir) {
        return model.element(ir, op).map(Contents::Value);
    }
    // `arith.constant` makes only these scalars.
    let element = base.ty(ir).element();
    if !(element.is_float() || element.is_signless() || element.is_index()) {
        return None;
    }
    base.constant(ir)?.as_dense()?.splat_value().map(Contents::Constant)
}

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    let Some(tensors) = Tensors::builder() else { return 0 };
    let ops = usage.ops();
    // Where a tensor is the destination of an insertion, its slices are there to be updated and put back.
    let insertions = ops.iter().filter(|op| op.model::<dyn Insertion>(ir).is_some());
    let updated =
        insertions.flat_map(|op| op.destinations(ir).values(ir).iter().map(|&it| (it, op.block(ir)))).collect();
    let mut state = State { usage, tensors, updated, known: HashMap::new() };
    let mut changed = 0;
    // The last goes first, so that a fill is seen only if it stays.
    for &op in ops.iter().rev() {
        if op.is_erased(ir) || op.parent(ir).is_some_and(|parent| parent.has(ir, Trait::Predicating)) {
            continue;
        }
        for position in (0..op.operands(ir).len()).rev() {
            let slot = op.slot(ir, position);
            if slot.get(ir).ty(ir).is_tensor() && anchor_of(ir, op) == op && usage.role(ir, slot) == Role::Take {
                changed += u64::from(state.renew(ir, slot));
            }
        }
        changed += u64::from(state.detach(ir, op));
    }
    changed
}

struct State<'a> {
    usage: &'a Usage,
    tensors: &'static dyn TensorBuilder,
    /// The destinations of insertions, each with the block of its insertion.
    updated: HashSet<(Value, Option<Block>)>,
    known: HashMap<Value, Option<Contents>>,
}

impl State<'_> {
    /// Gives `slot` a tensor of its own, and says whether it did.
    fn renew(&mut self, ir: &mut Ir, slot: Use) -> bool {
        let usage = self.usage;
        let op = slot.owner(ir);
        let value = slot.get(ir);
        let base = usage.base(value);
        let Some(contents) = *self.known.entry(base).or_insert_with(|| contents(ir, base)) else { return false };
        if usage.is_pinned(value) || value.ty(ir).rank().is_none() || !self.pays(ir, slot, contents) {
            return false;
        }
        tracing::trace!(destination = %Operand(ir, slot), "made anew");
        let is_read = usage.access(ir, slot) != Access::Write;
        let b = &mut Builder::before(ir, op);
        b.loc = base.loc(b);
        let empty = self.tensors.empty_like(b, value);
        let element = match contents {
            Contents::Value(element) if is_read => Some(element),
            Contents::Constant(element) if is_read => Some(arith::constant(b, element)),
            _ => None,
        };
        let own = element.map_or(empty, |element| self.tensors.fill(b, element, empty));
        redirect(b, slot, own);
        true
    }

    fn pays(&self, ir: &Ir, slot: Use, contents: Contents) -> bool {
        let usage = self.usage;
        let op = slot.owner(ir);
        let value = slot.get(ir);
        if self.is_updated_by_tiles(ir, op, value) {
            return false;
        }
        let base = usage.base(value);
        // Whether a call or a branch leads to a write is not known here, and to read a constant costs nothing.
        let writes = !op.has(ir, Trait::Call) && usage.access(ir, slot).writes();
        let is_own_already = value == base && value.only_use(ir).is_some() && base.owner(ir).next(ir) == Some(op);
        match contents {
            Contents::Undefined => !is_own_already,
            Contents::Constant(_) => writes,
            Contents::Value(_) if !writes => false,
            // A fill of some part of another tensor is in the right place for its last user.
            Contents::Value(_) if !is_empty(ir, usage.origin(base)) => !usage.dies_at(ir, slot),
            Contents::Value(_) => !is_own_already,
        }
    }

    /// Whether `value` is a tile that the block of `op` puts back, or the tensor that such tiles come from. They are in
    /// place as they are.
    fn is_updated_by_tiles(&self, ir: &Ir, op: Op, value: Value) -> bool {
        let is_updated = |tensor: Value| self.updated.contains(&(tensor, op.block(ir)));
        let sliced = self.usage.source(ir, value).filter(|&(_, relation)| relation == Relation::Unknown);
        let has_slices = || value.users(ir).take(USERS.limit()).any(|user| is_slice(ir, self.usage, user));
        sliced.is_some_and(|(whole, _)| is_updated(whole.get(ir))) || (is_updated(value) && has_slices())
    }

    /// Makes the destinations that `op` would have to copy inputs of it.
    fn detach(&self, ir: &mut Ir, op: Op) -> bool {
        let Some(model) = op.model::<dyn Indexing>(ir) else { return false };
        let mut changed = false;
        for index in 0..op.destinations(ir).len() {
            let slot = op.destinations(ir).get(index).expect("the op keeps its destinations");
            let (usage, value) = (self.usage, slot.get(ir));
            if !value.ty(ir).is_tensor() || usage.is_pinned(value) || usage.access(ir, slot) != Access::ReadWrite {
                continue;
            }
            let is_read_only = !usage.is_writable(ir, usage.base(value));
            let lives_on = usage.uses(value).last.is_some() && !usage.dies_at(ir, slot);
            if (is_read_only || lives_on) && model.can_detach(ir, slot) {
                tracing::trace!(destination = %Operand(ir, slot), "read as an input");
                // With the tensor as its destination still, the op stays in place wherever the analysis allows that.
                model.detach(ir, slot, value);
                changed = true;
            }
        }
        changed
    }
}

fn is_slice(ir: &Ir, usage: &Usage, op: Op) -> bool {
    let source = op.results(ir).first().and_then(|&result| usage.source(ir, result));
    source.is_some_and(|(_, relation)| relation == Relation::Unknown)
}
