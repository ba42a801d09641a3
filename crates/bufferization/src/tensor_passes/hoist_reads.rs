//! `--hoist-tensor-reads`: a small read of a tensor moves above the op that overwrites it, which then needs no copy.
//!
//! A read is small if its results are. It stays in its block, and it passes an op that may end the program, such as an
//! assertion, only if it depends on nothing that the assertion could have been checking.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{Block, Ir, Op, Type, Value};

use super::edit::{late_definitions, move_before};
use super::usage::{Role, Usage};

/// How many ops a read may pass.
const REACH: usize = 64;

pub(super) fn run(ir: &mut Ir, usage: &Usage) -> u64 {
    // The first op of each block that writes to each base.
    let mut writers = HashMap::<(Option<Block>, Value), Op>::new();
    let mut changed = 0;
    for &op in usage.ops() {
        let (mut writer, block) = (None::<Op>, op.block(ir));
        for slot in op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_tensor()) {
            let (value, base) = (slot.get(ir), usage.base(slot.get(ir)));
            match usage.role(ir, slot) {
                Role::Take if usage.uses(value).readers > 0 && !op.has(ir, Trait::Terminator) => {
                    writers.entry((block, base)).or_insert(op);
                }
                Role::Read if usage.uses(value).takers > 0 && writer.is_none() => {
                    let is_apt = |&it: &Op| it != op && is_small(ir, op, value.ty(ir));
                    writer = writers.get(&(block, base)).copied().filter(is_apt);
                }
                _ => {}
            }
        }
        changed += u64::from(writer.and_then(|writer| hoist(ir, usage, op, writer)).is_some());
    }
    changed
}

/// Whether the results of `op` are much smaller than the tensor that it reads, or have a lower rank.
fn is_small(ir: &Ir, op: Op, read: Type) -> bool {
    let is_smaller = |ty: Type| match (ty.element_count(), read.element_count()) {
        (Some(made), Some(read)) => made.saturating_mul(2) <= read,
        _ => ty.rank() < read.rank(),
    };
    op.results(ir).len() == 1 && op.result_types(ir).all(|ty| !ty.is_tensor() || is_smaller(ty))
}

fn hoist(ir: &mut Ir, usage: &Usage, read: Op, writer: Op) -> Option<()> {
    // An op that moves must not bring a write of its own before some other read.
    let may_move = |op: Op| {
        op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_tensor()).all(|slot| {
            let (value, uses) = (slot.get(ir), usage.uses(slot.get(ir)));
            !usage.is_pinned(value) && (usage.role(ir, slot) != Role::Take || (uses.readers, uses.takers) == (0, 1))
        })
    };
    let late = late_definitions(ir, read.results(ir), writer, may_move)?;
    let is_harmless = |op: &Op| {
        let is_known = |value: &Value| match value.ty(ir).is_tensor() {
            true => value.ty(ir).has_static_shape(),
            false => value.constant(ir).is_some(),
        };
        op.regions(ir).is_empty() && op.operands(ir).iter().all(is_known)
    };
    if !late.iter().all(is_harmless) {
        let mut budget = REACH;
        let passed = std::iter::successors(Some(writer), |op| op.next(ir)).take_while(|&op| op != read);
        for op in passed.flat_map(|op| op.walk(ir)) {
            budget = budget.checked_sub(1)?;
            op.effects(ir)?.iter().all(|effect| effect.on.is_some()).then_some(())?;
        }
    }
    move_before(ir, &late, writer);
    (!late.is_empty()).then_some(())
}
