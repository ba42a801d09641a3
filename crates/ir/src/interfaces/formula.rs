//! Arithmetic on indices that is written as an affine map.

use crate::{AffineMap, Ir, Op};

/// An op whose one result is the least or the greatest of the results of a map, applied to all its operands.
pub trait IndexFormula: Sync {
    /// The map.
    fn map(&self, ir: &Ir, op: Op) -> AffineMap;

    /// Whether it takes the greatest.
    fn takes_greatest(&self, ir: &Ir, op: Op) -> bool;
}

crate::interface!(IndexFormula);
