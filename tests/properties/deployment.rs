//! The caller's outputs and workspace, and donation. The interpreter calls each function as it records.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use tenbuf::ir::interfaces::Function;
use tenbuf_tests::{Configuration, Programs, check, for_all};

const OPTIONS: &[&str] =
    &["outputs=caller", "workspace=caller", "max-size=64", "preserve-arguments", "donate-arguments"];

/// What no convention with a caller's memory can do.
const REFUSALS: [&str; 5] = [
    "no workspace can be sized",
    "whose sizes its caller cannot know",
    "is recursive",
    "its address is taken",
    "cannot be in a workspace",
];

fn pipeline(options: &str) -> Configuration {
    Configuration::new(format!("bufferization-pipeline{{{options}}}"), true)
}

/// Checks one program, and says whether it was accepted.
fn check_or_refuse(text: &str, options: &str) -> Result<bool, String> {
    let configuration = pipeline(options);
    let output = match tenbuf::run(text, &configuration.pipeline).map_err(|error| error.to_string()) {
        Err(error) if REFUSALS.iter().any(|words| error.contains(words)) => return Ok(false),
        outcome => outcome?,
    };
    let allocates = ["memref.alloc(", "bufferization.", "memref.realloc"].iter().any(|op| output.contains(op));
    if allocates && options.contains("outputs=caller") && options.contains("workspace=caller") {
        return Err(format!("this allocates:\n{output}"));
    }
    check(text, &configuration).map(|()| true)
}

#[test]
fn the_callers_memory_gives_the_same() {
    let (all, accepted) = (Cell::new(0), Cell::new(0));
    for_all(
        (Programs::wide().up_to(12).strategy(), subsequence(OPTIONS, 2..=OPTIONS.len())),
        300,
        |(program, options)| {
            // Alone, this option drops results without a record of where they are.
            let is_recorded = options.iter().any(|it| it.contains("caller") || it.contains("preserve"));
            if is_recorded {
                all.set(all.get() + 1);
                accepted.set(accepted.get() + usize::from(check_or_refuse(program.text(), &options.join(" "))?));
            }
            Ok(())
        },
    );
    assert!(2 * accepted.get() > all.get(), "only {} of {} are accepted", accepted.get(), all.get());
}

/// Pairs of an argument and a result of one static type, for each public function.
fn donations(text: &str, choices: &[Index]) -> Vec<String> {
    let ir = tenbuf::parse("program", text).unwrap();
    let mut pairs = Vec::new();
    for function in Function::definitions(&ir, &[ir.root()]).into_iter().filter(|it| it.is_public(&ir)) {
        let is_writable = |&argument: &usize| function.argument_attrs(&ir, argument).is_empty();
        let mut free: Vec<usize> = (0..function.inputs(&ir).len()).filter(is_writable).collect();
        for ((result, &ty), choice) in function.outputs(&ir).iter().enumerate().zip(choices) {
            let fitting: Vec<usize> = free.iter().copied().filter(|&it| function.inputs(&ir)[it] == ty).collect();
            if ty.is_tensor() && ty.has_static_shape() && !fitting.is_empty() {
                let argument = *choice.get(&fitting);
                free.retain(|&other| other != argument);
                pairs.push(format!("{}:{argument}:{result}", function.name(&ir)));
            }
        }
    }
    pairs
}

#[test]
fn any_argument_can_be_donated_to_any_result() {
    let donated = Cell::new(0);
    let inputs = (Programs::wide().up_to(8).strategy(), any::<[Index; 4]>(), subsequence(OPTIONS, 0..=OPTIONS.len()));
    for_all(inputs, 300, |(program, choices, options)| {
        let pairs = donations(program.text(), &choices);
        if !pairs.is_empty() {
            let options = format!("donate={} {}", pairs.join(","), options.join(" "));
            donated.set(donated.get() + usize::from(check_or_refuse(program.text(), &options)?));
        }
        Ok(())
    });
    assert!(donated.get() >= 30, "only {} programs had a pair", donated.get());
}

#[test]
fn separate_views_give_the_same() {
    for_all(Programs::wide().up_to(12).strategy(), 100, |program| check(program.text(), &pipeline("separate-views")));
}
