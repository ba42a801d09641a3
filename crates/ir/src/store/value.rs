//! Questions about a value, and its use list.

use super::{Id, ValueData};
use crate::decl::Trait;
use crate::{Attr, Block, Ir, Loc, Op, OpView, Type, Use, Value};

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// It is a result of this op.
    Result(Op),
    /// It is an argument of this block.
    Argument(Block),
}

impl Value {
    /// The type.
    #[inline]
    pub fn ty(self, ir: &Ir) -> Type {
        ir.values[self.index()].ty
    }

    /// What defines the value.
    #[inline]
    pub fn definition(self, ir: &Ir) -> Definition {
        ir.values[self.index()].definition
    }

    /// Which result or block argument this is.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        ir.values[self.index()].position as usize
    }

    /// The op that this is a result of.
    #[inline]
    pub fn defining_op(self, ir: &Ir) -> Option<Op> {
        match self.definition(ir) {
            Definition::Result(op) => Some(op),
            Definition::Argument(_) => None,
        }
    }

    /// The defining op, if it is a `V`.
    pub fn defined_by<V: OpView>(self, ir: &Ir) -> Option<V> {
        self.defining_op(ir)?.cast(ir)
    }

    /// Whether this is a block argument.
    pub fn is_argument(self, ir: &Ir) -> bool {
        self.defining_op(ir).is_none()
    }

    /// The block in which the value is defined.
    #[inline]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        match self.definition(ir) {
            Definition::Result(op) => op.block(ir),
            Definition::Argument(block) => Some(block),
        }
    }

    /// The defining op or, for a block argument, the op that holds the block.
    pub fn owner(self, ir: &Ir) -> Op {
        match self.definition(ir) {
            Definition::Result(op) => op,
            Definition::Argument(block) => block.parent(ir).expect("the block is inside an op"),
        }
    }

    /// Where the value is defined.
    pub fn loc(self, ir: &Ir) -> Loc {
        match self.definition(ir) {
            Definition::Result(op) => op.loc(ir),
            Definition::Argument(block) => ir.arguments(block).locs[self.position(ir)],
        }
    }

    /// The slots that hold this value, latest first.
    #[inline]
    pub fn uses(self, ir: &Ir) -> impl Iterator<Item = Use> {
        std::iter::successors(ir.values[self.index()].first_use, |slot| ir.links[slot.index()].next)
    }

    /// The owner of each use.
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.uses(ir).map(|slot| slot.owner(ir))
    }

    /// Whether nothing uses the value.
    #[inline]
    pub fn is_unused(self, ir: &Ir) -> bool {
        ir.values[self.index()].first_use.is_none()
    }

    /// The use, if there is exactly one.
    pub fn only_use(self, ir: &Ir) -> Option<Use> {
        ir.values[self.index()].first_use.filter(|slot| ir.links[slot.index()].next.is_none())
    }

    /// The `value` attribute of the [`Trait::Constant`] op that defines this.
    pub fn constant(self, ir: &Ir) -> Option<Attr> {
        self.defining_op(ir).filter(|op| op.has(ir, Trait::Constant))?.attr(ir, "value")
    }

    /// The integer or index that this is known to be, sign-extended.
    pub fn constant_int(self, ir: &Ir) -> Option<i64> {
        self.constant(ir)?.as_int()
    }

    /// The `i1` that this is known to be.
    pub fn constant_bool(self, ir: &Ir) -> Option<bool> {
        self.constant(ir)?.as_bool()
    }
}

impl Ir {
    pub(crate) fn new_value(&mut self, ty: Type, definition: Definition, position: usize) -> Value {
        self.values.push(ValueData { ty, definition, position: position as u32, first_use: None });
        Value::from_index(self.values.len() - 1)
    }

    /// A value that nothing defines, to hold uses until their real value exists.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.new_value(ty, Definition::Result(self.root), 0)
    }

    /// Changes the type of `value`. Its users must accept the new one.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value.index()].ty = ty;
        if self.journal.is_some() {
            for user in value.users(self).collect::<Vec<_>>() {
                self.touch(user);
            }
        }
    }

    /// Puts `value` in `slot`.
    pub fn set_operand(&mut self, slot: Use, value: Value) {
        self.unlink_use(slot);
        self.operands[slot.index()] = value;
        self.link_use(slot);
        self.touch(slot.owner(self));
    }

    /// Makes every user of `old` use `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while let Some(slot) = self.values[old.index()].first_use.filter(|_| old != new) {
            self.set_operand(slot, new);
        }
    }

    /// Puts `new` in each slot that holds `old` and passes `test`.
    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut test: impl FnMut(&Ir, Use) -> bool) {
        let mut next = self.values[old.index()].first_use;
        while let Some(slot) = next {
            next = self.links[slot.index()].next;
            if test(self, slot) {
                self.set_operand(slot, new);
            }
        }
    }

    #[inline]
    pub(super) fn link_use(&mut self, slot: Use) {
        let value = slot.get(self);
        let next = self.values[value.index()].first_use.replace(slot);
        let link = &mut self.links[slot.index()];
        (link.prev, link.next) = (None, next);
        if let Some(next) = next {
            self.links[next.index()].prev = Some(slot);
        }
    }

    #[inline]
    pub(super) fn unlink_use(&mut self, slot: Use) {
        let (value, link) = (slot.get(self), self.links[slot.index()]);
        match link.prev {
            Some(prev) => self.links[prev.index()].next = link.next,
            None => self.values[value.index()].first_use = link.next,
        }
        if let Some(next) = link.next {
            self.links[next.index()].prev = link.prev;
        }
        // Only a value left with one use or none can enable a rewrite of its definition.
        if self.journal.is_some()
            && value.uses(self).nth(1).is_none()
            && let Some(op) = value.defining_op(self)
        {
            self.touch(op);
        }
    }
}
