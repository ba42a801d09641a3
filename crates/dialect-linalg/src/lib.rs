//! MLIR's `linalg` dialect: loop nests over whole tensors or buffers.
//!
//! [`Structured`] is the one view of `linalg.generic` and of every named op that abbreviates one.
//!
//! **Upstream:** a named op stores no region here. Its payload follows from its kind and element types, and is
//! built only on request, by [`OpKind::expand`](tenbuf_ir::OpKind::expand).

// Payloads are made of these dialects' ops.
use {tenbuf_dialect_arith as _, tenbuf_dialect_complex as _, tenbuf_dialect_math as _};

mod attrs;
mod bufferize;
mod build;
#[cfg(feature = "eval")]
mod eval;
mod flow;
mod fold;
mod fusion;
mod given_body;
mod nest;
mod ops;
mod payload;
mod slicing;
mod structured;
mod tensor_passes;
mod verify;

pub use attrs::{BinaryFn, ElementwiseKind, IteratorType, TernaryFn, TypeFn, UnaryFn, WinogradConv2DFmr};
pub use build::{copy, fill, generic, index, map, yield_values};
pub use ops::*;
pub use structured::Structured;
