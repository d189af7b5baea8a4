"""The scene of a TiledMMA: who holds each element of A, B and C."""

from dataclasses import replace

import numpy as np

from ...algebra import dyn, size, to_text
from ...algebra.text import counted
from ...tensors import make_identity_tensor
from ...tensors.copy_ops import WARP
from ...tensors.mma import TiledMMA, tile_shape
from ...tensors.mma.mma_ops import MODES_OF, Matrix
from .copy_scenes import count_threads, within
from .grid import check_size
from .owners import Owners
from .scene import PanelAxis, Scene


def mma_scene(mma: TiledMMA, *, thread: int | None = None, warp: int | None = None) -> Scene:
    threads = count_threads(mma.threads)
    focus = None
    if thread is not None:
        focus = "thread", within("thread", thread, threads)
    elif warp is not None and within("warp", warp, -(-threads // WARP)) >= 0 and threads > WARP:
        focus = "warp", int(warp)
    first = thread if warp is None or thread is not None else warp * WARP
    owners = {matrix: replace(_owners(mma, matrix), chosen=first) for matrix in MODES_OF}

    panels, cells = [], 0
    for matrix, held in owners.items():
        rows, columns = ("mnk"[mode] for mode in MODES_OF[matrix])
        extents = " x ".join(map(str, mma.tile_of(matrix)))
        subtitle = f"{rows.upper()} x {columns.upper()} = {extents}, {mma.op.type_of(matrix)}"
        panel = held.panel(f"Who holds {matrix}", subtitle=subtitle)
        same = held.grid.index + cells  # no element of one matrix is an element of another
        panels.append(replace(panel, rows=PanelAxis(rows), columns=PanelAxis(columns), same=same))
        cells += held.grid.size

    counts = [f"{len(held.element)} of {matrix}" for matrix, held in owners.items()]
    notes = [
        f"{mma.op}, with {' x '.join(map(str, mma.atoms))} atoms side by side along M, N and K.",
        f"In each tile a thread holds these values: {', '.join(counts)}.",
    ]
    for matrix, along in ("A", 1), ("B", 0), ("C", 2):
        if (copies := mma.atoms[along]) > 1:
            what = "a partial sum for each" if matrix == "C" else "each"
            notes.append(
                f"{copies} threads hold {what} element of {matrix}, one for each atom along "
                f"{'MNK'[along]}."
            )
    notes += [f"{matrix}: {said}" for matrix, held in owners.items() for said in held.warnings]
    keys = {key.meaning: key for held in owners.values() for key in held.legend}
    title = f"TiledMMA: {counted(threads, 'thread')}, a tile of {to_text(tile_shape(mma))}"
    return Scene(title, panels, list(keys.values()), notes, focus=focus)


def _owners(mma: TiledMMA, matrix: Matrix) -> Owners:
    tile = mma.tile_of(matrix)
    check_size(int(size(tile)), f"A tile of {matrix}")
    everyone = mma.get_slice(dyn(np.arange(mma.threads)))
    share = everyone.partition(matrix, make_identity_tensor(tile))
    values = int(size(mma.op.layout_of(matrix), 1))
    return replace(Owners.of(tile, share, mma.threads), vector=values, whole="tile")
