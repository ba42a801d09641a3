//! Floats as MLIR writes them: six digits if that reads back the same, otherwise as many as the format needs.
//!
//! Neither form is the shortest or always the nearest, so the digits come from `rustc_apfloat`.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};

use crate::FloatKind;

/// The decimal text of a float; none if it must be written in hex.
pub(super) fn decimal(kind: FloatKind, bits: u128) -> Option<String> {
    let precision = 2 + kind.precision() as usize * 59 / 196;
    match kind {
        FloatKind::F80 => wide::<X87DoubleExtended>(bits, precision),
        FloatKind::F128 => wide::<Quad>(bits, precision),
        _ => {
            let reads_back = |text: &str| text.parse().is_ok_and(|value| kind.encode(value) == bits);
            spell(Double::from_bits(kind.decode(bits).to_bits().into()), precision, reads_back)
        }
    }
}

fn wide<F: Float>(bits: u128, precision: usize) -> Option<String> {
    spell(F::from_bits(bits), precision, |text| text.parse::<F>().is_ok_and(|value| value.to_bits() == bits))
}

fn spell<F: Float>(value: F, precision: usize, reads_back: impl Fn(&str) -> bool) -> Option<String> {
    if !value.is_finite() {
        return None;
    }
    // For `rustc_apfloat`, the width is how many zeros it may pad with before it uses an exponent.
    let short = format!("{value:#width$.6}", width = 0);
    if reads_back(&short) {
        Some(short)
    } else {
        Some(format!("{value:.precision$}")).filter(|text| text.contains('.'))
    }
}
