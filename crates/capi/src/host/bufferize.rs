//! A foreign op in One-Shot Bufferize. Its [facts](super::facts) answer the analysis, and the host rewrites it later.
//!
//! **Invariant:** an answer that is missing costs a copy, never a wrong result.

use tenbuf::ir::bufferize::*;
use tenbuf::ir::decl::Trait;
use tenbuf::ir::smallvec::SmallVec;
use tenbuf::ir::{Diagnostic, Mixed, Window, ensure};

use super::Guest;
use super::abi::{NONE, OperandType, Place, Quality, Question, Span};
use super::facts::{OpFacts, OperandFacts, ValueFacts};
use super::foreign::{Foreign, exits};
use super::link::origin;

/// The most operands, of an op and its terminators, for which the host is asked for buffer types. Each question lists them
/// all, and there is one for each result.
const MAX_OPERANDS: usize = 256;

fn operand_facts(ir: &Ir, operand: Use) -> &OperandFacts {
    &OpFacts::of(ir, operand.owner(ir)).operands[&(operand.position(ir) as u32)]
}

fn value_facts(ir: &Ir, value: Value) -> ValueFacts {
    OpFacts::of(ir, value.owner(ir)).values.get(&Place::of(ir, value)).copied().unwrap_or_default()
}

fn pair(ir: &Ir, read: Use, write: Use) -> (u32, u32) {
    (read.position(ir) as u32, write.position(ir) as u32)
}

/// Whether `operand` is the one use of a value that comes from code which stays on tensors, and whose buffer is no memref.
/// Nothing can copy such a buffer, so MLIR lets ops write it, and whoever hands it over must be done with it.
fn is_given_up(operand: Use, cx: &dyn Analysis) -> bool {
    let ir = cx.ir();
    let value = operand.get(ir);
    let has_own_buffer = value.ty(ir).tensor_model().is_some_and(|model| !model.buffer_type(value.ty(ir)).is_memref());
    let is_used_once = || value.only_use(ir) == Some(operand) && value.block(ir) == operand.owner(ir).block(ir);
    has_own_buffer && is_used_once() && cx.options().model(ir, value.owner(ir)).is_none()
}

impl Foreign {
    /// Whether the buffer of `operand` goes where the analysis cannot follow it: round a loop, or to a value that has no
    /// place. The op then counts as its owner, which may write it and return it as any result.
    fn loses_sight(&self, ir: &Ir, operand: Use) -> bool {
        operand_facts(ir, operand).aliases.iter().any(|alias| match alias.value {
            Place::Argument { .. } => self.qualities.has(Quality::Repetitive),
            Place::Elsewhere => !operand.owner(ir).has(ir, Trait::Terminator),
            _ => false,
        })
    }

    /// The operands that the buffer type of `value` may depend on; none if they are too many.
    fn sources(&self, ir: &Ir, value: Value) -> Option<SmallVec<[Use; 8]>> {
        let op = value.owner(ir);
        let follows_exits = !value.is_argument(ir) || self.qualities.has(Quality::Repetitive);
        let inner = exits(ir, op).take_while(|_| follows_exits).flat_map(|end| end.slots(ir));
        let mut slots: SmallVec<[Use; 8]> = op.slots(ir).chain(inner).take(MAX_OPERANDS + 1).collect();
        if slots.len() > MAX_OPERANDS {
            return None;
        }
        slots.retain(|slot| slot.get(ir).ty(ir).is_tensor_like());
        Some(slots)
    }
}

/// Asks the host for the buffer type of `value`, if `operands` have buffers of the given types.
fn ask_buffer_type(ir: &Ir, value: Value, operands: &[(Use, Type)]) -> Result<Type, String> {
    let mut link = Guest::of(ir).link.lock();
    let mut listed = SmallVec::<[OperandType; 8]>::new();
    for &(slot, ty) in operands {
        let origin = origin(slot.owner(ir).loc(ir));
        listed.push(OperandType { origin, position: slot.position(ir) as u32, buffer: link.type_number(ty)? });
    }
    let op = value.owner(ir);
    let question =
        Question::BufferType { origin: origin(op.loc(ir)), value: Place::of(ir, value), operands: Span::of(&listed) };
    let item = link.ask(question).ok_or_else(|| format!("the model of '{}' gives no buffer type", op.name(ir)))?;
    link.ty(item)
}

