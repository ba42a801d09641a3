//! Why an operand is copied, and the places in the program that show it.

use tenbuf_dialect_bufferization::ToTensor;
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Diagnostic, Ir, Loc, Op, Use, Value};

use crate::names::{name, op_name};

/// Why an operand cannot use its own buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A write would destroy contents that are still needed.
    Conflict {
        /// The value whose contents are needed.
        live: Value,
        /// The operand that is written.
        write: Use,
        /// The operand that needs them.
        read: Use,
    },
    /// A write would reach a buffer that must not change.
    ReadOnly {
        /// The constant, argument or other value that must not change.
        value: Value,
        /// The operand that is written.
        write: Use,
    },
    /// Other runs of a parallel region use the same buffer.
    Parallel,
    /// A loop must hand a buffer of its own to its next trip.
    LoopCarried,
    /// The analysis is switched off.
    CopyBeforeWrite,
    /// Proving that no copy is needed would have taken too long.
    TooComplex,
}

/// A place that plays a part in a cause.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    /// `definition`, `write`, `read`, `region` or `copy`.
    pub role: &'static str,
    pub loc: Loc,
    pub text: String,
}

impl Label {
    pub fn new(role: &'static str, loc: Loc, text: impl Into<String>) -> Self {
        Label { role, loc, text: text.into() }
    }
}

impl Cause {
    /// Adds notes to `diagnostic` that point at what is involved. The ops must not have been rewritten yet.
    pub fn explain(self, ir: &Ir, diagnostic: Diagnostic) -> Diagnostic {
        self.labels(ir).into_iter().fold(diagnostic, |all, label| all.note(label.loc, label.text))
    }

    /// The places that are involved. The ops must not have been rewritten yet.
    pub(crate) fn labels(self, ir: &Ir) -> Vec<Label> {
        let at = |slot: Use| slot.owner(ir).loc(ir);
        match self {
            Cause::Conflict { live, write, read } => {
                let it = name(ir, live);
                let destroys = format!("this write would destroy {it}{}", through_alias(ir, write, live));
                vec![
                    Label::new("definition", live.loc(ir), format!("{it} is defined here")),
                    Label::new("write", at(write), destroys),
                    Label::new("read", at(read), why_needed(ir, live, write, read)),
                ]
            }
            Cause::ReadOnly { value, write } => {
                let is_read_only = format!("{} is {}", name(ir, value), why_read_only(ir, value));
                let writes = format!("and this would write to it{}", through_alias(ir, write, value));
                vec![Label::new("definition", value.loc(ir), is_read_only), Label::new("write", at(write), writes)]
            }
            _ => Vec::new(),
        }
    }
}

/// Names the alias of `value` that `write` goes through, if it is not `value` itself.
fn through_alias(ir: &Ir, write: Use, value: Value) -> String {
    let written = write.get(ir);
    if written == value { String::new() } else { format!(" ({} shares its buffer)", name(ir, written)) }
}

fn why_needed(ir: &Ir, live: Value, write: Use, read: Use) -> String {
    let it = name(ir, live);
    let reader = read.owner(ir);
    let writer = write.owner(ir);
    let reads_first = reader.loc(ir).offset() <= writer.loc(ir).offset();
    if reader == writer && read != write {
        format!("and the same op still needs {it}")
    } else if reader != writer && reader.contains(ir, writer) {
        format!("and this op is still at work on {it}")
    } else if reads_first && repeats(ir, reader, live) {
        format!("and the next trip of the loop needs {it} here")
    } else {
        format!("and {it} is still needed here")
    }
}

/// Whether `op` may run again before `value` is defined again.
fn repeats(ir: &Ir, op: Op, value: Value) -> bool {
    let home = value.block(ir).and_then(|block| block.region(ir));
    let between = op.ancestors(ir).take_while(|inner| inner.parent_region(ir) != home);
    let is_loop = |op: Op| op.model::<dyn Bufferizable>(ir).is_some_and(|model| model.is_repetitive(op, ir));
    between.filter_map(|inner| inner.parent(ir)).any(is_loop)
}

/// Whether `value` is an argument of a function.
pub(crate) fn is_parameter(ir: &Ir, value: Value) -> bool {
    value.is_argument(ir)
        && value.owner(ir).has(ir, Trait::Function)
        && value.block(ir).is_some_and(|block| block.is_entry(ir))
}

/// What the read-only `value` is.
pub(crate) fn why_read_only(ir: &Ir, value: Value) -> String {
    match value.owner(ir) {
        _ if is_parameter(ir, value) => "a read-only argument".into(),
        op if op.has(ir, Trait::Constant) => "a constant".into(),
        op if op.is::<ToTensor>(ir) => "a buffer that is not marked `writable`".into(),
        op if op.has(ir, Trait::Call) => "a call's result that may be read-only".into(),
        op => format!("read-only, coming from '{}'", op_name(ir, op)),
    }
}
