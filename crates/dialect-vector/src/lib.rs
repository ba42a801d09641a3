//! MLIR's vector dialect for tenbuf.
