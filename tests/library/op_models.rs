//! What the keys of an op-model file do, and how mistakes are reported.

use std::process::ExitCode;

use tenbuf::OpModels;

use crate::assert_has;
use crate::reference::MODELS;

/// A function of `%a` and `%b`, two tensors, and `%x`, a scalar. `!t` is the type of the tensors.
fn function(body: &str) -> String {
    format!("!t = tensor<4xi32>\nfunc.func @f(%a: !t, %b: !t, %x: i32) {{\n{body}\nreturn\n}}")
}

fn run(body: &str, pipeline: &str) -> String {
    OpModels::from_toml("ops.toml", MODELS).unwrap().run(function(body), pipeline).unwrap()
}

/// The status, standard output and standard error of the tool, with a file for each of `models`.
fn opt(models: &[&[u8]], flags: &[&str], body: &str) -> (ExitCode, String, String) {
    let (folder, mut args) = (tempfile::tempdir().unwrap(), vec!["opt".to_string()]);
    for (index, bytes) in models.iter().enumerate() {
        let path = folder.path().join(format!("ops{index}.toml"));
        std::fs::write(&path, bytes).unwrap();
        args.push(format!("--op-models={}", path.display()));
    }
    args.extend(flags.iter().map(|flag| flag.to_string()));
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let status = tenbuf::opt_with(args, &mut function(body).as_bytes(), &mut output, &mut errors);
    let text = |bytes| String::from_utf8(bytes).unwrap().replace(&format!("{}/", folder.path().display()), "");
    (status, text(output), text(errors))
}

const PIPELINE: &str = "bufferization-pipeline";

