//! One-Shot Bufferize, buffer deallocation and memory planning, in near-linear time.
//!
//! Linking this crate registers its passes. It knows the ops of its input only through the interfaces of
//! [`tenbuf_ir`], so an op of any dialect gets all that the built-in ones get.

mod analysis;
mod budget;
mod dealloc;
mod deploy;
mod explain;
mod exposure;
mod footprint;
mod layouts;
mod names;
mod one_shot;
mod optimize;
mod pipeline;
mod plan;
mod random;
mod report;
mod rewrite;
mod sizes;
mod stops;
mod tensor_passes;

pub use analysis::{Cause, Decisions, PlannedCopy, analyze};
pub use dealloc::ReplaceMemoryOps;
pub use deploy::c_header;
pub use names::origin;
pub use one_shot::{OneShotBufferize, bufferize};
pub use pipeline::{BufferizationPipeline, PipelineOptions};
pub use report::{Report, ReportOptions, explain, explain_with};
pub use tensor_passes::Donation;
