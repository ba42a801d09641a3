//! Reading numbers. A literal is taken first and given a type later, since the type follows it.

use num_bigint::{BigInt, BigUint};

use super::Parser;
use crate::limits::MAX_CONSTANT_WIDTH;
use crate::{Attr, Diagnostic, FloatKind, Loc, Result, Signedness, Type};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Decimal,
    Hex,
    Float,
}

/// A number as it is spelled.
#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    loc: Loc,
    negative: bool,
    form: Form,
    /// Without the sign or `0x`.
    digits: &'a str,
}

impl<'a> Parser<'a> {
    /// Whether a number, with or without a minus, comes next.
    pub fn at_integer(&self) -> bool {
        self.peek().is_ascii_digit() || self.at("-")
    }

    /// Reads a decimal or hex integer.
    pub fn integer(&mut self) -> Result<i64> {
        let loc = self.loc();
        let number = self.number().ok().filter(|number| !number.is_float());
        let number = number.ok_or_else(|| Diagnostic::error(loc, "expected integer value"))?;
        let value = number.magnitude().map(|it| if number.negative { -i128::from(it) } else { it.into() });
        value.and_then(|value| i64::try_from(value).ok()).ok_or_else(|| number.error("integer value too large"))
    }

    #[inline]
    pub(super) fn number(&mut self) -> Result<Number<'a>> {
        let negative = self.eat("-");
        let loc = self.loc();
        if self.peek() == b'0' && self.byte(1) == b'x' && self.byte(2).is_ascii_hexdigit() {
            let digits = &self.take(self.run(2, |byte| byte.is_ascii_hexdigit()))[2..];
            return Ok(Number { loc, negative, form: Form::Hex, digits });
        }
        let digits_from = |from| self.run(from, |byte| byte.is_ascii_digit());
        let (mut end, mut form) = (digits_from(0), Form::Decimal);
        if end == 0 {
            return Err(self.missing("expected constant integer or floating point value"));
        }
        if self.byte(end) == b'.' {
            (end, form) = (digits_from(end + 1), Form::Float);
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
                end = digits_from(exponent);
            }
        }
        Ok(Number { loc, negative, form, digits: self.take(end) })
    }
}

impl Number<'_> {
    pub(super) fn is_float(self) -> bool {
        self.form == Form::Float
    }

    pub(super) fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.loc, message)
    }

    fn radix(self) -> u32 {
        if self.form == Form::Hex { 16 } else { 10 }
    }

    #[inline]
    fn magnitude(self) -> Option<u64> {
        u64::from_str_radix(self.digits, self.radix()).ok()
    }

    /// It as an attribute of type `ty`.
    pub(super) fn attr(self, ty: Type) -> Result<Attr> {
        match ty.float_kind() {
            Some(kind) => Ok(Attr::float_from_bits(self.float_bits(kind)?, ty)),
            None if self.is_float() => Err(self.error("floating point value not valid for specified type")),
            None if !ty.is_int_or_index() => Err(self.error("integer literal not valid for specified type")),
            None if ty.constant_width() <= 64 => Ok(Attr::int(self.narrow_int(ty)?, ty)),
            None => Ok(Attr::wide_int(&self.wide_int(ty)?, ty)),
        }
    }

    /// As in MLIR, a decimal is rounded to `f64` first, and a hex integer gives the bits.
    pub(super) fn float_bits(self, kind: FloatKind) -> Result<u128> {
        match self.form {
            Form::Float => {
                let value: f64 = self.digits.parse().map_err(|_| self.error("invalid floating point value"))?;
                Ok(kind.encode(if self.negative { -value } else { value }))
            }
            Form::Decimal => Err(self
                .error("unexpected decimal integer literal for a floating point value")
                .help("add a trailing dot to make the literal a float")),
            Form::Hex if self.negative => Err(self.error("hexadecimal float literal should not have a leading minus")),
            Form::Hex => u128::from_str_radix(self.digits, 16)
                .ok()
                .filter(|bits| 128 - bits.leading_zeros() <= kind.width())
                .ok_or_else(|| self.error("hexadecimal float constant out of range for type")),
        }
    }

    /// Checks that `ty` holds a magnitude of `bits` bits. A signless type holds what is right either signed or unsigned.
    #[inline]
    fn check_range(self, ty: Type, bits: u64, is_power_of_two: bool) -> Result<()> {
        let width = u64::from(ty.constant_width());
        let fits = match (self.negative, ty.signedness().unwrap_or(Signedness::Signed)) {
            (true, Signedness::Unsigned) => {
                return Err(self.error("negative integer literal not valid for unsigned integer type"));
            }
            (true, _) => bits > 0 && (bits < width || (bits == width && is_power_of_two)),
            (false, Signedness::Signed) => bits < width.max(1),
            (false, _) => bits <= width,
        };
        if fits { Ok(()) } else { Err(self.out_of_range()) }
    }

    fn out_of_range(self) -> Diagnostic {
        self.error("integer constant out of range for attribute")
    }

    /// Its value in an integer type of at most 64 bits.
    #[inline]
    pub(super) fn narrow_int(self, ty: Type) -> Result<i64> {
        let magnitude = self.magnitude().ok_or_else(|| self.out_of_range())?;
        self.check_range(ty, (64 - magnitude.leading_zeros()).into(), magnitude.is_power_of_two())?;
        Ok(if self.negative { magnitude.wrapping_neg() } else { magnitude } as i64)
    }

    fn wide_int(self, ty: Type) -> Result<BigInt> {
        check_constant_width(ty, self.loc)?;
        // Each digit adds at least three bits, so an overlong literal is refused before the quadratic conversion.
        let plausible = self.digits.trim_start_matches('0').len() <= ty.constant_width() as usize / 3 + 1;
        let magnitude = plausible.then(|| BigUint::parse_bytes(self.digits.as_bytes(), self.radix())).flatten();
        let magnitude = magnitude.ok_or_else(|| self.out_of_range())?;
        self.check_range(ty, magnitude.bits(), magnitude.count_ones() == 1)?;
        Ok(if self.negative { -BigInt::from(magnitude) } else { magnitude.into() })
    }
}

pub(super) fn check_constant_width(ty: Type, loc: Loc) -> Result<()> {
    if ty.constant_width() > MAX_CONSTANT_WIDTH {
        return Err(Diagnostic::error(
            loc,
            format!("integer constant is wider than the limit of {MAX_CONSTANT_WIDTH} bits"),
        ));
    }
    Ok(())
}
