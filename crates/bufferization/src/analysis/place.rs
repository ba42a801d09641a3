//! Which part of a buffer a value is.
//!
//! An *extent* is a set of elements: a root, or a window of another extent. Extents form a forest. A *place* is an
//! extent in a shape, its *frame*; windows can be compared only if they are given in one frame. Places do not depend on
//! the decisions, because a copy keeps its coordinates.
//!
//! **Invariant:** two live values of one extent are the same elements in the same row-major order, or else lie
//! in different buffers. Values of disjoint extents never overlap. Nothing is known of two different roots.
//!
//! **Cost:** O(log n) a question.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::{Budget, Forest, Mixed, Type, Window};

use super::tiles::{Bounds, DIMENSIONS, EVERYWHERE};

/// How many windows inside each other make up a box. A deeper one has the box of those around it.
const BOXED_DEPTH: Budget = Budget::new("nested windows in a box", 8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Extent(u32);

/// An extent, and the coordinates in which windows of it are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) extent: Extent,
    frame: Frame,
}

type Frame = u32;

/// The coordinates that an extent came with.
const NATIVE: Frame = 0;

/// Where an extent lies in its parent.
#[derive(Clone, Copy)]
struct Cut {
    frame: Frame,
    /// An index into [`Places::windows`].
    window: u32,
}

struct Node {
    /// None for a root, and for an unknown part.
    cut: Option<Cut>,
    /// The type of the first value that had this extent.
    native: Option<Type>,
}

#[derive(Default)]
pub(super) struct Places {
    forest: Forest,
    nodes: Vec<Node>,
    /// Offsets, sizes and strides, end to end.
    windows: Vec<Box<[Mixed]>>,
    window_numbers: HashMap<Box<[Mixed]>, u32>,
    /// Equal windows of one place are one extent.
    children: HashMap<(Place, u32), Extent>,
    /// Equal static shapes are one frame.
    static_frames: HashMap<&'static [i64], Frame>,
    last_frame: Frame,
}

impl Places {
    pub(super) fn clear(&mut self) {
        // Clearing a table costs its capacity, which one large function would make every later one pay.
        let Places { mut forest, mut nodes, .. } = std::mem::take(self);
        forest.clear();
        nodes.clear();
        *self = Places { forest, nodes, ..Places::default() };
    }

    fn add(&mut self, parent: Option<Extent>, node: Node) -> Extent {
        self.nodes.push(node);
        Extent(self.forest.add(parent.map(|parent| parent.0)))
    }

    /// A place about which nothing is known.
    pub(super) fn root(&mut self, ty: Type) -> Place {
        Place { extent: self.add(None, Node { cut: None, native: Some(ty) }), frame: NATIVE }
    }

    /// Some unknown part of `whole`.
    pub(super) fn part(&mut self, whole: Place) -> Place {
        Place { extent: self.add(Some(whole.extent), Node { cut: None, native: None }), frame: NATIVE }
    }

    /// The elements of `window`, whose constants are folded, in a value of type `ty` at `whole`.
    pub(super) fn window(&mut self, whole: Place, ty: Type, window: &Window) -> Extent {
        if window.covers(ty.dims()) {
            return whole.extent;
        }
        let window = self.number(window);
        if let Some(&known) = self.children.get(&(whole, window)) {
            return known;
        }
        let cut = Cut { frame: whole.frame, window };
        let extent = self.add(Some(whole.extent), Node { cut: Some(cut), native: None });
        self.children.insert((whole, window), extent);
        extent
    }

    fn number(&mut self, window: &Window) -> u32 {
        let key: SmallVec<[Mixed; 12]> =
            window.offsets.iter().chain(&window.sizes).chain(&window.strides).copied().collect();
        let next = self.windows.len() as u32;
        let number = *self.window_numbers.entry_ref(&key[..]).or_insert(next);
        if number == next {
            self.windows.push(key[..].into());
        }
        number
    }

