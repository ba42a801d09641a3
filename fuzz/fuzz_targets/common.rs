//! What the targets share with the mutation test.

#[allow(dead_code, reason = "each target uses a part")]
#[path = "../../tests/mutations/exercise.rs"]
pub mod exercise;
#[path = "../../tests/mutations/mutate.rs"]
mod mutate;

// Two changes in three know about MLIR, and the others are libFuzzer's own.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = std::str::from_utf8(&data[..size]).ok().filter(|_| seed % 3 != 0);
    match text.and_then(|text| mutate::mutate(text, &mut mutate::Random(seed.into()))) {
        Some(mutant) if mutant.len() <= max_size => {
            data[..mutant.len()].copy_from_slice(mutant.as_bytes());
            mutant.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});
