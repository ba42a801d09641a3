//! The passes with which `--bufferization-pipeline` removes copies and temporaries, before there are buffers.
//!
//! **Invariant:** each pass keeps the value of every tensor that has contents, and leaves the decision of what may
//! share a buffer to the analysis. A rewrite that turns out not to pay therefore costs a buffer, never a wrong result.
//!
//! That argument fails for a tensor whose buffer the program can see. Such a tensor is [pinned](Usage::is_pinned), and
//! no pass changes where it lies or when it is read.

mod canonicalize;
mod carried_tiles;
mod chain;
mod decompose;
mod destinations;
mod donate;
mod edit;
mod guard;
mod hoist_reads;
mod overwrite;
mod peak;
mod read_through;
mod recompute;
mod separate;
mod stand_in;
mod usage;

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef};
use tenbuf_ir::{Ir, Op, Result, register_pass};

pub use self::donate::Donation;
pub(crate) use self::donate::{MarkDonations, donations, forget_donations};
pub(crate) use self::edit::erase_if_unused;
pub(crate) use self::peak::Goal;
use self::usage::Usage;
use crate::analysis::has_tensors;
use crate::exposure::Exposure;

/// A pass that rewrites each function by how its tensors are used.
struct PerFunction {
    /// What its changes are counted as.
    counter: &'static str,
    /// Whether an op may give it work. A function that has none is not surveyed.
    concerns: fn(&Ir, Op) -> bool,
    run: fn(&mut Ir, &Usage) -> u64,
}

impl Pass for PerFunction {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut usage = None;
        for function in Function::definitions(ir, roots) {
            if function.0.walk(ir).any(|op| (self.concerns)(ir, op)) {
                let usage = usage.get_or_insert_with(|| Usage::new(Exposure::of(ir)));
                usage.survey(ir, function.0);
                cx.count(self.counter, (self.run)(ir, usage));
            }
        }
        Ok(())
    }
}

register_pass!(
    PassDef::new("decompose-tensor-ops", "Write ops that make a tensor as ops that write to an empty one", |options| {
        Ok(Box::new(decompose::Decompose { only_required: options.flag("only-required") }))
    })
    .with_options(&[OptionDef::flag("only-required", false, "Leave the ops that have a buffer form as they are")])
);

register_pass!(PassDef::new(
    "read-through-rearrangements",
    "Read transposes and broadcasts through index maps",
    |_| { Ok(Box::new(PerFunction { counter: "removed", concerns: read_through::concerns, run: read_through::run })) }
));

register_pass!(PassDef::new("use-carried-tiles", "Take a loop's tiles from the tensor that it carries", |_| {
    Ok(Box::new(PerFunction { counter: "redirected", concerns: carried_tiles::concerns, run: carried_tiles::run }))
}));

register_pass!(PassDef::new("recompute-destinations", "Give each writer its own fill or empty tensor", |_| {
    Ok(Box::new(PerFunction { counter: "recomputed", concerns: has_tensors, run: recompute::run }))
}));

register_pass!(PassDef::new("guard-tensor-updates", "Run an update only in the branch that keeps its result", |_| {
    Ok(Box::new(PerFunction { counter: "guarded", concerns: guard::concerns, run: guard::run }))
}));

register_pass!(PassDef::new("hoist-tensor-reads", "Move small reads above the writes that they conflict with", |_| {
    Ok(Box::new(PerFunction { counter: "hoisted", concerns: has_tensors, run: hoist_reads::run }))
}));

register_pass!(PassDef::new("overwrite-dying-inputs", "Let elementwise ops write to an input that dies there", |_| {
    Ok(Box::new(PerFunction { counter: "overwritten", concerns: overwrite::concerns, run: overwrite::run }))
}));

register_pass!(PassDef::new("compute-in-destination", "Compute tensors where they are inserted or carried", |_| {
    Ok(Box::new(PerFunction { counter: "redirected", concerns: destinations::concerns, run: destinations::run }))
}));

register_pass!(PassDef::new(
    "canonicalize-tensor-values",
    "Canonicalize the functions that see no tensor's buffer",
    |_| { Ok(Box::new(canonicalize::CanonicalizeValues)) }
));

register_pass!(PassDef::new(
    "compute-results-apart",
    "Compute public results in new tensors, not in arguments",
    |_| {
        Ok(Box::new(PerFunction {
            counter: "redirected",
            concerns: destinations::writes_argument,
            run: destinations::results_apart,
        }))
    }
));

pub(crate) const DONATE_MARKED: OptionDef =
    OptionDef::flag("donate-marked", false, "Leave results in the arguments that JAX has marked as donated");
pub(crate) const DONATE: OptionDef =
    OptionDef::list("donate", "Leave these results in these arguments: ARGUMENT:RESULT or FUNCTION:ARGUMENT:RESULT");
pub(crate) const PRESERVE_ARGUMENTS: OptionDef =
    OptionDef::flag("preserve-arguments", false, "Write to no argument of a public function that is not donated");

register_pass!(
    PassDef::new(
        MarkDonations::NAME,
        "Mark the arguments that are to hold results, or to stay as they are",
        |options| { Ok(Box::new(MarkDonations::new(options)?)) }
    )
    .with_options(&[
        DONATE_MARKED,
        DONATE,
        OptionDef::flag("donate-updated", false, "Donate an argument to the result that is an update of it"),
        PRESERVE_ARGUMENTS,
    ])
    .anchored_on("builtin.module")
);

register_pass!(PassDef::new("compute-in-donated", "Compute results in the arguments that are marked for them", |_| {
    let (concerns, run) = (destinations::returns_to_donor, destinations::compute_in_donated);
    Ok(Box::new(PerFunction { counter: "redirected", concerns, run }))
}));

register_pass!(PassDef::new(
    "separate-reshapes",
    "Give an op that writes to a reshaped tensor a buffer of its own",
    |_| { Ok(Box::new(PerFunction { counter: "separated", concerns: has_tensors, run: separate::run })) }
));
