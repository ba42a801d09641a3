//! MLIR's `ml_program` dialect: the globals and functions of a machine-learning program.

mod bufferize;
#[cfg(feature = "eval")]
mod eval;
mod functions;
mod globals;
mod stores;

pub use functions::*;
pub use globals::*;
