//! Whether two terms agree element by element, although the second fuses ops of the first or runs them in slices.
//!
//! Each rule is sound by itself: it turns "`second` is as good as `first`, for all values of the indices in them" into the
//! same claim about other terms. Which rule is tried, and with which window, is only a guess.
//!
//! **Cost:** each pair is decided once, and all stop when the work runs out.

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::with_stack;

use crate::term::{FIRST_BODY_LEVEL, Head, Level, List, ONE, Term, Terms, Window, ZERO};

pub(crate) struct Comparison<'a> {
    terms: &'a mut Terms,
    /// Each answer, with the loop whose trip it is about, if any.
    known: HashMap<(Term, Term, Option<Term>), bool>,
    trip: Option<Trip>,
    /// The first program's views of each array, by their shapes.
    views: HashMap<(Term, List), Vec<Term>>,
    most_work: usize,
}

/// Any one trip of a loop that writes a slice on each. No earlier trip has written to its `tile`.
#[derive(Clone)]
struct Trip {
    recurrence: Recurrence,
    tile: Window,
}

/// A counted loop with one variable.
#[derive(Clone, Copy)]
struct Recurrence {
    result: Term,
    level: Level,
    variable: Term,
    next: Term,
    initial: Term,
    /// It goes from 0 in steps of 1.
    counter: Term,
    trips: i64,
}

impl<'a> Comparison<'a> {
    /// `arrays` are those that the first program makes.
    pub fn new(terms: &'a mut Terms, arrays: impl Iterator<Item = Term>, most_work: usize) -> Self {
        let mut views: HashMap<(Term, List), Vec<Term>> = HashMap::new();
        for view in arrays.filter(|&array| terms.head(array) == Head::View) {
            views.entry((terms.parts(view)[0], terms.shape(view))).or_default().push(view);
        }
        views.values_mut().for_each(|alike| alike.sort_unstable());
        Comparison { terms, known: HashMap::new(), trip: None, views, most_work }
    }

    /// Whether `second` is `first` wherever that is defined. "No" means "not for sure".
    pub fn refines(&mut self, first: Term, second: Term) -> bool {
        if first == second {
            return true;
        }
        self.terms.work += 1;
        if self.terms.work > self.most_work {
            return false;
        }
        // A term from before the loop may have a loop of its own at that level.
        let outer = self.trip.take_if(|trip| !self.terms.depends_on(second, trip.recurrence.level));
        let key = (first, second, self.trip.as_ref().map(|trip| trip.recurrence.result));
        let holds = self.known.get(&key).copied().unwrap_or_else(|| {
            // A claim must not lean on itself.
            self.known.insert(key, false);
            let holds = with_stack(|| self.decide(first, second));
            tracing::trace!(holds, "{} for {}", self.terms.show(second, 3), self.terms.show(first, 3));
            self.known.insert(key, holds);
            holds
        });
        self.trip = self.trip.take().or(outer);
        holds
    }

    /// What `element` was before the loop, if it is one of the present trip's tile of the variable.
    fn before_the_loop(&mut self, element: Term) -> Option<Term> {
        let Trip { recurrence, tile } = self.trip.as_ref()?;
        let (Head::Element, &[array, position]) = (self.terms.head(element), self.terms.parts(element)) else {
            return None;
        };
        let shape = Some(self.terms.shape(array)).filter(|_| array == recurrence.variable)?;
        let indices = self.terms.coordinates(&shape, position)?;
        self.terms.relative(&Window::point(&indices), tile)?;
        let earlier = self.terms.at(recurrence.initial, &indices);
        Some(self.terms.settled(earlier))
    }

    fn decide(&mut self, first: Term, second: Term) -> bool {
        if let Some(earlier) = self.before_the_loop(second) {
            return self.refines(first, earlier);
        }
        let terms = &*self.terms;
        if terms.is_array(first) != terms.is_array(second) || terms.shape(first) != terms.shape(second) {
            return false;
        }
        match (terms.head(first), terms.head(second)) {
            (Head::Undefined, _) => true,
            _ if terms.is_array(first) => self.arrays_agree(first, second),
            (Head::Element, Head::Element) if self.elements_agree(first, second) => true,
            (_, Head::Element) if self.agree_in_each_case(first, second) => true,
            // The second has fused the op that makes this element, or has it in a list.
            (Head::Element, _) => self.terms.unfolded(first).is_some_and(|computed| self.refines(computed, second)),
            (_, Head::Element) => self.terms.unfolded(second).is_some_and(|computed| self.refines(first, computed)),
            (Head::Reduction(..), Head::Reduction(..)) => self.reductions_agree(first, second),
            _ => self.parts_agree(first, second),
        }
    }

