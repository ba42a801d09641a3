//! An asynchronous op, and the op that waits for it.

use tenbuf::interp::semantics;
use tenbuf::ir::interfaces::{TaskOp, TaskRole};
use tenbuf::ir::{DialectSyntax, OpView, Type, inventory, op};

inventory::submit! { DialectSyntax::ty("toy.ticket", |_| Ok(Vec::new()), |_, _| {}) }

/// `!toy.ticket`: that some work has been done.
pub fn ticket_type() -> Type {
    Type::dialect("toy.ticket", &[])
}

op! {
    /// Runs its body at any time before its ticket is redeemed.
    pub struct Later = "toy.later" {
        results: { ticket: Exactly(ticket_type) },
        regions: { body: One },
        traits: [ImplicitTerminator("toy.done")],
        format: "attr-dict-with-keyword $body",
    }

    /// Ends such a body.
    pub struct Done = "toy.done" {
        traits: [Pure, Terminator, Parent(&["toy.later"])],
        format: "attr-dict",
    }

    /// Waits for the work of a ticket.
    pub struct Redeem = "toy.redeem" {
        operands: { ticket: Exactly(ticket_type) },
        format: "$ticket attr-dict",
    }
}

inventory::submit! { TaskOp::new(Later::NAME, TaskRole::Starts) }
inventory::submit! { TaskOp::new(Redeem::NAME, TaskRole::Awaits) }

semantics! {
    Run {
        "toy.later" => |m, op| m.start_task(Later(op).body(m.ir), &[], &[]),
        "toy.redeem" => |m, op| m.await_handle(Redeem(op).ticket(m.ir)).map(drop),
    }
}
