//! `tenbuf-opt`: reads MLIR text, runs passes on it and prints the result.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tenbuf::opt_main()
}
