//! The layouts of memrefs, as strides and an offset.

use smallvec::{SmallVec, smallvec};

use crate::{AffineExpr, AffineKind, AffineOp, Attr, AttrKind, DYNAMIC, Type, TypeKind, with_stack};

/// Arithmetic on numbers that may be [`DYNAMIC`]. An overflow gives that too.
fn known(a: i64, b: i64, operation: fn(i64, i64) -> Option<i64>) -> i64 {
    operation(a, b).filter(|_| a != DYNAMIC && b != DYNAMIC).unwrap_or(DYNAMIC)
}

impl Type {
    /// The layout of a memref, unless it is the identity.
    pub fn layout(self) -> Option<Attr> {
        if let TypeKind::MemRef { layout, .. } = self.kind() { *layout } else { None }
    }

    /// Whether no layout is given.
    pub fn has_identity_layout(self) -> bool {
        self.layout().is_none()
    }

    /// The same memref with another layout. An unranked one stays as it is.
    pub fn with_layout(self, layout: Option<Attr>) -> Type {
        self.shape().map_or(self, |shape| Type::memref(shape, self.element(), layout, self.memory_space()))
    }

    /// The same memref with dynamic strides and offset.
    pub fn with_dynamic_layout(self) -> Type {
        let strides: SmallVec<[i64; 8]> = smallvec![DYNAMIC; self.dims().len()];
        self.with_layout(Some(Attr::strided(DYNAMIC, &strides)))
    }

    /// The strides and offset of a ranked memref, if its layout is linear.
    pub fn strides_and_offset(self) -> Option<(SmallVec<[i64; 4]>, i64)> {
        let shape = self.shape().filter(|_| self.is_memref())?;
        let (mut strides, mut offset): (SmallVec<[i64; 4]>, i64) = (smallvec![0; shape.len()], 0);
        match self.layout().map(Attr::kind) {
            None => {
                let mut running = 1;
                for (stride, &size) in strides.iter_mut().zip(shape).rev() {
                    *stride = running;
                    running = if size > 0 { known(running, size, i64::checked_mul) } else { DYNAMIC };
                }
            }
            Some(AttrKind::Strided { offset, strides }) => return Some(((*strides).into(), *offset)),
            Some(AttrKind::AffineMap(map)) if map.results().len() == 1 => {
                add_terms(map.results()[0], 1, &mut strides, &mut offset)?
            }
            Some(_) => return None,
        }
        Some((strides, offset))
    }
}

fn add_terms(expr: AffineExpr, factor: i64, strides: &mut [i64], offset: &mut i64) -> Option<()> {
    let number = |expr: AffineExpr| expr.as_constant().unwrap_or(DYNAMIC);
    let mut nested = |expr, factor| with_stack(|| add_terms(expr, factor, strides, offset));
    match *expr.kind() {
        AffineKind::Binary(AffineOp::Add, a, b) => nested(a, factor).and(nested(b, factor))?,
        AffineKind::Binary(AffineOp::Mul, a, b) if b.is_symbolic() => {
            nested(a, known(factor, number(b), i64::checked_mul))?
        }
        AffineKind::Binary(..) => return None,
        AffineKind::Dim(dim) => *strides.get_mut(dim)? = known(*strides.get(dim)?, factor, i64::checked_add),
        _ => *offset = known(*offset, known(factor, number(expr), i64::checked_mul), i64::checked_add),
    }
    Some(())
}
