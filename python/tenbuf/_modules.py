"""Taking a module out of any project's MLIR bindings, and putting one back."""

import io
import re
from collections.abc import Iterator
from typing import Any, Protocol

# The last version that names an op's attributes. Later ones list them in an order that only the op's dialect knows.
_NAMES_ATTRIBUTES = 4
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


def forms(module: Module) -> Iterator[bytes]:
    """The forms that carry all of the module, the cheapest first."""
    file = io.BytesIO()
    module.operation.write_bytecode(file, desired_version=_NAMES_ATTRIBUTES)
    bytecode = file.getvalue()
    del file
    # That version has no room for a property that is no attribute, or is one of an unregistered op.
    if _outline(parse_like(module, bytecode)) == _outline(module):
        yield bytecode
    del bytecode
    yield module.operation.get_asm(binary=True, print_generic_op_form=True, enable_debug_info=True)


def parse_like(module: Module, data: bytes) -> Any:
    """The module that `data` holds, as an object of the same kind and context as `module`."""
    kind: Any = type(module)
    return kind.parse(data, context=module.context)
