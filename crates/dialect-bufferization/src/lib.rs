//! MLIR's `bufferization` dialect: the ops at the border between tensors and buffers, conditional
//! deallocation, and the `bufferization.*` attributes.

mod attrs;
mod bufferize;
mod build;
#[cfg(feature = "eval")]
mod eval;
mod fold;
mod ops;
mod tensor_passes;

pub use attrs::*;
pub use build::*;
pub use ops::*;
pub use tenbuf_ir::interfaces::{
    Decomposition, EmptyTensor, Indexing, Insertion, Rearrangement, TensorBuilder, Tensors, Uniform,
};
