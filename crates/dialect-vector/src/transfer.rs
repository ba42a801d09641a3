//! What `vector.transfer_read` and `vector.transfer_write` have in common.

use tenbuf_ir::decl::*;
use tenbuf_ir::{AffineMap, Mixed, Use, Window};

use crate::{BoolArrayAttr, Mask, TransferRead, TransferWrite};

/// A `vector.transfer_read` or a `vector.transfer_write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer(pub(crate) Op);

impl Transfer {
    /// `op`, if it is one of the two.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        (op.is::<TransferRead>(ir) || op.is::<TransferWrite>(ir)).then_some(Transfer(op))
    }

    /// The tensor or buffer.
    pub fn base(self, ir: &Ir) -> Value {
        self.base_slot(ir).get(ir)
    }

    pub(crate) fn base_slot(self, ir: &Ir) -> Use {
        self.0.slot(ir, usize::from(self.0.is::<TransferWrite>(ir)))
    }

    /// The type of the vector that is read or written.
    pub fn vector_type(self, ir: &Ir) -> Type {
        if self.0.is::<TransferWrite>(ir) { self.0.operand(ir, 0) } else { self.0.result(ir, 0) }.ty(ir)
    }

    /// Where in the base the vector starts.
    pub fn indices(self, ir: &Ir) -> &[Value] {
        self.0.field(ir, "indices").values(ir)
    }

    /// The op's own mask operand.
    pub fn mask(self, ir: &Ir) -> Option<Value> {
        self.0.field(ir, "mask").values(ir).first().copied()
    }

    /// For each dimension of the vector, the dimension of the base that it runs along, or 0 to broadcast.
    pub fn permutation_map(self, ir: &Ir) -> AffineMap {
        self.0.attr(ir, "permutation_map").and_then(AffineMapAttr::get).expect("a verified op has its attributes")
    }

    /// For each result of the map, whether the vector is promised to stay inside the base.
    pub fn in_bounds(self, ir: &Ir) -> Vec<bool> {
        self.0.attr(ir, "in_bounds").and_then(BoolArrayAttr::get).expect("a verified op has its attributes")
    }

    /// Whether the op's own mask, or a `vector.mask` around it, may leave elements out.
    pub fn is_masked(self, ir: &Ir) -> bool {
        self.mask(ir).is_some() || self.0.parent(ir).is_some_and(|parent| parent.is::<Mask>(ir))
    }

    /// How many elements of the base the vector spans in each dimension, when `vscale` is 1. None if it
    /// reinterprets them as another type.
    pub(crate) fn extents(self, ir: &Ir) -> Option<Vec<i64>> {
        let (base, vector, map) = (self.base(ir).ty(ir), self.vector_type(ir), self.permutation_map(ir));
        let (outer, inner) = vector.dims().split_at(map.results().len());
        if base.element().element() != vector.element() || base.element().dims() != inner {
            return None;
        }
        let mut extents = vec![1; map.dims()];
        for (result, &size) in map.results().iter().zip(outer) {
            if let Some(dim) = result.as_dim() {
                extents[dim] = size;
            }
        }
        Some(extents)
    }

    /// A part of the base outside which the op touches nothing. It may reach past the base's end.
    pub fn window(self, ir: &Ir) -> Option<Window> {
        let extents = self.extents(ir).filter(|_| !self.vector_type(ir).is_scalable())?;
        let offsets: Vec<Mixed> = self.indices(ir).iter().map(|&index| Mixed::from(index).folded(ir)).collect();
        Some(Window::contiguous(&offsets, &extents.into_iter().map(Mixed::Static).collect::<Vec<_>>()))
    }

    /// Whether the op is sure to touch every element of the base.
    pub fn covers_base(self, ir: &Ir) -> bool {
        let base = self.base(ir).ty(ir);
        let spans = |extents: Vec<i64>| extents.iter().zip(base.dims()).all(|(extent, size)| extent >= size);
        base.has_static_shape()
            && !base.element().is_scalable()
            && !self.is_masked(ir)
            && self.indices(ir).iter().all(|index| index.constant_int(ir) == Some(0))
            && self.extents(ir).is_some_and(spans)
    }
}
