//! All sections but that of the ops: strings, names of ops, where each type and attribute lies, and resources.

use std::sync::Arc;

use super::codes::{MAGIC, NAMED_IN_TEXT, NEWEST, resource, section, since};
use super::cursor::Cursor;
use crate::attr::blob::Blob;
use crate::text::Resources;
use crate::text::names::name_of;
use crate::text::resources::Resource;
use crate::{Attr, Diagnostic, Ident, Loc, Result, Source};

pub(super) struct OpName {
    pub name: String,
    /// Whether the writer knew the op, and so has encoded its properties in the op's own way.
    pub was_registered: bool,
}

/// A type or an attribute that has not been decoded.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub dialect: &'a [u8],
    /// Whether it has its dialect's own encoding, rather than its text.
    pub is_encoded: bool,
    pub contents: Cursor<'a>,
}

#[derive(Default)]
pub(super) struct Tables<'a> {
    pub version: u64,
    pub producer: String,
    pub strings: Vec<&'a [u8]>,
    dialects: Vec<&'a [u8]>,
    pub op_names: Vec<OpName>,
    pub attrs: Vec<Entry<'a>>,
    pub types: Vec<Entry<'a>>,
    pub properties: Vec<Cursor<'a>>,
    pub resources: Resources,
    /// The names of the dialects' resources, by which attributes refer to them.
    pub resource_names: Vec<Ident>,
    pub ops: Cursor<'a>,
}

impl<'a> Tables<'a> {
    pub fn read(source: &'a Arc<Source>) -> Result<Self> {
        let mut file = Cursor::new(source.bytecode().unwrap_or_default());
        if file.part(MAGIC.len() as u64)?.rest() != MAGIC {
            return Err(file.damaged("it does not start as bytecode does"));
        }
        let mut tables = Tables { version: file.number()?, ..Tables::default() };
        if tables.version > NEWEST {
            let message =
                format!("the bytecode has version {}, and the newest that is known is {NEWEST}", tables.version);
            return Err(Diagnostic::error(Loc::UNKNOWN, message)
                .help(format!("write it with --emit-bytecode-version={NEWEST}")));
        }
        let length = file.rest().iter().take_while(|&&byte| byte != 0).count();
        tables.producer = file
            .part(length as u64)?
            .rest()
            .iter()
            .take(80)
            .flat_map(|byte| byte.escape_ascii())
            .map(char::from)
            .collect();
        file.byte()?;

        let mut sections = [None; section::COUNT as usize];
        while !file.is_empty() {
            let (number, contents) = file.section()?;
            if sections.get_mut(usize::from(number)).is_none_or(|slot| slot.replace(contents).is_some()) {
                return Err(contents.damaged(format_args!("section {number} is unknown, or comes twice")));
            }
        }
        let needed = |number: u8| {
            sections[usize::from(number)].ok_or_else(|| file.damaged(format_args!("section {number} is missing")))
        };
        tables.read_strings(needed(section::STRINGS)?)?;
        tables.read_op_names(needed(section::DIALECTS)?)?;
        tables.read_entries(needed(section::ENTRY_SIZES)?, needed(section::ENTRIES)?)?;
        tables.ops = needed(section::OPS)?;
        if let Ok(mut properties) = needed(section::PROPERTIES)
            && !properties.is_empty()
        {
            tables.properties = properties.list(Cursor::blob)?;
        }
        if let Ok(sizes) = needed(section::RESOURCE_SIZES) {
            tables.read_resources(source, sizes, needed(section::RESOURCES)?)?;
        }
        Ok(tables)
    }

    /// The lengths come in reverse, and each counts a closing zero.
    fn read_strings(&mut self, mut section: Cursor<'a>) -> Result<()> {
        for length in section.list(Cursor::number)?.into_iter().rev() {
            let (_, string) =
                section.part(length)?.rest().split_last().ok_or_else(|| section.damaged("a string has no end"))?;
            self.strings.push(string);
        }
        section.end("the section of strings")
    }

    /// An index into the strings, with a flag from `version` on.
    fn flagged_string(&self, section: &mut Cursor, version: u64) -> Result<(&'a [u8], bool)> {
        let (index, flag) = if self.version >= version { section.flagged()? } else { (section.number()?, false) };
        Ok((section.pick(&self.strings, index, "string")?, flag))
    }

