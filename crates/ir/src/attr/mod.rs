//! The builtin attributes.

mod dense;
mod dialect;
mod dict;

pub use dense::Dense;
pub(crate) use dense::{DenseData, scalar_bytes};
pub use dialect::{DialectItem, DialectSyntax};
pub use dict::Dict;
use num_bigint::BigInt;
use once_cell::sync::Lazy;

use crate::intern::{Interner, by_address, displayed, slice};
use crate::text::Printer;
use crate::{AffineMap, Ident, IntegerSet, Signedness, Type};

/// An interned attribute.
#[derive(Clone, Copy)]
pub struct Attr(&'static AttrKind);

by_address!(Attr);
displayed!(Attr, Printer::attr);

/// What an attribute is, with its parameters. The names are MLIR's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum AttrKind {
    Unit,
    /// Sign-extended from the type's width, unless the type is unsigned.
    Int {
        value: i64,
        ty: Type,
    },
    /// An integer of a type wider than 64 bits that does not fit in 64.
    WideInt {
        value: &'static BigInt,
        ty: Type,
    },
    Float {
        bits: u128,
        ty: Type,
    },
    Str {
        bytes: &'static [u8],
        ty: Option<Type>,
    },
    Type(Type),
    Array(&'static [Attr]),
    Dict(Dict),
    I64Array(&'static [i64]),
    I32Array(&'static [i32]),
    BoolArray(&'static [bool]),
    /// `array<..>` of any other type.
    DenseArray {
        element: Type,
        items: &'static [Attr],
    },
    Dense(Dense),
    DenseResource {
        name: Ident,
        ty: Type,
    },
    /// `sparse<..>`, kept as its text.
    Sparse {
        text: Ident,
        ty: Type,
    },
    SymbolRef(&'static [Ident]),
    AffineMap(AffineMap),
    IntegerSet(IntegerSet),
    Strided {
        offset: i64,
        strides: &'static [i64],
    },
    Location(Location),
    Distinct {
        id: i64,
        inner: Attr,
    },
    Dialect(DialectItem),
}

/// A `loc(..)`. The attributes in one are locations, except for `metadata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Location {
    Unknown,
    /// `end` is the last line and column of a range.
    File {
        file: Attr,
        line: u32,
        column: u32,
        end: Option<(u32, u32)>,
    },
    Name {
        name: Attr,
        inner: Option<Attr>,
    },
    CallSite {
        callee: Attr,
        caller: Attr,
    },
    Fused {
        metadata: Option<Attr>,
        parts: &'static [Attr],
    },
}

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $ty:ty: $pattern:pat => $value:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self) -> Option<$ty> {
            if let $pattern = *self.0 { Some($value) } else { None }
        }
    )*};
}

impl Attr {
    pub(crate) fn new(kind: AttrKind) -> Attr {
        static ATTRS: Interner<AttrKind> = Interner::new();
        Attr(ATTRS.intern(&kind, || kind))
    }

