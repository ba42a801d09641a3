//! Run-time sizes, strides and slices, and walks over them.

use tenbuf_ir::smallvec::{SmallVec, smallvec};

/// One number for each dimension.
pub type Dims = SmallVec<[i64; 4]>;

/// The number of elements, or `u64::MAX` if that overflows. Negative sizes count as zero.
pub fn count(sizes: &[i64]) -> u64 {
    sizes.iter().fold(1, |count: u64, &size| count.saturating_mul(size.max(0) as u64))
}

/// The strides of a contiguous, row-major layout.
pub fn row_major(sizes: &[i64]) -> Dims {
    let mut strides: Dims = smallvec![1; sizes.len()];
    for dim in (1..sizes.len()).rev() {
        strides[dim - 1] = strides[dim].saturating_mul(sizes[dim]);
    }
    strides
}

/// The sum of each index times its stride.
#[inline]
pub fn dot(indices: &[i64], strides: &[i64]) -> i64 {
    indices.iter().zip(strides).fold(0, |sum: i64, (index, &stride)| sum.wrapping_add(index.wrapping_mul(stride)))
}

/// `start`, with `distances` added to its last dimensions.
pub fn shifted(start: &[i64], distances: &[i64]) -> Dims {
    let mut indices = Dims::from_slice(start);
    indices.iter_mut().rev().zip(distances.iter().rev()).for_each(|(index, &by)| *index = index.saturating_add(by));
    indices
}

/// Whether there is an element at `indices`.
#[inline]
pub fn contains(sizes: &[i64], indices: &[i64]) -> bool {
    sizes.len() == indices.len() && indices.iter().zip(sizes).all(|(index, &size)| (0..size).contains(index))
}

/// The indices of the element that comes at `position` in row-major order.
pub fn indices_of(sizes: &[i64], position: usize) -> Dims {
    row_major(sizes).iter().zip(sizes).map(|(&stride, &size)| position as i64 / stride.max(1) % size.max(1)).collect()
}

/// The indices of every element, in row-major order.
pub fn points(sizes: &[i64]) -> impl Iterator<Item = Dims> + use<> {
    let sizes = Dims::from_slice(sizes);
    std::iter::successors((count(&sizes) > 0).then(|| smallvec![0; sizes.len()]), move |point: &Dims| {
        let dim = (0..sizes.len()).rfind(|&dim| point[dim] + 1 < sizes[dim])?;
        let mut next = Dims::from_slice(point);
        next[dim] += 1;
        next[dim + 1..].fill(0);
        Some(next)
    })
}

/// Calls `visit` with the address of every element of a strided layout, in row-major order.
#[inline]
pub fn for_each_address(offset: i64, sizes: &[i64], strides: &[i64], mut visit: impl FnMut(usize)) {
    let Some((&length, outer)) = sizes.split_last() else { return visit(offset as usize) };
    let step = strides[outer.len()];
    for row in points(outer).take_while(|_| length > 0) {
        let start = offset + dot(&row, strides);
        (0..length).for_each(|index| visit((start + index * step) as usize));
    }
}

/// A rectangular part of a tensor or buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The first index in each dimension.
    pub offsets: Dims,
    /// The number of elements in each dimension.
    pub sizes: Dims,
    /// The step in each dimension.
    pub steps: Dims,
}

impl Slice {
    /// The slice with steps of one.
    pub fn contiguous(offsets: &[i64], sizes: &[i64]) -> Self {
        Slice { offsets: offsets.into(), sizes: sizes.into(), steps: smallvec![1; sizes.len()] }
    }

    /// Whether all its elements lie inside something of these sizes.
    pub fn is_inside(&self, sizes: &[i64]) -> bool {
        let fits = |dim: usize| {
            let last = (self.sizes[dim] - 1).saturating_mul(self.steps[dim]).saturating_add(self.offsets[dim]);
            [self.offsets[dim], last].iter().all(|index| (0..sizes[dim]).contains(index))
        };
        let is_shape = self.sizes.len() == sizes.len() && self.sizes.iter().all(|&size| size >= 0);
        is_shape && (self.sizes.contains(&0) || (0..sizes.len()).all(fits))
    }

    /// Its offset and strides in something that has `strides`.
    pub fn layout(&self, strides: &[i64]) -> (i64, Dims) {
        let scaled = self.steps.iter().zip(strides).map(|(step, &stride)| step.wrapping_mul(stride));
        (dot(&self.offsets, strides), scaled.collect())
    }
}
