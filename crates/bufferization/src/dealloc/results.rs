//! The results that a function was to hand over, for a later pass that has it copy them instead.

use hashbrown::HashMap;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization as bufferization;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Builder, Ir, Op, Type, Value};

use super::Convention;

/// A record in the pass context: the whole module has been deallocated.
#[derive(Clone)]
pub(crate) struct Deallocated {
    pub(super) convention: Convention,
    /// The functions that return a flag with each buffer, and their results before those were added.
    pub(super) flagged: HashMap<Function, Vec<Type>>,
}

impl Deallocated {
    /// Whether `function` owns every buffer that it returns.
    pub fn gives_up_results(&self, function: Function) -> bool {
        !self.flagged.contains_key(&function)
    }

    /// Frees `results` before `exit`, where `function` would have returned them.
    pub fn free_results(&self, ir: &mut Ir, function: Function, exit: Op, results: &[Value]) {
        let are_distinct = results.len() < 2 || (self.convention.distinct_results && function.is_public(ir));
        let b = &mut Builder::before(ir, exit);
        let bases = bases_of(b, results);
        if are_distinct {
            bases.into_iter().for_each(|base| _ = memref::dealloc(b, base));
            return;
        }
        let always = arith::boolean(b, true);
        bufferization::dealloc(b, &bases, &vec![always; bases.len()], &[]);
    }

    /// The position of each buffer among the results of `function`, with that of its flag. There are none if a pass has
    /// changed the results since.
    pub fn flag_positions(&self, ir: &Ir, function: Function) -> Vec<(usize, usize)> {
        let Some(results) = self.flagged.get(&function) else { return Vec::new() };
        let buffers = (0..results.len()).filter(|&index| results[index].is_buffer_like());
        let positions: Vec<(usize, usize)> = buffers.zip(results.len()..).collect();
        let is_unchanged = function.outputs(ir).len() == results.len() + positions.len();
        if is_unchanged { positions } else { Vec::new() }
    }
}

/// Frees each of `results` whose flag is set, before `exit`.
pub(crate) fn free_flagged(ir: &mut Ir, exit: Op, results: &[Value], flags: &[Value]) {
    if !results.is_empty() {
        let b = &mut Builder::before(ir, exit);
        let bases = bases_of(b, results);
        bufferization::dealloc(b, &bases, flags, &[]);
    }
}

fn bases_of(b: &mut Builder, buffers: &[Value]) -> Vec<Value> {
    buffers.iter().map(|&buffer| memref::extract_strided_metadata(b, buffer).0.result(b, 0)).collect()
}
