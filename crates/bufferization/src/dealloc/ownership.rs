//! Ownership-based deallocation in the form that MLIR gives it, for those who run the passes one by one.
//!
//! Every buffer that passes into a block or out of a region gets an `i1`. Every block ends in a `bufferization.dealloc`
//! of all that it may own, which retains all that lives on; simplifying that is the business of the next pass.
//!
//! **Invariant:** the flag with which a buffer leaves its defining block holds for the rest of its life, and dominates
//! all its uses. So loops of branches need nothing more.
//!
//! **Cost:** linear in the output, which lists each live buffer once for each edge.

use hashbrown::HashMap;
use tenbuf_buffers::{Kind, Kinds, Origins, inner_regions, reachable_blocks};
use tenbuf_dialect_bufferization as bufferization;
use tenbuf_dialect_cf as cf;
use tenbuf_ir::interfaces::{Deallocation, Function};
use tenbuf_ir::{Block, Builder, InsertPoint, Ir, Op, Region, Result, Value, with_stack};

use super::boundary::{self, Exit, Passage};
use super::flag::{Flag, base, buffers};
use super::liveness::Liveness;

/// The buffers that a block may have to free, each with its flag.
type Owners = Vec<(Value, Flag)>;

struct Rewriter<'a> {
    origins: &'a Origins,
    /// The function, if it must own whatever it returns.
    owns_results: Option<Op>,
    /// The flag of each buffer within its own region.
    flags: HashMap<Value, Flag>,
    /// What each terminator that is still to be rewritten hands on.
    exits: HashMap<Op, Vec<Value>>,
}

/// Frees the buffers of `function`, which returns ownership flags if it is `flagged`.
pub(super) fn deallocate(ir: &mut Ir, function: Function, origins: &Origins, flagged: bool) -> Result<()> {
    let owns_results = (!flagged).then_some(function.0);
    let mut rewriter = Rewriter { origins, owns_results, flags: HashMap::new(), exits: HashMap::new() };
    let passage = Passage::returning(ir, function);
    rewriter.regions(ir, function.0, passage)
}

