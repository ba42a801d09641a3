//! `--canonicalize-tensor-values`: canonicalizes the functions that see nothing of their tensors but the values.
//!
//! In any other, a fold could make a read come after a write that the program has asked to be in place, or after a store
//! to the buffer behind a tensor.

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Ir, Op, Result};

use super::usage::shows_buffers;
use crate::analysis::has_tensors;
use crate::exposure::Exposure;

pub(super) struct CanonicalizeValues;

impl Pass for CanonicalizeValues {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let exposure = Exposure::of(ir);
        let sees_buffers = |op: Op| {
            has_tensors(ir, op) && (shows_buffers(ir, op) || op.operands(ir).iter().any(|&it| exposure.has(it)))
        };
        let functions = Function::definitions(ir, roots).into_iter().map(|function| function.0);
        let plain: Vec<Op> = functions.filter(|function| !function.walk(ir).any(sees_buffers)).collect();
        tenbuf_ir::rewrite::canonicalize(ir, &plain);
        Ok(())
    }
}
