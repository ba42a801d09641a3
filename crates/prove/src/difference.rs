//! Whether a term of the second program is as good as one of the first, and if not, which read went wrong.

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::Op;

use crate::memory::{Access, AccessKind, follow};
use crate::term::{Head, Term, Terms};

/// The pairs of parts that must refine each other for `second` to refine `first`, or None if nothing would do.
fn pairs_below(terms: &mut Terms, first: Term, second: Term) -> Option<Vec<(Term, Term)>> {
    if terms.is_array(first) != terms.is_array(second) || terms.shape(first) != terms.shape(second) {
        return None;
    }
    let (head, is_alike) = (terms.head(first), terms.head(first) == terms.head(second));
    if head == Head::Undefined {
        return Some(Vec::new());
    }
    if head == Head::Listed && !is_alike {
        let sizes = terms.as_ints(&terms.shape(first))?;
        return Some(terms.elements(first, &sizes).into_iter().zip(terms.elements(second, &sizes)).collect());
    }
    let (a, b) = (terms.parts(first), terms.parts(second));
    let count = match head {
        _ if !is_alike || a.len() != b.len() => return None,
        // With several variables, each would have to be paired with one other throughout. With one, that is given.
        Head::Loop(_) if a.len() > 2 => return None,
        // The tag is only a name.
        Head::Carried(_) => 2,
        _ => a.len(),
    };
    Some(a.iter().copied().zip(b.iter().copied()).take(count).collect())
}

/// Where `second` may differ from `first`, whose undefined parts may be anything: the pairs of terms from the first
/// difference up to the whole. It is empty if there is none.
pub(crate) fn difference(terms: &mut Terms, first: Term, second: Term) -> Vec<(Term, Term)> {
    let (mut parents, mut pending) = (HashMap::new(), vec![(first, second)]);
    let mut seen = HashSet::new();
    while let Some(pair) = pending.pop() {
        if pair.0 == pair.1 || !seen.insert(pair) {
            continue;
        }
        let Some(below) = pairs_below(terms, pair.0, pair.1) else {
            return std::iter::successors(Some(pair), |pair| parents.get(pair).copied()).collect();
        };
        for inner in below.into_iter().filter(|inner| !seen.contains(inner)) {
            parents.insert(inner, pair);
            pending.push(inner);
        }
    }
    Vec::new()
}

/// A read whose buffer held the right array until its last write.
pub(crate) struct StaleRead {
    pub(crate) read: Op,
    pub(crate) write: Op,
    pub(crate) wanted: Term,
}

pub(crate) fn stale_read(terms: &mut Terms, difference: &[(Term, Term)], accesses: &[Access]) -> Option<StaleRead> {
    // An array is mostly seen through an element of it, and an undefined one leaves no more trace than that.
    let mut pairs: HashSet<(Term, Option<Term>)> =
        difference.iter().map(|&(first, second)| (first, Some(second))).collect();
    let &(first, second) = difference.first()?;
    if terms.head(second) == Head::Undefined {
        pairs.extend(ingredients(terms, first).into_iter().map(|array| (array, None)));
    }
    accesses.iter().filter(|access| access.kind == AccessKind::Read).find_map(|access| {
        let (write, earlier) = access.state.replaced?;
        let [wanted, found] = [earlier, access.state.contents].map(|it| follow(terms, it, access.buffer.steps()));
        let [wanted_source, found_source] =
            [wanted, found].map(|it| if terms.head(it) == Head::View { terms.parts(it)[0] } else { it });
        let is_lost = terms.head(found) == Head::Undefined && pairs.contains(&(wanted_source, None));
        let is_replaced =
            pairs.contains(&(wanted, Some(found))) || pairs.contains(&(wanted_source, Some(found_source)));
        // A variable of a loop, or the outcome of a branch, may well equal what it started from.
        let is_plain = terms.is_closed(wanted)
            && terms.is_closed(found)
            && !matches!(terms.head(found_source), Head::Loop(_) | Head::Scatter(_) | Head::Choice);
        (is_plain && wanted != found && (is_lost || is_replaced)).then_some(StaleRead {
            read: access.op,
            write,
            wanted,
        })
    })
}

/// All the arrays that `term` is computed from.
fn ingredients(terms: &Terms, term: Term) -> Vec<Term> {
    let (mut seen, mut pending) = (HashSet::new(), vec![term]);
    while let Some(term) = pending.pop() {
        if seen.insert(term) {
            pending.extend(terms.parts(term));
        }
    }
    seen.into_iter().filter(|&it| terms.is_array(it)).collect()
}

/// The earliest computed array in `second` that has no part in `first`. Every later difference may stem from it.
pub(crate) fn first_novelty(terms: &Terms, first: Term, second: Term) -> Term {
    let known: HashSet<_> = ingredients(terms, first).into_iter().collect();
    let is_computed = |&term: &Term| matches!(terms.head(term), Head::Build(_) | Head::Listed | Head::Loop(_));
    ingredients(terms, second).into_iter().filter(|it| is_computed(it) && !known.contains(it)).min().unwrap_or(second)
}
