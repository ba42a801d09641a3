//! Properties of random programs. `PROPTEST_CASES` runs them for longer.

mod all_pairs;
mod corners;
mod deployment;
mod in_place;
mod proofs;
mod refusals;
mod restructuring;
mod tasks;
mod wide;

use proptest::prelude::*;
use tenbuf::ir::bufferize::Heuristic;
use tenbuf_tests::{Configuration, Programs, assert_bufferizes, check, check_round_trip, configurations, for_all};

#[test]
fn output_computes_the_same() {
    assert_bufferizes(&Programs::standard(), 300);
}

/// Few kinds of statement meet each other more often.
#[test]
fn slices_in_loops_compute_the_same() {
    let names = [
        "insert",
        "print",
        "constant",
        "fill",
        "generic",
        "extract-slice",
        "insert-slice",
        "update-slice",
        "for",
        "forall",
    ];
    assert_bufferizes(&Programs::standard().only(&names).up_to(14), 200);
}

#[test]
fn control_flow_frees_each_buffer_once() {
    let names =
        ["insert", "print", "new", "select", "extract-slice", "if", "for", "while", "branch", "branch-loop", "call"];
    assert_bufferizes(&Programs::standard().only(&names).up_to(10), 200);
}

#[test]
fn print_then_parse_is_the_identity() {
    for_all((Programs::standard().strategy(), configurations()), 64, |(program, configuration)| {
        check_round_trip(program.text())?;
        check_round_trip(&tenbuf::run(program.text(), &configuration.pipeline).map_err(|error| error.to_string())?)
    });
}

#[test]
fn decisions_agree_with_all_pairs() {
    let heuristics = prop_oneof![
        Just(Heuristic::BottomUp),
        Just(Heuristic::TopDown),
        Just(Heuristic::BottomUpFromTerminators),
        any::<u32>().prop_map(Heuristic::Fuzzer),
    ];
    let programs = Programs::standard().only(all_pairs::STATEMENTS);
    for_all((programs.strategy(), heuristics), 200, |(program, heuristic)| all_pairs::check(program.text(), heuristic));
}

#[test]
fn a_pipeline_that_should_free_and_does_not_is_caught() {
    let text = "func.func @f(%x: i32) {\n  %t = tensor.splat %x : tensor<2xi32>\n  return\n}";
    let report = check(text, &Configuration::new("one-shot-bufferize", true)).unwrap_err();
    assert!(report.contains("never freed"), "{report}");
}
