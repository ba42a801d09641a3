//! Reading `dense<..>`. Its type follows its elements, so those are skipped first and read once it is known.

use super::Parser;
use crate::attr::scalar_bytes;
use crate::source::HexText;
use crate::{Attr, Result, Type};

/// A hex literal of this many digits or more stays in the source.
const LARGE_HEX: usize = 1 << 16;

#[derive(Default)]
struct Elements {
    bytes: Vec<u8>,
    strings: Vec<Attr>,
}

impl Parser<'_> {
    /// `known`, or else the `: type` that comes next.
    pub(super) fn elements_type(&mut self, known: Option<Type>) -> Result<Type> {
        let ty = self.type_suffix(known)?.ok_or_else(|| self.error("expected ':'"))?;
        self.check(ty.has_static_shape(), || "elements literal must be a shaped type with a static shape").map(|()| ty)
    }

    pub(super) fn dense(&mut self, known: Option<Type>) -> Result<Attr> {
        self.expect("<")?;
        let start = self.at;
        while self.peek() != b'>' && !self.at_end() {
            match self.peek() {
                b'"' => self.skip_string()?,
                _ => self.advance(self.run(1, |byte| !matches!(byte, b'>' | b'"' | b'/'))),
            }
        }
        self.expect(">")?;
        let ty = self.elements_type(known)?;
        let end = std::mem::replace(&mut self.at, start);
        let attr = self.dense_body(ty)?;
        self.expect(">")?;
        self.at = end;
        Ok(attr)
    }

    pub(super) fn skip_string(&mut self) -> Result<()> {
        match self.text[self.at + 1..].find('"').filter(|&length| self.byte(length) != b'\\') {
            Some(length) => self.advance(length + 2),
            None => drop(self.string_bytes()?),
        }
        Ok(())
    }

    fn dense_body(&mut self, ty: Type) -> Result<Attr> {
        let numeric = scalar_bytes(ty.element()).is_some();
        let mut elements = Elements::default();
        match self.peek() {
            b'"' if numeric => return self.hex_elements(ty),
            b'>' => self.check(ty.element_count() == Some(0), || {
                format!("parsed zero elements, but type ({ty}) expected at least 1")
            })?,
            b'[' => self.rows(ty, ty.dims(), &mut elements)?,
            _ => self.dense_element(ty.element(), &mut elements)?,
        }
        Ok(if numeric { Attr::dense_from_bytes(ty, &elements.bytes) } else { Attr::dense(ty, &elements.strings) })
    }

    fn rows(&mut self, ty: Type, shape: &[i64], elements: &mut Elements) -> Result<()> {
        let mismatch = || format!("inferred shape of elements literal does not match type ({ty})");
        self.check(self.at("[") != shape.is_empty(), mismatch)?;
        let Some((&size, inner)) = shape.split_first() else { return self.dense_element(ty.element(), elements) };
        let count = self.list("[", "]", |p| p.rows(ty, inner, elements))?.len();
        self.check(count as i64 == size, mismatch)
    }

    #[inline]
    fn dense_element(&mut self, ty: Type, elements: &mut Elements) -> Result<()> {
        if let Some(part) = ty.complex_part() {
            let count = self.list("(", ")", |p| p.dense_element(part, elements))?.len();
            return self.check(count == 2, || "expected the two parts of a complex number");
        }
        match scalar_bytes(ty) {
            None => {
                self.check(self.peek() == b'"', || "expected string elements for this type")?;
                elements.strings.push(self.attr_of_type(Type::none())?);
            }
            Some(size @ ..=8) if self.at_integer() => {
                elements.bytes.extend_from_slice(&self.number()?.bits(ty)?.to_le_bytes()[..size])
            }
            Some(_) => self.scalar(ty)?.pack(&mut elements.bytes),
        }
        Ok(())
    }

    /// Reads `"0x.."`, and says whether its digits are all in upper case.
    pub(super) fn hex_text(&mut self) -> Result<(HexText, bool)> {
        let malformed = || "expected string containing hex digits starting with `0x`";
        self.check(self.rest().starts_with(b"\"0x"), malformed)?;
        let length = self.text[self.at + 3..].find('"').ok_or_else(|| self.error(malformed()))?;
        let hex = HexText { source: self.source.clone(), range: self.at + 3..self.at + 3 + length };
        // No early exit, so that the loop vectorizes.
        let all = |test: fn(u8) -> bool| hex.digits().bytes().fold(true, |all, byte| all & test(byte));
        let upper = all(|byte| byte.is_ascii_digit() | (b'A'..=b'F').contains(&byte));
        self.check(length.is_multiple_of(2) && (upper || all(|byte| byte.is_ascii_hexdigit())), malformed)?;
        self.advance(length + 4);
        Ok((hex, upper))
    }

    fn hex_elements(&mut self, ty: Type) -> Result<Attr> {
        let (hex, upper) = self.hex_text()?;
        let (element, digits) = (ty.element(), hex.digits());
        let (size, length, count) =
            (scalar_bytes(element).unwrap_or(1), digits.len() / 2, ty.element_count().unwrap_or(u64::MAX));
        let misfit = || format!("elements hex data size is invalid for provided type: '{ty}'");
        if element.bit_width() == Some(1) {
            let bytes = hex.bytes();
            let count = if matches!(bytes[..], [0 | 255]) { 1 } else { count };
            self.check(length as u64 == count.div_ceil(8), misfit)?;
            return Ok(Attr::dense_from_bytes(
                ty,
                &(0..count as usize).map(|bit| bytes[bit / 8] >> (bit % 8) & 1).collect::<Vec<_>>(),
            ));
        }
        self.check(length == size || Some(length as u64) == count.checked_mul(size as u64), misfit)?;
        if upper && digits.len() >= LARGE_HEX && digits[2 * size..] != digits[..digits.len() - 2 * size] {
            return Ok(Attr::dense_from_hex(ty, hex));
        }
        Ok(Attr::dense_from_bytes(ty, &hex.bytes()))
    }
}
