//! Whether a loaded tensor may still be in use when its global is next stored to.
//!
//! **Cost:** one walk of the module, and then the uses of each loaded tensor, however far away those are.

use hashbrown::HashMap;
use tenbuf_ir::bufferize::Bufferizable;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Attr, Budget, Ir, Op, Value, with_stack};

use crate::globals::is_store;

/// How many views of one loaded tensor are followed, beyond those that are made of it directly.
const VIEWS: Budget = Budget::new("views of views of a loaded global", 256);

/// The ops that may store to a global, by their numbers in a walk of the module.
#[derive(Default)]
pub(crate) struct Stores {
    /// The number of each op, and that of the last op inside it.
    numbers: HashMap<Op, (usize, usize)>,
    to_any: Vec<usize>,
    by_global: HashMap<Option<Attr>, Vec<usize>>,
}

impl Stores {
    pub fn find(ir: &Ir) -> Self {
        let mut stores = Stores::default();
        stores.add(ir, ir.root(), &mut 0);
        stores
    }

    fn add(&mut self, ir: &Ir, op: Op, last: &mut usize) {
        *last += 1;
        let own = *last;
        if is_store(ir, op) {
            self.by_global.entry(op.attr(ir, "global")).or_default().push(own);
        } else if op.has(ir, Trait::Call) || op.may_call_indirectly(ir) || !op.kind(ir).is_registered() {
            self.to_any.push(own);
        }
        for inner in op.children(ir) {
            with_stack(|| self.add(ir, inner, last));
        }
        self.numbers.insert(op, (own, *last));
    }

    /// Whether the result of `load`, or a view of it, may be in use at a store to its global.
    pub fn may_outlive_one(&self, ir: &Ir, load: Op) -> bool {
        let (Some(&(first, _)), Some(last)) = (self.numbers.get(&load), self.last_use(ir, load)) else { return true };
        let has_one_between = |stores: &Vec<usize>| {
            let next = stores.get(stores.partition_point(|&store| store <= first));
            next.is_some_and(|&store| store <= last)
        };
        has_one_between(&self.to_any) || self.by_global.get(&load.attr(ir, "global")).is_some_and(has_one_between)
    }

    /// The number of the last op that may run while the result of `load` is in use; none if that may leave its block.
    fn last_use(&self, ir: &Ir, load: Op) -> Option<usize> {
        let tensor = load.result(ir, 0);
        let most = VIEWS.limit().saturating_add(tensor.uses(ir).count());
        let (mut pending, mut seen, mut last) = (vec![tensor], hashbrown::HashSet::new(), 0);
        while let Some(value) = pending.pop() {
            for user in value.users(ir) {
                let holder = user.ancestors(ir).find(|op| op.block(ir) == load.block(ir));
                let holder = holder.filter(|op| !op.has(ir, Trait::Terminator))?;
                last = last.max(self.numbers.get(&holder)?.1);
                let views = holder.results(ir).iter().copied().filter(|&result| may_be_view(ir, holder, result));
                pending.extend(views.filter(|&view| seen.insert(view)));
            }
            if seen.len() > most {
                return None;
            }
        }
        Some(last)
    }
}

/// Whether `result` of `op` may share a read-only buffer that `op` uses. A destination cannot, since it is written.
fn may_be_view(ir: &Ir, op: Op, result: Value) -> bool {
    let is_new = || op.model::<dyn Bufferizable>(ir).is_some_and(|model| model.allocates(result, ir));
    result.ty(ir).is_memref() || (result.ty(ir).is_tensor() && result.tied_destination(ir).is_none() && !is_new())
}
