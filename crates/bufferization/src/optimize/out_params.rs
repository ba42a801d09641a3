//! `--buffer-results-to-out-params`.
//!
//! **Upstream** miscompiles a hoisted allocation that is returned twice, made in a loop, or one of several that may
//! be returned, and forgets its alignment. It also changes a function whose address is taken. After deallocation it leaks
//! each result that it copies.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Allocation, Calls, Lifetimes, Storage};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Budget, Builder, DYNAMIC, Diagnostic, Ir, Op, Result, Type, Value};

use super::signatures::{Callable, callables, select_attrs};
use crate::dealloc::{Deallocated, free_flagged, lower_deallocations};
use crate::layouts::reinterpret_as;
use crate::sizes::{Emitter, Leaf, Scalars, Sizes, Term};
use crate::tensor_passes::erase_if_unused;

/// How many reshapes and casts are followed back from a result to its allocation.
const RESHAPES: Budget = Budget::new("reshapes of a result", 16);

pub(crate) struct OutParams {
    pub add_result_attr: bool,
    pub hoist_static: bool,
    pub hoist_dynamic: bool,
    /// Whether an allocation is hoisted also if it is returned in another shape.
    pub through_reshapes: bool,
    pub modify_public: bool,
}

/// A result that becomes an argument.
pub(crate) struct Output {
    pub index: usize,
    ty: Type,
    /// The values that are returned there and lie in the argument from the start, each with its allocation.
    hoisted: Vec<(Value, Op)>,
    /// The dynamic sizes, if they follow from the arguments.
    pub sizes: Option<Vec<Term>>,
    alignment: Option<i64>,
}

impl Pass for OutParams {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        let mut sizes = Sizes::new(Scalars::All);
        let deallocated = cx.get::<Deallocated>().cloned();
        let has_frees = roots.iter().flat_map(|root| root.walk(ir)).any(|op| op.is::<memref::Dealloc>(ir));
        // All is decided first, while the summaries in `calls` are true.
        let mut plans = Vec::new();
        for callable in callables(ir, roots) {
            let function = callable.function;
            if (self.modify_public || !function.is_public(ir)) && returns_buffers(ir, function) {
                lifetimes.trace(ir, function, &calls);
                let outputs = self.outputs(ir, function, &lifetimes, &mut sizes)?;
                let owned = if has_frees { left_to_caller(ir, &lifetimes) } else { HashSet::new() };
                plans.push((outputs, owned, callable));
            }
        }
        for (outputs, owned, callable) in plans {
            let function = callable.function;
            let flags = deallocated.as_ref().map_or(Vec::new(), |it| it.flag_positions(ir, function));
            let old_flags = hand_over_outputs(ir, function, &flags);
            for (exit, copied) in self.rewrite_body(ir, function, &outputs) {
                // Where the results were to be the caller's, and are now only copied, nothing else frees them.
                match &deallocated {
                    Some(record) if record.gives_up_results(function) => {
                        record.free_results(ir, function, exit, &copied)
                    }
                    Some(_) if !flags.is_empty() => {
                        let copied: HashSet<Value> = copied.into_iter().collect();
                        let were_owned = old_flags[&exit].iter().filter(|(buffer, _)| copied.contains(buffer));
                        let (buffers, flags): (Vec<Value>, Vec<Value>) = were_owned.copied().unzip();
                        free_flagged(ir, exit, &buffers, &flags);
                    }
                    _ => free_allocations(ir, exit, &copied, &owned),
                }
            }
            finish(ir, &callable, &outputs, &sizes)?;
            cx.count("converted", outputs.len() as u64);
        }
        if deallocated.is_some() { lower_deallocations(ir, roots) } else { Ok(()) }
    }
}

fn is_ranked_buffer(ty: Type) -> bool {
    ty.is_memref() && ty.rank().is_some()
}

pub(crate) fn returns_buffers(ir: &Ir, function: Function) -> bool {
    function.outputs(ir).iter().any(|&ty| is_ranked_buffer(ty))
}

