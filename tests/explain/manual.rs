//! The manual shows real output. `UPDATE_SNAPSHOTS=1` writes it.

use std::collections::HashMap;
use std::{env, fs};

use serde_json::Value;

use crate::{MANUAL, ONE_SHOT, functions, opt};

/// The files of the manual by name, which is their first line.
fn files(manual: &str) -> HashMap<&str, &str> {
    let texts = manual.split("```").filter_map(|block| block.strip_prefix("mlir\n"));
    texts.map(|text| (text.lines().next().unwrap().trim_start_matches("// "), text)).collect()
}

#[test]
fn its_commands_print_what_it_shows() {
    let manual = fs::read_to_string(MANUAL).unwrap();
    let files = files(&manual);
    let rerun = |block: &str| {
        let Some(rest) = block.strip_prefix("console\n$ tenbuf-opt ") else { return block.to_string() };
        let command = rest.lines().next().unwrap();
        let (name, flags) = command.strip_suffix(" -o out.mlir").unwrap().split_once(' ').unwrap();
        let (Ok(shown) | Err(shown)) = opt(flags, files[name]);
        format!("console\n$ tenbuf-opt {command}\n{}", shown.replace("<stdin>", name))
    };
    let real = manual.split("```").map(rerun).collect::<Vec<_>>().join("```");
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(MANUAL, real).unwrap();
    } else {
        assert!(manual == real, "the manual should read:\n{real}");
    }
}

#[test]
fn it_names_every_field_of_the_report() {
    let manual = fs::read_to_string(MANUAL).unwrap();
    let mut pending = functions(ONE_SHOT, files(&manual)["layers.mlir"]).unwrap();
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                fields.keys().for_each(|key| assert!(manual.contains(&format!("`{key}`")), "{key}"));
                pending.extend(fields.into_values());
            }
            _ => {}
        }
    }
}
