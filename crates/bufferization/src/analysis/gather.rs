//! One walk over a function that numbers its ops and asks each model once for its facts.
//!
//! An op is asked after its regions, so that a loop can tell what its body does with an argument. An op without a
//! model gets the worst case: it reads and writes every operand, and its results are read-only and may be any of them.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use tenbuf_ir::bufferize::{Access, Aliases, Bufferizable, InPlace, Part, Relation, Resolution};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{RegionFlow, TaskRole};
use tenbuf_ir::{Block, Cfg, Ir, Op, Region, Result, Use, Value, with_stack};

use super::deferred::is_deferring;
use super::graph::*;
use super::loans::{Loans, lent_by};
use super::place::Place;
use super::queries::State;

impl State<'_> {
    /// Builds the graph of the regions of `unit`, without those of isolated ops inside it.
    pub(super) fn gather(&mut self, unit: Op) -> Result<()> {
        let ir = self.ir;
        let model = self.options.model(ir, unit);
        let mut walker =
            Walker { state: self, position: 0, loans: Loans::default(), flows: HashMap::new(), is_deferred: false };
        unit.regions(ir).iter().try_for_each(|&region| walker.add_region(region, None, model))
    }
}

/// Whether an operand, a result or an argument of a block of `op` is a tensor.
pub(crate) fn has_tensors(ir: &Ir, op: Op) -> bool {
    let is_tensor = |value: &Value| value.ty(ir).is_tensor_like();
    op.operands(ir).iter().any(is_tensor)
        || op.results(ir).iter().any(is_tensor)
        || op.regions(ir).iter().any(|region| region.blocks(ir).any(|block| block.arguments(ir).iter().any(is_tensor)))
}

/// How an op runs its regions. That is a fact about the op, whether or not the filters let it be rewritten.
struct Runs {
    is_repetitive: bool,
    is_parallel: bool,
    is_choice: bool,
}

impl Runs {
    fn of(ir: &Ir, op: Op) -> Self {
        let flow = op.model::<dyn RegionFlow>(ir);
        let is_choice = flow.is_some_and(|flow| flow.is_choice(ir, op));
        // A description says this also of an op that has no buffer form.
        let described = || op.kind(ir).description().map(|it| it as &dyn Bufferizable);
        match op.model::<dyn Bufferizable>(ir).or_else(described) {
            Some(model) => {
                Runs { is_repetitive: model.is_repetitive(op, ir), is_parallel: model.is_parallel(op, ir), is_choice }
            }
            None => Runs {
                is_repetitive: flow.is_none_or(|flow| flow.is_loop(ir, op)),
                is_parallel: flow.is_some_and(|flow| flow.is_parallel(ir, op)),
                is_choice,
            },
        }
    }
}

/// A result that is a window of an operand.
#[derive(Clone, Copy)]
struct Slice {
    value: Value,
    place: Place,
}

struct Walker<'s, 'a> {
    state: &'s mut State<'a>,
    /// The last position that was given out.
    position: Position,
    loans: Loans,
    /// Where the operands of the open ops that run their regions once, and those of their terminators, are passed.
    flows: HashMap<Use, SmallVec<[Value; 1]>>,
    /// Whether the walk is inside an op that may run its regions later.
    is_deferred: bool,
}

