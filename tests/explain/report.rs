//! The figures and words of reports, on programs small enough to work them out by hand.

use serde_json::{Value, json};
use tenbuf::ir::bufferize::{Bufferizable, DestinationStyleModel};
use tenbuf::ir::decl::*;
use tenbuf::ir::register_model;

use crate::{ONE_SHOT, functions, list, opt, report};

const FREE: &str = "--one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline";

/// A loop whose every trip copies a tensor of `size` floats.
fn copying_loop(size: &str, end: &str) -> String {
    format!(
        "func.func @f(%t: tensor<{size}xf32>, %x: f32, %n: index) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %c10 = arith.constant 10 : index
           scf.for %i = %c0 to {end} step %c1 {{
             %new = tensor.insert %x into %t[%i] : tensor<{size}xf32>
             %y = tensor.extract %new[%n] : tensor<{size}xf32>
             vector.print %y : f32
           }}
           return
         }}"
    )
}

fn totals(function: &Value) -> Value {
    json!([function["peak_bytes"], function["copied_bytes"]])
}

fn remarks(flags: &str, input: &str) -> String {
    opt(&format!("{flags} --explain-copies"), input).unwrap()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

#[test]
fn a_copy_counts_once_per_trip() {
    let input = copying_loop("16", "%c10");
    assert_eq!(totals(&functions(FREE, &input).unwrap()[0]), json!([64, 640]));
    assert_says(&remarks(FREE, &input), &["64 bytes x 10 trips = 640 bytes", "the next trip of the loop needs %t"]);
}

#[test]
fn buffers_that_are_never_freed_pile_up() {
    assert_eq!(totals(&functions(ONE_SHOT, &copying_loop("16", "%c10")).unwrap()[0]), json!([640, 640]));
}

#[test]
fn what_is_dynamic_is_unknown() {
    assert_eq!(totals(&functions(FREE, &copying_loop("16", "%n")).unwrap()[0]), json!([64, null]));
    assert_eq!(totals(&functions(FREE, &copying_loop("?", "%c10")).unwrap()[0]), json!([null, null]));
    assert_says(&remarks(FREE, &copying_loop("?", "%c10")), &["total: 1 copy, of unknown size or count"]);
}

#[test]
fn a_caller_includes_its_callees() {
    let caller = "func.func @g(%t: tensor<16xf32>, %x: f32, %n: index) {
        call @f(%t, %x, %n) : (tensor<16xf32>, f32, index) -> ()
        call @f(%t, %x, %n) : (tensor<16xf32>, f32, index) -> ()
        return
    }";
    assert_eq!(totals(&functions(FREE, &(copying_loop("16", "%c10") + caller)).unwrap()[1]), json!([64, 1280]));
}

#[test]
fn slots_have_their_offsets() {
    let input = "func.func @f(%x: f32, %i: index) {
        %arena = memref.alloc() : memref<128xi8>
        %c0 = arith.constant 0 : index
        %c64 = arith.constant 64 : index
        %a = memref.view %arena[%c0][] : memref<128xi8> to memref<16xf32>
        %b = memref.view %arena[%c64][] : memref<128xi8> to memref<8xf32>
        memref.store %x, %a[%i] : memref<16xf32>
        memref.store %x, %b[%i] : memref<8xf32>
        memref.dealloc %arena : memref<128xi8>
        return
    }";
    let function = &functions("", input).unwrap()[0];
    let row = |it: &Value| json!([it["name"], it["bytes"], it["arena"], it["arena_offset"]]);
    let rows: Value = list(&function["buffers"]).iter().map(row).collect();
    assert_eq!(rows, json!([["arena", 128, null, null], ["%a", 64, 0, 0], ["%b", 32, 0, 64]]));
    assert_eq!(function["peak_bytes"], 128);
}

