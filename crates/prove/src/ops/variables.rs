//! What a loop computes, without running each trip.
//!
//! The body is run on symbols that stand for any trip. Its *variables* are whatever a trip
//! changes: carried values, parts of allocations, and the effects. Each ends as a [`Head::Loop`] of the equations that it
//! depends on. A variable is named by its initial value, and not by where it is kept. So a carried tensor and the buffer
//! that holds it get one term, and the loops of the two programs need no pairing.
//!
//! **Invariant:** in the final trip, all that has no symbol comes out unchanged, and variables that share a symbol get
//! the same next value. By induction that holds in every trip.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use crate::machine::{Claim, Data, Datum, Machine, Result};
use crate::memory::{AccessKind, AllocationId, Mark, Step, follow, replace};
use crate::term::{FIRST_BODY_LEVEL, Head, Level, List, NOTHING, Term, Terms};

/// How often a body is run to find its variables and tell them apart. Each run but the last finds something new.
const MOST_RUNS: usize = 12;

/// Where a variable is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Carried(usize),
    Effects,
    Memory(AllocationId),
}

#[derive(Clone)]
struct Variable {
    /// The part of the tensor or the allocation that holds all writes and is the same on every trip.
    path: Vec<Step>,
    tag: Term,
    /// Its symbol and next value in the latest run.
    symbol: Term,
    next: Term,
}

impl Variable {
    fn new(path: Vec<Step>) -> Self {
        Variable { path, tag: NOTHING, symbol: NOTHING, next: NOTHING }
    }
}

type Variables = BTreeMap<Place, Variable>;

fn load(m: &mut Machine, carried: &Data, place: Place, path: &[Step]) -> Result<Term> {
    match place {
        Place::Effects => Ok(m.effects),
        Place::Memory(id) => Ok(follow(m.terms, m.memory.state(id).contents, path)),
        Place::Carried(position) => match carried[position] {
            Datum::Value(term) => Ok(follow(m.terms, term, path)),
            _ => Err(m.unknown("carries a buffer that is not the same on every trip")),
        },
    }
}

fn store(m: &mut Machine, carried: &mut Data, place: Place, path: &[Step], term: Term) {
    match place {
        Place::Effects => m.effects = term,
        Place::Carried(position) => {
            if let Datum::Value(whole) = &mut carried[position] {
                *whole = replace(m.terms, *whole, path, term);
            }
        }
        Place::Memory(id) => {
            let contents = replace(m.terms, m.memory.state(id).contents, path, term);
            m.memory.set(m.terms, id, contents, m.op);
        }
    }
}

/// The next free level of loops.
pub(super) fn level(m: &Machine) -> Result<Level> {
    if m.loop_level < FIRST_BODY_LEVEL { Ok(m.loop_level) } else { Err(m.unknown("is inside too many loops")) }
}

/// Runs one trip on the carried values. It gives the next ones, and the condition on which the loop went on with that
/// trip: [`NOTHING`] if the counter says so.
type Trip<'t> = &'t dyn Fn(&mut Machine, Data) -> Result<(Data, Term)>;

