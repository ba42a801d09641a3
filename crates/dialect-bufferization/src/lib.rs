//! MLIR's `bufferization` dialect: the ops at the border between tensors and buffers, conditional
//! deallocation, and the `bufferization.*` attributes.

mod attrs;
mod build;
mod ops;

pub use attrs::*;
pub use build::*;
pub use ops::*;
