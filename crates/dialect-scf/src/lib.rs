//! MLIR's scf dialect for tenbuf: loops and branches with regions.

mod bufferize;
mod build;
mod flow;
mod fold;
mod ops;

pub use build::*;
pub use ops::*;
