//! Tasks that read tensors. The interpreter has none, so each is moved to the latest place at which it could run.

use proptest::prelude::*;
use proptest::sample::select;
use tenbuf::interp::{CompareOptions, Verdict, compare};
use tenbuf_tests::{Programs, Scope, Tensor, for_all};

const START: &str = "\"async.execute\"";

fn task(s: &mut Scope) {
    let (tensor, zero, element) = (s.like(&Tensor::shaped(&[4], false)), s.constant(0), s.name('%'));
    s.value(format!(
        "{START}() <{{operandSegmentSizes = array<i32: 0, 0>}}> ({{
           {element} = tensor.extract {tensor}[{zero}] : {}
           vector.print {element} : i32
           \"async.yield\"() : () -> ()
         }}) : () -> !async.token",
        tensor.ty()
    ));
}

/// `text` with an await of each task before its return.
fn awaited(text: &str) -> String {
    let tokens = text.lines().filter(|line| line.contains(START)).filter_map(|line| line.split_whitespace().next());
    let awaits: String = tokens.map(|token| format!("\"async.await\"({token}) : (!async.token) -> ()\n")).collect();
    text.replacen("return ", &format!("{awaits}return "), 1)
}

/// `text` with the bodies of its tasks in the place of the first await, or else before the return.
fn run_late(text: &str) -> String {
    let (mut lines, mut kept, mut bodies) = (text.lines(), String::new(), String::new());
    while let Some(line) = lines.next() {
        if line.contains(START) {
            let body = lines.by_ref().take_while(|line| !line.contains("async.yield")).collect::<Vec<_>>().join("\n");
            lines.next();
            // The name of its element need not be unique where it goes.
            let element = body.lines().find_map(|line| line.trim_start().split_once("= ")).map(|(name, _)| name);
            let body = element.map_or(body.clone(), |name| body.replace(name, "%printed "));
            bodies += &format!("scf.execute_region {{\n{body}\nscf.yield\n}}\n");
        } else if line.contains("async.await") {
            kept += &std::mem::take(&mut bodies);
        } else {
            if line.trim_start().starts_with("return") {
                kept += &std::mem::take(&mut bodies);
            }
            kept += &format!("{line}\n");
        }
    }
    kept
}

#[test]
fn a_task_that_runs_late_sees_the_tensors_that_it_was_given() {
    let programs =
        Programs::standard().only(&["insert", "fill", "new", "generic", "extract-slice"]).with("task", 6, task);
    let pipelines = select(&["bufferization-pipeline", tenbuf::DEFAULT_PIPELINE][..]);
    for_all((programs.up_to(6).strategy(), pipelines, any::<bool>()), 200, |(program, pipeline, is_awaited)| {
        let text = if is_awaited { awaited(program.text()) } else { program.text().into() };
        let output = match tenbuf::run(&text, pipeline) {
            Err(error) if !is_awaited && error.to_string().contains("help: await the task") => return Ok(()),
            outcome => outcome.map_err(|error| error.to_string())?,
        };
        let [before, after] = [&text, &output].map(|text| tenbuf::parse("late", run_late(text)).unwrap());
        let comparison = compare(&before, &after, &CompareOptions::default());
        if comparison.verdict() == Verdict::Agree { Ok(()) } else { Err(format!("{comparison}{output}")) }
    });
}
