//! Process-wide interning, so that types, attributes and names are `Copy` and compare by pointer.
//!
//! **Limit:** what is interned lives until the process ends, as in one global MLIR context.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Mutex;

use hashbrown::{DefaultHashBuilder, HashTable};
use once_cell::sync::Lazy;

static HASHER: Lazy<DefaultHashBuilder> = Lazy::new(DefaultHashBuilder::default);

pub(crate) struct Interner<T: 'static>(Mutex<HashTable<(u64, &'static T)>>);

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        Interner(Mutex::new(HashTable::new()))
    }

    /// The one stored value that equals `key`. `own` makes it if there is none, and must not intern a `T`.
    #[inline]
    pub(crate) fn intern<Q: Hash + Eq + ?Sized>(&self, key: &Q, own: impl FnOnce() -> T) -> &'static T
    where
        T: Borrow<Q>,
    {
        let hash = HASHER.hash_one(key);
        let mut table = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let entry = table.entry(hash, |&(seen, stored)| seen == hash && stored.borrow() == key, |&(seen, _)| seen);
        entry.or_insert_with(|| (hash, Box::leak(Box::new(own())))).get().1
    }
}

/// An element of interned slices.
pub(crate) trait Element: Copy + Hash + Eq + 'static {
    fn interner() -> &'static Interner<Box<[Self]>>;
}

pub(crate) fn slice<T: Element>(items: &[T]) -> &'static [T] {
    if items.is_empty() { &[] } else { T::interner().intern(items, || items.into()) }
}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Element for $ty {
            fn interner() -> &'static Interner<Box<[Self]>> {
                static SLICES: Interner<Box<[$ty]>> = Interner::new();
                &SLICES
            }
        }
    )*};
}

elements!(u8, bool, i32, i64, Ident, crate::Type, crate::Attr, crate::AffineExpr, (Ident, crate::Attr));

/// Makes a wrapper of an interned reference compare and hash by address.
macro_rules! by_address {
    ($name:ty) => {
        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }
    };
}
pub(crate) use by_address;

/// Gives `Display` and `Debug` in MLIR's syntax, without aliases.
macro_rules! displayed {
    ($name:ty, $print:expr) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&$crate::text::Printer::inline(|p| $print(p, *self)))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use displayed;

/// An interned name.
#[derive(Clone, Copy)]
#[allow(clippy::borrowed_box, reason = "a thin pointer keeps the handle small")]
pub struct Ident(&'static Box<str>);

by_address!(Ident);
displayed!(Ident, |p: &mut crate::text::Printer, name: Ident| p.text(name.as_str()));

impl Ident {
    /// Interns `name`.
    pub fn new(name: &str) -> Self {
        static NAMES: Interner<Box<str>> = Interner::new();
        Ident(NAMES.intern(name, || name.into()))
    }

    /// The name.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0
    }
}
