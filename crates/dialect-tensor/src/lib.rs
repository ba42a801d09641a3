//! MLIR's `tensor` dialect: making, slicing and reshaping tensors, and how each of its ops bufferizes.
//!
//! Each op has a typed view named as upstream without `Op`, and the common ones have a builder function.

mod bufferize;
mod build;
mod element_region;
#[cfg(feature = "eval")]
mod eval;
mod fold;
mod ops;
mod tensor_passes;

pub use build::*;
pub use ops::*;
