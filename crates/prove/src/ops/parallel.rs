//! `scf.forall`, on tensors and on buffers.
//!
//! Runs that do not race all see memory as it was before the loop. So one run on symbols stands for all, and each array
//! that they write becomes a [`Head::Scatter`] of what that run leaves in its windows.

use std::collections::BTreeMap;

use tenbuf_ir::Op;

use super::loops::Range;
use super::tensor::insertion;
use super::variables::{common_part, invariant_part, level};
use crate::machine::{Data, Datum, Machine, Result};
use crate::memory::{Access, AccessKind, AllocationId, Mark, Step, follow, replace};
use crate::term::{Head, Level, List, Term, Window, points};

/// What one run inserts: the position of the shared output, the window and the part.
type Insertion = (usize, Window, Term);

pub(super) fn forall(m: &mut Machine, op: Op) -> Result {
    let firsts = m.mixed_field("staticLowerBound", "dynamicLowerBound")?;
    let (ends, steps) =
        (m.mixed_field("staticUpperBound", "dynamicUpperBound")?, m.mixed_field("staticStep", "dynamicStep")?);
    let ranges: Vec<_> =
        (0..ends.len()).map(|dim| Range { first: firsts[dim], end: ends[dim], step: steps[dim] }).collect();
    let trips: Option<Vec<i64>> = ranges.iter().map(|range| range.trips(m.terms)).collect();
    let runs = trips.as_ref().and_then(|trips| trips.iter().try_fold(1i64, |runs, &trips| runs.checked_mul(trips)));
    let outputs = m.field("outputs")?;
    let results = match (trips, runs) {
        (Some(trips), Some(runs)) if runs <= 1 || m.strategy.unrolls => unroll(m, op, &ranges, &trips, &outputs)?,
        _ => summarize(m, op, &ranges, &outputs)?,
    };
    m.bind(op.results(m.ir), results.into_iter().map(Datum::Value));
    Ok(())
}

fn run_once(m: &mut Machine, op: Op, counters: &[Term], outputs: &[Term]) -> Result<Vec<Insertion>> {
    let (ir, body, stack) = (m.ir, op.entry(m.ir, 0), m.stack.len());
    m.bind(body.arguments(ir), counters.iter().chain(outputs).map(|&it| Datum::Value(it)).collect::<Data>());
    let (end, mut insertions) = (tenbuf_ir::with_stack(|| m.run_block(body))?, Vec::new());
    for inner in end.children(ir) {
        m.op = inner;
        let is_insertion = inner.name(ir) == "tensor.parallel_insert_slice";
        let output =
            body.arguments(ir)[counters.len()..].iter().position(|&it| is_insertion && it == inner.operand(ir, 1));
        let output = output.ok_or_else(|| m.unknown("is no insertion into a shared output"))?;
        let (window, part) = insertion(m, &m.terms.shape(outputs[output]))?;
        insertions.push((output, window, part));
    }
    m.op = op;
    m.end_scope(stack);
    Ok(insertions)
}

/// The accesses since `mark` to memory from before it.
fn shared_accesses(m: &Machine, mark: Mark) -> Result<Vec<Access>> {
    if m.memory.changes(mark).iter().any(|(&id, before)| m.memory.state(id).freed_by != before.freed_by) {
        return Err(m.unknown("frees a buffer that its runs share"));
    }
    let mut seen = hashbrown::HashSet::new();
    let accesses =
        m.memory.accesses[mark.accesses..].iter().filter(|it| m.memory.root(it.buffer.allocation) < mark.allocations);
    Ok(accesses.filter(|it| seen.insert((it.kind == AccessKind::Write, &it.buffer))).cloned().collect())
}

fn unroll(m: &mut Machine, op: Op, ranges: &[Range], trips: &[i64], outputs: &[Term]) -> Result<List> {
    let (mut results, mut earlier) = (List::from(outputs), BTreeMap::<AllocationId, [Vec<Access>; 2]>::new());
    for point in points(trips) {
        let counters: List = ranges.iter().zip(point).map(|(range, trip)| range.value(m.terms, trip)).collect();
        let mark = m.memory.mark();
        for (output, window, part) in run_once(m, op, &counters, outputs)? {
            results[output] = m.terms.update(results[output], &window, part);
        }
        let accesses = shared_accesses(m, mark)?;
        for access in &accesses {
            let [reads, writes] = &*earlier.entry(m.memory.root(access.buffer.allocation)).or_default();
            for other in writes.iter().chain(reads.iter().filter(|_| access.kind == AccessKind::Write)) {
                m.spend()?;
                if !m.memory.are_disjoint(m.terms, &access.buffer, &other.buffer) {
                    return Err(race(m, access));
                }
            }
        }
        for access in accesses {
            let lists = earlier.entry(m.memory.root(access.buffer.allocation)).or_default();
            lists[usize::from(access.kind == AccessKind::Write)].push(access);
        }
    }
    Ok(results)
}

