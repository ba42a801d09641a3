//! Dictionaries of attributes.

use smallvec::SmallVec;

use crate::intern::{Element, by_address, displayed};
use crate::text::Printer;
use crate::{Attr, Ident};

/// An interned dictionary, sorted by name.
#[derive(Clone, Copy)]
#[allow(clippy::borrowed_box, reason = "a thin pointer keeps the handle small")]
pub struct Dict(&'static Box<[(Ident, Attr)]>);

by_address!(Dict);
displayed!(Dict, |p: &mut Printer, dict: Dict| p.entries(dict.entries().iter().copied()));

impl Default for Dict {
    fn default() -> Self {
        Self::empty()
    }
}

impl Dict {
    /// `{}`.
    pub fn empty() -> Dict {
        static EMPTY: once_cell::sync::Lazy<Dict> = once_cell::sync::Lazy::new(|| Dict::new([]));
        *EMPTY
    }

    /// A dictionary of `entries`. Of two with one name, the later counts.
    pub fn new(entries: impl IntoIterator<Item = (Ident, Attr)>) -> Dict {
        let mut entries: SmallVec<[(Ident, Attr); 8]> = entries.into_iter().collect();
        entries.reverse();
        entries.sort_by_key(|(name, _)| name.as_str());
        entries.dedup_by_key(|(name, _)| *name);
        Dict(Element::interner().intern(&entries[..], || entries[..].into()))
    }

    /// The entries.
    #[inline]
    pub fn entries(self) -> &'static [(Ident, Attr)] {
        self.0
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The attribute called `name`.
    #[inline]
    pub fn get(self, name: &str) -> Option<Attr> {
        self.0.iter().find(|(key, _)| key.as_str() == name).map(|&(_, value)| value)
    }

    /// These entries, with `name` set to `value`.
    pub fn with(self, name: &str, value: Attr) -> Dict {
        Self::new(self.0.iter().copied().chain([(Ident::new(name), value)]))
    }

    /// These entries, but for `name`.
    pub fn without(self, name: &str) -> Dict {
        Self::new(self.0.iter().copied().filter(|(key, _)| key.as_str() != name))
    }
}