    fn read_op_names(&mut self, mut section: Cursor<'a>) -> Result<()> {
        self.dialects = section.list(|section| {
            let (name, has_version) = self.flagged_string(section, since::DIALECT_VERSIONS)?;
            if has_version {
                section.section_of(section::DIALECT_VERSION)?;
            }
            Ok(name)
        })?;
        if self.version >= since::OPTIONAL_ARGUMENT_LOCATIONS {
            let _count = section.number()?;
        }
        while !section.is_empty() {
            let dialect = *section.entry(&self.dialects, "dialect")?;
            for (name, was_registered) in section.list(|section| self.flagged_string(section, since::PROPERTIES))? {
                if dialect.len() + name.len() > LONGEST_NAME {
                    return Err(section.damaged(format_args!("an op's name is longer than {LONGEST_NAME} bytes")));
                }
                let name = if name.is_empty() { name_of(dialect) } else { name_of(&[dialect, b".", name].concat()) };
                self.op_names.push(OpName { name, was_registered });
            }
        }
        Ok(())
    }

    fn read_entries(&mut self, mut sizes: Cursor<'a>, mut contents: Cursor<'a>) -> Result<()> {
        let (attr_count, type_count) = (sizes.number()?, sizes.number()?);
        while !sizes.is_empty() {
            let dialect = *sizes.entry(&self.dialects, "dialect")?;
            for (size, is_encoded) in sizes.list(Cursor::flagged)? {
                self.attrs.push(Entry { dialect, is_encoded, contents: contents.part(size)? });
            }
        }
        if attr_count.checked_add(type_count) != Some(self.attrs.len() as u64) {
            return Err(sizes.damaged("it has another number of types and attributes than it says"));
        }
        self.types = self.attrs.split_off(attr_count as usize);
        Ok(())
    }

    fn read_resources(&mut self, source: &Arc<Source>, mut sizes: Cursor<'a>, mut contents: Cursor<'a>) -> Result<()> {
        let strings = &self.strings;
        let name = |sizes: &mut Cursor| sizes.entry(strings, "string").map(|name| Ident::new(&name_of(name)));
        let mut group = |sizes: &mut Cursor<'a>| {
            sizes.list(|sizes| {
                let (key, size, kind) = (name(sizes)?, sizes.number()?, sizes.byte()?);
                // One without contents is only declared.
                let resource = (size > 0).then(|| read_resource(source, strings, kind, contents.part(size)?));
                Ok((key, resource.transpose()?))
            })
        };
        let filled = |all: Vec<(Ident, Option<Resource>)>| all.into_iter().filter_map(|(key, it)| Some((key, it?)));
        self.resources.external = sizes.list(|sizes| Ok((name(sizes)?, filled(group(sizes)?).collect())))?;
        while !sizes.is_empty() {
            let dialect = name_of(sizes.entry(&self.dialects, "dialect")?);
            let all = group(&mut sizes)?;
            self.resource_names.extend(all.iter().map(|&(key, _)| key));
            if dialect != "builtin" {
                self.resources.dialects.push((Ident::new(&dialect), filled(all).collect()));
            } else if all.iter().any(|(_, it)| matches!(it, Some(Resource::Plain(_)))) {
                return Err(sizes.damaged("a builtin resource is no blob"));
            } else {
                let name_of_blob = |key: Ident| key.as_str().strip_suffix(NAMED_IN_TEXT).map_or(key, Ident::new);
                self.resources.builtin.extend(filled(all).map(|(key, blob)| (name_of_blob(key), blob)));
            }
        }
        Ok(())
    }
}

/// Each op repeats its name in the outline, so one name must not be able to fill the memory.
const LONGEST_NAME: usize = 1024;

fn read_resource(source: &Arc<Source>, strings: &[&[u8]], kind: u8, mut contents: Cursor) -> Result<Resource> {
    let resource = match kind {
        resource::BLOB => {
            let (alignment, length) = (contents.number()?, contents.number()?);
            contents.align(alignment)?;
            let alignment = alignment.try_into().map_err(|_| contents.damaged("an alignment is too large"))?;
            Resource::Blob(alignment, Blob::raw(source, contents.part(length)?.range()))
        }
        resource::BOOL => Resource::Plain(Attr::bool(contents.byte()? != 0)),
        resource::STRING => Resource::Plain(Attr::byte_string(contents.entry(strings, "string")?, None)),
        _ => return Err(contents.damaged(format_args!("there is no kind of resource number {kind}"))),
    };
    contents.end("a resource").map(|()| resource)
}