/// Sets the ownership flags of the results that become arguments, since the caller will allocate those. `flags` has the
/// position of each buffer and of its flag. Returns, for each exit, those results with the flags that they had.
fn hand_over_outputs(ir: &mut Ir, function: Function, flags: &[(usize, usize)]) -> HashMap<Op, Vec<(Value, Value)>> {
    let mut old_flags: HashMap<Op, Vec<(Value, Value)>> = HashMap::new();
    for exit in function.returns(ir).collect::<Vec<_>>() {
        let old = old_flags.entry(exit).or_default();
        for &(buffer, flag) in flags {
            if is_ranked_buffer(exit.operand(ir, buffer).ty(ir)) {
                old.push((exit.operand(ir, buffer), exit.operand(ir, flag)));
                let owned = arith::boolean(&mut Builder::before(ir, exit), true);
                ir.set_operand(exit.slot(ir, flag), owned);
            }
        }
    }
    old_flags
}

/// The heap buffers that a function returns, and neither frees nor keeps.
fn left_to_caller(ir: &Ir, lifetimes: &Lifetimes) -> HashSet<Value> {
    let is_left = |it: &&Allocation| {
        let is_mallocs = it.op.is::<memref::Alloc>(ir) || it.op.is::<tenbuf_dialect_bufferization::CloneOp>(ir);
        it.storage == Storage::Heap && is_mallocs && it.reach.returned && it.reach.freed.is_empty() && !it.reach.kept
    };
    lifetimes.allocations.iter().filter(is_left).map(|it| it.value).collect()
}

/// Frees, before `exit`, those of the `owned` allocations that the `copied` buffers are views of.
fn free_allocations(ir: &mut Ir, exit: Op, copied: &[Value], owned: &HashSet<Value>) {
    let views =
        |&buffer: &Value| std::iter::successors(Some(buffer), |view| view.view_source(ir)).take(RESHAPES.limit());
    let mut roots: Vec<Value> = copied.iter().flat_map(views).filter(|root| owned.contains(root)).collect();
    roots.sort_unstable();
    roots.dedup();
    roots.into_iter().for_each(|root| _ = memref::dealloc(&mut Builder::before(ir, exit), root));
}

impl Output {
    /// Gives the argument a static type, if its sizes are numbers although the result's type leaves them open.
    pub fn settle_sizes(&mut self, sizes: &Sizes) {
        let terms = self.sizes.iter().flatten();
        let numbers: Option<Vec<i64>> = terms.map(|&term| sizes.terms.as_number(term).filter(|&it| it >= 0)).collect();
        let Some(numbers) = numbers.filter(|it| !it.is_empty() && self.ty.has_identity_layout()) else { return };
        let mut shape = self.ty.dims().to_vec();
        shape.iter_mut().filter(|size| **size == DYNAMIC).zip(numbers).for_each(|(size, number)| *size = number);
        self.ty = self.ty.with_shape(&shape);
        self.sizes = Some(Vec::new());
    }
}

/// Changes the signature and the calls of a function whose body is rewritten.
pub(crate) fn finish(ir: &mut Ir, callable: &Callable, outputs: &[Output], sizes: &Sizes) -> Result<()> {
    let function = callable.function;
    callable.calls.iter().try_for_each(|&call| rewrite_call(ir, call, outputs, sizes))?;
    let first = function.inputs(ir).len();
    function.record_moves(ir, &outputs.iter().map(|output| output.index).zip(first..).collect::<Vec<_>>());
    let types = function.outputs(ir);
    let kept: Vec<usize> = (0..types.len()).filter(|&index| !is_ranked_buffer(types[index])).collect();
    callable.select_results(ir, &kept);
    Ok(())
}