#[test]
fn only_a_write_that_is_not_elementwise_needs_another_buffer() {
    let body = |op: &str| format!("%r = {op} -> !t\n\"npu.print\"(%r) : (!t) -> ()");
    let added = run(&body(r#""npu.add"(%a, %a, %a) : (!t, !t, !t)"#), tenbuf::DEFAULT_PIPELINE);
    assert_has(&added, r#""npu.add"(%arg0, %arg0, %arg0)"#);
    let rotated = run(&body(r#""npu.rotate"(%a, %a) : (!t, !t)"#), tenbuf::DEFAULT_PIPELINE);
    assert_has(&rotated, r#""npu.rotate"(%arg0, %alloc)"#);
    assert_has(&rotated, "memref.dealloc %alloc");
    assert!(!rotated.contains("memref.copy"), "{rotated}");
}

#[test]
fn attributes_and_scalar_regions_stay() {
    let body = r#"%r = "npu.map"(%x, %a) <{mode = #npu.mode<fast>}> ({
        ^bb0(%e: i32):
          "npu.yield"(%e) : (i32) -> ()
        }) {tag} : (i32, !t) -> !t
        "npu.barrier"() : () -> ()"#;
    let output = run(body, PIPELINE);
    assert_has(&output, r#""npu.map"(%arg2, %arg0) <{mode = #npu.mode<fast>}> ({"#);
    assert_has(&output, "}) {tag} : (i32, memref<4xi32>) -> ()\n    \"npu.barrier\"()");
}

#[test]
fn only_pure_ops_are_merged_or_removed() {
    let body = r#"%0 = "npu.receive"(%a) : (!t) -> !t
        %1 = "npu.receive"(%a) : (!t) -> !t
        %2 = "npu.add"(%a, %a, %b) : (!t, !t, !t) -> !t
        "npu.print"(%b) : (!t) -> ()"#;
    let output = run(body, "cse,canonicalize,bufferization-pipeline");
    assert_eq!(["npu.receive", "npu.add", "npu.print"].map(|op| output.matches(op).count()), [2, 0, 1], "{output}");
}

#[test]
fn a_layout_costs_a_copy_only_where_it_may_differ() {
    let body = r#"%r = "npu.accumulate"(%a, %b) : (!t, !t) -> !t
        "npu.print"(%r) : (!t) -> ()"#;
    assert_eq!(run(body, PIPELINE).matches("memref.copy").count(), 0);
    let strided = run(body, tenbuf::DEFAULT_PIPELINE);
    assert_has(&strided, ": (memref<4xi32>, memref<4xi32>) -> ()");
    assert_eq!(strided.matches("memref.copy").count(), 3, "{strided}");
}

#[test]
fn temporaries_are_planned() {
    let step = |i| {
        let previous = i - 1;
        format!("%e{i} = tensor.empty() : !t\n%t{i} = \"npu.rotate\"(%t{previous}, %e{i}) : (!t, !t) -> !t\n")
    };
    let chain: String = (1..=8).map(step).collect();
    let output = run(&format!("%t0 = tensor.cast %a : !t to !t\n{chain}\"npu.print\"(%t8) : (!t) -> ()"), PIPELINE);
    assert_eq!(output.matches("npu.rotate").count(), 8);
    assert!(output.matches("memref.alloc").count() <= 2 && !output.contains("memref.copy"), "{output}");
}

#[test]
fn buffers_from_an_earlier_run_are_freed() {
    let body = r#"%n = "npu.shifted"(%a) : (!t) -> !t
        %h = "npu.head"(%n) : (!t) -> tensor<2xi32>
        "npu.print"(%h) : (tensor<2xi32>) -> ()"#;
    let bufferized = run(body, "one-shot-bufferize{bufferize-function-boundaries}");
    let freed =
        OpModels::from_toml("ops.toml", MODELS).unwrap().run(bufferized, "buffer-deallocation-pipeline").unwrap();
    assert_has(&freed, "offset: ?>>) -> ()\n    memref.dealloc %0 : memref<4xi32>");
}

#[test]
fn copies_are_explained() {
    let body = "%r = \"npu.scale\"(%a) : (!t) -> !t\n\"npu.print\"(%a) : (!t) -> ()\n\"npu.print\"(%r) : (!t) -> ()";
    let flags = ["--one-shot-bufferize=bufferize-function-boundaries", "--explain-copies"];
    let (status, _, remarks) = opt(&[MODELS.as_bytes()], &flags, body);
    assert_eq!(status, ExitCode::SUCCESS, "{remarks}");
    ["<stdin>:3:6: remark: copy of %a", "^^^^^^^^^^^ this write would destroy %a", "%a is still needed here"]
        .iter()
        .for_each(|part| assert_has(&remarks, part));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let body = r#"%r = "npu.rotate"(%a, %b) : (!t, !t) -> !t"#;
    for clean in [MODELS, "ops = 3\n", "\n[ops.\"npu.rotate\"]\noverwrite = true\n"] {
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let outcome = |bytes: &[u8]| opt(&[bytes], &["--bufferization-pipeline"], body);
        assert_eq!(outcome(marked.as_bytes()), outcome(clean.as_bytes()));
        assert_eq!(outcome(&utf16), outcome(clean.as_bytes()));
        let error = |text| OpModels::from_toml("ops.toml", text).err().map(|error| error.to_string());
        assert_eq!(error(&marked), error(clean));
    }
}

#[test]
fn files_add_up() {
    let (first, second) = (b"[ops.\"a.x\"]", b"\n[ops.\"b.x\"]");
    let body = "\"a.x\"(%a) : (!t) -> ()\n\"b.x\"(%a) : (!t) -> ()";
    assert_eq!(opt(&[first, second], &["--one-shot-bufferize"], body).0, ExitCode::SUCCESS);
    assert_has(&opt(&[second, second], &[], body).2, "ops1.toml:2:6: error: 'b.x' is already described at ops0.toml:2");
    assert_has(&opt(&[first], &[], body).2, "describe the op with --op-models");
    assert_has(&opt(&[first], &["--allow-unregistered-dialect", "--one-shot-bufferize"], body).2, "--op-models");
    let (status, _, error) = opt(&[], &["--op-models=no/such.toml"], "");
    assert_eq!(status, ExitCode::FAILURE);
    assert_has(&error, "--op-models: cannot open input file 'no/such.toml'");
}

#[test]
fn mistakes_in_the_file_are_located() {
    let of_file = [
        ("[ops", "1:5: error: invalid TOML"),
        ("version = 2\nnew = 1", "1:11: error: unsupported version 2"),
        ("version = \"1\"", "1:11: error: expected a version number, but found a string"),
        ("[op.\"npu.x\"]", "did you mean `ops`?"),
        ("ops = 3", "1:7: error: expected a table of ops, but found an integer"),
        ("[ops.npu.gemm]", "in quotes: [ops.\"npu.gemm\"]"),
        ("[ops.\"npu.conv*\"]", "1:6: error: 'npu.conv*' is not a pattern"),
        ("[ops.\"tensor.insert\"]", "is built into this tool"),
        ("[ops.\"linalg.*\"]", "is built into this tool"),
        ("[ops.\"a.b\"]\n[ops.\"a.b\"]", "2:6: error: invalid TOML: duplicate key"),
    ];
    let of_table = [
        ("destination = [0]", "2:1: error: unknown key `destination`"),
        ("destinations = -1", "2:16: error: expected a list of operand positions"),
        ("destinations = [1, 1.5]", "2:20: error: expected an operand position, but found a float"),
        ("destinations = [1, 1]", "2:20: error: operand 1 is listed twice"),
        ("view_of = 99999999999999999999", "2:11: error: "),
        ("pure = 1", "2:8: error: expected true or false"),
        ("identity_layout = 0", "2:19: error: expected true, false or a list"),
        ("overwrites = true", "2:1: error: `overwrites` needs `destinations`"),
        ("reshapes = true", "2:1: error: `reshapes` needs `view_of`"),
        ("allocates = true\nview_of = 0", "3:1: error: `view_of` does not go with `allocates`"),
    ];
    let tables = of_table.map(|(keys, message)| (format!("[ops.\"npu.x\"]\n{keys}"), message));
    for (text, message) in of_file.map(|(text, message)| (text.to_string(), message)).into_iter().chain(tables) {
        assert_has(&OpModels::from_toml("ops.toml", &text).unwrap_err().to_string(), message);
    }
}

#[test]
fn an_op_that_does_not_fit_is_refused() {
    let cases = [
        ("destinations = [-2]", "(%a) : (!t) -> !t", "`destinations` names operand -2, but the op has 1"),
        ("destinations = [1]", "(%a, %x) : (!t, i32) -> !t", "operand #1, which is 'i32'"),
        ("destinations = [0, -1]", "(%a) : (!t) -> (!t, !t)", "names operand #0 twice"),
        ("destinations = [0]", "(%a) : (!t) -> ()", "no result for its destination"),
        ("destinations = [0]", "(%a) : (!t) -> tensor<?xi32>", "result #0 is 'tensor<?xi32>', but its destination"),
        ("destinations = [0]", "(%a) : (!t) -> (!t, !t)", "where result #1 is stored"),
        ("", "() : () -> memref<4xi32>", "where result #0 is stored"),
        ("view_of = 0", "(%a) : (!t) -> i32", "cannot be a view"),
        ("view_of = 0\nreshapes = true", "(%a) : (!t) -> tensor<5xi32>", "in another shape"),
        ("identity_layout = [3]", "(%a) : (!t) -> ()", "`identity_layout` names operand 3"),
        ("", "(%a) ({ \"npu.x\"(%b) : (!t) -> () }) : (!t) -> ()", "its regions use tensors"),
    ];
    for (keys, op, message) in cases {
        let models = OpModels::from_toml("ops.toml", &format!("[ops.\"npu.x\"]\n{keys}")).unwrap();
        let error = models.run(function(&format!("\"npu.x\"{op}")), PIPELINE).unwrap_err().to_string();
        let parts = ["<input>:3:1: error: 'npu.x' op does not fit its description", message, "is at ops.toml:1"];
        parts.iter().for_each(|part| assert_has(&error, part));
    }
}

#[test]
fn a_description_of_an_async_op_wins_over_the_dialect() {
    let models = OpModels::from_toml("ops.toml", "[ops.\"async.*\"]").unwrap();
    let output = models.run(function(r#""async.await"(%a) : (!t) -> ()"#), PIPELINE).unwrap();
    assert_has(&output, r#""async.await"(%arg0) : (memref<4xi32>) -> ()"#);
}

#[test]
fn keys_that_contradict_each_other_are_refused() {
    for (keys, problem) in [
        ("loads = 0\npure = true", "`pure` does not go with `loads`"),
        ("restrict = true", "`restrict` needs `loads`"),
        ("stores = [0]", "expected two positions"),
        ("runs = \"twice\"", "expected \"once\", \"repeatedly\" or \"later\""),
        ("destinations = { segment = -1 }", "where N is not negative"),
        ("destinations = [-1]\nappends_results = true", "needs positions that count from the first"),
        ("allocator = true", "`allocator` needs `freed_by`"),
        ("allocator = true\nfreed_by = \"x.free\"", "give [ops.\"x.free\"] the key `frees = 0`"),
    ] {
        assert_has(
            &OpModels::from_toml("ops.toml", &format!("[ops.\"x.y\"]\n{keys}")).unwrap_err().to_string(),
            problem,
        );
    }
}
