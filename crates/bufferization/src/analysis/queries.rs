//! The state of the analysis of one function, and the answers that models get from it.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use hashbrown::HashMap;
use tenbuf_ir::bufferize::{Access, Aliases, Analysis, BufferizeOptions, Summary};
use tenbuf_ir::{Diagnostic, Ir, Op, Region, Use, Value};

use super::classes::Classes;
use super::graph::{Decision, Graph, Position, ValueId};
use super::place::Places;
use super::summaries::Summaries;

pub(super) struct State<'a> {
    pub(super) ir: &'a Ir,
    pub(super) options: &'a BufferizeOptions,
    pub(super) summaries: &'a Summaries,
    /// The summaries so far of the recursive cycle that is being analysed.
    pub(super) provisional: HashMap<Op, Summary>,
    /// Whether this function is under `copy-before-write`.
    pub(super) copy_before_write: bool,
    /// How many steps its decisions took beyond the free ones.
    pub(super) extra_steps: usize,
    pub(super) graph: Graph,
    pub(super) places: Places,
    pub(super) classes: Classes,
    /// For each value, the first that is the same whole buffer. Empty until all is decided.
    pub(super) equivalents: Vec<ValueId>,
    /// Where the in-place writes are, in rising order.
    write_positions: OnceCell<Vec<Position>>,
    /// What models keep about this function.
    states: RefCell<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl<'a> State<'a> {
    pub(super) fn new(ir: &'a Ir, options: &'a BufferizeOptions, summaries: &'a Summaries) -> Self {
        let mut graph = Graph::default();
        graph.reserve(ir.ops_made());
        State {
            ir,
            options,
            summaries,
            provisional: HashMap::new(),
            copy_before_write: false,
            extra_steps: 0,
            graph,
            places: Places::default(),
            classes: Classes::default(),
            equivalents: Vec::new(),
            write_positions: OnceCell::new(),
            states: RefCell::default(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.graph.clear();
        self.places.clear();
        self.classes.clear();
        self.equivalents.clear();
        self.write_positions.take();
        self.states.take();
    }

    /// The class of `value`, once there are classes.
    fn class_of(&self, value: Value) -> Option<ValueId> {
        self.graph.value_id(value).filter(|_| !self.classes.is_empty()).map(|id| self.classes.find(id))
    }
}

impl Analysis for State<'_> {
    fn copies_before_write(&self) -> bool {
        self.copy_before_write
    }

    fn ir(&self) -> &Ir {
        self.ir
    }

    fn options(&self) -> &BufferizeOptions {
        self.options
    }

    fn states(&self) -> Option<&RefCell<Vec<Arc<dyn Any + Send + Sync>>>> {
        Some(&self.states)
    }

    fn summary(&self, call: Op) -> Option<&Summary> {
        let callee = self.summaries.calls.callee(call)?.0;
        self.summaries.get(callee).or_else(|| self.provisional.get(&callee))
    }

    fn access(&self, operand: Use) -> Access {
        self.graph.operand_id(operand).map_or(Access::ReadWrite, |id| self.graph[id].access)
    }

    fn aliasing_values(&self, operand: Use) -> Aliases {
        let edges = self.graph.operand_id(operand).map_or(&[][..], |id| self.graph.outgoing(id));
        let to_tensors = edges.iter().filter(|edge| self.graph[edge.to].value.ty(self.ir).is_tensor_like());
        to_tensors.fold(Aliases::none(), |all, edge| all.and(self.graph[edge.to].value, edge.relation, edge.definite))
    }

    fn aliasing_operands(&self, value: Value) -> Vec<Use> {
        let edges = self.graph.value_id(value).into_iter().flat_map(|id| self.graph.incoming(id));
        edges.map(|edge| self.graph[edge.from].slot).collect()
    }

    fn is_read(&self, value: Value) -> bool {
        self.graph.value_id(value).is_none_or(|id| self.graph[id].is_needed)
    }

    fn is_written(&self, value: Value) -> bool {
        self.class_of(value).is_none_or(|class| self.classes.first_write(class).is_some())
    }

    fn has_writes(&self, region: Region) -> bool {
        // Until all is decided, any write may still be in place.
        if self.equivalents.is_empty() {
            return true;
        }
        let Some(region) = self.graph.region_of(self.ir, region) else { return false };
        let positions = self.write_positions.get_or_init(|| {
            let writes = self.graph.operands.iter().filter(|it| it.access.writes() && it.decision == Decision::InPlace);
            writes.map(|operand| self.graph[operand.op].write).collect()
        });
        let next = positions.partition_point(|&position| position < region.start);
        positions.get(next).is_some_and(|&position| position <= region.end)
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.graph.value_id(value).is_some_and(|id| self.graph[id].is_undefined)
    }

    fn is_in_place(&self, operand: Use) -> bool {
        self.graph.operand_id(operand).is_some_and(|id| self.graph[id].decision == Decision::InPlace)
    }

    fn are_equivalent(&self, a: Value, b: Value) -> bool {
        let (Some(a), Some(b)) = (self.graph.value_id(a), self.graph.value_id(b)) else { return a == b };
        match self.equivalents.is_empty() {
            true => self.graph[a].place.extent == self.graph[b].place.extent,
            false => self.equivalents[a.0 as usize] == self.equivalents[b.0 as usize],
        }
    }

    fn alias_class(&self, value: Value) -> Value {
        self.class_of(value).map_or(value, |class| self.graph[class].value)
    }

    fn is_confined(&self, value: Value, region: Region, except: Option<Value>) -> bool {
        let (Some(class), Some(region)) = (self.class_of(value), self.graph.region_of(self.ir, region)) else {
            return false;
        };
        let first = self.classes.first_definition(class);
        // The region's arguments are defined at its start.
        let is_only_exception = first.only.is_some_and(|only| Some(self.graph[only].value) == except);
        first.position > region.start || (first.position == region.start && is_only_exception)
    }

    fn explain_origin(&self, value: Value, error: Diagnostic) -> Diagnostic {
        self.trace_origin(value, error)
    }

    fn is_read_only(&self, value: Value) -> bool {
        self.class_of(value).is_none_or(|class| self.classes.read_only(class).is_some())
    }
}