impl OutParams {
    /// `lifetimes` describe `function`.
    pub fn outputs(
        &self,
        ir: &Ir,
        function: Function,
        lifetimes: &Lifetimes,
        sizes: &mut Sizes,
    ) -> Result<Vec<Output>> {
        let exits: Vec<Op> = function.returns(ir).collect();
        let hoistable = lifetimes.allocations.iter().filter(|it| self.can_hoist(ir, lifetimes, it));
        let mut available: HashMap<Value, &Allocation> = hoistable.map(|it| (it.value, it)).collect();
        let mut outputs = Vec::new();
        for (index, &ty) in function.outputs(ir).iter().enumerate().filter(|(_, ty)| is_ranked_buffer(**ty)) {
            if !ty.has_identity_layout() && ty.strides_and_offset() != ty.with_dynamic_layout().strides_and_offset() {
                let error =
                    Diagnostic::error(function.0.loc(ir), "cannot create out param for result with unsupported layout");
                return Err(error.help(format!("return the identity layout or a fully dynamic one, not '{ty}'")));
            }
            let mut returned: Vec<Value> = exits.iter().map(|exit| exit.operand(ir, index)).collect();
            returned.sort_unstable();
            returned.dedup();
            let sizes = agreed_sizes(ir, sizes, &returned, ty);
            let mut hoisted = Vec::new();
            for &value in &returned {
                let Some(allocation) = self.unreshaped(ir, value).and_then(|root| available.get(&root)) else {
                    continue;
                };
                // With several values, each must have the argument to itself from its allocation to its return.
                let is_alone =
                    returned.len() == 1 || (sizes.is_some() && leads_straight_out(ir, allocation, index, value));
                if is_alone {
                    hoisted.push((value, allocation.op));
                    available.remove(&allocation.op.result(ir, 0));
                }
            }
            let alignment = hoisted.iter().filter_map(|(_, op)| op.attr(ir, "alignment")?.as_int()).max();
            outputs.push(Output { index, ty, hoisted, sizes, alignment });
        }
        Ok(outputs)
    }

    /// The buffer that `result` is all of, in row-major order.
    fn unreshaped(&self, ir: &Ir, result: Value) -> Option<Value> {
        let source = |view: &Value| {
            let op = view.defining_op(ir).filter(|_| self.through_reshapes && view.ty(ir).has_identity_layout())?;
            let keeps_all = op.is::<memref::CollapseShape>(ir)
                || op.is::<memref::ExpandShape>(ir)
                || op.is::<memref::Reshape>(ir)
                || op.is::<memref::Cast>(ir);
            keeps_all.then(|| op.operand(ir, 0)).filter(|source| source.ty(ir).has_identity_layout())
        };
        std::iter::successors(Some(result), source).take(RESHAPES.limit()).last()
    }

