//! Builders that make an op only where the result is not already known.
//!
//! Each takes an operand for every dimension of the map and then for every symbol. Constants go into the map, and so
//! do operands that come from `affine.apply`.

use tenbuf_ir::{AffineMap, Builder, Mixed};

use crate::compose::Applied;
use crate::{Apply, Max, Min};

/// The one result of `map`.
pub fn apply(b: &mut Builder, map: AffineMap, operands: &[Mixed]) -> Mixed {
    assert_eq!(map.results().len(), 1, "affine.apply takes a map with one result");
    let applied = Applied::mixed(map, operands).composed(b);
    applied.leaf(applied.results[0]).unwrap_or_else(|| Apply::draft(&applied.operands(), applied.map()).value(b).into())
}

/// The least result of `map`.
pub fn min(b: &mut Builder, map: AffineMap, operands: &[Mixed]) -> Mixed {
    let applied = Applied::mixed(map, operands).composed(b);
    known(&applied, i64::min).unwrap_or_else(|| Min::draft(&applied.operands(), applied.map()).value(b).into())
}

/// The greatest result of `map`.
pub fn max(b: &mut Builder, map: AffineMap, operands: &[Mixed]) -> Mixed {
    let applied = Applied::mixed(map, operands).composed(b);
    known(&applied, i64::max).unwrap_or_else(|| Max::draft(&applied.operands(), applied.map()).value(b).into())
}

/// The result that `pick` settles on, if all are numbers or there is just one operand to pick.
fn known(applied: &Applied, pick: fn(i64, i64) -> i64) -> Option<Mixed> {
    match applied.results[..] {
        [only] => applied.leaf(only),
        _ => applied.map().eval(&[], &[])?.into_iter().reduce(pick).map(Mixed::Static),
    }
}
