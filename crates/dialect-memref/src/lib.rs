//! MLIR's memref dialect for tenbuf.
