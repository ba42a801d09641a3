//! MLIR's math dialect for tenbuf: elementary functions of numbers.

mod ops;

pub use ops::*;