impl Bufferizable for Foreign {
    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        let has_one_block = op.regions(ir).iter().all(|region| {
            region.blocks(ir).skip(1).flat_map(|block| block.argument_types(ir)).all(|ty| !ty.is_tensor_like())
        });
        ensure!(
            ir,
            op,
            op.successors(ir).is_empty() && has_one_block,
            help: "use `cf` branches, within a function or an scf.execute_region",
            "passes tensors between blocks, which tenbuf cannot leave to the op's own model"
        );
        Ok(())
    }

    fn supports_unstructured_control_flow(&self) -> bool {
        true
    }

    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let ir = cx.ir();
        let (op, facts) = (operand.owner(ir), operand_facts(ir, operand));
        if self.loses_sight(ir, operand) {
            return Access::ReadWrite;
        }
        // Whether a region reads, the host's model can only ask MLIR's models, which miss some reads.
        let is_followed = facts.aliases.iter().any(|alias| matches!(alias.value, Place::Argument { .. }));
        let hands_on = op.has(ir, Trait::Terminator) || (!op.regions(ir).is_empty() && !is_followed);
        Access::new(facts.reads || hands_on, facts.writes && !is_given_up(operand, cx))
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let op = operand.owner(ir);
        if self.loses_sight(ir, operand) {
            return Aliases::unknown(op.results(ir).iter().copied().filter(|result| result.ty(ir).is_tensor_like()));
        }
        let mut aliases = Aliases::none();
        for alias in &operand_facts(ir, operand).aliases {
            let relation = if alias.is_equivalent { Relation::Equivalent } else { Relation::Unknown };
            if let Some(value) = alias.value.value(ir, op) {
                aliases = aliases.and(value, relation, alias.is_definite);
            }
        }
        aliases
    }

    fn allocates(&self, value: Value, ir: &Ir) -> bool {
        value_facts(ir, value).is_allocated
    }

    fn is_undefined(&self, value: Value, ir: &Ir) -> bool {
        value_facts(ir, value).is_undefined
    }

    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        value_facts(cx.ir(), value).is_writable
    }

    fn is_elementwise(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        OpFacts::of(ir, read.owner(ir)).elementwise.contains(&pair(ir, read, write))
    }

    fn is_not_conflicting(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        OpFacts::of(ir, read.owner(ir)).harmless.contains(&pair(ir, read, write))
    }

    fn subset(&self, op: Op, ir: &Ir) -> Option<Subset> {
        let facts = OpFacts::of(ir, op);
        let (whole, inserted) = facts.subset?;
        let bound = |&(operand, number): &(u32, i64)| match operand {
            NONE => Mixed::Static(number),
            _ => Mixed::Dynamic(op.operand(ir, operand as usize)),
        };
        let rank = facts.bounds.len() / 3;
        let [offsets, sizes, strides] =
            [0, 1, 2].map(|list| facts.bounds[list * rank..][..rank].iter().map(bound).collect());
        let part = match inserted {
            NONE => Part::Extracted(op.result(ir, 0)),
            _ => Part::Inserted(op.slot(ir, inserted as usize)),
        };
        Some(Subset::new(op.slot(ir, whole as usize), Window { offsets, sizes, strides }, part))
    }

    fn in_place(&self, operand: Use, ir: &Ir) -> InPlace {
        let facts = operand_facts(ir, operand);
        match facts.must_be_in_place {
            false => InPlace::IfPossible,
            // MLIR's yields say this to be decided early. A copy of what they only hand on changes nothing.
            true if operand.owner(ir).has(ir, Trait::Terminator) && !facts.writes => InPlace::First,
            true => InPlace::Required,
        }
    }

    /// A loop is taken to hand on all that its terminators take, whether or not it says how control passes through it.
    fn extra_copies(&self, op: Op, cx: &dyn Analysis) -> Vec<Use> {
        let ir = cx.ir();
        let mut arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
        let carries = self.qualities.has(Quality::Repetitive) && arguments.any(|it| it.ty(ir).is_tensor_like());
        let is_rewritten = |end: &Op| cx.options().model(ir, *end).is_some();
        exits(ir, op)
            .filter(|_| carries)
            .filter(is_rewritten)
            .flat_map(|end| copies_to_hand_on(end.slots(ir), cx))
            .collect()
    }

    fn is_repetitive(&self, _: Op, _: &Ir) -> bool {
        self.qualities.has(Quality::Repetitive)
    }

    fn is_parallel(&self, _: Op, _: &Ir) -> bool {
        self.qualities.has(Quality::Parallel)
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        let op = value.owner(ir);
        if let Some(model) = value.ty(ir).tensor_model() {
            return Ok(Some(model.buffer_type(value.ty(ir))));
        }
        let Some(sources) = self.sources(ir, value) else { return cx.default_type(value) };
        let mut known = SmallVec::<[(Use, Type); 8]>::new();
        for slot in sources {
            match cx.operand_type(slot)? {
                Some(ty) => known.push((slot, ty)),
                None if slot.owner(ir) == op || !value.is_argument(ir) => return Ok(None),
                // The type of what a loop yields waits for that of its argument. A wrong guess is asked about again.
                None => {
                    let alike = known.iter().find(|(other, _)| other.get(ir).ty(ir) == slot.get(ir).ty(ir));
                    known.extend(alike.map(|&(_, ty)| (slot, ty)));
                }
            }
        }
        ask_buffer_type(ir, value, &known).map(Some).map_err(|problem| Diagnostic::error(op.loc(ir), problem))
    }

    fn bufferize_arguments(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let arguments: Vec<Value> = op.regions(rw).iter().flat_map(|region| region.arguments(rw)).copied().collect();
        rw.defer(op, &arguments)
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let results = SmallVec::<[Value; 2]>::from_slice(op.results(rw));
        rw.defer(op, &results)
    }
}
