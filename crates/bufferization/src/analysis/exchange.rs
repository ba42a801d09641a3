//! Lets a loop swap or rotate its tensors without a copy, under `exchange_loop_buffers`.
//!
//! A loop carries its tensors in *lanes*: an initial value, a block argument, a yielded operand and a result. It owns
//! the buffers that it carries, and its model keeps it so by copying whatever a trip yields in a lane that is not that
//! lane's own buffer. That is more than is needed. The loop stays the owner if each trip hands on buffers that are its
//! own and differ from each other, in whatever order.
//!
//! What changes is that a result may then lie in the buffer of another lane's initial value, which the decisions did
//! not reckon with. So among lanes that exchange their buffers:
//! - every initial value must be [exclusive](State::is_exclusive): nothing but the loop can reach its buffer from then
//!   on. Otherwise a later write to it could destroy another lane's result. One that is not is copied, once;
//! - the initial values and the results become one class, for the sake of outer loops and of callers.

use hashbrown::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;
use tenbuf_ir::bufferize::{Access, Analysis, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Edge, RegionFlow};
use tenbuf_ir::{Budget, Op, Use, Value};

use super::graph::{Decision, OpId, OpNode, OperandId, ValueId};
use super::queries::State;

/// How many uses are looked at to show that one initial value is exclusive. It is mostly an allocation and a fill.
const EXCLUSIVE_USES: Budget = Budget::new("uses behind an initial value", 64);

/// An operand, and the lane that it is passed in.
#[derive(Clone, Copy)]
struct Passed {
    lane: usize,
    slot: Use,
}

/// How the buffers move between the lanes of one loop.
struct Lanes {
    /// Lanes that a buffer may move between are in one group.
    groups: UnionFind<usize>,
    /// The yielded operands that the loop does not own, or yields twice. They are copied in any case.
    foreign: Vec<Use>,
    /// The yielded operands whose buffers came in another lane.
    crossing: Vec<Passed>,
}

