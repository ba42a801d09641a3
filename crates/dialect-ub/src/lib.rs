//! MLIR's ub dialect for tenbuf.
