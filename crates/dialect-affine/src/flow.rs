//! How control and values move through the loops and the conditional.

use tenbuf_ir::interfaces::{Edge, RegionFlow};
use tenbuf_ir::{Ir, Op, Uses, Value, register_model};

use crate::{For, If, Parallel};

struct ForFlow;
register_model!(RegionFlow: ForFlow => For);

impl RegionFlow for ForFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let (region, end) = (For(op).region(ir), op.entry(ir, 0).terminator(ir));
        let both_ways = |from, operands: Uses| {
            let round = Edge::new(from, operands.clone(), Some(region), &region.arguments(ir)[1..]);
            [round, Edge::new(from, operands, None, op.results(ir))]
        };
        [both_ways(op, op.field(ir, "inits")), both_ways(end, end.slots(ir))].concat()
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }

    fn trip_count(&self, ir: &Ir, op: Op) -> Option<u64> {
        let lower = For(op).lowerBoundMap(ir).eval(&[], &[])?.into_iter().max()?;
        let upper = For(op).upperBoundMap(ir).eval(&[], &[])?.into_iter().min()?;
        Some(upper.max(lower).abs_diff(lower).div_ceil(For(op).step(ir).unsigned_abs()))
    }

    fn counter(&self, ir: &Ir, op: Op) -> Option<(Value, i64)> {
        Some((op.entry(ir, 0).argument(ir, 0), For(op).step(ir)))
    }

    fn append_operands(&self, ir: &mut Ir, op: Op, values: &[Value]) {
        let inits = [For(op).inits(ir), values].concat();
        ir.set_field(op, "inits", &inits);
    }
}

struct IfFlow;
register_model!(RegionFlow: IfFlow => If);

impl RegionFlow for IfFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let mut edges = Vec::new();
        for &region in op.regions(ir) {
            let end = region.entry(ir).map(|block| block.terminator(ir));
            edges.push(Edge::new(op, Uses::default(), end.map(|_| region), &[]));
            edges.extend(end.map(|end| Edge::new(end, end.slots(ir), None, op.results(ir))));
        }
        edges
    }

    fn is_choice(&self, _: &Ir, _: Op) -> bool {
        true
    }
}

/// What the iterations yield is combined, not passed on, so no edge carries a value.
struct ParallelFlow;
register_model!(RegionFlow: ParallelFlow => Parallel);

impl RegionFlow for ParallelFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let both_ways = |from| [Some(op.region(ir, 0)), None].map(|to| Edge::new(from, Uses::default(), to, &[]));
        [op, op.entry(ir, 0).terminator(ir)].map(both_ways).concat()
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }

    fn is_parallel(&self, _: &Ir, _: Op) -> bool {
        true
    }
}
