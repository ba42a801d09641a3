//! An `scf.parallel` that reduces tensors, as sequential loops that carry them. It has no other buffer form.

use tenbuf_dialect_bufferization::Decomposition;
use tenbuf_ir::{Builder, Op, Value, register_model};

use crate::{Parallel, for_nest};

struct Sequence;
register_model!(Decomposition: Sequence => Parallel);

impl Decomposition for Sequence {
    fn decompose(&self, b: &mut Builder, op: Op) -> bool {
        if !op.result_types(b).any(|ty| ty.is_tensor()) {
            return false;
        }
        let (view, body) = (Parallel(op), op.entry(b, 0));
        let range = |index: usize| [view.lower(b)[index], view.upper(b)[index], view.step(b)[index]];
        let bounds: Vec<[Value; 3]> = (0..view.step(b).len()).map(range).collect();
        let (inits, reduce) = (op.operands(b)[3 * bounds.len()..].to_vec(), body.terminator(b));
        let results = for_nest(b, &bounds, &inits, |b, counters, carried| {
            let (at, mut next) = (b.at, Vec::new());
            b.inline_block(body, at, counters);
            for (index, &so_far) in carried.iter().enumerate() {
                let (combiner, term) = (reduce.entry(b, index), reduce.operand(b, index));
                let end = combiner.terminator(b);
                b.inline_block(combiner, at, &[so_far, term]);
                next.push(end.operand(b, 0));
                b.erase(end);
            }
            b.erase(reduce);
            next
        });
        b.replace(op, &results);
        true
    }

    fn is_required(&self) -> bool {
        true
    }
}
