"""The buffers and copies of a bufferized module."""

import html
import json
from typing import Any


class Report:
    """The peak, the copies and their causes. A notebook shows it as a page."""

    def __init__(self, as_json: str, page: str, remarks: str) -> None:
        self.data: dict[str, Any] = json.loads(as_json)
        """All of it, as `--memory-report=FILE.json` writes it."""
        self.html = page
        """The page, as `--memory-report=FILE.html` writes it."""
        self.remarks = remarks
        """Why each copy is made, as `--explain-copies` prints it."""

    @property
    def functions(self) -> list[dict[str, Any]]:
        """The entry of each function."""
        functions: list[dict[str, Any]] = self.data["functions"]
        return functions

    @property
    def peak_bytes(self) -> int:
        """The most bytes that any function holds at once, in buffers of known size."""
        peak: int = max((function["peak_bytes"] for function in self.functions), default=0)
        return peak

    @property
    def copies(self) -> list[dict[str, Any]]:
        """The copies of all functions, each with its cause."""
        return [copy for function in self.functions for copy in function["copies"]]

    def __repr__(self) -> str:
        return f"<tenbuf.Report: a peak of {self.peak_bytes} bytes, {len(self.copies)} copies>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script apart from the notebook's.
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
