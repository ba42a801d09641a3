//! MLIR's math dialect for tenbuf: elementary functions of numbers.

#[cfg(feature = "eval")]
mod eval;
mod ops;

pub use ops::*;
