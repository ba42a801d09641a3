//! The text of ops, regions and whole modules, on top of the types and attributes of [`text`](crate::text).

mod bindings;
mod function;
mod names;
mod parse_op;
mod parse_parts;
mod print_op;
mod print_parts;
mod scope;

pub use names::ValueNames;
pub use parse_op::{OpParser, ParseOptions};
pub use parse_parts::Argument;
pub use print_op::{OpPrinter, RegionStyle};
pub use scope::Operand;

/// The attribute that holds the `<{..}>` of an op that nobody declares. No text can spell this name.
const PROPERTIES: &str = "";
