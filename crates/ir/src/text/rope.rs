//! Printed text, with holes for what is not copied into it: weights, and the names of aliases.

use std::{fmt, io};

use super::{PrintOptions, Printer};
use crate::Dense;
use crate::attr::blob::Blob;

pub(super) enum Hole {
    /// The name of the alias with this index. It is known only once all aliases are.
    Alias(usize),
    Hex(Box<Blob>),
    /// The elements of a constant of numbers.
    Numbers(Dense),
}

#[derive(Default)]
pub(super) struct Rope {
    pub(super) text: String,
    /// Each hole, after its offset in `text`.
    pub(super) holes: Vec<(usize, Hole)>,
}

impl Rope {
    pub(super) fn hole(&mut self, hole: Hole) {
        self.holes.push((self.text.len(), hole));
    }
}

/// The output of a [`Printer`](super::Printer). Large constants in it are spelled only as they are written.
pub struct Text {
    pub(super) parts: Vec<Rope>,
    pub(super) alias_names: Vec<String>,
}

impl Text {
    /// Writes it all to `out`, in pieces of any size; so `out` is best buffered.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        self.pieces(|piece| out.write_all(piece.as_bytes()))
    }

    fn pieces<E>(&self, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let mut scratch = None;
        for rope in &self.parts {
            let mut written = 0;
            for (offset, hole) in &rope.holes {
                write(&rope.text[written..*offset])?;
                written = *offset;
                match hole {
                    Hole::Alias(index) => write(&self.alias_names[*index])?,
                    Hole::Hex(hex) => write_upper_case(hex, &mut write)?,
                    Hole::Numbers(dense) => {
                        write(scratch.get_or_insert_with(|| Printer::new(&PrintOptions::default())).spell(*dense))?
                    }
                }
            }
            write(&rope.text[written..])?;
        }
        Ok(())
    }
}

fn write_upper_case<E>(blob: &Blob, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    for chunk in blob.chunks(128 << 10) {
        let mut digits = blob.digits(chunk);
        if digits.iter().copied().fold(0, u8::max) >= b'a' {
            digits.to_mut().make_ascii_uppercase();
        }
        write(std::str::from_utf8(&digits).expect("digits are ASCII"))?;
    }
    Ok(())
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces(|piece| f.write_str(piece))
    }
}
