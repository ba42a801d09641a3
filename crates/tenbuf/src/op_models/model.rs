//! What one table of an op-model file means to bufferization, deallocation and planning.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::interfaces::{Effect, EffectKind};
use tenbuf_ir::registry::Description;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{InsertPoint, Uses};

/// Which operand: counted from the first, or from the end if it is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position(pub i64);

impl Position {
    pub fn of(self, ir: &Ir, op: Op) -> Option<Use> {
        let start = if self.0 < 0 { op.operands(ir).len() as i64 } else { 0 };
        op.slots(ir).get(usize::try_from(start + self.0).ok()?)
    }
}

/// The keys of a table.
#[derive(Debug, Default)]
pub(super) struct Model {
    /// The file and line of the table.
    pub origin: String,
    /// Whether it is for a whole dialect.
    pub is_default: bool,
    pub destinations: Vec<Position>,
    pub overwrites: bool,
    pub elementwise: bool,
    pub allocates: bool,
    pub view_of: Option<Position>,
    pub reshapes: bool,
    pub identity_layout: Vec<Position>,
    pub all_identity: bool,
    pub is_pure: bool,
}

pub(super) fn is_storage(ty: Type) -> bool {
    ty.is_tensor() || ty.is_memref()
}

pub(super) fn has_storage(ir: &Ir, op: Op) -> bool {
    op.operand_types(ir).chain(op.result_types(ir)).any(is_storage)
}

impl Model {
    fn resolve(positions: &[Position], ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        positions.iter().filter_map(move |position| position.of(ir, op)).filter(|slot| is_storage(slot.get(ir).ty(ir)))
    }

    pub fn destinations(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        Self::resolve(&self.destinations, ir, op)
    }

    /// The operands that the first results start as, in order.
    pub fn tensor_destinations(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        self.destinations(ir, op).filter(|slot| slot.get(ir).ty(ir).is_tensor())
    }

    /// The operand that the first result is a view of.
    pub fn viewed(&self, ir: &Ir, op: Op) -> Option<Use> {
        Self::resolve(self.view_of.as_slice(), ir, op).next()
    }

    pub fn needs_identity(&self, ir: &Ir, operand: Use) -> bool {
        let op = operand.owner(ir);
        (self.all_identity && is_storage(operand.get(ir).ty(ir)))
            || (self.reshapes && self.viewed(ir, op) == Some(operand))
            || Self::resolve(&self.identity_layout, ir, op).any(|slot| slot == operand)
    }

    fn access_to(&self, ir: &Ir, operand: Use) -> Access {
        let op = operand.owner(ir);
        let is_destination = self.destinations(ir, op).any(|slot| slot == operand);
        let is_spared = if is_destination { self.overwrites } else { self.viewed(ir, op) == Some(operand) };
        Access::new(!is_spared, is_destination)
    }

    /// The type of `view`, if its operand has a buffer of the type `source`.
    fn view_type(&self, ir: &Ir, view: Value, source: Type) -> Type {
        let of_layout = if self.reshapes { identity_buffer_type } else { dynamic_buffer_type };
        of_layout(view.ty(ir), source.memory_space())
    }
}

impl Description for Model {
    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        super::fit::check(self, ir, op).map_err(|problem| {
            let error = op.error(ir, format_args!("does not fit its description: {problem}"));
            error.help(match self.is_default {
                true => format!("it has its dialect's default, at {}; give it a table of its own", self.origin),
                false => format!("the description is at {}", self.origin),
            })
        })
    }

    fn effects(&self, ir: &Ir, op: Op) -> Option<SmallVec<[Effect; 4]>> {
        // An op that produces nothing is there for some other effect, and its regions may have any.
        let produces = !op.results(ir).is_empty() || self.destinations(ir, op).next().is_some();
        let is_pure = self.is_pure && produces && op.regions(ir).is_empty();
        if !is_pure && !has_storage(ir, op) {
            return None;
        }
        let mut effects = SmallVec::new();
        effects.extend((!is_pure).then(|| Effect::new(EffectKind::Write, None)));
        for slot in op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_memref()) {
            let access = self.access_to(ir, slot);
            effects.extend(access.reads().then(|| Effect::new(EffectKind::Read, slot.get(ir))));
            effects.extend(access.writes().then(|| Effect::new(EffectKind::Write, slot.get(ir))));
        }
        for &new in op.results(ir).iter().filter(|result| self.allocates && result.ty(ir).is_memref()) {
            effects.extend([EffectKind::Allocate, EffectKind::Write].map(|kind| Effect::new(kind, new)));
        }
        Some(effects)
    }

    /// Destinations that are not adjacent and in order are known only to bufferization itself.
    fn destinations(&self, ir: &Ir, op: Op) -> Uses {
        let positions = || Model::destinations(self, ir, op).map(|slot| slot.position(ir));
        let run = positions().next().map(|first| first..first + self.destinations.len());
        run.filter(|run| positions().eq(run.clone())).map(|run| op.slots(ir).slice(run)).unwrap_or_default()
    }

    fn view_source(&self, ir: &Ir, op: Op) -> Option<Value> {
        self.viewed(ir, op).map(|slot| slot.get(ir))
    }
}