fn race(m: &mut Machine, access: &Access) -> crate::machine::Stop {
    m.op = access.op;
    m.unknown("may race with another run of its parallel loop")
}

fn summarize(m: &mut Machine, op: Op, ranges: &[Range], outputs: &[Term]) -> Result<List> {
    let level = level(m)?;
    let counters: List =
        ranges.iter().enumerate().map(|(position, range)| range.counter(m.terms, level, position)).collect();
    let bounds: List = ranges.iter().flat_map(|range| [range.first, range.end, range.step]).collect();
    let (runs, mark, effects) = (Runs { level, domain: m.terms.tuple(&bounds), counters }, m.memory.mark(), m.effects);
    m.loop_level += 1;
    let insertions = m.under(runs.domain, |m| run_once(m, op, &runs.counters, outputs))?;
    m.loop_level -= 1;
    if m.effects != effects {
        return Err(m.unknown("prints or calls out, in no fixed order"));
    }

    let mut results = List::new();
    for (position, &output) in outputs.iter().enumerate() {
        let own = insertions.iter().filter(|it| it.0 == position).map(|(_, window, part)| (window.clone(), *part));
        results.push(runs.scatter(m, output, own.collect())?);
    }
    runs.scatter_memory(m, mark)?;
    Ok(results)
}

struct Runs {
    level: Level,
    counters: List,
    domain: Term,
}

impl Runs {
    /// `base` after each run has put these parts in these windows.
    fn scatter(&self, m: &mut Machine, base: Term, parts: Vec<(Window, Term)>) -> Result<Term> {
        if parts.is_empty() {
            return Ok(base);
        }
        let windows: List = parts.iter().map(|(window, _)| m.terms.tuple(&window.terms().collect::<List>())).collect();
        if !matches!(&parts[..], [(window, _)] if m.terms.is_exclusive(window, self.level, &self.counters)) {
            let claim = m.terms.scalar(Head::Exclusive, &[&[self.domain], &windows[..]].concat());
            m.require(claim)?;
        }
        let insertions = windows.iter().zip(&parts).flat_map(|(&window, &(_, part))| [window, part]);
        let all: Vec<_> = [base, self.domain].into_iter().chain(insertions).collect();
        Ok(m.terms.shaped_like(base, Head::Scatter(self.level), &all))
    }

    /// Turns what one run has written since `mark` into what all have.
    fn scatter_memory(&self, m: &mut Machine, mark: Mark) -> Result {
        let mut by_root = BTreeMap::<AllocationId, Vec<Access>>::new();
        for access in shared_accesses(m, mark)? {
            by_root.entry(m.memory.root(access.buffer.allocation)).or_default().push(access);
        }
        let mut written = Vec::new();
        for accesses in by_root.values() {
            let ids: std::collections::BTreeSet<_> =
                accesses.iter().filter(|it| it.kind == AccessKind::Write).map(|it| it.buffer.allocation).collect();
            for id in ids {
                let (path, windows) = self.own_windows(m, id, accesses, mark)?;
                let array = follow(m.terms, m.memory.state(id).contents, &path);
                let parts: Vec<_> =
                    windows.into_iter().map(|window| (window.clone(), m.terms.slice(array, &window))).collect();
                written.push((id, path, parts));
            }
        }
        m.memory.undo(m.terms, mark);
        for (id, path, parts) in written {
            let contents = m.memory.state(id).contents;
            let base = follow(m.terms, contents, &path);
            let array = self.scatter(m, base, parts)?;
            let contents = replace(m.terms, contents, &path, array);
            m.memory.set(m.terms, id, contents, m.op);
        }
        Ok(())
    }

    /// The part of allocation `id` that all runs share, and the windows of it to which one run keeps.
    fn own_windows(
        &self,
        m: &mut Machine,
        id: AllocationId,
        accesses: &[Access],
        mark: Mark,
    ) -> Result<(Vec<Step>, Vec<Window>)> {
        let writes: Vec<_> =
            accesses.iter().filter(|it| it.kind == AccessKind::Write && it.buffer.allocation == id).collect();
        let paths = writes.iter().map(|it| invariant_part(m.terms, self.level, it.buffer.steps()));
        let shared = paths.reduce(|a, b| common_part(a, b)).unwrap_or_default().to_vec();
        let window_of = |access: &Access| match access.buffer.steps().strip_prefix(&shared[..]) {
            Some([Step::Window(window), ..]) if access.buffer.allocation == id => Some(window.clone()),
            _ => None,
        };
        let mut windows = Vec::new();
        for write in &writes {
            // A slot that is made inside the loop is the same bytes for every run.
            let window = window_of(write).filter(|_| id < mark.allocations).ok_or_else(|| race(m, write))?;
            if !windows.contains(&window) {
                windows.push(window);
            }
        }
        for access in accesses {
            m.spend()?;
            let is_own = window_of(access).is_some_and(|window| windows.contains(&window));
            if !is_own && m.memory.do_overlap(id, access.buffer.allocation) {
                return Err(race(m, access));
            }
        }
        Ok((shared, windows))
    }
}
