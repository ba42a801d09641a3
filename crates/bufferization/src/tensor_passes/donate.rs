//! `--mark-donations`: which arguments of public functions are to hold which results, and which must not be written.
//!
//! It only marks. [`compute_in_donated`](super::destinations::compute_in_donated) then tries to start each result in its
//! argument, and `--store-donated-results` copies there whatever has ended up elsewhere.

use hashbrown::HashSet;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext, PassOptions};
use tenbuf_ir::{Attr, CallGraph, Diagnostic, Dict, Ir, Op, Result, Symbols};

use super::usage::Usage;
use crate::exposure::Exposure;

/// On an argument: the position of the result that it is to hold.
const DONATED_TO: &str = "tenbuf.donated_to";
const WRITABLE: &str = "bufferization.writable";
/// JAX's marks: for one result, and for any that fits.
const ALIASING_OUTPUT: &str = "tf.aliasing_output";
const BUFFER_DONOR: &str = "jax.buffer_donor";

/// An argument that is to hold a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Donation {
    /// The function's name; none for every public function.
    pub function: Option<String>,
    /// The position of the argument.
    pub argument: usize,
    /// The position of the result.
    pub result: usize,
}

impl std::str::FromStr for Donation {
    type Err = String;

    /// Reads `ARGUMENT:RESULT` or `FUNCTION:ARGUMENT:RESULT`.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.rsplitn(3, ':');
        let mut number = || parts.next().and_then(|part| part.parse().ok());
        let (Some(result), Some(argument)) = (number(), number()) else {
            return Err(format!(
                "'{text}' in 'donate' must be ARGUMENT:RESULT or FUNCTION:ARGUMENT:RESULT, such as 2:0"
            ));
        };
        Ok(Donation { function: parts.next().map(String::from), argument, result })
    }
}

pub(crate) struct MarkDonations {
    /// Whether JAX's marks count.
    pub marked: bool,
    pub pairs: Vec<Donation>,
    /// Whether an argument is donated to the result that is an update of it.
    pub updated: bool,
    pub preserves: bool,
}

impl MarkDonations {
    pub const NAME: &str = "mark-donations";

    pub fn new(options: &PassOptions) -> Result<Self, String> {
        Ok(MarkDonations {
            marked: options.flag("donate-marked"),
            pairs: options.list("donate").iter().map(|pair| pair.parse()).collect::<Result<_, _>>()?,
            updated: options.flag("donate-updated"),
            preserves: options.flag("preserve-arguments"),
        })
    }
}

/// Each marked argument of `function`, with its result.
pub(crate) fn donations(ir: &Ir, function: Function) -> Vec<(usize, usize)> {
    let result_of = |argument| usize::try_from(function.argument_attrs(ir, argument).get(DONATED_TO)?.as_int()?).ok();
    let marked = (0..function.inputs(ir).len()).filter_map(|argument| Some((argument, result_of(argument)?)));
    marked
        .filter(|&(argument, result)| function.outputs(ir).get(result) == Some(&function.inputs(ir)[argument]))
        .collect()
}

/// Removes the marks, once they have been acted on.
pub(crate) fn forget_donations(ir: &mut Ir, function: Function) {
    let without_mark = |argument| function.argument_attrs(ir, argument).without(DONATED_TO);
    let attrs: Vec<Dict> = (0..function.inputs(ir).len()).map(without_mark).collect();
    function.set_argument_attrs(ir, &attrs);
}

impl Pass for MarkDonations {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let functions: Vec<Function> =
            Function::definitions(ir, roots).into_iter().filter(|it| it.is_public(ir)).collect();
        let names: HashSet<&str> = functions.iter().map(|function| function.name(ir)).collect();
        if let Some(name) = self.pairs.iter().filter_map(|pair| pair.function.as_deref()).find(|it| !names.contains(it))
        {
            return Err(Diagnostic::error(
                ir.root().loc(ir),
                format!("'donate' names @{name}, which is no public function"),
            ));
        }
        let calls = CallGraph::new(ir, &Symbols::new(ir));
        let mut usage = Usage::new(Exposure::of(ir));
        for function in functions {
            usage.survey(ir, function.0);
            let is_called = calls.calls_to(function.0).next().is_some() || calls.is_address_taken(function);
            let results = self.choose(ir, function, &usage, is_called)?;
            if is_called && results.iter().any(Option::is_some) {
                let error =
                    function.0.error(ir, "cannot leave results in its arguments, since the module calls it too");
                return Err(error.help("move its body to a private function, and call that"));
            }
            self.mark(ir, function, &results);
        }
        Ok(())
    }
}

