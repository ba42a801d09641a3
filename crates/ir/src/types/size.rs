//! How many bytes values and buffers take, as LLVM lays memory out on a 64-bit target.

use super::{Type, TypeKind};
use crate::{Ir, Op};

/// The largest alignment of a scalar. A wider one is padded to a multiple of it, not to a power of two.
const MAX_SCALAR_ALIGNMENT: u64 = 16;
const POINTER_BYTES: u64 = 8;

/// What a module's `dlti.dl_spec` says about sizes: the width of `index`, which is 64 bits by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    index_bits: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        DataLayout { index_bits: 64 }
    }
}

impl DataLayout {
    /// The layout that holds at `op`. The innermost module that gives a width decides.
    pub fn at(ir: &Ir, op: Op) -> Self {
        let mut specs = op.ancestors(ir).filter_map(|outer| outer.attr(ir, "dlti.dl_spec")?.as_dialect()?.text);
        specs.find_map(|spec| index_entry(spec.as_str())).map_or_else(Self::default, |bits| Self { index_bits: bits })
    }

    /// The width of `index`.
    pub fn index_bits(self) -> u32 {
        self.index_bits
    }

    /// The distance between two neighbours of this type in a buffer, if that is static and fits.
    pub fn element_bytes(self, element: Type) -> Option<u64> {
        let index = || padded_scalar(self.index_bits.into());
        match *element.kind() {
            TypeKind::Index | TypeKind::Integer { .. } | TypeKind::Float(_) => {
                self.scalar_bits(element).map(padded_scalar)
            }
            TypeKind::Complex(part) => self.element_bytes(part)?.checked_mul(2),
            TypeKind::Vector { shape, element: lane, .. } if !element.is_scalable() => {
                // It is an array of rows. The lanes of a row are packed, and the row is padded to a power of two.
                let (lanes, outer) = shape.split_last().unwrap_or((&1, &[]));
                let row_bits = self.scalar_bits(lane)?.checked_mul(lanes.unsigned_abs())?;
                let row = row_bits.div_ceil(8).checked_next_power_of_two()?;
                outer.iter().try_fold(row, |bytes, size| bytes.checked_mul(size.unsigned_abs()))
            }
            // A buffer is stored as its descriptor: two pointers, an offset, the sizes and the strides.
            TypeKind::MemRef { shape, .. } => {
                Some((2 * POINTER_BYTES + (1 + 2 * shape.len() as u64) * index()).next_multiple_of(POINTER_BYTES))
            }
            // Its rank, and a pointer to a descriptor.
            TypeKind::UnrankedMemRef { .. } => Some(index().next_multiple_of(POINTER_BYTES) + POINTER_BYTES),
            _ => None,
        }
    }

    /// The bytes that the elements of a tensor or memref of static shape take side by side, whatever its layout.
    pub fn dense_bytes(self, ty: Type) -> Option<u64> {
        ty.element_count()?.checked_mul(self.element_bytes(ty.element())?)
    }

    /// The size of an allocation of this memref type, if its shape is static and its layout the identity.
    pub fn buffer_bytes(self, ty: Type) -> Option<u64> {
        if ty.has_identity_layout() { self.dense_bytes(ty) } else { None }
    }

    fn scalar_bits(self, scalar: Type) -> Option<u64> {
        if scalar.is_index() { Some(self.index_bits.into()) } else { scalar.bit_width().map(u64::from) }
    }
}

fn padded_scalar(bits: u64) -> u64 {
    let bytes = bits.div_ceil(8);
    if bytes <= MAX_SCALAR_ALIGNMENT { bytes.next_power_of_two() } else { bytes.next_multiple_of(MAX_SCALAR_ALIGNMENT) }
}

/// The width in the text of a `dl_spec`, where it is spelled `index = 32 : i64` or `#dlti.dl_entry<index, 32>`.
fn index_entry(spec: &str) -> Option<u32> {
    spec.match_indices("index").find_map(|(start, key)| {
        let starts_entry = spec[..start].trim_end().ends_with(['<', ',']);
        let value = spec[start + key.len()..].trim_start().strip_prefix(['=', ','])?.trim_start();
        let digits = value.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|&bits| starts_entry && bits > 0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_are_padded_as_llvm_pads_them() {
        let bytes = |ty| DataLayout::default().element_bytes(ty);
        assert_eq!(bytes(Type::int(4)), Some(1));
        assert_eq!(bytes(Type::int(24)), Some(4));
        assert_eq!(bytes(Type::int(300)), Some(48));
        assert_eq!(bytes(Type::vector(&[3], Type::f32())), Some(16));
        assert_eq!(bytes(Type::vector(&[3, 3], Type::f32())), Some(48));
        assert_eq!(bytes(Type::vector(&[16], Type::i1())), Some(2));
        assert_eq!(bytes(Type::scalable_vector(&[4], &[true], Type::f32())), None);
        assert_eq!(bytes(Type::memref(&[2, 2], Type::f32(), None, None)), Some(56));
    }

    #[test]
    fn the_index_width_is_read_in_both_spellings() {
        assert_eq!(index_entry("dl_spec<i64 = dense<64> : vector<2xi64>, index = 32 : i64>"), Some(32));
        assert_eq!(index_entry("dl_spec<#dlti.dl_entry<index, 256>>"), Some(256));
        assert_eq!(index_entry("dl_spec<\"my.index\" = 3, !my.index = 4>"), None);
    }
}
