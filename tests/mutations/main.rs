//! Damaged programs never cause a panic or an invalid output.
//!
//! `MUTANTS` sets how many are made of each program, and `MUTATE` names another folder of programs than `golden`.
//! Mutants that fail are kept in `target/tmp/mutants`.

mod bytecode;
mod exercise;
mod mutate;

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mutate::{Random, mutate};

fn programs(directory: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    let expand = |path: PathBuf| if path.is_dir() { programs(&path) } else { vec![path] };
    entries.into_iter().flat_map(expand).filter(|path| path.extension().is_some_and(|it| it == "mlir")).collect()
}

fn mutants_of_each() -> usize {
    env::var("MUTANTS").map_or(8, |count| count.parse().unwrap())
}

/// Each mutant, with a name.
fn mutants() -> impl Iterator<Item = (String, String)> {
    let directory = env::var_os("MUTATE").map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("golden"), PathBuf::from);
    let count = mutants_of_each();
    programs(&directory).into_iter().enumerate().flat_map(move |(index, path)| {
        let text = fs::read_to_string(&path).unwrap();
        let code: Vec<&str> = text.lines().map(|line| line.split("//").next().unwrap()).collect();
        let (text, mut random) = (code.join("\n"), Random(index as u64));
        let name = format!("{index}_{}", path.file_stem().unwrap().display());
        (0..count).filter_map(move |number| Some((format!("{name}_{number}"), mutate(&text, &mut random)?)))
    })
}

fn keep(name: &str, text: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants").join(name).with_extension("mlir");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

#[test]
fn mutants_are_refused_or_handled() {
    let (mut failures, mut valid) = (Vec::new(), 0);
    for (name, text) in mutants() {
        let mut fail = |stage: &str| {
            eprintln!("^ {name} in {stage:.40}");
            failures.push(keep(&name, &text));
        };
        let ir = match catch_unwind(|| exercise::parse(&text).map_err(|error| error.to_string())) {
            Ok(Ok(ir)) => ir,
            Ok(Err(_)) => continue,
            Err(_) => {
                fail("parsing");
                continue;
            }
        };
        valid += 1;
        let ir = std::panic::AssertUnwindSafe(ir);
        catch_unwind(|| exercise::reprint(&ir)).unwrap_or_else(|_| fail("printing"));
        for pipeline in exercise::PIPELINES {
            catch_unwind(|| exercise::transform(ir.clone(), pipeline)).unwrap_or_else(|_| fail(pipeline));
        }
    }
    assert!(valid > 100, "only {valid} mutants reached the passes");
    assert!(failures.is_empty(), "{} failures among {valid} valid mutants: {failures:#?}", failures.len());
}

/// The first error of `mlir-opt` on each of `texts`. If it crashes, its verdict is taken to be a refusal.
fn peer_errors(texts: &[&str]) -> Vec<Option<String>> {
    let input = keep("batch", &texts.join("\n// -----\n"));
    let mut command = Command::new(env::var_os("MLIR_OPT").unwrap_or("mlir-opt-22".into()));
    command.arg(&input).args(["--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading"]);
    let output = command.env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap();
    match (output.status.code(), texts.split_at(texts.len() / 2)) {
        (Some(0 | 1), _) => {}
        (_, ([], _)) => return vec![Some("it crashed".into())],
        (_, (left, right)) => return [peer_errors(left), peer_errors(right)].concat(),
    }
    let (stderr, prefix) = (String::from_utf8_lossy(&output.stderr), format!("{}:", input.display()));
    let located = |line: &str| {
        let (place, message) = line.strip_prefix(&prefix)?.split_once(": error: ")?;
        Some((place.split(':').next()?.parse::<usize>().ok()?, message.to_owned()))
    };
    let (errors, mut start): (Vec<_>, _) = (stderr.lines().filter_map(located).collect(), 1);
    let stdout = String::from_utf8_lossy(&output.stdout);
    let verdict = |(text, printed): (&&str, &str)| {
        let lines = start..start + text.split('\n').count() + 1;
        start = lines.end;
        let message = errors.iter().find(|(line, _)| lines.contains(line));
        printed.trim().is_empty().then(|| message.map_or("no message".into(), |(_, message)| message.clone()))
    };
    texts.iter().zip(stdout.split("// -----")).map(verdict).collect()
}

/// Lists the mutants on which we and `mlir-opt` disagree, and fails if they are more than one in a hundred.
#[test]
#[ignore = "needs mlir-opt 22"]
fn verdicts_agree_with_mlir() {
    // These goldens show where we differ on purpose: the spellings of other releases, a user's description of one of
    // MLIR's ops, and a named op whose body says something else than its name.
    const INTENDED: [&str; 4] = ["_spellings", "later_mlir", "description_wins", "named_op_with_another_body"];
    let all: Vec<_> = mutants().filter(|(name, _)| !INTENDED.iter().any(|part| name.contains(part))).collect();
    let mut disagreements = 0;
    for batch in all.chunks(200) {
        let texts: Vec<&str> = batch.iter().map(|(_, text)| text.as_str()).collect();
        for ((name, text), theirs) in batch.iter().zip(peer_errors(&texts)) {
            let ours = exercise::parse(text).err().map(|error| error.to_string());
            if let Some((who, error)) = ours.map(|it| ("we refuse", it)).xor(theirs.map(|it| ("MLIR refuses", it))) {
                println!("{}: only {who}: {:.200}", keep(name, text).display(), error.lines().next().unwrap());
                disagreements += 1;
            }
        }
    }
    println!("{disagreements} disagreements on {} mutants", all.len());
    assert!(100 * disagreements <= all.len());
}
