//! How control and values move through the regions.

use tenbuf_ir::interfaces::{Counter, Edge, RegionFlow};
use tenbuf_ir::{Ir, Mixed, Op, Uses, register_model};

use crate::{Condition, ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, Reduce, While, Yield};

/// How many steps lead from `lower` up to `upper`.
fn trips(ir: &Ir, lower: Mixed, upper: Mixed, step: Mixed) -> Option<u64> {
    if lower == upper {
        return Some(0);
    }
    let (lower, upper, step) = (lower.constant(ir)?, upper.constant(ir)?, step.constant(ir)?);
    (step > 0).then(|| upper.max(lower).abs_diff(lower).div_ceil(step as u64))
}

struct ChoiceFlow;
register_model!(RegionFlow: ChoiceFlow => If, IndexSwitch, ExecuteRegion);

impl RegionFlow for ChoiceFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let mut edges = Vec::with_capacity(2 * op.regions(ir).len());
        for &region in op.regions(ir) {
            edges.push(Edge::new(op, Uses::default(), region.entry(ir).map(|_| region), &[]));
            let ends = region.blocks(ir).filter_map(|block| block.last(ir)).filter(|end| end.is::<Yield>(ir));
            edges.extend(ends.map(|end| Edge::new(end, end.slots(ir), None, op.results(ir))));
        }
        edges
    }

    fn is_choice(&self, _: &Ir, _: Op) -> bool {
        true
    }
}

struct ForFlow;
register_model!(RegionFlow: ForFlow => For);

impl RegionFlow for ForFlow {
    fn counters(&self, ir: &Ir, op: Op) -> Option<Vec<Counter>> {
        let view = For(op);
        let bounds = [view.lower(ir), view.upper(ir), view.step(ir)].map(Mixed::Dynamic);
        op.attr(ir, "unsignedCmp").is_none().then(|| vec![Counter::new(view.induction_variable(ir), bounds)])
    }

    fn counter(&self, ir: &Ir, op: Op) -> Option<(tenbuf_ir::Value, i64)> {
        Some((For(op).body(ir).argument(ir, 0), For(op).step(ir).constant_int(ir)?))
    }

    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let (view, end) = (For(op), For(op).body(ir).terminator(ir));
        let targets = [(Some(view.region(ir)), view.carried(ir)), (None, op.results(ir))];
        let sources = [(op, op.field(ir, "inits")), (end, end.slots(ir))];
        sources
            .into_iter()
            .flat_map(|(from, operands)| targets.map(|(to, inputs)| Edge::new(from, operands.clone(), to, inputs)))
            .collect()
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }

    fn trip_count(&self, ir: &Ir, op: Op) -> Option<u64> {
        let [lower, upper, step] = [0, 1, 2].map(|index| Mixed::Dynamic(op.operand(ir, index)));
        let is_negative = |bound: Mixed| bound.constant(ir).is_some_and(i64::is_negative);
        trips(ir, lower, upper, step)
            .filter(|_| For(op).unsignedCmp(ir).is_none() || !(is_negative(lower) || is_negative(upper)))
    }
}

struct WhileFlow;
register_model!(RegionFlow: WhileFlow => While);

impl RegionFlow for WhileFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let (before, after) = (While(op).before(ir), While(op).after(ir));
        let (test, end) = (op.entry(ir, 0).terminator(ir), op.entry(ir, 1).terminator(ir));
        debug_assert!(test.is::<Condition>(ir));
        vec![
            Edge::new(op, op.slots(ir), Some(before), before.arguments(ir)),
            Edge::new(test, test.field(ir, "args"), Some(after), after.arguments(ir)),
            Edge::new(test, test.field(ir, "args"), None, op.results(ir)),
            Edge::new(end, end.slots(ir), Some(before), before.arguments(ir)),
        ]
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }
}

/// What the runs give is combined, not passed on, so no edge carries a value.
struct ParallelFlow;
register_model!(RegionFlow: ParallelFlow => Forall, Parallel, Reduce);

impl RegionFlow for ParallelFlow {
    fn counters(&self, ir: &Ir, op: Op) -> Option<Vec<Counter>> {
        let of_values = |view: Parallel| {
            [view.lower(ir), view.upper(ir), view.step(ir)]
                .map(|list| list.iter().copied().map(Mixed::Dynamic).collect())
        };
        let [firsts, ends, steps] = op.cast::<Forall>(ir).map(|it| it.bounds(ir)).or(op.cast(ir).map(of_values))?;
        let counter = |at: usize| Counter::new(op.entry(ir, 0).argument(ir, at), [firsts[at], ends[at], steps[at]]);
        Some((0..firsts.len()).map(counter).collect())
    }

    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let both_ways = |from, region| [Some(region), None].map(|to| Edge::new(from, Uses::default(), to, &[]));
        let of_region =
            |(index, &region)| [both_ways(op, region), both_ways(op.entry(ir, index).terminator(ir), region)];
        op.regions(ir).iter().enumerate().flat_map(of_region).flatten().collect()
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }

    fn is_parallel(&self, _: &Ir, _: Op) -> bool {
        true
    }

    fn trip_count(&self, ir: &Ir, op: Op) -> Option<u64> {
        let [lower, upper, step] = match op.cast::<Parallel>(ir) {
            Some(it) => [it.lower(ir), it.upper(ir), it.step(ir)]
                .map(|values| values.iter().map(|&value| value.into()).collect()),
            None => op.cast::<Forall>(ir)?.bounds(ir),
        };
        (0..step.len())
            .try_fold(1u64, |product, index| product.checked_mul(trips(ir, lower[index], upper[index], step[index])?))
    }
}
