//! Ownership-based deallocation that writes its final form at once. The pipeline uses it.
//!
//! Each block frees, at its end, the buffers that it owns and does not hand on. Only roots (see [`super::origins`]) are
//! tracked, so views and in-place loops cost nothing.
//!
//! **Invariants:** what an op's result owns was allocated while that op ran, so owners from different ops are different
//! allocations. A buffer that enters a block is *settled*: its flag is set whenever the region owns its allocation,
//! through whichever value. Addresses are compared only where these two leave doubt.
//!
//! **Cost:** linear in the function and in its block liveness. A group that would need too many comparisons becomes
//! one `bufferization.dealloc`, which does them in a loop.

use hashbrown::HashMap;
use tenbuf_dialect_arith::Predicate;
use tenbuf_dialect_bufferization as bufferization;
use tenbuf_dialect_cf as cf;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Block, Builder, InsertPoint, Ir, Op, Region, Result, Value, with_stack};

use super::boundary::{self, Passage};
use super::flag::{Flag, base, buffers, free_if};
use super::liveness::Liveness;
use super::origins::{Kind, Kinds, Node, Origins, inner_regions, reachable_blocks};

/// How many comparisons per buffer are written out before a loop does them.
const COMPARISONS_PER_BUFFER: usize = 8;

/// A root that is in scope at the end of a block.
#[derive(Clone, Copy)]
struct Held {
    node: Node,
    owned: Flag,
    /// Which op of the block defines it, counting from one; zero if it entered the block.
    birth: usize,
}

/// The terminators that leave the regions of one op: the buffers that each hands on, and then their flags.
type Exits = HashMap<Op, (Vec<Value>, Vec<Flag>)>;

struct Rewriter<'a> {
    origins: &'a Origins,
    body: Region,
    /// The flag with which each root enters a block.
    settled: HashMap<Node, Flag>,
}

/// Frees the buffers of `function`, which returns ownership flags if it is `flagged`.
pub(super) fn deallocate(ir: &mut Ir, function: Function, origins: &Origins, flagged: bool) -> Result<()> {
    let mut rewriter = Rewriter { origins, body: function.body(ir), settled: HashMap::new() };
    let passage = Passage::returning(ir, function);
    for (end, flags) in rewriter.regions(ir, &[function.body(ir)], passage)? {
        if flagged {
            boundary::append_flags(ir, end, &flags);
            continue;
        }
        let slots: Vec<_> = end.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_memref()).collect();
        for (slot, owned) in slots.into_iter().zip(flags) {
            let buffer = slot.get(ir);
            let returned = boundary::owned_or_copy(&mut Builder::before(ir, end), buffer, owned)?;
            ir.set_operand(slot, returned);
        }
    }
    Ok(())
}

