//! Where each buffer of a function comes from.
//!
//! Every buffer has one *root*: the earliest value that surely names the same allocation and dominates it. A view has
//! the root of its source, and so has the result of a loop or branch that only ever passes one buffer on. Roots that
//! may name the same allocation of this function share a *group*.
//!
//! **Invariant:** nodes are numbered in the order of definition, blocks in reverse post-order, and the results of an op
//! after everything inside it. Values in unreachable blocks, and those made later, have no node.
//!
//! **Cost:** linear. No value keeps a set of origins, which a chain of branches would make quadratic.

use std::ops::Range;

use hashbrown::HashMap;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Branch, Deallocation, EffectKind, Function, RegionFlow};
use tenbuf_ir::{Block, Cfg, Ir, Op, Region, Table, Value, with_stack};

/// The number of a buffer within its function.
pub(super) type Node = usize;

/// How often roots are guessed across back edges before every loop-carried buffer becomes its own root.
const MAX_GUESSES: usize = 8;

/// What defines a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It is one of its sources, or a view of one.
    Forwarded,
    /// New heap memory that is ours to free.
    Heap,
    /// New memory that is not: it is on the stack, or the program frees it.
    Unmanaged,
    /// An argument of the function.
    Argument,
    /// The result of a call, which the caller owns.
    Call,
    /// The result of a call that says at run time whether the caller owns it. If not, it may be one of its sources.
    FlaggedCall,
    /// Memory from outside the function, such as a global.
    External,
    /// Any buffer at all, such as one loaded from memory.
    Unknown,
}

/// A set of [`Kind`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Kinds(u8);

