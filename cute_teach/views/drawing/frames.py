"""Draws one panel of a saved picture: its cells, outlines, labels and axes."""

import numpy as np

from ..scenes.cell_text import Array, spell
from ..scenes.palette import ALARM, BLANK, COLORS, INK, NOTHING, mix
from ..scenes.scene import Line, Mark, Panel, Scene, borders, runs
from . import page
from .page import ADVANCE, LEADING, TICK_FONT, Frame
from .sheet import Sheet, text_width

MUTED = "#5b626b"


def draw_frame(
    sheet: Sheet, scene: Scene, frame: Frame, last: Frame, origin: tuple[float, float]
) -> None:
    """`last` is the page's last frame: if that is a lens, its panel shows where it looks."""
    panel = scene.panels[frame.panel]
    cell = np.array([frame.cell_width, frame.cell_height])
    corner = np.array([frame.x, frame.y]) + origin
    rows, columns = _in_sight(frame)
    window = np.ix_(rows, columns)

    def seen(array: Array) -> Array:
        return np.broadcast_to(array, panel.shape)[window]

    def on_page(segments: Array) -> Array:
        return np.asarray(segments * np.tile(cell, 2) + np.tile(corner, 2))

    colors = seen(panel.colors)
    lit = np.ones(colors.shape, bool)
    if scene.focus and scene.focus[0] in panel.groups:
        lit = seen(panel.groups[scene.focus[0]]) == scene.focus[1]
    drawn = colors != NOTHING
    shades = np.where(lit | (colors == BLANK), colors, colors.astype(int) + len(COLORS))
    for shade in np.flatnonzero(np.bincount(shades[drawn])):
        faded, color = divmod(shade, len(COLORS))
        y, x0, x1 = runs(shades == shade)
        x0, y0, x1, y1 = on_page(np.stack([x0, y, x1, y + 1], axis=1)).T
        sheet.boxes(x0, y0, x1, y1, mix(COLORS[color], "#ffffff", 0.75 * faded))
    if cell.min() >= 6:
        each = np.where(drawn, np.arange(drawn.size).reshape(drawn.shape), -1)
        sheet.lines(on_page(borders(each)), "#ffffff", 0.5 if cell.min() < 12 else 1)
    if panel.marks is not None:
        for mark in Mark:
            places = np.argwhere(seen(panel.marks) == mark)[:, ::-1]
            draw_marks(sheet, mark, places * cell + corner, (cell[0], cell[1]))
    sheet.lines(on_page(borders(np.where(drawn, 0, -1))), MUTED, 0.5)
    for line, segments in panel.borders:
        draw_outline(sheet, line, on_page(_clipped(segments, rows, columns)), cell.min())
    if not lit.all():
        sheet.lines(on_page(borders(np.where(lit, 0, -1))), INK, 1.5 if cell.min() >= 6 else 0.5)
    if last.lens and not frame.lens and last.panel == frame.panel:
        looked_at = np.full(panel.shape, -1)
        looked_at[np.ix_(*_in_sight(last))] = 0
        sheet.lines(on_page(borders(looked_at)), "#ffffff", 3.5)
        sheet.lines(on_page(borders(looked_at)), INK, 1.5)
    _draw_labels(sheet, panel, frame, corner, drawn & lit, INK)
    _draw_labels(sheet, panel, frame, corner, drawn & ~lit, "#8d9094")
    _draw_axes(sheet, panel, frame, corner)


def draw_outline(sheet: Sheet, line: Line, segments: Array, side: float) -> None:
    """Lines grow thinner with the cells, and the thin ones go when they would hide the colours."""
    if line == Line.THIN and side >= 5:
        sheet.lines(segments, MUTED, 1 if side >= 12 else 0.5)
    elif line == Line.THICK and side >= 2:
        sheet.lines(segments, INK, 2 if side >= 12 else 1 if side >= 5 else 0.5)
    elif line == Line.DASHED:
        sheet.lines(segments, "#ffffff", 2 if side >= 12 else 1.5)
        sheet.lines(segments, INK, 2 if side >= 12 else 1.5, dashed=True)


