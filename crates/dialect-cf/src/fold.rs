//! Canonicalization: branches whose outcome is known, and assertions that hold.

use tenbuf_ir::interfaces::{Branch, Pattern};
use tenbuf_ir::{Builder, Ir, Op, register_model};

use crate::{Assert, Br, CondBr, Switch};

register_model!(Pattern: drop_true_assertion => Assert);

fn drop_true_assertion(b: &mut Builder, op: Op) -> bool {
    let holds = op.operand(b, 0).constant_bool(b) == Some(true);
    if holds {
        b.erase(op);
    }
    holds
}

register_model!(Pattern: take_known_branch => CondBr, Switch);

/// The position of the successor that a constant selects.
fn selected(ir: &Ir, op: Op) -> Option<usize> {
    let flag = op.operand(ir, 0).constant(ir)?;
    match op.cast::<Switch>(ir) {
        Some(switch) => Some(switch.cases(ir).iter().position(|&case| case == flag).map_or(0, |case| case + 1)),
        None => Some(usize::from(!flag.as_bool()?)),
    }
}

fn take_known_branch(b: &mut Builder, op: Op) -> bool {
    let (edges, blocks) =
        (op.model::<dyn Branch>(b).expect("it is a branch").successor_operands(b, op), op.successors(b));
    let all_alike =
        || edges.iter().zip(blocks).all(|(edge, &block)| block == blocks[0] && edge.values(b) == edges[0].values(b));
    let Some(taken) = selected(b, op).or_else(|| all_alike().then_some(0)) else { return false };
    Br::draft(edges[taken].values(b), blocks[taken]).build(b);
    b.erase(op);
    true
}
