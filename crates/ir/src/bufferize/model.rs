//! The [`Bufferizable`] trait, and a ready model for destination-style ops.

use hashbrown::HashSet;

use super::{Access, Aliases, Analysis, BufferRewriter, BufferTypes, InPlace, Resolution, Subset};
use crate::decl::Trait;
use crate::interfaces::RegionFlow;
use crate::{Diagnostic, Ir, Op, Result, Type, Use, Uses, Value};

/// How an op goes from tensors to buffers.
///
/// Every default is safe: it may cost copies, never correctness. An `operand` is a tensor operand of the op,
/// and a `value` is one of its tensor results or a tensor argument of one of its blocks. Each answer should
/// cost O(1), since an op may have thousands of both.
pub trait Bufferizable: Sync {
    /// Rewrites `op`, before which `rw` stands, to work on buffers.
    ///
    /// Copies are already made and the op's regions already rewritten. New ops may themselves be tensor
    /// ops; they are rewritten next, in place. A terminator may leave the work to its parent.
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()>;

    /// Whether the op is to be rewritten even if none of its values is a tensor, as a global that holds one is.
    fn declares_tensor(&self, _op: Op, _ir: &Ir) -> bool {
        false
    }

    /// What the op does with the buffer of `operand`. A terminator that hands a tensor to its parent reads it.
    fn access(&self, _operand: Use, _cx: &dyn Analysis) -> Access {
        Access::ReadWrite
    }

    /// The values that share the buffer of `operand` when it is in place.
    ///
    /// Where an op that is no loop has a [`RegionFlow`] model, the analysis adds the aliases that its edges imply.
    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let op = operand.owner(ir);
        if let Some(result) = operand.tied_result(ir) {
            return Aliases::equivalent(result);
        }
        if op.destinations(ir).len() > 0 {
            return Aliases::none();
        }
        // A terminator whose parent does not say where its operands go may pass each to any result.
        let undescribed =
            op.parent(ir).filter(|it| op.has(ir, Trait::Terminator) && it.model::<dyn RegionFlow>(ir).is_none());
        let successor_arguments = op.successors(ir).iter().flat_map(|block| block.arguments(ir));
        let targets = undescribed.unwrap_or(op).results(ir).iter().chain(successor_arguments);
        Aliases::unknown(targets.copied().filter(|target| target.ty(ir).is_tensor_like()))
    }

    /// Another result of the op that may share the buffer of `value` with no operand involved.
    fn shares_buffer_with(&self, _value: Value, _cx: &dyn Analysis) -> Option<Value> {
        None
    }

    /// Whether the op makes a new buffer, with the identity layout, for `value`.
    fn allocates(&self, _value: Value, _ir: &Ir) -> bool {
        false
    }

    /// Whether `value`, which aliases no operand, has no contents to preserve.
    fn is_undefined(&self, _value: Value, _ir: &Ir) -> bool {
        false
    }

    /// Whether later ops may write to the buffer of `value`. By default a result's may be, and a block argument's not.
    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        !value.is_argument(cx.ir())
    }

    /// Whether `value` is a block argument that all runs of a parallel region share, and that each changes only
    /// by inserting into it.
    fn is_shared(&self, _value: Value, _ir: &Ir) -> bool {
        false
    }

    /// Whether the op reads each element of `read` only before it writes the same element of `write`, and never
    /// after. The two may then be one buffer.
    fn is_elementwise(&self, _read: Use, _write: Use, _cx: &dyn Analysis) -> bool {
        false
    }

    /// Whether `write` cannot harm `read`, another operand of the op, however their buffers overlap.
    fn is_not_conflicting(&self, _read: Use, _write: Use, _cx: &dyn Analysis) -> bool {
        false
    }

    /// The part of an operand that the op is confined to.
    fn subset(&self, _op: Op, _ir: &Ir) -> Option<Subset> {
        None
    }

    /// How strongly `operand` wants to be in place.
    fn in_place(&self, _operand: Use, _ir: &Ir) -> InPlace {
        InPlace::IfPossible
    }

    /// What is copied when `operand` is not in place.
    fn resolution(&self, _operand: Use, _ir: &Ir) -> Resolution {
        Resolution::Smallest
    }

    /// Makes the new buffer for `operand`, which is not in place, where the op knows a cheaper way than to allocate and
    /// copy all of it. It has the identity layout and, `with_contents`, all that the op and its results need of the old.
    fn copy_operand(&self, _operand: Use, _with_contents: bool, _rw: &mut BufferRewriter) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Once all is decided: further operands, of the op or of its terminators, that must be copied.
    ///
    /// By default, a loop with a [`RegionFlow`] model copies each buffer that a trip hands on and that something else
    /// may reach: an outer value, a constant, another argument or an earlier operand.
    fn extra_copies(&self, op: Op, cx: &dyn Analysis) -> Vec<Use> {
        let ir = cx.ir();
        let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|flow| flow.is_loop(ir, op)) else { return Vec::new() };
        let mut copies = Vec::new();
        let mut terminators = HashSet::new();
        for edge in flow.edges(ir, op).into_iter().filter(|edge| edge.from != op && terminators.insert(edge.from)) {
            copies.extend(copies_to_hand_on(edge.operands, cx));
        }
        copies
    }

    /// Refuses an op that the analysis cannot take.
    fn verify_input(&self, _op: Op, _cx: &dyn Analysis) -> Result<()> {
        Ok(())
    }

    /// Once all is decided: refuses decisions that the op cannot be rewritten with.
    fn verify_analysis(&self, _op: Op, _cx: &dyn Analysis) -> Result<()> {
        Ok(())
    }

    /// Whether the op's regions may run more than once.
    fn is_repetitive(&self, op: Op, ir: &Ir) -> bool {
        op.model::<dyn RegionFlow>(ir).is_none_or(|flow| flow.is_loop(ir, op))
    }

    /// Whether several runs of the op's regions may overlap in time.
    fn is_parallel(&self, op: Op, ir: &Ir) -> bool {
        op.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_parallel(ir, op))
    }

    /// Whether the op's regions may have several blocks.
    fn supports_unstructured_control_flow(&self) -> bool {
        false
    }

    /// Whether new ops may be put directly in the op's regions. If not, the copies and casts that the ops there
    /// need go before this op, and their models must rewrite them where they stand.
    fn admits_new_ops(&self) -> bool {
        true
    }

    /// The memref type that `value` will have; none while a type that it depends on is unknown.
    ///
    /// Loops use this to type their arguments ahead of their bodies. A wrong answer costs a cast or a copy.
    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        cx.default_type(value)
    }

    /// The refusal for buffers of different memory spaces that meet in one of the op's values.
    fn inconsistent_memory_spaces(&self, op: Op, ir: &Ir) -> Diagnostic {
        op.error(ir, "joins buffers of inconsistent memory spaces")
    }

    /// Gives buffers to the tensor arguments of the op's blocks, before its regions are rewritten.
    fn bufferize_arguments(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.retype_arguments(op)
    }
}

