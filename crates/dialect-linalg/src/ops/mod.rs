//! The ops: their declarations and custom forms.

mod generic;
mod named;
mod old;
mod opaque;
mod syntax;

pub use generic::{Generic, Index, Map, Reduce, Yield};
pub use named::*;
pub use opaque::{Pack, Softmax, UnPack, WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform};
use tenbuf_ir::Type;
use tenbuf_ir::decl::TypeRule;

/// Whether `ty` can be a destination.
fn is_container(ty: Type) -> bool {
    crate::structured::is_indexed(ty) && ty.rank().is_some()
}

const CONTAINER: TypeRule = TypeRule::Is(is_container, "ranked tensor or memref of any type values");
