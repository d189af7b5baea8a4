import functools
import itertools
import random
import time
import timeit

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.hardware.costs import count_wavefronts
from tests.hardware.swizzle_problems import (
    LARGE,
    NEED_PANELS,
    by_rows,
    cp_async,
    gemm_tile,
    ldmatrix,
    plain,
    random_problem,
    thread_1876,
)

FLOAT, HALF = cute.float32_t, cute.half_t
ROWS, COLUMNS = plain(FLOAT, by_rows(4, 32)), plain(FLOAT, cute.Layout((32, 4)))


class Counter:
    """Counts wavefronts from a table of offsets, by another road than the finder's."""

    def __init__(self, shape, dtype, write, read):
        self.dtype, self.copies = dtype, []
        numbered = cute.make_tensor(cute.make_smem_ptr(dtype), cute.Layout(shape))
        for copy, verb, side in (write, "st", "partition_D"), (read, "ld", "partition_S"):
            op = copy.atom.op
            owned = [getattr(copy.get_slice(t), side)(numbered) for t in range(cute.size(copy))]
            elements = np.stack([cute.offsets(x).reshape(-1, op.bits // dtype.bits) for x in owned])
            name = op.instruction if op.is_warp_wide else f"{verb}.shared.b{op.bits}"
            self.copies.append((name, elements))  # (thread, call, value)

    def __call__(self, table):
        """None if a vector is split."""
        total = 0
        for op, elements in self.copies:
            places = table[elements]
            if (places != places[..., :1] + np.arange(places.shape[-1])).any():
                return None
            addresses = np.pad(
                places[..., 0].T, [(0, 0), (0, -len(places) % 32)], constant_values=-8
            )
            addresses = addresses.reshape(-1, 32)
            total += count_wavefronts(op, addresses * self.dtype.bits // 8, addresses >= 0).sum()
        return total


def partitions(layout, dtype, write, read):
    tensor = cute.make_tensor(cute.make_smem_ptr(dtype), layout)
    try:
        for thread in range(cute.size(write)):
            write.get_slice(cute.dyn(thread)).partition_D(tensor)
        for thread in range(cute.size(read)):
            read.get_slice(cute.dyn(thread)).partition_S(tensor)
    except cute.CuteError:
        return False
    return True


def every_layout(rows, columns):
    """Panels of each width under each swizzle whose period divides the tile, with no shortcuts."""
    fields = itertools.product(range(1, 6), range(8), range(1, 12))
    swizzles = [cute.Swizzle(0, 0, 0)] + [cute.Swizzle(b, m, s) for b, m, s in fields if s >= b]
    for width in (n for n in range(1, columns + 1) if columns % n == 0):
        panels = cute.Layout((rows, (width, columns // width)), (width, (1, rows * width)))
        table = cute.offsets(panels)
        for swizzle in (each for each in swizzles if table.size % each.period == 0):
            yield swizzle, panels, table


@pytest.mark.parametrize("seed", range(40))
def test_no_layout_beats_the_answer_and_none_as_good_is_simpler(seed):
    shape, dtype, write, read = problem = random_problem(random.Random(seed))
    found, count = cute.find_swizzle(*problem), Counter(*problem)
    own = cute.offsets(by_rows(*shape))
    assert sorted(cute.offsets(found.layout)) == sorted(own)
    assert count(cute.offsets(found.layout)) == found.wavefronts >= found.ideal
    assert count(own) == found.unswizzled
    assert partitions(found.layout, dtype, write, read)

    def merit(cost, table, swizzle):
        in_panels = not np.array_equal(table, own)
        return cost, in_panels, swizzle.bits, 0 if in_panels else swizzle.period

    unswizzled = cute.offsets(getattr(found.layout, "inner", found.layout))
    to_beat = merit(found.wavefronts, unswizzled, found.swizzle or cute.Swizzle(0, 0, 0))
    for swizzle, panels, table in every_layout(*shape):
        if merit(found.ideal, table, swizzle) >= to_beat:
            continue
        cost = count(swizzle(table))
        if cost is not None and merit(cost, table, swizzle) < to_beat:
            layout = cute.composition(swizzle, panels)
            assert not partitions(layout, dtype, write, read), layout


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize(
    ("name", "atom", "wavefronts"),
    [
        ("a swizzle across four panels", "Sw<2,2,7> o _0 o (_128,(_4,_4)):(_4,(_1,_512))", 128),
        ("a swizzle across two panels", "Sw<1,2,3> o _0 o (_8,(_4,_2)):(_4,(_1,_32))", 4),
        ("panels of four bytes", "(_64,_4):(_4,_1)", 96),
        ("panels of one column", "(_32,_1):(_1,_1)", 192),
        ("panels of 24 columns", "(_96,_24):(_24,_1)", 2304),
    ],
)
def test_answers_that_need_panels(name, atom, wavefronts, stages):
    found = cute.find_swizzle(*NEED_PANELS[name], stages)
    assert (str(found.atom), found.wavefronts) == (atom, wavefronts)
    for table in cute.offsets(found.layout).reshape(stages, -1):
        assert Counter(*NEED_PANELS[name])(table) == wavefronts


def test_a_column_major_tile_gets_the_transposed_answer():
    write = plain(FLOAT, cute.Layout((2, 4)), (4, 2), 128)
    read = plain(FLOAT, by_rows(4, 4), (2, 1), 64)
    found = cute.find_swizzle(cute.Layout((24, 16)), FLOAT, write, read)
    write = plain(FLOAT, by_rows(4, 2), by_rows(2, 4), 128)
    read = plain(FLOAT, cute.Layout((4, 4)), (1, 2), 64)
    mirror = cute.find_swizzle((16, 24), FLOAT, write, read)
    assert found.wavefronts == mirror.wavefronts < found.unswizzled
    assert all(found.layout(i, j) == mirror.layout(j, i) for i in range(24) for j in range(16))


@pytest.mark.parametrize("name", LARGE)
def test_a_large_tile_takes_under_a_second(name):
    search = functools.partial(cute.find_swizzle, *LARGE[name])
    assert min(timeit.repeat(search, timer=time.process_time, repeat=2, number=1)) < 1


@pytest.mark.parametrize("seed", range(40))
def test_no_padding_beats_the_comparison(seed):
    (rows, columns), dtype, write, read = problem = random_problem(random.Random(seed))
    found, count = cute.find_swizzle(*problem), Counter(*problem)
    vector = max(write.atom.op.bits, read.atom.op.bits) // dtype.bits
    cost, padding = min(
        (count(cute.offsets(cute.Layout((rows, columns), (columns + padding, 1)))), padding)
        for padding in range(0, 2048 // dtype.bits, vector)
    )
    if padding == 0:
        assert found.padding is None
    else:
        assert (found.padding.wavefronts, found.padding.elements) == (cost, padding)
        assert count(cute.offsets(found.padding.layout)) == cost
        assert found.padding.extra_bytes == rows * padding * dtype.bits // 8


@pytest.mark.parametrize("stages", [2, 3, 4, 5])
@pytest.mark.parametrize(
    ("width", "swizzle"),
    [(128, None), (256, (1, 7, 3)), (384, None), (512, (2, 7, 3)), (1024, (3, 7, 3))],
)
def test_thread_1876(width, swizzle, stages):
    found = cute.find_swizzle(*thread_1876(width), stages=stages)
    assert found.swizzle == (swizzle and cute.Swizzle(*swizzle))
    assert found.wavefronts == found.ideal == 2 * width // 128
    assert cute.product_each(found.layout.shape) == (8, width, stages)
    assert cute.cosize(found.layout) == 8 * width * stages


def test_a_width_that_is_no_power_of_two_gets_an_atom_that_is():
    found = cute.find_swizzle(*gemm_tile(384), stages=3)
    assert found.atom == cute.composition(cute.Swizzle(3, 3, 4), by_rows(8, 128))
    assert found.wavefronts == found.ideal < found.unswizzled
    assert (found.padding.elements, found.padding.extra_bytes) == (8, 32 * 16 * 3)


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize(
    "tile", [(96, 96), [32, 64], cute.Layout((96, 96)), cute.Layout((32, (8, 4)), (8, (1, 256)))]
)
def test_the_python_text_rebuilds_a_layout_with_those_costs(tile, stages):
    found, names = cute.find_swizzle(tile, FLOAT, ROWS, COLUMNS, stages=stages), {"cute": cute}
    exec(found.python, names)
    assert names["layout"] == found.layout
    shape = cute.product_each(found.layout.shape)[:2]
    for table in cute.offsets(found.layout).reshape(stages, -1):
        assert Counter(shape, FLOAT, ROWS, COLUMNS)(table) == found.wavefronts < found.unswizzled


def test_a_tile_of_rank_one():
    eighths = cute.make_tiled_copy(ROWS.atom, cute.Layout(32), cute.Layout(8))
    found = cute.find_swizzle(1024, FLOAT, read=[eighths])
    assert (found.swizzle, found.unswizzled, found.wavefronts) == (cute.Swizzle(3, 0, 5), 256, 32)


def test_an_auto_vectorising_copy_keeps_its_width():
    atom, values = cute.Copy_Atom(cute.AutoVectorizingCopy, HALF), cute.Layout((1, 8))
    read = cute.make_tiled_copy(atom, cute.Layout((32, 4)), values)
    found = cute.find_swizzle((64, 64), HALF, read=read)
    assert (found.swizzle, found.copies[0].op) == (cute.Swizzle(3, 3, 3), "ld.shared.b128")


@pytest.mark.parametrize(("values", "assumes"), [((1, 2), True), ((1, 1), True), ((2, 1), False)])
def test_the_report_says_which_registers_an_auto_vectorising_copy_needs(values, assumes):
    atom = cute.Copy_Atom(cute.AutoVectorizingCopy, HALF)
    read = cute.make_tiled_copy(atom, cute.Layout((32, 1)), cute.Layout(values))
    found = cute.find_swizzle((64, 64), HALF, read=read)
    assert ("make_fragment_like" in str(found)) == assumes

    @cute.kernel
    def fetch(layout, read):
        tile = cute.make_tensor(cute.shared_memory(HALF, cute.cosize(layout)), layout)
        mine = read.get_slice(cute.threadIdx.x).partition_S(tile)
        registers = cute.make_fragment_like(mine)
        cute.copy(read, mine, registers)

    (cost,) = fetch.simulate(found.layout, read, grid=1, block=32).costs
    assert (cost.op, cost.count) == (found.copies[0].op, found.wavefronts)


def test_padding_never_splits_a_vector_that_spans_rows():
    read = plain(FLOAT, cute.Layout((8, 1)), by_rows(8, 2), 128)
    found = cute.find_swizzle((64, 2), FLOAT, read=read)
    assert found.padding is None
    assert "Padding wasn't tried" in str(found)


def test_the_report():
    assert str(cute.find_swizzle(*gemm_tile(64), stages=3)) == REPORT


REPORT = """\
Use Swizzle(3, 3, 3) on an atom of 8x64. It leaves no bank conflicts.

  Wavefronts a stage       plain   found  padded   ideal
  write st.shared.b128        32      32      32      32
  read  ldmatrix.x4          256      32      32      32
  all                        288      64      64      64

It XORs bits 6 to 8 of an offset into bits 3 to 5, so runs of 8 elements stay whole. It
repeats after 512 elements, and takes no extra memory.
The best padding is 8, as (_32,_64,_3):(_72,_1,_2304). It takes 1,536 more bytes (12.5%).
cp.async is judged as a store of the same width.

Python:
  atom = cute.composition(cute.Swizzle(3, 3, 3), cute.Layout((8, 64), (64, 1)))
  layout = cute.tile_to_shape(atom, (32, 64, 3))

C++:
  auto atom = composition(Swizzle<3, 3, 3>{}, Layout<Shape<_8, _64>, Stride<_64, _1>>{});
  auto layout = tile_to_shape(atom, make_tuple(_32{}, _64{}, _3{}));"""


@pytest.mark.parametrize(
    ("problem", "says"),
    [
        (thread_1876(384), "No swizzle is needed"),
        (
            ((32, 32), FLOAT, plain(FLOAT, by_rows(16, 8), (1, 4), 128), COLUMNS),
            "in every layout that was tried and that CuTe can partition. The search covered the "
            "tile's own order and narrower panels, with swizzles whose period divides 1024, and "
            "kept runs of 4 elements whole.",
        ),
        (
            ((32, 6), FLOAT, None, plain(FLOAT, cute.Layout((4, 6)), (8, 1))),
            "(1, 3, 2) on an atom of 32x6 the copies would take 8 wavefronts, but CuTe can't",
        ),
        (
            (
                (24, 16),
                FLOAT,
                plain(FLOAT, by_rows(6, 16)),
                plain(FLOAT, by_rows(4, 2), (1, 4), 128),
            ),
            "take 24 wavefronts, but CuTe can't partition that for the TiledCopy of 96 threads",
        ),
        (
            (
                (24, 32),
                FLOAT,
                plain(FLOAT, by_rows(1, 32)),
                plain(FLOAT, cute.Layout((4, 4)), (1, 4), 64),
            ),
            "no one layout suits them all",
        ),
    ],
)
def test_it_says_why_conflicts_remain(problem, says):
    assert says in " ".join(str(cute.find_swizzle(*problem)).split())


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (((32, 32), FLOAT), "needs a copy"),
        (((32, 32), "float", ROWS), "Expected an element type"),
        (("32x32", FLOAT, ROWS), "must be a plain layout"),
        (((32, 0), FLOAT, ROWS), "extent of 0"),
        (((32, cute.dyn(32)), FLOAT, ROWS), "run-time integer"),
        (((2**20, 2**20), FLOAT, ROWS), "the limit is 262,144"),
        ((cute.Layout((32, 32), (33, 1)), FLOAT, ROWS), "Pass it unpadded"),
        ((cute.composition(cute.Swizzle(5, 0, 5), by_rows(32, 32)), FLOAT, ROWS), "already"),
        (((32, 32), FLOAT, ROWS, 3), "stages=3"),
        (((32, 32), FLOAT, ROWS.atom), r"float32_t\) is only an atom"),
        (((32, 32), FLOAT, ROWS.get_slice(3)), r"not the ThrCopy thread 3\."),
        (((32, 32), HALF, ROWS), "counts an element as 32 bits"),
        (((32, 48), FLOAT, ROWS), "doesn't divide the tile"),
        ((1024, FLOAT, ROWS), "doesn't divide the tile"),
        (((8, 64), HALF, ldmatrix(HALF)), "Pass this copy as `read`"),
        (((8, 64), HALF, None, cp_async(HALF, 8, 8)), "Pass this copy as `write`"),
        (((32, 32), FLOAT, plain(FLOAT, by_rows(8, 4), (4, 1), 128)), "No swizzle exists"),
    ],
)
def test_bad_input_names_the_cause(arguments, says):
    with pytest.raises(cute.CuteError, match=says):
        cute.find_swizzle(*arguments)


@pytest.mark.parametrize("stages", [0, -1, 2.5, 10**9])
def test_bad_stages_are_refused(stages):
    with pytest.raises(cute.CuteError, match="number of stages"):
        cute.find_swizzle((32, 32), FLOAT, ROWS, stages=stages)


@pytest.mark.parametrize(("width", "left", "narrower"), [(768, 18, 256), (1536, 32, 512)])
def test_conflicts_that_a_narrower_writer_removes(width, left, narrower):
    tile, bit, write, _ = thread_1876(width)
    read = plain(bit, cute.Layout((8, width // 128)), (1, 128), 128)
    found = cute.find_swizzle(tile, bit, write, read, stages=3)
    assert (found.wavefronts, found.ideal) == (left, width // 64)
    assert str(found).startswith("Conflicts remain.")
    better = found.with_narrower_copies
    writer, reader = (cost.copy for cost in better.copies)
    assert (writer.tile_shape, writer.atom, reader) == ((8, narrower), write.atom, read)
    assert str(writer.made_from[0]) in str(found)
    again = cute.find_swizzle(tile, bit, writer, read, stages=3)
    assert (again.wavefronts, again.layout) == (found.ideal, better.layout)
    assert again.with_narrower_copies is None


@pytest.mark.parametrize(
    ("make", "op", "tile"),
    [
        (cute.make_tiled_copy_A, cute.SM75_U32x4_LDSM_N, cute.Layout((64, 64), (64, 1))),
        (cute.make_tiled_copy_B, cute.SM75_U32x4_LDSM_N, cute.Layout((64, 64), (64, 1))),
        (cute.make_tiled_copy_B, cute.SM75_U16x8_LDSM_T, cute.Layout((64, 64))),
        (cute.make_tiled_copy_C, cute.SM90_U32x4_STSM_N, cute.Layout((64, 64), (64, 1))),
        (cute.make_tiled_copy_C, cute.AutoVectorizingCopy, cute.Layout((64, 64), (64, 1))),
    ],
)
def test_copies_made_from_an_mma(make, op, tile):
    mma = cute.make_tiled_mma(
        cute.SM80_16x8x16_F16F16F16F16_TN, cute.Layout((2, 2, 1)), (32, 32, 16)
    )
    role = "write" if make is cute.make_tiled_copy_C else "read"
    copy = make(cute.Copy_Atom(op, cute.half_t), mma)
    found = cute.find_swizzle(tile, cute.half_t, **{role: copy})
    assert found.swizzle == cute.Swizzle(3, 3, 3)
    assert found.unswizzled == 8 * found.wavefronts == 8 * found.ideal
