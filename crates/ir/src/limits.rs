//! Limits on the input, far above real use. Past one, the input is refused.

/// How deeply regions may nest.
pub const MAX_REGION_DEPTH: usize = 2000;
/// How deeply types, attributes and affine expressions may nest, aliases included.
pub const MAX_NESTING: usize = 1000;
/// The most dimensions of a shaped type.
pub const MAX_RANK: usize = 256;
/// The widest integer type, in bits.
pub const MAX_INTEGER_WIDTH: u32 = 65_536;
/// How many bytes the aliases in the definition of another may expand to.
pub const MAX_ALIAS_EXPANSION: usize = 16 << 20;

/// Runs `f`, on a new stack segment if little stack is left. All recursion that the input controls goes through it.
#[inline]
pub fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(512 << 10, 8 << 20, f)
}
