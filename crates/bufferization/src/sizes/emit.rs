//! Ops that compute exact terms.

use hashbrown::HashMap;
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::{Attr, Builder, OpState, Value};

use super::terms::Node;
use super::{Leaf, Term, Terms};

/// Computes each term once. Each builder that it is given must stand after the earlier ones, and be dominated by them.
pub(crate) struct Emitter<F> {
    /// The value of each leaf.
    value_of: F,
    values: HashMap<Term, Value>,
}

impl Leaf {
    /// Its number, with `value` in the place of its own.
    pub fn emit_for(self, b: &mut Builder, value: Value) -> Value {
        if let Leaf::Size(_, dimension) = self { memref::dim(b, value, dimension) } else { value }
    }
}

impl Emitter<fn(&mut Builder, Leaf) -> Value> {
    /// One for the function whose arguments the leaves are.
    pub fn inside() -> Self {
        Emitter::new(|b, leaf| leaf.emit_for(b, leaf.value()))
    }
}

impl<F: FnMut(&mut Builder, Leaf) -> Value> Emitter<F> {
    pub fn new(value_of: F) -> Self {
        Emitter { value_of, values: HashMap::new() }
    }

    pub fn emit(&mut self, b: &mut Builder, terms: &Terms, root: Term) -> Value {
        for term in terms.under(&[root], |term| self.values.contains_key(&term)) {
            let value = match terms.node(term) {
                Node::Number(number) => arith::constant(b, Attr::int(*number, terms.ty(term))),
                Node::Leaf(leaf) => (self.value_of)(b, *leaf),
                Node::Apply { kind, attrs, operands } => {
                    let mut state = OpState::new(*kind, b.loc);
                    state.add_attrs(*attrs);
                    state.operands.extend(operands.iter().map(|operand| self.values[operand]));
                    state.results.push(terms.ty(term));
                    b.insert(state).result(b, 0)
                }
            };
            self.values.insert(term, value);
        }
        self.values[&root]
    }
}
