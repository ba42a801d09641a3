//! Typed `u32` handles into an [`Ir`](crate::Ir), and dense side tables keyed by them.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

/// A handle that is a small dense number.
pub trait Id: Copy {
    /// The handle's number, from zero.
    fn index(self) -> usize;
    /// The handle with this number.
    fn from_index(index: usize) -> Self;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }

            #[inline]
            fn from_index(index: usize) -> Self {
                Self(u32::try_from(index + 1).ok().and_then(NonZeroU32::new).expect("fewer than 2^32 entities"))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}#{}", stringify!($name), self.index())
            }
        }
    )*};
}

ids! {
    /// An operation.
    Op,
    /// An SSA value: the result of an op or the argument of a block.
    Value,
    /// One operand slot of an op. It survives a change of its value, but not of the op's operand count.
    Use,
    /// A list of ops, with arguments.
    Block,
    /// A list of blocks inside an op.
    Region,
}

/// Consecutive operand slots of one op. It borrows nothing, so the IR may change while it is walked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses(pub(crate) Range<usize>);

impl Uses {
    /// The slot at `index`, if there are that many.
    pub fn get(&self, index: usize) -> Option<Use> {
        self.clone().nth(index)
    }

    /// Where `slot` stands among these.
    pub fn index_of(&self, slot: Use) -> Option<usize> {
        self.0.contains(&slot.index()).then(|| slot.index() - self.0.start)
    }

    /// Whether `slot` is one of these.
    pub fn contains(&self, slot: Use) -> bool {
        self.0.contains(&slot.index())
    }

    /// The slots at `range` among these.
    pub fn slice(&self, range: Range<usize>) -> Uses {
        assert!(range.end <= self.0.len());
        Uses(self.0.start + range.start..self.0.start + range.end)
    }

    /// The values in these slots.
    pub fn values<'a>(&self, ir: &'a crate::Ir) -> &'a [Value] {
        &ir.operands[self.0.clone()]
    }
}

impl Iterator for Uses {
    type Item = Use;

    #[inline]
    fn next(&mut self) -> Option<Use> {
        self.0.next().map(Use::from_index)
    }

    fn nth(&mut self, n: usize) -> Option<Use> {
        self.0.nth(n).map(Use::from_index)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for Uses {
    fn next_back(&mut self) -> Option<Use> {
        self.0.next_back().map(Use::from_index)
    }
}

impl ExactSizeIterator for Uses {}

/// A value for every handle. Unwritten entries read as the default, and writing grows the table.
///
/// It is as large as the highest handle written, so make one for a whole pass, never one per function.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K: Id, V: Clone> Table<K, V> {
    /// A table in which every entry is `default`.
    pub fn filled(default: V) -> Self {
        Table { entries: Vec::new(), default, key: PhantomData }
    }
}

impl<K: Id, V: Clone + Default> Default for Table<K, V> {
    fn default() -> Self {
        Self::filled(V::default())
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.entries.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Id, V: Clone> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.entries.len() {
            self.grow(key.index() + 256);
        }
        &mut self.entries[key.index()]
    }
}

impl<K, V: Clone> Table<K, V> {
    #[cold]
    fn grow(&mut self, length: usize) {
        if length > self.entries.capacity() {
            // Growing fourfold copies less, and the spare pages are never touched.
            self.entries.reserve(4 * length - self.entries.len());
        }
        self.entries.resize(length, self.default.clone());
    }
}
