//! Extents and constraints. A shape is a tensor of indices, and a constraint that does not hold is a fault.

use tenbuf_interp::prelude::*;

semantics! {
    Run {
        "shape.assuming" => |m, op| m.finish_with_region(op.region(m.ir, 0), []),
        "shape.assuming_all" => |m, _| witness(m, true),
        "shape.const_witness" => |m, op| witness(m, crate::ConstWitness(op).passing(m.ir)),
        "shape.cstr_require" => |m, op| witness(m, m.condition(op.operand(m.ir, 0))?),
        "shape.cstr_eq" => |m, op| shapes(m, op).and_then(|all| witness(m, all.is_sorted_by(|a, b| a == b))),
        "shape.cstr_broadcastable" => |m, op| shapes(m, op).and_then(|all| witness(m, broadcast(&all).is_some())),
        "shape.shape_eq" => |m, op| shapes(m, op).and_then(|all| m.finish(Scalar::bool(all.is_sorted_by(|a, b| a == b)))),
        "shape.is_broadcastable" => |m, op| shapes(m, op).and_then(|all| m.finish(Scalar::bool(broadcast(&all).is_some()))),
        "shape.broadcast" => |m, op| match broadcast(&shapes(m, op)?) {
            Some(sizes) => m.finish(extents(&sizes)),
            None => Err(m.invalid("has shapes that do not broadcast")),
        },
        "shape.shape_of" => |m, op| m.finish(extents(m.sizes(op.operand(m.ir, 0))?)),
        "shape.from_extents" => |m, op| m.finish(extents(&m.ints(op.operands(m.ir))?)),
        "shape.const_shape" | "shape.const_size" => |m, op| {
            let value = m.constant(op.attr(m.ir, "shape").or(op.attr(m.ir, "value")).expect("the op is verified"))?;
            m.finish(value)
        },
        "shape.dim" => |m, _| m.finish(m.dimension()?),
        "shape.rank" => |m, op| shapes(m, op).and_then(|all| m.finish(all[0].len() as i64)),
        "shape.num_elements" => |m, op| shapes(m, op).and_then(|all| m.finish(shape::count(&all[0]) as i64)),
        "shape.get_extent" => |m, op| {
            let extent = m.element_at(&m.tensor(op.operand(m.ir, 0))?.into(), &[m.int(op.operand(m.ir, 1))?])?;
            m.finish(extent)
        },
        "shape.from_extent_tensor" | "shape.to_extent_tensor" | "shape.index_to_size" | "shape.size_to_index" => |m, op| {
            let same = m.take(op.operand(m.ir, 0))?;
            m.finish(same)
        },
    }
}

fn witness(m: &mut Machine, holds: bool) -> Result {
    if holds { m.finish(Scalar::bool(true)) } else { Err(m.invalid("does not hold")) }
}

fn shapes(m: &mut Machine, op: Op) -> Result<Vec<Dims>> {
    op.operands(m.ir).iter().map(|&shape| m.int_elements(shape)).collect()
}

fn extents(sizes: &[i64]) -> Tensor {
    Tensor::new(&[sizes.len() as i64], sizes.iter().map(|&size| Scalar::Int(size)).collect())
}

fn broadcast(shapes: &[Dims]) -> Option<Dims> {
    let mut result = Dims::from_elem(1, shapes.iter().map(Dims::len).max().unwrap_or(0));
    for sizes in shapes {
        for (total, &size) in result.iter_mut().rev().zip(sizes.iter().rev()).filter(|(_, size)| **size != 1) {
            *total = (*total == 1 || *total == size).then_some(size)?;
        }
    }
    Some(result)
}
