//! Where each buffer of a function comes from.
//!
//! Every buffer has one *root*: the earliest value that surely names the same allocation and dominates it. A view has
//! the root of its source, and so has the result of a loop or branch that only ever passes one buffer on. Roots that
//! may name the same allocation of this function share a *group*.
//!
//! **Invariant:** buffers are numbered in the order of definition, blocks in reverse post-order, and the results of an
//! op after everything inside it. Values in unreachable blocks, and those made later, have no number.
//!
//! **Cost:** linear. No value keeps a set of origins, which a chain of branches would make quadratic.

use std::ops::Range;

use hashbrown::HashMap;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;
use tenbuf_dialect_bufferization::MANUAL_DEALLOCATION;
use tenbuf_ir::interfaces::{Branch, Deallocation, Function, RegionFlow};
use tenbuf_ir::{Block, Budget, Cfg, Ir, Op, Region, Table, Value, with_stack};

use crate::{Facts, Source, inner_regions};

/// How often roots are guessed across back edges before every loop-carried buffer becomes its own root. One wrong guess
/// leads to the next only where a loop hands buffers from lane to lane.
const GUESSES: Budget = Budget::new("rounds of guessing the roots of carried buffers", 8);

/// The number of a buffer within its function.
pub type Buffer = usize;

/// What defines a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// It is one of its sources, or a view of one.
    Forwarded,
    /// New heap memory that the function has yet to free.
    Heap,
    /// New memory that needs no free: it is on the stack, or the program frees it.
    Unmanaged,
    /// An argument of the function.
    Argument,
    /// The result of a call, which the caller owns.
    Call,
    /// The result of a call, or of another op, that says at run time whether the caller owns it. If not, it may be one of its sources.
    FlaggedCall,
    /// Memory from outside the function, such as a global.
    External,
    /// Any buffer at all, such as one loaded from memory.
    Unknown,
}

/// A set of [`Kind`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    /// What the function may have to free.
    pub const OWNED: Self = Self::of(&[Kind::Heap, Kind::Call, Kind::FlaggedCall, Kind::Unknown]);
    /// What it surely has to.
    pub const SURELY_OWNED: Self = Self::of(&[Kind::Heap, Kind::Call]);
    /// What is known to be allocated within it.
    pub const LOCAL: Self = Self::of(&[Kind::Heap, Kind::Unmanaged]);

    /// The set of `kinds`. A forwarded buffer has no kind of its own.
    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Kinds(0),
            [Kind::Forwarded, rest @ ..] => Self::of(rest),
            [first, rest @ ..] => Kinds(1 << *first as u8 | Self::of(rest).0),
        }
    }

    /// Whether `kind` is one of these.
    pub fn has(self, kind: Kind) -> bool {
        self.meets(Self::of(&[kind]))
    }

    /// Whether one of these is in `other`.
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether all of these are in `other`.
    pub fn within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

struct Node {
    value: Value,
    kind: Kind,
    sources: SmallVec<[u32; 2]>,
    /// Only buffers below this number are in scope wherever this one is.
    visible: u32,
    root: u32,
    group: u32,
    kinds: Kinds,
    /// Whether another root may be the same allocation, if this is the buffer that names its group.
    is_shared: bool,
}

/// The origins of the buffers of one function. One of these serves all functions in turn.
#[derive(Default)]
pub struct Origins {
    function: Option<Function>,
    /// One more than the number of each buffer.
    numbers: Table<Value, u32>,
    nodes: Vec<Node>,
    /// `(source, target)`, until every buffer is numbered.
    flows: Vec<(Value, Value)>,
    /// The buffers inside each region of several blocks.
    ranges: HashMap<Region, Range<Buffer>>,
}

/// Questions.
impl Origins {
    /// The function that was traced last.
    ///
    /// # Panics
    /// If none was.
    pub fn function(&self) -> Function {
        self.function.expect("a function has been traced")
    }

    /// All buffers, in the order of definition.
    pub fn buffers(&self) -> Range<Buffer> {
        0..self.nodes.len()
    }

    /// The buffers inside `region`, which has several blocks.
    pub fn inside(&self, region: Region) -> Range<Buffer> {
        self.ranges[&region].clone()
    }

    /// The number of `value`.
    pub fn buffer(&self, value: Value) -> Option<Buffer> {
        (self.numbers[value] as usize).checked_sub(1)
    }

