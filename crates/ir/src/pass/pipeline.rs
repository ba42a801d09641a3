//! Sequences of passes: building them, reading them from text, and running them.
//!
//! **Cost:** one call per pass, and one scan of the roots' children per nested pipeline. A pipeline does not verify;
//! its driver does, at the end or from an [`Observer`].

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::syntax::{enclosed, split};
use super::{Pass, PassContext, PassOptions, find, passes};
use crate::decl::Trait;
use crate::{Ir, Op, Result, closest};

const MODULE: &str = "builtin.module";
/// The anchor that selects every op which is isolated from above, and which all the nested passes accept.
const ANY: &str = "any";
const MAX_NESTING: usize = 64;

/// Why a pipeline could not be built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PipelineError {
    /// No linked crate registers a pass of this name.
    UnknownPass(String),
    /// The text, the options or the nesting is wrong, as the message says.
    Invalid(String),
}

impl fmt::Display for PipelineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => f.write_str(message),
            Self::UnknownPass(name) => {
                write!(f, "'{name}' does not refer to a registered pass or pass pipeline")?;
                let near = closest(name, passes().iter().map(|pass| pass.name));
                near.map_or(Ok(()), |near| write!(f, "; did you mean '{near}'?"))
            }
        }
    }
}

impl std::error::Error for PipelineError {}

/// Lets a pass's constructor build a pipeline with `?`.
impl From<PipelineError> for String {
    fn from(error: PipelineError) -> Self {
        error.to_string()
    }
}

/// Watches a pipeline run, to print, time or verify between its passes.
pub trait Observer {
    /// Called just before `pass` runs on `roots`.
    fn before_pass(&mut self, _pass: &'static str, _ir: &Ir, _roots: &[Op]) {}

    /// Called just after `pass` has succeeded. An error stops the pipeline.
    fn after_pass(&mut self, _pass: &'static str, _ir: &Ir, _roots: &[Op]) -> Result<()> {
        Ok(())
    }
}

struct Unobserved;

impl Observer for Unobserved {}

#[derive(Clone)]
enum Step {
    Pass { name: &'static str, options: String, anchor: Option<&'static str>, pass: Arc<dyn Pass> },
    Nested { anchor: String, pipeline: Pipeline },
}

/// Passes to run in order. It is itself a [`Pass`], so a pass's constructor may return one.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

impl Pipeline {
    /// A pipeline that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `--pass-pipeline` text, such as `builtin.module(func.func(a,b{x=1}),c)`.
    /// The outer `builtin.module(..)` may be left out.
    pub fn parse(text: &str) -> Result<Self, PipelineError> {
        let whole = |anchor| enclosed(text.trim().strip_prefix(anchor)?.trim_start(), '(', ')');
        Self::parse_list(whole(MODULE).or_else(|| whole(ANY)).unwrap_or(text), 0)
    }

    fn parse_list(text: &str, depth: usize) -> Result<Self, PipelineError> {
        if depth > MAX_NESTING {
            return Err(PipelineError::Invalid(format!("pass pipelines nest more than {MAX_NESTING} deep")));
        }
        let mut pipeline = Self::new();
        for element in split(text, |c| c == ',').map_err(PipelineError::Invalid)? {
            let (name, rest) = element.split_at(element.find(['(', '{']).unwrap_or(element.len()));
            let name = name.trim_end();
            if let Some(inner) = enclosed(rest, '(', ')') {
                pipeline.nest(name, Self::parse_list(inner, depth + 1)?)?;
            } else if rest.is_empty() || enclosed(rest, '{', '}').is_some() {
                pipeline.push(name, enclosed(rest, '{', '}').unwrap_or(""))?;
            } else {
                return Err(PipelineError::Invalid(format!("expected ',' between the passes of `{element}`")));
            }
        }
        Ok(pipeline)
    }

