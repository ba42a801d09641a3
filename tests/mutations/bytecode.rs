//! Bytecode holds all of a module, and damage to it causes no panic.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use tenbuf::Ir;
use tenbuf::ir::PrintOptions;

use crate::exercise::{parse, read, read_and_write};
use crate::mutate::Random;

fn modules() -> impl Iterator<Item = (PathBuf, Ir)> {
    let paths = crate::programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("golden"));
    paths.into_iter().filter_map(|path| parse(&fs::read_to_string(&path).unwrap()).ok().map(|ir| (path, ir)))
}

fn in_full(ir: &Ir) -> String {
    let mut options = PrintOptions::default();
    options.generic = true;
    options.debug_info = true;
    ir.print(&options).to_string()
}

#[test]
fn every_golden_module_survives() {
    let mut count = 0;
    // The format keeps each unknown attribute as a text of its own, so no id can be shared with one, in MLIR either.
    let shares_ids = |path: &Path| path.ends_with("distinct_ids_shared_with_unknown_attributes.mlir");
    for (path, ir) in modules().filter(|(path, _)| !shares_ids(path)) {
        let again = read(&ir.to_bytecode().unwrap().to_vec());
        let again = again.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        assert_eq!(in_full(&again), in_full(&ir), "{}", path.display());
        count += 1;
    }
    assert!(count > 100);
}

#[test]
fn damage_is_refused_or_handled() {
    let (mut accepted, mut failures) = (0, Vec::new());
    for (index, (path, ir)) in modules().enumerate() {
        let (whole, mut random) = (ir.to_bytecode().unwrap().to_vec(), Random(index as u64));
        // What ends before the magic number does is text.
        let end = 4 + random.below(whole.len() - 4);
        // A file is whole without a last section that has nothing in it.
        let loses_nothing = read(&whole[..end]).map_or(true, |cut| in_full(&cut) == in_full(&ir));
        assert!(loses_nothing, "{} is read though it ends at byte {end}", path.display());
        for _ in 0..crate::mutants_of_each() {
            let (mut damaged, at) = (whole.clone(), random.below(whole.len()));
            damaged[at] ^= 1 << random.below(8);
            match catch_unwind(|| read_and_write(&damaged)) {
                Ok(is_read) => accepted += usize::from(is_read),
                Err(_) => failures.push(format!("{}, byte {at}", path.display())),
            }
        }
    }
    assert!(accepted > 100 && failures.is_empty(), "{accepted} are read, and these fail: {failures:#?}");
}
