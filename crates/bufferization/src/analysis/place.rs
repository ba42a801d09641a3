//! Which part of a buffer a value is.
//!
//! An extent is a root or a window of another extent. Places do not depend on the decisions, because a copy keeps
//! its coordinates.
//!
//! **Invariant:** two live values of one extent are the same elements in the same row-major order, or else lie
//! in different buffers. Values of disjoint extents never overlap.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::{Mixed, Type, Window};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Extent(u32);

/// An extent, and the coordinates in which windows of it are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) extent: Extent,
    frame: Frame,
}

/// 0 for the coordinates that the extent came with.
type Frame = u32;

struct Node {
    parent: Extent,
    /// An ancestor, placed so that any other is O(log n) jumps away.
    jump: Extent,
    depth: u32,
    /// The parent's frame and the window in it, if known.
    window: Option<(Frame, u32)>,
    /// The type of the first value that had this extent.
    native: Option<Type>,
}

#[derive(Default)]
pub(super) struct Places {
    nodes: Vec<Node>,
    /// Offsets, sizes and strides, end to end.
    windows: Vec<Box<[Mixed]>>,
    window_ids: HashMap<Box<[Mixed]>, u32>,
    children: HashMap<(Place, u32), Extent>,
    static_frames: HashMap<&'static [i64], Frame>,
    last_frame: Frame,
}

impl Places {
    pub(super) fn clear(&mut self) {
        // Clearing a table costs its capacity, which one large function would make every later one pay.
        self.nodes.clear();
        *self = Places { nodes: std::mem::take(&mut self.nodes), ..Places::default() };
    }

    fn node(&self, extent: Extent) -> &Node {
        &self.nodes[extent.0 as usize]
    }

    /// A place about which nothing is known.
    pub(super) fn root(&mut self, ty: Type) -> Place {
        let extent = Extent(self.nodes.len() as u32);
        self.nodes.push(Node { parent: extent, jump: extent, depth: 0, window: None, native: Some(ty) });
        Place { extent, frame: 0 }
    }

    fn child(&mut self, parent: Extent, window: Option<(Frame, u32)>) -> Extent {
        let (node, first) = (self.node(parent), self.node(self.node(parent).jump));
        let evenly_spaced = node.depth - first.depth == first.depth - self.node(first.jump).depth;
        let jump = if evenly_spaced { first.jump } else { parent };
        self.nodes.push(Node { parent, jump, depth: node.depth + 1, window, native: None });
        Extent(self.nodes.len() as u32 - 1)
    }

    /// Some unknown part of `whole`.
    pub(super) fn part(&mut self, whole: Place) -> Place {
        Place { extent: self.child(whole.extent, None), frame: 0 }
    }

    /// The elements of `window`, whose constants are folded, in a value of type `ty` at `whole`.
    pub(super) fn window(&mut self, whole: Place, ty: Type, window: &Window) -> Extent {
        if window.covers(ty.dims()) {
            return whole.extent;
        }
        let key: SmallVec<[Mixed; 12]> =
            window.offsets.iter().chain(&window.sizes).chain(&window.strides).copied().collect();
        let id = *self.window_ids.entry_ref(&key[..]).or_insert(self.windows.len() as u32);
        if id as usize == self.windows.len() {
            self.windows.push(key[..].into());
        }
        self.children.get(&(whole, id)).copied().unwrap_or_else(|| {
            let extent = self.child(whole.extent, Some((whole.frame, id)));
            self.children.insert((whole, id), extent);
            extent
        })
    }

    /// The place of a slice of type `ty` that is `extent` of `whole`. Unless it drops dimensions, it has the
    /// coordinates of its window.
    pub(super) fn slice(&mut self, whole: Place, extent: Extent, ty: Type, drops_dimensions: bool) -> Place {
        match (drops_dimensions, extent == whole.extent) {
            (true, _) => self.reshaped(extent, ty),
            (false, true) => whole,
            (false, false) => {
                self.nodes[extent.0 as usize].native.get_or_insert(ty);
                Place { extent, frame: 0 }
            }
        }
    }

    /// `extent` in the shape of `ty`.
    pub(super) fn reshaped(&mut self, extent: Extent, ty: Type) -> Place {
        self.last_frame += 1;
        let frame = match ty.shape().filter(|_| ty.has_static_shape()) {
            Some(shape) if self.node(extent).native.and_then(Type::shape) == Some(shape) => 0,
            Some(shape) => *self.static_frames.entry(shape).or_insert(self.last_frame),
            None => self.last_frame,
        };
        Place { extent, frame }
    }

    fn ancestor(&self, mut extent: Extent, depth: u32) -> Extent {
        while self.node(extent).depth > depth {
            let node = self.node(extent);
            extent = if self.node(node.jump).depth >= depth { node.jump } else { node.parent };
        }
        extent
    }

    /// `extent`, what it is a window of, and so on.
    pub(super) fn ancestors(&self, extent: Extent) -> impl Iterator<Item = Extent> {
        std::iter::successors(Some(extent), |&inner| Some(self.node(inner).parent).filter(|&outer| outer != inner))
    }

    /// Whether it is only a part of something.
    pub(super) fn is_window(&self, extent: Extent) -> bool {
        self.node(extent).depth > 0
    }

    pub(super) fn is_within(&self, inner: Extent, outer: Extent) -> bool {
        self.ancestor(inner, self.node(outer).depth) == outer
    }

    pub(super) fn are_disjoint(&self, a: Extent, b: Extent) -> bool {
        let depth = self.node(a).depth.min(self.node(b).depth);
        let (mut a, mut b) = (self.node(self.ancestor(a, depth)), self.node(self.ancestor(b, depth)));
        while a.parent != b.parent && a.depth > 0 {
            (a, b) = if a.jump != b.jump {
                (self.node(a.jump), self.node(b.jump))
            } else {
                (self.node(a.parent), self.node(b.parent))
            };
        }
        let window = |id: u32| {
            let all = &self.windows[id as usize];
            let [offsets, sizes, strides] = [0, 1, 2].map(|part| all[part * all.len() / 3..][..all.len() / 3].into());
            Window { offsets, sizes, strides }
        };
        a.window.zip(b.window).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1 && window(a.1).is_disjoint(&window(b.1)))
    }
}
