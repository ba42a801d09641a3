//! `--buffer-results-to-out-params`.
//!
//! **Upstream** miscompiles a hoisted allocation that is returned twice, made in a loop, or one of several that may
//! be returned, and forgets its alignment. It also changes a function whose address is taken.

use hashbrown::HashMap;
use tenbuf_buffers::{Allocation, Calls, Lifetimes};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Builder, Diagnostic, Ir, Op, Result, Type, Value};

use super::signatures::{Callable, callables, select_attrs};

pub(super) struct OutParams {
    pub add_result_attr: bool,
    pub hoist_static: bool,
    pub hoist_dynamic: bool,
    pub modify_public: bool,
}

/// A result that becomes an argument.
struct Output {
    index: usize,
    ty: Type,
    /// The allocations that the argument stands in for.
    hoisted: Vec<Op>,
    /// How a caller finds the dynamic sizes, if it can.
    sizes: Option<Vec<Size>>,
    alignment: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Argument(usize),
    Constant(i64),
}

impl Pass for OutParams {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = (self.hoist_static || self.hoist_dynamic).then(|| Calls::new(ir, &mut lifetimes));
        // All is decided first, while the summaries in `calls` are true.
        let mut plans = Vec::new();
        for callable in callables(ir, roots) {
            let function = callable.function;
            let is_allowed = self.modify_public || !function.is_public(ir);
            if is_allowed && function.outputs(ir).iter().any(|&ty| is_ranked_buffer(ty)) {
                calls.iter().for_each(|calls| lifetimes.trace(ir, function, calls));
                plans.push((self.outputs(ir, function, &lifetimes)?, callable));
            }
        }
        for (outputs, callable) in plans {
            self.rewrite_body(ir, callable.function, &outputs);
            callable.calls.iter().try_for_each(|&call| rewrite_call(ir, call, &outputs))?;
            drop_results(ir, &callable);
            cx.count("converted", outputs.len() as u64);
        }
        Ok(())
    }
}

fn is_ranked_buffer(ty: Type) -> bool {
    ty.is_memref() && ty.rank().is_some()
}

fn drop_results(ir: &mut Ir, callable: &Callable) {
    let outputs = callable.function.outputs(ir);
    let kept: Vec<usize> = (0..outputs.len()).filter(|&index| !is_ranked_buffer(outputs[index])).collect();
    callable.select_results(ir, &kept);
}

impl OutParams {
    fn outputs(&self, ir: &Ir, function: Function, lifetimes: &Lifetimes) -> Result<Vec<Output>> {
        let exits: Vec<Op> = function.returns(ir).collect();
        let mut available: HashMap<Value, &Allocation> = lifetimes
            .allocations
            .iter()
            .filter(|it| self.can_hoist(ir, lifetimes, it))
            .map(|it| (it.value, it))
            .collect();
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
            // With several values, each must have the argument to itself from its allocation to its return.
            let is_alone = |value: &Value| {
                let allocation = available.get(value);
                allocation.is_some_and(|it| returned.len() == 1 || leads_straight_out(ir, lifetimes, it, index))
            };
            let mut hoisted: Vec<Op> = returned.iter().filter(|it| is_alone(it)).map(|it| it.owner(ir)).collect();
            let mut sizes = hoisted.iter().map(|&op| sizes_for_caller(ir, function, op));
            let agreed = sizes.next().flatten().filter(|first| sizes.all(|other| other.as_ref() == Some(first)));
            let sizes = if ty.has_static_shape() {
                Some(Vec::new())
            } else {
                agreed.filter(|_| hoisted.len() == returned.len())
            };
            if sizes.is_none() && returned.len() > 1 {
                hoisted.clear();
            }
            for &op in &hoisted {
                available.remove(&op.result(ir, 0));
            }
            let alignment = hoisted.iter().filter_map(|op| op.attr(ir, "alignment")?.as_int()).max();
            outputs.push(Output { index, ty, hoisted, sizes, alignment });
        }
        Ok(outputs)
    }

    fn can_hoist(&self, ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> bool {
        let (timeline, reach) = (&lifetimes.timeline, allocation.reach);
        let is_wanted = if allocation.value.ty(ir).has_static_shape() { self.hoist_static } else { self.hoist_dynamic };
        let is_carried = reach.branches && timeline.block_at(timeline.span(allocation.op).first).is_cyclic;
        is_wanted && allocation.is_plain(ir) && !is_carried && !reach.kept && reach.freed.is_empty()
    }

    fn rewrite_body(&self, ir: &mut Ir, function: Function, outputs: &[Output]) {
        let (entry, exits): (_, Vec<Op>) = (function.0.entry(ir, 0), function.returns(ir).collect());
        let mut attrs: Vec<_> = (0..function.inputs(ir).len()).map(|it| function.argument_attrs(ir, it)).collect();
        for output in outputs {
            let own = function.result_attrs(ir, output.index);
            attrs.push(if self.add_result_attr { own.with("bufferize.result", Attr::unit()) } else { own });
            let argument = ir.add_argument(entry, output.ty, function.0.loc(ir));
            output.hoisted.iter().for_each(|&op| ir.replace(op, &[argument]));
            for &exit in &exits {
                let returned = exit.operand(ir, output.index);
                if returned != argument {
                    memref::copy(&mut Builder::before(ir, exit), returned, argument);
                }
            }
        }
        function.set_argument_attrs(ir, &attrs);
    }
}

/// Whether the block of `allocation` ends by returning it at `index`.
fn leads_straight_out(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation, index: usize) -> bool {
    let node = lifetimes.timeline.block_at(lifetimes.timeline.span(allocation.op).first);
    let exit = node.block.terminator(ir);
    exit.successors(ir).is_empty() && exit.operands(ir).get(index) == Some(&allocation.value)
}

fn sizes_for_caller(ir: &Ir, function: Function, allocation: Op) -> Option<Vec<Size>> {
    let size = |value: &Value| match value.constant_int(ir) {
        Some(number) => Some(Size::Constant(number)),
        None if value.is_argument(ir) && value.block(ir) == function.body(ir).entry(ir) => {
            Some(Size::Argument(value.position(ir)))
        }
        None => None,
    };
    allocation.operands(ir).iter().take(allocation.result(ir, 0).ty(ir).dynamic_dims()).map(size).collect()
}

fn rewrite_call(ir: &mut Ir, call: Op, outputs: &[Output]) -> Result<()> {
    let mut operands = call.operands(ir).to_vec();
    let b = &mut Builder::before(ir, call);
    for output in outputs {
        let Some(sizes) = &output.sizes else {
            let error = Diagnostic::error(b.loc, "cannot create out param for dynamically shaped result");
            return Err(
                error.help("with `hoist-dynamic-allocs`, the callee may return an allocation sized by its arguments")
            );
        };
        let size = |size: &Size| match *size {
            Size::Argument(position) => operands[position],
            Size::Constant(number) => arith::index(b, number),
        };
        let sizes: Vec<Value> = sizes.iter().map(size).collect();
        let buffer = memref::alloc(b, output.ty.with_layout(None), &sizes, output.alignment);
        let (buffer, result) = (memref::cast(b, buffer, output.ty), call.result(b, output.index));
        b.replace_uses(result, buffer);
        operands.push(buffer);
    }
    ir.set_operands(call, &operands);
    select_attrs(ir, call, "arg_attrs", 0..operands.len());
    Ok(())
}
