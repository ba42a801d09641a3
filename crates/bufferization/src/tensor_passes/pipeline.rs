//! The order of the passes in `--bufferization-pipeline`, and its options.

use tenbuf_dialect_bufferization::Insertion;
use tenbuf_ir::bufferize::{BufferizeOptions, Layout};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use super::usage::shows_buffers;
use crate::OneShotBufferize;
use crate::analysis::has_tensors;
use crate::optimize::Eliminate;

const OPTIONS: &[OptionDef] = &[
    OptionDef::flag("donate-arguments", false, "Drop a public function's result that is its updated argument"),
    OptionDef::flag("read-through", true, "Read transposes and broadcasts through index maps, rather than make them"),
    OptionDef::flag("plan-memory", true, "Reuse buffers, and pack static ones into arenas"),
    OptionDef::flag("allow-unknown-ops", false, "Leave ops that have no buffer form on tensors"),
    OptionDef::unsigned("buffer-alignment", 64, "The alignment of new buffers in bytes; 0 for none"),
];

register_pass!(
    PassDef::new("bufferization-pipeline", "Turn tensors into buffers and free them, in the least memory", create)
        .with_options(OPTIONS)
        .anchored_on("builtin.module")
);

fn create(given: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let mut options = BufferizeOptions::default();
    options.function_boundaries = true;
    options.boundary_layout = Layout::Identity;
    options.allow_return_allocs_from_loops = true;
    options.disjoint_windows = true;
    options.exchange_loop_buffers = true;
    options.allow_unknown_ops = given.flag("allow-unknown-ops");
    options.alignment = given.unsigned("buffer-alignment");
    if options.alignment != 0 && !options.alignment.is_power_of_two() {
        return Err("'buffer-alignment' must be 0 or a power of two".into());
    }
    let donate = format!("modify-public-functions={}", given.flag("donate-arguments"));

    let mut pipeline = Pipeline::new();
    pipeline.push("decompose-tensor-ops", "")?.push_pass("canonicalize", CanonicalizeValues);
    if given.flag("read-through") {
        pipeline.push("read-through-rearrangements", "")?;
    }
    pipeline.push("use-carried-tiles", "")?.push("recompute-destinations", "")?.push("hoist-tensor-reads", "")?;
    if !given.flag("donate-arguments") {
        pipeline.push("compute-results-apart", "")?;
    }
    pipeline.push("overwrite-dying-inputs", "")?.push("compute-in-destination", "")?;
    pipeline.push_pass("eliminate-empty-tensors", ComputeInBuffers);
    pipeline.push_pass("one-shot-bufferize", EveryModule(OneShotBufferize::new(options)));
    pipeline.push("canonicalize", "")?.push("cse", "")?.push("remove-self-copies", "")?.push("canonicalize", "")?;
    pipeline.push("drop-equivalent-buffer-results", &donate)?;
    pipeline.push("buffer-deallocation-pipeline", "")?;
    match given.flag("plan-memory") {
        true => pipeline.push("bound-loop-allocations", "")?.push("plan-memory", "")?,
        false => pipeline.push("optimize-allocation-liveness", "")?,
    };
    Ok(Box::new(pipeline))
}

/// One-Shot Bufferize of nested modules too, which it otherwise leaves to runs of their own.
struct EveryModule(OneShotBufferize);

impl Pass for EveryModule {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let all = roots.iter().flat_map(|root| root.walk(ir));
        let modules: Vec<Op> = all.filter(|op| op.has(ir, Trait::SymbolTable) && op.has(ir, Trait::Isolated)).collect();
        self.0.run(ir, &modules, cx)
    }
}

/// Canonicalizes the functions that see nothing of their tensors but the values. In any other, a fold could make a
/// read come after a write that the program has asked to be in place.
struct CanonicalizeValues;

impl Pass for CanonicalizeValues {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let is_plain = |function: &Op| !function.walk(ir).any(|op| has_tensors(ir, op) && shows_buffers(ir, op));
        let plain: Vec<Op> =
            Function::definitions(ir, roots).into_iter().map(|function| function.0).filter(is_plain).collect();
        tenbuf_ir::rewrite::canonicalize(ir, &plain);
        Ok(())
    }
}

/// `--eliminate-empty-tensors`, which costs an analysis, on the functions that copy a tensor to a buffer.
struct ComputeInBuffers;

impl Pass for ComputeInBuffers {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let fills_buffer = |op: Op| {
            op.model::<dyn Insertion>(ir).is_some_and(|model| model.source(ir, op).is_some())
                && op.operand_types(ir).any(|ty| ty.is_memref())
        };
        let all = Function::definitions(ir, roots).into_iter().map(|function| function.0);
        let chosen: Vec<Op> = all.filter(|function| function.walk(ir).any(fills_buffer)).collect();
        if chosen.is_empty() { Ok(()) } else { Eliminate { only_into_buffers: true }.run_on(ir, &chosen, true, cx) }
    }
}
