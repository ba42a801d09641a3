//! Ownership-based deallocation that writes its final form at once. The pipeline uses it.
//!
//! Each block frees, at its end, the allocations that it owns and does not hand on. This file follows ownership through
//! regions and branches, and adds a flag wherever it is known only at run time. [`release`](super::release) writes the
//! end of a block.
//!
//! Only *tracked* buffers take part: the [roots](Origins) that may be an allocation of this function. So views, and
//! loops that work in place, cost nothing.
//!
//! **Invariant:** at any time each live allocation of the function is owned by exactly one running region. A region owns
//! nothing from outside it, so the flags that enter an op are false.
//!
//! **Cost:** linear in the function and in its block liveness.

use hashbrown::HashMap;
use tenbuf_buffers::{Buffer, Kind, Kinds, Origins, inner_regions, reachable_blocks};
use tenbuf_dialect_cf as cf;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Block, Builder, InsertPoint, Ir, Op, Region, Result, Value, with_stack};

use super::boundary::{self, Exit, Passage};
use super::flag::{Flag, buffers};
use super::liveness::Liveness;
use super::release::{ENTERED, Held, Holdings, is_new};
use super::shifts::Shifts;

/// A terminator that leaves a region, and the flag of each buffer that it hands on.
struct FlaggedExit {
    exit: Exit,
    flags: Vec<Flag>,
}

/// The exits of the regions of one op.
struct Exits {
    all: Vec<FlaggedExit>,
    indices: HashMap<Op, usize>,
}

impl Exits {
    /// An exit owns nothing until its block is rewritten. One that is never reached stays so.
    fn new(exits: Vec<Exit>) -> Self {
        let indices = exits.iter().enumerate().map(|(index, exit)| (exit.terminator, index)).collect();
        let unowned = |exit: Exit| FlaggedExit { flags: vec![Flag::False; exit.buffers.len()], exit };
        Exits { all: exits.into_iter().map(unowned).collect(), indices }
    }

    fn get_mut(&mut self, terminator: Op) -> Option<&mut FlaggedExit> {
        self.all.get_mut(*self.indices.get(&terminator)?)
    }
}

struct Rewriter<'a> {
    origins: &'a Origins,
    shifts: &'a Shifts,
    body: Region,
    /// The complete flag with which each root enters a block.
    entry_flags: HashMap<Buffer, Flag>,
}

/// Frees the buffers of `function`, which returns ownership flags if it is `flagged`.
pub(super) fn deallocate(ir: &mut Ir, function: Function, origins: &Origins, flagged: bool) -> Result<()> {
    let shifts = Shifts::carry(ir, origins);
    let body = function.body(ir);
    let mut rewriter = Rewriter { origins, shifts: &shifts, body, entry_flags: HashMap::new() };
    let returns = Passage::returning(ir, function).exits;
    for FlaggedExit { exit, flags } in rewriter.rewrite_regions(ir, &[body], returns)? {
        if flagged {
            boundary::append_flags(ir, exit.terminator, &flags);
            continue;
        }
        // The caller owns every result, so one that is not ours to give is copied.
        let slots: Vec<_> = exit.terminator.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_buffer_like()).collect();
        for (slot, owned) in slots.into_iter().zip(flags) {
            let buffer = slot.get(ir);
            let returned = boundary::owned_or_copy(&mut Builder::before(ir, exit.terminator), buffer, owned)?;
            ir.set_operand(slot, returned);
        }
    }
    Ok(())
}

/// Regions, and the ops in their blocks.
impl<'a> Rewriter<'a> {
    /// The number of `value`, if it is a root that may be an allocation of this function.
    fn tracked(&self, value: Value) -> Option<Buffer> {
        let buffer = self.origins.buffer(value)?;
        (self.origins.root(buffer) == buffer && self.origins.kinds(buffer).meets(Kinds::OWNED)).then_some(buffer)
    }

