//! Sequential loops. Each is unrolled, or else [summarized](summarize).

use tenbuf_ir::{Attr, Op};

use super::exchange::{add_stand_ins, move_contents};
use super::variables::{level, summarize};
use crate::machine::{Data, Datum, Machine, Result};
use crate::term::{Head, Level, List, NOTHING, ONE, Term, Terms};

/// A loop whose trips are not a constant is unrolled, with a split of the path for each, if they are at most this many.
const FEW_TRIPS: i64 = 4;

/// The values of a loop's counter.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) first: Term,
    pub(super) end: Term,
    pub(super) step: Term,
}

impl Range {
    pub(super) fn trips(self, terms: &mut Terms) -> Option<i64> {
        let length = terms.sub(self.end, self.first);
        let (length, step) = (terms.as_int(length)?, terms.as_int(self.step).filter(|&step| step > 0)?);
        Some(if length <= 0 { 0 } else { (length - 1) / step + 1 })
    }

    pub(super) fn value(self, terms: &mut Terms, trip: i64) -> Term {
        let trip = terms.int(trip);
        terms.dot(self.first, &[trip], &[self.step])
    }

    pub(super) fn counter(self, terms: &mut Terms, level: Level, position: usize) -> Term {
        let last = match self.trips(terms) {
            Some(trips) => self.value(terms, trips - 1),
            None => terms.sub(self.end, ONE),
        };
        terms.counter(level, position, [self.first, last, self.step])
    }
}

/// The range of an `scf.for` or an `affine.for`.
fn range(m: &mut Machine, op: Op) -> Result<Range> {
    if op.name(m.ir) == "scf.for" {
        if !op.operand(m.ir, 0).ty(m.ir).is_index() || op.attr(m.ir, "unsignedCmp").is_some() {
            return Err(m.unknown("does not count in signed indices"));
        }
        let bounds = m.terms_of(&op.operands(m.ir)[..3])?;
        let spare = m.terms.sub(bounds[2], ONE);
        m.require_not_negative(spare)?;
        return Ok(Range { first: bounds[0], end: bounds[1], step: bounds[2] });
    }
    let mut bound = |map: &str, operands: &str, head: Head| {
        let map = op.attr(m.ir, map).and_then(Attr::as_affine_map).ok_or_else(|| m.unknown("has no bounds"))?;
        let operands = m.field(operands)?;
        let (dims, symbols) = operands.split_at(map.dims());
        let values: List = map.results().iter().map(|&expr| m.terms.affine(expr, dims, symbols)).collect();
        Ok(m.terms.extreme(head, &values))
    };
    let first = bound("lowerBoundMap", "lower_bound_operands", Head::Max)?;
    let end = bound("upperBoundMap", "upper_bound_operands", Head::Min)?;
    Ok(Range { first, end, step: m.terms.int(op.attr(m.ir, "step").and_then(Attr::as_int).unwrap_or(1)) })
}

fn run_trip(m: &mut Machine, op: Op, counter: Term, mut carried: Data) -> Result<Data> {
    carried.insert(0, Datum::Value(counter));
    m.run_region(op.region(m.ir, 0), carried)
}

pub(super) fn counted(m: &mut Machine, op: Op) -> Result {
    let (range, mut carried) = (range(m, op)?, m.get_all(op.field(m.ir, "inits").values(m.ir))?);
    let limit = range.value(m.terms, FEW_TRIPS);
    let is_closed = [range.first, range.end, range.step].iter().all(|&it| m.terms.is_closed(it));
    match range.trips(m.terms) {
        // Canonicalization removes a loop of one trip, so the other program may have none.
        Some(trips) if trips <= 1 || m.strategy.unrolls => {
            for trip in 0..trips {
                let counter = range.value(m.terms, trip);
                carried = run_trip(m, op, counter, carried)?;
            }
        }
        None if m.strategy.unrolls && is_closed && m.terms.is_at_most(range.end, limit) => {
            for trip in 0..FEW_TRIPS {
                let counter = range.value(m.terms, trip);
                let goes_on = m.terms.less(counter, range.end);
                if !m.truth(goes_on)? {
                    break;
                }
                carried = run_trip(m, op, counter, carried)?;
            }
        }
        _ => {
            let (level, exchanged) = (level(m)?, add_stand_ins(m, op, &mut carried)?);
            let counter = range.counter(m.terms, level, 0);
            carried = summarize(m, counter, carried, &|m, carried| {
                let mut yielded = run_trip(m, op, counter, carried.clone())?;
                move_contents(m, &exchanged, &carried, &mut yielded)?;
                Ok((yielded, NOTHING))
            })?;
        }
    }
    m.bind(op.results(m.ir), carried);
    Ok(())
}

/// Runs the first region of an `scf.while`, and gives its condition and the values that it passes on.
fn run_test(m: &mut Machine, op: Op, carried: Data) -> Result<(Term, Data)> {
    let mut passed = m.run_region(op.region(m.ir, 0), carried)?;
    let Datum::Value(goes_on) = passed.remove(0) else { return Err(m.unknown("has no condition")) };
    Ok((goes_on, passed))
}

pub(super) fn conditional(m: &mut Machine, op: Op) -> Result {
    let (mut carried, body) = (m.get_all(op.operands(m.ir))?, op.region(m.ir, 1));
    if !m.strategy.unrolls {
        // It has no counter. This term only says which loop a variable belongs to.
        let trip = m.terms.scalar(Head::Accumulator(level(m)?, 0), &[]);
        carried = summarize(m, trip, carried, &|m, carried| {
            let (goes_on, passed) = run_test(m, op, carried)?;
            Ok((m.under(goes_on, |m| m.run_region(body, passed))?, goes_on))
        })?;
        // Those are the variables when the test is about to fail.
        let (_, results) = run_test(m, op, carried)?;
        m.bind(op.results(m.ir), results);
        return Ok(());
    }
    loop {
        let (goes_on, passed) = run_test(m, op, carried)?;
        if !m.truth(goes_on)? {
            m.bind(op.results(m.ir), passed);
            return Ok(());
        }
        carried = m.run_region(body, passed)?;
    }
}
