//! Each function takes a workspace for each memory space, and its temporaries become views of those.
//!
//! Callees go first. The workspace of a call is then one more temporary of its caller, with the size that the callee needs
//! for the arguments of that call.

use hashbrown::{HashMap, HashSet};
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_cf as cf;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{AddedArgument, Effect, EffectKind, Function};
use tenbuf_ir::{Attr, Builder, DYNAMIC, Diagnostic, InsertPoint, Ir, Op, Result, Type, Value};

use super::State;
use crate::optimize::signatures::{Callable, select_attrs};
use crate::plan::{Layout, Member, Obstacle, Packer, Placer, by_space};
use crate::sizes::{Emitter, Leaf, Sizes, Term};

/// One workspace of a function.
#[derive(Clone, Copy)]
struct Need {
    space: Option<Attr>,
    bytes: Term,
    alignment: u64,
}

pub(super) struct Workspaces {
    max_size: Option<u64>,
    /// Whether a buffer that goes out of sight may get to an op that takes it for a whole allocation.
    needs_own_allocations: bool,
    packer: Packer,
    /// Those of each function that is done, by the calls of it.
    needs: HashMap<Op, Vec<Need>>,
    done: HashSet<Function>,
}

fn bytes_type(space: Option<Attr>) -> Type {
    Type::memref(&[DYNAMIC], Type::i8(), None, space)
}

/// Whether `op` says that buffers are distinct objects, or frees one that is not visibly its function's.
fn needs_whole_allocation(ir: &Ir, op: Op) -> bool {
    let is_foreign = |buffer: Value| buffer.defined_by::<memref::Alloc>(ir).is_none();
    let frees_foreign = |effect: &Effect| effect.kind == EffectKind::Free && effect.on.is_none_or(is_foreign);
    let claims_distinct = op.has(ir, Trait::ViewsOfOperands) && op.has(ir, Trait::HidesUses);
    claims_distinct || op.effects(ir).is_some_and(|effects| effects.iter().any(frees_foreign))
}

fn depends_on_data(ir: &Ir, op: Op, size: Option<Value>) -> Diagnostic {
    let error = Diagnostic::error(op.loc(ir), "a size here depends on data, so no workspace can be sized for it");
    let error = size.into_iter().fold(error, |error, size| error.note(size.loc(ir), "the size is defined here"));
    error.help("bound it with arith.minsi, or give `max-size=N`, which is checked at run time")
}

/// Stops the program unless `size` is at most `bound`, and gives it as a value that visibly is.
fn assert_at_most(b: &mut Builder, size: Value, bound: u64) -> Value {
    let limit = arith::index(b, bound.min(i64::MAX as u64) as i64);
    let holds = arith::cmpi(b, Predicate::Ule, size, limit);
    cf::Assert::draft(holds, format!("a size is greater than max-size={bound}").as_str()).build(b);
    arith::MinUI::draft(size, limit).value(b)
}

impl Workspaces {
    pub fn new(ir: &Ir, max_size: Option<u64>) -> Self {
        let needs_own_allocations = ir.root().walk(ir).any(|op| needs_whole_allocation(ir, op));
        Workspaces {
            max_size,
            needs_own_allocations,
            packer: Packer::default(),
            needs: HashMap::new(),
            done: HashSet::new(),
        }
    }

    pub fn add(&mut self, ir: &mut Ir, callable: &Callable, state: &mut State) -> Result<()> {
        let function = callable.function;
        let start = InsertPoint::start(ir, function.0.entry(ir, 0));
        let loc = function.0.loc(ir);
        let anchor = arith::index(&mut Builder::new(ir, start, loc), 0).owner(ir);
        let mut emitter = Emitter::inside();
        for op in function.0.walk(ir).collect::<Vec<_>>() {
            if op.is::<memref::Alloc>(ir) {
                self.bound_sizes(ir, &mut state.sizes, op);
            }
            for need in self.needs.remove(&op).unwrap_or_default() {
                let bytes = self.bytes_for_call(ir, &mut state.sizes, op, need.bytes)?;
                let size = emitter.emit(&mut Builder::before(ir, anchor), &state.sizes.terms, bytes);
                state.sizes.define(Leaf::Scalar(size), bytes);
                let alignment = Some(need.alignment as i64);
                let workspace = memref::alloc(&mut Builder::before(ir, op), bytes_type(need.space), &[size], alignment);
                let operands = [op.operands(ir), &[workspace]].concat();
                ir.set_operands(op, &operands);
                select_attrs(ir, op, "arg_attrs", 0..operands.len());
            }
        }

        let mut needs = Vec::new();
        for (space, layout) in self.layouts(ir, function, state)? {
            needs.push(Need { space, bytes: layout.bytes, alignment: layout.alignment });
            let pool = ir.add_argument(function.0.entry(ir, 0), bytes_type(space), loc);
            Placer { sizes: &state.sizes, emitter: &mut emitter, anchor, pool }.place(ir, layout);
        }
        ir.erase(anchor);
        self.done.insert(function);
        let is_too_late = |call: &&Op| Function::around(ir, **call).is_none_or(|caller| self.done.contains(&caller));
        if let Some(call) = callable.calls.iter().find(is_too_late).filter(|_| !needs.is_empty()) {
            let error = call.error(ir, "is recursive, so no workspace can be sized for it");
            return Err(error.help("write the recursion as a loop"));
        }
        self.needs.extend(callable.calls.iter().map(|&call| (call, needs.clone())));
        extend_signature(ir, function, &needs, state)
    }

