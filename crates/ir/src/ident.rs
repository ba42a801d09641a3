//! Interned names.

use std::cmp::Ordering;
use std::fmt;

use crate::intern::{Interner, handle, leak_str};

/// The name of an attribute, a symbol or the like. Equality is one comparison; order is that of the text.
#[derive(Clone, Copy)]
pub struct Ident(&'static &'static str);
handle!(Ident);

impl Ident {
    /// The name that is spelled `text`.
    pub fn new(text: &str) -> Ident {
        static NAMES: Interner<&str> = Interner::new();
        Ident(NAMES.intern(text, |name| *name == text, || leak_str(text)))
    }

    /// Its spelling.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl From<&str> for Ident {
    fn from(text: &str) -> Ident {
        Ident::new(text)
    }
}

impl Ord for Ident {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Ident {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// Whether two short names are equal. It mostly spares the call to `memcmp` that `==` makes.
#[inline]
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    left.len() == right.len() && (std::ptr::eq(left, right) || left.bytes().eq(right.bytes()))
}
