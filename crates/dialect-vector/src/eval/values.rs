//! Ops that move elements between vectors.

use tenbuf_interp::prelude::*;
use tenbuf_ir::Attr;

use super::{finish, result_sizes};
use crate::{
    ExtractStridedSlice, InsertStridedSlice, POISON_INDEX, ScalableExtract, ScalableInsert, Shuffle, Transpose,
};

semantics! {
    Elementwise {
        "vector.fma" => |op| op.floats(|[a, b, c]| a.mul_add(b, c)),
    }
    Run {
        "vector.vscale" => |m, _| m.finish(1),
        "vector.step" => |m, op| rearrange(m, op, |lane| Scalar::Int(lane[0])),
        "vector.from_elements" => |m, op| {
            let elements = op.operands(m.ir).iter().map(|&value| m.scalar(value)).collect::<Result<_>>()?;
            m.finish(Tensor::new(result_sizes(m, op), elements))
        },
        "vector.to_elements" => |m, op| m.finish_all(operand(m, op, 0)?.elements().iter().map(|&it| it.into())),
        "vector.broadcast" => |m, op| {
            let (source, sizes) = (operand(m, op, 0)?, result_sizes(m, op));
            let own = source.sizes().iter().zip(shape::row_major(source.sizes()));
            let mut strides = Dims::from_elem(0, sizes.len() - source.sizes().len());
            strides.extend(own.map(|(&size, stride)| if size == 1 { 0 } else { stride }));
            m.reserve(sizes)?;
            m.finish(source.strided(0, sizes, &strides))
        },
        "vector.shape_cast" => |m, op| finish(m, op, operand(m, op, 0)?),
        "vector.transpose" => |m, op| {
            let order: Vec<_> = Transpose(op).permutation(m.ir).iter().map(|&dim| dim as usize).collect();
            m.finish(operand(m, op, 0)?.transposed(&order))
        },
        "vector.extract" => |m, op| {
            let source = operand(m, op, 0)?;
            match position(m, op, &source)? {
                Some(slice) => finish(m, op, source.extract(&slice)),
                None => m.finish_element(Scalar::Undefined(op)),
            }
        },
        "vector.insert" => |m, op| match position(m, op, &operand(m, op, 1)?)? {
            Some(slice) => insert(m, op, &slice),
            None => m.finish_element(Scalar::Undefined(op)),
        },
        "vector.extract_strided_slice" => |m, op| extract_at(m, op, &ExtractStridedSlice(op).offsets(m.ir)),
        "vector.scalable.extract" => |m, op| extract_at(m, op, &[ScalableExtract(op).pos(m.ir)]),
        "vector.insert_strided_slice" => |m, op| insert_at(m, op, &InsertStridedSlice(op).offsets(m.ir)),
        "vector.scalable.insert" => |m, op| insert_at(m, op, &[ScalableInsert(op).pos(m.ir)]),
        "vector.shuffle" => |m, op| {
            let (rows, mask) = ([operand(m, op, 0)?.elements(), operand(m, op, 1)?.elements()].concat(), Shuffle(op).mask(m.ir));
            let strides = shape::row_major(result_sizes(m, op));
            rearrange(m, op, |lane| match mask[lane[0] as usize] {
                POISON_INDEX => Scalar::Undefined(op),
                row => rows[(shape::dot(lane, &strides) + (row - lane[0]) * strides[0]) as usize],
            })
        },
        "vector.interleave" => |m, op| {
            let (lhs, rhs) = (operand(m, op, 0)?, operand(m, op, 1)?);
            let elements = lhs.elements().iter().zip(rhs.elements()).flat_map(|(&a, &b)| [a, b]).collect();
            m.finish(Tensor::new(result_sizes(m, op), elements))
        },
        "vector.deinterleave" => |m, op| {
            let (source, sizes) = (operand(m, op, 0)?, result_sizes(m, op));
            let half = |first| Tensor::new(sizes, source.elements().iter().copied().skip(first).step_by(2).collect());
            m.finish_all([0, 1].map(|first| half(first).into()))
        },
        "vector.bitcast" => bitcast,
    }
}

fn operand(m: &Machine, op: Op, position: usize) -> Result<Tensor> {
    m.tensor(op.operand(m.ir, position))
}

fn rearrange(m: &mut Machine, op: Op, element: impl Fn(&[i64]) -> Scalar) -> Result {
    let vector = m.generate(result_sizes(m, op), |_, lane| Ok(element(lane)))?;
    m.finish(vector)
}

/// The part of `whole` at the op's position. One that is out of bounds gives poison.
fn position(m: &Machine, op: Op, whole: &Tensor) -> Result<Option<Slice>> {
    let statics = op.attr(m.ir, "static_position").and_then(Attr::as_i64_array).unwrap_or_default();
    let mut offsets = m.mixed(statics, op.field(m.ir, "dynamic_position").values(m.ir))?;
    let mut sizes = Dims::from_slice(whole.sizes());
    sizes[..offsets.len()].fill(1);
    offsets.resize(sizes.len(), 0);
    Ok(Some(Slice::contiguous(&offsets, &sizes)).filter(|slice| slice.is_inside(whole.sizes())))
}

fn extract_at(m: &mut Machine, op: Op, leading: &[i64]) -> Result {
    let (source, mut offsets) = (operand(m, op, 0)?, Dims::from_slice(leading));
    offsets.resize(source.sizes().len(), 0);
    let slice = Slice::contiguous(&offsets, result_sizes(m, op));
    m.check_slice(&slice, source.sizes())?;
    m.finish(source.extract(&slice))
}

fn insert_at(m: &mut Machine, op: Op, offsets: &[i64]) -> Result {
    let part = m.sizes(op.operand(m.ir, 0))?;
    let sizes = [&Dims::from_elem(1, offsets.len() - part.len())[..], part].concat();
    insert(m, op, &Slice::contiguous(offsets, &sizes))
}

fn insert(m: &mut Machine, op: Op, slice: &Slice) -> Result {
    let (part, mut whole) = (operand(m, op, 0)?, m.take_tensor(op.operand(m.ir, 1))?);
    m.check_slice(slice, whole.sizes())?;
    whole.insert(slice, part.elements());
    m.finish(whole)
}

/// Earlier elements hold the lower bits.
fn bitcast(m: &mut Machine, op: Op) -> Result {
    let [from, to] = [op.operand(m.ir, 0), op.result(m.ir, 0)].map(|value| value.ty(m.ir).element());
    let [old, new] = [from, to].map(|ty| ty.bit_width().unwrap_or(64) as usize);
    let (source, strides) = (operand(m, op, 0)?, shape::row_major(result_sizes(m, op)));
    rearrange(m, op, |lane| {
        let first = shape::dot(lane, &strides) as usize * new;
        let bits = (first..first + new).rev().try_fold(0, |bits, bit| {
            let element = source.elements()[bit / old];
            element.to_bits(from).map(|word| bits << 1 | word >> (bit % old) & 1).ok_or(element)
        });
        bits.map_or_else(|undefined| undefined, |bits| Scalar::from_bits(bits, to))
    })
}
