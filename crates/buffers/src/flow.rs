//! Which values may name the memory of which, and what becomes of each allocation.
//!
//! An edge runs from a value to each one that may be it or a view of it. What happens to a value is summed up against
//! the edges, one strongly connected component at a time.

use hashbrown::HashSet;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Allocator, Branch, Function, RegionFlow};
use tenbuf_ir::{Ir, Op, Table, Use, Uses, Value};

use crate::calls::{Callee, Passed};
use crate::facts::may_name_memory;
use crate::{Calls, Facts, Handling, Position, Source, Span, Timeline};

/// What happens to a value and to all that may name its memory afterwards.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Where they are defined. What an op passes into its regions counts as defined at the op.
    pub named: Span,
    /// Where they are used, other than only to be freed.
    pub used: Span,
    /// Where they are freed.
    pub freed: Span,
    /// The function returns one.
    pub returned: bool,
    /// One is stored, has its address taken or changes its owner, so not all that happens to it is in sight.
    pub kept: bool,
    /// One goes to code that is not in sight. That is trusted neither to keep nor to free it.
    pub lent: bool,
    /// A branch passes one to a block.
    pub branches: bool,
}

impl Reach {
    fn add(&mut self, other: &Reach) {
        self.named = self.named.hull(other.named);
        self.used = self.used.hull(other.used);
        self.freed = self.freed.hull(other.freed);
        self.returned |= other.returned;
        self.kept |= other.kept;
        self.lent |= other.lent;
        self.branches |= other.branches;
    }
}

/// Where the memory of an [`Allocation`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The heap.
    Heap,
    /// The stack.
    Stack,
    /// A callee allocates it and hands it over. All results of the call count as one allocation.
    Callee,
}

/// New memory.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// The op that allocates it.
    pub op: Op,
    /// The result that names it; for a call, the first.
    pub value: Value,
    /// Where it comes from.
    pub storage: Storage,
    /// What becomes of it.
    pub reach: Reach,
    /// An index into [`Lifetimes::groups`](crate::Lifetimes::groups).
    pub group: usize,
}

impl Allocation {
    /// Whether the op does nothing but allocate its one result, so that it can go wherever its operands exist.
    pub fn is_plain(&self, ir: &Ir) -> bool {
        let op = self.op;
        self.storage != Storage::Callee
            && op.results(ir).len() == 1
            && op.regions(ir).is_empty()
            && !op.operand_types(ir).any(may_name_memory)
            && op.effects(ir).is_some_and(|effects| effects.len() == 1)
            && op.model::<dyn Allocator>(ir).is_none_or(|allocator| allocator.may_hoist(ir, op))
    }
}

/// Allocations that may reach the same ops that free, as the two that a loop swaps do.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Indices into [`Lifetimes::allocations`](crate::Lifetimes::allocations).
    pub members: SmallVec<[usize; 1]>,
    /// The ops that do nothing but free one of them.
    pub frees: SmallVec<[Op; 1]>,
    /// Whether those may also free memory from elsewhere.
    pub is_open: bool,
}

#[derive(Clone, Copy, Default)]
struct Node {
    reach: Reach,
    /// Whether it may name memory that is no allocation of this function, other than through its sources.
    is_foreign: bool,
    /// None for a node between the operands and the results of an op.
    value: Option<Value>,
}

/// The values of one function.
#[derive(Default)]
pub(crate) struct Graph {
    graph: DiGraph<Node, ()>,
    nodes: Table<Value, Option<NodeIndex>>,
    values: Vec<Value>,
    /// The operands, and the block arguments and results, that the edges of a [`RegionFlow`] or a [`Branch`] explain.
    forwarded: HashSet<Use>,
    received: HashSet<Value>,
    origins: Vec<(NodeIndex, Value, Storage)>,
    frees: Vec<(NodeIndex, Op)>,
}

fn buffers(ir: &Ir, values: &[Value]) -> SmallVec<[Value; 4]> {
    values.iter().copied().filter(|value| may_name_memory(value.ty(ir))).collect()
}

impl Graph {
    pub fn trace(
        &mut self,
        ir: &Ir,
        function: Function,
        timeline: &Timeline,
        calls: &Calls,
    ) -> (Vec<Allocation>, Vec<Group>) {
        self.values.drain(..).for_each(|value| self.nodes[value] = None);
        self.graph.clear();
        // Clearing a table costs its capacity, which one large function would make every later one pay.
        self.forwarded = HashSet::new();
        self.received = HashSet::new();
        self.origins.clear();
        self.frees.clear();
        for argument in buffers(ir, function.body(ir).arguments(ir)) {
            self.get(argument).is_foreign = true;
        }
        for &op in timeline.ops() {
            self.add_control_flow(ir, op, timeline);
            self.add_op(ir, op, timeline, calls);
        }
        self.propagate();
        self.group(ir)
    }

