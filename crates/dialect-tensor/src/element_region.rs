//! Moves the region of a `tensor.generate` or a `tensor.pad` into the body of a loop nest over its result.
//!
//! The nest runs for every element, while the region of a pad is only meant for the border.
//!
//! **Upstream** runs it for the interior too, where it may divide by zero or read out of bounds.

use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_linalg as linalg;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Builder, Ir, Op, Value, Window};

/// Whether the region of `op` could go wrong, or be seen, at indices that it was not meant for.
pub(crate) fn needs_guard(ir: &Ir, op: Op) -> bool {
    let is_harmless = |op: Op| [Trait::Total, Trait::Constant, Trait::Terminator].iter().any(|&it| op.has(ir, it));
    !op.children(ir).all(is_harmless)
}

/// Builds what the region of `op` yields for the present indices of a nest of this `rank`, and uses up that region.
/// Inside the window `skipped` the region does not run, and the value is `filler`.
pub(crate) fn inline_element(b: &mut Builder, op: Op, rank: usize, skipped: Option<&Window>, filler: Value) -> Value {
    let indices: Vec<Value> = (0..rank).map(|dimension| linalg::index(b, dimension)).collect();
    let compute = |b: &mut Builder| {
        let block = op.entry(b, 0);
        let (end, at) = (block.terminator(b), b.at);
        b.inline_block(block, at, &indices);
        let element = end.operand(b, 0);
        b.erase(end);
        vec![element]
    };
    let Some(skipped) = skipped else { return compute(b)[0] };
    let is_skipped = is_inside(b, &indices, skipped);
    let ty = filler.ty(b);
    scf::if_else(b, is_skipped, &[ty], |_| vec![filler], compute).result(b, 0)
}

fn is_inside(b: &mut Builder, indices: &[Value], window: &Window) -> Value {
    let mut is_inside = arith::boolean(b, true);
    for (dimension, &index) in indices.iter().enumerate() {
        let offset = arith::materialize(b, window.offsets[dimension]);
        let size = arith::materialize(b, window.sizes[dimension]);
        // An index before the offset wraps round to a large one.
        let distance = arith::subi(b, index, offset);
        let is_within = arith::cmpi(b, Predicate::Ult, distance, size);
        is_inside = arith::andi(b, is_inside, is_within);
    }
    is_inside
}
