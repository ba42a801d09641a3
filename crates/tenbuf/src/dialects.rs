//! The dialect crates, each behind the Cargo feature of its name.
//!
//! Naming a crate here is also what links it: the linker drops a crate that no source names, and its ops with it.

#[cfg(feature = "affine")]
pub use tenbuf_dialect_affine as affine;
#[cfg(feature = "arith")]
pub use tenbuf_dialect_arith as arith;
#[cfg(feature = "async")]
pub use tenbuf_dialect_async as r#async;
#[cfg(feature = "bufferization")]
pub use tenbuf_dialect_bufferization as bufferization;
#[cfg(feature = "cf")]
pub use tenbuf_dialect_cf as cf;
#[cfg(feature = "complex")]
pub use tenbuf_dialect_complex as complex;
#[cfg(feature = "func")]
pub use tenbuf_dialect_func as func;
#[cfg(feature = "index")]
pub use tenbuf_dialect_index as index;
#[cfg(feature = "linalg")]
pub use tenbuf_dialect_linalg as linalg;
#[cfg(feature = "math")]
pub use tenbuf_dialect_math as math;
#[cfg(feature = "memref")]
pub use tenbuf_dialect_memref as memref;
#[cfg(feature = "ml-program")]
pub use tenbuf_dialect_ml_program as ml_program;
#[cfg(feature = "scf")]
pub use tenbuf_dialect_scf as scf;
#[cfg(feature = "shape")]
pub use tenbuf_dialect_shape as shape;
#[cfg(feature = "sparse-tensor")]
pub use tenbuf_dialect_sparse_tensor as sparse_tensor;
#[cfg(feature = "tensor")]
pub use tenbuf_dialect_tensor as tensor;
#[cfg(feature = "ub")]
pub use tenbuf_dialect_ub as ub;
#[cfg(feature = "vector")]
pub use tenbuf_dialect_vector as vector;
