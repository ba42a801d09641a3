//! The passes that go with bufferization: they move, replace and remove allocations, and change how functions return
//! buffers.
//!
//! **Upstream:** each has MLIR's name, options and results, but leaves alone what MLIR's would break. The head of each
//! file says what that is.

mod accesses;
mod empty_tensors;
mod equivalent_results;
mod hoist;
mod liveness;
pub(crate) mod out_params;
mod self_copies;
pub(crate) mod signatures;
mod stack;
mod staging;

use tenbuf_buffers::{Calls, Lifetimes};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef};
use tenbuf_ir::{Ir, Op, Result, register_pass};

pub(crate) use self::hoist::{hoist_with_free, outside_loops};
pub(crate) use self::liveness::free_early;

/// A pass that rewrites each function by its lifetimes, and counts its changes under this name.
struct PerFunction<F>(&'static str, F);

impl<F: Fn(&mut Ir, &Lifetimes) -> u64 + Send + Sync> Pass for PerFunction<F> {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        for function in Function::definitions(ir, roots) {
            lifetimes.trace(ir, function, &calls);
            cx.count(self.0, self.1(ir, &lifetimes));
        }
        Ok(())
    }
}

register_pass!(
    PassDef::new("eliminate-empty-tensors", "Compute tensors in the destinations they are copied to", |options| {
        Ok(Box::new(empty_tensors::Eliminate { only_into_buffers: options.flag("only-into-buffers") }))
    })
    .with_options(&[OptionDef::flag("only-into-buffers", false, "Leave the insertions into tensors as they are")])
);

register_pass!(PassDef::new("empty-tensor-to-alloc-tensor", "Give each empty tensor an allocation", |_| {
    Ok(Box::new(empty_tensors::ToAllocTensor))
}));

register_pass!(PassDef::new("remove-self-copies", "Remove copies between two views of the same elements", |_| {
    Ok(Box::new(self_copies::RemoveSelfCopies))
}));

register_pass!(PassDef::new("remove-staging-buffers", "Work on outside memory itself, not on a private copy", |_| {
    Ok(Box::new(staging::RemoveStagingBuffers))
}));

register_pass!(PassDef::new("buffer-hoisting", "Move allocations up to where all their aliases are dominated", |_| {
    Ok(Box::new(PerFunction("hoisted", hoist::to_dominators)))
}));

register_pass!(PassDef::new("buffer-loop-hoisting", "Move allocations out of sequential loops", |_| {
    Ok(Box::new(PerFunction("hoisted", hoist::out_of_loops)))
}));

register_pass!(PassDef::new("optimize-allocation-liveness", "Free each buffer right after its last use", |_| {
    Ok(Box::new(PerFunction("moved", liveness::shorten)))
}));

register_pass!(
    PassDef::new("promote-buffers-to-stack", "Put small buffers on the stack", |options| {
        let limits = stack::Limits {
            bytes: options.unsigned("max-alloc-size-in-bytes"),
            rank: options.unsigned("max-rank-of-allocated-memref"),
        };
        Ok(Box::new(PerFunction("promoted", move |ir: &mut Ir, it: &Lifetimes| stack::promote(ir, it, limits))))
    })
    .with_options(&[
        OptionDef::unsigned("max-alloc-size-in-bytes", 1024, "The largest static buffer to promote"),
        OptionDef::unsigned("max-rank-of-allocated-memref", 1, "The highest rank of a buffer sized by `memref.rank`"),
    ])
);

register_pass!(
    PassDef::new("drop-equivalent-buffer-results", "Drop the results of private functions that are arguments", |it| {
        Ok(Box::new(equivalent_results::DropEquivalentResults { modify_public: it.flag("modify-public-functions") }))
    })
    .with_options(&[OptionDef::flag("modify-public-functions", false, "Change public functions too")])
    .anchored_on("builtin.module")
);

register_pass!(
    PassDef::new("buffer-results-to-out-params", "Turn memref results into arguments", |options| {
        Ok(Box::new(out_params::OutParams {
            add_result_attr: options.flag("add-result-attr"),
            hoist_static: options.flag("hoist-static-allocs"),
            hoist_dynamic: options.flag("hoist-dynamic-allocs"),
            through_reshapes: true,
            modify_public: options.flag("modify-public-functions"),
        }))
    })
    .with_options(&[
        OptionDef::flag("add-result-attr", false, "Mark the new arguments with `bufferize.result`"),
        OptionDef::flag("hoist-static-allocs", false, "Use the argument in place of a returned static allocation"),
        OptionDef::flag(
            "hoist-dynamic-allocs",
            false,
            "Likewise for a dynamic one whose sizes follow from the arguments"
        ),
        OptionDef::flag("modify-public-functions", false, "Change public functions too"),
    ])
    .anchored_on("builtin.module")
);
