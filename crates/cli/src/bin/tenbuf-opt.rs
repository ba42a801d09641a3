//! `tenbuf-opt`: reads MLIR text, runs passes on it and prints the result.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's `mi_option_purge_delay`, which its bindings do not name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

fn main() -> std::process::ExitCode {
    // By default, freed memory stays resident for a second, while the next pass takes more. Returning it at once
    // lowers the peak for a million ops by up to a fifth, and takes no longer.
    // SAFETY: the call stores an integer in a table of options, and no other thread exists yet to read it.
    #[allow(unsafe_code)]
    unsafe {
        libmimalloc_sys::mi_option_set_default(PURGE_DELAY, 0);
    }
    tenbuf::opt_main()
}
