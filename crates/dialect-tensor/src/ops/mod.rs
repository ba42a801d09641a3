//! The ops: their fields, syntax and verifiers.

mod elements;
mod shapes;
mod slices;

pub use elements::*;
pub use shapes::*;
pub use slices::*;
