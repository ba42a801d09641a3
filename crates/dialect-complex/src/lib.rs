//! MLIR's `complex` dialect: arithmetic on complex numbers.

mod number;
mod ops;

pub use ops::*;
