//! A foreign op as memref code: its effects, its control flow and its allocator, from its [facts](super::facts).

use std::sync::{LazyLock, Mutex, PoisonError};

use tenbuf::ir::bufferize::{BufferRewriter, Bufferizable};
use tenbuf::ir::decl::Trait;
use tenbuf::ir::hashbrown::HashMap;
use tenbuf::ir::interfaces::{Allocator, Branch, Edge, Effect, EffectKind, RegionFlow};
use tenbuf::ir::registry::Description;
use tenbuf::ir::smallvec::{SmallVec, smallvec};
use tenbuf::ir::{Attr, Builder, Ir, Op, OpKind, OpState, Result, Type, Uses, Value};

use super::Guest;
use super::abi::{NONE, Passage, Quality, Touch};
use super::facts::{OpFacts, Qualities};

const SEGMENTS: &str = "operandSegmentSizes";

/// The description of the foreign ops of one name that have the same qualities.
pub(super) struct Foreign {
    name: &'static str,
    pub qualities: Qualities,
    traits: &'static [Trait],
}

/// The kind for such ops, which is made once in the life of the process.
pub(super) fn kind(name: &'static str, qualities: Qualities) -> OpKind {
    const TRAITS: [(Quality, Trait); 8] = [
        (Quality::Terminator, Trait::Terminator),
        (Quality::ReturnLike, Trait::ReturnLike),
        (Quality::Isolated, Trait::Isolated),
        (Quality::SymbolTable, Trait::SymbolTable),
        (Quality::AllocationScope, Trait::AllocationScope),
        (Quality::RecursiveEffects, Trait::RecursiveEffects),
        (Quality::Pure, Trait::Pure),
        (Quality::HidesUses, Trait::HidesUses),
    ];
    static KINDS: LazyLock<Mutex<HashMap<(&str, Qualities), OpKind>>> = LazyLock::new(Mutex::default);
    let mut kinds = KINDS.lock().unwrap_or_else(PoisonError::into_inner);
    *kinds.entry((name, qualities)).or_insert_with(|| {
        let traits: Vec<Trait> =
            TRAITS.into_iter().filter(|&(quality, _)| qualities.has(quality)).map(|it| it.1).collect();
        OpKind::described(name, Box::leak(Box::new(Foreign { name, qualities, traits: traits.leak() })))
    })
}

impl Description for Foreign {
    fn verify(&self, _: &Ir, _: Op) -> Result<()> {
        Ok(())
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        let kind = |touch| match touch {
            Touch::Read => EffectKind::Read,
            Touch::Write => EffectKind::Write,
            Touch::Allocate => EffectKind::Allocate,
            Touch::AllocateOnStack => EffectKind::AllocateOnStack,
            Touch::Free => EffectKind::Free,
        };
        let listed = OpFacts::of(ir, op).effects.iter().map(|&(touch, on)| Effect::new(kind(touch), on.value(ir, op)));
        self.qualities.has(Quality::KnownEffects).then(|| listed.collect())
    }

    fn destinations(&self, ir: &Ir, op: Op) -> Uses {
        op.slots(ir).slice(OpFacts::of(ir, op).destinations.clone())
    }

    fn view_source(&self, ir: &Ir, op: Op) -> Option<Value> {
        OpFacts::of(ir, op).viewed.map(|position| op.operand(ir, position))
    }

    fn traits(&self) -> &'static [Trait] {
        self.traits
    }

    fn bufferizes(&self) -> bool {
        self.qualities.has(Quality::Bufferizable)
    }

    fn region_flow(&self) -> Option<&dyn RegionFlow> {
        self.qualities.has(Quality::KnownFlow).then_some(self)
    }

    fn branch(&self) -> Option<&dyn Branch> {
        self.qualities.has(Quality::Branch).then_some(self)
    }

    fn allocator(&self) -> Option<&dyn Allocator> {
        self.qualities.has(Quality::OwnAllocator).then_some(self)
    }
}

/// The terminators by which control leaves the regions of `op`.
pub(super) fn exits(ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
    let ends = op.regions(ir).iter().flat_map(|region| region.blocks(ir)).filter_map(|block| block.last(ir));
    ends.filter(|end| end.has(ir, Trait::Terminator) && end.successors(ir).is_empty())
}

