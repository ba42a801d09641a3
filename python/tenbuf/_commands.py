"""The commands tenbuf-opt and tenbuf-run."""

import signal
import sys
from collections.abc import Callable, Sequence

from . import _native


def _run_command(main: Callable[[Sequence[str]], int]) -> int:
    # Python would see an interrupt only once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return main(sys.argv)


def opt() -> int:
    return _run_command(_native.opt_main)


def run() -> int:
    return _run_command(_native.run_main)
