//! Large programs of many shapes, for benchmarks and for the check that no step is quadratic.

/// Appends a formatted line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod extreme;
mod ordinary;

/// The flags with which every family bufferizes.
pub const FLAGS: [&str; 2] = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--buffer-deallocation-pipeline",
];

/// One way in which a program can be large.
#[derive(Clone, Copy)]
pub struct Family {
    /// What it is called on the command line.
    pub name: &'static str,
    write: fn(&mut String, usize),
}

impl Family {
    /// A program of this family with about `ops` ops, or as many values. Its public function is `@work`.
    pub fn program(self, ops: usize) -> String {
        let mut text = String::new();
        (self.write)(&mut text, ops.max(20));
        text
    }
}

macro_rules! families {
    ($module:ident: $($name:ident),*) => {
        &[$(Family { name: stringify!($name), write: $module::$name }),*]
    };
}

/// The shapes that compilers produce every day.
pub const ORDINARY: &[Family] = families!(ordinary: updates, tiles, vectors, layers, loops, branches, functions);

/// Shapes that are large in one respect only.
pub const EXTREME: &[Family] = families!(
    extreme: uses, stale_uses, live_slices, views, selects, blocks, block_loops, live_across_blocks, carried, rotated,
    nested_loops, nested_branches, call_chain, recursion, arguments, exits, cases, conditional_buffers, parallel_loops,
    concatenation, wide_call, global_weights, unrolled_tiles, checked_layers, layers_in_block_loop, far_reads
);

/// Every family.
pub fn families() -> impl Iterator<Item = Family> {
    ORDINARY.iter().chain(EXTREME).copied()
}

/// The type of the tensor that every family works on.
const T: &str = "tensor<64xi32>";
/// The type of a part of it.
const TILE: &str = "tensor<8xi32>";

/// Opens `@work`, which takes `%t0` and `%flag`, with the constants `%c0` to `%c64` and `%one`.
fn begin(out: &mut String) {
    put!(out, "func.func @work(%t0: {T}, %flag: i1) -> {T} {{");
    (0..=64).for_each(|n| put!(out, "%c{n} = arith.constant {n} : index"));
    put!(out, "%one = arith.constant 1 : i32");
}

/// Closes a function, which returns `%t{last}`.
fn end(out: &mut String, last: usize) {
    put!(out, "return %t{last} : {T}\n}}");
}

/// `@work`, in which `step` is called with `i` and `i + 1` to make each `%t{i + 1}`.
fn chain(out: &mut String, steps: usize, step: impl Fn(&mut String, usize, usize)) {
    begin(out);
    (0..steps).for_each(|i| step(out, i, i + 1));
    end(out, steps);
}

/// A number below `bound` that looks random.
fn scatter(i: usize, bound: usize) -> usize {
    ((i as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize % bound
}
