//! What must hold for any text at all. Each function panics if it does not.

use tenbuf::ir::pass::PassContext;
use tenbuf::ir::{ParseOptions, PrintOptions};
use tenbuf::{Ir, Pipeline};

pub const PIPELINES: &[&str] = &[
    tenbuf::DEFAULT_PIPELINE,
    "bufferization-pipeline",
    "canonicalize,cse",
    "one-shot-bufferize{allow-unknown-ops allow-return-allocs-from-loops analysis-heuristic=top-down}",
    "eliminate-empty-tensors,empty-tensor-to-alloc-tensor,one-shot-bufferize{bufferize-function-boundaries \
     allow-unknown-ops allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map},\
     drop-equivalent-buffer-results,buffer-hoisting,buffer-loop-hoisting,buffer-results-to-out-params,\
     promote-buffers-to-stack",
    "expand-realloc,ownership-based-buffer-deallocation{private-function-dynamic-ownership},\
     buffer-deallocation-simplification,convert-bufferization-to-memref,optimize-allocation-liveness,plan-memory",
];

fn lenient() -> ParseOptions {
    let mut options = ParseOptions::default();
    options.allow_unregistered = true;
    options
}

pub fn parse(text: &str) -> Result<Ir, tenbuf::Error> {
    tenbuf::parse_with("<mutant>", text, &lenient())
}

pub fn read(bytes: &[u8]) -> Result<Ir, tenbuf::Error> {
    tenbuf::read("<mutant>", bytes.to_vec(), &lenient())
}

/// Any bytes are refused with a message, or are read and can be written in both forms. Returns whether they are read.
pub fn read_and_write(bytes: &[u8]) -> bool {
    match read(bytes) {
        Ok(ir) => {
            ir.print(&PrintOptions::default());
            if let Ok(bytecode) = ir.to_bytecode() {
                read(&bytecode.to_vec()).unwrap_or_else(|error| panic!("what was written cannot be read: {error}"));
            }
            true
        }
        Err(error) => {
            assert!(error.to_string().contains("error: "));
            false
        }
    }
}

/// What is read can be printed in both forms, and read again.
pub fn reprint(ir: &Ir) {
    for generic in [false, true] {
        let mut options = PrintOptions::default();
        options.generic = generic;
        if let Err(error) = parse(&ir.print(&options).to_string()) {
            panic!("what was printed cannot be read: {error}");
        }
    }
}

/// A pipeline either refuses, or gives a valid module.
pub fn transform(mut ir: Ir, pipeline: &str) {
    if Pipeline::parse(pipeline).unwrap().apply(&mut ir, &mut PassContext::new()).is_ok() {
        if let Err(error) = ir.verify() {
            panic!("the output is invalid: {}", error.render(ir.source()));
        }
        ir.print(&PrintOptions::default());
    }
}
