//! The builtin attributes: the constants that ops and types carry.
//!
//! **Invariant:** attributes are interned and normalised, so two are the same exactly when their handles are equal.

pub(crate) mod blob;
mod dense;
mod dialect;
mod dict;
mod location;
pub(crate) mod number;
mod weights;

use std::sync::atomic::{AtomicU64, Ordering};

pub use dense::Dense;
pub use dialect::{DialectItem, DialectSyntax};
pub use dict::Dict;
pub use location::Location;
use num_bigint::BigInt;
use once_cell::sync::Lazy;
pub use weights::WeightScope;

use crate::intern::{Extent, Interner, handle, leak};
use crate::{AffineMap, Ident, IntegerSet, Type};

/// A constant that is known when the program is compiled.
#[derive(Clone, Copy)]
pub struct Attr(&'static Node);
handle!(Attr);

struct Node {
    kind: AttrKind<'static>,
    extent: Extent,
}

/// What an [`Attr`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line shows its fields")]
pub enum AttrKind<'a> {
    /// `unit`.
    Unit,
    /// `value : ty`, and `true` and `false`. The value is as [`Attr::as_int`] gives it.
    Int { value: i64, ty: Type },
    /// `value : ty`, where the type is wider than 64 bits and the value does not fit `i64`.
    WideInt { value: &'a BigInt, ty: Type },
    /// `1.0 : ty`, as the bits of that format.
    Float { bits: u128, ty: Type },
    /// `"bytes"` or `"bytes" : ty`. The bytes need not be UTF-8.
    Str { bytes: &'a [u8], ty: Option<Type> },
    /// A type.
    Type(Type),
    /// `[..]`.
    Array(&'a [Attr]),
    /// `{name = ..}`.
    Dict(Dict),
    /// `array<i64: ..>`.
    I64Array(&'a [i64]),
    /// `array<i32: ..>`.
    I32Array(&'a [i32]),
    /// `array<i1: ..>`.
    BoolArray(&'a [bool]),
    /// `array<element: items>`, of any other integer or float type.
    DenseArray { element: Type, items: &'a [Attr] },
    /// `dense<..> : type`.
    Dense(Dense),
    /// `dense_resource<name> : ty`.
    DenseResource { name: Ident, ty: Type },
    /// `sparse<indices, values> : ty`.
    Sparse { indices: Dense, values: Dense, ty: Type },
    /// `@outer::@inner`.
    SymbolRef(&'a [Ident]),
    /// `affine_map<..>`.
    AffineMap(AffineMap),
    /// `affine_set<..>`.
    IntegerSet(IntegerSet),
    /// `strided<[strides], offset: offset>`.
    Strided { offset: i64, strides: &'a [i64] },
    /// `loc(..)`.
    Location(Location),
    /// `distinct[0]<value>`. The `id` tells it from others, and never shows in the output.
    Distinct { id: u64, value: Attr },
    /// `#dialect.name<..>`.
    Dialect(DialectItem),
}

impl AttrKind<'_> {
    fn leaked(self) -> AttrKind<'static> {
        use AttrKind::*;
        match self {
            Unit => Unit,
            Int { value, ty } => Int { value, ty },
            WideInt { value, ty } => WideInt { value: Box::leak(Box::new(value.clone())), ty },
            Float { bits, ty } => Float { bits, ty },
            Str { bytes, ty } => Str { bytes: leak(bytes), ty },
            Type(ty) => Type(ty),
            Array(items) => Array(leak(items)),
            Dict(dict) => Dict(dict),
            I64Array(items) => I64Array(leak(items)),
            I32Array(items) => I32Array(leak(items)),
            BoolArray(items) => BoolArray(leak(items)),
            DenseArray { element, items } => DenseArray { element, items: leak(items) },
            Dense(dense) => Dense(dense),
            DenseResource { name, ty } => DenseResource { name, ty },
            Sparse { indices, values, ty } => Sparse { indices, values, ty },
            SymbolRef(path) => SymbolRef(leak(path)),
            AffineMap(map) => AffineMap(map),
            IntegerSet(set) => IntegerSet(set),
            Strided { offset, strides } => Strided { offset, strides: leak(strides) },
            Location(location) => Location(location),
            Distinct { id, value } => Distinct { id, value },
            Dialect(item) => Dialect(item),
        }
    }

    fn extent(self) -> Extent {
        let name_extent = |name: &Ident| Extent::flat(name.as_str().len());
        match self {
            Self::Unit | Self::Int { .. } | Self::Float { .. } => Extent::LEAF,
            Self::WideInt { value, .. } => Extent::flat(value.bits() as usize),
            Self::Str { bytes, ty } => {
                Extent::over(ty.map(Type::extent).into_iter().chain([Extent::flat(bytes.len())]))
            }
            Self::Type(ty) => ty.extent(),
            Self::DenseResource { ty, .. } | Self::Sparse { ty, .. } => Extent::over([ty.extent()]),
            Self::Array(items) => Extent::over(items.iter().map(|item| item.extent())),
            Self::Dict(dict) => {
                Extent::over(dict.entries().iter().flat_map(|(name, it)| [name_extent(name), it.extent()]))
            }
            Self::I64Array(items) => Extent::flat(items.len()),
            Self::I32Array(items) => Extent::flat(items.len()),
            Self::BoolArray(items) => Extent::flat(items.len()),
            Self::DenseArray { items, .. } => Extent::flat(items.len()),
            // Weights may be as large as they like, but not be repeated without end.
            Self::Dense(dense) => Extent::over([dense.ty().extent(), Extent::flat(dense.stored_len().min(1 << 16))]),
            Self::SymbolRef(path) => Extent::over(path.iter().map(name_extent)),
            Self::AffineMap(map) => Extent { depth: 1, ..Extent::over(map.results().iter().map(|it| it.extent())) },
            Self::IntegerSet(set) => {
                Extent { depth: 1, ..Extent::over(set.constraints().iter().map(|it| it.extent())) }
            }
            Self::Strided { strides, .. } => Extent::flat(strides.len()),
            Self::Location(location) => location.extent(),
            Self::Distinct { value, .. } => Extent::over([value.extent()]),
            Self::Dialect(item) => item.extent(),
        }
    }
}

/// Defines getters that each give what one kind of attribute holds.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $ty:ty { $kind:pat => $value:expr })*) => {
        $($(#[$doc])*
        #[inline]
        pub fn $name(self) -> Option<$ty> {
            if let $kind = self.kind() { Some($value) } else { None }
        })*
    };
}

impl Attr {
    pub(crate) fn intern(kind: AttrKind) -> Attr {
        static ATTRS: Interner<Node> = Interner::new();
        Attr(ATTRS.intern(kind, |node| node.kind == kind, || Node { kind: kind.leaked(), extent: kind.extent() }))
    }

    pub(crate) fn extent(self) -> Extent {
        self.0.extent
    }

    /// What it is made of.
    #[inline]
    pub fn kind(self) -> &'static AttrKind<'static> {
        &self.0.kind
    }

    /// `unit`, which says something just by being there.
    pub fn unit() -> Attr {
        static UNIT: Lazy<Attr> = Lazy::new(|| Attr::intern(AttrKind::Unit));
        *UNIT
    }

    /// `"text"`.
    pub fn string(text: &str) -> Attr {
        Self::intern(AttrKind::Str { bytes: text.as_bytes(), ty: None })
    }

    /// A string of any bytes, with or without a type.
    pub fn byte_string(bytes: &[u8], ty: Option<Type>) -> Attr {
        Self::intern(AttrKind::Str { bytes, ty: ty.filter(|&ty| ty != Type::none()) })
    }

    /// A type as an attribute.
    pub fn of_type(ty: Type) -> Attr {
        Self::intern(AttrKind::Type(ty))
    }

    /// `[items]`.
    pub fn array(items: &[Attr]) -> Attr {
        Self::intern(AttrKind::Array(items))
    }

    /// `{name = ..}`.
    pub fn dict(dict: Dict) -> Attr {
        Self::intern(AttrKind::Dict(dict))
    }

    /// `array<i64: values>`.
    pub fn i64_array(values: &[i64]) -> Attr {
        Self::intern(AttrKind::I64Array(values))
    }

    /// `array<i32: values>`.
    pub fn i32_array(values: &[i32]) -> Attr {
        Self::intern(AttrKind::I32Array(values))
    }

    /// `array<i1: values>`.
    pub fn bool_array(values: &[bool]) -> Attr {
        Self::intern(AttrKind::BoolArray(values))
    }

    /// `array<element: values>`, where the values are numbers of that type.
    pub fn dense_array(element: Type, values: &[Attr]) -> Attr {
        let ints = values.iter().filter_map(|value| value.as_int());
        match element.bit_width().filter(|_| element.is_signless()) {
            Some(1) => Self::bool_array(&ints.map(|value| value != 0).collect::<Vec<_>>()),
            Some(32) => Self::i32_array(&ints.map(|value| value as i32).collect::<Vec<_>>()),
            Some(64) => Self::i64_array(&ints.collect::<Vec<_>>()),
            _ => Self::intern(AttrKind::DenseArray { element, items: values }),
        }
    }

    /// `dense_resource<name> : ty`.
    pub fn dense_resource(name: &str, ty: Type) -> Attr {
        Self::intern(AttrKind::DenseResource { name: Ident::new(name), ty })
    }

    /// `@name`.
    pub fn symbol(name: &str) -> Attr {
        Self::symbol_path(&[Ident::new(name)])
    }

    /// `@outer::@inner`.
    pub fn symbol_path(path: &[Ident]) -> Attr {
        Self::intern(AttrKind::SymbolRef(path))
    }

    /// `affine_map<map>`.
    pub fn affine_map(map: AffineMap) -> Attr {
        Self::intern(AttrKind::AffineMap(map))
    }

    /// `affine_set<set>`.
    pub fn integer_set(set: IntegerSet) -> Attr {
        Self::intern(AttrKind::IntegerSet(set))
    }

    /// `strided<[strides], offset: offset>`.
    pub fn strided(offset: i64, strides: &[i64]) -> Attr {
        Self::intern(AttrKind::Strided { offset, strides })
    }

    /// A `distinct[..]<value>` that equals no other.
    pub fn distinct(value: Attr) -> Attr {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::intern(AttrKind::Distinct { id: NEXT.fetch_add(1, Ordering::Relaxed), value })
    }

    /// The attribute `#name<params>` of a dialect, such as `arith.fastmath`.
    pub fn dialect(name: &str, params: &[Attr]) -> Attr {
        Self::intern(AttrKind::Dialect(DialectItem::new(name, params)))
    }

    getters! {
        /// The value of an integer, sign-extended (so `true` is -1) unless its type is unsigned; a `ui64` gives its
        /// bits. There is none for a value beyond 64 bits.
        as_int -> i64 { AttrKind::Int { value, .. } => *value }
        /// The bits of a float, in its own format.
        float_bits -> u128 { AttrKind::Float { bits, .. } => *bits }
        /// The bytes of a string.
        as_bytes -> &'static [u8] { AttrKind::Str { bytes, .. } => *bytes }
        /// The type that a type attribute holds.
        as_type -> Type { AttrKind::Type(ty) => *ty }
        /// The items of a `[..]`.
        as_array -> &'static [Attr] { AttrKind::Array(items) => *items }
        /// The entries of a `{..}`.
        as_dict -> Dict { AttrKind::Dict(dict) => *dict }
        /// The values of an `array<i64: ..>`.
        as_i64_array -> &'static [i64] { AttrKind::I64Array(values) => *values }
        /// The values of an `array<i32: ..>`.
        as_i32_array -> &'static [i32] { AttrKind::I32Array(values) => *values }
        /// The values of an `array<i1: ..>`.
        as_bool_array -> &'static [bool] { AttrKind::BoolArray(values) => *values }
        /// The name in a flat `@name`.
        as_symbol -> Ident { AttrKind::SymbolRef([name]) => *name }
        /// The names in any symbol reference, outermost first.
        as_symbol_path -> &'static [Ident] { AttrKind::SymbolRef(path) => *path }
        /// The map of an `affine_map<..>`.
        as_affine_map -> AffineMap { AttrKind::AffineMap(map) => *map }
        /// The set of an `affine_set<..>`.
        as_integer_set -> IntegerSet { AttrKind::IntegerSet(set) => *set }
        /// The strides and the offset of a `strided<..>`.
        as_strided -> (&'static [i64], i64) { AttrKind::Strided { offset, strides } => (*strides, *offset) }
        /// The elements of a `dense<..>`.
        as_dense -> Dense { AttrKind::Dense(dense) => *dense }
        /// The name in a `dense_resource<..>`.
        as_dense_resource -> Ident { AttrKind::DenseResource { name, .. } => *name }
        /// The content of a `loc(..)`.
        as_location -> Location { AttrKind::Location(location) => *location }
        /// The name and parameters of a dialect's attribute.
        as_dialect -> &'static DialectItem { AttrKind::Dialect(item) => item }
    }

    /// The text of a string, if it is UTF-8.
    pub fn as_str(self) -> Option<&'static str> {
        std::str::from_utf8(self.as_bytes()?).ok()
    }

    /// Whether it is `unit`.
    pub fn is_unit(self) -> bool {
        matches!(self.kind(), AttrKind::Unit)
    }

    /// Whether it is a `dense`, `dense_resource` or `sparse` constant.
    pub fn is_elements(self) -> bool {
        matches!(self.kind(), AttrKind::Dense(_) | AttrKind::DenseResource { .. } | AttrKind::Sparse { .. })
    }

    /// The type of the value that it stands for, if it stands for one.
    pub fn ty(self) -> Option<Type> {
        match *self.kind() {
            AttrKind::Int { ty, .. }
            | AttrKind::WideInt { ty, .. }
            | AttrKind::Float { ty, .. }
            | AttrKind::DenseResource { ty, .. }
            | AttrKind::Sparse { ty, .. } => Some(ty),
            AttrKind::Str { ty, .. } => ty,
            AttrKind::Dense(dense) => Some(dense.ty()),
            AttrKind::Dialect(item) => item.ty,
            _ => None,
        }
    }
}
