//! MLIR's bytecode: versions 0 to 6 are read, and version 6 is written.
//!
//! [`Ir::parse`](crate::Ir::parse) reads a [`Source::from_bytecode`](crate::Source::from_bytecode), and
//! [`Ir::to_bytecode`](crate::Ir::to_bytecode) writes. LLVM's `mlir/docs/BytecodeFormat.md` specifies the format.
//!
//! **Cost:** linear in the ops. Resources stay where they are in the input, and are touched only to be written.

mod codes;
mod cursor;
mod pieces;
mod properties;
mod read_attrs;
mod read_ops;
mod read_types;
mod tables;
mod write_attrs;
mod write_ops;

pub use pieces::Bytecode;
pub(crate) use read_ops::read;

/// Whether `bytes` start as bytecode does.
pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes.starts_with(codes::MAGIC)
}
