"""MLIR's One-Shot Bufferize and buffer deallocation, in near-linear time.

A module is text, bytecode, or an `mlir.ir.Module` of any project's bindings. The GIL is released while passes run.
"""

import functools
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, overload

from . import _modules, _native
from ._errors import Diagnostic, Error, PassWarning
from ._modules import Module
from ._report import Report

__all__ = ["Diagnostic", "Error", "Module", "PassWarning", "Report", "report", "run"]
__version__: str = _native.VERSION

_DEFAULT = "bufferization-pipeline"
_MAGIC = b"ML\xefR"

_M = TypeVar("_M", bound=Module)
_Path = str | os.PathLike[str]
_Paths = _Path | Sequence[_Path]


@dataclass(frozen=True)
class _Options:
    pipeline: str
    allow_unregistered: bool
    name: str = "<input>"
    emit_bytecode: bool = False
    generic: bool = False
    locations: bool = False
    report: bool = False


@functools.cache
def _read_models(files: tuple[tuple[str, str], ...]) -> _native.Models:
    """Descriptions are never freed, so the same texts are read only once."""
    return _native.Models(files)


def _models(paths: _Paths) -> _native.Models:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return _read_models(tuple((os.fspath(path), Path(path).read_text(encoding="utf-8")) for path in listed))


def _forms(module: str | bytes | Module) -> Iterable[bytes]:
    if isinstance(module, str):
        return [module.encode()]
    if isinstance(module, bytes):
        return [module]
    if hasattr(module, "operation"):
        return _modules.forms(module)
    raise TypeError(f"expected str, bytes or an mlir.ir.Module, not {type(module).__name__}")


def _for_bindings(options: _Options) -> _Options:
    # A module's own bindings have checked its ops already.
    return replace(options, allow_unregistered=True, name="<module>", generic=True, locations=True)


def _run(module: str | bytes | Module, options: _Options, op_models: _Paths) -> _native.Done:
    if not isinstance(module, str | bytes):
        options = _for_bindings(options)
    for form in _forms(module):
        # What has come in a form goes back in it, since that form carries all its ops.
        emit_bytecode = form.startswith(_MAGIC)
        done = _native.run(form, replace(options, emit_bytecode=emit_bytecode), _models(op_models))
        if done.was_read:
            break
    for diagnostic in (Diagnostic(**fields) for fields in done.messages):
        if diagnostic.severity == "error":
            raise Error(diagnostic)
        if diagnostic.severity == "warning":
            warnings.warn(diagnostic.rendered, PassWarning, stacklevel=3)
    return done


@overload
def run(module: str, pipeline: str = ..., *, op_models: _Paths = ..., allow_unregistered: bool = ...) -> str: ...
@overload
def run(module: bytes, pipeline: str = ..., *, op_models: _Paths = ..., allow_unregistered: bool = ...) -> bytes: ...
@overload
def run(module: _M, pipeline: str = ..., *, op_models: _Paths = ..., allow_unregistered: bool = ...) -> _M: ...
def run(
    module: str | bytes | Module, pipeline: str = _DEFAULT, *, op_models: _Paths = (), allow_unregistered: bool = False
) -> Any:
    """Runs `pipeline`, which is written as for `--pass-pipeline`, and returns a new module of the same kind.

    `op_models` are the paths of op-model files. `allow_unregistered` accepts ops of unknown dialects in generic form.
    It raises `Error` if the module, the pipeline or such a file has a fault.
    """
    output = _run(module, _Options(pipeline, allow_unregistered), op_models).output
    assert output is not None
    if isinstance(module, str):
        return output.decode()
    if isinstance(module, bytes):
        return output
    result = _modules.parse_like(module, output)
    if result is None:
        text = _run(_modules.text_of(module), _for_bindings(_Options(pipeline, allow_unregistered)), op_models).output
        assert text is not None
        result = _modules.parse_like(module, text)
    return result


def report(
    module: str | bytes | Module, pipeline: str = _DEFAULT, *, op_models: _Paths = (), allow_unregistered: bool = False
) -> Report:
    """Describes the buffers and copies that `run` would give, with the cause of each copy."""
    found = _run(module, _Options(pipeline, allow_unregistered, report=True), op_models).report
    assert found is not None
    return Report(*found)