/// Leaves memory and the effects as they are after the last trip, and gives the carried values.
pub(super) fn summarize(m: &mut Machine, counter: Term, inits: Data, run_trip: Trip) -> Result<Data> {
    let level = level(m)?;
    let (start, effects, claims, stack) = (m.memory.mark(), m.effects, m.claims.len(), m.stack.len());
    let (context, is_certain) = (m.context, m.is_certain);
    let mut variables = Variables::new();
    for _ in 0..MOST_RUNS {
        let mut carried = inits.clone();
        let initials: List =
            variables.iter().map(|(&place, it)| load(m, &inits, place, &it.path)).collect::<Result<_>>()?;
        for ((&place, variable), initial) in variables.iter_mut().zip(initials) {
            variable.symbol = m.terms.shaped_like(initial, Head::Carried(level), &[counter, initial, variable.tag]);
            store(m, &mut carried, place, &variable.path, variable.symbol);
        }

        let (trip, trip_effects) = (m.memory.mark(), m.effects);
        m.loop_level += 1;
        let (yielded, condition) = m.under(counter, |m| run_trip(m, carried.clone()))?;
        m.loop_level -= 1;
        // The stack buffers of a trip are beyond reach after it.
        m.stack.truncate(stack);

        let mut changed: Vec<_> =
            (0..carried.len()).filter(|&it| yielded[it] != carried[it]).map(Place::Carried).collect();
        changed.extend((m.effects != trip_effects).then_some(Place::Effects));
        let mut is_final = add_memory(m, level, trip, &mut variables)?;
        for place in changed {
            is_final &= variables.contains_key(&place);
            variables.entry(place).or_insert_with(|| Variable::new(Vec::new()));
        }
        if is_final {
            for (&place, variable) in &mut variables {
                variable.next = load(m, &yielded, place, &variable.path)?;
                if m.terms.shape(variable.next) != m.terms.shape(variable.symbol) {
                    return Err(m.unknown("carries a tensor whose sizes may change"));
                }
            }
            check_rest_unchanged(m, &variables, &carried, &yielded)?;
            is_final = !narrow_carried(m.terms, level, &mut variables) && are_told_apart(m.terms, &mut variables);
        } else {
            variables.values_mut().for_each(|variable| variable.tag = NOTHING);
        }

        m.effects = effects;
        if is_final {
            m.memory.undo(m.terms, start);
            return Ok(conclude(m, level, &variables, condition, inits, claims));
        }
        m.memory.discard(m.terms, start);
        m.claims.truncate(claims);
        (m.context, m.is_certain) = (context, is_certain);
    }
    Err(m.unknown("has variables that the proof could not settle"))
}

/// Narrows each carried tensor that a trip updates in just one window, the same on every trip, to that window. A buffer
/// gets there by the paths of its writes. Tells whether there was any.
fn narrow_carried(terms: &Terms, level: Level, variables: &mut Variables) -> bool {
    let mut is_narrowed = false;
    for (_, variable) in variables.iter_mut().filter(|(place, _)| matches!(place, Place::Carried(_))) {
        let step = terms.only_patch(variable.next, variable.symbol).map(Step::Window);
        if let Some(step) = step.filter(|step| !step.depends_on(terms, level)) {
            variable.path.push(step);
            is_narrowed = true;
        }
    }
    is_narrowed
}

fn check_rest_unchanged(m: &mut Machine, variables: &Variables, carried: &Data, yielded: &Data) -> Result {
    let mut expected = carried.clone();
    for (&place, variable) in variables.iter().filter(|(place, _)| matches!(place, Place::Carried(_))) {
        store(m, &mut expected, place, &variable.path, variable.next);
    }
    if expected == *yielded {
        Ok(())
    } else {
        Err(m.unknown("changes a tensor outside the window that it seemed to keep to"))
    }
}

/// The steps at the start of `path` that are the same on every trip.
pub(super) fn invariant_part<'p>(terms: &Terms, level: Level, path: &'p [Step]) -> &'p [Step] {
    // The counters of the loops inside it change too.
    let varies = |step: &Step| (level..FIRST_BODY_LEVEL).any(|inner| step.depends_on(terms, inner));
    &path[..path.iter().take_while(|step| !varies(step)).count()]
}

