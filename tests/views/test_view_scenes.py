"""What the scenes say is checked against the model, and against the recorded cases."""

import ast
import json
import random
from pathlib import Path

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import CuteError, Layout, Swizzle, show
from cute_teach.views.drawing import page, style
from cute_teach.views.scenes import palette
from cute_teach.views.scenes.cell_text import numbers, spell
from cute_teach.views.scenes.scene import Line, Mark, PanelAxis

CASES = Path(__file__).parents[1] / "cases"
FLOAT4 = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
NARROW = cute.make_tiled_copy(FLOAT4, Layout((8, 4), (4, 1)), Layout((1, 4)))


def recorded(pattern):
    files = sorted(CASES.glob(pattern))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def evaluate(source):
    return eval(source if isinstance(source, str) else ast.unparse(source), dict(vars(cute)))


def scene_of(*arguments, **options):
    return show(*arguments, **options).scenes[0]


def labels(panel, level=0):
    rows, columns = map(range, panel.shape)
    return [[spell(panel.labels[level], row, column) for column in columns] for row in rows]


def cells(panel, array):
    return np.broadcast_to(array, panel.shape)[panel.colors != palette.NOTHING]


def assert_fits_the_page(scene):
    frames = page.arrange(scene).frames
    boxes = [(f.x, f.y, f.x + f.width, f.y + f.height) for f in frames]
    for index, (x0, y0, x1, y1) in enumerate(boxes):
        assert 0 <= x0 < x1 <= style.WIDTH and 0 <= y0 < y1
        assert not any(x0 < b[2] and b[0] < x1 and y0 < b[3] and b[1] < y1 for b in boxes[:index])


def test_a_layout_shows_its_sum_and_its_memory():
    grid, memory = scene_of(Layout((4, (2, 4)), (2, (1, 8)))).panels
    assert spell(grid.hover, 3, 5) == "(3,5) = (3,(1,2)) → 3·2 + 1·1 + 2·8 = 23"
    assert labels(memory)[0][23] == "3,5"


def test_gaps_shared_offsets_and_negative_strides():
    memory = scene_of(Layout((2, 2), (2, 0))).panels[1]
    assert labels(memory) == [["0,0", "", "1,0"]]
    assert memory.marks.tolist() == [[Mark.CORNER, 0, Mark.CORNER]]
    assert "→ 3·-1 = -3" in spell(scene_of(Layout(4, -1)).panels[0].hover, 0, 3)


def test_a_tile_of_a_huge_matrix_leaves_out_the_empty_rows():
    memory = scene_of(Layout((4, 4), (2**28, 1))).panels[1]
    assert memory.rows.ticks == [row * 2**28 for row in range(4)]


def test_thread_1947_logical_and_physical():
    logical, physical = cute.explore_swizzle().scenes[0].panels
    assert " ".join(labels(logical)[0]) == "0 1 2 3 4 5 6 7"
    assert " ".join(labels(physical)[0]) == "0 8 16 24 48 56 32 40"


def test_a_swizzle_shows_its_xor():
    before, after, bits = scene_of(Swizzle(2, 1, 3)).panels
    assert (
        spell(before.hover, 3, 3) == "offset 51 goes to 53\n11 0 01 1  xor  00 0 11 0  =  11 0 10 1"
    )
    assert labels(after)[3][5] == "51"
    assert ["".join(row) for row in labels(bits)] == ["110000", "000110", "110110"]


