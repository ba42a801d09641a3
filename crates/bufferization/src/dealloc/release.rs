//! The end of a block under [direct deallocation](super::direct): which allocations die there, and who takes over the
//! others.
//!
//! Two facts keep most addresses from being compared:
//! - What a result owns was allocated while its op ran. So the owners that different ops define are different
//!   allocations, and an owner cannot be an older buffer's allocation.
//! - The flag of a buffer that enters a block is *complete*: it is set whenever the region owns the allocation, through
//!   whichever value. So buffers that enter together and share an allocation have the same flag.
//!
//! **Cost:** linear. A group that would need too many comparisons becomes one `bufferization.dealloc`, which does them
//! in a loop.

use hashbrown::HashMap;
use tenbuf_buffers::{Buffer, Kind, Origins};
use tenbuf_dialect_arith::Predicate;
use tenbuf_dialect_bufferization as bufferization;
use tenbuf_ir::{Budget, Builder, Ir, Op, Value};

use super::flag::{Flag, base, free_if};
use super::shifts::Shifts;
use crate::names::name;

/// How many comparisons per buffer are written out before a loop does them. The loop's lists cost about as much.
const COMPARISONS_PER_BUFFER: Budget = Budget::new("comparisons of addresses for one buffer", 8);

/// A root that is in scope at the end of a block.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub root: Buffer,
    pub owned: Flag,
    /// Which op of the block defines it, counting from one; [`ENTERED`] if none does.
    pub defined_by: usize,
}

/// The `defined_by` of an argument of the block, or of a buffer from an earlier block.
pub(super) const ENTERED: usize = 0;

/// The roots of one block, in rising order. Lists of `bool`s and of flags beside them go by the same indices.
pub(super) struct Holdings<'a> {
    pub origins: &'a Origins,
    pub shifts: &'a Shifts,
    pub held: Vec<Held>,
}

/// The index of a root that owns something or lives on, with that of the first of those that it may alias.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    group: usize,
    index: usize,
}

/// Whether `root` is an allocation that the op which defines it hands to the block.
pub(super) fn is_new(origins: &Origins, root: Buffer) -> bool {
    matches!(origins.kind(root), Kind::Heap | Kind::Call)
}

