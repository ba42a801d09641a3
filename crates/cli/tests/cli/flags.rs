//! The syntax of the command line, and what the tool says about itself.

use crate::{MODULE, PRINTED, feed, opt, tool};

#[test]
fn flags_take_one_dash_or_two_and_either_kind_of_value() {
    let input = "module attributes {a.b = dense<[1, 2, 3]> : tensor<3xi32>} {}";
    for args in [&["--mlir-elide-elementsattrs-if-larger=2"][..], &["-mlir-elide-elementsattrs-if-larger", "2"]] {
        assert!(opt(args, input).output().contains("dense_resource<__elided__>"));
    }
    assert!(opt(&["-mlir-print-op-generic"], MODULE).output().starts_with("\"builtin.module\""));
    assert_eq!(opt(&["--mlir-print-op-generic=false", "-", "-o", "-"], MODULE).output(), PRINTED);
}

#[test]
fn mistakes_are_explained() {
    for (args, message) in [
        (&["--split-imput-file"][..], "did you mean '--split-input-file'?"),
        (&["--convert-to-llvm"], "| mlir-opt --convert-to-llvm"),
        (&["--pass-pipeline=builtin.module(convert-to-llvm)"], "| mlir-opt --convert-to-llvm"),
        (&["--pass-pipeline=builtin.module("], "missing closing `)`"),
        (&["--emit-bytecode-version=1"], "| mlir-opt --emit-bytecode --emit-bytecode-version=1"),
        (&["-o"], "-o: needs a value"),
        (&["--verify-each=maybe"], "expected true or false"),
        (&["a.mlir", "b.mlir"], "more than one input file"),
        (&["--", "--missing.mlir"], "cannot open input file '--missing.mlir'"),
    ] {
        opt(args, MODULE).fails_with(message);
    }
}

#[test]
fn the_tool_describes_itself() {
    assert!(opt(&["--version"], "").output().contains(env!("CARGO_PKG_VERSION")));
    assert!(opt(&["--show-dialects"], "").output().contains("builtin"));
    let help = opt(&["-h"], "").output();
    assert!(help.contains("Usage: tenbuf-opt") && help.contains("--pass-pipeline=TEXT"));
    assert!(help.lines().all(|line| line.len() <= 120), "{help}");
}

#[test]
fn unregistered_ops_need_their_flag() {
    let input = "\"my.op\"() : () -> ()";
    opt(&[], input).fails_with("<stdin>:1:");
    assert!(opt(&["--allow-unregistered-dialect"], input).output().contains(input));
}

#[test]
fn locations_name_the_standard_input() {
    let output = opt(&["--mlir-print-debuginfo", "--mlir-print-local-scope"], "\n  module {}").output();
    assert!(output.contains("loc(\"<stdin>\":2:3)"), "{output}");
}

#[test]
fn rust_log_shows_spans_on_standard_error() {
    let run = feed(tool(&[]).env("RUST_LOG", "info"), MODULE);
    assert_eq!(run.stdout, PRINTED);
    assert!(run.stderr.contains("parse"), "{}", run.stderr);
    assert_eq!(feed(tool(&[]).env("RUST_LOG", "error"), MODULE).output(), PRINTED);
}

#[test]
fn the_input_of_a_failed_pass_is_printed() {
    let refused = "func.func @f(%m: memref<2xf32>) -> tensor<2xf32> {
      %t = bufferization.to_tensor %m : memref<2xf32> to tensor<2xf32>
      return %t : tensor<2xf32>
    }";
    let run =
        feed(&mut tool(&["-p", "builtin.module(cse,one-shot-bufferize)", "--mlir-print-ir-after-failure"]), refused);
    let (_, dump) = run.stderr.split_once("IR Dump After OneShotBufferizePass Failed (one-shot-bufferize)").unwrap();
    assert!(dump.contains("bufferization.to_tensor %arg0") && !run.stderr.contains("After CSE"), "{}", run.stderr);
}

#[test]
fn the_output_and_the_report_need_a_path_each() {
    feed(&mut tool(&["-o", "same.json", "--memory-report=./same.json"]), MODULE)
        .fails_with("both -o and --memory-report");
}
