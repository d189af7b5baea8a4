"""For each exercise, right answers unlike its solution, usual mistakes, and dodges.

An entry is (answer, verdict). The answer is source text, or a list of replacements to make in the
solution. The verdict is RIGHT, or a few words of the reason that a refusal must give.
From lesson 16 on, each lesson has its own table: `ANSWERS` in `answers/<lesson>.py`.
"""

from importlib import import_module
from textwrap import dedent

RIGHT = None
L = "cute.Layout"


def tiled(name, threads, values, bits=128, element="half_t", op="UniversalCopy"):
    atom = f"cute.Copy_Atom(cute.{op}(cute.uint{bits}_t), cute.{element})"
    return f"{name} = cute.make_tiled_copy({atom}, {L}({threads}), {L}({values}))"


def kernel(signature, *lines):
    return "\n    ".join([f"@cute.kernel\ndef {signature}:", "t = cute.threadIdx.x", *lines])


def other_answers(exercise):
    """Yields the source, the outcome and the reason."""
    lesson, name = exercise.name.split("/")
    table = ANSWERS.get(lesson) or import_module(f".answers.{lesson}", __package__).ANSWERS
    for answer, reason in table[name]:
        source = exercise.solution if isinstance(answer, list) else dedent(answer).strip()
        for old, new in answer if isinstance(answer, list) else []:
            assert old in source, f"{exercise.name}: the solution has no {old!r}"
            source = source.replace(old, new)
        yield source, "passed" if reason is RIGHT else "wrong", reason or ""


ONE_SHARED_TENSOR = kernel(
    "two_tiles(A, B, outA, outB)",
    f"s = cute.make_tensor(cute.shared_memory(cute.half_t, 1024), {L}((32, 16, 2), (16, 1, 512)))",
    "mine = load.get_slice(t)",
    "for_a = mine.partition_D(s[None, None, 0])",
    "cute.copy(load, mine.partition_S(A), for_a)",
    "cute.cp_async_fence()",
    "cute.copy(load, mine.partition_S(B), mine.partition_D(s[None, None, 1]))",
    "cute.cp_async_fence()",
    "cute.cp_async_wait(1)",
    "cute.copy(for_a, mine.partition_D(outA))",
    "cute.cp_async_wait(0)",
    "cute.syncthreads()",
    "cute.copy(s[t, None, 1], outB[t, None])",
)
ONE_THREAD = kernel(
    "transpose_strip(A, B)",
    "sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 1024), plain)",
    "for k in range(4):",
    "    if t == 0:",
    "        cute.copy(cute.local_tile(A, (32, 32), (0, k)), sA)",
    "        cute.copy(sA, cute.local_tile(B, (32, 32), (0, k)))",
)
ASYNC = "SM80_CP_ASYNC_CACHEALWAYS"

