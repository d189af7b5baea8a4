"""Comparisons, and the instructions that classify a number."""

from collections.abc import Callable

import numpy as np

from ...algebra.arrays import Array, Bools
from .bits import LOGIC
from .formats import FORMATS, Floats, format_of
from .registry import BOOL, U32, Forms, Integers, Operation, instruction, join, register_type, split

_Test = Callable[..., Bools]
_RELATIONS: dict[str, _Test] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_UNSIGNED_NAMES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
# With a NaN, the relations whose names end in u ("or unordered") hold, and the others don't.
_FLOAT_RELATIONS: dict[str, _Test] = {
    **_RELATIONS,
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_HEAD = f"({'|'.join(_FLOAT_RELATIONS | _UNSIGNED_NAMES)})(?:.(and|or|xor))?(.ftz)?"
_SCALAR = "[bsu](?:16|32|64)|f32|f64"


def _find_test(relation: str, ftz: str, type_name: str) -> _Test | None:
    """The comparison of two numbers of the type. For a packed type, that of two halves."""
    if "f" not in type_name:
        if type_name[0] == "u":
            relation = _UNSIGNED_NAMES.get(relation, relation)
        if type_name[0] == "b" and relation not in ("eq", "ne"):
            return None
        return None if ftz else _RELATIONS.get(relation)
    number, test = format_of(type_name), _FLOAT_RELATIONS.get(relation)
    if test is None or (ftz and not type_name.startswith(("f16", "f32"))):
        return None
    if type_name in ("f32", "f64") and not ftz:
        return test
    return lambda a, b: test(number.decode(a, bool(ftz)), number.decode(b, bool(ftz)))


def _operand_type(type_name: str) -> np.dtype[np.generic]:
    if type_name.endswith("x2"):
        return U32
    return FORMATS[type_name].dtype if type_name in FORMATS else register_type(type_name)


def _combined(test: _Test, logic: str) -> _Test:
    return (lambda a, b, c: LOGIC[logic](test(a, b), c)) if logic else test


def _for_each_half(test: _Test) -> Callable[..., tuple[Bools, ...]]:
    def compute(a: Integers, b: Integers, *predicate: Bools) -> tuple[Bools, ...]:
        return tuple(test(x, y, *predicate) for x, y in zip(split(a, 2), split(b, 2), strict=True))

    return compute


@instruction(f"setp.{_HEAD}.({_SCALAR}|f16|bf16|f16x2|bf16x2)")
def _set_predicate(relation: str, logic: str, ftz: str, type_name: str) -> Forms:
    test = _find_test(relation, ftz, type_name)
    if test is None:
        return
    sources = (_operand_type(type_name),) * 2 + (BOOL,) * bool(logic)
    holds, fails = _combined(test, logic), _combined(lambda a, b: ~test(a, b), logic)
    if type_name.endswith("x2"):
        yield Operation(_for_each_half(holds), sources, (BOOL, BOOL))
    else:
        yield Operation(holds, sources, (BOOL,))
    if "f16" not in type_name:
        yield Operation(lambda *given: (holds(*given), fails(*given)), sources, (BOOL, BOOL))


@instruction(f"set.{_HEAD}.([su]32|f32).({_SCALAR})")
@instruction(f"set.{_HEAD}.([su]16|[su]32|f16).(f16)")
@instruction(f"set.{_HEAD}.([su]16|[su]32|bf16).(bf16)")
@instruction(f"set.{_HEAD}.([su]32|f16x2).(f16x2)")
@instruction(f"set.{_HEAD}.([su]32|bf16x2).(bf16x2)")
def _set_number(relation: str, logic: str, ftz: str, result_name: str, type_name: str) -> Forms:
    """True is 1.0 in a float, and all ones in an integer."""
    test = _find_test(relation, ftz, type_name)
    if test is None:
        return
    holds, result, is_pair = _combined(test, logic), _operand_type(result_name), "x2" in type_name

    def number(truth: Bools) -> Array:
        if "f" in result_name:
            return format_of(result_name).encode(truth.astype(np.float64))
        return np.negative(truth, dtype=np.int16 if is_pair else result)

    def compute(*given: Array) -> Array:
        if is_pair:
            return join(*map(number, _for_each_half(holds)(*given))).view(result)
        return number(holds(*given))

    yield Operation(compute, (_operand_type(type_name),) * 2 + (BOOL,) * bool(logic), (result,))


@instruction("slct().([bsu](?:16|32|64)|f32|f64).(s32)")
@instruction("slct(.ftz)?.([bsu](?:16|32|64)|f32|f64).(f32)")
def _select_by_sign(ftz: str, type_name: str, sign_name: str) -> Forms:
    dtype = register_type(type_name)

    def compute(a: Array, b: Array, sign: Floats) -> Array:
        return np.where((FORMATS["f32"].flushed(sign) if ftz else sign) >= 0, a, b)

    yield Operation(compute, (dtype, dtype, register_type(sign_name)), (dtype,))


@instruction("testp.(finite|infinite|number|notanumber|normal|subnormal).(f32|f64)")
def _classify(kind: str, type_name: str) -> Forms:
    number = FORMATS[type_name]
    tests: dict[str, _Test] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & (number.flushed(a) == a),  # zero counts as normal
        "subnormal": lambda a: (np.abs(a) < number.smallest_normal) & (a != 0),
    }
    yield Operation(tests[kind], (number.dtype,), (BOOL,))