    /// What the function that was traced last does with the buffers of its callers.
    pub fn summarize(&self, ir: &Ir, function: Function) -> Callee {
        let passed = |&argument: &Value| {
            let reach = self.reach(argument);
            Passed { returned: reach.returned, kept: reach.kept || !reach.freed.is_empty(), lent: reach.lent }
        };
        let is_shared = |node: &Node| node.reach.returned && (node.is_foreign || node.reach.kept);
        Callee {
            arguments: function.body(ir).arguments(ir).iter().map(passed).collect(),
            returns_own: !self.graph.node_weights().any(is_shared),
        }
    }

    /// What happens to `value`, of the function that was traced last.
    pub fn reach(&self, value: Value) -> Reach {
        self.nodes[value].map(|node| self.graph[node].reach).unwrap_or_default()
    }

    /// The values that may name the memory of `value`, without those from which it gets to none that is defined by `position`.
    pub fn names_by(&self, value: Value, position: Position) -> Vec<Value> {
        let mut pending: Vec<NodeIndex> = self.nodes[value].into_iter().collect();
        let mut seen: HashSet<NodeIndex> = pending.iter().copied().collect();
        let mut names = Vec::new();
        while let Some(node) = pending.pop() {
            names.extend(self.graph[node].value);
            let leads_back = |&target: &NodeIndex| self.graph[target].reach.named.first <= position;
            pending.extend(self.graph.neighbors(node).filter(leads_back).filter(|&target| seen.insert(target)));
        }
        names
    }

    fn node(&mut self, value: Value) -> NodeIndex {
        *self.nodes[value].get_or_insert_with(|| {
            self.values.push(value);
            self.graph.add_node(Node { value: Some(value), ..Node::default() })
        })
    }

    fn get(&mut self, value: Value) -> &mut Node {
        let node = self.node(value);
        &mut self.graph[node]
    }

    fn link(&mut self, source: NodeIndex, target: Value, at: Span) {
        let target = self.node(target);
        self.graph.add_edge(source, target, ());
        self.graph[target].reach.add(&Reach { named: at, ..Reach::default() });
    }

    fn forward(&mut self, ir: &Ir, operands: Uses, inputs: &[Value], at: Span) {
        for (slot, &input) in operands.zip(inputs).filter(|(_, input)| may_name_memory(input.ty(ir))) {
            let source = self.node(slot.get(ir));
            self.link(source, input, at);
            self.forwarded.insert(slot);
            self.received.insert(input);
        }
    }

    fn add_control_flow(&mut self, ir: &Ir, op: Op, timeline: &Timeline) {
        for edge in op.model::<dyn RegionFlow>(ir).map(|flow| flow.edges(ir, op)).unwrap_or_default() {
            self.forward(ir, edge.operands, &edge.inputs, Span::at(timeline.span(op).first));
        }
        let passed = op.model::<dyn Branch>(ir).map(|branch| branch.successor_operands(ir, op)).unwrap_or_default();
        for (index, &block) in op.successors(ir).iter().enumerate() {
            let at = Span::at(timeline.node(block).span.first);
            self.forward(ir, passed.get(index).cloned().unwrap_or_default(), block.arguments(ir), at);
            for argument in buffers(ir, block.arguments(ir)) {
                let node = self.get(argument);
                node.reach.branches = true;
                // A branch that does not say what it passes may pass anything.
                node.is_foreign |= passed.is_empty();
            }
        }
    }

    /// Records what `op` does to its operands, and where the values that it makes come from.
    fn add_op(&mut self, ir: &Ir, op: Op, timeline: &Timeline, calls: &Calls) {
        let mut made = buffers(ir, op.results(ir));
        made.extend(crate::inner_regions(ir, op).iter().flat_map(|region| buffers(ir, region.arguments(ir))));
        made.retain(|value| !self.received.contains(value));
        if made.is_empty() && !op.operand_types(ir).any(may_name_memory) {
            return;
        }
        let facts = Facts::of(ir, op);
        let callee = calls.callee(op);
        let sources = self.add_uses(ir, op, &facts, callee, timeline);
        let at = Span::at(timeline.span(op).first);
        let is_reachable = timeline.block_at(at.first).is_reachable;
        let mut hub = None;
        for value in made {
            match facts.source(value) {
                Source::Heap if is_reachable => self.add_origin(value, Storage::Heap, at),
                Source::Stack if is_reachable => self.add_origin(value, Storage::Stack, at),
                Source::View(source) => {
                    let source = self.node(source);
                    self.link(source, value, at);
                }
                _ => {
                    let hub = *hub.get_or_insert_with(|| {
                        let is_new = is_reachable && callee.is_some_and(|callee| callee.returns_own);
                        let only_picks = !sources.is_empty() && only_picks(ir, op, &facts);
                        let hub = self.add_hub(&sources, !is_new && !only_picks);
                        self.origins.extend(is_new.then_some((hub, value, Storage::Callee)));
                        hub
                    });
                    self.link(hub, value, at);
                }
            }
        }
    }

