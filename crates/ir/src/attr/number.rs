//! Integer and float attributes, and their little-endian bytes.

use num_bigint::{BigInt, Sign};
use once_cell::sync::Lazy;

use super::{Attr, AttrKind};
use crate::{FloatKind, Type};

/// `value` cut to the width of `ty`, which is at most 64 bits, and extended again.
#[inline]
pub(crate) fn wrap(value: i64, ty: Type) -> i64 {
    match ty.constant_width() {
        0 => 0,
        64.. => value,
        width if ty.is_unsigned() => value & (u64::MAX >> (64 - width)) as i64,
        width => value << (64 - width) >> (64 - width),
    }
}

/// The number that up to 16 little-endian `bytes` hold.
#[inline]
pub(crate) fn read_bits(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

impl Attr {
    /// `true` or `false`.
    pub fn bool(value: bool) -> Attr {
        static BOTH: Lazy<[Attr; 2]> = Lazy::new(|| [0, 1].map(|value| Attr::int(value, Type::i1())));
        BOTH[usize::from(value)]
    }

    /// `value : ty`, cut to the width of that integer or index type.
    pub fn int(value: i64, ty: Type) -> Attr {
        if value < 0 && ty.is_unsigned() && ty.constant_width() > 64 {
            return Self::wide_int(&value.into(), ty);
        }
        Self::intern(AttrKind::Int { value: wrap(value, ty), ty })
    }

    /// As [`Attr::int`], for a value of any size.
    pub fn wide_int(value: &BigInt, ty: Type) -> Attr {
        let width = ty.constant_width().max(64);
        let modulus = BigInt::from(1) << width;
        let mut value: BigInt = value & (&modulus - 1);
        if value.bit(u64::from(width) - 1) && (width == 64 || !ty.is_unsigned()) {
            value -= modulus;
        }
        match i64::try_from(&value) {
            Ok(small) => Self::int(small, ty),
            Err(_) => Self::intern(AttrKind::WideInt { value: &value, ty }),
        }
    }

    /// `value : i64`.
    pub fn i64(value: i64) -> Attr {
        Self::int(value, Type::i64())
    }

    /// `value : i32`.
    pub fn i32(value: i32) -> Attr {
        Self::int(value.into(), Type::i32())
    }

    /// `value : index`.
    pub fn index(value: i64) -> Attr {
        Self::int(value, Type::index())
    }

    /// The number of the float type `ty` that is nearest to `value`.
    pub fn float(value: f64, ty: Type) -> Attr {
        Self::float_from_bits(ty.float_kind().unwrap_or(FloatKind::F64).encode(value), ty)
    }

    /// The number of the float type `ty` that has these bits.
    pub fn float_from_bits(bits: u128, ty: Type) -> Attr {
        let unused = 128 - ty.constant_width().clamp(1, 128);
        Self::intern(AttrKind::Float { bits: bits << unused >> unused, ty })
    }

    /// The zero of a number type, or a splat of it for a statically shaped one. A complex zero is `[0, 0]`.
    pub fn zero(ty: Type) -> Option<Attr> {
        if ty.is_int_or_index() {
            Some(Self::int(0, ty))
        } else if ty.is_float() {
            Some(Self::float(0.0, ty))
        } else if let Some(part) = ty.complex_part() {
            Some(Self::array(&[Self::zero(part)?; 2]))
        } else if ty.has_static_shape() && !ty.element().is_shaped() {
            Some(Self::splat(ty, Self::zero(ty.element())?))
        } else {
            None
        }
    }

    /// The value of `true` or `false`.
    pub fn as_bool(self) -> Option<bool> {
        self.as_int().filter(|_| self.ty() == Some(Type::i1())).map(|value| value != 0)
    }

    /// The value of an integer of any width. It is negative only if the type is not unsigned.
    pub fn as_wide_int(self) -> Option<BigInt> {
        match *self.kind() {
            AttrKind::Int { value, ty } if ty.is_unsigned() => Some((value as u64).into()),
            AttrKind::Int { value, .. } => Some(value.into()),
            AttrKind::WideInt { value, .. } => Some(value.clone()),
            _ => None,
        }
    }

    /// The `f64` nearest to a float's value.
    pub fn as_float(self) -> Option<f64> {
        Some(self.ty()?.float_kind()?.decode(self.float_bits()?))
    }

    /// The number of type `ty` that `bytes` hold, little-endian; `[re, im]` for a complex type.
    pub fn unpack(ty: Type, bytes: &[u8]) -> Attr {
        if let Some(part) = ty.complex_part() {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            Self::array(&[Self::unpack(part, re), Self::unpack(part, im)])
        } else if ty.is_float() {
            Self::float_from_bits(read_bits(bytes), ty)
        } else if bytes.len() <= 8 {
            Self::int(read_bits(bytes) as i64, ty)
        } else {
            Self::wide_int(&BigInt::from_bytes_le(Sign::Plus, bytes), ty)
        }
    }

    /// Appends this number as a `ty`: whole bytes, with the unused bits clear. What is no number counts as zero.
    pub(crate) fn push_le_bytes(self, ty: Type, out: &mut Vec<u8>) {
        if let Some(part) = ty.complex_part() {
            let parts = self.as_array().unwrap_or(&[]);
            return (0..2).for_each(|at| parts.get(at).unwrap_or(&self).push_le_bytes(part, out));
        }
        let width = ty.constant_width();
        match *self.kind() {
            AttrKind::Int { value, .. } => push_extended(&value.to_le_bytes(), value < 0, width, out),
            AttrKind::WideInt { value, .. } => {
                push_extended(&value.to_signed_bytes_le(), value.sign() == Sign::Minus, width, out)
            }
            _ => push_extended(&self.float_bits().unwrap_or(0).to_le_bytes(), false, width, out),
        }
    }
}

fn push_extended(bytes: &[u8], negative: bool, width: u32, out: &mut Vec<u8>) {
    let end = out.len() + width.div_ceil(8) as usize;
    out.extend_from_slice(bytes);
    out.resize(end, if negative { 0xFF } else { 0 });
    if !width.is_multiple_of(8) {
        out[end - 1] &= (1 << (width % 8)) - 1;
    }
}
