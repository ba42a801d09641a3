//! The builtin types.

mod float;
mod layout;

pub use float::FloatKind;
use once_cell::sync::Lazy;

use crate::intern::{Interner, by_address, displayed, slice};
use crate::text::Printer;
use crate::{Attr, DialectItem};

/// A size, stride or offset that is known only at run time: `?`.
pub const DYNAMIC: i64 = i64::MIN;

/// An interned type.
#[derive(Clone, Copy)]
pub struct Type(&'static TypeKind);

by_address!(Type);
displayed!(Type, Printer::ty);

/// Whether an integer type is written `i`, `si` or `ui`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

/// What a type is, with its parameters. The names are MLIR's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum TypeKind {
    Integer {
        width: u32,
        signedness: Signedness,
    },
    Index,
    Float(FloatKind),
    None,
    Complex(Type),
    Tuple(&'static [Type]),
    Function {
        inputs: &'static [Type],
        results: &'static [Type],
    },
    /// `scalable` has a flag for each dimension.
    Vector {
        shape: &'static [i64],
        scalable: &'static [bool],
        element: Type,
    },
    Tensor {
        shape: &'static [i64],
        element: Type,
        encoding: Option<Attr>,
    },
    UnrankedTensor {
        element: Type,
    },
    /// The identity layout and memory space 0 are stored as none.
    MemRef {
        shape: &'static [i64],
        element: Type,
        layout: Option<Attr>,
        space: Option<Attr>,
    },
    UnrankedMemRef {
        element: Type,
        space: Option<Attr>,
    },
    Dialect(DialectItem),
}

macro_rules! common_types {
    ($($name:ident = $make:expr;)*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        #[inline]
        pub fn $name() -> Type {
            static TYPE: Lazy<Type> = Lazy::new(|| $make);
            *TYPE
        }
    )*};
}

fn memory_space(space: Option<Attr>) -> Option<Attr> {
    space.filter(|space| space.as_int() != Some(0))
}

impl Type {
    pub(crate) fn new(kind: TypeKind) -> Type {
        static TYPES: Interner<TypeKind> = Interner::new();
        Type(TYPES.intern(&kind, || kind))
    }

    common_types! {
        index = Type::new(TypeKind::Index);
        i1 = Type::int(1);
        i8 = Type::int(8);
        i16 = Type::int(16);
        i32 = Type::int(32);
        i64 = Type::int(64);
        f32 = Type::float(FloatKind::F32);
        f64 = Type::float(FloatKind::F64);
        none = Type::new(TypeKind::None);
    }

    /// A signless integer.
    pub fn int(width: u32) -> Type {
        Self::integer(width, Signedness::Signless)
    }

    /// An integer.
    pub fn integer(width: u32, signedness: Signedness) -> Type {
        Self::new(TypeKind::Integer { width, signedness })
    }

    /// A float.
    pub fn float(kind: FloatKind) -> Type {
        Self::new(TypeKind::Float(kind))
    }

    /// `complex<element>`.
    pub fn complex(element: Type) -> Type {
        Self::new(TypeKind::Complex(element))
    }

    /// `tuple<..>`.
    pub fn tuple(members: &[Type]) -> Type {
        Self::new(TypeKind::Tuple(slice(members)))
    }

    /// `(inputs) -> results`.
    pub fn function(inputs: &[Type], results: &[Type]) -> Type {
        Self::new(TypeKind::Function { inputs: slice(inputs), results: slice(results) })
    }

    /// A vector of fixed size.
    pub fn vector(shape: &[i64], element: Type) -> Type {
        Self::scalable_vector(shape, &[], element)
    }

    /// A vector. Dimensions beyond the end of `scalable` are fixed.
    pub fn scalable_vector(shape: &[i64], scalable: &[bool], element: Type) -> Type {
        let flags: smallvec::SmallVec<[bool; 16]> =
            (0..shape.len()).map(|index| scalable.get(index) == Some(&true)).collect();
        Self::new(TypeKind::Vector { shape: slice(shape), scalable: slice(&flags), element })
    }

