//! What a program shows to the outside, spelled as MLIR's runtime library spells it.

use std::io::Write;

use tenbuf_ir::{Op, Type};

use crate::scalar::{unsigned, width};
use crate::{FaultKind, Machine, Result, Scalar, Tensor};

/// A print, or an argument of a call to an unknown function.
pub(crate) struct Event {
    pub(crate) op: Op,
    /// All that it shows besides `values`.
    pub(crate) label: String,
    pub(crate) values: Tensor,
    pub(crate) element: Type,
}

pub(crate) enum Sink<'p> {
    Text(&'p mut dyn Write),
    /// For a comparison, which needs every bit, and not the addresses and strides that the text has.
    Events {
        events: Vec<Event>,
        seed: u64,
    },
}

impl Sink<'_> {
    pub(crate) fn held_bytes(&self) -> usize {
        match self {
            Self::Text(_) => 0,
            Self::Events { events, .. } => 2 * events.len() * size_of::<Event>(),
        }
    }
}

impl Machine<'_> {
    /// Prints `text`.
    pub fn print_text(&mut self, text: &str) -> Result {
        self.show(text, &Tensor::new(&[0], Vec::new()), Type::index(), || text.into())
    }

    /// Prints `text`, which spells `values`, whose elements are of type `element` and must be defined.
    pub fn print_values(&mut self, values: &Tensor, element: Type, text: impl FnOnce() -> String) -> Result {
        values.elements().iter().try_for_each(|&scalar| self.defined(scalar, "a print").map(drop))?;
        self.show("", values, element, text)
    }

    pub(crate) fn show(
        &mut self,
        label: &str,
        values: &Tensor,
        element: Type,
        text: impl FnOnce() -> String,
    ) -> Result {
        self.reserve(values.sizes())?;
        match &mut self.sink {
            Sink::Text(out) => {
                let written = out.write_all(text().as_bytes());
                written.map_err(|cause| self.fault(FaultKind::Output, format_args!("cannot print: {cause}")))
            }
            Sink::Events { events, .. } => {
                events.push(Event { op: self.op, label: label.into(), values: values.clone(), element });
                Ok(())
            }
        }
    }
}

/// An element of type `ty` as `vector.print` spells it. An index and an `i1` are unsigned; a float is C's `%g`.
pub fn format_scalar(scalar: Scalar, ty: Type) -> String {
    match scalar {
        Scalar::Int(value) if ty.is_unsigned() || ty.is_index() || width(ty) == 1 => {
            unsigned(value, width(ty)).to_string()
        }
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => general(value),
        Scalar::Complex(re, im) => format!("({},{})", general(re), general(im)),
        Scalar::Undefined(_) => "undefined".into(),
        Scalar::Nested(_) => format!("a '{ty}'"),
    }
}

fn general(value: f64) -> String {
    if !value.is_finite() {
        return format!(
            "{}{}",
            if value.is_sign_negative() { "-" } else { "" },
            if value.is_nan() { "nan" } else { "inf" }
        );
    }
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').expect("the format has an exponent");
    match exponent.parse::<i32>().expect("the exponent is a number") {
        exponent @ -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_print_as_in_c() {
        let cases = [(0.0, "0"), (-2.5, "-2.5"), (100000.0, "100000"), (999999.5, "1e+06"), (0.0001, "0.0001")];
        for (value, text) in
            cases.into_iter().chain([(1.5e-5, "1.5e-05"), (1.0 / 3.0, "0.333333"), (-f64::INFINITY, "-inf")])
        {
            assert_eq!(super::general(value), text);
        }
    }
}
