//! Who calls whom.
//!
//! The nodes are *units*: the roots of a pass, and the functions and other isolated ops under them. An edge is a
//! call by name. An indirect call has no edge, since it may reach any function whose address is taken and any
//! outside the module: whoever meets [one](Op::may_call_indirectly) must assume the worst of its callee.
//!
//! **Cost:** one walk to build, and linear to order.

use std::collections::VecDeque;

use hashbrown::HashSet;
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

use crate::decl::Trait;
use crate::interfaces::Function;
use crate::{Attr, Ir, Op, Symbols, Table};

/// The calls of a module, as they were when this was built.
#[derive(Debug, Default)]
pub struct CallGraph {
    /// Each edge carries its call.
    graph: DiGraph<Op, Op>,
    numbers: Table<Op, Option<u32>>,
    callees: Table<Op, Option<Op>>,
    address_taken: HashSet<Op>,
    calling_indirectly: HashSet<Op>,
}

/// Units that can all reach each other through calls; mostly just one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cycle {
    /// The units, in the order of their numbers.
    pub units: SmallVec<[Op; 2]>,
    /// Whether a unit can reach itself.
    pub is_recursive: bool,
    /// The length of the longest chain of other cycles that it calls. Cycles of one height do not call each other.
    pub height: u32,
}

impl CallGraph {
    /// The graph of the whole module.
    pub fn new(ir: &Ir, symbols: &Symbols) -> Self {
        Self::under(ir, &[ir.root()], symbols, |_| true)
    }

    /// The graph of `roots` and the units under them, without those that fail `enters` and all inside these.
    pub fn under(ir: &Ir, roots: &[Op], symbols: &Symbols, enters: impl Fn(Op) -> bool) -> Self {
        let mut this = CallGraph::default();
        let mut calls = Vec::new();
        let mut pending: VecDeque<Op> = roots.iter().copied().collect();
        while let Some(unit) = pending.pop_front() {
            let caller = this.graph.add_node(unit);
            this.numbers[unit] = Some(caller.index() as u32);
            let mut walk = unit.walk(ir);
            while let Some(op) = walk.next() {
                if op != unit && (op.has(ir, Trait::Isolated) || op.has(ir, Trait::Function)) {
                    walk.skip_regions();
                    if enters(op) {
                        pending.push_back(op);
                    }
                } else if op.has(ir, Trait::Call) {
                    calls.extend(Function::called_by(ir, op, symbols).map(|callee| (caller, op, callee.0)));
                } else if !op.kind(ir).is_registered() || op.result_types(ir).any(|ty| ty.signature().is_some()) {
                    this.add_references(ir, op, symbols);
                }
                if op.operands(ir).first().is_some_and(|first| first.ty(ir).signature().is_some())
                    && op.may_call_indirectly(ir)
                {
                    this.calling_indirectly.insert(unit);
                }
            }
        }
        for (caller, call, callee) in calls {
            this.callees[call] = Some(callee);
            if let Some(callee) = this.node(callee) {
                this.graph.add_edge(caller, callee, call);
            }
        }
        this
    }

    /// Notes the functions that `op` names. It makes a function value, or nothing says what it does with them.
    fn add_references(&mut self, ir: &Ir, op: Op, symbols: &Symbols) {
        let mut attrs: SmallVec<[Attr; 4]> = op.attrs(ir).entries().iter().map(|&(_, attr)| attr).collect();
        while let Some(attr) = attrs.pop() {
            attrs.extend(attr.as_array().unwrap_or_default().iter().copied());
            // The properties of an op that is not declared are one dictionary.
            attrs.extend(attr.as_dict().iter().flat_map(|dict| dict.entries()).map(|&(_, value)| value));
            self.address_taken.extend(symbols.resolve(ir, op, attr).filter(|it| it.has(ir, Trait::Function)));
        }
    }

    fn node(&self, unit: Op) -> Option<NodeIndex> {
        self.numbers[unit].map(NodeIndex::from)
    }

    /// The units, by their numbers: outer ones first, and else in the order of the text.
    pub fn units(&self) -> impl ExactSizeIterator<Item = Op> {
        self.graph.raw_nodes().iter().map(|node| node.weight)
    }

    /// The place of `unit` among the [units](Self::units), for side tables.
    pub fn number(&self, unit: Op) -> Option<usize> {
        self.node(unit).map(NodeIndex::index)
    }

    /// The function that `call` calls by name. It may have no body, or be no unit of this graph.
    #[inline]
    pub fn callee(&self, call: Op) -> Option<Function> {
        self.callees[call].map(Function)
    }

    /// The calls by name to `unit`, the last one first.
    pub fn calls_to(&self, unit: Op) -> impl Iterator<Item = Op> {
        let edges = self.node(unit).into_iter().flat_map(|node| self.graph.edges_directed(node, Incoming));
        edges.map(|edge| *edge.weight())
    }

    /// The unit around each of the calls to `unit`.
    pub fn callers(&self, unit: Op) -> impl Iterator<Item = Op> {
        let nodes = self.node(unit).into_iter().flat_map(|node| self.graph.neighbors_directed(node, Incoming));
        nodes.map(|node| self.graph[node])
    }

    /// The unit that each call in `unit` calls.
    pub fn callees(&self, unit: Op) -> impl Iterator<Item = Op> {
        self.node(unit).into_iter().flat_map(|node| self.graph.neighbors(node)).map(|node| self.graph[node])
    }

    /// Whether something other than a call names `function`, so that not all its callers are in sight.
    pub fn is_address_taken(&self, function: Function) -> bool {
        self.address_taken.contains(&function.0)
    }

    /// Whether `unit` itself holds a call through its first operand.
    pub fn calls_indirectly(&self, unit: Op) -> bool {
        self.calling_indirectly.contains(&unit)
    }

    /// Every cycle, after those that it calls.
    pub fn cycles(&self) -> Vec<Cycle> {
        // For each unit of a finished cycle, one more than that cycle's height.
        let mut above = vec![0; self.graph.node_count()];
        let mut cycles = Vec::new();
        // Tarjan's order would do as well, but petgraph's implementation of it recurses.
        for mut nodes in petgraph::algo::kosaraju_scc(&self.graph) {
            nodes.sort_unstable();
            let callees = || nodes.iter().flat_map(|&node| self.graph.neighbors(node));
            let height = callees().map(|callee| above[callee.index()]).max().unwrap_or(0);
            let is_recursive = callees().any(|callee| callee == nodes[0]);
            for node in &nodes {
                above[node.index()] = height + 1;
            }
            let units = nodes.iter().map(|&node| self.graph[node]).collect();
            cycles.push(Cycle { units, is_recursive, height });
        }
        cycles
    }
}
