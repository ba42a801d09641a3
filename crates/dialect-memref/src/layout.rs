//! The types of views: where the elements of a subview, a reshape or a cast lie.

use tenbuf_ir::interfaces::Window;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Attr, DYNAMIC, Type};

use crate::shape::{self, Dims, add, may_equal, multiply};

/// A memref of the elements and memory space of `like`.
pub(crate) fn strided(like: Type, shape: &[i64], offset: i64, strides: &[i64]) -> Type {
    Type::memref(shape, like.element(), Some(Attr::strided(offset, strides)), like.memory_space())
}

/// A memref of the elements and memory space of `like`, with the identity layout.
pub(crate) fn contiguous(like: Type, shape: &[i64]) -> Type {
    Type::memref(shape, like.element(), None, like.memory_space())
}

/// Whether `memref.cast` can turn `from` into `to`, and every buffer of that type and of the shape of `to` also has its
/// layout.
pub fn is_sure_cast(from: Type, to: Type) -> bool {
    if from == to || !is_cast_compatible(from, to) {
        return from == to;
    }
    if to.rank().is_none() || (from.rank().is_some() && from.layout() == to.layout()) {
        return true;
    }
    let Some(wanted) = to.strides_and_offset() else { return false };
    // An unranked buffer may have any layout.
    if from.rank().is_none() {
        return wanted.1 == DYNAMIC && wanted.0.iter().all(|&stride| stride == DYNAMIC);
    }
    // The dynamic strides of the identity layout are no more open than static ones: they follow from the sizes.
    if to.has_identity_layout() && wanted.0.contains(&DYNAMIC) {
        return from.has_identity_layout();
    }
    is_layout_as_static(from, to)
}

/// Whether `memref.cast` can turn `from` into `to`. The cast may still fail at run time.
pub fn is_cast_compatible(from: Type, to: Type) -> bool {
    if !from.is_memref()
        || !to.is_memref()
        || from.element() != to.element()
        || from.memory_space() != to.memory_space()
    {
        return false;
    }
    if from.rank().is_none() || to.rank().is_none() {
        return from.rank().is_some() || to.rank().is_some();
    }
    if !from.is_shape_compatible(to) || from.layout() == to.layout() {
        return from.is_shape_compatible(to);
    }
    let (Some((a, a_offset)), Some((b, b_offset))) = (from.strides_and_offset(), to.strides_and_offset()) else {
        return false;
    };
    may_equal(a_offset, b_offset) && a.iter().zip(&b).all(|(&a, &b)| may_equal(a, b))
}

/// The strides and offset of `window` of `source`, before any dimension is dropped.
pub(crate) fn window_layout(source: Type, window: &Window) -> Option<(Dims, i64)> {
    let (strides, offset) = source.strides_and_offset()?;
    let skipped = strides.iter().zip(&window.offsets).map(|(&stride, first)| multiply(stride, first.or_dynamic()));
    let steps = strides.iter().zip(&window.strides).map(|(&stride, step)| multiply(stride, step.or_dynamic()));
    Some((steps.collect(), skipped.fold(offset, add)))
}

/// The type of the dimensions `kept` of `window` of `source`.
pub(crate) fn subview_type_keeping(source: Type, window: &Window, kept: &[usize]) -> Option<Type> {
    let (strides, offset) = window_layout(source, window)?;
    let (sizes, strides): (Dims, Dims) = kept.iter().map(|&dim| (window.sizes[dim].or_dynamic(), strides[dim])).unzip();
    Some(strided(source, &sizes, offset, &strides))
}

/// The type of `window` of `source`, with unit dimensions dropped to leave `result_shape`.
/// None if `source` is not strided, or the shape does not fit the window.
pub fn subview_type(source: Type, window: &Window, result_shape: &[i64]) -> Option<Type> {
    subview_type_keeping(source, window, &shape::kept_dims(&shape::statics(&window.sizes), result_shape)?)
}

/// Whether MLIR 22 can verify and lower a `memref.subview` of these types.
///
/// Where a subview drops some unit dimensions and keeps others, MLIR tells them apart by counting strides among those
/// of `result`. Its verifier counts the window's, and refuses a valid op if it so drops the wrong dimension. Its
/// lowering counts those of `source`, without regard to the steps, and crashes if that leaves too many or too few.
pub(crate) fn is_lowerable_subview(source: Type, window: &Window, result: Type) -> bool {
    let (sizes, rank) = (shape::statics(&window.sizes), result.dims().len());
    if rank == sizes.len() || sizes.iter().filter(|&&size| size != 1).count() == rank {
        return true;
    }
    let Some((wanted, _)) = result.strides_and_offset() else { return false };
    let finds_result = |layout: Option<(Dims, i64)>| {
        let kept = layout.and_then(|(strides, _)| kept_by_counting(&sizes, &strides, &wanted));
        kept.and_then(|kept| subview_type_keeping(source, window, &kept))
            .is_some_and(|ty| ty.dims() == result.dims() && ty.strides_and_offset() == result.strides_and_offset())
    };
    finds_result(source.strides_and_offset()) && finds_result(window_layout(source, window))
}

