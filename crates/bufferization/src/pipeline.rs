//! `--bufferization-pipeline`: the order of its passes, and its options.

use std::any::Any;

use tenbuf_ir::bufferize::{BufferizeOptions, Layout};
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline, PipelineError};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use crate::OneShotBufferize;
use crate::budget::{FitBudget, MinimizePeak};
use crate::dealloc::{Convention, DeallocationPipeline, ReplaceMemoryOps};
use crate::deploy::{MAX_SIZE, OUTPUTS, UseCallerMemory, WORKSPACE};
use crate::plan::{ARENAS, PEAK_TOLERANCE, TOLERANCE, UNCUT_HELP};
use crate::tensor_passes::{DONATE, DONATE_MARKED, Donation, Goal, MarkDonations, PRESERVE_ARGUMENTS};

/// Enough for the arena of a transformer to be held while its result is.
const UNCUT_TOLERANCE: u64 = 20;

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
    /// Let the planner make arenas.
    pub arenas: bool,
    /// By how many percent an arena may raise a function's peak.
    pub peak_tolerance: u64,
    /// The same for one arena that takes the place of more than three allocations.
    pub uncut_tolerance: u64,
    /// Leave results in the arguments that have `tf.aliasing_output` or `jax.buffer_donor`.
    pub donate_marked: bool,
    /// Leave these results in these arguments.
    pub donations: Vec<Donation>,
    /// Write to no argument of a public function that is not donated.
    pub preserve_arguments: bool,
    /// Make the results of public functions trailing arguments.
    pub caller_outputs: bool,
    /// Put all temporaries in a last argument.
    pub caller_workspace: bool,
    /// With that, a bound for each size that depends on data.
    pub max_size: Option<u64>,
    /// Write no buffer through a reshaped view, and share none between tensors of different shapes.
    pub separate_views: bool,
    /// Fuse, order and slice the ops on tensors for the lowest peak.
    pub minimize_peak: bool,
    /// Do only as much of that as it takes for each public function to need at most this many bytes, or else fail.
    pub memory_budget: Option<u64>,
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
        PipelineOptions {
            bufferize,
            donate_arguments: false,
            read_through: true,
            plan_memory: true,
            arenas: true,
            peak_tolerance: PEAK_TOLERANCE,
            uncut_tolerance: UNCUT_TOLERANCE,
            donate_marked: false,
            donations: Vec::new(),
            preserve_arguments: false,
            caller_outputs: false,
            caller_workspace: false,
            max_size: None,
            separate_views: false,
            minimize_peak: false,
            memory_budget: None,
        }
    }

    fn has_marks(&self) -> bool {
        self.donate_marked || !self.donations.is_empty() || self.preserve_arguments
    }

    /// Where a hook or an encoding places the tensors, a new empty one could land in another memory space.
    fn has_spaces(&self) -> bool {
        self.bufferize.default_memory_space.is_some() || self.bufferize.must_infer_memory_space
    }

    fn uses_caller_memory(&self) -> bool {
        self.caller_outputs || self.caller_workspace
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
        if options.separate_views && options.caller_workspace {
            return Err(PipelineError::Invalid(
                "a workspace has many views, so it cannot go with 'separate-views'".into(),
            ));
        }
        let mut placing = placing_steps(&options)?;
        placing.push_pass(OneShotBufferize::NAME, one_shot);
        let mut on_buffers = buffer_steps(&options)?;
        let mut on_tensors = preparing_steps(&options)?;
        let mut rest = placing.clone();
        rest.append(on_buffers.clone());
        if let Some(bytes) = options.memory_budget {
            let (may_restructure, caller_outputs) = (!options.has_spaces(), options.caller_outputs);
            on_tensors.push_pass(FitBudget::NAME, FitBudget { bytes, may_restructure, caller_outputs, rest });
        } else if options.minimize_peak && !options.has_spaces() {
            let goal = Goal::least(options.caller_outputs);
            // A hook may count on being called once for each buffer, so there is no trial with one.
            if options.bufferize.allocate.is_some() || options.bufferize.copy.is_some() {
                on_tensors.append(goal.steps());
            } else {
                on_tensors.push_pass(MinimizePeak::NAME, MinimizePeak { goal, rest });
            }
        }
        on_tensors.append(placing);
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

/// The first steps, which settle what tensors there are.
fn preparing_steps(options: &PipelineOptions) -> Result<Pipeline, PipelineError> {
    let mut steps = Pipeline::new();
    let has_spaces = options.has_spaces();
    steps.push("decompose-tensor-ops", if has_spaces { "only-required" } else { "" })?;
    steps.push("canonicalize-tensor-values", "")?;
    if options.has_marks() || options.uses_caller_memory() {
        // An argument that is not marked is read-only then, so `donate-arguments` must mark its own.
        let updated = options.donate_arguments && options.preserve_arguments;
        let (marked, pairs, preserves) = (options.donate_marked, options.donations.clone(), options.preserve_arguments);
        steps.push_pass(MarkDonations::NAME, MarkDonations { marked, pairs, updated, preserves });
    }
    if has_spaces {
        return Ok(steps);
    }
    if options.read_through {
        steps.push("read-through-rearrangements", "")?;
    }
    steps.push("guard-tensor-updates", "")?;
    steps.push("use-carried-tiles", "")?;
    steps.push("recompute-destinations", "")?;
    Ok(steps)
}

/// The steps that then choose where each is computed, for One-Shot Bufferize to confirm.
fn placing_steps(options: &PipelineOptions) -> Result<Pipeline, PipelineError> {
    let mut steps = Pipeline::new();
    if options.has_spaces() {
        return Ok(steps);
    }
    steps.push("hoist-tensor-reads", "")?;
    if !options.donate_arguments {
        steps.push("compute-results-apart", "")?;
    }
    steps.push("overwrite-dying-inputs", "")?;
    if options.has_marks() {
        steps.push("compute-in-donated", "")?;
    }
    if options.separate_views {
        steps.push("separate-reshapes", "")?;
        return Ok(steps);
    }
    steps.push("compute-in-destination", "")?;
    steps.push("eliminate-empty-tensors", "only-into-buffers")?;
    Ok(steps)
}

/// The steps after One-Shot Bufferize.
fn buffer_steps(options: &PipelineOptions) -> Result<Pipeline, PipelineError> {
    let mut steps = Pipeline::new();
    // CSE makes one value of the two ends of a copy that does nothing, and canonicalization then removes it.
    steps.push("canonicalize", "")?;
    steps.push("cse", "")?;
    steps.push("remove-self-copies", "")?;
    steps.push("canonicalize", "")?;
    if options.has_marks() {
        steps.push("store-donated-results", "")?;
    }
    if !options.separate_views {
        steps.push("remove-staging-buffers", "")?;
    }
    steps.push(
        "drop-equivalent-buffer-results",
        if options.donate_arguments { "modify-public-functions" } else { "" },
    )?;
    if options.uses_caller_memory() {
        steps.push("expand-realloc", "emit-deallocs=false adopt-frees")?;
        steps.push("convert-bufferization-to-memref", "")?;
        let (outputs, workspace, max_size) = (options.caller_outputs, options.caller_workspace, options.max_size);
        let through_reshapes = !options.separate_views;
        steps.push_pass(UseCallerMemory::NAME, UseCallerMemory { outputs, workspace, max_size, through_reshapes });
    }
    let plans = options.plan_memory && !options.separate_views;
    if plans && options.arenas {
        steps.push("pool-dynamic-buffers", &format!("peak-tolerance={}", options.peak_tolerance))?;
    }
    let convention = Convention { distinct_results: true, ..Convention::default() };
    steps.push_pass(DeallocationPipeline::NAME, DeallocationPipeline::new(convention)?);
    // Many lowerings do not take a clone.
    steps.push("convert-bufferization-to-memref", "")?;
    if plans {
        steps.push("bound-loop-allocations", "")?;
        let PipelineOptions { arenas, peak_tolerance, uncut_tolerance, .. } = options;
        let settings = format!("arenas={arenas} peak-tolerance={peak_tolerance} uncut-tolerance={uncut_tolerance}");
        steps.push("plan-memory", &settings)?;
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
    DONATE_MARKED,
    DONATE,
    PRESERVE_ARGUMENTS,
    OUTPUTS,
    WORKSPACE,
    MAX_SIZE,
    OptionDef::flag("minimize-peak", false, "Fuse, order and slice the ops on tensors for the lowest peak"),
    OptionDef::unsigned("memory-budget", 0, "Do only as much of that as fits each call in this many bytes; 0 for none"),
    OptionDef::flag("separate-views", false, "Write no buffer through a reshaped view, for MLIR's affine passes"),
    OptionDef::flag("read-through", true, "Read transposes and broadcasts through index maps, rather than make them"),
    OptionDef::flag("plan-memory", true, "Reuse buffers, and pack static ones into arenas"),
    ARENAS,
    TOLERANCE,
    OptionDef::unsigned("uncut-tolerance", UNCUT_TOLERANCE, UNCUT_HELP),
    OptionDef::flag("allow-unknown-ops", false, "Leave ops that have no buffer form on tensors"),
    OptionDef::unsigned("buffer-alignment", 64, "The alignment of new buffers in bytes; 0 for none"),
    OptionDef::text("copy-op", "memref.copy", "The op that copies a buffer: memref.copy or linalg.copy"),
];

fn create(given: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let memory = UseCallerMemory::new(given);
    let mut options = PipelineOptions {
        arenas: given.flag(ARENAS.name),
        peak_tolerance: given.unsigned(TOLERANCE.name),
        uncut_tolerance: given.unsigned("uncut-tolerance"),
        donate_marked: given.flag(DONATE_MARKED.name),
        donations: given.list(DONATE.name).iter().map(|pair| pair.parse()).collect::<Result<_, _>>()?,
        preserve_arguments: given.flag(PRESERVE_ARGUMENTS.name),
        caller_outputs: memory.outputs,
        caller_workspace: memory.workspace,
        max_size: memory.max_size,
        separate_views: given.flag("separate-views"),
        minimize_peak: given.flag("minimize-peak"),
        memory_budget: Some(given.unsigned("memory-budget")).filter(|&bytes| bytes > 0),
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
