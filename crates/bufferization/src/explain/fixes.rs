//! Finds what removes each copy, by trying it.
//!
//! **Invariant:** a fix is suggested only if, in a run with it, the copy is gone, no other took its place, and the
//! function has fewer. The edits of one kind are tried together, so the number of runs does not grow with the input.

use hashbrown::HashMap;
use tenbuf_ir::bufferize::{BufferizeOptions, Heuristic, Layout};
use tenbuf_ir::pass::{Pass, PassContext, Pipeline};
use tenbuf_ir::{Ir, Loc};

use super::edits::{self, Edit};
use super::{Found, Kind, log};
use crate::dealloc::{Convention, DeallocationPipeline};
use crate::{BufferizationPipeline, OneShotBufferize, PipelineOptions};

/// A way to remove a copy.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// Its name in reports.
    pub kind: &'static str,
    /// Whether it changes the input, rather than the flags.
    pub is_edit: bool,
    pub text: String,
}

/// What is different in a trial run. The passes keep the caller's options and hooks.
#[derive(Clone, Copy)]
enum Change {
    Input(Edit),
    /// `--cse --canonicalize` run last.
    CleanUp,
    /// An option of One-Shot Bufferize: how it is spelled, and how it is set.
    OneShotOption(&'static str, fn(&mut BufferizeOptions)),
    EliminateEmptyTensors,
    DropResults,
    DynamicOwnership,
    /// `--bufferization-pipeline` runs in place of all passes.
    UsePipeline,
    /// Likewise, with this option: how it is spelled, and how it is set.
    PipelineOption(&'static str, fn(&mut PipelineOptions)),
}

/// A fix to try.
struct Candidate {
    kind: &'static str,
    /// The causes that it is tried on; all if empty.
    causes: &'static [Kind],
    change: Change,
    /// What the user must be sure of first.
    condition: &'static str,
}

const fn candidate(kind: &'static str, causes: &'static [Kind], change: Change) -> Candidate {
    Candidate { kind, causes, change, condition: "" }
}

const DECIDED: &[Kind] = &[Kind::Conflict, Kind::ReadOnly, Kind::Parallel, Kind::LoopCarried, Kind::TooComplex];
const ANY: &[Kind] = &[];

/// A copy gets the first of these that works, and the pipeline besides.
const CANDIDATES: &[Candidate] = {
    use Change::*;
    &[
        candidate("clean-up", ANY, CleanUp),
        candidate(
            "analyze",
            &[Kind::CopyBeforeWrite],
            OneShotOption("copy-before-write=false", |it| it.copy_before_write = false),
        ),
        candidate("recompute", DECIDED, Input(edits::recompute)),
        candidate("read-first", &[Kind::Conflict], Input(edits::read_first)),
        candidate("make-writable", &[Kind::ReadOnly], Input(edits::make_writable)),
        Candidate {
            kind: "function-boundaries",
            causes: &[Kind::ReadOnly],
            change: OneShotOption("bufferize-function-boundaries", |it| it.function_boundaries = true),
            condition: "if callers can spare the contents of arguments, ",
        },
        Candidate {
            kind: "identity-layout",
            causes: &[Kind::Layout],
            change: OneShotOption("function-boundary-type-conversion=identity-layout-map", |it| {
                it.boundary_layout = Layout::Identity
            }),
            condition: "if callers pass contiguous buffers, ",
        },
        candidate(
            "dynamic-layout",
            &[Kind::Layout],
            OneShotOption("function-boundary-type-conversion=infer-layout-map", |it| {
                it.boundary_layout = Layout::Infer
            }),
        ),
        candidate("eliminate-empty-tensors", &[Kind::Insertion, Kind::Op], EliminateEmptyTensors),
        candidate(
            "top-down",
            &[Kind::Conflict],
            OneShotOption("analysis-heuristic=top-down", |it| it.heuristic = Heuristic::TopDown),
        ),
        candidate("drop-results", &[Kind::Returned], DropResults),
        candidate("dynamic-ownership", &[Kind::Returned], DynamicOwnership),
        candidate("pipeline", ANY, UsePipeline),
        Candidate {
            kind: "donate-arguments",
            causes: &[Kind::Returned],
            change: PipelineOption("donate-arguments", |it| it.donate_arguments = true),
            condition: "if callers can find the result in the argument that they passed, ",
        },
    ]
};

/// Adds fixes to `copies`, which `passes` made of `input`.
pub(super) fn suggest(input: &Ir, passes: &Pipeline, threads: bool, copies: &mut [Found]) {
    let before = Tally::of(copies);
    for candidate in CANDIDATES {
        let open: Vec<&mut Found> = copies.iter_mut().filter(|copy| candidate.applies_to(copy)).collect();
        if open.is_empty() {
            continue;
        }
        let Some(trial) = candidate.change.trial(passes) else { continue };
        let mut ir = input.clone();
        let advise = |copy: &Found, ir: &mut Ir| match candidate.change {
            Change::Input(edit) => edit(input, ir, copy.reason.hint),
            _ => Some(format!("{}{}", candidate.condition, trial.advice)),
        };
        let tried: Vec<_> = open.into_iter().filter_map(|copy| Some((advise(copy, &mut ir)?, copy))).collect();
        if tried.is_empty() {
            continue;
        }
        let Some(after) = try_run(ir, &trial.passes, threads) else { continue };
        for (text, copy) in tried.into_iter().filter(|(_, copy)| after.lacks(copy, &before)) {
            copy.fixes.push(Fix { kind: candidate.kind, is_edit: matches!(candidate.change, Change::Input(_)), text });
        }
    }
}

impl Candidate {
    fn applies_to(&self, copy: &Found) -> bool {
        // The pipeline is worth naming beside another fix, unless the copy only wanted a clean-up.
        let is_extra = matches!(self.change, Change::UsePipeline) && copy.fixes.iter().all(|it| it.kind != "clean-up");
        (self.causes.is_empty() || self.causes.contains(&copy.reason.kind)) && (copy.fixes.is_empty() || is_extra)
    }
}

/// The copies that are left; none if the passes refuse.
fn try_run(mut ir: Ir, passes: &Pipeline, threads: bool) -> Option<Tally> {
    let mut cx = PassContext::new();
    cx.allow_threads(threads);
    ir.verify().ok()?;
    Some(Tally::of(&log::run(&mut ir, passes, &mut cx, None).ok()?))
}

/// The passes to try, and how to ask for them.
pub(crate) struct Trial {
    pub passes: Pipeline,
    pub advice: String,
}

/// `pass` alone, after the registered pass `first` if one is given.
fn steps(first: Option<&str>, name: &'static str, pass: impl Pass + 'static) -> Option<Pipeline> {
    let mut steps = Pipeline::new();
    if let Some(first) = first {
        steps.push(first, "").ok()?;
    }
    steps.push_pass(name, pass);
    Some(steps)
}

fn add_option(option: &str, pass: &str) -> String {
    format!("add `{option}` to the options of --{pass}")
}

impl Change {
    /// What to try in place of `passes`; none if this change does not fit them.
    fn trial(self, passes: &Pipeline) -> Option<Trial> {
        const ONE_SHOT: &str = OneShotBufferize::NAME;
        const DEALLOCATION: &str = DeallocationPipeline::NAME;
        let one_shot = passes.find::<OneShotBufferize>();
        let deallocation = passes.find::<DeallocationPipeline>();
        let (passes, advice) = match self {
            Self::Input(_) => (passes.clone(), String::new()),
            Self::CleanUp => {
                // These end with a clean-up of their own.
                if passes.last::<DeallocationPipeline>().is_some() || passes.find::<BufferizationPipeline>().is_some() {
                    return None;
                }
                let mut longer = passes.clone();
                longer.push("cse", "").ok()?.push("canonicalize", "").ok()?;
                (longer, "add --cse --canonicalize as the last passes".into())
            }
            Self::OneShotOption(spelling, set) => {
                let mut options = one_shot?.options().clone();
                set(&mut options);
                let changed = steps(None, ONE_SHOT, one_shot?.with_options(options))?;
                (passes.replacing::<OneShotBufferize>(&changed)?, add_option(spelling, ONE_SHOT))
            }
            Self::EliminateEmptyTensors => {
                let first = "eliminate-empty-tensors";
                let both = steps(Some(first), ONE_SHOT, one_shot?.clone())?;
                (passes.replacing::<OneShotBufferize>(&both)?, format!("add --{first} before --{ONE_SHOT}"))
            }
            Self::DropResults => {
                let first = "drop-equivalent-buffer-results";
                let both = steps(Some(first), DEALLOCATION, deallocation?.clone())?;
                (passes.replacing::<DeallocationPipeline>(&both)?, format!("add --{first} before --{DEALLOCATION}"))
            }
            Self::DynamicOwnership => {
                let convention = Convention { dynamic_ownership: true, ..deallocation?.convention };
                let changed = steps(None, DEALLOCATION, DeallocationPipeline::new(convention).ok()?)?;
                let advice = add_option("private-function-dynamic-ownership", DEALLOCATION);
                (passes.replacing::<DeallocationPipeline>(&changed)?, advice)
            }
            Self::UsePipeline if passes.find::<BufferizationPipeline>().is_some() => return None,
            Self::UsePipeline => return pipeline_trial(passes, "", |_| {}),
            Self::PipelineOption(spelling, set) => return pipeline_trial(passes, spelling, set),
        };
        Some(Trial { passes, advice })
    }
}

/// `--bufferization-pipeline` with one more option, where `passes` have it or else in their place.
pub(crate) fn pipeline_trial(passes: &Pipeline, spelling: &str, set: fn(&mut PipelineOptions)) -> Option<Trial> {
    const PIPELINE: &str = BufferizationPipeline::NAME;
    let with_option = |mut options: PipelineOptions| {
        set(&mut options);
        steps(None, PIPELINE, BufferizationPipeline::new(options).ok()?)
    };
    if let Some(present) = passes.find::<BufferizationPipeline>() {
        let changed = passes.replacing::<BufferizationPipeline>(&with_option(present.options().clone())?)?;
        return Some(Trial { passes: changed, advice: add_option(spelling, PIPELINE) });
    }
    let one_shot = passes.find::<OneShotBufferize>()?.options();
    // The pipeline's flag has no spelling for these.
    if !one_shot.dialect_filter.is_empty() || one_shot.must_infer_memory_space || one_shot.encoding_as_memory_space {
        return None;
    }
    let mut spelled = Vec::from_iter((!spelling.is_empty()).then(|| spelling.to_string()));
    if one_shot.allow_unknown_ops {
        spelled.push("allow-unknown-ops".into());
    }
    if one_shot.alignment != BufferizeOptions::default().alignment {
        spelled.push(format!("buffer-alignment={}", one_shot.alignment));
    }
    let flag = match &spelled[..] {
        [] => PIPELINE.into(),
        [only] if !only.contains(' ') => format!("{PIPELINE}={only}"),
        several => format!("{PIPELINE}='{}'", several.join(" ")),
    };
    let passes = with_option(PipelineOptions::from_one_shot(one_shot))?;
    Some(Trial { passes, advice: format!("use --{flag} in place of these passes") })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Copy(Loc, Kind, Loc),
    Op(Loc),
    Root(Loc),
    Function(Loc),
}

/// How many copies a run has at each place.
struct Tally(HashMap<Key, usize>);

impl Tally {
    fn keys(copy: &Found) -> [Key; 4] {
        let reason = &copy.reason;
        [
            Key::Copy(reason.loc, reason.kind, reason.root),
            Key::Op(reason.loc),
            Key::Root(reason.root),
            Key::Function(copy.function),
        ]
    }

    fn of(copies: &[Found]) -> Self {
        let mut counts = HashMap::new();
        copies.iter().flat_map(Self::keys).for_each(|key| *counts.entry(key).or_default() += 1);
        Tally(counts)
    }

    fn lacks(&self, copy: &Found, before: &Tally) -> bool {
        let keys = Self::keys(copy);
        !self.0.contains_key(&keys[0]) && keys.iter().all(|key| self.0.get(key) < before.0.get(key))
    }
}

#[cfg(test)]
mod tests {
    /// The workspace's tests apply each fix that the manual lists.
    #[test]
    fn the_manual_lists_every_fix() {
        let manual = include_str!("../../../../docs/explaining-copies.md");
        for super::Candidate { kind, .. } in super::CANDIDATES {
            assert!(manual.contains(&format!("\n| `{kind}` |")), "{kind}");
        }
    }
}