    fn all_refine(&mut self, first: &[Term], second: &[Term]) -> bool {
        first.len() == second.len() && first.iter().zip(second).all(|(&first, &second)| self.refines(first, second))
    }

    fn parts_agree(&mut self, first: Term, second: Term) -> bool {
        let head = self.terms.head(first);
        let [ours, theirs] = [first, second].map(|term| List::from(self.terms.parts(term)));
        if head != self.terms.head(second) || ours.len() != theirs.len() {
            return false;
        }
        match head {
            // With several variables, each would have to be paired with one other throughout.
            Head::Loop(_) if ours.len() > 2 => false,
            // The tag is only a name.
            Head::Carried(_) => self.all_refine(&ours[..2], &theirs[..2]),
            // These are in the order of their ids.
            Head::Sum(_) => self.agree_in_any_order(&ours, &theirs, 2),
            Head::Product(_) | Head::Min | Head::Max | Head::Equal => self.agree_in_any_order(&ours, &theirs, 1),
            Head::Op { kind, .. } if kind.has(Trait::Commutative) => self.agree_in_any_order(&ours, &theirs, 1),
            _ => self.all_refine(&ours, &theirs),
        }
    }

    /// Pairs the runs of `length` terms in two lists of one length.
    fn agree_in_any_order(&mut self, first: &[Term], second: &[Term], length: usize) -> bool {
        let mut wanted: Vec<&[Term]> = first.chunks(length).collect();
        let mut left = Vec::new();
        for run in second.chunks(length) {
            match wanted.iter().position(|&other| other == run) {
                Some(at) => _ = wanted.remove(at),
                None => left.push(run),
            }
        }
        wanted
            .into_iter()
            .all(|run| left.iter().position(|other| self.all_refine(run, other)).map(|at| left.remove(at)).is_some())
    }

    fn arrays_agree(&mut self, first: Term, second: Term) -> bool {
        let shape = self.terms.shape(first);
        let heads = [first, second].map(|array| self.terms.head(array));
        if let Some(sizes) = self.terms.as_ints(&shape).filter(|_| heads.contains(&Head::Listed)) {
            let [ours, theirs] = [first, second].map(|array| self.terms.elements(array, &sizes));
            return self.all_refine(&ours, &theirs);
        }
        if heads[0] == heads[1] && self.parts_agree(first, second) {
            return true;
        }
        if let Some(recurrence) =
            Recurrence::of(self.terms, second).filter(|it| !self.terms.depends_on(first, it.level))
        {
            return self.tiles_agree(first, &recurrence).or_else(|| self.sums_agree(first, &recurrence)) == Some(true);
        }
        let is_made_by_element = heads.iter().any(|head| matches!(head, Head::Build(_) | Head::View | Head::Splat));
        let are_both_built = heads.iter().all(|head| matches!(head, Head::Build(_)));
        if !is_made_by_element || are_both_built || self.terms.is_in_body(first) || self.terms.is_in_body(second) {
            return false;
        }
        let indices = self.terms.indices(FIRST_BODY_LEVEL, &shape);
        let [ours, theirs] = [first, second].map(|array| self.computed_at(array, &indices));
        // Where only the second is computed here, the first is a window of what some op computes.
        let is_window = matches!(heads, [Head::View, Head::Build(_)]);
        let ours = is_window.then(|| self.terms.unfolded(ours)).flatten().unwrap_or(ours);
        self.refines(ours, theirs)
    }

    /// The element of `array` at its own `indices`.
    fn computed_at(&mut self, array: Term, indices: &[Term]) -> Term {
        match self.terms.head(array) {
            Head::Build(FIRST_BODY_LEVEL) => self.terms.parts(array)[0],
            _ => self.terms.at(array, indices),
        }
    }

