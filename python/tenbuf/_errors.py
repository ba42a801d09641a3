"""Errors and warnings, with their places."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a remark."""

    severity: str
    message: str
    file: str | None
    line: int | None
    column: int | None
    origin: str | None
    """What the op's `loc(..)` says, such as the layer and the line of Python that it comes from."""
    rendered: str
    """All of it as tenbuf-opt would print it, with notes and advice."""


class Error(Exception):
    """A fault in the module, the pipeline or an op-model file."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.message = diagnostic.message
        self.file = diagnostic.file
        self.line = diagnostic.line
        self.column = diagnostic.column
        self.origin = diagnostic.origin

    def __str__(self) -> str:
        origin = f"\nnote: it comes from {self.origin}" if self.origin else ""
        return self.diagnostic.rendered + origin


class PassWarning(UserWarning):
    """A warning of a pass."""
