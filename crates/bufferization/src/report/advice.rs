//! Finds what would lower the peak of each public function, by trying it.

use hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{PassContext, Pipeline};
use tenbuf_ir::{Ir, Type};

use super::FunctionReport;
use crate::explain::pipeline_trial;
use crate::footprint::{EXAMPLE_SIZE, Figures, Footprint, measure};
use crate::{BufferizationPipeline, PipelineOptions};

/// A change of flags, with the peaks before and after it.
pub(super) struct Advice {
    pub kind: &'static str,
    pub text: String,
    pub before: u64,
    pub after: u64,
    /// Whether those are for [`EXAMPLE_SIZE`].
    pub is_example: bool,
}

struct Candidate {
    kind: &'static str,
    spelling: &'static str,
    set: fn(&mut PipelineOptions),
    /// Whether it could help a function with these arguments and results, under these options.
    may_help: fn(&PipelineOptions, &[Type], &[Type]) -> bool,
    /// What the user must be sure of first.
    condition: &'static str,
}

/// The first is for other passes than the pipeline. The rest must then do better than it.
const CANDIDATES: [Candidate; 4] = [
    Candidate { kind: "pipeline", spelling: "", set: |_| {}, may_help: |_, _, _| true, condition: "" },
    Candidate {
        kind: "donate",
        spelling: "donate-arguments donate-marked",
        set: |options| (options.donate_arguments, options.donate_marked) = (true, true),
        may_help: |options, inputs, outputs| {
            let given: hashbrown::HashSet<&Type> = inputs.iter().filter(|ty| ty.is_tensor()).collect();
            !(options.donate_arguments && options.donate_marked) && outputs.iter().any(|ty| given.contains(ty))
        },
        condition: "if callers can find results in the arguments that they passed, ",
    },
    Candidate {
        kind: "minimize-peak",
        spelling: "minimize-peak",
        set: |options| options.minimize_peak = true,
        may_help: |options, _, _| !options.minimize_peak && options.memory_budget.is_none(),
        condition: "if your back end takes fused ops and loops over slices, ",
    },
    Candidate {
        kind: "caller-outputs",
        spelling: "outputs=caller",
        set: |options| options.caller_outputs = true,
        may_help: |options, _, outputs| !options.caller_outputs && outputs.iter().any(|ty| ty.is_tensor()),
        condition: "if callers have buffers for the results, ",
    },
];

/// The peak of `function` for the given `sizes` or else for examples, and whether it is for examples.
fn peak(function: &Footprint, sizes: &[u64]) -> Option<(u64, bool)> {
    let exact = |sizes: &[u64]| Figures::of(function, sizes).peak().amount.exact();
    exact(sizes)
        .map(|bytes| (bytes, false))
        .or_else(|| Some((exact(&[EXAMPLE_SIZE]).filter(|_| sizes.is_empty())?, true)))
}

/// Adds advice to `functions`, which `passes` made of `input`.
pub(super) fn add(input: &Ir, passes: &Pipeline, threads: bool, sizes: &[u64], functions: &mut [FunctionReport]) {
    let pipeline = passes.find::<BufferizationPipeline>();
    let present = pipeline.map(|pipeline| pipeline.options().clone()).unwrap_or_default();
    let definitions = Function::definitions(input, &[input.root()]);
    let originals: HashMap<_, _> =
        definitions.into_iter().map(|it| ((Some(it.name(input)), it.0.loc(input)), it)).collect();
    let known_peak = |function: &FunctionReport| peak(&function.footprint, sizes).filter(|&(bytes, _)| bytes > 0);
    let mut open: Vec<_> =
        functions.iter_mut().filter(|it| it.footprint.is_public).filter_map(|it| Some((known_peak(it)?, it))).collect();
    for candidate in &CANDIDATES[usize::from(pipeline.is_some())..] {
        let may_help = |function: &FunctionReport| {
            let original = originals.get(&(function.footprint.name, function.footprint.loc));
            original.is_some_and(|it| (candidate.may_help)(&present, it.inputs(input), it.outputs(input)))
        };
        if !open.iter().any(|(_, function)| may_help(function)) {
            continue;
        }
        let Some(trial) = pipeline_trial(passes, candidate.spelling, candidate.set) else { continue };
        let (mut ir, mut cx) = (input.clone(), PassContext::new());
        cx.allow_threads(threads);
        if trial.passes.apply(&mut ir, &mut cx).is_err() {
            continue;
        }
        let measured = measure(&ir, &[]);
        let peaks: HashMap<_, _> =
            measured.iter().map(|function| ((function.name, function.loc), peak(function, sizes))).collect();
        for ((before, is_example), function) in open.iter_mut().filter(|(_, function)| may_help(function)) {
            let after = peaks.get(&(function.footprint.name, function.footprint.loc)).copied().flatten();
            // Less than a percent is not worth a change of flags.
            let to_beat =
                function.advice.iter().find(|it| it.kind == CANDIDATES[0].kind).map_or(*before, |it| it.after);
            if let Some((after, _)) = after.filter(|&(after, _)| after < to_beat - to_beat / 100) {
                let text = format!("{}{}", candidate.condition, trial.advice);
                function.advice.push(Advice {
                    kind: candidate.kind,
                    text,
                    before: *before,
                    after,
                    is_example: *is_example,
                });
            }
        }
    }
}
