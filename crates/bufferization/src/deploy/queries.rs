//! The functions that tell a caller how much memory to pass. Each takes the dynamic sizes of the original arguments.

use hashbrown::HashMap;
use tenbuf_dialect_func as func;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Builder, DYNAMIC, Ident, Ir, Result, Symbols, Type, Value};

use crate::sizes::{Emitter, Leaf, Sizes, Term};

pub(super) struct Queries {
    symbols: Symbols,
    /// How many arguments each function had at first.
    original_inputs: HashMap<Function, usize>,
}

impl Queries {
    pub fn new(ir: &Ir) -> Self {
        let functions = Function::definitions(ir, &[ir.root()]);
        let original_inputs = functions.into_iter().map(|function| (function, function.inputs(ir).len())).collect();
        Queries { symbols: Symbols::new(ir), original_inputs }
    }

    /// Defines `@NAME_suffix`, which returns `terms`, before `function`. They are exact, and of no integer argument.
    pub fn define(
        &mut self,
        ir: &mut Ir,
        sizes: &Sizes,
        function: Function,
        suffix: &str,
        terms: &[Term],
    ) -> Result<Attr> {
        let name = format!("{}_{suffix}", function.name(ir));
        if let Some(other) = self.symbols.find(ir, function.0, Ident::new(&name)) {
            let error = function.0.error(ir, format!("needs a function @{name}, but that name is taken"));
            return Err(error.note(other.loc(ir), "it is defined here"));
        }
        let mut leaves = Vec::new();
        for &argument in &function.body(ir).arguments(ir)[..self.original_inputs[&function]] {
            let shape = argument.ty(ir).shape().filter(|_| argument.ty(ir).is_memref()).unwrap_or_default();
            leaves.extend((0..shape.len()).filter(|&it| shape[it] == DYNAMIC).map(|it| Leaf::Size(argument, it)));
        }
        let indices = |count| vec![Type::index(); count];
        let b = &mut Builder::before(ir, function.0);
        let query = func::define(b, &name, &indices(leaves.len()), &indices(terms.len()), true);
        let body = query.0.entry(b, 0);
        let parameters: HashMap<Leaf, Value> = leaves.into_iter().zip(body.arguments(b).iter().copied()).collect();
        let mut emitter = Emitter::new(|_: &mut Builder, leaf| parameters[&leaf]);
        let b = &mut b.inside(body);
        let values: Vec<Value> = terms.iter().map(|&term| emitter.emit(b, &sizes.terms, term)).collect();
        func::ret(b, &values);
        self.symbols.add(b, query.0);
        Ok(Attr::symbol(&name))
    }
}