    /// Two elements agree if the second's array is a window of the first's, in which they have the same place.
    fn elements_agree(&mut self, first: Term, second: Term) -> bool {
        let [(whole, position), (part, inner)] =
            [first, second].map(|it| (self.terms.parts(it)[0], self.terms.parts(it)[1]));
        let shape = self.terms.shape(part);
        if self.terms.shape(whole) == shape && self.refines(position, inner) {
            return self.refines(whole, part);
        }
        // What the first only rearranges, the second may have stored in its new order.
        for view in self.views.get(&(whole, shape.clone())).cloned().unwrap_or_default() {
            let there = self.terms.coordinates(&shape, inner).map(|indices| self.terms.at(view, &indices));
            if there == Some(first) && self.refines(view, part) {
                return true;
            }
        }
        self.window_between(whole, position, part, inner).is_some_and(|window| {
            let expected = self.terms.slice(whole, &window);
            self.refines(expected, part)
        })
    }

    /// A small array is a list, so an element of it is known once its indices are.
    fn agree_in_each_case(&mut self, first: Term, second: Term) -> bool {
        let &[list, position] = self.terms.parts(second) else { return false };
        let cases =
            (self.terms.head(list) == Head::Listed).then(|| self.terms.cases(position, [first, second])).flatten();
        cases.is_some_and(|cases| cases.into_iter().all(|[first, second]| self.refines(first, second)))
    }

    fn window_between(&mut self, whole: Term, position: Term, part: Term, inner: Term) -> Option<Window> {
        let terms = &mut *self.terms;
        let (shape, sizes) = (terms.shape(whole), terms.shape(part));
        let (outer, inner) = (terms.coordinates(&shape, position)?, terms.coordinates(&sizes, inner)?);
        let offsets: List = outer.iter().zip(&inner).map(|(&outer, &inner)| terms.sub(outer, inner)).collect();
        let mut fits = |dim: usize| {
            let end = terms.add(offsets[dim], sizes[dim]);
            !terms.is_in_body(offsets[dim]) && terms.is_not_negative(offsets[dim]) && terms.is_at_most(end, shape[dim])
        };
        (shape.len() == sizes.len() && (0..shape.len()).all(&mut fits)).then(|| Window::contiguous(&offsets, &sizes))
    }

    fn reductions_agree(&mut self, first: Term, second: Term) -> bool {
        let (Head::Reduction(own, output), Head::Reduction(level, other)) =
            (self.terms.head(first), self.terms.head(second))
        else {
            return false;
        };
        let [ours, theirs] = [first, second].map(|term| List::from(self.terms.parts(term)));
        let steps = self.terms.steps_at(first, level);
        let is_captured = own != level && self.terms.depends_on(first, level);
        if output != other || ours.len() != theirs.len() || steps[..] != *self.terms.parts(theirs[0]) {
            return false;
        }
        if is_captured {
            return !self.terms.depends_on(second, own)
                && self.moved(second, own).is_some_and(|it| self.refines(first, it));
        }
        let ours = if own == level { Some(first) } else { self.moved(first, level) };
        ours.is_some_and(|ours| self.all_refine(&List::from(self.terms.parts(ours))[1..], &theirs[1..]))
    }

    /// The same reduction with the indices of `level`, which it does not depend on.
    fn moved(&mut self, reduction: Term, level: Level) -> Option<Term> {
        let Head::Reduction(_, output) = self.terms.head(reduction) else { return None };
        let (mut parts, steps) = (List::from(self.terms.parts(reduction)), self.terms.steps_at(reduction, level));
        let first_next = parts.len() / 2 + 1;
        for next in &mut parts[first_next..] {
            *next = self.terms.at_step(*next, reduction, level, &steps)?;
        }
        parts[0] = self.terms.tuple(&steps);
        Some(self.terms.scalar(Head::Reduction(level, output), &parts))
    }

