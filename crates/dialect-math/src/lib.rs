//! MLIR's math dialect for tenbuf.
