//! Reading and replacing the windows of an array.
//!
//! An updated array is a base under a stack of *patches*. In the normal form:
//! - putting a part back where it came from changes nothing;
//! - a patch that a later one hides is gone, and one that lies within an earlier one updates that;
//! - disjoint patches are in the order of their offsets;
//! - a base that the patches cover is forgotten;
//! - a part that is itself patches on its window, or on nothing, is those patches.
//!
//! So it makes no difference whether a tile is computed apart and inserted, or in place.

use tenbuf_ir::{Budget, with_stack};

use super::{Head, List, Term, Terms, Window, ZERO, points};

/// Deeper patches are left as they are, which keeps a long chain of updates linear.
const PATCHES: Budget = Budget::new("patches that a window is compared with", 160);

/// An array of up to this many elements becomes a list once it has this many patches, since that is cheaper to update.
const MOST_LISTED: i64 = 128;
const MANY_PATCHES: usize = 20;

#[derive(Clone)]
struct Patch {
    window: Window,
    part: Term,
}

impl Terms {
    /// The top patch of `array`, and what lies under it.
    fn top_patch(&self, array: Term) -> Option<(Patch, Term)> {
        let (Head::Update, &[below, part, ref rest @ ..]) = (self.head(array), self.parts(array)) else { return None };
        let (offsets, steps) = rest.split_at(self.rank(array));
        Some((
            Patch { window: Window { offsets: offsets.into(), sizes: self.shape(part), steps: steps.into() }, part },
            below,
        ))
    }

    /// The window in which `array` differs from `base`, if it is one patch on that.
    pub(crate) fn only_patch(&self, array: Term, base: Term) -> Option<Window> {
        self.top_patch(array).filter(|&(_, below)| below == base).map(|(patch, _)| patch.window)
    }

    /// The base of `array`, and the windows of its patches.
    pub(crate) fn patched_windows(&self, array: Term) -> (Term, Vec<Window>) {
        let (base, patches) = self.patches(array);
        (base, patches.into_iter().map(|patch| patch.window).collect())
    }

    /// The base of `array` and its patches, the lowest first.
    fn patches(&self, mut array: Term) -> (Term, Vec<Patch>) {
        let mut patches = Vec::new();
        while let Some((patch, below)) = self.top_patch(array).filter(|_| patches.len() < PATCHES.limit()) {
            patches.push(patch);
            array = below;
        }
        patches.reverse();
        (array, patches)
    }

    fn stack(&mut self, base: Term, patches: &[Patch]) -> Term {
        let shape = self.shape(base);
        patches.iter().fold(base, |below, Patch { window, part }| {
            self.array(Head::Update, &shape, &[&[below, *part], &window.offsets[..], &window.steps[..]].concat())
        })
    }

    /// The simplest array that has the contents of `window`, and where it has them.
    pub(super) fn look_through_updates(&mut self, mut array: Term, mut window: Window) -> (Term, Window) {
        for _ in 0..PATCHES.limit() {
            let Some((patch, below)) = self.top_patch(array) else { break };
            if self.are_disjoint(&window, &patch.window) {
                array = below;
            } else if let Some(inner) = self.relative(&window, &patch.window) {
                (array, window) = (patch.part, inner);
            } else {
                break;
            }
        }
        (array, window)
    }

    pub(crate) fn slice(&mut self, array: Term, window: &Window) -> Term {
        if window.covers(&self.shape(array)) {
            return array;
        }
        if window.sizes.contains(&ZERO) {
            return self.undefined(&window.sizes);
        }
        let (array, window) = self.look_through_updates(array, window.clone());
        if window.covers(&self.shape(array)) {
            return array;
        }
        self.patched_slice(array, &window).unwrap_or_else(|| self.window_of(array, &window))
    }

    /// The slice of the base, under what `window` has of each patch.
    fn patched_slice(&mut self, array: Term, window: &Window) -> Option<Term> {
        let (base, patches) = self.patches(array);
        let mut shares = Vec::new();
        for patch in patches {
            if self.are_disjoint(window, &patch.window) {
                continue;
            }
            if let Some(window) = self.relative(&patch.window, window) {
                shares.push(Patch { window, part: patch.part });
                continue;
            }
            let shared = self.intersection(window, &patch.window)?;
            let (source, target) = (self.relative(&shared, &patch.window)?, self.relative(&shared, window)?);
            shares.push(Patch { window: target, part: with_stack(|| self.slice(patch.part, &source)) });
        }
        let base = self.window_of(base, window);
        Some(shares.iter().fold(base, |array, share| self.update(array, &share.window, share.part)))
    }

    /// `array` with `part`, which has the rank of `array`, in `window`.
    pub(crate) fn update(&mut self, array: Term, window: &Window, part: Term) -> Term {
        with_stack(|| self.update_here(array, window, part))
    }