/// Regions and blocks.
impl Walker<'_, '_> {
    fn next_position(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    /// `model` is that of the region's op, which is `parent` unless it is the unit itself.
    fn add_region(&mut self, region: Region, parent: Option<OpId>, model: Model) -> Result<()> {
        let ir = self.state.ir;
        let (Some(entry), Some(op)) = (region.entry(ir), region.parent(ir)) else { return Ok(()) };
        let cfg = entry.next(ir).map(|_| Box::new(Cfg::new(ir, region)));
        if cfg.is_some() && model.is_some_and(|model| !model.supports_unstructured_control_flow()) {
            let message = "op or BufferizableOpInterface implementation does not support unstructured control flow, \
                           but at least one region has multiple blocks";
            return Err(op.error(ir, message).help("wrap the blocks in an scf.execute_region"));
        }
        let mut blocks: SmallVec<[Block; 1]> = smallvec![entry];
        if let Some(cfg) = &cfg {
            // Blocks that never run must be rewritten too. They come last.
            let unreachable = region.blocks(ir).filter(|&block| cfg.rank(block).is_none());
            blocks = cfg.order().iter().copied().chain(unreachable).collect();
        }

        let runs = Runs::of(ir, op);
        let graph = &mut self.state.graph;
        let parallel_depth =
            parent.map_or(0, |parent| graph.region_around(parent).parallel_depth + u16::from(runs.is_parallel));
        let id = RegionId(graph.regions.len() as u32);
        graph.regions.push(RegionNode {
            parent,
            start: self.position + 1,
            end: 0,
            is_repetitive: runs.is_repetitive,
            is_alternative: op.regions(ir).len() == 1 || runs.is_choice,
            parallel_depth,
            has_cycle: cfg.as_ref().is_some_and(|cfg| cfg.has_cycle()),
            cfg,
        });
        for &block in &blocks {
            self.add_block(block, id, model)?;
        }
        self.state.graph[id].end = self.position;
        if self.state.graph[id].has_cycle {
            self.find_cycle_ends(&blocks);
        }
        Ok(())
    }

    /// Sets the `cycle_end` of each of `blocks`, which are those of one region.
    fn find_cycle_ends(&mut self, blocks: &[Block]) {
        let ir = self.state.ir;
        let graph = &mut self.state.graph;
        // A back edge spans the stretch from its target to its source. This is the union of those that overlap, found
        // from the last block to the first.
        let mut stretch_start = Position::MAX;
        let mut stretch_end = 0;
        for &block in blocks.iter().rev() {
            let id = graph.block_ids[block];
            if graph[id].end < stretch_start {
                stretch_start = graph[id].start;
                stretch_end = graph[id].end;
            }
            for &successor in block.successors(ir) {
                stretch_start = stretch_start.min(graph[graph.block_ids[successor]].start);
            }
            graph[id].cycle_end = stretch_end;
        }
    }

    fn add_block(&mut self, block: Block, region: RegionId, model: Model) -> Result<()> {
        let ir = self.state.ir;
        let start = self.next_position();
        let id = BlockId(self.state.graph.blocks.len() as u32);
        self.state.graph.block_ids[block] = id;
        self.state.graph.blocks.push(BlockNode { block, region, start, end: 0, cycle_end: 0 });
        for &argument in block.arguments(ir).iter().filter(|argument| argument.ty(ir).is_tensor_like()) {
            let value = self.define(argument, id, start, model);
            let graph = &mut self.state.graph;
            graph[value].place = self.state.places.root(argument.ty(ir));
            graph[value].is_shared = model.is_some_and(|model| model.is_shared(argument, ir));
            // A branch may pass any outer tensor to a later block, so its arguments keep the depth of zero.
            if block.is_entry(ir) {
                graph[value].parallel_depth = graph[region].parallel_depth;
            }
        }
        for op in block.ops(ir) {
            self.add_op(op, id)?;
        }
        let end = self.next_position();
        self.state.graph[id].end = end;
        self.state.graph[id].cycle_end = end;
        Ok(())
    }
}

/// Ops and their operands.
impl Walker<'_, '_> {
    fn add_op(&mut self, op: Op, block: BlockId) -> Result<()> {
        let ir = self.state.ir;
        // An isolated op is a unit of its own.
        let regions = if op.has(ir, Trait::Isolated) { &[] } else { op.regions(ir) };
        let has_tensors = has_tensors(ir, op);
        let uses_loan = !self.loans.is_empty() && op.operands(ir).iter().any(|&it| !self.loans.of(it).is_empty());
        if !has_tensors && !uses_loan && regions.is_empty() {
            return Ok(());
        }
        let model = self.state.options.model(ir, op);
        let id = OpId(self.state.graph.ops.len() as u32);
        let first_operand = self.state.graph.operands.len() as u32;
        for slot in op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_tensor_like()) {
            let value = self.state.graph.value_node(slot.get(ir));
            self.add_operand(slot, value, id);
        }
        let operands = first_operand..self.state.graph.operands.len() as u32;
        if uses_loan {
            self.add_uses_of_loans(op, id);
        }
        let _read = self.next_position();
        let write = self.next_position();
        let graph = &mut self.state.graph;
        graph.ops.push(OpNode {
            op,
            model,
            block,
            operands,
            write,
            end: write,
            has_writes: false,
            is_destination_style: op.has(ir, Trait::DestinationStyle("")),
        });
        if !regions.is_empty() {
            self.add_regions(id, has_tensors)?;
        }
        self.state.graph[id].end = self.position;
        if !has_tensors {
            return Ok(());
        }

