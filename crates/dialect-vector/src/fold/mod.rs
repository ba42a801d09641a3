//! Folds and canonicalization patterns.
//!
//! **Invariant:** the op in the body of a `vector.mask` is never replaced, since its value depends on the mask.

mod masks;
mod transfers;
mod values;
