//! The ops whose result is given by their map.

use tenbuf_ir::interfaces::IndexFormula;
use tenbuf_ir::{AffineMap, Attr, Ir, Op, register_model};

use crate::{Apply, Max, Min};

struct MapFormula;
register_model!(IndexFormula: MapFormula => Apply, Min, Max);

impl IndexFormula for MapFormula {
    fn map(&self, ir: &Ir, op: Op) -> AffineMap {
        op.attr(ir, "map").and_then(Attr::as_affine_map).expect("a verified op has its map")
    }

    fn takes_greatest(&self, ir: &Ir, op: Op) -> bool {
        op.is::<Max>(ir)
    }
}
