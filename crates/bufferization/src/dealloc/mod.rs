//! Buffer deallocation: `--buffer-deallocation-pipeline` and the passes that it is made of.
//!
//! Ownership is the duty to free a buffer. Each block frees what it owns and does not hand on; where that is known only
//! at run time, an `i1` travels with the buffer. A function never owns its arguments, and its caller owns its results.
//!
//! [`claims`] first checks what the input itself does about lifetimes. Then [`direct`] or [`ownership`] rewrites each
//! function. `docs/design.md` argues why every buffer is freed once.
//!
//! Ops take part through their effects and through [`RegionFlow`](tenbuf_ir::interfaces::RegionFlow),
//! [`Branch`](tenbuf_ir::interfaces::Branch), [`Deallocation`](tenbuf_ir::interfaces::Deallocation) and
//! [`Allocator`](tenbuf_ir::interfaces::Allocator).
//!
//! **Upstream:** each pass alone gives MLIR's result. The pipeline frees the same buffers at the same points, but sets
//! the option `direct`, which leaves out the flags and run-time comparisons that the rules of ownership make needless.

mod allocators;
mod boundary;
mod claims;
pub(crate) mod clone;
mod containers;
mod direct;
mod distinct;
mod far;
mod flag;
mod liveness;
mod lower;
mod ownership;
mod pass;
mod program_frees;
mod realloc;
mod release;
mod replace;
mod results;
mod shifts;
mod simplify;
mod tasks;

use tenbuf_buffers::Origins;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions};
use tenbuf_ir::{Ir, Op, Result, register_pass};

pub(crate) use self::lower::lower as lower_deallocations;
use self::pass::Deallocate;
pub(crate) use self::pass::{Convention, DeallocationPipeline};
use self::realloc::ExpandRealloc;
pub use self::replace::ReplaceMemoryOps;
pub(crate) use self::results::{Deallocated, free_flagged};

const DYNAMIC_OWNERSHIP: OptionDef = OptionDef::flag(
    "private-function-dynamic-ownership",
    false,
    "Private functions return a flag with each buffer, in place of copying those that they do not own",
);
const DISTINCT_RESULTS: OptionDef =
    OptionDef::flag("distinct-results", false, "Public functions never return one allocation twice");

fn convention(options: &PassOptions) -> Convention {
    Convention {
        dynamic_ownership: options.flag(DYNAMIC_OWNERSHIP.name),
        distinct_results: options.flag(DISTINCT_RESULTS.name),
    }
}

/// A pass that is only a function of the IR and its roots.
struct Rewrite<F>(F);

impl<F: Fn(&mut Ir, &[Op]) -> Result<()> + Send + Sync> Pass for Rewrite<F> {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        self.0(ir, roots)
    }
}

fn pass(run: impl Fn(&mut Ir, &[Op]) -> Result<()> + Send + Sync + 'static) -> Result<Box<dyn Pass>, String> {
    Ok(Box::new(Rewrite(run)))
}

register_pass!(
    PassDef::new(DeallocationPipeline::NAME, "Free every buffer, with `memref.dealloc`", |options| {
        Ok(Box::new(DeallocationPipeline::new(convention(options))?))
    })
    .with_options(&[DYNAMIC_OWNERSHIP, DISTINCT_RESULTS])
);

register_pass!(
    PassDef::new("ownership-based-buffer-deallocation", "Free every buffer, with `bufferization.dealloc`", |options| {
        Ok(Box::new(Deallocate { convention: convention(options), direct: options.flag("direct") }))
    })
    .with_options(&[
        DYNAMIC_OWNERSHIP,
        DISTINCT_RESULTS,
        OptionDef::flag(
            "direct",
            false,
            "Write `memref.dealloc` at once, with only the flags and checks that are needed"
        ),
    ])
);

register_pass!(PassDef::new(
    "buffer-deallocation-simplification",
    "Take from each `bufferization.dealloc` what is known at compile time",
    |_| pass(|ir, roots| {
        let mut origins = Origins::default();
        tenbuf_ir::rewrite::fold(ir, roots);
        for function in Function::definitions(ir, roots) {
            simplify::simplify(ir, function, &mut origins);
        }
        tenbuf_ir::rewrite::fold(ir, roots);
        Ok(())
    })
));

register_pass!(PassDef::new(
    "bufferization-lower-deallocations",
    "Lower `bufferization.dealloc` to `memref.dealloc`",
    |_| pass(lower::lower)
));

register_pass!(PassDef::new(
    "convert-bufferization-to-memref",
    "Lower `bufferization.clone` and `bufferization.dealloc` to the memref dialect",
    |_| pass(|ir, roots| {
        roots.iter().try_for_each(|&root| clone::lower(ir, root))?;
        lower::lower(ir, roots)
    })
));

register_pass!(
    PassDef::new("expand-realloc", "Expand `memref.realloc` into an allocation and a copy", |options| {
        Ok(Box::new(ExpandRealloc {
            emit_deallocs: options.flag("emit-deallocs"),
            adopt_frees: options.flag("adopt-frees"),
        }))
    })
    .with_options(&[
        OptionDef::flag("emit-deallocs", true, "Free the old buffer when a new one is made"),
        OptionDef::flag(
            "adopt-frees",
            false,
            "Remove the frees of reallocated buffers, for deallocation to place anew"
        ),
    ])
);
