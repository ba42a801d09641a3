//! `--one-shot-bufferize`: the analysis, then the rewrite.

use std::any::Any;

use tenbuf_ir::bufferize::{BufferizeOptions, Heuristic, Layout};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions};
use tenbuf_ir::{Diagnostic, Ir, Op, Result, Symbols, register_pass};

use crate::analysis::{Annotations, Decisions, analyze_in_parallel, analyze_with};
use crate::rewrite::{Trail, TrailReader, rewrite};

/// One-Shot Bufferize as a pass, for options that have no spelling in a pipeline's text, such as hooks.
#[derive(Clone, Default)]
pub struct OneShotBufferize {
    options: BufferizeOptions,
    nested_modules: bool,
    analysis_only: bool,
    print_conflicts: bool,
    dump_alias_sets: bool,
}

impl OneShotBufferize {
    pub(crate) const NAME: &str = "one-shot-bufferize";

    /// The pass with these options. If the flag would refuse them, so does a run of the pass.
    pub fn new(options: BufferizeOptions) -> Self {
        OneShotBufferize { options, ..Self::default() }
    }

    /// Its options.
    pub fn options(&self) -> &BufferizeOptions {
        &self.options
    }

    /// The same pass with other options.
    pub fn with_options(&self, options: BufferizeOptions) -> Self {
        OneShotBufferize { options, ..self.clone() }
    }

    /// Makes it rewrite nested modules too, which a run that changes signatures otherwise leaves to runs of their own.
    pub(crate) fn with_nested_modules(self) -> Self {
        OneShotBufferize { nested_modules: true, ..self }
    }

    fn annotate(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut annotations = Annotations::new(self.print_conflicts, self.dump_alias_sets);
        let decisions = analyze_with(ir, roots, &self.options, &Symbols::new(ir), Some(&mut annotations))?;
        count_decisions(&decisions, cx);
        annotations.apply(ir);
        Ok(())
    }

    fn bufferize(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let symbols = Symbols::new(ir);
        let decisions = match cx.threads_allowed() {
            true => analyze_in_parallel(ir, roots, &self.options, &symbols)?,
            false => analyze_with(ir, roots, &self.options, &symbols, None)?,
        };
        count_decisions(&decisions, cx);
        let counts = match cx.get::<TrailReader>() {
            None => rewrite(ir, &self.options, symbols, decisions, None)?,
            Some(TrailReader(read)) => {
                let before = ir.clone();
                let mut trail = Trail::default();
                let counts = rewrite(ir, &self.options, symbols, decisions, Some(&mut trail))?;
                read(&before, ir, &trail);
                counts
            }
        };
        cx.count("num-buffer-alloc", counts.allocations);
        Ok(())
    }
}

fn count_decisions(decisions: &Decisions, cx: &mut PassContext) {
    cx.count("num-tensor-in-place", decisions.in_place);
    cx.count("num-tensor-out-of-place", decisions.copies().count() as u64);
    cx.count("num-extra-analysis-steps", decisions.extra_steps);
}

/// Rewrites the tensor ops under `root` to work on buffers. Nothing is freed.
pub fn bufferize(ir: &mut Ir, root: Op, options: &BufferizeOptions) -> Result<()> {
    OneShotBufferize::new(options.clone()).run(ir, &[root], &mut PassContext::new())
}

