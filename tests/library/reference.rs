//! Descriptions of `npu` ops, and the same ops as a dialect `twin` that the interpreter can run.
//!
//! Each works element by element, so that buffers that overlap when they should not give a wrong result.

use tenbuf::interp::prelude::*;
use tenbuf::ir::op;

pub const MODELS: &str = r#"
[ops]
"npu.*" = { destinations = [-1] }
"npu.add" = { destinations = [-1], overwrites = true, elementwise = true, pure = true }
"npu.rotate" = { destinations = [1], overwrites = true }
"npu.rotate_dense" = { destinations = [1], overwrites = true, identity_layout = [1], pure = true }
"npu.accumulate" = { destinations = [0], identity_layout = true }
"npu.spread" = { destinations = [-1, 0] }
"npu.shifted" = { allocates = true, pure = true }
"npu.head" = { view_of = 0, pure = true }
"npu.flatten" = { view_of = 0, reshapes = true }
"npu.sum" = { pure = true }
"npu.print" = {}
"#;

macro_rules! twins {
    ($($view:ident = $name:literal),*) => {
        op! { $(struct $view = $name { operands: { inputs: [Any] }, results: { outputs: [Any] }, })* }
    };
}

twins!(
    Add = "twin.add",
    Rotate = "twin.rotate",
    RotateDense = "twin.rotate_dense",
    Accumulate = "twin.accumulate",
    Spread = "twin.spread",
    Head = "twin.head",
    Flatten = "twin.flatten",
    Sum = "twin.sum"
);

semantics! {
    Run {
        "twin.add" => |m, op| update(m, op, &[2], 0, |old| old(0).wrapping_add(old(1))),
        "twin.rotate" | "twin.rotate_dense" => |m, op| update(m, op, &[1], 1, |old| old(0)),
        "twin.accumulate" => |m, op| update(m, op, &[0], 1, |old| old(0).wrapping_add(old(1))),
        "twin.spread" => |m, op| update(m, op, &[2, 0], 1, |old| old(1).wrapping_mul(3) ^ old(0) ^ old(2).wrapping_mul(5)),
        "twin.head" => head,
        "twin.flatten" => |m, op| {
            let sizes = op.result(m.ir, 0).ty(m.ir).dims();
            match m.take(op.operand(m.ir, 0))? {
                Datum::Buffer(buffer) => m.finish(buffer.reshaped(sizes)),
                Datum::Tensor(tensor) => m.finish(m.reshape(tensor, sizes)?),
                _ => Err(m.invalid("needs a tensor or a buffer")),
            }
        },
        "twin.sum" => |m, op| {
            let elements = m.int_elements(op.operand(m.ir, 0))?;
            m.finish(Scalar::wrapped(elements.iter().fold(0, |sum, x| (sum * 3 + x) % 1_000_003), 32))
        },
    }
}

/// Sets each element of the `destinations` to what `compute` makes of the operands. Those that are not destinations
/// are read `shift` elements earlier.
fn update(
    m: &mut Machine,
    op: Op,
    destinations: &[usize],
    shift: usize,
    compute: fn(&dyn Fn(usize) -> i64) -> i64,
) -> Result {
    let operands = op.operands(m.ir);
    let points: Vec<Dims> = shape::points(m.sizes(operands[destinations[0]])?).collect();
    let mut data = operands.iter().map(|&value| m.get(value).cloned()).collect::<Result<Vec<_>>>()?;
    for (index, point) in points.iter().enumerate() {
        let mut old = Vec::new();
        for (position, datum) in data.iter().enumerate() {
            let back = if destinations.contains(&position) { 0 } else { shift };
            old.push(m.element_at(datum, &points[(index + points.len() - back) % points.len()])?);
        }
        let new = compute(&|position| old[position].int());
        for (offset, &position) in (0..).zip(destinations) {
            m.set_element_at(&mut data[position], point, Scalar::wrapped(new.wrapping_add(offset), 32))?;
        }
    }
    m.finish_all(destinations.iter().map(|&position| data[position].clone()))
}

fn head(m: &mut Machine, op: Op) -> Result {
    let (source, sizes) = (op.operand(m.ir, 0), op.result(m.ir, 0).ty(m.ir).dims());
    if source.ty(m.ir).is_tensor() {
        return m.finish(m.tensor(source)?.extract(&Slice::contiguous(&vec![0; sizes.len()], sizes)));
    }
    let mut view = Buffer::clone(&*m.buffer(source)?);
    view.sizes = sizes.into();
    m.finish(view)
}
