//! An index of spans or writes by their positions and their windows, so that the tiles of a tensor meet only their neighbours.
//!
//! **Cost:** about O(log n) to add one, and for each that a query finds.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::graph::Position;

/// How many dimensions of a window count. In any further ones it is taken to span everything.
pub(super) const DIMENSIONS: usize = 4;

/// A box around some elements. Two boxes that do not meet share no element, if they are of one family.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// The tensor, and the shape of it, that the indices are of.
    pub family: u64,
    /// The first and last index in each dimension.
    pub ranges: [(i64, i64); DIMENSIONS],
}

/// A position, a family and the indices. Rounding to floats keeps their order, so it can only make more boxes meet.
type Point = [f64; 2 + DIMENSIONS];

/// The range of a dimension about which nothing is known.
pub(super) const EVERYWHERE: (i64, i64) = (i64::MIN, i64::MAX);

/// Items, which it knows by their numbers.
#[derive(Default)]
pub(super) struct Tiles(RTree<GeomWithData<Rectangle<Point>, u32>>);

fn corners(
    (start, end): (Position, Position),
    families: (f64, f64),
    ranges: [(i64, i64); DIMENSIONS],
) -> (Point, Point) {
    let mut sides = [(f64::from(start), f64::from(end)), families]
        .into_iter()
        .chain(ranges.map(|(low, high)| (low as f64, high as f64)));
    let sides: [(f64, f64); 2 + DIMENSIONS] =
        std::array::from_fn(|_| sides.next().expect("there is one for each axis"));
    // The tree arranges its boxes by their volumes, so none may be flat.
    (sides.map(|(low, _)| low - 0.25), sides.map(|(_, high)| high + 0.25))
}

impl Tiles {
    /// Without `bounds`, the item may be anywhere.
    pub fn add(&mut self, number: u32, positions: (Position, Position), bounds: Option<Bounds>) {
        // Such an item has a family of its own, which every query finds.
        let (family, ranges) = bounds.map_or((-1.0, [(0, 0); DIMENSIONS]), |it| (it.family as f64, it.ranges));
        let (low, high) = corners(positions, (family, family), ranges);
        self.0.insert(GeomWithData::new(Rectangle::from_corners(low, high), number));
    }

    pub fn is_empty(&self) -> bool {
        self.0.size() == 0
    }

    /// The items at `positions` that may share an element with `bounds`.
    pub fn meeting(&self, positions: (Position, Position), bounds: Option<Bounds>) -> impl Iterator<Item = u32> {
        let anywhere = |families| Some(corners(positions, families, [EVERYWHERE; DIMENSIONS]));
        let boxes = match bounds.map(|it| (it.family as f64, it.ranges)) {
            Some((own, ranges)) => [
                anywhere((f64::MIN, own - 1.0)),
                Some(corners(positions, (own, own), ranges)),
                anywhere((own + 1.0, f64::MAX)),
            ],
            None => [anywhere((f64::MIN, f64::MAX)), None, None],
        };
        let inside = |(low, high)| self.0.locate_in_envelope_intersecting(&AABB::from_corners(low, high));
        boxes.into_iter().flatten().flat_map(inside).map(|item| item.data)
    }
}
