//! Allocations that are not `malloc`'s: each must be freed by its own [`Allocator`].
//!
//! Ownership is worked out as ever, with `memref.dealloc`, and the new frees are then exchanged. That needs one allocator
//! for all that a free may be given:
//!
//! - If all allocations of the module are of one kind, so are its clones, and the buffers that its functions return.
//! - Otherwise functions return `malloc`'s memory. A [group](Origins::group) of one other kind that stays in its function
//!   gets that kind's frees.
//! - Any other such allocation is freed where its region ends, and is only lent to all that it flows to. It must not
//!   leave that region, except to be returned, for which it is copied.
//!
//! **Cost:** one walk of the module. Only one that has such allocations pays for more.
//!
//! **Upstream** frees every buffer with `memref.dealloc`.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Kind, Kinds, Origins, is_call, reachable_blocks};
use tenbuf_dialect_bufferization::CloneOp;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::{Allocator, Deallocation, Function};
use tenbuf_ir::{
    Attr, Block, Builder, Diagnostic, Id, InsertPoint, Ir, Op, OpKind, OpView, Result, Symbols, Type, Value,
};

use super::boundary::before_end;
use super::flag::is_allocation;
use super::{clone, lower};

/// A kind of op that has an [`Allocator`].
#[derive(Clone, Copy, PartialEq)]
struct Custom(OpKind);

impl Custom {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        op.model::<dyn Allocator>(ir).map(|_| Custom(op.kind(ir)))
    }

    fn model(self) -> &'static dyn Allocator {
        self.0.models::<dyn Allocator>()[0]
    }

    /// Whether it can make the copies of the module.
    fn can_allocate(self, ir: &mut Ir) -> bool {
        let (scratch, loc) = (ir.new_block(), ir.root().loc(ir));
        let ty = Type::memref(&[1], Type::i8(), None, None);
        self.model().allocate(&mut Builder::new(ir, InsertPoint::End(scratch), loc), ty, &[], None).is_some()
    }
}

/// The allocators of a module that has some besides `malloc`.
pub(super) struct Allocators {
    /// The kind of every allocation, if they have one.
    sole: Option<Custom>,
    /// The kind of each buffer that can only be of one.
    of_buffer: HashMap<Value, Custom>,
    /// The allocations that are freed where their region ends.
    lent: Vec<(Value, Custom)>,
    /// The number of the first op that deallocation makes.
    first_new: usize,
}

impl Allocators {
    /// None if no op of `functions` has an allocator.
    pub fn of(ir: &mut Ir, functions: &[Function]) -> Option<Self> {
        let first = functions.iter().flat_map(|function| function.0.walk(ir)).find_map(|op| Custom::of(ir, op))?;
        let symbols = Symbols::new(ir);
        let has_other_memory = |op: Op| {
            let is_unseen =
                is_call(ir, op) && Function::called_by(ir, op, &symbols).is_none_or(|it| it.is_external(ir));
            let hands_over = op.model::<dyn Deallocation>(ir).is_some_and(|it| it.ownership(ir, op).is_some());
            let mut memrefs = op.results(ir).iter().filter(|result| result.ty(ir).is_memref());
            op.kind(ir) != first.0 && memrefs.any(|&result| is_unseen || hands_over || is_allocation(ir, result))
        };
        // A pass on some functions only cannot know what it will be told of the others.
        let sees_all = Function::definitions(ir, &[ir.root()]).len() == functions.len();
        let is_sole = sees_all && !ir.root().walk(ir).any(has_other_memory) && first.can_allocate(ir);
        let sole = is_sole.then_some(first);
        Some(Allocators { sole, of_buffer: HashMap::new(), lent: Vec::new(), first_new: ir.ops_made() })
    }

    /// Decides who frees each allocation of the function that `origins` describe.
    pub fn assign(&mut self, ir: &Ir, origins: &mut Origins) -> Result<()> {
        let is_heap = |&buffer: &Buffer| origins.kind(buffer) == Kind::Heap && origins.value(buffer).ty(ir).is_memref();
        let with_kind = |buffer| Some((buffer, Custom::of(ir, origins.value(buffer).owner(ir))?));
        let customs: Vec<(Buffer, Custom)> = origins.buffers().filter(is_heap).filter_map(with_kind).collect();
        if self.sole.is_some() || customs.is_empty() {
            return Ok(());
        }
        let uniform = uniform_groups(ir, origins, &customs);
        for buffer in origins.buffers() {
            self.of_buffer.extend(uniform.get(&origins.group(buffer)).map(|&kind| (origins.value(buffer), kind)));
        }
        let is_mixed = |&(buffer, _): &(Buffer, Custom)| !uniform.contains_key(&origins.group(buffer));
        let mixed: Vec<(Buffer, Custom)> = customs.into_iter().filter(is_mixed).collect();
        let buffers: Vec<Buffer> = mixed.iter().map(|&(buffer, _)| buffer).collect();
        check_confined(ir, origins, &buffers)?;
        self.lent.extend(mixed.into_iter().map(|(buffer, kind)| (origins.value(buffer), kind)));
        origins.disown(ir, &buffers);
        Ok(())
    }

