//! The output buffer, its aliases, and the finished text.
//!
//! An alias gets its name when it is first written, and the definitions are put in front at the end, so a module
//! is printed in one pass. Large blobs are not copied: the text only notes where each goes.

use std::fmt::{self, Write};
use std::io;

use hashbrown::{HashMap, HashSet};

use super::Resources;
use super::cursor::{continues_word, starts_word};
use crate::source::HexText;
use crate::{Attr, Ident, Type};

/// How to print.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Write every op in the generic form.
    pub generic: bool,
    /// Write locations.
    pub debug_info: bool,
    /// Use no aliases.
    pub local_scope: bool,
    /// Leave out the elements of constants that have more than this many and are not splats.
    pub elide_elements_above: Option<usize>,
}

struct Alias {
    /// Such as `#map`.
    stem: String,
    name: String,
    definition: String,
    /// One more than that of the deepest alias in the definition.
    depth: usize,
}

/// Writes text, types and attributes.
#[derive(Default)]
pub struct Printer {
    pub(super) out: String,
    options: PrintOptions,
    blobs: Vec<(usize, HexText)>,
    /// How many texts are being made aside from the output.
    aside: usize,
    aliases: Vec<Alias>,
    alias_indexes: HashMap<Attr, usize>,
    alias_counts: HashMap<&'static str, usize>,
    deepest_alias: usize,
    pub(super) type_texts: HashMap<Type, Box<str>>,
    resources: Vec<Ident>,
    seen_resources: HashSet<Ident>,
}

/// A printed module.
pub struct Text {
    head: String,
    body: String,
    /// Each blob, and the offset in `body` at which it belongs.
    blobs: Vec<(usize, HexText)>,
}

impl Text {
    fn pieces(&self) -> Vec<&str> {
        let (mut pieces, mut done) = (vec![self.head.as_str()], 0);
        for (offset, blob) in &self.blobs {
            pieces.extend([&self.body[done..*offset], blob.digits()]);
            done = *offset;
        }
        pieces.push(&self.body[done..]);
        pieces
    }

    /// Writes the text to `out`.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        self.pieces().into_iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().into_iter().try_for_each(|piece| f.write_str(piece))
    }
}

impl Write for Printer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }
}

impl Printer {
    /// An empty printer.
    pub fn new(options: &PrintOptions) -> Self {
        Printer { options: options.clone(), ..Self::default() }
    }

    /// What `print` writes, without aliases.
    pub fn inline(print: impl FnOnce(&mut Printer)) -> String {
        Printer::new(&PrintOptions { local_scope: true, ..PrintOptions::default() }).aside(print)
    }

    /// What `print` writes, kept out of the output.
    pub(super) fn aside(&mut self, print: impl FnOnce(&mut Printer)) -> String {
        let out = std::mem::take(&mut self.out);
        self.aside += 1;
        print(self);
        self.aside -= 1;
        std::mem::replace(&mut self.out, out)
    }

    pub(super) fn is_aside(&self) -> bool {
        self.aside > 0
    }

    /// How it prints.
    pub fn options(&self) -> &PrintOptions {
        &self.options
    }

    /// Writes `text` as it is.
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// Writes a number.
    #[inline]
    pub fn int(&mut self, value: i64) {
        self.out.push_str(itoa::Buffer::new().format(value));
    }

    /// Writes each item, with commas between.
    pub fn each<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.text(if index == 0 { "" } else { ", " });
            print(self, item);
        }
    }

    /// Writes a string in quotes.
    pub fn string(&mut self, text: &str) {
        self.quoted(text.as_bytes());
    }

    pub(super) fn quoted(&mut self, bytes: &[u8]) {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b'\\' => self.text("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte.into()),
                _ => _ = write!(self, "\\{byte:02X}"),
            }
        }
        self.text("\"");
    }

    pub(super) fn word_or_string(&mut self, name: &str) {
        let is_word = name.bytes().next().is_some_and(starts_word) && name.bytes().all(continues_word);
        if is_word { self.text(name) } else { self.string(name) }
    }

    /// Writes `@name`.
    pub fn symbol_name(&mut self, name: &str) {
        self.text("@");
        self.word_or_string(name);
    }

    pub(super) fn hex(&mut self, hex: &HexText) {
        self.text("\"0x");
        if self.is_aside() {
            self.text(hex.digits())
        } else {
            self.blobs.push((self.out.len(), hex.clone()))
        }
        self.text("\"");
    }

    pub(super) fn use_resource(&mut self, name: Ident) {
        if self.seen_resources.insert(name) {
            self.resources.push(name);
        }
    }

    /// Writes the alias of `key`, whose definition `print` writes; or, in local scope, that definition.
    pub(super) fn aliased(&mut self, key: Attr, sigil: &str, prefix: &'static str, print: impl FnOnce(&mut Self)) {
        if self.options.local_scope {
            return print(self);
        }
        let index = self.alias_indexes.get(&key).copied().unwrap_or_else(|| {
            let outer = std::mem::take(&mut self.deepest_alias);
            let definition = self.aside(print);
            let depth = std::mem::replace(&mut self.deepest_alias, outer) + 1;
            let (stem, count) = (format!("{sigil}{prefix}"), self.alias_counts.entry(prefix).or_default());
            let name = if *count == 0 { stem.clone() } else { format!("{stem}{count}") };
            *count += 1;
            self.alias_indexes.insert(key, self.aliases.len());
            self.aliases.push(Alias { stem, name, definition, depth });
            self.aliases.len() - 1
        });
        self.deepest_alias = self.deepest_alias.max(self.aliases[index].depth);
        self.out.push_str(&self.aliases[index].name);
    }

    /// The text, with the definitions of its aliases and the `resources` that it uses.
    pub fn finish(mut self, resources: &Resources) -> Text {
        let (mut head, mut aliases) = (String::new(), std::mem::take(&mut self.aliases));
        aliases.sort_by(|a, b| (a.depth, &a.stem).cmp(&(b.depth, &b.stem)));
        for alias in aliases {
            let _ = writeln!(
                if alias.stem == "#loc" { &mut self.out } else { &mut head },
                "{} = {}",
                alias.name,
                alias.definition
            );
        }
        resources.print(&std::mem::take(&mut self.resources), &mut self);
        Text { head, body: self.out, blobs: self.blobs }
    }
}