def test_a_tile_that_sticks_out_of_its_array():
    tile = cute.local_tile(cute.from_numpy(np.arange(12.0).reshape(3, 4)), (2, 2), (1, 0))
    assert labels(scene_of(tile).panels[0]) == [["8", "9"], ["", ""]]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (np.array([0.5, np.nan, -np.inf, 1e30]), ["0.5", "nan", "-inf", "1e+30"]),
        (np.array([2**64 - 1], np.uint64), ["18446744073709551615"]),
        (np.array([2**100 + 1], object), [str(2**100 + 1)]),
        (np.array([0x7F800001], np.uint32).view(np.float32), ["nan"]),
        (np.array([True, False]), ["1", "0"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_values_of_every_type(values, texts):
    assert [spell(numbers(values[None]), 0, i) for i in range(len(values))] == texts


def test_every_recorded_value_is_drawn_or_refused_for_its_size():
    drawn = 0
    for case in recorded("cute/*.jsonl"):
        if "python" not in case or "rejects" in case or "unsound" in case:
            continue
        value = evaluate(case["python"])
        if not hasattr(value, "_repr_mimebundle_"):
            continue
        try:
            scene = scene_of(value)
        except CuteError as error:
            assert "a view draws" in str(error), case["python"]
            continue
        assert_fits_the_page(scene)
        if "offsets" in case:
            assert sorted(cells(scene.panels[0], scene.panels[0].same)) == sorted(case["offsets"])
        drawn += 1
    assert drawn > 1000


@pytest.mark.parametrize("topic", ["composition", "divides", "products", "complement", "inverses"])
def test_linked_cells_of_an_operation_agree(topic):
    checked = 0
    for case in recorded(f"cute/{topic}.jsonl"):
        call = ast.parse(case["python"], mode="eval").body
        if "offsets" not in case or not isinstance(call.func, ast.Name):
            continue
        name, arguments = call.func.id, list(map(evaluate, call.args))
        scene = scene_of(evaluate(name), *arguments)
        assert_fits_the_page(scene)
        first, last = scene.panels[0], scene.panels[-1]
        if name.endswith(("divide", "composition")):
            offset_of = dict(
                zip(cells(first, first.same), cells(first, first.labels[0]), strict=True)
            )
            pairs = zip(cells(last, last.same), cells(last, last.labels[0]), strict=True)
            assert all(offset_of.get(same, offset) == offset for same, offset in pairs), case[
                "python"
            ]
        elif name.endswith("product") and "copy" in last.groups:
            block = cute.offsets(arguments[0])[cells(last, last.groups["place"])]
            starts = zip(
                cells(last, last.groups["copy"]), cells(last, last.labels[0]) - block, strict=True
            )
            assert len(set(starts)) == last.groups["copy"].max() + 1, case["python"]
        checked += 1
    assert checked > 20


def test_a_ragged_divide_marks_what_sticks_out():
    result = scene_of(cute.zipped_divide, Layout((6, 8), (8, 1)), (4, 4)).panels[1]
    assert np.count_nonzero(result.colors == palette.OVERHANG) == 2 * 8


@pytest.mark.parametrize("seed", range(25))
def test_each_owner_is_the_thread_whose_partition_holds_the_element(seed):
    pick = random.Random(seed).choice
    threads = Layout((pick([2, 4, 8]), pick([1, 4, 16])), pick([cute.LayoutLeft, cute.LayoutRight]))
    atom = cute.Copy_Atom(cute.DefaultCopy, cute.half_t)
    tiled = cute.make_tiled_copy(atom, threads, Layout((pick([1, 2]), pick([1, 4]))))
    shape = tuple(extent * pick([1, 2, 3]) for extent in tiled.tiler)
    source, destination = Layout(shape), Layout(shape, cute.LayoutRight)
    owners, _, memory = scene_of(tiled, source, destination).panels
    thread = pick(range(tiled.threads))
    mine = tiled.get_slice(thread)
    for value, (row, column) in enumerate(
        cute.coords(mine.partition_S(cute.make_identity_tensor(shape)))
    ):
        assert spell(owners.labels[0], row, column) == f"T{thread}\nV{value}"
    written = mine.partition_D(cute.make_tensor(cute.make_smem_ptr(cute.half_t), destination))
    assert np.flatnonzero(memory.groups["thread"] == thread).tolist() == sorted(
        cute.offsets(written)
    )


def test_surplus_threads_are_drawn_outside_the_tile():
    scene = scene_of(NARROW, threads=64)
    assert scene.panels[0].shape == (16, 16)
    assert spell(scene.panels[0].hover, 8, 0).startswith("(8,0) is outside the tile: thread 32")
    assert "tensor" not in scene.summary + " ".join(key.meaning for key in scene.legend)
    assert "Outside the tensor" in scene_of(NARROW, (8, 16), threads=64).summary
    assert "128 values, from 32 of the threads" in scene.summary


def test_ldmatrix_has_two_sides():
    atom = cute.Copy_Atom(cute.SM75_U32x1_LDSM_N, cute.half_t)
    tiled = cute.make_tiled_copy(atom, Layout((8, 4), (4, 1)), Layout((1, 2)))
    source, destination = scene_of(tiled).panels
    assert (source.title, destination.title) == (
        "Source: who points at it",
        "Destination: who gets it",
    )
    assert labels(source, 1)[1] == ["T1"] * 8
    assert labels(destination, 1)[1] == ["T4", "T4", "T5", "T5", "T6", "T6", "T7", "T7"]


def shown_label(scene, index):
    """Which of a panel's labels the page has room for."""
    frame = page.arrange(scene).frames[index]
    sizes = style.label_sizes(scene.panels[index])
    return getattr(style.first_fit(sizes, frame.cell_width, frame.cell_height), "label", None)


def outlined(panel, line):
    return np.broadcast_to(dict(panel.outlines)[line], panel.shape)


@pytest.mark.parametrize(
    "op", ["SM75_U32x4_LDSM_N", "SM75_U16x8_LDSM_T", "SM90_U32x4_STSM_N", "SM90_U16x8_STSM_T"]
)
def test_both_sides_of_a_matrix_copy_show_values_and_the_four_matrices(op):
    atom = cute.Copy_Atom(getattr(cute, op), cute.half_t)
    operand = Layout(((4, 8), (2, 2, 2)), ((32, 1), (16, 8, 128)))
    scene = scene_of(cute.make_tiled_copy_impl(atom, operand, (16, 16)))
    for index, panel in enumerate(scene.panels):
        assert shown_label(scene, index) == 0
        assert (outlined(panel, Line.THICK) == np.kron([[0, 2], [1, 3]], np.ones((8, 8)))).all()
    assert {labels(panel)[8][8] for panel in scene.panels} == {"T24\nV0", "T0\nV6"}


@pytest.mark.parametrize(("values", "first_row"), [((1, 4), "0123"), ((4, 1), "0000")])
def test_memory_shows_values_and_what_one_instruction_moves(values, first_row):
    tiled = cute.make_tiled_copy(FLOAT4, Layout((2, 4), (4, 1)), Layout(values))
    scene = scene_of(tiled, *[Layout((8, 16), (16, 1))] * 2)
    assert [shown_label(scene, index) for index in range(3)] == [0, 0, 0]
    assert "".join(label[-1] for label in labels(scene.panels[1])[0][:4]) == first_row
    refused = values == (4, 1)
    assert len(set(outlined(scene.panels[1], Line.THIN)[0, :4])) == (4 if refused else 1)
    assert (scene.panels[1].marks == (Mark.CROSS if refused else Mark.NONE)).all()


@pytest.mark.parametrize(
    ("shape", "fits"), [((32, 32), True), ((16, 64), True), ((128, 128), False)]
)
def test_a_tile_shows_its_banks_or_has_a_lens_that_does(shape, fits):
    scene = cute.show_banks(NARROW, Layout(shape, cute.LayoutRight)).scenes[0]
    assert labels(scene.panels[2])[1][:3] == ["0", "1", "2"]
    assert (shown_label(scene, 2) == 0) == fits
    last = page.arrange(scene).frames[-1]
    assert (last.panel, last.lens) == (2, not fits)


@pytest.mark.parametrize(
    ("stages", "keys"),
    [(3, ["0.375 of a period"]), (8, ["one period"]), (12, ["one period", "0.5 of a period"])],
)
def test_only_a_whole_period_is_called_one(stages, keys):
    scene = scene_of(cute.composition(Swizzle(3, 0, 3), Layout((8, 1, stages))))
    assert [key.meaning for key in scene.legend if key.line is not None] == keys
    for panel in scene.panels[:2]:
        whole = dict(panel.outlines).get(Line.THICK, np.array(-1))
        assert np.count_nonzero(whole >= 0) == stages // 8 * 64


def test_overhang_is_grey_and_surplus_threads_are_red():
    [panel] = scene_of(NARROW, (6, 16), threads=40).panels
    assert panel.colors[6:, 0].tolist() == [palette.OVERHANG] * 2 + [palette.WRONG] * 2


@pytest.mark.parametrize(
    ("shape", "titles"), [((4, 8), ("row", "column")), ((4, (2, 4)), ("mode 0", "mode 1"))]
)
def test_a_plain_matrix_has_rows_and_columns(shape, titles):
    panel = scene_of(Layout(shape)).panels[0]
    assert (panel.rows.title, panel.columns.title) == titles


def test_a_copy_that_cute_refuses_is_drawn_with_its_error():
    scene = scene_of(NARROW, Layout((8, 16)), Layout((8, 16), (16, 1)))
    assert scene.panels and "src failed to vectorize" in scene.problem


def test_local_tile_and_local_partition_light_what_they_return():
    tensor = cute.make_tensor(cute.make_gmem_ptr(cute.float32_t), Layout((8, 12)))
    for operation, arguments in [
        (cute.local_tile, ((4, 4), (1, 2))),
        (cute.local_partition, (Layout((2, 4), (4, 1)), 5)),
    ]:
        scene = scene_of(operation, tensor, *arguments)
        lit = scene.panels[0].groups[scene.focus[0]] == scene.focus[1]
        assert np.flatnonzero(lit.T).tolist() == sorted(cute.offsets(operation(tensor, *arguments)))


def test_banks_and_sectors_draw_what_the_h100_counted():
    for case in recorded("h100/memory_instructions.jsonl"):
        if "wavefronts" in case:
            banks = cute.show_banks(case["op"], case["addresses"]).scenes[0].panels[1]
            assert (banks.colors != palette.BLANK).any(axis=1).sum() == case["wavefronts"]
        else:
            memory = cute.show_sectors(case["op"], case["addresses"]).scenes[0].panels[1]
            moved = np.count_nonzero(memory.colors != palette.BLANK) * min(4, case["bytes"])
            assert moved == 32 * case["sectors"]


def test_the_banks_of_a_tiled_copy_agree_with_the_finder():
    columns = cute.make_tiled_copy(FLOAT4, Layout((32, 1)), Layout((1, 4)))
    found = cute.find_swizzle((32, 32), cute.float32_t, read=columns)
    for layout, cost in (
        (Layout((32, 32), (32, 1)), found.unswizzled),
        (found.layout, found.wavefronts),
    ):
        assert f"The whole tile takes {cost} wavefronts" in str(cute.show_banks(columns, layout))


def test_bits_of_the_bool_mask():
    assert "the copy moves 1." in str(cute.show_bits(cute.Copy_Atom(cute.DefaultCopy, cute.bool_t)))
    for dtype in cute.uint8_t, cute.uint1_t:
        atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint8_t), dtype)
        assert "the copy moves 8." in str(cute.show_bits(atom))


