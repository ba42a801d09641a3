//! Writing `dense` and `sparse` constants.

use super::Printer;
use super::decimal::write_float;
use super::rope::Hole;
use crate::attr::blob::digits_of;
use crate::attr::number::{read_bits, wrap};
use crate::{Attr, Dense, Type};

/// Constants with more elements than this are written in hex.
const MOST_DECIMAL_ELEMENTS: usize = 100;

/// From this many bytes on, the text of a constant would take more memory than a hole for it.
const WORTH_A_HOLE: usize = 64;

const ELIDED: &str = "dense_resource<__elided__>";

impl Printer {
    fn is_elided(&self, dense: Dense) -> bool {
        !dense.is_splat() && self.options().elide_elements_above.is_some_and(|limit| dense.len() > limit)
    }

    pub(super) fn dense(&mut self, dense: Dense) {
        if self.is_elided(dense) {
            return self.text(ELIDED);
        }
        self.text("dense<");
        let is_decoded = dense.blob().is_none() && Dense::stride(dense.ty().element()).is_some();
        match is_decoded && dense.stored_len() >= WORTH_A_HOLE {
            true => self.out.hole(Hole::Numbers(dense)),
            false => self.elements(dense, true),
        }
        self.text(">");
    }

    /// The text for a [`Hole::Numbers`], in place of all that was written. Numbers leave no holes of their own.
    pub(super) fn spell(&mut self, dense: Dense) -> &str {
        self.out.text.clear();
        self.elements(dense, true);
        &self.out.text
    }

    pub(super) fn sparse(&mut self, indices: Dense, values: Dense) {
        if self.is_elided(indices) || self.is_elided(values) {
            return self.text(ELIDED);
        }
        self.text("sparse<");
        if !indices.is_empty() {
            self.elements(indices, false);
            self.text(", ");
            self.elements(values, true);
        }
        self.text(">");
    }

    fn elements(&mut self, dense: Dense, allow_hex: bool) {
        let element = dense.ty().element();
        let shape = if dense.is_splat() { &[] } else { dense.ty().dims() };
        let Some(stride) = Dense::stride(element) else {
            return self.nested_lists(shape, |p, index| p.attr(dense.get(index)));
        };
        if allow_hex && !dense.is_splat() && dense.len() > MOST_DECIMAL_ELEMENTS {
            return self.hex_elements(dense);
        }
        let bytes = dense.bytes();
        match element.signedness().filter(|_| !element.is_unsigned()).and(element.bit_width()) {
            Some(32) => {
                return self.nested_lists(shape, |p, at| p.int(i32::from_le_bytes(bytes.as_chunks().0[at]).into()));
            }
            Some(64) => return self.nested_lists(shape, |p, at| p.int(i64::from_le_bytes(bytes.as_chunks().0[at]))),
            _ => {}
        }
        self.nested_lists(shape, |p, index| p.packed_number(&bytes[index * stride..][..stride], element));
    }

    /// Writes each element with `print`, in the brackets of `shape`.
    fn nested_lists(&mut self, shape: &[i64], mut print: impl FnMut(&mut Self, usize)) {
        if shape.contains(&0) {
            return;
        }
        let mut position: smallvec::SmallVec<[i64; 8]> = smallvec::smallvec![0; shape.len()];
        let mut to_open = shape.len();
        for index in 0.. {
            (0..to_open).for_each(|_| self.text("["));
            print(self, index);
            to_open = 0;
            for (at, &size) in position.iter_mut().zip(shape).rev() {
                *at += 1;
                if *at < size {
                    break;
                }
                *at = 0;
                to_open += 1;
                self.text("]");
            }
            if to_open == shape.len() {
                return;
            }
            self.text(", ");
        }
    }

    fn packed_number(&mut self, bytes: &[u8], ty: Type) {
        if let Some(part) = ty.complex_part() {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            self.text("(");
            self.joined([re, im], ",", |p, bytes| p.packed_number(bytes, part));
            return self.text(")");
        }
        match (ty.float_kind(), ty.constant_width()) {
            (Some(kind), width) => {
                write_float(read_bits(bytes) & (u128::MAX >> (128 - width)), kind, &mut self.out.text);
            }
            (None, 1) => self.bool(bytes[0] & 1 != 0),
            (None, 65..) => self.attr_without_type(Attr::unpack(ty, bytes)),
            (None, _) if ty.is_unsigned() => self.unsigned(wrap(read_bits(bytes) as i64, ty) as u64),
            (None, _) => self.int(wrap(read_bits(bytes) as i64, ty)),
        }
    }

    fn hex_elements(&mut self, dense: Dense) {
        if let Some(blob) = dense.blob() {
            return self.hex_blob(&[], &blob);
        }
        let bytes = dense.packed();
        self.text("\"0x");
        self.out.text.reserve(2 * bytes.len());
        self.out.text.extend(bytes.iter().flat_map(|&byte| digits_of(byte)).map(char::from));
        self.text("\"");
    }
}
