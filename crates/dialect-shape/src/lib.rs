//! MLIR's `shape` dialect: computing with shapes, and regions that run under constraints on them.

mod bufferize;
mod constraints;
#[cfg(feature = "eval")]
mod eval;
mod library;
mod ops;
mod reduce;
mod types;

pub use constraints::*;
pub use library::*;
pub use ops::*;
pub use reduce::*;
pub use types::{is_extent_tensor, shape_type, size_type, value_shape_type, witness_type};
