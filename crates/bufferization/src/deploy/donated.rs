//! `--store-donated-results`: each result that is not yet in the argument that is donated to it is copied there, and
//! is then no result.
//!
//! The copies happen as if at once: a result that may lie in an argument that they overwrite is first set aside.

use hashbrown::HashSet;
use tenbuf_buffers::{Calls, Facts, Lifetimes, Source};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Budget, Builder, Ir, Op, Result, Value};

use crate::dealloc::clone::allocate_and_copy;
use crate::optimize::signatures::callables;
use crate::tensor_passes::{donations, forget_donations};

/// How many views are followed back from a result.
const VIEWS: Budget = Budget::new("views of a donated result", 64);

pub(super) struct StoreDonatedResults;

impl Pass for StoreDonatedResults {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        for callable in callables(ir, roots).into_iter().filter(|callable| callable.calls.is_empty()) {
            let function = callable.function;
            let mut pairs = donations(ir, function);
            pairs.retain(|&(argument, _)| function.inputs(ir)[argument].is_memref());
            if pairs.is_empty() {
                continue;
            }
            lifetimes.trace(ir, function, &calls);
            let arguments = function.body(ir).arguments(ir);
            let targets: Vec<(usize, Value)> =
                pairs.iter().map(|&(argument, result)| (result, arguments[argument])).collect();
            for exit in function.returns(ir).collect::<Vec<_>>() {
                cx.count("copied", store(ir, &lifetimes, exit, &targets)?);
            }
            let dropped: HashSet<usize> = pairs.iter().map(|&(_, result)| result).collect();
            let kept: Vec<usize> = (0..function.outputs(ir).len()).filter(|result| !dropped.contains(result)).collect();
            forget_donations(ir, function);
            function.record_moves(ir, &pairs.iter().map(|&(argument, result)| (result, argument)).collect::<Vec<_>>());
            callable.select_own_results(ir, &kept);
        }
        Ok(())
    }
}

/// Copies, before `exit`, each result among `targets` to its argument. Returns how many were not there.
fn store(ir: &mut Ir, lifetimes: &Lifetimes, exit: Op, targets: &[(usize, Value)]) -> Result<u64> {
    let moves: Vec<(usize, Value)> = targets.iter().copied().filter(|&(at, to)| exit.operand(ir, at) != to).collect();
    let overwritten: HashSet<Value> = moves.iter().map(|&(_, target)| target).collect();
    let may_return_overwritten = overwritten.iter().any(|&target| lifetimes.reach(target).returned);
    for slot in exit.slots(ir) {
        let returned = slot.get(ir);
        let views = std::iter::successors(Some(returned), |view| view.view_source(ir));
        let root = views.take(VIEWS.limit()).last().unwrap_or(returned);
        let is_parameter = root.is_argument(ir)
            && root.block(ir).is_some_and(|it| it.is_entry(ir) && it.parent(ir) == exit.parent(ir));
        let is_own = matches!(Facts::of(ir, root.owner(ir)).source(root), Source::Heap | Source::Outside);
        let is_in_danger = if is_parameter { overwritten.contains(&root) } else { may_return_overwritten && !is_own };
        let ty = returned.ty(ir);
        if ty.is_memref() && is_in_danger {
            let saved = allocate_and_copy(&mut Builder::before(ir, exit), returned, ty)?;
            ir.set_operand(slot, saved);
        }
    }
    for &(result, target) in &moves {
        let source = exit.operand(ir, result);
        memref::copy(&mut Builder::before(ir, exit), source, target);
    }
    Ok(moves.len() as u64)
}
