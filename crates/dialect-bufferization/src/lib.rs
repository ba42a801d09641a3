//! MLIR's bufferization dialect for tenbuf.
