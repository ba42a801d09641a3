//! The stated limits on input. Past one, the parser refuses with a located error.

/// How deeply types, attributes and affine expressions may nest, whether spelled out or built through aliases.
pub const MAX_NESTING: usize = 1000;

/// How deeply regions may nest.
pub const MAX_REGION_DEPTH: usize = 2000;

/// How many dimensions a shaped type may have.
pub const MAX_RANK: usize = 256;

/// The widest integer type, in bits. It is MLIR's limit too.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// The widest integer type of which there may be constants, in bits.
pub const MAX_CONSTANT_WIDTH: u32 = 1 << 16;

/// How many parts one type or attribute may gain when the aliases in it are expanded.
pub const MAX_ALIAS_EXPANSION: usize = 1 << 22;

/// How many parts all uses of aliases may expand to, beyond 16 for each byte of input. Locations do not count.
pub const MAX_TOTAL_ALIAS_EXPANSION: usize = 1 << 25;

/// The largest input, in bytes.
pub const MAX_FILE_SIZE: usize = u32::MAX as usize - 1;

/// Runs `f`, on a new stack segment if this one is nearly used up. Wrap each step of a recursion over nesting in it.
#[inline]
pub fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 4 << 20, f)
}
