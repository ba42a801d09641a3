//! What one op does to buffers, as its interfaces tell it.
//!
//! Every question of this crate comes down to these, so the answers of its solvers cannot disagree about an op.
//!
//! **Invariant:** an op that says nothing about itself gets the worst case. Its results may be any buffer, it may do
//! anything to its operands, and it may run its regions at any later time. Facts only ever make that milder.

use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Deallocation, Effect, EffectKind, RegionFlow, TaskRole};
use tenbuf_ir::{Ir, Op, Region, Type, TypeKind, Value};

/// Where the buffer of a result comes from, unless the op passes it through its regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// It lies in the allocation of this operand.
    View(Value),
    /// It is one of these two operands.
    Choice([Value; 2]),
    /// It is new heap memory.
    Heap,
    /// It is new stack memory.
    Stack,
    /// A function returns it.
    Call,
    /// It is memory from outside the function, such as a global's.
    Outside,
    /// It may be any buffer at all, such as one that is loaded from memory.
    Unknown,
}

/// What an op does with a buffer among its operands, unless it passes that to a block or a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handling {
    /// It is done with the buffer when it ends, except that its results may name it.
    Uses,
    /// It frees it.
    Frees,
    /// It may store it, as an element, in this other operand.
    StoresIn(Value),
    /// Not all that then happens to the buffer is in sight.
    Hides,
    /// It hands it to code that nothing describes, such as a callee.
    Lends,
}

/// The facts about one op. Gathering them costs as much as its operands.
pub struct Facts<'a> {
    ir: &'a Ir,
    op: Op,
    effects: Option<SmallVec<[Effect; 4]>>,
    freed: SmallVec<[Value; 1]>,
    /// The operands whose elements may be buffers.
    containers: SmallVec<[Value; 1]>,
    hides_uses: bool,
}

impl<'a> Facts<'a> {
    /// Asks `op`.
    pub fn of(ir: &'a Ir, op: Op) -> Self {
        let effects = op.effects(ir);
        let known = effects.as_deref().unwrap_or_default();
        let frees = known.iter().filter(|effect| effect.kind == EffectKind::Free);
        // What a declared op writes to no operand may be a buffer's address. A description promises otherwise.
        let writes_outside =
            known.contains(&Effect::new(EffectKind::Write, None)) && op.kind(ir).description().is_none();
        let is_task = op.kind(ir).description().is_some() && op.task_role(ir) == Some(TaskRole::Starts);
        Facts {
            ir,
            op,
            freed: frees.filter_map(|effect| effect.on).collect(),
            containers: op.operands(ir).iter().copied().filter(|it| is_container(it.ty(ir))).collect(),
            // An indirect call may reach any function, so no summary says what it keeps.
            hides_uses: op.has(ir, Trait::HidesUses) || writes_outside || is_task || op.may_call_indirectly(ir),
            effects,
        }
    }

    /// Whether the op is known to have no effect of its own.
    pub fn is_pure(&self) -> bool {
        self.effects.as_ref().is_some_and(|effects| effects.is_empty())
    }

    /// Whether the op does nothing but free its one operand, so that it can be moved or removed.
    pub fn only_frees(&self) -> bool {
        self.freed.len() == 1
            && self.effects.as_ref().is_some_and(|effects| effects.len() == 1)
            && self.op.operands(self.ir).len() == 1
            && self.op.results(self.ir).is_empty()
    }

    /// Where the buffer of `result` comes from.
    pub fn source(&self, result: Value) -> Source {
        let (ir, op) = (self.ir, self.op);
        let does = |kind| self.effects.as_ref().is_some_and(|effects| effects.contains(&Effect::new(kind, result)));
        if result.is_argument(ir) {
            Source::Unknown
        } else if let Some(source) = result.view_source(ir) {
            Source::View(source)
        } else if let Some([_, first, second]) = op.model::<dyn Deallocation>(ir).and_then(|it| it.choice(ir, op)) {
            Source::Choice([first, second])
        } else if is_call(ir, op) {
            Source::Call
        } else if does(EffectKind::Allocate) {
            Source::Heap
        } else if does(EffectKind::AllocateOnStack) {
            Source::Stack
        } else if op.operands(ir).is_empty() && op.regions(ir).is_empty() {
            Source::Outside
        } else {
            Source::Unknown
        }
    }

    /// Whether an operand other than `operand` could hold buffers.
    pub(crate) fn has_other_container(&self, operand: Value) -> bool {
        self.containers.iter().any(|&container| container != operand)
    }

    /// What the op does with `operand`.
    pub fn handling(&self, operand: Value) -> Handling {
        if self.freed.contains(&operand) {
            return Handling::Frees;
        }
        if self.hides_uses {
            return Handling::Hides;
        }
        if is_call(self.ir, self.op) {
            return Handling::Lends;
        }
        let ty = operand.ty(self.ir);
        let mut others = self.containers.iter().copied().filter(|&container| container != operand);
        match (others.next(), others.next()) {
            (None, _) if self.effects.is_some() => Handling::Uses,
            (None, _) => Handling::Lends,
            (Some(container), None) if container.ty(self.ir).element() == ty => Handling::StoresIn(container),
            // It may copy the buffers that one container holds to another.
            _ => Handling::Hides,
        }
    }
}

/// Whether a value of this type may stand for a buffer.
pub(crate) fn may_name_memory(ty: Type) -> bool {
    ty.is_memref() || ty.is_tensor() || matches!(ty.kind(), TypeKind::Dialect(_) | TypeKind::Tuple(_))
}

/// Whether this is the type of a buffer whose elements may stand for buffers.
pub fn is_container(ty: Type) -> bool {
    ty.is_memref() && may_name_memory(ty.element())
}

/// Whether `op` calls a function, by name or through its first operand.
pub fn is_call(ir: &Ir, op: Op) -> bool {
    let takes_function = op.operands(ir).first().is_some_and(|first| first.ty(ir).signature().is_some());
    op.has(ir, Trait::Call) || (takes_function && op.kind(ir).is_registered() && op.may_call_indirectly(ir))
}

/// The regions of `op` that are part of the function around it.
pub fn inner_regions(ir: &Ir, op: Op) -> &[Region] {
    if op.has(ir, Trait::Function) || op.has(ir, Trait::SymbolTable) { &[] } else { op.regions(ir) }
}

/// Whether `op` may run its regions after it has ended, as one that starts a task does. Only an op that says how
/// control passes through it, or what its effects are, is known not to.
pub fn may_run_later(ir: &Ir, op: Op) -> bool {
    if inner_regions(ir, op).is_empty() {
        return false;
    }
    let is_unknown = op.model::<dyn RegionFlow>(ir).is_none() && op.effects(ir).is_none();
    is_unknown || op.task_role(ir) == Some(TaskRole::Starts)
}
