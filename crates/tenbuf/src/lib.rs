//! MLIR's One-Shot Bufferize and buffer deallocation, in near-linear time.
//!
//! This crate links the [`ir`], the [`bufferization`] passes and the [`dialects`], and offers one call from text to
//! text:
//!
//! ```
//! # fn main() -> Result<(), tenbuf::Error> {
//! let output = tenbuf::bufferize(
//!     "func.func @f(%t: tensor<4xf32>, %i: index, %x: f32) -> f32 {
//!        %new = tensor.insert %x into %t[%i] : tensor<4xf32>
//!        %y = tensor.extract %new[%i] : tensor<4xf32>
//!        return %y : f32
//!      }",
//! )?;
//! assert!(output.contains("memref.store") && !output.contains("memref.copy"));
//! # Ok(()) }
//! ```
//!
//! [`run`] takes a pipeline of your choice. [`parse`] and [`run_on`] are the same steps for a caller who keeps the
//! module. [`bufferization::analyze`] decides without rewriting, and [`bufferization::OneShotBufferize`] takes options
//! with hooks. A [`Job`] takes bytes, and gives the output, the messages and the report as plain data.
//!
//! # Features
//!
//! Each dialect has a feature of its name (`linalg`, `sparse-tensor`, ..), on by default. The dialects whose ops
//! bufferization emits are always linked. The feature `op-models`, also on by default, adds `OpModels`, for ops that are
//! described in TOML. The feature `opt` adds `opt_main`, the whole of `tenbuf-opt` as a function.
//! The feature `eval` adds `interp`, an interpreter and a checker for bufferizations, and `execute`; the two together
//! add `run_main`, the whole of `tenbuf-run`. The feature `prove` adds `prove`, and `--prove` in both tools.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

#[cfg(feature = "opt")]
mod arguments;
pub mod dialects;
mod error;
mod job;
#[cfg(feature = "op-models")]
mod op_models;
#[cfg(feature = "opt")]
mod opt;
#[cfg(feature = "prove")]
mod proving;
#[cfg(all(feature = "eval", feature = "opt"))]
mod runner;
mod tosa;
mod upstream_ops;

pub use error::Error;
pub use job::{Job, Message, Note, Outcome, Place};
#[cfg(feature = "op-models")]
pub use op_models::OpModels;
#[cfg(feature = "opt")]
pub use opt::{opt_main, opt_with};
#[cfg(feature = "prove")]
#[doc(hidden)]
pub use proving::prove_output;
#[cfg(all(feature = "eval", feature = "opt"))]
pub use runner::{run_main, run_with};
pub use tenbuf_bufferization as bufferization;
#[cfg(feature = "eval")]
pub use tenbuf_interp as interp;
pub use tenbuf_ir as ir;
pub use tenbuf_ir::Ir;
pub use tenbuf_ir::pass::Pipeline;
#[cfg(feature = "prove")]
pub use tenbuf_prove as prove;

use std::sync::Arc;

use tenbuf_ir::pass::PassContext;
use tenbuf_ir::{Diagnostic, ParseOptions, PrintOptions, Source, WeightScope};

/// The pipeline that [`bufferize`] runs: tensors become buffers, also in signatures, and the buffers are freed.
pub const DEFAULT_PIPELINE: &str = "one-shot-bufferize{bufferize-function-boundaries},buffer-deallocation-pipeline";

/// Runs [`DEFAULT_PIPELINE`] on MLIR text.
pub fn bufferize(text: impl Into<String>) -> Result<String, Error> {
    run(text, DEFAULT_PIPELINE)
}

/// Parses MLIR text, runs a pipeline written as for `--pass-pipeline`, and prints the result.
///
/// Errors call the text `<input>`. Warnings are dropped; [`run_on`] returns them.
///
/// ```
/// let text = "func.func private @f(tensor<4xf32>)";
/// assert!(tenbuf::run(text, "bufferization-pipeline").unwrap().contains("@f(memref<4xf32>)"));
/// assert!(tenbuf::run(text, "no-such-pass").is_err());
/// ```
pub fn run(text: impl Into<String>, pipeline: &str) -> Result<String, Error> {
    let pipeline = Pipeline::parse(pipeline)?;
    let _weights = WeightScope::open();
    transform_and_print(parse("<input>", text)?, &pipeline)
}

fn transform_and_print(mut ir: Ir, pipeline: &Pipeline) -> Result<String, Error> {
    transform(&mut ir, pipeline)?;
    Ok(ir.print(&PrintOptions::default()).to_string())
}

