//! The builtin types.
//!
//! **Invariant:** types are interned and normalised, so two are the same exactly when their handles are equal.
//! Constructors trust their arguments; the parser checks what comes from text.

mod float;
mod layout;
mod shaped;
mod size;

pub(crate) use float::Finite;
pub use float::FloatKind;
use once_cell::sync::Lazy;
pub use size::DataLayout;

use crate::intern::{Extent, Interner, handle, leak};
use crate::{Attr, DialectItem};

/// A size, stride or offset that is known only at run time, spelled `?`.
pub const DYNAMIC: i64 = i64::MIN;

/// The type of a value.
#[derive(Clone, Copy)]
pub struct Type(&'static Node);
handle!(Type);

struct Node {
    kind: TypeKind<'static>,
    extent: Extent,
}

/// How an integer type reads its top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// `i32`: each op says.
    Signless,
    /// `si32`.
    Signed,
    /// `ui32`.
    Unsigned,
}

/// What a [`Type`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line shows its fields")]
pub enum TypeKind<'a> {
    /// `i32`, `si8`, `ui64`.
    Integer { width: u32, signedness: Signedness },
    /// `index`.
    Index,
    /// `f32` and the like.
    Float(FloatKind),
    /// `none`.
    None,
    /// `complex<element>`.
    Complex(Type),
    /// `tuple<..>`.
    Tuple(&'a [Type]),
    /// `(inputs) -> results`.
    Function { inputs: &'a [Type], results: &'a [Type] },
    /// `vector<2x[4]xelement>`, with one flag in `scalable` for each dimension.
    Vector { shape: &'a [i64], scalable: &'a [bool], element: Type },
    /// `tensor<2x?xelement, encoding>`.
    Tensor { shape: &'a [i64], element: Type, encoding: Option<Attr> },
    /// `tensor<*xelement>`.
    UnrankedTensor { element: Type },
    /// `memref<2x?xelement, layout, space>`. The identity layout and space 0 are `None`.
    MemRef { shape: &'a [i64], element: Type, layout: Option<Attr>, space: Option<Attr> },
    /// `memref<*xelement, space>`.
    UnrankedMemRef { element: Type, space: Option<Attr> },
    /// `!dialect.name<..>`.
    Dialect(DialectItem),
}

impl TypeKind<'_> {
    fn leaked(self) -> TypeKind<'static> {
        use TypeKind::*;
        match self {
            Integer { width, signedness } => Integer { width, signedness },
            Index => Index,
            Float(kind) => Float(kind),
            None => None,
            Complex(element) => Complex(element),
            Tuple(types) => Tuple(leak(types)),
            Function { inputs, results } => Function { inputs: leak(inputs), results: leak(results) },
            Vector { shape, scalable, element } => Vector { shape: leak(shape), scalable: leak(scalable), element },
            Tensor { shape, element, encoding } => Tensor { shape: leak(shape), element, encoding },
            UnrankedTensor { element } => UnrankedTensor { element },
            MemRef { shape, element, layout, space } => MemRef { shape: leak(shape), element, layout, space },
            UnrankedMemRef { element, space } => UnrankedMemRef { element, space },
            Dialect(item) => Dialect(item),
        }
    }

    fn extent(self) -> Extent {
        let container = |shape: &[i64], element: Type, attrs: [Option<Attr>; 2]| {
            let own = [Extent::flat(shape.len()), element.extent()];
            Extent::over(attrs.into_iter().flatten().map(Attr::extent).chain(own))
        };
        match self {
            Self::Integer { .. } | Self::Index | Self::Float(_) | Self::None => Extent::LEAF,
            Self::Complex(element) | Self::UnrankedTensor { element } => Extent::over([element.extent()]),
            Self::Tuple(types) => Extent::over(types.iter().map(|ty| ty.extent())),
            Self::Function { inputs, results } => Extent::over(inputs.iter().chain(results).map(|ty| ty.extent())),
            Self::Vector { shape, element, .. } => container(shape, element, [None, None]),
            Self::Tensor { shape, element, encoding } => container(shape, element, [encoding, None]),
            Self::MemRef { shape, element, layout, space } => container(shape, element, [layout, space]),
            Self::UnrankedMemRef { element, space } => container(&[], element, [space, None]),
            Self::Dialect(item) => item.extent(),
        }
    }
}

/// The type of a constant `kind`, interned once.
macro_rules! cached {
    ($kind:expr) => {{
        static TYPE: Lazy<Type> = Lazy::new(|| Type::intern($kind));
        *TYPE
    }};
}

const fn signless(width: u32) -> TypeKind<'static> {
    TypeKind::Integer { width, signedness: Signedness::Signless }
}

impl Type {
    pub(crate) fn intern(kind: TypeKind) -> Type {
        static TYPES: Interner<Node> = Interner::new();
        Type(TYPES.intern(kind, |node| node.kind == kind, || Node { kind: kind.leaked(), extent: kind.extent() }))
    }