impl Bufferizable for Model {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        match self.access_to(cx.ir(), operand) {
            // The view may be one of a copy.
            Access::None if self.needs_identity(cx.ir(), operand) => Access::Read,
            access => access,
        }
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        match self.tensor_destinations(ir, op).position(|slot| slot == operand) {
            Some(index) => Aliases::equivalent(op.result(ir, index)),
            None if self.viewed(ir, op) != Some(operand) => Aliases::none(),
            None if self.reshapes => Aliases::reshaped(op.result(ir, 0)),
            None => Aliases::part(op.result(ir, 0)),
        }
    }

    fn allocates(&self, value: Value, ir: &Ir) -> bool {
        self.allocates && value.position(ir) >= self.tensor_destinations(ir, value.owner(ir)).count()
    }

    fn is_elementwise(&self, read: Use, write: Use, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        self.elementwise && read.get(ir).ty(ir) == write.get(ir).ty(ir)
    }

    fn supports_unstructured_control_flow(&self) -> bool {
        true
    }

    fn verify_input(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        let ir = cx.ir();
        tenbuf_ir::ensure!(ir, op, has_storage(ir, op), "has tensors as block arguments, which cannot be described");
        Ok(())
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        match self.viewed(ir, value.owner(ir)) {
            Some(source) => Ok(cx.operand_type(source)?.map(|source| self.view_type(ir, value, source))),
            None => cx.default_type(value),
        }
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let (destinations, after): (SmallVec<[Use; 2]>, _) =
            (self.tensor_destinations(rw, op).collect(), InsertPoint::after(rw, op));
        for slot in op.slots(rw) {
            if !slot.get(rw).ty(rw).is_tensor() {
                continue;
            }
            let own = rw.buffer_of(slot.get(rw))?;
            let mut given = own;
            if self.needs_identity(rw, slot) {
                given = contiguous(rw, slot, self.access_to(rw, slot) != Access::Write)?;
            }
            rw.set_operand(slot, given);
            if let Some(index) = destinations.iter().position(|&it| it == slot) {
                let (result, rw) = (op.result(rw, index), &mut rw.moved(after));
                // Later ops count on finding the result in the destination's own buffer.
                if given != own && rw.uncast(given) != rw.uncast(own) {
                    rw.copy(given, own)?;
                }
                rw.set_buffer(result, own);
            }
        }
        let kept: SmallVec<[usize; 2]> = (destinations.len()..op.results(rw).len()).collect();
        rw.select_results(op, &kept);
        for index in 0..kept.len() {
            let result = op.result(rw, index);
            let ty = match (result.ty(rw), self.viewed(rw, op)) {
                (ty, _) if !ty.is_tensor() => continue,
                (_, Some(source)) => self.view_type(rw, result, source.get(rw).ty(rw)),
                (ty, None) => rw.options().new_buffer_type(rw, op, ty)?,
            };
            rw.retype(result, ty);
        }
        Ok(())
    }
}

/// The buffer of `operand` with the identity layout, or else a temporary of its sizes.
fn contiguous(rw: &mut BufferRewriter, operand: Use, with_contents: bool) -> Result<Value> {
    let buffer = rw.buffer_of(operand.get(rw))?;
    let wanted = identity_buffer_type(buffer.ty(rw), buffer.ty(rw).memory_space());
    let fits = |ty: Type| {
        ty.has_identity_layout() || (ty.has_static_shape() && ty.strides_and_offset() == wanted.strides_and_offset())
    };
    match with_contents || [buffer, rw.uncast(buffer)].iter().any(|it| fits(it.ty(rw))) {
        true => rw.convert_operand(operand, wanted),
        false => rw.allocate_like(buffer, wanted),
    }
}
