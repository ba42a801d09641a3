//! The places that `loc(..)` names.

use hashbrown::HashSet;

use super::{Attr, AttrKind};
use crate::intern::Extent;

/// The content of a `loc(..)`. Names are string attributes, and parts are location attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line shows its fields")]
pub enum Location {
    /// `unknown`.
    Unknown,
    /// `"file":line:column to line:column`, from `start` to `end`. For a point, the two are equal.
    File { file: Attr, start: (u32, u32), end: (u32, u32) },
    /// `"name"(child)`.
    Name { name: Attr, child: Attr },
    /// `callsite(callee at caller)`.
    CallSite { callee: Attr, caller: Attr },
    /// `fused<metadata>[parts]`.
    Fused { metadata: Option<Attr>, parts: &'static [Attr] },
}

impl Location {
    pub(super) fn extent(self) -> Extent {
        match self {
            Location::Unknown => Extent::LEAF,
            Location::File { file, .. } => file.extent(),
            Location::Name { name: a, child: b } | Location::CallSite { callee: a, caller: b } => {
                Extent::over([a.extent(), b.extent()])
            }
            Location::Fused { metadata, parts } => {
                Extent::over(parts.iter().chain(&metadata).map(|part| part.extent()))
            }
        }
    }
}

impl From<Location> for Attr {
    fn from(location: Location) -> Attr {
        Attr::intern(AttrKind::Location(location))
    }
}

impl Attr {
    /// `loc(unknown)`.
    pub fn unknown_location() -> Attr {
        Location::Unknown.into()
    }

    /// `loc("file":line:column)`.
    pub fn file_location(file: &str, line: u32, column: u32) -> Attr {
        Location::File { file: Attr::string(file), start: (line, column), end: (line, column) }.into()
    }

    /// `loc(fused<metadata>[parts])`, flattened and without unknown or repeated parts.
    pub fn fused_location(parts: &[Attr], metadata: Option<Attr>) -> Attr {
        let flattened = parts.iter().flat_map(|part| match part.as_location() {
            Some(Location::Unknown) => &[],
            Some(Location::Fused { metadata: inner, parts }) if inner == metadata => parts,
            _ => std::slice::from_ref(part),
        });
        let mut seen = HashSet::new();
        let mut kept: Vec<Attr> = flattened.copied().filter(|&part| seen.insert(part)).collect();
        if kept.is_empty() {
            kept.push(Self::unknown_location());
        }
        match (kept.as_slice(), metadata) {
            (&[only], None) => only,
            _ => Location::Fused { metadata, parts: Attr::array(&kept).as_array().unwrap_or(&[]) }.into(),
        }
    }
}