    /// Whether `region` owns `root` on every path. An inner region may have been lent the same allocation.
    fn is_surely_owned(&self, root: Buffer, region: Region) -> bool {
        region == self.body && self.origins.kinds(root).within(Kinds::SURELY_OWNED)
    }

    fn rewrite_regions(&mut self, ir: &mut Ir, regions: &[Region], exits: Vec<Exit>) -> Result<Vec<FlaggedExit>> {
        let mut exits = Exits::new(exits);
        for &region in regions {
            with_stack(|| self.rewrite_region(ir, region, &mut exits))?;
        }
        Ok(exits.all)
    }

    fn rewrite_region(&mut self, ir: &mut Ir, region: Region, exits: &mut Exits) -> Result<()> {
        let origins = self.origins;
        let kept_alive = |buffer| Some(origins.root(buffer)).filter(|&root| origins.kinds(root).meets(Kinds::OWNED));
        // No other root can take over such an allocation, so the blocks in between need not know of it.
        let may_skip = |root| is_new(origins, root) && origins.is_alone(root);
        let liveness = Liveness::new(ir, origins, region, kept_alive, may_skip);
        let blocks = reachable_blocks(ir, region);
        for &block in blocks.iter().skip(1) {
            self.flag_arguments(ir, block, region);
        }
        for block in blocks {
            let holdings = self.rewrite_ops(ir, block, &liveness)?;
            match block.last(ir) {
                Some(branch) if !branch.successors(ir).is_empty() => {
                    self.end_in_branch(ir, branch, region, &holdings, &liveness)
                }
                last => self.end_region(ir, block, last.and_then(|it| exits.get_mut(it)), region, &holdings)?,
            }
        }
        boundary::pad_branches(ir, region);
        Ok(())
    }

    /// Gives the tracked arguments of `block`, which branches lead to, their flags.
    fn flag_arguments(&mut self, ir: &mut Ir, block: Block, region: Region) {
        for argument in buffers(ir, block.arguments(ir)) {
            let Some(root) = self.tracked(argument) else { continue };
            let owned = match self.is_surely_owned(root, region) {
                true => Flag::True,
                false => boundary::add_argument_flag(ir, block, argument),
            };
            self.entry_flags.insert(root, owned);
        }
    }

