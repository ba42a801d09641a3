#!/usr/bin/env python3
"""Check tenbuf-opt's output for `.mlir` cases with tenbuf-run. Exits 1 if any case fails.

A case with `// EXPECT:` lines must print them before and after its `// FLAGS:` are applied.
Any other is compared with its output by `tenbuf-run --compare`, which must not find a difference.
"""

import argparse
import math
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEFAULT_FLAGS = "--one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline"
FREEING_FLAGS = ("--buffer-deallocation-pipeline", "--bufferization-pipeline", "--ownership-based-buffer-deallocation")


def call(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def header(text: str, key: str) -> list[str]:
    return [value.strip() for value in re.findall(rf"^// {key}:(.*)$", text, re.M)]


def same_line(left: str, right: str) -> bool:
    try:
        return left == right or ("." in left + right and math.isclose(float(left), float(right), rel_tol=1e-4))
    except ValueError:
        return False


def check(path: Path, args: argparse.Namespace) -> tuple[str, str]:
    """The word for a case, and the details."""
    text = path.read_text()
    flags = shlex.split(args.flags or (header(text, "FLAGS") or [DEFAULT_FLAGS])[0])
    expected = header(text, "EXPECT")
    output = call([args.opt, *flags], text)
    if output.returncode:
        return "FAIL" if expected and not header(text, "ERROR") else "refused", output.stderr
    run = [args.run, "--allow-unregistered-dialect", "--max-call-depth=500", f"--max-steps={args.max_steps}"]
    after = run if any(flag.startswith(FREEING_FLAGS) for flag in flags) else [*run, "--allow-leaks"]
    if not expected or args.compare:
        done = call([*after, "--compare", str(path), "-"], output.stdout)
        return {0: "agree", 2: "unknown"}.get(done.returncode, "FAIL"), done.stdout + done.stderr
    for side, done in (("before", call([*run, "--allow-leaks"], text)), ("after", call(after, output.stdout))):
        printed = done.stdout.splitlines()
        if done.returncode or len(printed) != len(expected) or not all(map(same_line, printed, expected)):
            return "FAIL", f"{side}: printed {printed[:8]}, expected {expected[:8]}\n{done.stderr}"
    return "right", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="case files, or folders of them")
    parser.add_argument("--opt", default="target/release/tenbuf-opt", help="the bufferizer under test")
    parser.add_argument("--run", default="target/release/tenbuf-run", help="the interpreter")
    parser.add_argument("--flags", help="use these flags in place of each case's own")
    parser.add_argument("--compare", action="store_true", help="compare even the cases that have EXPECT lines")
    parser.add_argument("--max-steps", type=int, default=500_000_000, help="where each run stops")
    parser.add_argument("--min-decided", type=float, default=1, help="the share that must be right or agree")
    parser.add_argument("--skip", action="append", default=[], metavar="STEM", help="leave out the case of this name")
    parser.add_argument("--verbose", "-v", action="store_true", help="also say why a case is refused or unknown")
    args = parser.parse_args()
    files = sorted(file for path in args.paths for file in (path.rglob("*.mlir") if path.is_dir() else [path]))
    files = [file for file in files if file.stem not in args.skip]
    words: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        for file, (word, details) in zip(files, pool.map(lambda file: check(file, args), files)):
            words[word] += 1
            if word == "FAIL" or (args.verbose and word in ("refused", "unknown")):
                print(f"{word} {file}\n{details}", flush=True)
    print(f"{len(files)} cases: " + ", ".join(f"{count} {word}" for word, count in words.most_common()))
    return int(not files or words["FAIL"] > 0 or words["right"] + words["agree"] < args.min_decided * len(files))


if __name__ == "__main__":
    sys.exit(main())
