//! `test-analysis-only`: the decisions as attributes, under upstream's names.

use hashbrown::HashMap;
use tenbuf_ir::bufferize::{Access, Analysis};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Dict, Ir, Op, Value};

use super::cause::Cause;
use super::queries::State;

/// The attributes to set, gathered while the module cannot change.
#[derive(Default)]
pub(crate) struct Annotations {
    conflicts: bool,
    alias_sets: bool,
    attrs: Vec<(Op, String, Attr)>,
    arguments: Vec<(Function, Vec<Dict>)>,
    /// Each op with tensors, and the alias sets of its results and block arguments.
    sets: Vec<(Op, HashMap<Value, Vec<Value>>)>,
    counts: [usize; 2],
}

impl Annotations {
    /// Nothing yet. Besides the decisions, it may gather the `conflicts` and the `alias_sets`.
    pub(crate) fn new(conflicts: bool, alias_sets: bool) -> Self {
        Annotations { conflicts, alias_sets, ..Self::default() }
    }

    pub(super) fn add(&mut self, state: &State, unit: Op) {
        let (ir, graph) = (state.ir, &state.graph);
        if state.copy_before_write {
            return;
        }
        for node in graph.ops.iter().filter(|node| node.op.operand_types(ir).any(|ty| ty.is_tensor_like())) {
            let word = |slot| match graph
                .operand_id(slot)
                .filter(|_| slot.get(ir).ty(ir).is_tensor_like())
                .map(|it| graph.cause(it))
            {
                None => "none",
                // Upstream adds a loop's copies after its analysis, so it does not show them.
                Some(None | Some(Cause::LoopCarried)) => "true",
                Some(Some(_)) => "false",
            };
            let words: Vec<Attr> = node.op.slots(ir).map(|slot| Attr::string(word(slot))).collect();
            self.attrs.push((node.op, "__inplace_operands_attr__".into(), Attr::array(&words)));
        }
        if let (Some(function), Some(summary)) = (Function::of(ir, unit), state.summaries.get(unit)) {
            self.add_summary(ir, function, summary);
        }
        if self.conflicts {
            graph.causes.iter().for_each(|&cause| self.add_conflict(state, cause));
        }
        if self.alias_sets {
            let mut members: HashMap<Value, Vec<Value>> = HashMap::new();
            graph
                .values
                .iter()
                .filter(|node| node.value.ty(ir).is_tensor_like())
                .for_each(|node| members.entry(state.alias_class(node.value)).or_default().push(node.value));
            for op in graph.post_order.iter().map(|&op| graph[op].op).chain([unit]) {
                let arguments =
                    op.regions(ir).iter().flat_map(|region| region.blocks(ir)).flat_map(|block| block.arguments(ir));
                let sets = op
                    .results(ir)
                    .iter()
                    .chain(arguments)
                    .filter_map(|&it| Some((it, members.get(&state.alias_class(it))?.clone())));
                self.sets.push((op, sets.collect()));
            }
        }
    }

    fn add_summary(&mut self, ir: &Ir, function: Function, summary: &tenbuf_ir::bufferize::Summary) {
        let with_access = |(index, access): (usize, &Access)| {
            let attrs = function.argument_attrs(ir, index);
            let word =
                ["none", "read", "write", "read-write"][usize::from(access.reads()) + 2 * usize::from(access.writes())];
            if function.inputs(ir)[index].is_tensor_like() {
                attrs.with("bufferization.access", Attr::string(word))
            } else {
                attrs
            }
        };
        self.arguments.push((function, summary.access.iter().enumerate().map(with_access).collect()));
        let arguments: Vec<i64> =
            summary.results.iter().map(|result| result.equivalent.map_or(-1, |(it, _)| it as i64)).collect();
        if let Some(exit) = function.returns(ir).next().filter(|_| arguments.iter().any(|&argument| argument >= 0)) {
            let arguments: Vec<Attr> = arguments.into_iter().map(Attr::i64).collect();
            self.attrs.push((exit, "__equivalent_func_args__".into(), Attr::array(&arguments)));
        }
    }

    fn add_conflict(&mut self, state: &State, cause: Cause) {
        let ir = state.ir;
        let describe =
            |value: Value| format!("{} {}", if value.is_argument(ir) { "bbArg" } else { "result" }, value.position(ir));
        let (marks, kind) = match cause {
            Cause::Conflict { live, write, read } => {
                let definition = state.definitions(live).first().copied().unwrap_or(live);
                let marks = vec![
                    (write.owner(ir), format!("CONFL-WRITE: {}", write.position(ir))),
                    (read.owner(ir), format!("READ: {}", read.position(ir))),
                    (definition.owner(ir), format!("DEF: {}", describe(definition))),
                ];
                (marks, 0)
            }
            Cause::ReadOnly { value, .. } => (vec![(value.owner(ir), format!("NOT-WRITABLE: {}", describe(value)))], 1),
            _ => return,
        };
        let id = format!("{}_{}", ["C", "W"][kind], self.counts[kind]);
        self.counts[kind] += 1;
        self.attrs.extend(marks.into_iter().map(|(op, mark)| (op, format!("{id}[{mark}]"), Attr::unit())));
    }

    pub(crate) fn apply(self, ir: &mut Ir) {
        let names = (!self.sets.is_empty()).then(|| ir.value_names());
        for (op, sets) in self.sets {
            let name =
                |&value: &Value| Attr::string(&names.as_ref().map(|names| names.of(ir, value)).unwrap_or_default());
            let set = |value: &Value| Some(Attr::array(&sets.get(value)?.iter().map(name).collect::<Vec<_>>()));
            let of_values = |values: &[Value]| Attr::array(&values.iter().filter_map(set).collect::<Vec<_>>());
            let of_region = |region: &tenbuf_ir::Region| {
                Attr::array(&region.blocks(ir).map(|it| of_values(it.arguments(ir))).collect::<Vec<_>>())
            };
            let results = sets.keys().any(|value| !value.is_argument(ir)).then(|| of_values(op.results(ir)));
            let arguments = sets
                .keys()
                .any(|value| value.is_argument(ir))
                .then(|| Attr::array(&op.regions(ir).iter().map(of_region).collect::<Vec<_>>()));
            for (name, attr) in [("__opresult_alias_set_attr__", results), ("__bbarg_alias_set_attr__", arguments)] {
                attr.into_iter().for_each(|attr| ir.set_attr(op, name, attr));
            }
        }
        self.attrs.into_iter().for_each(|(op, name, attr)| ir.set_attr(op, &name, attr));
        self.arguments.into_iter().for_each(|(function, attrs)| function.set_argument_attrs(ir, &attrs));
    }
}
