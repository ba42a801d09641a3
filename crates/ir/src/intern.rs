//! Process-wide tables that keep one copy of each distinct value.
//!
//! **Invariant:** equal values get one address, so handles compare and hash by address. Nothing is ever freed, but
//! for the contents of large constants: see [`WeightScope`](crate::WeightScope).
//!
//! **Cost:** one hash and one short lock. A look-up that hits does not allocate.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, PoisonError};

use bumpalo_herd::{Herd, Member};
use hashbrown::{DefaultHashBuilder, HashTable};
use once_cell::sync::Lazy;

const SHARDS: usize = 16;

/// The hasher of every table.
pub(crate) static HASHER: Lazy<DefaultHashBuilder> = Lazy::new(DefaultHashBuilder::default);

static ARENAS: Lazy<Herd> = Lazy::new(Herd::new);

thread_local! {
    /// Where this thread puts what lives for ever. The pieces are small, and `malloc` would pad each. When the thread
    /// ends, the next one goes on with it.
    static FOREVER: Member<'static> = ARENAS.get();
}

pub(crate) struct Interner<T: 'static> {
    shards: [Mutex<HashTable<(u64, &'static T)>>; SHARDS],
}

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        Interner { shards: [const { Mutex::new(HashTable::new()) }; SHARDS] }
    }

    /// The stored value that `matches`, or else a new one from `make`, which must not use this table.
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        matches: impl Fn(&'static T) -> bool,
        make: impl FnOnce() -> T,
    ) -> &'static T {
        let hash = HASHER.hash_one(key);
        // The table itself uses the lowest and the highest bits.
        let mut table = self.shards[(hash >> 40) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, found)) = table.find(hash, |&(other, value)| other == hash && matches(value)) {
            return found;
        }
        let value = make();
        let value: &'static T = FOREVER.with(|arena| arena.alloc(value));
        table.insert_unique(hash, (hash, value), |entry| entry.0);
        value
    }
}

/// A copy of `items` that lives for ever.
pub(crate) fn leak<T: Clone>(items: &[T]) -> &'static [T] {
    FOREVER.with(|arena| arena.alloc_slice_clone(items))
}

/// A copy of `text` that lives for ever.
pub(crate) fn leak_str(text: &str) -> &'static str {
    FOREVER.with(|arena| arena.alloc_str(text))
}

/// How deep and how large a value is as a tree, that is, with shared parts counted each time.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) depth: u32,
    pub(crate) size: u32,
}

impl Extent {
    pub(crate) const LEAF: Extent = Extent { depth: 1, size: 1 };

    /// The extent of a node with these children.
    pub(crate) fn over(children: impl IntoIterator<Item = Extent>) -> Extent {
        children.into_iter().fold(Self::LEAF, |all, child| Extent {
            depth: all.depth.max(child.depth.saturating_add(1)),
            size: all.size.saturating_add(child.size),
        })
    }

    /// The extent of a leaf that holds `count` characters or numbers.
    pub(crate) fn flat(count: usize) -> Extent {
        Extent { depth: 1, size: u32::try_from(count / 8 + 1).unwrap_or(u32::MAX) }
    }
}

/// Makes a wrapper of an interned reference compare and hash by address, and debug-print as it displays.
macro_rules! handle {
    ($name:ident) => {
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
                std::ptr::hash(self.0, state)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use handle;
