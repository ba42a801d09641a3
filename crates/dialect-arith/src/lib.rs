//! MLIR's arith dialect for tenbuf: constants, and integer and float arithmetic.

mod attrs;
mod bufferize;
mod build;
mod dealloc;
#[cfg(feature = "eval")]
mod eval;
mod fold;
mod ops;

pub use attrs::*;
pub use build::*;
pub use fold::negated;
pub use ops::*;
