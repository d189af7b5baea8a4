"""The expected texts are those of glibc, to which CUDA hands each conversion on Linux."""

import math
import struct

import pytest

from cute_teach.algebra.errors import CuteError
from cute_teach.ptx.printf import format_printf

STRINGS = {64: "layout", 128: "%d"}


@pytest.mark.parametrize(
    ("template", "types", "values", "expected"),
    [
        ("100%% plain\n", "", (), "100% plain\n"),
        ("%d %u %x %X %o", "iiiii", (-1, -1, 255, 255, 8), "-1 4294967295 ff FF 10"),
        ("%d %lld %d %f", "iqid", (1, -(2**40), 3, 0.5), "1 -1099511627776 3 0.500000"),
        ("%hd %hu %lu", "iiq", (70000, -1, -1), "4464 65535 18446744073709551615"),
        ("%+d|% d|%+u|%-4d|%04d|%-04d|", "6i", (1, 1, 1, 1, -1, 1), "+1| 1|1|1   |-001|1   |"),
        ("%.3d|%06.3d|%.0d|%#.0o|%#o", "5i", (-5, 5, 0, 0, 8), "-005|   005||0|010"),
        ("%#x|%#X|%#x|%#06x", "4i", (255, 255, 0, 1), "0xff|0XFF|0|0x0001"),
        ("%*d|%*d|%*.2e", "5id", (4, 1, -4, 2, 10, 1.0), "   1|2   |  1.00e+00"),
        ("%.0f %.0f %#.0f %08.2f", "4d", (0.5, 1.5, 2, -3.14159), "0 2 2. -0003.14"),
        ("%g %g %G %#g %.0g", "5d", (1e5, 1e6, 1e-5, 1, 25), "100000 1e+06 1E-05 1.00000 2e+01"),
        (
            "%05f|%+E|%f|%f",
            "4d",
            (math.inf, math.inf, -math.nan, -0.0),
            "  inf|+INF|-nan|-0.000000",
        ),
        ("%a %.1A %a %.0a", "4d", (1.5, 1.999, 0, 10), "0x1.8p+0 0X2.0P+0 0x0p+0 0x1p+3"),
        ("%p|%p|%8p|%-6p|", "4Q", (0x7F00, 0, 0, 1), "0x7f00|(nil)|   (nil)|0x1   |"),
        ("%c%3c|%s|%.3s|%-4s|%s", "ii4Q", (65, 66, 64, 64, 128, 0), "A  B|layout|lay|%d  |(null)"),
        ("%y|%5%|%d %", "i", (7,), "%y|%5%|7 %"),  # CUDA prints what it doesn't know as it is
    ],
)
def test_formats(template, types, values, expected):
    assert format_printf(template, struct.pack(types, *values), STRINGS.__getitem__) == expected


@pytest.mark.parametrize(
    ("template", "arguments", "cause"),
    [
        ("%d %d", bytes(4), "more than its arguments"),
        ("%d %f", bytes(12), "more than its arguments"),
        ("%.*f", struct.pack("id", 2, 1.0), "precision"),
        ("%999999999d", bytes(4), "999999999"),
        ("%*d", struct.pack("ii", -(2**31), 1), "-2147483648"),
    ],
)
def test_refuses(template, arguments, cause):
    with pytest.raises(CuteError, match=cause):
        format_printf(template, arguments, str)
