//! How the tensors of a function are used, supposing that nothing is copied.
//!
//! A tensor's *base* is the value that it is a view of, and that got its contents. Uses are counted per base. Its
//! *origin* is the first value that has its whole buffer.
//!
//! **Cost:** one walk, which asks each op's `Bufferizable` model once per operand. The facts describe the function as
//! it was surveyed: a value that a pass makes has none.

use tenbuf_ir::bufferize::{Access, Alias, Aliases, Analysis, Bufferizable, BufferizeOptions, InPlace, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::{EmptyTensor, Insertion, RegionFlow};
use tenbuf_ir::{Block, Ir, Op, Table, Use, Value, with_stack};

use super::edit::tensor_slots;
use super::stand_in::StandIn;
use crate::analysis::has_tensors;
use crate::exposure::{Exposure, names_memory_space};

/// What an op does with a tensor operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It asks for the shape.
    Shape,
    /// It reads, and is then done with it.
    Read,
    /// It makes this view of it.
    View(Value, Relation),
    /// It writes to the buffer, or hands it on to what may.
    Take,
}

/// The uses of a base and of all its views.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uses {
    pub(super) readers: u32,
    pub(super) takers: u32,
    /// The views that need a copy if the buffer is strided.
    pub(super) reshapes: u32,
    /// Whether it is the source of an insertion.
    pub(super) is_inserted: bool,
    /// The first taker and the last reader or taker, each as the op of the base's block that holds it.
    pub(super) first_taker: Option<Op>,
    pub(super) last: Option<Op>,
    /// Whether `last` uses it inside a region.
    pub(super) is_captured: bool,
    /// Whether another block of the base's region uses it.
    pub(super) leaves_block: bool,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The operand, by position, whose buffer it always is or lies in.
    source: Option<(u32, Relation)>,
    base: Option<Value>,
    origin: Option<Value>,
    /// The block in which a buffer is made for it, if one is.
    made_in: Option<Block>,
    is_reshaped: bool,
    is_pinned: bool,
    uses: Uses,
}

#[derive(Default)]
pub(super) struct Usage {
    options: BufferizeOptions,
    exposure: Exposure,
    facts: Table<Value, Facts>,
    /// The ops that have tensors, each after those inside it.
    ops: Vec<Op>,
    /// The ops around the one that is being surveyed, outermost first, and each block's index in that list.
    path: Vec<Op>,
    depths: Table<Block, u32>,
    /// Pairs of values that may share a buffer, and the values that are pinned for a reason of their own.
    links: Vec<(Value, Value)>,
    pins: Vec<Value>,
    /// Each operand of an allocating op with its result, which may follow it to its memory space; and whether the
    /// function names such a space.
    followers: Vec<(Value, Value)>,
    has_memory_spaces: bool,
}

/// Whether `value` is an empty tensor.
pub(super) fn is_empty(ir: &Ir, value: Value) -> bool {
    value.defining_op(ir).is_some_and(|op| op.model::<dyn EmptyTensor>(ir).is_some())
}

/// Whether the buffers of the tensors of `op` matter to the program, and not only their contents.
pub(super) fn shows_buffers(ir: &Ir, op: Op) -> bool {
    // A new tensor could have neither the unknown rank nor the meaning of the encoding.
    let is_unusual = |value: &Value| {
        let ty = value.ty(ir);
        ty.is_tensor() && (ty.rank().is_none() || ty.encoding().is_some())
    };
    if op.operands(ir).iter().chain(op.results(ir)).any(is_unusual) {
        return true;
    }
    // These only pass their tensors on.
    if op.has(ir, Trait::Terminator) || op.has(ir, Trait::Call) || op.has(ir, Trait::Function) {
        return false;
    }
    let Some(model) = op.model::<dyn Bufferizable>(ir) else { return true };
    let demands_buffer = tensor_slots(ir, op).any(|slot| model.in_place(slot, ir) == InPlace::Required);
    let has_memrefs =
        op.regions(ir).is_empty() && op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.is_memref());
    demands_buffer || has_memrefs || op.attr(ir, "memory_space").is_some() || has_hidden_effects(ir, op, model)
}

/// Whether `op` may have an effect on a buffer that is not in its tensors' values, as a load from a global has.
fn has_hidden_effects(ir: &Ir, op: Op, model: &dyn Bufferizable) -> bool {
    // The other effects of a described op reach no buffer.
    let is_described = op.kind(ir).description().is_some();
    let only_allocates = || op.results(ir).first().is_some_and(|&result| model.allocates(result, ir));
    let is_harmless = is_described
        || op.effects(ir).is_some_and(|effects| effects.is_empty())
        || op.model::<dyn Insertion>(ir).is_some()
        || only_allocates();
    !is_harmless
}