impl Pass for OneShotBufferize {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        if let Some(problem) = self.contradiction() {
            return Err(Diagnostic::error(ir.root().loc(ir), problem));
        }
        let mut roots = roots.to_vec();
        if self.nested_modules && self.options.function_boundaries {
            let inside = roots.iter().flat_map(|root| root.walk(ir).skip(1));
            let modules: Vec<Op> =
                inside.filter(|op| op.has(ir, Trait::SymbolTable) && op.has(ir, Trait::Isolated)).collect();
            roots.extend(modules);
        }
        if self.analysis_only { self.annotate(ir, &roots, cx) } else { self.bufferize(ir, &roots, cx) }
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

const LAYOUTS: &[&str] = &["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"];
const HEURISTICS: &[&str] = &["bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer"];

const OPTIONS: &[OptionDef] = &[
    OptionDef::flag("allow-return-allocs-from-loops", false, "Let a loop yield another buffer than it was given"),
    OptionDef::flag("allow-unknown-ops", false, "Leave ops that have no buffer form on tensors"),
    OptionDef::unsigned("analysis-fuzzer-seed", 0, "The seed of the `fuzzer` heuristic"),
    OptionDef::choice("analysis-heuristic", "bottom-up", HEURISTICS, "The order in which ops are decided"),
    OptionDef::unsigned("buffer-alignment", 64, "The alignment of new buffers in bytes; 0 for none"),
    OptionDef::flag("bufferize-function-boundaries", false, "Rewrite function signatures, calls and returns too"),
    OptionDef::flag(
        "check-parallel-regions",
        true,
        "Give each parallel run its own copy of an outer buffer that it writes",
    ),
    OptionDef::flag("copy-before-write", false, "Copy before every write"),
    OptionDef::text("copy-op", "memref.copy", "The op that copies a buffer: memref.copy or linalg.copy"),
    OptionDef::list("dialect-filter", "Rewrite only the ops of these dialects"),
    OptionDef::flag(
        "disjoint-windows",
        false,
        "Let a write stay in place when it is visibly apart from all that is live",
    ),
    OptionDef::flag("dump-alias-sets", false, "With test-analysis-only, also record the alias sets"),
    OptionDef::flag("exchange-loop-buffers", false, "Let a loop swap or rotate its buffers without a copy"),
    OptionDef::choice("function-boundary-type-conversion", LAYOUTS[0], LAYOUTS, "The layout of buffers in signatures"),
    OptionDef::flag(
        "must-infer-memory-space",
        false,
        "Refuse a buffer whose memory space does not follow from its operands",
    ),
    OptionDef::flag("nested-modules", false, "With bufferize-function-boundaries, rewrite nested modules too"),
    OptionDef::list("no-analysis-func-filter", "Copy before every write in these functions"),
    OptionDef::flag("print-conflicts", false, "With test-analysis-only, also record the conflicts"),
    OptionDef::flag("test-analysis-only", false, "Only record the decisions, as attributes"),
    OptionDef::choice(
        "unknown-type-conversion",
        LAYOUTS[2],
        LAYOUTS,
        "The layout of buffers from ops that stay on tensors",
    ),
    OptionDef::flag("use-encoding-for-memory-space", false, "Take a tensor's encoding as its memory space"),
];

fn layout(word: &str) -> Layout {
    match word {
        "identity-layout-map" => Layout::Identity,
        "fully-dynamic-layout-map" => Layout::FullyDynamic,
        _ => Layout::Infer,
    }
}

fn create(given: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let mut options = BufferizeOptions::default();
    options.allow_return_allocs_from_loops = given.flag("allow-return-allocs-from-loops");
    options.allow_unknown_ops = given.flag("allow-unknown-ops");
    options.alignment = given.unsigned("buffer-alignment");
    options.function_boundaries = given.flag("bufferize-function-boundaries");
    options.check_parallel_regions = given.flag("check-parallel-regions");
    options.copy_before_write = given.flag("copy-before-write");
    options.set_copy_op(given.text("copy-op"))?;
    options.dialect_filter = given.list("dialect-filter").into();
    options.disjoint_windows = given.flag("disjoint-windows");
    options.exchange_loop_buffers = given.flag("exchange-loop-buffers");
    options.boundary_layout = layout(given.text("function-boundary-type-conversion"));
    options.must_infer_memory_space = given.flag("must-infer-memory-space");
    options.no_analysis_functions = given.list("no-analysis-func-filter").into();
    options.unknown_layout = layout(given.text("unknown-type-conversion"));
    options.encoding_as_memory_space = given.flag("use-encoding-for-memory-space");
    options.heuristic = match given.text("analysis-heuristic") {
        "top-down" => Heuristic::TopDown,
        "bottom-up-from-terminators" => Heuristic::BottomUpFromTerminators,
        "fuzzer" => Heuristic::Fuzzer(given.unsigned("analysis-fuzzer-seed") as u32),
        _ => Heuristic::BottomUp,
    };
    let pass = OneShotBufferize {
        nested_modules: given.flag("nested-modules"),
        analysis_only: given.flag("test-analysis-only"),
        print_conflicts: given.flag("print-conflicts"),
        dump_alias_sets: given.flag("dump-alias-sets"),
        options,
    };
    match pass.contradiction() {
        Some(problem) => Err(problem.into()),
        None => Ok(Box::new(pass)),
    }
}

impl OneShotBufferize {
    /// Why its options do not fit together.
    pub(crate) fn contradiction(&self) -> Option<&'static str> {
        let options = &self.options;
        let rules = [
            (
                options.must_infer_memory_space && options.encoding_as_memory_space,
                "only one of 'must-infer-memory-space' and 'use-encoding-for-memory-space' are allowed",
            ),
            (
                options.unknown_layout == Layout::Infer,
                "Invalid option: 'infer-layout-map' is not a valid value for 'unknown-type-conversion'",
            ),
            (
                options.copy_before_write && self.analysis_only,
                "Invalid option: 'copy-before-write' cannot be used with 'test-analysis-only'",
            ),
            (
                self.print_conflicts && !self.analysis_only,
                "Invalid option: 'print-conflicts' requires 'test-analysis-only'",
            ),
            (
                self.dump_alias_sets && !self.analysis_only,
                "Invalid option: 'dump-alias-sets' requires 'test-analysis-only'",
            ),
            (
                options.alignment != 0 && !options.alignment.is_power_of_two(),
                "Invalid option: 'buffer-alignment' must be 0 or a power of two",
            ),
        ];
        rules.into_iter().find(|&(broken, _)| broken).map(|(_, problem)| problem)
    }
}

register_pass!(
    PassDef::new(OneShotBufferize::NAME, "Turn tensors into buffers, copying only where needed", create)
        .with_options(OPTIONS)
);
