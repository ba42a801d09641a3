//! The rules of slicing, reshaping and indexing that hold for tensors and memrefs alike.

use smallvec::SmallVec;
use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{Mixed, Window};
use tenbuf_ir::{attr_types, smallvec};

/// A shape, or one stride for each dimension.
pub type Dims = SmallVec<[i64; 4]>;

attr_types! {
    /// For each dimension of the collapsed shape, the dimensions of the expanded one: `[[0, 1], [2]]`.
    ReassociationAttr("Array of 64-bit integer array attributes"): Vec<Vec<usize>> = groups_of,
        &'a [Vec<usize>] => groups_attr;
}

fn groups_of(attr: Attr) -> Option<Vec<Vec<usize>>> {
    let group = |&group| I64ArrayAttr::get(group)?.into_iter().map(|dim| usize::try_from(dim).ok()).collect();
    attr.as_array()?.iter().map(group).collect()
}

fn groups_attr(groups: &[Vec<usize>]) -> Attr {
    let group = |group: &Vec<usize>| I64ArrayAttr::make(&group.iter().map(|&dim| dim as i64).collect::<Dims>());
    Attr::array(&groups.iter().map(group).collect::<Vec<_>>())
}

/// The sum, or [`DYNAMIC`] if a term is or it overflows.
pub fn add(a: i64, b: i64) -> i64 {
    if a == DYNAMIC || b == DYNAMIC { DYNAMIC } else { a.checked_add(b).unwrap_or(DYNAMIC) }
}

/// The product, or [`DYNAMIC`] if it overflows or depends on a factor that is.
pub fn multiply(a: i64, b: i64) -> i64 {
    match (a, b) {
        (0, _) | (_, 0) => 0,
        (DYNAMIC, _) | (_, DYNAMIC) => DYNAMIC,
        _ => a.checked_mul(b).unwrap_or(DYNAMIC),
    }
}

/// Whether two sizes, strides or offsets may be equal at run time.
pub fn may_equal(a: i64, b: i64) -> bool {
    a == b || a == DYNAMIC || b == DYNAMIC
}

/// Whether `a` is static wherever `b` is.
pub fn is_as_static(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a != DYNAMIC || b == DYNAMIC)
}

/// The numbers of `list`, with [`DYNAMIC`] for each value.
pub fn statics(list: &[Mixed]) -> Dims {
    list.iter().map(|entry| entry.or_dynamic()).collect()
}

/// The positions in `full` that remain when unit dimensions are dropped to leave `reduced`, earliest first.
pub fn kept_dims(full: &[i64], reduced: &[i64]) -> Option<SmallVec<[usize; 4]>> {
    kept_dims_by(full, reduced.len(), |from, to| full[from] == reduced[to])
}

pub(crate) fn kept_dims_by(
    full: &[i64],
    rank: usize,
    matches: impl Fn(usize, usize) -> bool,
) -> Option<SmallVec<[usize; 4]>> {
    let mut kept = SmallVec::new();
    for (dim, &size) in full.iter().enumerate() {
        if kept.len() < rank && matches(dim, kept.len()) {
            kept.push(dim);
        } else if size != 1 {
            return None;
        }
    }
    (kept.len() == rank).then_some(kept)
}

/// How the static parts of `window` leave `shape` in dimension `dim`, if they do.
fn overrun(window: &Window, shape: &[i64], dim: usize) -> Option<String> {
    let (extent, offset) = (shape[dim], window.offsets[dim].or_dynamic());
    if extent == DYNAMIC || offset == DYNAMIC {
        return None;
    }
    if offset >= extent {
        return Some(format!("offset {dim} is out-of-bounds: {offset} >= {extent}"));
    }
    let (Mixed::Static(size), Mixed::Static(stride)) = (window.sizes[dim], window.strides[dim]) else { return None };
    let last = i128::from(offset) + (i128::from(size) - 1) * i128::from(stride);
    (last >= extent.into()).then(|| format!("slice along dimension {dim} runs out-of-bounds: {last} >= {extent}"))
}

