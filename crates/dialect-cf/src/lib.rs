//! MLIR's cf dialect for tenbuf.
