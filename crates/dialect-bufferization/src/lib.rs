//! MLIR's `bufferization` dialect: the ops at the border between tensors and buffers, conditional
//! deallocation, and the `bufferization.*` attributes.

mod attrs;
mod bufferize;
mod build;
mod economy;
#[cfg(feature = "eval")]
mod eval;
mod fold;
mod interfaces;
mod ops;

pub use attrs::*;
pub use build::*;
pub use economy::{Decomposition, Indexing, Rearrangement, TensorBuilder, Tensors, Uniform};
pub use interfaces::{EmptyTensor, Insertion};
pub use ops::*;
