//! The words for each cause of a copy.

use tenbuf_dialect_bufferization::Insertion;
use tenbuf_ir::bufferize::{Bufferizable, Part};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Function, RegionFlow};
use tenbuf_ir::{Id, Ir, Loc, Op, Type, Value};

use super::edits::Hint;
use crate::analysis::{Cause, Label, PlannedCopy, is_parameter, why_read_only};
use crate::names::{name, op_at, op_name, result_name};
use crate::rewrite::{Motive, Step};

/// How many views are followed back to a buffer.
const MAX_VIEWS: usize = 64;

/// The sorts of cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Conflict,
    ReadOnly,
    Parallel,
    LoopCarried,
    CopyBeforeWrite,
    TooComplex,
    Layout,
    Insertion,
    Op,
    Returned,
    Explicit,
}

impl Kind {
    /// Its name in reports.
    pub fn word(self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::ReadOnly => "read-only",
            Self::Parallel => "parallel",
            Self::LoopCarried => "loop-carried",
            Self::CopyBeforeWrite => "copy-before-write",
            Self::TooComplex => "too-complex",
            Self::Layout => "layout",
            Self::Insertion => "insertion",
            Self::Op => "op",
            Self::Returned => "returned",
            Self::Explicit => "explicit",
        }
    }
}

/// Why there is a copy.
#[derive(Clone, Debug)]
pub(crate) struct Reason {
    pub kind: Kind,
    /// The op that needs the copy.
    pub loc: Loc,
    /// The name of what is copied.
    pub subject: String,
    /// What the copies of one cause have in common: the value that must survive, or else the op.
    pub root: Loc,
    /// The name of the op at `root`.
    pub root_op: String,
    /// What follows "because".
    pub because: String,
    pub labels: Vec<Label>,
    pub(super) hint: Hint,
}

impl Reason {
    fn new(ir: &Ir, kind: Kind, loc: Loc, subject: String, because: String) -> Self {
        let root_op = op_at(ir, loc).unwrap_or_default().into();
        Reason { kind, loc, subject, root: loc, root_op, because, labels: Vec::new(), hint: Hint::default() }
    }

    /// A reason that is about the op at `loc` and the value that it copies.
    fn about(ir: &Ir, kind: Kind, loc: Loc, value: Option<Value>, because: String, here: String) -> Self {
        let subject = value.map_or_else(|| "an operand".into(), |value| name(ir, value));
        let defined = value.map(|value| Label::new("definition", value.loc(ir), format!("{subject} is defined here")));
        let labels = defined.filter(|it| it.loc != loc).into_iter().chain([Label::new("copy", loc, here)]).collect();
        Reason { labels, ..Self::new(ir, kind, loc, subject, because) }
    }

    fn rooted_at(self, ir: &Ir, value: Value) -> Self {
        Reason { root: value.loc(ir), root_op: op_name(ir, value.owner(ir)).into(), ..self }
    }

    /// The reason for a copy at `loc` that the rewrite of `ir` made.
    pub(super) fn of_step(ir: &Ir, step: &Step, loc: Loc) -> Self {
        // A model may rewrite its op into other tensor ops, which `ir` does not have.
        let op = Some(step.op).filter(|op| op.index() < ir.ops_made());
        let value = op.zip(step.operand).and_then(|(op, position)| op.operands(ir).get(position).copied());
        let (loc, what) = op.map_or((loc, op_at(ir, loc).unwrap_or("an op")), |op| (op.loc(ir), op_name(ir, op)));
        let model = op.and_then(|op| Some((op, op.model::<dyn Bufferizable>(ir)?)));
        let subset = model.filter(|(op, _)| op.name(ir) == what).and_then(|(op, model)| model.subset(op, ir));
        let makes_view = model.is_some_and(|(op, model)| {
            let is_view = |&result: &Value| result.ty(ir).is_tensor_like() && !model.allocates(result, ir);
            op.destinations(ir).len() == 0 && op.results(ir).iter().any(is_view)
        });
        let about = |kind, because: String, here: String| Self::about(ir, kind, loc, value, because, here);
        let inserted_into = op.filter(|op| op.name(ir) == what && op.model::<dyn Insertion>(ir).is_some());
        let inserted_into = inserted_into.and_then(|op| op.destinations(ir).next());
        match (step.motive, subset) {
            (Motive::Planned(plan), _) => Self::of_plan(ir, plan),
            (Motive::Convert(ty), _) => about(
                Kind::Layout,
                format!("its layout may not be the one that '{what}' needs"),
                format!("this needs a {ty}, and has a {}", step.from),
            ),
            (_, Some(subset)) if matches!(subset.part, Part::Inserted(_)) => about(
                Kind::Insertion,
                format!("'{what}' moves it into a window of {}", name(ir, subset.whole.get(ir))),
                "it is copied into its place here".into(),
            ),
            _ if let Some(destination) = inserted_into => about(
                Kind::Insertion,
                format!("'{what}' moves it into {}", name(ir, destination.get(ir))),
                "it is copied into its place here".into(),
            ),
            _ if let Some(op) = op.filter(|op| op.operands(ir).is_empty()) => {
                let because = format!("'{what}' must not share the buffer that it reads");
                Self::about(ir, Kind::Op, loc, op.results(ir).first().copied(), because, "it is copied here".into())
            }
            _ if makes_view && !step.from.has_identity_layout() => about(
                Kind::Layout,
                format!("it may not be contiguous, so '{what}' cannot be a view of it"),
                format!("this needs contiguous elements, and has a {}", step.from),
            ),
            _ => about(Kind::Op, format!("'{what}' copies by nature"), "it is copied here".into()),
        }
    }