ANSWERS = {
    "start_here": {
        "count_the_rounds": [
            ("rounds = cute.dyn(8)", RIGHT),
            ("rounds = 32", "32 apart"),
            ("rounds = 4", "banks in use"),
        ],
        "no_queue": [
            ("distance = cute.dyn(99)", RIGHT),
            ("distance = 33", "between"),
            ("distance = 50", "only 16"),
        ],
        "first_fix": [
            (
                [
                    ("scratch[cute.threadIdx.x] =", "scratch[63 - cute.threadIdx.x] ="),
                    ("= scratch[63 - ", "= scratch["),
                ],
                RIGHT,
            ),
            ([("cute.syncthreads()", "pass")], "between that write"),
            ([("= scratch[63", "= A[63")], "through shared"),
            (
                [("cute.syncthreads()", "cute.syncthreads(); A[cute.threadIdx.x] = 0")],
                "changed its input",
            ),
        ],
    },
    "layouts": {
        "by_hand": [
            ("its_offset, its_size, its_cosize = np.int8(25), cute.dyn(15), 33.0", RIGHT),
            ("its_offset, its_size, its_cosize = (4, 21), 15, 33", "their sum"),
            ("its_offset, its_size, its_cosize = 25, 15, 42", "not (3, 5)"),
        ],
        "window": [
            (f"window = {L}([5, (2, 3)], [cute.dyn(20), (1, 2)])", RIGHT),
            ([("20", "6")], "of its own"),
            ([("(20, 1)", "(1, 20)")], "swapped"),
        ],
        "in_order": [
            ("in_order = np.array([0, 10, 1, 11, 2, 12])", RIGHT),
            ("in_order = range(6)", "the indices"),
        ],
        "from_cpp": [
            ([("(100), 64", "(100), np.int32(64)")], RIGHT),
            ([("cute.dyn(64)", "64")], "`kWidth`"),
            ([("cute.dyn(100)", "100")], "`m`"),
        ],
        "image": [
            ([("3 * width", "cute.dyn(3 * width)")], RIGHT),
            ([("3 * width", "width")], "3 elements each"),
            ([(", (1, 3 * width, 3)", "")], "column by column"),
        ],
        "from_a_table": [
            ([("(2, 8), (1, 4)", "(1, 4), (2, 8)")], "transposed"),
            (f"zigzag = {L}((4, 4), (2, 1))", "nest"),
        ],
        "be_cute": [
            (
                "evaluate = lambda i, a, b: np.dot(np.unravel_index(i, a, 'F'), b)",
                RIGHT,
            ),
            (
                "evaluate = lambda i, shape, stride: np.dot(np.unravel_index(i, shape), stride)",
                "rightmost",
            ),
            ([("index //= extent", "")], "quotient"),
            (f"evaluate = lambda i, shape, stride: {L}(shape, stride)(i)", "asks CuTe"),
            (
                "from cute_teach import idx2crd as f\n"
                "evaluate = lambda i, a, b: np.dot(f(i, a), b)",
                "asks CuTe",
            ),
        ],
    },
    "tensors_and_tiles": {
        "a_slice": [
            ("forties = T[None, cute.dyn(4)]", RIGHT),
            ("forties = cute.local_tile(T, (8, 1), (0, 4))", RIGHT),
            ("forties = T[4, None]", "column 4"),
            ("forties = T[None, 5]", "that hold"),
            ("forties = cute.from_numpy(np.arange(40, 48, dtype=np.int32))", "not a view"),
            ("forties = cute.from_numpy(np.arange(8, 56, dtype=np.int32)[32:40])", "not a view"),
        ],
        "diagonal": [
            ([("6, 9", "(2, 3), (9, 18)")], RIGHT),
            ([("9", "11")], "11 apart"),
            ([("9", "8")], "straight down"),
            ("diagonal = cute.from_numpy(np.arange(0, 66, 11))", "not a view"),
        ],
        "which_tile": [
            ("which_tile, within_tile = np.divmod((700, 200), (128, 64))", RIGHT),
            ("which_tile, within_tile = (6, 4), (60, 8)", "round"),
            ("which_tile, within_tile = (640, 192), (60, 8)", "counts tiles"),
        ],
        "read_the_modes": [
            ([("(64, 32, 4)", "[64, 32, cute.dyn(4)]")], RIGHT),
            ([("32, 4)", "32, 5)")], "The shape"),
            ([("64 * 96", "7")], "The stride"),
        ],
        "seat_the_threads": [
            ([("(3, 2), (1, 3)", "[3, 2]")], RIGHT),
            ([("(3, 2), (1, 3)", "cute.dyn((3, 2))")], RIGHT),
            ([("(1, 3)", "(2, 1)")], "numbers run"),
            ([("(1, 3)", "(1, 6)")], "numbers run"),
            ([("(3, 2), (1, 3)", "(2, 3)")], "repeat"),
        ],
        "neighbours": [
            (
                "neighbours = lambda v, n, t: cute.logical_divide(v, cute.Layout(n))[None, t]",
                RIGHT,
            ),
            (
                "neighbours = lambda v, n, t: cute.local_partition(v, cute.Layout(24 // n), t)",
                "scatters",
            ),
            (
                "neighbours = lambda v, n, t: cute.from_numpy(np.array(v)[n * t :][:n].copy())",
                "memory of its own",
            ),
        ],
        "what_may_i_touch": [
            ([("return [", "return np.array(["), ("shape)]", "shape)])")], RIGHT),
            ([("return [", "return {"), ("shape)]", "shape)}")], RIGHT),
            ([("cute.elem_less(place, shape)", "place < shape")], "Python's <"),
            ([("cute.elem_less(place, shape)", "True")], "whole share"),
            ([("[place for", "[place[0] for")], "(row, column) pairs"),
        ],
    },
    "algebra": {
        "shortest": [
            ([("(5, 1)", "cute.dyn((5, 1))")], RIGHT),
            ([("5", "10")], "first one's stride"),
            (f"shortest = {L}(24, 5)", "can't join"),
        ],
        "first_row": [
            ([("8, 8", "(2, 4), (8, 16)")], RIGHT),
            ([("8, 8", "cute.dyn(8), cute.dyn(8)")], RIGHT),
            ([("8, 8", "8, 1")], "down the columns"),
            ("first_row = (1, 8)", "mode by mode"),
        ],
        "fill_the_gaps": [
            ([("(3, 2), (2, 12)", "cute.dyn((2, 3)), (12, 2)")], RIGHT),
            (f"copy_starts = {L}(6, 2)", "overlap"),
            (f"copy_starts = {L}(3, 2)", "3 copies"),
        ],
        "tile_with_a_hole": [
            (f"holed = [{L}(2, 4), np.int64(4)]", RIGHT),
            ("holed = (2, 4)", "skip rows"),
            (f"holed = {L}((2, 4), (4, 8))", "one size"),
        ],
        "blocks_in_rows": [
            ([(", cute.LayoutRight", "")], "below"),
            ([(", (4, 1)", "")], "column-major inside"),
        ],
        "mend_the_call": [
            *[
                (f"mended = {x}", RIGHT)
                for x in ("(None, 4)", "np.array([1, 4])", "cute.dyn((1, 4))", f"{L}(4, 6)")
            ],
            ("mended = (4, None)", "first the rows"),
            (f"mended = {L}(4)", "one long list"),
        ],
        "where_does_it_go": [
            ([("right_inverse", "left_inverse")], RIGHT),
            ([("moves(source, destination)", "moves(destination, source)")], "other way"),
        ],
    },
    "first_copy_kernel": {
        "grid_for_a_matrix": [
            ("grid = np.array([5, 3, 1])", RIGHT),
            ("grid = [3, 5]", "blockIdx.x"),
            ("grid = 15", "number of blocks"),
        ],
        "count_sectors": [
            ("sector_count = np.int64(12)", RIGHT),
            ("sector_count = 13", "lane 31"),
            ("sector_count = 4", "greens"),
        ],
        "coalesce_rows": [
            (f"row_threads = {L}((32, 8), (8, 1))", RIGHT),
            (f"row_threads = {L}((8, 32))", "along a row"),
            (f"row_threads = {L}((1, 256))", "divide"),
        ],
        "vectors_of_halves": [
            (tiled("half_copy", "(4, 64)", "(8, 1)"), RIGHT),
            (tiled("half_copy", "(32, 8)", "(1, 8)"), "along mode 0"),
            (tiled("half_copy", "(32, 8)", "(4, 1)", element="float32_t"), "made for float32_t"),
            (tiled("half_copy", "(32, 8)", "(4, 1)", bits=64), "128 bits"),
        ],
        "swap_matrices": [
            (
                [
                    ("cute.copy(tiled, in_B, old_B)", "cute.copy(tiled, in_B, in_A)"),
                    ("cute.copy(tiled, old_B, in_A)", ""),
                ],
                RIGHT,
            ),
            ([("cute.copy(tiled, old_B, in_A)", "")], "output is A"),
            ([("copy(tiled, ", "copy(")], "Pass tiled"),
        ],
    },
    "inside_tiled_copy": {
        "share_sizes": [
            ("sizes = np.array([8, 4, 2])", RIGHT),
            ("sizes = (8, 4, 16)", "8 elements wide"),
            ("sizes = (8, 16, 64)", "how often"),
        ],
        "read_a_tv_layout": [
            ("coordinate = [1, cute.dyn(11)]", RIGHT),
            ("coordinate = 45", "1-D index"),
            ("coordinate = (11, 1)", "swapped"),
        ],
        "two_rows_each": [
            ([("(2, 4), (4, 1)", "(2, (2, 2)), (4, (1, 2))")], RIGHT),
            ([("(4, 1)", "(1, 2)")], "[0, 2, 4, 6]"),
            ([("(2, 4)", "(4, 2)")], "needs 2 x 4"),
        ],
        "widest_safe_atom": [
            ([("return math", "return np.int64(1) * math")], RIGHT),
            ([("element_bits * start, ", "")], "first row"),
            ([("element_bits * ", "")], "counts bits"),
        ],
        "awkward_tile": [
            (tiled("awkward", "(3, 16)", "(8, 1)", bits=64), RIGHT),
            (tiled("awkward", "(3, 16)", "(8, 1)"), "56 bytes"),
            ([("uint64", "uint32")], "wider"),
        ],
    },
    "tiler_then_thread_values": {
        "mend_the_tiler": [
            ("row_tiler = np.array([1, 4])", RIGHT),
            (f"row_tiler = {L}(4)", "each mode"),
            ("row_tiler = (2, 2)", "one row"),
            ("row_tiler = (1, 12)", "deals out 4"),
        ],
        "write_a_tv_layout": [
            (f"two_rounds = {L}((3, (2, 2, 2)), (4, (1, 2, 12)))", RIGHT),
            (f"two_rounds = {L}((3, 8), (4, 1))", "nest"),
            (f"two_rounds = {L}((3, 8), (8, 1))", "one turn"),
        ],
        "like_local_partition": [
            ([(f", {L}((1, 1))", "")], RIGHT),
            ([("(1, 1)", "(2, 1)")], "one value"),
            ([("atom, threads", f"atom, {L}(threads.shape)")], "strides"),
        ],
        "two_planes_at_a_time": [
            (f"plane_tiler = [np.int64(16), {L}(64), {L}((2, 2), (2, 4))]", RIGHT),
            ("plane_tiler = (16, 64, 4)", "different tiles"),
            ("plane_tiler = (16, 64, 8)", "deals out"),
        ],
        "whole_pixels": [
            ([("(2, 32, 1), (32, 1, 0)", "(32, 2, 1), (2, 1, 0)")], RIGHT),
            ([(", (32, 1, 0)", ""), ("(2, 32, 1)", "(64, 1, 1)")], "of a row"),
            ([("(1, 1, 4)", "(4, 1, 1)")], "along mode 2"),
        ],
    },
    "banks_and_swizzles": {
        "count_by_hand": [
            ("first, second, third = np.array([4, 1, 8])", RIGHT),
            ("first, second, third = 4, 2, 8", "same word"),
            ("first, second, third = 4, 1, 2", "four groups"),
        ],
        "from_scratch": [
            ([("field << M", "field")], "at bit M"),
            ([("(M + S))", "S)")], "starts at bit M + S"),
            ("my_swizzle = lambda x, *fields: cute.Swizzle(*fields)(x)", "asks CuTe"),
        ],
        "pad_halves": [
            ("row_stride = np.int64(136)", RIGHT),
            ("row_stride = 129", "misaligned"),
            ("row_stride = 144", "different groups"),
            ("row_stride = 152", "less padding"),
        ],
        "swizzle_halves": [
            ([("3, 3, 4", "4, 3, 4")], RIGHT),
            ([("3, 3, 4", "3, 3, 3")], "2**7"),
            ([("3, 3, 4", "3, 2, 5")], "stay together"),
        ],
        "transpose_strip": [
            ([("1024), swizzled", "1056), padded")], RIGHT),
            (
                [
                    (
                        "cute.copy(by_rows, writer.partition_S(gA), writer.partition_D(sA))",
                        f"cute.copy(cute.Copy_Atom(cute.{ASYNC}(cute.float32_t), cute.float32_t), "
                        "writer.partition_S(gA), writer.partition_D(sA)); cute.cp_async_wait(0)",
                    )
                ],
                RIGHT,
            ),
            ([("swizzled", "plain")], "swizzle it"),
            (ONE_THREAD, "whole warps"),
            ([("cute.syncthreads()  # all have read", "# ")], "two barriers"),
            ([("reader.partition_S(sA)", "reader.partition_S(gA)")], "through shared"),
        ],
    },
    "swizzled_copy_looks_wrong": {
        "where_and_what": [
            ([("= 26", "= cute.dyn(26)")], RIGHT),
            ([("= 26", "= 25")], "column_major alone"),
            ([("= 17", "= 26")], "inverse"),
        ],
        "as_expected": [
            ("source_layout, destination_layout = row_major, swizzled", "row-major destination"),
            ("source_layout = destination_layout = row_major", "source's layout"),
        ],
        "logical_view": [
            (
                "logical_view = lambda m, x: m[cute.offsets(x)].reshape(-1, cute.size(x, 0)).T",
                RIGHT,
            ),
            ([("memory[layout(i, j)]", "layout(i, j)")], "table"),
            ("logical_view = lambda m, x: m.reshape(cute.size(x, 0), -1)", "physical"),
            ("logical_view = lambda m, x: np.array(tensor_over(m, x))", "makes a tensor"),
        ],
        "name_that_swizzle": [
            ([("2, 1, 3", "3, 1, 3")], RIGHT),
            ([("2, 1, 3", "2, 1, 2")], "2**(M + S)"),
            ([("2, 1, 3", "1, 1, 3")], "number of orders"),
        ],
        "x_ray": [
            ([("cute.syncthreads()", "pass")], "needs a barrier"),
            ([("partition_S(raw)", "partition_S(sA)")], "undoes"),
            (
                [
                    (
                        "partition_S(raw), mine.partition_D(out)",
                        "partition_S(A), mine.partition_D(cute.make_tensor(out.data(), tile))",
                    )
                ],
                "through shared",
            ),
        ],
    },
    "choosing_a_swizzle": {
        "which_compile": [
            ("period, stage_counts = 512, np.array([12, 1, 2, 4, 8])", RIGHT),
            ("period, stage_counts = 512, {1, 2, 4, 8}", "accepts stages = 12"),
            ("period, stage_counts = 9, [1]", "number of bits"),
        ],
        "decayed_strides": [
            ("stride_of_thread_2, stride_of_thread_5 = np.int64(1152), cute.dyn(896)", RIGHT),
            ([("- 128", "+ 128")], "other way"),
            ([("+ 128", "")], "no swizzle"),
        ],
        "recipe": [
            ([("max(log_w, 3)", "np.int64(max(log_w, 3))")], RIGHT),
            ([("max(log_w, 3)", "3")], "at least 8"),
            ([("min(log_w, 3)", "3")], "period"),
        ],
        "awkward_tile": [
            (f"awkward = {L}((64, 96, 5), (104, 1, 6656))", "no gaps"),
            (f"awkward = {L}((64, 96, 5), (96, 1, 6144))", "power of two"),
            (f"awkward = {L}((64, 96, 5), (96, 1, 0))", "once"),
        ],
    },
    "extra_threads_and_ragged_edges": {
        "landing": [
            ("start = np.array([5, 12])", RIGHT),
            ("start = cute.dyn(np.array([5, 12]))", RIGHT),
            ("start = (1, 12)", "wrap"),
            ("start = (5, 3)", "4 columns"),
        ],
        "no_idle_threads": [
            ([("(16, 8), (8, 1)", "(16, 8)")], RIGHT),
            (tiled("whole_block", "(64, 2), (2, 1)", "(1, 8)", op=ASYNC), "divide"),
            ([(ASYNC, "UniversalCopy")], "not a cp.async"),
        ],
        "which_bounds": [
            ("bounds_needed = lambda m, t, c: np.mod([m, t], [t, c]).any(axis=1)", RIGHT),
            ([(" or whole[1] % part[1] != 0", "")], "only at the rows"),
            (
                [("ragged(tile, tiler)", "tiler[0] > tile[0] or tiler[1] > tile[1]")],
                "smaller than the tile",
            ),
        ],
        "both_bounds": [
            (
                [
                    (
                        "cute.shape(A), ((m + 1) * 24, (n + 1) * 12)",
                        "(24 * m + 24, 12 * n + 12), cute.shape(B)",
                    )
                ],
                RIGHT,
            ),
            ([("((m + 1) * 24, (n + 1) * 12)", "(24, 12)")], "30 x 17"),
            ([(", ((m + 1) * 24, (n + 1) * 12)", "")], "two bounds"),
        ],
        "border": [
            ([("cute.fill(dst, -1000)", "")], "fill first"),
            ([("cA), cute.shape(A))", "cA), cute.shape(B))")], "A's shape"),
        ],
    },
    "producer_and_consumer_warps": {
        "role_index": [
            ([("t - 32", "cute.dyn(t) % 128")], RIGHT),
            ([("t - 32", "t")], "first thread"),
            ([("t - 32", "t % 32")], "both get"),
        ],
        "role_copy": [
            ([("(24, 4), (4, 1)", "(48, 2)")], RIGHT),
            ([("(24, 4), (4, 1)", "(96, 1)")], "divide"),
            ([("wide", "narrow")], "32 bits"),
        ],
        "who_waits": [
            ([("if t // 32 == 0:\n        cute.cp_async_wait(0)", "cute.cp_async_wait(0)")], RIGHT),
            ([("cute.syncthreads()", "")], "meet at a barrier"),
            ([("async_load", "load")], "not loaded by cp.async"),
        ],
        "one_stage": [
            ([("cute.syncthreads()  # the stage is empty", "")], "empty before"),
            ([("cute.size(A, 0) // 64", "2")], "192 rows"),
            ([("int32_t, 64 * 4", "int32_t, 128 * 4")], "One stage"),
        ],
        "ragged_roles": [
            ([("load.get_slice(t - 32)", "load.get_slice(t % 32)")], RIGHT),
            ([("t - 32", "t")], "subtract 32"),
            ([("copy_if(read, to_read", "copy(read")], "predicate of its own"),
        ],
    },
    "async_copies_and_bool_masks": {
        "largest_wait": [("n = cute.dyn(3)", RIGHT), ("n = 1", "safe"), ("n = 4", "only tile 0")],
        "count_landed": [
            (
                [('return steps.count("c")', "return steps.rpartition('f')[0].count('c')")],
                "special",
            ),
            ("landed = lambda steps, n: max(steps.count('c') - n, 0)", "counts groups"),
        ],
        "sixteen_bools": [
            ("arrive = {1, 0}", RIGHT),
            ("arrive = [8, 0]", "second byte"),
            ("arrive = [0]", "one byte"),
        ],
        "packed_mask": [
            ([("CACHEGLOBAL", "CACHEALWAYS"), (", (2, 1)", "")], RIGHT),
            ([("cute.uint1_t", "cute.uint8_t")], "steps by 8"),
            ([("CACHEGLOBAL(cute.uint128", "CACHEALWAYS(cute.uint64")], "128 bits"),
        ],
        "overlap": [
            (ONE_SHARED_TENSOR, RIGHT),
            ([("wait(1)", "wait(0)")], "isn't in flight"),
            ([("cute.cp_async_fence()", "")], "with a fence"),
            ([("cute.copy(sB[t, None]", "cute.copy(B[t, None]")], "directly"),
            ([("cute.copy(sB[t, None], outB[t, None])", "")], "outB"),
        ],
    },
    "ldmatrix": {
        "point_and_get": [
            ("points_at, gets_first = np.array([[6, 8], [5, 4]])", RIGHT),
            ([("(6, 8)", "(14, 0)")], "bottom left"),
            ([("(5, 4)", "(5, 2)")], "two columns"),
        ],
        "who_fetched_it": [
            ([("if transposing", "if False")], "two different lanes"),
            ([("8 * (value // 2) + ", "")], "first matrix"),
            ([("return 8", f"return {L}(2, 8)(1)")], "asks CuTe"),
        ],
        "two_matrices": [
            (
                "x2 = cute.make_tiled_copy_impl("
                "cute.Copy_Atom(cute.SM75_U16x4_LDSM_T, cute.bfloat16_t), "
                f"{L}(((4, 8), (2, 2)), ((16, 1), (8, 64))), [8, 16])",
                RIGHT,
            ),
            ([("U16x4_LDSM_T", "U32x2_LDSM_N")], "only a column"),
            ([("(8, 64)", "(64, 8)")], "step across"),
        ],
        "narrower_tile": [
            ([("2, 3, 3", "3, 3, 3")], "period is 512"),
            ([("2, 3, 3", "2, 3, 2")], "Two rows"),
            ([("2, 3, 3", "2, 2, 3")], "stay together"),
        ],
        "turn_on_the_way_out": [
            ([("cute.syncthreads()", "")], "barrier"),
            (
                [
                    (
                        "cute.copy(turning, mine.retile_S(held), mine.partition_D(sB))",
                        "cute.copy(held, pairs.get_slice(t).partition_D(sB))",
                    )
                ],
                "asks for stmatrix",
            ),
            ([("make_tiled_copy(wide", "make_tiled_copy(pairs.atom")], "st.global.b128"),
        ],
    },
    "capstone_transpose": {
        "other_order": [
            ("wavefronts_with_words, within_budget = cute.dyn(4096), np.True_", RIGHT),
            ([("4096", "512")], "number of loads"),
            ([("True", "False")], "budget"),
        ],
        "padding_after_all": [
            ([("(16, 8), 128", "(16, 8), (16, 8)"), ("+ 16), 1)", "+ 16), (1, 16))")], RIGHT),
            (f"gapped = {L}((128, 128), (144, 1))", "odd number"),
            (f"gapped = {L}((128, 128), (129, 1))", "misaligned"),
            ([("+ 16", "+ 48")], "extra bytes"),
        ],
        "another_type": [
            ([("(8, 2)", "np.array([8, 2])")], RIGHT),
            ([("(8, 2)", "(16, 4)")], "bytes"),
            ([("3, 3, 6", "3, 3, 3")], "rows differ"),
        ],
        "ragged_transpose": [
            ([(" and 64 * block[1] + 2 * at[1] < N", "")], "200 x 136"),
            ([("3, 3, 6", "3, 3, 3")], "exercise 3"),
            ([("copy_aligned(columns", "copy(columns")], "128-bit"),
        ],
    },
    "playground": {
        "wont_vectorise": [
            ([("make_stride(columns, _1{})", "LayoutRight{}")], RIGHT),
            ([("(columns, _1", "(_64{}, _1")], "any other width"),
            ([("(columns, _1", "(64, _1")], "any other width"),
            ("mended_layout = '(48,64):(64,_1)'", "any other width"),
            ([("_1{}", "1")], "no underscore"),
            ([("_1{}", "_1")], "braces"),
        ],
        "right_but_slow": [
            ([("_16, _8>, Stride<_8", "_64, _2>, Stride<_2")], RIGHT),
            ([("_16, _8>, Stride<_8, _1>", "_32, _4>")], "share a row"),
            ([("Shape<_1, _4>", "Shape<_4, _1>")], "along mode 1"),
        ],
        "borrowed_swizzle": [
            ([("3,4,3", "3,3,3")], "stay together"),
            ([("3,4,3", "2,4,3")], "shuffle of its own"),
        ],
    },
}
