//! Why each copy in the output is there, and what removes it.
//!
//! While a pipeline runs, [`log`] keeps a [`Reason`] for every copy that appears. The rewrite says through its
//! [`trail`] which decision of the analysis each of its copies stands for, and [`reasons`] puts that in the names of the
//! [`text`]. Only the copies that outlive all passes are reported. [`fixes`] then tries flags and [`edits`].
//!
//! **Cost:** none unless [`explain`] runs the pipeline. Then it runs once more for each kind of fix that might apply.

mod edits;
mod fixes;
mod log;
mod reasons;
mod text;
mod trail;

use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Ir, Result};

pub(crate) use self::fixes::Fix;
pub(crate) use self::log::{Found, SharedLog};
pub(crate) use self::reasons::{Kind, Reason, labels};
pub use self::text::origin;
pub(crate) use self::text::{CALLER, name, result_name, token};
pub(crate) use self::trail::Trail;
use crate::report::Report;

/// Runs `pipeline` on `ir`, as [`Pipeline::apply_observed`] does, and describes the buffers and copies of the result.
///
/// To test the fixes that it suggests, it also runs variants of the pipeline on copies of the input, unobserved.
pub fn explain(ir: &mut Ir, pipeline: &Pipeline, cx: &mut PassContext, observer: &mut dyn Observer) -> Result<Report> {
    let input = ir.clone();
    let mut copies = log::run(ir, pipeline, cx, Some(observer))?;
    let _span = tracing::info_span!("explain").entered();
    ir.verify()?;
    fixes::suggest(&input, &pipeline.to_string(), cx.threads_allowed(), &mut copies);
    Ok(Report::new(ir, copies))
}
