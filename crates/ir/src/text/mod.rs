//! The text of tokens, types and attributes. That of ops is built on it: see [`OpParser`](crate::decl::OpParser).

mod cursor;
mod float;
mod parse_affine;
mod parse_attr;
mod parse_dense;
mod parse_dialect;
mod parse_location;
mod parse_type;
mod print_affine;
mod print_attr;
mod print_type;
mod printer;
mod resources;

pub use cursor::Parser;
pub use printer::{PrintOptions, Printer, Text};
pub use resources::Resources;
