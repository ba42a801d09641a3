//! Which work may be done earlier than the program does it.
//!
//! A program may check something and *stop*, with an assertion or a call, before an op that would otherwise divide by
//! zero or reach out of bounds. Such an op has no effects, and yet it must not pass the check.

use hashbrown::HashMap;
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Block, Ir, Mixed, Op, Value};

/// Whether control may never get past `op`, for all that is known: it, or an op inside it, has an unknown effect, or
/// one that is on no buffer.
pub(crate) fn may_stop(ir: &Ir, op: Op) -> bool {
    op.walk(ir).any(|inner| inner.effects(ir).is_none_or(|effects| effects.iter().any(|effect| effect.on.is_none())))
}

/// Whether `op` is valid whatever a check before it could have found.
pub(crate) fn needs_no_check(ir: &Ir, op: Op) -> bool {
    if is_total(ir, op) {
        return true;
    }
    // The verifier has compared static shapes and static windows. A body could do anything.
    let mut tensors = op.operand_types(ir).chain(op.result_types(ir)).filter(|ty| ty.is_tensor()).peekable();
    let is_static = tensors.peek().is_some() && tensors.all(|ty| ty.has_static_shape());
    let divides_elements = op.has(ir, Trait::Elementwise);
    is_static && has_total_body(ir, op) && !divides_elements && is_in_bounds(ir, op)
}

/// Whether the ops inside `op` are valid on any operands.
pub(crate) fn has_total_body(ir: &Ir, op: Op) -> bool {
    op.walk(ir).skip(1).all(|inner| is_total(ir, inner) || inner.has(ir, Trait::Terminator))
}

fn is_total(ir: &Ir, op: Op) -> bool {
    // Tensors of dynamic sizes must agree in them.
    let has_open_sizes = || op.operand_types(ir).any(|ty| ty.is_tensor() && !ty.has_static_shape());
    op.has(ir, Trait::Constant) || (op.has(ir, Trait::Total) && !has_open_sizes())
}

/// Whether the `index` operands of `op` are constants that lie inside its tensor.
fn is_in_bounds(ir: &Ir, op: Op) -> bool {
    let indices: Vec<Value> = op.operands(ir).iter().copied().filter(|it| it.ty(ir).is_index()).collect();
    if indices.is_empty() {
        return true;
    }
    if let Some(subset) = op.model::<dyn Bufferizable>(ir).and_then(|model| model.subset(op, ir)) {
        let window = subset.window.folded(ir);
        let is_inside = |(dimension, &size): (usize, &i64)| {
            window.bounds(dimension).is_some_and(|(first, last)| 0 <= first && last < size)
        };
        return subset.whole.get(ir).ty(ir).dims().iter().enumerate().all(is_inside);
    }
    let mut tensors = op.operand_types(ir).filter(|ty| ty.is_tensor());
    let (Some(tensor), None) = (tensors.next(), tensors.next()) else { return false };
    let is_inside =
        |(&index, &size): (&Value, &i64)| Mixed::from(index).constant(ir).is_some_and(|it| (0..size).contains(&it));
    indices.len() == tensor.dims().len() && indices.iter().zip(tensor.dims()).all(is_inside)
}

/// The ops of each block that [may stop](may_stop), in order. A block is searched when it is first asked about.
///
/// Passes move only ops without effects, so the lists stay true.
#[derive(Default)]
pub(crate) struct Stops(HashMap<Block, Vec<Op>>);

impl Stops {
    /// Whether control may get to `first` and not to `last`, a later op of the same block.
    pub fn lie_between(&mut self, ir: &Ir, first: Op, last: Op) -> bool {
        let Some(block) = first.block(ir).filter(|&block| last.block(ir) == Some(block)) else { return true };
        let stops = self.0.entry(block).or_insert_with(|| block.ops(ir).filter(|&op| may_stop(ir, op)).collect());
        let next = stops.partition_point(|stop| stop.is_before(ir, first));
        stops.get(next).is_some_and(|stop| stop.is_before(ir, last))
    }
}
