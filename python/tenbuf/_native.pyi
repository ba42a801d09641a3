from collections.abc import Sequence
from typing import Any

VERSION: str

class Models:
    def __init__(self, files: Sequence[tuple[str, str]]) -> None: ...

class Done:
    was_read: bool
    output: bytes | None
    messages: list[dict[str, Any]]
    report: tuple[str, str, str] | None

def run(input: bytes, options: object, models: Models) -> Done: ...
def opt_main(args: Sequence[str]) -> int: ...
def run_main(args: Sequence[str]) -> int: ...
