//! MLIR's index dialect for tenbuf.
