//! How branches go to buffers: each operand may become the buffer of the block argument that it is passed to.

use std::cell::RefCell;

use tenbuf_ir::bufferize::*;
use tenbuf_ir::interfaces::Branch;
use tenbuf_ir::{Attr, Block, Uses};

use crate::{Br, CondBr, Switch};

struct BranchModel;
register_model!(Bufferizable: BranchModel => Br, CondBr, Switch);

fn edges(ir: &Ir, op: Op) -> impl Iterator<Item = (Uses, Block)> {
    let operands = op.model::<dyn Branch>(ir).expect("it is a branch").successor_operands(ir, op);
    operands.into_iter().zip(op.successors(ir).iter().copied())
}

/// The edge that `operand` is on, in O(log n) when the operands of one switch are asked about in turn.
fn switch_edge(ir: &Ir, switch: Switch, operand: Use) -> (Uses, Block) {
    thread_local! {
        /// The segment sizes of the last switch, and where each segment ends.
        static SEGMENTS: RefCell<(Option<Attr>, Vec<usize>)> = RefCell::default();
    }
    let (op, cases) = (switch.0, switch.0.field(ir, "caseOperands"));
    let Some(position) = cases.index_of(operand) else {
        return (op.field(ir, "defaultOperands"), op.successors(ir)[0]);
    };
    SEGMENTS.with_borrow_mut(|(known, ends)| {
        let sizes = op.attr(ir, "case_operand_segments");
        if std::mem::replace(known, sizes) != sizes {
            *ends = vec![0];
            switch.case_operand_segments(ir).iter().for_each(|&size| ends.push(ends[ends.len() - 1] + size as usize));
        }
        let edge = ends.partition_point(|&end| end <= position);
        (cases.slice(ends[edge - 1]..ends[edge]), op.successors(ir)[edge])
    })
}

impl Bufferizable for BranchModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let on_edge = |(operands, block): (Uses, Block)| Some(block.argument(ir, operands.index_of(operand)?));
        let argument = match operand.owner(ir).cast::<Switch>(ir) {
            Some(switch) => on_edge(switch_edge(ir, switch, operand)),
            None => edges(ir, operand.owner(ir)).find_map(on_edge),
        };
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
