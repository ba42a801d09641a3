//! What stands here for the host's things that cannot cross. Each has the host's number, which tells it from the others.

use std::sync::LazyLock;

use tenbuf::ir::bufferize::{BufferLike, TensorLike, TypeModel};
use tenbuf::ir::text::{Parser, Printer};
use tenbuf::ir::{Attr, Builder, DialectSyntax, OpKind, OpState, Result, Type, Value, inventory, registry};

const OPAQUE: &str = "tenbuf.opaque";
const TENSOR_LIKE: &str = "tenbuf.tensor_like";
const BUFFER_LIKE: &str = "tenbuf.buffer_like";

/// Marks where a buffer of a dialect's own type would have to be made, copied or freed. No interface of MLIR does that.
pub(super) static IMPOSSIBLE: LazyLock<OpKind> = LazyLock::new(|| registry::unregistered("tenbuf.impossible"));

pub(super) fn attribute(item: u32) -> Attr {
    Attr::dialect(OPAQUE, &[Attr::i64(item.into())])
}

pub(super) fn weights(item: u32, tensor: Type) -> Attr {
    Attr::dense_resource(&format!("weights{item}"), tensor)
}

pub(super) fn ty(item: u32) -> Type {
    Type::dialect(OPAQUE, &[Attr::i64(item.into())])
}

pub(super) fn tensor_like(item: u32, buffer: Type) -> Type {
    Type::dialect(TENSOR_LIKE, &[Attr::i64(item.into()), Attr::of_type(buffer)])
}

pub(super) fn buffer_like(item: u32) -> Type {
    Type::dialect(BUFFER_LIKE, &[Attr::i64(item.into())])
}

fn parse(parser: &mut Parser) -> Result<Vec<Attr>> {
    Err(parser.error("this stands for something of a host compiler, and has no text"))
}

fn print(params: &[Attr], printer: &mut Printer) {
    printer.angled("", |printer| printer.attr_without_type(params[0]));
}

inventory::submit! { DialectSyntax::attr(OPAQUE, parse, print) }
inventory::submit! { DialectSyntax::ty(OPAQUE, parse, print) }
inventory::submit! { DialectSyntax::ty(TENSOR_LIKE, parse, print) }
inventory::submit! { DialectSyntax::ty(BUFFER_LIKE, parse, print) }
inventory::submit! { TypeModel::tensor_like(TENSOR_LIKE, &HostType) }
inventory::submit! { TypeModel::buffer_like(BUFFER_LIKE, &HostType) }

struct HostType;

impl TensorLike for HostType {
    fn buffer_type(&self, tensor: Type) -> Type {
        tensor.as_dialect().and_then(|item| item.params[1].as_type()).expect("`tensor_like` has made it")
    }
}

fn impossible(b: &mut Builder, result: Type) -> Value {
    let mut state = OpState::new(*IMPOSSIBLE, b.loc);
    state.results.push(result);
    b.insert(state).result(b, 0)
}

impl BufferLike for HostType {
    fn allocate_like(&self, b: &mut Builder, model: Value) -> Value {
        impossible(b, model.ty(b))
    }

    fn copy(&self, b: &mut Builder, _from: Value, _to: Value) {
        impossible(b, Type::none());
    }

    fn free(&self, b: &mut Builder, _buffer: Value) {
        impossible(b, Type::none());
    }

    fn address(&self, b: &mut Builder, _buffer: Value) -> Value {
        impossible(b, Type::index())
    }
}
