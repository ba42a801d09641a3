//! The pipelines that a program is put through.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

/// A pipeline, and what to expect of its output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Configuration {
    /// The passes, as for `--pass-pipeline`.
    pub pipeline: String,
    /// Whether they free every buffer.
    pub frees: bool,
    /// Whether each result of a public function is an allocation of its own.
    pub distinct_results: bool,
    /// The one function to run, where the passes change the signatures of the others. By default, every public one.
    pub entry: Option<String>,
}

impl Configuration {
    /// The configuration of `pipeline`, which `frees` every buffer or not.
    pub fn new(pipeline: impl Into<String>, frees: bool) -> Self {
        Configuration { pipeline: pipeline.into(), frees, distinct_results: false, entry: None }
    }

    /// `bufferization-pipeline` with `options`.
    fn of_pipeline(options: &str) -> Self {
        Configuration { distinct_results: true, ..Self::new(format!("bufferization-pipeline{{{options}}}"), true) }
    }
}

const BEFORE: &[&str] = &["", "", "", "eliminate-empty-tensors,", "empty-tensor-to-alloc-tensor,", "canonicalize,"];

const ANALYSES: &[&str] = &[
    "",
    "analysis-heuristic=top-down",
    "analysis-heuristic=bottom-up-from-terminators",
    "analysis-heuristic=fuzzer analysis-fuzzer-seed=SEED",
    "analysis-heuristic=fuzzer analysis-fuzzer-seed=SEED",
    "copy-before-write",
];

const BOUNDARIES: &[&str] = &[
    "bufferize-function-boundaries",
    "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
    "bufferize-function-boundaries function-boundary-type-conversion=fully-dynamic-layout-map",
];

const BETWEEN: &[&str] = &[
    "",
    "",
    ",canonicalize,cse,canonicalize",
    ",drop-equivalent-buffer-results",
    ",func.func(buffer-hoisting,buffer-loop-hoisting)",
    ",func.func(promote-buffers-to-stack)",
];

const DEALLOCATIONS: &[&str] = &[
    "buffer-deallocation-pipeline",
    "buffer-deallocation-pipeline",
    "buffer-deallocation-pipeline{private-function-dynamic-ownership}",
    "buffer-deallocation-pipeline,func.func(optimize-allocation-liveness)",
    "buffer-deallocation-pipeline,plan-memory",
    "buffer-deallocation-pipeline,convert-bufferization-to-memref,plan-memory",
    "ownership-based-buffer-deallocation",
    "ownership-based-buffer-deallocation,canonicalize,buffer-deallocation-simplification,bufferization-lower-deallocations",
];

/// Every heuristic, fuzzer seed and layout option, `copy-before-write`, the passes around bufferization, both forms of
/// deallocation, memory planning, and `bufferization-pipeline`. It shrinks towards the default options.
pub fn configurations() -> impl Strategy<Value = Configuration> {
    let one_shot = |boundaries: &'static [&'static str]| {
        (select(ANALYSES), 0..1000u32, select(boundaries)).prop_map(|(analysis, seed, boundary)| {
            let analysis = analysis.replace("SEED", &seed.to_string());
            format!("one-shot-bufferize{{{}}}", format!("{boundary} allow-return-allocs-from-loops {analysis}").trim())
        })
    };
    let whole = (select(BEFORE), one_shot(BOUNDARIES), select(BETWEEN), select(DEALLOCATIONS));
    prop_oneof![
        1 => one_shot(BOUNDARIES).prop_map(|pass| Configuration::new(pass, false)),
        1 => one_shot(&["", "unknown-type-conversion=identity-layout-map"]).prop_map(|pass| Configuration::new(pass, false)),
        10 => whole.prop_map(|(before, pass, between, end)| Configuration::new(format!("{before}{pass}{between},{end}"), true)),
        4 => select(&["plan-memory=false", "", ""][..]).prop_map(Configuration::of_pipeline),
    ]
}

const TENSOR_PASSES: &[&str] = &[
    "canonicalize-tensor-values",
    "decompose-tensor-ops",
    "decompose-tensor-ops{only-required}",
    "read-through-rearrangements",
    "use-carried-tiles",
    "recompute-destinations",
    "hoist-tensor-reads",
    "compute-results-apart",
    "overwrite-dying-inputs",
    "compute-in-destination",
    "eliminate-empty-tensors{only-into-buffers}",
    "empty-tensor-to-alloc-tensor",
    "separate-reshapes",
    "guard-tensor-updates",
    "fuse-elementwise-producers{enough=0}",
    "order-for-peak{enough=0}",
    "slice-temporaries{enough=0}",
];

const EXTENSIONS: &[&str] =
    &["disjoint-windows", "exchange-loop-buffers", "nested-modules", "copy-op=linalg.copy", "buffer-alignment=0"];

const BUFFER_PASSES: &[&str] = &[
    "canonicalize",
    "cse",
    "remove-self-copies",
    "remove-staging-buffers",
    "drop-equivalent-buffer-results",
    "func.func(buffer-hoisting)",
    "func.func(buffer-loop-hoisting)",
    "func.func(promote-buffers-to-stack)",
    "pool-dynamic-buffers{peak-tolerance=1000}",
    "buffer-results-to-out-params",
    "buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs modify-public-functions}",
];

const PLANNING_PASSES: &[&str] = &[
    "bound-loop-allocations",
    "plan-memory",
    "func.func(optimize-allocation-liveness)",
    "convert-bufferization-to-memref",
    "canonicalize",
    "cse",
    "buffer-results-to-out-params{hoist-static-allocs modify-public-functions}",
];

const PIPELINE_OPTIONS: &[&str] = &[
    "read-through=false",
    "plan-memory=false",
    "buffer-alignment=0",
    "copy-op=linalg.copy",
    "peak-tolerance=1000",
    "minimize-peak",
];

/// Every pass in a random order within its stage: on tensors, on buffers, and after deallocation. Also
/// `bufferization-pipeline`, with each of its options.
pub fn shuffled_configurations() -> impl Strategy<Value = Configuration> {
    let some = |passes: &'static [&'static str]| subsequence(passes, 0..=passes.len()).prop_shuffle();
    let stages = (some(TENSOR_PASSES), some(EXTENSIONS), some(BUFFER_PASSES), some(PLANNING_PASSES));
    let shuffled = (stages, select(DEALLOCATIONS)).prop_map(|((tensors, extensions, buffers, planning), dealloc)| {
        let one_shot =
            format!("one-shot-bufferize{{{} allow-return-allocs-from-loops {}}}", BOUNDARIES[1], extensions.join(" "));
        // Ownership-based deallocation takes no `memref.realloc`.
        let dealloc = format!("expand-realloc{{emit-deallocs=false adopt-frees}},{dealloc}");
        Configuration::new([tensors, vec![&one_shot], buffers, vec![&dealloc], planning].concat().join(","), true)
    });
    let pipeline = some(PIPELINE_OPTIONS).prop_map(|options| Configuration::of_pipeline(&options.join(" ")));
    prop_oneof![shuffled, pipeline]
}
