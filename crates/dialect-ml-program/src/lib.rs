//! MLIR's ml_program dialect for tenbuf.