impl Rewriter<'_> {
    /// Rewrites `regions`, and returns the flags of what each exit of `passage` hands on.
    fn regions(&mut self, ir: &mut Ir, regions: &[Region], passage: Passage) -> Result<Vec<(Op, Vec<Flag>)>> {
        let order: Vec<Op> = passage.exits.iter().map(|&(end, _)| end).collect();
        let unowned = |(end, passed): (Op, Vec<Value>)| (end, (passed.clone(), vec![Flag::False; passed.len()]));
        let mut exits: Exits = passage.exits.into_iter().map(unowned).collect();
        for &region in regions {
            with_stack(|| self.region(ir, region, &mut exits))?;
        }
        Ok(order.into_iter().filter_map(|end| Some((end, exits.remove(&end)?.1))).collect())
    }

    fn region(&mut self, ir: &mut Ir, region: Region, exits: &mut Exits) -> Result<()> {
        let origins = self.origins;
        let owning_root = |node| Some(origins.root(node)).filter(|&root| origins.kinds(root).meets(Kinds::OWNED));
        let liveness =
            Liveness::new(ir, origins, region, owning_root, |node| self.is_new(node) && origins.is_alone(node));
        let blocks = reachable_blocks(ir, region);
        for &block in blocks.iter().skip(1) {
            for argument in buffers(ir, block.arguments(ir)) {
                let Some(node) = self.tracked(argument) else { continue };
                let owned = match self.is_surely_owned(node, region) {
                    true => Flag::True,
                    false => boundary::add_argument_flag(ir, block, argument),
                };
                self.settled.insert(node, owned);
            }
        }
        for block in blocks {
            let held = self.block(ir, block, &liveness)?;
            match block.last(ir) {
                Some(branch) if !branch.successors(ir).is_empty() => self.branch(ir, branch, region, &held, &liveness),
                end => self.leave(ir, block, end.and_then(|end| exits.get_mut(&end)), region, &held)?,
            }
        }
        boundary::pad_branches(ir, region);
        Ok(())
    }

    /// The node of `value`, if it is a root that may be an allocation of this function.
    fn tracked(&self, value: Value) -> Option<Node> {
        let origins = self.origins;
        origins.node(value).filter(|&node| origins.root(node) == node && origins.kinds(node).meets(Kinds::OWNED))
    }

    fn is_surely_owned(&self, node: Node, region: Region) -> bool {
        region == self.body && self.origins.kinds(node).within(Kinds::SURELY_OWNED)
    }

    /// Rewrites the ops of `block`, and returns its roots in rising order.
    fn block(&mut self, ir: &mut Ir, block: Block, liveness: &Liveness) -> Result<Vec<Held>> {
        let arguments = block.arguments(ir).iter().filter_map(|&argument| self.tracked(argument));
        let entering = liveness.live_in(block).iter().copied().chain(arguments);
        let enter = |node| Held { node, owned: self.settled.get(&node).copied().unwrap_or_default(), birth: 0 };
        let mut held: Vec<Held> = entering.map(enter).collect();
        let (mut next, mut birth) = (block.first(ir), 0);
        while let Some(op) = next {
            (next, birth) = (op.next(ir), birth + 1);
            let results = buffers(ir, op.results(ir));
            let kind = results.first().and_then(|&first| self.origins.node(first)).map(|node| self.origins.kind(node));
            let flags = match kind {
                _ if !inner_regions(ir, op).is_empty() => self.nested(ir, op, results.len())?,
                Some(Kind::FlaggedCall) => boundary::add_result_flags(ir, op, results.len()),
                _ => Vec::new(),
            };
            for (index, &result) in results.iter().enumerate() {
                let Some(node) = self.tracked(result) else { continue };
                let owned = if self.is_new(node) { Flag::True } else { flags.get(index).copied().unwrap_or_default() };
                held.extend((!liveness.skips(node)).then_some(Held { node, owned, birth }));
            }
        }
        if !liveness.arriving(block).is_empty() {
            held.extend(liveness.arriving(block).iter().map(|&node| Held { node, owned: Flag::True, birth: 0 }));
            held.sort_by_key(|it| it.node);
        }
        Ok(held)
    }

    fn is_new(&self, node: Node) -> bool {
        matches!(self.origins.kind(node), Kind::Heap | Kind::Call)
    }

    /// Rewrites the regions of `op`, and returns the flags of its `results` buffers.
    fn nested(&mut self, ir: &mut Ir, op: Op, results: usize) -> Result<Vec<Flag>> {
        let (passage, regions) = (Passage::of(ir, op), op.regions(ir).to_vec());
        let is_carried = !passage.arguments.is_empty();
        let is_flagged =
            is_carried && passage.arguments.iter().chain(op.results(ir)).any(|&it| self.tracked(it).is_some());
        if is_flagged {
            for (argument, flag) in passage.flag_arguments(ir, op) {
                self.settled.extend(self.tracked(argument).map(|node| (node, flag)));
            }
        }
        let exits = self.regions(ir, &regions, passage)?;
        if is_flagged {
            exits.iter().for_each(|(end, flags)| boundary::append_flags(ir, *end, flags));
            return Ok(boundary::add_result_flags(ir, op, results));
        }
        let Some((_, first)) = exits.first().filter(|_| !is_carried) else { return Ok(Vec::new()) };
        let mut flags = first.clone();
        let varies = |&index: &usize| {
            matches!(flags[index], Flag::Dynamic(_)) || exits.iter().any(|(_, other)| other[index] != flags[index])
        };
        let varying: Vec<usize> = (0..flags.len()).filter(varies).collect();
        for (end, passed) in &exits {
            boundary::append_flags(ir, *end, &varying.iter().map(|&index| passed[index]).collect::<Vec<_>>());
        }
        for (&index, flag) in varying.iter().zip(boundary::add_result_flags(ir, op, varying.len())) {
            flags[index] = flag;
        }
        Ok(flags)
    }

    /// The place in `held` of the root of `buffer`.
    fn place(&self, held: &[Held], buffer: Value) -> Option<usize> {
        held.binary_search_by_key(&self.origins.root_of(buffer)?, |it| it.node).ok()
    }

    /// Ends a block that leaves its region.
    fn leave(
        &self,
        ir: &mut Ir,
        block: Block,
        exit: Option<&mut (Vec<Value>, Vec<Flag>)>,
        region: Region,
        held: &[Held],
    ) -> Result<()> {
        if held.is_empty() {
            return Ok(());
        }
        let b = &mut boundary::before_end(ir, block);
        let mut kept = vec![false; held.len()];
        if let Some((passed, flags)) = exit {
            passed.iter().filter_map(|&buffer| self.place(held, buffer)).for_each(|place| kept[place] = true);
            let settled = self.settle(b, region, held, &kept);
            for (flag, &buffer) in flags.iter_mut().zip(&*passed) {
                *flag = self.place(held, buffer).map_or(Flag::False, |place| settled[place]);
            }
        } else if let InsertPoint::Before(end) = b.at
            && held.iter().any(|it| it.owned != Flag::False)
            && end.operands(b).iter().any(|&operand| self.place(held, operand).is_some())
        {
            return Err(boundary::untraceable(b, end));
        }
        self.free(b, held, &kept);
        Ok(())
    }

    /// Ends a block in a branch. What dies on one of several edges is freed on that edge.
    fn branch(&mut self, ir: &mut Ir, branch: Op, region: Region, held: &[Held], liveness: &Liveness) {
        let (mut passed, successors) = (boundary::passed_values(ir, branch), branch.successors(ir).to_vec());
        let (mut kept_on_edges, mut kept_anywhere) = (Vec::new(), vec![false; held.len()]);
        for (&successor, values) in successors.iter().zip(&passed) {
            let mut live = liveness.live_in(successor).iter().peekable();
            let mut kept: Vec<bool> = held.iter().map(|it| live.next_if_eq(&&it.node).is_some()).collect();
            let taken = values.iter().zip(successor.arguments(ir)).filter(|&(_, &to)| self.tracked(to).is_some());
            taken.filter_map(|(&value, _)| self.place(held, value)).for_each(|place| kept[place] = true);
            kept_anywhere.iter_mut().zip(&kept).for_each(|(anywhere, here)| *anywhere |= here);
            kept_on_edges.push(kept);
        }
        let b = &mut Builder::before(ir, branch);
        let settled = self.settle(b, region, held, &kept_anywhere);
        self.settled
            .extend(held.iter().zip(&settled).filter(|(it, _)| it.birth > 0).map(|(it, &flag)| (it.node, flag)));
        for (index, (&successor, kept)) in successors.iter().zip(&kept_on_edges).enumerate() {
            let values = &mut passed[index];
            for position in 0..values.len() {
                if self.tracked(successor.argument(b, position)).is_some_and(|to| !self.is_surely_owned(to, region)) {
                    let owned = self.place(held, values[position]).map_or(Flag::False, |place| settled[place]);
                    values.push(owned.value(b));
                }
            }
            if held.iter().zip(kept).all(|(it, &kept)| kept || it.owned == Flag::False) {
                continue;
            }
            let at = if successors.len() == 1 {
                b.at
            } else if liveness.has_one_way_in(successor) {
                InsertPoint::start(b, successor)
            } else {
                let (detour, from) = (b.new_block(), b.at.block(b));
                b.move_block_after(detour, from);
                b.set_successor(branch, index, detour);
                cf::Br::draft(&std::mem::take(values), successor).build(&mut b.inside(detour));
                InsertPoint::start(b, detour)
            };
            self.free(&mut b.moved(at), held, kept);
        }
        boundary::set_passed_values(b, branch, &passed);
    }

    /// The places of the owners and of the `kept` in `held`, split into runs that cannot alias each other.
    fn groups(&self, held: &[Held], kept: &[bool]) -> Vec<(Node, usize)> {
        let places = (0..held.len()).filter(|&place| kept[place] || held[place].owned != Flag::False);
        let is_unknown = |place: usize| self.origins.kinds(held[place].node).has(Kind::Unknown);
        let as_one = places.clone().any(|place| is_unknown(place) && (kept[place] || held[place].birth == 0));
        // Each group goes by its first place, so that buffers are freed in the order of their allocation.
        let mut firsts = HashMap::new();
        let mut first = |place: usize| *firsts.entry(self.origins.group(held[place].node)).or_insert(place);
        let mut groups: Vec<_> = places.map(|place| (if as_one { 0 } else { first(place) }, place)).collect();
        groups.sort();
        groups
    }

    /// Whether `other` may be the allocation that `owner` owns.
    fn may_alias(&self, ir: &Ir, owner: Held, other: Held) -> bool {
        if self.is_new(owner.node) && self.is_new(other.node) {
            let [first, second] = [owner, other].map(|it| self.origins.value(it.node).defining_op(ir));
            return first == second;
        }
        owner.birth == other.birth || other.birth > owner.birth && other.owned != Flag::True
    }

    fn compare(&self, b: &mut Builder, predicate: Predicate, left: Held, right: Held) -> Flag {
        Flag::compare(b, predicate, self.origins.value(left.node), self.origins.value(right.node))
    }

    /// For each of the `kept`, whether the region owns its allocation.
    fn settle(&self, b: &mut Builder, region: Region, held: &[Held], kept: &[bool]) -> Vec<Flag> {
        let settle = |it: &Held| if self.is_surely_owned(it.node, region) { Flag::True } else { it.owned };
        let mut flags: Vec<Flag> = held.iter().map(settle).collect();
        let is_open: Vec<bool> =
            (0..held.len()).map(|at| kept[at] && held[at].birth > 0 && flags[at] != Flag::True).collect();
        if !is_open.contains(&true) {
            return flags;
        }
        for group in self.groups(held, &is_open).chunk_by(|left, right| left.0 == right.0) {
            let places = group.iter().map(|&(_, place)| place);
            let open: Vec<usize> = places.clone().filter(|&place| is_open[place]).collect();
            let owners: Vec<Held> = places.map(|place| held[place]).filter(|it| it.owned != Flag::False).collect();
            if open.len() * owners.len() > COMPARISONS_PER_BUFFER * group.len() {
                let all: Vec<Held> = open.iter().map(|&place| held[place]).chain(owners.iter().copied()).collect();
                let query = self.dealloc(b, &owners, &all);
                open.iter().zip(query.results(b)).for_each(|(&place, &flag)| flags[place] = Flag::Dynamic(flag));
                continue;
            }
            for place in open {
                for &owner in owners.iter().filter(|owner| owner.birth < held[place].birth) {
                    let taken = self.compare(b, Predicate::Eq, owner, held[place]).and(b, owner.owned);
                    flags[place] = flags[place].or(b, taken);
                }
            }
        }
        flags
    }

    /// Frees each allocation that `held` owns, once, unless it is under one of the `kept`.
    fn free(&self, b: &mut Builder, held: &[Held], kept: &[bool]) {
        for group in self.groups(held, kept).chunk_by(|left, right| left.0 == right.0) {
            let members = |wanted: bool| group.iter().filter(move |it| kept[it.1] == wanted).map(|it| held[it.1]);
            let (staying, dying): (Vec<Held>, Vec<Held>) = (members(true).collect(), members(false).collect());
            let litters = || dying.chunk_by(|left, right| left.birth == right.birth);
            let pairs = dying.len() * staying.len() + litters().map(|it| it.len() * (it.len() - 1) / 2).sum::<usize>();
            if pairs > COMPARISONS_PER_BUFFER * group.len() {
                self.dealloc(b, &dying, &staying);
                continue;
            }
            for litter in litters() {
                for (index, &owner) in litter.iter().enumerate() {
                    let mut condition = owner.owned;
                    // Buffers of one birth that share an allocation have the same flag, so the first frees it.
                    for &other in staying.iter().chain(&litter[..index]) {
                        if self.may_alias(b, owner, other) {
                            condition = self.compare(b, Predicate::Ne, owner, other).and(b, condition);
                        }
                    }
                    let buffer = base(b, self.origins.value(owner.node));
                    free_if(b, condition, buffer);
                }
            }
        }
    }

    fn dealloc(&self, b: &mut Builder, owners: &[Held], retained: &[Held]) -> Op {
        let memrefs: Vec<Value> = owners.iter().map(|it| base(b, self.origins.value(it.node))).collect();
        let conditions: Vec<Value> = owners.iter().map(|it| it.owned.value(b)).collect();
        let retained: Vec<Value> = retained.iter().map(|it| self.origins.value(it.node)).collect();
        bufferization::dealloc(b, &memrefs, &conditions, &retained).0
    }
}
