//! What the input already does about the lifetimes of its buffers, and whether deallocation can go along with that.
//!
//! Deallocation frees each buffer once no value names it any more. A *claim* is anything in the input that this would
//! contradict: a free, a store of the buffer in memory, or a use by a region that runs later. A callee's claims on its
//! arguments are claims of the call.
//!
//! An allocation that the program frees on every path is left to the program. A store is fine if the buffer outlives
//! all that can load it, and so is a [task](super::tasks) whose end is known.
//! Every other claim on a buffer that would be ours to free is refused.
//!
//! **Cost:** one walk. Only a module that has claims pays for a call graph and a second trace.
//!
//! **Upstream** refuses every free that is not marked `bufferization.manual_deallocation`, and every op with regions
//! that it does not know. It overlooks stores, and frees in callees that are so marked.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Facts, Handling, Kind, Kinds, Origins, inner_regions, is_call, may_run_later};
use tenbuf_dialect_bufferization::{Dealloc, MANUAL_DEALLOCATION};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Branch, Function, TaskRole};
use tenbuf_ir::{CallGraph, Diagnostic, Ir, Op, Result, Symbols, Value, ensure};

use super::containers::Containers;
use super::program_frees::{always_runs_one, sole_allocations};
use super::tasks::{Awaits, free_at_end, handle_outlives, is_last_user};

/// What an op does about the lifetime of `buffer`.
#[derive(Clone, Copy)]
struct Claim {
    op: Op,
    buffer: Value,
    act: Act,
}

#[derive(Clone, Copy, PartialEq)]
enum Act {
    /// It frees it whenever it runs.
    Frees,
    /// It stores it in this container.
    StoresIn(Value),
    /// It, or a region of it, may use it after the op has ended.
    UsesLater,
    /// It calls a function in which this op may free or keep it.
    Unclear(Op),
}

/// The claims of the functions of a module on their arguments.
#[derive(Default)]
pub(super) struct Claims {
    /// None if no function has a claim on anything.
    calls: Option<CallGraph>,
    on_arguments: HashMap<Function, HashMap<usize, Act>>,
    /// An op with a claim on an argument of some function whose address is taken.
    through_address: Option<Op>,
}

impl Claims {
    /// Refuses the ops that deallocation cannot reason about, and summarises `functions`, before any is rewritten.
    pub fn new(ir: &Ir, functions: &[Function], origins: &mut Origins) -> Result<Self> {
        let mut claims = Claims::default();
        let mut has_any = false;
        for &function in functions {
            has_any |= !claims.list(ir, function)?.is_empty();
        }
        if !has_any {
            return Ok(claims);
        }
        claims.calls = Some(CallGraph::new(ir, &Symbols::new(ir)));
        claims.summarize_all(ir, origins)?;
        // The functions that came before one whose address is taken did not know what their indirect calls may do.
        if claims.through_address.is_some() {
            claims.summarize_all(ir, origins)?;
        }
        Ok(claims)
    }

    /// Leaves to `function` the allocations that it frees itself, and refuses its other claims on buffers that are
    /// to be freed. `origins` describe it.
    pub fn respect(&self, ir: &mut Ir, function: Function, origins: &mut Origins) -> Result<()> {
        if self.calls.is_none() {
            return Ok(());
        }
        let mut claims = self.list(ir, function)?;
        disown_freed(ir, origins, &claims)?;
        check_stores(ir, origins, &claims)?;
        settle_tasks(ir, function, origins, &mut claims);
        for claim in claims.iter().filter(|claim| is_ours(origins, claim.buffer)) {
            match claim.act {
                Act::UsesLater => return Err(used_later(ir, claim)),
                Act::Unclear(cause) => {
                    let problem = "passes a buffer whose ownership is unclear: the callee may free or keep it";
                    return Err(refusal(ir, claim, problem).note(cause.loc(ir), "this op may free or keep it"));
                }
                Act::Frees | Act::StoresIn(_) => {}
            }
        }
        Ok(())
    }

