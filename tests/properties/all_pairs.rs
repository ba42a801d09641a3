//! The analysis's decisions, checked by trying every write against every read.
//!
//! It shares no code with the analysis or the models: it knows a few ops by name, and has no live ranges. The in-place
//! operands must have no conflict, and putting any one of the others in place must make one.

use std::collections::HashMap;

use tenbuf::bufferization::{Cause, analyze};
use tenbuf::ir::bufferize::{BufferizeOptions, Heuristic};
use tenbuf::ir::interfaces::Function;
use tenbuf::ir::{Ir, Op, Use, Value};

/// The statements whose ops are known here.
pub const STATEMENTS: &[&str] = &[
    "insert",
    "extract",
    "print",
    "new",
    "constant",
    "cast",
    "select",
    "extract-slice",
    "fill",
    "generic",
    "if",
    "for",
];

pub fn check(text: &str, heuristic: Heuristic) -> Result<(), String> {
    let ir = &tenbuf::parse("program", text).map_err(|error| error.to_string())?;
    let mut options = BufferizeOptions::default();
    (options.function_boundaries, options.allow_return_allocs_from_loops, options.heuristic) = (true, true, heuristic);
    let decisions = analyze(ir, ir.root(), &options).map_err(|error| error.to_string())?;
    let ops: Vec<Op> = ir.root().walk(ir).collect();
    let operands: Vec<Use> =
        ops.iter().flat_map(|op| op.slots(ir)).filter(|it| it.get(ir).ty(ir).is_tensor()).collect();
    let program = Program { ir, order: ops.into_iter().zip(0..).collect(), operands };

    // A loop's copies of what it hands on are made after the decisions.
    let is_in_place = |&operand: &Use| decisions.copy_for(operand).is_none_or(|copy| copy.cause == Cause::LoopCarried);
    let (in_place, copied): (Vec<Use>, Vec<Use>) = program.operands.iter().copied().partition(is_in_place);
    let report = |operand: Use, what| {
        Err(operand.owner(ir).error(ir, format!("operand {} {what}", operand.position(ir))).render(ir.source()))
    };
    if let Some(write) = program.harmful_write(&in_place, Doubt::Harmless) {
        return report(write, "is written in place, but its buffer must not change");
    }
    match copied
        .into_iter()
        .find(|&it| program.harmful_write(&[&in_place[..], &[it]].concat(), Doubt::Harmful).is_none())
    {
        Some(needless) => report(needless, "is copied for no reason"),
        None => Ok(()),
    }
}

/// What to assume where an op goes element by element through two values that may or may not be the same window.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    Harmless,
    Harmful,
}

struct Program<'a> {
    ir: &'a Ir,
    /// The place of each op in the text.
    order: HashMap<Op, usize>,
    operands: Vec<Use>,
}

impl Program<'_> {
    fn harmful_write(&self, in_place: &[Use], doubt: Doubt) -> Option<Use> {
        let ir = self.ir;
        let reads: Vec<Use> = self.operands.iter().copied().filter(|&operand| self.reads(operand)).collect();
        in_place.iter().copied().filter(|&write| self.writes(write)).find(|&write| {
            let sharing = self.sharing(write.get(ir), in_place);
            sharing.iter().any(|&value| self.is_read_only(value))
                || reads.iter().any(|&read| sharing.contains(&read.get(ir)) && self.harms(write, read, doubt))
        })
    }

    /// All values that may be in one buffer with `value`.
    fn sharing(&self, value: Value, in_place: &[Use]) -> Vec<Value> {
        let links: Vec<_> = in_place.iter().filter_map(|&it| Some((it.get(self.ir), self.alias(it)?))).collect();
        let mut found = vec![value];
        while let Some(&(a, b)) = links.iter().find(|(a, b)| found.contains(a) != found.contains(b)) {
            found.push(if found.contains(&a) { b } else { a });
        }
        found
    }

    /// Whether `write` can happen after the value of `read` is defined, and before that read is over.
    fn harms(&self, write: Use, read: Use, doubt: Doubt) -> bool {
        let (ir, value) = (self.ir, read.get(self.ir));
        let (writer, reader, definer) = (write.owner(ir), read.owner(ir), value.owner(ir));
        let is_defined = match value.is_argument(ir) {
            true => definer != writer && definer.contains(ir, writer),
            false => self.order[&definer] < self.order[&writer] && !definer.contains(ir, writer),
        };
        let repeats =
            |op: Op| op != reader && op.name(ir) == "scf.for" && op.contains(ir, writer) && !op.contains(ir, definer);
        if reader.ancestors(ir).any(repeats) {
            return true;
        }
        if reader == writer {
            let is_same_window = value == write.get(ir) || doubt == Doubt::Harmless;
            return read != write && !(self.is_in_step(read) && is_same_window);
        }
        let comes_first = self.order[&writer] < self.order[&reader] && !self.are_exclusive(writer, reader);
        is_defined && (comes_first || reader.contains(ir, writer))
    }

    fn are_exclusive(&self, a: Op, b: Op) -> bool {
        let ir = self.ir;
        let arm = |op: Op, choice: Op| op.ancestors(ir).find(|it| it.parent(ir) == Some(choice)).map(|it| it.block(ir));
        let mut choices = a.ancestors(ir).filter(|op| op.name(ir) == "scf.if");
        choices.any(|choice| arm(a, choice).zip(arm(b, choice)).is_some_and(|(a, b)| a != b))
    }

    /// Whether its op reads each element just as it writes the same one of its output.
    fn is_in_step(&self, read: Use) -> bool {
        let maps = read.owner(self.ir).attr(self.ir, "indexing_maps").and_then(|maps| maps.as_array());
        maps.and_then(|maps| maps[read.position(self.ir)].as_affine_map()).is_some_and(|map| map.is_identity())
    }

    fn writes(&self, operand: Use) -> bool {
        match operand.owner(self.ir).name(self.ir) {
            "tensor.insert" | "linalg.fill" | "scf.for" => true,
            "linalg.generic" => operand.position(self.ir) == 2,
            _ => false,
        }
    }

    fn reads(&self, operand: Use) -> bool {
        let (ir, op) = (self.ir, operand.owner(self.ir));
        match op.name(ir) {
            "tensor.dim" | "linalg.fill" => false,
            "tensor.cast" | "tensor.extract_slice" | "arith.select" => {
                op.result(ir, 0).uses(ir).any(|it| self.reads(it))
            }
            "linalg.generic" => !op.entry(ir, 0).argument(ir, operand.position(ir)).is_unused(ir),
            _ => true,
        }
    }

    /// The value that is in the operand's buffer if that is in place.
    fn alias(&self, operand: Use) -> Option<Value> {
        let (ir, op, position) = (self.ir, operand.owner(self.ir), operand.position(self.ir));
        match op.name(ir) {
            "scf.for" => Some(op.result(ir, position - 3)),
            "scf.yield" => op.parent(ir).filter(|parent| parent.name(ir) == "scf.if").map(|it| it.result(ir, position)),
            "tensor.cast" | "tensor.extract_slice" | "arith.select" => Some(op.result(ir, 0)),
            _ => self.writes(operand).then(|| op.result(ir, 0)),
        }
    }

    fn is_read_only(&self, value: Value) -> bool {
        let (ir, owner) = (self.ir, value.owner(self.ir));
        let is_marked =
            |it: Function| it.argument_attrs(ir, value.position(ir)).get("bufferization.writable").is_some();
        owner.name(ir) == "arith.constant" || Function::of(ir, owner).is_some_and(is_marked)
    }
}
