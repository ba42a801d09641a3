//! Every pipeline refuses a valid module, or turns it into a valid one.
#![no_main]

mod common;

use common::exercise::{PIPELINES, parse, transform};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|text: &str| -> Corpus {
    let Ok(ir) = parse(text) else { return Corpus::Reject };
    PIPELINES.iter().for_each(|pipeline| transform(ir.clone(), pipeline));
    Corpus::Keep
});