impl Kinds {
    /// What the function may have to free.
    pub const OWNED: Self = Self::of(&[Kind::Heap, Kind::Call, Kind::FlaggedCall, Kind::Unknown]);
    /// What it surely has to.
    pub const SURELY_OWNED: Self = Self::of(&[Kind::Heap, Kind::Call]);
    /// What is known to be allocated within it.
    pub const LOCAL: Self = Self::of(&[Kind::Heap, Kind::Unmanaged]);

    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Kinds(0),
            [Kind::Forwarded, rest @ ..] => Self::of(rest),
            [first, rest @ ..] => Kinds(1 << *first as u8 | Self::of(rest).0),
        }
    }

    pub fn has(self, kind: Kind) -> bool {
        self.meets(Self::of(&[kind]))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

struct Buffer {
    value: Value,
    kind: Kind,
    sources: SmallVec<[u32; 2]>,
    /// Only nodes below this are in scope wherever the buffer is.
    visible: u32,
    root: u32,
    group: u32,
    kinds: Kinds,
    /// Whether another root may be the same allocation, if this is the buffer that names its group.
    is_shared: bool,
}

/// The origins of the buffers of one function. One of these serves all functions in turn.
#[derive(Default)]
pub(super) struct Origins {
    /// One more than the node.
    numbers: Table<Value, u32>,
    buffers: Vec<Buffer>,
    /// `(source, target)`, until every node is numbered.
    flows: Vec<(Value, Value)>,
    /// The nodes inside each region of several blocks.
    spans: HashMap<Region, Range<Node>>,
}

impl Origins {
    /// Finds the roots of `function`. `is_flagged` says which calls return ownership flags.
    pub fn trace(&mut self, ir: &Ir, function: Function, is_flagged: &dyn Fn(Op) -> bool) {
        for buffer in self.buffers.drain(..) {
            self.numbers[buffer.value] = 0;
        }
        self.spans.clear();
        self.add_region(ir, function.body(ir), Kind::Argument, 0, is_flagged);
        for (source, target) in std::mem::take(&mut self.flows) {
            if let (Some(source), Some(target)) = (self.node(source), self.node(target)) {
                self.buffers[target].sources.push(source as u32);
            }
        }
        for buffer in self.buffers.iter_mut().filter(|it| it.kind == Kind::Forwarded && it.sources.is_empty()) {
            buffer.kind = Kind::Unknown;
        }
        self.find_roots();
    }

    /// Records that the program itself frees the allocation `node`. Call it before [`Origins::classify`].
    pub fn disown(&mut self, node: Node) {
        let kind = &mut self.buffers[node].kind;
        *kind = if matches!(kind, Kind::Heap | Kind::Unmanaged) { Kind::Unmanaged } else { Kind::External };
    }

    /// Finds the kinds and the groups.
    pub fn classify(&mut self, ir: &Ir) {
        let mut targets = vec![SmallVec::<[u32; 4]>::new(); self.buffers.len()];
        for (node, buffer) in self.buffers.iter_mut().enumerate() {
            buffer.kinds = Kinds::of(&[buffer.kind]);
            buffer.sources.iter().for_each(|&source| targets[source as usize].push(node as u32));
        }
        let mut pending: Vec<Node> = (0..self.buffers.len()).rev().collect();
        while let Some(node) = pending.pop() {
            let kinds = self.kinds(node);
            for &target in &targets[node] {
                let known = &mut self.buffers[target as usize].kinds;
                if !kinds.within(*known) {
                    known.0 |= kinds.0;
                    pending.push(target as usize);
                }
            }
        }
        let outside = Kinds::of(&[Kind::Argument, Kind::External]);
        let (mut groups, mut last_call) = (UnionFind::<u32>::new(self.buffers.len()), None);
        for (node, buffer) in (0..).zip(&self.buffers) {
            for &source in buffer.sources.iter().filter(|&&source| !self.kinds(source as usize).within(outside)) {
                groups.union(node, source);
            }
            if matches!(buffer.kind, Kind::Call | Kind::FlaggedCall) {
                let call = buffer.value.defining_op(ir);
                if let Some((_, sibling)) = last_call.replace((call, node)).filter(|&(last, _)| last == call) {
                    groups.union(node, sibling);
                }
            }
        }
        for (buffer, group) in self.buffers.iter_mut().zip(groups.into_labeling()) {
            buffer.group = group;
        }
        let has_unknown = self.buffers.iter().any(|buffer| buffer.kind == Kind::Unknown);
        for node in 0..self.buffers.len() {
            let group = self.group(node);
            self.buffers[group].is_shared |= has_unknown || self.root(node) != self.root(group);
        }
    }

    pub fn node(&self, value: Value) -> Option<Node> {
        (self.numbers[value] as usize).checked_sub(1)
    }

    pub fn root_of(&self, value: Value) -> Option<Node> {
        self.node(value).map(|node| self.root(node))
    }

    pub fn root(&self, node: Node) -> Node {
        self.buffers[node].root as usize
    }

    pub fn value(&self, node: Node) -> Value {
        self.buffers[node].value
    }

    pub fn kind(&self, node: Node) -> Kind {
        self.buffers[node].kind
    }

    /// The kinds of everything that may flow into `node`.
    pub fn kinds(&self, node: Node) -> Kinds {
        self.buffers[node].kinds
    }

    pub fn group(&self, node: Node) -> Node {
        self.buffers[node].group as usize
    }

    /// Whether no other root may be the same allocation.
    pub fn is_alone(&self, node: Node) -> bool {
        !self.buffers[self.group(node)].is_shared
    }

    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        self.buffers[node].sources.iter().map(|&source| source as usize)
    }

    /// The nodes inside `region`, which has several blocks.
    pub fn span(&self, region: Region) -> Range<Node> {
        self.spans[&region].clone()
    }

    fn add(&mut self, value: Value, kind: Kind, visible: Node) {
        let node = self.buffers.len() as u32;
        let (sources, kinds) = Default::default();
        self.buffers.push(Buffer {
            value,
            kind,
            sources,
            visible: visible as u32,
            root: node,
            group: node,
            kinds,
            is_shared: false,
        });
        self.numbers[value] = node + 1;
    }

    fn add_flows(&mut self, ir: &Ir, sources: &[Value], targets: &[Value]) {
        let pairs = sources.iter().copied().zip(targets.iter().copied());
        self.flows.extend(pairs.filter(|(source, _)| source.ty(ir).is_memref()));
    }

    fn add_region(&mut self, ir: &Ir, region: Region, entry: Kind, outer: Node, is_flagged: &dyn Fn(Op) -> bool) {
        let start = self.buffers.len();
        for block in reachable_blocks(ir, region) {
            let (kind, visible) =
                if block.is_entry(ir) { (entry, outer) } else { (Kind::Forwarded, self.buffers.len()) };
            for &argument in block.arguments(ir).iter().filter(|value| value.ty(ir).is_memref()) {
                self.add(argument, kind, visible);
            }
            block.ops(ir).for_each(|op| self.add_op(ir, op, is_flagged));
        }
        if !region.is_empty(ir) && region.only_block(ir).is_none() {
            self.spans.insert(region, start..self.buffers.len());
        }
    }

    fn add_op(&mut self, ir: &Ir, op: Op, is_flagged: &dyn Fn(Op) -> bool) {
        let start = self.buffers.len();
        let flow = op.model::<dyn RegionFlow>(ir);
        for &region in inner_regions(ir, op) {
            with_stack(|| self.add_region(ir, region, Kind::Forwarded, start, is_flagged));
        }
        for edge in flow.map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            self.add_flows(ir, edge.operands.values(ir), &edge.inputs);
        }
        if let Some(branch) = op.model::<dyn Branch>(ir) {
            for (operands, successor) in branch.successor_operands(ir, op).iter().zip(op.successors(ir)) {
                self.add_flows(ir, operands.values(ir), successor.arguments(ir));
            }
        }
        for &result in op.results(ir).iter().filter(|value| value.ty(ir).is_memref()) {
            let kind = if flow.is_some() { Kind::Forwarded } else { self.result_kind(ir, op, result, is_flagged) };
            self.add(result, kind, start);
        }
    }

    fn result_kind(&mut self, ir: &Ir, op: Op, result: Value, is_flagged: &dyn Fn(Op) -> bool) -> Kind {
        if let Some(source) = op.view_source(ir).filter(|_| result.position(ir) == 0) {
            self.flows.push((source, result));
            return Kind::Forwarded;
        }
        if let Some([_, first, second]) = op.model::<dyn Deallocation>(ir).and_then(|model| model.choice(ir, op)) {
            self.flows.extend([(first, result), (second, result)]);
            return Kind::Forwarded;
        }
        if is_call(ir, op) {
            if !is_flagged(op) {
                return Kind::Call;
            }
            self.flows.extend(op.operands(ir).iter().map(|&operand| (operand, result)));
            return Kind::FlaggedCall;
        }
        let effects = op.effects(ir).unwrap_or_default();
        let does = |kind| effects.iter().any(|effect| effect.kind == kind && effect.on == Some(result));
        if does(EffectKind::Allocate) {
            if super::existing::is_manual(ir, op) { Kind::Unmanaged } else { Kind::Heap }
        } else if does(EffectKind::AllocateOnStack) {
            Kind::Unmanaged
        } else if op.operands(ir).is_empty() && op.regions(ir).is_empty() {
            Kind::External
        } else {
            Kind::Unknown
        }
    }

    /// Guesses that every back edge brings the buffer that was there already, and takes back the guesses that fail.
    fn find_roots(&mut self) {
        let mut merges: Vec<bool> = self.buffers.iter().map(|buffer| buffer.kind != Kind::Forwarded).collect();
        for round in 0.. {
            for (node, &merge) in merges.iter().enumerate() {
                let mut roots = self.sources(node).filter(|&source| source < node).map(|source| self.root(source));
                let first = roots.next().filter(|&first| !merge && first < self.buffers[node].visible as usize);
                let root = first.filter(|&first| roots.all(|root| root == first)).unwrap_or(node);
                drop(roots);
                self.buffers[node].root = root as u32;
            }
            let mut failed = false;
            for (node, merge) in merges.iter_mut().enumerate().filter(|&(node, _)| self.root(node) != node) {
                let differs = |source| round >= MAX_GUESSES || self.root(source) != self.root(node);
                *merge = self.sources(node).filter(|&source| source >= node).any(differs);
                failed |= *merge;
            }
            if !failed {
                return;
            }
        }
    }
}

/// Whether `op` calls a function, by name or through its first operand.
pub(super) fn is_call(ir: &Ir, op: Op) -> bool {
    let callee = || op.operands(ir).first().and_then(|first| first.ty(ir).signature());
    op.has(ir, Trait::Call) || callee().is_some() && op.effects(ir).is_none() && op.kind(ir).is_registered()
}

/// The regions of `op` that are part of the function around it.
pub(super) fn inner_regions(ir: &Ir, op: Op) -> &[Region] {
    if op.has(ir, Trait::Function) || op.has(ir, Trait::SymbolTable) { &[] } else { op.regions(ir) }
}

/// The blocks of `region` that can run, each after its dominators.
pub(super) fn reachable_blocks(ir: &Ir, region: Region) -> SmallVec<[Block; 2]> {
    match region.entry(ir) {
        Some(entry) if !entry.successors(ir).is_empty() => Cfg::new(ir, region).order().into(),
        entry => entry.into_iter().collect(),
    }
}
