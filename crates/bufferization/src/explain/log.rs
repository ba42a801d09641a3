//! Follows every copy from the pass that makes it to the output.
//!
//! A copy is known by its op, whose handle is never reused. One that a pass builds again takes over the reason of the
//! copy that it replaces, by their common location.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use hashbrown::HashMap;
use tenbuf_dialect_bufferization::{CloneOp, Insertion};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Id, Ir, Loc, Op, Result, Type, Value};

use super::reasons::copied_type;
use super::{Fix, Reason};
use crate::rewrite::{Trail, TrailReader};

/// A copy in the output.
pub(crate) struct Found {
    pub op: Op,
    /// Where its function is.
    pub(super) function: Loc,
    pub ty: Type,
    pub reason: Arc<Reason>,
    pub fixes: Vec<Fix>,
}

/// The reason for each copy, with its location.
#[derive(Clone, Default)]
struct SharedLog(Arc<Mutex<Entries>>);

type Entries = HashMap<Op, (Loc, Arc<Reason>)>;

impl SharedLog {
    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().expect("nothing panics with the log in hand")
    }

    /// Records the copies on the `trail` of a rewrite that turned `before` into `after`.
    fn add_trail(&self, before: &Ir, after: &Ir, trail: &Trail) {
        let mut entries = self.lock();
        for step in &trail.steps {
            for op in step.made.clone().map(Op::from_index).filter(|&op| copied(after, op).is_some()) {
                entries.insert(op, (op.loc(after), Arc::new(Reason::of_step(before, step, op.loc(after)))));
            }
        }
    }
}

/// The buffer that `op` copies, if copying is all that it does.
fn copied(ir: &Ir, op: Op) -> Option<Value> {
    let source = *op.operands(ir).first().filter(|it| !op.is_erased(ir) && it.ty(ir).is_memref())?;
    let is_copy = op.is::<memref::CopyOp>(ir) || op.is::<CloneOp>(ir) || op.model::<dyn Insertion>(ir).is_some();
    is_copy.then_some(source)
}

struct Watcher<'a, 'o> {
    log: SharedLog,
    inner: Option<&'a mut (dyn Observer + 'o)>,
    /// The ops below this index have been looked at.
    seen: usize,
}

impl Observer for Watcher<'_, '_> {
    fn before_pass(&mut self, pass: &'static str, ir: &Ir, roots: &[Op]) {
        self.inner.iter_mut().for_each(|inner| inner.before_pass(pass, ir, roots));
    }

    fn after_pass(&mut self, pass: &'static str, ir: &Ir, roots: &[Op]) -> Result<()> {
        self.inner.iter_mut().try_for_each(|inner| inner.after_pass(pass, ir, roots))?;
        let mut entries = self.log.lock();
        let mut older: Vec<_> = entries.iter().filter(|(op, _)| op.index() < self.seen).collect();
        older.sort_unstable_by_key(|(op, _)| **op);
        // At each location: the reasons of the copies that this pass erased, and the first reason of all.
        let mut heirs = HashMap::<Loc, (VecDeque<Arc<Reason>>, Arc<Reason>)>::new();
        for (op, (loc, reason)) in older {
            let (erased, _) = heirs.entry(*loc).or_insert_with(|| (VecDeque::new(), reason.clone()));
            erased.extend(op.is_erased(ir).then(|| reason.clone()));
        }
        entries.retain(|op, _| !op.is_erased(ir));
        for op in (std::mem::replace(&mut self.seen, ir.ops_made())..ir.ops_made()).map(Op::from_index) {
            if let Some(source) = copied(ir, op) {
                entries.entry(op).or_insert_with(|| {
                    let reason = match heirs.get_mut(&op.loc(ir)) {
                        Some((erased, first)) => erased.pop_front().unwrap_or_else(|| first.clone()),
                        None => Arc::new(Reason::of_pass(ir, pass, op, source)),
                    };
                    (op.loc(ir), reason)
                });
            }
        }
        Ok(())
    }
}

/// Runs `pipeline`, and returns the copies of its output in order.
pub(super) fn run(
    ir: &mut Ir,
    pipeline: &Pipeline,
    cx: &mut PassContext,
    inner: Option<&mut dyn Observer>,
) -> Result<Vec<Found>> {
    let log = SharedLog::default();
    for op in ir.root().walk(ir) {
        if let Some(source) = copied(ir, op) {
            log.lock().insert(op, (op.loc(ir), Arc::new(Reason::explicit(ir, op, source))));
        }
    }
    let reader = log.clone();
    cx.insert(TrailReader(Arc::new(move |before, after, trail| reader.add_trail(before, after, trail))));
    let outcome = pipeline.apply_observed(ir, cx, &mut Watcher { log: log.clone(), inner, seen: ir.ops_made() });
    cx.take::<TrailReader>();
    outcome?;
    let entries = log.lock();
    let found = |op: Op| {
        let source = copied(ir, op)?;
        // What has no entry copied tensors, and was rewritten where it stood.
        let reason = entries.get(&op).map_or_else(|| Arc::new(Reason::explicit(ir, op, source)), |it| it.1.clone());
        let function = Function::around(ir, op).map_or(Loc::UNKNOWN, |function| function.0.loc(ir));
        Some(Found { op, function, ty: copied_type(ir, op, source), reason, fixes: Vec::new() })
    };
    Ok(ir.root().walk(ir).filter_map(found).collect())
}