/// Makes a variable of each allocation that has changed since `trip`. Tells whether they all had a fitting one.
fn add_memory(m: &mut Machine, level: Level, trip: Mark, variables: &mut Variables) -> Result<bool> {
    let mut paths: HashMap<AllocationId, &[Step]> = HashMap::new();
    for access in m.memory.accesses[trip.accesses..].iter().filter(|it| it.kind == AccessKind::Write) {
        let path = invariant_part(m.terms, level, access.buffer.steps());
        paths.entry(access.buffer.allocation).and_modify(|known| *known = common_part(known, path)).or_insert(path);
    }
    let mut is_complete = true;
    for (id, before) in m.memory.changes(trip) {
        let after = m.memory.state(id);
        if after.freed_by != before.freed_by {
            return Err(m.unknown("frees a buffer from outside, or from an earlier trip"));
        }
        if after.contents == before.contents {
            continue;
        }
        // A slot changes as a whole when another one is written.
        let is_spoiled = m.memory.allocations[id].slot.is_some()
            && m.memory.accesses[trip.accesses..].iter().any(|it| {
                it.kind == AccessKind::Write
                    && it.buffer.allocation != id
                    && m.memory.do_overlap(id, it.buffer.allocation)
            });
        let mut path = paths.get(&id).copied().filter(|_| !is_spoiled).unwrap_or_default();
        if let Some(known) = variables.get(&Place::Memory(id)) {
            if path.starts_with(&known.path) {
                continue;
            }
            path = common_part(path, &known.path);
        }
        variables.insert(Place::Memory(id), Variable::new(path.to_vec()));
        is_complete = false;
    }
    Ok(is_complete)
}

pub(super) fn common_part<'p>(a: &'p [Step], b: &[Step]) -> &'p [Step] {
    &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()]
}

/// Whether variables that share a symbol are equal on every trip. If not, they are tagged with their next values.
///
/// Those that start undefined always are, since the other program may have more such temporaries, or fewer.
fn are_told_apart(terms: &Terms, variables: &mut Variables) -> bool {
    let (mut nexts, mut ambiguous) = (HashMap::new(), HashSet::new());
    for variable in variables.values() {
        let starts_undefined = terms.head(terms.parts(variable.symbol)[1]) == Head::Undefined;
        let differs = *nexts.entry(variable.symbol).or_insert(variable.next) != variable.next;
        if differs || (starts_undefined && variable.tag == NOTHING) {
            ambiguous.insert(variable.symbol);
        }
    }
    for variable in variables.values_mut().filter(|it| ambiguous.contains(&it.symbol)) {
        variable.tag = variable.next;
    }
    ambiguous.is_empty()
}

/// Gives each variable its value after the loop, and ties the claims of the body to the equations that they mention.
fn conclude(
    m: &mut Machine,
    level: Level,
    variables: &Variables,
    condition: Term,
    mut carried: Data,
    first_claim: usize,
) -> Data {
    let nexts: HashMap<Term, Term> = variables.values().map(|it| (it.symbol, it.next)).collect();
    for position in first_claim..m.claims.len() {
        let claim = m.claims[position];
        let both = m.terms.tuple(&[claim.context, claim.term]);
        let equations = equations(m.terms, level, &nexts, both);
        if !equations.is_empty() {
            m.claims[position].term = m.terms.tuple(&[&[claim.term], &equations[..]].concat());
        }
    }
    // What the condition depends on decides when the loop ends, and whether it does.
    let mut ending = equations(m.terms, level, &nexts, condition);
    if condition != NOTHING {
        ending.push(condition);
        let term = m.terms.scalar(Head::Valid, &ending);
        m.claims.push(Claim { context: m.context, term, op: m.op });
    }
    for (&place, variable) in variables {
        let equations = [equations(m.terms, level, &nexts, variable.symbol), ending.clone()].concat();
        let last = m.terms.shaped_like(variable.symbol, Head::Loop(level), &equations);
        store(m, &mut carried, place, &variable.path, last);
    }
    carried
}

/// Each variable that `term` depends on, followed by its next value, in the order in which they are met.
fn equations(terms: &mut Terms, level: Level, nexts: &HashMap<Term, Term>, term: Term) -> Vec<Term> {
    let (mut equations, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![term]);
    while let Some(term) = pending.pop() {
        if !terms.depends_on(term, level) || !seen.insert(term) {
            continue;
        }
        terms.work += 1;
        match nexts.get(&term) {
            Some(&next) => {
                equations.extend([term, next]);
                pending.push(next);
            }
            // The tag of an inner loop's variable only names it.
            None if matches!(terms.head(term), Head::Carried(_)) => pending.extend(&terms.parts(term)[..2]),
            None => pending.extend(terms.all_parts(term)),
        }
    }
    equations
}
