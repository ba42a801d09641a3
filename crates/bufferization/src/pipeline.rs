//! `--bufferization-pipeline`: the order of its passes, and its options.

use std::any::Any;

use tenbuf_ir::bufferize::{BufferizeOptions, Layout};
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline, PipelineError};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use crate::OneShotBufferize;
use crate::dealloc::{Convention, DeallocationPipeline, ReplaceMemoryOps};

/// The options of a [`BufferizationPipeline`]. The defaults are those of the flag.
#[derive(Clone)]
#[non_exhaustive]
pub struct PipelineOptions {
    /// The options of its One-Shot Bufferize, hooks included. With `allocate` and `deallocate` both, these make and free
    /// every heap buffer of the module. An arena counts on being aligned to 64 bytes.
    pub bufferize: BufferizeOptions,
    /// Drop a public function's result that is its updated argument.
    pub donate_arguments: bool,
    /// Read transposes and broadcasts through index maps, rather than make them.
    pub read_through: bool,
    /// Reuse buffers, and pack static ones into arenas.
    pub plan_memory: bool,
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self::from_one_shot(&BufferizeOptions::default())
    }
}

impl PipelineOptions {
    /// The defaults, with what `options` say about the target: its hooks, filters, memory spaces and alignment.
    pub fn from_one_shot(options: &BufferizeOptions) -> Self {
        let defaults = BufferizeOptions::default();
        let mut bufferize = options.clone();
        bufferize.function_boundaries = true;
        bufferize.boundary_layout = Layout::Identity;
        bufferize.unknown_layout = defaults.unknown_layout;
        bufferize.allow_return_allocs_from_loops = true;
        bufferize.copy_before_write = false;
        bufferize.no_analysis_functions = Vec::new();
        bufferize.check_parallel_regions = true;
        bufferize.disjoint_windows = true;
        bufferize.exchange_loop_buffers = true;
        bufferize.heuristic = defaults.heuristic;
        PipelineOptions { bufferize, donate_arguments: false, read_through: true, plan_memory: true }
    }
}

/// `--bufferization-pipeline` as a pass, for options that have no spelling in a pipeline's text, such as hooks.
#[derive(Clone)]
pub struct BufferizationPipeline {
    options: PipelineOptions,
    steps: Pipeline,
    halves: [Pipeline; 2],
}

impl BufferizationPipeline {
    pub(crate) const NAME: &str = "bufferization-pipeline";

    /// The pipeline with these options, unless they contradict each other.
    pub fn new(options: PipelineOptions) -> Result<Self, PipelineError> {
        // An allocator with its free comes in last, so that clones and arenas are its too.
        let mut early = options.bufferize.clone();
        let has_allocator = early.allocate.is_some() && early.deallocate.take().is_some();
        if has_allocator {
            early.allocate = None;
        }
        let one_shot = OneShotBufferize::new(early).with_nested_modules();
        if let Some(problem) = one_shot.contradiction() {
            return Err(PipelineError::Invalid(problem.into()));
        }
        let mut on_tensors = tensor_steps(&options)?;
        on_tensors.push_pass(OneShotBufferize::NAME, one_shot);
        let mut on_buffers = buffer_steps(&options)?;
        if has_allocator || options.bufferize.copy.is_some() {
            on_buffers.push_pass(ReplaceMemoryOps::NAME, ReplaceMemoryOps::new(&options.bufferize));
        }
        let mut steps = on_tensors.clone();
        steps.append(on_buffers.clone());
        Ok(BufferizationPipeline { options, steps, halves: [on_tensors, on_buffers] })
    }

    /// Its steps up to One-Shot Bufferize, and those after. A host compiler rewrites its own ops between the two.
    #[doc(hidden)]
    pub fn halves(&self) -> &[Pipeline; 2] {
        &self.halves
    }

    /// Its options.
    pub fn options(&self) -> &PipelineOptions {
        &self.options
    }
}

/// The steps before One-Shot Bufferize.
fn tensor_steps(options: &PipelineOptions) -> Result<Pipeline, PipelineError> {
    let mut steps = Pipeline::new();
    // Where a hook or an encoding places the tensors, a new empty one could land in another memory space.
    let bufferize = &options.bufferize;
    let has_spaces = bufferize.default_memory_space.is_some() || bufferize.must_infer_memory_space;
    steps.push("decompose-tensor-ops", if has_spaces { "only-required" } else { "" })?;
    steps.push("canonicalize-tensor-values", "")?;
    if has_spaces {
        return Ok(steps);
    }
    if options.read_through {
        steps.push("read-through-rearrangements", "")?;
    }
    steps.push("use-carried-tiles", "")?;
    steps.push("recompute-destinations", "")?;
    steps.push("hoist-tensor-reads", "")?;
    if !options.donate_arguments {
        steps.push("compute-results-apart", "")?;
    }
    steps.push("overwrite-dying-inputs", "")?;
    steps.push("compute-in-destination", "")?;
    steps.push("eliminate-empty-tensors", "only-into-buffers")?;
    Ok(steps)
}

/// The steps after it.
fn buffer_steps(options: &PipelineOptions) -> Result<Pipeline, PipelineError> {
    let mut steps = Pipeline::new();
    // CSE makes one value of the two ends of a copy that does nothing, and canonicalization then removes it.
    steps.push("canonicalize", "")?;
    steps.push("cse", "")?;
    steps.push("remove-self-copies", "")?;
    steps.push("canonicalize", "")?;
    steps.push(
        "drop-equivalent-buffer-results",
        if options.donate_arguments { "modify-public-functions" } else { "" },
    )?;
    let convention = Convention { distinct_results: true, ..Convention::default() };
    steps.push_pass(DeallocationPipeline::NAME, DeallocationPipeline::new(convention)?);
    if options.plan_memory {
        steps.push("bound-loop-allocations", "")?;
        steps.push("plan-memory", "")?;
    } else {
        steps.push("optimize-allocation-liveness", "")?;
    }
    Ok(steps)
}

impl Pass for BufferizationPipeline {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        self.steps.run(ir, roots, cx)
    }

    fn as_pipeline(&self) -> Option<&Pipeline> {
        Some(&self.steps)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

const OPTIONS: &[OptionDef] = &[
    OptionDef::flag("donate-arguments", false, "Drop a public function's result that is its updated argument"),
    OptionDef::flag("read-through", true, "Read transposes and broadcasts through index maps, rather than make them"),
    OptionDef::flag("plan-memory", true, "Reuse buffers, and pack static ones into arenas"),
    OptionDef::flag("allow-unknown-ops", false, "Leave ops that have no buffer form on tensors"),
    OptionDef::unsigned("buffer-alignment", 64, "The alignment of new buffers in bytes; 0 for none"),
    OptionDef::text("copy-op", "memref.copy", "The op that copies a buffer: memref.copy or linalg.copy"),
];

fn create(given: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let mut options = PipelineOptions {
        donate_arguments: given.flag("donate-arguments"),
        read_through: given.flag("read-through"),
        plan_memory: given.flag("plan-memory"),
        ..PipelineOptions::default()
    };
    options.bufferize.allow_unknown_ops = given.flag("allow-unknown-ops");
    options.bufferize.alignment = given.unsigned("buffer-alignment");
    options.bufferize.set_copy_op(given.text("copy-op"))?;
    Ok(Box::new(BufferizationPipeline::new(options)?))
}

register_pass!(
    PassDef::new(BufferizationPipeline::NAME, "Turn tensors into buffers and free them, in the least memory", create)
        .with_options(OPTIONS)
        .anchored_on("builtin.module")
);