def test_default_copy_counts_by_the_tensors_type():
    def said(atom, pointer, **options):
        return str(cute.show_bits(cute.Copy_Atom(cute.DefaultCopy, atom), pointer, **options))

    assert "1 bit to CuTe, and 8 bits to the pointer. They disagree" in said(
        cute.uint8_t, cute.bool_t
    )
    assert "They agree" in said(cute.bool_t, cute.uint8_t)
    assert "Of a thread's one value," in said(cute.bool_t, cute.bool_t, values=1)


@pytest.mark.parametrize("draw", [cute.show_banks, cute.show_sectors])
def test_a_misaligned_tile_is_told_to_pad_by_a_vector(draw):
    with pytest.raises(CuteError, match=r"offset 17.\nTry: Pad by a whole vector.* 4 elements"):
        draw(NARROW, Layout((8, 16), (17, 1)))
    rows = Layout((8, 16, 2), (32, 1, 17))
    shifted = cute.make_tensor(cute.make_gmem_ptr(cute.float32_t), rows)[None, None, 1]
    with pytest.raises(CuteError, match="Start the tensor at a multiple of 4"):
        draw(NARROW, shifted)


def test_local_tile_shows_values_and_the_overhang():
    matrix = cute.from_numpy(np.arange(100, 148).reshape(6, 8))
    scene = scene_of(cute.local_tile, matrix, (2, 3), (0, 2))
    [panel] = scene.panels
    assert panel.shape == (6, 9) and (panel.groups["tile"] == scene.focus[1]).sum() == 6
    assert labels(panel)[0][6:] == ["106", "107", "108"] and labels(panel)[5][8] == ""
    assert (panel.colors == palette.OVERHANG).sum(axis=0).tolist() == [0] * 8 + [6]
    inner = cute.local_tile(matrix, (2, 4), (1, 1))
    assert labels(scene_of(cute.local_tile, inner, (2, 2)).panels[0])[0][0] == "120"