    /// Rewrites the ops of `block` but for its end, and returns what it holds there.
    fn rewrite_ops(&mut self, ir: &mut Ir, block: Block, liveness: &Liveness) -> Result<Holdings<'a>> {
        let arguments = block.arguments(ir).iter().filter_map(|&argument| self.tracked(argument));
        let entering = liveness.live_in(block).iter().copied().chain(arguments);
        let entry_flag = |root| self.entry_flags.get(&root).copied().unwrap_or(Flag::False);
        let mut held: Vec<Held> =
            entering.map(|root| Held { root, owned: entry_flag(root), defined_by: ENTERED }).collect();
        let mut next = block.first(ir);
        let mut defined_by = ENTERED;
        while let Some(op) = next {
            next = op.next(ir);
            defined_by += 1;
            let results = buffers(ir, op.results(ir));
            let flags = self.rewrite_op(ir, op, &results)?;
            for (index, &result) in results.iter().enumerate() {
                let Some(root) = self.tracked(result).filter(|&root| !liveness.skips(root)) else { continue };
                // A select, or a buffer of unknown origin, owns nothing until it inherits at the end of the block.
                let given = flags.get(index).copied().unwrap_or(Flag::False);
                held.push(Held {
                    root,
                    owned: if is_new(self.origins, root) { Flag::True } else { given },
                    defined_by,
                });
            }
        }
        if !liveness.arriving(block).is_empty() {
            let arriving = liveness.arriving(block).iter();
            held.extend(arriving.map(|&root| Held { root, owned: Flag::True, defined_by: ENTERED }));
            held.sort_by_key(|it| it.root);
        }
        debug_assert!(held.is_sorted_by_key(|it| it.root), "roots are numbered in the order of definition");
        Ok(Holdings { origins: self.origins, shifts: self.shifts, held })
    }

    /// Returns the flags that `op` gives with `results`, which are its buffers; none if it gives none.
    fn rewrite_op(&mut self, ir: &mut Ir, op: Op, results: &[Value]) -> Result<Vec<Flag>> {
        if !inner_regions(ir, op).is_empty() {
            return self.rewrite_region_op(ir, op, results.len());
        }
        let first = results.first().and_then(|&first| self.origins.buffer(first));
        let is_flagged_call = first.is_some_and(|first| self.origins.kind(first) == Kind::FlaggedCall);
        Ok(boundary::add_result_flags(ir, op, if is_flagged_call { results.len() } else { 0 }))
    }

    fn rewrite_region_op(&mut self, ir: &mut Ir, op: Op, buffer_count: usize) -> Result<Vec<Flag>> {
        let passage = Passage::of(ir, op);
        let regions = op.regions(ir).to_vec();
        if passage.arguments.is_empty() {
            let exits = self.rewrite_regions(ir, &regions, passage.exits)?;
            return Ok(flag_varying_results(ir, op, &exits));
        }
        // A loop that only works on outer buffers in place carries no ownership.
        if !passage.arguments.iter().chain(op.results(ir)).any(|&buffer| self.tracked(buffer).is_some()) {
            self.rewrite_regions(ir, &regions, passage.exits)?;
            return Ok(Vec::new());
        }
        for (argument, flag) in passage.flag_arguments(ir, op) {
            self.entry_flags.extend(self.tracked(argument).map(|root| (root, flag)));
        }
        for FlaggedExit { exit, flags } in self.rewrite_regions(ir, &regions, passage.exits)? {
            boundary::append_flags(ir, exit.terminator, &flags);
        }
        Ok(boundary::add_result_flags(ir, op, buffer_count))
    }
}

/// The flags of the results of `op`, whose regions take no buffers. One that is the same constant at every exit needs no
/// result of its own.
fn flag_varying_results(ir: &mut Ir, op: Op, exits: &[FlaggedExit]) -> Vec<Flag> {
    let Some(first) = exits.first() else { return Vec::new() };
    let mut flags = first.flags.clone();
    let varies = |&index: &usize| {
        matches!(flags[index], Flag::Dynamic(_)) || exits.iter().any(|other| other.flags[index] != flags[index])
    };
    let varying: Vec<usize> = (0..flags.len()).filter(varies).collect();
    for FlaggedExit { exit, flags } in exits {
        let yielded: Vec<Flag> = varying.iter().map(|&index| flags[index]).collect();
        boundary::append_flags(ir, exit.terminator, &yielded);
    }
    for (&index, flag) in varying.iter().zip(boundary::add_result_flags(ir, op, varying.len())) {
        flags[index] = flag;
    }
    flags
}

