//! The code in the manual is code that runs.

use tenbuf::OpModels;

use crate::{assert_has, repository_file};

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = repository_file(page);
    let after_fences = text.split(&format!("```{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    assert!(!after_fences.is_empty(), "{page} has no {language}");
    after_fences.iter().map(|rest| rest[..rest.find("```").unwrap()].into()).collect()
}

#[test]
fn the_guide_shows_the_code_of_the_example() {
    let read = |name: &str| repository_file(&format!("examples/toy-dialect/{name}.rs"));
    let sources = ["abs", "rotate", "head", "repeat", "foreign", "bag", "pool", "later", "bin/toy-opt"];
    let (sources, tests) =
        (sources.map(|name| read(&format!("src/{name}"))), read("tests/properties") + &read("tests/wrong_model"));
    let shown = blocks("docs/adding-a-dialect.md", "rust");
    for source in &sources {
        assert!(shown.contains(source), "the guide does not show all of:\n{source}");
    }
    for block in shown.iter().filter(|block| !sources.contains(block)) {
        assert!(tests.contains(block), "this is not in the example:\n{block}");
    }
}

#[test]
fn the_library_page_shows_tested_code() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let tests = unindented(include_str!("api.rs"));
    blocks("docs/library.md", "rust").iter().for_each(|block| assert_has(&tests, &unindented(block)));
}

#[test]
fn the_page_on_op_models_shows_real_output() {
    let (page, file) = ("docs/op-models.md", repository_file("examples/ops.toml"));
    let (models, modules) = (OpModels::from_toml("ops.toml", &file).unwrap(), blocks(page, "mlir"));
    assert_eq!(blocks(page, "toml"), [file]);
    assert_eq!(modules[0], repository_file("examples/npu.mlir"));
    assert_eq!(models.run(&modules[0], "bufferization-pipeline").unwrap(), modules[1]);
    let misfit = "func.func @f(%t: tensor<4xf32>) {\n  %s = \"npu.sum\"(%t) : (tensor<4xf32>) -> f32\n  return\n}";
    assert_eq!(models.run(misfit, "cse").unwrap_err().to_string(), blocks(page, "text")[0].trim_end());
}
