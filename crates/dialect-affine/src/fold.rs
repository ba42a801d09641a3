//! Folds and canonicalization patterns.

use tenbuf_dialect_arith as arith;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::interfaces::{Fold, Folded, Pattern, RegionFlow};
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{AffineMap, Attr, Builder, InsertPoint, Ir, Mixed, Op, OpView, Value, register_model};

use crate::compose::Applied;
use crate::simplify::coefficients;
use crate::{
    Apply, DelinearizeIndex, For, If, LinearizeIndex, Load, Max, Min, Prefetch, Store, VectorLoad, VectorStore,
};

register_model!(Fold: fold_map_op => Apply, Min, Max);
register_model!(Fold: fold_linearize => LinearizeIndex);
register_model!(Pattern: simplify_apply => Apply);
register_model!(Pattern: simplify_extremum => Min, Max);
register_model!(Pattern: simplify_access => Load, Store, VectorLoad, VectorStore, Prefetch);
register_model!(Pattern: split_constant => DelinearizeIndex);
register_model!(Pattern: simplify_bounds => For);
register_model!(Pattern: drop_idle_loop => For);
register_model!(Pattern: take_known_branch => If);

fn constants(ir: &Ir, values: &[Value]) -> Option<SmallVec<[i64; 4]>> {
    values.iter().map(|value| value.constant_int(ir)).collect()
}

/// A map that returns an operand, or whose operands are all constant.
fn fold_map_op(ir: &Ir, op: Op) -> Option<Folded> {
    let (map, operands) = (Apply(op).map(ir), op.operands(ir));
    if let [only] = map.results()
        && let Some(position) = only.as_dim().or_else(|| Some(map.dims() + only.as_symbol()?))
    {
        return Some(operands[position].into());
    }
    let numbers = constants(ir, operands)?;
    let results = map.eval(&numbers[..map.dims()], &numbers[map.dims()..])?.into_iter();
    if op.is::<Max>(ir) { results.max() } else { results.min() }.map(|number| Attr::index(number).into())
}

/// Stores `applied` in the attribute `map` and the operand field `field`, and says whether that changed them.
fn update(b: &mut Builder, op: Op, map: &str, field: &str, applied: &Applied) -> bool {
    let (attr, operands) = (Attr::affine_map(applied.map()), applied.operands());
    let changes = op.attr(b, map) != Some(attr) || op.field(b, field).values(b) != operands;
    if changes {
        b.set_attr(op, map, attr);
        b.set_field(op, field, &operands);
    }
    changes
}

fn composed(ir: &Ir, op: Op, map: AffineMap, field: &str) -> Applied {
    Applied::new(map, op.field(ir, field).values(ir)).composed(ir)
}

fn simplify_apply(b: &mut Builder, op: Op) -> bool {
    let applied = composed(b, op, Apply(op).map(b), "map_operands");
    update(b, op, "map", "map_operands", &applied)
}

fn simplify_access(b: &mut Builder, op: Op) -> bool {
    let applied = composed(b, op, Load(op).map(b), "indices");
    update(b, op, "map", "indices", &applied)
}

fn drop_repeats(applied: &mut Applied) {
    let mut seen = HashSet::new();
    applied.results.retain(|&expr| seen.insert(expr));
}

/// Composes the map, and lists each result once, in the order of their coefficients.
fn simplify_extremum(b: &mut Builder, op: Op) -> bool {
    let mut applied = composed(b, op, Min(op).map(b), "map_operands");
    drop_repeats(&mut applied);
    let map = applied.map();
    if map.results().iter().all(|&expr| coefficients(map, expr).is_some()) {
        applied.results.sort_by_cached_key(|&expr| coefficients(map, expr));
    }
    let is_single = applied.results.len() == 1;
    if is_single {
        b.set_kind(op, Apply::kind());
    }
    update(b, op, "map", "map_operands", &applied) || is_single
}