def draw_marks(sheet: Sheet, mark: Mark, corners: Array, cell: tuple[float, float]) -> None:
    """`corners` holds the top left (x, y) of each marked cell."""
    width, height = cell
    if min(cell) < 5:
        return
    if mark == Mark.CORNER:
        side = min(7, min(cell) / 2)
        sheet.polygons(corners[:, None] + [(width - side, 0), (width, 0), (width, side)], INK)
    if mark in (Mark.SLASH, Mark.CROSS):
        color = mix(ALARM, "#ffffff", 0.35) if mark == Mark.CROSS else MUTED
        sheet.fills[color] = None
        sheet.lines(np.tile(corners, 2) + np.array([1, height - 1, width - 1, 1]), color, 0.75)
        if mark == Mark.CROSS:
            sheet.lines(np.tile(corners, 2) + np.array([1, 1, width - 1, height - 1]), color, 0.75)


def _clipped(segments: Array, rows: range, columns: range) -> Array:
    """The parts of the segments that are in sight, counted from the first cell in sight."""
    moved, ends = segments - [columns[0], rows[0]] * 2, [len(columns), len(rows)]
    reach = (moved[:, :2] <= ends).all(axis=1) & (moved[:, 2:] >= 0).all(axis=1)
    return np.asarray(moved[reach].clip(0, ends * 2))


def _in_sight(frame: Frame) -> tuple[range, range]:
    rows, columns = round(frame.height / frame.cell_height), round(frame.width / frame.cell_width)
    return range(frame.top, frame.top + rows), range(frame.left, frame.left + columns)


def _draw_labels(
    sheet: Sheet, panel: Panel, frame: Frame, corner: Array, cells: Array, color: str
) -> None:
    for label, extent in zip(panel.labels, panel.label_extents, strict=True):
        size = page.label_font(extent, frame.cell_width, frame.cell_height)
        if size >= page.SMALLEST_FONT:
            left, top = corner.tolist()
            texts = []
            for row, column in np.argwhere(cells).tolist():
                lines = spell(label, row + frame.top, column + frame.left).split("\n")
                x = left + (column + 0.5) * frame.cell_width
                y = top + (row + 0.5) * frame.cell_height - (len(lines) - 1) * size * LEADING / 2
                texts += [(x, y + i * size * LEADING, line) for i, line in enumerate(lines)]
            sheet.stamps(texts, size, color, 0.5)
            return


def _tick_step(room: float, cell: float) -> int:
    return int(2 ** max(0, np.ceil(np.log2(room / cell))))


def _draw_axes(sheet: Sheet, panel: Panel, frame: Frame, corner: Array) -> None:
    x, y = corner.tolist()
    margin = x - frame.x + frame.margin
    (rows, columns), (row_ticks, column_ticks) = _in_sight(frame), panel.ticks
    step = _tick_step(TICK_FONT + (2 if frame.cell_height >= 12 else 10), frame.cell_height)
    ticks = [(x - 5, y + (i + 0.5) * frame.cell_height, row_ticks[r]) for i, r in enumerate(rows)]
    sheet.stamps(ticks[::step], TICK_FONT, MUTED, 1)
    step = _tick_step(max(map(len, column_ticks)) * TICK_FONT * ADVANCE + 6, frame.cell_width)
    ticks = [
        (x + (i + 0.5) * frame.cell_width, y - 8, column_ticks[c]) for i, c in enumerate(columns)
    ]
    sheet.stamps(ticks[::step], TICK_FONT, MUTED, 0.5)
    if frame.lens:
        sheet.text(margin, y - 21, f"{panel.title}, enlarged", 12, MUTED)
        return
    top = y - page.header(panel)
    sheet.text(margin, top + 13, panel.title, 12, bold=True)
    sheet.stamps([(margin, top + 24, spell(panel.subtitle, 0, 0))], 11, INK, 0)
    sheet.text(x, y - 19, panel.columns.title, 10.5, MUTED)
    length = text_width(panel.rows.title, 10.5) if panel.rows.title else 0
    bottom = min(y + frame.height, y + (frame.height + length) / 2)
    sheet.text(margin + 10, bottom, panel.rows.title, 10.5, MUTED, upright=True)
