//! A root that is no module, such as one function.
//!
//! Other threads may be at work on its siblings, so a pass may neither read them nor add to them. It runs in a module of
//! its own, which declares each symbol as its uses show it. What it adds to that module is then moved into the root.

use std::collections::HashSet;

use tenbuf::dialects::{arith, bufferization, func, memref};
use tenbuf::ir::interfaces::Function;
use tenbuf::ir::{
    Attr, Builder, Diagnostic, InsertPoint, Ir, Mapping, Op, OpState, OpView, Result, Symbols, Type, Value,
};

use super::abi::NONE;
use super::link::origin;

const VISIBILITY: &str = "sym_visibility";

pub(super) struct Surroundings {
    root: Op,
    visibility: Option<Attr>,
    /// The root, and the declarations.
    known: HashSet<Op>,
}

/// The symbol that `op` uses.
fn reference(ir: &Ir, op: Op) -> Option<Attr> {
    match op {
        _ if op.is::<func::Call>(ir) => op.attr(ir, "callee"),
        _ if op.is::<func::Constant>(ir) => op.attr(ir, "value"),
        _ if op.is::<memref::GetGlobal>(ir) => op.attr(ir, "name"),
        _ => None,
    }
}

/// A declaration of the symbol that `user` refers to, without its name.
fn declaration(ir: &Ir, user: Op) -> OpState {
    let (kind, key, ty) = if user.is::<func::Call>(ir) {
        let inputs: Vec<Type> = user.operand_types(ir).collect();
        let results: Vec<Type> = user.result_types(ir).collect();
        (func::Func::kind(), "function_type", Type::function(&inputs, &results))
    } else if user.is::<func::Constant>(ir) {
        (func::Func::kind(), "function_type", user.result(ir, 0).ty(ir))
    } else {
        (memref::Global::kind(), "type", user.result(ir, 0).ty(ir))
    };
    let mut state = OpState::new(kind, user.loc(ir));
    state.set_attr(key, Attr::of_type(ty));
    state.set_attr(VISIBILITY, Attr::string("private"));
    state
}

impl Surroundings {
    /// Declares what the root uses, unless the root is the module itself.
    pub fn declare(ir: &mut Ir) -> Option<Self> {
        if origin(ir.root().loc(ir)) != NONE {
            return None;
        }
        let root = ir.root().children(ir).next()?;
        let mut symbols = Symbols::new(ir);
        let mut known = HashSet::from([root]);
        for user in root.walk(ir).collect::<Vec<_>>() {
            let unknown = reference(ir, user).filter(|&reference| symbols.resolve(ir, user, reference).is_none());
            let Some(&[name]) = unknown.and_then(Attr::as_symbol_path) else { continue };
            let mut state = declaration(ir, user);
            state.set_attr("sym_name", Attr::string(name.as_str()));
            let declared = Builder::after(ir, root).insert(state);
            symbols.add(ir, declared);
            known.insert(declared);
        }
        // Its callers are out of sight, as those of a public function are.
        let visibility = Function::of(ir, root).filter(|it| !it.is_external(ir)).and(root.attr(ir, VISIBILITY));
        if visibility.is_some() {
            ir.remove_attr(root, VISIBILITY);
        }
        Some(Surroundings { root, visibility, known })
    }

    /// Makes the root independent of the symbols that passes have added, and returns it.
    pub fn remove(self, ir: &mut Ir) -> Result<Op> {
        let symbols = Symbols::new(ir);
        for user in self.root.walk(ir).collect::<Vec<_>>() {
            let symbol = reference(ir, user).and_then(|reference| symbols.resolve(ir, user, reference));
            let Some(added) = symbol.filter(|symbol| !self.known.contains(symbol)) else { continue };
            let values = if user.is::<func::Call>(ir) { inline(ir, user, added) } else { constant(ir, user, added) };
            let refusal = || Diagnostic::error(user.loc(ir), "this needs a new symbol, so run the pass on the module");
            let values = values.ok_or_else(refusal)?;
            ir.replace(user, &values);
        }
        if let Some(visibility) = self.visibility {
            ir.set_attr(self.root, VISIBILITY, visibility);
        }
        Ok(self.root)
    }
}

/// Copies the one block of `callee` before `call`, and gives what it returns.
fn inline(ir: &mut Ir, call: Op, callee: Op) -> Option<Vec<Value>> {
    let body = callee.region(ir, 0).only_block(ir)?;
    let mut mapping = Mapping::default();
    for (&argument, &operand) in body.arguments(ir).iter().zip(call.operands(ir)) {
        mapping.insert(argument, operand);
    }
    let end = body.terminator(ir);
    for op in body.ops(ir).filter(|&op| op != end).collect::<Vec<_>>() {
        ir.clone_op(op, InsertPoint::Before(call), &mut mapping);
    }
    Some(end.operands(ir).iter().map(|&returned| mapping.get(returned)).collect())
}

/// The buffer of a constant `global`, before its `user`. The constant is a tensor again, for a pass on the module.
fn constant(ir: &mut Ir, user: Op, global: Op) -> Option<Vec<Value>> {
    let elements = global.attr(ir, "constant").and(global.attr(ir, "initial_value"))?;
    let ty = user.result(ir, 0).ty(ir);
    let b = &mut Builder::before(ir, user);
    let tensor = arith::constant(b, elements);
    let buffer = bufferization::to_buffer(b, tensor, ty);
    ir.set_attr(buffer.owner(ir), "read_only", Attr::unit());
    Some(vec![buffer])
}
