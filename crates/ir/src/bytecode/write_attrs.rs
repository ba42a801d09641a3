//! Numbering and encoding strings, types, attributes and resources.
//!
//! The format takes any type or attribute as its text. Only those are encoded whose text would be large, would be slow to
//! read, or would lose what they share with others.

use std::hash::Hash;

use hashbrown::HashMap;

use super::Bytecode;
use super::codes::{NAMED_IN_TEXT, attr, resource, section};
use crate::text::names::bytes_of;
use crate::text::resources::Resource;
use crate::text::{Printer, Resources};
use crate::{Attr, AttrKind, Dense, Ident, Location, PrintOptions, Type};

/// No machine needs more, and the padding would be real.
const MOST_ALIGNMENT: usize = 1 << 16;

/// Things in the order in which they were first asked for.
pub(super) struct Numbered<T> {
    pub all: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { all: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    pub fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.all.push(item.clone());
            self.all.len() - 1
        })
    }
}

pub(super) struct Encoder {
    pub strings: Numbered<Vec<u8>>,
    /// Each by the number of its name. The builtin one is the first.
    pub dialects: Numbered<usize>,
    pub attrs: Numbered<Attr>,
    pub types: Numbered<Type>,
    blobs: Numbered<Ident>,
    printer: Printer,
}

impl Encoder {
    pub fn new() -> Self {
        let printer = Printer::new(&PrintOptions { local_scope: true, ..PrintOptions::default() });
        let (strings, dialects, attrs, types, blobs) = Default::default();
        let mut encoder = Encoder { strings, dialects, attrs, types, blobs, printer };
        encoder.dialect("builtin");
        encoder
    }

    pub fn name(&mut self, name: &str) -> usize {
        self.strings.number(bytes_of(name).into_owned())
    }

    pub fn dialect(&mut self, name: &str) -> usize {
        let name = self.name(name);
        self.dialects.number(name)
    }

    /// Writes the two sections of attributes and types, once the ops have asked for theirs.
    pub fn write_entries(&mut self, file: &mut Bytecode) {
        let (mut contents, mut attr_sizes, mut type_sizes) = <(Bytecode, Bytecode, Bytecode)>::default();
        // Encoding one may number further ones.
        let mut index = 0;
        while let Some(&attr) = self.attrs.all.get(index) {
            let start = contents.size();
            let is_encoded = self.encode(attr, &mut contents);
            if !is_encoded {
                contents.bytes(&[self.printer.apart(|p| p.attr(attr)).as_bytes(), &[0]].concat());
            }
            attr_sizes.flagged(contents.size() - start, is_encoded);
            index += 1;
        }
        for &ty in &self.types.all {
            let text = self.printer.apart(|p| p.ty(ty));
            contents.bytes(&[text.as_bytes(), &[0]].concat());
            type_sizes.flagged(text.len() + 1, false);
        }
        let mut sizes = Bytecode::default();
        let groups = [(self.attrs.all.len(), attr_sizes), (self.types.all.len(), type_sizes)];
        groups.iter().for_each(|&(count, _)| sizes.count(count));
        for (count, group) in groups.into_iter().filter(|&(count, _)| count > 0) {
            sizes.count(self.dialect("builtin"));
            sizes.count(count);
            sizes.append(group);
        }
        file.section(section::ENTRY_SIZES, 1, sizes);
        file.section(section::ENTRIES, 1, contents);
    }

    fn refer(&mut self, attrs: &[Attr], out: &mut Bytecode) {
        attrs.iter().for_each(|&attr| out.count(self.attrs.number(attr)));
    }

    /// Writes the builtin encoding of `attr`, and says whether it is one of those that get that.
    fn encode(&mut self, attr: Attr, out: &mut Bytecode) -> bool {
        match *attr.kind() {
            AttrKind::Array(items) => {
                out.number(attr::ARRAY);
                out.count(items.len());
                self.refer(items, out);
            }
            AttrKind::Dict(dict) => {
                out.number(attr::DICT);
                out.count(dict.entries().len());
                for &(name, value) in dict.entries() {
                    self.refer(&[Attr::byte_string(&bytes_of(name.as_str()), None), value], out);
                }
            }
            AttrKind::Str { bytes, ty: None } => {
                out.number(attr::STRING);
                out.count(self.strings.number(bytes.to_vec()));
            }
            AttrKind::Dense(dense) if Dense::stride(dense.ty().element()).is_some() => {
                out.number(attr::DENSE);
                out.count(self.types.number(dense.ty()));
                write_elements(dense, out);
            }
            AttrKind::DenseResource { name, ty } => {
                out.number(attr::DENSE_RESOURCE);
                out.count(self.types.number(ty));
                out.count(self.blobs.number(name));
            }
            AttrKind::Distinct { value, .. } => {
                // It keeps its place among the numbers that the text of other attributes has for such ids.
                self.printer.apart(|p| p.attr(attr));
                out.number(attr::DISTINCT);
                self.refer(&[value], out);
            }
            AttrKind::Location(location) => self.encode_location(location, out),
            _ => return false,
        }
        true
    }

