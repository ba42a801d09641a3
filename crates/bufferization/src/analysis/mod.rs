//! Which tensor operands can use their own buffers, and which need a copy.
//!
//! **Invariant:** no in-place write happens while another value that may share the buffer is live, unless an
//! [exemption] shows that the write spares the part that is live. `docs/design.md` argues why that is enough.
//!
//! Each function is analysed in four steps:
//!
//! 1. [`gather`] numbers the ops, and asks the models for their facts. The result is a [`graph`].
//! 2. [`liveness`] turns the reads of each value into *spans*: the positions at which a write would do harm.
//! 3. [`decide`] takes one operand at a time. It is in place if the alias [`classes`] that this would unite have no
//!    write in a span.
//! 4. [`conclude`] adds the copies that loops need, and records the [`decisions`].
//!
//! [`module`] runs those steps callee first, and gives each function a [`summary`] for its callers.
//!
//! **Cost:** O(n log² n). **Upstream** tests all pairs of reads and writes for each operand, which is cubic.

mod annotate;
mod cause;
mod classes;
mod conclude;
mod decide;
mod decisions;
mod deferred;
mod exchange;
mod exemption;
mod gather;
mod graph;
mod intervals;
mod liveness;
mod loans;
mod module;
mod offsets;
mod order;
mod origin;
mod place;
mod queries;
mod summaries;
mod summary;
mod tiles;

pub(crate) use annotate::Annotations;
pub use cause::Cause;
pub(crate) use cause::{Label, is_parameter, why_read_only};
pub(crate) use decisions::Snapshot;
pub use decisions::{Decisions, PlannedCopy};
pub(crate) use gather::has_tensors;
pub use module::analyze;
pub(crate) use module::{analyze_in_parallel, analyze_with};