fn simplify_bounds(b: &mut Builder, op: Op) -> bool {
    let mut changed = false;
    for (name, map, field, pick) in [
        ("lowerBoundMap", For(op).lowerBoundMap(b), "lower_bound_operands", i64::max as fn(i64, i64) -> i64),
        ("upperBoundMap", For(op).upperBoundMap(b), "upper_bound_operands", i64::min),
    ] {
        let mut applied = composed(b, op, map, field);
        drop_repeats(&mut applied);
        if let Some(bound) = applied.map().eval(&[], &[]).and_then(|numbers| numbers.into_iter().reduce(pick)) {
            applied.results = vec![bound.into()];
        }
        changed |= update(b, op, name, field, &applied);
    }
    changed
}

/// A loop that never runs gives its initial values.
fn drop_idle_loop(b: &mut Builder, op: Op) -> bool {
    let is_idle = op.model::<dyn RegionFlow>(b).and_then(|flow| flow.trip_count(b, op)) == Some(0);
    if is_idle {
        let inits = For(op).inits(b).to_vec();
        b.replace(op, &inits);
    }
    is_idle
}

fn known_condition(ir: &Ir, op: If) -> Option<bool> {
    let (set, numbers) = (op.condition(ir), constants(ir, op.operands(ir))?);
    let (dims, symbols) = numbers.split_at(set.dims());
    set.constraints().iter().zip(set.equalities()).try_fold(true, |holds, (expr, &is_equality)| {
        let value = expr.eval(dims, symbols)?;
        Some(holds && if is_equality { value == 0 } else { value >= 0 })
    })
}

fn take_known_branch(b: &mut Builder, op: Op) -> bool {
    let Some(holds) = known_condition(b, If(op)) else { return false };
    let mut results = Vec::new();
    if let Some(block) = op.region(b, usize::from(!holds)).entry(b) {
        let end = block.terminator(b);
        results = end.operands(b).to_vec();
        b.erase(end);
        b.inline_block(block, InsertPoint::Before(op), &[]);
    }
    b.replace(op, &results);
    true
}

/// The sizes of all but the outermost of `digits` digits, if they are positive constants.
fn inner_sizes(ir: &Ir, basis: &[i64], values: &[Value], digits: usize) -> Option<SmallVec<[i64; 4]>> {
    let sizes = Mixed::list(basis, values);
    sizes[sizes.len() - digits.checked_sub(1)?..]
        .iter()
        .map(|size| size.constant(ir).filter(|&size| size > 0))
        .collect()
}

fn fold_linearize(ir: &Ir, op: Op) -> Option<Folded> {
    let view = LinearizeIndex(op);
    if let &[only] = view.multi_index(ir) {
        return Some(only.into());
    }
    let digits = constants(ir, view.multi_index(ir))?;
    let sizes = inner_sizes(ir, view.static_basis(ir), view.dynamic_basis(ir), digits.len())?;
    let number = digits[1..]
        .iter()
        .zip(sizes)
        .try_fold(digits[0], |total, (&digit, size)| total.checked_mul(size)?.checked_add(digit))?;
    Some(Attr::index(number).into())
}

/// The digits of a constant, or the one digit of anything.
fn split_constant(b: &mut Builder, op: Op) -> bool {
    let view = DelinearizeIndex(op);
    let (linear, count) = (view.linear_index(b), op.results(b).len());
    let mut digits = vec![linear];
    if count != 1 {
        let sizes = inner_sizes(b, view.static_basis(b), view.dynamic_basis(b), count);
        let Some((mut rest, sizes)) = linear.constant_int(b).zip(sizes) else { return false };
        digits.clear();
        for size in sizes.into_iter().rev() {
            digits.push(arith::index(b, rest.rem_euclid(size)));
            rest = rest.div_euclid(size);
        }
        digits.push(arith::index(b, rest));
        digits.reverse();
    }
    b.replace(op, &digits);
    true
}
