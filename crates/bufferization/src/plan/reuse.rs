//! Hands a buffer that is about to be freed to the next allocation of provably the same size in its block.
//!
//! A buffer waits only while no new memory is taken, so the peak cannot rise.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_buffers::{Lifetimes, Storage};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{Fold, Folded};
use tenbuf_ir::{Attr, Block, Builder, Dict, Ir, Op, OpKind, Type, Value};

use super::holds::Peaks;
use crate::names::Located;

/// A size, up to the order of the dimensions.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Size {
    block: Block,
    /// A memref of one dimension, the product of the static ones.
    fixed: Type,
    factors: SmallVec<[Value; 2]>,
}

/// A buffer that its free would give back.
#[derive(Clone, Copy)]
struct Spare {
    /// The op that really allocates it, which is the first of those that have had it.
    owner: Op,
    free: Op,
}

/// Returns how many allocations were removed.
pub(super) fn reuse(ir: &mut Ir, lifetimes: &Lifetimes, peaks: &Peaks) -> u64 {
    let numbers = Numbers::new(ir, lifetimes.timeline.ops());
    let handovers = find_handovers(ir, lifetimes, peaks, &numbers);
    for &(op, Spare { owner, free }) in &handovers {
        tracing::trace!(allocation = %Located(ir, op), from = %Located(ir, owner), "reuses a buffer");
        let alignment = |op: Op| op.attr(ir, "alignment").and_then(|attr| attr.as_int());
        if let Some(alignment) = alignment(op).max(alignment(owner)) {
            ir.set_attr(owner, "alignment", Attr::i64(alignment));
        }
        let buffer = reshaped(ir, owner, op, &numbers);
        ir.replace(op, &[buffer]);
        ir.erase(free);
    }
    handovers.len() as u64
}

/// Each allocation that can take over a spare buffer, with that buffer.
fn find_handovers(ir: &Ir, lifetimes: &Lifetimes, peaks: &Peaks, numbers: &Numbers) -> Vec<(Op, Spare)> {
    let mut allocations = lifetimes.allocations.iter().filter(|it| it.storage != Storage::Stack).peekable();
    let mut by_free = HashMap::<Op, (Size, Spare)>::new();
    let mut waiting = HashMap::<Size, Vec<Spare>>::new();
    let mut handovers = Vec::new();
    for &op in lifetimes.timeline.ops() {
        if let Some((size, spare)) = by_free.remove(&op) {
            waiting.entry(size).or_default().push(spare);
        }
        let mut takes_memory = peaks.of_call(op).is_some();
        while let Some(allocation) = allocations.next_if(|it| it.op == op) {
            let size = numbers.size(ir, op);
            let spare = size.as_ref().and_then(|size| waiting.get_mut(size)?.pop());
            takes_memory |= spare.is_none();
            handovers.extend(spare.map(|spare| (op, spare)));
            if let (Some(size), Some(free)) = (size, lifetimes.paired_free(ir, allocation)) {
                by_free.insert(free, (size, Spare { owner: spare.map_or(op, |spare| spare.owner), free }));
            }
        }
        if takes_memory && !waiting.is_empty() {
            waiting = HashMap::new();
        }
    }
    handovers
}

/// The buffer of `owner` in the shape that `op` allocates.
fn reshaped(ir: &mut Ir, owner: Op, op: Op, numbers: &Numbers) -> Value {
    let (buffer, ty) = (owner.result(ir, 0), op.result(ir, 0).ty(ir));
    let [old, new] = [owner, op].map(|op| op.operands(ir).iter().map(|&size| numbers.get(size)));
    if old.eq(new) && buffer.ty(ir) == ty {
        return buffer;
    }
    crate::layouts::reinterpret_as(&mut Builder::before(ir, op), buffer, op)
}

/// For each `index` value, the first that is provably equal: it folds to it, or is the same pure function of equals.
struct Numbers(HashMap<Value, Value>);

impl Numbers {
    fn new(ir: &Ir, ops: &[Op]) -> Self {
        let mut numbers = Numbers(HashMap::new());
        let mut known = HashMap::<(OpKind, Dict, SmallVec<[Value; 2]>), Value>::new();
        for &op in ops {
            let &[result] = op.results(ir) else { continue };
            if !result.ty(ir).is_index() || !op.regions(ir).is_empty() || !op.is_pure(ir) {
                continue;
            }
            let first = match op.kind(ir).models::<dyn Fold>().iter().find_map(|model| model.fold(ir, op)) {
                Some(Folded::Value(value)) => numbers.get(value),
                _ => {
                    let operands = op.operands(ir).iter().map(|&operand| numbers.get(operand)).collect();
                    *known.entry((op.kind(ir), op.attrs(ir), operands)).or_insert(result)
                }
            };
            numbers.0.insert(result, first);
        }
        numbers
    }

    fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    /// The size that `op` allocates, if its buffer can be exchanged for another.
    fn size(&self, ir: &Ir, op: Op) -> Option<Size> {
        let ty = op.cast::<memref::Alloc>(ir)?.memref(ir).ty(ir);
        if ty.layout().is_some() || !op.discardable_attrs(ir).is_empty() || ty.dims().contains(&0) {
            return None;
        }
        let count =
            ty.dims().iter().filter(|&&size| size > 0).try_fold(1, |count: i64, &size| count.checked_mul(size))?;
        let mut factors: SmallVec<[Value; 2]> = op.operands(ir).iter().map(|&size| self.get(size)).collect();
        factors.sort_unstable();
        Some(Size { block: op.block(ir)?, fixed: ty.with_shape(&[count]), factors })
    }
}
