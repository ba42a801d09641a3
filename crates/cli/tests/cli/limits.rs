//! Input past a limit is refused, and input that is only large in what it describes costs nothing.

use crate::opt;

fn nested(open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(50_000), inside, &close.repeat(50_000)].concat()
}

fn with_attribute(value: &str) -> String {
    format!("module attributes {{x.y = {value}}} {{}}\n")
}

/// Aliases up to `#a{last}`, each twice as large as the one before.
fn doubling(last: usize) -> String {
    (0..last).fold("#a0 = [1, 1]\n".into(), |text, i| format!("{text}#a{} = [#a{i}, #a{i}]\n", i + 1))
}

#[test]
fn deep_nesting_is_refused() {
    opt(&[], nested("module {", "", "}")).fails_with("regions are nested deeper than the limit");
    let map = format!("affine_map<(d0) -> ({})>", nested("(", "d0", ")"));
    for value in [nested("[", "", "]"), nested("tuple<", "i1", ">"), map] {
        opt(&[], with_attribute(&value)).fails_with("nesting is deeper than the limit");
    }
}

#[test]
fn large_ranks_and_widths_are_refused() {
    opt(&[], with_attribute(&format!("tensor<{}f32>", "1x".repeat(300)))).fails_with("rank is greater than the limit");
    opt(&[], with_attribute("i16777216")).fails_with("integer bitwidth is limited");
    opt(&[], with_attribute("1 : i100000")).fails_with("wider than the limit");
}

#[test]
fn aliases_cannot_expand_without_end() {
    opt(&[], doubling(60)).fails_with("aliases expand to more than the limit");
    opt(&[], doubling(19) + &with_attribute("#a19").repeat(100)).fails_with("all uses of aliases expand to more");
}

#[test]
fn a_huge_splat_stays_a_splat() {
    let program = "!t = tensor<1000000x1000000xf32>
        func.func @f(%i: index, %x: f32) -> !t {
          %c = arith.constant dense<1.0> : !t
          %d = tensor.insert %x into %c[%i, %i] : !t
          return %d : !t
        }";
    for flag in ["--one-shot-bufferize", "--bufferization-pipeline"] {
        let output = opt(&[flag], program).output();
        assert!(output.len() < 1000 && output.contains("memref.store"), "{output:.1000}");
    }
}

#[test]
fn an_unseen_character_is_named() {
    opt(&[], "\u{1B}[1mmodule {}").fails_with("colour code");
    opt(&[], "module\u{A0}{}").fails_with("U+00A0");
}
