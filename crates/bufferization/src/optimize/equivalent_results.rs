//! `--drop-equivalent-buffer-results`.
//!
//! **Upstream** also changes a function whose address is taken, which leaves the module invalid. It visits functions
//! in the order of the text, so it keeps a result that is an argument only by way of a later function.

use hashbrown::HashMap;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Builder, Ir, Op, Result, Value};

use super::signatures::{Callable, callables, select_call_results};

pub(super) struct DropEquivalentResults {
    pub modify_public: bool,
}

impl Pass for DropEquivalentResults {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let (mut changes, mut stale) = (Vec::new(), HashMap::new());
        for callable in callables(ir, roots) {
            update_calls(ir, callable.function.0, &mut stale, &changes);
            if self.modify_public || !callable.function.is_public(ir) {
                let change = drop_results(ir, &callable);
                cx.count("dropped", change.dropped.len() as u64);
                stale.extend(
                    callable.calls.iter().filter(|_| !change.dropped.is_empty()).map(|&it| (it, changes.len())),
                );
                changes.push(change);
            }
        }
        let root = ir.root();
        update_calls(ir, root, &mut stale, &changes);
        Ok(())
    }
}

/// The results that a function keeps, and those that it drops, each with the argument that it is.
struct Change {
    kept: Vec<usize>,
    dropped: Vec<(usize, usize)>,
}

/// Applies to each `stale` call under `root` its change. They go in the order of the text, so that the uses along a
/// chain of calls move once, and not once for each call.
fn update_calls(ir: &mut Ir, root: Op, stale: &mut HashMap<Op, usize>, changes: &[Change]) {
    if stale.is_empty() {
        return;
    }
    let calls = root.walk(ir).filter(|op| op.has(ir, Trait::Call));
    for (call, change) in calls.filter_map(|op| Some((op, &changes[stale.remove(&op)?]))).collect::<Vec<_>>() {
        let b = &mut Builder::after(ir, call);
        for &(index, argument) in &change.dropped {
            let (result, operand) = (call.result(b, index), call.operand(b, argument));
            let ty = result.ty(b);
            let replacement = memref::cast(b, operand, ty);
            b.replace_uses(result, replacement);
        }
        select_call_results(ir, call, &change.kept);
    }
}

/// `value` without the casts that made it. `known` keeps a chain of casts from being walked twice.
fn uncast(ir: &Ir, mut value: Value, known: &mut HashMap<Value, Value>) -> Value {
    let mut path = Vec::new();
    while let Some(cast) = value.defined_by::<memref::Cast>(ir).filter(|_| !known.contains_key(&value)) {
        known.insert(value, value);
        path.push(std::mem::replace(&mut value, cast.source(ir)));
    }
    let source = known.get(&value).copied().unwrap_or(value);
    known.extend(path.into_iter().map(|cast| (cast, source)));
    source
}

fn drop_results(ir: &mut Ir, callable: &Callable) -> Change {
    let (function, mut known) = (callable.function, HashMap::new());
    let (exits, entry): (Vec<Op>, _) = (function.returns(ir).collect(), function.body(ir).entry(ir));
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for (index, &ty) in function.outputs(ir).iter().enumerate() {
        let mut returned = exits.iter().map(|exit| uncast(ir, exit.operand(ir, index), &mut known));
        let argument = returned.next().filter(|first| first.is_argument(ir) && first.block(ir) == entry);
        match argument.filter(|&first| returned.all(|other| other == first)) {
            Some(argument) if argument.ty(ir) == ty || memref::is_cast_compatible(argument.ty(ir), ty) => {
                dropped.push((index, argument.position(ir)));
            }
            _ => kept.push(index),
        }
    }
    if !dropped.is_empty() {
        function.record_moves(ir, &dropped);
        callable.select_own_results(ir, &kept);
    }
    Change { kept, dropped }
}