/// Whether MLIR's verifier takes `window` as a part of `shape`.
pub fn is_in_bounds(window: &Window, shape: &[i64]) -> bool {
    (0..shape.len()).all(|dim| overrun(window, shape, dim).is_none())
}

/// `window` with its constants made static, if it has any and the verifier will take the outcome.
pub fn fold_window(ir: &Ir, window: &Window, shape: &[i64]) -> Option<Window> {
    let mut folded = window.clone();
    for entry in folded.offsets.iter_mut().chain(&mut folded.sizes) {
        *entry = fold_size(ir, *entry);
    }
    for entry in &mut folded.strides {
        *entry = entry.folded(ir);
    }
    (folded != *window && is_in_bounds(&folded, shape)).then_some(folded)
}

/// `size`, static if it is a constant that a type can hold.
pub fn fold_size(ir: &Ir, size: Mixed) -> Mixed {
    size.constant(ir).filter(|&number| number >= 0).map_or(size, Mixed::Static)
}

/// The type `ty`, sized by `dynamic_sizes`, with the constant ones moved into it; none if there are none.
pub fn fold_sizes(ir: &Ir, ty: Type, dynamic_sizes: &[Value]) -> Option<(Type, SmallVec<[Value; 4]>)> {
    let mut sizes = Mixed::list(ty.dims(), dynamic_sizes);
    sizes.iter_mut().for_each(|size| *size = fold_size(ir, *size));
    let (shape, rest) = Mixed::split(&sizes);
    (rest.len() < dynamic_sizes.len()).then(|| (ty.with_shape(&shape), rest))
}

/// Gives an op with `offsets`, `sizes` and `strides` another window.
pub fn set_window(ir: &mut Ir, op: Op, window: &Window) {
    for (field, name, list) in [
        ("offsets", "static_offsets", &window.offsets),
        ("sizes", "static_sizes", &window.sizes),
        ("strides", "static_strides", &window.strides),
    ] {
        let (numbers, values) = Mixed::split(list);
        ir.set_field(op, field, &values);
        ir.set_attr(op, name, Attr::i64_array(&numbers));
    }
}

/// Checks that `op` takes a window of `whole`, and that `part` is that window less some unit dimensions.
pub fn verify_slice(ir: &Ir, op: Op, whole: Type, part: Type) -> Result<Window> {
    let rank = whole.dims().len();
    Window::verify(ir, op, [rank; 3])?;
    let window = Window::of(ir, op);
    let sizes = statics(&window.sizes);
    ensure!(ir, op, part.dims().len() <= rank, "expected rank to be smaller or equal to the other rank");
    ensure!(ir, op, part.element() == whole.element(), "expected element type to be '{}'", whole.element());
    ensure!(
        ir,
        op,
        kept_dims(&sizes, part.dims()).is_some(),
        "expected type to be '{}' or a rank-reduced version. (size mismatch)",
        Type::tensor(&sizes, whole.element())
    );
    // An empty window touches nothing, wherever it starts.
    match (0..rank).filter(|&dim| sizes[dim] != 0).find_map(|dim| overrun(&window, whole.dims(), dim)) {
        Some(message) => Err(op.error(ir, message)),
        None => Ok(window),
    }
}

/// The shape that merging each of `groups` gives.
pub fn collapse(shape: &[i64], groups: &[Vec<usize>]) -> Dims {
    let merge = |group: &Vec<usize>| match group.iter().any(|&dim| shape[dim] == DYNAMIC) {
        true => DYNAMIC,
        false => group.iter().fold(1, |size, &dim| multiply(size, shape[dim])),
    };
    groups.iter().map(merge).collect()
}

