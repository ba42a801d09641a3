//! The properties, and a seeded way to run them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tenbuf::interp::{CompareOptions, Verdict, compare};
use tenbuf::ir::PrintOptions;
use tenbuf::prove::{self, ProveOptions, prove};

use crate::{Configuration, Programs, configurations};

/// Checks that the pipeline accepts `text`, and that its output verifies, is the same each time, and does the same as
/// the input, with no leak, bad free or race. The error is a report.
pub fn check(text: &str, configuration: &Configuration) -> Result<(), String> {
    let transform = || tenbuf::run(text, &configuration.pipeline).map_err(|error| error.to_string());
    let (before, output) = (parse("before", text)?, transform()?);
    let with_output = |report: String| format!("{report}\nThe output:\n{output}");
    if transform()? != output {
        return Err(with_output("a second run gives another output".into()));
    }
    let mut options = CompareOptions::default();
    (options.inputs, options.allow_leaks) = (6, !configuration.frees);
    options.distinct_results = configuration.distinct_results;
    options.entry = configuration.entry.clone();
    let after = parse("after", &output).map_err(with_output)?;
    let comparison = compare(&before, &after, &options);
    if comparison.verdict() != Verdict::Agree {
        return Err(with_output(comparison.to_string()));
    }
    // Each witness checks the other: the prover must not accuse what the interpreter has passed.
    let mut wanted = ProveOptions::default();
    (wanted.entry, wanted.allow_leaks) = (options.entry, options.allow_leaks);
    (wanted.distinct_results, wanted.symbols_only) = (options.distinct_results, true);
    let proof = prove(&before, &after, &wanted);
    if proof.verdict() == prove::Verdict::Wrong { Err(with_output(proof.to_string())) } else { Ok(()) }
}

/// Checks that printing the module of `text` and parsing it again changes nothing, in the custom and the generic form.
pub fn check_round_trip(text: &str) -> Result<(), String> {
    let (module, mut generic) = (parse("original", text)?, PrintOptions::default());
    generic.generic = true;
    let original = module.print(&generic).to_string();
    for printed in [&module.print(&PrintOptions::default()).to_string(), &original] {
        let again = parse("printed", printed)?.print(&generic).to_string();
        if let Some((was, is)) = original.lines().zip(again.lines()).find(|(was, is)| was != is) {
            return Err(format!("a round trip turns\n{was}\ninto\n{is}"));
        }
    }
    Ok(())
}

fn parse(name: &str, text: &str) -> Result<tenbuf::Ir, String> {
    tenbuf::parse(name, text).map_err(|error| error.to_string())
}

/// Runs `property` on `cases` values of `strategy`, the same ones each time. `PROPTEST_CASES` gives another number, and
/// `PROPTEST_RNG_SEED` other values.
///
/// # Panics
/// If the property fails, with the smallest value found.
#[track_caller]
pub fn for_all<S: Strategy>(strategy: S, cases: u32, property: impl Fn(S::Value) -> Result<(), String>) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    let is_unset = |name| std::env::var_os(name).is_none();
    if is_unset("PROPTEST_CASES") {
        config.cases = cases;
    }
    if is_unset("PROPTEST_RNG_SEED") {
        config.rng_seed = RngSeed::Fixed(0);
    }
    if is_unset("PROPTEST_MAX_SHRINK_ITERS") {
        config.max_shrink_iters = 10_000;
    }
    if let Err(failure) = TestRunner::new(config).run(&strategy, |value| property(value).map_err(TestCaseError::fail)) {
        panic!("{failure}");
    }
}

/// [Checks](check) `cases` of `programs`, each under one of the [`configurations`], as [`for_all`] does.
#[track_caller]
pub fn assert_bufferizes(programs: &Programs, cases: u32) {
    for_all((programs.strategy(), configurations()), cases, |(program, configuration)| {
        check(program.text(), &configuration)
    });
}
