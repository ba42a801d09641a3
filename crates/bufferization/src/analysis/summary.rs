//! What callers need to know of a function.

use hashbrown::HashMap;
use tenbuf_ir::Ir;
use tenbuf_ir::bufferize::{Access, Analysis, Relation, ResultSummary, Summary};
use tenbuf_ir::interfaces::Function;

use super::queries::State;

/// The access that `bufferization.access` declares for an argument.
fn declared_access(ir: &Ir, function: Function, argument: usize) -> Option<Access> {
    let word = function.argument_attrs(ir, argument).get("bufferization.access")?.as_str()?;
    Some(Access::new(word.starts_with("read"), word.ends_with("write")))
}

fn tensor_positions(types: &[tenbuf_ir::Type]) -> impl Iterator<Item = usize> + Clone {
    (0..types.len()).filter(|&index| types[index].is_tensor())
}

/// The summary of a function that touches nothing and returns new buffers.
pub(super) fn harmless(ir: &Ir, function: Function) -> Summary {
    let mut summary = Summary::default();
    summary.access = vec![Access::None; function.inputs(ir).len()];
    summary.aliases = vec![Vec::new(); function.inputs(ir).len()];
    summary.results = vec![ResultSummary::default(); function.outputs(ir).len()];
    summary
}

/// The summary of a function whose body is not looked at. One that is only declared is trusted to return
/// writable buffers, as upstream's calling convention has it.
pub(super) fn opaque(ir: &Ir, function: Function) -> Summary {
    let (mut summary, results) = (harmless(ir, function), tensor_positions(function.outputs(ir)));
    for argument in tensor_positions(function.inputs(ir)) {
        summary.access[argument] = declared_access(ir, function, argument).unwrap_or(Access::ReadWrite);
        summary.aliases[argument] = results.clone().collect();
    }
    for result in results.clone() {
        summary.results[result].shares_with = results.clone().next().filter(|&first| first != result);
        summary.results[result].read_only = !function.is_external(ir);
    }
    summary
}

/// Makes `summary` also allow all that `other` does, and drops what it says of equivalence.
pub(super) fn widen(summary: &mut Summary, other: &Summary) {
    for (mine, theirs) in summary.access.iter_mut().zip(&other.access) {
        *mine = Access::new(mine.reads() || theirs.reads(), mine.writes() || theirs.writes());
    }
    for (mine, theirs) in summary.aliases.iter_mut().zip(&other.aliases) {
        mine.extend(theirs);
        mine.sort_unstable();
        mine.dedup();
    }
    for (index, theirs) in other.results.iter().enumerate() {
        summary.results[index].read_only |= theirs.read_only;
        summary.results[index].equivalent = None;
        theirs.shares_with.into_iter().for_each(|earlier| share(&mut summary.results, earlier, index));
    }
}

/// Records that two results may be one buffer. `shares_with` is the parent link of a union-find.
fn share(results: &mut [ResultSummary], a: usize, b: usize) {
    let root =
        |result: usize| std::iter::successors(Some(result), |&it| results[it].shares_with).last().unwrap_or(result);
    let (a, b) = (root(a), root(b));
    if a != b {
        results[a.max(b)].shares_with = Some(a.min(b));
    }
}

impl State<'_> {
    /// The summary of `function`, which has just been analysed.
    pub(super) fn summarize(&self, function: Function) -> Summary {
        let (ir, graph) = (self.ir, &self.graph);
        let (mut summary, arguments) = (harmless(ir, function), function.body(ir).arguments(ir));
        let id = |value| graph.value_id(value).expect("every tensor of the function has a node");
        let mut arguments_by_class: HashMap<_, Vec<usize>> = HashMap::new();
        for index in tensor_positions(function.inputs(ir)) {
            let found = || Access::new(self.is_read(arguments[index]), self.is_written(arguments[index]));
            summary.access[index] = declared_access(ir, function, index).unwrap_or_else(found);
            arguments_by_class.entry(self.classes.find(id(arguments[index]))).or_default().push(index);
        }
        for (number, exit) in function.returns(ir).enumerate() {
            let mut first_of_class = HashMap::new();
            for index in tensor_positions(function.outputs(ir)) {
                let value = id(exit.operand(ir, index));
                let (class, whole) = (self.classes.find(value), &graph[self.equivalents[value.0 as usize]]);
                arguments_by_class
                    .get(&class)
                    .into_iter()
                    .flatten()
                    .for_each(|&argument| summary.aliases[argument].push(index));
                share(&mut summary.results, *first_of_class.entry(class).or_insert(index), index);
                let relation =
                    if whole.place == graph[value].place { Relation::Equivalent } else { Relation::Reshaped };
                let equivalent = Some(whole.value.position(ir))
                    .filter(|&it| arguments.get(it) == Some(&whole.value))
                    .map(|it| (it, relation));
                let result = &mut summary.results[index];
                result.equivalent = equivalent.filter(|_| number == 0 || result.equivalent == equivalent);
                result.read_only |= self.classes.read_only(class).is_some();
            }
        }
        for results in &mut summary.aliases {
            results.sort_unstable();
            results.dedup();
        }
        summary
    }
}
