//! The headers are what `cbindgen` makes of the source. `UPDATE_SNAPSHOTS=1` writes them.

use std::path::Path;

fn check(config: &str, source: &str, header: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join(config)).unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(root.join(source)).generate().unwrap().write(&mut generated);
    let path = root.join(header);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), String::from_utf8(generated).unwrap());
}

#[test]
fn the_header_is_up_to_date() {
    check("cbindgen.toml", "src/lib.rs", "include/tenbuf.h");
}

#[test]
fn the_header_for_hosts_is_up_to_date() {
    check("cbindgen-host.toml", "src/host/abi.rs", "include/tenbuf_host.h");
}