/// The dimensions left when each unit one goes whose stride occurs more often than in `wanted`, earliest first.
fn kept_by_counting(sizes: &[i64], strides: &[i64], wanted: &[i64]) -> Option<Vec<usize>> {
    let mut kept: Vec<usize> = (0..sizes.len()).collect();
    for dim in (0..sizes.len()).filter(|&dim| sizes[dim] == 1) {
        let left = kept.iter().filter(|&&other| strides[other] == strides[dim]).count();
        match left.cmp(&wanted.iter().filter(|&&stride| stride == strides[dim]).count()) {
            std::cmp::Ordering::Greater => kept.retain(|&other| other != dim),
            std::cmp::Ordering::Equal => {}
            std::cmp::Ordering::Less => return None,
        }
    }
    Some(kept)
}

/// The dimensions of `window` that `result` keeps. Their strides tell unit dimensions apart.
pub(crate) fn subview_dims(source: Type, window: &Window, result: Type) -> Option<SmallVec<[usize; 4]>> {
    let (sizes, (all, _)) = (shape::statics(&window.sizes), window_layout(source, window)?);
    let (kept, _) = result.strides_and_offset()?;
    shape::kept_dims_by(&sizes, kept.len(), |from, to| sizes[from] == result.dims()[to] && all[from] == kept[to])
}

/// The type of `source` with each dimension split into one of `groups` of `shape`; none if it is not strided.
pub fn expanded_type(source: Type, shape: &[i64], groups: &[Vec<usize>]) -> Option<Type> {
    if source.has_identity_layout() {
        return Some(contiguous(source, shape));
    }
    let (outer, offset) = source.strides_and_offset()?;
    let mut strides = Dims::from_elem(1, shape.len());
    for (group, mut stride) in groups.iter().zip(outer) {
        for &dim in group.iter().rev() {
            strides[dim] = stride;
            stride = multiply(stride, shape[dim]);
        }
    }
    Some(strided(source, shape, offset, &strides))
}

/// The type of `source` with each of `groups` merged; none if one of them is visibly not contiguous.
pub fn collapsed_type(source: Type, groups: &[Vec<usize>]) -> Option<Type> {
    collapse(source, groups, true)
}

/// Whether each of `groups` of `source` is contiguous, whatever its dynamic sizes and strides are.
pub fn is_surely_collapsible(source: Type, groups: &[Vec<usize>]) -> bool {
    collapse(source, groups, false).is_some()
}

fn collapse(source: Type, groups: &[Vec<usize>], trust_dynamic: bool) -> Option<Type> {
    let (sizes, collapsed) = (source.dims(), shape::collapse(source.dims(), groups));
    if source.has_identity_layout() {
        return Some(contiguous(source, &collapsed));
    }
    let (inner, offset) = source.strides_and_offset()?;
    let mut strides = Dims::new();
    for group in groups {
        // The stride of a unit dimension means nothing, and a dynamic one may turn out to be such.
        let last = group.iter().rposition(|&dim| sizes[dim] != 1).unwrap_or(0);
        let mut stride = if last > 0 && sizes[group[last]] == DYNAMIC { DYNAMIC } else { inner[group[last]] };
        strides.push(stride);
        for pair in group.windows(2).rev() {
            stride = multiply(stride, sizes[pair[1]]);
            let is_known = stride != DYNAMIC && inner[pair[0]] != DYNAMIC;
            let fits = sizes[pair[0]] == 1 || if is_known { stride == inner[pair[0]] } else { trust_dynamic };
            if !fits {
                return None;
            }
        }
    }
    Some(strided(source, &collapsed, offset, &strides))
}

/// Whether both types are strided, and the offset and strides of `a` are static wherever those of `b` are.
pub fn is_layout_as_static(a: Type, b: Type) -> bool {
    let (Some((a, a_offset)), Some((b, b_offset))) = (a.strides_and_offset(), b.strides_and_offset()) else {
        return false;
    };
    shape::is_as_static(&a, &b) && shape::is_as_static(&[a_offset], &[b_offset])
}
