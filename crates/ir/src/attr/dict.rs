//! Attributes by name.

use smallvec::SmallVec;

use crate::intern::{Interner, handle, leak};
use crate::registry::Grouping;
use crate::{Attr, Ident};

/// The entries, and the two that ops are asked for most, found once.
struct Node {
    entries: &'static [(Ident, Attr)],
    operand_sizes: Option<&'static [i32]>,
    symbol_name: Option<Ident>,
}

static EMPTY: Node = Node { entries: &[], operand_sizes: None, symbol_name: None };

impl Node {
    fn new(entries: &[(Ident, Attr)]) -> Node {
        let get = |name| entries.iter().find(|entry| entry.0.as_str() == name).map(|entry| entry.1);
        Node {
            entries: leak(entries),
            operand_sizes: get(Grouping::OPERAND_SIZES).and_then(Attr::as_i32_array),
            symbol_name: get("sym_name").and_then(Attr::as_str).map(Ident::new),
        }
    }
}

/// An immutable map from names to attributes, sorted by name.
#[derive(Clone, Copy)]
pub struct Dict(&'static Node);
handle!(Dict);

impl Dict {
    /// `{}`.
    #[inline]
    pub fn empty() -> Dict {
        Dict(&EMPTY)
    }

    /// The dictionary of `entries`. Of two with one name, the later wins.
    pub fn new(entries: impl IntoIterator<Item = (Ident, Attr)>) -> Dict {
        static DICTS: Interner<Node> = Interner::new();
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
        Dict(DICTS.intern(entries, |stored| stored.entries == entries, || Node::new(entries)))
    }

    /// The entries, sorted by name.
    #[inline]
    pub fn entries(self) -> &'static [(Ident, Attr)] {
        self.0.entries
    }

    #[inline]
    pub(crate) fn operand_sizes(self) -> Option<&'static [i32]> {
        self.0.operand_sizes
    }

    #[inline]
    pub(crate) fn symbol_name(self) -> Option<Ident> {
        self.0.symbol_name
    }

    /// Whether it has no entries.
    pub fn is_empty(self) -> bool {
        self.entries().is_empty()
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
        let present = self.entries().iter().map(|entry| entry.0).find(|key| key.as_str() == name);
        Self::new(self.entries().iter().copied().chain([(present.unwrap_or_else(|| Ident::new(name)), value)]))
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
