//! What an op does to memory, and which of its values share memory.

use smallvec::SmallVec;

use crate::decl::Trait;
use crate::{Ir, Op, Use, Uses, Value};

/// A way of touching memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EffectKind {
    /// It reads.
    Read,
    /// It writes, prints or may abort.
    Write,
    /// It takes heap memory, which must be freed.
    Allocate,
    /// It takes stack memory.
    AllocateOnStack,
    /// It frees heap memory.
    Free,
}

/// One thing that an op does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// What it does.
    pub kind: EffectKind,
    /// The value that it does it to; none for memory that no operand or result names.
    pub on: Option<Value>,
}

impl Effect {
    /// An effect.
    pub fn new(kind: EffectKind, on: impl Into<Option<Value>>) -> Self {
        Effect { kind, on: on.into() }
    }
}

/// The effects of an op for which its traits are too coarse. It takes their place.
pub trait Effects: Sync {
    /// The op's own effects, without those of the ops inside it.
    fn effects(&self, ir: &Ir, op: Op) -> SmallVec<[Effect; 4]>;
}

crate::interface!(Effects);

impl Op {
    /// The op's own effects, without those of the ops inside it; none if they are unknown.
    #[inline]
    pub fn effects(self, ir: &Ir) -> Option<SmallVec<[Effect; 4]>> {
        if self.has(ir, Trait::Pure) { Some(SmallVec::new()) } else { self.impure_effects(ir) }
    }

    fn impure_effects(self, ir: &Ir) -> Option<SmallVec<[Effect; 4]>> {
        if let Some(model) = self.model::<dyn Effects>(ir) {
            return Some(model.effects(ir, self));
        }
        if let Some(description) = self.kind(ir).description() {
            return description.effects(ir, self);
        }
        let mut effects = SmallVec::new();
        for &(kind, field) in self.kind(ir).info().effects.as_ref()? {
            for &value in field.map_or(self.results(ir), |field| &self.operands(ir)[self.operand_group(ir, field)]) {
                if value.ty(ir).is_buffer_like() {
                    effects.push(Effect::new(kind, value));
                }
            }
        }
        if self.has(ir, Trait::SideEffect) {
            effects.push(Effect::new(EffectKind::Write, None));
        }
        Some(effects)
    }

    /// Whether the effects of this op, and of those inside it that count as its own, are known and all pass `test`.
    pub fn effects_all(self, ir: &Ir, mut test: impl FnMut(Effect) -> bool) -> bool {
        if !self.has(ir, Trait::RecursiveEffects) {
            return self.effects(ir).is_some_and(|effects| effects.into_iter().all(test));
        }
        let mut walk = self.walk(ir);
        while let Some(op) = walk.next() {
            if !op.effects(ir).is_some_and(|effects| effects.into_iter().all(&mut test)) {
                return false;
            }
            if !op.has(ir, Trait::RecursiveEffects) {
                walk.skip_regions();
            }
        }
        true
    }

    /// Whether the op touches no memory at all.
    pub fn is_pure(self, ir: &Ir) -> bool {
        self.effects_all(ir, |_| false)
    }

    /// Whether the op can go once nothing uses its results.
    pub fn is_removable(self, ir: &Ir) -> bool {
        let harmless = |effect: Effect| !matches!(effect.kind, EffectKind::Write | EffectKind::Free);
        !self.has(ir, Trait::Terminator) && self.effects_all(ir, harmless)
    }

    /// The buffer that the op's first result is a view of.
    pub fn view_source(self, ir: &Ir) -> Option<Value> {
        let source = match self.kind(ir).info().viewed {
            Some(field) => self.operands(ir)[self.operand_group(ir, field)].first().copied(),
            None => self.kind(ir).description()?.view_source(ir, self),
        };
        source.filter(|source| source.ty(ir).is_buffer_like())
    }

    /// The operand by which the view that the op makes lies behind the address of its source, in bytes.
    pub fn address_shift(self, ir: &Ir) -> Option<Value> {
        let field = self.kind(ir).info().shift?;
        self.operands(ir)[self.operand_group(ir, field)].first().copied()
    }

    /// The destination operands of a destination-style op; empty for any other.
    pub fn destinations(self, ir: &Ir) -> Uses {
        let field = self.kind(ir).info().destinations;
        let described = || self.kind(ir).description().map(|it| it.destinations(ir, self)).unwrap_or_default();
        field.map_or_else(described, |field| self.slots(ir).slice(self.operand_group(ir, field)))
    }
}

impl Use {
    /// The result that starts as this destination operand.
    pub fn tied_result(self, ir: &Ir) -> Option<Value> {
        let (op, is_tensor) = (self.owner(ir), |value: &&Value| value.ty(ir).is_tensor_like());
        let destinations = op.destinations(ir);
        let mut index = destinations.index_of(self).filter(|_| is_tensor(&&self.get(ir)))?;
        if destinations.len() != op.results(ir).len() {
            index = destinations.values(ir)[..index].iter().filter(is_tensor).count();
        }
        op.results(ir).get(index).copied()
    }
}

impl Value {
    /// The buffer that this result is a view of.
    pub fn view_source(self, ir: &Ir) -> Option<Value> {
        let op = self.defining_op(ir)?;
        if op.has(ir, Trait::ViewsOfOperands) {
            return op.operands(ir).get(self.position(ir)).copied();
        }
        op.view_source(ir).filter(|_| self.position(ir) == 0)
    }

    /// The destination operand that this result starts as.
    pub fn tied_destination(self, ir: &Ir) -> Option<Use> {
        let op = self.defining_op(ir).filter(|_| self.ty(ir).is_tensor_like())?;
        let mut destinations = op.destinations(ir);
        match destinations.len() == op.results(ir).len() {
            true => destinations.nth(self.position(ir)),
            false => destinations.filter(|slot| slot.get(ir).ty(ir).is_tensor_like()).nth(self.position(ir)),
        }
    }
}