/// The edge along which `from`, which is `op` or one of its terminators, takes `passage`.
fn edge(ir: &Ir, op: Op, from: Op, passage: Passage) -> Edge {
    let to = (passage.region != NONE).then(|| op.region(ir, passage.region as usize));
    let inputs = &to.map_or(op.results(ir), |region| region.arguments(ir))[passage.first_input as usize..];
    let first = passage.first_operand as usize;
    // A pass may have added to one end, for the sake of another edge.
    let count = inputs.len().min(from.operands(ir).len() - first);
    Edge::new(from, from.slots(ir).slice(first..first + count), to, &inputs[..count])
}

/// Replaces the operands of `op` from `first` on, all of which are in its last group.
fn set_last_operands(ir: &mut Ir, op: Op, first: usize, values: &[Value]) {
    let operands = [&op.operands(ir)[..first], values].concat();
    let growth = operands.len() as i32 - op.operands(ir).len() as i32;
    ir.set_operands(op, &operands);
    if let Some([earlier @ .., last]) = op.property(ir, SEGMENTS).and_then(Attr::as_i32_array) {
        ir.set_property(op, SEGMENTS, Attr::i32_array(&[earlier, &[last + growth]].concat()));
    }
}

impl RegionFlow for Foreign {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let mut edges: Vec<Edge> = OpFacts::of(ir, op).entries.iter().map(|&way| edge(ir, op, op, way)).collect();
        for end in exits(ir, op) {
            edges.extend(OpFacts::of(ir, end).exits.iter().map(|&way| edge(ir, op, end, way)));
        }
        edges
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        self.qualities.has(Quality::Repetitive)
    }

    fn is_parallel(&self, _: &Ir, _: Op) -> bool {
        self.qualities.has(Quality::Parallel)
    }

    fn is_choice(&self, _: &Ir, _: Op) -> bool {
        self.qualities.has(Quality::Choice)
    }

    fn append_operands(&self, ir: &mut Ir, op: Op, values: &[Value]) {
        set_last_operands(ir, op, op.operands(ir).len(), values);
    }
}

impl Branch for Foreign {
    fn successor_operands(&self, ir: &Ir, op: Op) -> Vec<Uses> {
        vec![op.slots(ir).slice(OpFacts::of(ir, op).first_forwarded..op.operands(ir).len())]
    }

    fn set_successor_operands(&self, ir: &mut Ir, op: Op, operands: &[Vec<Value>]) {
        set_last_operands(ir, op, OpFacts::of(ir, op).first_forwarded, &operands[0]);
    }
}

impl Allocator for Foreign {
    fn free(&self, b: &mut Builder, buffer: Value) {
        static FREE: LazyLock<OpKind> = LazyLock::new(|| OpKind::described("tenbuf.free", &Free));
        let mut state = OpState::new(*FREE, b.loc);
        state.operands.push(buffer);
        state.set_attr("allocator", Attr::string(self.name));
        b.insert(state);
    }

    fn allocate(&self, b: &mut Builder, ty: Type, sizes: &[Value], alignment: Option<i64>) -> Option<Value> {
        let model = Guest::of(b).allocators.get(self.name).filter(|_| self.qualities.has(Quality::PlainAllocator));
        let &(loc, attrs) = model?;
        let mut state = OpState::new(kind(self.name, self.qualities), loc);
        state.add_attrs(attrs);
        state.operands.extend_from_slice(sizes);
        state.results.push(ty);
        let op = b.insert(state);
        if let Some(bytes) = alignment {
            b.set_property(op, "alignment", Attr::i64(bytes));
        }
        Some(op.result(b, 0))
    }
}

/// `tenbuf.free`, in whose place the host puts the op that frees what its `allocator` makes.
struct Free;

impl Description for Free {
    fn verify(&self, _: &Ir, _: Op) -> Result<()> {
        Ok(())
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        Some(smallvec![Effect::new(EffectKind::Free, op.operand(ir, 0))])
    }
}

impl Bufferizable for Free {
    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        unreachable!("it has no tensors")
    }
}
