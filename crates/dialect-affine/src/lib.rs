//! MLIR's `affine` dialect: index arithmetic, loops, conditions and accesses given by affine maps.
//!
//! **Upstream** also verifies that the operands of loops and accesses are valid dimensions and symbols. Nothing here
//! depends on that, so it is not checked; rewrites keep it true where it was.

mod bufferize;
mod build;
mod compose;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod formula;
mod ops;
mod scope;
mod simplify;

pub use build::{apply, max, min};
pub use ops::*;
