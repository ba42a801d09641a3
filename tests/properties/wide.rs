//! The rarer statements, the passes in any order, and the budgets at their lowest.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tenbuf::ir::bufferize::Bufferizable;
use tenbuf::ir::interfaces::{Branch, Deallocation, RegionFlow};
use tenbuf::ir::pass::{PassContext, Pipeline};
use tenbuf::ir::{Budget, OpKind, PrintOptions, registry};
use tenbuf_tests::{Configuration, Program, Programs, check, configurations, for_all, shuffled_configurations};

fn any_configuration() -> impl Strategy<Value = Configuration> {
    let upstream = configurations().prop_map(|mut configuration| {
        // Ownership-based deallocation takes no `memref.realloc`.
        let pass = "ownership-based-buffer-deallocation";
        let expanded = format!("expand-realloc{{emit-deallocs=false adopt-frees}},{pass}");
        configuration.pipeline = configuration.pipeline.replace(pass, &expanded);
        configuration
    });
    prop_oneof![1 => upstream, 2 => shuffled_configurations()]
}

/// As [`check`], but the pass that makes output parameters may refuse a result whose size the caller cannot know.
fn check_or_refuse(program: &Program, configuration: &Configuration) -> Result<(), String> {
    match check(program.text(), configuration) {
        Err(report) if report.contains("error: cannot create out param for dynamically shaped result") => Ok(()),
        outcome => outcome,
    }
}

fn assert_right(programs: Programs, cases: u32) {
    let inputs = (programs.strategy(), any_configuration());
    for_all(inputs, cases, |(program, configuration)| check_or_refuse(&program, &configuration));
}

#[test]
fn rare_statements_compute_the_same() {
    assert_right(Programs::wide().up_to(16), 400);
}

#[test]
fn chains_of_layers_compute_the_same() {
    let names = [
        "print",
        "extract",
        "insert",
        "new",
        "fill",
        "rearrange",
        "reshape",
        "pad",
        "concat",
        "layers",
        "tiled-loop",
        "stepping-loop",
        "gather-scatter",
        "guarded-division",
    ];
    assert_right(Programs::wide().only(&names).up_to(8), 300);
}

#[test]
fn tensors_beside_buffers_compute_the_same() {
    let names = [
        "print",
        "insert",
        "layers",
        "to-tensor",
        "to-buffer",
        "late-materialization",
        "scratch",
        "realloc",
        "carried-view",
        "stored",
        "distinct-objects",
        "if",
        "for",
        "branch",
        "call",
    ];
    assert_right(Programs::wide().only(&names).up_to(8), 200);
}

/// Donation changes the signatures of public functions, so they are watched from a caller that has no results.
#[test]
fn donated_arguments_hold_the_results() {
    let mut configuration = Configuration::new("bufferization-pipeline{donate-arguments}", true);
    configuration.entry = Some("entry".into());
    let is_bare_entry = |line: &str| line.contains("@entry(") && line.contains("-> ()");
    let programs = Programs::standard().only(&["call", "insert", "print", "generic", "update-slice", "for", "if"]);
    for_all(programs.up_to(10).strategy(), 200, |program| match program.text().lines().any(is_bare_entry) {
        true => check(&program.text().replace("func.func private", "func.func"), &configuration),
        false => Ok(()),
    });
}

#[test]
fn partial_bufferization_computes_the_same() {
    let filters = [
        "no-analysis-func-filter=entry",
        "dialect-filter=cf,scf,tensor,bufferization",
        "dialect-filter=linalg,cf,scf,tensor,bufferization,arith",
    ];
    let inputs = (Programs::standard().up_to(10).strategy(), proptest::sample::select(filters.to_vec()));
    for_all(inputs, 100, |(program, filter)| {
        let boundaries =
            if filter.starts_with("dialect") { "allow-unknown-ops" } else { "bufferize-function-boundaries" };
        let pipeline = format!("one-shot-bufferize{{{boundaries} allow-return-allocs-from-loops {filter}}}");
        check(program.text(), &Configuration::new(pipeline, false))
    });
}

/// Only a large module is analysed on several threads.
#[test]
fn threads_change_no_decision() {
    for_all(proptest::collection::vec(Programs::standard().strategy(), 120), 1, |programs| {
        let renamed = programs.iter().enumerate().map(|(number, program)| {
            let prefix = format!("@p{number}_");
            program.text().replace('@', &prefix)
        });
        let text: String = renamed.collect();
        let outputs = [true, false].map(|allows_threads| {
            let (mut module, mut cx) = (tenbuf::parse("large", &text).unwrap(), PassContext::new());
            cx.allow_threads(allows_threads);
            Pipeline::parse("bufferization-pipeline").unwrap().apply(&mut module, &mut cx).unwrap();
            module.print(&PrintOptions::default()).to_string()
        });
        if outputs[0] == outputs[1] { Ok(()) } else { Err("the outputs differ".into()) }
    });
}

#[test]
fn spent_budgets_cost_copies_but_change_no_result() {
    let cases = (Programs::wide().up_to(14).strategy(), any_configuration(), 0..2usize);
    for_all(cases, 300, |(program, configuration, cap)| {
        Budget::capped(cap, || check_or_refuse(&program, &configuration))
    });
}

fn has_model(kind: OpKind) -> bool {
    !kind.models::<dyn Bufferizable>().is_empty()
        || !kind.models::<dyn RegionFlow>().is_empty()
        || !kind.models::<dyn Branch>().is_empty()
        || !kind.models::<dyn Deallocation>().is_empty()
}

#[test]
fn every_op_with_a_model_has_a_statement() {
    let (strategy, mut runner) = (Programs::wide().strategy(), TestRunner::deterministic());
    let mut written = HashSet::new();
    for _ in 0..4000 {
        let program = strategy.new_tree(&mut runner).unwrap().current();
        let words = program.text().split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '.'));
        written.extend(words.filter_map(registry::find).map(OpKind::name));
    }
    // The custom forms leave out the dialect of a return, and the terminator of a `vector.mask`.
    written.extend(["func.return", "vector.yield"]);
    // The ops of `sparse_tensor` are analysed but have no buffer form, so there is no output to check. The buffer
    // form of `arith.index_cast` has no meaning, and nothing lowers it; only its scalar form is written.
    // Tasks reorder what a program prints and stores, so their statements are apart, in `tasks.rs`.
    let is_exempt = |kind: OpKind| ["sparse_tensor", "async"].contains(&kind.dialect());
    let modelled = registry::ops().iter().copied().filter(|&kind| has_model(kind) && !is_exempt(kind));
    let missing: Vec<_> = modelled.map(OpKind::name).filter(|name| !written.contains(name)).collect();
    assert!(missing.is_empty(), "no statement writes {missing:?}");
}