    fn of_plan(ir: &Ir, plan: PlannedCopy) -> Self {
        let (op, value) = (plan.operand.owner(ir), plan.operand.get(ir));
        let (loc, copied) = (op.loc(ir), plan.result.unwrap_or(value));
        let about =
            |kind, because: &str, here: &str| Self::about(ir, kind, loc, Some(value), because.into(), here.into());
        let traced = |kind, because: String, root: Value| {
            let (subject, mut labels) = (name(ir, copied), plan.cause.labels(ir));
            if labels.iter().all(|label| label.role != "write" || label.loc != loc) {
                labels.push(Label::new("copy", loc, format!("so {subject} is copied here")));
            }
            Reason { labels, ..Self::new(ir, kind, loc, subject, because) }.rooted_at(ir, root)
        };
        let it = |other: Value| if other == copied { "it".into() } else { name(ir, other) };
        let reason = match plan.cause {
            Cause::Conflict { live, .. } => {
                traced(Kind::Conflict, format!("{} is still needed after a write to its buffer", it(live)), live)
            }
            Cause::ReadOnly { value, .. } => {
                traced(Kind::ReadOnly, format!("{} is {}", it(value), why_read_only(ir, value)), value)
            }
            Cause::Parallel => {
                let because = "the runs of a parallel region would share its buffer";
                let mut reason = about(Kind::Parallel, because, "so each run writes to a copy of its own");
                let is_parallel = |op: &Op| op.model::<dyn RegionFlow>(ir).is_some_and(|it| it.is_parallel(ir, *op));
                let region = op.ancestors(ir).skip(1).find(is_parallel);
                reason
                    .labels
                    .extend(region.map(|it| Label::new("region", it.loc(ir), "these runs may overlap in time")));
                reason
            }
            Cause::LoopCarried => about(
                Kind::LoopCarried,
                "a loop must hand on a buffer that nothing else can reach",
                "it is not the buffer that this trip was given, so it is copied here",
            ),
            Cause::CopyBeforeWrite => {
                about(Kind::CopyBeforeWrite, "the analysis is switched off", "every write goes to a copy")
            }
            Cause::TooComplex => {
                about(Kind::TooComplex, "proving that it needs none would take too long", "it is copied to be safe")
            }
        };
        Reason { hint: Hint::of(ir, plan), ..reason }
    }

    /// The reason for a copy of `source` that the input has.
    pub(super) fn explicit(ir: &Ir, op: Op, source: Value) -> Self {
        let because = format!("the input has a '{}'", op.name(ir));
        Self::about(ir, Kind::Explicit, op.loc(ir), Some(source), because, "it is copied here".into())
    }

    /// The reason for a copy of `source` that `pass` made without giving one.
    pub(super) fn of_pass(ir: &Ir, pass: &str, op: Op, source: Value) -> Self {
        let loc = op.loc(ir);
        let views =
            || std::iter::successors(Some(source), |view| view.defining_op(ir)?.view_source(ir)).take(MAX_VIEWS);
        let buffer = views().last().unwrap_or(source);
        let top = op.ancestors(ir).find(|it| it.parent(ir).is_some_and(|parent| Function::of(ir, parent).is_some()));
        let exit = top.and_then(|top| top.block(ir)?.last(ir)).filter(|it| it.has(ir, Trait::ReturnLike));
        if exit.is_none_or(|exit| exit.loc(ir) != loc) {
            let because = format!("--{pass} turns '{}' into one", op_name(ir, op));
            let named = views().find(|it| result_name(ir, it.loc(ir), 0).is_some());
            return Self::about(ir, Kind::Op, loc, named, because, "it is copied here".into());
        }
        let is_out_param = op.operands(ir).get(1).is_some_and(|&target| is_parameter(ir, target));
        let because = match buffer.defining_op(ir) {
            _ if is_out_param => "it is returned, and was not computed in the caller's buffer",
            _ if is_parameter(ir, buffer) => "it is an argument that is returned, and the caller owns every result",
            Some(op) if op.is_pure(ir) && op.operands(ir).is_empty() => {
                "it is a constant or a global that is returned, and the caller owns every result"
            }
            _ => "the caller owns every result, and this one may be an argument, a constant or another result",
        };
        Self::about(ir, Kind::Returned, loc, Some(buffer), because.into(), "its buffer is returned here".into())
    }
}

/// The type of what `op` copies, as exact as its two ends say it.
pub(super) fn copied_type(ir: &Ir, op: Op, source: Value) -> Type {
    let ends = op.operand_types(ir).chain(op.result_types(ir)).filter(|ty| ty.is_shaped());
    let ty = source.ty(ir);
    ends.min_by_key(|it| it.rank().map_or(usize::MAX, |_| it.dynamic_dims())).unwrap_or(ty)
}
