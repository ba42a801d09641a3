//! How the tensors of a function are used, supposing that nothing is copied.
//!
//! A tensor's *base* is the value that it is a view of, and that got its contents. Uses are counted per base. Its
//! *origin* is the first value that has its whole buffer.
//!
//! **Cost:** one walk, which asks each op's `Bufferizable` model once per operand. The facts describe the function as
//! it was surveyed: a value that a pass makes has none.

use tenbuf_dialect_bufferization::{EmptyTensor, Insertion};
use tenbuf_ir::bufferize::{Access, Aliases, Analysis, Bufferizable, BufferizeOptions, InPlace, Relation, Summary};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Ir, Op, Region, Table, Use, Value, with_stack};

use crate::analysis::has_tensors;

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
    facts: Table<Value, Facts>,
    /// The ops that have tensors, each after those inside it.
    ops: Vec<Op>,
    /// The ops around the one that is being surveyed, outermost first, and each block's index in that list.
    path: Vec<Op>,
    depths: Table<Block, u32>,
    /// Pairs of values that may share a buffer, and the values that are pinned for a reason of their own.
    links: Vec<(Value, Value)>,
    pins: Vec<Value>,
}

/// Whether `value` is an empty tensor.
pub(super) fn is_empty(ir: &Ir, value: Value) -> bool {
    value.defining_op(ir).is_some_and(|op| op.model::<dyn EmptyTensor>(ir).is_some())
}

/// Whether the buffers of the tensors of `op` matter to the program, and not only their contents.
pub(super) fn shows_buffers(ir: &Ir, op: Op) -> bool {
    let is_unusual = |value: &Value| {
        let ty = value.ty(ir);
        ty.is_tensor() && (ty.rank().is_none() || ty.encoding().is_some())
    };
    if op.operands(ir).iter().chain(op.results(ir)).any(is_unusual) {
        return true;
    } else if op.has(ir, Trait::Terminator) || op.has(ir, Trait::Call) || op.has(ir, Trait::Function) {
        return false;
    }
    let Some(model) = op.model::<dyn Bufferizable>(ir) else { return true };
    let is_required = |slot: Use| slot.get(ir).ty(ir).is_tensor() && model.in_place(slot, ir) == InPlace::Required;
    let mixes = || op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.is_memref());
    let allocates = || op.results(ir).first().is_some_and(|&result| model.allocates(result, ir));
    // The other effects of a described op reach no buffer.
    let is_described = op.kind(ir).description().is_some();
    op.slots(ir).any(is_required)
        || op.attr(ir, "memory_space").is_some()
        || op.regions(ir).is_empty() && mixes()
        || !(is_described
            || op.effects(ir).is_some_and(|it| it.is_empty())
            || op.model::<dyn Insertion>(ir).is_some()
            || allocates())
}

