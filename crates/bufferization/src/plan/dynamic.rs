//! `--pool-dynamic-buffers`: an arena for the temporaries that the static planner cannot take, because their sizes are
//! known only at run time, or because a loop hands them on.
//!
//! The arena has room for every buffer whether or not that is made. So a buffer of dynamic size in a branch stays out:
//! where the branch is not taken, its size may be anything.

use hashbrown::HashSet;
use tenbuf_buffers::{Allocation, Buffer, Calls, Lifetimes, Nesting, Origins, Span, Storage, is_container};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Budget, Builder, DYNAMIC, DataLayout, Ir, Op, Result, Type, Value};

use super::arena::is_narrower_than_byte;
use super::pack::{Packer, live_bytes};
use super::pool::{Layout, Member, Placer, by_space};
use super::stack::{Piece, SAMPLES, estimated};
use crate::sizes::{Emitter, Leaf, Scalars, Sizes};

/// By how many percent, beyond the tolerance, an arena may raise the peak for the sample sizes. As for a static one's gaps.
const MAX_WASTE: u64 = 25;

/// How many buffers a pooled one may be mixed with by loops, branches and selects. Deallocation has to compare the
/// addresses of such views in pairs.
const MIXED: Budget = Budget::new("buffers that a pooled one is mixed with", 64);

pub(super) struct PoolDynamicBuffers {
    pub tolerance: u64,
}

impl Pass for PoolDynamicBuffers {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let is_of_interest = |op: Op| {
            let is_nested = || op.parent(ir).is_some_and(|parent| Function::of(ir, parent).is_none());
            op.is::<memref::Alloc>(ir) && (!op.operands(ir).is_empty() || is_nested())
        };
        let mut functions = Function::definitions(ir, roots);
        functions.retain(|function| function.0.walk(ir).any(is_of_interest));
        if functions.is_empty() {
            return Ok(());
        }
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        let mut sizes = Sizes::new(Scalars::All);
        let mut packer = Packer::default();
        for function in functions {
            lifetimes.trace(ir, function, &calls);
            let crowded = in_crowds(ir, function);
            let candidates = lifetimes.allocations.iter().filter(|it| !crowded.contains(&it.value));
            let members = candidates.filter_map(|it| member(ir, &mut sizes, &lifetimes, it));
            for (space, members) in by_space(ir, members.collect()) {
                let chosen = self.choose(ir, &mut sizes, &lifetimes, members);
                cx.count("pooled", chosen.len() as u64);
                if !chosen.is_empty() {
                    pool(ir, &mut sizes, &mut packer, &lifetimes, space, chosen);
                }
            }
        }
        Ok(())
    }
}

/// The buffers of `function` that may be the same as very many others.
fn in_crowds(ir: &Ir, function: Function) -> HashSet<Value> {
    let mut origins = Origins::default();
    origins.trace(ir, function, &|_| false);
    let mut roots: Vec<Buffer> = origins.buffers().filter(|&buffer| origins.root(buffer) == buffer).collect();
    roots.sort_by_key(|&root| origins.group(root));
    let groups = roots.chunk_by(|&left, &right| origins.group(left) == origins.group(right));
    groups.filter(|group| group.len() > MIXED.limit()).flatten().map(|&root| origins.value(root)).collect()
}

fn member(ir: &Ir, sizes: &mut Sizes, lifetimes: &Lifetimes, allocation: &Allocation) -> Option<Member> {
    let (timeline, reach, ty) = (&lifetimes.timeline, allocation.reach, allocation.value.ty(ir));
    // The static planner has the reasons.
    if reach.kept
        || !reach.freed.is_empty()
        || !ty.is_memref()
        || is_narrower_than_byte(ty.element())
        || is_container(ty)
    {
        return None;
    }
    let member = Member::of(ir, sizes, lifetimes, allocation).ok()?;
    let mut around = timeline.outwards(timeline.block_at(timeline.span(allocation.op).first));
    let has_static_slot = member.has_static_slot(sizes);
    let is_sure = around.all(|node| match node.nesting {
        Nesting::Apart => timeline.outer(node).is_none() && node.block.is_entry(ir),
        Nesting::Once => has_static_slot,
        Nesting::Loop => has_static_slot || node.block.is_entry(ir),
    });
    is_sure.then_some(member)
}

