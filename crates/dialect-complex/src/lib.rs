//! MLIR's `complex` dialect: arithmetic on complex numbers.

#[cfg(feature = "eval")]
mod eval;
mod number;
mod ops;

pub use ops::*;
