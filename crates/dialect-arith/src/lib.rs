//! MLIR's arith dialect for tenbuf.