@pytest.mark.parametrize("shape", [(6, 8), (5, 7, 2), ((2, 2), 5), 10])
@pytest.mark.parametrize("tiler", [(4,), (2,), (Layout(2, 2),), Layout(2)])
def test_every_tile_is_drawn_whole(shape, tiler):
    if tiler == Layout(2) and shape == (5, 7, 2):
        shape = (7,)
    divided = cute.zipped_divide(Layout(shape), tiler)
    [panel] = scene_of(cute.local_tile, Layout(shape), tiler).panels
    for tile in range(cute.size(divided, 1)):
        drawn = np.array(labels(panel))[(panel.groups["tile"] == tile) & (panel.colors > 0)]
        assert sorted(map(int, drawn)) == sorted(
            divided(place, tile) for place in range(cute.size(divided, 0))
        )


def test_only_tiles_in_one_piece_are_outlined():
    atom = cute.Copy_Atom(cute.DefaultCopy, cute.int32_t)
    for mode, is_outlined in (4, True), (Layout(4, 1), True), (Layout(4, 3), False):
        tiled = cute.make_tiled_copy_impl(atom, Layout((2, 2), (2, 1)), (mode,))
        assert (Line.DASHED in dict(scene_of(tiled, (12,)).panels[0].outlines)) == is_outlined
        assert "Outside" not in scene_of(tiled).summary