    fn summarize_all(&mut self, ir: &Ir, origins: &mut Origins) -> Result<()> {
        let cycles = self.calls.as_ref().map(CallGraph::cycles).unwrap_or_default();
        for cycle in cycles {
            let all = cycle.units.iter().filter_map(|&unit| Function::of(ir, unit));
            let functions: Vec<Function> = all.filter(|function| !function.is_external(ir)).collect();
            let mut cause = None;
            for &function in
                functions.iter().filter(|function| function.inputs(ir).iter().any(|ty| ty.is_buffer_like()))
            {
                cause = cause.or(self.summarize(ir, function, origins)?);
            }
            let Some(cause) = cause else { continue };
            if cycle.is_recursive {
                // Round the cycle, any argument may end up in the place of the one that is claimed.
                for &function in &functions {
                    let arguments = 0..function.inputs(ir).len();
                    self.on_arguments.insert(function, arguments.map(|index| (index, Act::Unclear(cause))).collect());
                }
            }
            if functions.iter().any(|&it| self.calls.as_ref().is_some_and(|calls| calls.is_address_taken(it))) {
                self.through_address = Some(cause);
            }
        }
        Ok(())
    }

    /// Records the claims of `function` on its arguments, and returns an op that makes one.
    fn summarize(&mut self, ir: &Ir, function: Function, origins: &mut Origins) -> Result<Option<Op>> {
        let mut claims = self.list(ir, function)?;
        if claims.is_empty() {
            return Ok(None);
        }
        origins.trace(ir, function, &|_| false);
        drop_awaited(ir, function, origins, &mut claims);
        let entry = function.0.entry(ir, 0);
        let containers = Containers::new(ir, origins);
        let mut acts = HashMap::new();
        let mut cause = None;
        let mut unclear = Vec::new();
        let is_argument = |root: Buffer| origins.kinds(root).has(Kind::Argument);
        for (root, frees) in frees_by_root(origins, &claims).into_iter().filter(|&(root, _)| is_argument(root)) {
            cause = Some(frees[0]);
            if origins.kind(root) == Kind::Argument && always_runs_one(ir, entry, &frees) {
                acts.insert(origins.value(root).position(ir), Act::Frees);
            } else {
                unclear.push((root, frees[0]));
            }
        }
        for claim in &claims {
            let Some(root) = origins.root_of(claim.buffer).filter(|&root| is_argument(root)) else { continue };
            match claim.act {
                Act::Frees => {}
                Act::StoresIn(container) if containers.is_outlived_by(ir, container, root) => {}
                Act::StoresIn(_) | Act::UsesLater => unclear.push((root, claim.op)),
                Act::Unclear(cause) => unclear.push((root, cause)),
            }
        }
        if let Some(&(_, op)) = unclear.first() {
            cause = Some(op);
            let is_claimed = origins.upstream(unclear.iter().map(|&(root, _)| root).collect());
            for argument in origins.buffers().filter(|&it| is_claimed[it] && origins.kind(it) == Kind::Argument) {
                acts.insert(origins.value(argument).position(ir), Act::Unclear(op));
            }
        }
        self.on_arguments.insert(function, acts);
        Ok(cause)
    }

