//! The facade links every dialect crate. One that it failed to name would vanish silently, ops and all.

use std::fs;
use std::path::Path;

#[test]
fn every_dialect_crate_is_registered() {
    let registered = tenbuf::ir::registry::dialects();
    assert!(registered.contains(&"builtin"));
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")).unwrap() {
        let folder = entry.unwrap().file_name().into_string().unwrap();
        if let Some(dialect) = folder.strip_prefix("dialect-") {
            assert!(registered.contains(&dialect.replace('-', "_").as_str()), "{folder} is not in {registered:?}");
        }
    }
}
