//! The state of writing one text, and its tokens.

use std::fmt;

use hashbrown::{HashMap, HashSet};

use super::aliases::{Aliased, Aliases};
use super::lexer::{continues_word, starts_word};
use super::rope::{Hole, Rope};
use super::{Resources, Text};
use crate::attr::blob::{Blob, digits_of};
use crate::{AffineExpr, AffineMap, Attr, DYNAMIC, Dict, Ident, IntegerSet, Type, with_stack};

/// How to print.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Print every op in the generic form.
    pub generic: bool,
    /// Print locations.
    pub debug_info: bool,
    /// Use no aliases, and leave out resources.
    pub local_scope: bool,
    /// Print `dense_resource<__elided__>` for a constant with more elements than this, unless it is a splat.
    pub elide_elements_above: Option<usize>,
}

/// Writes types, attributes and plain text.
pub struct Printer {
    options: PrintOptions,
    /// What was written before `out`.
    written: Vec<Rope>,
    pub(super) out: Rope,
    aliases: Aliases,
    /// How deeply aliases nest in what the current type or attribute has printed so far.
    alias_depth: u32,
    /// Whether a trailing location is being printed, whose aliases may be defined after the ops.
    pub(super) deferring: bool,
    /// The text of types that use no aliases.
    pub(super) known_types: HashMap<Type, Box<str>>,
    pub(super) distinct_ids: HashMap<u64, u64>,
    pub(super) keeps_distinct_ids: bool,
    resource_order: Vec<Ident>,
    resource_names: HashSet<Ident>,
}

impl Printer {
    /// A printer that has written nothing.
    pub fn new(options: &PrintOptions) -> Self {
        Printer {
            options: options.clone(),
            written: Vec::new(),
            out: Rope::default(),
            aliases: Aliases::default(),
            alias_depth: 0,
            deferring: false,
            known_types: HashMap::new(),
            distinct_ids: HashMap::new(),
            keeps_distinct_ids: false,
            resource_order: Vec::new(),
            resource_names: HashSet::new(),
        }
    }

    /// What `print` writes, without aliases.
    pub fn inline(print: impl FnOnce(&mut Printer)) -> String {
        let mut printer = Printer::new(&PrintOptions { local_scope: true, ..PrintOptions::default() });
        print(&mut printer);
        printer.finish(&Resources::default()).to_string()
    }

    /// How it prints.
    pub fn options(&self) -> &PrintOptions {
        &self.options
    }

    /// All that was written, with the definitions of its aliases and the `resources` that it uses.
    pub fn finish(mut self, resources: &Resources) -> Text {
        let body = std::mem::take(&mut self.out);
        if !self.options.local_scope {
            resources.print(&std::mem::take(&mut self.resource_order), &mut self);
        }
        let (alias_names, top, bottom) = self.aliases.finish();
        Text { parts: [top].into_iter().chain(self.written).chain([body, bottom, self.out]).collect(), alias_names }
    }

    /// Ends the line of an op. A long text is kept in pieces that end here, so it is never copied to grow.
    #[inline]
    pub(crate) fn end_op(&mut self) {
        const PIECE: usize = 1 << 18;
        self.text("\n");
        if self.out.text.len() > PIECE - 4096 {
            let next = Rope { text: String::with_capacity(PIECE), holes: Vec::new() };
            self.written.push(std::mem::replace(&mut self.out, next));
        }
    }

    /// Writes `text` as it is.
    #[inline]
    pub fn text(&mut self, text: &str) {
        match *text.as_bytes() {
            [byte @ ..0x80] => self.out.text.push(byte.into()),
            _ => self.out.text.push_str(text),
        }
    }

    /// Writes a decimal integer.
    #[inline]
    pub fn int(&mut self, value: i64) {
        self.text(itoa::Buffer::new().format(value));
    }

    #[inline]
    pub(super) fn unsigned(&mut self, value: u64) {
        self.text(itoa::Buffer::new().format(value));
    }

    /// Writes a size, a stride or an offset: a number or `?`.
    pub fn dimension(&mut self, size: i64) {
        if size == DYNAMIC { self.text("?") } else { self.int(size) }
    }

    /// Writes `4x?x`.
    pub fn dimensions(&mut self, shape: &[i64]) {
        for &size in shape {
            self.dimension(size);
            self.text("x");
        }
    }

    /// Writes `name<..>`.
    pub fn angled(&mut self, name: &str, print: impl FnOnce(&mut Self)) {
        self.text(name);
        self.text("<");
        print(self);
        self.text(">");
    }

    /// Writes each item, with commas between.
    pub fn each<T>(&mut self, items: impl IntoIterator<Item = T>, print: impl FnMut(&mut Self, T)) {
        self.joined(items, ", ", print);
    }

