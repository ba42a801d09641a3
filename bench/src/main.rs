//! Measures `tenbuf-opt`, which must be beside this program, as a whole process.

mod growth;
mod plot;
mod process;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::ExitCode;

use process::{Result, Tools};
use tenbuf_bench::{FLAGS, ORDINARY, families};

const USAGE: &str = "usage: tenbuf-bench COMMAND
  program FAMILY OPS   print a program
  families             list the families
  compare [OPS]        time and memory, beside mlir-opt only parsing and printing (default: a million ops)
  weights [MIB]        time and memory for a file of constants, beside copying it (default: 1024)
  plot                 draw time against ops for both tools, as SVG
  growth [FAMILY...]   fail if twice the ops take over 2.15 times the instructions (needs valgrind)
The peer is $MLIR_OPT, or else mlir-opt-22 on the PATH. Memory is measured with GNU time.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = run(&args.iter().map(String::as_str).collect::<Vec<_>>());
    outcome.map_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(args: &[&str]) -> Result<()> {
    let named = |name: &str| families().find(|family| family.name == name).ok_or(format!("no family is called {name}"));
    let number = |given: &[&str], default: usize| given.first().map_or(Ok(default), |text| text.parse());
    match args {
        ["program", family, ops] => Ok(std::io::stdout().write_all(named(family)?.program(ops.parse()?).as_bytes())?),
        ["families"] => Ok(families().try_for_each(|family| writeln!(std::io::stdout(), "{}", family.name))?),
        ["compare", ops @ ..] => compare(&Tools::find()?, number(ops, 1_000_000)?),
        ["weights", size @ ..] => weights(&Tools::find()?, number(size, 1024)?),
        ["plot"] => plot::draw(&Tools::find()?),
        ["growth"] => growth::check(&Tools::find()?, families().collect()),
        ["growth", names @ ..] => {
            growth::check(&Tools::find()?, names.iter().map(|name| named(name)).collect::<Result<_, _>>()?)
        }
        _ => Err(USAGE.into()),
    }
}

fn compare(tools: &Tools, ops: usize) -> Result<()> {
    println!("| Family | tenbuf, whole job | mlir-opt, parse and print |\n|---|---|---|");
    for family in ORDINARY {
        let input = tools.input(&family.program(ops))?;
        let ours = tools.measure(&tools.ours, input.path(), &FLAGS)?;
        let theirs = tools.peer.as_ref().map(|peer| tools.measure(peer, input.path(), &[])).transpose()?;
        println!("| {} | {ours} | {} |", family.name, theirs.map_or("not installed".into(), |cost| cost.to_string()));
    }
    Ok(())
}

/// Times a file of `mebibytes` constants of one mebibyte each, in both spellings.
fn weights(tools: &Tools, mebibytes: usize) -> Result<()> {
    const TYPE: &str = "tensor<131072xi32>";
    let digits = "0123456789ABCDEF".repeat((1 << 16) - 1);
    for spelling in ["hex", "resource"] {
        let input = tools.input("")?;
        let mut out = BufWriter::new(File::create(input.path())?);
        for i in 0..mebibytes {
            write!(out, "func.func @w{i}(%i: index) -> i32 {{\n%w = arith.constant ")?;
            match spelling {
                "hex" => write!(out, "dense<\"0x{i:016X}{digits}\">")?,
                _ => write!(out, "dense_resource<w{i}>")?,
            }
            writeln!(out, " : {TYPE}\n%x = tensor.extract %w[%i] : {TYPE}\nreturn %x : i32\n}}")?;
        }
        if spelling == "resource" {
            writeln!(out, "{{-# dialect_resources: {{ builtin: {{")?;
            for i in 0..mebibytes {
                writeln!(out, "{}w{i}: \"0x04000000{i:016X}{digits}\"", if i == 0 { "" } else { "," })?;
            }
            writeln!(out, "}} }} #-}}")?;
        }
        out.flush()?;
        let (ours, copy) = (tools.measure(&tools.ours, input.path(), &FLAGS)?, tools.copy(input.path())?);
        println!("{mebibytes} MiB of {spelling} constants: {ours}; reading and writing the file takes {copy:.2} s");
    }
    Ok(())
}
