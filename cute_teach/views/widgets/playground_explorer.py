"""`playground`: paste a layout or a TiledCopy, and get its picture, its faults and a cure."""

from contextlib import suppress

from ...algebra import CuteError, Layout
from ...algebra.swizzled_layout import LayoutLike
from ...machine.run import Run
from ...tensors import Tensor, TiledCopy, float32_t
from ...tensors.element_types import ELEMENT_TYPES, ElementType
from ..drawing.view import View
from ..scenes.scene import Scene
from .diagnosis import diagnose
from .explore import Explorer, source_scene
from .paste_contents import PasteContents, sort_paste
from .samples import as_text
from .showing import show, show_banks
from .tile_use import ReaderChoice, TileUse, complete
from .trial_kernels import WriteThenRead, run_through_shared

_READERS = {
    "across rows, 128 bits each": ReaderChoice(across=True, bits=128),
    "across rows, one element each": ReaderChoice(across=True, bits=0),
    "along rows, 128 bits each": ReaderChoice(across=False, bits=128),
}
_VIEWS = ["picture", "banks of the writer", "banks of the reader"]


def playground(
    pasted: str | LayoutLike | Tensor | TiledCopy = "(8,32):(32,1)",
    tile: str | LayoutLike | Tensor = "",
) -> View:
    """Paste a shared tile's layout, TiledCopies, or both: their picture, faults and a cure.

    `tile` is the layout that the pasted copies work on, where the paste doesn't have it. What the
    text leaves open is taken from the controls `element` and `reader`, and the diagnosis says so.
    """
    from .controls import make_control

    box = make_control("paste", "\n")
    box.value = repr(pasted).partition("\n")[0] if isinstance(pasted, Tensor) else as_text(pasted)
    controls = {
        "paste": box,
        "tile": as_text(tile),
        "element": dict(ELEMENT_TYPES),
        "reader": _READERS,
        "view": _VIEWS,
    }
    contents = _readable(box.value, as_text(tile))
    element = contents.dtype or contents.likely_type or float32_t
    explorer = Explorer(_draw, controls, _run, {"element": element})
    explorer.controls["tile"].placeholder = "for a TiledCopy"
    for name in "paste", "tile":
        explorer.controls[name].observe(lambda _: _follow_paste(explorer), "value")
    _follow_paste(explorer)
    return explorer


def _draw(
    paste: str, tile: str, element: ElementType, reader: ReaderChoice, view: str
) -> list[Scene | View]:
    contents = sort_paste(paste, tile)
    if (use := complete(contents, element, reader)) is None:
        value = Layout(contents.last) if isinstance(contents.last, int | tuple) else contents.last
        value = value.layout if isinstance(value, Tensor) else value
        return [show(value), source_scene(x=value)]
    sources: dict[str, object] = {"tile": use.tile or use.source}
    if contents.copies:
        sources = {"tiled": contents.copies[0].copy} | (sources if contents.tile else {})
    return [_picture(contents, use, view), diagnose(use), source_scene(**sources)]


def _picture(contents: PasteContents, use: TileUse, view: str) -> View:
    """Where a copy can't use the tile, the diagnosis says why, and the picture shows less."""
    writes = view == "banks of the writer"
    with suppress(CuteError):
        if view != "picture" and use.tile and use.side(writes):
            return show_banks(use.side(writes)[0], use.tile, store=writes)
        if contents.copies:
            return show(contents.copies[0].copy, use.tile)
    return show(use.tile or use.source)


def _run(paste: str, tile: str, element: ElementType, reader: ReaderChoice, view: str) -> Run:
    use = complete(sort_paste(paste, tile), element, reader)
    if use is None or use.tile is None:
        raise CuteError("A kernel needs a TiledCopy, or a shared tile of two modes.")
    if use.side(writes=True) and use.side(writes=False):
        return WriteThenRead(use.side(writes=True)[0], use.side(writes=False)[0], use.tile).run()
    only = use.copies[0].copy
    return run_through_shared(only, Layout(use.tile.shape), use.tile, int(only.threads))


def _readable(paste: str, tile: str) -> PasteContents:
    """As much as can be read. The explorer shows the error."""
    for box in tile, "":
        with suppress(CuteError):
            return sort_paste(paste, box)
    return PasteContents(None)


def _follow_paste(explorer: Explorer) -> None:
    """Set the element type that the paste names, and grey out the controls that it settles."""
    from .controls import rows_for

    controls = explorer.controls
    contents = _readable(controls["paste"].value, controls["tile"].value)
    controls["paste"].rows = rows_for(controls["paste"].value)
    controls["tile"].disabled = not contents.copies
    controls["element"].disabled = contents.dtype is not None
    controls["reader"].disabled = not all(each.writes for each in contents.copies)
    controls["element"].value = contents.dtype or contents.likely_type or controls["element"].value