impl PoolDynamicBuffers {
    /// Those of `members` that are worth an arena.
    fn choose(&self, ir: &Ir, sizes: &mut Sizes, lifetimes: &Lifetimes, mut members: Vec<Member>) -> Vec<Member> {
        let timeline = &lifetimes.timeline;
        let is_made_each_trip = |member: &Member| {
            let mut around = timeline.outwards(timeline.block_at(timeline.span(member.op).first));
            (member.is_carried() || !member.op.operands(ir).is_empty())
                && around.any(|node| node.nesting == Nesting::Loop)
        };
        let dynamic = members.iter().filter(|member| !member.has_static_slot(sizes)).count();
        // The address of an arena with carried buffers is taken, so the static planner could not add the others to it.
        let is_worth_it = dynamic > 1 || members.iter().any(Member::is_carried);
        if !is_worth_it || self.raises_peak(ir, sizes, lifetimes, &members) {
            members.retain(is_made_each_trip);
        }
        members
    }

    /// Whether an arena for `members` would be held while too much other memory is.
    fn raises_peak(&self, ir: &Ir, sizes: &mut Sizes, lifetimes: &Lifetimes, members: &[Member]) -> bool {
        let pooled: HashSet<Op> = members.iter().map(|member| member.op).collect();
        let inside: Vec<Piece> =
            members.iter().map(|it| Piece { span: it.span, bytes: it.slot_bytes(ir, sizes, 1) }).collect();
        let is_outside = |it: &&Allocation| it.storage == Storage::Heap && !pooled.contains(&it.op);
        let outside: Vec<Piece> =
            lifetimes.allocations.iter().filter(is_outside).filter_map(|it| piece(ir, sizes, lifetimes, it)).collect();
        let span = inside.iter().map(|piece| piece.span).fold(Span::default(), Span::hull);
        // Where all sizes are one, little memory is at stake.
        SAMPLES[1..].iter().any(|&sample| {
            let (inside, outside) =
                (estimated(&sizes.terms, &inside, sample), estimated(&sizes.terms, &outside, sample));
            let arena =
                super::pack::Item { start: span.first, end: span.last + 1, size: live_bytes(&inside), alignment: 1 };
            let [apart, together] =
                [&inside[..], &[arena]].map(|own| u128::from(live_bytes(&[own, &outside].concat())));
            together * 100 > apart * (u128::from(100 + MAX_WASTE) + u128::from(self.tolerance))
        })
    }
}

/// About what `allocation` holds, and when.
fn piece(ir: &Ir, sizes: &mut Sizes, lifetimes: &Lifetimes, allocation: &Allocation) -> Option<Piece> {
    let ty = allocation.value.ty(ir);
    let mut bytes = sizes.terms.number(DataLayout::at(ir, allocation.op).element_bytes(ty.element())? as i64);
    for dimension in 0..ty.rank()? {
        let size = sizes.term(ir, Leaf::Size(allocation.value, dimension));
        bytes = sizes.terms.multiply(bytes, size);
    }
    Some(Piece { span: lifetimes.extent(allocation), bytes })
}

/// Allocates an arena before the first of `members`, which are in no parallel loop, and makes them views of it.
fn pool(
    ir: &mut Ir,
    sizes: &mut Sizes,
    packer: &mut Packer,
    lifetimes: &Lifetimes,
    space: Option<Attr>,
    members: Vec<Member>,
) {
    let timeline = &lifetimes.timeline;
    let first = timeline.block_at(0).op_around(timeline.span(members[0].op).first).expect("it is in the entry block");
    let Ok(layout) = Layout::of(ir, sizes, packer, lifetimes, members) else { return };
    let anchor = arith::index(&mut Builder::before(ir, first), 0).owner(ir);
    let mut emitter = Emitter::inside();
    let b = &mut Builder::before(ir, anchor);
    let fixed = sizes.terms.as_number(layout.bytes);
    let size = fixed.is_none().then(|| emitter.emit(b, &sizes.terms, layout.bytes));
    let ty = Type::memref(&[fixed.unwrap_or(DYNAMIC)], Type::i8(), None, space);
    let arena = memref::alloc(b, ty, size.as_slice(), Some(layout.alignment as i64));
    Placer { sizes, emitter: &mut emitter, anchor, pool: arena }.place(ir, layout);
    ir.erase(anchor);
}
