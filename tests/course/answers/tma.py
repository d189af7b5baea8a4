"""Further answers to the exercises of lesson 18."""

from ..other_answers import RIGHT

ROW_STRIDE = "def row_stride(columns, size):\n    return "

ANSWERS = {
    "box_corner": [
        ([("(96, 80)", "[96, 80]")], RIGHT),
        ([("(96, 80)", "(3, 5)")], "first element"),
        ([("28 * 16", "64")], "inside"),
    ],
    "padded_rows": [
        (ROW_STRIDE + "columns + -columns % (16 // size)", RIGHT),
        (ROW_STRIDE + "(columns * size + 15) // 16 * 16", "in elements"),
        (ROW_STRIDE + "columns + 16 // size - columns % (16 // size)", "no padding"),
    ],
    "swizzle_in_elements": [
        ([("2, 3, 3", "3, 3, 3")], "SW128"),
        ([("2, 3, 3", "2, 3, 2")], "every 128 bytes"),
    ],
    "scroll": [([("make_coord(rows, 0)", "make_coord(0, rows)")], "(row, column)")],
    "transpose": [
        ([("sB(i % 32, i / 32) =", "sB(i / 32, i % 32) =")], "same coordinates"),
        ([("tma_store_wait<0>();", "")], "unwaited-async"),
    ],
}