impl Usage {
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
        self.facts[value].is_pinned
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
        model.is_none_or(|model| model.is_writable(value, &Supposed { ir, usage: self }))
    }

    pub(super) fn access(&self, ir: &Ir, operand: Use) -> Access {
        Supposed { ir, usage: self }.access(operand)
    }

    pub(super) fn role(&self, ir: &Ir, operand: Use) -> Role {
        let cx = Supposed { ir, usage: self };
        role(ir, operand, cx.access(operand), &cx.aliasing_values(operand))
    }

    /// Whether the two operands of one op may be one buffer.
    pub(super) fn is_elementwise(&self, ir: &Ir, read: Use, write: Use) -> bool {
        let model = read.owner(ir).model::<dyn Bufferizable>(ir);
        model.is_some_and(|model| model.is_elementwise(read, write, &Supposed { ir, usage: self }))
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
        let is_tensor = |value: &Value| value.ty(ir).is_tensor();
        let inserted = op.model::<dyn Insertion>(ir).and_then(|model| model.source(ir, op));
        if shows_buffers(ir, op) {
            let operands = op.slots(ir).filter(|&slot| Some(slot) != inserted).map(|slot| slot.get(ir));
            let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
            self.pins.extend(operands.chain(op.results(ir).iter().chain(arguments).copied()).filter(is_tensor));
        }
        for &result in op.results(ir).iter().filter(|result| is_tensor(result)) {
            let is_new =
                is_empty(ir, result) || op.model::<dyn Bufferizable>(ir).is_some_and(|it| it.allocates(result, ir));
            self.facts[result].made_in = op.block(ir).filter(|_| is_new);
        }
        for slot in op.slots(ir).filter(|slot| is_tensor(&slot.get(ir))) {
            let (cx, value) = (Supposed { ir, usage: self }, slot.get(ir));
            let (access, aliases) = (cx.access(slot), cx.aliasing_values(slot));
            let role = role(ir, slot, access, &aliases);
            self.count(ir, value, role, access, Some(slot) == inserted);
            if op.has(ir, Trait::Call) {
                self.links.push((value, op.results(ir).first().copied().unwrap_or(value)));
            } else if !is_empty(ir, value) {
                self.links.extend(aliases.iter().map(|alias| (value, alias.value)));
            }
            if let [alias] = aliases[..]
                && alias.definite
                && alias.value.defining_op(ir) == Some(op)
            {
                let (from, is_whole) = (self.facts[value], alias.relation != Relation::Unknown);
                let facts = &mut self.facts[alias.value];
                facts.source = Some((slot.position(ir) as u32, alias.relation));
                facts.base = matches!(role, Role::View(..)).then(|| from.base.unwrap_or(value));
                facts.origin = is_whole.then(|| from.origin.unwrap_or(value));
                facts.is_reshaped = is_whole && (from.is_reshaped || alias.relation == Relation::Reshaped);
            }
        }
        if op.has(ir, Trait::Call) {
            self.links.extend(op.results(ir).windows(2).map(|pair| (pair[0], pair[1])));
        }
        for edge in op.model::<dyn RegionFlow>(ir).map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            let passed = edge.operands.values(ir).iter().copied().zip(edge.inputs);
            self.links.extend(passed.filter(|(value, _)| is_tensor(value)));
        }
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

/// What models are told before there is an analysis: that nothing is copied, and otherwise the worst.
struct Supposed<'a> {
    ir: &'a Ir,
    usage: &'a Usage,
}

impl Supposed<'_> {
    /// The model to ask about `operand`. A call has none: without its callee's summary it may do anything, and to say
    /// so for each operand and result would be quadratic.
    fn model(&self, operand: Use) -> Option<&'static dyn Bufferizable> {
        let op = operand.owner(self.ir);
        op.model::<dyn Bufferizable>(self.ir).filter(|_| !op.has(self.ir, Trait::Call))
    }
}

impl Analysis for Supposed<'_> {
    fn ir(&self) -> &Ir {
        self.ir
    }

    fn options(&self) -> &BufferizeOptions {
        &self.usage.options
    }

    fn summary(&self, _: Op) -> Option<&Summary> {
        None
    }

    fn access(&self, operand: Use) -> Access {
        self.model(operand).map_or(Access::ReadWrite, |model| model.access(operand, self))
    }

    fn aliasing_values(&self, operand: Use) -> Aliases {
        self.model(operand).map_or_else(Aliases::none, |model| model.aliases(operand, self))
    }

    fn aliasing_operands(&self, value: Value) -> Vec<Use> {
        self.usage.source(self.ir, value).map(|(slot, _)| slot).into_iter().collect()
    }

    fn is_read(&self, _: Value) -> bool {
        true
    }

    fn is_written(&self, _: Value) -> bool {
        true
    }

    fn has_writes(&self, _: Region) -> bool {
        true
    }

    fn is_undefined(&self, value: Value) -> bool {
        is_empty(self.ir, value)
    }

    fn is_in_place(&self, _: Use) -> bool {
        true
    }

    fn are_equivalent(&self, a: Value, b: Value) -> bool {
        let keeps_sizes = |value: Value| !self.usage.facts[value].is_reshaped || value.ty(self.ir).has_static_shape();
        self.usage.origin(a) == self.usage.origin(b) && keeps_sizes(a) && keeps_sizes(b)
    }

    fn alias_class(&self, value: Value) -> Value {
        self.usage.origin(value)
    }

    fn is_confined(&self, _: Value, _: Region, _: Option<Value>) -> bool {
        false
    }

    fn is_read_only(&self, _: Value) -> bool {
        true
    }
}