    /// The claims of the ops of `function`, in the order of the text.
    fn list(&self, ir: &Ir, function: Function) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        let mut walk = function.0.walk(ir);
        walk.next();
        while let Some(op) = walk.next() {
            check_described(ir, op)?;
            if inner_regions(ir, op).is_empty() {
                walk.skip_regions();
            } else if may_run_later(ir, op) {
                let used = op.walk(ir).skip(1).flat_map(|inner| inner.operands(ir)).copied();
                let captured = used.filter(|value| value.ty(ir).is_buffer_like() && !op.contains(ir, value.owner(ir)));
                claims.extend(captured.map(|buffer| Claim { op, buffer, act: Act::UsesLater }));
            }
            if op.operand_types(ir).any(|ty| ty.is_buffer_like()) {
                self.add_claims(ir, op, &mut claims)?;
            }
        }
        Ok(claims)
    }

    /// Adds the claims of `op` on its operands.
    fn add_claims(&self, ir: &Ir, op: Op, claims: &mut Vec<Claim>) -> Result<()> {
        if let Some(dealloc) = op.cast::<Dealloc>(ir) {
            let always = dealloc.conditions(ir).iter().all(|condition| condition.constant_bool(ir) == Some(true));
            ensure!(
                ir,
                op,
                always && dealloc.retained(ir).is_empty(),
                help: "this module already frees its buffers; lower it with --bufferization-lower-deallocations",
                "frees conditionally, so the ownership of its buffers is unclear"
            );
            claims.extend(dealloc.memrefs(ir).iter().map(|&buffer| Claim { op, buffer, act: Act::Frees }));
            return Ok(());
        }
        let facts = Facts::of(ir, op);
        let is_call = is_call(ir, op);
        let is_task = op.task_role(ir) == Some(TaskRole::Starts);
        for (position, &buffer) in op.operands(ir).iter().enumerate().filter(|(_, it)| it.ty(ir).is_buffer_like()) {
            let act = match facts.handling(buffer) {
                _ if is_call => self.act_of_call(ir, op, position),
                Handling::Frees => Some(Act::Frees),
                Handling::StoresIn(container) => Some(Act::StoresIn(container)),
                _ if is_task => Some(Act::UsesLater),
                Handling::Hides if handle_outlives(ir, op, buffer) => Some(Act::UsesLater),
                _ => None,
            };
            claims.extend(act.map(|act| Claim { op, buffer, act }));
        }
        Ok(())
    }

    fn act_of_call(&self, ir: &Ir, call: Op, position: usize) -> Option<Act> {
        if !call.has(ir, Trait::Call) {
            return self.through_address.map(Act::Unclear);
        }
        let callee = self.calls.as_ref()?.callee(call)?;
        self.on_arguments.get(&callee)?.get(&position).copied()
    }
}

fn check_described(ir: &Ir, op: Op) -> Result<()> {
    if !op.kind(ir).is_registered() && op.effects(ir).is_none() {
        ensure!(
            ir,
            op,
            !op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.is_buffer_like()),
            help: "describe it with --op-models, link its dialect, or lower it first",
            "ops with unknown memory side effects are not supported"
        );
    }
    ensure!(
        ir,
        op,
        op.successors(ir).is_empty() || op.model::<dyn Branch>(ir).is_some(),
        help: "lower it to `cf` branches first",
        "has successors, but does not say what it passes to them"
    );
    Ok(())
}

/// Whether `buffer` may be an allocation that deallocation would free.
fn is_ours(origins: &Origins, buffer: Value) -> bool {
    const OURS: Kinds = Kinds::of(&[Kind::Heap, Kind::Call, Kind::FlaggedCall]);
    origins.root_of(buffer).is_some_and(|root| origins.kinds(root).meets(OURS))
}

fn frees_by_root(origins: &Origins, claims: &[Claim]) -> BTreeMap<Buffer, Vec<Op>> {
    let mut frees: BTreeMap<Buffer, Vec<Op>> = BTreeMap::new();
    for claim in claims.iter().filter(|claim| claim.act == Act::Frees) {
        if let Some(root) = origins.root_of(claim.buffer) {
            frees.entry(root).or_default().push(claim.op);
        }
    }
    frees
}

fn disown_freed(ir: &Ir, origins: &mut Origins, claims: &[Claim]) -> Result<()> {
    let mut freed = Vec::new();
    for (root, frees) in frees_by_root(origins, claims) {
        let buffer = origins.value(root);
        if !is_ours(origins, buffer) {
            continue;
        }
        let unclear = |reason: &str| {
            let error = frees[0].error(ir, format!("frees a buffer whose ownership is unclear: {reason}"));
            let cure = format!("remove the free, or mark the allocation with `{MANUAL_DEALLOCATION}`");
            error.note(buffer.loc(ir), "the buffer is defined here").help(cure)
        };
        if !buffer.block(ir).is_some_and(|home| always_runs_one(ir, home, &frees)) {
            return Err(unclear("it is freed on some paths only"));
        }
        freed.extend(sole_allocations(ir, origins, root).ok_or_else(|| unclear("it may be one of several buffers"))?);
    }
    origins.disown(ir, &freed);
    Ok(())
}

