//! MLIR's `index` dialect: arithmetic on the target's index type.

mod ops;

pub use ops::*;
