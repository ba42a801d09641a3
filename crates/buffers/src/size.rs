//! How much memory the allocation of a buffer takes.

use tenbuf_ir::{DYNAMIC, DataLayout, Type};

/// Whether a buffer with the identity layout is sure to have the layout of `ty`.
pub fn fits_new_buffer(ty: Type) -> bool {
    let Some((strides, offset)) = ty.strides_and_offset() else { return false };
    let Some((dense, _)) = ty.with_layout(None).strides_and_offset() else { return false };
    matches!(offset, 0 | DYNAMIC)
        && strides.iter().zip(dense).all(|(&stride, dense)| stride == DYNAMIC || stride == dense)
}

/// The size of an allocation of the memref type `ty`, with the gaps of its layout, if that is static.
pub fn allocated_bytes(layout: DataLayout, ty: Type) -> Option<u64> {
    let dense = layout.dense_bytes(ty)?;
    if ty.has_identity_layout() || dense == 0 {
        return Some(dense);
    }
    let Some((strides, offset)) = ty.strides_and_offset() else { return Some(dense) };
    let mut last_element = u64::try_from(offset).ok()?;
    for (&size, &stride) in ty.dims().iter().zip(&strides) {
        let reach = (size.unsigned_abs() - 1).checked_mul(u64::try_from(stride).ok()?)?;
        last_element = last_element.checked_add(reach)?;
    }
    last_element.checked_add(1)?.checked_mul(layout.element_bytes(ty.element())?)
}
