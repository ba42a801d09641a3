//! MLIR's `vector` dialect: values of a fixed shape, their moves to and from tensors and buffers, and masking.
//!
//! Each op has a typed view named as upstream without `Op`. [`Transfer`] is what the two transfer ops share.

mod attrs;
mod bufferize;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod ops;
mod transfer;
mod unmask;

pub use attrs::*;
pub use ops::*;
pub use transfer::Transfer;
