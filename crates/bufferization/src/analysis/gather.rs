//! One walk over a function that numbers its ops and asks each model once for its facts.
//!
//! An op is asked after its regions, so that a loop can tell what its body does with an argument.

use tenbuf_ir::bufferize::{Access, Aliases, Bufferizable, InPlace, Part, Relation};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::RegionFlow;
use tenbuf_ir::{Block, Cfg, Ir, Op, Region, Result, Use, Value, with_stack};

use super::graph::*;
use super::place::Place;
use super::queries::State;

impl State<'_> {
    /// Builds the graph of the regions of `root`, without those of isolated ops inside it.
    pub(super) fn gather(&mut self, root: Op) -> Result<()> {
        let mut walker = Walker { state: self, position: 0 };
        let model = walker.state.options.model(walker.state.ir, root);
        root.regions(walker.state.ir).iter().try_for_each(|&region| walker.region(region, None, model))
    }
}

/// Whether an operand, a result or an argument of a block of `op` is a tensor.
pub(crate) fn has_tensors(ir: &Ir, op: Op) -> bool {
    let is_tensor = |value: &Value| value.ty(ir).is_tensor();
    op.operands(ir).iter().any(is_tensor)
        || op.results(ir).iter().any(is_tensor)
        || op.regions(ir).iter().any(|region| region.blocks(ir).any(|block| block.arguments(ir).iter().any(is_tensor)))
}

struct Walker<'s, 'a> {
    state: &'s mut State<'a>,
    position: Position,
}

type Model = Option<&'static dyn Bufferizable>;