def test_titles_use_the_lessons_words():
    assert scene_of(cute.composition, Layout(8), Layout(4)).panels[1].title == "B: 1-D indices of A"
    scene = scene_of(cute.composition(Swizzle(3, 0, 3), Layout((8, 1, 3))))
    assert scene.panels[0].title == "The offset of each coordinate"
    assert scene.panels[0].columns == PanelAxis("mode 2", [0, 1, 2])
    assert "each value of bits 0 to 2, before the swizzle" in scene.legend[0].meaning


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("show(Layout((2**20, 2**20)))", "a view draws from 1 to 262,144"),
        ("show(NARROW, (2**20, 2**20))", "a view draws"),
        ("show(NARROW, Layout((2**12, 2**12)))", "a view draws"),
        ("show(logical_divide, Layout(2**40), 2)", "a view draws"),
        ("show(Swizzle(10, 0, 20))", "a view draws"),
        ("show('(4,8):(8,1)')", "parse"),
        ("show([])", "can't draw"),
        ("show(Layout(4), thread=1)", "width="),
        ("show(Layout(4), width=0)", "width=0"),
        ("show(Layout(4), Layout(8))", "a list"),
        ("show(size, Layout(4))", "gives a layout"),
        ("show(composition)", "arguments"),
        ("show(zipped_divide, Layout(4))", "arguments"),
        ("show(NARROW, thread=32)", "from 0 to 31"),
        ("show(NARROW, threads=10**9)", "1024 threads"),
        ("show_banks('ld.shared.b32', 5)", "a list"),
        ("show_banks('ld.shared.b32', range(10**12))", "more addresses"),
        ("show_banks(NARROW, Layout((8, 16), (16, 1)), instruction=1)", "from 0 to 0"),
        ("show(local_partition, Layout(8), Layout(2, -1))", "negative coordinates"),
        ("show_bits(Layout(4))", "takes a TiledCopy"),
    ],
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(CuteError, match=cause):
        eval(source, vars(cute) | {"NARROW": NARROW})