    fn numbered(&self, number: u32) -> Window {
        let all = &self.windows[number as usize];
        let rank = all.len() / 3;
        Window { offsets: all[..rank].into(), sizes: all[rank..2 * rank].into(), strides: all[2 * rank..].into() }
    }

    /// The place of a slice of type `ty` that is `extent` of `whole`, a value of type `whole_type`.
    pub(super) fn slice(&mut self, whole: Place, whole_type: Type, extent: Extent, ty: Type) -> Place {
        // A slice that drops dimensions does not have the coordinates of its window.
        if ty.rank() != whole_type.rank() {
            return self.reshaped(extent, ty);
        }
        if extent == whole.extent {
            return whole;
        }
        self.nodes[extent.0 as usize].native.get_or_insert(ty);
        Place { extent, frame: NATIVE }
    }

    /// `extent` in the shape of `ty`.
    pub(super) fn reshaped(&mut self, extent: Extent, ty: Type) -> Place {
        self.last_frame += 1;
        let native_shape = self.nodes[extent.0 as usize].native.and_then(Type::shape);
        let frame = match ty.shape().filter(|_| ty.has_static_shape()) {
            Some(shape) if native_shape == Some(shape) => NATIVE,
            Some(shape) => *self.static_frames.entry(shape).or_insert(self.last_frame),
            // Two dynamic shapes of one type may differ.
            None => self.last_frame,
        };
        Place { extent, frame }
    }

    /// `extent`, what it is a part of, and so on.
    pub(super) fn ancestors(&self, extent: Extent) -> impl Iterator<Item = Extent> {
        std::iter::successors(Some(extent.0), |&inner| self.forest.parent(inner)).map(Extent)
    }

    /// Whether it is only a part of something.
    pub(super) fn is_window(&self, extent: Extent) -> bool {
        self.forest.depth(extent.0) > 0
    }

    pub(super) fn is_within(&self, inner: Extent, outer: Extent) -> bool {
        self.forest.ancestor(inner.0, self.forest.depth(outer.0)) == outer.0
    }

    /// Whether the two lie in windows of one place that visibly share no element.
    pub(super) fn are_disjoint(&self, left: Extent, right: Extent) -> bool {
        self.rival_windows(left, right).is_some_and(|(left, right)| left.is_disjoint(&right))
    }

    /// The two windows of one place that they lie in.
    pub(super) fn rival_windows(&self, left: Extent, right: Extent) -> Option<(Window, Window)> {
        let (left, right) = self.forest.fork(left.0, right.0)?;
        let (left, right) = (self.nodes[left as usize].cut?, self.nodes[right as usize].cut?);
        (left.frame == right.frame).then(|| (self.numbered(left.window), self.numbered(right.window)))
    }