        self.state.graph.post_order.push(id);
        if let Some(model) = model {
            model.verify_input(op, self.state)?;
        }
        for operand in self.state.graph.operands_of(id) {
            self.ask_about(operand, model);
        }
        let slice = self.narrow_to_subset(id);
        self.add_results(id, slice);
        if let Some(memref) = lent_by(ir, op).filter(|_| model.is_some()) {
            self.add_loan(memref, block);
        }
        Ok(())
    }

    fn add_regions(&mut self, id: OpId, has_tensors: bool) -> Result<()> {
        let ir = self.state.ir;
        let OpNode { op, model, .. } = self.state.graph[id];
        if has_tensors
            && model.is_some()
            && let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|flow| !flow.is_loop(ir, op))
        {
            for (slot, input) in flow.edges(ir, op).into_iter().flat_map(|edge| edge.operands.zip(edge.inputs)) {
                if input.ty(ir).is_tensor_like() {
                    self.flows.entry(slot).or_default().push(input);
                }
            }
        }
        // Of unknown ops inside each other only the outermost counts, which keeps deep nests of them linear.
        let was_deferred = self.is_deferred;
        let defers = (!was_deferred || op.task_role(ir) == Some(TaskRole::Starts)) && is_deferring(ir, op);
        let first_inside = self.state.graph.operands.len() as u32;
        self.is_deferred |= defers;
        for &region in op.regions(ir) {
            with_stack(|| self.add_region(region, Some(id), model))?;
        }
        if defers {
            self.is_deferred = was_deferred;
            let graph = &mut self.state.graph;
            graph.deferring.push(Deferring { op: id, operands_inside: first_inside..graph.operands.len() as u32 });
        }
        Ok(())
    }

    /// Makes `memref`, which the last op gives out, a value.
    fn add_loan(&mut self, memref: Value, block: BlockId) {
        let graph = &mut self.state.graph;
        let value = graph.value_node(memref);
        graph[value].block = block;
        graph[value].defined_at = self.position;
        graph[value].is_writable = true;
        graph[value].place = self.state.places.root(memref.ty(self.state.ir));
        self.loans.add(memref, value);
    }

    /// Lets `op` read each loan that one of its operands may be, and follows them to where it may pass them.
    fn add_uses_of_loans(&mut self, op: Op, id: OpId) {
        let ir = self.state.ir;
        let reads_later = self.is_deferred || op.task_role(ir) == Some(TaskRole::Starts);
        for slot in op.slots(ir) {
            for loan in self.loans.of(slot.get(ir)).to_vec() {
                let operand = self.add_operand(slot, loan, id);
                let graph = &mut self.state.graph;
                graph[operand].access = Access::Read;
                graph[operand].decision = Decision::InPlace;
                graph.mark_needed(loan);
                graph[loan].is_writable &= !reads_later;
            }
        }
        // A terminator may pass them to the results of its parent, or into its regions again.
        let parent = op.parent(ir).filter(|_| op.has(ir, Trait::Terminator) && op.successors(ir).is_empty());
        let mut targets = Vec::new();
        for holder in [op].into_iter().chain(parent.filter(|parent| !parent.has(ir, Trait::Function))) {
            targets.extend(holder.results(ir));
            targets.extend(holder.regions(ir).iter().flat_map(|region| region.arguments(ir)));
        }
        targets.extend(op.successors(ir).iter().flat_map(|block| block.arguments(ir)));
        // A read-only class is never written in place, so it does not matter when a loan in it is used.
        for lost in self.loans.pass_on(ir, op.operands(ir), &targets) {
            self.state.graph[lost].is_writable = false;
        }
    }

    /// Adds an operand with the worst facts, which [`Self::ask_about`] may then improve.
    fn add_operand(&mut self, slot: Use, value: ValueId, op: OpId) -> OperandId {
        let ir = self.state.ir;
        let graph = &mut self.state.graph;
        let is_used_before_definition = graph[value].defined_at == 0 && graph[value].last_use.is_none();
        if is_used_before_definition {
            graph[value].place = self.state.places.root(slot.get(ir).ty(ir));
        }
        let id = OperandId(graph.operands.len() as u32);
        graph.operand_ids[slot] = id;
        let previous_use = graph[value].last_use.replace(id);
        graph.operands.push(OperandNode {
            slot,
            op,
            value,
            previous_use,
            edges: 0..0,
            extent: graph[value].place.extent,
            access: Access::ReadWrite,
            wish: InPlace::IfPossible,
            is_worth_any_effort: false,
            is_publication: false,
            is_insertion: false,
            is_put_back: false,
            decision: Decision::Open,
        });
        id
    }

    fn ask_about(&mut self, operand: OperandId, model: Model) {
        let ir = self.state.ir;
        let slot = self.state.graph[operand].slot;
        let aliases = match model {
            Some(model) => {
                self.ask_access_and_wish(operand, model);
                let declared = model.aliases(slot, self.state);
                self.with_implied_aliases(operand, declared)
            }
            None => {
                let results = slot.owner(ir).results(ir).iter().copied();
                Aliases::unknown(results.filter(|result| result.ty(ir).is_tensor_like()))
            }
        };
        let graph = &mut self.state.graph;
        graph.set_aliases(operand, &aliases);
        let op = graph[operand].op;
        graph[op].has_writes |= graph[operand].access.writes();
        if graph.needs_contents(operand) {
            graph.mark_needed(graph[operand].value);
        }
    }

    /// `declared`, and the aliases of `operand` that follow from other facts, whatever its model says.
    fn with_implied_aliases(&mut self, operand: OperandId, declared: Aliases) -> Aliases {
        let ir = self.state.ir;
        let OperandNode { slot, access, .. } = self.state.graph[operand];
        let mut aliases = declared;
        if let Some(memref) = lent_by(ir, slot.owner(ir)) {
            return aliases.and(memref, Relation::Unknown, false);
        }
        let inputs = if self.flows.is_empty() { None } else { self.flows.remove(&slot) };
        // An op that writes an operand owns its buffer, and has said where that ends up.
        if access.writes() && !aliases.is_empty() && !slot.owner(ir).has(ir, Trait::Terminator) {
            return aliases;
        }
        for input in inputs.unwrap_or_default() {
            if aliases.iter().all(|alias| alias.value != input) {
                aliases = aliases.and(input, Relation::Equivalent, false);
            }
        }
        aliases
    }

    fn ask_access_and_wish(&mut self, operand: OperandId, model: &dyn Bufferizable) {
        let ir = self.state.ir;
        let graph = &self.state.graph;
        let slot = graph[operand].slot;
        // As upstream does, we make no copy of a tensor of unknown rank.
        let is_never_copied = model.resolution(slot, ir) == Resolution::Never;
        let ty = slot.get(ir).ty(ir);
        let can_copy = (ty.rank().is_some() || ty.tensor_model().is_some()) && !is_never_copied;
        let wish = if can_copy { model.in_place(slot, ir) } else { InPlace::Required };
        // An op that admits no copies in its regions may refuse the program for one.
        let parent = graph.region_around(graph[operand].op).parent.map(|parent| &graph[parent]);
        let is_closed_in = parent.and_then(|parent| parent.model).is_some_and(|model| !model.admits_new_ops());
        let is_in_terminator = parent.is_some_and(|parent| parent.op.has(ir, Trait::Terminator));
        let access = model.access(slot, self.state);
        let node = &mut self.state.graph[operand];
        node.is_publication = is_never_copied && is_in_terminator && access.writes();
        node.access = access;
        node.wish = wish;
        node.is_worth_any_effort = wish == InPlace::Required || is_closed_in;
    }

    /// Narrows the operand that `op` is confined to, and returns the slice that it takes, if any.
    fn narrow_to_subset(&mut self, op: OpId) -> Option<Slice> {
        let State { ir, options, graph, places, .. } = self.state;
        let subset = graph[op].model?.subset(graph[op].op, ir)?;
        // Upstream knows the windows of slices only, and its decisions are the default.
        if subset.part == Part::Elements && !options.disjoint_windows {
            return None;
        }
        let operand = graph.operand_id(subset.whole)?;
        let whole = graph[graph[operand].value].place;
        let whole_type = subset.whole.get(ir).ty(ir);
        let extent =
            if subset.is_whole { whole.extent } else { places.window(whole, whole_type, &subset.window.folded(ir)) };
        graph[operand].extent = extent;
        match subset.part {
            Part::Extracted(value) => {
                Some(Slice { value, place: places.slice(whole, whole_type, extent, value.ty(ir)) })
            }
            Part::Inserted(source) => {
                let source = graph.operand_id(source)?;
                graph[operand].is_insertion = true;
                graph[source].is_put_back = graph[source].extent == extent;
                None
            }
            _ => None,
        }
    }
}

