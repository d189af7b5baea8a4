"""Formats the text of a kernel's `printf`, as CUDA does on Linux."""

import math
import re
import struct
from collections.abc import Callable
from fractions import Fraction

from ..algebra.errors import CuteError

_CONVERSION = re.compile(
    r"%%|%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    r"(?P<length>hh|h|ll|l|j|z|t|)(?P<kind>[diouxXcspfFeEgGaA])"
)
_INTEGER_BITS = {"hh": 8, "h": 16, "": 32}  # every other length is 64 bits
WIDEST_FIELD = 4096


class _Arguments:
    """The packed arguments, each at the next multiple of its own size."""

    def __init__(self, packed: bytes, template: str) -> None:
        self._packed, self._template, self._offset = packed, template, 0

    def take(self, size: int) -> bytes:
        start = -(-self._offset // size) * size
        self._offset = start + size
        if self._offset > len(self._packed):
            raise CuteError(
                f"printf's format {self._template!r:.80} asks for more than its arguments hold.",
                fix="Pass one argument for each conversion, and use %lld only for 64-bit integers.",
            )
        return self._packed[start : self._offset]

    def integer(self, bits: int, signed: bool = False) -> int:
        """C passes an integer that is narrower than an int as an int."""
        return int.from_bytes(self.take(max(bits // 8, 4))[: bits // 8], "little", signed=signed)

    def field_size(self, written: str) -> int:
        size = self.integer(32, signed=True) if written == "*" else int(written[:20] or 0)
        if abs(size) > WIDEST_FIELD:
            raise CuteError(
                f"printf's format {self._template!r:.80} has a width or a precision of {size}.",
                fix=f"Keep it to {WIDEST_FIELD} or less.",
            )
        return size


def format_printf(template: str, arguments: bytes, string_at: Callable[[int], str]) -> str:
    """The text that `vprintf` prints. `string_at` reads the string at an address, for `%s`.

    >>> format_printf("%3d: %.1f", struct.pack("id", 7, 2.5), str)
    '  7: 2.5'
    """
    remaining = _Arguments(arguments, template)
    return _CONVERSION.sub(lambda found: _convert(found, remaining, string_at), template)


def _convert(found: re.Match[str], arguments: _Arguments, string_at: Callable[[int], str]) -> str:
    flags, kind = found["flags"], found["kind"]
    if found[0] == "%%":
        return "%"
    if found["precision"] == "*":
        raise CuteError(
            f"A kernel's printf can't take the precision of {found[0]!r:.40} from an argument.",
            why="CUDA allows * only for the width. With .*, a GPU misreads the arguments.",
            fix="Write the precision as a number, as in %.2f.",
        )
    width = arguments.field_size(found["width"])
    precision = -1 if found["precision"] is None else arguments.field_size(found["precision"])
    prefix, takes_zeros = "", False
    if kind == "c":
        text = chr(arguments.integer(8))
    elif kind == "s":
        address = arguments.integer(64)
        text = string_at(address) if address else "(null)"
        text = text[:precision] if precision >= 0 else text
    elif kind == "p":
        address = arguments.integer(64)
        prefix, text = _integer(address, "x", "#", precision) if address else ("", "(nil)")
        takes_zeros = address != 0 and precision < 0
    elif kind in "diouxX":
        value = arguments.integer(_INTEGER_BITS.get(found["length"], 64), signed=kind in "di")
        prefix, text = _integer(value, kind, flags, precision)
        takes_zeros = precision < 0
    else:
        (number,) = struct.unpack("<d", arguments.take(8))
        prefix, text = _float(number, kind.lower(), flags, precision)
        takes_zeros = math.isfinite(number)
    if kind.isupper():
        prefix, text = prefix.upper(), text.upper()
    if "-" in flags or width < 0:
        return (prefix + text).ljust(abs(width))
    if "0" in flags and takes_zeros:
        return prefix + text.rjust(width - len(prefix), "0")
    return (prefix + text).rjust(width)


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(value: int, kind: str, flags: str, precision: int) -> tuple[str, str]:
    """What stands before any zeros that fill the width, and the digits."""
    digits = format(abs(value), kind if kind in "oxX" else "d") if value or precision else ""
    digits = digits.zfill(precision)
    if kind in "di":
        return _sign(value < 0, flags), digits
    if "#" in flags and kind == "o" and not digits.startswith("0"):
        return "", "0" + digits
    return "0x" if "#" in flags and kind in "xX" and value else "", digits


def _float(value: float, kind: str, flags: str, precision: int) -> tuple[str, str]:
    sign, value = _sign(math.copysign(1, value) < 0, flags), abs(value)
    if not math.isfinite(value):
        return sign, str(value)
    if kind == "a":
        return sign + "0x", _hexadecimal(value, precision, keeps_point="#" in flags)
    return sign, format(value, f"{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{kind}")


def _hexadecimal(value: float, precision: int, keeps_point: bool) -> str:
    significand, exponent = value.hex().removeprefix("0x").split("p")
    if precision >= 0:
        scaled = round(Fraction(float.fromhex(significand)) * 16**precision)
        digits = f"{scaled:0{precision + 1}x}"
        significand = f"{digits[0]}.{digits[1:]}"
    else:
        significand = significand.rstrip("0")
    return f"{significand if keeps_point else significand.rstrip('.')}p{exponent}"
