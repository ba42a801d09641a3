//! The `toy` dialect. A program gets its ops by naming this crate: `use toy_dialect as _;`.

#![warn(missing_docs)]

mod abs;
mod bag;
mod foreign;
mod head;
mod later;
mod pool;
mod repeat;
mod rotate;

pub use abs::Abs;
pub use bag::{Add, Address, Discard, Get, NewBag, Pour, bag_type, bin_type};
pub use head::Head;
pub use later::{Done, Later, Redeem, ticket_type};
pub use pool::{Give, Take};
pub use repeat::{Count, Repeat, Yield, count_type};
pub use rotate::{Rotate, ShiftAttr};
