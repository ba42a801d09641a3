//! The MLIR-compatible IR under tenbuf: storage, text, verifier, rewriter and op interfaces.
