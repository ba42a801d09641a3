//! How values leave a `vector.mask`.

use tenbuf_ir::interfaces::{Edge, RegionFlow};
use tenbuf_ir::{Ir, Op, Uses, register_model};

use crate::Mask;

struct MaskFlow;
register_model!(RegionFlow: MaskFlow => Mask);

impl RegionFlow for MaskFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let end = op.entry(ir, 0).terminator(ir);
        vec![
            Edge::new(op, Uses::default(), Some(op.region(ir, 0)), &[]),
            Edge::new(end, end.slots(ir), None, op.results(ir)),
        ]
    }
}
