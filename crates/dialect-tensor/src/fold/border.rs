//! Patterns where tensor ops meet those of the `bufferization` dialect.

use tenbuf_dialect_bufferization::{AllocTensor, ToBuffer, ToTensor};
use tenbuf_dialect_memref::{self as memref, simplify};
use tenbuf_ir::interfaces::Pattern;
use tenbuf_ir::{Builder, Op, register_model};

use super::precise_source;
use crate::{Dim, cast, extract};

register_model!(Pattern: static_allocation => AllocTensor);
register_model!(Pattern: dim_of_contents => Dim);
register_model!(Pattern: dim_of_buffer => memref::Dim);
register_model!(Pattern: load_of_buffer => memref::Load);
register_model!(Pattern: buffer_before_cast => ToBuffer);

fn static_allocation(b: &mut Builder, op: Op) -> bool {
    simplify::make_sizes_static(b, op, "dynamic_sizes", cast)
}

fn dim_of_contents(b: &mut Builder, op: Op) -> bool {
    let Some(source) = Dim(op).source(b).defined_by::<ToTensor>(b) else { return false };
    let size = memref::Dim::draft(source.buffer(b), Dim(op).index(b)).value(b);
    b.replace(op, &[size]);
    true
}

fn dim_of_buffer(b: &mut Builder, op: Op) -> bool {
    let Some(source) = op.operand(b, 0).defined_by::<ToBuffer>(b) else { return false };
    let size = Dim::draft(source.tensor(b), op.operand(b, 1)).value(b);
    b.replace(op, &[size]);
    true
}

/// Reads the tensor instead of its buffer, if nothing can have written to that.
fn load_of_buffer(b: &mut Builder, op: Op) -> bool {
    let buffer = op.operand(b, 0);
    let source =
        buffer.defined_by::<ToBuffer>(b).filter(|it| it.read_only(b).is_some() || buffer.only_use(b).is_some());
    // A tensor that came from a buffer may stand for memory that is written under another name.
    let tensor = source.map(|source| source.tensor(b)).filter(|tensor| tensor.defined_by::<ToTensor>(b).is_none());
    let Some(tensor) = tensor else { return false };
    let indices = memref::Load(op).indices(b).to_vec();
    let element = extract(b, tensor, &indices);
    b.replace(op, &[element]);
    true
}

fn buffer_before_cast(b: &mut Builder, op: Op) -> bool {
    let Some(source) = precise_source(b, op.operand(b, 0)) else { return false };
    let (old, attrs) = (op.result(b, 0).ty(b), op.attrs(b));
    let buffer = ToBuffer::draft(source).attrs(attrs).returning(old.with_shape(source.ty(b).dims())).value(b);
    let buffer = memref::cast(b, buffer, old);
    b.replace(op, &[buffer]);
    true
}
