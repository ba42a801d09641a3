//! `--ownership-based-buffer-deallocation`, and the pipeline around it.

use std::any::Any;

use hashbrown::HashSet;
use tenbuf_buffers::Origins;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext, Pipeline, PipelineError};
use tenbuf_ir::{CallGraph, Ir, Op, Result, Symbols};

use super::allocators::Allocators;
use super::boundary::{self, Flagged};
use super::claims::Claims;
use super::realloc::ExpandRealloc;
use super::shifts::shifted_buffers;
use super::{Deallocated, direct, distinct, far, ownership};

/// How buffers cross the borders of functions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Convention {
    /// Private functions return a flag with each buffer, in place of copying those that they do not own.
    pub dynamic_ownership: bool,
    /// The results of a public function are distinct allocations.
    pub distinct_results: bool,
}

pub(super) struct Deallocate {
    pub convention: Convention,
    /// Whether to write the final form at once, rather than upstream's.
    pub direct: bool,
}

impl Pass for Deallocate {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let functions = Function::definitions(ir, roots);
        let mut allocators = Allocators::of(ir, &functions);
        // A function must not lend its caller a buffer that it frees at its own end.
        let flagged = if self.convention.dynamic_ownership && allocators.is_none() {
            Flagged::private_functions(ir, &functions)
        } else {
            Flagged::default()
        };
        if roots == [ir.root()] {
            let with_flags = functions.iter().filter(|function| flagged.contains(function.0));
            let flagged = with_flags.map(|&function| (function, function.outputs(ir).to_vec())).collect();
            cx.insert(Deallocated { convention: self.convention, flagged });
        }
        let is_flagged = &|call| flagged.contains(call);
        let mut origins = Origins::default();
        let claims = Claims::new(ir, &functions, &mut origins)?;
        let distinct_calls = self.distinct_calls(ir, &functions, &mut origins);
        for function in functions {
            let _span = tracing::debug_span!("function", name = function.name(ir)).entered();
            origins.trace(ir, function, is_flagged);
            let has_shifts = shifted_buffers(ir, &origins).is_some();
            // A caller tells its results apart by their addresses, which it cannot do for shifted views.
            if (has_shifts || self.promises_distinct(ir, function))
                && distinct::make_distinct(ir, function, &origins, &|call| distinct_calls.contains(&call))?
            {
                origins.trace(ir, function, is_flagged);
            }
            claims.respect(ir, function, &mut origins)?;
            if let Some(allocators) = &mut allocators {
                allocators.assign(ir, &mut origins)?;
            }
            // Upstream's form compares the addresses of all views, and lists buffers that it never owns.
            let deallocate = if self.direct || has_shifts || allocators.is_some() {
                direct::deallocate
            } else {
                ownership::deallocate
            };
            let may_set_aside = self.direct && allocators.is_none();
            let far = may_set_aside.then(|| far::set_aside(ir, &mut origins, !flagged.contains(function.0)));
            deallocate(ir, function, &origins, flagged.contains(function.0))?;
            far.into_iter().flatten().for_each(|far| far.free(ir));
            if flagged.contains(function.0) {
                boundary::flag_signature(ir, function);
            }
        }
        allocators.map_or(Ok(()), |allocators| allocators.apply(ir, roots))
    }
}

fn returns_several_buffers(ir: &Ir, function: Function) -> bool {
    function.outputs(ir).iter().filter(|ty| ty.is_buffer_like()).nth(1).is_some()
}

impl Deallocate {
    fn promises_distinct(&self, ir: &Ir, function: Function) -> bool {
        self.convention.distinct_results && function.is_public(ir) && returns_several_buffers(ir, function)
    }

    /// The calls whose results will be distinct allocations, if any of `functions` needs to know.
    fn distinct_calls(&self, ir: &Ir, functions: &[Function], origins: &mut Origins) -> HashSet<Op> {
        let mut distinct = HashSet::new();
        if !functions.iter().any(|&function| self.promises_distinct(ir, function)) {
            return distinct;
        }
        let calls = CallGraph::new(ir, &Symbols::new(ir));
        for unit in calls.cycles().into_iter().flat_map(|cycle| cycle.units) {
            let Some(function) = Function::of(ir, unit).filter(|&it| returns_several_buffers(ir, it)) else { continue };
            if calls.calls_to(unit).next().is_none() {
                continue;
            }
            // A declaration is trusted to keep to the convention.
            let is_distinct = function.is_external(ir) || self.promises_distinct(ir, function) || {
                origins.trace(ir, function, &|_| false);
                distinct::returns_distinct(ir, function, origins, &|call| distinct.contains(&call))
            };
            if is_distinct {
                distinct.extend(calls.calls_to(unit));
            }
        }
        distinct
    }
}

/// `--buffer-deallocation-pipeline`.
#[derive(Clone)]
pub(crate) struct DeallocationPipeline {
    pub convention: Convention,
    steps: Pipeline,
}

impl DeallocationPipeline {
    pub const NAME: &str = "buffer-deallocation-pipeline";

    pub fn new(convention: Convention) -> Result<Self, PipelineError> {
        let mut steps = Pipeline::new();
        steps.push_pass("expand-realloc", ExpandRealloc { emit_deallocs: false, adopt_frees: true });
        steps.push("canonicalize", "")?;
        steps.push_pass("ownership-based-buffer-deallocation", Deallocate { convention, direct: true });
        steps.push("bufferization-lower-deallocations", "")?;
        // Only `--bufferization-pipeline` has that convention, and has made slots by now.
        steps.push_pass("cse", Cse { keeps_slots: convention.distinct_results });
        steps.push("canonicalize", "")?;
        Ok(DeallocationPipeline { convention, steps })
    }
}

struct Cse {
    /// Whether two views of one place in an arena stay two buffers, each with its own lifetime in a report.
    keeps_slots: bool,
}

impl Pass for Cse {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let is_slot: fn(&Ir, Op) -> bool = |ir, op| op.address_shift(ir).is_some();
        tenbuf_ir::rewrite::cse_except(ir, roots, self.keeps_slots.then_some(is_slot));
        Ok(())
    }
}

impl Pass for DeallocationPipeline {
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
