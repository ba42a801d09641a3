"""The installed package, on text, bytecode and the modules of jaxlib's MLIR bindings."""

import io
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext

import tenbuf

EXAMPLES = Path(__file__).parents[2] / "examples"
UPDATE = """
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %new = "npu.relu"(%t) PROPERTIES : (tensor<4xf32>) -> tensor<4xf32> loc("relu"("model.py":7:3))
  %w = arith.constant dense_resource<w> : tensor<4xf32>
  %sum = "npu.add"(%w, %new) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %sum, %t : tensor<4xf32>, tensor<4xf32>
}
{-# dialect_resources: { builtin: { w: "0x400000000000803F000000400000404000008040" } } #-}
"""
DECLARATION = "func.func private @f(tensor<4xf32>)"


def module_of(text):
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    context = ir.Context()
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def test_the_same_kind_comes_back():
    assert "@f(memref<4xf32>)" in tenbuf.run(DECLARATION, "bufferization-pipeline")
    assert b"@f(memref<4xf32>)" in tenbuf.run(DECLARATION.encode())
    file = io.BytesIO()
    module_of(DECLARATION).operation.write_bytecode(file)
    bytecode = tenbuf.run(file.getvalue())
    assert bytecode.startswith(b"ML\xefR")
    assert "@f(memref<4xf32>)" in str(module_of(bytecode))
    with pytest.raises(TypeError, match="not int"):
        tenbuf.run(1)


@pytest.mark.parametrize("properties", ["", "<{tile = 4 : i64}>"])
@pytest.mark.parametrize("alignment", ["0x04", "0x40"])
def test_a_module_keeps_its_weights_and_foreign_ops(properties, alignment):
    module = module_of(UPDATE.replace("PROPERTIES", properties).replace("0x40", alignment))
    before = str(module)
    buffers = tenbuf.run(module, op_models=EXAMPLES / "ops.toml")
    assert isinstance(buffers, ir.Module) and buffers.context is module.context
    assert buffers.operation.verify()
    text = buffers.operation.get_asm()
    assert "tensor<4xf32>)" not in text and properties in text
    assert "0000803F000000400000404000008040" in text
    assert str(module) == before


def test_an_error_has_the_place_that_the_module_names():
    with pytest.raises(tenbuf.Error, match="op was not bufferized") as caught:
        tenbuf.run(module_of(UPDATE.replace("PROPERTIES", "")))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column) == ("model.py", 7, 3)
    assert "relu" in str(error)
    with pytest.raises(tenbuf.Error, match="no-such-pass"):
        tenbuf.run(DECLARATION, "no-such-pass")


def test_a_report_has_the_peak_and_the_causes():
    report = tenbuf.report(module_of(UPDATE.replace("PROPERTIES", "")), op_models=[EXAMPLES / "ops.toml"])
    assert report.peak_bytes == 32 and len(report.copies) == 2
    assert "model.py:7:3: remark: copy" in report.remarks
    assert report._repr_html_().count("<") == 2


def test_other_threads_run_meanwhile():
    text = "".join(f"func.func private @f{index}(tensor<4xf32>)\n" for index in range(20_000))
    worker = threading.Thread(target=tenbuf.run, args=[text])
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0)
        turns += 1
    assert turns > 100


def test_both_commands_are_installed(tmp_path):
    tools, after = Path(sys.executable).parent, tmp_path / "after.mlirbc"
    before = EXAMPLES / "residual.mlir"
    subprocess.run(
        [tools / "tenbuf-opt", before, "--bufferization-pipeline", "--emit-bytecode", "-o", after], check=True
    )
    subprocess.run([tools / "tenbuf-run", "--compare", before, after], check=True)
    assert subprocess.run([tools / "tenbuf-opt", "--no-such-flag"], check=False).returncode == 1
