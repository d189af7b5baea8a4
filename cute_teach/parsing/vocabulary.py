"""The names that pasted code may use, and what each means in the model. No others can be reached.

A type stands for the value that it constructs, so `_4`, `Int<4>` and `Int<4>{}` are all 4.
"""

import difflib
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from .. import algebra, tensors
from ..algebra import CuteError, Layout, dyn, to_text
from ..algebra.basis import Basis
from ..algebra.integers import Dyn, maximum, minimum
from ..algebra.layout import Mapping
from ..algebra.modes import plain_layout
from ..algebra.swizzle import mixed_bits
from ..algebra.tuples import leaves, product
from ..tensors.element_types import ElementType
from . import paste_limits as limits
from .meanings import Function, RawPointer, Unknown
from .operators import integer

_MODEL = {name: getattr(room, name) for room in (algebra, tensors) for name in room.__all__}
_TYPE_NAMES = {
    **{"float": "float32_t", "double": "float64_t", "bool": "bool_t", "char": "int8_t"},
    **{"half": "half_t", "__half": "half_t", "float16_t": "half_t", "Float16": "half_t"},
    **{"nv_bfloat16": "bfloat16_t", "__nv_bfloat16": "bfloat16_t", "BFloat16": "bfloat16_t"},
    **{"Float32": "float32_t", "Float64": "float64_t", "Int32": "int32_t", "Int8": "int8_t"},
    **{"uint1b_t": "uint1_t", "uint2b_t": "uint2_t", "uint4b_t": "uint4_t", "int4b_t": "int4_t"},
    **{"size_t": "uint64_t", "uint": "uint32_t", "ptrdiff_t": "int64_t"},
    **{"uint4": "uint128_t", "float4": "uint128_t", "int4": "uint128_t", "float2": "uint64_t"},
    # Only an element's width matters to a layout, so these get a stand-in.
    **{"float_e4m3_t": "uint8_t", "float_e5m2_t": "uint8_t", "tfloat32_t": "float32_t"},
    **{"GenColMajor": "LayoutLeft", "GenRowMajor": "LayoutRight"},
}
_OPERATIONS = """
    append blocked_product ceil_div coalesce complement composition cosize crd2idx depth downcast
    dyn elem_less filter_zeros flat_divide flat_product flatten get group group_modes idx2crd
    left_inverse local_partition local_tile logical_divide logical_product make_fragment_like
    make_identity_layout make_identity_tensor make_layout make_layout_like make_ordered_layout
    make_tensor_like make_tiled_copy make_tiled_copy_D make_tiled_copy_S make_tiled_copy_impl
    max_common_vector prepend product_each
    raked_product rank recast right_inverse shape size stride take tile_to_shape tiled_divide
    tiled_product upcast zipped_divide zipped_product
""".split()  # noqa: SIM905
METHODS = """
    compose with_shape get_slice get_thread_slice partition_S partition_D retile_S retile_D
    get_layoutS_TV get_layoutD_TV
""".split()  # noqa: SIM905


def element_type(name: str) -> ElementType | None:
    words = name.split()
    if words[-1] in ("int", "unsigned", "signed", "long", "short") or len(words) > 1:
        bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
        name = f"{'u' * ('unsigned' in words)}int{bits}_t"
    found = _MODEL.get(_TYPE_NAMES.get(name, name))
    return found if isinstance(found, ElementType) else None


def is_integer_type(value: Any) -> bool:
    return isinstance(value, ElementType) and bool(re.match(r"u?int\d|bool", value.name))


def converted(value: Any, dtype: ElementType) -> Any:
    """`int(value)`: a run-time integer, even if `value` was static."""
    number = integer(value, f"A value of type {dtype.cpp}")
    if dtype.name == "bool_t":
        return dyn(int(number != 0))
    lowest = 0 if dtype.name.startswith("u") else -(1 << dtype.bits - 1)
    if not lowest <= number < lowest + (1 << dtype.bits):
        raise CuteError(f"{number} doesn't fit the type {dtype.cpp}.", fix="Use a wider type.")
    return dyn(number)


def _static(value: Any) -> int:
    return integer(value, "This template argument")


def _int(value: Any) -> int:
    return int(converted(value, tensors.int32_t))


def _tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


def _layout_type(shape: Any, stride: Any = algebra.LayoutLeft) -> Layout:
    if any(isinstance(leaf, ElementType) for leaf in leaves((shape, stride))):
        raise run_time_type()
    return Layout(shape, stride)


def _mixed_bits(static_bits: Any, run_time_bits: Any) -> Function:
    fixed, mask = _static(static_bits), _static(run_time_bits)
    return Function("MixedBits", lambda bits: mixed_bits(fixed | _static(bits) & mask, mask, fixed))


def run_time_type() -> Unknown:
    return Unknown(
        "This type has a run-time integer, and a type doesn't hold its value.",
        fix="Paste what print() shows, or write make_layout(...) with the numbers.",
    )


