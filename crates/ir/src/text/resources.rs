//! The `{-# .. #-}` section of a file, which holds the blobs of `dense_resource` attributes.

use hashbrown::HashMap;

use super::{Parser, Printer};
use crate::source::HexText;
use crate::{Ident, Result};

/// The blobs of a module. They stay in its source, and are decoded on demand.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    blobs: HashMap<Ident, HexText>,
    /// The resources of other dialects and tools: their section, their owner, and their entries' text.
    foreign: Vec<(&'static str, Ident, Vec<String>)>,
}

const SECTIONS: [&str; 2] = ["dialect_resources", "external_resources"];

impl Resources {
    /// Adds those of `other`.
    pub fn merge(&mut self, other: Resources) {
        self.blobs.extend(other.blobs);
        self.foreign.extend(other.foreign);
    }

    /// The bytes of the blob called `name`, without the alignment that leads them.
    pub fn blob(&self, name: &str) -> Option<Vec<u8>> {
        self.blobs.get(&Ident::new(name)).map(|hex| hex.decode(4..hex.range.len() / 2))
    }

    /// Writes the section, with the blobs that are `used`, unless it would be empty.
    pub(super) fn print(&self, used: &[Ident], p: &mut Printer) {
        let blobs: Vec<_> = used.iter().filter_map(|name| Some((*name, self.blobs.get(name)?))).collect();
        let mut open_section = None;
        let mut begin_owner = |p: &mut Printer, section: &'static str, owner: &str| {
            match open_section.replace(section) {
                Some(open) if open == section => p.text(",\n"),
                open => p.text(&format!("{}  {section}: {{\n", if open.is_some() { "\n  },\n" } else { "\n{-#\n" })),
            }
            p.text("    ");
            p.word_or_string(owner);
            p.text(": {");
        };
        if !blobs.is_empty() {
            begin_owner(p, SECTIONS[0], "builtin");
            for (index, (name, hex)) in blobs.iter().enumerate() {
                p.text(if index == 0 { "\n      " } else { ",\n      " });
                p.word_or_string(name.as_str());
                p.text(": ");
                p.hex(hex);
            }
            p.text("\n    }");
        }
        for wanted in SECTIONS {
            for (section, owner, entries) in self.foreign.iter().filter(|(section, ..)| *section == wanted) {
                begin_owner(p, section, owner.as_str());
                p.text(&format!("\n      {}\n    }}", entries.join(",\n      ")));
            }
        }
        if open_section.is_some() {
            p.text("\n  }\n#-}\n");
        }
    }
}

impl Parser<'_> {
    /// Reads `{-# .. #-}`.
    pub fn file_metadata(&mut self) -> Result<Resources> {
        let mut resources = Resources::default();
        self.list("{-#", "#-}", |p| {
            let section = SECTIONS
                .into_iter()
                .find(|name| p.eat(name))
                .ok_or_else(|| p.error("unknown key in file metadata dictionary"))?;
            p.expect(":")?;
            p.list("{", "}", |p| p.resource_owner(section, &mut resources))
        })?;
        Ok(resources)
    }

    fn resource_owner(&mut self, section: &'static str, resources: &mut Resources) -> Result<()> {
        let (owner, mut entries) = (self.word_or_string()?, Vec::new());
        self.expect(":")?;
        self.list("{", "}", |p| {
            let name = p.word_or_string()?;
            p.expect(":")?;
            if (section, owner.as_str()) == (SECTIONS[0], "builtin") {
                let hex = p.hex_text()?.0;
                p.check(hex.range.len() >= 8, || "expected hex string blob to encode alignment in first 4 bytes")?;
                resources.blobs.insert(name, hex);
            } else {
                entries.push(format!("{}: {}", Printer::inline(|out| out.word_or_string(name.as_str())), p.attr()?));
            }
            Ok(())
        })?;
        resources.foreign.extend((!entries.is_empty()).then_some((section, owner, entries)));
        Ok(())
    }
}