    /// Appends the registered pass `name`, with `options` in upstream's syntax.
    pub fn push(&mut self, name: &str, options: &str) -> Result<&mut Self, PipelineError> {
        let definition = find(name).ok_or_else(|| PipelineError::UnknownPass(name.into()))?;
        let pass = PassOptions::parse(definition.options, options)
            .and_then(|options| (definition.create)(&options))
            .map_err(|cause| PipelineError::Invalid(format!("in the options of '{name}': {cause}")))?;
        let pass = Arc::from(pass);
        self.steps.push(Step::Pass { name: definition.name, options: options.into(), anchor: definition.anchor, pass });
        Ok(self)
    }

    /// Appends a pass built by hand, which need not be registered. `name` labels it in reports.
    pub fn push_pass(&mut self, name: &'static str, pass: impl Pass + 'static) -> &mut Self {
        self.steps.push(Step::Pass { name, options: String::new(), anchor: None, pass: Arc::new(pass) });
        self
    }

    /// Appends a pipeline that runs on the directly nested ops named `anchor`, or on `any` that can take it.
    pub fn nest(&mut self, anchor: &str, pipeline: Pipeline) -> Result<&mut Self, PipelineError> {
        if anchor != ANY && !anchor.contains('.') {
            let message = format!("'{anchor}(..)' must name an op such as 'func.func'; a pass's options go in braces");
            return Err(PipelineError::Invalid(message));
        }
        if ![ANY, MODULE].contains(&anchor)
            && let Some((pass, required)) = pipeline.restrictions().find(|&(_, required)| required != anchor)
        {
            return Err(PipelineError::Invalid(format!(
                "can't add pass '{pass}' restricted to '{required}' to a pipeline that runs on '{anchor}'"
            )));
        }
        self.steps.push(Step::Nested { anchor: anchor.into(), pipeline });
        Ok(self)
    }

    /// Appends the steps of `other`.
    pub fn append(&mut self, other: Pipeline) -> &mut Self {
        self.steps.extend(other.steps);
        self
    }

    /// The first pass that [says](Pass::as_any) it is a `P`, in nested pipelines too.
    pub fn find<P: Any>(&self) -> Option<&P> {
        self.steps.iter().find_map(|step| match step {
            Step::Pass { pass, .. } => pass.as_any()?.downcast_ref(),
            Step::Nested { pipeline, .. } => pipeline.find(),
        })
    }

    /// The last pass, if it [says](Pass::as_any) it is a `P`.
    pub fn last<P: Any>(&self) -> Option<&P> {
        let Step::Pass { pass, .. } = self.steps.last()? else { return None };
        pass.as_any()?.downcast_ref()
    }

    /// This pipeline with `replacement` in place of the pass that [`Self::find`] gives; none if there is no such pass.
    pub fn replacing<P: Any>(&self, replacement: &Pipeline) -> Option<Pipeline> {
        let (index, steps) = self.steps.iter().enumerate().find_map(|(index, step)| match step {
            Step::Pass { pass, .. } => pass.as_any()?.is::<P>().then(|| (index, replacement.steps.clone())),
            Step::Nested { anchor, pipeline } => {
                let pipeline = pipeline.replacing::<P>(replacement)?;
                Some((index, vec![Step::Nested { anchor: anchor.clone(), pipeline }]))
            }
        })?;
        let mut changed = self.clone();
        changed.steps.splice(index..=index, steps);
        Some(changed)
    }

    /// Whether there is nothing to run.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// How many passes an [`Observer`] sees at the most.
    pub fn pass_count(&self) -> usize {
        let count = |step: &Step| match step {
            Step::Pass { pass, .. } => pass.as_pipeline().map_or(1, Self::pass_count),
            Step::Nested { pipeline, .. } => pipeline.pass_count(),
        };
        self.steps.iter().map(count).sum()
    }

    /// Runs the passes on the whole of `ir`, which must be valid, and stops at the first error.
    pub fn apply(&self, ir: &mut Ir, cx: &mut PassContext) -> Result<()> {
        self.apply_observed(ir, cx, &mut Unobserved)
    }

