"""The names that pasted code may use, and what each means in the model. No others can be reached.

A type stands for the value that it constructs, so `_4`, `Int<4>` and `Int<4>{}` are all 4.
"""

import difflib
import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .. import algebra, tensors
from ..algebra import CuteError, Layout, Swizzle, dyn, to_text
from ..algebra.basis import Basis, Stride
from ..algebra.integers import Dyn, Int
from ..algebra.layout import Mapping
from ..algebra.modes import plain_layout
from ..algebra.strides import Major
from ..algebra.swizzle import mixed_bits
from ..algebra.tuples import IntTuple, leaves, product
from ..language.function_table import FUNCTIONS, METHODS
from ..language.known_function import public_value
from ..tensors import Tensor
from ..tensors.element_types import ElementType
from . import paste_limits as limits
from .code_values import CallableName, DependsOnLaunch, RawPointer, Unknown
from .cpp_integers import (
    TypedInteger,
    common_type,
    converted,
    is_integer_type,
    require_integer,
    wrapped,
)

_ELEMENT_TYPES = {name: x for name, x in vars(tensors).items() if isinstance(x, ElementType)}
_TYPE_NAMES = {
    **{"float": "float32_t", "double": "float64_t", "bool": "bool_t", "char": "int8_t"},
    **{"half": "half_t", "__half": "half_t", "float16_t": "half_t", "Float16": "half_t"},
    **{"nv_bfloat16": "bfloat16_t", "__nv_bfloat16": "bfloat16_t", "BFloat16": "bfloat16_t"},
    **{"Float32": "float32_t", "Float64": "float64_t", "Int32": "int32_t", "Int8": "int8_t"},
    **{"Uint8": "uint8_t", "Int16": "int16_t", "Int64": "int64_t", "TFloat32": "tfloat32_t"},
    **{"Float8E4M3FN": "uint8_t", "Float8E5M2": "uint8_t"},
    **{"uint1b_t": "uint1_t", "uint2b_t": "uint2_t", "uint4b_t": "uint4_t", "int4b_t": "int4_t"},
    **{"size_t": "uint64_t", "uint": "uint32_t", "ptrdiff_t": "int64_t"},
    **{"uint4": "uint128_t", "float4": "uint128_t", "int4": "uint128_t", "float2": "uint64_t"},
    # Only an element's width matters to a layout, so these get a stand-in.
    **{"float_e4m3_t": "uint8_t", "float_e5m2_t": "uint8_t"},
}
# Each is equal to the model's type that stands in for it, but `is_same_v` can tell them apart.
_STAND_INS = {
    name: replace(_ELEMENT_TYPES[_TYPE_NAMES[name]])
    for name in """
        float_e4m3_t float_e5m2_t uint4 float4 int4 float2 char half __half
        nv_bfloat16 __nv_bfloat16
    """.split()  # noqa: SIM905
}


def element_type(name: str) -> ElementType | None:
    words = name.split()
    if words[-1] in ("int", "unsigned", "signed", "long", "short") or len(words) > 1:
        bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
        name = f"{'u' * ('unsigned' in words)}int{bits}_t"
    return _STAND_INS.get(name, _ELEMENT_TYPES.get(_TYPE_NAMES.get(name, name)))


def integer_type(value: object) -> ElementType | None:
    return value if isinstance(value, ElementType) and is_integer_type(value) else None


def as_static(value: object) -> int:
    return int(require_integer(value, "This template argument"))


def _int(value: object) -> int:
    return int(converted(value, tensors.int32_t))


def _tuple(*parts: object) -> tuple[object, ...]:
    return parts


def _layout_type(shape: IntTuple, stride: Stride | Major = algebra.LayoutLeft) -> Layout:
    if any(isinstance(leaf, ElementType) for leaf in leaves((shape, stride))):
        raise run_time_type()
    return Layout(shape, stride)


