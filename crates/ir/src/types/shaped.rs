//! Vectors, tensors and memrefs: making them, and what they have in common.

use smallvec::SmallVec;

use super::{DYNAMIC, DataLayout, Type, TypeKind};
use crate::Attr;

fn unless_default_space(space: Option<Attr>) -> Option<Attr> {
    space.filter(|space| space.as_int() != Some(0))
}

impl Type {
    /// A vector of fixed size.
    pub fn vector(shape: &[i64], element: Type) -> Type {
        Self::scalable_vector(shape, &[], element)
    }

    /// A vector whose dimensions are scalable where `scalable` says so. Missing flags are false.
    pub fn scalable_vector(shape: &[i64], scalable: &[bool], element: Type) -> Type {
        let flags: SmallVec<[bool; 16]> = (0..shape.len()).map(|dim| scalable.get(dim) == Some(&true)).collect();
        Self::intern(TypeKind::Vector { shape, scalable: &flags, element })
    }

    /// A ranked tensor.
    pub fn tensor(shape: &[i64], element: Type) -> Type {
        Self::encoded_tensor(shape, element, None)
    }

    /// A ranked tensor with an encoding.
    pub fn encoded_tensor(shape: &[i64], element: Type, encoding: Option<Attr>) -> Type {
        Self::intern(TypeKind::Tensor { shape, element, encoding })
    }

    /// `tensor<*xelement>`.
    pub fn unranked_tensor(element: Type) -> Type {
        Self::intern(TypeKind::UnrankedTensor { element })
    }

    /// A ranked memref. An identity map as the layout, and 0 as the space, are the same as none.
    pub fn memref(shape: &[i64], element: Type, layout: Option<Attr>, space: Option<Attr>) -> Type {
        let layout = layout.filter(|layout| !layout.as_affine_map().is_some_and(|map| map.is_identity()));
        Self::intern(TypeKind::MemRef { shape, element, layout, space: unless_default_space(space) })
    }

    /// `memref<*xelement, space>`.
    pub fn unranked_memref(element: Type, space: Option<Attr>) -> Type {
        Self::intern(TypeKind::UnrankedMemRef { element, space: unless_default_space(space) })
    }

    /// Whether it is a tensor, ranked or not.
    #[inline]
    pub fn is_tensor(self) -> bool {
        matches!(self.kind(), TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. })
    }

    /// Whether it is a memref, ranked or not.
    #[inline]
    pub fn is_memref(self) -> bool {
        matches!(self.kind(), TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. })
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        matches!(self.kind(), TypeKind::Vector { .. })
    }

    /// Whether it is a tensor, a memref or a vector.
    pub fn is_shaped(self) -> bool {
        self.is_tensor() || self.is_memref() || self.is_vector()
    }

    /// The sizes of a ranked type.
    pub fn shape(self) -> Option<&'static [i64]> {
        match *self.kind() {
            TypeKind::Vector { shape, .. } | TypeKind::Tensor { shape, .. } | TypeKind::MemRef { shape, .. } => {
                Some(shape)
            }
            _ => None,
        }
    }

    /// The sizes of a ranked type; empty for any other.
    pub fn dims(self) -> &'static [i64] {
        self.shape().unwrap_or(&[])
    }

    /// The number of dimensions of a ranked type.
    pub fn rank(self) -> Option<usize> {
        self.shape().map(<[i64]>::len)
    }

    /// The element of a shaped type, or else the type itself.
    pub fn element(self) -> Type {
        match *self.kind() {
            TypeKind::Vector { element, .. }
            | TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::MemRef { element, .. }
            | TypeKind::UnrankedMemRef { element, .. } => element,
            _ => self,
        }
    }

    /// The same container of another element; `element` itself if this type is not shaped.
    pub fn with_element(self, element: Type) -> Type {
        match *self.kind() {
            TypeKind::Vector { shape, scalable, .. } => Self::scalable_vector(shape, scalable, element),
            TypeKind::Tensor { shape, encoding, .. } => Self::encoded_tensor(shape, element, encoding),
            TypeKind::UnrankedTensor { .. } => Self::unranked_tensor(element),
            TypeKind::MemRef { shape, layout, space, .. } => Self::memref(shape, element, layout, space),
            TypeKind::UnrankedMemRef { space, .. } => Self::unranked_memref(element, space),
            _ => element,
        }
    }

    /// The same kind of shaped type with this shape; a tensor for a scalar. Layout, encoding and memory space stay.
    pub fn with_shape(self, shape: &[i64]) -> Type {
        if self.is_vector() {
            Self::scalable_vector(shape, self.scalable_dims(), self.element())
        } else if self.is_memref() {
            Self::memref(shape, self.element(), self.layout(), self.memory_space())
        } else {
            Self::encoded_tensor(shape, self.element(), self.encoding())
        }
    }

    /// The memory space of a memref, unless it is the default.
    pub fn memory_space(self) -> Option<Attr> {
        match *self.kind() {
            TypeKind::MemRef { space, .. } | TypeKind::UnrankedMemRef { space, .. } => space,
            _ => None,
        }
    }

    /// A memref in another memory space. Any other type stays as it is.
    pub fn with_memory_space(self, space: Option<Attr>) -> Type {
        match *self.kind() {
            TypeKind::MemRef { shape, element, layout, .. } => Self::memref(shape, element, layout, space),
            TypeKind::UnrankedMemRef { element, .. } => Self::unranked_memref(element, space),
            _ => self,
        }
    }

    /// The encoding of a tensor.
    pub fn encoding(self) -> Option<Attr> {
        if let TypeKind::Tensor { encoding, .. } = *self.kind() { encoding } else { None }
    }

    /// For each dimension of a vector, whether it is scalable; empty for any other type.
    pub fn scalable_dims(self) -> &'static [bool] {
        if let TypeKind::Vector { scalable, .. } = *self.kind() { scalable } else { &[] }
    }

    /// Whether it is a vector with a scalable dimension.
    pub fn is_scalable(self) -> bool {
        self.scalable_dims().contains(&true)
    }

    /// Whether it is ranked, with no `?` among its sizes.
    pub fn has_static_shape(self) -> bool {
        self.shape().is_some_and(|shape| !shape.contains(&DYNAMIC))
    }

    /// How many sizes are `?`.
    pub fn dynamic_dims(self) -> usize {
        self.dims().iter().filter(|&&size| size == DYNAMIC).count()
    }

    /// The product of the sizes of a static shape, unless it overflows.
    pub fn element_count(self) -> Option<u64> {
        let shape = self.shape().filter(|_| self.has_static_shape())?;
        if shape.contains(&0) {
            return Some(0);
        }
        shape.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?))
    }

    /// The bytes that a value takes in a dense buffer under the default [`DataLayout`], if that is static and fits.
    pub fn size_in_bytes(self) -> Option<u64> {
        let layout = DataLayout::default();
        if self.is_tensor() || self.is_memref() { layout.dense_bytes(self) } else { layout.element_bytes(self) }
    }

    /// Whether the two could have the same sizes at run time. Two types that are not shaped do.
    pub fn is_shape_compatible(self, other: Type) -> bool {
        let agree = |(&a, &b): (&i64, &i64)| a == b || a == DYNAMIC || b == DYNAMIC;
        match (self.shape(), other.shape()) {
            (Some(a), Some(b)) => a.len() == b.len() && a.iter().zip(b).all(agree),
            _ => self.is_shaped() == other.is_shaped(),
        }
    }
}
