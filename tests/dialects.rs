//! The facade links every dialect crate. One that it failed to name would vanish silently, ops and all.

use std::fs;
use std::path::Path;

#[test]
fn every_dialect_crate_is_registered() {
    let registered = tenbuf::ir::registry::dialects();
    assert!(registered.contains(&"builtin"));
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")).unwrap() {
        let entry = entry.unwrap();
        let folder = entry.file_name().into_string().unwrap();
        let declares_ops = ["src/ops.rs", "src/ops"].iter().any(|ops| entry.path().join(ops).exists());
        if let Some(dialect) = folder.strip_prefix("dialect-").filter(|_| declares_ops) {
            assert!(registered.contains(&dialect.replace('-', "_").as_str()), "{folder} is not in {registered:?}");
        }
    }
}