/// Checks that merging each of `groups` of `expanded` gives `collapsed`.
pub fn verify_reassociation(ir: &Ir, op: Op, expanded: Type, collapsed: Type, groups: &[Vec<usize>]) -> Result<()> {
    let (wide, narrow) = (expanded.dims(), collapsed.dims());
    ensure!(ir, op, expanded.element() == collapsed.element(), "expected source and result to have one element type");
    ensure!(
        ir,
        op,
        groups.len() == narrow.len(),
        "invalid number of reassociation groups: found {}, expected {}",
        groups.len(),
        narrow.len()
    );
    if groups.is_empty() {
        ensure!(ir, op, wide.iter().all(|&size| size == 1), "rank 0 can only be reshaped to or from unit dimensions");
        return Ok(());
    }
    let in_order = groups.iter().flatten().copied().eq(0..wide.len()) && !groups.iter().any(Vec::is_empty);
    ensure!(ir, op, in_order, "reassociation indices must be contiguous and cover all {} dimensions", wide.len());
    for (dim, (&wanted, &found)) in collapse(wide, groups).iter().zip(narrow).enumerate() {
        ensure!(
            ir,
            op,
            (wanted == DYNAMIC) == (found == DYNAMIC),
            "collapsed dim ({dim}) must be dynamic if and only if reassociation group is dynamic"
        );
        ensure!(ir, op, wanted == found, "collapsed dim size ({found}) must equal reassociation group size ({wanted})");
    }
    Ok(())
}

/// Checks the `output_shape` of an expansion to `result`.
pub fn verify_output_shape(ir: &Ir, op: Op, result: Type, numbers: &[i64], values: &[Value]) -> Result<()> {
    let rank = result.dims().len();
    ensure!(
        ir,
        op,
        numbers.len() == rank,
        "expected number of static shape bounds to be equal to the output rank ({rank}) but found {} inputs instead",
        numbers.len()
    );
    let dynamic = numbers.iter().filter(|&&number| number == DYNAMIC).count();
    ensure!(ir, op, dynamic == values.len(), "mismatch in dynamic dims in output_shape and static_output_shape");
    for (dim, (&number, &size)) in numbers.iter().zip(result.dims()).enumerate() {
        // As in MLIR, a tensor's static dimension may be given by a value.
        let fits = size == DYNAMIC || number == size || (number == DYNAMIC && result.is_tensor());
        ensure!(ir, op, fits && (number >= 0 || number == DYNAMIC), "invalid output shape provided at pos {dim}");
    }
    Ok(())
}

/// Whether `ty` can hold the sizes for a `reshape`.
pub fn is_shape_list(ty: Type) -> bool {
    ty.rank() == Some(1) && (ty.element().is_signless() || ty.element().is_index())
}

/// Checks a `reshape`, whose operands are a source and a list of sizes.
pub fn verify_reshape(ir: &Ir, op: Op) -> Result<()> {
    let (source, length, result) =
        (op.operand(ir, 0).ty(ir), op.operand(ir, 1).ty(ir).dims()[0], op.result(ir, 0).ty(ir));
    ensure!(ir, op, source.element() == result.element(), "element types of source and destination should be the same");
    if let Some(rank) = result.rank() {
        ensure!(ir, op, length != DYNAMIC, "cannot use shape operand with dynamic length to reshape to a ranked type");
        ensure!(ir, op, length == rank as i64, "length of shape operand differs from the result's rank");
    }
    Ok(())
}

/// Checks that there is one of `indices` for each dimension of `shaped`.
pub fn verify_indices(ir: &Ir, op: Op, shaped: Value, indices: &[Value]) -> Result<()> {
    let (rank, count) = (shaped.ty(ir).dims().len(), indices.len());
    ensure!(ir, op, count == rank, "incorrect number of indices, expected {rank} but got {count}");
    Ok(())
}

/// Checks that there is one of `sizes` for each dynamic dimension of the op's result.
pub fn verify_dynamic_sizes(ir: &Ir, op: Op, sizes: &[Value]) -> Result<()> {
    let (wanted, count) = (op.result(ir, 0).ty(ir).dynamic_dims(), sizes.len());
    ensure!(ir, op, count == wanted, "incorrect number of dynamic sizes, has {count}, expected {wanted}");
    Ok(())
}

/// Checks that the op's one operand can be cast to its one result.
pub fn verify_cast(ir: &Ir, op: Op, is_compatible: fn(Type, Type) -> bool) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    ensure!(ir, op, is_compatible(from, to), "operand type '{from}' and result type '{to}' are cast incompatible");
    Ok(())
}
