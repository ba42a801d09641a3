//! Calls and prints. A callee with a body is run on the caller's symbols, so that no aliasing is assumed away.

use hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Op};

use crate::machine::{Data, Datum, Machine, Result};
use crate::term::{Head, List};

/// Where a recursion whose end is not in sight is given up.
const DEEPEST_CALL: usize = 256;

pub(super) fn function(m: &mut Machine, op: Op) -> Result {
    let name = op.attr(m.ir, "value").ok_or_else(|| m.unknown("names no function"))?;
    m.bind(op.results(m.ir), [Datum::Function(name)]);
    Ok(())
}

pub(super) fn print(m: &mut Machine, op: Op) -> Result {
    let mut parts = m.terms_of(op.operands(m.ir))?;
    parts.push(m.effects);
    m.effects = m.terms.scalar(m.program.head(op, 0), &parts);
    Ok(())
}

pub(super) fn call(m: &mut Machine, op: Op) -> Result {
    let mut arguments = m.get_all(op.operands(m.ir))?;
    let name = match op.attr(m.ir, "callee") {
        Some(name) => name,
        None => match arguments.remove(0) {
            Datum::Function(name) => name,
            _ => return Err(m.unknown("calls a function that is not known")),
        },
    };
    let callee = m.program.symbols.resolve(m.ir, op, name).and_then(|callee| Function::of(m.ir, callee));
    let callee = callee.ok_or_else(|| m.unknown("calls a function that is not known"))?;
    if callee.is_external(m.ir) {
        return call_external(m, op, callee, &arguments);
    }
    let results = run_function(m, callee, arguments)?;
    m.bind(op.results(m.ir), results);
    Ok(())
}

pub(crate) fn run_function(m: &mut Machine, function: Function, arguments: Data) -> Result<Data> {
    if m.call_depth == DEEPEST_CALL {
        return Err(m.unknown("recurses with no end in sight"));
    }
    let (caller_values, stack_depth) = (std::mem::replace(&mut m.values, HashMap::new()), m.stack.len());
    m.call_depth += 1;
    let results = m.run_region(function.body(m.ir), arguments)?;
    m.call_depth -= 1;
    m.end_scope(stack_depth);
    m.values = caller_values;
    Ok(results)
}

/// A function without a body is an effect. It sees its arguments, and may write to those that are buffers, as far as
/// their `bufferization.access` allows.
fn call_external(m: &mut Machine, op: Op, callee: Function, arguments: &[Datum]) -> Result {
    let name = m.terms.constant(Attr::string(callee.name(m.ir)), None);
    let (mut seen, mut written) = (List::from_slice(&[m.effects, name]), Vec::new());
    for (position, argument) in arguments.iter().enumerate() {
        let access = callee.argument_attrs(m.ir, position).get("bufferization.access").and_then(Attr::as_str);
        let allows = |word| access.is_none_or(|access| access.contains(word));
        let contents = match argument {
            Datum::Value(term) => *term,
            Datum::Buffer(buffer) => {
                written.extend(allows("write").then(|| buffer.clone()));
                m.read(buffer)?
            }
            Datum::Function(_) => return Err(m.unknown("lets a function escape")),
        };
        let is_seen = allows("read") || !m.terms.is_array(contents);
        seen.push(if is_seen { contents } else { m.terms.tuple(&m.terms.shape(contents)) });
    }
    m.effects = m.terms.tuple(&seen);
    m.may_have_stopped();

    // MLIR's runtime library prints a buffer and leaves it as it is.
    if callee.name(m.ir).trim_start_matches("_mlir_ciface_").starts_with("printMemref") {
        written.clear();
    }
    for (position, buffer) in written.iter().enumerate() {
        let others = arguments.iter().filter_map(|it| if let Datum::Buffer(other) = it { Some(other) } else { None });
        if others.filter(|other| !m.memory.are_disjoint(m.terms, buffer, other)).count() > 1 {
            return Err(m.unknown("passes one buffer twice to a function that may write to it"));
        }
        let position = m.terms.int(position as i64);
        let contents = m.terms.array(Head::Tuple, &buffer.shape, &[m.effects, position]);
        m.write(buffer, contents)?;
    }
    super::opaque::define_results(m, op, &[m.effects])
}
