//! The error of the one-call API.

use std::fmt;
use std::sync::Arc;

use tenbuf_ir::pass::PipelineError;
use tenbuf_ir::{Diagnostic, Source};

use crate::Message;

/// A fault in the input or the pipeline. It displays as `tenbuf-opt` would print it, with the source line.
pub struct Error(Cause);

enum Cause {
    Pipeline(PipelineError),
    Located(Diagnostic, Arc<Source>),
}

impl Error {
    /// Pairs a diagnostic with the text that its locations point into.
    pub fn located(diagnostic: Diagnostic, source: &Arc<Source>) -> Self {
        Self(Cause::Located(diagnostic, source.clone()))
    }

    /// The message, location and notes, unless the fault is in the pipeline.
    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match &self.0 {
            Cause::Located(diagnostic, _) => Some(diagnostic),
            Cause::Pipeline(_) => None,
        }
    }
}

impl From<PipelineError> for Error {
    fn from(error: PipelineError) -> Self {
        Self(Cause::Pipeline(error))
    }
}

impl From<&Error> for Message {
    fn from(error: &Error) -> Self {
        match &error.0 {
            Cause::Pipeline(error) => Message::error(error.to_string()),
            Cause::Located(diagnostic, source) => Message::new(diagnostic, source, None),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Pipeline(error) => error.fmt(f),
            Cause::Located(diagnostic, source) => f.write_str(diagnostic.render(source).trim_end()),
        }
    }
}

/// The same as `Display`, so that `unwrap` and a `?` in `main` show the message rather than the whole input.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
