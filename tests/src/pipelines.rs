//! The pipelines that a program is put through.

use proptest::prelude::*;
use proptest::sample::select;

/// A pipeline, and what to expect of its output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Configuration {
    /// The passes, as for `--pass-pipeline`.
    pub pipeline: String,
    /// Whether they free every buffer.
    pub frees: bool,
}

impl Configuration {
    /// The configuration of `pipeline`, which `frees` every buffer or not.
    pub fn new(pipeline: impl Into<String>, frees: bool) -> Self {
        Configuration { pipeline: pipeline.into(), frees }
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
        4 => select(&["{plan-memory=false}", "", ""][..]).prop_map(|it| Configuration::new(format!("bufferization-pipeline{it}"), true)),
    ]
}