    fn encode_location(&mut self, location: Location, out: &mut Bytecode) {
        match location {
            Location::Unknown => out.number(attr::UNKNOWN),
            Location::File { file, start, end } => {
                out.number(if start == end { attr::FILE_POINT } else { attr::FILE_RANGE });
                self.refer(&[file], out);
                let numbers: &[u32] = match (start, end) {
                    _ if start == end => &[start.0, start.1],
                    // A range says how many numbers follow.
                    _ if start.0 == end.0 => &[3, start.0, start.1, end.1],
                    _ => &[4, start.0, start.1, end.0, end.1],
                };
                numbers.iter().for_each(|&number| out.number(number.into()));
            }
            Location::Name { name, child } => {
                out.number(attr::NAME);
                self.refer(&[name, child], out);
            }
            Location::CallSite { callee, caller } => {
                out.number(attr::CALL_SITE);
                self.refer(&[callee, caller], out);
            }
            Location::Fused { metadata, parts } => {
                out.number(if metadata.is_some() { attr::FUSED_WITH_METADATA } else { attr::FUSED });
                out.count(parts.len());
                self.refer(parts, out);
                self.refer(metadata.as_slice(), out);
            }
        }
    }

    /// Writes the two sections of resources, once the attributes have named theirs.
    pub fn write_resources(&mut self, resources: &Resources, file: &mut Bytecode) {
        let named_by_attributes = self.blobs.all.len();
        for &name in self.printer.used_resources().iter().filter(|name| resources.builtin.contains_key(*name)) {
            self.blobs.number(name);
        }
        let (mut sizes, mut contents, mut most_alignment) = (Bytecode::default(), Bytecode::default(), 1);
        let mut group = |encoder: &mut Self, sizes: &mut Bytecode, entries: Vec<(Ident, Option<&Resource>)>| {
            sizes.count(entries.len());
            for (key, resource) in entries {
                let start = contents.size();
                let kind = resource
                    .map_or(resource::BLOB, |it| encoder.encode_resource(it, &mut contents, &mut most_alignment));
                sizes.count(encoder.name(key.as_str()));
                sizes.count(contents.size() - start);
                sizes.bytes(&[kind]);
            }
        };
        sizes.count(resources.external.len());
        for (tool, entries) in &resources.external {
            sizes.count(self.name(tool.as_str()));
            group(self, &mut sizes, entries.iter().map(|(key, it)| (*key, Some(it))).collect());
        }
        // The builtin ones come first, since attributes count from there.
        let mut builtin: Vec<_> = self.blobs.all.iter().map(|name| (*name, resources.builtin.get(name))).collect();
        for (key, _) in &mut builtin[named_by_attributes..] {
            *key = Ident::new(&format!("{}{NAMED_IN_TEXT}", key.as_str()));
        }
        sizes.count(self.dialect("builtin"));
        group(self, &mut sizes, builtin);
        for (dialect, entries) in &resources.dialects {
            sizes.count(self.dialect(dialect.as_str()));
            group(self, &mut sizes, entries.iter().map(|(key, it)| (*key, Some(it))).collect());
        }
        file.section(section::RESOURCE_SIZES, 1, sizes);
        file.section(section::RESOURCES, most_alignment, contents);
    }

    /// Returns its kind.
    fn encode_resource(&mut self, resource: &Resource, out: &mut Bytecode, most_alignment: &mut usize) -> u8 {
        match resource {
            Resource::Blob(alignment, blob) => {
                let alignment = (*alignment as usize).next_power_of_two().min(MOST_ALIGNMENT);
                *most_alignment = alignment.max(*most_alignment);
                out.count(alignment);
                out.count(blob.len());
                out.align(alignment);
                out.blob(blob.clone());
                resource::BLOB
            }
            Resource::Plain(attr) => match attr.as_bytes() {
                Some(bytes) => {
                    out.count(self.strings.number(bytes.to_vec()));
                    resource::STRING
                }
                None => {
                    out.bytes(&[(attr.as_bool() == Some(true)).into()]);
                    resource::BOOL
                }
            },
        }
    }

    /// Writes the section of strings, once all are known.
    pub fn write_strings(&self, file: &mut Bytecode) {
        let mut contents = Bytecode::default();
        contents.count(self.strings.all.len());
        self.strings.all.iter().rev().for_each(|string| contents.count(string.len() + 1));
        for string in &self.strings.all {
            contents.bytes(string);
            contents.bytes(&[0]);
        }
        file.section(section::STRINGS, 1, contents);
    }
}

fn write_elements(dense: Dense, out: &mut Bytecode) {
    if let Some(blob) = dense.blob() {
        out.count(blob.len());
        return out.blob(blob);
    }
    let packed = dense.packed();
    out.count(packed.len());
    out.bytes(&packed);
}
