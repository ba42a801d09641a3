//! The elements of `dense<..>` constants.
//!
//! Numbers are packed little-endian, each in whole bytes (so an `i1` takes one).
//!
//! **Invariant:** if all elements are equal, only one is stored. Equal contents intern equal, however they were spelled.
//!
//! **Cost:** large contents are checked and hashed, but neither copied nor decoded. They keep their source alive, for ever
//! or to the end of a [`WeightScope`](super::WeightScope).

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock};

use super::blob::{Blob, CHUNK, digits_of};
use super::{Attr, AttrKind, weights};
use crate::Type;
use crate::intern::{HASHER, Interner, handle};

/// The fewest bytes that are left in the source rather than decoded.
const LARGE: usize = 1024;
/// The fewest bytes that a scope gives back. Less is smaller than the record that is kept of it.
const WORTH_FREEING: usize = 128;

/// The elements of a constant tensor or vector, in row-major order.
#[derive(Clone, Copy)]
pub struct Dense(pub(super) &'static Node);
handle!(Dense);

pub(super) struct Node {
    pub(super) ty: Type,
    /// How many bytes or strings are stored.
    pub(super) stored_len: usize,
    pub(super) contents: Contents,
}

pub(super) enum Contents {
    Fixed(Data),
    /// There are none once the last scope that holds them has ended.
    Weights(RwLock<Option<Arc<Data>>>),
}

pub(super) enum Data {
    Bytes(Box<[u8]>),
    InSource(Blob),
    /// The elements of a type that is no number.
    Strings(Box<[Attr]>),
}

impl PartialEq for Data {
    fn eq(&self, other: &Data) -> bool {
        match (self, other) {
            (Data::Bytes(a), Data::Bytes(b)) => a == b,
            (Data::Strings(a), Data::Strings(b)) => a == b,
            (Data::InSource(a), Data::InSource(b)) => a.len() == b.len() && a.is_prefix_of(b),
            (Data::Bytes(bytes), Data::InSource(blob)) | (Data::InSource(blob), Data::Bytes(bytes)) => {
                **bytes == *blob.decode(0..blob.len())
            }
            _ => false,
        }
    }
}

impl Data {
    fn len(&self) -> usize {
        match self {
            Data::Bytes(bytes) => bytes.len(),
            Data::InSource(blob) => blob.len(),
            Data::Strings(strings) => strings.len(),
        }
    }

    /// Large data is hashed as lower-case digits, which all of its forms give cheaply.
    fn fingerprint(&self) -> u64 {
        let mut state = HASHER.build_hasher();
        let mut digits = Vec::new();
        match self {
            Data::Strings(strings) => strings.hash(&mut state),
            Data::Bytes(bytes) if bytes.len() < LARGE => state.write(bytes),
            Data::Bytes(bytes) => bytes.chunks(CHUNK).for_each(|chunk| {
                digits.clear();
                digits.extend(chunk.iter().flat_map(|&byte| digits_of(byte)).map(|digit| digit | 0x20));
                state.write(&digits);
            }),
            Data::InSource(blob) => blob.chunks(CHUNK).for_each(|chunk| {
                digits.clear();
                digits.extend(blob.digits(chunk).iter().map(|digit| digit | 0x20));
                state.write(&digits);
            }),
        }
        state.finish()
    }
}

impl Dense {
    fn intern(ty: Type, data: Data) -> Dense {
        static CONSTANTS: Interner<Node> = Interner::new();
        let (key, stored_len) = ((ty, data.fingerprint()), data.len());
        if stored_len >= WORTH_FREEING && !matches!(data, Data::Strings(_)) {
            return weights::intern(ty, HASHER.hash_one(key), stored_len, data);
        }
        let data = std::cell::RefCell::new(data);
        let matches = |node: &'static Node| node.ty == ty && Dense(node).with_data(|known| *known == *data.borrow());
        let contents = || Contents::Fixed(data.replace(Data::Bytes(Box::default())));
        Dense(CONSTANTS.intern(key, matches, || Node { ty, stored_len, contents: contents() }))
    }

    pub(super) fn with_data<T>(self, read: impl FnOnce(&Data) -> T) -> T {
        match &self.0.contents {
            Contents::Fixed(data) => read(data),
            Contents::Weights(slot) => {
                let data = slot.read().unwrap_or_else(PoisonError::into_inner).clone();
                read(&data.expect("a constant is not used after its `WeightScope` has ended"))
            }
        }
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

    /// From one element, or all, in the source.
    pub(crate) fn from_blob(ty: Type, blob: Blob) -> Dense {
        let stride = Self::stride(ty.element()).unwrap_or(0).min(blob.len());
        if blob.skip(stride).is_prefix_of(&blob) {
            Self::from_bytes(ty, &blob.decode(0..stride))
        } else if blob.len() < LARGE {
            Self::from_bytes(ty, &blob.decode(0..blob.len()))
        } else {
            Self::intern(ty, Data::InSource(blob))
        }
    }

    /// From one element, or all, as MLIR packs them: `i1`s are eight to a byte. None if it has neither size.
    pub(crate) fn from_packed(ty: Type, blob: Blob) -> Option<Dense> {
        let count = ty.element_count().and_then(|count| usize::try_from(count).ok());
        if ty.element().bit_width() == Some(1) {
            let packed = blob.decode(0..blob.len());
            if let [all @ (0 | 0xFF)] = packed[..] {
                return Some(Dense::from_bytes(ty, &[all & 1]));
            }
            let count = count.filter(|count| count.div_ceil(8) == packed.len())?;
            return Some(Dense::from_bytes(
                ty,
                &(0..count).map(|at| packed[at / 8] >> (at % 8) & 1).collect::<Vec<_>>(),
            ));
        }
        let stride = Dense::stride(ty.element())?;
        (blob.len() == stride || Some(blob.len()) == count?.checked_mul(stride)).then(|| Dense::from_blob(ty, blob))
    }

    /// [`Dense::bytes`] as MLIR packs them.
    pub(crate) fn packed(self) -> Cow<'static, [u8]> {
        let bytes = self.bytes();
        match self.ty().element().bit_width() {
            Some(1) if self.is_splat() => Cow::Owned(vec![0xFF * (bytes[0] & 1)]),
            Some(1) => bytes.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit & 1)).collect(),
            _ => bytes,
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
        self.0.stored_len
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
        self.with_data(|data| match data {
            Data::Bytes(bytes) => Attr::unpack(element, &bytes[range]),
            Data::InSource(blob) => Attr::unpack(element, &blob.decode(range)),
            Data::Strings(strings) => strings[index],
        })
    }

    /// All elements, a splat's too.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Attr> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The packed numbers; of a splat, just one. Large contents are copied on each call.
    pub fn bytes(self) -> Cow<'static, [u8]> {
        if let Contents::Fixed(Data::Bytes(bytes)) = &self.0.contents {
            return Cow::Borrowed(bytes);
        }
        Cow::Owned(self.with_data(|data| match data {
            Data::Bytes(bytes) => bytes.to_vec(),
            Data::InSource(blob) => blob.decode(0..blob.len()).into_owned(),
            Data::Strings(_) => Vec::new(),
        }))
    }

    /// The contents, if they are still in the source.
    pub(crate) fn blob(self) -> Option<Blob> {
        self.with_data(|data| if let Data::InSource(blob) = data { Some(blob.clone()) } else { None })
    }

    /// The same elements as a constant of type `ty`, which has the same element type and, unless this is a splat, count.
    pub fn reshape(self, ty: Type) -> Attr {
        Attr::from(self.with_data(|data| match data {
            _ if ty == self.ty() => self,
            Data::Bytes(bytes) => Self::from_bytes(ty, bytes),
            Data::InSource(blob) => Self::from_blob(ty, blob.clone()),
            Data::Strings(strings) => Self::from_values(ty, strings),
        }))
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
