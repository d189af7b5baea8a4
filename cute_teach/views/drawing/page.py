"""Places a scene's panels on a page, in CSS pixels, for both renderers."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from math import inf, prod

import numpy as np

from ..scenes.cell_text import extent
from ..scenes.scene import Panel, Scene
from .style import ADVANCE, FONTS, LEADING, SMALLEST_LABEL, WIDTH, label_cell

GAP = 22  # between two panels of a row
_ROW_GAP, _LENS_ROOM = 14, 240


@dataclass(frozen=True)
class PanelFrame:
    """Where a panel or a part of it is drawn. Its cells start at (x, y), its titles at `margin`."""

    panel: int
    margin: float
    x: float
    y: float
    width: float
    height: float
    cell_width: float
    cell_height: float
    top: int = 0  # the first row in sight
    left: int = 0
    lens: bool = False  # shows a part of a panel whose labels don't fit, enlarged


@dataclass(frozen=True)
class Page:
    frames: list[PanelFrame]
    height: float


def full_cell(panel: Panel) -> tuple[int, int]:
    """The size of a cell that holds the panel's fullest label in the largest font."""
    characters, lines = panel.label_extents[0] if panel.labels else (1, 1)
    font = FONTS["label"]
    width, height = round(characters * font * ADVANCE), round(lines * font * LEADING)
    return max(28, width + 9), max(26, height + 6)


def gutter(panel: Panel) -> int:
    """The room left of the cells, for the rows' title and ticks."""
    longest = max(map(len, panel.ticks[0]))
    return round(longest * FONTS["tick"] * ADVANCE) + 6 + (16 if panel.rows.title else 0)


def header(panel: Panel) -> int:
    """The room above the cells, for the titles and the columns' ticks."""
    return 34 + (15 if panel.subtitle else 0) + (14 if panel.columns.title else 0)


def arrange(scene: Scene) -> Page:
    page = _placed(scene, _rows(scene))
    if scene.tallest is None or page.height <= scene.tallest:
        return page
    pages, panels = [page], list(scene.panels)
    for cut in range(len(panels), 0, -1):  # one row, or two
        rows = [row for row in (panels[:cut], panels[cut:]) if row]
        spent = sum(max(map(header, row)) + _ROW_GAP for row in rows) - _ROW_GAP + 3
        room = (scene.tallest - spent) / len(rows)
        pages += [_placed(scene, rows, room, kept) for kept in (0, _LENS_ROOM)]
    pages = [page for page in pages if page.frames]
    least = max(scene.tallest, min(page.height for page in pages))
    return max((page for page in pages if page.height <= least), key=partial(_clarity, scene))


def _clarity(scene: Scene, page: Page) -> tuple[int, float]:
    """Labels count most, and then large cells in every panel."""
    cells = [
        (scene.panels[f.panel], f.cell_width, f.cell_height) for f in page.frames if not f.lens
    ]
    return sum(_is_labelled(*cell) for cell in cells), prod(w * h for _, w, h in cells)


def _placed(scene: Scene, rows: list[list[Panel]], room: float = inf, kept: int = 0) -> Page:
    """Each row's cells are at most `room` tall, and the last row leaves `kept` for a lens."""
    sizes = [_cells(row, room, WIDTH - kept * (row is rows[-1])) for row in rows]
    if not all(sizes):
        return Page([], 0)
    cells = _matched(dict(zip(chain(*rows), chain(*sizes), strict=True)))
    frames: list[PanelFrame] = []
    y = 0.0
    spare = (0.0, 0.0, 0.0)  # x, y and height of the widest gap beside a tall row
    for row in rows:
        x, top = 0.0, y + max(map(header, row))
        for panel in row:
            width, height = cells[panel]
            size = panel.shape[1] * width, panel.shape[0] * height
            frames.append(PanelFrame(len(frames), x, x + gutter(panel), top, *size, width, height))
            x += _box(panel, width) + GAP
        height = max(frame.height for frame in frames[-len(row) :])
        if kept and row is rows[-1]:
            spare = (x, top, max(height, min(room, 130)))
        elif height >= 120 and (not spare[0] or x < spare[0]):
            spare = (x, top, height)
        y = top + height + _ROW_GAP
    if lens := _lens(scene, frames, spare, y):
        frames.append(lens)
    return Page(frames, max((frame.y + frame.height + 3 for frame in frames), default=0))


def _rows(scene: Scene) -> list[list[Panel]]:
    """Fill rows from left to right, as long as sharing a row costs no panel its labels."""
    rows: list[list[Panel]] = []
    for panel in scene.panels:
        if rows and not panel.starts_row and _can_share([*rows[-1], panel]):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return rows


def _matched(cells: dict[Panel, tuple[float, float]]) -> dict[Panel, tuple[float, float]]:
    """Panels that are alike get the same cells, so that the eye can compare them."""
    return {
        panel: min(
            cell
            for other, cell in cells.items()
            if (other.shape, other.label_extents) == (panel.shape, panel.label_extents)
        )
        for panel in cells
    }