def _mixed_bits(static_bits: object, run_time_bits: object) -> CallableName:
    fixed, mask = as_static(static_bits), as_static(run_time_bits)
    return CallableName(
        "MixedBits", lambda bits: mixed_bits(fixed | as_static(bits) & mask, mask, fixed)
    )


def run_time_type() -> Unknown:
    return Unknown(
        "This type has a run-time integer, and a type doesn't hold its value.",
        fix="Paste what print() shows, or write make_layout(...) with the numbers.",
    )


def _bits(dtype: object) -> int:
    if not isinstance(dtype, ElementType):
        raise Unknown(f"The size of {to_text(dtype)[:60]} is not known here.")
    return dtype.bits


def _word(bits: object) -> ElementType:
    if dtype := element_type(f"uint{as_static(bits)}_t"):
        return dtype
    raise CuteError(f"There is no unsigned type of {as_static(bits)} bits.")


def _pointer(space: str) -> Callable[..., object]:
    def make(*arguments: object) -> object:
        dtype = arguments[-1] if arguments else None
        dtype = getattr(dtype, "dtype", dtype)
        if not isinstance(dtype, ElementType):
            raise Unknown(
                "The text doesn't say what this pointer points to.",
                fix=f"Name the element type, as in make_{space}_ptr<float>(pointer).",
            )
        return FUNCTIONS[f"make_{space}_ptr"].function(dtype)

    return make


def _tensor(*arguments: object) -> object:
    if arguments and isinstance(arguments[-1], ElementType):  # make_tensor<T>(layout)
        arguments = (arguments[-1], *arguments[:-1])
    if arguments and isinstance(arguments[0], RawPointer):
        arguments = (_pointer("gmem")(arguments[0]), *arguments[1:])
    return FUNCTIONS["make_tensor"].function(*arguments)


def _cast(value: object, target: object) -> object:
    if dtype := integer_type(target):
        return converted(value, dtype)
    if isinstance(target, RawPointer):
        return target
    raise Unknown("parse follows casts only to integers and pointers.")


def _mode_layout(x: Layout | Tensor, *path: int) -> object:
    return algebra.get(x.layout if isinstance(x, Tensor) else x, *path)


def _padded(add: Callable[..., object]) -> Callable[..., object]:
    """`append<R>(x, mode)` adds modes until there are R."""

    def run(x: object, mode: object, rank: object) -> object:
        for _ in range(min(as_static(rank), limits.MAX_PARTS) - algebra.rank(x)):
            x = add(x, mode)
        return x

    return lambda x, *rest: run(x, *rest) if len(rest) == 2 else run(x, Layout(1, 0), *rest)


def _select(x: Mapping, *modes: IntTuple) -> object:
    return algebra.select(x, tuple(map(as_static, leaves(modes))))


def _composed(swizzle: Swizzle, offset: Int | CallableName, inner: Layout) -> object:
    if isinstance(offset, CallableName):
        raise run_time_type()
    return algebra.ComposedLayout(swizzle, offset, inner)


def _is_same(a: object, b: object) -> TypedInteger:
    if isinstance(a, ElementType) and a == b and a is not b:
        raise Unknown(f"parse has one stand-in, {a}, for both of these types.")
    return TypedInteger(int(to_text(a) == to_text(b)), tensors.bool_t)


def _extreme(pick: Callable[[list[int]], int], *values: object) -> object:
    """`min` or `max`, which is static if all its arguments are."""
    listed = values[0] if len(values) == 1 and type(values[0]) is tuple else values
    numbers = [require_integer(value, "Each argument") for value in listed]
    if not numbers:
        raise CuteError("min and max need arguments.")
    dtype = common_type(*numbers)
    found = pick([wrapped(int(number), dtype) for number in numbers])
    return found if all(type(number) is int for number in numbers) else TypedInteger(found, dtype)