impl Usage {
    /// No facts yet, for the functions of a module that has this `exposure`.
    pub(super) fn new(exposure: Exposure) -> Self {
        Usage { exposure, ..Self::default() }
    }

    pub(super) fn options(&self) -> &BufferizeOptions {
        &self.options
    }

    /// Gathers the facts of `function`.
    pub(super) fn survey(&mut self, ir: &Ir, function: Op) {
        self.ops.clear();
        self.regions(ir, function);
        self.spread_pins();
    }

    /// The ops that have tensors, in order, each after those inside it.
    pub(super) fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub(super) fn base(&self, value: Value) -> Value {
        self.facts[value].base.unwrap_or(value)
    }

    pub(super) fn origin(&self, value: Value) -> Value {
        self.facts[value].origin.unwrap_or(value)
    }

    /// The uses of the base of `value`.
    pub(super) fn uses(&self, value: Value) -> Uses {
        self.facts[self.base(value)].uses
    }

    /// The operand whose buffer `value` always is or lies in, and how.
    pub(super) fn source(&self, ir: &Ir, value: Value) -> Option<(Use, Relation)> {
        self.facts[value].source.map(|(position, relation)| (value.owner(ir).slot(ir, position as usize), relation))
    }

    /// Whether `value` may share a buffer that the program can see: it must then stay in that buffer, and be read no
    /// later than it is.
    pub(super) fn is_pinned(&self, value: Value) -> bool {
        self.facts[value].is_pinned || self.is_exposed(value)
    }

    /// Whether the program may reach the buffer of `value` as a memref.
    pub(super) fn is_exposed(&self, value: Value) -> bool {
        self.exposure.has(value)
    }

    /// Whether `value` has another shape than its origin, on the way there.
    pub(super) fn is_reshaped(&self, value: Value) -> bool {
        self.facts[value].is_reshaped
    }

    /// Whether `value` is all of a buffer that is made for it in `block`.
    pub(super) fn is_temporary(&self, value: Value, block: Option<Block>) -> bool {
        self.facts[self.origin(value)].made_in == block
    }

    /// Whether nothing uses the contents of `operand` after its op has started, except through that op's operands.
    pub(super) fn dies_at(&self, ir: &Ir, operand: Use) -> bool {
        let uses = self.uses(operand.get(ir));
        uses.last == Some(operand.owner(ir)) && !uses.is_captured && !uses.leaves_block
    }

    pub(super) fn is_writable(&self, ir: &Ir, value: Value) -> bool {
        let model = value.owner(ir).model::<dyn Bufferizable>(ir).filter(|_| !value.owner(ir).has(ir, Trait::Call));
        model.is_none_or(|model| model.is_writable(value, &StandIn { ir, usage: self }))
    }

    pub(super) fn access(&self, ir: &Ir, operand: Use) -> Access {
        StandIn { ir, usage: self }.access(operand)
    }

    pub(super) fn role(&self, ir: &Ir, operand: Use) -> Role {
        let cx = StandIn { ir, usage: self };
        role(ir, operand, cx.access(operand), &cx.aliasing_values(operand))
    }

    /// Whether the two operands of one op may be one buffer.
    pub(super) fn is_elementwise(&self, ir: &Ir, read: Use, write: Use) -> bool {
        let model = read.owner(ir).model::<dyn Bufferizable>(ir);
        model.is_some_and(|model| model.is_elementwise(read, write, &StandIn { ir, usage: self }))
    }

