//! Checks that work grows in step with the program, by counting instructions at two sizes.
//!
//! Unlike time, the count does not depend on what else the machine does. Unlike a counter of our own, it also sees
//! the work inside lists, maps and sorts.

use std::process::Command;

use tenbuf_bench::{FLAGS, Family};

use crate::process::{Result, Tools, stderr_of};

const SIZES: [usize; 2] = [2000, 4000];
/// The search for a packing has a fixed budget, which would drown the rest of this family's work. At these sizes it is not begun.
const HARD_TO_PACK: (&str, [usize; 2]) = ("far_reads", [28_000, 56_000]);
/// Linear work grows twofold between the sizes, and quadratic work fourfold.
const MAX_GROWTH: f64 = 2.15;

/// Together these run every pass and every heuristic.
const CONFIGURATIONS: [(&str, &[&str]); 4] = [
    ("default", &FLAGS),
    ("pipeline", &["--bufferization-pipeline", "--explain-copies"]),
    (
        "companions",
        &[
            "--eliminate-empty-tensors",
            "--empty-tensor-to-alloc-tensor",
            "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops analysis-heuristic=top-down \
             function-boundary-type-conversion=identity-layout-map",
            "--drop-equivalent-buffer-results",
            "--buffer-hoisting",
            "--buffer-loop-hoisting",
            "--buffer-results-to-out-params",
            "--buffer-deallocation-pipeline=private-function-dynamic-ownership",
            "--optimize-allocation-liveness",
            "--plan-memory",
        ],
    ),
    (
        "pass by pass",
        &[
            "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops \
             analysis-heuristic=bottom-up-from-terminators",
            "--promote-buffers-to-stack=max-alloc-size-in-bytes=64",
            "--ownership-based-buffer-deallocation",
            "--canonicalize",
            "--buffer-deallocation-simplification",
            "--convert-bufferization-to-memref",
        ],
    ),
];

/// MLIR's form of deallocation lists each live buffer on each edge, so its size is their product.
const QUADRATIC_OUTPUT: [(&str, &str); 3] = [
    ("live_across_blocks", "pass by pass"),
    ("checked_layers", "pass by pass"),
    ("layers_in_block_loop", "pass by pass"),
];

fn instructions(tools: &Tools, program: &str, flags: &[&str]) -> Result<f64> {
    let (input, mut command) = (tools.input(program)?, Command::new("valgrind"));
    command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
    command.arg(&tools.ours).arg(input.path()).args(flags).args(["--mlir-disable-threading", "-o", "/dev/null"]);
    let report = stderr_of(&mut command)?;
    let count = report.rsplit_once("refs:").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(count.ok_or("valgrind reported no count")?.replace(',', "").parse()?)
}

/// Prints a line for `family`, and returns its worst growth.
fn growth(tools: &Tools, family: Family) -> Result<f64> {
    let sizes = if family.name == HARD_TO_PACK.0 { HARD_TO_PACK.1 } else { SIZES };
    let (programs, mut line, mut worst) = (sizes.map(|ops| family.program(ops)), format!("{:20}", family.name), 0.0);
    for (name, flags) in
        CONFIGURATIONS.into_iter().filter(|&(name, _)| !QUADRATIC_OUTPUT.contains(&(family.name, name)))
    {
        let (small, large) = (instructions(tools, &programs[0], flags)?, instructions(tools, &programs[1], flags)?);
        line += &format!("  {name} {:4.2}x ({:3.0}k an op)", large / small, large / sizes[1] as f64 / 1000.0);
        worst = (large / small).max(worst);
    }
    println!("{line}");
    Ok(worst)
}

pub fn check(tools: &Tools, families: Vec<Family>) -> Result<()> {
    let share = families.len().div_ceil(std::thread::available_parallelism()?.get());
    let worst_of =
        |some: &[Family]| some.iter().try_fold(0.0, |worst, &it| Result::<f64>::Ok(growth(tools, it)?.max(worst)));
    let worst = std::thread::scope(|scope| {
        let threads: Vec<_> = families.chunks(share).map(|some| scope.spawn(move || worst_of(some))).collect();
        threads.into_iter().try_fold(0.0, |worst, it| Result::<f64>::Ok(it.join().expect("no panic")?.max(worst)))
    })?;
    println!("at worst {worst:.2} times the instructions for twice the ops");
    if worst <= MAX_GROWTH { Ok(()) } else { Err(format!("that is more than {MAX_GROWTH}").into()) }
}