    /// Writes each item with `print`, and `separator` between them.
    pub fn joined<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(separator);
            }
            print(self, item);
        }
    }

    /// Writes `text` in quotes, with escapes.
    pub fn string(&mut self, text: &str) {
        self.byte_string(&super::names::bytes_of(text));
    }

    pub(super) fn byte_string(&mut self, bytes: &[u8]) {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b'\\' => self.text("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.text.push(byte.into()),
                _ => {
                    self.text("\\");
                    self.out.text.extend(digits_of(byte).map(char::from));
                }
            }
        }
        self.text("\"");
    }

    /// Writes `name` bare if it is an identifier, and in quotes if not.
    pub fn keyword_or_string(&mut self, name: &str) {
        let is_bare = name.bytes().next().is_some_and(starts_word) && name.bytes().all(continues_word);
        if is_bare { self.text(name) } else { self.string(name) }
    }

    /// Writes `@name`.
    pub fn symbol_name(&mut self, name: &str) {
        self.text("@");
        self.keyword_or_string(name);
    }

    /// Writes `"0x.."` for `header` and `blob`, without copying the blob.
    pub(super) fn hex_blob(&mut self, header: &[u8], blob: &Blob) {
        self.text("\"0x");
        self.out.text.extend(header.iter().flat_map(|&byte| digits_of(byte)).map(char::from));
        self.out.hole(Hole::Hex(Box::new(blob.clone())));
        self.text("\"");
    }

    /// What `print` writes, for a printer in local scope that is used for one text after another.
    pub(crate) fn apart(&mut self, print: impl FnOnce(&mut Self)) -> String {
        print(self);
        Text { parts: vec![std::mem::take(&mut self.out)], alias_names: Vec::new() }.to_string()
    }

    /// The resources that were named so far, in order.
    pub(crate) fn used_resources(&self) -> &[Ident] {
        &self.resource_order
    }

    pub(crate) fn use_resource(&mut self, name: Ident) {
        if self.resource_names.insert(name) {
            self.resource_order.push(name);
        }
    }

    /// Gives the aliases in `ty` their place in the order, and writes nothing.
    pub(crate) fn declare_type(&mut self, ty: Type) {
        self.silently(|p| p.ty(ty));
    }

    /// Gives the aliases in `attr` their place in the order, and writes nothing.
    pub(crate) fn declare_attr(&mut self, attr: Attr) {
        match attr.as_dense() {
            Some(dense) => self.declare_type(dense.ty()),
            None => self.silently(|p| p.attr(attr)),
        }
    }

    /// Gives the aliases of a trailing [`Printer::location`] their place in the order, and writes nothing.
    pub(crate) fn declare_location(&mut self, location: Attr) {
        self.silently(|p| p.location(location));
    }

    fn silently(&mut self, print: impl FnOnce(&mut Self)) {
        let (text, holes) = (self.out.text.len(), self.out.holes.len());
        print(self);
        self.out.text.truncate(text);
        self.out.holes.truncate(holes);
    }

    /// Runs `print`, and says how deeply aliases nest in what it printed.
    fn measured(&mut self, print: impl FnOnce(&mut Self)) -> u32 {
        let outer = std::mem::take(&mut self.alias_depth);
        with_stack(|| print(self));
        std::mem::replace(&mut self.alias_depth, outer)
    }

    /// Writes the type or attribute `key` with `print`; or, if it has a `prefix`, writes an alias that is so defined.
    pub(super) fn maybe_aliased(&mut self, key: Aliased, prefix: Option<&'static str>, print: impl FnOnce(&mut Self)) {
        let Some(prefix) = prefix.filter(|_| !self.options.local_scope) else {
            let inner = self.measured(print);
            self.alias_depth = self.alias_depth.max(inner + u32::from(inner > 0));
            return;
        };
        let index = self.aliases.find(key).unwrap_or_else(|| {
            let outer = std::mem::take(&mut self.out);
            let depth = self.measured(print) + 1;
            self.aliases.define(key, prefix, depth, std::mem::replace(&mut self.out, outer))
        });
        if !self.deferring {
            self.aliases.move_to_top(index);
        }
        self.alias_depth = self.alias_depth.max(self.aliases.all[index].depth);
        self.out.hole(Hole::Alias(index));
    }
}

impl fmt::Write for Printer {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text(text);
        Ok(())
    }
}

/// Implements `Display`, without aliases, by a method of the printer.
macro_rules! display {
    ($($ty:ty => $print:expr,)*) => {
        $(impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&Printer::inline(|p| $print(p, *self)))
            }
        })*
    };
}

display! {
    Type => Printer::ty,
    Attr => Printer::attr,
    Dict => |p: &mut Printer, dict: Dict| p.entries(dict.entries().iter().copied()),
    AffineExpr => Printer::affine_expr,
    AffineMap => Printer::affine_map_body,
    IntegerSet => Printer::integer_set_body,
}
