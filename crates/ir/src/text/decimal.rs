//! Spelling floats.
//!
//! **Upstream:** the spelling is `mlir-opt`'s, which is not the shortest. It is six digits if those read back exactly;
//! else enough digits for any number of the format, if that has a decimal point; else the bits in hex. The digits are
//! cut to a length estimated from the bit count before they are rounded, so the last one is at times not the nearest.
//!
//! **Cost:** numbers of everyday size need only 128-bit arithmetic.

use std::fmt::Write;

use num_bigint::BigUint;

use crate::FloatKind;
use crate::types::Finite;

/// Appends the float with these `bits`, and says whether it came out in decimal.
pub(super) fn write_float(bits: u128, kind: FloatKind, out: &mut String) -> bool {
    let start = out.len();
    if let Some(number) = kind.finite(bits) {
        out.push_str(if number.negative { "-" } else { "" });
        let unsigned = out.len();
        Decimal::new(number, 6).write_short(out);
        if kind.encode_decimal(&out[start..]) == Some(bits) {
            return true;
        }
        out.truncate(unsigned);
        let precision = 2 + kind.precision() * 59 / 196;
        if Decimal::new(number, precision).write_long(precision as i32, out) {
            return true;
        }
        out.truncate(start);
    }
    let _ = write!(out, "0x{bits:X}");
    false
}

/// `digits * 10^exponent`, where the digits do not end in zero.
struct Decimal {
    digits: u128,
    exponent: i32,
}

/// How many digits are cut from a number of `bits` bits before it is rounded to `precision` digits.
fn surplus_digits(bits: u64, precision: u32) -> u32 {
    (bits.saturating_sub(u64::from(precision * 196).div_ceil(59)) * 59 / 196) as u32
}

/// `odd * 5^fives`, without its surplus digits, and their count; if 128 bits are enough to tell.
fn cut_quickly(odd: u128, fives: u32, precision: u32) -> Option<(u128, u32)> {
    let log = (odd as f64).log2() + f64::from(fives) * 5f64.log2();
    if !(1e-9..1.0 - 1e-9).contains(&log.fract()) {
        return None;
    }
    let cut = surplus_digits(log as u64 + 1, precision);
    let kept = match fives.checked_sub(cut) {
        Some(left) => odd.checked_mul(5u128.checked_pow(left)?)?,
        None => odd / 5u128.checked_pow(cut - fives)?,
    };
    Some((kept.checked_shr(cut)?, cut))
}

/// `odd * 2^twos * 5^fives`, without its surplus digits, and their count.
fn cut_exactly(odd: u128, twos: u32, fives: u32, precision: u32) -> (u128, u32) {
    if fives == 0 && twos < odd.leading_zeros() {
        let whole = odd << twos;
        let cut = surplus_digits(u64::from(whole.ilog2()) + 1, precision);
        return (whole / 10u128.pow(cut), cut);
    }
    let whole = (BigUint::from(odd) << twos) * BigUint::from(5u8).pow(fives);
    let cut = surplus_digits(whole.bits(), precision);
    let kept = u128::try_from(whole / BigUint::from(10u8).pow(cut));
    (kept.expect("at most 36 digits and a few bits are kept"), cut)
}

impl Decimal {
    /// The magnitude of `number`, in at most `precision` digits.
    fn new(number: Finite, precision: u32) -> Decimal {
        if number.significand == 0 {
            return Decimal { digits: 0, exponent: 0 };
        }
        let zeros = number.significand.trailing_zeros();
        let (odd, exponent) = (number.significand >> zeros, number.exponent + zeros as i32);
        // Dividing by two is multiplying by five and moving the point.
        let (twos, fives) = (exponent.max(0).unsigned_abs(), exponent.min(0).unsigned_abs());
        let quick = if fives > 0 { cut_quickly(odd, fives, precision) } else { None };
        let (digits, cut) = quick.unwrap_or_else(|| cut_exactly(odd, twos, fives, precision));
        let mut decimal = Decimal { digits, exponent: cut as i32 - fives as i32 };
        let extra = decimal.len().saturating_sub(precision);
        if extra > 0 {
            decimal.digits = (digits / 10u128.pow(extra - 1) + 5) / 10;
            decimal.exponent += extra as i32;
        }
        while decimal.digits.is_multiple_of(10) {
            decimal.digits /= 10;
            decimal.exponent += 1;
        }
        decimal
    }

    fn len(&self) -> u32 {
        self.digits.checked_ilog10().unwrap_or(0) + 1
    }

    /// The power of ten of the first digit.
    fn magnitude(&self) -> i32 {
        self.exponent + self.len() as i32 - 1
    }

    /// Appends the digits, padded with zeros to `len`, with a point after the first `whole`.
    fn write_digits(&self, whole: usize, len: usize, out: &mut String) {
        let start = out.len();
        let _ = write!(out, "{}", self.digits);
        out.extend(std::iter::repeat_n('0', len.saturating_sub(self.len() as usize)));
        out.insert(start + whole, '.');
    }

    /// Appends the form `1.500000e+00`.
    fn write_short(&self, out: &mut String) {
        self.write_digits(1, 7, out);
        let _ = write!(out, "e{:+03}", self.magnitude());
    }

    /// Appends the form `1.5`, `0.0015` or `1.5E-4`; but nothing, and false, for what would be a plain integer.
    fn write_long(&self, precision: i32, out: &mut String) -> bool {
        /// The most zeros that are written to do without an exponent.
        const PADDING: i32 = 3;
        let magnitude = self.magnitude();
        if self.exponent > PADDING || magnitude >= precision || magnitude < -PADDING {
            self.write_digits(1, 2, out);
            let _ = write!(out, "E{magnitude:+}");
        } else if self.exponent >= 0 {
            return false;
        } else if magnitude >= 0 {
            self.write_digits(magnitude as usize + 1, 0, out);
        } else {
            let _ = write!(out, "0.{:01$}", self.digits, self.exponent.unsigned_abs() as usize);
        }
        true
    }
}
