#!/usr/bin/env python3
"""Uses the page of `--memory-report` in headless Chromium: on a large model, and on names that look like markup."""

import argparse
import html
import lzma
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ONE_SHOT = ["--one-shot-bufferize=bufferize-function-boundaries", "--buffer-deallocation-pipeline"]
MAX_SECONDS = 15

MARKUP = """
func.func @"</script><img src=x>"(%t: tensor<?xf32>, %x: f32, %i: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %u = tensor.insert %x into %t[%i] : tensor<?xf32> loc("<img src=y>.py":1:2)
  return %u, %t : tensor<?xf32>, tensor<?xf32>
}
"""

# Runs after the page's own script, and leaves its verdict in the title.
USER = """<script>
try {
  const check = (holds, what) => { if (!holds) throw new Error(what); };
  const all = (selector) => [...document.querySelectorAll(selector)];
  const detail = () => document.getElementById("detail").textContent;
  const click = (id, x, y) => {
    const canvas = document.getElementById(id), box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent("click", { clientX: box.left + box.width * x, clientY: box.top + box.height * y }));
  };
  for (const canvas of all("canvas")) {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    check(pixels.filter((value, index) => index % 4 === 3 && value).length > 500, `#${canvas.id} is blank`);
  }
  all("#alive tbody tr")[0].click();
  check(detail().startsWith("Buffer"), "a buffer's row shows no buffer");
  if (all("#copies tbody tr").length) {
    all("#copies th button")[2].click();
    all("#copies th button")[2].click();
    const lines = all("#copies tbody tr").map((row) => Number(row.cells[2].textContent));
    check(lines.every((line, index) => !index || lines[index - 1] <= line), "the copies do not sort by line");
    all("#copies tbody tr")[0].click();
    check(detail().includes("Because") && all("#detail pre").length, "a copy's row shows no cause or no source");
  }
  const before = detail();
  const changes = (x) => [0.3, 0.5, 0.7, 0.85].some((y) => (click("map", x, y), detail() !== before));
  check(all("#copies tbody tr").length === 0 || [0.3, 0.5, 0.7, 0.9].some(changes), "the map selects nothing");
  click("live", 0.1, 0.5);
  check(document.getElementById("moment").textContent.startsWith("Alive at"), "the chart lists nothing");
  check(all("img").length === 0, "a name became markup");
  document.title = `passed: ${document.getElementById("function").value}`;
} catch (error) {
  document.title = `failed: ${error.message}`;
}
</script>"""


def use(opt: str, text: str, flags: list[str], name: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        page, blank = Path(folder, "report.html"), Path(folder, "blank.html")
        command = [opt, *flags, f"--memory-report={page}"]
        subprocess.run(command, input=text, text=True, stdout=subprocess.DEVNULL, check=True)
        page.write_text(page.read_text() + USER)
        blank.write_text("")

        def load(path: Path) -> tuple[str, float]:
            browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
            browser += [f"--user-data-dir={folder}/profile", "--window-size=1280,800", "--dump-dom", path.as_uri()]
            started = time.monotonic()
            dom = subprocess.run(browser, capture_output=True, text=True, check=True, timeout=120).stdout
            return dom, time.monotonic() - started

        start_up = load(blank)[1]
        dom, seconds = load(page)
    verdict = html.unescape(re.search(r"<title>(.*?)</title>", dom)[1])
    print(f"{' '.join(flags)}: {verdict}, in {seconds:.1f} s (an empty page: {start_up:.1f} s)")
    return verdict == f"passed: {name}" and seconds - start_up < MAX_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an .mlir.xz file with a @forward")
    parser.add_argument("--opt", default="target/release/tenbuf-opt")
    args = parser.parse_args()
    model = lzma.decompress(args.model.read_bytes()).decode()
    runs = [
        (MARKUP, ONE_SHOT, "@</script><img src=x>"),
        (model, ONE_SHOT, "@forward"),
        (model, ["--bufferization-pipeline"], "@forward"),
    ]
    return int(not all([use(args.opt, *run) for run in runs]))


if __name__ == "__main__":
    sys.exit(main())
