//! Buffer deallocation: `--buffer-deallocation-pipeline` and the passes that it is made of.
//!
//! Ownership is the duty to free a buffer. Each block frees what it owns and does not hand on; where that is known only
//! at run time, an `i1` travels with the buffer. A function never owns its arguments, and its caller owns its results.
//!
//! Ops take part through their effects and through [`RegionFlow`](tenbuf_ir::interfaces::RegionFlow),
//! [`Branch`](tenbuf_ir::interfaces::Branch) and [`Deallocation`](tenbuf_ir::interfaces::Deallocation).
//!
//! **Upstream:** each pass alone gives MLIR's result. The pipeline frees the same buffers at the same points, but sets
//! the option `direct`, which leaves out the flags and run-time comparisons that the rules of ownership make needless.

mod boundary;
mod clone;
mod direct;
mod existing;
mod flag;
mod liveness;
mod lower;
mod origins;
mod ownership;
mod realloc;
mod simplify;

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use self::boundary::Flagged;
pub(crate) use self::clone::fits_new_buffer;
use self::origins::Origins;

const DYNAMIC_OWNERSHIP: OptionDef = OptionDef::flag(
    "private-function-dynamic-ownership",
    false,
    "Private functions return a flag with each buffer, in place of copying those that they do not own",
);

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

/// The functions under `roots` that have a body, those inside other functions too.
fn functions(ir: &Ir, roots: &[Op]) -> Vec<Function> {
    let all = roots.iter().flat_map(|root| root.walk(ir)).filter_map(|op| Function::of(ir, op));
    all.filter(|function| !function.is_external(ir)).collect()
}

fn deallocate(ir: &mut Ir, roots: &[Op], dynamic_ownership: bool, direct: bool) -> Result<()> {
    let functions = functions(ir, roots);
    let flagged = if dynamic_ownership { Flagged::private_functions(ir, &functions) } else { Flagged::default() };
    let rewrite = if direct { direct::deallocate } else { ownership::deallocate };
    let mut origins = Origins::default();
    for function in functions {
        origins.trace(ir, function, &|call| flagged.contains(call));
        existing::honour(ir, function, &mut origins)?;
        rewrite(ir, function, &origins, flagged.contains(function.0))?;
        if flagged.contains(function.0) {
            boundary::flag_signature(ir, function);
        }
    }
    Ok(())
}

fn pipeline(options: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let dynamic_ownership = options.flag("private-function-dynamic-ownership");
    let ownership = format!("direct=true private-function-dynamic-ownership={dynamic_ownership}");
    let mut pipeline = Pipeline::new();
    for (name, options) in [
        ("expand-realloc", "emit-deallocs=false"),
        ("canonicalize", ""),
        ("ownership-based-buffer-deallocation", &ownership),
        ("bufferization-lower-deallocations", ""),
        ("cse", ""),
        ("canonicalize", ""),
    ] {
        pipeline.push(name, options).map_err(|error| error.to_string())?;
    }
    Ok(Box::new(pipeline))
}

register_pass!(
    PassDef::new("buffer-deallocation-pipeline", "Free every buffer, with `memref.dealloc`", pipeline)
        .with_options(&[DYNAMIC_OWNERSHIP])
);

register_pass!(
    PassDef::new("ownership-based-buffer-deallocation", "Free every buffer, with `bufferization.dealloc`", |options| {
        let (dynamic_ownership, direct) = (options.flag("private-function-dynamic-ownership"), options.flag("direct"));
        pass(move |ir, roots| deallocate(ir, roots, dynamic_ownership, direct))
    })
    .with_options(&[
        DYNAMIC_OWNERSHIP,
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
        functions(ir, roots).into_iter().for_each(|function| simplify::simplify(ir, function, &mut origins));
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
        let emit_deallocs = options.flag("emit-deallocs");
        pass(move |ir, roots| {
            roots.iter().for_each(|&root| realloc::expand(ir, root, emit_deallocs));
            Ok(())
        })
    })
    .with_options(&[OptionDef::flag("emit-deallocs", true, "Free the old buffer when a new one is made")])
);