    /// What the attribute is.
    #[inline]
    pub fn kind(self) -> &'static AttrKind {
        self.0
    }

    /// `unit`.
    pub fn unit() -> Attr {
        Self::new(AttrKind::Unit)
    }

    /// `true` or `false`.
    pub fn bool(value: bool) -> Attr {
        static BOOLS: Lazy<[Attr; 2]> = Lazy::new(|| [0, 1].map(|value| Attr::int(value, Type::i1())));
        BOOLS[usize::from(value)]
    }

    /// An integer or index, cut to the width of `ty`.
    pub fn int(value: i64, ty: Type) -> Attr {
        Self::new(AttrKind::Int { value: truncate(value, ty), ty })
    }

    /// An integer of any size, cut to the width of `ty`.
    pub fn wide_int(value: &BigInt, ty: Type) -> Attr {
        static WIDE: Interner<BigInt> = Interner::new();
        let width = ty.bit_width().unwrap_or(64);
        let modulus = BigInt::from(1) << width;
        let mut value: BigInt = value & (&modulus - 1);
        if width > 0
            && value.bit(u64::from(width - 1))
            && (width <= 64 || ty.signedness() != Some(Signedness::Unsigned))
        {
            value -= modulus;
        }
        match i64::try_from(&value) {
            Ok(small) => Self::int(small, ty),
            Err(_) => Self::new(AttrKind::WideInt { value: WIDE.intern(&value, || value.clone()), ty }),
        }
    }

    /// An `i64`.
    pub fn i64(value: i64) -> Attr {
        Self::int(value, Type::i64())
    }

    /// An `i32`.
    pub fn i32(value: i32) -> Attr {
        Self::int(value.into(), Type::i32())
    }

    /// An `index`.
    pub fn index(value: i64) -> Attr {
        Self::int(value, Type::index())
    }

    /// The float of type `ty` that is nearest to `value`.
    pub fn float(value: f64, ty: Type) -> Attr {
        Self::float_from_bits(ty.float_kind().expect("a float type").encode(value), ty)
    }

    /// The float of type `ty` with these bits.
    pub fn float_from_bits(bits: u128, ty: Type) -> Attr {
        Self::new(AttrKind::Float { bits, ty })
    }

    /// A string.
    pub fn string(text: &str) -> Attr {
        Self::new(AttrKind::Str { bytes: slice(text.as_bytes()), ty: None })
    }

    /// A type.
    pub fn of_type(ty: Type) -> Attr {
        Self::new(AttrKind::Type(ty))
    }

    /// `[a, b]`.
    pub fn array(items: &[Attr]) -> Attr {
        Self::new(AttrKind::Array(slice(items)))
    }

    /// `{a = b}`.
    pub fn dict(dict: Dict) -> Attr {
        Self::new(AttrKind::Dict(dict))
    }

    /// `array<i64: ..>`.
    pub fn i64_array(items: &[i64]) -> Attr {
        Self::new(AttrKind::I64Array(slice(items)))
    }

    /// `array<i32: ..>`.
    pub fn i32_array(items: &[i32]) -> Attr {
        Self::new(AttrKind::I32Array(slice(items)))
    }

    /// `array<i1: ..>`.
    pub fn bool_array(items: &[bool]) -> Attr {
        Self::new(AttrKind::BoolArray(slice(items)))
    }

    /// `@name`.
    pub fn symbol(name: &str) -> Attr {
        Self::new(AttrKind::SymbolRef(slice(&[Ident::new(name)])))
    }

    /// `affine_map<..>`.
    pub fn affine_map(map: AffineMap) -> Attr {
        Self::new(AttrKind::AffineMap(map))
    }

    /// `affine_set<..>`.
    pub fn integer_set(set: IntegerSet) -> Attr {
        Self::new(AttrKind::IntegerSet(set))
    }

    /// `strided<[..], offset: ..>`.
    pub fn strided(offset: i64, strides: &[i64]) -> Attr {
        Self::new(AttrKind::Strided { offset, strides: slice(strides) })
    }

    /// The attribute that a [`DialectSyntax`] of this name reads and writes.
    pub fn dialect(name: &str, params: &[Attr]) -> Attr {
        Self::new(AttrKind::Dialect(DialectItem::new(name, params)))
    }

    /// `loc("file":line:column)`.
    pub fn file_location(file: &str, line: u32, column: u32) -> Attr {
        Self::new(AttrKind::Location(Location::File { file: Attr::string(file), line, column, end: None }))
    }

    /// `loc(unknown)`.
    pub fn unknown_location() -> Attr {
        Self::new(AttrKind::Location(Location::Unknown))
    }

    getters! {
        /// An integer or index that fits, sign-extended unless its type is unsigned: `true` is -1.
        as_int -> i64: AttrKind::Int { value, .. } => value;
        /// The bits of a float.
        float_bits -> u128: AttrKind::Float { bits, .. } => bits;
        /// A type.
        as_type -> Type: AttrKind::Type(ty) => ty;
        /// The items of `[a, b]`.
        as_array -> &'static [Attr]: AttrKind::Array(items) => items;
        /// A dictionary.
        as_dict -> Dict: AttrKind::Dict(dict) => dict;
        /// The items of `array<i64: ..>`.
        as_i64_array -> &'static [i64]: AttrKind::I64Array(items) => items;
        /// The items of `array<i32: ..>`.
        as_i32_array -> &'static [i32]: AttrKind::I32Array(items) => items;
        /// The items of `array<i1: ..>`.
        as_bool_array -> &'static [bool]: AttrKind::BoolArray(items) => items;
        /// The name in `@name`.
        as_symbol -> Ident: AttrKind::SymbolRef(&[name]) => name;
        /// The names in `@outer::@name`.
        as_symbol_path -> &'static [Ident]: AttrKind::SymbolRef(path) => path;
        /// An affine map.
        as_affine_map -> AffineMap: AttrKind::AffineMap(map) => map;
        /// An integer set.
        as_integer_set -> IntegerSet: AttrKind::IntegerSet(set) => set;
        /// The elements of `dense<..>`.
        as_dense -> Dense: AttrKind::Dense(dense) => dense;
        /// A location.
        as_location -> Location: AttrKind::Location(location) => location;
    }

    /// An integer or index of any size.
    pub fn as_wide_int(self) -> Option<BigInt> {
        match *self.0 {
            AttrKind::Int { value, ty } if ty.signedness() == Some(Signedness::Unsigned) => Some((value as u64).into()),
            AttrKind::Int { value, .. } => Some(value.into()),
            AttrKind::WideInt { value, .. } => Some(value.clone()),
            _ => None,
        }
    }

    /// An `i1`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        self.as_int().filter(|_| self.ty() == Some(Type::i1())).map(|value| value != 0)
    }

    /// A float.
    pub fn as_float(self) -> Option<f64> {
        Some(self.ty()?.float_kind()?.decode(self.float_bits()?))
    }

    /// A string that is valid UTF-8.
    pub fn as_str(self) -> Option<&'static str> {
        if let AttrKind::Str { bytes, .. } = self.0 { str::from_utf8(bytes).ok() } else { None }
    }

    /// The name and parameters of a dialect's attribute.
    pub fn as_dialect(self) -> Option<&'static DialectItem> {
        if let AttrKind::Dialect(item) = self.0 { Some(item) } else { None }
    }

    /// The type of a typed attribute.
    #[inline]
    pub fn ty(self) -> Option<Type> {
        match *self.0 {
            AttrKind::Int { ty, .. }
            | AttrKind::WideInt { ty, .. }
            | AttrKind::Float { ty, .. }
            | AttrKind::DenseResource { ty, .. }
            | AttrKind::Sparse { ty, .. } => Some(ty),
            AttrKind::Dense(dense) => Some(dense.ty()),
            AttrKind::Str { ty, .. } | AttrKind::Dialect(DialectItem { ty, .. }) => ty,
            _ => None,
        }
    }
}

/// `value` cut to the width of `ty`, and extended again.
#[inline]
pub(crate) fn truncate(value: i64, ty: Type) -> i64 {
    match 64u32.saturating_sub(ty.bit_width().unwrap_or(64)) {
        64 => 0,
        spare if ty.signedness() == Some(Signedness::Unsigned) => ((value as u64) << spare >> spare) as i64,
        spare => value << spare >> spare,
    }
}
