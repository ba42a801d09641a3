//! torch-mlir's `tm_tensor` ops, which `index_copy`, `cumsum`, `sort` and static caches export. Each reads its inputs,
//! and updates its outputs, which are its second segment of operands.

use tenbuf_ir::inventory;
use tenbuf_ir::registry::StockDescription;

use super::keys::{Model, Run};

static UPDATES_OUTPUTS: Model = Model {
    origin: "tenbuf's own list; a table in a file for --op-models wins over it",
    destination_run: Some(Run::Segment(1)),
    is_pure: true,
    ..Model::READS
};

const OPS: &str = "tm_tensor.attention tm_tensor.scan tm_tensor.scatter tm_tensor.sort tm_tensor.topk";

inventory::submit! { StockDescription::new(OPS, &UPDATES_OUTPUTS) }
inventory::submit! { StockDescription::new("tm_tensor.yield", &Model::READS) }
