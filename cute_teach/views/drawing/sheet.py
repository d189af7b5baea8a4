"""Drawing on a matplotlib figure in CSS pixels, with y downwards, and with few artists."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath, text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from ..scenes.palette import INK
from .style import ADVANCE, DASHES, DROP, MONO, SANS

Pixels = NDArray[np.float64]  # places on the sheet
POINTS = 72 / 96  # in a CSS pixel


@cache
def _font(size: float, bold: bool = False, mono: bool = False) -> FontProperties:
    return FontProperties(
        family=[MONO if mono else SANS],
        weight="bold" if bold else "normal",
        size=size * POINTS,
        style="normal",
        variant="normal",
        stretch="normal",
    )


@cache
def _glyph(character: str) -> Path:
    outline = TextPath((0, 0), character, size=1, prop=_font(12, mono=True), usetex=False)
    return Path(outline.vertices, outline.codes)


@cache
def _advance(character: str, bold: bool) -> float:
    """As a share of the font's size. The bars make a space count."""
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, _font(100, bold), False)[0]
        for text in (f"|{character}|", "||")
    )
    return float(with_it - without) / POINTS / 100


def text_width(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(character, bold) for character in text)


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    """Lines that are each at most `room` wide."""
    for characters in range(int(2.2 * room / size), 20, -4):
        lines = textwrap.wrap(text, characters)
        if all(1.01 * text_width(line, size, bold) <= room for line in lines):
            break
    return lines


class _Pen(NamedTuple):
    """What matplotlib draws with. `place` takes CSS pixels to the renderer's own."""

    renderer: RendererBase
    context: GraphicsContextBase
    place: Affine2D


class Sheet(Artist):
    """One artist for the whole picture. A text artist for each cell would take seconds."""

    def __init__(self) -> None:
        super().__init__()
        self.fills: dict[str, None] = {}  # every colour that covers an area, in order of use
        self._steps: list[Callable[[_Pen], None]] = []

    def polygons(self, corners: Pixels, color: str) -> None:
        """Fill polygons, given as an array (polygon, corner, xy)."""
        if len(corners):
            self.fills[color] = None
            self._steps.append(partial(_fill, Path.make_compound_path_from_polys(corners), color))

    def boxes(self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, color: str) -> None:
        corners = np.stack(np.broadcast_arrays(x0, y0, x1, y0, x1, y1, x0, y1), axis=-1)
        self.polygons(corners.reshape(-1, 4, 2).astype(np.float64), color)

    def lines(self, segments: Pixels, color: str, width: float, dashed: bool = False) -> None:
        """Stroke segments (x0, y0, x1, y1)."""
        ends = np.asarray(segments, dtype=np.float64).reshape(-1, 2)
        if len(ends):
            codes = np.tile([Path.MOVETO, Path.LINETO], len(ends) // 2)
            self._steps.append(partial(_stroke, Path(ends, codes), color, width, dashed))

    def text(
        self,
        x: float,
        baseline: float,
        text: str,
        size: float,
        color: str = INK,
        *,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        if text:
            self._steps.append(
                partial(_write, x, baseline, text, _font(size, bold), color, upright)
            )

    def stamps(
        self, texts: Iterable[tuple[float, float, str]], size: float, color: str, anchor: float
    ) -> None:
        """Monospaced texts (x, middle, text). `anchor` is the share of each that lies left of x."""
        advance = round(size * ADVANCE * 2) / 2
        places = defaultdict(list)
        for x, middle, text in texts:
            start = round((x - anchor * advance * len(text)) * 2) / 2
            for index, character in enumerate(text):
                places[character].append((start + index * advance, middle + DROP * size))
        for character, where in places.items():
            if not character.isspace():
                self._steps.append(partial(_stamp, _glyph(character), Path(where), size, color))

    def draw(self, renderer: RendererBase) -> None:
        scale = float(renderer.points_to_pixels(POINTS))  # type: ignore[arg-type]
        assert self.figure
        place = Affine2D().scale(scale, -scale).translate(0, self.figure.bbox.height)
        for step in self._steps:
            context = renderer.new_gc()
            context.set_linewidth(0)
            step(_Pen(renderer, context, place))
            context.restore()


def _fill(path: Path, color: str, pen: _Pen) -> None:
    pen.context.set_antialiased(False)
    pen.renderer.draw_path(pen.context, path, pen.place, to_rgba(color))


def _stroke(path: Path, color: str, width: float, dashed: bool, pen: _Pen) -> None:
    pen.context.set_foreground(color)
    pen.context.set_linewidth(width * POINTS)
    pen.context.set_snap(True)
    pen.context.set_capstyle("butt" if dashed else "projecting")
    if dashed:
        pen.context.set_dashes(0, [length * POINTS for length in DASHES])
    pen.renderer.draw_path(pen.context, path, pen.place)


def _stamp(glyph: Path, where: Path, size: float, color: str, pen: _Pen) -> None:
    pen.context.set_snap(False)
    scale = Affine2D().scale(size * pen.place.get_matrix()[0, 0])
    pen.renderer.draw_markers(pen.context, glyph, scale, where, pen.place, to_rgba(color))


def _write(
    x: float, baseline: float, text: str, font: FontProperties, color: str, upright: bool, pen: _Pen
) -> None:
    pen.context.set_foreground(color)
    x, y = pen.place.transform((x, baseline))
    if pen.renderer.flipy():
        y = pen.renderer.get_canvas_width_height()[1] - y
    pen.renderer.draw_text(pen.context, x, y, text, font, 90 if upright else 0)
