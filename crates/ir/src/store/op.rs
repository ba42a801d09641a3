//! Questions about an op.

use std::fmt::Display;
use std::ops::Range;

use super::{ERASED, Id};
use crate::decl::Trait;
use crate::registry::Grouping;
use crate::{Attr, Block, Diagnostic, Dict, Ident, Ir, Loc, Op, OpKind, OpView, Region, Type, Use, Uses, Value};

impl Op {
    /// What kind of op this is.
    #[inline]
    pub fn kind(self, ir: &Ir) -> OpKind {
        ir.op(self).kind
    }

    /// The full name, such as `tensor.insert`.
    pub fn name(self, ir: &Ir) -> &'static str {
        self.kind(ir).name()
    }

    /// Whether this is a `V`.
    #[inline]
    pub fn is<V: OpView>(self, ir: &Ir) -> bool {
        self.kind(ir) == V::kind()
    }

    /// The typed view of this op, if it is a `V`.
    #[inline]
    pub fn cast<V: OpView>(self, ir: &Ir) -> Option<V> {
        self.is::<V>(ir).then(|| V::wrap(self))
    }

    /// Whether the op's declaration lists this trait. A trait's argument is not compared.
    #[inline]
    pub fn has(self, ir: &Ir, wanted: Trait) -> bool {
        self.kind(ir).has(wanted)
    }

    /// Where the op comes from.
    pub fn loc(self, ir: &Ir) -> Loc {
        ir.op(self).loc
    }

    /// An error at this op that reads `'dialect.name' op message`.
    pub fn error(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.loc(ir), format!("'{}' op {message}", self.name(ir)))
    }

    /// Whether the op has been erased.
    #[inline]
    pub fn is_erased(self, ir: &Ir) -> bool {
        ir.op(self).order == ERASED
    }

    /// The operands.
    #[inline]
    pub fn operands(self, ir: &Ir) -> &[Value] {
        &ir.operands[ir.op(self).operands.range()]
    }

    /// The operand at `index`.
    #[inline]
    pub fn operand(self, ir: &Ir, index: usize) -> Value {
        self.operands(ir)[index]
    }

    /// The types of the operands.
    pub fn operand_types(self, ir: &Ir) -> impl ExactSizeIterator<Item = Type> + Clone {
        self.operands(ir).iter().map(|value| value.ty(ir))
    }

    /// All operand slots.
    #[inline]
    pub fn slots(self, ir: &Ir) -> Uses {
        Uses(ir.op(self).operands.range())
    }

    /// The operand slot at `index`.
    #[inline]
    pub fn slot(self, ir: &Ir, index: usize) -> Use {
        self.slots(ir).get(index).expect("the op has that many operands")
    }

    /// The slots of the operand field declared as `name`.
    pub fn field(self, ir: &Ir, name: &str) -> Uses {
        let index = self.kind(ir).operand_field(name).unwrap_or_else(|| panic!("{} has no `{name}`", self.name(ir)));
        self.slots(ir).slice(self.operand_group(ir, index))
    }

    /// The slot of the single operand declared as `name`.
    pub fn field_slot(self, ir: &Ir, name: &str) -> Use {
        self.field(ir, name).next().expect("the field holds an operand")
    }

    /// Which operands belong to the declared field at `index`.
    #[inline]
    pub fn operand_group(self, ir: &Ir, index: usize) -> Range<usize> {
        let data = ir.op(self);
        data.kind.info().operands.range(index, data.operands.len as usize, || data.attrs.operand_sizes())
    }

    /// Which results belong to the declared field at `index`.
    #[inline]
    pub fn result_group(self, ir: &Ir, index: usize) -> Range<usize> {
        let sizes = || self.attr(ir, Grouping::RESULT_SIZES)?.as_i32_array();
        self.kind(ir).info().results.range(index, ir.op(self).results.len as usize, sizes)
    }

    /// The results.
    #[inline]
    pub fn results(self, ir: &Ir) -> &[Value] {
        &ir.result_pool[ir.op(self).results.range()]
    }

    /// The result at `index`.
    #[inline]
    pub fn result(self, ir: &Ir, index: usize) -> Value {
        self.results(ir)[index]
    }

    /// The types of the results.
    pub fn result_types(self, ir: &Ir) -> impl ExactSizeIterator<Item = Type> + Clone {
        self.results(ir).iter().map(|value| value.ty(ir))
    }

    /// Whether nothing uses any result.
    pub fn is_unused(self, ir: &Ir) -> bool {
        self.results(ir).iter().all(|result| result.is_unused(ir))
    }

    /// Inherent and discardable attributes, in one dictionary.
    #[inline]
    pub fn attrs(self, ir: &Ir) -> Dict {
        ir.op(self).attrs
    }

    /// The attribute called `name`.
    #[inline]
    pub fn attr(self, ir: &Ir, name: &str) -> Option<Attr> {
        self.attrs(ir).get(name)
    }

    /// The attributes that the op's declaration does not name.
    pub fn discardable_attrs(self, ir: &Ir) -> Dict {
        let kind = self.kind(ir);
        Dict::new(self.attrs(ir).entries().iter().copied().filter(|(name, _)| !kind.is_inherent(name.as_str())))
    }

    /// The name that the op defines in the enclosing symbol table.
    pub fn symbol_name(self, ir: &Ir) -> Option<Ident> {
        self.attrs(ir).symbol_name()
    }

    /// The regions.
    #[inline]
    pub fn regions(self, ir: &Ir) -> &[Region] {
        if ir.op(self).rare == 0 { &[] } else { &ir.region_pool[ir.rare(self).regions.range()] }
    }

    /// The region at `index`.
    pub fn region(self, ir: &Ir, index: usize) -> Region {
        self.regions(ir)[index]
    }

    /// The entry block of the region at `index`, which must have one.
    pub fn entry(self, ir: &Ir, index: usize) -> Block {
        self.region(ir, index).entry(ir).expect("the region has a block")
    }

    /// The ops directly inside this one.
    pub fn children(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.regions(ir).iter().flat_map(|region| region.blocks(ir)).flat_map(|block| block.ops(ir))
    }

    /// The blocks that the op may branch to.
    #[inline]
    pub fn successors(self, ir: &Ir) -> &[Block] {
        if ir.op(self).rare == 0 { &[] } else { &ir.successor_pool[ir.rare(self).successors.range()] }
    }

    /// The block that holds the op; none for the root and for an op not yet placed.
    #[inline]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        ir.op(self).block
    }

    /// The region that holds the op.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// The op that holds this one.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.parent_region(ir)?.parent(ir)
    }

    /// This op, its parent, and so on up to the root.
    pub fn ancestors(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(Some(self), |op| op.parent(ir))
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, ir: &Ir, other: Op) -> bool {
        other.ancestors(ir).any(|op| op == self)
    }

    /// The next op in the block.
    #[inline]
    pub fn next(self, ir: &Ir) -> Option<Op> {
        ir.op(self).next
    }

    /// The previous op in the block.
    #[inline]
    pub fn prev(self, ir: &Ir) -> Option<Op> {
        ir.op(self).prev
    }
}

impl Use {
    /// The value in this slot.
    #[inline]
    pub fn get(self, ir: &Ir) -> Value {
        ir.operands[self.index()]
    }

    /// The op that the slot belongs to.
    #[inline]
    pub fn owner(self, ir: &Ir) -> Op {
        ir.links[self.index()].owner
    }

    /// Which operand of its op this is.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        self.index() - ir.op(self.owner(ir)).operands.start as usize
    }

    /// Whether the slot belongs to the operand field declared as `name`.
    pub fn is(self, ir: &Ir, name: &str) -> bool {
        self.owner(ir).field(ir, name).contains(self)
    }
}