_TEMPLATES: dict[str, Callable[..., object]] = {
    **dict.fromkeys(("Shape", "Stride", "Step", "Coord", "Tile", "tuple"), _tuple),
    **dict.fromkeys(("C", "bool_constant"), as_static),
    **dict.fromkeys(("constant", "integral_constant"), lambda _, value: as_static(value)),
    "Int": _int,
    "Layout": _layout_type,
    "ComposedLayout": _composed,
    "MixedBits": _mixed_bits,
    "Swizzle": lambda *fields: algebra.Swizzle(*map(as_static, fields)),
    "E": lambda *path: algebra.E(*map(as_static, path)),
    "ScaledBasis": lambda scale, *path: _scaled_basis(scale, tuple(map(as_static, path))),
    **dict.fromkeys(("Copy_Traits", "MMA_Traits"), lambda op: op),
    "TiledMMA": lambda *arguments: FUNCTIONS["make_tiled_mma"].function(*arguments),
    "TiledCopy": lambda atom, layout_tv, tiler: tensors.make_tiled_copy_impl(
        atom, layout_tv, tiler
    ),
    "AutoVectorizingCopyWithAssumedAlignment": lambda bits=128: (
        tensors.AutoVectorizingCopyWithAssumedAlignment(as_static(bits))
    ),
    "Tensor": lambda pointer, layout: _tensor(pointer, layout),
    "ViewEngine": lambda pointer: pointer,
    "subbyte_iterator": RawPointer,
    "gmem_ptr": _pointer("gmem"),
    "smem_ptr": _pointer("smem"),
    **dict.fromkeys(("Array", "AlignedArray"), lambda t, n, *_: _word(_bits(t) * as_static(n))),
    "uint_bit_t": _word,
    "uint_byte_t": lambda count: _word(8 * as_static(count)),
    "integer_subbyte": lambda bits, signed: element_type(
        f"{'u' * (not signed)}int{as_static(bits)}_t"
    ),
    "sizeof_bits": _bits,
    "sizeof_bits_v": lambda dtype: dyn(_bits(dtype)),
    "cosize_v": lambda x: dyn(algebra.cosize(x)),
    "rank_v": lambda x: dyn(algebra.rank(x)),
    "is_same_v": _is_same,
    "conditional_t": lambda condition, a, b: a if as_static(condition) else b,
    "remove_cvref_t": lambda x: x,
}


def _scaled_basis(scale: object, path: tuple[int, ...]) -> object:
    if isinstance(scale, ElementType):
        raise run_time_type()
    if isinstance(scale, Basis):
        return algebra.E(*path, *scale.path) * scale.scale
    return algebra.E(*path) * as_static(scale)


