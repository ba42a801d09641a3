//! MLIR's complex dialect for tenbuf.
