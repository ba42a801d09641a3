//! The float formats, and conversion between their bits and `f64`.
//!
//! Every format of up to 64 bits fits `f64` exactly and is described by one row of a table, since `rustc_apfloat` lacks
//! most of the small ones. The two wider formats go through `rustc_apfloat`.

use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

/// Which bit patterns are not finite numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// No infinities; NaN is all ones.
    NanAllOnes,
    /// No infinities; NaN takes the place of negative zero.
    NanNegativeZero,
    /// Every pattern is finite.
    Finite,
}

struct Format {
    name: &'static str,
    width: u32,
    /// The significand's bits, the leading one included.
    precision: u32,
    bias: i32,
    specials: Specials,
}

macro_rules! formats {
    ($($kind:ident $name:literal $width:literal $precision:literal $bias:literal $specials:ident,)*) => {
        /// A float format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FloatKind {
            $(#[doc = concat!("`", $name, "`.")] $kind,)*
        }

        impl FloatKind {
            /// The format that is spelled `name`.
            pub fn from_name(name: &str) -> Option<FloatKind> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            fn format(self) -> &'static Format {
                match self {
                    $(Self::$kind => &Format {
                        name: $name, width: $width, precision: $precision, bias: $bias, specials: Specials::$specials
                    },)*
                }
            }
        }
    };
}

formats! {
    F4E2M1FN "f4E2M1FN" 4 2 1 Finite,
    F6E2M3FN "f6E2M3FN" 6 4 1 Finite,
    F6E3M2FN "f6E3M2FN" 6 3 3 Finite,
    F8E3M4 "f8E3M4" 8 5 3 Ieee,
    F8E4M3 "f8E4M3" 8 4 7 Ieee,
    F8E4M3FN "f8E4M3FN" 8 4 7 NanAllOnes,
    F8E4M3FNUZ "f8E4M3FNUZ" 8 4 8 NanNegativeZero,
    F8E4M3B11FNUZ "f8E4M3B11FNUZ" 8 4 11 NanNegativeZero,
    F8E5M2 "f8E5M2" 8 3 15 Ieee,
    F8E5M2FNUZ "f8E5M2FNUZ" 8 3 16 NanNegativeZero,
    F8E8M0FNU "f8E8M0FNU" 8 1 127 NanAllOnes,
    BF16 "bf16" 16 8 127 Ieee,
    F16 "f16" 16 11 15 Ieee,
    TF32 "tf32" 19 11 127 Ieee,
    F32 "f32" 32 24 127 Ieee,
    F64 "f64" 64 53 1023 Ieee,
    F80 "f80" 80 64 16383 Ieee,
    F128 "f128" 128 113 16383 Ieee,
}

/// A finite number: `significand * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
pub(crate) struct Finite {
    pub(crate) negative: bool,
    pub(crate) significand: u128,
    pub(crate) exponent: i32,
}

fn convert<From: FloatConvert<To>, To: Float>(bits: u128) -> u128 {
    From::from_bits(bits).convert(&mut false).value.to_bits()
}

impl FloatKind {
    /// The type's spelling.
    pub fn name(self) -> &'static str {
        self.format().name
    }

    /// The number of bits.
    pub fn width(self) -> u32 {
        self.format().width
    }

    /// The bits of the significand, the leading one included.
    pub fn precision(self) -> u32 {
        self.format().precision
    }

    /// The number that `bits` stand for, unless it is an infinity or a NaN.
    pub(crate) fn finite(self, bits: u128) -> Option<Finite> {
        let &Format { width, precision, bias, specials, .. } = self.format();
        if self == Self::F8E8M0FNU {
            return (bits != 0xFF).then(|| Finite { negative: false, significand: 1, exponent: bits as i32 - bias });
        }
        let stored = if self == Self::F80 { precision } else { precision - 1 };
        let all_ones = (1 << (width - 1)) - 1;
        let (negative, magnitude) = (bits > all_ones, bits & all_ones);
        let (biased, fraction) = (magnitude >> stored, magnitude & ((1 << stored) - 1));
        let leading = u128::from(biased != 0) << (precision - 1);
        let special = match specials {
            Specials::Ieee => biased == all_ones >> stored || (self == Self::F80 && fraction < leading),
            Specials::NanAllOnes => magnitude == all_ones,
            Specials::NanNegativeZero => negative && magnitude == 0,
            Specials::Finite => false,
        };
        let exponent = biased.max(1) as i32 - bias - (precision as i32 - 1);
        (!special).then_some(Finite { negative, significand: fraction | leading, exponent })
    }

    /// The `f64` nearest to the number that `bits` stand for.
    pub fn decode(self, bits: u128) -> f64 {
        match self {
            Self::F32 => return f32::from_bits(bits as u32).into(),
            Self::F64 => return f64::from_bits(bits as u64),
            Self::F80 => return Self::F64.decode(convert::<X87DoubleExtended, Double>(bits)),
            Self::F128 => return Self::F64.decode(convert::<Quad, Double>(bits)),
            _ => {}
        }
        let format = self.format();
        let magnitude = match self.finite(bits) {
            Some(number) => number.significand as f64 * power_of_two(number.exponent),
            None if format.specials == Specials::Ieee && bits.trailing_zeros() >= format.precision - 1 => f64::INFINITY,
            None => f64::NAN,
        };
        if self != Self::F8E8M0FNU && bits >> (format.width - 1) != 0 { -magnitude } else { magnitude }
    }

    /// The bits of the number nearest to `value`, ties to even. Too large a value becomes an infinity, or else a NaN,
    /// or else the largest number.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits().into(),
            Self::F80 => convert::<Double, X87DoubleExtended>(value.to_bits().into()),
            Self::F128 => convert::<Double, Quad>(value.to_bits().into()),
            Self::F8E8M0FNU => {
                let nearest = (value.abs().to_bits() + (1 << 51)) >> 52;
                nearest.saturating_sub(1023 - 127).min(0xFF).into()
            }
            _ => self.format().encode_narrow(value).into(),
        }
    }

    /// The bits of the number nearest to the decimal `text`.
    pub(crate) fn encode_decimal(self, text: &str) -> Option<u128> {
        match self {
            Self::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
            Self::F80 => Some(text.parse::<X87DoubleExtended>().ok()?.to_bits()),
            Self::F128 => Some(text.parse::<Quad>().ok()?.to_bits()),
            _ => Some(self.encode(text.parse().ok()?)),
        }
    }
}

/// Exact for the exponents of normal `f64`s.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    fn encode_narrow(&self, value: f64) -> u64 {
        let stored = self.precision - 1;
        let all_ones = (1u64 << (self.width - 1)) - 1;
        let sign = u64::from(value.is_sign_negative()) << (self.width - 1);
        let infinity = all_ones >> stored << stored;
        if value.is_nan() && self.specials == Specials::Ieee {
            return sign | infinity | 1 << (stored - 1);
        }
        // A carry out of the rounded significand lands in the exponent, which is where it belongs.
        let size = value.abs().min(1e300);
        let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(1 - self.bias);
        let significand = (size * power_of_two(stored as i32 - exponent)).round_ties_even() as u64;
        let magnitude = (((exponent + self.bias - 1) as u64) << stored) + significand;
        match self.specials {
            Specials::Ieee => sign | magnitude.min(infinity),
            Specials::NanNegativeZero if magnitude > all_ones => all_ones + 1,
            Specials::NanNegativeZero if magnitude == 0 => 0,
            _ => sign | magnitude.min(all_ones),
        }
    }
}
