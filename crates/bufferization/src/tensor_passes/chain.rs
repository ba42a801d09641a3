//! The ops that lead up to a tensor and keep its buffer, and where they could start in another.
//!
//! From a tensor, a *chain* leads back through destinations, reshapes and tiled loops. It can *start* in another buffer
//! at any op that ignores what its buffer held.
//!
//! **Cost:** each value joins one chain.

use smallvec::SmallVec;
use tenbuf_ir::bufferize::{Access, Relation};
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::interfaces::Rearrangement;
use tenbuf_ir::{Budget, Builder, Ir, Op, Use, Value};

use super::edit::{anchor_of, erase_if_unused};
use super::usage::{Role, Usage, is_empty};

/// How many reshapes a chain may pass. Each must be undone for every start that is tried.
const RESHAPES: Budget = Budget::new("reshapes in a chain", 8);

/// An operand at which a chain could start in another buffer.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub slot: Use,
    /// How many of the chain's reshapes come after it.
    pub reshapes: usize,
}

#[derive(Default)]
pub(super) struct Chain {
    /// The last comes first in both.
    pub starts: SmallVec<[Start; 4]>,
    reshapes: SmallVec<[Op; 2]>,
}

/// The layout of the buffer that a chain is to start in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Contiguous,
    /// Some reshapes of it need a copy.
    Strided,
}

/// Finds the chains of one function.
pub(super) struct Chains<'a> {
    usage: &'a Usage,
    /// The values that are in a chain.
    claimed: HashSet<Value>,
}

impl<'a> Chains<'a> {
    pub fn new(usage: &'a Usage) -> Self {
        Chains { usage, claimed: HashSet::new() }
    }

    /// The chain that ends in `end`, as far as nothing else writes to its buffer or depends on its layout.
    pub fn ending_in(&mut self, ir: &Ir, end: Use, target: Target) -> Chain {
        let usage = self.usage;
        let block = anchor_of(ir, end.owner(ir)).block(ir);
        let mut chain = Chain::default();
        // Of the uses of the present base, the takers and the copying reshapes that are part of the chain.
        let mut own_takers = u32::from(usage.role(ir, end) == Role::Take);
        let mut own_reshapes = 0;
        let mut slot = end;
        loop {
            let value = slot.get(ir);
            // A value of an outer block is made less often than the chain ends.
            if value.block(ir) != block || usage.is_pinned(value) || usage.uses(value).takers > own_takers {
                return chain;
            }
            let Some((source, relation)) = usage.source(ir, value) else { return chain };
            if relation == Relation::Unknown || !self.claimed.insert(value) {
                return chain;
            }
            let op = source.owner(ir);
            let access = usage.access(ir, source);
            if relation == Relation::Reshaped || source.get(ir).ty(ir) != value.ty(ir) {
                let can_undo = op.model::<dyn Rearrangement>(ir).is_some() && !access.writes();
                if !can_undo || chain.reshapes.len() >= RESHAPES.limit() {
                    return chain;
                }
                chain.reshapes.push(op);
                own_reshapes += u32::from(access.reads());
            }
            if access.writes() {
                // Another user's reshape would copy what is computed in a strided window.
                if usage.uses(value).reshapes > own_reshapes && target == Target::Strided {
                    return chain;
                }
                own_takers = 1;
                own_reshapes = 0;
                let is_blank = is_empty(ir, usage.base(source.get(ir)));
                if access == Access::Write || is_blank {
                    chain.starts.push(Start { slot: source, reshapes: chain.reshapes.len() });
                    // The chain goes on only through an op that overwrites its own dying input.
                    let is_also_read = op.operands(ir).iter().filter(|&&it| it == source.get(ir)).count() > 1;
                    if is_blank || !is_also_read || !usage.dies_at(ir, source) {
                        return chain;
                    }
                }
            }
            slot = source;
        }
    }
}

impl Chain {
    /// `tensor`, which has the type of the chain's end, in the shape that it has at `start`; none if that needs a copy.
    pub fn reshape_back(&self, b: &mut Builder, start: Start, mut tensor: Value) -> Option<Value> {
        let mut undone = 0;
        for &op in &self.reshapes[..start.reshapes] {
            let model = op.model::<dyn Rearrangement>(b).filter(|_| tensor.ty(b) == op.result(b, 0).ty(b));
            let Some(earlier) = model.and_then(|model| model.undo(b, op, tensor)) else { break };
            tensor = earlier;
            undone += 1;
        }
        if undone == start.reshapes && tensor.ty(b) == start.slot.get(b).ty(b) {
            return Some(tensor);
        }
        erase_if_unused(b, tensor);
        None
    }
}
