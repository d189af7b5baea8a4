"""The ready-made explorers: of a swizzle, of a TiledCopy, and of whatever is pasted."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from ... import tensors
from ...algebra import ComposedLayout, CuteError, Layout, LayoutLeft, LayoutRight, Swizzle, rank
from ...algebra.modes import plain_layout
from ...hardware import find_swizzle
from ...parsing import parse
from ...tensors import Copy_Atom, TiledCopy, float32_t, make_tiled_copy, to_cpp
from ...tensors.element_types import ELEMENT_TYPES, ElementType, unsigned
from ..drawing.view import View
from ..scenes.accesses import accesses_of
from ..scenes.copy_scenes import as_tensor, copy_scene, spoken
from ..scenes.grid import Grid
from ..scenes.layout_scenes import gives_coordinates, tensor_scene
from ..scenes.scene import Listing, Scene
from ..scenes.swizzle_scenes import period_notes, swizzled_scene
from .explore import Explorer, source_scene
from .samples import counting_tensor, major_mode, read_layout, tile_for, warp_copy
from .showing import show, show_banks, show_sectors
from .trial_kernels import run_in_global, run_through_shared

_FIRST_SWIZZLE = Swizzle(1, 1, 1)
_ELEMENTS = {name: dtype for name, dtype in ELEMENT_TYPES.items() if dtype.bits <= 64}
_WIDTHS = (8, 16, 32, 64, 128)
_INSTRUCTIONS = [
    tensors.DefaultCopy,
    *(tensors.UniversalCopy(unsigned(bits)) for bits in _WIDTHS),
    *(tensors.SM80_CP_ASYNC_CACHEALWAYS(unsigned(bits)) for bits in _WIDTHS[2:]),
    tensors.SM80_CP_ASYNC_CACHEGLOBAL(tensors.uint128_t),
]
_READERS = {
    "across rows, 128 bits each": partial(warp_copy, across=True, bits=128),
    "across rows, one element each": partial(warp_copy, across=True, bits=0),
    "along rows, 128 bits each": partial(warp_copy, across=False, bits=128),
}


def explore_swizzle(
    tile: Any = "(8,8):(1,8)",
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
        tile, swizzle = tile.inner, tile.swizzle
    dtype = read.atom.dtype if read else float32_t

    def swizzled(tile: str, B: int, M: int, S: int, view: str) -> ComposedLayout:
        return ComposedLayout(Swizzle(B, M, S), 0, plain_layout(read_layout("tile", tile)))

    def draw(**settings: Any) -> list[Any]:
        layout = swizzled(**settings)
        if settings["view"] == "banks":
            reader = read or warp_copy(layout, dtype, across=True, bits=0)
            return [show_banks(reader, layout), source_scene(tile=layout, read=reader)]
        if settings["view"] == "offsets":
            return [swizzled_scene(layout), source_scene(tile=layout)]
        scene = tensor_scene(counting_tensor(layout, tensors.int32_t))
        notes = period_notes(layout, tensors.offsets(layout))
        title = f"A tensor with the layout {layout}"
        return [replace(scene, title=title, notes=notes), source_scene(tile=layout)]

    def run(**settings: Any) -> Any:
        layout = swizzled(**settings)
        tiled = warp_copy(layout, dtype, across=False, bits=0)
        return show(run_in_global(tiled, layout), memory=True)

    fields = {"B": swizzle.bits, "M": swizzle.base, "S": swizzle.shift}
    ranges = {name: (min(0, start), max(8, start)) for name, start in fields.items()}
    controls = {**ranges, "tile": str(tile), "view": ["values", "offsets", "banks"]}
    return Explorer(draw, controls, run, starts=fields | {"view": view})


def explore_copy(
    tiled: TiledCopy | None = None,
    source: Any = None,
    destination: Any = None,
    *,
    view: str = "owners",
) -> View:
    """Controls for each part of `make_tiled_copy`, from global into shared memory.

    `source` and `destination` are layouts or tensors, and by default one tile. `view` starts as
    "owners", "sectors" (of the source) or "banks" (of the destination).
    """
    if tiled is None:
        atom = Copy_Atom(tensors.UniversalCopy(tensors.uint128_t), float32_t)
        tiled = make_tiled_copy(atom, Layout((8, 4), (4, 1)), Layout((1, 4)))
    if not isinstance(tiled, TiledCopy) or not tiled.made_from:
        raise CuteError(
            "explore_copy starts from a TiledCopy that make_tiled_copy made.",
            fix="playground(tiled) takes any other.",
        )

    def parts(settings: dict[str, Any]) -> tuple[TiledCopy, Any, Any, int]:
        layouts = (read_layout(name, settings[name]) for name in ("threads", "values"))
        made = make_tiled_copy(Copy_Atom(settings["atom"], settings["element"]), *layouts)
        src = read_layout("source", settings["source"].strip() or str(tile_for(made)))
        dst = read_layout("destination", settings["destination"].strip() or str(src))
        return made, src, dst, int(made.threads) + settings["extra_threads"]

    def draw(**settings: Any) -> list[Any]:
        made, src, dst, threads = parts(settings)
        views: dict[str, Callable[[], Any]] = {
            "owners": partial(copy_scene, made, src, dst, threads=threads),
            "sectors": partial(show_sectors, made, src, store=False),
            "banks": partial(show_banks, made, dst, store=True),
        }
        return [views[settings["view"]](), source_scene(tiled=made, source=src, destination=dst)]

    op, dtype = tiled.atom.op, tiled.atom.dtype
    given = ["" if x is None else str(getattr(x, "layout", x)) for x in (source, destination)]
    controls = {
        "threads": str(tiled.made_from[0]),
        "values": str(tiled.made_from[1]),
        "source": given[0],
        "destination": given[1],
        "atom": {spoken(each): each for each in [*_INSTRUCTIONS, op]},
        "element": _ELEMENTS | {dtype.name: dtype},
        "extra_threads": (0, 64, 8),
        "view": ["owners", "sectors", "banks"],
    }
    explorer = Explorer(
        draw,
        controls,
        lambda **settings: run_through_shared(*parts(settings)),
        starts={"atom": op, "element": dtype, "view": view},
    )
    explorer.controls["source"].placeholder = "one tile"
    explorer.controls["destination"].placeholder = "as the source"
    return explorer


def playground(pasted: Any = "(8,32):(32,1)", tile: Any = "") -> View:
    """Paste a layout or a TiledCopy: its picture, its bank conflicts, and a swizzle against them.

    A layout is taken as a shared tile of `element`s that one warp writes along its rows. A
    TiledCopy works on `tile`, or on one tile of its own. `reader` is a warp that then reads it.
    """

    def parts(paste: str, tile: str, element: ElementType, **_: Any) -> tuple[Any, Any, Any]:
        """What was pasted, the copy, and the tile."""
        value = parse(paste)
        value = Layout(value) if isinstance(value, int | tuple) else value
        if isinstance(value, TiledCopy):
            return value, value, read_layout("tile", tile.strip() or str(tile_for(value)))
        if (
            isinstance(value, Layout | ComposedLayout)
            and rank(value) > 1
            and not gives_coordinates(value)
        ):
            return value, warp_copy(value, element, across=False, bits=128), value
        return value, None, None

    def draw(reader: Callable[..., TiledCopy], view: str, **settings: Any) -> list[Any]:
        value, tiled, layout = parts(**settings)
        if tiled is None:
            return [show(value), source_scene(x=value)]
        name = "tiled" if value is tiled else "tile"
        return [*_diagnosis(value, tiled, layout, reader, view), source_scene(**{name: value})]

    def run(**settings: Any) -> Any:
        value, tiled, layout = parts(**settings)
        if tiled is None:
            raise CuteError(f"A kernel needs a TiledCopy or a tile of two modes, not {value}.")
        return run_through_shared(tiled, plain_layout(layout), layout, int(tiled.threads))

    text = to_cpp(pasted) if isinstance(pasted, TiledCopy) else str(pasted)
    controls = {
        "paste": _text_area(text),
        "tile": str(getattr(tile, "layout", tile)),
        "element": dict(ELEMENT_TYPES),
        "reader": _READERS,
        "view": ["picture", "banks of the copy", "banks of the reader"],
    }
    copy = _pasted_copy(text)
    explorer = Explorer(draw, controls, run, {"element": copy.atom.dtype if copy else float32_t})
    explorer.controls["tile"].placeholder = "for a TiledCopy"
    explorer.controls["paste"].observe(lambda _: _follow_paste(explorer.controls), "value")
    _follow_paste(explorer.controls)
    return explorer


def _pasted_copy(text: str) -> TiledCopy | None:
    with contextlib.suppress(CuteError):  # the explorer shows it
        if isinstance(value := parse(text), TiledCopy):
            return value
    return None


def _follow_paste(controls: dict[str, Any]) -> None:
    """Grey out the controls that what was pasted has no use for."""
    from .controls import rows_for

    text = controls["paste"].value
    copy = _pasted_copy(text)
    controls["paste"].rows = rows_for(text)
    controls["tile"].disabled = copy is None
    controls["element"].disabled = copy is not None
    controls["reader"].disabled = copy is not None and copy.atom.op.kind == "ldmatrix"
    if copy:
        controls["element"].value = copy.atom.dtype


def _text_area(text: str) -> Any:
    from .controls import make_control

    control = make_control("paste", "\n")
    control.value = text
    return control


def _diagnosis(
    value: Any, tiled: TiledCopy, layout: Any, reader: Callable[..., TiledCopy], view: str
) -> list[Any]:
    dtype, reads = tiled.atom.dtype, tiled.atom.op.kind == "ldmatrix"
    picture = show(tiled, layout) if value is tiled else show(value)
    notes = []
    try:
        if reads:
            write, read = warp_copy(layout, dtype, across=False, bits=128), tiled
        else:
            write, read = tiled, reader(layout, dtype)
        banks = {
            "copy": show_banks(tiled, layout, store=not reads),
            "reader": show_banks(read, layout),
        }
        notes = [f"The {who}'s first {each.scenes[0].title}." for who, each in banks.items()]
        notes = notes[:1] if reads else notes
        picture = banks.get(view.rpartition(" ")[2], picture)
        report = "This tile has no bank conflicts, for the copy or for the reader."
        if _conflicts(write, layout, store=True) or _conflicts(read, layout, store=False):
            report = _report(_one_stage(layout), dtype, write, read)
    except CuteError as error:
        return [
            picture,
            Scene("Diagnosis", notes=notes, problem=f"{error.kind}: {error}"),
        ]
    return [picture, Scene("Diagnosis", notes=notes, listings=[Listing("", report)])]


def _conflicts(tiled: TiledCopy, layout: Any, store: bool) -> bool:
    tile = as_tensor(layout, tiled.atom.dtype, "smem")
    cost, ideal = accesses_of(tiled, tile, "shared", store).total("wavefronts")
    return cost > ideal


@lru_cache(maxsize=32)
def _report(tile: Layout, dtype: ElementType, write: TiledCopy, read: TiledCopy) -> str:
    """Most edits, such as of the swizzle or the view, leave this question as it was."""
    return str(find_swizzle(tile, dtype, write, read))


def _one_stage(layout: Any) -> Layout:
    """The first two modes, with no swizzle and no padding, and with the same contiguous mode."""
    order = LayoutRight if major_mode(layout) else LayoutLeft
    return Layout(tuple(Grid(layout.shape).sizes[:2]), order)
