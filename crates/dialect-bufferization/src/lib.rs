//! MLIR's `bufferization` dialect: the ops at the border between tensors and buffers, conditional
//! deallocation, and the `bufferization.*` attributes.

mod attrs;
mod bufferize;
mod build;
mod fold;
mod ops;

pub use attrs::*;
pub use build::*;
pub use ops::*;
