//! The `bufferization.*` attributes that other dialects' ops and functions carry.

use tenbuf_ir::interfaces::{EffectKind, Function};
use tenbuf_ir::{Attr, AttrKind, AttrSite, Diagnostic, DialectAttrVerifier, Ident, Ir, Op, Result, inventory};

/// On a function's tensor argument: whether the function may write to its buffer.
pub const WRITABLE: &str = "bufferization.writable";
/// On a function's tensor argument: `"none"`, `"read"`, `"write"` or `"read-write"`.
pub const ACCESS: &str = "bufferization.access";
/// On a function's tensor argument: the layout of its buffer.
pub const BUFFER_LAYOUT: &str = "bufferization.buffer_layout";
/// On an op that allocates or frees: automatic deallocation leaves the buffer alone.
pub const MANUAL_DEALLOCATION: &str = "bufferization.manual_deallocation";

inventory::submit! { DialectAttrVerifier::new("bufferization.", verify) }

fn verify(ir: &Ir, op: Op, site: AttrSite, name: Ident, value: Attr) -> Result<()> {
    let name = name.as_str();
    let fault = match site {
        AttrSite::Argument(_) => argument_fault(ir, op, name, value),
        AttrSite::Op => op_fault(ir, op, name),
        _ => None,
    };
    fault.map_or(Ok(()), |message| Err(Diagnostic::error(op.loc(ir), message)))
}

fn argument_fault(ir: &Ir, op: Op, name: &str, value: Attr) -> Option<String> {
    match name {
        WRITABLE if value.as_bool().is_none() => Some(format!("'{name}' is expected to be a boolean attribute")),
        WRITABLE => Function(op).is_external(ir).then(|| format!("'{name}' is invalid on external functions")),
        ACCESS => match value.as_str() {
            Some("none" | "read" | "write" | "read-write") => None,
            Some(_) => Some(format!("invalid value for '{name}'")),
            None => Some(format!("'{name}' is expected to be a string attribute")),
        },
        BUFFER_LAYOUT => (!matches!(value.kind(), AttrKind::AffineMap(_) | AttrKind::Strided { .. }))
            .then(|| format!("'{name}' is expected to be a memref layout attribute")),
        _ => Some(format!("attribute '{name}' not supported as a region arg attribute by the bufferization dialect")),
    }
}

fn op_fault(ir: &Ir, op: Op, name: &str) -> Option<String> {
    if name != MANUAL_DEALLOCATION {
        return Some(format!("attribute '{name}' not supported as an op attribute by the bufferization dialect"));
    }
    let mut effects = op.effects(ir).into_iter().flatten();
    let manages =
        effects.any(|it| matches!(it.kind, EffectKind::Allocate | EffectKind::AllocateOnStack | EffectKind::Free));
    (!manages)
        .then(|| format!("attribute '{name}' can be used only on ops that have an allocation and/or free side effect"))
}
