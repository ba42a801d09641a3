//! What callers need to know of a function.
//!
//! A function is analysed as if its arguments were buffers of their own, which it may overwrite. Each call makes that
//! true: it reads, writes and aliases its operands as the summary says, so the caller copies one that is still needed,
//! or is passed twice.

use hashbrown::HashMap;
use tenbuf_ir::bufferize::{Access, Analysis, Relation, ResultSummary, Summary};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Budget, Ir, Type, Value};

use super::graph::ValueId;
use super::queries::State;

/// Up to here a summary lists every pair, as upstream's does. An all-reduce over all gradients has millions.
const ALIAS_PAIRS: Budget = Budget::new("pairs of an argument and a result", 1 << 12);

/// The access that `bufferization.access` declares for an argument.
fn declared_access(ir: &Ir, function: Function, argument: usize) -> Option<Access> {
    let word = function.argument_attrs(ir, argument).get("bufferization.access")?.as_str()?;
    Some(Access::new(word.starts_with("read"), word.ends_with("write")))
}

fn tensor_positions(types: &[Type]) -> impl Iterator<Item = usize> {
    (0..types.len()).filter(|&index| types[index].is_tensor_like())
}

/// Whether a list of results for each argument could be too long. Such a summary names only the first of the results
/// that share a buffer, which leads to the others.
fn is_wide(summary: &Summary) -> bool {
    summary.aliases.len().saturating_mul(summary.results.len()) > ALIAS_PAIRS.limit()
}

/// The summary of a function that touches nothing and returns new buffers.
pub(super) fn harmless(ir: &Ir, function: Function) -> Summary {
    let mut summary = Summary::default();
    summary.access = vec![Access::None; function.inputs(ir).len()];
    summary.aliases = vec![Vec::new(); function.inputs(ir).len()];
    summary.results = vec![ResultSummary::default(); function.outputs(ir).len()];
    summary
}

/// The summary of a function whose body is not looked at: any result may be any argument, or another result.
pub(super) fn opaque(ir: &Ir, function: Function) -> Summary {
    let mut summary = harmless(ir, function);
    let results: Vec<usize> = tensor_positions(function.outputs(ir)).collect();
    for argument in tensor_positions(function.inputs(ir)) {
        summary.access[argument] = declared_access(ir, function, argument).unwrap_or(Access::ReadWrite);
        summary.aliases[argument] =
            if is_wide(&summary) { results.iter().copied().take(1).collect() } else { results.clone() };
    }
    for &result in &results {
        summary.results[result].shares_with = Some(results[0]).filter(|&first| first != result);
        // A body may return a constant. A declaration is trusted to return writable buffers, as upstream's calling
        // convention has it.
        summary.results[result].read_only = !function.is_external(ir);
    }
    summary
}

/// Makes `summary` also allow all that `other` does.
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
        // That a result is always an argument is a promise, which a later round could break.
        summary.results[index].equivalent = None;
        if let Some(earlier) = theirs.shares_with {
            share(&mut summary.results, earlier, index);
        }
    }
}

/// Records that two results may be one buffer. `shares_with` is the parent link of a union-find.
fn share(results: &mut [ResultSummary], left: usize, right: usize) {
    let root = |mut result: usize| {
        while let Some(earlier) = results[result].shares_with {
            result = earlier;
        }
        result
    };
    let (left, right) = (root(left), root(right));
    if left != right {
        results[left.max(right)].shares_with = Some(left.min(right));
    }
}

impl State<'_> {
    /// The summary of `function`, which has just been analysed.
    pub(super) fn summarize(&self, function: Function) -> Summary {
        let ir = self.ir;
        let arguments = function.body(ir).arguments(ir);
        let mut summary = harmless(ir, function);
        let mut arguments_by_class: HashMap<ValueId, Vec<usize>> = HashMap::new();
        for index in tensor_positions(function.inputs(ir)) {
            let argument = arguments[index];
            let found = Access::new(self.is_read(argument), self.is_written(argument));
            summary.access[index] = declared_access(ir, function, index).unwrap_or(found);
            arguments_by_class.entry(self.classes.find(self.node(argument))).or_default().push(index);
        }
        for (number, exit) in function.returns(ir).enumerate() {
            let mut first_of_class = HashMap::new();
            for index in tensor_positions(function.outputs(ir)) {
                let returned = self.node(exit.operand(ir, index));
                let class = self.classes.find(returned);
                let first = *first_of_class.entry(class).or_insert(index);
                if first == index || !is_wide(&summary) {
                    for &argument in arguments_by_class.get(&class).into_iter().flatten() {
                        summary.aliases[argument].push(index);
                    }
                }
                share(&mut summary.results, first, index);
                let result = &mut summary.results[index];
                result.read_only |= self.classes.read_only(class).is_some();
                // It is always an argument only if every return agrees.
                let equivalent = self.equivalent_argument(returned, arguments);
                result.equivalent = if number == 0 || result.equivalent == equivalent { equivalent } else { None };
            }
        }
        for (index, result) in summary.results.iter().enumerate() {
            if let Some((argument, _)) = result.equivalent {
                summary.aliases[argument].push(index);
            }
        }
        for results in &mut summary.aliases {
            results.sort_unstable();
            results.dedup();
        }
        summary
    }

    fn node(&self, tensor: Value) -> ValueId {
        self.graph.value_id(tensor).expect("every tensor of the function has a node")
    }

    /// Which of `arguments` has the whole buffer of `value`, and in what shape.
    fn equivalent_argument(&self, value: ValueId, arguments: &[Value]) -> Option<(usize, Relation)> {
        let whole = &self.graph[self.equivalents[value.index()]];
        let position = whole.value.position(self.ir);
        if arguments.get(position) != Some(&whole.value) {
            return None;
        }
        let has_same_shape = whole.place == self.graph[value].place;
        Some((position, if has_same_shape { Relation::Equivalent } else { Relation::Reshaped }))
    }
}