impl Walker<'_, '_> {
    fn step(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    fn region(&mut self, region: Region, parent: Option<OpId>, model: Model) -> Result<()> {
        let (ir, graph) = (self.state.ir, &self.state.graph);
        let (Some(entry), Some(op)) = (region.entry(ir), region.parent(ir)) else { return Ok(()) };
        let cfg = entry.next(ir).map(|_| Box::new(Cfg::new(ir, region)));
        if cfg.is_some() && model.is_some_and(|model| !model.supports_unstructured_control_flow()) {
            return Err(op.error(ir, "op or BufferizableOpInterface implementation does not support unstructured control flow, but at least one region has multiple blocks").help("wrap the blocks in an scf.execute_region"));
        }
        // How regions run is a fact about the op, whether or not the filters let it be rewritten.
        let (own_model, flow) = (op.model::<dyn Bufferizable>(ir), op.model::<dyn RegionFlow>(ir));
        let is_repetitive =
            own_model.map_or_else(|| flow.is_none_or(|it| it.is_loop(ir, op)), |it| it.is_repetitive(op, ir));
        let is_parallel =
            own_model.map_or_else(|| flow.is_some_and(|it| it.is_parallel(ir, op)), |it| it.is_parallel(op, ir));
        let outer_depth = parent.map_or(0, |parent| graph[graph[graph[parent].block].region].parallel_depth);
        let unreachable = cfg.iter().flat_map(|cfg| region.blocks(ir).filter(|&block| cfg.rank(block).is_none()));
        let blocks: smallvec::SmallVec<[Block; 1]> =
            cfg.as_ref().map_or(&[entry][..], |cfg| cfg.order()).iter().copied().chain(unreachable).collect();

        let id = RegionId(graph.regions.len() as u32);
        self.state.graph.regions.push(RegionNode {
            parent,
            start: self.position + 1,
            end: 0,
            is_repetitive,
            is_alternative: op.regions(ir).len() == 1 || flow.is_some_and(|flow| flow.is_choice(ir, op)),
            parallel_depth: outer_depth + u16::from(is_parallel && parent.is_some()),
            has_cycle: cfg.as_ref().is_some_and(|cfg| cfg.has_cycle()),
            cfg,
        });
        blocks.iter().try_for_each(|&block| self.block(block, id, model))?;
        self.state.graph[id].end = self.position;
        if self.state.graph[id].has_cycle {
            self.mark_cycles(&blocks);
        }
        Ok(())
    }

    fn mark_cycles(&mut self, blocks: &[Block]) {
        let (ir, graph) = (self.state.ir, &mut self.state.graph);
        // The stretches from the target of a back edge to its source, merged, last first.
        let mut stretch = (Position::MAX, 0);
        for &block in blocks.iter().rev() {
            let id = graph.block_ids[block];
            if graph[id].end < stretch.0 {
                stretch = (graph[id].start, graph[id].end);
            }
            stretch.0 = block
                .successors(ir)
                .iter()
                .map(|&next| graph[graph.block_ids[next]].start)
                .fold(stretch.0, Position::min);
            graph[id].cycle_end = stretch.1;
        }
    }

    fn block(&mut self, block: Block, region: RegionId, model: Model) -> Result<()> {
        let (ir, start) = (self.state.ir, self.step());
        let id = BlockId(self.state.graph.blocks.len() as u32);
        self.state.graph.block_ids[block] = id;
        self.state.graph.blocks.push(BlockNode { block, region, start, end: 0, cycle_end: 0 });
        for &argument in block.arguments(ir).iter().filter(|argument| argument.ty(ir).is_tensor()) {
            let value = self.define(argument, id, start, model);
            self.state.graph[value].place = self.state.places.root(argument.ty(ir));
            self.state.graph[value].is_shared = model.is_some_and(|model| model.is_shared(argument, ir));
            if block.is_entry(ir) {
                self.state.graph[value].parallel_depth = self.state.graph[region].parallel_depth;
            }
        }
        block.ops(ir).try_for_each(|op| self.op(op, id))?;
        let end = self.step();
        let node = &mut self.state.graph[id];
        (node.end, node.cycle_end) = (end, end);
        Ok(())
    }

    /// The node of `value`, made at its first mention. That may come before its definition.
    fn value(&mut self, value: Value) -> ValueId {
        let graph = &mut self.state.graph;
        graph.value_id(value).unwrap_or_else(|| {
            graph.value_ids[value] = ValueId(graph.values.len() as u32);
            graph.values.push(ValueNode {
                value,
                block: BlockId(0),
                defined_at: 0,
                place: Place::default(),
                incoming: None,
                last_use: None,
                parallel_depth: 0,
                is_needed: false,
                is_undefined: false,
                is_writable: false,
                is_shared: false,
            });
            graph.value_ids[value]
        })
    }

    fn define(&mut self, value: Value, block: BlockId, position: Position, model: Model) -> ValueId {
        let (id, is_writable) = (self.value(value), model.is_some_and(|model| model.is_writable(value, self.state)));
        let node = &mut self.state.graph[id];
        (node.block, node.defined_at, node.is_writable) = (block, position, is_writable);
        id
    }

    fn op(&mut self, op: Op, block: BlockId) -> Result<()> {
        let ir = self.state.ir;
        let regions = if op.has(ir, Trait::Isolated) { &[] } else { op.regions(ir) };
        let has_tensors = has_tensors(ir, op);
        if !has_tensors && regions.is_empty() {
            return Ok(());
        }
        let (model, id) = (self.state.options.model(ir, op), OpId(self.state.graph.ops.len() as u32));
        let first = self.state.graph.operands.len() as u32;
        op.slots(ir).filter(|slot| slot.get(ir).ty(ir).is_tensor()).for_each(|slot| self.add_operand(slot, id));
        self.step();
        let (operands, write) = (first..self.state.graph.operands.len() as u32, self.step());
        let is_destination_style = op.has(ir, Trait::DestinationStyle(""));
        self.state.graph.ops.push(OpNode {
            op,
            model,
            block,
            operands,
            write,
            end: write,
            has_writes: false,
            is_destination_style,
        });
        for &region in regions {
            with_stack(|| self.region(region, Some(id), model))?;
        }
        self.state.graph[id].end = self.position;
        if has_tensors {
            self.state.graph.post_order.push(id);
            model.map_or(Ok(()), |model| model.verify_input(op, self.state))?;
            self.state.graph.operands_of(id).for_each(|operand| self.ask_about(operand, model));
            self.results(id);
        }
        Ok(())
    }

    fn add_operand(&mut self, slot: Use, op: OpId) {
        let (value, ir) = (self.value(slot.get(self.state.ir)), self.state.ir);
        let graph = &mut self.state.graph;
        if graph[value].defined_at == 0 && graph[value].last_use.is_none() {
            graph[value].place = self.state.places.root(slot.get(ir).ty(ir));
        }
        let id = OperandId(graph.operands.len() as u32);
        graph.operand_ids[slot] = id;
        let node = OperandNode {
            slot,
            op,
            value,
            previous_use: graph[value].last_use.replace(id),
            edges: 0..0,
            extent: graph[value].place.extent,
            access: Access::ReadWrite,
            wish: InPlace::IfPossible,
            is_insertion: false,
            is_put_back: false,
            decision: Decision::Open,
        };
        graph.operands.push(node);
    }

    fn ask_about(&mut self, operand: OperandId, model: Model) {
        let (ir, slot) = (self.state.ir, self.state.graph[operand].slot);
        let aliases = match model {
            Some(model) => {
                // There is no way to allocate a buffer of unknown rank.
                let wish =
                    if slot.get(ir).ty(ir).rank().is_none() { InPlace::Required } else { model.in_place(slot, ir) };
                let access = model.access(slot, self.state);
                let node = &mut self.state.graph[operand];
                (node.access, node.wish) = (access, wish);
                model.aliases(slot, self.state)
            }
            None => {
                Aliases::unknown(slot.owner(ir).results(ir).iter().copied().filter(|result| result.ty(ir).is_tensor()))
            }
        };
        let first = self.state.graph.edges.len() as u32;
        for alias in aliases.iter() {
            let (to, graph) = (self.value(alias.value), &mut self.state.graph);
            let edge = EdgeId(graph.edges.len() as u32);
            let next_incoming = graph[to].incoming.replace(edge);
            graph.edges.push(Edge {
                from: operand,
                to,
                relation: alias.relation,
                definite: alias.definite,
                next_incoming,
            });
        }
        let graph = &mut self.state.graph;
        graph[operand].edges = first..graph.edges.len() as u32;
        let (op, writes) = (graph[operand].op, graph[operand].access.writes());
        graph[op].has_writes |= writes;
        if graph.needs_contents(operand) {
            mark_needed(graph, graph[operand].value);
        }
    }

    /// Narrows the operand that `op` is confined to, and returns its slice and the place of that, if it makes one.
    fn subset(&mut self, op: OpId) -> Option<(Value, Place)> {
        let State { ir, options, graph, places, .. } = self.state;
        let subset = graph[op]
            .model?
            .subset(graph[op].op, ir)
            .filter(|it| it.part != Part::Elements || options.disjoint_windows)?;
        let operand = graph.operand_id(subset.whole)?;
        let (whole, ty, window) =
            (graph[graph[operand].value].place, subset.whole.get(ir).ty(ir), subset.window.folded(ir));
        let extent = if subset.is_whole { whole.extent } else { places.window(whole, ty, &window) };
        graph[operand].extent = extent;
        match subset.part {
            Part::Extracted(slice) => {
                Some((slice, places.slice(whole, extent, slice.ty(ir), slice.ty(ir).rank() != ty.rank())))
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

    fn results(&mut self, op: OpId) {
        let (ir, slice) = (self.state.ir, self.subset(op));
        let (OpNode { op: owner, model, block, .. }, position) = (&self.state.graph[op], self.position + 1);
        let (owner, model, block) = (*owner, *model, *block);
        self.step();
        for &result in owner.results(ir).iter().filter(|result| result.ty(ir).is_tensor()) {
            let id = self.define(result, block, position, model);
            let place =
                slice.filter(|&(slice, _)| slice == result).map_or_else(|| self.place_of(id), |(_, place)| place);
            let graph = &self.state.graph;
            let here = graph[graph[block].region].parallel_depth;
            let passed_on =
                |edge: &Edge| Some(&graph[graph[edge.from].value]).filter(|_| !graph[edge.from].access.writes());
            let depth =
                graph.incoming(id).filter_map(passed_on).map(|source| source.parallel_depth).fold(here, u16::min);
            let stays_undefined = |edge: &Edge| {
                passed_on(edge).is_some_and(|it| it.is_undefined)
                    && (edge.definite || edge.relation != Relation::Unknown)
            };
            let is_undefined = match graph[id].incoming {
                None => !self.state.copy_before_write && model.is_some_and(|model| model.is_undefined(result, ir)),
                Some(_) => graph.incoming(id).all(stays_undefined),
            };
            let twin = model
                .and_then(|model| model.shares_buffer_with(result, self.state))
                .map(|other| (id, self.value(other)));
            let graph = &mut self.state.graph;
            graph.twins.extend(twin);
            let node = &mut graph[id];
            (node.place, node.parallel_depth, node.is_undefined) = (place, depth, is_undefined);
        }
    }

    /// The place that all sources of a result agree on, or else a new one.
    fn place_of(&mut self, result: ValueId) -> Place {
        let State { ir, graph, places, .. } = self.state;
        let ty = graph[result].value.ty(ir);
        let mut candidates = graph.incoming(result).map(|edge| {
            let source = graph[graph[edge.from].value].place;
            match edge.relation {
                Relation::Equivalent => source,
                Relation::Reshaped => places.reshaped(source.extent, ty),
                _ => places.part(source),
            }
        });
        let agreed = candidates.next().filter(|&first| candidates.all(|other| other == first));
        drop(candidates);
        agreed.unwrap_or_else(|| places.root(ty))
    }
}

/// Marks `value`, and all that it merely aliases, as having contents that are read.
fn mark_needed(graph: &mut Graph, value: ValueId) {
    let mut pending: smallvec::SmallVec<[ValueId; 8]> = smallvec::smallvec![value];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut graph[value].is_needed, true) {
            let sources =
                graph.incoming(value).map(|edge| &graph[edge.from]).filter(|operand| operand.access == Access::None);
            pending.extend(sources.map(|operand| operand.value));
        }
    }
}