    /// Gives the sizes of `alloc` that have no bound the user's.
    fn bound_sizes(&self, ir: &mut Ir, sizes: &mut Sizes, alloc: Op) {
        let Some(bound) = self.max_size else { return };
        for slot in alloc.field(ir, "dynamic_sizes") {
            let size = slot.get(ir);
            let term = sizes.term(ir, Leaf::Scalar(size));
            if sizes.upper_bound(term).is_none() {
                let bounded = assert_at_most(&mut Builder::before(ir, alloc), size, bound);
                ir.set_operand(slot, bounded);
            }
        }
    }

    /// An exact bound for the `bytes` of a callee, with the operands of `call`.
    fn bytes_for_call(&self, ir: &mut Ir, sizes: &mut Sizes, call: Op, bytes: Term) -> Result<Term> {
        let mut given = HashMap::new();
        for leaf in sizes.terms.leaves(bytes) {
            let operand = call.operand(ir, leaf.value().position(ir));
            let mut term = sizes.term(ir, leaf.of(operand));
            let is_size = operand.ty(ir).is_memref() || operand.ty(ir).is_index();
            if let Some(bound) = self.max_size.filter(|_| is_size && sizes.upper_bound(term).is_none()) {
                let b = &mut Builder::before(ir, call);
                let size = leaf.emit_for(b, operand);
                let bounded = assert_at_most(b, size, bound);
                term = sizes.term(ir, Leaf::Scalar(bounded));
            }
            given.insert(leaf, term);
        }
        let needed = sizes.terms.substitute(bytes, &given);
        sizes.upper_bound(needed).ok_or_else(|| depends_on_data(ir, call, None))
    }

    /// The layout for each memory space, the default one last.
    fn layouts(&mut self, ir: &Ir, function: Function, state: &mut State) -> Result<Vec<(Option<Attr>, Layout)>> {
        let State { lifetimes, calls, sizes, .. } = state;
        lifetimes.trace(ir, function, calls);
        if let Some(kept) = lifetimes.allocations.iter().find(|it| self.needs_own_allocations && it.reach.kept) {
            let error = "this buffer cannot be in a workspace, because an op elsewhere may free it, or take it for a separate object";
            return Err(Diagnostic::error(kept.op.loc(ir), error));
        }
        let mut members = Vec::new();
        // What a function still returns is the heap's, and so is what another allocator makes.
        for allocation in lifetimes.allocations.iter().filter(|it| it.op.is::<memref::Alloc>(ir) && !it.reach.returned)
        {
            let member = Member::of(ir, sizes, lifetimes, allocation).map_err(|obstacle| match obstacle {
                Obstacle::Unbounded(size) => depends_on_data(ir, allocation.op, Some(size)),
                Obstacle::Other(reason) => Diagnostic::error(
                    allocation.op.loc(ir),
                    format!("this buffer cannot be in a workspace, because {reason}"),
                ),
            })?;
            members.push(member);
        }
        let mut spaces = by_space(ir, members);
        if function.is_public(ir) && spaces.iter().all(|(space, _)| space.is_some()) {
            spaces.push((None, Vec::new()));
        }
        spaces.sort_by_key(|(space, _)| space.is_none());
        let refusal = |op: Op| {
            let error = op.error(
                ir,
                "may run its regions on any number of threads, so no workspace can be sized for their buffers",
            );
            error.help("use a parallel loop whose bounds follow from the sizes of the arguments")
        };
        let layout = |(space, members)| {
            Ok((space, Layout::of(ir, sizes, &mut self.packer, lifetimes, members).map_err(refusal)?))
        };
        spaces.into_iter().map(layout).collect()
    }
}

/// Adds the new arguments to the type of `function`. If it is public, each gets a function that gives its size.
fn extend_signature(ir: &mut Ir, function: Function, needs: &[Need], state: &mut State) -> Result<()> {
    let first = function.inputs(ir).len();
    let mut attrs: Vec<_> = (0..first).map(|position| function.argument_attrs(ir, position)).collect();
    let inputs: Vec<Type> = function.0.entry(ir, 0).argument_types(ir).collect();
    attrs.resize(inputs.len(), tenbuf_ir::Dict::empty());
    function.set_signature(ir, &inputs, function.outputs(ir));
    function.set_argument_attrs(ir, &attrs);
    if !function.is_public(ir) {
        return Ok(());
    }
    let mut added = Vec::new();
    for (number, need) in needs.iter().enumerate() {
        let suffix = if need.space.is_none() { "workspace_size".into() } else { format!("workspace_{number}_size") };
        let size = state.queries.define(ir, &state.sizes, function, &suffix, &[need.bytes])?;
        added.push((first + number, AddedArgument::Workspace { size, alignment: need.alignment }));
    }
    function.record_added_arguments(ir, &added);
    Ok(())
}
