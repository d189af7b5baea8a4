from ..other_answers import RIGHT

COMMIT, WAIT = "dsl.arch.cp_async_commit_group()", "dsl.arch.cp_async_wait_group(0)"
ANSWERS = {
    "move_the_swizzle": [
        ("in_bytes = cute.Swizzle(2, 4, 3)", RIGHT),
        ("in_bytes = (2, 6, 3)", "exponent"),
    ],
    "be_the_compiler": [
        ([(" * element_bytes", "")], "counts elements"),
        ([("8 * gcd", "gcd")], "in bits"),
        ([("gcd(16, ", "gcd(")], "should be 128"),
    ],
    "carry_a_copy_over": [
        (
            [("_tv(wide, ", "(wide, *reversed(dsl.make_layout_tv("), ("(4, 1)))", "(4, 1)))))")],
            RIGHT,
        ),
        ([("copy=128", "copy=32")], "num_bits_per_copy"),
        ([("(8, 4)", "(32, 1)"), ("(4, 1)", "(1, 4)")], "The DSL refuses"),
        ([("(8, 4)", "(4, 8)")], "cover 32 x 4"),
    ],
    "last_transpose": [
        ([("dsl.make_swizzle(3, 2, 3)", "dsl.make_swizzle(1, 2, 3)")], RIGHT),
        ([(COMMIT, "pass"), (WAIT, f"{WAIT}; {COMMIT}")], "committed before"),
        ([("dsl.arch.sync_threads()", "")], "commit, wait, barrier"),
        ([("(8, 16))", "(8, 16), stride=(16, 1))")], "down B's columns"),
        ([("cpasync.CopyG2SOp", "CopyUniversalOp")], "128-bit cp.async"),
    ],
}
