//! The memory that some ops on tensors will hold, once the later passes have had them work in place.
//!
//! It lists what will be a buffer as a [`Hold`], and leaves the sums to the model of the peak. It only guides the passes: a
//! wrong estimate costs memory or time, never a wrong result.

use tenbuf_buffers::{Hold, Load, Position, Profile, Span};
use tenbuf_ir::bufferize::Access;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::{Insertion, RegionFlow};
use tenbuf_ir::{Block, DataLayout, Ir, Op, Type, Use, Value};

use super::super::destinations::EARLY_RATIO;
use super::super::donate::donations;
use super::super::usage::is_empty;
use super::Context;
use super::graph::{Graph, Node};

/// What a dynamic size counts as: a short sequence. A batch scales nearly all tensors alike, so its guess matters little.
const ASSUMED_SIZE: u64 = 128;

pub(super) fn bytes(layout: DataLayout, ty: Type) -> u64 {
    let sizes = ty.dims().iter().map(|&size| u64::try_from(size).unwrap_or(ASSUMED_SIZE));
    sizes.fold(layout.element_bytes(ty.element()).unwrap_or(0), u64::saturating_mul)
}

/// If `block` is the body of a loop: each tensor that it yields, with the argument whose buffer that can take.
fn carried(ir: &Ir, cx: &Context, block: Block) -> Vec<(Value, Value)> {
    let Some((end, parent)) = block.last(ir).and_then(|end| Some((end, end.parent(ir)?))) else { return Vec::new() };
    let flow = parent.model::<dyn RegionFlow>(ir).filter(|flow| flow.is_loop(ir, parent));
    let edges = flow.map(|flow| flow.edges(ir, parent)).unwrap_or_default();
    let back_edges = edges.into_iter().filter(|edge| edge.from == end && edge.to == block.region(ir));
    let is_spare = |&(yielded, argument): &(Value, Value)| {
        let is_plain =
            argument.ty(ir).is_tensor() && argument.ty(ir).has_static_shape() && !cx.usage.is_pinned(argument);
        is_plain && cx.usage.uses(argument).takers == 0 && cx.usage.base(yielded) == yielded
    };
    let pairs =
        back_edges.flat_map(|edge| edge.operands.zip(edge.inputs)).map(|(slot, argument)| (slot.get(ir), argument));
    pairs.filter(is_spare).collect()
}

/// What becomes of a tensor after the ops that are estimated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Dies,
    Stays,
    /// It lies in memory that is counted elsewhere.
    IsGiven,
}

/// What will be one buffer.
struct Storage {
    span: Span,
    bytes: u64,
    /// The storage that it will be a window of.
    within: Option<usize>,
    has_windows: bool,
}

/// Positions are indices in the list of ops that was estimated.
pub(super) struct Estimate {
    storages: Vec<Storage>,
    /// The storage of each base. A tensor from outside has none.
    homes: HashMap<Value, usize>,
    last_reads: HashMap<Value, usize>,
    /// For each donated argument, the position of the op that makes its result.
    overwritten: HashMap<Value, usize>,
    /// The argument that is donated to each base, by the caller or by a loop.
    donors: HashMap<Value, Value>,
    profile: Profile,
    /// The bytes that are still held after each op.
    after: Vec<u64>,
}

impl Estimate {
    /// Of the whole block, with its ops in this order.
    pub fn of_block(ir: &Ir, cx: &Context, graph: &Graph, order: &[usize]) -> Estimate {
        let fate = |base: Value| if cx.usage.uses(base).leaves_block { Fate::Stays } else { Fate::Dies };
        let is_exit = |op: &Op| op.has(ir, Trait::ReturnLike) && op.parent(ir) == Some(cx.function.0);
        let exit = graph.block.last(ir).filter(is_exit).filter(|_| cx.function.is_public(ir));
        let mut donated = carried(ir, cx, graph.block);
        if let Some(exit) = exit {
            let arguments = cx.function.body(ir).arguments(ir);
            let pairs = donations(ir, cx.function).into_iter();
            donated
                .extend(pairs.map(|(argument, result)| (cx.usage.base(exit.operand(ir, result)), arguments[argument])));
        }
        let mut estimate = Estimate::trace(ir, cx, graph, order, &fate, donated.iter().copied().collect());
        for &result in exit.iter().flat_map(|exit| exit.operands(ir)).filter(|_| cx.goal.caller_outputs) {
            estimate.give(cx.usage.base(result));
        }
        donated.into_iter().for_each(|(result, argument)| estimate.donate(argument, result));
        estimate.add_up(order.len())
    }