impl Rewriter<'_> {
    fn regions(&mut self, ir: &mut Ir, op: Op, passage: Passage) -> Result<()> {
        self.exits.extend(passage.exits.iter().map(|exit| (exit.terminator, exit.buffers.clone())));
        for region in op.regions(ir).to_vec() {
            with_stack(|| self.region(ir, region))?;
        }
        // An exit that is never reached must still fit the results that the op has gained.
        for Exit { terminator: end, .. } in passage.exits {
            if let Some(unreached) = self.exits.remove(&end).filter(|_| self.owns_results != Some(op)) {
                boundary::append_flags(ir, end, &vec![Flag::False; unreached.len()]);
            }
        }
        Ok(())
    }

    fn region(&mut self, ir: &mut Ir, region: Region) -> Result<()> {
        let liveness = Liveness::new(ir, self.origins, region, Some, |_| false);
        let blocks = reachable_blocks(ir, region);
        for &block in blocks.iter().skip(1) {
            for argument in buffers(ir, block.arguments(ir)) {
                self.flags.insert(argument, boundary::add_argument_flag(ir, block, argument));
            }
        }
        for block in blocks {
            let entering = self.live_in(ir, &liveness, block).into_iter().chain(buffers(ir, block.arguments(ir)));
            let mut owners: Owners = entering.map(|buffer| (buffer, self.flag(ir, buffer, region))).collect();
            for op in block.ops(ir).collect::<Vec<_>>() {
                self.op(ir, op, region, &mut owners)?;
            }
            match block.last(ir) {
                Some(branch) if !branch.successors(ir).is_empty() => self.branch(ir, branch, &owners, &liveness),
                _ => self.leave(ir, block, region, owners)?,
            }
        }
        boundary::pad_branches(ir, region);
        Ok(())
    }

    /// The live buffers, block arguments first.
    fn live_in(&self, ir: &Ir, liveness: &Liveness, block: Block) -> Vec<Value> {
        let mut live: Vec<Value> = liveness.live_in(block).iter().map(|&node| self.origins.value(node)).collect();
        live.sort_by_key(|value| if value.is_argument(ir) { value.position(ir) } else { usize::MAX });
        live
    }

    fn flag(&self, ir: &Ir, buffer: Value, region: Region) -> Flag {
        let is_local = buffer.block(ir).and_then(|block| block.region(ir)) == Some(region);
        self.flags.get(&buffer).copied().filter(|_| is_local).unwrap_or_default()
    }

    fn op(&mut self, ir: &mut Ir, op: Op, region: Region, owners: &mut Owners) -> Result<()> {
        let results = buffers(ir, op.results(ir));
        let kind = |result| self.origins.buffer(result).map(|node| self.origins.kind(node));
        let mut has_flags = results.first().and_then(|&first| kind(first)) == Some(Kind::FlaggedCall);
        if !inner_regions(ir, op).is_empty() {
            let passage = Passage::of(ir, op);
            has_flags = !passage.exits.is_empty();
            self.flags.extend(passage.flag_arguments(ir, op));
            self.regions(ir, op, passage)?;
        }
        let mut added = boundary::add_result_flags(ir, op, if has_flags { results.len() } else { 0 }).into_iter();
        for result in results {
            let is_new =
                matches!(self.origins.buffer(result).map(|it| self.origins.kind(it)), Some(Kind::Heap | Kind::Call));
            let own = added.next().or(is_new.then_some(Flag::True));
            owners.extend(own.map(|flag| (result, flag)));
            let flag = own.unwrap_or_else(|| self.inherited(ir, result, region));
            self.flags.insert(result, flag);
        }
        Ok(())
    }

    /// The flag of a result that is one of the op's operands, or a view of one.
    fn inherited(&self, ir: &mut Ir, result: Value, region: Region) -> Flag {
        let op = result.owner(ir);
        match op.model::<dyn Deallocation>(ir).and_then(|model| model.choice(ir, op)) {
            Some([condition, first, second]) => {
                let [first, second] = [first, second].map(|buffer| self.flag(ir, buffer, region));
                Flag::select(&mut Builder::after(ir, op), condition, first, second)
            }
            None => result.view_source(ir).map_or(Flag::False, |source| self.flag(ir, source, region)),
        }
    }

    /// Ends a block that leaves its region.
    fn leave(&mut self, ir: &mut Ir, block: Block, region: Region, mut owners: Owners) -> Result<()> {
        let b = &mut boundary::before_end(ir, block);
        let end = if let InsertPoint::Before(end) = b.at { Some(end) } else { None };
        let Some((end, passed)) = end.and_then(|end| self.exits.remove_entry(&end)) else {
            let may_own = |&value: &Value| {
                self.origins.buffer(value).is_some_and(|it| self.origins.kinds(it).meets(Kinds::OWNED))
            };
            if let Some(end) = end.filter(|end| owns_any(&owners) && end.operands(b).iter().any(may_own)) {
                return Err(boundary::untraceable(b, end));
            }
            dealloc(b, &owners, Flag::True, &[]);
            return Ok(());
        };
        if region.parent(b) != self.owns_results {
            let flags = dealloc(b, &owners, Flag::True, &passed);
            boundary::append_flags(b, end, &flags);
            return Ok(());
        }
        for slot in end.slots(b).filter(|slot| slot.get(b).ty(b).is_buffer_like()).collect::<Vec<_>>() {
            let (buffer, owned) = (slot.get(b), self.flag(b, slot.get(b), region));
            let returned = boundary::owned_or_copy(b, buffer, owned)?;
            owners.extend((returned != buffer).then_some((returned, Flag::True)));
            b.set_operand(slot, returned);
        }
        let returned = buffers(b, end.operands(b));
        dealloc(b, &owners, Flag::True, &returned);
        Ok(())
    }

    /// Ends a block in a branch, with one dealloc for each edge.
    fn branch(&mut self, ir: &mut Ir, branch: Op, owners: &Owners, liveness: &Liveness) {
        let mut passed = boundary::passed_values(ir, branch);
        let successors = branch.successors(ir).to_vec();
        let condition = branch.model::<dyn Deallocation>(ir).and_then(|model| model.branch_condition(ir, branch));
        let b = &mut Builder::before(ir, branch);
        let block = b.at.block(b);
        // The flags with which the buffers that this block defines leave it.
        let mut leaving: HashMap<Value, Flag> = HashMap::new();
        // Without a condition for each edge, the frees go in new blocks on the edges. The flags must dominate all later
        // blocks, so they are found before the branch.
        let needs_detours = successors.len() > 1 && condition.is_none();
        if needs_detours {
            let mut live: Vec<Value> = successors.iter().flat_map(|&to| self.live_in(b, liveness, to)).collect();
            live.retain(|value| value.block(b) == Some(block));
            leaving.extend(ask_flags(b, owners, live));
        }
        for (edge, (&successor, values)) in successors.iter().zip(&mut passed).enumerate() {
            let handed = buffers(b, values);
            let live = self.live_in(b, liveness, successor);
            let retained = [&handed[..], &live].concat();
            if needs_detours && owns_any(owners) {
                let detour = b.new_block();
                b.move_block_after(detour, block);
                b.set_successor(branch, edge, detour);
                let b = &mut b.inside(detour);
                let flags = dealloc(b, owners, Flag::True, &retained);
                values.extend(flags[..handed.len()].iter().map(|flag| flag.value(b)));
                cf::Br::draft(&std::mem::take(values), successor).build(b);
                continue;
            }
            let takes_first = condition.filter(|_| owns_any(owners)).map_or(Flag::True, |it| Flag::of(b, it));
            let is_taken = if edge == 0 { takes_first } else { takes_first.not(b) };
            let flags = dealloc(b, owners, is_taken, &retained);
            let (handed_flags, live_flags) = flags.split_at(handed.len());
            values.extend(handed_flags.iter().map(|flag| flag.value(b)));
            for (&buffer, &flag) in live.iter().zip(live_flags) {
                if buffer.block(b) == Some(block) {
                    // A buffer that is live on both edges has the flag of the one that is taken.
                    let flag = match (leaving.get(&buffer), condition) {
                        (Some(&on_first), Some(condition)) => Flag::select(b, condition, on_first, flag),
                        _ => flag,
                    };
                    leaving.insert(buffer, flag);
                }
            }
        }
        self.flags.extend(leaving);
        boundary::set_passed_values(b, branch, &passed);
    }
}

