//! Passes, their options, and pipelines of them.
//!
//! A [`Pass`] changes the IR. A [`PassDef`] gives it a name and options, and [`register_pass!`](crate::register_pass)
//! makes it known to every [`Pipeline`] and to the command line of every tool that links it.
//!
//! ```
//! use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
//! use tenbuf_ir::{Ir, Op, Result, register_pass};
//!
//! struct CountOps {
//!     weight: u64,
//! }
//!
//! impl Pass for CountOps {
//!     fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
//!         for root in roots {
//!             cx.count("ops", root.children(ir).count() as u64 * self.weight);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fn create(options: &PassOptions) -> Result<Box<dyn Pass>, String> {
//!     Ok(Box::new(CountOps { weight: options.unsigned("weight") }))
//! }
//!
//! const OPTIONS: &[OptionDef] = &[OptionDef::unsigned("weight", 1, "What one op counts for")];
//! register_pass!(PassDef::new("count-ops", "Count the top-level ops", create).with_options(OPTIONS));
//!
//! assert!(Pipeline::parse("builtin.module(count-ops{weight=2})").is_ok());
//! ```
//!
//! **Upstream:** a nested pipeline there runs all its passes on one function before the next. Here each pass runs once,
//! on all the functions: a pass's side tables span the whole arena, so a call per function would be quadratic.

mod context;
mod definition;
mod options;
mod pipeline;
mod syntax;

pub use context::{PassContext, Statistic};
pub use definition::{CreatePass, PassDef, find, passes};
pub use options::{OptionDef, OptionKind, PassOptions};
pub use pipeline::{Observer, Pipeline, PipelineError};

use crate::{Ir, Op, Result};

/// A transformation of the IR, with its options already chosen.
pub trait Pass: Send + Sync {
    /// Transforms everything nested under `roots`: the module, or the ops that a nested pipeline selects.
    ///
    /// There is at least one root, and none contains another. The pass must not erase or replace a root.
    /// After an error the IR may be half rewritten.
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()>;

    /// The passes that this one stands for, if it is only a name for them. They are then timed and printed one by one.
    fn as_pipeline(&self) -> Option<&Pipeline> {
        None
    }

    /// The pass itself, if it wants [`Pipeline::find`] and [`Pipeline::replacing`] to know it by its type.
    fn as_any(&self) -> Option<&dyn std::any::Any> {
        None
    }
}
