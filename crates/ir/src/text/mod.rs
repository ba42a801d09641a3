//! Reading and writing the text of types and attributes, as `mlir-opt` spells them.

mod aliases;
mod decimal;
mod lexer;
pub(crate) mod names;
mod opaque;
mod parse_affine;
mod parse_attr;
pub(crate) mod parse_dense;
mod parse_dialect;
mod parse_location;
mod parse_number;
mod parse_type;
mod parser;
mod print_affine;
mod print_attr;
mod print_dense;
mod print_type;
mod printer;
pub(crate) mod resources;
mod rope;

pub use parser::Parser;
pub use printer::{PrintOptions, Printer};
pub use resources::Resources;
pub use rope::Text;
