//! MLIR's `index` dialect: arithmetic on the target's index type.

#[cfg(feature = "eval")]
mod eval;
mod ops;

pub use ops::*;
