//! What passes may ask of an op without knowing its name. Attach a model with
//! [`register_model!`](crate::register_model); facts that need no code are [`Trait`](crate::decl::Trait)s.

mod allocation;
mod convention;
mod deallocation;
mod effects;
mod flow;
mod fold;
mod formula;
mod function;
mod restructure;
mod tasks;
mod tensors;
mod window;

pub use allocation::Allocator;
pub use convention::AddedArgument;
pub use deallocation::Deallocation;
pub use effects::{Effect, EffectKind, Effects};
pub use flow::{Branch, Counter, Edge, RegionFlow};
pub use fold::{ConstantMaker, Fold, Folded, Pattern};
pub use formula::IndexFormula;
pub use function::Function;
pub use restructure::{Axis, Fusion, SliceBuilder, Slicing};
pub use tasks::{TaskOp, TaskRole};
pub use tensors::{Decomposition, EmptyTensor, Indexing, Insertion, Rearrangement, TensorBuilder, Tensors, Uniform};
pub use window::{Mixed, Window};
