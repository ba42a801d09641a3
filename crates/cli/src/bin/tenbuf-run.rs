//! `tenbuf-run`: interprets MLIR text on a checked heap, or compares two modules.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tenbuf::run_main()
}