impl Holdings<'_> {
    /// The index of the root of `buffer`.
    pub fn index_of(&self, buffer: Value) -> Option<usize> {
        self.held.binary_search_by_key(&self.origins.root_of(buffer)?, |held| held.root).ok()
    }

    /// The flags of the roots, complete for those that are `kept`. `is_surely_owned` knows some without looking.
    pub fn complete_flags(
        &self,
        b: &mut Builder,
        kept: &[bool],
        is_surely_owned: impl Fn(Buffer) -> bool,
    ) -> Vec<Flag> {
        let held = &self.held;
        let mut flags: Vec<Flag> =
            held.iter().map(|it| if is_surely_owned(it.root) { Flag::True } else { it.owned }).collect();
        // A select, or the result of an op with regions, may be the allocation of an earlier owner.
        let is_incomplete =
            |index: usize| kept[index] && held[index].defined_by != ENTERED && flags[index] != Flag::True;
        let incomplete: Vec<bool> = (0..held.len()).map(is_incomplete).collect();
        if !incomplete.contains(&true) {
            return flags;
        }
        for group in self.members(&incomplete).chunk_by(|left, right| left.group == right.group) {
            let indices = || group.iter().map(|member| member.index);
            let heirs: Vec<usize> = indices().filter(|&index| incomplete[index]).collect();
            let owners: Vec<Held> = indices().map(|index| held[index]).filter(|it| it.owned != Flag::False).collect();
            if self.needs_loop(group, heirs.len() * owners.len()) {
                // With every owner retained the op frees nothing, and only answers.
                let retained: Vec<Held> =
                    heirs.iter().map(|&index| held[index]).chain(owners.iter().copied()).collect();
                let query = self.dealloc(b, &owners, &retained);
                for (&heir, &flag) in heirs.iter().zip(query.results(b)) {
                    flags[heir] = Flag::Dynamic(flag);
                }
                continue;
            }
            for heir in heirs {
                for &owner in owners.iter().filter(|owner| owner.defined_by < held[heir].defined_by) {
                    let inherits = self.compare(b, Predicate::Eq, owner, held[heir]).and(b, owner.owned);
                    flags[heir] = flags[heir].or(b, inherits);
                }
            }
        }
        flags
    }

    /// Frees each allocation that the roots own, once, unless it is under one that is `kept`.
    pub fn free(&self, b: &mut Builder, kept: &[bool]) {
        for group in self.members(kept).chunk_by(|left, right| left.group == right.group) {
            let those = |is_kept: bool| -> Vec<Held> {
                group.iter().filter(|it| kept[it.index] == is_kept).map(|it| self.held[it.index]).collect()
            };
            let staying = those(true);
            let dying = those(false);
            // Only siblings, which one op defines or which enter together, can own the same allocation.
            let families = || dying.chunk_by(|left, right| left.defined_by == right.defined_by);
            let sibling_pairs: usize = families().map(|family| family.len() * (family.len() - 1) / 2).sum();
            if self.needs_loop(group, dying.len() * staying.len() + sibling_pairs) {
                self.dealloc(b, &dying, &staying);
                continue;
            }
            for family in families() {
                for (index, &owner) in family.iter().enumerate() {
                    // Siblings that share an allocation have the same flag, so the first of them frees it.
                    self.free_unless_among(b, owner, staying.iter().chain(&family[..index]));
                }
            }
        }
    }

    fn free_unless_among<'h>(&self, b: &mut Builder, owner: Held, others: impl Iterator<Item = &'h Held>) {
        let mut condition = owner.owned;
        for &other in others {
            if self.may_alias(b, owner, other) {
                condition = self.compare(b, Predicate::Ne, owner, other).and(b, condition);
            }
        }
        let value = self.origins.value(owner.root);
        tracing::trace!(buffer = name(b, value), ?condition, "freed at the end of its block");
        let allocation = base(b, value);
        free_if(b, condition, allocation);
    }

    /// The roots that own something or are `kept`, in runs that cannot alias each other.
    fn members(&self, kept: &[bool]) -> Vec<Member> {
        let held = &self.held;
        let indices = (0..held.len()).filter(|&index| kept[index] || held[index].owned != Flag::False);
        // A buffer of unknown origin may be the allocation of any other. That matters if it lives on, or may have taken
        // over an ownership in an earlier block.
        let joins_all = |index: usize| {
            self.origins.kinds(held[index].root).has(Kind::Unknown)
                && (kept[index] || held[index].defined_by == ENTERED)
        };
        let is_one_group = indices.clone().any(joins_all);
        // Each group goes by its first index, so that buffers are freed in the order of their allocation.
        let mut firsts = HashMap::new();
        let mut first = |index: usize| *firsts.entry(self.origins.group(held[index].root)).or_insert(index);
        let member = |index| Member { group: if is_one_group { 0 } else { first(index) }, index };
        let mut members: Vec<Member> = indices.map(member).collect();
        members.sort();
        members
    }

    /// Whether so many `comparisons` are too many to write out for `group`.
    fn needs_loop(&self, group: &[Member], comparisons: usize) -> bool {
        // A `bufferization.dealloc` compares plain pointers, so it is of no use for a shifted view.
        let is_shifted = |member: &Member| self.shifts.has(self.origins.value(self.held[member.index].root));
        comparisons > COMPARISONS_PER_BUFFER.limit() * group.len() && !group.iter().any(is_shifted)
    }

    /// Whether `other` may be the allocation that `owner` owns.
    fn may_alias(&self, ir: &Ir, owner: Held, other: Held) -> bool {
        if is_new(self.origins, owner.root) && is_new(self.origins, other.root) {
            // Only a call can give one new allocation twice.
            let [first, second] = [owner, other].map(|it| self.origins.value(it.root).defining_op(ir));
            return first == second;
        }
        // A later result that surely owns its allocation has made it itself.
        let may_be_later_name = other.defined_by > owner.defined_by && other.owned != Flag::True;
        owner.defined_by == other.defined_by || may_be_later_name
    }

    fn compare(&self, b: &mut Builder, predicate: Predicate, left: Held, right: Held) -> Flag {
        Flag::compare(b, self.shifts, predicate, self.origins.value(left.root), self.origins.value(right.root))
    }

    fn dealloc(&self, b: &mut Builder, owners: &[Held], retained: &[Held]) -> Op {
        tracing::trace!(owners = owners.len(), retained = retained.len(), "addresses are compared in a loop");
        let memrefs: Vec<Value> = owners.iter().map(|it| base(b, self.origins.value(it.root))).collect();
        let conditions: Vec<Value> = owners.iter().map(|it| it.owned.value(b)).collect();
        let retained: Vec<Value> = retained.iter().map(|it| self.origins.value(it.root)).collect();
        bufferization::dealloc(b, &memrefs, &conditions, &retained).0
    }
}