    pub(crate) fn extent(self) -> Extent {
        self.0.extent
    }

    /// What it is made of.
    #[inline]
    pub fn kind(self) -> &'static TypeKind<'static> {
        &self.0.kind
    }

    /// `index`.
    pub fn index() -> Type {
        cached!(TypeKind::Index)
    }

    /// `i1`.
    pub fn i1() -> Type {
        cached!(signless(1))
    }

    /// `i8`.
    pub fn i8() -> Type {
        cached!(signless(8))
    }

    /// `i16`.
    pub fn i16() -> Type {
        cached!(signless(16))
    }

    /// `i32`.
    pub fn i32() -> Type {
        cached!(signless(32))
    }

    /// `i64`.
    pub fn i64() -> Type {
        cached!(signless(64))
    }

    /// The signless integer type of `width` bits.
    pub fn int(width: u32) -> Type {
        match width {
            1 => Self::i1(),
            8 => Self::i8(),
            32 => Self::i32(),
            64 => Self::i64(),
            _ => Self::intern(signless(width)),
        }
    }

    /// Any integer type.
    pub fn integer(width: u32, signedness: Signedness) -> Type {
        match signedness {
            Signedness::Signless => Self::int(width),
            _ => Self::intern(TypeKind::Integer { width, signedness }),
        }
    }

    /// `f32`.
    pub fn f32() -> Type {
        cached!(TypeKind::Float(FloatKind::F32))
    }

    /// `f64`.
    pub fn f64() -> Type {
        cached!(TypeKind::Float(FloatKind::F64))
    }

    /// Any float type.
    pub fn float(kind: FloatKind) -> Type {
        match kind {
            FloatKind::F32 => Self::f32(),
            FloatKind::F64 => Self::f64(),
            _ => Self::intern(TypeKind::Float(kind)),
        }
    }

    /// `none`.
    pub fn none() -> Type {
        cached!(TypeKind::None)
    }

    /// `complex<element>`.
    pub fn complex(element: Type) -> Type {
        Self::intern(TypeKind::Complex(element))
    }

    /// `tuple<types>`.
    pub fn tuple(types: &[Type]) -> Type {
        Self::intern(TypeKind::Tuple(types))
    }

    /// `(inputs) -> results`.
    pub fn function(inputs: &[Type], results: &[Type]) -> Type {
        Self::intern(TypeKind::Function { inputs, results })
    }

    /// The type `!name<params>` of a dialect, such as `shape.shape`.
    pub fn dialect(name: &str, params: &[Attr]) -> Type {
        Self::intern(TypeKind::Dialect(DialectItem::new(name, params)))
    }

    /// The name and parameters of a dialect's type.
    pub fn as_dialect(self) -> Option<&'static DialectItem> {
        if let TypeKind::Dialect(item) = self.kind() { Some(item) } else { None }
    }

    /// Whether it is `index`.
    pub fn is_index(self) -> bool {
        matches!(self.kind(), TypeKind::Index)
    }

    /// Whether it is an integer type of any signedness. `index` is not.
    pub fn is_integer(self) -> bool {
        self.signedness().is_some()
    }

    /// Whether it is a signless integer type. `index` is not.
    pub fn is_signless(self) -> bool {
        self.signedness() == Some(Signedness::Signless)
    }

    /// Whether it is an unsigned integer type.
    pub fn is_unsigned(self) -> bool {
        self.signedness() == Some(Signedness::Unsigned)
    }

    /// The signedness of an integer type.
    pub fn signedness(self) -> Option<Signedness> {
        if let TypeKind::Integer { signedness, .. } = self.kind() { Some(*signedness) } else { None }
    }

    /// Whether it is `index` or an integer type of any signedness.
    pub fn is_int_or_index(self) -> bool {
        self.is_integer() || self.is_index()
    }

    /// Whether it is a float type.
    pub fn is_float(self) -> bool {
        self.float_kind().is_some()
    }

    /// The format of a float type.
    pub fn float_kind(self) -> Option<FloatKind> {
        if let TypeKind::Float(kind) = self.kind() { Some(*kind) } else { None }
    }

    /// Whether it is a complex type.
    pub fn is_complex(self) -> bool {
        self.complex_part().is_some()
    }

    /// The type of each part of a complex type.
    pub fn complex_part(self) -> Option<Type> {
        if let TypeKind::Complex(element) = self.kind() { Some(*element) } else { None }
    }

    /// The width of an integer or float type. `index` has none.
    pub fn bit_width(self) -> Option<u32> {
        match *self.kind() {
            TypeKind::Integer { width, .. } => Some(width),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    /// The width of this type's constants: that of an integer or float, and 64 for anything else.
    pub(crate) fn constant_width(self) -> u32 {
        self.bit_width().unwrap_or(64)
    }

    /// The inputs and results of a function type.
    pub fn signature(self) -> Option<(&'static [Type], &'static [Type])> {
        if let TypeKind::Function { inputs, results } = *self.kind() { Some((inputs, results)) } else { None }
    }
}
