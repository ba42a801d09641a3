//! The prover against the interpreter, on right outputs and on sabotaged ones.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::Index;
use tenbuf::interp::{self, CompareOptions, compare};
use tenbuf::prove::{ProveOptions, Verdict, prove};
use tenbuf_tests::{Programs, for_all};

const PIPELINES: [&str; 2] = [
    "bufferization-pipeline",
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},buffer-deallocation-pipeline",
];

/// The verdicts of the interpreter, and of the prover without it. None if the output is not even valid.
fn verdicts(before: &str, after: &str) -> Option<(interp::Verdict, Verdict)> {
    let (before, after) = (tenbuf::parse("before", before).unwrap(), tenbuf::parse("after", after).ok()?);
    let (mut running, mut proving) = (CompareOptions::default(), ProveOptions::default());
    (running.limits.steps, proving.symbols_only) = (1_000_000, true);
    Some((compare(&before, &after, &running).verdict(), prove(&before, &after, &proving).verdict()))
}

/// `output` with one line dropped, doubled or moved up, or with one value in place of another.
fn sabotaged(output: &str, kind: usize, places: [Index; 2]) -> String {
    const TARGETS: [&str; 6] =
        ["memref.", "linalg.", "vector.transfer", "scf.yield", "arith.constant true", "arith.constant false"];
    let mut lines: Vec<String> = output.lines().map(String::from).collect();
    let targets: Vec<_> = (1..lines.len()).filter(|&at| TARGETS.iter().any(|word| lines[at].contains(word))).collect();
    if targets.is_empty() {
        return output.into();
    }
    let at = *places[0].get(&targets);
    let values = |line: &str| -> Vec<String> {
        let words = line.split(|c: char| !(c.is_alphanumeric() || "%_#".contains(c)));
        words.filter(|word| word.starts_with('%')).map(String::from).collect()
    };
    match (kind, values(&lines[at]).pop()) {
        (0, _) => drop(lines.remove(at)),
        (1, _) => lines.insert(at, lines[at].clone()),
        (2, _) => lines.swap(at - 1, at),
        (_, Some(_)) if lines[at].contains("constant") => {
            lines[at] = lines[at].replace("true", "no").replace("false", "true").replace(" no", " false")
        }
        (_, Some(last)) => {
            let old = places[1].get(&values(&lines[at])).clone();
            let kin: Vec<_> = values(&lines[..at].concat())
                .into_iter()
                .filter(|it| it.get(..2) == old.get(..2))
                .chain([last])
                .collect();
            lines[at] = lines[at].replace(&old, places[1].get(&kin).as_str());
        }
        (_, None) => {}
    }
    lines.join("\n")
}

#[test]
fn no_sabotaged_output_that_runs_wrong_is_proved() {
    let wrong = Cell::new(0);
    let sabotages = prop::collection::vec((0..5usize, any::<[Index; 2]>()), 4);
    for_all((Programs::wide().up_to(8).strategy(), 0..2usize, sabotages), 200, |(program, pipeline, sabotages)| {
        let output = tenbuf::run(program.text(), PIPELINES[pipeline]).map_err(|error| error.to_string())?;
        for (kind, places) in sabotages {
            let damaged = sabotaged(&output, kind, places);
            match verdicts(program.text(), &damaged) {
                Some((interp::Verdict::Differ, Verdict::Proved)) => return Err(format!("this is proved:\n{damaged}")),
                Some((interp::Verdict::Differ, _)) => wrong.set(wrong.get() + 1),
                _ => {}
            }
        }
        Ok(())
    });
    assert!(wrong.get() >= 20, "only {} sabotages did harm", wrong.get());
}

#[test]
fn most_outputs_are_proved_by_symbols_alone() {
    let (all, proved) = (Cell::new(0), Cell::new(0));
    for_all((Programs::standard().up_to(8).strategy(), 0..2usize), 100, |(program, pipeline)| {
        let output = tenbuf::run(program.text(), PIPELINES[pipeline]).map_err(|error| error.to_string())?;
        all.set(all.get() + 1);
        proved.set(
            proved.get()
                + usize::from(verdicts(program.text(), &output) == Some((interp::Verdict::Agree, Verdict::Proved))),
        );
        Ok(())
    });
    println!("{} of {} are proved", proved.get(), all.get());
    assert!(proved.get() * 10 >= all.get() * 7);
}
