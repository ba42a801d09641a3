//! The floating-point formats, and their conversions to and from `f64`.

use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

/// Which bit patterns of a format are not numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// Infinities and NaNs at the top exponent.
    Ieee,
    /// One NaN, with all bits set.
    AllOnes,
    /// One NaN, in place of the negative zero.
    NegativeZero,
    None,
}

struct Format {
    exponent: u32,
    mantissa: u32,
    bias: i32,
    specials: Specials,
}

macro_rules! float_kinds {
    ($($kind:ident = $name:literal, $width:literal, $exponent:literal, $mantissa:literal, $bias:literal, $specials:ident;)*) => {
        /// A floating-point format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FloatKind {
            $(#[doc = concat!("`", $name, "`.")] $kind,)*
        }

        impl FloatKind {
            /// The format with this type name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            /// The type's name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// The size in bits.
            pub fn width(self) -> u32 {
                match self { $(Self::$kind => $width,)* }
            }

            fn format(self) -> Format {
                match self {
                    $(Self::$kind => Format { exponent: $exponent, mantissa: $mantissa, bias: $bias, specials: Specials::$specials },)*
                }
            }
        }
    };
}

float_kinds! {
    F4E2M1FN = "f4E2M1FN", 4, 2, 1, 1, None;
    F6E2M3FN = "f6E2M3FN", 6, 2, 3, 1, None;
    F6E3M2FN = "f6E3M2FN", 6, 3, 2, 3, None;
    F8E5M2 = "f8E5M2", 8, 5, 2, 15, Ieee;
    F8E4M3 = "f8E4M3", 8, 4, 3, 7, Ieee;
    F8E4M3FN = "f8E4M3FN", 8, 4, 3, 7, AllOnes;
    F8E5M2FNUZ = "f8E5M2FNUZ", 8, 5, 2, 16, NegativeZero;
    F8E4M3FNUZ = "f8E4M3FNUZ", 8, 4, 3, 8, NegativeZero;
    F8E4M3B11FNUZ = "f8E4M3B11FNUZ", 8, 4, 3, 11, NegativeZero;
    F8E3M4 = "f8E3M4", 8, 3, 4, 3, Ieee;
    F8E8M0FNU = "f8E8M0FNU", 8, 8, 0, 127, AllOnes;
    BF16 = "bf16", 16, 8, 7, 127, Ieee;
    F16 = "f16", 16, 5, 10, 15, Ieee;
    TF32 = "tf32", 19, 8, 10, 127, Ieee;
    F32 = "f32", 32, 8, 23, 127, Ieee;
    F64 = "f64", 64, 11, 52, 1023, Ieee;
    F80 = "f80", 80, 15, 63, 16383, Ieee;
    F128 = "f128", 128, 15, 112, 16383, Ieee;
}

fn convert<From: FloatConvert<To>, To: Float>(bits: u128) -> u128 {
    From::from_bits(bits).convert(&mut false).value.to_bits()
}

impl FloatKind {
    /// The bits of the significand, with the implied one.
    pub fn precision(self) -> u32 {
        self.format().mantissa + 1
    }

    /// The number that `bits` stand for; rounded only for `f80` and `f128`.
    pub fn decode(self, bits: u128) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits as u64),
            Self::F80 => f64::from_bits(convert::<X87DoubleExtended, Double>(bits) as u64),
            Self::F128 => f64::from_bits(convert::<Quad, Double>(bits) as u64),
            _ => self.format().decode(bits as u32),
        }
    }

    /// The bits of the nearest number to `value`, ties to even.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits().into(),
            Self::F80 => convert::<Double, X87DoubleExtended>(value.to_bits().into()),
            Self::F128 => convert::<Double, Quad>(value.to_bits().into()),
            _ => self.format().encode(value).into(),
        }
    }
}

/// For the formats of fewer than 32 bits. The one without a mantissa has no sign and no zero either.
impl Format {
    fn sign_bit(&self) -> u32 {
        1 << (self.exponent + self.mantissa)
    }

    fn infinity(&self) -> u32 {
        self.sign_bit() - (1 << self.mantissa)
    }

    fn decode(&self, bits: u32) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let (exponent, fraction) = ((magnitude >> self.mantissa) as i32, magnitude & ((1 << self.mantissa) - 1));
        let scale = |exponent: i32| 2f64.powi(exponent - self.bias - self.mantissa as i32);
        let value = match self.specials {
            Specials::Ieee if magnitude == self.infinity() => f64::INFINITY,
            Specials::Ieee if magnitude > self.infinity() => f64::NAN,
            Specials::AllOnes if magnitude == self.sign_bit() - 1 => f64::NAN,
            Specials::NegativeZero if bits == self.sign_bit() => f64::NAN,
            _ if exponent == 0 && self.mantissa > 0 => f64::from(fraction) * scale(1),
            _ => f64::from(fraction + (1 << self.mantissa)) * scale(exponent),
        };
        if bits == magnitude { value } else { -value }
    }

    fn encode(&self, value: f64) -> u32 {
        let sign = if value.is_sign_negative() && self.mantissa > 0 { self.sign_bit() } else { 0 };
        let all_ones = self.sign_bit() - 1;
        let (largest, overflow, nan) = match self.specials {
            Specials::Ieee => {
                (self.infinity() - 1, sign | self.infinity(), sign | self.infinity() | 1 << (self.mantissa - 1))
            }
            Specials::AllOnes => (all_ones - 1, sign | all_ones, sign | all_ones),
            Specials::NegativeZero => (all_ones, self.sign_bit(), self.sign_bit()),
            Specials::None => (all_ones, sign | all_ones, 0),
        };
        if value.is_nan() {
            return nan;
        }
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023 + self.bias).max((self.mantissa > 0).into());
        let steps = (value.abs() / 2f64.powi(exponent - self.bias - self.mantissa as i32)).round_ties_even();
        match (i64::from(exponent - 1) << self.mantissa).saturating_add(steps as i64).max(0) {
            0 if self.specials == Specials::NegativeZero => 0,
            magnitude if magnitude <= largest.into() => sign | magnitude as u32,
            _ => overflow,
        }
    }
}