#[test]
fn copies_of_one_cause_share_a_remark_and_the_largest_leads() {
    let input = "func.func @f(%small: tensor<2xf32>, %big: tensor<9xf32>, %x: f32, %i: index)
            -> (tensor<2xf32>, tensor<2xf32>, tensor<9xf32>, tensor<9xf32>, tensor<9xf32>) {
        %s = tensor.insert %x into %small[%i] : tensor<2xf32>
        %a = tensor.insert %x into %big[%i] : tensor<9xf32>
        %b = tensor.insert %x into %big[%i] : tensor<9xf32>
        return %s, %small, %a, %b, %big : tensor<2xf32>, tensor<2xf32>, tensor<9xf32>, tensor<9xf32>, tensor<9xf32>
    }";
    let text = remarks(ONE_SHOT, input);
    let heads: Vec<_> =
        text.lines().filter_map(|line| line.split_once("remark: ")?.1.split(", because").next()).collect();
    assert_eq!(heads, ["2 copies of %big, 72 bytes in all", "copy of %small, 8 bytes"]);
    assert!(text.ends_with("total: 3 copies, 80 bytes\n"), "{text}");
}

op! {
    /// An op that tenbuf knows only through its model.
    pub struct Bump = "toy.bump" {
        operands: { dest: Any },
        results: { results: [Any] },
        traits: [DestinationStyle("dest")],
        format: "$dest attr-dict `:` functional-type(operands, results)",
    }
}

register_model!(Bufferizable: DestinationStyleModel::new() => Bump);

#[test]
fn a_third_partys_op_is_explained() {
    let input = "func.func @f(%t: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
        %u = toy.bump %t : (tensor<4xf32>) -> tensor<4xf32>
        return %u, %t : tensor<4xf32>, tensor<4xf32>
    }";
    assert_says(
        &remarks(ONE_SHOT, input),
        &["<stdin>:2:14: remark: copy of %t, 16 bytes", "^^^^^^^^ this write would"],
    );
}

#[test]
fn the_inputs_words_stay_text() {
    let input = r#"func.func @"</script><b>"(%a: memref<4xf32>, %b: memref<4xf32>) {
        memref.copy %a, %b : memref<4xf32> to memref<4xf32> loc("<!--\1B[2J\22.py":1:2)
        return
    }"#;
    let page = report("html", "", input).unwrap();
    assert_eq!((page.matches("</script>").count(), page.contains("<b>"), page.contains("<!--")), (2, false, false));
    let function = &functions("", input).unwrap()[0];
    assert_eq!(function["name"], "</script><b>");
    assert_eq!(function["copies"][0]["location"]["origin"], "<!--\x1b[2J\".py:1:2");
    assert!(!remarks("", input).contains('\x1b'));
}

#[test]
fn colour_is_for_those_who_ask() {
    let input = copying_loop("16", "%c10");
    assert!(!remarks(FREE, &input).contains('\x1b'));
    assert_says(&remarks(&format!("{FREE} --color"), &input), &["\x1b[1;36mremark:\x1b[0m"]);
    assert_says(&opt("--color", "nonsense").unwrap_err(), &["\x1b[1;31merror:"]);
}

#[test]
fn a_report_needs_a_known_extension() {
    assert_says(&report("txt", "", "").unwrap_err(), &["must end in .json or .html"]);
}

#[test]
fn the_peak_is_where_buffers_of_unknown_size_are_alive() {
    let function = &functions(FREE, &copying_loop("?", "%c10")).unwrap()[0];
    assert_eq!(function["peak_position"], function["buffers"][0]["lifetime"][0]);
}

#[test]
fn a_loop_holds_its_first_buffer_and_those_of_two_trips() {
    let input = "func.func @f(%x: f32, %i: index) {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c10 = arith.constant 10 : index
        %first = memref.alloc() : memref<4xf32>
        %last = scf.for %j = %c0 to %c10 step %c1 iter_args(%old = %first) -> memref<4xf32> {
            %new = memref.alloc() : memref<4xf32>
            memref.copy %old, %new : memref<4xf32> to memref<4xf32>
            scf.yield %new : memref<4xf32>
        }
        %y = memref.load %last[%i] : memref<4xf32>
        vector.print %y : f32
        return
    }";
    assert_eq!(functions("--buffer-deallocation-pipeline", input).unwrap()[0]["peak_bytes"], 48);
}
