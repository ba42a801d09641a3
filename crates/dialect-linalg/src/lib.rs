//! MLIR's linalg dialect for tenbuf.