/// Values.
impl Walker<'_, '_> {
    fn define(&mut self, value: Value, block: BlockId, position: Position, model: Model) -> ValueId {
        let id = self.state.graph.value_node(value);
        let is_writable = model.is_some_and(|model| model.is_writable(value, self.state));
        let node = &mut self.state.graph[id];
        node.block = block;
        node.defined_at = position;
        node.is_writable = is_writable;
        id
    }

    fn add_results(&mut self, id: OpId, slice: Option<Slice>) {
        let ir = self.state.ir;
        let OpNode { op, model, block, .. } = self.state.graph[id];
        let position = self.next_position();
        for &result in op.results(ir).iter().filter(|result| result.ty(ir).is_tensor_like()) {
            let id = self.define(result, block, position, model);
            self.state.graph[id].place = match slice {
                Some(slice) if slice.value == result => slice.place,
                _ => self.common_place(id).unwrap_or_else(|| self.state.places.root(result.ty(ir))),
            };
            self.state.graph[id].parallel_depth = self.parallel_depth(id);
            self.state.graph[id].is_undefined = self.is_undefined(id, model);
            if let Some(other) = model.and_then(|model| model.shares_buffer_with(result, self.state)) {
                let other = self.state.graph.value_node(other);
                let graph = &mut self.state.graph;
                graph.shared_results.push((id, other));
                // Whatever buffer from further out the other may be, this one may be too.
                graph[id].parallel_depth = graph[id].parallel_depth.min(graph[other].parallel_depth);
            }
        }
    }

