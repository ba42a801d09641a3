//! The order of the passes in `--bufferization-pipeline`, and its options.

use tenbuf_ir::bufferize::{BufferizeOptions, Layout};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use crate::OneShotBufferize;

const OPTIONS: &[OptionDef] = &[
    OptionDef::flag("donate-arguments", false, "Drop a public function's result that is its updated argument"),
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
    options.allow_unknown_ops = given.flag("allow-unknown-ops");
    options.alignment = given.unsigned("buffer-alignment");
    if options.alignment != 0 && !options.alignment.is_power_of_two() {
        return Err("'buffer-alignment' must be 0 or a power of two".into());
    }
    let donate = format!("modify-public-functions={}", given.flag("donate-arguments"));

    let mut pipeline = Pipeline::new();
    pipeline.push_pass("one-shot-bufferize", EveryModule(OneShotBufferize::new(options)));
    pipeline.push("canonicalize", "")?.push("cse", "")?.push("canonicalize", "")?;
    pipeline.push("drop-equivalent-buffer-results", &donate)?;
    pipeline.push("buffer-deallocation-pipeline", "")?;
    pipeline.push(if given.flag("plan-memory") { "plan-memory" } else { "optimize-allocation-liveness" }, "")?;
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
