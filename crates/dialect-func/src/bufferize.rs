//! How functions, calls and returns go to buffers, under `bufferize-function-boundaries`.
//!
//! A call states what the [`Summary`] of its callee says. A callee is rewritten before its callers unless it is
//! recursive; then its signature must follow from the options alone, so its results' layouts are not inferred.

use tenbuf_ir::InsertPoint;
use tenbuf_ir::bufferize::*;
use tenbuf_ir::interfaces::Function;

use crate::{Call, Func, Return};

const ACCESS: &str = "bufferization.access";
const WRITABLE: &str = "bufferization.writable";
const LAYOUT: &str = "bufferization.buffer_layout";

/// The buffer type of the argument of `function` at `index`.
fn input_type(ir: &Ir, options: &BufferizeOptions, function: Function, index: usize) -> Type {
    let ty = function.inputs(ir)[index];
    if !ty.is_tensor_like() {
        return ty;
    }
    let layout = function.argument_attrs(ir, index).get(LAYOUT).filter(|_| ty.rank().is_some());
    let buffer = options.boundary_type_in(ir, function.0, ty);
    if layout.is_some() { buffer.with_layout(layout) } else { buffer }
}

fn output_type(ir: &Ir, options: &BufferizeOptions, function: Function, ty: Type) -> Type {
    if ty.is_tensor_like() { options.boundary_type_in(ir, function.0, ty) } else { ty }
}

struct FuncModel;
register_model!(Bufferizable: FuncModel => Func);

fn is_parameter(ir: &Ir, value: Value) -> bool {
    value.block(ir).is_some_and(|block| block.is_entry(ir))
}

impl Bufferizable for FuncModel {
    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        let ir = cx.ir();
        if !is_parameter(ir, value) {
            return true;
        }
        let attrs = Function(value.owner(ir)).argument_attrs(ir, value.position(ir));
        // Callers go by the declared access, so the body must keep to it.
        let access = attrs.get(ACCESS).and_then(|access| access.as_str());
        attrs.get(WRITABLE).and_then(|it| it.as_bool()) != Some(false) && access.is_none_or(|it| it.ends_with("write"))
    }

    fn is_repetitive(&self, _: Op, _: &Ir) -> bool {
        false
    }

    fn inconsistent_memory_spaces(&self, op: Op, ir: &Ir) -> tenbuf_ir::Diagnostic {
        op.error(ir, "incoming operands of block argument have inconsistent memory spaces")
    }

    fn supports_unstructured_control_flow(&self) -> bool {
        true
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        match is_parameter(ir, value) {
            true => Ok(Some(input_type(ir, cx.options(), Function(value.owner(ir)), value.position(ir)))),
            false => cx.default_type(value),
        }
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let function = Function(op);
        let inputs: Vec<Type> =
            (0..function.inputs(rw).len()).map(|index| input_type(rw, rw.options(), function, index)).collect();
        let (mut outputs, returns) = (Vec::new(), function.returns(rw).collect::<Vec<Op>>());
        let is_prescribed = rw.options().convert_boundary_type.is_some() || rw.is_recursive(op);
        let infers = rw.options().boundary_layout == Layout::Infer && !is_prescribed;
        for (index, &declared) in function.outputs(rw).iter().enumerate() {
            let default = output_type(rw, rw.options(), function, declared);
            let mut buffers = Vec::new();
            for &exit in returns.iter().filter(|_| declared.is_tensor_like()) {
                let tensor = exit.operand(rw, index);
                buffers.push(match infers {
                    true => rw.buffer_of(tensor)?,
                    false => rw.buffer_preferably(tensor, default)?,
                });
            }
            // A cast to the default type is there only to fit, but any other is the program's own.
            for buffer in buffers.iter_mut().filter(|buffer| infers && buffer.ty(rw) == default) {
                *buffer = Some(rw.uncast(*buffer)).filter(|source| source.ty(rw).rank().is_some()).unwrap_or(*buffer);
            }
            let first = buffers.first().map(|buffer| buffer.ty(rw));
            let ty = first.filter(|&first| infers && buffers.iter().all(|it| it.ty(rw) == first)).unwrap_or(default);
            for (&exit, buffer) in returns.iter().zip(buffers) {
                let rw = &mut rw.moved(InsertPoint::Before(exit));
                let (returned, slot) = (rw.convert(buffer, ty)?, exit.slot(rw, index));
                rw.set_operand(slot, returned);
            }
            outputs.push(ty);
        }
        function.set_signature(rw, &inputs, &outputs);
        if !function.is_external(rw) {
            let spent = |index| function.argument_attrs(rw, index).without(WRITABLE).without(LAYOUT);
            let attrs: Vec<_> = (0..inputs.len()).map(spent).collect();
            function.set_argument_attrs(rw, &attrs);
        }
        Ok(())
    }
}

/// The function does the rewriting, since all its returns must agree.
struct ReturnModel;
register_model!(Bufferizable: ReturnModel => Return);

impl Bufferizable for ReturnModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}

struct CallModel;
register_model!(Bufferizable: CallModel => Call);

fn result_summary(value: Value, cx: &dyn Analysis) -> Option<ResultSummary> {
    Some(cx.summary(value.owner(cx.ir()))?.results[value.position(cx.ir())])
}

impl Bufferizable for CallModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        let ir = cx.ir();
        cx.summary(operand.owner(ir)).map_or(Access::ReadWrite, |summary| summary.access[operand.position(ir)])
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op, position) = (cx.ir(), operand.owner(cx.ir()), operand.position(cx.ir()));
        let Some(summary) = cx.summary(op) else {
            return Aliases::unknown(op.results(ir).iter().copied().filter(|result| result.ty(ir).is_tensor_like()));
        };
        summary.aliases[position].iter().fold(Aliases::none(), |aliases, &index| {
            match summary.results[index].equivalent {
                Some((argument, relation)) if argument == position => aliases.and(op.result(ir, index), relation, true),
                _ => aliases.and(op.result(ir, index), Relation::Unknown, false),
            }
        })
    }

    fn shares_buffer_with(&self, value: Value, cx: &dyn Analysis) -> Option<Value> {
        Some(value.owner(cx.ir()).result(cx.ir(), result_summary(value, cx)?.shares_with?))
    }

    fn is_writable(&self, value: Value, cx: &dyn Analysis) -> bool {
        result_summary(value, cx).is_some_and(|result| !result.read_only)
    }

    fn resolution(&self, _: Use, _: &Ir) -> Resolution {
        Resolution::Operand
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        let callee = Function::called_by(ir, value.owner(ir), cx.symbols()).expect("a verified call has a callee");
        let returned = output_type(ir, cx.options(), callee, callee.outputs(ir)[value.position(ir)]);
        Ok(Some(cast_buffer_type(returned, value.ty(ir))))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let callee = Function::called_by(rw, op, rw.symbols()).expect("a verified call has a callee");
        for (index, slot) in op.slots(rw).enumerate() {
            let ty = input_type(rw, rw.options(), callee, index);
            let passed = rw.convert_operand(slot, ty)?;
            rw.set_operand(slot, passed);
        }
        for (index, &declared) in callee.outputs(rw).iter().enumerate() {
            let (result, ty) = (op.result(rw, index), output_type(rw, rw.options(), callee, declared));
            if result.ty(rw).is_tensor_like() {
                rw.retype(result, ty);
            }
        }
        Ok(())
    }
}
