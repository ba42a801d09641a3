//! MLIR's scf dialect for tenbuf: loops and branches with regions.

mod bufferize;
mod build;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod ops;
mod sequence;

pub use build::*;
pub use ops::*;