    fn can_hoist(&self, ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> bool {
        let (timeline, reach) = (&lifetimes.timeline, allocation.reach);
        let is_wanted = if allocation.value.ty(ir).has_static_shape() { self.hoist_static } else { self.hoist_dynamic };
        let is_carried = reach.branches && timeline.block_at(timeline.span(allocation.op).first).is_cyclic;
        is_wanted && allocation.is_plain(ir) && !is_carried && !reach.kept && reach.freed.is_empty()
    }

    /// Returns each exit with the buffers that are copied there.
    pub fn rewrite_body(&self, ir: &mut Ir, function: Function, outputs: &[Output]) -> Vec<(Op, Vec<Value>)> {
        let entry = function.0.entry(ir, 0);
        let mut exits: Vec<(Op, Vec<Value>)> = function.returns(ir).map(|exit| (exit, Vec::new())).collect();
        let mut attrs: Vec<_> = (0..function.inputs(ir).len()).map(|it| function.argument_attrs(ir, it)).collect();
        let mut arguments = Vec::new();
        for output in outputs {
            let own = function.result_attrs(ir, output.index);
            attrs.push(if self.add_result_attr { own.with("bufferize.result", Attr::unit()) } else { own });
            arguments.push(ir.add_argument(entry, output.ty, function.0.loc(ir)));
        }
        function.set_argument_attrs(ir, &attrs);
        for (output, &argument) in outputs.iter().zip(&arguments) {
            let in_place: HashSet<Value> = output.hoisted.iter().map(|&(value, _)| value).collect();
            for (exit, copied) in &mut exits {
                let (slot, returned) = (exit.slot(ir, output.index), exit.operand(ir, output.index));
                if !in_place.contains(&returned) {
                    memref::copy(&mut Builder::before(ir, *exit), returned, argument);
                    copied.push(returned);
                }
                ir.set_operand(slot, argument);
            }
        }
        // The allocations go last, since another result may be copied from one.
        let mut replaced = HashSet::new();
        for (output, &argument) in outputs.iter().zip(&arguments) {
            for &(value, allocation) in &output.hoisted {
                replaced.insert(allocation.result(ir, 0));
                let view = in_shape_of(&mut Builder::before(ir, allocation), argument, allocation);
                ir.replace(allocation, &[view]);
                erase_if_unused(ir, value);
            }
        }
        let is_in_output = |&buffer: &Value| {
            let views = std::iter::successors(Some(buffer), |view| view.view_source(ir));
            views.take(RESHAPES.limit() + 1).any(|view| replaced.contains(&view) || arguments.contains(&view))
        };
        exits.iter_mut().for_each(|(_, copied)| copied.retain(|buffer| !is_in_output(buffer)));
        exits
    }
}

/// `buffer`, with the type and the sizes of what `allocation` makes. The two have as many elements.
fn in_shape_of(b: &mut Builder, buffer: Value, allocation: Op) -> Value {
    let ty = allocation.result(b, 0).ty(b);
    let given = buffer.ty(b);
    // A reshape may keep the type and change the sizes only if two of them are dynamic.
    let is_returned_as_it_is = allocation.result(b, 0).users(b).all(|user| user.view_source(b).is_none());
    if given == ty && (ty.dynamic_dims() < 2 || is_returned_as_it_is || !ty.has_identity_layout()) {
        return buffer;
    }
    reinterpret_as(b, buffer, allocation)
}

/// The sizes that `ty` leaves open, if all that may be `returned` have the same, and those follow from the arguments.
fn agreed_sizes(ir: &Ir, sizes: &mut Sizes, returned: &[Value], ty: Type) -> Option<Vec<Term>> {
    let all: Vec<Vec<Term>> = returned.iter().map(|&value| sizes.dynamic_sizes(ir, value, ty.dims())).collect();
    let first = all.first().cloned().or(ty.has_static_shape().then(Vec::new))?;
    (all.iter().all(|other| *other == first) && first.iter().all(|&size| sizes.terms.is_exact(size))).then_some(first)
}

/// Whether the block of `allocation` ends by returning `value` at `index`.
fn leads_straight_out(ir: &Ir, allocation: &Allocation, index: usize, value: Value) -> bool {
    let exit = allocation.op.block(ir).expect("an allocation is in a block").terminator(ir);
    exit.successors(ir).is_empty() && exit.operands(ir).get(index) == Some(&value)
}

fn rewrite_call(ir: &mut Ir, call: Op, outputs: &[Output], sizes: &Sizes) -> Result<()> {
    let mut operands = call.operands(ir).to_vec();
    let b = &mut Builder::before(ir, call);
    let mut emitter = Emitter::new(|b: &mut Builder, leaf: Leaf| {
        let operand = call.operand(b, leaf.value().position(b));
        leaf.emit_for(b, operand)
    });
    for output in outputs {
        let Some(terms) = &output.sizes else {
            let error = Diagnostic::error(b.loc, "cannot create out param for dynamically shaped result");
            return Err(error.help("the sizes of the callee's result must follow from its arguments"));
        };
        let sizes: Vec<Value> = terms.iter().map(|&term| emitter.emit(b, &sizes.terms, term)).collect();
        let buffer = memref::alloc(b, output.ty.with_layout(None), &sizes, output.alignment);
        let buffer = memref::cast(b, buffer, output.ty);
        let result = call.result(b, output.index);
        let as_result = memref::cast(b, buffer, result.ty(b));
        b.replace_uses(result, as_result);
        operands.push(buffer);
    }
    ir.set_operands(call, &operands);
    select_attrs(ir, call, "arg_attrs", 0..operands.len());
    Ok(())
}
