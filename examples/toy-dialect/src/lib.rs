//! The `toy` dialect. A program gets its ops by naming this crate: `use toy_dialect as _;`.

#![warn(missing_docs)]

mod abs;
mod foreign;
mod head;
mod repeat;
mod rotate;

pub use abs::Abs;
pub use head::Head;
pub use repeat::{Count, Repeat, Yield, count_type};
pub use rotate::{Rotate, ShiftAttr};