    /// Like [`Self::apply`], and calls `observer` around each pass.
    pub fn apply_observed(&self, ir: &mut Ir, cx: &mut PassContext, observer: &mut dyn Observer) -> Result<()> {
        self.run_steps(ir, &[ir.root()], cx, observer)
    }

    /// Each pass at this level that takes only one kind of op, with that op's name.
    fn restrictions(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Pass { name, anchor, .. } => Some((*name, (*anchor)?)),
            Step::Nested { .. } => None,
        })
    }

    /// The children of `parents` on which this pipeline runs when it is nested under `anchor`.
    fn select(&self, ir: &Ir, parents: &[Op], anchor: &str) -> Result<Vec<Op>> {
        let children = parents.iter().flat_map(|parent| parent.children(ir));
        if anchor == ANY {
            let accepted = |op: &Op| self.restrictions().all(|(_, required)| op.name(ir) == required);
            return Ok(children.filter(|op| op.has(ir, Trait::Isolated)).filter(accepted).collect());
        }
        let selected: Vec<_> = children.filter(|op| op.name(ir) == anchor).collect();
        match selected.first() {
            Some(op) if !op.has(ir, Trait::Isolated) => {
                Err(op.error(ir, "trying to schedule a pass on an operation not marked as 'IsolatedFromAbove'"))
            }
            _ => Ok(selected),
        }
    }

    fn run_steps(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext, observer: &mut dyn Observer) -> Result<()> {
        for step in &self.steps {
            match step {
                Step::Nested { anchor, pipeline } => {
                    let selected = pipeline.select(ir, roots, anchor)?;
                    pipeline.run_steps(ir, &selected, cx, observer)?;
                }
                Step::Pass { name, anchor, pass, .. } => {
                    let roots = anchored_roots(ir, roots, name, *anchor)?;
                    if roots.is_empty() {
                        continue;
                    }
                    let _span = tracing::info_span!("pass", name, roots = roots.len()).entered();
                    if let Some(pipeline) = pass.as_pipeline() {
                        pipeline.run_steps(ir, &roots, cx, observer)?;
                        continue;
                    }
                    observer.before_pass(name, ir, &roots);
                    let outer = std::mem::replace(&mut cx.current_pass, name);
                    let outcome = pass.run(ir, &roots, cx);
                    cx.current_pass = outer;
                    outcome?;
                    observer.after_pass(name, ir, &roots)?;
                }
            }
        }
        Ok(())
    }
}

/// The roots for a pass restricted to `anchor`. A pass for functions that is given a module gets its functions.
fn anchored_roots(ir: &Ir, roots: &[Op], pass: &str, anchor: Option<&str>) -> Result<Vec<Op>> {
    let mut anchored = Vec::new();
    for &root in roots {
        match anchor.filter(|&anchor| anchor != root.name(ir)) {
            None => anchored.push(root),
            Some(anchor) if root.name(ir) == MODULE => {
                anchored.extend(root.children(ir).filter(|op| op.name(ir) == anchor));
            }
            Some(anchor) => return Err(root.error(ir, format!("can't take pass '{pass}', restricted to '{anchor}'"))),
        }
    }
    Ok(anchored)
}

impl Pass for Pipeline {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        self.run_steps(ir, roots, cx, &mut Unobserved)
    }

    fn as_pipeline(&self) -> Option<&Pipeline> {
        Some(self)
    }
}

/// The text that [`Pipeline::parse`] reads, without the outer `builtin.module(..)`.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match step {
                Step::Pass { name, options, .. } if options.is_empty() => f.write_str(name)?,
                Step::Pass { name, options, .. } => write!(f, "{name}{{{options}}}")?,
                Step::Nested { anchor, pipeline } => write!(f, "{anchor}({pipeline})")?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({self})")
    }
}
