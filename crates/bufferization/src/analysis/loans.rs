//! The buffers that ops such as `bufferization.to_buffer` lend to memref code.
//!
//! Such a memref is the buffer of the op's tensor for as long as it is in use. So it takes part in the analysis as one
//! more value, an alias of that tensor, which every use of it or of a memref made from it reads. A later write to the
//! tensor's class then conflicts, and one of the two gets a copy.
//!
//! **Upstream** sees only the op itself, and lets a later op overwrite the buffer.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Ir, Op, Value};

use super::graph::ValueId;

/// For each memref that may be a lent buffer, the values that stand for those.
#[derive(Default)]
pub(super) struct Loans(HashMap<Value, SmallVec<[ValueId; 1]>>);

/// The memref in which `op` gives out the buffer of its one operand, a tensor.
pub(super) fn lent_by(ir: &Ir, op: Op) -> Option<Value> {
    let (&[operand], &[result]) = (op.operands(ir), op.results(ir)) else { return None };
    let is_conversion = operand.ty(ir).is_tensor_like() && result.ty(ir).is_buffer_like() && !op.has(ir, Trait::Call);
    is_conversion.then_some(result)
}

/// With how many loans one memref is followed. The uses of a select among more are not seen for the further ones, so
/// [`Loans::pass_on`] reports those.
const MOST_LOANS: usize = 4;

impl Loans {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, memref: Value, value: ValueId) {
        self.0.entry(memref).or_default().push(value);
    }

    /// The loans that `memref` may be.
    pub(super) fn of(&self, memref: Value) -> &[ValueId] {
        self.0.get(&memref).map_or(&[], |loans| loans)
    }

    /// Records that each memref among `targets` may be any loan among `sources`. Returns the loans that are not
    /// followed any further.
    pub(super) fn pass_on(&mut self, ir: &Ir, sources: &[Value], targets: &[Value]) -> Vec<ValueId> {
        let mut loans: Vec<ValueId> = sources.iter().flat_map(|&source| self.of(source)).copied().collect();
        loans.sort_unstable();
        loans.dedup();
        let mut lost = Vec::new();
        for &target in targets.iter().filter(|target| !loans.is_empty() && target.ty(ir).is_buffer_like()) {
            let known = self.0.entry(target).or_default();
            let (followed, rest) = loans.split_at(loans.len().min(MOST_LOANS.saturating_sub(known.len())));
            known.extend_from_slice(followed);
            if lost.len() < rest.len() {
                lost = rest.to_vec();
            }
        }
        lost
    }
}