def _box(panel: Panel, cell_width: float) -> float:
    """The width that a panel takes, with its titles and ticks."""
    titles = max(len(panel.title) * 7.6, extent(panel.subtitle)[0] * FONTS["subtitle"] * ADVANCE)
    cells = gutter(panel) + max(panel.shape[1] * cell_width, len(panel.columns.title) * 6.2)
    return max(cells + 3, min(titles, WIDTH))


def _is_labelled(panel: Panel, width: float, height: float) -> bool:
    needs = (label_cell(extent, SMALLEST_LABEL) for extent in panel.label_extents)
    return any(across <= width and down <= height for across, down in needs)


def _cell(panel: Panel, limit: float, room: float) -> tuple[float, float]:
    """The width and height of a panel's cells, if they may be at most `limit` wide."""
    full_width, full_height = full_cell(panel)
    width = _crisp(min(full_width, limit if panel.labels else limit / 3))
    # A cell that is wide enough for the fullest label is made tall enough for it too.
    across, down = label_cell((panel.label_extents or [(1, 1)])[0], SMALLEST_LABEL + 1)
    wanted = full_height if width == full_width else max(width * 0.8, 18)
    if width >= 0.8 * across:
        wanted = max(wanted, down + 1)
    height = _crisp(min(full_height, wanted, min(panel.tallest, room) / panel.shape[0]))
    if _is_labelled(panel, width, height):
        return width, height
    # With no labels to hold, cells are small, and stretch where the panel would be a sliver.
    side = _crisp(min(width, 12, min(0.7 * panel.tallest, room) / panel.shape[0]))
    wide = _crisp(
        min(width, max(side, min(2 * side, 12, 360 / panel.shape[1]), 96 / panel.shape[1]))
    )
    return wide, _crisp(max(side, min(14, 64 / panel.shape[0])))


def _crisp(length: float) -> float:
    """Round down to half a CSS pixel, so that a sharp screen draws all cells the same size."""
    return int(length * 2) / 2 if length >= 1 else length


def _cells(row: list[Panel], room: float = inf, across: int = WIDTH) -> list[tuple[float, float]]:
    """The widest cells with which the row fits the page, or none."""
    low, high, best = 0.0, 128.0, []
    for _ in range(14):
        limit = (low + high) / 2
        cells = [_cell(panel, limit, room) for panel in row]
        boxes = [_box(panel, width) for panel, (width, _) in zip(row, cells, strict=True)]
        if sum(boxes) + GAP * (len(row) - 1) <= across:
            low, best = limit, cells
        else:
            high = limit
    return best


def _can_share(row: list[Panel]) -> bool:
    together = _cells(row)
    for panel, shared in zip(row, together, strict=False):
        [alone] = _cells([panel])
        if _is_labelled(panel, *alone):
            if not _is_labelled(panel, 0.8 * shared[0], shared[1]):
                return False
        elif shared[0] < 0.4 * alone[0]:
            return False
    return bool(together)


def _lens(
    scene: Scene, frames: list[PanelFrame], spare: tuple[float, float, float], bottom: float
) -> PanelFrame | None:
    """A magnifier for the scene's spot or its first large panel, if that can't show its labels."""
    large = [f for f in frames if scene.panels[f.panel].colors.size > 64]
    if scene.tallest:  # its spot moves, and the lens must not come and go
        large = [
            f for f in large if not _is_labelled(scene.panels[f.panel], f.cell_width, f.cell_height)
        ]
    if scene.spot:
        large = [f for f in large if f.panel == scene.spot[0]] or large
    if not scene.magnify or not large:
        return None
    panel = scene.panels[large[0].panel]
    if not panel.labels or _is_labelled(panel, large[0].cell_width, large[0].cell_height):
        return None
    width, height = full_cell(panel)
    margin, y, room = spare
    if not margin or WIDTH - margin < max(190, gutter(panel) + 4 * width):
        margin, y, room = 0, bottom + 34, 4 * height + 30
    x = margin + max(gutter(p) for p in scene.panels)
    columns = min(panel.shape[1], int((WIDTH - 3 - x) // width))
    rows = min(panel.shape[0], int(room // height))
    lens = PanelFrame(large[0].panel, margin, x, y, columns * width, rows * height, width, height)
    top, left = _first_lit(scene, panel)
    if scene.spot and scene.spot[0] == lens.panel:  # with what lies just before it
        top, left = max(scene.spot[1] - rows // 2, 0), max(scene.spot[2] - columns // 2, 0)
    return replace(
        lens,
        top=min(top, panel.shape[0] - rows),
        left=min(left, panel.shape[1] - columns),
        lens=True,
    )


def _first_lit(scene: Scene, panel: Panel) -> tuple[int, int]:
    if not scene.focus or scene.focus[0] not in panel.groups:
        return 0, 0
    lit = np.broadcast_to(panel.groups[scene.focus[0]] == scene.focus[1], panel.shape)
    return divmod(int(lit.argmax()), panel.shape[1])
