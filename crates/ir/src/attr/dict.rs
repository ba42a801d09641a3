//! Attributes by name.

use smallvec::SmallVec;

use crate::intern::{Interner, handle, leak};
use crate::{Attr, Ident};

type Entries = &'static [(Ident, Attr)];

static EMPTY: Entries = &[];

/// An immutable map from names to attributes, sorted by name.
#[derive(Clone, Copy)]
pub struct Dict(&'static Entries);
handle!(Dict);

impl Dict {
    /// `{}`.
    #[inline]
    pub fn empty() -> Dict {
        Dict(&EMPTY)
    }

    /// The dictionary of `entries`. Of two with one name, the later wins.
    pub fn new(entries: impl IntoIterator<Item = (Ident, Attr)>) -> Dict {
        static DICTS: Interner<Entries> = Interner::new();
        let mut entries: SmallVec<[(Ident, Attr); 8]> = entries.into_iter().collect();
        if entries.is_empty() {
            return Self::empty();
        }
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                *kept = *later;
            }
            same
        });
        let entries = entries.as_slice();
        Dict(DICTS.intern(entries, |stored| *stored == entries, || leak(entries)))
    }

    /// The entries, sorted by name.
    #[inline]
    pub fn entries(self) -> &'static [(Ident, Attr)] {
        self.0
    }

    /// Whether it has no entries.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The attribute called `name`.
    #[inline]
    pub fn get(self, name: &str) -> Option<Attr> {
        let entries = self.entries();
        if entries.len() <= 8 {
            return entries.iter().find(|entry| entry.0.as_str() == name).map(|entry| entry.1);
        }
        entries.binary_search_by(|entry| entry.0.as_str().cmp(name)).ok().map(|at| entries[at].1)
    }

    /// This dictionary with `name` set to `value`.
    #[must_use]
    pub fn with(self, name: &str, value: Attr) -> Dict {
        Self::new(self.entries().iter().copied().chain([(Ident::new(name), value)]))
    }

    /// This dictionary with no entry for `name`.
    #[must_use]
    pub fn without(self, name: &str) -> Dict {
        match self.get(name) {
            Some(_) => Self::new(self.entries().iter().copied().filter(|entry| entry.0.as_str() != name)),
            None => self,
        }
    }
}

impl Default for Dict {
    fn default() -> Dict {
        Dict::empty()
    }
}

impl FromIterator<(Ident, Attr)> for Dict {
    fn from_iter<I: IntoIterator<Item = (Ident, Attr)>>(entries: I) -> Dict {
        Dict::new(entries)
    }
}
