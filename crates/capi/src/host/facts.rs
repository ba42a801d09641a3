//! What the host has said about its foreign ops, ready to be looked up.
//!
//! An op finds its facts by its location, which a clone keeps. They name values by position, and passes only ever append
//! to the values of such an op.

use std::ops::Range;

use tenbuf::ir::hashbrown::{HashMap, HashSet};
use tenbuf::ir::{Ir, Loc, Op, Value};

use super::Guest;
use super::abi::{Fact, NONE, Passage, Place, Quality, Touch};
use super::link::origin;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Qualities(u32);

impl Qualities {
    pub fn has(self, quality: Quality) -> bool {
        self.0 & (1 << quality as u32) != 0
    }
}

#[derive(Default)]
pub(super) struct OperandFacts {
    pub reads: bool,
    pub writes: bool,
    pub must_be_in_place: bool,
    pub aliases: Vec<AliasFacts>,
}

pub(super) struct AliasFacts {
    pub value: Place,
    pub is_equivalent: bool,
    pub is_definite: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueFacts {
    pub is_allocated: bool,
    pub is_writable: bool,
    pub is_undefined: bool,
}

/// The [`Fact`]s of one op.
#[derive(Default)]
pub(super) struct OpFacts {
    pub qualities: Qualities,
    pub effects: Vec<(Touch, Place)>,
    pub viewed: Option<usize>,
    pub destinations: Range<usize>,
    pub entries: Vec<Passage>,
    pub exits: Vec<Passage>,
    pub first_forwarded: usize,
    pub operands: HashMap<u32, OperandFacts>,
    pub values: HashMap<Place, ValueFacts>,
    /// Pairs of an operand that is read and one that is written.
    pub elementwise: HashSet<(u32, u32)>,
    pub harmless: HashSet<(u32, u32)>,
    /// The whole operand, and the inserted one.
    pub subset: Option<(u32, u32)>,
    pub bounds: Vec<(u32, i64)>,
}

impl OpFacts {
    /// Those of a foreign `op`.
    pub fn of(ir: &Ir, op: Op) -> &OpFacts {
        Guest::of(ir).facts.get(op.loc(ir)).expect("a foreign op keeps its location")
    }

    fn new(facts: &[Fact]) -> Self {
        let mut this = OpFacts::default();
        facts.iter().for_each(|&fact| this.add(fact));
        this
    }

    fn add(&mut self, fact: Fact) {
        match fact {
            Fact::About { .. } => unreachable!("it starts the facts of the next op"),
            Fact::Has { quality } => self.qualities.0 |= 1 << quality as u32,
            Fact::Effect { touch, on } => self.effects.push((touch, on)),
            Fact::View { operand } => self.viewed = Some(operand as usize),
            Fact::Destinations { first, count } => self.destinations = first as usize..(first + count) as usize,
            Fact::Entry { passage } => self.entries.push(passage),
            Fact::Exit { passage } => self.exits.push(passage),
            Fact::Forwards { first_operand } => self.first_forwarded = first_operand as usize,
            Fact::Access { operand, reads, writes, must_be_in_place } => {
                self.operands.insert(operand, OperandFacts { reads, writes, must_be_in_place, aliases: Vec::new() });
            }
            Fact::Alias { operand, value, is_equivalent, is_definite } => {
                self.operands.entry(operand).or_default().aliases.push(AliasFacts {
                    value,
                    is_equivalent,
                    is_definite,
                });
            }
            Fact::Defines { value, is_allocated, is_writable, is_undefined } => {
                self.values.insert(value, ValueFacts { is_allocated, is_writable, is_undefined });
            }
            Fact::Elementwise { read, write } => _ = self.elementwise.insert((read, write)),
            Fact::Harmless { read, write } => _ = self.harmless.insert((read, write)),
            Fact::Subset { whole, inserted } => self.subset = Some((whole, inserted)),
            Fact::Bound { operand, number } => self.bounds.push((operand, number)),
        }
    }
}

/// The facts of all foreign ops. Ops with the same facts share them.
#[derive(Default)]
pub(super) struct FactTable {
    distinct: Vec<OpFacts>,
    /// An index into those, or `NONE`.
    by_origin: Vec<u32>,
}

impl FactTable {
    pub fn new(facts: &[Fact]) -> Self {
        let mut table = FactTable::default();
        let mut numbers = HashMap::new();
        for run in facts.chunk_by(|_, next| !matches!(next, Fact::About { .. })) {
            let [Fact::About { origin }, ref facts @ ..] = *run else {
                panic!("the host says what its facts are about")
            };
            let number = *numbers.entry(facts).or_insert_with(|| {
                table.distinct.push(OpFacts::new(facts));
                table.distinct.len() as u32 - 1
            });
            table.by_origin.resize(origin as usize, NONE);
            table.by_origin.push(number);
        }
        table
    }

    /// The facts of the op at `loc`, if it is foreign.
    pub fn get(&self, loc: Loc) -> Option<&OpFacts> {
        self.distinct.get(*self.by_origin.get(origin(loc) as usize)? as usize)
    }
}

impl Place {
    /// The place of `value` in the op that defines it.
    pub(super) fn of(ir: &Ir, value: Value) -> Place {
        let position = value.position(ir) as u32;
        if !value.is_argument(ir) {
            return Place::Result { position };
        }
        let region = value.block(ir).and_then(|block| block.region(ir));
        let number = value.owner(ir).regions(ir).iter().position(|&other| Some(other) == region);
        number.map_or(Place::Elsewhere, |region| Place::Argument { region: region as u32, position })
    }

    /// The value at this place of `op`.
    pub(super) fn value(self, ir: &Ir, op: Op) -> Option<Value> {
        let (values, position) = match self {
            Place::Elsewhere => return None,
            Place::Operand { position } => (op.operands(ir), position),
            Place::Result { position } => (op.results(ir), position),
            Place::ParentResult { position } => (op.parent(ir)?.results(ir), position),
            Place::Argument { region, position } => (op.region(ir, region as usize).arguments(ir), position),
        };
        values.get(position as usize).copied()
    }
}
