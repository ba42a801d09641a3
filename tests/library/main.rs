//! The library as other people use it: from Rust, and through op models.

mod api;
mod bytecode_layouts;
mod defaults;
mod extension_points;
mod manual;
mod op_models;
mod pipelines;
mod proofs;
mod random;
mod reference;
mod upstream_ops;

fn repository_file(path: &str) -> String {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
