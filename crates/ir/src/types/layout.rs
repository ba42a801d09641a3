//! Where the elements of a memref lie.

use smallvec::{SmallVec, smallvec};

use super::{DYNAMIC, Type, TypeKind};
use crate::{AffineExpr, AffineKind, AffineOp, Attr, AttrKind};

type Strides = SmallVec<[i64; 4]>;

impl Type {
    /// The layout of a memref, unless it is the identity.
    pub fn layout(self) -> Option<Attr> {
        if let TypeKind::MemRef { layout, .. } = *self.kind() { layout } else { None }
    }

    /// Whether it has the default, row-major layout. As in MLIR, `strided<[1]>` counts, for its map is the identity;
    /// row-major strides of a higher rank do not.
    pub fn has_identity_layout(self) -> bool {
        self.layout().is_none_or(|layout| matches!(*layout.kind(), AttrKind::Strided { offset: 0, strides: [1] }))
    }

    /// A ranked memref with another layout. Any other type stays as it is.
    pub fn with_layout(self, layout: Option<Attr>) -> Type {
        match *self.kind() {
            TypeKind::MemRef { shape, element, space, .. } => Self::memref(shape, element, layout, space),
            _ => self,
        }
    }

    /// A ranked memref whose strides and offset are all `?`. Any other type stays as it is.
    pub fn with_dynamic_layout(self) -> Type {
        let strides: Strides = smallvec![DYNAMIC; self.dims().len()];
        self.with_layout(Some(Attr::strided(DYNAMIC, &strides)))
    }

    /// The strides and the offset of a ranked memref, in elements, if its layout has such.
    pub fn strides_and_offset(self) -> Option<(SmallVec<[i64; 4]>, i64)> {
        let TypeKind::MemRef { shape, layout, .. } = *self.kind() else { return None };
        let Some(layout) = layout else { return Some((row_major(shape), 0)) };
        if let Some((strides, offset)) = layout.as_strided() {
            return Some((strides.into(), offset));
        }
        let &[address] = layout.as_affine_map()?.results() else { return None };
        linear_form(address, shape.len())
    }
}

/// As in MLIR, the strides outside an empty dimension count as unknown.
fn row_major(shape: &[i64]) -> Strides {
    let mut strides: Strides = smallvec![DYNAMIC; shape.len()];
    let mut next = 1;
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = next;
        next = if size > 0 { if_static(next, size, i64::checked_mul) } else { DYNAMIC };
    }
    strides
}

fn if_static(a: i64, b: i64, combine: fn(i64, i64) -> Option<i64>) -> i64 {
    if a == DYNAMIC || b == DYNAMIC { DYNAMIC } else { combine(a, b).unwrap_or(DYNAMIC) }
}

/// The factor of each dimension in `address`, and the rest, if it is linear in the dimensions.
fn linear_form(address: AffineExpr, rank: usize) -> Option<(Strides, i64)> {
    let scaled = |factor, by: AffineExpr| if_static(factor, by.as_constant().unwrap_or(DYNAMIC), i64::checked_mul);
    let (mut strides, mut offset): (Strides, i64) = (smallvec![0; rank], 0);
    let mut terms = vec![(address, 1)];
    while let Some((term, factor)) = terms.pop() {
        match *term.kind() {
            AffineKind::Dim(dim) => {
                let stride = strides.get_mut(dim)?;
                *stride = if_static(*stride, factor, i64::checked_add);
            }
            AffineKind::Constant(_) | AffineKind::Symbol(_) => {
                offset = if_static(offset, scaled(factor, term), i64::checked_add);
            }
            AffineKind::Binary(AffineOp::Add, lhs, rhs) => terms.extend([(lhs, factor), (rhs, factor)]),
            AffineKind::Binary(AffineOp::Mul, lhs, rhs) if rhs.is_symbolic() => terms.push((lhs, scaled(factor, rhs))),
            AffineKind::Binary(..) => return None,
        }
    }
    Some((strides, offset))
}