crate::interface!(Bufferizable);

/// Those of `operands`, which a terminator hands on to the next trip of a loop, whose buffers something else may reach.
#[doc(hidden)]
pub fn copies_to_hand_on(operands: Uses, cx: &dyn Analysis) -> Vec<Use> {
    let ir = cx.ir();
    let Some(region) = operands.get(0).and_then(|slot| slot.owner(ir).parent_region(ir)) else { return Vec::new() };
    // The carried arguments are the last of the region, as the passed operands are of the terminator.
    let arguments = region.arguments(ir);
    let first_carried = arguments.len().checked_sub(operands.len());
    let mut copies = Vec::new();
    let mut handed_on = HashSet::new();
    for (index, slot) in operands.enumerate().filter(|&(_, slot)| cx.is_in_place(slot)) {
        let value = slot.get(ir);
        let own = first_carried.map(|first| arguments[first + index]);
        let is_own = own == Some(value) || (cx.is_confined(value, region, own) && !cx.is_read_only(value));
        if !is_own || !handed_on.insert(cx.alias_class(value)) {
            copies.push(slot);
        }
    }
    copies
}

/// The model for an op with [`Trait::DestinationStyle`](crate::decl::Trait::DestinationStyle) that also takes memrefs.
/// It reads its other operands, writes its destinations, and loses its tensor results.
#[derive(Clone, Copy, Debug, Default)]
pub struct DestinationStyleModel {
    overwrites: bool,
    elementwise: bool,
}

impl DestinationStyleModel {
    pub(super) const DEFAULT: Self = Self::new();

    /// The op reads and writes its destinations, in any order.
    pub const fn new() -> Self {
        DestinationStyleModel { overwrites: false, elementwise: false }
    }

    /// The op writes all of each destination without reading it.
    pub const fn overwriting(self) -> Self {
        DestinationStyleModel { overwrites: true, ..self }
    }

    /// Each element of a destination depends only on the same element of the operands that have its type.
    pub const fn elementwise(self) -> Self {
        DestinationStyleModel { elementwise: true, ..self }
    }
}

impl Bufferizable for DestinationStyleModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let is_destination = operand.owner(cx.ir()).destinations(cx.ir()).contains(operand);
        Access::new(!(is_destination && self.overwrites), is_destination)
    }

    fn is_elementwise(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        self.elementwise && read.get(ir).ty(ir) == write.get(ir).ty(ir)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_destination_style(op)
    }
}
