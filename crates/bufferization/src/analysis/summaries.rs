//! The summary of each function of a module, once it is known. Threads share these.

use std::sync::OnceLock;

use tenbuf_ir::bufferize::{BufferizeOptions, Summary};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{CallGraph, Ir, Op, Symbols};

pub(super) struct Summaries {
    /// Its units are what is analysed, one at a time.
    pub(super) calls: CallGraph,
    known: Vec<OnceLock<Summary>>,
}

impl Summaries {
    /// Room for the summaries of the functions under `roots`.
    pub(super) fn new(ir: &Ir, roots: &[Op], symbols: &Symbols, options: &BufferizeOptions) -> Self {
        // As upstream does, a run that changes signatures leaves nested modules to runs of their own.
        let enters = |unit: Op| !(options.function_boundaries && unit.has(ir, Trait::SymbolTable));
        let calls = CallGraph::under(ir, roots, symbols, enters);
        let known = vec![OnceLock::new(); calls.units().len()];
        Summaries { calls, known }
    }

    pub(super) fn get(&self, function: Op) -> Option<&Summary> {
        self.known[self.calls.number(function)?].get()
    }

    pub(super) fn publish(&self, function: Op, summary: Summary) {
        let number = self.calls.number(function).expect("only units are analysed");
        let was_unknown = self.known[number].set(summary).is_ok();
        debug_assert!(was_unknown, "a summary is published once");
    }
}
