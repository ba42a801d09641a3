//! The `{-# .. #-}` section of a file, which holds the data of `dense_resource` constants.
//!
//! **Cost:** blobs stay in the source. They are decoded only on request, and printed without a copy.

use hashbrown::HashMap;

use super::{Parser, Printer};
use crate::attr::blob::Blob;
use crate::attr::number::read_bits;
use crate::{Attr, Diagnostic, Ident, Result};

/// How many bytes at the start of a blob give its alignment.
const HEADER: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum Resource {
    /// An alignment in bytes, and data.
    Blob(u32, Blob),
    /// A string or a boolean.
    Plain(Attr),
}

/// A dialect or a tool, and its resources.
pub(crate) type Group = (Ident, Vec<(Ident, Resource)>);

/// The resources of a file.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub(crate) builtin: HashMap<Ident, Resource>,
    /// Those of other dialects, and those of tools. Both pass through unread.
    pub(crate) dialects: Vec<Group>,
    pub(crate) external: Vec<Group>,
}

impl Resources {
    /// Adds the resources of `other`. Of two blobs with one name, the later wins.
    pub fn merge(&mut self, other: Resources) {
        self.builtin.extend(other.builtin);
        self.dialects.extend(other.dialects);
        self.external.extend(other.external);
    }

    /// The bytes of `dense_resource<name>`, decoded on each call.
    pub fn blob(&self, name: &str) -> Option<Vec<u8>> {
        let Resource::Blob(_, blob) = self.builtin.get(&Ident::new(name))? else { return None };
        Some(blob.decode(0..blob.len()).into_owned())
    }

    /// Writes the section, with the builtin blobs that are `used`. If it would be empty, writes nothing.
    pub(super) fn print(&self, used: &[Ident], p: &mut Printer) {
        let blobs = used.iter().filter_map(|name| Some((*name, self.builtin.get(name)?.clone())));
        let builtin = (Ident::new("builtin"), blobs.collect());
        let filled = |group: &&Group| !group.1.is_empty();
        let sections: [(&str, Vec<&Group>); 2] = [
            ("dialect", std::iter::once(&builtin).chain(&self.dialects).filter(filled).collect()),
            ("external", self.external.iter().filter(filled).collect()),
        ];
        let mut before = "\n{-#\n";
        for (section, groups) in sections.iter().filter(|section| !section.1.is_empty()) {
            [before, "  ", section, "_resources: {\n"].iter().for_each(|text| p.text(text));
            p.joined(groups, ",\n", |p, group| print_group(group, p));
            p.text("\n  }");
            before = ",\n";
        }
        if before == ",\n" {
            p.text("\n#-}\n");
        }
    }
}

fn aligned(hex: &Blob) -> Resource {
    Resource::Blob(read_bits(&hex.decode(0..HEADER)) as u32, hex.skip(HEADER))
}

fn print_group((owner, entries): &Group, p: &mut Printer) {
    p.text("    ");
    p.keyword_or_string(owner.as_str());
    p.text(": {\n");
    p.joined(entries, ",\n", |p, (name, resource)| {
        p.text("      ");
        p.keyword_or_string(name.as_str());
        p.text(": ");
        match resource {
            Resource::Blob(alignment, blob) => p.hex_blob(&alignment.to_le_bytes(), blob),
            Resource::Plain(attr) => p.attr(*attr),
        }
    });
    p.text("\n    }");
}

impl Parser<'_> {
    /// Reads `{-# .. #-}`.
    pub(crate) fn file_metadata(&mut self) -> Result<Resources> {
        let mut resources = Resources::default();
        self.items("{-#", "#-}", |p| {
            let loc = p.loc();
            let section = p.keyword()?;
            p.expect(":")?;
            if !matches!(section, "dialect_resources" | "external_resources") {
                return Err(Diagnostic::error(loc, format!("unknown key '{section}' in file metadata dictionary")));
            }
            p.items("{", "}", |p| {
                let owner = p.resource_key()?;
                let entries = |p: &mut Self| p.list("{", "}", |p| Ok((p.resource_key()?, p.resource()?)));
                match (section, owner.as_str()) {
                    ("external_resources", _) => resources.external.push((owner, entries(p)?)),
                    (_, "builtin") => resources.builtin.extend(p.list("{", "}", Self::blob_entry)?),
                    _ => resources.dialects.push((owner, entries(p)?)),
                }
                Ok(())
            })
        })?;
        Ok(resources)
    }

    fn resource_key(&mut self) -> Result<Ident> {
        let key = Ident::new(&self.keyword_or_string()?);
        self.expect(":").map(|()| key)
    }

    fn resource(&mut self) -> Result<Resource> {
        if self.rest().starts_with(b"\"0x") {
            let hex = self.hex_string()?;
            // What is too short to have an alignment passes through as the string that it is.
            let digits = || [b"0x", &*hex.digits(0..hex.len())].concat();
            Ok(if hex.len() < HEADER { Resource::Plain(Attr::byte_string(&digits(), None)) } else { aligned(&hex) })
        } else if self.at("true") || self.at("false") {
            self.attr().map(Resource::Plain)
        } else {
            Ok(Resource::Plain(Attr::byte_string(&self.byte_string()?, None)))
        }
    }

    fn blob_entry(&mut self) -> Result<(Ident, Resource)> {
        let name = self.resource_key()?;
        let loc = self.loc();
        let error = |detail| Diagnostic::error(loc, format!("expected hex string blob for key '{name}'{detail}"));
        let hex = (self.peek() == b'"').then(|| self.hex_string().ok()).flatten().ok_or_else(|| error(""))?;
        if hex.len() < HEADER {
            return Err(error(" to encode alignment in first 4 bytes"));
        }
        if read_bits(&hex.decode(0..HEADER)).count_ones() > 1 {
            return Err(error(" to encode alignment in first 4 bytes, but got non-power-of-2 value"));
        }
        Ok((name, aligned(&hex)))
    }
}
