//! What lets a computation be arranged to need less memory: ops that run in slices, and ops that take in a producer.

use smallvec::SmallVec;

use crate::{Builder, Ir, Op, Type, Use, Value, Window};

/// A way to cut an op into equal slices, each of which needs only one slice of some of its tensors.
///
/// Slice `i` of `n` is, of each tensor that is cut, the `i`-th `n`-th of one dimension. That dimension is static.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axis {
    /// For each operand, the dimension in which it is cut. Every slice needs all of an operand that has none.
    pub operands: SmallVec<[Option<usize>; 4]>,
    /// The same for each result. All have one, or none has: each slice then goes on from the destinations that the slice
    /// before it has left, and after the last they hold exactly what the op gives.
    pub results: SmallVec<[Option<usize>; 2]>,
    /// The number of slices must divide this.
    pub parts: u64,
    /// What the op's model knows it by.
    pub id: usize,
}

impl Axis {
    /// An axis with these fields.
    pub fn new(
        operands: impl IntoIterator<Item = Option<usize>>,
        results: impl IntoIterator<Item = Option<usize>>,
        parts: u64,
        id: usize,
    ) -> Self {
        Axis { operands: operands.into_iter().collect(), results: results.into_iter().collect(), parts, id }
    }

    /// Whether each slice goes on from the results of the one before.
    pub fn accumulates(&self) -> bool {
        self.results.iter().all(Option::is_none)
    }
}

/// An op without effects that can run in slices, with the same results bit for bit.
pub trait Slicing: Sync {
    /// The ways to cut `op`.
    fn axes(&self, ir: &Ir, op: Op) -> Vec<Axis>;

    /// Makes `op` compute the slice with the number `index`. Its operands and its result types are those of a slice already.
    fn narrow(&self, ir: &mut Ir, op: Op, axis: &Axis, index: Value);
}

crate::interface!(Slicing);

/// An op that can compute the elements of an operand where it needs them, in place of the op that makes the operand.
pub trait Fusion: Sync {
    /// Whether it can for `operand`, with the same results bit for bit, and with no element computed twice.
    fn can_fuse(&self, ir: &Ir, operand: Use) -> bool;

    /// Makes it do so. The op keeps its results, and no longer uses that tensor.
    fn fuse(&self, ir: &mut Ir, operand: Use);
}

crate::interface!(Fusion);

/// Builds the ops that take a part of a tensor, and put one in.
pub trait SliceBuilder: Sync {
    /// `window` of `whole`, as a value of type `ty`.
    fn extract(&self, b: &mut Builder, whole: Value, window: &Window, ty: Type) -> Value;

    /// `whole` with `part` in `window`.
    fn insert(&self, b: &mut Builder, part: Value, whole: Value, window: &Window) -> Value;
}
