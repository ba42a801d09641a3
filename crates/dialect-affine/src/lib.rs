//! MLIR's affine dialect for tenbuf.