/// Parses and verifies MLIR text. `name` stands for it in messages.
///
/// ```
/// let error = tenbuf::parse("model.mlir", "module {\n  ?\n}").err().unwrap();
/// assert!(error.to_string().starts_with("model.mlir:"));
/// ```
pub fn parse(name: &str, text: impl Into<String>) -> Result<Ir, Error> {
    parse_with(name, text, &ParseOptions::default())
}

/// As [`parse`], with options.
///
/// ```
/// let mut options = tenbuf::ir::ParseOptions::default();
/// options.allow_unregistered = true;
/// assert!(tenbuf::parse_with("model.mlir", r#""npu.reset"() : () -> ()"#, &options).is_ok());
/// ```
pub fn parse_with(name: &str, text: impl Into<String>, options: &ParseOptions) -> Result<Ir, Error> {
    parse_source(&Source::new(name, text.into()), options)
}

/// As [`parse_with`], for bytes that are bytecode or UTF-8 text. [`Ir::to_bytecode`] writes bytecode.
///
/// ```
/// # fn main() -> Result<(), tenbuf::Error> {
/// let bytecode = tenbuf::parse("model.mlir", "func.func private @f()")?.to_bytecode().unwrap().to_vec();
/// let module = tenbuf::read("model.mlirbc", bytecode, &Default::default())?;
/// assert!(module.print(&Default::default()).to_string().contains("@f()"));
/// # Ok(()) }
/// ```
pub fn read(name: &str, bytes: Vec<u8>, options: &ParseOptions) -> Result<Ir, Error> {
    parse_source(&source_of(name, bytes)?, options)
}

fn source_of(name: &str, bytes: Vec<u8>) -> Result<Arc<Source>, Error> {
    if ir::bytecode::is_bytecode(&bytes) {
        return Ok(Source::from_bytecode(name, bytes));
    }
    let text = String::from_utf8(bytes).map_err(|fault| {
        let at = u32::try_from(fault.utf8_error().valid_up_to()).map_or(ir::Loc::UNKNOWN, ir::Loc::at);
        let source = Source::new(name, String::from_utf8_lossy(fault.as_bytes()).into_owned());
        Error::located(Diagnostic::error(at, "the input is neither bytecode nor UTF-8 text"), &source)
    })?;
    Ok(Source::new(name, text))
}

fn parse_source(source: &Arc<Source>, options: &ParseOptions) -> Result<Ir, Error> {
    let parsed = Ir::parse(source, options).and_then(|ir| ir.verify().map(|()| ir));
    parsed.map_err(|diagnostic| Error::located(diagnostic, source))
}

/// Verifies a module, runs a pipeline on it, verifies the result, and returns the passes' warnings and remarks.
///
/// After an error the module may be half rewritten.
///
/// ```
/// # fn main() -> Result<(), tenbuf::Error> {
/// let mut module = tenbuf::parse("empty.mlir", "")?;
/// let warnings = tenbuf::run_on(&mut module, &tenbuf::Pipeline::new())?;
/// assert!(warnings.is_empty());
/// # Ok(()) }
/// ```
pub fn run_on(ir: &mut Ir, pipeline: &Pipeline) -> Result<Vec<Diagnostic>, Error> {
    ir.verify().map_err(|diagnostic| Error::located(diagnostic, ir.source()))?;
    transform(ir, pipeline)
}

/// Parses MLIR text, runs its `@main` on a checked heap, and returns what that prints, then a line for each result.
///
/// ```
/// let text = "func.func @main() -> i32 {\n %0 = arith.constant 7 : i32\n return %0 : i32\n}";
/// assert_eq!(tenbuf::execute(text).unwrap(), "7\n");
/// ```
#[cfg(feature = "eval")]
pub fn execute(text: impl Into<String>) -> Result<String, Error> {
    let _weights = WeightScope::open();
    let (ir, mut printed) = (parse("<input>", text)?, Vec::new());
    let outcome = interp::run(&ir, &interp::RunOptions::default(), &mut printed).outcome;
    outcome.map_err(|fault| Error::located(fault.diagnostic, ir.source()))?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

fn transform(ir: &mut Ir, pipeline: &Pipeline) -> Result<Vec<Diagnostic>, Error> {
    let mut cx = PassContext::new();
    if !pipeline.is_empty() {
        let outcome = pipeline.apply(ir, &mut cx).and_then(|()| ir.verify());
        outcome.map_err(|diagnostic| Error::located(diagnostic, ir.source()))?;
    }
    Ok(cx.take_diagnostics())
}
