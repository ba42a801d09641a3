//! Who calls whom among the isolated ops of a module, and the summary of each function once it is known.

use std::collections::VecDeque;
use std::sync::OnceLock;

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use tenbuf_ir::bufferize::Summary;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Ir, Op, Symbols, Table};

pub(super) struct CallGraph {
    graph: DiGraph<Op, ()>,
    /// The node of each unit, and for each call that of its callee.
    nodes: Table<Op, Option<u32>>,
    summaries: Vec<OnceLock<Summary>>,
}

/// Units that can all reach each other, in the order of the text; mostly just one.
pub(super) struct Cycle {
    pub(super) units: smallvec::SmallVec<[Op; 2]>,
    pub(super) is_recursive: bool,
    /// The length of the longest chain of other cycles that it calls.
    pub(super) height: u32,
}

impl CallGraph {
    /// The roots and the isolated ops under them are the units.
    /// As upstream does, a run that changes signatures leaves nested modules to runs of their own.
    pub(super) fn new(ir: &Ir, roots: &[Op], symbols: &Symbols, skips_modules: bool) -> Self {
        let (mut graph, mut nodes, mut calls) = (DiGraph::new(), Table::default(), Vec::new());
        let mut pending: VecDeque<Op> = roots.iter().copied().collect();
        while let Some(unit) = pending.pop_front() {
            let (node, mut walk) = (graph.add_node(unit), unit.walk(ir));
            nodes[unit] = Some(node.index() as u32);
            while let Some(op) = walk.next() {
                if op != unit && op.has(ir, Trait::Isolated) {
                    pending.extend((!(skips_modules && op.has(ir, Trait::SymbolTable))).then_some(op));
                    walk.skip_regions();
                } else if op.has(ir, Trait::Call) {
                    calls.extend(Function::called_by(ir, op, symbols).map(|callee| (node, op, callee.0)));
                }
            }
        }
        for (caller, call, callee) in calls {
            nodes[call] = nodes[callee];
            nodes[call].into_iter().for_each(|callee| _ = graph.add_edge(caller, callee.into(), ()));
        }
        CallGraph { summaries: vec![OnceLock::new(); graph.node_count()], graph, nodes }
    }

    fn node(&self, op: Op) -> Option<NodeIndex> {
        self.nodes[op].map(NodeIndex::from)
    }

    /// Every cycle, after those that it calls.
    pub(super) fn cycles(&self) -> Vec<Cycle> {
        let (graph, mut heights) = (&self.graph, vec![0; self.graph.node_count()]);
        let cycle = |mut nodes: Vec<NodeIndex>| {
            nodes.sort_unstable();
            let callees = || nodes.iter().flat_map(|&node| graph.neighbors(node));
            let height = callees().map(|callee| heights[callee.index()]).max().unwrap_or(0);
            nodes.iter().for_each(|node| heights[node.index()] = height + 1);
            let is_recursive = callees().any(|callee| callee == nodes[0]);
            Cycle { units: nodes.iter().map(|&node| graph[node]).collect(), is_recursive, height }
        };
        // Tarjan's order would do as well, but petgraph's implementation of it recurses.
        petgraph::algo::kosaraju_scc(graph).into_iter().map(cycle).collect()
    }

    /// The unit that `call` calls.
    pub(super) fn callee(&self, call: Op) -> Option<Op> {
        self.node(call).map(|node| self.graph[node])
    }

    pub(super) fn callers(&self, unit: Op) -> impl Iterator<Item = Op> {
        let nodes = self.node(unit).into_iter().flat_map(|node| self.graph.neighbors_directed(node, Incoming));
        nodes.map(|node| self.graph[node])
    }

    pub(super) fn summary(&self, unit: Op) -> Option<&Summary> {
        self.summaries[self.node(unit)?.index()].get()
    }

    pub(super) fn publish(&self, unit: Op, summary: Summary) {
        self.summaries[self.node(unit).expect("it is a unit").index()].get_or_init(|| summary);
    }
}