    /// The place that all sources of `result` agree on.
    fn common_place(&mut self, result: ValueId) -> Option<Place> {
        let State { ir, graph, places, .. } = self.state;
        let mut common = None;
        for edge in graph.incoming(result) {
            let source = graph[graph[edge.from].value].place;
            let place = match edge.relation {
                Relation::Equivalent => source,
                Relation::Reshaped => places.reshaped(source.extent, graph[result].value.ty(ir)),
                _ => places.part(source),
            };
            if *common.get_or_insert(place) != place {
                return None;
            }
        }
        common
    }

    /// How many parallel regions enclose the outermost value that `result` may be a view of. An operand that is written
    /// does not count, since it is copied if it comes from further out.
    fn parallel_depth(&self, result: ValueId) -> u16 {
        let graph = &self.state.graph;
        let here = graph[graph[graph[result].block].region].parallel_depth;
        let viewed = graph.incoming(result).map(|edge| &graph[edge.from]).filter(|operand| !operand.access.writes());
        viewed.map(|operand| graph[operand.value].parallel_depth).fold(here, u16::min)
    }

    /// Whether `result` is new and has no contents, or is a view of values that have none.
    fn is_undefined(&self, result: ValueId, model: Model) -> bool {
        let graph = &self.state.graph;
        if graph[result].incoming.is_none() {
            // As upstream does, `copy-before-write` copies even what is undefined.
            let is_declared = model.is_some_and(|model| model.is_undefined(graph[result].value, self.state.ir));
            return is_declared && !self.state.copy_before_write;
        }
        graph.incoming(result).all(|edge| {
            let operand = &graph[edge.from];
            // A result that merely may overlap an operand may also have contents of its own.
            let is_view = edge.definite || edge.relation != Relation::Unknown;
            is_view && !operand.access.writes() && graph[operand.value].is_undefined
        })
    }
}
