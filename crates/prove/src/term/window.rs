//! Windows of an array, and how two of them lie to each other. Each answer "no" means "not for sure".

use smallvec::smallvec;

use super::{Level, List, ONE, Term, Terms, ZERO};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Window {
    pub(crate) offsets: List,
    pub(crate) sizes: List,
    /// 1 wherever the size is 1.
    pub(crate) steps: List,
}

impl Window {
    pub(crate) fn new(offsets: List, sizes: List, mut steps: List) -> Self {
        for (step, _) in steps.iter_mut().zip(&sizes).filter(|&(_, &size)| size == ONE) {
            *step = ONE;
        }
        Window { offsets, sizes, steps }
    }

    pub(crate) fn contiguous(offsets: &[Term], sizes: &[Term]) -> Self {
        Window { offsets: offsets.into(), sizes: sizes.into(), steps: smallvec![ONE; sizes.len()] }
    }

    pub(crate) fn point(indices: &[Term]) -> Self {
        Window::contiguous(indices, &vec![ONE; indices.len()])
    }

    pub(crate) fn covers(&self, shape: &[Term]) -> bool {
        self.sizes[..] == *shape && self.offsets.iter().all(|&it| it == ZERO) && self.steps.iter().all(|&it| it == ONE)
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = Term> {
        self.offsets.iter().chain(&self.sizes).chain(&self.steps).copied()
    }

    fn dims(&self) -> std::ops::Range<usize> {
        0..self.sizes.len()
    }

    fn dim(&self, dim: usize) -> [Term; 3] {
        [self.offsets[dim], self.sizes[dim], self.steps[dim]]
    }
}

impl Terms {
    /// The last index of `window` in `dim`.
    pub(crate) fn last(&mut self, window: &Window, dim: usize) -> Term {
        let count = self.sub(window.sizes[dim], ONE);
        self.dot(window.offsets[dim], &[count], &[window.steps[dim]])
    }

    /// The first and last index in `dim`, if they come in that order.
    fn ends(&mut self, window: &Window, dim: usize) -> Option<(Term, Term)> {
        (self.as_int(window.steps[dim])? > 0).then(|| (window.offsets[dim], self.last(window, dim)))
    }

    pub(crate) fn are_disjoint(&mut self, a: &Window, b: &Window) -> bool {
        self.work += 1;
        a.dims().filter(|&dim| a.offsets[dim] != b.offsets[dim]).any(|dim| {
            let (Some((a_first, a_last)), Some((b_first, b_last))) = (self.ends(a, dim), self.ends(b, dim)) else {
                return false;
            };
            self.is_less(a_last, b_first) || self.is_less(b_last, a_first) || self.are_interleaved(a, b, dim)
        })
    }

    /// Whether two windows have one step in `dim`, and their offsets differ by no multiple of it.
    fn are_interleaved(&mut self, a: &Window, b: &Window, dim: usize) -> bool {
        let Some(step) = self.as_int(a.steps[dim]).filter(|&step| step > 1 && a.steps[dim] == b.steps[dim]) else {
            return false;
        };
        let distance = self.sub(a.offsets[dim], b.offsets[dim]);
        self.as_int(distance).is_some_and(|distance| distance % step != 0)
    }

    /// `inner` as a window of the contents of `outer`, if it lies within that.
    pub(crate) fn relative(&mut self, inner: &Window, outer: &Window) -> Option<Window> {
        let mut relative = inner.clone();
        for dim in inner.dims() {
            if inner.dim(dim) == outer.dim(dim) {
                (relative.offsets[dim], relative.steps[dim]) = (ZERO, ONE);
                continue;
            }
            let ((first, last), (least, most)) = (self.ends(inner, dim)?, self.ends(outer, dim)?);
            if outer.steps[dim] != ONE || !self.is_at_most(least, first) || !self.is_at_most(last, most) {
                return None;
            }
            relative.offsets[dim] = self.sub(first, least);
        }
        Some(relative)
    }

    /// The window of an array that `inner` is of the contents of `outer`.
    pub(crate) fn compose(&mut self, outer: &Window, inner: &Window) -> Window {
        let offsets =
            inner.dims().map(|dim| self.dot(outer.offsets[dim], &[inner.offsets[dim]], &[outer.steps[dim]])).collect();
        let steps = inner.dims().map(|dim| self.mul(outer.steps[dim], inner.steps[dim])).collect();
        Window::new(offsets, inner.sizes.clone(), steps)
    }

    /// Whether `outer` has all the indices of `inner` in `dim`, and `inner` has some.
    fn lies_within(&mut self, inner: &Window, outer: &Window, dim: usize) -> bool {
        let (Some((first, last)), Some((least, most))) = (self.ends(inner, dim), self.ends(outer, dim)) else {
            return false;
        };
        let is_plain = outer.steps[dim] == ONE && self.as_int(inner.sizes[dim]) > Some(0);
        is_plain && self.is_at_most(least, first) && self.is_at_most(last, most)
    }

    /// What two windows share, if that is a window with elements.
    pub(super) fn intersection(&mut self, a: &Window, b: &Window) -> Option<Window> {
        let mut shared = a.clone();
        for dim in a.dims().filter(|&dim| a.dim(dim) != b.dim(dim)) {
            if let Some(inner) =
                [(a, b), (b, a)].into_iter().find(|&(inner, outer)| self.lies_within(inner, outer, dim))
            {
                [shared.offsets[dim], shared.sizes[dim], shared.steps[dim]] = inner.0.dim(dim);
                continue;
            }
            let (&[a_first, a_size, 1], &[b_first, b_size, 1]) =
                (&self.as_ints(&a.dim(dim))?[..], &self.as_ints(&b.dim(dim))?[..])
            else {
                return None;
            };
            let (first, end) = (a_first.max(b_first), a_first.checked_add(a_size)?.min(b_first.checked_add(b_size)?));
            shared.offsets[dim] = self.int(first);
            shared.sizes[dim] = self.int(end.checked_sub(first).filter(|&size| size > 0)?);
        }
        Some(shared)
    }

    /// Whether `window` is a different set of elements for each value of the `counters` of `level`: each counter moves
    /// it, along some dimension, by at least its extent.
    pub(crate) fn is_exclusive(&mut self, window: &Window, level: Level, counters: &[Term]) -> bool {
        let varying: List = counters.iter().copied().filter(|&it| self.depends_on(it, level)).collect();
        varying.iter().all(|&counter| {
            window.dims().any(|dim| {
                let Some((first, last)) = self.ends(window, dim) else { return false };
                let Some((_, strides)) = self.linear_in(first, level, &[counter]) else { return false };
                let (extent, distance) = (self.sub(last, first), self.mul(strides[0], self.parts(counter)[2]));
                self.is_less(extent, distance)
            })
        })
    }
}