    /// Each trip writes its own slice of one dimension, from nothing that another trip wrote, and together they cover it.
    fn tiles_agree(&mut self, first: Term, recurrence: &Recurrence) -> Option<bool> {
        let Recurrence { level, variable, next, counter, trips, .. } = *recurrence;
        let terms = &mut *self.terms;
        let (shape, (base, patches)) = (terms.shape(first), terms.patched_windows(next));
        let dim = patches.first()?.offsets.iter().position(|&offset| terms.depends_on(offset, level))?;
        let extent = terms.as_int(shape[dim]).filter(|extent| base == variable && extent % trips == 0)?;
        let mut tile = Window::contiguous(&vec![ZERO; shape.len()], &shape);
        tile.sizes[dim] = terms.int(extent / trips);
        tile.offsets[dim] = terms.mul(counter, tile.sizes[dim]);
        patches.iter().try_for_each(|patch| terms.relative(patch, &tile).map(drop))?;
        let [expected, part] = [first, next].map(|array| terms.slice(array, &tile));
        // `first` knows nothing of the variable, so only an element of the tile can agree with a part of it.
        let outer = self.trip.replace(Trip { recurrence: *recurrence, tile });
        let holds = self.refines(expected, part);
        self.trip = outer;
        Some(holds)
    }

    /// Each trip takes the next steps of the outermost loop of a reduction, from where the trip before it ended.
    fn sums_agree(&mut self, first: Term, recurrence: &Recurrence) -> Option<bool> {
        let Recurrence { level, variable, next, initial, counter, trips, .. } = *recurrence;
        let indices = self.terms.indices(FIRST_BODY_LEVEL, &self.terms.shape(first));
        let [whole, some] = [first, next].map(|array| self.computed_at(array, &indices));
        let terms = &mut *self.terms;
        let whole = terms.unfolded(whole).unwrap_or(whole);
        let (Head::Reduction(..), Head::Reduction(inner, _)) = (terms.head(whole), terms.head(some)) else {
            return None;
        };
        let (&[_, start, step], &[steps, so_far, own_step]) = (terms.parts(whole), terms.parts(some)) else {
            return None;
        };
        let (all, mut taken) = (terms.steps_at(whole, inner), List::from(terms.parts(steps)));
        let cut = all.iter().position(|&index| index != ZERO).filter(|&cut| taken.get(..cut) == Some(&all[..cut]))?;
        let [total, length] = [all[cut], *taken.get(cut)?]
            .map(|index| if index == ZERO { Some(0) } else { terms.as_int(terms.parts(index)[1]) });
        let length = length?.checked_add(1).filter(|length| length.checked_mul(trips) == total.map(|last| last + 1))?;
        let is_free = !terms.depends_on(whole, inner) && !terms.is_in_body(first) && !terms.is_in_body(next);
        if !is_free || taken[cut + 1..] != all[cut + 1..] || so_far != terms.at(variable, &indices) {
            return None;
        }
        taken[cut] = terms.add_scaled(taken[cut], length, counter, 64);
        let (step, own_start) = (terms.at_step(step, whole, inner, &taken)?, terms.at(initial, &indices));
        Some(!self.mentions_variable(own_step, level) && self.refines(start, own_start) && self.refines(step, own_step))
    }

    /// Whether `term` depends on what earlier trips of the loop at `level` have left.
    fn mentions_variable(&mut self, term: Term, level: Level) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![term]);
        while let Some(term) = pending.pop() {
            self.terms.work += 1;
            if self.terms.head(term) == Head::Carried(level) {
                return true;
            }
            let parts = self.terms.all_parts(term).iter().copied();
            pending.extend(parts.filter(|&part| self.terms.depends_on(part, level) && seen.insert(part)));
        }
        false
    }
}

impl Recurrence {
    fn of(terms: &Terms, array: Term) -> Option<Self> {
        let (Head::Loop(level), &[variable, next]) = (terms.head(array), terms.parts(array)) else { return None };
        let &[counter, initial, _] = terms.parts(variable) else { return None };
        let (Head::Index(..), &[ZERO, last, ONE]) = (terms.head(counter), terms.parts(counter)) else { return None };
        let trips = terms.as_int(last)?.checked_add(1).filter(|&trips| trips > 0)?;
        Some(Recurrence { result: array, level, variable, next, initial, counter, trips })
    }
}
