//! What weights cost in memory: in one large file of bytecode, and in a process that reads model after model.
//!
//! It needs Linux, `target/release/tenbuf-opt`, 7 GiB of memory and 12 GiB of temporary files. It fails past the limits
//! that the manual states.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use tenbuf::ir::ParseOptions;
use tenbuf::{Ir, Job};

const MEGABYTE: usize = 1_000_000;
const BLOB_BYTES: usize = 64 << 20;
const BLOBS: usize = 96;
const MODELS: usize = 1000;
const MODEL_BYTES: usize = 10 * MEGABYTE;

/// The bytes that `process` has resident and that no file backs; none once it has ended.
fn heap_of(process: u32) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with("RssAnon:"))?;
    let kibibytes: usize = line.split_whitespace().nth(1)?.parse().ok()?;
    Some(kibibytes << 10)
}

/// A function that reads one element of `constant`.
fn reader(name: &str, constant: &str, bytes: usize) -> String {
    format!(
        "func.func @{name}(%i: index) -> i8 {{
           %w = arith.constant {constant} : tensor<{bytes}xi8>
           %x = tensor.extract %w[%i] : tensor<{bytes}xi8>
           return %x : i8
         }}\n"
    )
}

/// The digits of `bytes` bytes, which differ for each `seed`.
fn digits(seed: usize, bytes: usize) -> String {
    format!("{seed:016X}{}", "0123456789ABCDEF".repeat(bytes / 8 - 1))
}

/// No text can hold that many weights, so each goes through bytecode of its own.
fn large_module() -> Ir {
    let reader_of = |index| reader(&format!("f{index}"), &format!("dense_resource<w{index}>"), BLOB_BYTES);
    let mut module = tenbuf::parse("large", (0..BLOBS).map(reader_of).collect::<String>()).unwrap();
    for index in 0..BLOBS {
        let blob = format!("w{index}: \"0x40000000{}\"", digits(index, BLOB_BYTES));
        let text = format!("{}{{-# dialect_resources: {{ builtin: {{ {blob} }} }} #-}}", reader_of(index));
        let bytecode = tenbuf::parse("part", text).unwrap().to_bytecode().unwrap().to_vec();
        let part = tenbuf::read("part", bytecode, &ParseOptions::default()).unwrap();
        module.resources_mut().merge(part.resources().clone());
    }
    module
}

fn one_large_file() {
    let input = NamedTempFile::new().unwrap();
    large_module().to_bytecode().unwrap().write_to(&mut BufWriter::new(input.as_file())).unwrap();
    input.as_file().sync_all().unwrap();

    let output = NamedTempFile::new().unwrap();
    let start = Instant::now();
    std::io::copy(&mut File::open(input.path()).unwrap(), &mut output.as_file()).unwrap();
    let copying = start.elapsed().as_secs_f64();
    drop(output);

    let output = NamedTempFile::new().unwrap();
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/release/tenbuf-opt"));
    command.arg(input.path()).args(["--bufferization-pipeline", "--emit-bytecode", "-o"]).arg(output.path());
    let start = Instant::now();
    let mut tool = command.spawn().unwrap();
    let mut heap = 0;
    while let Some(now) = heap_of(tool.id()) {
        heap = heap.max(now);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(tool.wait().unwrap().success());
    let seconds = start.elapsed().as_secs_f64();

    let (gibibytes, megabytes) = (fs::metadata(output.path()).unwrap().len() >> 30, heap / MEGABYTE);
    println!("{gibibytes} GiB of resources: {seconds:.1} s and {megabytes} MB of heap; copying takes {copying:.1} s");
    assert!(heap < 200 * MEGABYTE);
}

fn model_after_model() {
    let job = Job::new("bufferization-pipeline");
    let before = heap_of(std::process::id()).unwrap();
    for index in 0..MODELS {
        let constant = format!("dense<\"0x{}\">", digits(index, MODEL_BYTES));
        let text = reader(&format!("model{index}"), &constant, MODEL_BYTES);
        assert!(job.run("model", text.into_bytes()).output.unwrap().len() > MODEL_BYTES);
    }
    let growth = heap_of(std::process::id()).unwrap().saturating_sub(before);
    println!("{MODELS} models of {} MB: the process grows by {} MB", MODEL_BYTES / MEGABYTE, growth / MEGABYTE);
    assert!(growth < 50 * MEGABYTE);
}

fn main() {
    model_after_model();
    one_large_file();
}
