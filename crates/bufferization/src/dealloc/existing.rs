//! What must hold before deallocation starts, and the frees that the input already has.
//!
//! An allocation that the program frees on every path is left to the program. One that it frees on some paths only, or
//! through a value that may be another buffer, has no clear owner and is refused.
//!
//! **Upstream:** refuses every free that is not marked `bufferization.manual_deallocation`.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tenbuf_dialect_bufferization::{Dealloc, MANUAL_DEALLOCATION};
use tenbuf_ir::interfaces::{Branch, EffectKind, Function, RegionFlow};
use tenbuf_ir::{Block, Diagnostic, Ir, Op, Result, Value, ensure};

use super::origins::{Kind, Kinds, Node, Origins, inner_regions};

/// Whether the program has taken this allocation or free upon itself.
pub(super) fn is_manual(ir: &Ir, op: Op) -> bool {
    op.attr(ir, MANUAL_DEALLOCATION).is_some()
}

/// Refuses what cannot be handled, and disowns what the program frees. `origins` ends up classified.
pub(super) fn honour(ir: &Ir, function: Function, origins: &mut Origins) -> Result<()> {
    origins.classify(ir);
    let mut frees: BTreeMap<Node, Vec<Op>> = BTreeMap::new();
    let mut walk = function.0.walk(ir);
    walk.next();
    while let Some(op) = walk.next() {
        if inner_regions(ir, op).is_empty() {
            walk.skip_regions();
        }
        check(ir, op)?;
        for root in freed_by(ir, op)?.into_iter().filter_map(|buffer| origins.root_of(buffer)) {
            if origins.kinds(root).meets(Kinds::SURELY_OWNED) || origins.kind(root) == Kind::FlaggedCall {
                frees.entry(root).or_default().push(op);
            }
        }
    }
    for (&root, ops) in &frees {
        let buffer = origins.value(root);
        if !buffer.block(ir).is_some_and(|home| always_runs_one(ir, home, ops)) {
            return Err(unclear(ir, ops[0], buffer, "it is freed on some paths only"));
        }
        let allocations = sole_allocations(ir, origins, root);
        let allocations = allocations.ok_or_else(|| unclear(ir, ops[0], buffer, "it may be one of several buffers"))?;
        allocations.into_iter().for_each(|node| origins.disown(node));
    }
    if !frees.is_empty() {
        origins.classify(ir);
    }
    Ok(())
}

fn check(ir: &Ir, op: Op) -> Result<()> {
    if !op.kind(ir).is_registered() && op.effects(ir).is_none() {
        let is_memref = op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.is_memref());
        ensure!(ir, op, !is_memref, help: "describe it with --op-models, link its dialect, or lower it first", "ops with unknown memory side effects are not supported");
    }
    let is_known = op.successors(ir).is_empty() || op.model::<dyn Branch>(ir).is_some();
    ensure!(ir, op, is_known, help: "lower it to `cf` branches first", "has successors, but does not say what it passes to them");
    Ok(())
}

/// The buffers that `op` frees whenever it runs.
fn freed_by(ir: &Ir, op: Op) -> Result<Vec<Value>> {
    if let Some(dealloc) = op.cast::<Dealloc>(ir) {
        let always = dealloc.conditions(ir).iter().all(|condition| condition.constant_bool(ir) == Some(true));
        let is_plain = always && dealloc.retained(ir).is_empty();
        ensure!(ir, op, is_plain, help: "this module already frees its buffers; lower it with --bufferization-lower-deallocations", "frees conditionally, so the ownership of its buffers is unclear");
        return Ok(dealloc.memrefs(ir).to_vec());
    }
    let effects = op.effects(ir).unwrap_or_default();
    Ok(effects.iter().filter(|effect| effect.kind == EffectKind::Free).filter_map(|effect| effect.on).collect())
}

fn unclear(ir: &Ir, free: Op, buffer: Value, reason: &str) -> Diagnostic {
    free.error(ir, format!("frees a buffer whose ownership is unclear: {reason}"))
        .note(buffer.loc(ir), "the buffer is defined here")
        .help(format!("remove the free, or mark the allocation with `{MANUAL_DEALLOCATION}`"))
}

/// Whether control cannot leave the region of `home`, or come back to `home`, without running one of `ops`.
fn always_runs_one(ir: &Ir, home: Block, ops: &[Op]) -> bool {
    let mut pending: Vec<Block> = ops.iter().filter_map(|op| op.block(ir)).collect();
    let (mut freeing, mut regions_done) = (HashSet::new(), HashMap::<Op, usize>::new());
    while let Some(block) = pending.pop() {
        let is_inner = freeing.insert(block) && block.region(ir) != home.region(ir) && block.is_entry(ir);
        let Some(parent) = block.parent(ir).filter(|_| is_inner) else { continue };
        let done = regions_done.entry(parent).or_default();
        *done += 1;
        let runs_once = parent.model::<dyn RegionFlow>(ir).is_some_and(|flow| !flow.is_loop(ir, parent));
        if runs_once && *done == parent.regions(ir).len() {
            pending.extend(parent.block(ir));
        }
    }
    pending.push(home);
    while let Some(block) = pending.pop() {
        if freeing.insert(block) {
            let successors = block.successors(ir);
            if successors.is_empty() || successors.contains(&home) {
                return false;
            }
            pending.extend(successors);
        }
    }
    true
}

/// The allocations that `root` may be, if each of them becomes `root` whenever it is made.
fn sole_allocations(ir: &Ir, origins: &Origins, root: Node) -> Option<Vec<Node>> {
    let (mut pending, mut found) = (vec![root], Vec::new());
    while let Some(node) = pending.pop() {
        match origins.kind(node) {
            Kind::Heap | Kind::Call => found.push(node),
            Kind::FlaggedCall => return None,
            _ if !origins.kinds(node).meets(Kinds::SURELY_OWNED) => {}
            _ => {
                let op = origins.value(node).defining_op(ir)?;
                op.model::<dyn RegionFlow>(ir).filter(|flow| !flow.is_loop(ir, op))?;
                for source in origins.sources(node).map(|source| origins.root(source)) {
                    let region = origins.value(source).block(ir)?.region(ir)?;
                    let is_inside = region.parent(ir) == Some(op) && region.only_block(ir).is_some();
                    if !is_inside && origins.kinds(source).meets(Kinds::SURELY_OWNED) {
                        return None;
                    }
                    pending.push(source);
                }
            }
        }
    }
    Some(found)
}