    /// A ranked tensor.
    pub fn tensor(shape: &[i64], element: Type) -> Type {
        Self::encoded_tensor(shape, element, None)
    }

    /// A ranked tensor with an encoding.
    pub fn encoded_tensor(shape: &[i64], element: Type, encoding: Option<Attr>) -> Type {
        Self::new(TypeKind::Tensor { shape: slice(shape), element, encoding })
    }

    /// `tensor<*xelement>`.
    pub fn unranked_tensor(element: Type) -> Type {
        Self::new(TypeKind::UnrankedTensor { element })
    }

    /// A ranked memref.
    pub fn memref(shape: &[i64], element: Type, layout: Option<Attr>, space: Option<Attr>) -> Type {
        let layout = layout.filter(|layout| !layout.as_affine_map().is_some_and(|map| map.is_identity()));
        Self::new(TypeKind::MemRef { shape: slice(shape), element, layout, space: memory_space(space) })
    }

    /// `memref<*xelement>`.
    pub fn unranked_memref(element: Type, space: Option<Attr>) -> Type {
        Self::new(TypeKind::UnrankedMemRef { element, space: memory_space(space) })
    }

    /// The type that a [`DialectSyntax`](crate::DialectSyntax) of this name reads and writes.
    pub fn dialect(name: &str, params: &[Attr]) -> Type {
        Self::new(TypeKind::Dialect(DialectItem::new(name, params)))
    }

