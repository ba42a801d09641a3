//! The parts of an op that is about to be made.

use smallvec::SmallVec;

use crate::{Attr, Block, Dict, Ident, Ir, Loc, Op, OpKind, Region, Type, Value};

/// The parts of an op, for [`Ir::create`]. Missing regions and default attributes are added there.
#[derive(Clone)]
#[non_exhaustive]
pub struct OpState {
    /// Which op to make.
    pub kind: OpKind,
    /// Where it comes from.
    pub loc: Loc,
    /// All operands, in order.
    pub operands: SmallVec<[Value; 6]>,
    /// The size of each declared operand field, as recorded by [`OpState::group`].
    pub segments: SmallVec<[i32; 6]>,
    /// The result types.
    pub results: SmallVec<[Type; 2]>,
    /// Inherent and discardable attributes alike. Of two with one name, the later counts.
    pub attrs: SmallVec<[(Ident, Attr); 4]>,
    /// Regions that belong to no op yet.
    pub regions: SmallVec<[Region; 2]>,
    /// The blocks that the op may branch to.
    pub successors: SmallVec<[Block; 2]>,
}

impl OpState {
    /// An op of this kind with no parts yet.
    #[inline]
    pub fn new(kind: OpKind, loc: Loc) -> Self {
        OpState {
            kind,
            loc,
            operands: SmallVec::new(),
            segments: SmallVec::new(),
            results: SmallVec::new(),
            attrs: SmallVec::new(),
            regions: SmallVec::new(),
            successors: SmallVec::new(),
        }
    }

    /// The parts of `op`, without its regions.
    pub fn like(ir: &Ir, op: Op) -> Self {
        let mut state = Self::new(op.kind(ir), op.loc(ir));
        state.operands.extend_from_slice(op.operands(ir));
        state.results.extend(op.result_types(ir));
        state.successors.extend_from_slice(op.successors(ir));
        state.add_attrs(op.attrs(ir));
        state
    }

    /// Appends the operands of the next declared field. Call it once per field, in order, and
    /// `operandSegmentSizes` comes out right.
    #[inline]
    pub fn group(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.operands.push(value));
        self.segments.push(values.len() as i32);
    }

    /// The attribute called `name`.
    pub fn attr(&self, name: &str) -> Option<Attr> {
        self.attrs.iter().rev().find(|(key, _)| key.as_str() == name).map(|&(_, value)| value)
    }

    /// Adds or overrides an attribute.
    pub fn set_attr(&mut self, name: &str, value: Attr) {
        self.attrs.push((self.kind.attr_name(name), value));
    }

    /// Adds every entry of `attrs`.
    pub fn add_attrs(&mut self, attrs: Dict) {
        self.attrs.extend_from_slice(attrs.entries());
    }
}
