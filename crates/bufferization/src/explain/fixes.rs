//! Finds what removes each copy, by trying it.
//!
//! **Invariant:** a fix is suggested only if, in a run with it, the copy is gone, no other took its place, and the
//! function has fewer. The edits of one kind are tried together, so the number of runs does not grow with the input.

use hashbrown::HashMap;
use tenbuf_ir::pass::{PassContext, Pipeline};
use tenbuf_ir::{Ir, Loc};

use super::edits::{self, Edit};
use super::{Found, Kind, log};

const ONE_SHOT: &str = "one-shot-bufferize";
const DEALLOCATION: &str = "buffer-deallocation-pipeline";
const LEAN: &str = "bufferization-pipeline";

/// A way to remove a copy.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// Its name in reports.
    pub kind: &'static str,
    /// Whether it changes the input, rather than the flags.
    pub is_edit: bool,
    pub text: String,
}

#[derive(Clone, Copy)]
enum Change {
    Input(Edit),
    /// Passes to run last.
    Append(&'static str, &'static str),
    /// A pass, and one to run just before it.
    Precede(&'static str, &'static str),
    /// A pass, an option for it, and a condition to mention.
    Option(&'static str, &'static str, &'static str),
    /// Options for the lean pipeline, run in place of all passes, and a condition to mention.
    Lean(&'static str, &'static str),
}

const DECIDED: &[Kind] = &[Kind::Conflict, Kind::ReadOnly, Kind::Parallel, Kind::LoopCarried, Kind::TooComplex];
const ANY: &[Kind] = &[];
const MAY_OVERWRITE: &str = "if callers can spare the contents of arguments, ";
const CONTIGUOUS: &str = "if callers pass contiguous buffers, ";
const KEEP_ARGUMENTS: &str = "if callers can find the result in the argument that they passed, ";

/// Each fix, with the causes that it is tried on. A copy gets the first that works, and the lean pipeline besides.
#[rustfmt::skip]
const CANDIDATES: &[(&str, &[Kind], Change)] = {
    use Change::{Append, Input, Lean, Option, Precede};
    &[
        ("clean-up", ANY, Append("cse,canonicalize", "--cse --canonicalize")),
        ("analyze", &[Kind::CopyBeforeWrite], Option(ONE_SHOT, "copy-before-write=false", "")),
        ("recompute", DECIDED, Input(edits::recompute)),
        ("read-first", &[Kind::Conflict], Input(edits::read_first)),
        ("make-writable", &[Kind::ReadOnly], Input(edits::make_writable)),
        ("function-boundaries", &[Kind::ReadOnly], Option(ONE_SHOT, "bufferize-function-boundaries", MAY_OVERWRITE)),
        ("identity-layout", &[Kind::Layout],
            Option(ONE_SHOT, "function-boundary-type-conversion=identity-layout-map", CONTIGUOUS)),
        ("dynamic-layout", &[Kind::Layout], Option(ONE_SHOT, "function-boundary-type-conversion=infer-layout-map", "")),
        ("eliminate-empty-tensors", &[Kind::Insertion, Kind::Op], Precede(ONE_SHOT, "eliminate-empty-tensors")),
        ("top-down", &[Kind::Conflict], Option(ONE_SHOT, "analysis-heuristic=top-down", "")),
        ("drop-results", &[Kind::Returned], Precede(DEALLOCATION, "drop-equivalent-buffer-results")),
        ("dynamic-ownership", &[Kind::Returned], Option(DEALLOCATION, "private-function-dynamic-ownership", "")),
        ("pipeline", ANY, Lean("", "")),
        ("donate-arguments", &[Kind::Returned], Lean("donate-arguments", KEEP_ARGUMENTS)),
    ]
};

/// Adds fixes to `copies`, which the pipeline of the text `passes` made of `input`.
pub(super) fn suggest(input: &Ir, passes: &str, threads: bool, copies: &mut [Found]) {
    let before = Tally::of(copies);
    for &(kind, causes, change) in CANDIDATES {
        let is_extra = |copy: &Found| kind == "pipeline" && copy.fixes.iter().all(|fix| fix.kind != "clean-up");
        let is_open = |copy: &&mut Found| {
            (causes.is_empty() || causes.contains(&copy.reason.kind)) && (copy.fixes.is_empty() || is_extra(copy))
        };
        let open: Vec<&mut Found> = copies.iter_mut().filter(is_open).collect();
        let Some((passes, advice)) = change.passes(passes).filter(|_| !open.is_empty()) else { continue };
        let mut ir = input.clone();
        let advise = |copy: &Found, ir: &mut Ir| match change {
            Change::Input(edit) => edit(input, ir, copy.reason.hint),
            _ => Some(advice.clone()),
        };
        let tried: Vec<_> = open.into_iter().filter_map(|copy| Some((advise(copy, &mut ir)?, copy))).collect();
        let Some(after) = (!tried.is_empty()).then(|| try_run(ir, &passes, threads)).flatten() else { continue };
        for (text, copy) in tried.into_iter().filter(|(_, copy)| after.lacks(copy, &before)) {
            copy.fixes.push(Fix { kind, is_edit: matches!(change, Change::Input(_)), text });
        }
    }
}

/// The copies that are left; none if the passes refuse.
fn try_run(mut ir: Ir, passes: &str, threads: bool) -> Option<Tally> {
    let mut cx = PassContext::new();
    cx.allow_threads(threads);
    ir.verify().ok()?;
    Some(Tally::of(&log::run(&mut ir, &Pipeline::parse(passes).ok()?, &mut cx, None).ok()?))
}

impl Change {
    /// The pipeline to try in place of `passes`, and how to ask for it.
    fn passes(self, passes: &str) -> Option<(String, String)> {
        Some(match self {
            Self::Input(_) => (passes.into(), String::new()),
            Self::Append(..) if passes.ends_with(DEALLOCATION) || find(passes, LEAN).is_some() => return None,
            Self::Append(more, flags) => (
                format!("{passes}{}{more}", if passes.is_empty() { "" } else { "," }),
                format!("add {flags} as the last passes"),
            ),
            Self::Precede(pass, new) => {
                let (head, tail) = passes.split_at(find(passes, pass)?);
                (format!("{head}{new},{tail}"), format!("add --{new} before --{pass}"))
            }
            Self::Option(pass, option, condition) => {
                (with_option(passes, pass, option)?, format!("{condition}add `{option}` to the options of --{pass}"))
            }
            Self::Lean(option, condition) if find(passes, LEAN).is_some() => {
                return Self::Option(LEAN, option, condition).passes(passes).filter(|_| !option.is_empty());
            }
            Self::Lean(option, condition) => {
                find(passes, ONE_SHOT)?;
                let flag = if option.is_empty() { LEAN.into() } else { format!("{LEAN}={option}") };
                (format!("{LEAN}{{{option}}}"), format!("{condition}use --{flag} in place of these passes"))
            }
        })
    }
}

/// Where `pass` first stands in the text of a pipeline.
fn find(passes: &str, pass: &str) -> Option<usize> {
    let is_whole = |&at: &usize| {
        let (before, after) = (passes[..at].chars().next_back(), passes[at + pass.len()..].chars().next());
        matches!(before, None | Some(',' | '(')) && matches!(after, None | Some(',' | ')' | '{'))
    };
    passes.match_indices(pass).map(|(at, _)| at).find(is_whole)
}

/// `passes` with `option` as the last option of `pass`, where it overrides the others.
fn with_option(passes: &str, pass: &str, option: &str) -> Option<String> {
    let (head, tail) = passes.split_at(find(passes, pass)? + pass.len());
    if !tail.starts_with('{') {
        return Some(format!("{head}{{{option}}}{tail}"));
    }
    let mut depth = 0;
    let end = tail.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    Some(format!("{head}{{{} {option}{}", tail[1..end].trim_matches(['"', '\'']), &tail[end..]))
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
        for (kind, ..) in super::CANDIDATES {
            assert!(manual.contains(&format!("\n| `{kind}` |")), "{kind}");
        }
    }
}