impl MarkDonations {
    /// For each argument, the result that it is donated to.
    fn choose(&self, ir: &Ir, function: Function, usage: &Usage, is_called: bool) -> Result<Vec<Option<usize>>> {
        let (inputs, outputs) = (function.inputs(ir), function.outputs(ir));
        let mark = |argument, name| function.argument_attrs(ir, argument).get(name).filter(|_| self.marked);
        let is_read_only =
            |argument| function.argument_attrs(ir, argument).get(WRITABLE).and_then(Attr::as_bool) == Some(false);
        let fits = |argument: usize, result: usize| {
            inputs
                .get(argument)
                .is_some_and(|ty| ty.is_tensor() && outputs.get(result) == Some(ty) && !is_read_only(argument))
        };
        let mut chosen = vec![None; inputs.len()];
        let mut is_taken = vec![false; outputs.len()];

        let named =
            self.pairs.iter().filter(|pair| pair.function.as_ref().is_none_or(|name| name == function.name(ir)));
        let aliasing = (0..inputs.len()).filter_map(|it| Some((it, mark(it, ALIASING_OUTPUT)?.as_int()? as usize)));
        for (argument, result) in named.map(|pair| (pair.argument, pair.result)).chain(aliasing) {
            let refusal =
                |why| function.0.error(ir, format!("cannot donate argument {argument} to result {result}: {why}"));
            if !fits(argument, result) {
                return Err(refusal("they must be tensors of one type, and the argument writable"));
            }
            if chosen[argument] != Some(result) && (chosen[argument].is_some() || is_taken[result]) {
                return Err(refusal("one of the two is in another pair"));
            }
            chosen[argument] = Some(result);
            is_taken[result] = true;
        }

        let is_donor = |argument| mark(argument, BUFFER_DONOR).and_then(Attr::as_bool) == Some(true);
        let updates =
            (0..outputs.len()).filter_map(|result| Some((updated_argument(ir, function, usage, result)?, result)));
        for (argument, result) in updates {
            let is_offered = is_donor(argument) || (self.updated && !is_called);
            if is_offered && fits(argument, result) && chosen[argument].is_none() && !is_taken[result] {
                chosen[argument] = Some(result);
                is_taken[result] = true;
            }
        }
        // As in XLA, any other donor goes to the first result of its type that is left.
        let mut left = hashbrown::HashMap::<_, Vec<usize>>::new();
        (0..outputs.len())
            .rev()
            .filter(|&result| !is_taken[result])
            .for_each(|it| left.entry(outputs[it]).or_default().push(it));
        for argument in (0..inputs.len()).filter(|&argument| is_donor(argument) && inputs[argument].has_static_shape())
        {
            if chosen[argument].is_none() && inputs[argument].is_tensor() && !is_read_only(argument) {
                chosen[argument] = left.get_mut(&inputs[argument]).and_then(Vec::pop);
            }
        }
        Ok(chosen)
    }

    fn mark(&self, ir: &mut Ir, function: Function, results: &[Option<usize>]) {
        let marked = |(argument, result): (usize, &Option<usize>)| {
            let attrs = function.argument_attrs(ir, argument);
            match *result {
                Some(result) => attrs.with(DONATED_TO, Attr::i64(result as i64)),
                None if self.preserves && function.inputs(ir)[argument].is_tensor() => {
                    attrs.with(WRITABLE, Attr::bool(false))
                }
                None => attrs,
            }
        };
        let attrs: Vec<Dict> = results.iter().enumerate().map(marked).collect();
        function.set_argument_attrs(ir, &attrs);
        function.record_results(ir);
        // The record could not tell an argument that was a tensor from one that the function may write as a memref.
        if self.preserves && !function.inputs(ir).iter().any(|ty| ty.is_memref()) {
            function.record_preservation(ir);
        }
    }
}

/// The argument that every return has, updated or not and with the same sizes, at `result`.
fn updated_argument(ir: &Ir, function: Function, usage: &Usage, result: usize) -> Option<usize> {
    let mut origins = function.returns(ir).map(|exit| {
        let returned = exit.operand(ir, result);
        (!usage.is_reshaped(returned) || returned.ty(ir).has_static_shape()).then(|| usage.origin(returned))
    });
    let first = origins.next()?.filter(|it| it.is_argument(ir) && it.block(ir) == function.body(ir).entry(ir))?;
    origins.all(|other| other == Some(first)).then(|| first.position(ir))
}
