//! A simple destination-style op.

use tenbuf::interp::{self, prelude::*};
use tenbuf::ir::bufferize::{Bufferizable, DestinationStyleModel, register_model};
use tenbuf::ir::{Result, ensure, op};

op! {
    /// Puts the absolute value of each integer of `source` in `dest`. On tensors it returns the new `dest`.
    pub struct Abs = "toy.abs" {
        operands: { source: Shaped, dest: Shaped },
        results: { result: Optional(SameAs("dest")) },
        traits: [Reads("source"), Writes("dest"), DestinationStyle("dest")],
        format: "$source `into` $dest attr-dict `:` functional-type(operands, results)",
        verify: verify_map,
    }
}

register_model!(Bufferizable: DestinationStyleModel::new().overwriting().elementwise() => Abs);

pub(crate) fn verify_map(ir: &Ir, op: Op) -> Result<()> {
    let [source, dest] = [0, 1].map(|position| op.operand(ir, position).ty(ir));
    let is_alike = source.shape() == dest.shape() && source.element() == dest.element();
    ensure!(ir, op, is_alike && dest.element().is_integer(), "needs integers of one shape and width");
    ensure!(ir, op, dest.is_memref() == op.results(ir).is_empty(), "returns its destination unless that is a memref");
    Ok(())
}

semantics! {
    Run { "toy.abs" => |m, op| map(m, op, 0, i64::wrapping_abs) }
}

/// Sets each element of the second operand to `f` of the element `shift` places earlier in the first.
/// It goes one by one, as a real kernel would, so that a wrong decision to share a buffer shows.
pub(crate) fn map(m: &mut Machine, op: Op, shift: i64, f: fn(i64) -> i64) -> interp::Result {
    let [from, to] = [0, 1].map(|position| op.operand(m.ir, position));
    m.check_sizes(m.sizes(from)?, m.sizes(to)?)?;
    let points: Vec<Dims> = shape::points(m.sizes(to)?).collect();
    let (count, width) = (points.len() as i64, to.ty(m.ir).element().bit_width().unwrap_or(64));
    let (source, mut dest) = (m.get(from)?.clone(), m.get(to)?.clone());
    for (index, point) in (0..).zip(&points) {
        let element = m.element_at(&source, &points[(index - shift % count).rem_euclid(count) as usize])?;
        m.set_element_at(&mut dest, point, Scalar::wrapped(f(element.int()), width))?;
    }
    m.finish_all([dest])
}
