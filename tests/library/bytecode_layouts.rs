//! How MLIR 22's ops lay out their properties in bytecode, beside our table of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The generated sources under `folder` that define ops.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_source = |path: &PathBuf| path.to_string_lossy().ends_with(".cpp.inc");
    entries
        .flat_map(|path| if path.is_dir() { sources(&path) } else { Vec::from_iter(Some(path).filter(is_source)) })
        .collect()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// The words for the body of a `readProperties`; none if it reads a property of a kind that has no word. The
/// enumerations of the `llvm` dialect are known to be `i32`s.
fn words(body: &str, declaration: &str, is_llvm: bool) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut storage = "";
    for line in body.lines() {
        storage = between(line, "&propStorage = prop.", ";").unwrap_or(storage);
        if let Some(name) = between(line, "readAttribute(prop.", ")") {
            words.push(name.into());
        } else if let Some(name) = between(line, "readOptionalAttribute(prop.", ")") {
            words.push(format!("{name}?"));
        } else if line.contains("readAttribute(attr)") && storage.ends_with("SegmentSizes") {
            words.push(format!("{storage}<"));
        } else if line.contains("readSparseArray") && storage.ends_with("SegmentSizes") {
            words.push(format!(
                "{storage}>{}",
                between(declaration, &format!("{storage}Ty = std::array<int32_t, "), ">")?
            ));
        } else if line.contains("readBool(propStorage)") {
            words.push(format!("{storage}!"));
        } else if line.contains("readVarInt(rawValue)") && is_llvm {
            words.push(format!("{storage}#"));
        } else if line.contains("reader") && !line.contains("getBytecodeVersion") && !line.contains("emitError") {
            return None;
        }
    }
    Some(words)
}

#[test]
#[ignore = "needs MLIR 22's headers, under the folder that LLVM_PREFIX names; UPDATE_SNAPSHOTS=1 writes the table"]
fn the_table_of_properties_is_that_of_mlir() {
    let llvm = PathBuf::from(std::env::var_os("LLVM_PREFIX").expect("LLVM_PREFIX is set"));
    let mut layouts = BTreeMap::new();
    for path in sources(&llvm.join("include/mlir")) {
        let Ok(header) = fs::read_to_string(path.to_string_lossy().replace(".cpp.inc", ".h.inc")) else { continue };
        let source = fs::read_to_string(&path).unwrap();
        let declarations: BTreeMap<&str, &str> = (header.split("namespace detail {\n").skip(1))
            .filter_map(|text| Some((between(text, "class ", "GenericAdaptorBase")?, text)))
            .collect();
        for text in source.split("\n::llvm::LogicalResult ").skip(1) {
            let Some((class, rest)) = text.split_once("::readProperties(") else { continue };
            let Some(declaration) = declarations.get(class) else { continue };
            let name = between(declaration, "return ::llvm::StringLiteral(\"", "\"").unwrap();
            // The ops of these dialects describe rewrites or shaders, and never stand beside tensors.
            if !["transform.", "spirv.", "pdl", "irdl.", "smt.", "test."]
                .iter()
                .any(|dialect| name.starts_with(dialect))
            {
                let listed = words(between(rest, "\n", "\n}\n").unwrap(), declaration, name.starts_with("llvm."));
                layouts.insert(name.to_string(), listed.unwrap_or(vec!["*".into()]));
            }
        }
    }
    let table: String = layouts.iter().map(|(name, words)| format!("{name} {}\n", words.join(" "))).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/ir/src/bytecode/properties.txt");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &table).unwrap();
    }
    assert!(table.contains("\nmemref.subview ") && fs::read_to_string(path).unwrap() == table);
}
