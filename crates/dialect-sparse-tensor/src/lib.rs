//! MLIR's `sparse_tensor` dialect: the encoding that makes a tensor sparse, and the ops on such tensors.
//!
//! The ops take part in the in-place analysis. Turning them into buffers is the job of MLIR's sparsifier.

mod bufferize;
mod encoding;
mod ops;

pub use encoding::{Encoding, Format, Level};
pub use ops::*;
