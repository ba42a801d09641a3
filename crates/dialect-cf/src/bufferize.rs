//! How branches go to buffers: each operand may become the buffer of the block argument that it is passed to.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::interfaces::Branch;
use tenbuf_ir::{Block, Uses};

use crate::{Br, CondBr, Switch};

struct BranchModel;
register_model!(Bufferizable: BranchModel => Br, CondBr, Switch);

fn edges(ir: &Ir, op: Op) -> impl Iterator<Item = (Uses, Block)> {
    let operands = op.model::<dyn Branch>(ir).expect("it is a branch").successor_operands(ir, op);
    operands.into_iter().zip(op.successors(ir).iter().copied())
}

impl Bufferizable for BranchModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let argument = edges(ir, operand.owner(ir))
            .find_map(|(operands, block)| Some(block.argument(ir, operands.index_of(operand)?)));
        argument.map_or_else(Aliases::none, Aliases::one_of)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        for (operands, block) in edges(rw, op).collect::<Vec<_>>() {
            let arguments = block.arguments(rw).to_vec();
            rw.pass_buffers(operands, &arguments)?;
        }
        Ok(())
    }
}
