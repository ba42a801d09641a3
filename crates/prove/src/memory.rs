//! Allocations with symbolic contents, and the buffers that view them.
//!
//! A buffer is an allocation and a *path* of windows and reshapes. A read follows the path down from the contents of
//! the allocation, and a write follows it back up. A `memref.view` of an arena is an allocation of its own, a *slot*,
//! whose contents become undefined when another slot writes to its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use tenbuf_ir::Op;

use crate::term::{Head, Level, List, ONE, Term, Terms, Window};

pub(crate) type AllocationId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Heap,
    Stack,
    /// An argument or a mutable global.
    Foreign,
    /// A constant, or an argument that must stay as it is.
    ReadOnly,
}

pub(crate) struct Allocation {
    pub(crate) storage: Storage,
    pub(crate) made_by: Op,
    /// For a slot, its arena and its bytes there.
    pub(crate) slot: Option<(AllocationId, Range<i64>)>,
    /// For a slot of an arena of unknown size: where it starts, and its bytes. Its `slot` is then all of the arena.
    pub(crate) floats: Option<[Term; 2]>,
    /// For a stand-in, the allocations of which it is one.
    pub(crate) stands_for: Vec<AllocationId>,
    /// Whether its contents are in slots or stand-ins, and its own mean nothing.
    pub(crate) is_hidden: bool,
    pub(crate) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) contents: Term,
    /// The last op that changed the contents, and what they were before.
    pub(crate) replaced: Option<(Op, Term)>,
    pub(crate) freed_by: Option<Op>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Window(Window),
    Reshape(List),
}

impl Step {
    pub(crate) fn depends_on(&self, terms: &Terms, level: Level) -> bool {
        match self {
            Step::Window(window) => window.terms().any(|term| terms.depends_on(term, level)),
            Step::Reshape(shape) => shape.iter().any(|&size| terms.depends_on(size, level)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub(crate) allocation: AllocationId,
    /// None for a base buffer, which only names its allocation.
    pub(crate) path: Option<Vec<Step>>,
    pub(crate) shape: List,
    /// The descriptor that the program holds, which its types must not contradict.
    pub(crate) offset: Term,
    pub(crate) strides: List,
}

impl Buffer {
    pub(crate) fn steps(&self) -> &[Step] {
        self.path.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    Write,
}

#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) kind: AccessKind,
    pub(crate) op: Op,
    pub(crate) buffer: Rc<Buffer>,
    /// The allocation, just before.
    pub(crate) state: State,
}

/// A moment that memory can go back to.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) allocations: usize,
    journal: usize,
    pub(crate) accesses: usize,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) allocations: Vec<Allocation>,
    /// Each state that was replaced, in order.
    journal: Vec<(AllocationId, State)>,
    pub(crate) accesses: Vec<Access>,
    /// The slots with defined contents, by their arena and first byte. They never overlap.
    residents: BTreeMap<(AllocationId, i64), AllocationId>,
    /// The same for arenas of unknown size, by the arena and the slot.
    floating: BTreeSet<(AllocationId, AllocationId)>,
}

/// The part of `contents` that `path` leads to.
pub(crate) fn follow(terms: &mut Terms, contents: Term, path: &[Step]) -> Term {
    simplified(terms, path).iter().fold(contents, |array, step| match step {
        Step::Window(window) => terms.slice(array, window),
        Step::Reshape(shape) => terms.reshape(array, shape),
    })
}

/// `contents` with `part` at the end of `path`.
pub(crate) fn replace(terms: &mut Terms, contents: Term, path: &[Step], part: Term) -> Term {
    let path = simplified(terms, path);
    let mut outer = vec![contents];
    for step in path.chunks(1).take(path.len().saturating_sub(1)) {
        outer.push(follow(terms, outer[outer.len() - 1], step));
    }
    path.iter().zip(outer).rev().fold(part, |part, (step, array)| match step {
        Step::Window(window) => terms.update(array, window, part),
        Step::Reshape(_) => terms.reshape(part, &terms.shape(array)),
    })
}

/// `path` with each run of windows, and each run of reshapes, as one.
fn simplified(terms: &mut Terms, path: &[Step]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for step in path {
        match (steps.last_mut(), step) {
            (Some(Step::Window(outer)), Step::Window(inner)) => *outer = terms.compose(outer, inner),
            (Some(last @ Step::Reshape(_)), Step::Reshape(_)) => *last = step.clone(),
            _ => steps.push(step.clone()),
        }
    }
    steps
}

impl Memory {
    pub(crate) fn allocate(&mut self, storage: Storage, made_by: Op, contents: Term) -> AllocationId {
        let state = State { contents, replaced: None, freed_by: None };
        self.allocations.push(Allocation {
            storage,
            made_by,
            slot: None,
            floats: None,
            stands_for: Vec::new(),
            is_hidden: false,
            state,
        });
        self.allocations.len() - 1
    }

    /// The allocation that holds the bytes of `id`: its arena, or itself.
    pub(crate) fn root(&self, id: AllocationId) -> AllocationId {
        self.allocations[id].slot.as_ref().map_or(id, |&(arena, _)| arena)
    }

    pub(crate) fn state(&self, id: AllocationId) -> State {
        self.allocations[id].state
    }