    /// The root of `value`.
    pub fn root_of(&self, value: Value) -> Option<Buffer> {
        self.buffer(value).map(|buffer| self.root(buffer))
    }

    /// The earliest buffer that surely names the same allocation, and dominates `buffer`.
    pub fn root(&self, buffer: Buffer) -> Buffer {
        self.nodes[buffer].root as usize
    }

    /// The value that has this number.
    pub fn value(&self, buffer: Buffer) -> Value {
        self.nodes[buffer].value
    }

    /// What defines `buffer`.
    pub fn kind(&self, buffer: Buffer) -> Kind {
        self.nodes[buffer].kind
    }

    /// The kinds of everything that may flow into `buffer`.
    pub fn kinds(&self, buffer: Buffer) -> Kinds {
        self.nodes[buffer].kinds
    }

    /// A buffer that stands for all that may be the same allocation of this function. One of [`Kind::Unknown`] may be
    /// that of any group.
    pub fn group(&self, buffer: Buffer) -> Buffer {
        self.nodes[buffer].group as usize
    }

    /// Whether no other root may be the same allocation.
    pub fn is_alone(&self, buffer: Buffer) -> bool {
        !self.nodes[self.group(buffer)].is_shared
    }

    /// The buffers that flow directly into `buffer`. Those of the arguments of one block, or of the results of one op,
    /// come in the same order of the edges that pass them.
    pub fn sources(&self, buffer: Buffer) -> impl ExactSizeIterator<Item = Buffer> {
        self.nodes[buffer].sources.iter().map(|&source| source as usize)
    }

    /// For each buffer, whether it is one of `starts`, or one of those may flow into it.
    pub fn downstream(&self, starts: Vec<Buffer>) -> Vec<bool> {
        let targets = self.targets();
        self.closure(starts, |buffer, pending| pending.extend(targets[buffer].iter().map(|&it| it as usize)))
    }

    /// For each buffer, whether it is one of `ends`, or may flow into one of those.
    pub fn upstream(&self, ends: Vec<Buffer>) -> Vec<bool> {
        self.closure(ends, |buffer, pending| pending.extend(self.sources(buffer)))
    }

    /// For each buffer, the last of `starts`, which are in rising order, that is it or may flow into it.
    pub fn latest_sources(&self, starts: &[Buffer]) -> Vec<Option<Buffer>> {
        let targets = self.targets();
        let mut latest = vec![None; self.nodes.len()];
        for &start in starts.iter().rev() {
            let mut pending = vec![start];
            while let Some(buffer) = pending.pop() {
                if latest[buffer].is_none() {
                    latest[buffer] = Some(start);
                    pending.extend(targets[buffer].iter().map(|&target| target as usize));
                }
            }
        }
        latest
    }

    fn closure(&self, mut pending: Vec<Buffer>, follow: impl Fn(Buffer, &mut Vec<Buffer>)) -> Vec<bool> {
        let mut is_reached = vec![false; self.nodes.len()];
        while let Some(buffer) = pending.pop() {
            if !std::mem::replace(&mut is_reached[buffer], true) {
                follow(buffer, &mut pending);
            }
        }
        is_reached
    }

    /// For each buffer, those that it flows directly into.
    fn targets(&self) -> Vec<SmallVec<[u32; 4]>> {
        let mut targets = vec![SmallVec::new(); self.nodes.len()];
        for buffer in self.buffers() {
            for source in self.sources(buffer) {
                targets[source].push(buffer as u32);
            }
        }
        targets
    }
}

/// Solving.
impl Origins {
    /// Forgets the last function, and describes `function`. `is_flagged` says which calls return ownership flags.
    pub fn trace(&mut self, ir: &Ir, function: Function, is_flagged: &dyn Fn(Op) -> bool) {
        for node in self.nodes.drain(..) {
            self.numbers[node.value] = 0;
        }
        self.ranges.clear();
        self.function = Some(function);
        Tracer { ir, is_flagged, origins: self }.add_region(function.body(ir), Kind::Argument, 0);
        for (source, target) in std::mem::take(&mut self.flows) {
            if let (Some(source), Some(target)) = (self.buffer(source), self.buffer(target)) {
                self.nodes[target].sources.push(source as u32);
            }
        }
        // Nothing says what is passed to these.
        for node in self.nodes.iter_mut().filter(|it| it.kind == Kind::Forwarded && it.sources.is_empty()) {
            node.kind = Kind::Unknown;
        }
        self.find_roots();
        self.find_kinds();
        self.find_groups(ir);
    }