    /// Once all functions under `roots` are rewritten, gives each buffer the free of its kind.
    pub fn apply(self, ir: &mut Ir, roots: &[Op]) -> Result<()> {
        if self.sole.is_some() {
            self.new_ops(ir, CloneOp::NAME).into_iter().try_for_each(|op| clone::lower_one(ir, op))?;
        }
        // The lists that the lowering allocates stay `malloc`'s.
        let copies = self.new_ops(ir, memref::Alloc::NAME);
        let first_lowered = ir.ops_made();
        lower::lower(ir, roots)?;
        for free in self.new_ops(ir, memref::Dealloc::NAME) {
            let buffer = free.operand(ir, 0);
            let is_list = buffer.defined_by::<memref::Alloc>(ir).is_some_and(|it| it.0.index() >= first_lowered);
            // A free is given a root, or its base buffer, which is at most two views away.
            let mut names = std::iter::successors(Some(buffer), |view| view.view_source(ir)).take(3);
            if let Some(kind) = self.sole.filter(|_| !is_list).or(names.find_map(|it| self.of_buffer.get(&it).copied()))
            {
                kind.model().free(&mut Builder::before(ir, free), buffer);
                ir.erase(free);
            }
        }
        if let Some(sole) = self.sole {
            copies.into_iter().try_for_each(|copy| reallocate(ir, copy, sole.0))?;
        }
        for (buffer, kind) in self.lent {
            for exit in exits_after(ir, buffer) {
                kind.model().free(&mut before_end(ir, exit), buffer);
            }
        }
        Ok(())
    }

    fn new_ops(&self, ir: &Ir, name: &str) -> Vec<Op> {
        let all = (self.first_new..ir.ops_made()).map(Op::from_index);
        all.filter(|op| !op.is_erased(ir) && op.name(ir) == name).collect()
    }
}

/// Replaces a `memref.alloc` by an allocation of the op `kind`.
pub(super) fn reallocate(ir: &mut Ir, alloc: Op, kind: OpKind) -> Result<()> {
    let ty = alloc.result(ir, 0).ty(ir);
    let sizes = memref::Alloc(alloc).dynamic_sizes(ir).to_vec();
    let alignment = alloc.attr(ir, "alignment").and_then(Attr::as_int);
    let b = &mut Builder::before(ir, alloc);
    let made = kind.models::<dyn Allocator>().first().and_then(|model| model.allocate(b, ty, &sizes, alignment));
    let buffer = made.ok_or_else(|| Diagnostic::error(b.loc, format!("'{}' cannot allocate a '{ty}'", kind.name())))?;
    b.replace(alloc, &[buffer]);
    Ok(())
}

/// The groups that are not returned, and whose allocations are all of one of the kinds of `customs`.
fn uniform_groups(ir: &Ir, origins: &Origins, customs: &[(Buffer, Custom)]) -> HashMap<Buffer, Custom> {
    // Such a buffer may take over the allocation of any group.
    if origins.buffers().any(|buffer| origins.kind(buffer) == Kind::Unknown) {
        return HashMap::new();
    }
    let mut uniform: HashMap<Buffer, Custom> = customs.iter().map(|&(it, kind)| (origins.group(it), kind)).collect();
    for buffer in origins.buffers().filter(|&buffer| Kinds::OWNED.has(origins.kind(buffer))) {
        let group = origins.group(buffer);
        if uniform.get(&group).copied() != Custom::of(ir, origins.value(buffer).owner(ir)) {
            uniform.remove(&group);
        }
    }
    for &returned in origins.function().returns(ir).flat_map(|exit| exit.operands(ir)) {
        origins.buffer(returned).map(|buffer| uniform.remove(&origins.group(buffer)));
    }
    uniform
}

/// The blocks that leave the region of `buffer`, which its entry block defines.
fn exits_after(ir: &Ir, buffer: Value) -> Vec<Block> {
    let blocks = buffer.block(ir).and_then(|block| block.region(ir)).map(|region| reachable_blocks(ir, region));
    blocks.into_iter().flatten().filter(|block| block.successors(ir).is_empty()).collect()
}

/// Refuses those of `allocations` that cannot be freed where their region ends.
fn check_confined(ir: &Ir, origins: &Origins, allocations: &[Buffer]) -> Result<()> {
    // For each buffer, the last of the allocations that may flow into it.
    let latest = origins.latest_sources(allocations);
    let body = origins.function().body(ir);
    let mut checked = HashSet::new();
    for &allocation in allocations {
        let value = origins.value(allocation);
        let block = value.block(ir).expect("a numbered buffer is in a block");
        // Buffers are numbered in order, so what comes from this allocation on and reaches an exit is from inside.
        let may_be_inside = |&operand: &Value| {
            let Some(buffer) = origins.buffer(operand) else { return false };
            latest[buffer] >= Some(allocation) || origins.kinds(buffer).has(Kind::Unknown)
        };
        let hands_on = |exit: Block| exit.last(ir).is_some_and(|end| end.operands(ir).iter().any(may_be_inside));
        let leaves = || block.region(ir) != Some(body) && exits_after(ir, value).into_iter().any(hands_on);
        if !block.is_entry(ir) || (checked.insert(block) && leaves()) {
            let problem = "allocates a buffer that may meet one of another allocator, so nothing says how to free it";
            return Err(value.owner(ir).error(ir, problem).help(
                "allocate it at the start of the function, or use one allocator throughout (--replace-memory-ops)",
            ));
        }
    }
    Ok(())
}
