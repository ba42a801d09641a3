//! Simplifications that know ops only through their interfaces: `--canonicalize` and `--cse`.

mod cse;
mod greedy;
mod regions;

pub use cse::{cse, cse_except};
pub use greedy::{canonicalize, fold};

use crate::pass::{OptionDef, Pass, PassContext, PassDef};
use crate::{Ir, Op, Result, register_pass};

struct Canonicalize(greedy::Settings);

impl Pass for Canonicalize {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        greedy::run(ir, roots, self.0)
    }
}

const OPTIONS: &[OptionDef] = &[
    OptionDef::choice(
        "region-simplify",
        "normal",
        &["disabled", "normal", "aggressive"],
        "Remove dead blocks and block arguments",
    ),
    OptionDef::flag("top-down", true, "Visit ops from the first rather than from the last"),
    OptionDef::flag("test-convergence", false, "Fail if the rewrites do not come to an end"),
    OptionDef::integer("max-iterations", 10, "How often to alternate between ops and regions; -1 for no limit"),
    OptionDef::integer("max-num-rewrites", -1, "How many rewrites one iteration may make; -1 for no limit"),
];

register_pass!(
    PassDef::new("canonicalize", "Fold constants and casts, and remove dead code", |options| {
        Ok(Box::new(Canonicalize(greedy::Settings {
            patterns: true,
            simplify_regions: options.text("region-simplify") != "disabled",
            top_down: options.flag("top-down"),
            must_converge: options.flag("test-convergence"),
            iterations: options.integer("max-iterations").try_into().unwrap_or(usize::MAX),
            rewrites: options.integer("max-num-rewrites").try_into().ok(),
        })))
    })
    .with_options(OPTIONS)
);

struct Cse;

impl Pass for Cse {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        cse(ir, roots);
        Ok(())
    }
}

register_pass!(PassDef::new("cse", "Remove ops that repeat an earlier one", |_| Ok(Box::new(Cse))));
