//! How reshapes, slices and insertions run in slices.

use tenbuf_dialect_memref::shape::{kept_dims, statics};
use tenbuf_ir::interfaces::{Axis, Slicing};
use tenbuf_ir::{Attr, Ir, Mixed, Op, Value, Window, register_model};

use crate::{CollapseShape, ExpandShape, ExtractSlice, InsertSlice};

struct Reshape;
register_model!(Slicing: Reshape => ExpandShape, CollapseShape);

impl Slicing for Reshape {
    /// A slice of a joined dimension is a slice of the outermost one that it is made of.
    fn axes(&self, ir: &Ir, op: Op) -> Vec<Axis> {
        let (source, result) = (op.operand(ir, 0).ty(ir).dims(), op.result(ir, 0).ty(ir).dims());
        let expands = op.is::<ExpandShape>(ir);
        let (groups, apart, together) = match expands {
            true => (ExpandShape(op).reassociation(ir), result, source),
            false => (CollapseShape(op).reassociation(ir), source, result),
        };
        let mut axes = Vec::new();
        for (joined, group) in groups.iter().enumerate().filter(|&(joined, _)| together[joined] > 1) {
            let Some(&outer) = group.iter().find(|&&dimension| apart[dimension] != 1) else { continue };
            let Ok(parts) = u64::try_from(apart[outer]) else { continue };
            let (from, to) = if expands { (joined, outer) } else { (outer, joined) };
            let operands = (0..op.operands(ir).len()).map(|position| (position == 0).then_some(from));
            axes.push(Axis::new(operands, [Some(to)], parts, to));
        }
        axes
    }

    fn narrow(&self, ir: &mut Ir, op: Op, axis: &Axis, _: Value) {
        if op.is::<ExpandShape>(ir) {
            let size = op.result(ir, 0).ty(ir).dims()[axis.id];
            set_entry(ir, op, "static_output_shape", axis.id, size);
        }
    }
}

struct Windowed;
register_model!(Slicing: Windowed => ExtractSlice, InsertSlice);

impl Slicing for Windowed {
    /// It can be cut in each dimension that its window spans wholly.
    fn axes(&self, ir: &Ir, op: Op) -> Vec<Axis> {
        let inserts = op.is::<InsertSlice>(ir);
        let part = if inserts { op.operand(ir, 0) } else { op.result(ir, 0) };
        let (window, shape) = (Window::of(ir, op), whole_shape(ir, op));
        let kept = kept_dims(&statics(&window.sizes), part.ty(ir).dims()).unwrap_or_default();
        let mut axes = Vec::new();
        for (in_part, &dimension) in kept.iter().enumerate().filter(|&(_, &dimension)| shape[dimension] > 1) {
            let found = [window.offsets[dimension], window.sizes[dimension], window.strides[dimension]];
            // A slice of size one could be taken for a dimension that the op drops.
            let is_ambiguous = kept.len() < shape.len();
            let size = shape[dimension].unsigned_abs();
            if found != [0, shape[dimension], 1].map(Mixed::Static) || (is_ambiguous && size % 2 == 1) {
                continue;
            }
            let mut operands = vec![None; op.operands(ir).len()];
            operands[usize::from(inserts)] = Some(dimension);
            if inserts {
                operands[0] = Some(in_part);
            }
            let result = if inserts { dimension } else { in_part };
            axes.push(Axis::new(operands, [Some(result)], if is_ambiguous { size / 2 } else { size }, dimension));
        }
        axes
    }

    fn narrow(&self, ir: &mut Ir, op: Op, axis: &Axis, _: Value) {
        let size = whole_shape(ir, op)[axis.id];
        set_entry(ir, op, "static_sizes", axis.id, size);
    }
}

/// The shape of the tensor that `op` has a window of.
fn whole_shape(ir: &Ir, op: Op) -> &'static [i64] {
    op.operand(ir, usize::from(op.is::<InsertSlice>(ir))).ty(ir).dims()
}

fn set_entry(ir: &mut Ir, op: Op, name: &str, position: usize, value: i64) {
    let mut entries = op.attr(ir, name).and_then(Attr::as_i64_array).expect("the op declares it").to_vec();
    entries[position] = value;
    ir.set_attr(op, name, Attr::i64_array(&entries));
}
