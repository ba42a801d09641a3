//! Why each copy in the output is there, and what removes it.
//!
//! While a pipeline runs, [`log`] keeps a [`Reason`] for every copy that appears. The rewrite says through its
//! trail which decision of the analysis each of its copies stands for, and [`reasons`] puts that in the user's own
//! names. Only the copies that outlive all passes are reported. [`fixes`] then tries flags and [`edits`].
//!
//! **Cost:** none unless [`copies`] runs the pipeline. Then it runs once more for each kind of fix that might apply.

mod edits;
mod fixes;
mod log;
mod reasons;

use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Ir, Result};

pub(crate) use self::fixes::{Fix, pipeline_trial};
pub(crate) use self::log::Found;
pub(crate) use self::reasons::{Kind, Reason};

/// Runs `pipeline` on `ir`, of which `input` is a copy, and returns the copies of the result with their reasons and fixes.
pub(crate) fn copies(
    ir: &mut Ir,
    input: &Ir,
    pipeline: &Pipeline,
    cx: &mut PassContext,
    observer: &mut dyn Observer,
) -> Result<Vec<Found>> {
    let mut copies = log::run(ir, pipeline, cx, Some(observer))?;
    let _span = tracing::info_span!("explain").entered();
    ir.verify()?;
    fixes::suggest(input, pipeline, cx.threads_allowed(), &mut copies);
    Ok(copies)
}