    /// Records that the program itself frees `allocations`.
    pub fn disown(&mut self, ir: &Ir, allocations: &[Buffer]) {
        if allocations.is_empty() {
            return;
        }
        for &allocation in allocations {
            let kind = &mut self.nodes[allocation].kind;
            *kind = if matches!(kind, Kind::Heap | Kind::Unmanaged) { Kind::Unmanaged } else { Kind::External };
        }
        self.find_kinds();
        self.find_groups(ir);
    }

    /// Guesses that every back edge brings the buffer that was there already, and takes back the guesses that fail.
    fn find_roots(&mut self) {
        let mut is_own_root: Vec<bool> = self.nodes.iter().map(|node| node.kind != Kind::Forwarded).collect();
        for round in 0.. {
            for buffer in self.buffers() {
                let root = if is_own_root[buffer] { None } else { self.root_of_earlier_sources(buffer) };
                self.nodes[buffer].root = root.unwrap_or(buffer) as u32;
            }
            let gives_up = round >= GUESSES.limit();
            let mut has_failed = false;
            for buffer in self.buffers().filter(|&buffer| self.root(buffer) != buffer) {
                let mut back_edges = self.sources(buffer).filter(|&source| source >= buffer);
                is_own_root[buffer] = back_edges.any(|source| gives_up || self.root(source) != self.root(buffer));
                has_failed |= is_own_root[buffer];
            }
            if !has_failed {
                return;
            }
        }
    }

    /// The one root of all sources that come before `buffer`, if that is in scope wherever `buffer` is.
    fn root_of_earlier_sources(&self, buffer: Buffer) -> Option<Buffer> {
        let mut roots = self.sources(buffer).filter(|&source| source < buffer).map(|source| self.root(source));
        let first = roots.next()?;
        let is_in_scope = first < self.nodes[buffer].visible as usize;
        (is_in_scope && roots.all(|root| root == first)).then_some(first)
    }

    /// Spreads each kind along the flows. A set only grows, and has few members, so this is linear.
    fn find_kinds(&mut self) {
        let targets = self.targets();
        for node in &mut self.nodes {
            node.kinds = Kinds::of(&[node.kind]);
        }
        let mut pending: Vec<Buffer> = self.buffers().rev().collect();
        while let Some(buffer) = pending.pop() {
            let kinds = self.kinds(buffer);
            for &target in &targets[buffer] {
                let known = &mut self.nodes[target as usize].kinds;
                if !kinds.within(*known) {
                    known.0 |= kinds.0;
                    pending.push(target as usize);
                }
            }
        }
    }

    fn find_groups(&mut self, ir: &Ir) {
        let outside = Kinds::of(&[Kind::Argument, Kind::External]);
        let mut groups = UnionFind::<u32>::new(self.nodes.len());
        for buffer in self.buffers() {
            // Two buffers that may both be some argument share no allocation of this function for that.
            for source in self.sources(buffer).filter(|&source| !self.kinds(source).within(outside)) {
                groups.union(buffer as u32, source as u32);
            }
            // A callee may return one allocation twice. The results of an op have consecutive numbers.
            let is_result_of_call = |buffer| matches!(self.kind(buffer), Kind::Call | Kind::FlaggedCall);
            let call = |buffer| self.value(buffer).defining_op(ir);
            if is_result_of_call(buffer) {
                let mut siblings = (0..buffer).rev().take_while(|&earlier| call(earlier) == call(buffer));
                if let Some(sibling) = siblings.find(|&earlier| is_result_of_call(earlier)) {
                    groups.union(buffer as u32, sibling as u32);
                }
            }
        }
        for (node, group) in self.nodes.iter_mut().zip(groups.into_labeling()) {
            node.group = group;
        }
        let has_unknown = self.nodes.iter().any(|node| node.kind == Kind::Unknown);
        for buffer in self.buffers() {
            let group = self.group(buffer);
            self.nodes[group].is_shared |= has_unknown || self.root(buffer) != self.root(group);
        }
    }
}