def _bits(dtype: Any) -> int:
    if not isinstance(dtype, ElementType):
        raise Unknown(f"The size of {to_text(dtype)[:60]} is not known here.")
    return dtype.bits


def _word(bits: Any) -> ElementType:
    if dtype := element_type(f"uint{_static(bits)}_t"):
        return dtype
    raise CuteError(f"There is no unsigned type of {_static(bits)} bits.")


def _pointer(space: str) -> Callable[..., Any]:
    def make(*arguments: Any) -> Any:
        dtype = arguments[-1] if arguments else None
        dtype = getattr(dtype, "dtype", dtype)
        if not isinstance(dtype, ElementType):
            raise Unknown(
                "The text doesn't say what this pointer points to.",
                fix=f"Name the element type, as in make_{space}_ptr<float>(pointer).",
            )
        return _MODEL[f"make_{space}_ptr"](dtype)

    return make


def _tensor(*arguments: Any) -> Any:
    if arguments and isinstance(arguments[-1], ElementType):  # make_tensor<T>(layout)
        arguments = (arguments[-1], *arguments[:-1])
    if arguments and isinstance(arguments[0], RawPointer):
        arguments = (_pointer("gmem")(arguments[0]), *arguments[1:])
    return tensors.make_tensor(*arguments)


def _cast(value: Any, target: Any) -> Any:
    if is_integer_type(target):
        return converted(value, target)
    if isinstance(target, RawPointer):
        return target
    raise Unknown("parse follows casts only to integers and pointers.")


def _mode_layout(x: Any, *path: int) -> Any:
    return algebra.get(getattr(x, "layout", x), *path)


def _padded(add: Callable[..., Any]) -> Callable[..., Any]:
    """`append<R>(x, mode)` adds modes until there are R."""

    def run(x: Any, mode: Any, rank: Any) -> Any:
        for _ in range(min(_static(rank), limits.MAX_PARTS) - algebra.rank(x)):
            x = add(x, mode)
        return x

    return lambda x, *rest: run(x, *rest) if len(rest) == 2 else run(x, Layout(1, 0), *rest)


def _select(x: Any, *modes: Any) -> Any:
    return algebra.select(x, tuple(leaves(modes)))


def _composed(swizzle: Any, offset: Any, inner: Any) -> Any:
    if isinstance(offset, Function):
        raise run_time_type()
    return algebra.ComposedLayout(swizzle, offset, inner)


_TEMPLATES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Shape", "Stride", "Step", "Coord", "Tile", "tuple"), _tuple),
    **dict.fromkeys(("C", "bool_constant"), _static),
    **dict.fromkeys(("constant", "integral_constant"), lambda _, value: _static(value)),
    "Int": _int,
    "Layout": _layout_type,
    "ComposedLayout": _composed,
    "MixedBits": _mixed_bits,
    "Swizzle": lambda *fields: algebra.Swizzle(*map(_static, fields)),
    "E": lambda *path: algebra.E(*map(_static, path)),
    "ScaledBasis": lambda scale, *path: _scaled_basis(scale, tuple(map(_static, path))),
    "Copy_Traits": lambda op: op,
    "Copy_Atom": lambda op, dtype: tensors.Copy_Atom(op, dtype),
    "TiledCopy": lambda atom, layout_tv, tiler: tensors.make_tiled_copy_impl(
        atom, layout_tv, tiler
    ),
    "AutoVectorizingCopyWithAssumedAlignment": lambda bits=128: (
        tensors.AutoVectorizingCopyWithAssumedAlignment(_static(bits))
    ),
    "Tensor": lambda pointer, layout: _tensor(pointer, layout),
    "ViewEngine": lambda pointer: pointer,
    "subbyte_iterator": RawPointer,
    "gmem_ptr": _pointer("gmem"),
    "smem_ptr": _pointer("smem"),
    **dict.fromkeys(("Array", "AlignedArray"), lambda t, n, *_: _word(_bits(t) * _static(n))),
    "uint_bit_t": _word,
    "uint_byte_t": lambda count: _word(8 * _static(count)),
    "integer_subbyte": lambda bits, signed: element_type(
        f"{'u' * (not signed)}int{_static(bits)}_t"
    ),
    "sizeof_bits": _bits,
    "sizeof_bits_v": lambda dtype: dyn(_bits(dtype)),
    "cosize_v": lambda x: dyn(algebra.cosize(x)),
    "rank_v": lambda x: dyn(algebra.rank(x)),
    "is_same_v": lambda a, b: dyn(int(to_text(a) == to_text(b))),
    "conditional_t": lambda condition, a, b: a if _static(condition) else b,
    "remove_cvref_t": lambda x: x,
}


