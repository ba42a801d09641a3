use toy_dialect as _;

fn main() -> std::process::ExitCode {
    tenbuf::opt_main()
}
