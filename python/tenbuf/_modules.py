"""Taking a module out of any project's MLIR bindings, and putting one back."""

import io
import re
from collections.abc import Iterator
from typing import Any, Protocol

# The last version that names an op's attributes. Later ones list them in an order that only the op's dialect knows.
_NAMES_ATTRIBUTES = 4
# A verifier may look at the elements of a constant up to this size.
_SMALL_CONSTANT = 1024
_RESOURCE = re.compile(r"dense_resource<[^>]*>")


class Module(Protocol):
    """An `mlir.ir.Module`, or a module as an `Operation`, of any project's bindings."""

    @property
    def operation(self) -> Any: ...

    @property
    def context(self) -> Any: ...


def _outline(module: Module) -> str:
    """The module without its weights, or the names of those, which a second parse changes."""
    text: str = module.operation.get_asm(print_generic_op_form=True, large_elements_limit=0, use_local_scope=True)
    return _RESOURCE.sub("", text.partition("{-#")[0])


def _bytecode_of(module: Module) -> bytes:
    file = io.BytesIO()
    module.operation.write_bytecode(file, desired_version=_NAMES_ATTRIBUTES)
    return file.getvalue()


def _is_all_in(bytecode: bytes, module: Module) -> bool:
    """That version has no room for a property that is no attribute, or is one of an unregistered op."""
    again = parse_like(module, bytecode)
    if again is None:
        # The same ops without their resources need no alignment.
        text: str = module.operation.get_asm(print_generic_op_form=True, large_elements_limit=_SMALL_CONSTANT)
        bare: Any = parse_like(module, _RESOURCE.sub("dense_resource<__elided__>", text.partition("{-#")[0]).encode())
        again = parse_like(bare, _bytecode_of(bare))
    return again is not None and _outline(again) == _outline(module)


def forms(module: Module) -> Iterator[bytes]:
    """The forms that carry all of the module, the cheapest first."""
    bytecode = _bytecode_of(module)
    if _is_all_in(bytecode, module):
        yield bytecode
    del bytecode
    yield text_of(module)


def text_of(module: Module) -> bytes:
    """The form that carries any module."""
    text: bytes = module.operation.get_asm(binary=True, print_generic_op_form=True, enable_debug_info=True)
    return text


def parse_like(module: Module, data: bytes) -> Any | None:
    """The module that `data` holds, as an object of the same kind and context as `module`.

    It is None for bytecode whose weights need a greater alignment than `data` happens to have.
    """
    kind: Any = type(module)
    try:
        return kind.parse(data, context=module.context)
    # Each project's bindings have an error class of their own.
    except Exception as error:
        if "is not aligned" in str(error):
            return None
        raise