    /// What the type is.
    #[inline]
    pub fn kind(self) -> &'static TypeKind {
        self.0
    }

    /// Whether it is `index`.
    pub fn is_index(self) -> bool {
        matches!(self.0, TypeKind::Index)
    }

    /// Whether it is an integer of any signedness.
    pub fn is_integer(self) -> bool {
        self.signedness().is_some()
    }

    /// Whether it is a signless integer.
    pub fn is_signless(self) -> bool {
        self.signedness() == Some(Signedness::Signless)
    }

    /// The signedness of an integer.
    pub fn signedness(self) -> Option<Signedness> {
        if let TypeKind::Integer { signedness, .. } = self.0 { Some(*signedness) } else { None }
    }

    /// Whether it is an integer or `index`.
    pub fn is_int_or_index(self) -> bool {
        self.is_integer() || self.is_index()
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        self.float_kind().is_some()
    }

    /// The format of a float.
    pub fn float_kind(self) -> Option<FloatKind> {
        if let TypeKind::Float(kind) = self.0 { Some(*kind) } else { None }
    }

    /// The type of the two parts of a complex number.
    pub fn complex_part(self) -> Option<Type> {
        if let TypeKind::Complex(part) = self.0 { Some(*part) } else { None }
    }

    /// Whether it is a ranked or unranked tensor.
    #[inline]
    pub fn is_tensor(self) -> bool {
        matches!(self.0, TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. })
    }

    /// Whether it is a ranked or unranked memref.
    #[inline]
    pub fn is_memref(self) -> bool {
        matches!(self.0, TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. })
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        matches!(self.0, TypeKind::Vector { .. })
    }

    /// Whether it is a tensor, memref or vector.
    pub fn is_shaped(self) -> bool {
        self.is_tensor() || self.is_memref() || self.is_vector()
    }

    /// The width of an integer or float.
    pub fn bit_width(self) -> Option<u32> {
        if let TypeKind::Integer { width, .. } = self.0 {
            Some(*width)
        } else {
            self.float_kind().map(FloatKind::width)
        }
    }

    /// The sizes of a ranked type.
    #[inline]
    pub fn shape(self) -> Option<&'static [i64]> {
        match self.0 {
            TypeKind::Vector { shape, .. } | TypeKind::Tensor { shape, .. } | TypeKind::MemRef { shape, .. } => {
                Some(shape)
            }
            _ => None,
        }
    }

    /// The sizes; empty if the type is not ranked.
    #[inline]
    pub fn dims(self) -> &'static [i64] {
        self.shape().unwrap_or_default()
    }

    /// The number of dimensions of a ranked type.
    pub fn rank(self) -> Option<usize> {
        self.shape().map(<[i64]>::len)
    }

    /// The elements of a shaped type; any other type itself.
    #[inline]
    pub fn element(self) -> Type {
        let mut kind = *self.0;
        kind.element_mut().map_or(self, |element| *element)
    }

    /// The same shaped type with other elements; for any other type, `element`.
    pub fn with_element(self, element: Type) -> Type {
        let mut kind = *self.0;
        kind.element_mut().map(|slot| *slot = element).map_or(element, |()| Self::new(kind))
    }

    /// The same kind of shaped type with this shape. Layout, encoding and memory space stay.
    pub fn with_shape(self, shape: &[i64]) -> Type {
        match self {
            _ if self.is_vector() => Self::scalable_vector(shape, self.scalable_dims(), self.element()),
            _ if self.is_memref() => Self::memref(shape, self.element(), self.layout(), self.memory_space()),
            _ => Self::encoded_tensor(shape, self.element(), self.encoding()),
        }
    }

    /// The memory space of a memref, unless it is the default.
    pub fn memory_space(self) -> Option<Attr> {
        if let TypeKind::MemRef { space, .. } | TypeKind::UnrankedMemRef { space, .. } = self.0 { *space } else { None }
    }

    /// The encoding of a tensor.
    pub fn encoding(self) -> Option<Attr> {
        if let TypeKind::Tensor { encoding, .. } = self.0 { *encoding } else { None }
    }

    /// For each dimension of a vector, whether it is scalable.
    pub fn scalable_dims(self) -> &'static [bool] {
        if let TypeKind::Vector { scalable, .. } = self.0 { scalable } else { &[] }
    }

    /// Whether it is ranked and no size is dynamic.
    pub fn has_static_shape(self) -> bool {
        self.shape().is_some_and(|shape| !shape.contains(&DYNAMIC))
    }

    /// How many sizes are dynamic.
    pub fn dynamic_dims(self) -> usize {
        self.dims().iter().filter(|&&size| size == DYNAMIC).count()
    }

    /// The number of elements, if it is static and fits.
    pub fn element_count(self) -> Option<u64> {
        self.shape()?.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?))
    }

    /// The bytes that a value of this type takes in a dense buffer, if that is static and fits.
    pub fn size_in_bytes(self) -> Option<u64> {
        match self.0 {
            TypeKind::Index => Some(8),
            TypeKind::Complex(part) => Some(2 * part.size_in_bytes()?),
            _ if self.scalable_dims().contains(&true) => None,
            _ if self.is_shaped() => self.element_count()?.checked_mul(self.element().size_in_bytes()?),
            _ => Some(self.bit_width()?.div_ceil(8).next_power_of_two().into()),
        }
    }

    /// The inputs and results of a function type.
    pub fn signature(self) -> Option<(&'static [Type], &'static [Type])> {
        if let TypeKind::Function { inputs, results } = self.0 { Some((inputs, results)) } else { None }
    }

    /// The name and parameters of a dialect's type.
    pub fn as_dialect(self) -> Option<&'static DialectItem> {
        if let TypeKind::Dialect(item) = self.0 { Some(item) } else { None }
    }

    /// Whether both are scalars, or their shapes could be equal at run time.
    pub fn is_shape_compatible(self, other: Type) -> bool {
        let (Some(a), Some(b)) = (self.shape(), other.shape()) else { return self.is_shaped() == other.is_shaped() };
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a == DYNAMIC || b == DYNAMIC)
    }
}

impl TypeKind {
    #[inline]
    fn element_mut(&mut self) -> Option<&mut Type> {
        match self {
            Self::Vector { element, .. }
            | Self::Tensor { element, .. }
            | Self::UnrankedTensor { element }
            | Self::MemRef { element, .. }
            | Self::UnrankedMemRef { element, .. } => Some(element),
            _ => None,
        }
    }
}