/// The flag of each of `buffers`, from a dealloc that retains every owner and so frees nothing.
fn ask_flags(b: &mut Builder, owners: &Owners, buffers: Vec<Value>) -> Vec<(Value, Flag)> {
    if buffers.is_empty() {
        return Vec::new();
    }
    let retained: Vec<Value> = buffers.iter().copied().chain(owners.iter().map(|&(owner, _)| owner)).collect();
    buffers.into_iter().zip(dealloc(b, owners, Flag::True, &retained)).collect()
}

fn owns_any(owners: &Owners) -> bool {
    owners.iter().any(|&(_, flag)| flag != Flag::False)
}

/// Frees `owners` when `taken` holds, and returns the flags of `retained`.
fn dealloc(b: &mut Builder, owners: &Owners, taken: Flag, retained: &[Value]) -> Vec<Flag> {
    if !owns_any(owners) {
        return vec![Flag::False; retained.len()];
    }
    let memrefs: Vec<Value> = owners.iter().map(|&(buffer, _)| base(b, buffer)).collect();
    // As in MLIR, the `true` of an allocation leads its block.
    let (mut constants, start) = ([None; 2], InsertPoint::start(b, b.at.block(b)));
    let condition = |&(_, owned): &(Value, Flag)| match owned.and(b, taken) {
        Flag::Dynamic(value) => value,
        Flag::True => *constants[1].get_or_insert_with(|| Flag::True.value(&mut b.moved(start))),
        Flag::False => *constants[0].get_or_insert_with(|| Flag::False.value(b)),
    };
    let conditions: Vec<Value> = owners.iter().map(condition).collect();
    let op = bufferization::dealloc(b, &memrefs, &conditions, retained).0;
    op.results(b).iter().map(|&flag| Flag::Dynamic(flag)).collect()
}
