//! MLIR's func dialect for tenbuf: functions, calls and returns.

mod bufferize;
mod build;
mod ops;

pub use build::*;
pub use ops::*;