impl State<'_> {
    /// The operands that the loop `id` and its terminators must copy; none if its model is to say.
    pub(super) fn exchange(&mut self, id: OpId) -> Option<Vec<Use>> {
        let ir = self.ir;
        let op = self.graph[id].op;
        let flow = op.model::<dyn RegionFlow>(ir)?;
        if !flow.is_loop(ir, op) || flow.is_parallel(ir, op) {
            return None;
        }
        let mut edges = flow.edges(ir, op);
        edges.retain(|edge| edge.to.is_some());
        let entry = edges.iter().find(|edge| edge.from == op)?;
        let Lanes { groups, foreign: mut copies, crossing } = self.trace_lanes(op, entry, &edges)?;

        let mut exchanging: HashSet<usize> = crossing.iter().map(|passed| groups.find(passed.lane)).collect();
        let mut shared_initials = Vec::new();
        for (lane, slot) in entry.operands.clone().enumerate() {
            let Some(initial) = self.graph.operand_id(slot) else { continue };
            // Only a loop that counts as writing its initial values was decided to own them.
            if !self.graph[initial].access.writes() {
                return None;
            }
            if exchanging.contains(&groups.find(lane)) && !self.is_exclusive(initial) {
                shared_initials.push(Passed { lane, slot });
            }
        }
        // A group with an initial value that cannot be made exclusive does not exchange after all.
        for &initial in shared_initials.iter().filter(|&&initial| !self.can_copy_initial(op, initial)) {
            exchanging.remove(&groups.find(initial.lane));
        }

        let exchanges = |passed: &Passed| exchanging.contains(&groups.find(passed.lane));
        copies.extend(shared_initials.iter().filter(|it| exchanges(it)).map(|passed| passed.slot));
        copies.extend(crossing.iter().filter(|it| !exchanges(it)).map(|passed| passed.slot));
        tracing::trace!(op = op.name(ir), groups = exchanging.len(), copies = copies.len(), "exchanges its buffers");
        self.unite_lanes(op, entry, &groups, &exchanging);
        Some(copies)
    }

    /// Follows each yielded buffer back to the lanes that it may have come in. There is no answer for a loop that does
    /// not own what it carries.
    fn trace_lanes(&self, op: Op, entry: &Edge, edges: &[Edge]) -> Option<Lanes> {
        let ir = self.ir;
        let count = edges.iter().map(|edge| edge.inputs.len()).max()?;
        let mut lanes = Lanes { groups: UnionFind::new(count), foreign: Vec::new(), crossing: Vec::new() };
        for edge in edges.iter().filter(|edge| edge.from != op) {
            let region = edge.from.parent_region(ir)?;
            let region_start = self.graph.region_of(ir, region)?.start;
            let arguments = &edges.iter().find(|edge| edge.to == Some(region))?.inputs;
            let incoming = self.lanes_by_class(arguments)?;
            let mut yielded = HashSet::new();
            for (lane, slot) in edge.operands.clone().enumerate() {
                // An operand that is copied yields a new buffer, which is the loop's own.
                if !self.is_in_place(slot) {
                    continue;
                }
                let class = self.classes.find(self.graph.value_id(slot.get(ir))?);
                let is_made_inside = self.classes.first_definition(class).position >= region_start;
                let is_own = is_made_inside && self.classes.read_only(class).is_none();
                if !is_own || !yielded.insert(class) {
                    lanes.foreign.push(slot);
                    continue;
                }
                let sources = incoming.get(&class).map_or(&[][..], Vec::as_slice);
                for &source in sources {
                    lanes.groups.union(lane, source);
                }
                // The decisions tie a result to the initial value of its lane only if they have one type.
                let ends = entry.inputs.get(lane).zip(op.results(ir).get(lane));
                let is_tied = ends.is_some_and(|(argument, result)| argument.ty(ir) == result.ty(ir));
                if sources.iter().any(|&source| source != lane || !is_tied) {
                    lanes.crossing.push(Passed { lane, slot });
                }
            }
        }
        Some(lanes)
    }

    /// For each class, the lanes of those `arguments` that are in it; none if one is read-only.
    fn lanes_by_class(&self, arguments: &[Value]) -> Option<HashMap<ValueId, Vec<usize>>> {
        let mut lanes: HashMap<ValueId, Vec<usize>> = HashMap::new();
        for (lane, &argument) in arguments.iter().enumerate() {
            let Some(argument) = self.graph.value_id(argument) else { continue };
            if !self.graph[argument].is_writable {
                return None;
            }
            lanes.entry(self.classes.find(argument)).or_default().push(lane);
        }
        Some(lanes)
    }

    fn can_copy_initial(&self, op: Op, initial: Passed) -> bool {
        let tensor = initial.slot.get(self.ir);
        // Other ops rely by now on a result that was found to be the buffer of its initial value.
        let result = op.results(self.ir).get(initial.lane);
        let is_relied_on = result.is_some_and(|&result| self.are_equivalent(result, tensor));
        !is_relied_on && tensor.ty(self.ir).rank().is_some()
    }

    /// Makes one class of the initial values and results of each group that is `exchanging`.
    fn unite_lanes(&mut self, op: Op, entry: &Edge, groups: &UnionFind<usize>, exchanging: &HashSet<usize>) {
        let ir = self.ir;
        let initials = entry.operands.clone().enumerate().filter(|&(_, slot)| self.is_in_place(slot));
        let mut members: Vec<(usize, Value)> = initials.map(|(lane, slot)| (lane, slot.get(ir))).collect();
        members.extend(op.results(ir).iter().copied().enumerate().take(groups.len()));
        let mut first_members = HashMap::new();
        for (lane, value) in members {
            let group = groups.find(lane);
            if exchanging.contains(&group)
                && let Some(value) = self.graph.value_id(value)
            {
                let first = *first_members.entry(group).or_insert(value);
                self.classes.unite(first, value);
            }
        }
    }

    /// Whether nothing but its loop can reach the buffer of `initial` once the loop has started.
    ///
    /// That is so if the buffer is a copy, or comes whole from an allocation or an owned argument of the loop's block,
    /// by way of values whose other uses are over by then.
    fn is_exclusive(&self, initial: OperandId) -> bool {
        let graph = &self.graph;
        let the_loop = &graph[graph[initial].op];
        let mut budget = EXCLUSIVE_USES.limit();
        let mut operand = initial;
        while graph[operand].decision == Decision::InPlace {
            let value = graph[operand].value;
            // A value from an outer block would be there again for the next run of the loop.
            if graph[value].block != the_loop.block {
                return false;
            }
            for other in graph.uses(value) {
                if budget == 0 || (other != operand && !self.is_over_before(other, the_loop)) {
                    return false;
                }
                budget -= 1;
            }
            let mut sources = graph.incoming(value);
            match (sources.next(), sources.next()) {
                (None, _) => return self.has_own_buffer(value),
                (Some(edge), None) if edge.definite && edge.relation != Relation::Unknown => operand = edge.from,
                _ => return false,
            }
        }
        true
    }

    /// Whether `operand` has no part in its buffer by the time that `the_loop` starts.
    fn is_over_before(&self, operand: OperandId, the_loop: &OpNode) -> bool {
        let node = &self.graph[operand];
        // A question about the shape may come at any time.
        let is_early = self.graph[node.op].end < the_loop.write || node.access == Access::None;
        let only_reads = !node.access.writes() && self.graph.outgoing(operand).is_empty();
        is_early && (only_reads || node.decision != Decision::InPlace)
    }

    /// Whether `value`, which aliases no operand, has a buffer that no other value of this function starts with.
    fn has_own_buffer(&self, value: ValueId) -> bool {
        let ir = self.ir;
        let tensor = self.graph[value].value;
        let owner = tensor.owner(ir);
        if tensor.is_argument(ir) {
            let is_loop = owner.model::<dyn RegionFlow>(ir).is_some_and(|flow| flow.is_loop(ir, owner));
            return !self.graph[value].is_shared && (is_loop || owner.has(ir, Trait::Function));
        }
        let model = self.options.model(ir, owner);
        model.is_some_and(|model| model.allocates(tensor, ir) || model.is_undefined(tensor, ir))
    }
}
