//! MLIR's tensor dialect for tenbuf.
