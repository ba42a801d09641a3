//! MLIR's scf dialect for tenbuf.
