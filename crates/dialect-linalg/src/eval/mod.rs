//! What each op computes, on tensors and on buffers.

mod nest;

pub(crate) use nest::NestModel;
use tenbuf_interp::maximum;
use tenbuf_interp::prelude::*;
use tenbuf_ir::Attr;

use crate::{Pack, Softmax};

semantics! {
    Run {
        // The loop nest sets its result.
        "linalg.index" => |_, _| Ok(()),
        "linalg.softmax" => softmax,
        "linalg.pack" => pack,
        "linalg.unpack" => unpack,
    }
}

/// Three passes over each row, which read and write element by element, so that overlapping buffers show.
fn softmax(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Softmax(op));
    let (dim, mut rows) = (view.dimension(ir) as usize, Dims::from_slice(m.sizes(view.input(ir))?));
    m.check_sizes(&rows, m.sizes(view.output(ir))?)?;
    m.reserve(&rows)?;
    let kind = view.output(ir).ty(ir).element().float_kind().ok_or_else(|| m.unsupported("needs floats"))?;
    let (input, mut output) = (m.get(view.input(ir))?.clone(), m.take(view.output(ir))?);
    let combine = |a: Scalar, b: Scalar, f: fn(f64, f64) -> f64| {
        [a, b].into_iter().find(|it| it.is_undefined()).unwrap_or(Scalar::rounded(f(a.real(), b.real()), kind))
    };
    let length = rows[dim];
    rows[dim] = length.min(1);
    for start in shape::points(&rows) {
        let row = (0..length).map(|index| {
            let mut point = start.clone();
            point[dim] = index;
            point
        });
        let (mut greatest, mut sum) = (Scalar::Float(f64::NEG_INFINITY), Scalar::Float(0.0));
        for point in row.clone() {
            greatest = combine(greatest, m.element_at(&input, &point)?, maximum);
        }
        for point in row.clone() {
            let power = combine(m.element_at(&input, &point)?, greatest, |x, most| (x - most).exp());
            sum = combine(sum, power, |a, b| a + b);
            m.set_element_at(&mut output, &point, power)?;
        }
        for point in row {
            let share = combine(m.element_at(&output, &point)?, sum, |a, b| a / b);
            m.set_element_at(&mut output, &point, share)?;
        }
    }
    m.finish_all([output])
}

/// How the indices of a packed tensor relate to those of the plain one.
struct Tiling {
    /// For each outer dimension of the packed tensor, the plain one.
    outer: Vec<usize>,
    /// The plain dimension of each tile dimension.
    inner: &'static [i64],
    /// The tile size of each plain dimension.
    tiles: Dims,
}

impl Tiling {
    fn of(m: &Machine, op: Op, plain: &[i64], packed: &[i64]) -> Result<Self> {
        let list = |name| op.attr(m.ir, name).and_then(Attr::as_i64_array).unwrap_or_default();
        let sizes = m.mixed(list("static_inner_tiles"), op.field(m.ir, "inner_tiles").values(m.ir))?;
        if sizes.iter().any(|&size| size <= 0) {
            return Err(m.invalid(format_args!("needs positive tile sizes, but has {sizes:?}")));
        }
        let (inner, mut tiles) = (list("inner_dims_pos"), Dims::from_elem(1, plain.len()));
        inner.iter().zip(&sizes).for_each(|(&dim, &size)| tiles[dim as usize] = size);
        let order = list("outer_dims_perm");
        let outer: Vec<_> = (0..plain.len()).map(|dim| order.get(dim).map_or(dim, |&it| it as usize)).collect();
        let counts = outer.iter().map(|&dim| (plain[dim] as u64).div_ceil(tiles[dim] as u64) as i64);
        m.check_sizes(&counts.chain(sizes).collect::<Dims>(), packed)?;
        Ok(Tiling { outer, inner, tiles })
    }

    fn plain_indices(&self, packed: &[i64]) -> Dims {
        let (mut indices, (outer, inner)) = (self.tiles.clone(), packed.split_at(self.outer.len()));
        self.outer.iter().zip(outer).for_each(|(&dim, tile)| indices[dim] *= tile);
        self.inner.iter().zip(inner).for_each(|(&dim, index)| indices[dim as usize] += index);
        indices
    }
}

fn pack(m: &mut Machine, op: Op) -> Result {
    let (source, sizes) = (m.contents(op.operand(m.ir, 0))?, Dims::from_slice(m.sizes(op.operand(m.ir, 1))?));
    let tiling = Tiling::of(m, op, source.sizes(), &sizes)?;
    let padding = Pack(op).padding_value(m.ir).map(|value| m.element(value)).transpose()?;
    let packed = m.generate(&sizes, |m, indices| {
        let element = source.get(&tiling.plain_indices(indices)).or(padding);
        element.ok_or_else(|| m.invalid("has a partial tile, but no padding value"))
    })?;
    finish_in_destination(m, op, packed)
}

/// Gives a pack or an unpack its result, or writes that to its destination if that is a buffer.
fn finish_in_destination(m: &mut Machine, op: Op, contents: Tensor) -> Result {
    if !op.results(m.ir).is_empty() {
        return m.finish(contents);
    }
    let dest = m.buffer(op.operand(m.ir, 1))?;
    m.write(&dest, &contents)
}

fn unpack(m: &mut Machine, op: Op) -> Result {
    let (source, dest) = (m.contents(op.operand(m.ir, 0))?, op.operand(m.ir, 1));
    let mut dest = if op.results(m.ir).is_empty() { m.contents(dest)? } else { m.take_tensor(dest)? };
    let tiling = Tiling::of(m, op, dest.sizes(), source.sizes())?;
    m.reserve(source.sizes())?;
    for (indices, &element) in shape::points(source.sizes()).zip(source.elements()) {
        if let Some(position) = dest.position(&tiling.plain_indices(&indices)) {
            dest.elements_mut()[position] = element;
        }
    }
    finish_in_destination(m, op, dest)
}
