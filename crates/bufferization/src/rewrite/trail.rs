//! What the rewrite was doing when it made each copy.

use std::ops::Range;
use std::sync::Arc;

use tenbuf_ir::{Builder, InsertPoint, Ir, Op, Type, Value};

use crate::analysis::PlannedCopy;

/// Is shown each rewrite, if a pass finds it in its context: the module before and after, and the trail between.
#[derive(Clone)]
pub(crate) struct TrailReader(pub Arc<ReadTrail>);

type ReadTrail = dyn Fn(&Ir, &Ir, &Trail) + Send + Sync;

/// The copies of one rewrite, in order.
#[derive(Default)]
pub(crate) struct Trail {
    /// The op whose model is at work.
    pub current: Option<Op>,
    pub(crate) steps: Vec<Step>,
}

pub(crate) struct Step {
    /// The indices of the ops that make the copy.
    pub made: Range<usize>,
    /// The op that needs it.
    pub op: Op,
    /// Which of its operands is copied.
    pub operand: Option<usize>,
    pub from: Type,
    pub motive: Motive,
}

#[derive(Clone, Copy)]
pub(crate) enum Motive {
    /// The op's model asked for it.
    Model,
    Planned(PlannedCopy),
    /// The buffer had to become one of this type.
    Convert(Type),
}

/// Finds the buffer of a tensor.
type BufferOf<'a> = &'a dyn Fn(Value) -> Option<Value>;

impl Trail {
    /// The ops from index `first` on copy `from`, for the current op.
    pub fn copied(&mut self, ir: &Ir, first: usize, from: Value, buffer_of: BufferOf) {
        let op = self.current.expect("copies are made for an op");
        let operand = self.find_operand(ir, op, from, buffer_of);
        self.steps.push(Step { made: first..ir.ops_made(), op, operand, from: from.ty(ir), motive: Motive::Model });
    }

    /// The last copy, if `plan` made one, was that of the plan.
    pub fn planned(&mut self, plan: PlannedCopy) {
        if let Some(step) = self.steps.last_mut().filter(|_| plan.with_contents) {
            step.motive = Motive::Planned(plan);
        }
    }

    /// The last copy turned `from` into a `ty`, for the op that `b` stands before.
    pub fn converted(&mut self, b: &Builder, from: Value, ty: Type, buffer_of: BufferOf) {
        let step = self.steps.pop().expect("a copy was made");
        let op = if let InsertPoint::Before(user) = b.at { user } else { step.op };
        let operand = self.find_operand(b, op, from, buffer_of);
        self.steps.push(Step { op, operand, motive: Motive::Convert(ty), ..step });
    }

    /// The search starts after the last hit, so that copying all operands of an op is linear.
    fn find_operand(&self, ir: &Ir, op: Op, buffer: Value, buffer_of: BufferOf) -> Option<usize> {
        let operands = op.operands(ir);
        let start = self.steps.last().filter(|it| it.op == op).and_then(|it| it.operand).map_or(0, |last| last + 1);
        (start..operands.len()).chain(0..start.min(operands.len())).find(|&it| buffer_of(operands[it]) == Some(buffer))
    }
}
