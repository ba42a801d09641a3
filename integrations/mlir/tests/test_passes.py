"""The plugin in `mlir-opt`, and the library in the example's tool. It runs from the root of the workspace."""

import json
import os
import re
import subprocess

import pytest

from programs import WHOLE, RandomFunction, chain

MLIR_OPT = os.environ.get("MLIR_OPT", "mlir-opt-22")
TENBUF_RUN = os.environ.get("TENBUF_RUN", "target/release/tenbuf-run")
PLUGIN = [MLIR_OPT, "--load-pass-plugin=target/mlir/libTenbufPlugin.so"]
NPU_OPT = ["target/npu/npu-opt"]
ONE_SHOT = "tenbuf-one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
DEALLOCATE = "tenbuf-buffer-deallocation-pipeline"

CONFLICT = """func.func @f(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32> loc("model.py":7:3)
  %old = tensor.extract %t[%i] : tensor<4xf32> loc("model.py":8:3)
  return %new, %old : tensor<4xf32>, f32
}"""


def attempt(tool, text, passes, *flags):
    command = [*tool, f"--pass-pipeline=builtin.module({passes})", *flags]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def run(tool, text, passes, *flags):
    done = attempt(tool, text, passes, *flags)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def assert_same_meaning(folder, before, after):
    paths = [folder / "before.mlir", folder / "after.mlir"]
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(run(NPU_OPT, text, "npu-lower"))
    done = subprocess.run([TENBUF_RUN, "--compare", *paths], text=True, capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]


@pytest.mark.parametrize(
    "passes",
    [
        f"{ONE_SHOT},{DEALLOCATE}",
        f"{ONE_SHOT[:-1]} analysis-heuristic=top-down}},{DEALLOCATE}",
        f"{ONE_SHOT[:-1]} copy-before-write}},func.func({DEALLOCATE})",
        "tenbuf-bufferization-pipeline",
        f"npu-bufferize,{DEALLOCATE}",
    ],
)
def test_random_programs_of_a_foreign_dialect_keep_their_meaning(tmp_path, passes):
    before = "".join(RandomFunction(seed).text for seed in range(int(os.environ.get("FUNCTIONS", "300"))))
    after = run(NPU_OPT, before, passes)
    assert "tensor<" not in re.sub(r".*memref\.global.*", "", after)
    assert_same_meaning(tmp_path, before, after)


def test_a_chain_of_foreign_ops_is_all_in_place():
    output = run(NPU_OPT, chain(600), "npu-bufferize")
    assert "npu.alloc" not in output and "tensor<" not in output


@pytest.mark.parametrize("options", ["", "memory-space=1"])
def test_the_hooks_give_what_they_give_upstream(options):
    text = f"""func.func @f(%t: {WHOLE}, %i: index, %x: f32) -> (f32, f32) {{
      %new = "npu.add"(%t, %t) : ({WHOLE}, {WHOLE}) -> {WHOLE}
      %kept = tensor.extract %new[%i] {{npu.keep}} : {WHOLE}
      %old = tensor.extract %t[%i] : {WHOLE}
      return %kept, %old : f32, f32
    }}"""
    output = run(NPU_OPT, text, f"npu-bufferize{{{options}}}")
    assert output == run(NPU_OPT, text, f"npu-bufferize{{upstream {options}}}")
    assert all(word in output for word in ["npu.alloc", "linalg.copy", "tensor.extract"])


def test_an_allocator_frees_its_own_buffers():
    text = """func.func @f(%i: index) -> f32 {
      %m = "npu.alloc"() : () -> memref<4xf32>
      %x = memref.load %m[%i] : memref<4xf32>
      return %x : f32
    }"""
    output = run(NPU_OPT, text, DEALLOCATE)
    assert '"npu.free"(%0)' in output and "memref.dealloc" not in output


def test_functions_are_bufferized_apart_and_on_several_threads():
    function = """func.func private @fN(%i: index, %x: f32) -> f32 {
      %k = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %t = tensor.insert %x into %k[%i] : tensor<2xf32>
      %y = tensor.extract %t[%i] : tensor<2xf32>
      %z = func.call @g(%y) : (f32) -> f32
      return %z : f32
    }
    """
    text = "func.func private @g(f32) -> f32\n" + "".join(function.replace("N", str(n)) for n in range(200))
    passes = f"func.func(tenbuf-one-shot-bufferize,{DEALLOCATE},tenbuf-plan-memory)"
    output = run(PLUGIN, text, passes)
    assert output == run(PLUGIN, text, passes, "--mlir-disable-threading")
    assert output.count("memref.dealloc") == 200 and output.count("func.func private") == 201


