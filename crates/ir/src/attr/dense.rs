//! The elements of `dense<..>` constants.
//!
//! Numbers are packed little-endian, each in whole bytes (so an `i1` takes one).
//!
//! **Invariant:** if all elements are equal, only one is stored. Equal contents intern equal, however they were spelled.
//!
//! **Cost:** a large hex literal is checked and hashed, but neither copied nor decoded; it keeps its source alive.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use super::hex::{HexSlice, digits_of};
use super::{Attr, AttrKind};
use crate::Type;
use crate::intern::{HASHER, Interner, handle};

/// The fewest bytes that are left in the source rather than decoded.
const LARGE: usize = 1024;

/// The elements of a constant tensor or vector, in row-major order.
#[derive(Clone, Copy)]
pub struct Dense(&'static Node);
handle!(Dense);

struct Node {
    ty: Type,
    data: Data,
}

enum Data {
    Bytes(Box<[u8]>),
    Hex(HexSlice),
    /// The elements of a type that is no number.
    Strings(Box<[Attr]>),
}

impl PartialEq for Data {
    fn eq(&self, other: &Data) -> bool {
        match (self, other) {
            (Data::Bytes(a), Data::Bytes(b)) => a == b,
            (Data::Strings(a), Data::Strings(b)) => a == b,
            (Data::Hex(a), Data::Hex(b)) => a.digits() == b.digits() || a.digits().eq_ignore_ascii_case(b.digits()),
            (Data::Bytes(bytes), Data::Hex(hex)) | (Data::Hex(hex), Data::Bytes(bytes)) => {
                **bytes == *hex.decode(0..hex.len())
            }
            _ => false,
        }
    }
}

impl Data {
    /// Large data is hashed as lower-case digits, which both of its forms give cheaply.
    fn fingerprint(&self) -> u64 {
        let mut state = HASHER.build_hasher();
        let mut digits = Vec::new();
        match self {
            Data::Strings(strings) => strings.hash(&mut state),
            Data::Bytes(bytes) if bytes.len() < LARGE => state.write(bytes),
            Data::Bytes(bytes) => bytes.chunks(2048).for_each(|chunk| {
                digits.clear();
                digits.extend(chunk.iter().flat_map(|&byte| digits_of(byte)).map(|digit| digit | 0x20));
                state.write(&digits);
            }),
            Data::Hex(hex) => hex.digits().as_bytes().chunks(4096).for_each(|chunk| {
                digits.clear();
                digits.extend(chunk.iter().map(|digit| digit | 0x20));
                state.write(&digits);
            }),
        }
        state.finish()
    }
}

impl Dense {
    fn intern(ty: Type, data: Data) -> Dense {
        static CONSTANTS: Interner<Node> = Interner::new();
        let key = (ty, data.fingerprint());
        let data = std::cell::RefCell::new(data);
        let matches = |node: &Node| node.ty == ty && node.data == *data.borrow();
        Dense(CONSTANTS.intern(key, matches, || Node { ty, data: data.replace(Data::Bytes(Box::default())) }))
    }

    /// The bytes that one element of type `element` takes, if it is a number.
    pub(crate) fn stride(element: Type) -> Option<usize> {
        let (number, count) = element.complex_part().map_or((element, 1), |part| (part, 2));
        (number.is_int_or_index() || number.is_float()).then(|| count * number.constant_width().div_ceil(8) as usize)
    }

    /// From the bytes of one element, or of all.
    pub(crate) fn from_bytes(ty: Type, bytes: &[u8]) -> Dense {
        let stride = Self::stride(ty.element()).unwrap_or(0).min(bytes.len());
        let splat = bytes[stride..] == bytes[..bytes.len() - stride];
        Self::intern(ty, Data::Bytes(if splat { &bytes[..stride] } else { bytes }.into()))
    }

    /// From the digits of one element, or of all.
    pub(crate) fn from_hex(ty: Type, hex: HexSlice) -> Dense {
        let stride = Self::stride(ty.element()).unwrap_or(0).min(hex.len());
        let digits = hex.digits();
        if digits[2 * stride..].eq_ignore_ascii_case(&digits[..digits.len() - 2 * stride]) {
            Self::from_bytes(ty, &hex.decode(0..stride))
        } else if hex.len() < LARGE {
            Self::from_bytes(ty, &hex.decode(0..hex.len()))
        } else {
            Self::intern(ty, Data::Hex(hex))
        }
    }

    /// From one element, or all.
    pub(crate) fn from_values(ty: Type, values: &[Attr]) -> Dense {
        if Self::stride(ty.element()).is_none() {
            let splat = values.len() > 1 && values.iter().all(|&value| value == values[0]);
            return Self::intern(ty, Data::Strings(if splat { &values[..1] } else { values }.into()));
        }
        let mut bytes = Vec::new();
        values.iter().for_each(|value| value.push_le_bytes(ty.element(), &mut bytes));
        Self::from_bytes(ty, &bytes)
    }

    /// The tensor or vector type.
    pub fn ty(self) -> Type {
        self.0.ty
    }

    /// The number of elements, which for a splat may be more than memory holds.
    pub fn len(self) -> usize {
        self.ty().element_count().and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX)
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// How many bytes or strings are stored.
    pub(crate) fn stored_len(self) -> usize {
        match &self.0.data {
            Data::Bytes(bytes) => bytes.len(),
            Data::Hex(hex) => hex.len(),
            Data::Strings(strings) => strings.len(),
        }
    }

    /// Whether one value stands for all elements.
    pub fn is_splat(self) -> bool {
        self.stored_len() == Self::stride(self.ty().element()).unwrap_or(1)
    }

    /// The value of all elements, if they have the same.
    pub fn splat_value(self) -> Option<Attr> {
        self.is_splat().then(|| self.get(0))
    }

    /// Element number `index`: a number, `[re, im]` or a string.
    ///
    /// # Panics
    /// If there is no such element and this is not a splat.
    pub fn get(self, index: usize) -> Attr {
        let (element, index) = (self.ty().element(), if self.is_splat() { 0 } else { index });
        let stride = Self::stride(element).unwrap_or(0);
        let range = index * stride..(index + 1) * stride;
        match &self.0.data {
            Data::Bytes(bytes) => Attr::unpack(element, &bytes[range]),
            Data::Hex(hex) => Attr::unpack(element, &hex.decode(range)),
            Data::Strings(strings) => strings[index],
        }
    }

    /// All elements, a splat's too.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Attr> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The packed numbers; of a splat, just one. A large hex literal is decoded on each call.
    pub fn bytes(self) -> Cow<'static, [u8]> {
        match &self.0.data {
            Data::Bytes(bytes) => Cow::Borrowed(bytes),
            Data::Hex(hex) => Cow::Owned(hex.decode(0..hex.len())),
            Data::Strings(_) => Cow::Borrowed(&[]),
        }
    }

    /// The digits, if they are still in the source.
    pub(crate) fn hex(self) -> Option<&'static HexSlice> {
        if let Data::Hex(hex) = &self.0.data { Some(hex) } else { None }
    }

    /// The same elements as a constant of type `ty`, which has the same element type and, unless this is a splat, count.
    pub fn reshape(self, ty: Type) -> Attr {
        Attr::from(match &self.0.data {
            _ if ty == self.ty() => self,
            Data::Bytes(bytes) => Self::from_bytes(ty, bytes),
            Data::Hex(hex) => Self::from_hex(ty, hex.clone()),
            Data::Strings(strings) => Self::from_values(ty, strings),
        })
    }
}

impl fmt::Display for Dense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Attr::from(*self).fmt(f)
    }
}

impl From<Dense> for Attr {
    fn from(dense: Dense) -> Attr {
        Attr::intern(AttrKind::Dense(dense))
    }
}

impl Attr {
    /// The constant of the statically shaped type `ty` whose elements are all `value`.
    pub fn splat(ty: Type, value: Attr) -> Attr {
        Self::dense(ty, &[value])
    }

    /// The constant of the statically shaped type `ty` with these elements. A complex element is `[re, im]`.
    pub fn dense(ty: Type, values: &[Attr]) -> Attr {
        Dense::from_values(ty, values).into()
    }

    /// The constant of type `ty` whose elements are packed as [`Dense::bytes`] gives them.
    pub fn dense_from_bytes(ty: Type, bytes: &[u8]) -> Attr {
        Dense::from_bytes(ty, bytes).into()
    }
}
