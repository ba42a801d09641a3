#!/usr/bin/env python3
"""Time `@forward` of each model after `--bufferization-pipeline`, and after MLIR's own leanest pipeline.

Both outputs are lowered by the same `mlir-opt` passes and run by `mlir-runner -O3`, on the same made-up arguments.
The figure is the least user CPU time of one call, so it leaves out compiling and making the arguments.
`@forward` must take and return tensors of static shape, and its first result must be of `f32`.
"""

import argparse
import math
import re
import subprocess
import sys
from pathlib import Path

UPSTREAM = [
    "--lower-vector-mask",
    "--eliminate-empty-tensors",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map",
    *"--canonicalize --cse --canonicalize --buffer-deallocation-pipeline --optimize-allocation-liveness".split(),
]
LOWERING = """--convert-bufferization-to-memref --convert-linalg-to-loops --scf-forall-to-for --expand-strided-metadata
--lower-affine --convert-scf-to-cf --math-expand-ops=ops=powf,fpowi,rsqrt --convert-math-to-llvm --convert-math-to-libm
--arith-expand --finalize-memref-to-llvm --convert-to-llvm --reconcile-unrealized-casts""".split()

# The first two words of a `struct rusage` are the seconds and microseconds of user time.
CLOCK = """
llvm.func @getrusage(i32, !llvm.ptr) -> i32
func.func private @user_microseconds() -> i64 {
  %self = arith.constant 0 : i32
  %words = arith.constant 32 : i64
  %million = arith.constant 1000000 : i64
  %usage = llvm.alloca %words x i64 : (i64) -> !llvm.ptr
  %status = llvm.call @getrusage(%self, %usage) : (i32, !llvm.ptr) -> i32
  %next = llvm.getelementptr %usage[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %seconds = llvm.load %usage : !llvm.ptr -> i64
  %rest = llvm.load %next : !llvm.ptr -> i64
  %scaled = arith.muli %seconds, %million : i64
  %total = arith.addi %scaled, %rest : i64
  return %total : i64
}
"""


def run(command: list[str | Path], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[:2000]}")
    return done.stdout


def maker(name: str, ty: str) -> str:
    """A function that returns a buffer of small positive floats that vary, or of integer zeros."""
    *shape, element = ty.removeprefix("memref<").removesuffix(">").split("x")
    count = math.prod(map(int, shape))
    strides = [math.prod(map(int, shape[dimension + 1 :])) for dimension in range(len(shape))]
    value = f"%x = arith.constant 0 : {element}"
    if "f" in element:
        value = f"""%period = arith.constant 13 : index
    %phase = arith.remui %i, %period : index
    %whole = arith.index_cast %phase : index to i32
    %float = arith.sitofp %whole : i32 to {element}
    %unit = arith.constant 0.001 : {element}
    %x = math.fma %float, %unit, %unit : {element}"""
    flat = f"memref<{count}x{element}>"
    return f"""func.func private @{name}() -> {ty} attributes {{no_inline}} {{
  %flat = memref.alloc() {{alignment = 64 : i64}} : {flat}
  affine.for %i = 0 to {count} {{
    {value}
    affine.store %x, %flat[%i] : {flat}
  }}
  %shaped = memref.reinterpret_cast %flat to offset: [0], sizes: [{", ".join(shape)}], strides: {strides} : {flat} to {ty}
  return %shaped : {ty}
}}
"""


def with_main(module: str, calls: int) -> str:
    """`module` with a `@main` that prints, for each call, its microseconds and the first element of its result."""
    signature = re.search(r"func\.func @forward\((.*)\) -> (.*) \{", module)
    if not signature:
        sys.exit("the model has no @forward with results")
    inputs, outputs = (re.findall(r"memref<[^>]*>", part) for part in signature.groups())
    makers = {ty: f"make_{index}" for index, ty in enumerate(dict.fromkeys(inputs))}
    arguments = "\n  ".join(f"%a{i} = call @{makers[ty]}() : () -> {ty}" for i, ty in enumerate(inputs))
    names = ", ".join(f"%a{i}" for i in range(len(inputs)))
    origin = ", ".join(["%zero"] * len(re.findall(r"\d+x", outputs[0])))
    frees = "\n    ".join(f"memref.dealloc %r#{i} : {ty}" for i, ty in enumerate(outputs))
    main = f"""func.func @main() {{
  %zero = arith.constant 0 : index
  {arguments}
  affine.for %call = 0 to {calls} {{
    %start = func.call @user_microseconds() : () -> i64
    %r:{len(outputs)} = func.call @forward({names}) : ({", ".join(inputs)}) -> ({", ".join(outputs)})
    %end = func.call @user_microseconds() : () -> i64
    %taken = arith.subi %end, %start : i64
    %first = memref.load %r#0[{origin}] : {outputs[0]}
    vector.print %taken : i64
    vector.print %first : f32
    {frees}
  }}
  return
}}
"""
    end = module.rindex("\n}\n") + 1
    return module[:end] + CLOCK + "".join(maker(name, ty) for ty, name in makers.items()) + main + module[end:]


def measure(module: str, llvm: Path, calls: int) -> tuple[float, float]:
    """The seconds of the fastest call, and the first element of the result."""
    lowered = run([llvm / "bin/mlir-opt", *LOWERING], with_main(module, calls))
    runner: list[str | Path] = [llvm / "bin/mlir-runner", "-O3", "-e", "main", "--entry-point-result=void"]
    printed = run([*runner, f"--shared-libs={llvm}/lib/libmlir_c_runner_utils.so"], lowered).split()
    return min(map(int, printed[::2])) / 1e6, float(printed[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--opt", type=Path, default=Path("target/release/tenbuf-opt"))
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-22"))
    parser.add_argument("--calls", type=int, default=3, help="how often to call each")
    args = parser.parse_args()
    for model in args.models:
        text = model.read_text()
        ours, our_value = measure(run([args.opt, "--bufferization-pipeline"], text), args.llvm, args.calls)
        theirs, their_value = measure(run([args.llvm / "bin/mlir-opt", *UPSTREAM], text), args.llvm, args.calls)
        if not math.isclose(our_value, their_value, rel_tol=1e-4):
            sys.exit(f"{model.name}: the results differ, {our_value} and {their_value}")
        print(f"{model.name}: {ours:.2f} s, and {theirs:.2f} s after mlir-opt: {ours / theirs:.2f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
