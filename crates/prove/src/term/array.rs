//! Arrays that only rearrange others, and the elements of any array.
//!
//! The normal form has two rules. Slices, transposes, broadcasts and reshapes are all one [`Head::View`], of an array
//! that is no view itself where strides can say so. And a small array is the list of its elements, however it was made.

use smallvec::{SmallVec, smallvec};
use tenbuf_ir::{AffineOp, Attr, AttrKind};

use super::{Head, Level, List, ONE, Term, Terms, UNDEFINED, Window, ZERO};

/// An array with at most this many elements is a list of them.
const SMALL: i64 = 32;

/// The indices of each element of an array of `sizes`, in row-major order.
pub(crate) fn points(sizes: &[i64]) -> impl Iterator<Item = SmallVec<[i64; 4]>> {
    (0..sizes.iter().product()).map(|position| point_at(sizes, position))
}

fn point_at(sizes: &[i64], mut position: i64) -> SmallVec<[i64; 4]> {
    let mut point: SmallVec<[i64; 4]> = sizes.into();
    for (index, &size) in point.iter_mut().zip(sizes).rev() {
        (*index, position) = (position % size, position / size);
    }
    point
}

impl Terms {
    /// The sizes of `shape`, if they are constants and make at most `most` elements.
    pub(crate) fn sizes_up_to(&self, shape: &[Term], most: i64) -> Option<SmallVec<[i64; 4]>> {
        let sizes = self.as_ints(shape)?;
        let count = sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0))?;
        (count <= most).then_some(sizes)
    }

    pub(crate) fn small_sizes(&self, shape: &[Term]) -> Option<SmallVec<[i64; 4]>> {
        self.sizes_up_to(shape, SMALL)
    }

    pub(crate) fn row_major(&mut self, shape: &[Term]) -> List {
        let (mut strides, mut stride) = (List::from(shape), ONE);
        for (slot, &size) in strides.iter_mut().zip(shape).rev() {
            (*slot, stride) = (stride, self.mul(stride, size));
        }
        strides
    }

    /// Whether `strides` step through `shape` in row-major order, with no gaps.
    pub(crate) fn is_dense(&mut self, shape: &[Term], strides: &[Term]) -> bool {
        let dense = self.row_major(shape);
        (0..shape.len()).all(|dim| shape[dim] == ONE || strides[dim] == dense[dim])
    }

    pub(crate) fn undefined(&mut self, shape: &[Term]) -> Term {
        self.array(Head::Undefined, shape, &[])
    }

    pub(crate) fn splat(&mut self, shape: &[Term], element: Term) -> Term {
        if element == UNDEFINED || shape.contains(&ZERO) {
            return self.undefined(shape);
        }
        match self.small_sizes(shape) {
            Some(sizes) => self.listed(shape, &vec![element; sizes.iter().product::<i64>() as usize]),
            None => self.array(Head::Splat, shape, &[element]),
        }
    }

    pub(crate) fn listed(&mut self, shape: &[Term], elements: &[Term]) -> Term {
        let Some(&first) = elements.first() else { return self.undefined(shape) };
        if elements.iter().all(|&it| it == UNDEFINED) {
            return self.undefined(shape);
        }
        // All the elements of an array, in order, are that array.
        if self.head(first) == Head::Element {
            let source = self.parts(first)[0];
            let is_own = |(position, &element): (usize, &Term)| {
                self.head(element) == Head::Element
                    && self.parts(element)[0] == source
                    && self.as_int(self.parts(element)[1]) == Some(position as i64)
            };
            if self.shape(source)[..] == *shape && elements.iter().enumerate().all(is_own) {
                return source;
            }
        }
        self.array(Head::Listed, shape, elements)
    }

    /// A scalar constant, or an array of `shape`.
    pub(crate) fn constant(&mut self, attr: Attr, shape: Option<&[Term]>) -> Term {
        let Some(shape) = shape else {
            let head = match *attr.kind() {
                AttrKind::Int { value, ty } => {
                    let width = ty.bit_width().filter(|width| (1..64).contains(width)).unwrap_or(64);
                    Head::Int(value << (64 - width) >> (64 - width))
                }
                _ => attr
                    .as_float()
                    .filter(|it| !it.is_nan() && attr.ty().and_then(|ty| ty.bit_width()) <= Some(64))
                    .map_or(Head::Literal(attr), |it| Head::Float(it.to_bits())),
            };
            return self.scalar(head, &[]);
        };
        let dense = attr.as_dense();
        if let Some(element) = dense.and_then(|dense| dense.splat_value()) {
            let element = self.constant(element, None);
            return self.splat(shape, element);
        }
        match dense.filter(|_| self.small_sizes(shape).is_some()) {
            Some(dense) => {
                let elements: Vec<_> = dense.iter().map(|element| self.constant(element, None)).collect();
                self.listed(shape, &elements)
            }
            None => self.array(Head::Literal(attr), shape, &[]),
        }
    }

    /// The array that `array` views, with the offset and strides of the view. Any other array views itself.
    fn as_view(&mut self, array: Term) -> (Term, Term, List) {
        match (self.head(array), self.parts(array)) {
            (Head::View, &[source, offset, ref strides @ ..]) => (source, offset, strides.into()),
            _ => (array, ZERO, self.row_major(&self.shape(array))),
        }
    }

    fn view(&mut self, source: Term, shape: &[Term], offset: Term, mut strides: List) -> Term {
        match self.head(source) {
            head @ (Head::Undefined | Head::Covered) => return self.array(head, shape, &[]),
            Head::Splat => return self.splat(shape, self.parts(source)[0]),
            _ => {}
        }
        if offset == ZERO && self.shape(source)[..] == *shape && self.is_dense(shape, &strides) {
            return source;
        }
        if let Some(sizes) = self.small_sizes(shape) {
            let element = |point: SmallVec<[i64; 4]>| {
                let point = self.ints(&point);
                let position = self.dot(offset, &point, &strides);
                self.element(source, position)
            };
            let elements: Vec<_> = points(&sizes).map(element).collect();
            return self.listed(shape, &elements);
        }
        for (stride, _) in strides.iter_mut().zip(shape).filter(|&(_, &size)| size == ONE) {
            *stride = ZERO;
        }
        if strides.iter().all(|&stride| stride == ZERO) {
            let element = self.element(source, offset);
            return self.splat(shape, element);
        }
        self.array(Head::View, shape, &[&[source, offset], &strides[..]].concat())
    }

    /// The contents of `window`, without a look at how `array` was updated.
    pub(super) fn window_of(&mut self, array: Term, window: &Window) -> Term {
        let (source, offset, strides) = self.as_view(array);
        let offset = self.dot(offset, &window.offsets, &strides);
        let strides = strides.iter().zip(&window.steps).map(|(&stride, &step)| self.mul(stride, step)).collect();
        self.view(source, &window.sizes, offset, strides)
    }

    /// The array whose dimension `i` is dimension `order[i]` of `array`.
    #[cfg(test)]
    pub(super) fn transpose(&mut self, array: Term, order: &[usize]) -> Term {
        let ((source, offset, strides), shape) = (self.as_view(array), self.shape(array));
        let shape: List = order.iter().map(|&dim| shape[dim]).collect();
        self.view(source, &shape, offset, order.iter().map(|&dim| strides[dim]).collect())
    }

    /// The same elements in row-major order, in a `shape` of the same volume.
    pub(crate) fn reshape(&mut self, array: Term, shape: &[Term]) -> Term {
        let old_shape = self.shape(array);
        if old_shape[..] == *shape {
            return array;
        }
        let ((source, offset, strides), dense) = (self.as_view(array), self.row_major(shape));
        // A reshape that strides could not express is undone first, since this one might be.
        if self.head(source) == Head::View && offset == ZERO && self.is_dense(&old_shape, &strides) {
            let (whole, own) = (self.volume(&self.shape(source)), self.volume(&old_shape));
            if whole == own {
                return self.reshape(source, shape);
            }
        }
        match self.reshaped_strides(&old_shape, &strides, shape) {
            Some(strides) => self.view(source, shape, offset, strides),
            None => self.view(array, shape, ZERO, dense),
        }
    }

    /// The strides at which `new` visits the elements that `old` visits at `strides`, in the same order.
    pub(crate) fn reshaped_strides(&mut self, old: &[Term], strides: &[Term], new: &[Term]) -> Option<List> {
        // Runs of dimensions that are as one: the volume of each, and its least stride. The innermost comes first.
        let mut runs: SmallVec<[(Term, Term); 4]> = SmallVec::new();
        for (&size, &stride) in old.iter().zip(strides).rev().filter(|&(&size, _)| size != ONE) {
            match runs.last_mut() {
                Some((volume, least)) if self.mul(*volume, *least) == stride => *volume = self.mul(*volume, size),
                _ => runs.push((size, stride)),
            }
        }
        let (mut result, mut run, mut taken): (List, _, _) = (smallvec![ONE; new.len()], 0, ONE);
        for (slot, &size) in result.iter_mut().zip(new).rev() {
            let Some(&(volume, least)) = runs.get(run) else { break };
            *slot = self.mul(least, taken);
            taken = self.mul(taken, size);
            // The volumes are equal, so the last run takes all that is left.
            if taken == volume && run + 1 < runs.len() {
                (run, taken) = (run + 1, ONE);
            }
        }
        (run + 1 >= runs.len()).then_some(result)
    }

    /// The array whose element at `indices`, the indices of `level`, is `element`.
    pub(crate) fn build(&mut self, level: Level, shape: &[Term], indices: &[Term], element: Term) -> Term {
        if !self.depends_on(element, level) {
            return self.splat(shape, element);
        }
        if let (Head::Element, &[source, position]) = (self.head(element), self.parts(element))
            && !self.depends_on(source, level)
            && let Some((offset, strides)) = self.linear_in(position, level, indices)
        {
            return self.view(source, shape, offset, strides);
        }
        self.array(Head::Build(level), shape, &[element])
    }

    pub(crate) fn at(&mut self, array: Term, indices: &[Term]) -> Term {
        let (array, point) = self.look_through_updates(array, Window::point(indices));
        let (source, offset, strides) = self.as_view(array);
        let position = self.dot(offset, &point.offsets, &strides);
        if source == array { self.own_element(source, position) } else { self.element(source, position) }
    }

    /// The element at `position`, in row-major order.
    pub(super) fn element(&mut self, array: Term, position: Term) -> Term {
        if matches!(self.head(array), Head::Update | Head::View)
            && let (Some(sizes), Some(position)) =
                (self.sizes_up_to(&self.shape(array), i64::MAX), self.as_int(position))
            && (0..sizes.iter().product()).contains(&position)
        {
            let point = self.ints(&point_at(&sizes, position));
            return tenbuf_ir::with_stack(|| self.at(array, &point));
        }
        self.own_element(array, position)
    }

    fn own_element(&mut self, array: Term, position: Term) -> Term {
        let index = self.as_int(position).and_then(|position| usize::try_from(position).ok());
        match (self.head(array), index) {
            (Head::Undefined, _) => UNDEFINED,
            (Head::Splat, _) => self.parts(array)[0],
            (Head::Listed, Some(index)) if index < self.parts(array).len() => self.parts(array)[index],
            (Head::Literal(attr), Some(index)) if attr.as_dense().is_some_and(|dense| index < dense.len()) => {
                self.constant(attr.as_dense().expect("it is dense").get(index), None)
            }
            _ => self.scalar(Head::Element, &[array, position]),
        }
    }

    /// `scalar` in the form in which ops compute with it. An element is then named the same way, however the array that
    /// it was taken from was arranged. A plain copy keeps the other form, which makes it a view.
    pub(crate) fn settled(&mut self, scalar: Term) -> Term {
        let (Head::Element, &[array, position]) = (self.head(scalar), self.parts(scalar)) else { return scalar };
        let Some(sizes) = self.sizes_up_to(&self.shape(array), i64::MAX).filter(|sizes| !sizes.contains(&0)) else {
            return scalar;
        };
        if self.head(array) != Head::View {
            let is_small = sizes.iter().product::<i64>() <= SMALL;
            return is_small.then(|| self.in_order_of_indices(array, position)).flatten().unwrap_or(scalar);
        }
        let (mut indices, mut rest) = (self.ints(&sizes), position);
        for index in indices.iter_mut().skip(1).rev() {
            let size = *index;
            (*index, rest) = (self.divide(AffineOp::Mod, rest, size), self.divide(AffineOp::FloorDiv, rest, size));
        }
        indices.first_mut().into_iter().for_each(|first| *first = rest);
        let element = self.at(array, &indices);
        tenbuf_ir::with_stack(|| self.settled(element))
    }

    /// The element of a small `array` at `position`, as one of a list that the indices in `position` run through in order.
    fn in_order_of_indices(&mut self, array: Term, position: Term) -> Option<Term> {
        let (mut start, mut indices) = (0, Vec::new());
        for (monomial, times) in self.polynomial(position, 64) {
            match (self.head(monomial), self.parts(monomial)) {
                _ if monomial == ONE => start = times,
                (Head::Index(level, place), &[ZERO, last, ONE]) => {
                    indices.push(((level, place), monomial, self.as_int(last)?.checked_add(1)?, times))
                }
                _ => return None,
            }
        }
        indices.sort_unstable();
        let shape = self.ints(&indices.iter().map(|it| it.2).collect::<Vec<_>>());
        self.small_sizes(&shape).filter(|sizes| !sizes.is_empty())?;
        let (start, strides) = (self.int(start), indices.iter().map(|it| self.int(it.3)).collect());
        let listed = self.view(array, &shape, start, strides);
        Some(self.at(listed, &indices.iter().map(|it| it.1).collect::<List>()))
    }

    /// The elements of an array of these constant `sizes`.
    pub(crate) fn elements(&mut self, array: Term, sizes: &[i64]) -> Vec<Term> {
        if self.head(array) == Head::Listed {
            return self.parts(array).to_vec();
        }
        let element = |point: SmallVec<[i64; 4]>| {
            let point = self.ints(&point);
            self.at(array, &point)
        };
        points(sizes).map(element).collect()
    }
}
