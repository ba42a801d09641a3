//! `dense<..>`: the elements of a constant tensor or vector.
//!
//! Elements are packed little-endian, in whole bytes each. A splat stores one, and a large hex literal stays
//! in its source.

use std::borrow::Cow;

use num_bigint::BigInt;

use crate::intern::{Interner, slice};
use crate::source::HexText;
use crate::{Attr, AttrKind, Type};

/// The elements of a `dense<..>` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dense {
    ty: Type,
    pub(crate) data: DenseData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DenseData {
    Bytes(&'static [u8]),
    Hex(&'static HexText),
    Strings(&'static [Attr]),
}

/// The bytes that one `ty` takes when packed; none if it is not a number.
pub(crate) fn scalar_bytes(ty: Type) -> Option<usize> {
    match ty.complex_part() {
        Some(part) => Some(2 * scalar_bytes(part)?),
        None if ty.is_index() => Some(8),
        None => Some(ty.bit_width()?.div_ceil(8).max(1) as usize),
    }
}

impl Attr {
    /// Elements of the shaped type `ty`, all `value`.
    pub fn splat(ty: Type, value: Attr) -> Attr {
        Self::dense(ty, &[value])
    }

    /// Elements of the shaped type `ty`: all of them in row-major order, or one for all. A complex number is an
    /// array of two.
    pub fn dense(ty: Type, items: &[Attr]) -> Attr {
        if scalar_bytes(ty.element()).is_none() {
            let is_splat = items.windows(2).all(|pair| pair[0] == pair[1]);
            let data = DenseData::Strings(slice(if is_splat { &items[..items.len().min(1)] } else { items }));
            return Self::new(AttrKind::Dense(Dense { ty, data }));
        }
        let mut bytes = Vec::new();
        items.iter().for_each(|item| item.pack(&mut bytes));
        Self::dense_from_bytes(ty, &bytes)
    }

    /// The same from packed elements, with no bit set above an element's width.
    pub fn dense_from_bytes(ty: Type, bytes: &[u8]) -> Attr {
        let size = scalar_bytes(ty.element()).expect("numeric elements").min(bytes.len());
        let is_splat = bytes[size..] == bytes[..bytes.len() - size];
        let kept = if ty.element_count() == Some(0) {
            &[]
        } else if is_splat {
            &bytes[..size]
        } else {
            bytes
        };
        Self::new(AttrKind::Dense(Dense { ty, data: DenseData::Bytes(slice(kept)) }))
    }

    /// The same from upper-case digits that are not a splat.
    pub(crate) fn dense_from_hex(ty: Type, hex: HexText) -> Attr {
        static BLOBS: Interner<HexText> = Interner::new();
        Self::new(AttrKind::Dense(Dense { ty, data: DenseData::Hex(BLOBS.intern(&hex, || hex.clone())) }))
    }

    pub(crate) fn pack(self, bytes: &mut Vec<u8>) {
        if let Some(parts) = self.as_array() {
            return parts.iter().for_each(|part| part.pack(bytes));
        }
        let ty = self.ty().expect("a number");
        let (size, width) = (scalar_bytes(ty).expect("a number"), ty.bit_width().unwrap_or(64));
        let end = bytes.len() + size;
        match *self.kind() {
            AttrKind::Float { bits, .. } => bytes.extend(bits.to_le_bytes()),
            AttrKind::Int { value, .. } if width <= 64 => bytes.extend(value.to_le_bytes()),
            _ => bytes.extend(self.as_wide_int().expect("a number").to_signed_bytes_le()),
        }
        bytes.resize(end, if bytes.last().is_some_and(|&top| top >= 128) { 255 } else { 0 });
        bytes[end - 1] &= (255u16 >> (8 * size as u32 - width)) as u8;
    }

    /// The number of type `ty` that is packed in `bytes`.
    pub fn unpack(ty: Type, bytes: &[u8]) -> Attr {
        if let Some(part) = ty.complex_part() {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            return Attr::array(&[Self::unpack(part, real), Self::unpack(part, imaginary)]);
        }
        match bytes.len() {
            _ if ty.is_float() => Attr::float_from_bits(Dense::bits(bytes), ty),
            ..=8 => Attr::int(Dense::bits(bytes) as i64, ty),
            _ => Attr::wide_int(&BigInt::from_signed_bytes_le(bytes), ty),
        }
    }
}

impl Dense {
    #[inline]
    pub(crate) fn bits(bytes: &[u8]) -> u128 {
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }

    /// The tensor or vector type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The number of elements, saturating.
    pub fn len(self) -> usize {
        self.ty.element_count().map_or(usize::MAX, |count| count as usize)
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether one stored element stands for all.
    pub fn is_splat(self) -> bool {
        match self.data {
            DenseData::Bytes(bytes) => Some(bytes.len()) == scalar_bytes(self.ty.element()),
            DenseData::Hex(_) => false,
            DenseData::Strings(items) => items.len() == 1,
        }
    }

    /// The one element of a splat.
    pub fn splat_value(self) -> Option<Attr> {
        self.is_splat().then(|| self.get(0))
    }

    /// The element at a row-major `index`. A complex number is an array of two.
    pub fn get(self, index: usize) -> Attr {
        let index = if self.is_splat() { 0 } else { index };
        let size = scalar_bytes(self.ty.element()).unwrap_or(0);
        let range = index * size..(index + 1) * size;
        match self.data {
            DenseData::Bytes(bytes) => Attr::unpack(self.ty.element(), &bytes[range]),
            DenseData::Hex(hex) => Attr::unpack(self.ty.element(), &hex.decode(range)),
            DenseData::Strings(items) => items[index],
        }
    }

    /// The packed elements; just one for a splat, and none for strings.
    pub fn bytes(self) -> Cow<'static, [u8]> {
        match self.data {
            DenseData::Bytes(bytes) => bytes.into(),
            DenseData::Hex(hex) => hex.bytes().into(),
            DenseData::Strings(_) => Cow::default(),
        }
    }

    /// The same elements as a `ty`, which has as many, of the same type.
    pub fn reshape(self, ty: Type) -> Attr {
        Attr::new(AttrKind::Dense(Dense { ty, ..self }))
    }
}
