//! Builders that take the body as a closure.

use tenbuf_ir::{Builder, InsertPoint, Op, Type, Value};

use crate::{For, If, Parallel, Reduce, Yield};

/// Gives the region of `op` at `index` a block that yields what `body` returns for its arguments.
fn fill(
    b: &mut Builder,
    op: Op,
    index: usize,
    types: &[Type],
    body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) {
    let region = op.region(b, index);
    let block = b.add_block(region, types);
    let (arguments, b) = (block.arguments(b).to_vec(), &mut b.inside(block));
    let values = body(b, &arguments);
    Yield::draft(&values).build(b);
}

/// Runs `body` if `condition` holds.
pub fn if_then(b: &mut Builder, condition: Value, body: impl FnOnce(&mut Builder)) -> Op {
    let op = If::draft(condition).build(b).0;
    fill(b, op, 0, &[], |b, _| {
        body(b);
        Vec::new()
    });
    op
}

/// The values, of these types, that `then` returns if `condition` holds, and else those of `otherwise`.
pub fn if_else(
    b: &mut Builder,
    condition: Value,
    types: &[Type],
    then: impl FnOnce(&mut Builder) -> Vec<Value>,
    otherwise: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Op {
    let op = If::draft(condition).returning_all(types.iter().copied()).build(b).0;
    fill(b, op, 0, &[], |b, _| then(b));
    fill(b, op, 1, &[], |b, _| otherwise(b));
    op
}

/// A loop over `[lower, upper, step]`. `body` takes the counter and the carried values, and returns the next ones.
pub fn for_loop(
    b: &mut Builder,
    [lower, upper, step]: [Value; 3],
    inits: &[Value],
    body: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
) -> Op {
    let types: Vec<Type> = [&lower].into_iter().chain(inits).map(|value| value.ty(b)).collect();
    let op = For::draft(lower, upper, step, inits).returning_all(types[1..].iter().copied()).build(b).0;
    fill(b, op, 0, &types, |b, arguments| body(b, arguments[0], &arguments[1..]));
    op
}

/// A nest of loops, one over each `[lower, upper, step]`, and its results. `body` takes the counters and the carried
/// values, and returns the next ones.
pub fn for_nest(
    b: &mut Builder,
    bounds: &[[Value; 3]],
    inits: &[Value],
    body: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let (mut at, mut counters, mut carried, mut loops) = (b.at, Vec::new(), inits.to_vec(), Vec::new());
    for &range in bounds {
        let op = for_loop(&mut b.moved(at), range, &carried, |_, _, given| given.to_vec());
        let block = op.entry(b, 0);
        counters.push(block.argument(b, 0));
        (at, carried) = (InsertPoint::Before(block.terminator(b)), block.arguments(b)[1..].to_vec());
        loops.push(op);
    }
    let mut results = body(&mut b.moved(at), &counters, &carried);
    for op in loops.into_iter().rev() {
        let end = op.entry(b, 0).terminator(b);
        b.set_operands(end, &results);
        results = op.results(b).to_vec();
    }
    results
}

/// A parallel loop over the grid `[lower, upper, step]`, without reductions. `body` takes the counters.
pub fn parallel(b: &mut Builder, [lower, upper, step]: [&[Value]; 3], body: impl FnOnce(&mut Builder, &[Value])) -> Op {
    let op = Parallel::draft(lower, upper, step, &[]).build(b).0;
    let region = op.region(b, 0);
    let block = b.add_block(region, &vec![Type::index(); step.len()]);
    let (counters, b) = (block.arguments(b).to_vec(), &mut b.inside(block));
    body(b, &counters);
    Reduce::draft(&[]).build(b);
    op
}
