//! The ops that a buffer is there for, in the words of the input.

use smallvec::SmallVec;
use tenbuf_buffers::Timeline;
use tenbuf_ir::interfaces::{Effect, EffectKind};
use tenbuf_ir::{Ident, Ir, Loc, Op, Use, Value};

use crate::names::{op_name, result_name};

/// How many uses of a buffer and its views are looked at, and how many of its writers are listed.
const MAX_USES: usize = 256;
const MAX_WRITERS: usize = 12;
/// An op with more operands is not asked for its effects, which would take as long for each of its buffers.
const MAX_OPERANDS: usize = 32;

/// What a buffer is called.
pub(super) struct Naming {
    pub name: Option<String>,
    pub loc: Loc,
    pub writers: SmallVec<[(Ident, Loc); 1]>,
}

/// Whether `op` reads a buffer, for all that is known.
pub(super) fn reads(ir: &Ir, op: Op) -> bool {
    let is_wide = op.operands(ir).len() > MAX_OPERANDS;
    is_wide || op.effects(ir).is_none_or(|effects| effects.iter().any(|effect| effect.kind == EffectKind::Read))
}

fn writes(ir: &Ir, slot: Use) -> bool {
    let (op, write) = (slot.owner(ir), Effect::new(EffectKind::Write, slot.get(ir)));
    let says_so = || op.operands(ir).len() <= MAX_OPERANDS && op.effects(ir).is_some_and(|it| it.contains(&write));
    op.destinations(ir).index_of(slot).is_some() || says_so()
}

/// The operands through which `buffer` or a view of it is written, in order.
fn writers(ir: &Ir, timeline: &Timeline, buffer: Value) -> Vec<Use> {
    let (mut pending, mut found, mut budget) = (vec![buffer], Vec::new(), MAX_USES);
    while let Some(view) = pending.pop() {
        for slot in view.uses(ir).take(budget) {
            let user = slot.owner(ir);
            budget -= 1;
            if user.view_source(ir) == Some(view) {
                pending.push(user.result(ir, 0));
            } else if writes(ir, slot) {
                found.push(slot);
            }
        }
    }
    found.sort_unstable_by_key(|slot| (timeline.span(slot.owner(ir)).first, std::cmp::Reverse(slot.position(ir))));
    found
}

impl Naming {
    /// A buffer is named after the first op that computes something in it. Exporters share one empty tensor or fill among
    /// all layers, so the op that made it may belong to another.
    pub fn of(ir: &Ir, timeline: &Timeline, buffer: Value) -> Naming {
        let mut writers = writers(ir, timeline, buffer);
        let computes = writers.iter().position(|slot| reads(ir, slot.owner(ir)));
        writers.drain(..computes.unwrap_or(0));
        let own = || Some((result_name(ir, buffer.loc(ir), buffer.position(ir))?, buffer.loc(ir)));
        let written = writers.first().and_then(|&slot| {
            let op = slot.owner(ir);
            let position = op.destinations(ir).index_of(slot).unwrap_or(0);
            Some((result_name(ir, op.loc(ir), position)?, op.loc(ir)))
        });
        let (name, loc) = written.or_else(own).map_or((None, buffer.loc(ir)), |(name, loc)| (Some(name), loc));
        let mut writers: Vec<Op> = writers.into_iter().map(|slot| slot.owner(ir)).collect();
        writers.dedup_by_key(|op| op.loc(ir));
        let writers = writers.iter().take(MAX_WRITERS).map(|&op| (Ident::new(op_name(ir, op)), op.loc(ir))).collect();
        Naming { name, loc, writers }
    }
}
