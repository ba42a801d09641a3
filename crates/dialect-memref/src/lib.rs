//! MLIR's `memref` dialect: buffers, their allocation, and views of them.
//!
//! Each op has a typed view named as upstream without `Op`, and the common ones have a builder function.
//! [`shape`] holds the rules of slicing and reshaping that tensors share with memrefs.

mod build;
mod flow;
mod layout;
mod ops;
pub mod shape;

pub use build::*;
pub use layout::{collapsed_type, expanded_type, is_cast_compatible, is_surely_collapsible, subview_type};
pub use ops::*;
