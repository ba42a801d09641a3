//! `--decompose-tensor-ops`: ops that make a new tensor become ops that write to an empty one.
//!
//! That gives a buffer form to those that have none, such as elementwise arithmetic on tensors. For the others, it
//! shows the later passes a destination that they can change.

use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Decomposition, Tensors};
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Builder, Ir, Op, Result, Type};

use crate::exposure::names_memory_space;

pub(super) struct Decompose {
    pub(super) only_required: bool,
}

/// Whether `op` applies a scalar operation to each element of ranked tensors. One that has a buffer form and a scalar
/// operand, as a select may, is better left to it.
fn maps_elements(ir: &Ir, op: Op) -> bool {
    let is_ranked = |ty: Type| ty.is_tensor() && ty.rank().is_some();
    op.has(ir, Trait::Elementwise)
        && op.regions(ir).is_empty()
        && !op.results(ir).is_empty()
        && op.result_types(ir).all(is_ranked)
        && op.operand_types(ir).any(is_ranked)
        && op.operand_types(ir).all(|ty| is_ranked(ty) || !ty.is_tensor() && op.model::<dyn Bufferizable>(ir).is_none())
}

impl Pass for Decompose {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let all = roots.iter().flat_map(|root| root.walk(ir).skip(1));
        let mut ops: Vec<Op> =
            all.filter(|&op| op.model::<dyn Decomposition>(ir).is_some() || maps_elements(ir, op)).collect();
        // An op's own buffer form may follow its operand to a memory space, while an empty tensor is in the default one.
        let is_optional = |op: &Op| op.model::<dyn Decomposition>(ir).is_some_and(|model| !model.is_required());
        let has_spaces = || ir.root().walk(ir).any(|op| names_memory_space(ir, op));
        if ops.iter().any(is_optional) && (self.only_required || has_spaces()) {
            ops.retain(|op| !is_optional(op));
        }
        let mut changed = 0;
        for op in ops {
            if op.is_erased(ir) {
                continue;
            } else if let Some(model) = op.model::<dyn Decomposition>(ir) {
                changed += u64::from(model.decompose(&mut Builder::before(ir, op), op));
            } else if let Some(tensors) = Tensors::builder().filter(|_| !is_masked(ir, op)) {
                tensors.map_elements(&mut Builder::before(ir, op), op);
                changed += 1;
            }
        }
        cx.count("decomposed", changed);
        Ok(())
    }
}

fn is_masked(ir: &Ir, op: Op) -> bool {
    op.parent(ir).is_some_and(|parent| parent.has(ir, Trait::Predicating))
}
