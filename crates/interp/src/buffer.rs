//! Views of allocations.

use std::ops::RangeInclusive;

use tenbuf_ir::{DYNAMIC, Type};

use crate::shape::{self, Dims};

/// The value of a memref: a strided view of an allocation. Change its layout to make another view of the same one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(crate) allocation: usize,
    /// For a typed view of an allocation of bytes, the byte that offsets count from.
    pub(crate) first_byte: Option<i64>,
    pub(crate) element: Type,
    /// Where the first element is, in elements.
    pub offset: i64,
    /// The size of each dimension.
    pub sizes: Dims,
    /// How far apart neighbours are in each dimension, in elements.
    pub strides: Dims,
}

impl Buffer {
    /// Its aligned pointer. All views of one allocation have the same, but for those that a `memref.view` has shifted.
    pub fn address(&self) -> i64 {
        ((self.allocation as i64 + 1) << 32).wrapping_add(self.first_byte.unwrap_or(0))
    }

    /// Whether the two are views of one allocation.
    pub fn shares_allocation(&self, other: &Buffer) -> bool {
        self.allocation == other.allocation
    }

    /// The same allocation, as a contiguous row-major buffer of `sizes` from the same first element.
    pub fn reshaped(&self, sizes: &[i64]) -> Buffer {
        Buffer { sizes: sizes.into(), strides: shape::row_major(sizes), ..self.clone() }
    }

    /// The bytes of this buffer of bytes from `shift` on, as a contiguous buffer of another element.
    pub fn retyped(&self, shift: i64, element: Type, sizes: &[i64]) -> Buffer {
        let first_byte = Some(self.first_byte.unwrap_or(0).saturating_add(self.offset).saturating_add(shift));
        Buffer { first_byte, element, offset: 0, ..self.reshaped(sizes) }
    }

    /// The bytes that its elements take on a real machine.
    pub fn bytes(&self) -> u64 {
        shape::count(&self.sizes).saturating_mul(element_bytes(self.element))
    }

    /// Whether it has the sizes, strides and offset that the memref type `ty` promises.
    /// The stride of a dimension with one element, and the layout of an empty buffer, do not matter.
    pub fn has_type(&self, ty: Type) -> bool {
        let agree = |wanted: i64, found: i64| wanted == DYNAMIC || wanted == found;
        let Some(sizes) = ty.shape() else { return true };
        if sizes.len() != self.sizes.len() || !sizes.iter().zip(&self.sizes).all(|(&size, &found)| agree(size, found)) {
            return false;
        }
        let layout =
            if ty.has_identity_layout() { Some((shape::row_major(&self.sizes), 0)) } else { ty.strides_and_offset() };
        let Some((strides, offset)) = layout.filter(|_| !self.sizes.contains(&0)) else { return true };
        agree(offset, self.offset)
            && (0..sizes.len()).all(|dim| self.sizes[dim] == 1 || agree(strides[dim], self.strides[dim]))
    }

    /// Whether the two may have an element in common.
    pub fn may_overlap(&self, other: &Buffer) -> bool {
        let (Some(a), Some(b)) = (self.extent(), other.extent()) else { return false };
        self.allocation == other.allocation && a.start() <= b.end() && b.start() <= a.end()
    }

    /// The cell of the allocation at which the element at `address` starts, and how many cells it takes.
    #[inline]
    pub(crate) fn cells_of(&self, address: i64) -> (i64, i64) {
        self.first_byte.map_or((address, 1), |first| {
            let size = element_bytes(self.element) as i64;
            (first.saturating_add(address.saturating_mul(size)), size)
        })
    }

    /// The first and the last cell of the allocation that it reaches, unless it is empty.
    pub(crate) fn extent(&self) -> Option<RangeInclusive<i64>> {
        let (mut low, mut high) = (self.offset, self.offset);
        for (&size, &stride) in self.sizes.iter().zip(&self.strides) {
            let reach = (size > 0).then(|| (size - 1).saturating_mul(stride))?;
            (low, high) = (low.saturating_add(reach.min(0)), high.saturating_add(reach.max(0)));
        }
        let (last, size) = self.cells_of(high);
        Some(self.cells_of(low).0..=last.saturating_add(size - 1))
    }
}

pub(crate) fn element_bytes(element: Type) -> u64 {
    // A type of another dialect is taken for two pointers.
    tenbuf_ir::DataLayout::default().element_bytes(element).unwrap_or(16)
}
