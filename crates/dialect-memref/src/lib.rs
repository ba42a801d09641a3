//! MLIR's `memref` dialect: buffers, their allocation, and views of them.
//!
//! Each op has a typed view named as upstream without `Op`, and the common ones have a builder function.
//! [`shape`] and [`simplify`] hold the rules and rewrites that tensors share with memrefs.

mod build;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod layout;
mod ops;
pub mod shape;
pub mod simplify;

pub use build::*;
pub use fold::skip_casts;
pub use layout::{
    collapsed_type, expanded_type, is_cast_compatible, is_layout_as_static, is_sure_cast, is_surely_collapsible,
    subview_type,
};
pub use ops::*;
