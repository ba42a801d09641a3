//! MLIR's sparse_tensor dialect for tenbuf.
