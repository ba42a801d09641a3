//! A described op whose buffers another described op frees.

use tenbuf_ir::interfaces::Allocator;
use tenbuf_ir::{Attr, Builder, OpState, Type, Value};

use super::keys::Model;

impl Allocator for Model {
    fn free(&self, b: &mut Builder, buffer: Value) {
        let kind = self.freed_by.and_then(|name| b.kind_named(name)).expect("the set of models has the op that frees");
        let mut state = OpState::new(kind, b.loc);
        state.operands.push(buffer);
        b.insert(state);
    }

    fn allocate(&self, b: &mut Builder, ty: Type, sizes: &[Value], alignment: Option<i64>) -> Option<Value> {
        let mut state = OpState::new(b.kind_named(self.name).filter(|_| self.allocator)?, b.loc);
        state.operands.extend(sizes.iter().copied());
        state.results.push(ty);
        alignment.into_iter().for_each(|bytes| state.set_attr("alignment", Attr::i64(bytes)));
        Some(b.insert(state).result(b, 0))
    }
}
