//! The ops: their declarations, custom forms and verifiers.

mod access;
mod control;
mod index;
mod syntax;

pub use access::{DmaStart, DmaWait, Load, Prefetch, Store, VectorLoad, VectorStore};
pub use control::{For, If, Parallel, Yield};
pub use index::{Apply, DelinearizeIndex, LinearizeIndex, Max, Min};
use tenbuf_ir::AffineMap;

/// How many operands `map` takes.
fn arity(map: AffineMap) -> usize {
    map.dims() + map.symbols()
}
