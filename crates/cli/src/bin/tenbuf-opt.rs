//! `tenbuf-opt`: reads MLIR text, runs passes on it and prints the result.

fn main() -> std::process::ExitCode {
    tenbuf::opt_main()
}