    fn add_origin(&mut self, value: Value, storage: Storage, at: Span) {
        let node = self.node(value);
        self.graph[node].reach.named = at;
        self.origins.push((node, value, storage));
    }

    /// A node between the operands of an op and its results, which keeps the edges linear in their number.
    fn add_hub(&mut self, sources: &[NodeIndex], is_foreign: bool) -> NodeIndex {
        let hub = self.graph.add_node(Node { is_foreign, ..Node::default() });
        self.graph.extend_with_edges(sources.iter().map(|&source| (source, hub)));
        hub
    }

    /// Records what `op` does to its operands, and returns those that its results may name.
    fn add_uses(
        &mut self,
        ir: &Ir,
        op: Op,
        facts: &Facts,
        callee: Option<&Callee>,
        timeline: &Timeline,
    ) -> SmallVec<[NodeIndex; 4]> {
        let at = timeline.span(op);
        let is_deferred = timeline.block_at(at.first).is_deferred;
        let returns = op.has(ir, Trait::ReturnLike) && op.parent(ir).is_some_and(|it| it.has(ir, Trait::Function));
        // Where a terminator's operands go is known only from the edges of its flow.
        let passes_on = op.has(ir, Trait::Terminator) || !op.successors(ir).is_empty();
        let mut sources = SmallVec::new();
        for slot in op.slots(ir).filter(|slot| may_name_memory(slot.get(ir).ty(ir))) {
            let node = self.node(slot.get(ir));
            let handling = facts.handling(slot.get(ir));
            let mut reach = Reach { used: at, kept: is_deferred, ..Reach::default() };
            if handling == Handling::Frees {
                reach.freed = at;
                if facts.only_frees() {
                    reach.used = Span::default();
                    self.frees.push((node, op));
                } else {
                    // Such a free can be neither moved nor removed.
                    reach.kept = true;
                }
            } else if returns {
                reach.returned = true;
            } else if let Some(passed) = callee.and_then(|callee| callee.arguments.get(slot.position(ir))) {
                reach.kept |= passed.kept;
                reach.lent = passed.lent;
                sources.extend(passed.returned.then_some(node));
            } else if !self.forwarded.contains(&slot) {
                let may_be_stored = handling == Handling::Lends && facts.has_other_container(slot.get(ir));
                reach.kept |= passes_on || may_be_stored || matches!(handling, Handling::StoresIn(_) | Handling::Hides);
                reach.lent = handling == Handling::Lends;
                sources.push(node);
            }
            self.graph[node].reach.add(&reach);
        }
        sources
    }

    /// Adds to the reach of each value that of all that it flows to. Components come after those that they flow to.
    fn propagate(&mut self) {
        for component in petgraph::algo::kosaraju_scc(&self.graph) {
            let mut reach = Reach::default();
            for &node in &component {
                reach.add(&self.graph[node].reach);
                for target in self.graph.neighbors(node) {
                    reach.add(&self.graph[target].reach);
                }
            }
            for node in component {
                self.graph[node].reach = reach;
            }
        }
    }

    /// The allocations, and their groups: two are in one group if edges that lead on to frees connect them.
    fn group(&self, ir: &Ir) -> (Vec<Allocation>, Vec<Group>) {
        let mut sets = UnionFind::<usize>::new(self.graph.node_count());
        for edge in self.graph.raw_edges().iter().filter(|edge| !self.graph[edge.target()].reach.freed.is_empty()) {
            sets.union(edge.source().index(), edge.target().index());
        }
        let sets = sets.into_labeling();
        let mut group_of_set = vec![None; sets.len()];
        let mut groups = Vec::new();
        let mut allocations = Vec::new();
        for &(node, value, storage) in &self.origins {
            let group = *group_of_set[sets[node.index()]].get_or_insert_with(|| {
                groups.push(Group::default());
                groups.len() - 1
            });
            groups[group].members.push(allocations.len());
            allocations.push(Allocation { op: value.owner(ir), value, storage, reach: self.graph[node].reach, group });
        }
        for (node, &set) in self.graph.node_weights().zip(&sets) {
            if let Some(group) = group_of_set[set] {
                groups[group].is_open |= node.is_foreign;
            }
        }
        for &(node, free) in &self.frees {
            if let Some(group) = group_of_set[sets[node.index()]] {
                groups[group].frees.push(free);
            }
        }
        (allocations, groups)
    }
}

/// Whether the buffers that `op` gives can only be those among its operands: it has no effect and no region, and takes
/// nothing else that could name memory.
fn only_picks(ir: &Ir, op: Op, facts: &Facts) -> bool {
    facts.is_pure()
        && op.regions(ir).is_empty()
        && op.operand_types(ir).all(|ty| ty.is_buffer_like() || !may_name_memory(ty))
}
