//! Loops that swap or rotate their tensors, under `exchange_loop_buffers`.
//!
//! A loop owns the buffers that it carries. It stays their owner if each trip hands on buffers that are its own and
//! differ from each other, in whatever order. What changes is that a result may then lie in the buffer of another
//! position's initial value, which the decisions did not reckon with. So every initial value that takes part must be
//! *sealed*: nothing but the loop can reach its buffer from then on. One that is not is copied, once. Their classes
//! are then united, for the sake of outer loops and of callers.

use hashbrown::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;
use tenbuf_ir::bufferize::{Access, Analysis, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Use, Value};

use super::graph::{Decision, OpId, OperandId};
use super::queries::State;

/// How many uses are looked at to prove one initial value sealed.
const REACH: usize = 64;

impl State<'_> {
    /// The operands that the loop `id` and its terminators must copy; none if its model is to say.
    pub(super) fn exchange(&mut self, id: OpId) -> Option<Vec<Use>> {
        let (ir, op) = (self.ir, self.graph[id].op);
        let flow = op.model::<dyn RegionFlow>(ir).filter(|it| it.is_loop(ir, op) && !it.is_parallel(ir, op))?;
        let edges: Vec<_> = flow.edges(ir, op).into_iter().filter(|edge| edge.to.is_some()).collect();
        let (entry, results) = (edges.iter().find(|edge| edge.from == op)?, op.results(ir));
        let count = edges.iter().map(|edge| edge.inputs.len()).max()?;
        let (mut groups, mut copies, mut crossing) = (UnionFind::new(count), Vec::new(), Vec::new());
        for edge in edges.iter().filter(|edge| edge.from != op) {
            let region = edge.from.parent_region(ir)?;
            let start = self.graph.region_of(ir, region)?.start;
            let given = &edges.iter().find(|edge| edge.to == Some(region))?.inputs;
            let (mut holders, mut seen) = (HashMap::new(), HashSet::new());
            for (index, argument) in
                given.iter().enumerate().filter_map(|(at, &it)| Some((at, self.graph.value_id(it)?)))
            {
                self.graph[argument].is_writable.then_some(())?;
                holders.entry(self.classes.find(argument)).or_insert_with(Vec::new).push(index);
            }
            for (index, slot) in edge.operands.clone().enumerate().filter(|&(_, slot)| self.is_in_place(slot)) {
                let class = self.classes.find(self.graph.value_id(slot.get(ir))?);
                let is_own = self.classes.first_definition(class).0 >= start && self.classes.read_only(class).is_none();
                if !is_own || !seen.insert(class) {
                    copies.push(slot);
                    continue;
                }
                let sources = holders.get(&class).map_or(&[][..], Vec::as_slice);
                sources.iter().for_each(|&source| _ = groups.union(index, source));
                let is_tied =
                    entry.inputs.get(index).zip(results.get(index)).is_some_and(|(a, b)| a.ty(ir) == b.ty(ir));
                if sources.iter().any(|&source| source != index || !is_tied) {
                    crossing.push((index, slot));
                }
            }
        }
        let (mut is_open, mut unsealed) = (vec![false; count], Vec::new());
        let exchanging: HashSet<usize> = crossing.iter().map(|&(index, _)| groups.find(index)).collect();
        for (index, initial) in
            entry.operands.clone().enumerate().filter_map(|(at, it)| Some((at, self.graph.operand_id(it)?)))
        {
            self.graph[initial].access.writes().then_some(())?;
            if exchanging.contains(&groups.find(index)) && !self.is_sealed(initial) {
                // It is too late to copy one that its result has been found to be.
                let slot = self.graph[initial].slot;
                let is_kept = results.get(index).is_some_and(|&result| self.are_equivalent(result, slot.get(ir)));
                is_open[groups.find(index)] |= is_kept || slot.get(ir).ty(ir).rank().is_none();
                unsealed.push((index, slot));
            }
        }
        copies.extend(unsealed.iter().filter(|&&(index, _)| !is_open[groups.find(index)]).map(|&(_, slot)| slot));
        copies.extend(crossing.iter().filter(|&&(index, _)| is_open[groups.find(index)]).map(|&(_, slot)| slot));
        let initial = entry.operands.clone().enumerate().filter(|&(_, slot)| self.is_in_place(slot));
        let members = initial.map(|(index, slot)| (index, slot.get(ir))).chain(results.iter().copied().enumerate());
        let members: Vec<(usize, Value)> = members.filter(|&(index, _)| index < count).collect();
        let mut leaders = HashMap::new();
        for (group, value) in members.into_iter().map(|(index, value)| (groups.find(index), value)) {
            if let Some(value) = self.graph.value_id(value).filter(|_| exchanging.contains(&group) && !is_open[group]) {
                self.classes.unite(*leaders.entry(group).or_insert(value), value);
            }
        }
        Some(copies)
    }

    /// Whether the buffer of `initial` is a copy, or else comes whole from an allocation or an argument of the loop's
    /// block, by way of values that are otherwise only read, before the loop.
    fn is_sealed(&self, initial: OperandId) -> bool {
        let (ir, graph) = (self.ir, &self.graph);
        let (home, mut operand, mut budget) = (&graph[graph[initial].op], initial, REACH);
        while graph[operand].decision == Decision::InPlace {
            let value = graph[operand].value;
            let is_done = |other: OperandId| {
                let node = &graph[other];
                let keeps_nothing = !node.access.writes() && graph.outgoing(other).is_empty();
                let is_early = graph[node.op].end < home.write || node.access == Access::None;
                other == operand || node.decision != Decision::InPlace && is_early || keeps_nothing && is_early
            };
            for other in graph.uses(value) {
                if budget == 0 || graph[value].block != home.block || !is_done(other) {
                    return false;
                }
                budget -= 1;
            }
            let (tensor, mut sources) = (graph[value].value, graph.incoming(value));
            match (sources.next(), sources.next()) {
                (Some(edge), None) if edge.definite && edge.relation != Relation::Unknown => operand = edge.from,
                (None, _) if tensor.is_argument(ir) => {
                    let owner = tensor.owner(ir);
                    let is_loop = owner.model::<dyn RegionFlow>(ir).is_some_and(|it| it.is_loop(ir, owner));
                    return !graph[value].is_shared && (is_loop || owner.has(ir, Trait::Function));
                }
                (None, _) => {
                    let model = self.options.model(ir, tensor.owner(ir));
                    return model.is_some_and(|it| it.allocates(tensor, ir) || it.is_undefined(tensor, ir));
                }
                _ => return false,
            }
        }
        true
    }
}