def _scaled_basis(scale: Any, path: tuple[int, ...]) -> Any:
    if isinstance(scale, ElementType):
        raise run_time_type()
    if isinstance(scale, Basis):
        return algebra.E(*path, *scale.path) * scale.scale
    return algebra.E(*path) * _static(scale)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _MODEL[name] for name in _OPERATIONS},
    **{f"make_{kind}": _tuple for kind in ("shape", "stride", "step", "coord", "tile", "tuple")},
    **dict.fromkeys(("static_cast", "reinterpret_cast"), _cast),
    **dict.fromkeys(("ComposedLayout", "make_composed_layout"), _composed),
    **dict.fromkeys(("Swizzle", "make_swizzle"), algebra.Swizzle),
    "Layout": Layout,
    "E": algebra.E,
    "Copy_Atom": tensors.Copy_Atom,
    "make_tiled_copy_tv": tensors.make_tiled_copy,
    "make_gmem_ptr": _pointer("gmem"),
    "make_smem_ptr": _pointer("smem"),
    "make_tensor": _tensor,
    "select": _select,
    "layout": _mode_layout,
    "filter": lambda x: algebra.coalesce(algebra.filter_zeros(x)),
    "get_nonswizzle_portion": plain_layout,
    "product": lambda x: product(algebra.shape(x)),
    "sizeof": lambda dtype: dyn(max(1, _bits(dtype) // 8)),
    "min": lambda *values: reduce(minimum, _integers(values)),
    "max": lambda *values: reduce(maximum, _integers(values)),
}
_WITH_TEMPLATE = {"append": _padded(algebra.append), "prepend": _padded(algebra.prepend)}
_CONSTANTS = {
    **dict.fromkeys(("_", "None", "Underscore", "X")),
    **dict.fromkeys(("void", "nullptr", "NULL"), RawPointer(None)),
    **{"true": dyn(1), "false": dyn(0), "true_type": 1, "false_type": 0, "warpSize": dyn(32)},
}


def _integers(values: tuple[Any, ...]) -> list[Any]:
    return [value for value in leaves(values) if integer(value, "Each argument") is not None]


def look_up(name: str, template: tuple[Any, ...] | None) -> Any:
    """What `name`, or `name<template>`, means."""
    known: Any = _MODEL.get(_TYPE_NAMES.get(name, name))
    is_op = name.startswith(("SM", "Universal", "AutoVectorizing", "DefaultCopy")) and known
    if template is not None and name in _TEMPLATES:
        return _TEMPLATES[name](*template)
    if template is not None and is_op:
        return known(*template[:1])  # the second is the destination's type, the same by default
    if template is not None and name in _FUNCTIONS:
        fixed = tuple(int(x) if isinstance(x, Dyn) else x for x in template)
        return Function(name, _WITH_TEMPLATE.get(name, _FUNCTIONS[name]), fixed)
    if template is None:
        if static := re.fullmatch(r"_(m?)(\d+)", name):
            return limits.integer(static[2]) * (-1 if static[1] else 1)
        if name in _FUNCTIONS or (is_op and callable(known)):
            return Function(name, _FUNCTIONS.get(name, known))
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if is_op or known in (algebra.LayoutLeft, algebra.LayoutRight):
            return known
        if dtype := element_type(name):
            return dtype
    raise _unknown(name)


def member(owner: Any, name: str) -> Function:
    """`owner.name`, for the few names that are known to be harmless."""
    if name in METHODS and hasattr(owner, name):
        return Function(name, getattr(owner, name))
    if name in ("shape", "stride", "size", "rank", "layout", "get") and isinstance(owner, Mapping):
        return Function(name, lambda *path: _FUNCTIONS[name](owner, *path))
    attribute = {"layout_a": "swizzle", "layout_b": "inner", "data": "pointer"}.get(name, name)
    if attribute in ("swizzle", "inner", "offset", "pointer") and hasattr(owner, attribute):
        return Function(name, lambda: getattr(owner, attribute))
    raise Unknown(f"parse knows no member {name} of {to_text(owner)[:60]}.")


def nested(owner: Any, name: str) -> Any:
    """`Owner::name`"""
    if name == "value" and type(owner) is int:
        return dyn(owner)
    attribute = {"Tiler_MN": "tiler", "TiledLayout_TV": "layout_tv"}.get(name, "")
    if hasattr(owner, attribute):
        return getattr(owner, attribute)
    raise Unknown(f"parse knows no member {name} of {to_text(owner)[:60]}.")


def _unknown(name: str) -> Unknown:
    if name in ("threadIdx", "blockIdx", "blockDim", "gridDim"):
        return Unknown(f"{name} has a value only as a kernel runs.", fix="Write a number there.")
    if re.search("mma|tma", name, re.I):
        return Unknown(f"{name} is not modelled: this package covers layouts and plain copies.")
    if name in _TEMPLATES:
        return Unknown(f"{name} needs its template arguments, as in {name}<...>.")
    close = difflib.get_close_matches(name[:60], [*_TEMPLATES, *_FUNCTIONS], 1, 0.8)
    fix = "Paste its declaration too, like `constexpr int N = 64;` or `using T = half_t;`."
    return Unknown(
        f"{name[:60]} is not declared in this text.",
        fix=f"Did you mean {close[0]}?" if close else fix,
    )
