"""`explore_swizzle`: sliders for a swizzle's B, M and S on a tile."""

from dataclasses import replace

from ...algebra import ComposedLayout, Swizzle
from ...algebra.modes import plain_layout
from ...algebra.swizzled_layout import LayoutLike
from ...tensors import TiledCopy, float32_t, int32_t, offsets
from ..drawing.view import View
from ..scenes.layout_scenes import tensor_scene
from ..scenes.scene import Scene
from ..scenes.swizzle_scenes import period_notes, swizzled_scene
from .explore import Explorer, source_scene
from .samples import as_text, counting_tensor, read_layout, warp_copy
from .showing import show, show_banks
from .trial_kernels import run_in_global

_FIRST_SWIZZLE = Swizzle(1, 1, 1)


def explore_swizzle(
    tile: str | LayoutLike = "(8,8):(1,8)",
    swizzle: Swizzle = _FIRST_SWIZZLE,
    *,
    view: str = "values",
    read: TiledCopy | None = None,
) -> View:
    """Sliders for B, M and S on a tile, which is a layout or its text.

    `view` starts as "values" (a tensor that counts along its rows, logical beside physical),
    "offsets" (with the bits) or "banks". The banks are those of the TiledCopy `read`, or else of
    a warp that reads floats across the rows.
    """
    if isinstance(tile, ComposedLayout):
        swizzle, tile = tile.swizzle, tile.inner
    dtype = read.atom.dtype if read else float32_t

    def swizzled(tile: str, B: int, M: int, S: int) -> ComposedLayout:
        return ComposedLayout(Swizzle(B, M, S), 0, plain_layout(read_layout("tile", tile)))

    def draw(tile: str, B: int, M: int, S: int, view: str) -> list[Scene | View]:
        layout = swizzled(tile, B, M, S)
        if view == "banks":
            reader = read or warp_copy(layout, dtype, across=True, bits=0)
            return [show_banks(reader, layout), source_scene(tile=layout, read=reader)]
        if view == "offsets":
            return [swizzled_scene(layout), source_scene(tile=layout)]
        scene = tensor_scene(counting_tensor(layout, int32_t))
        notes = period_notes(layout, offsets(layout))
        title = f"A tensor with the layout {layout}"
        return [replace(scene, title=title, notes=notes), source_scene(tile=layout)]

    def run(tile: str, B: int, M: int, S: int, view: str) -> View:
        layout = swizzled(tile, B, M, S)
        tiled = warp_copy(layout, dtype, across=False, bits=0)
        return show(run_in_global(tiled, layout), memory=True)

    fields = {"B": swizzle.bits, "M": swizzle.base, "S": swizzle.shift}
    ranges = {name: (min(0, start), max(8, start)) for name, start in fields.items()}
    controls = {**ranges, "tile": as_text(tile), "view": ["values", "offsets", "banks"]}
    return Explorer(draw, controls, run, starts=fields | {"view": view})
