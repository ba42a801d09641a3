//! MLIR's cf dialect for tenbuf: branches between blocks.

mod bufferize;
mod dealloc;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod ops;

pub use ops::*;
