//! MLIR's func dialect for tenbuf: functions, calls and returns.

mod bufferize;
mod build;
#[cfg(feature = "eval")]
mod eval;
mod ops;

pub use build::*;
pub use ops::*;
