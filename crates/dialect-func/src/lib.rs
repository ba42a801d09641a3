//! MLIR's func dialect for tenbuf.