    fn regions(&mut self, ir: &Ir, op: Op) {
        for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
            self.depths[block] = self.path.len() as u32;
            for op in block.ops(ir).filter(|op| !op.has(ir, Trait::Isolated)) {
                self.path.push(op);
                if !op.regions(ir).is_empty() {
                    with_stack(|| self.regions(ir, op));
                }
                if has_tensors(ir, op) {
                    self.op(ir, op);
                }
                self.path.pop();
            }
        }
    }

    fn op(&mut self, ir: &Ir, op: Op) {
        self.ops.push(op);
        let inserted = op.model::<dyn Insertion>(ir).and_then(|model| model.source(ir, op));
        if shows_buffers(ir, op) {
            self.pin_tensors(ir, op, inserted);
        }
        for &result in op.results(ir).iter().filter(|result| result.ty(ir).is_tensor()) {
            let is_new =
                is_empty(ir, result) || op.model::<dyn Bufferizable>(ir).is_some_and(|it| it.allocates(result, ir));
            self.facts[result].made_in = op.block(ir).filter(|_| is_new);
            if is_new && let Some(first) = tensor_slots(ir, op).next() {
                self.followers.push((first.get(ir), result));
            }
        }
        for slot in tensor_slots(ir, op) {
            let value = slot.get(ir);
            let cx = StandIn { ir, usage: self };
            let access = cx.access(slot);
            let aliases = cx.aliasing_values(slot);
            let role = role(ir, slot, access, &aliases);
            self.count(ir, value, role, access, Some(slot) == inserted);
            // Each writer of an empty tensor can have a buffer of its own.
            if !is_empty(ir, value) {
                self.links.extend(aliases.iter().map(|alias| (value, alias.value)));
            }
            if let [alias] = aliases[..]
                && alias.definite
                && alias.value.defining_op(ir) == Some(op)
            {
                self.set_source(ir, slot, alias, role);
            }
        }
        self.link_passed(ir, op);
    }

    /// Pins the tensors of `op`, but for one that it only copies.
    fn pin_tensors(&mut self, ir: &Ir, op: Op, copied: Option<Use>) {
        let operands = op.slots(ir).filter(|&slot| Some(slot) != copied).map(|slot| slot.get(ir));
        let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
        let made = op.results(ir).iter().chain(arguments).copied();
        self.pins.extend(operands.chain(made).filter(|value| value.ty(ir).is_tensor()));
        self.has_memory_spaces |= names_memory_space(ir, op);
    }

    /// Records that `alias` always is, or lies in, the buffer of `slot`.
    fn set_source(&mut self, ir: &Ir, slot: Use, alias: Alias, role: Role) {
        let value = slot.get(ir);
        let from = self.facts[value];
        let is_whole = alias.relation != Relation::Unknown;
        let facts = &mut self.facts[alias.value];
        facts.source = Some((slot.position(ir) as u32, alias.relation));
        facts.base = matches!(role, Role::View(..)).then(|| from.base.unwrap_or(value));
        facts.origin = is_whole.then(|| from.origin.unwrap_or(value));
        facts.is_reshaped = is_whole && (from.is_reshaped || alias.relation == Relation::Reshaped);
    }

    /// Links the tensors that `op` passes through a callee or through its regions.
    fn link_passed(&mut self, ir: &Ir, op: Op) {
        let is_tensor = |value: &Value| value.ty(ir).is_tensor();
        if op.has(ir, Trait::Call)
            && let Some(first) = op.results(ir).iter().copied().find(is_tensor)
        {
            let all = op.operands(ir).iter().chain(op.results(ir)).copied().filter(is_tensor);
            self.links.extend(all.map(|value| (value, first)));
        }
        for edge in op.model::<dyn RegionFlow>(ir).map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            let passed = edge.operands.values(ir).iter().copied().zip(edge.inputs);
            self.links.extend(passed.filter(|(value, _)| is_tensor(value)));
        }
        // The runs of a parallel region see the destinations as its last arguments.
        if let Some(region) = op.regions(ir).first() {
            let shared = region.arguments(ir).iter().rev().copied().take_while(is_tensor);
            self.links.extend(op.destinations(ir).values(ir).iter().rev().copied().zip(shared));
        }
    }

    fn count(&mut self, ir: &Ir, value: Value, role: Role, access: Access, is_inserted: bool) {
        let base = self.base(value);
        let home = base.block(ir);
        let depth = home.map_or(0, |block| self.depths[block] as usize);
        let holder = self.path.get(depth).copied().filter(|op| op.block(ir) == home);
        let uses = &mut self.facts[base].uses;
        uses.leaves_block |= holder.is_none();
        uses.is_inserted |= is_inserted;
        match role {
            Role::Shape => return,
            Role::View(..) => uses.reshapes += u32::from(access.reads()),
            Role::Read => uses.readers += 1,
            Role::Take => (uses.takers, uses.first_taker) = (uses.takers + 1, uses.first_taker.or(holder)),
        }
        uses.is_captured = (uses.is_captured && uses.last == holder) || depth + 1 < self.path.len();
        uses.last = holder;
    }

    fn spread_pins(&mut self) {
        if std::mem::take(&mut self.has_memory_spaces) {
            self.links.append(&mut self.followers);
        }
        self.followers.clear();
        let mut neighbours = HashMap::<Value, Vec<Value>>::new();
        for (a, b) in self.links.drain(..).filter(|_| !self.pins.is_empty()) {
            neighbours.entry(a).or_default().push(b);
            neighbours.entry(b).or_default().push(a);
        }
        while let Some(value) = self.pins.pop() {
            self.facts[value].is_pinned = true;
            self.pins.extend(neighbours.remove(&value).unwrap_or_default());
        }
    }
}

fn role(ir: &Ir, operand: Use, access: Access, aliases: &Aliases) -> Role {
    let op = operand.owner(ir);
    match aliases[..] {
        _ if access.writes() || op.has(ir, Trait::Terminator) => Role::Take,
        [] if access.reads() => Role::Read,
        [] => Role::Shape,
        [alias] if alias.definite && alias.value.defining_op(ir) == Some(op) => Role::View(alias.value, alias.relation),
        _ => Role::Take,
    }
}
