//! Makes the results of a function distinct allocations, so that its caller can free each of them.
//!
//! Mostly they visibly are. Where they may not be, a result that is the allocation of an earlier one is copied.
//! A result that the function does not own is copied in any case, later, so it needs nothing here.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Kind, Kinds, Origins};
use tenbuf_dialect_arith::Predicate;
use tenbuf_ir::interfaces::{Function, RegionFlow};
use tenbuf_ir::{Budget, Builder, Ir, Op, Result, Use};

use super::boundary::owned_or_copy;
use super::flag::Flag;
use super::shifts::{Shifts, shifted_buffers};

/// How many sets of buffers are looked at to show that the results of one return are distinct. Each loop or branch that
/// they pass through takes a few.
const SEARCH_STEPS: Budget = Budget::new("sets of buffers behind the results", 64);
/// With how many earlier results one is compared at run time. Past that it is copied, which keeps the code linear.
const COMPARISONS: Budget = Budget::new("comparisons for one result", 8);

/// Says whether the results of a call are known to be distinct.
pub(super) type IsDistinct<'a> = &'a dyn Fn(Op) -> bool;

/// Whether every return of `function` visibly gives distinct allocations.
pub(super) fn returns_distinct(ir: &Ir, function: Function, origins: &Origins, is_distinct: IsDistinct) -> bool {
    function.returns(ir).all(|exit| doubtful_groups(ir, exit, origins, is_distinct).is_empty())
}

/// Copies each result of `function` that is the allocation of an earlier one. Says whether it changed anything.
pub(super) fn make_distinct(
    ir: &mut Ir,
    function: Function,
    origins: &Origins,
    is_distinct: IsDistinct,
) -> Result<bool> {
    let is_shifted = shifted_buffers(ir, origins);
    let mut changed = false;
    for exit in function.returns(ir).collect::<Vec<_>>() {
        for group in doubtful_groups(ir, exit, origins, is_distinct) {
            let b = &mut Builder::before(ir, exit);
            // The address of a shifted view says nothing.
            let can_compare = is_shifted.as_ref().is_none_or(|is| group.iter().all(|it| !is[it.buffer]));
            for (index, result) in group.iter().enumerate().skip(1) {
                let earlier = &group[..index];
                let is_new = match can_compare && index <= COMPARISONS.limit() {
                    true => differs_from_all(b, origins, result.buffer, earlier),
                    false => Flag::False,
                };
                let distinct = owned_or_copy(b, origins.value(result.buffer), is_new)?;
                b.set_operand(result.slot, distinct);
            }
            changed = true;
        }
    }
    Ok(changed)
}

fn differs_from_all(b: &mut Builder, origins: &Origins, buffer: Buffer, earlier: &[Returned]) -> Flag {
    if earlier.iter().any(|other| origins.root(other.buffer) == origins.root(buffer)) {
        return Flag::False;
    }
    let shifts = Shifts::default();
    earlier.iter().fold(Flag::True, |all, other| {
        Flag::compare(b, &shifts, Predicate::Ne, origins.value(buffer), origins.value(other.buffer)).and(b, all)
    })
}

struct Returned {
    slot: Use,
    buffer: Buffer,
}

/// The sets of owned results of `exit` among which two may be one allocation.
fn doubtful_groups(ir: &Ir, exit: Op, origins: &Origins, is_distinct: IsDistinct) -> Vec<Vec<Returned>> {
    let all = exit.slots(ir).filter_map(|slot| Some(Returned { slot, buffer: origins.buffer(slot.get(ir))? }));
    let owned: Vec<Returned> = all.filter(|result| origins.kinds(result.buffer).meets(Kinds::OWNED)).collect();
    let has_unknown = owned.iter().any(|result| origins.kinds(result.buffer).has(Kind::Unknown));
    let mut groups: Vec<Vec<Returned>> = Vec::new();
    let mut numbers = HashMap::new();
    for result in owned {
        let group = if has_unknown { 0 } else { origins.group(result.buffer) };
        let number = *numbers.entry(group).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(result);
    }
    groups.retain(|group| {
        let buffers = group.iter().map(|result| result.buffer).collect();
        group.len() > 1 && (has_unknown || !are_distinct(ir, origins, buffers, is_distinct))
    });
    groups
}

/// Whether `buffers` are distinct allocations, as far as the function owns them.
///
/// It goes back through the function with the whole set, latest buffer first. A new allocation differs from all that is
/// older. The buffers that one op or block merges are distinct if they are on every edge that leads there. Round a
/// loop, that is an induction over its trips: a set that comes up again holds by hypothesis.
fn are_distinct(ir: &Ir, origins: &Origins, buffers: Vec<Buffer>, is_distinct: IsDistinct) -> bool {
    let mut assumed = HashSet::new();
    let mut pending = vec![buffers];
    while let Some(set) = pending.pop() {
        let roots = set.into_iter().map(|buffer| origins.root(buffer));
        let mut set: Vec<Buffer> = roots.filter(|&root| origins.kinds(root).meets(Kinds::OWNED)).collect();
        set.sort_unstable();
        if set.windows(2).any(|pair| pair[0] == pair[1]) {
            return false;
        }
        while let [.., previous, latest] = set[..]
            && matches!(origins.kind(latest), Kind::Heap | Kind::Call)
        {
            let op = origins.value(latest).owner(ir);
            if origins.value(previous).defining_op(ir) == Some(op) && !is_distinct(op) {
                return false;
            }
            set.pop();
        }
        if set.len() < 2 || !assumed.insert(set.clone()) {
            continue;
        }
        match sets_on_edges(ir, origins, &set).filter(|_| assumed.len() <= SEARCH_STEPS.limit()) {
            Some(sets) => pending.extend(sets),
            None => return false,
        }
    }
    true
}

/// For each edge into the place where the last of `set` is merged, what the set is on that edge.
fn sets_on_edges(ir: &Ir, origins: &Origins, set: &[Buffer]) -> Option<Vec<Vec<Buffer>>> {
    let latest = origins.value(*set.last()?);
    let is_merged_with_latest = |value: tenbuf_ir::Value| match latest.defining_op(ir) {
        Some(op) => value == latest || (value.defining_op(ir) == Some(op) && op.model::<dyn RegionFlow>(ir).is_some()),
        None => value.is_argument(ir) && value.block(ir) == latest.block(ir),
    };
    let (older, merged) = set.split_at(set.partition_point(|&it| !is_merged_with_latest(origins.value(it))));
    let edges = origins.sources(merged[0]).len();
    if merged.iter().any(|&it| origins.kind(it) != Kind::Forwarded || origins.sources(it).len() != edges) {
        return None;
    }
    let mut sets = vec![older.to_vec(); edges];
    for &buffer in merged {
        for (set, source) in sets.iter_mut().zip(origins.sources(buffer)) {
            set.push(source);
        }
    }
    Some(sets)
}
