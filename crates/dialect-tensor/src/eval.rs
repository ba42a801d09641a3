//! What each op computes on values.

use tenbuf_interp::prelude::*;

use crate::{CollapseShape, Concat, ExpandShape, Gather, Pad, Scatter};

semantics! {
    Elementwise {
        "tensor.bitcast" => |op| op.bitcast(),
    }
    Run {
        "tensor.empty" => |m, op| fill(m, op, 0, Scalar::Undefined(op)),
        "tensor.splat" => |m, op| m.element(op.operand(m.ir, 0)).and_then(|element| fill(m, op, 1, element)),
        "tensor.from_elements" => |m, op| {
            let elements = op.operands(m.ir).iter().map(|&value| m.element(value)).collect::<Result<_>>()?;
            m.finish(Tensor::new(op.result(m.ir, 0).ty(m.ir).dims(), elements))
        },
        "tensor.generate" => |m, op| {
            let tensor = m.generate(&result_sizes(m, op, 0)?, |m, indices| compute(m, op, indices))?;
            m.finish(tensor)
        },
        "tensor.extract" => |m, op| {
            let element = m.element_at(&m.tensor(op.operand(m.ir, 0))?.into(), &m.ints(&op.operands(m.ir)[1..])?)?;
            m.finish_element(element)
        },
        "tensor.insert" => |m, op| {
            let (element, mut dest) = (m.element(op.operand(m.ir, 0))?, m.take(op.operand(m.ir, 1))?);
            m.set_element_at(&mut dest, &m.ints(&op.operands(m.ir)[2..])?, element)?;
            m.finish(dest)
        },
        "tensor.dim" => |m, _| m.finish(m.dimension()?),
        "tensor.rank" => |m, op| m.finish(m.sizes(op.operand(m.ir, 0))?.len() as i64),
        "tensor.cast" => |m, op| m.take(op.operand(m.ir, 0)).and_then(|same| m.finish(same)),
        "tensor.reshape" => |m, op| m.int_elements(op.operand(m.ir, 1)).and_then(|sizes| reshape(m, op, &sizes)),
        "tensor.expand_shape" => |m, op| {
            let (ir, view) = (m.ir, ExpandShape(op));
            let sizes = m.mixed(view.static_output_shape(ir), view.output_shape(ir))?;
            m.check_sizes(m.sizes(view.src(ir))?, &merged(&sizes, &view.reassociation(ir)))?;
            reshape(m, op, &sizes)
        },
        "tensor.collapse_shape" => |m, op| {
            reshape(m, op, &merged(m.sizes(op.operand(m.ir, 0))?, &CollapseShape(op).reassociation(m.ir)))
        },
        "tensor.extract_slice" => extract_slice,
        "tensor.insert_slice" => |m, op| {
            let (source, slice) = insertion(m, op)?;
            let mut dest = m.take_tensor(op.operand(m.ir, 1))?;
            dest.insert(&slice, source.elements());
            m.finish(dest)
        },
        "tensor.parallel_insert_slice" => |m, op| {
            let (source, slice) = insertion(m, op)?;
            m.insert_shared(op.operand(m.ir, 1), &slice, source.elements())
        },
        "tensor.pad" => pad,
        "tensor.concat" => concat,
        "tensor.gather" => gather,
        "tensor.scatter" => scatter,
    }
}

/// The sizes of the result, whose dynamic ones are the operands from `first` on.
fn result_sizes(m: &Machine, op: Op, first: usize) -> Result<Dims> {
    m.mixed(op.result(m.ir, 0).ty(m.ir).dims(), &op.operands(m.ir)[first..])
}

fn fill(m: &mut Machine, op: Op, first_size: usize, element: Scalar) -> Result {
    let tensor = m.filled(&result_sizes(m, op, first_size)?, element)?;
    m.finish(tensor)
}

fn compute(m: &mut Machine, op: Op, indices: &[i64]) -> Result<Scalar> {
    m.run_for_element(op.region(m.ir, 0), indices.iter().map(|&index| index.into()))
}

fn reshape(m: &mut Machine, op: Op, sizes: &[i64]) -> Result {
    let source = m.take_tensor(op.operand(m.ir, 0))?;
    m.finish(m.reshape(source, sizes)?)
}

fn merged(sizes: &[i64], groups: &[Vec<usize>]) -> Dims {
    groups.iter().map(|group| group.iter().fold(1, |product: i64, &dim| product.saturating_mul(sizes[dim]))).collect()
}

/// `sizes`, which the op writes as `statics`, without the unit dimensions that the shape `wanted` lacks.
fn without_units(sizes: &[i64], statics: &[i64], wanted: &[i64]) -> Dims {
    let mut wanted = wanted.iter().peekable();
    sizes
        .iter()
        .zip(statics)
        .filter(|(_, written)| wanted.next_if_eq(written).is_some())
        .map(|(&size, _)| size)
        .collect()
}

