//! Any bytecode is refused with a message, or is read and can be written and read again.
#![no_main]

#[allow(dead_code, reason = "each target uses a part")]
#[path = "../../tests/mutations/exercise.rs"]
mod exercise;

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !tenbuf::ir::bytecode::is_bytecode(bytes) {
        return Corpus::Reject;
    }
    let _weights = tenbuf::ir::WeightScope::open();
    exercise::read_and_write(bytes);
    Corpus::Keep
});
