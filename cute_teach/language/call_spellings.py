"""The calls that C++ spells in a way of their own. Table rows name these."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ..tensors.element_types import ElementType, require_type
from .cpp_arguments import typed_pointer

if TYPE_CHECKING:
    from .cpp_expressions import Expressions


def make_tensor(cpp: Expressions, node: ast.Call) -> str:
    if node.args and isinstance(dtype := cpp.value(node.args[0]), ElementType):
        return f"cute::make_tensor<{dtype.cpp}>({cpp.listed(node.args[1:])})"
    return f"cute::make_tensor({cpp.listed(node.args)})"


def in_bounds(cpp: Expressions, node: ast.Call) -> str:
    cpp.uses_in_bounds = True  # it is our own, so the file must define it
    return f"in_bounds({cpp.listed(node.args)})"


def fill(cpp: Expressions, node: ast.Call) -> str:
    tensor, value = node.args
    return f"cute::fill({cpp.text(tensor)}, {cpp.as_element(value, cpp.value(tensor))})"


def shared_memory(cpp: Expressions, node: ast.Call) -> str:
    cpp.known(node)
    start = f"shared_bytes + {cpp.checked.shared_offsets[node]}".removesuffix(" + 0")
    return typed_pointer("cute::make_smem_ptr", require_type(cpp.known(node.args[0])), start)
