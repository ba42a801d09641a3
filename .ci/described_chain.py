"""Checks that a long chain of described ops is bufferized in place, in under three times its parse-and-print time."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = '[ops."npu.gemm"]\ndestinations = [-1]\n'
TENSOR = "tensor<64x64xf32>"
LIMIT = 3.0


def chain(ops: int) -> str:
    signature = f"({TENSOR}, {TENSOR}) -> {TENSOR}"
    steps = "".join(f'  %t{i + 1} = "npu.gemm"(%w, %t{i}) : {signature}\n' for i in range(ops))
    return f"func.func @f(%w: {TENSOR}, %t0: {TENSOR}) -> {TENSOR} {{\n{steps}  return %t{ops} : {TENSOR}\n}}\n"


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opt", default="target/release/tenbuf-opt")
    parser.add_argument("--ops", type=int, default=400_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, models, output = (Path(folder, name) for name in ("in.mlir", "ops.toml", "out.mlir"))
        source.write_text(chain(args.ops))
        models.write_text(MODELS)
        plain = [args.opt, str(source), f"--op-models={models}", "-o", str(output)]
        whole = [*plain, "--one-shot-bufferize=bufferize-function-boundaries"]
        base, total = map(min, zip(*[(seconds(plain), seconds(whole)) for _ in range(5)]))
        text = output.read_text()
    print(f"{args.ops} ops: parse and print {base:.2f} s, bufferize {total:.2f} s, ratio {total / base:.2f}")
    if text.count('"npu.gemm"(%arg0, %arg1)') != args.ops or "tensor" in text or "memref.alloc" in text:
        sys.exit("the chain is not in place")
    if total >= LIMIT * base:
        sys.exit(f"the ratio is not under {LIMIT}")


if __name__ == "__main__":
    main()