# What the function table lacks, or what pasted code passes other arguments to.
_FUNCTIONS: dict[str, Callable[..., object]] = {
    **{f"make_{kind}": _tuple for kind in ("shape", "stride", "step", "coord", "tile", "tuple")},
    **dict.fromkeys(("static_cast", "reinterpret_cast"), _cast),
    **dict.fromkeys(("ComposedLayout", "make_composed_layout"), _composed),
    "make_swizzle": algebra.Swizzle,
    "make_gmem_ptr": _pointer("gmem"),
    "make_smem_ptr": _pointer("smem"),
    "make_tensor": _tensor,
    "select": _select,
    "layout": _mode_layout,
    "filter": lambda x: algebra.coalesce(algebra.filter_zeros(x)),
    "get_nonswizzle_portion": plain_layout,
    "product": lambda x: product(algebra.shape(x)),
    "sizeof": lambda dtype: TypedInteger(max(1, _bits(dtype) // 8), tensors.uint64_t),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
}
_WITH_TEMPLATE = {"append": _padded(algebra.append), "prepend": _padded(algebra.prepend)}
_MAJORS = {
    **dict.fromkeys(("LayoutLeft", "GenColMajor"), algebra.LayoutLeft),
    **dict.fromkeys(("LayoutRight", "GenRowMajor"), algebra.LayoutRight),
}
_CONSTANTS = {
    **dict.fromkeys(("_", "Underscore", "X")),
    **dict.fromkeys(("void", "nullptr", "NULL"), RawPointer(None)),
    **{"true": TypedInteger(1, tensors.bool_t), "false": TypedInteger(0, tensors.bool_t)},
    **{"true_type": 1, "false_type": 0, "warpSize": dyn(32)},
}


def _function(name: str) -> Callable[..., object] | None:
    row = FUNCTIONS.get(name)
    return _FUNCTIONS.get(name) or (row.function if row and row.in_parse else None)


def look_up(name: str, template: tuple[object, ...] | None) -> object:
    """What `name`, or `name<template>`, means."""
    if template is not None and name in _TEMPLATES:
        return _TEMPLATES[name](*template)
    if function := _function(name):
        if template is None:
            return CallableName(name, function)
        if name in FUNCTIONS and FUNCTIONS[name].is_type:
            # A copy's second type is the destination's, which is the same by default.
            return function(*template[: len(inspect.signature(function).parameters)])
        fixed = tuple(int(x) if isinstance(x, Dyn) else x for x in template)
        return CallableName(name, _WITH_TEMPLATE.get(name, function), fixed)
    if template is None:
        if static := re.fullmatch(r"_(m?)(\d+)", name):
            return limits.integer(static[2]) * (-1 if static[1] else 1)
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if found := _MAJORS.get(name) or element_type(name):
            return found
        if name.startswith(("SM", "AutoVectorizing", "DefaultCopy")) and (op := public_value(name)):
            return op
    raise _unknown(name)


def member(owner: object, name: str) -> CallableName:
    """`owner.name`, for the few names that are known to be harmless."""
    if name in METHODS and hasattr(owner, name):
        return CallableName(name, getattr(owner, name))
    if name in ("shape", "stride", "size", "rank", "layout", "get") and isinstance(owner, Mapping):
        return CallableName(name, partial(_FUNCTIONS.get(name) or FUNCTIONS[name].function, owner))
    if name == "pointer" and isinstance(owner, Tensor):
        return CallableName(name, owner.data)
    if name == "width" and isinstance(owner, ElementType):  # the DSL's
        return CallableName(name, lambda: owner.bits)
    attribute = {"layout_a": "swizzle", "layout_b": "inner"}.get(name, name)
    if attribute in ("swizzle", "inner", "offset", "descriptor") and hasattr(owner, attribute):
        return CallableName(name, lambda: getattr(owner, attribute))
    raise Unknown(f"parse knows no member {name} of {to_text(owner)[:60]}.")


def nested(owner: object, name: str) -> object:
    """`Owner::name`"""
    if name == "value" and type(owner) is int:
        return dyn(owner)
    attribute = {"Tiler_MN": "tiler", "TiledLayout_TV": "layout_tv"}.get(name, "")
    if hasattr(owner, attribute):
        return getattr(owner, attribute)
    raise Unknown(f"parse knows no member {name} of {to_text(owner)[:60]}.")


def _unknown(name: str) -> Unknown:
    if name in ("threadIdx", "blockIdx", "blockDim", "gridDim"):
        what = f"{name} has a value only as a kernel runs."
        return DependsOnLaunch(what, fix="Write a number there.")
    if name in _TEMPLATES:
        return Unknown(f"{name} needs its template arguments, as in {name}<...>.")
    listed = [each for each, row in FUNCTIONS.items() if row.in_parse]
    close = difflib.get_close_matches(name[:60], [*_TEMPLATES, *_FUNCTIONS, *listed], 1, 0.8)
    fix = "Paste its declaration too, like `constexpr int N = 64;` or `using T = half_t;`."
    return Unknown(
        f"{name[:60]} is not declared in this text.",
        fix=f"Did you mean {close[0]}?" if close else fix,
    )
