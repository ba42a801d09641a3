//! Builders that read as plain calls.

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Builder, Op, Type, Value};

use crate::{Call, Func, Return};

/// A function with an empty entry block. It is private unless `is_public`.
pub fn define(b: &mut Builder, name: &str, inputs: &[Type], outputs: &[Type], is_public: bool) -> Function {
    let visibility = (!is_public).then(|| Attr::string("private"));
    let function = Func::draft(name, Type::function(inputs, outputs)).attr("sym_visibility", visibility).build(b);
    let body = function.body(b);
    b.add_block(body, inputs);
    Function(function.0)
}

/// A call of the function called `callee`.
pub fn call(b: &mut Builder, callee: &str, arguments: &[Value], outputs: &[Type]) -> Op {
    Call::draft(arguments, callee).returning_all(outputs.iter().copied()).build(b).0
}

/// A return of `values`.
pub fn ret(b: &mut Builder, values: &[Value]) -> Op {
    Return::draft(values).build(b).0
}