    /// Of some of its ops alone.
    pub fn of_part(ir: &Ir, cx: &Context, graph: &Graph, order: &[usize], fate: &dyn Fn(Value) -> Fate) -> Estimate {
        Estimate::trace(ir, cx, graph, order, fate, HashMap::new()).add_up(order.len())
    }

    /// The bytes that are held while the op at `position` runs.
    pub fn load(&self, position: usize) -> u64 {
        self.after[position].max(self.peak_within(position, position))
    }

    /// The most that is held, from one op to another, at an op that makes a buffer.
    fn peak_within(&self, first: usize, last: usize) -> u64 {
        let span = Span { first: first as Position, last: last as Position };
        u64::try_from(self.profile.peak(span).if_tiny.load.bytes).unwrap_or(u64::MAX)
    }

    /// The most that is held while the ops from `first` to `last` run.
    pub fn highest(&self, first: usize, last: usize) -> u64 {
        self.after[first].max(self.peak_within(first, last))
    }

    pub fn peak(&self) -> u64 {
        self.peak_within(0, self.after.len())
    }

    pub fn held_after(&self, position: usize) -> u64 {
        self.after[position]
    }

    /// The bytes of `base`, if it is in a buffer that these ops pay for.
    pub fn held(&self, ir: &Ir, cx: &Context, base: Value) -> u64 {
        let is_paid = self.home(base).is_some_and(|home| self.storages[home].bytes > 0);
        if is_paid { bytes(cx.layout, base.ty(ir)) } else { 0 }
    }

    /// The position of the last op that needs `base`.
    pub fn last_read(&self, base: Value) -> usize {
        self.last_reads.get(&base).copied().unwrap_or(0)
    }

    /// The position at which a result takes the place of `argument`, if that is donated.
    pub fn overwritten_at(&self, argument: Value) -> Option<usize> {
        self.overwritten.get(&argument).copied()
    }

    pub fn donor_of(&self, base: Value) -> Option<Value> {
        self.donors.get(&base).copied()
    }

    fn home(&self, base: Value) -> Option<usize> {
        let windows = std::iter::successors(self.homes.get(&base).copied(), |&home| self.storages[home].within);
        windows.last()
    }

    fn trace(
        ir: &Ir,
        cx: &Context,
        graph: &Graph,
        order: &[usize],
        fate: &dyn Fn(Value) -> Fate,
        donors: HashMap<Value, Value>,
    ) -> Estimate {
        let (storages, homes, last_reads, overwritten, after) = Default::default();
        let mut estimate =
            Estimate { storages, homes, last_reads, overwritten, donors, profile: Profile::new(&[]), after };
        let nodes = || order.iter().map(|&place| &graph.nodes[place]).enumerate();
        for (position, node) in nodes() {
            estimate.last_reads.extend(node.tensors().map(|operand| (operand.base, position)));
        }
        let mut given = Vec::new();
        for (position, node) in nodes() {
            for &result in node.op.results(ir).iter().filter(|&&it| it.ty(ir).is_tensor() && cx.usage.base(it) == it) {
                let fate = fate(result);
                if fate != Fate::Dies {
                    estimate.last_reads.insert(result, order.len());
                }
                given.extend((fate == Fate::IsGiven).then_some(result));
                let starts_anew = cx.usage.source(ir, result).is_some_and(|(slot, _)| is_empty(ir, slot.get(ir)));
                match estimate.donor_of(result).filter(|&donor| starts_anew && estimate.last_read(donor) <= position) {
                    Some(donor) => _ = estimate.overwritten.insert(donor, position),
                    None => estimate.place_result(ir, cx, node, position, result),
                }
            }
            estimate.join_inserted(ir, cx, node, position);
        }
        given.into_iter().for_each(|base| estimate.give(base));
        estimate
    }