/// The ends of blocks.
impl Rewriter<'_> {
    /// Ends a block that leaves its region, through `exit` if that hands on buffers.
    fn end_region(
        &self,
        ir: &mut Ir,
        block: Block,
        exit: Option<&mut FlaggedExit>,
        region: Region,
        holdings: &Holdings,
    ) -> Result<()> {
        if holdings.held.is_empty() {
            return Ok(());
        }
        let b = &mut boundary::before_end(ir, block);
        let mut kept = vec![false; holdings.held.len()];
        if let Some(FlaggedExit { exit, flags }) = exit {
            for index in exit.buffers.iter().filter_map(|&buffer| holdings.index_of(buffer)) {
                kept[index] = true;
            }
            let complete = holdings.complete_flags(b, &kept, |root| self.is_surely_owned(root, region));
            for (flag, &buffer) in flags.iter_mut().zip(&exit.buffers) {
                *flag = holdings.index_of(buffer).map_or(Flag::False, |index| complete[index]);
            }
        } else if let InsertPoint::Before(end) = b.at
            && holdings.held.iter().any(|it| it.owned != Flag::False)
            && end.operands(b).iter().any(|&operand| holdings.index_of(operand).is_some())
        {
            return Err(boundary::untraceable(b, end));
        }
        holdings.free(b, &kept);
        Ok(())
    }

    /// Ends a block in a branch. What dies on one of several edges is freed on that edge.
    fn end_in_branch(&mut self, ir: &mut Ir, branch: Op, region: Region, holdings: &Holdings, liveness: &Liveness) {
        let mut passed = boundary::passed_values(ir, branch);
        let successors = branch.successors(ir).to_vec();
        let edges = successors.iter().zip(&passed);
        let kept_on_edges: Vec<Vec<bool>> =
            edges.map(|(&successor, values)| self.kept_on_edge(ir, successor, values, holdings, liveness)).collect();
        let kept_anywhere: Vec<bool> =
            (0..holdings.held.len()).map(|index| kept_on_edges.iter().any(|kept| kept[index])).collect();

        let b = &mut Builder::before(ir, branch);
        let complete = holdings.complete_flags(b, &kept_anywhere, |root| self.is_surely_owned(root, region));
        // A root's own block dominates all that it is live into, so this flag serves in all of them.
        for (held, &flag) in holdings.held.iter().zip(&complete).filter(|(held, _)| held.defined_by != ENTERED) {
            self.entry_flags.insert(held.root, flag);
        }
        for (edge, (&successor, kept)) in successors.iter().zip(&kept_on_edges).enumerate() {
            let values = &mut passed[edge];
            for position in 0..values.len() {
                let target = self.tracked(successor.argument(b, position));
                if target.is_some_and(|root| !self.is_surely_owned(root, region)) {
                    let owned = holdings.index_of(values[position]).map_or(Flag::False, |index| complete[index]);
                    values.push(owned.value(b));
                }
            }
            let has_dying_owner =
                holdings.held.iter().zip(kept).any(|(held, &kept)| !kept && held.owned != Flag::False);
            if has_dying_owner {
                let at = place_on_edge(b, branch, edge, values, liveness);
                holdings.free(&mut b.moved(at), kept);
            }
        }
        boundary::set_passed_values(b, branch, &passed);
    }

    /// Which of `holdings` live on along an edge that passes `values` to `successor`.
    fn kept_on_edge(
        &self,
        ir: &Ir,
        successor: Block,
        values: &[Value],
        holdings: &Holdings,
        liveness: &Liveness,
    ) -> Vec<bool> {
        // Both lists are in rising order.
        let mut live = liveness.live_in(successor).iter().peekable();
        let mut kept: Vec<bool> = holdings.held.iter().map(|held| live.next_if_eq(&&held.root).is_some()).collect();
        for (&value, &argument) in values.iter().zip(successor.arguments(ir)) {
            // An argument that is no root has that of `value`, whose own liveness then decides.
            if let Some(index) = holdings.index_of(value).filter(|_| self.tracked(argument).is_some()) {
                kept[index] = true;
            }
        }
        kept
    }
}

/// A place that control passes exactly when `branch`, before which `b` stands, takes this `edge`. If that needs a new
/// block, the block takes over `values`, which the edge passes.
fn place_on_edge(
    b: &mut Builder,
    branch: Op,
    edge: usize,
    values: &mut Vec<Value>,
    liveness: &Liveness,
) -> InsertPoint {
    let successor = branch.successors(b)[edge];
    if branch.successors(b).len() == 1 {
        return b.at;
    }
    if liveness.has_one_way_in(successor) {
        return InsertPoint::start(b, successor);
    }
    let detour = b.new_block();
    let from = b.at.block(b);
    b.move_block_after(detour, from);
    b.set_successor(branch, edge, detour);
    cf::Br::draft(&std::mem::take(values), successor).build(&mut b.inside(detour));
    InsertPoint::start(b, detour)
}