    /// A box around `extent`, in the indices of the outermost window that it lies in.
    pub(super) fn bounds(&self, extent: Extent) -> Option<Bounds> {
        let depths = 1..=self.forest.depth(extent.0).min(BOXED_DEPTH.limit() as u32);
        let mut cuts =
            depths.map_while(|depth| self.nodes[self.forest.ancestor(extent.0, depth) as usize].cut).peekable();
        // It is the same for all windows of one place, and exact as a float.
        let family = u64::from(self.forest.ancestor(extent.0, 0)) << 20
            | u64::from(Some(cuts.peek()?.frame).filter(|it| it >> 20 == 0)?);
        let (mut ranges, mut origin) = ([EVERYWHERE; DIMENSIONS], [0; DIMENSIONS]);
        while let Some(cut) = cuts.next() {
            let window = self.numbered(cut.window);
            let mut is_exact = cuts.peek().is_some_and(|inner| inner.frame == NATIVE);
            for dimension in 0..window.sizes.len().min(DIMENSIONS) {
                let moved = |(first, last): (i64, i64)| {
                    first.checked_add(origin[dimension]).zip(last.checked_add(origin[dimension]))
                };
                let range = window.bounds(dimension).and_then(moved);
                is_exact &= range.is_some() && window.strides[dimension] == Mixed::Static(1);
                ranges[dimension] = range.unwrap_or(ranges[dimension]);
                origin[dimension] = ranges[dimension].0;
            }
            // The indices of the next window count from the start of this one.
            if !is_exact {
                break;
            }
        }
        Some(Bounds { family, ranges })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::intervals::tests::seeded;
    use super::*;

    /// A value, and as its model the elements of the root that it has, in row-major order.
    #[derive(Clone)]
    struct Known {
        place: Place,
        shape: [i64; 2],
        elements: Vec<i64>,
    }

    fn ty(shape: [i64; 2]) -> Type {
        Type::tensor(&shape, Type::f32())
    }

    fn slice(places: &mut Places, whole: &Known, choices: [i64; 6]) -> Known {
        let stride = |dim: usize| 1 + choices[dim] % 2;
        let offset = |dim: usize| choices[2 + dim] % whole.shape[dim];
        let size = |dim: usize| 1 + choices[4 + dim] % ((whole.shape[dim] - offset(dim) - 1) / stride(dim) + 1);
        let list = |entry: &dyn Fn(usize) -> i64| [0, 1].into_iter().map(|dim| Mixed::Static(entry(dim))).collect();
        let window = Window { offsets: list(&offset), sizes: list(&size), strides: list(&stride) };
        let extent = places.window(whole.place, ty(whole.shape), &window);
        let shape = [size(0), size(1)];
        let index = |dim: usize, at: i64| offset(dim) + at * stride(dim);
        let element =
            |at: i64| whole.elements[(index(0, at / shape[1]) * whole.shape[1] + index(1, at % shape[1])) as usize];
        let elements = (0..shape[0] * shape[1]).map(element).collect();
        Known { place: places.slice(whole.place, ty(whole.shape), extent, ty(shape)), shape, elements }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn answers_agree_with_sets_of_elements(
            steps in prop::collection::vec((0..100usize, 0..5u8, prop::array::uniform6(0..24i64)), 0..20),
        ) {
            let mut places = Places::default();
            let mut values = vec![Known { place: places.root(ty([4, 6])), shape: [4, 6], elements: (0..24).collect() }];
            for (pick, action, choices) in steps {
                let whole = values[pick % values.len()].clone();
                let turned = [whole.shape[1], whole.shape[0]];
                values.push(match action {
                    0 => Known { place: places.reshaped(whole.place.extent, ty(turned)), shape: turned, ..whole },
                    _ => slice(&mut places, &whole, choices),
                });
            }
            for left in &values {
                for right in &values {
                    let (inner, outer) = (left.place.extent, right.place.extent);
                    let common = left.elements.iter().filter(|it| right.elements.contains(it)).count();
                    prop_assert!(inner != outer || left.elements == right.elements);
                    prop_assert!(!places.is_within(inner, outer) || common == left.elements.len());
                    prop_assert!(!places.are_disjoint(inner, outer) || common == 0);
                    if let Some((one, other)) = places.bounds(inner).zip(places.bounds(outer)) {
                        let are_apart = one.ranges.iter().zip(other.ranges).any(|(a, b)| a.1 < b.0 || b.1 < a.0);
                        prop_assert!(one.family != other.family || !are_apart || common == 0);
                    }
                }
            }
        }
    }

    #[test]
    fn parts_of_two_rows_are_disjoint_and_within_their_rows() {
        let mut places = Places::default();
        let root = Known { place: places.root(ty([4, 6])), shape: [4, 6], elements: (0..24).collect() };
        let rows = [0, 1].map(|row| slice(&mut places, &root, [0, 0, row, 0, 0, 5]).place);
        let parts = rows.map(|row| places.part(row).extent);
        assert!(places.are_disjoint(parts[0], parts[1]));
        assert!(places.is_within(parts[0], rows[0].extent) && !places.is_within(parts[0], rows[1].extent));
    }
}