fn drop_awaited(ir: &Ir, function: Function, origins: &Origins, claims: &mut Vec<Claim>) {
    let awaits = Awaits::of(ir, function);
    let is_awaited = |claim: &Claim| {
        let root = origins.root_of(claim.buffer).filter(|_| claim.act == Act::UsesLater);
        root.is_some_and(|root| awaits.outlasts(ir, origins.value(root), claim.op))
    };
    claims.retain(|claim| !is_awaited(claim));
}

/// Drops the claims of the tasks that are awaited in time, and leaves to a task each allocation that it is the last
/// user of.
fn settle_tasks(ir: &mut Ir, function: Function, origins: &mut Origins, claims: &mut Vec<Claim>) {
    if !claims.iter().any(|claim| claim.act == Act::UsesLater) {
        return;
    }
    let mut claimants: BTreeMap<Buffer, Vec<Op>> = BTreeMap::new();
    for claim in claims.iter() {
        origins.root_of(claim.buffer).into_iter().for_each(|root| claimants.entry(root).or_default().push(claim.op));
    }
    drop_awaited(ir, function, origins, claims);

    let mut handed_over = Vec::new();
    for claim in claims.iter().filter(|claim| claim.act == Act::UsesLater) {
        let Some(root) = origins.root_of(claim.buffer).filter(|&root| origins.kind(root) == Kind::Heap) else {
            continue;
        };
        // Only the first claim on a buffer finds its claimants.
        let is_alone = claimants.remove(&root).is_some_and(|ops| ops.iter().all(|&op| op == claim.op));
        if is_alone && is_last_user(ir, origins.value(root), claim.op) {
            free_at_end(ir, origins.value(root), claim.op);
            handed_over.push(root);
        }
    }
    origins.disown(ir, &handed_over);
}

/// Refuses to free a buffer that could still be loaded from memory afterwards, or is freed by way of a load.
fn check_stores(ir: &Ir, origins: &Origins, claims: &[Claim]) -> Result<()> {
    let is_store = |claim: &&Claim| matches!(claim.act, Act::StoresIn(_));
    let Some(first) = claims.iter().filter(is_store).find(|claim| is_ours(origins, claim.buffer)) else {
        return Ok(());
    };
    let containers = Containers::new(ir, origins);
    let mut checked = HashSet::new();
    for claim in claims {
        let Some(root) = origins.root_of(claim.buffer) else { continue };
        // Once one of ours is in memory, any buffer that is loaded may be it.
        let is_loaded = origins.kinds(root).has(Kind::Unknown);
        match claim.act {
            Act::StoresIn(container) if is_loaded || is_ours(origins, claim.buffer) => {
                let is_new_pair = checked.insert((container, claim.buffer));
                if is_new_pair && !containers.can_hold(ir, container, claim.buffer) {
                    let problem = "stores a buffer where it may be loaded after deallocation has freed it";
                    return Err(refusal(ir, claim, problem).note(container.loc(ir), "this may outlive it"));
                }
            }
            Act::Frees | Act::UsesLater | Act::Unclear(_) if is_loaded => {
                let problem = "stores a buffer whose ownership is then unclear";
                return Err(refusal(ir, first, problem).note(claim.op.loc(ir), "this may free or keep it"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn refusal(ir: &Ir, claim: &Claim, problem: &str) -> Diagnostic {
    let error = claim.op.error(ir, problem).note(claim.buffer.loc(ir), "the buffer is defined here");
    error.help(format!("mark the allocation with `{MANUAL_DEALLOCATION}`, and free it in the program"))
}

fn used_later(ir: &Ir, claim: &Claim) -> Diagnostic {
    let problem = "may do its work at any later time, so nothing says when a buffer that it uses can be freed";
    let error = claim.op.error(ir, problem).note(claim.buffer.loc(ir), "the buffer is defined here");
    error.help(match claim.op.task_role(ir) {
        Some(_) => "await the task, or its group, in the block that allocates the buffer",
        None if claim.op.kind(ir).description().is_some() => {
            "use what it gives only in the block that allocates the buffer"
        }
        None => "describe the op with --op-models, link its dialect, or lower it first",
    })
}
