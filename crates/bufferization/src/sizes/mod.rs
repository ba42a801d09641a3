//! Sizes as expressions in what a function is given.
//!
//! Every integer and every size of a buffer has a [`Term`]. One that is *exact* depends only on the function's arguments,
//! so it can be computed at the function's entry, by its caller, or by a function of its own. Any other may have exact
//! [bounds](ranges).
//!
//! **Cost:** each value is looked at once. Equal terms are one.

mod derive;
mod emit;
mod formulas;
mod ranges;
mod terms;

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::{Op, Table, Value};

pub(crate) use self::emit::Emitter;
pub(crate) use self::formulas::{Formula, Formulas};
use self::ranges::{Limits, Range};
pub(crate) use self::terms::{Leaf, Term, Terms};

/// Which functions' integer arguments count as given. The sizes of buffer arguments always do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scalars {
    All,
    OfPrivateFunctions,
}

/// The terms of the values of a module. They stay true while passes add ops and replace buffers by others of their sizes.
pub(crate) struct Sizes {
    pub terms: Terms,
    scalars: Scalars,
    known: HashMap<Leaf, Term>,
    /// What is passed to each block argument and result of the ops that have been looked into.
    sources: HashMap<Value, SmallVec<[Value; 2]>>,
    has_sources: Table<Op, bool>,
    /// What is known of the leaves that are not given.
    limits: HashMap<Term, Limits>,
    ranges: HashMap<Term, Range>,
}

impl Sizes {
    pub fn new(scalars: Scalars) -> Self {
        let (terms, known, sources, has_sources, limits, ranges) = Default::default();
        Sizes { terms, scalars, known, sources, has_sources, limits, ranges }
    }

    /// Says what `leaf` is, before it is asked for.
    pub fn define(&mut self, leaf: Leaf, term: Term) {
        self.known.insert(leaf, term);
    }
}

/// Settles `goal`, and first all that it waits for. `settle` returns something else that must come first, or nothing once
/// it is done. Its flag is set if the same thing is already waiting, round a cycle; it must then settle it as unknown.
fn settle_in_order<T: Copy + Eq + std::hash::Hash>(goal: T, mut settle: impl FnMut(T, bool) -> Option<T>) {
    let Some(first) = settle(goal, false) else { return };
    let mut pending = vec![goal];
    let mut waiting = hashbrown::HashSet::<T>::from([goal]);
    let mut next = Some(first);
    loop {
        match next {
            Some(needed) if waiting.insert(needed) => pending.push(needed),
            Some(needed) => _ = settle(needed, true),
            None => _ = pending.pop().map(|done| waiting.remove(&done)),
        }
        let Some(&top) = pending.last() else { return };
        next = settle(top, false);
    }
}