    fn update_here(&mut self, array: Term, window: &Window, part: Term) -> Term {
        // In a valid program the sizes are equal, even where their terms differ.
        let window = &Window::new(window.offsets.clone(), self.shape(part), window.steps.clone());
        if window.covers(&self.shape(array)) {
            return part;
        }
        if window.sizes.contains(&ZERO) {
            return array;
        }
        if let Some(updated) = self.update_elements(array, window, part) {
            return updated;
        }
        let old_part = self.slice(array, window);
        if old_part == part {
            return array;
        }
        match self.patches_over(part, old_part) {
            Some(patches) => patches.iter().fold(array, |array, patch| {
                let window = self.compose(window, &patch.window);
                self.update(array, &window, patch.part)
            }),
            None => self.add_patch(array, Patch { window: window.clone(), part }),
        }
    }

    /// The update of a list, or of an array that should be one, in a constant window.
    fn update_elements(&mut self, array: Term, window: &Window, part: Term) -> Option<Term> {
        let shape = self.shape(array);
        let (sizes, part_sizes) =
            (self.sizes_up_to(&shape, MOST_LISTED)?, self.sizes_up_to(&window.sizes, MOST_LISTED)?);
        let is_patchwork = self.head(array) == Head::Listed || self.patches(array).1.len() >= MANY_PATCHES;
        if !is_patchwork && self.small_sizes(&shape).is_none() {
            return None;
        }
        let (offsets, steps) = (self.as_ints(&window.offsets)?, self.as_ints(&window.steps)?);
        let mut elements = self.elements(array, &sizes);
        for (point, element) in points(&part_sizes).zip(self.elements(part, &part_sizes)) {
            let mut position = 0;
            for dim in 0..sizes.len() {
                let index = point[dim].checked_mul(steps[dim])?.checked_add(offsets[dim])?;
                position = position * sizes[dim] + (0..sizes[dim]).contains(&index).then_some(index)?;
            }
            elements[position as usize] = element;
        }
        Some(self.listed(&shape, &elements))
    }

    /// Patches that turn `old` into `new`, if `new` is made of such.
    fn patches_over(&mut self, new: Term, old: Term) -> Option<Vec<Patch>> {
        let (base, patches) = self.patches(new);
        if patches.is_empty() {
            return None;
        }
        let (old_base, old_patches) = self.patches(old);
        let is_covered = self.head(base) == Head::Covered;
        let mut is_hidden = |old: &Patch| patches.iter().any(|new| self.relative(&old.window, &new.window).is_some());
        (is_covered || (base == old_base && old_patches.iter().all(&mut is_hidden))).then_some(patches)
    }

    fn add_patch(&mut self, array: Term, new: Patch) -> Term {
        // The patches from the top that `new` does not meet, and what lies under them.
        let (mut apart, mut below) = (Vec::new(), array);
        for _ in 0..PATCHES.limit() {
            let Some((patch, next)) = self.top_patch(below) else { break };
            if self.are_disjoint(&new.window, &patch.window) {
                apart.push(patch);
            } else if self.relative(&patch.window, &new.window).is_none() {
                // It lies within this patch, or else meets it in a way that is not known.
                let Some(inner) = self.relative(&new.window, &patch.window) else { break };
                let part = self.update(patch.part, &inner, new.part);
                return self.replace_patch(next, Patch { part, ..patch }, apart);
            }
            below = next;
        }
        apart.reverse();
        let place = apart.iter().rposition(|it| self.order(it) < self.order(&new)).map_or(0, |place| place + 1);
        apart.insert(place, new);
        let updated = self.stack(below, &apart);
        self.forget_covered_base(updated)
    }

    /// `below` under `patch` and then `above`, of which the topmost comes first.
    fn replace_patch(&mut self, below: Term, patch: Patch, mut above: Vec<Patch>) -> Term {
        above.push(patch.clone());
        above.reverse();
        let (base, pieces) = self.patches(patch.part);
        if self.head(base) != Head::Covered {
            return self.stack(below, &above);
        }
        // Its part has become patches on nothing. Those are added one by one, so that each finds its place.
        let pieces: Vec<_> =
            pieces.into_iter().map(|it| Patch { window: self.compose(&patch.window, &it.window), ..it }).collect();
        pieces.iter().chain(&above[1..]).fold(below, |array, it| self.add_patch(array, it.clone()))
    }

    fn order(&self, patch: &Patch) -> Vec<(Option<i64>, Term)> {
        patch.window.offsets.iter().map(|&offset| (self.as_int(offset), offset)).collect()
    }

    /// Disjoint patches whose volumes add up to that of the array cover it.
    fn forget_covered_base(&mut self, array: Term) -> Term {
        let ((base, patches), shape) = (self.patches(array), self.shape(array));
        if self.head(base) == Head::Covered {
            return array;
        }
        let volumes: List = patches.iter().map(|patch| self.volume(&patch.window.sizes)).collect();
        let total = volumes.iter().fold(ZERO, |total, &volume| self.add(total, volume));
        let mut pairs = patches.iter().enumerate().flat_map(|(count, a)| patches[..count].iter().map(move |b| (a, b)));
        if total != self.volume(&shape) || !pairs.all(|(a, b)| self.are_disjoint(&a.window, &b.window)) {
            return array;
        }
        let covered = self.array(Head::Covered, &shape, &[]);
        self.stack(covered, &patches)
    }
}