    fn place_result(&mut self, ir: &Ir, cx: &Context, node: &Node, position: usize, result: Value) {
        // An empty tensor costs nothing until it is written, and a constant never does.
        if is_empty(ir, result) || node.op.has(ir, Trait::Constant) {
            return;
        }
        let dies = |slot: Use| self.last_read(cx.usage.base(slot.get(ir))) == position;
        let reused = match cx.usage.source(ir, result).map(|(slot, _)| slot) {
            Some(slot) if is_empty(ir, cx.usage.base(slot.get(ir))) && node.is_wide() => None,
            Some(slot) if is_empty(ir, cx.usage.base(slot.get(ir))) => {
                let can_overwrite = |&input: &Use| {
                    let is_alike =
                        input.get(ir).ty(ir) == result.ty(ir) && self.homes.contains_key(&cx.usage.base(input.get(ir)));
                    is_alike && dies(input) && cx.usage.is_elementwise(ir, input, slot)
                };
                node.op.slots(ir).find(can_overwrite).filter(|_| cx.usage.access(ir, slot) == Access::Write)
            }
            slot => slot.filter(|&slot| dies(slot)),
        };
        let home = match reused {
            Some(slot) => self.home(cx.usage.base(slot.get(ir))),
            None => {
                let span = Span::at(position as Position);
                self.storages.push(Storage {
                    span,
                    bytes: bytes(cx.layout, result.ty(ir)),
                    within: None,
                    has_windows: false,
                });
                Some(self.storages.len() - 1)
            }
        };
        if let Some(home) = home {
            self.homes.insert(result, home);
            let last = Span::at(self.last_read(result).max(position) as Position);
            self.storages[home].span = self.storages[home].span.hull(last);
        }
    }

    /// A tensor that ends by being inserted into one that is not much larger will be computed there.
    fn join_inserted(&mut self, ir: &Ir, cx: &Context, node: &Node, position: usize) {
        let Some(source) = node.op.model::<dyn Insertion>(ir).and_then(|model| model.source(ir, node.op)) else {
            return;
        };
        let base = cx.usage.base(source.get(ir));
        let whole = node.op.results(ir).first().and_then(|&result| self.home(result));
        let (Some(part), Some(whole)) = (self.home(base), whole) else { return };
        // A window of a window would make the way to its storage ever longer.
        let is_plain = part != whole && !self.storages[part].has_windows;
        let is_near = self.storages[whole].bytes <= self.storages[part].bytes.saturating_mul(EARLY_RATIO);
        if is_plain && is_near && self.last_read(base) == position {
            self.storages[whole].span = self.storages[whole].span.hull(self.storages[part].span);
            self.storages[whole].has_windows = true;
            self.storages[part].within = Some(whole);
        }
    }

    fn give(&mut self, base: Value) {
        if let Some(home) = self.home(base) {
            self.storages[home].bytes = 0;
        }
    }

    /// `result` is computed in `argument`, if that is no longer needed by then.
    fn donate(&mut self, argument: Value, result: Value) {
        let Some(home) = self.home(result) else { return };
        let start = self.storages[home].span.first as usize;
        self.overwritten.insert(argument, start);
        if self.last_read(argument) <= start {
            self.give(result);
        }
    }

    fn add_up(mut self, length: usize) -> Estimate {
        let buffers = self.storages.iter().filter(|storage| storage.within.is_none());
        let mut holds: Vec<Hold> = buffers.map(|it| Hold { span: it.span, load: Load::of(Some(it.bytes)) }).collect();
        self.profile = Profile::new(&holds);
        // What an op is the last to use is gone after it.
        holds.retain(|hold| hold.span.first < hold.span.last);
        holds.iter_mut().for_each(|hold| hold.span.last -= 1);
        let mut steps = tenbuf_buffers::steps(&holds).into_iter().peekable();
        let mut level = 0;
        for position in 0..length {
            if let Some(step) = steps.next_if(|step| step.position as usize == position) {
                level = u64::try_from(step.load.bytes).unwrap_or(u64::MAX);
            }
            self.after.push(level);
        }
        self
    }
}
