#!/usr/bin/env python3
"""Checks `--explain-copies` and `--memory-report` against the output itself.

Each file is bufferized with its own flags and with `--bufferization-pipeline`. The remarks must account for each copy
in the output. The peak must be within 2% of what `tenbuf-run --stats` measures, or for a model that cannot be run,
`footprint.py`. It may be unknown only if the output has a buffer of dynamic size or an `scf.while`.
"""

import argparse
import json
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peer
from footprint import footprint
from judge import Case, Failed, require

COPY = re.compile(r"\b(?:memref\.copy|linalg\.copy|bufferization\.clone)\b")
DYNAMIC = re.compile(r"(?:memref\.alloca?\(%|bufferization\.clone.*memref<[\dx]*\?|scf\.while)")


def freeing_by_name(output: str) -> str:
    """`footprint.py` sees a free only if it names the allocation, and not a cast of it."""
    sources: dict[str, str] = {}
    for cast, source, ty in re.findall(r"(%\w+) = memref\.reinterpret_cast (%\w+) .* : (memref<.*>) to memref<", output):
        sources[cast] = sources.get(source, f"{source} : {ty}")
    return re.sub(r"(?<=memref\.dealloc )(%\w+) : .*", lambda free: sources.get(free[1], free[0]), output)


def measure(case: Case, output: str, runner: str) -> tuple[str, int] | None:
    """A function and its peak, if a tool can tell."""
    if case.runnable:
        ran = peer.call([runner, "--stats", "--allow-leaks"], output)
        require(ran.status == 0, f"tenbuf-run: {ran.complaint}")
        return "main", int(re.search(r"peak bytes\D*(\d+)", ran.err)[1])
    if "func.func @forward(" in output and "scf." not in output and not DYNAMIC.search(output):
        return "forward", footprint(freeing_by_name(output))[0]
    return None


def check(case: Case, flags: str, args: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        ours = peer.call([args.opt, *shlex.split(flags), "--explain-copies", f"--memory-report={path}"], case.text)
        require(ours.status == 0, ours.complaint)
        functions = {function["name"]: function for function in json.loads(path.read_text())["functions"]}
    made = len(COPY.findall(ours.out))
    remarked = sum(int(count or 1) for count in re.findall(r"^\S+ remark: (?:(\d+) copies|copy) ", ours.err, re.M))
    listed = sum(len(function["copies"]) for function in functions.values())
    require(made == remarked == listed, f"{made} copies, {remarked} in remarks, {listed} in the report")
    if any(function["peak_bytes"] is None for function in functions.values()):
        require(DYNAMIC.search(ours.out) is not None, "the peak is unknown, but every size is static")
    measured = measure(case, ours.out, args.run)
    if measured is None:
        return f"{made} copies, peak not measured"
    name, peak = measured
    reported = functions[name]["peak_bytes"]
    if reported is None:
        require(functions[name]["known_peak_bytes"] <= peak * 1.02, f"the known part exceeds the peak of {peak}")
        return f"{made} copies, peak unknown"
    require(abs(reported - peak) <= 0.02 * peak, f"peak {reported} reported, {peak} measured")
    return f"{made} copies, peak {reported} reported, {peak} measured"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--opt", default="target/release/tenbuf-opt")
    parser.add_argument("--run", default="target/release/tenbuf-run")
    args = parser.parse_args()
    cases = [Case.load(path) for folder in args.folders for path in sorted(folder.glob("*.mlir*"))]
    runs = [(case, flags) for case in cases for flags in (case.flags, "--bufferization-pipeline")]

    def passes(run: tuple[Case, str]) -> bool:
        case, flags = run
        title = f"{case.path.name} ({'own flags' if flags == case.flags else 'pipeline'})"
        try:
            print(f"ok   {title}: {check(case, flags, args)}", flush=True)
        except Failed as failure:
            print(f"FAIL {title}: {failure}", flush=True)
            return False
        return True

    with ThreadPoolExecutor(2) as pool:
        passed = sum(pool.map(passes, runs))
    print(f"{passed} of {len(runs)} runs pass")
    return int(passed < len(runs) or not runs)


if __name__ == "__main__":
    sys.exit(main())
