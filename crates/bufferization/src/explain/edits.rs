//! Changes to the input that may remove a copy.
//!
//! Each one checks that it keeps the program's meaning, is made on a copy of the input, and says how to make it by
//! hand. Whether it helps is for [`fixes`](super::fixes) to find out.

use tenbuf_dialect_bufferization::{EmptyTensor, ToTensor};
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Id, InsertPoint, Ir, Mapping, Op, Value};

use crate::analysis::{Cause, PlannedCopy};
use crate::names::{name, op_name};

const WRITABLE: &str = "bufferization.writable";
/// A value with more uses is not searched for reads to move, and no more reads or ops in one than this are moved.
const MAX_USES: usize = 64;
const MAX_MOVED: usize = 4;

/// The handles that a decision was about. Those of the input are valid in every copy of it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hint {
    /// The op, and the position of its operand that is copied.
    operand: Option<(Op, usize)>,
    /// The op that would write, and the op and position of the operand that is needed afterwards.
    conflict: Option<(Op, Op, usize)>,
    /// The owner and position of the value that is read-only.
    read_only: Option<(Op, usize)>,
}

impl Hint {
    pub fn of(ir: &Ir, plan: PlannedCopy) -> Self {
        let mut hint = Hint { operand: Some((plan.operand.owner(ir), plan.operand.position(ir))), ..Self::default() };
        match plan.cause {
            Cause::Conflict { write, read, .. } => {
                hint.conflict = Some((write.owner(ir), read.owner(ir), read.position(ir)));
            }
            Cause::ReadOnly { value, .. } => hint.read_only = Some((value.owner(ir), value.position(ir))),
            _ => {}
        }
        hint
    }
}

/// Changes `ir`, a copy of `input`, for the copy of `hint`, and says what it did; none if it does not apply.
pub(super) type Edit = fn(input: &Ir, ir: &mut Ir, hint: Hint) -> Option<String>;

fn in_input(input: &Ir, op: Op) -> Option<Op> {
    Some(op).filter(|op| op.index() < input.ops_made() && op.block(input).is_some())
}

fn line(ir: &Ir, op: Op) -> Option<u32> {
    Some(ir.source().line_col(op.loc(ir).offset()?).0)
}

/// Gives the op a value of its own, if that is made from no other tensor.
pub(super) fn recompute(input: &Ir, ir: &mut Ir, hint: Hint) -> Option<String> {
    let (user, position) = hint.operand?;
    let value = *in_input(input, user)?.operands(input).get(position)?;
    let maker =
        value.defining_op(input).filter(|op| op.results(input).len() == 1 && !op.has(input, Trait::Constant))?;
    let mut tensors = maker.operands(input).iter().filter(|it| it.ty(input).is_shaped());
    let empty = match (tensors.next(), tensors.next()) {
        (None, _) => None,
        (Some(only), None) => Some(only.defining_op(input).filter(|op| op.model::<dyn EmptyTensor>(input).is_some())?),
        _ => return None,
    };
    let is_closed = |op: Op| op.model::<dyn Bufferizable>(input).is_some_and(|model| !model.admits_new_ops());
    let anchor = user.ancestors(input).find(|inner| !inner.parent(input).is_some_and(is_closed))?;
    if maker.walk(input).nth(MAX_USES).is_some() || !maker.is_pure(input) {
        return None;
    }
    let mut mapping = Mapping::default();
    for op in empty.into_iter().chain([maker]) {
        ir.clone_op(op, InsertPoint::Before(anchor), &mut mapping);
    }
    ir.set_operand(user.slot(ir, position), mapping.get(value));
    let into = empty.map_or(String::new(), |op| format!(", into a new '{}',", op_name(input, op)));
    Some(format!(
        "repeat the '{}' of line {}{into} just before line {}, and use that there in place of {}",
        op_name(input, maker),
        line(input, maker)?,
        line(input, anchor)?,
        name(input, value),
    ))
}

/// Moves the later reads above the write, if they need nothing that comes after it.
pub(super) fn read_first(input: &Ir, ir: &mut Ir, hint: Hint) -> Option<String> {
    let (write, read, position) = hint.conflict?;
    let live = *in_input(input, read)?.operands(input).get(position)?;
    let (anchor, block) = in_input(input, write)?.ancestors(input).find_map(|op| {
        let block = op.block(input)?;
        read.ancestors(input).any(|it| it.block(input) == Some(block)).then_some((op, block))
    })?;
    let in_block = |ir: &Ir, op: Op| op.ancestors(ir).find(|it| it.block(ir) == Some(block));
    let users = live.users(input).take(MAX_USES).filter_map(|user| in_block(input, user));
    let mut later: Vec<Op> = users.filter(|&user| anchor.is_before(input, user)).collect();
    later.sort_unstable_by_key(|op| op.loc(input).offset());
    later.dedup();
    // Earlier edits may have moved any of these, so their order is taken from `ir`.
    let can_move = |op: Op| {
        let is_ready = |value: &Value| {
            let maker = in_block(ir, value.owner(ir));
            maker.is_none_or(|maker| later.contains(&maker) || maker.is_before(ir, anchor))
        };
        op.walk(ir).nth(MAX_USES).is_none()
            && !op.has(ir, Trait::Terminator)
            && op.is_pure(ir)
            && op.walk(ir).all(|inner| inner.operands(ir).iter().all(is_ready))
    };
    if !(1..=MAX_MOVED).contains(&later.len()) || !later.iter().all(|&op| can_move(op)) {
        return None;
    }
    for &op in &later {
        if anchor.is_before(ir, op) {
            ir.place(op, InsertPoint::Before(anchor));
        }
    }
    let described = |&op: &Op| Some(format!("the '{}' of line {}", op_name(input, op), line(input, op)?));
    let moved: Vec<String> = later.iter().map(described).collect::<Option<_>>()?;
    Some(format!("move {} above line {}", moved.join(" and "), line(input, anchor)?))
}

/// Lets the function write to an argument or a buffer that it was given.
pub(super) fn make_writable(input: &Ir, ir: &mut Ir, hint: Hint) -> Option<String> {
    let (owner, position) = hint.read_only?;
    if in_input(input, owner)?.is::<ToTensor>(input) {
        ir.set_attr(owner, "writable", Attr::unit());
        let line = line(input, owner)?;
        return Some(format!("if its buffer may be overwritten, add `writable` after `restrict` on line {line}"));
    }
    let function = Function::of(input, owner)?;
    let argument = *function.body(input).arguments(input).get(position)?;
    function.argument_attrs(input, position).get(WRITABLE).filter(|it| it.as_bool() == Some(false))?;
    if function.argument_attrs(ir, position).get(WRITABLE).is_some() {
        let mut attrs: Vec<_> = (0..function.inputs(ir).len()).map(|it| function.argument_attrs(ir, it)).collect();
        attrs[position] = attrs[position].without(WRITABLE);
        function.set_argument_attrs(ir, &attrs);
    }
    Some(format!("if the caller can spare its contents, remove `{WRITABLE} = false` from {}", name(input, argument)))
}