@pytest.mark.parametrize("anchor", ["builtin.module", "gpu.module"])
def test_a_nested_symbol_table_is_a_module(anchor):
    output = run(PLUGIN, f"module {{ {anchor} @inner {{ {CONFLICT} }} }}", f"{anchor}(tenbuf-bufferization-pipeline)")
    assert "module @inner" in output and "tensor<" not in output


def test_a_transform_schedule_can_apply_a_pass():
    text = f"""module @payload {{ {CONFLICT} }}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %m = transform.structured.match attributes {{sym_name = "payload"}} in %root
          : (!transform.any_op) -> !transform.any_op
        %done = transform.apply_registered_pass "tenbuf-one-shot-bufferize"
          with options = {{"bufferize-function-boundaries" = true}} to %m : (!transform.any_op) -> !transform.any_op
        transform.yield
      }}
    }}"""
    output = run(PLUGIN, text, "transform-interpreter")
    assert "memref.copy" in output and "tensor<" not in output


def test_locations_attributes_and_weights_survive():
    numbers = ", ".join(f"{n}.0" for n in range(90))
    text = f"""func.func @f(%i: index) -> (f32, i8) attributes {{a = distinct[0]<>, b = [distinct[1]<>]}} {{
      %w = arith.constant dense<[{numbers}]> : tensor<90xf32>
      %r = arith.constant dense_resource<blob> : tensor<2xi8>
      %x = tensor.extract %w[%i] : tensor<90xf32>
      %y = tensor.extract %r[%i] : tensor<2xi8> loc("layer"("model.py":3:4))
      %z = arith.negf %x fastmath<nnan> {{mine = #gpu.thread<x>}} : f32
      return %z, %y : f32, i8
    }}
    {{-# dialect_resources: {{ builtin: {{ blob: "0x010000000102" }} }} #-}}"""
    output = run(PLUGIN, text, ONE_SHOT, "--mlir-print-debuginfo", "--mlir-print-local-scope")
    assert re.search(r'memref\.load .*xi8> loc\("layer"\("model.py":3:4\)\)', output)
    for part in ["8.900000e+01]>", "dense_resource<blob>", "distinct[1]<>", "fastmath<nnan> {mine = #gpu.thread<x>}"]:
        assert part in output


def test_a_copy_is_explained_at_the_users_op_and_reported(tmp_path):
    report = tmp_path / "report.json"
    passes = f"tenbuf-one-shot-bufferize{{bufferize-function-boundaries explain-copies memory-report={report}}}"
    done = attempt(PLUGIN, CONFLICT, passes)
    assert done.returncode == 0
    assert "model.py:7:3: remark: copy of" in done.stderr and "model.py:8:3: note:" in done.stderr
    assert len(json.loads(report.read_text())["functions"][0]["copies"]) == 1


def test_a_proof_passes_or_says_that_it_cannot_tell():
    run(PLUGIN, CONFLICT, "tenbuf-bufferization-pipeline{prove-strictly}")
    done = attempt(NPU_OPT, chain(6), "tenbuf-bufferization-pipeline{prove-strictly}")
    assert done.returncode == 1 and "cannot tell" in done.stderr


@pytest.mark.parametrize(
    ("text", "passes", "message"),
    [
        ('%t = "x.y"() : () -> tensor<2xf32> loc("m.py":5:6)', ONE_SHOT, "m.py:5:6: error: op was not bufferized"),
        ("", "tenbuf-one-shot-bufferize{analysis-heuristic=best}", "invalid value 'best'"),
        ("", "tenbuf-plan-memory{memory-report=report.txt}", "must end in .json or .html"),
    ],
)
def test_an_error_names_its_cause(text, passes, message):
    done = attempt(PLUGIN, text, passes, "--allow-unregistered-dialect")
    assert done.returncode == 1 and message in done.stderr
