//! MLIR's shape dialect for tenbuf.
