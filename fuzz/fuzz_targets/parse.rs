//! Any text is refused with a message, or is read and can be printed and read again.
#![no_main]

mod common;

libfuzzer_sys::fuzz_target!(|text: &str| match common::exercise::parse(text) {
    Ok(ir) => common::exercise::reprint(&ir),
    Err(error) => assert!(error.to_string().contains("error: ")),
});