/// Numbers the buffers of a function, and lists the flows between them.
struct Tracer<'a> {
    ir: &'a Ir,
    is_flagged: &'a dyn Fn(Op) -> bool,
    origins: &'a mut Origins,
}

impl Tracer<'_> {
    fn add(&mut self, value: Value, kind: Kind, visible: Buffer) {
        let number = self.origins.nodes.len() as u32;
        self.origins.nodes.push(Node {
            value,
            kind,
            sources: SmallVec::new(),
            visible: visible as u32,
            root: number,
            group: number,
            kinds: Kinds::default(),
            is_shared: false,
        });
        self.origins.numbers[value] = number + 1;
    }

    fn add_flows(&mut self, sources: &[Value], targets: &[Value]) {
        let pairs = sources.iter().copied().zip(targets.iter().copied());
        self.origins.flows.extend(pairs.filter(|(source, _)| source.ty(self.ir).is_buffer_like()));
    }

    /// The arguments of the entry block are of `entry_kind`, and see the buffers below `outer`.
    fn add_region(&mut self, region: Region, entry_kind: Kind, outer: Buffer) {
        let ir = self.ir;
        let start = self.origins.nodes.len();
        for block in reachable_blocks(ir, region) {
            let kind = if block.is_entry(ir) { entry_kind } else { Kind::Forwarded };
            let visible = if block.is_entry(ir) { outer } else { self.origins.nodes.len() };
            for &argument in block.arguments(ir).iter().filter(|value| value.ty(ir).is_buffer_like()) {
                self.add(argument, kind, visible);
            }
            for op in block.ops(ir) {
                self.add_op(op);
            }
        }
        if !region.is_empty(ir) && region.only_block(ir).is_none() {
            self.origins.ranges.insert(region, start..self.origins.nodes.len());
        }
    }

    fn add_op(&mut self, op: Op) {
        let ir = self.ir;
        let start = self.origins.nodes.len();
        for &region in inner_regions(ir, op) {
            with_stack(|| self.add_region(region, Kind::Forwarded, start));
        }
        let flow = op.model::<dyn RegionFlow>(ir);
        for edge in flow.map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            self.add_flows(edge.operands.values(ir), &edge.inputs);
        }
        if let Some(branch) = op.model::<dyn Branch>(ir) {
            for (operands, successor) in branch.successor_operands(ir, op).iter().zip(op.successors(ir)) {
                self.add_flows(operands.values(ir), successor.arguments(ir));
            }
        }
        let mut facts = None;
        for &result in op.results(ir).iter().filter(|value| value.ty(ir).is_buffer_like()) {
            let kind = match flow {
                Some(_) => Kind::Forwarded,
                None => self.kind_of(op, result, facts.get_or_insert_with(|| Facts::of(ir, op)).source(result)),
            };
            self.add(result, kind, start);
        }
    }

    fn kind_of(&mut self, op: Op, result: Value, source: Source) -> Kind {
        let flows = &mut self.origins.flows;
        if op.model::<dyn Deallocation>(self.ir).is_some_and(|model| model.ownership(self.ir, op).is_some()) {
            flows.extend(op.operands(self.ir).iter().map(|&operand| (operand, result)));
            return Kind::FlaggedCall;
        }
        match source {
            Source::View(viewed) => {
                flows.push((viewed, result));
                Kind::Forwarded
            }
            Source::Choice(choices) => {
                flows.extend(choices.map(|choice| (choice, result)));
                Kind::Forwarded
            }
            Source::Call if (self.is_flagged)(op) => {
                flows.extend(op.operands(self.ir).iter().map(|&operand| (operand, result)));
                Kind::FlaggedCall
            }
            Source::Call => Kind::Call,
            Source::Heap if op.attr(self.ir, MANUAL_DEALLOCATION).is_none() => Kind::Heap,
            Source::Heap | Source::Stack => Kind::Unmanaged,
            Source::Outside => Kind::External,
            Source::Unknown => Kind::Unknown,
        }
    }
}

/// The blocks of `region` that can run, each after its dominators.
pub fn reachable_blocks(ir: &Ir, region: Region) -> SmallVec<[Block; 2]> {
    match region.entry(ir) {
        Some(entry) if !entry.successors(ir).is_empty() => Cfg::new(ir, region).order().into(),
        entry => entry.into_iter().collect(),
    }
}
