//! Types of other dialects that behave as tensors or as buffers do.

use hashbrown::HashMap;
use once_cell::sync::Lazy;

use crate::{Builder, Type, TypeKind, Value};

/// A type whose values never change, and which bufferization turns into a [`BufferLike`] type or a memref.
pub trait TensorLike: Sync {
    /// The type of every buffer for a value of the type `tensor`. It has no layouts to choose from.
    fn buffer_type(&self, tensor: Type) -> Type;
}

/// A type whose values name heap memory. An op makes one with the trait [`Allocates`](crate::decl::Trait::Allocates).
pub trait BufferLike: Sync {
    /// A new buffer of the type and sizes of `model`, with undefined contents.
    fn allocate_like(&self, b: &mut Builder, model: Value) -> Value;

    /// Copies the contents of one buffer to another of its type.
    fn copy(&self, b: &mut Builder, from: Value, to: Value);

    /// Frees the allocation that `buffer` names, or is a view of.
    fn free(&self, b: &mut Builder, buffer: Value);

    /// An `index` that is the same for all views of one allocation, and differs from that of any other that is live,
    /// a memref's included.
    fn address(&self, b: &mut Builder, buffer: Value) -> Value;
}

/// Makes a dialect's type tensor-like or buffer-like. Submit it with `inventory::submit!`.
pub struct TypeModel {
    name: &'static str,
    tensor: Option<&'static dyn TensorLike>,
    buffer: Option<&'static dyn BufferLike>,
}

inventory::collect!(TypeModel);

impl TypeModel {
    /// The type `!name` is tensor-like.
    pub const fn tensor_like(name: &'static str, model: &'static dyn TensorLike) -> Self {
        TypeModel { name, tensor: Some(model), buffer: None }
    }

    /// The type `!name` is buffer-like.
    pub const fn buffer_like(name: &'static str, model: &'static dyn BufferLike) -> Self {
        TypeModel { name, tensor: None, buffer: Some(model) }
    }

    #[inline]
    fn of(ty: Type) -> Option<&'static TypeModel> {
        static MODELS: Lazy<HashMap<&str, &TypeModel>> = Lazy::new(|| {
            let mut models = HashMap::new();
            for model in inventory::iter::<TypeModel> {
                assert!(models.insert(model.name, model).is_none(), "the type `{}` has two models", model.name);
            }
            models
        });
        let TypeKind::Dialect(item) = ty.kind() else { return None };
        MODELS.get(item.name.as_str()).copied()
    }
}

impl Type {
    /// Its model, if it is a dialect's tensor-like type.
    #[inline]
    pub fn tensor_model(self) -> Option<&'static dyn TensorLike> {
        TypeModel::of(self)?.tensor
    }

    /// Its model, if it is a dialect's buffer-like type.
    #[inline]
    pub fn buffer_model(self) -> Option<&'static dyn BufferLike> {
        TypeModel::of(self)?.buffer
    }

    /// Whether it is a tensor, or a dialect's [`TensorLike`] type.
    #[inline]
    pub fn is_tensor_like(self) -> bool {
        self.is_tensor() || self.tensor_model().is_some()
    }

    /// Whether it is a memref, or a dialect's [`BufferLike`] type.
    #[inline]
    pub fn is_buffer_like(self) -> bool {
        self.is_memref() || self.buffer_model().is_some()
    }

    /// The one buffer type that goes with a dialect's tensor-like or buffer-like type.
    pub(crate) fn fixed_buffer_type(self) -> Option<Type> {
        Some(TypeModel::of(self)?.tensor.map_or(self, |model| model.buffer_type(self)))
    }
}
