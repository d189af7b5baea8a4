"""Further answers to the exercises of lesson 16. Each one in C++ costs a compile."""

from ..other_answers import RIGHT, kernel

ANSWERS = {
    "be_the_compiler": [
        ('printed = " (_6, 8, _7)"', RIGHT),
        ('printed = "(_6,_8,_7)"', "forgotten"),
        ("printed = (6, 8, 7)", "a string"),
    ],
    "pitch": [
        ([("make_stride(pitch, _1{})", "LayoutRight{}")], "not `columns`"),
        ([("Shape<_1, _4>", "Shape<_4, _1>")], "along a row"),
        ([("<uint128_t>", "<float>")], "128 bits"),
    ],
    "lower_triangle": [
        ([(">= get", "> get")], "at least the column"),
        ([("elem_less(where(i), shape(A))", "get<0>(where(i)) < n")], RIGHT),
    ],
    "gather_or_zero": [
        ([("row >= 0", "row > 0")], "An index of 0"),
        ([("  copy(tiled, fragment", "  if (row >= 0) copy(tiled, fragment")], "must be written"),
        (kernel("gather_or_zero(table, index, out, table_rows, n)", "out[t] = 0"), "%%cute"),
    ],
}
