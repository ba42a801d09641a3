//! Which tensor operands can use their own buffers, and which need a copy.
//!
//! **Invariant:** no in-place write happens while another value that may share the buffer is live, unless the
//! write provably spares the part that is live.
//!
//! Each function is analysed in four steps: [`gather`] numbers the ops and asks the models for their facts,
//! [`liveness`] turns reads into ranges of positions, [`decide`] unites alias classes where [`classes`] finds no
//! write inside a range, and [`plan`] turns the refusals into copies. [`module`] runs that callee first.
//!
//! **Cost:** O(n log² n). **Upstream** tests all pairs of reads and writes for each operand, which is cubic.

mod annotate;
mod calls;
mod classes;
mod decide;
mod exchange;
mod gather;
mod graph;
mod liveness;
mod module;
mod order;
mod origin;
mod place;
mod plan;
mod queries;
mod summary;

pub(crate) use annotate::Annotations;
pub(crate) use gather::has_tensors;
pub use module::analyze;
pub(crate) use module::{analyze_in_parallel, analyze_with};
pub use plan::{Cause, Decisions, PlannedCopy};