/// The op's slice of `whole`, and the sizes that it has as a value of the type of `part`.
fn window(m: &Machine, op: Op, whole: Value, part: Value) -> Result<(Slice, Dims)> {
    let (slice, statics) = (m.slice()?, op.attr(m.ir, "static_sizes").and_then(|attr| attr.as_i64_array()));
    m.check_slice(&slice, m.sizes(whole)?)?;
    // Its elements would be one and the same in a buffer.
    if slice.steps.iter().zip(&slice.sizes).any(|(&step, &size)| step == 0 && size > 1) {
        return Err(m.invalid("repeats an element, with a stride of zero"));
    }
    let sizes = without_units(&slice.sizes, statics.unwrap_or_default(), part.ty(m.ir).dims());
    Ok((slice, sizes))
}

fn extract_slice(m: &mut Machine, op: Op) -> Result {
    let source = op.operand(m.ir, 0);
    let (slice, sizes) = window(m, op, source, op.result(m.ir, 0))?;
    m.reserve(&sizes)?;
    m.finish(m.reshape(m.tensor(source)?.extract(&slice), &sizes)?)
}

/// What the op inserts, and where.
fn insertion(m: &mut Machine, op: Op) -> Result<(Tensor, Slice)> {
    let source = m.tensor(op.operand(m.ir, 0))?;
    let (slice, sizes) = window(m, op, op.operand(m.ir, 1), op.operand(m.ir, 0))?;
    m.check_sizes(source.sizes(), &sizes)?;
    m.spend(source.elements().len() as u64)?;
    Ok((source, slice))
}

fn pad(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Pad(op));
    let source = m.tensor(view.source(ir))?;
    let (low, high) = (m.mixed(view.static_low(ir), view.low(ir))?, m.mixed(view.static_high(ir), view.high(ir))?);
    if low.iter().chain(&high).any(|&width| width < 0) {
        return Err(m.invalid(format_args!("has a negative border: {low:?} and {high:?}")));
    }
    let sizes = shape::shifted(&shape::shifted(source.sizes(), &low), &high);
    let back: Dims = low.iter().map(|width| -width).collect();
    let padded = m.generate(&sizes, |m, indices| match source.get(&shape::shifted(indices, &back)) {
        Some(element) => Ok(element),
        None => compute(m, op, indices),
    })?;
    m.finish(padded)
}

fn concat(m: &mut Machine, op: Op) -> Result {
    let dim = Concat(op).dim(m.ir) as usize;
    let parts = op.operands(m.ir).iter().map(|&part| m.tensor(part)).collect::<Result<Vec<_>>>()?;
    let mut sizes = Dims::from_slice(parts[0].sizes());
    sizes[dim] = parts.iter().fold(0, |sum: i64, part| sum.saturating_add(part.sizes()[dim]));
    let (mut whole, mut offsets) = (m.filled(&sizes, Scalar::Undefined(op))?, Dims::from_elem(0, sizes.len()));
    for part in parts {
        sizes[dim] = part.sizes()[dim];
        m.check_sizes(part.sizes(), &sizes)?;
        whole.insert(&Slice::contiguous(&offsets, &sizes), part.elements());
        offsets[dim] = offsets[dim].saturating_add(sizes[dim]);
    }
    m.finish(whole)
}

/// The slices of `whole` at the coordinates in `dims` that `indices` lists, and the sizes of `part`, which stacks them.
fn slices(m: &mut Machine, whole: &[i64], dims: &[i64], indices: Value, part: Value) -> Result<(Vec<Slice>, Dims)> {
    let (coordinates, listed) = (m.int_elements(indices)?, m.sizes(indices)?);
    let mut sizes = Dims::from_slice(&listed[..listed.len().saturating_sub(1)]);
    let keeps_units = part.ty(m.ir).dims().len() == sizes.len() + whole.len();
    let mut slice = Slice::contiguous(&Dims::from_elem(0, whole.len()), whole);
    dims.iter().for_each(|&dim| slice.sizes[dim as usize] = 1);
    sizes.extend(
        (0..whole.len()).filter(|&dim| keeps_units || !dims.contains(&(dim as i64))).map(|dim| slice.sizes[dim]),
    );
    let at = |point: &[i64]| {
        dims.iter().zip(point).for_each(|(&dim, &index)| slice.offsets[dim as usize] = index);
        m.check_slice(&slice, whole).map(|()| slice.clone())
    };
    let slices = coordinates.chunks(dims.len().max(1)).map(at).collect::<Result<_>>()?;
    m.reserve(&sizes)?;
    Ok((slices, sizes))
}

fn gather(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Gather(op));
    let source = m.tensor(view.source(ir))?;
    let (slices, sizes) = slices(m, source.sizes(), view.gather_dims(ir), view.indices(ir), view.result(ir))?;
    let elements: Vec<_> = slices.iter().flat_map(|slice| source.extract(slice).elements().to_vec()).collect();
    m.finish(m.reshape(Tensor::new(&[elements.len() as i64], elements), &sizes)?)
}

fn scatter(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Scatter(op));
    let (source, mut dest) = (m.tensor(view.source(ir))?, m.take_tensor(view.dest(ir))?);
    let (slices, sizes) = slices(m, dest.sizes(), view.scatter_dims(ir), view.indices(ir), view.source(ir))?;
    m.check_sizes(source.sizes(), &sizes)?;
    let length = slices.first().map_or(0, |slice| shape::count(&slice.sizes) as usize);
    slices.iter().zip(source.elements().chunks(length.max(1))).for_each(|(slice, part)| dest.insert(slice, part));
    m.finish(dest)
}