    pub(crate) fn free(&mut self, id: AllocationId, op: Op) {
        self.journal.push((id, self.state(id)));
        self.allocations[id].state.freed_by = Some(op);
    }

    /// Gives `id` new `contents`, which spoils the slots that it overlaps.
    pub(crate) fn set(&mut self, terms: &mut Terms, id: AllocationId, contents: Term, op: Op) {
        if let Some((arena, bytes)) = self.allocations[id].slot.clone() {
            let earlier = self.residents.range((arena, i64::MIN)..(arena, bytes.end)).rev().map(|(_, &other)| other);
            let mut overlapping: Vec<_> = earlier.take_while(|&other| self.do_overlap(id, other)).collect();
            // While it has contents, no slot that it overlaps has any.
            if !self.floating.contains(&(arena, id)) {
                let residents = self.floating.range((arena, 0)..(arena + 1, 0)).map(|&(_, other)| other);
                overlapping.extend(residents.filter(|&other| !self.float_apart(terms, id, other)));
            }
            for other in overlapping.into_iter().filter(|&other| other != id) {
                let undefined = terms.undefined(&terms.shape(self.state(other).contents));
                self.record(terms, other, undefined, op);
            }
        }
        self.record(terms, id, contents, op);
    }

    fn record(&mut self, terms: &Terms, id: AllocationId, contents: Term, op: Op) {
        let old = self.state(id);
        if old.contents != contents {
            self.journal.push((id, old));
            self.put(terms, id, State { contents, replaced: Some((op, old.contents)), ..old });
        }
    }

    fn put(&mut self, terms: &Terms, id: AllocationId, state: State) {
        self.allocations[id].state = state;
        let Some((arena, bytes)) = self.allocations[id].slot.clone().filter(|(_, bytes)| !bytes.is_empty()) else {
            return;
        };
        let has_contents = terms.head(state.contents) != Head::Undefined;
        if self.allocations[id].floats.is_some() {
            _ = if has_contents { self.floating.insert((arena, id)) } else { self.floating.remove(&(arena, id)) };
        } else if has_contents {
            self.residents.insert((arena, bytes.start), id);
        } else if self.residents.get(&(arena, bytes.start)) == Some(&id) {
            self.residents.remove(&(arena, bytes.start));
        }
    }

    /// Whether two allocations may have a byte in common.
    pub(crate) fn do_overlap(&self, a: AllocationId, b: AllocationId) -> bool {
        match (&self.allocations[a].slot, &self.allocations[b].slot) {
            (Some((a_arena, a)), Some((b_arena, b))) => a_arena == b_arena && a.start < b.end && b.start < a.end,
            _ => self.root(a) == self.root(b),
        }
    }

    /// Whether two slots of one arena of unknown size surely have no byte in common.
    fn float_apart(&self, terms: &mut Terms, a: AllocationId, b: AllocationId) -> bool {
        let (Some(first), Some(second)) = (self.allocations[a].floats, self.allocations[b].floats) else {
            return false;
        };
        self.root(a) == self.root(b) && (terms.lies_below(first, second[0]) || terms.lies_below(second, first[0]))
    }

    /// Whether two buffers surely have no element in common.
    pub(crate) fn are_disjoint(&self, terms: &mut Terms, a: &Buffer, b: &Buffer) -> bool {
        if a.allocation != b.allocation {
            return !self.do_overlap(a.allocation, b.allocation) || self.float_apart(terms, a.allocation, b.allocation);
        }
        let shared = a.steps().iter().zip(b.steps()).take_while(|(a, b)| a == b).count();
        let [a_rest, b_rest] = [a, b].map(|it| simplified(terms, &it.steps()[shared..]));
        if let (Some(Step::Window(a)), Some(Step::Window(b))) = (a_rest.first(), b_rest.first())
            && terms.are_disjoint(a, b)
        {
            return true;
        }
        let mut is_below = |low: &Buffer, high: &Buffer| {
            let are_rising = low.strides.iter().chain(&high.strides).all(|&stride| terms.is_not_negative(stride));
            let last: List = low.shape.iter().map(|&size| terms.sub(size, ONE)).collect();
            let last = terms.dot(low.offset, &last, &low.strides);
            are_rising && terms.is_less(last, high.offset)
        };
        is_below(a, b) || is_below(b, a)
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { allocations: self.allocations.len(), journal: self.journal.len(), accesses: self.accesses.len() }
    }

    /// The allocations from before `mark` whose state has changed since, each with the state that it had then.
    pub(crate) fn changes(&self, mark: Mark) -> BTreeMap<AllocationId, State> {
        self.journal[mark.journal..].iter().rev().filter(|&&(id, _)| id < mark.allocations).copied().collect()
    }

    /// Puts back the states of the allocations from before `mark`. Later ones stay, freed or not, with no contents.
    pub(crate) fn undo(&mut self, terms: &Terms, mark: Mark) {
        for (id, mut state) in self.journal.split_off(mark.journal).into_iter().rev() {
            if id >= mark.allocations {
                state.freed_by = self.state(id).freed_by;
            }
            self.put(terms, id, state);
        }
    }

    /// Forgets all that has happened since `mark`.
    pub(crate) fn discard(&mut self, terms: &Terms, mark: Mark) {
        self.undo(terms, mark);
        self.allocations.truncate(mark.allocations);
        self.accesses.truncate(mark.accesses);
    }
}
