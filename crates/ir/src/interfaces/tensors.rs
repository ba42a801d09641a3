//! What the tensor passes ask of ops, to remove copies before there are buffers.
//!
//! An op needs none of these to be bufferized. Each that it has lets one more pass see through it.

use super::SliceBuilder;
use crate::{AffineMap, Builder, Ir, Mixed, Op, Type, Use, Value};

/// An op whose one result is a tensor with a shape but no contents. Its operands are the dynamic sizes.
pub trait EmptyTensor: Sync {
    /// `tensor`, which has the same sizes at run time, as a value of type `ty`.
    fn cast(&self, b: &mut Builder, tensor: Value, ty: Type) -> Value;
}

crate::interface!(EmptyTensor);

/// An op that copies all of one tensor into a destination, or into a part of it.
pub trait Insertion: Sync {
    /// The operand that is copied, if it could be computed in the destination instead.
    fn source(&self, ir: &Ir, op: Op) -> Option<Use>;

    /// Builds the part of the destination that `op` overwrites, from the op's operands other than its source.
    fn extract(&self, b: &mut Builder, op: Op) -> Value;
}

crate::interface!(Insertion);

/// An op that can be written with others that name their destinations.
pub trait Decomposition: Sync {
    /// Replaces `op`, before which `b` stands, and says whether it did.
    fn decompose(&self, b: &mut Builder, op: Op) -> bool;

    /// Whether the op may have no buffer form as it is.
    fn is_required(&self) -> bool {
        false
    }
}

crate::interface!(Decomposition);

/// An op whose one result has the same value in every element.
pub trait Uniform: Sync {
    /// That value, which has the result's element type.
    fn element(&self, ir: &Ir, op: Op) -> Option<Value>;
}

crate::interface!(Uniform);

/// An op whose one result only rearranges or repeats the elements of an operand.
pub trait Rearrangement: Sync {
    /// That operand, and the map from the indices of an element of the result to those of the operand.
    fn source(&self, ir: &Ir, op: Op) -> Option<(Use, AffineMap)>;

    /// For a reshape: builds `tensor`, which has the type of the result, in the shape of the operand. It
    /// declines if that would need a copy.
    fn undo(&self, _b: &mut Builder, _op: Op, _tensor: Value) -> Option<Value> {
        None
    }
}

crate::interface!(Rearrangement);

/// An op that finds the elements of its operands through affine maps, which can be changed.
pub trait Indexing: Sync {
    /// Whether the op could, as cheaply, read element `map(i)` of `source` for each element `i` of `operand`.
    fn can_read_through(&self, ir: &Ir, operand: Use, source: Value, map: AffineMap) -> bool;

    /// Makes it do so. The op keeps its operand slots and results.
    fn read_through(&self, ir: &mut Ir, operand: Use, source: Value, map: AffineMap);

    /// Whether the op could take the old contents of `destination` as an input, and write all of its result anew.
    fn can_detach(&self, _ir: &Ir, _destination: Use) -> bool {
        false
    }

    /// Makes it do so, with `new`, whose contents it ignores, as the destination. The op keeps its results.
    fn detach(&self, _ir: &mut Ir, _destination: Use, _new: Value) {}

    /// Whether the op writes every element of the buffer `destination`, and reads that buffer only through inputs, each
    /// element just before it writes it.
    fn overwrites(&self, _ir: &Ir, _destination: Use) -> bool {
        false
    }
}

crate::interface!(Indexing);

/// Builds the tensor ops that the passes need. The dialect that has them submits one with `inventory::submit!`.
pub trait TensorBuilder: Sync {
    /// A tensor of type `ty` with these sizes, one for each dimension, and no contents.
    fn empty(&self, b: &mut Builder, ty: Type, sizes: &[Mixed]) -> Value;

    /// The size of `tensor` in `dimension`, from the earliest values that give it.
    fn size(&self, b: &mut Builder, tensor: Value, dimension: usize) -> Mixed;

    /// `dest` with `element` everywhere.
    fn fill(&self, b: &mut Builder, element: Value, dest: Value) -> Value;

    /// Replaces an elementwise op on ranked tensors by a loop nest that applies it to their elements.
    fn map_elements(&self, b: &mut Builder, op: Op);

    /// A number that `size` never exceeds.
    fn upper_bound(&self, ir: &Ir, size: Mixed) -> Option<i64>;

    /// A tensor of the type and sizes of `tensor`, with no contents.
    fn empty_like(&self, b: &mut Builder, tensor: Value) -> Value {
        let ty = tensor.ty(b);
        let sizes: Vec<Mixed> = (0..ty.dims().len()).map(|dimension| self.size(b, tensor, dimension)).collect();
        self.empty(b, ty, &sizes)
    }

    /// The builder of slices, if the dialect has them.
    fn slices(&self) -> Option<&dyn SliceBuilder> {
        None
    }

    /// What orders the builders, if several are linked: the first is used.
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

/// The registration of a [`TensorBuilder`].
pub struct Tensors(pub &'static dyn TensorBuilder);

inventory::collect!(Tensors);

impl Tensors {
    /// The builder, if a dialect that has one is linked.
    pub fn builder() -> Option<&'static dyn TensorBuilder> {
        // The order of registration differs between builds, so it must not decide.
        let linked = inventory::iter::<Tensors>.into_iter().map(|tensors| tensors.0);
        linked.min_by_key(|builder| builder.name())
    }
}
