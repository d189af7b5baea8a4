"""Scenes of a run: one block's memories after each step, and the line that it has reached."""

from dataclasses import dataclass, replace

import numpy as np

from ...machine.findings import Finding
from ...machine.run import Run
from ...machine.store import State
from ...machine.trace import SYNCS, Step
from ...machine.workload import SourceText
from . import palette
from .cell_text import Array, Choice, Text, as_floats, extent, numbers, when
from .grid import in_memory
from .layout_scenes import pitch
from .memories import Window, busy_warp, covered, sides, windows
from .scene import Key, Line, Mark, Panel, Scene, TextBlock

# What a cell can be, with the later kinds hiding the earlier.
HELD, UNTOUCHED, EMPTY, MASKED, UNDEFINED, IN_FLIGHT, OUTSIDE = range(7)
_LOOKS = {
    HELD: Key("value, low to high", palette.RAMP),
    UNTOUCHED: Key("not written by this block", [palette.BLANK]),
    EMPTY: Key("nothing written yet", [palette.BLANK]),
    MASKED: Key("masked off", [palette.GREY], Mark.SLASH),
    UNDEFINED: Key("undefined: a mistake decides this value", [palette.UNDEFINED]),
    IN_FLIGHT: Key("in flight", [palette.IN_FLIGHT], Mark.CORNER),
    OUTSIDE: Key("outside the allocation", [palette.GREY]),
}
_FLAGGED = Key("a finding", [palette.WRONG], Mark.CROSS)


@dataclass(frozen=True)
class _History:
    """What has happened to each cell of a window."""

    thread: Array  # the last to touch it, or -1
    line: Array
    wrote: Array  # was that touch a store?
    written: Array
    masked: Array
    now: Array  # touched by the last step

    def after(self, window: Window, step: Step) -> "_History":
        past = replace(self, now=np.zeros_like(self.now))
        for touch, writes in sides(step, window.buffer):
            thread = window.threads_at(touch, touch.active)
            hit = thread >= 0
            skipped = window.threads_at(touch, ~touch.active & step.threads) >= 0
            past = _History(
                np.where(hit, thread, past.thread),
                np.where(hit, step.line, past.line),
                np.where(hit, writes, past.wrote),
                past.written | (hit & writes),
                ~hit & (past.masked | (skipped & (past.thread < 0))),
                past.now | hit,
            )
        return past


class Playback:
    """One block of a run, with the registers of one warp."""

    def __init__(self, run: Run, block: int, warp: int | None) -> None:
        self.run, self.block, self.trace = run, block, run.trace(block)
        self.steps = self.trace.steps
        self.warp = busy_warp(self.trace) if warp is None else warp
        self.windows = windows(self.trace, self.warp, run.geometry.threads)
        self._pasts: list[_History] = []
        self._replayed = -1
        given = [w.contents(self.trace, 0)[0] for w in self.windows if w.buffer.space == "gmem"]
        ends = [w.contents(self.trace, len(self.steps))[0] for w in self.windows]
        known = np.concatenate([np.zeros(0), *(as_floats(x).ravel() for x in ends)])
        known = known[np.isfinite(known)]
        self._range = (known.min(), known.max()) if known.size else (0, 1)
        self._room = max((extent(numbers(x))[0] for x in given + ends), default=0)
        distinct, counts = np.unique(as_floats(given[0]) if given else [], return_counts=True)
        self._traceable = distinct[counts == 1]  # values that tell where they came from

    def scene(self, done: int, in_order: bool = False, only: Finding | None = None) -> Scene:
        """After `done` steps. `only` is the one finding to mark, and by default all so far are."""
        at_end, step = done == len(self.steps), self.steps[done - 1] if done else None
        findings = [finding for each in self.steps[:done] for finding in each.findings]
        findings += [f for f in self.run.findings if at_end and f.block == self.block]
        if only:
            findings = [f for f in [only, *findings] if (f.kind, f.line) == (only.kind, only.line)]
        panels = []
        keys: dict[str, Key] = {}
        for window, past in zip(self.windows, self._histories(done), strict=True):
            panel, used = self._panel(window, past, done, self._flagged(window, findings))
            if in_order and window.is_logical:
                panel = in_memory(panel, window.where, pitch(window.tensor.layout, window.where))
                panel = replace(panel, title=f"{window.title}, in memory order")
            panels.append(panel)
            keys |= {key.meaning: key for key in used}
        blocks = self.run.geometry.blocks
        title = self.run.name + f", block {self.block} of {blocks:,}" * (blocks > 1)
        title += ": at its end" if at_end else f": after {done} of {len(self.steps)} steps"
        notes = [_said(step) if step else "Before the first step."]
        focus = ("thread", only.thread) if only and not len(only.addresses) else None
        low, high = (
            f"{x:,.0f}" if x % 1 == 0 and abs(x) < 1e9 else f"{x:.4g}" for x in self._range
        )
        ramp = Key(f"value, {low} to {high}", palette.RAMP)
        legend = [ramp if key is _LOOKS[HELD] else key for key in keys.values()]
        return Scene(title, panels, legend, notes, focus=focus, spot=self._spot(panels))

    def _spot(self, panels: list[Panel]) -> tuple[int, int, int] | None:
        """The first cell of a finding, or else the first that was written of the last output."""
        wanted = [(i, p.colors == palette.WRONG) for i, p in enumerate(panels)]
        wanted = [(i, cells) for i, cells in wanted if cells.any()] or [
            (i, panels[i].groups["thread"] >= 0)
            for i, window in reversed(list(enumerate(self.windows)))
            if window.buffer.is_written and window.buffer.space != "rmem"
        ]
        if not wanted:
            return None
        index, cells = wanted[0]
        row, column = divmod(int(cells.argmax()), cells.shape[1])
        return index, row, column

    def code(self, done: int, only: Finding | None = None) -> Scene:
        """Both sources with the last step's line lit, and what went wrong in that step."""
        step = self.steps[done - 1] if done else None
        listings = [_listing(source, step) for source in self.trace.sources]
        # At the end the run's own text has said it all.
        found = [only] if only else step.findings if step and done < len(self.steps) else []
        problem = "\n".join(finding.message for finding in found)
        return Scene("", problem=problem, listings=listings, live_only=True)

    def step_of(self, finding: Finding) -> int:
        """How many steps are done when a finding first shows."""
        for done, step in enumerate(self.steps, 1):
            if any((f.kind, f.line) == (finding.kind, finding.line) for f in step.findings):
                return done
        return next((i for i, s in enumerate(self.steps, 1) if s.line == finding.line), 0)

    def _tallest(self, window: Window) -> int:
        """If one memory is too tall for labels, the others go without, and all fit in a row."""
        rows = len(window.where)
        return 280 if all(len(w.where) <= 23 for w in self.windows) else min(280, 11 * rows)

    def _flagged(self, window: Window, findings: list[Finding]) -> Array:
        flagged = np.zeros_like(window.drawn)
        for finding in (f for f in findings if f.buffer == window.buffer.name):
            flagged |= np.isin(window.where, covered(finding.addresses, finding.bits, window.bits))
        return flagged

    def _histories(self, done: int) -> list[_History]:
        """Playing forwards goes on from the last call, and a step back starts again."""
        if not 0 <= self._replayed <= done:
            self._replayed, self._pasts = 0, []
            for window in self.windows:
                nobody, never = np.full(window.where.shape, -1), np.zeros_like(window.drawn)
                self._pasts.append(_History(nobody, nobody, never, never, never, never))
        for step in self.steps[self._replayed : done]:
            self._pasts = [p.after(w, step) for p, w in zip(self._pasts, self.windows, strict=True)]
        self._replayed = done
        return self._pasts

    def _panel(
        self, window: Window, past: _History, done: int, flagged: Array
    ) -> tuple[Panel, list[Key]]:
        values, states = window.contents(self.trace, done)
        kind, floats = _kinds(window, past, states), as_floats(values)
        shades = np.array([key.colors[0] for key in _LOOKS.values()])[kind]
        ramp = palette.ramp(np.nan_to_num(floats, posinf=0, neginf=0), *self._range)
        colors = np.where(flagged, palette.WRONG, np.where(kind == HELD, ramp, shades))
        marks = np.where(flagged, Mark.CROSS, np.array([key.mark for key in _LOOKS.values()])[kind])
        value = when(states == State.HELD, numbers(values))
        holds: Text = when(states == State.HELD, ("holds ", value))
        said = [holds, *((holds, f" ({key.meaning})") for key in list(_LOOKS.values())[1:])]
        last = (when(past.wrote, "written", "read"), " by thread ", past.thread, " at line ")
        traceable = (kind == HELD) & np.isin(floats, self._traceable)
        panel = Panel(
            window.title,
            np.where(window.drawn, colors, palette.NOTHING),
            window.rows,
            window.columns,
            (
                window.place,
                " ",
                Choice(kind, said),
                when(past.thread >= 0, ("\n", last, past.line)),
            ),
            labels=[Choice(kind, [value, value, "", value, "?", "", ""])],
            same=np.where(traceable, np.searchsorted(self._traceable, floats), -1),
            groups={"thread": past.thread},
            outlines=[(Line.THICK, np.where(past.now, 0, -1))],
            marks=marks,
            tallest=self._tallest(window),
            room=self._room,
        )
        used = [key for each, key in _LOOKS.items() if each in kind[window.drawn & ~flagged]]
        used += [Key("touched in the last step", line=Line.THICK)] * bool(past.now.any())
        return panel, used + [_FLAGGED] * bool(flagged.any())


def _listing(source: SourceText, step: Step | None) -> TextBlock:
    text, lit = source.text, source.lines.get(step.line) if step else None
    if source.first_number is not None:
        numbered = enumerate(text.split("\n"), source.first_number)
        text = "\n".join(f"{number:>3} {line}" for number, line in numbered)
    return TextBlock(source.language, text, [] if lit is None else [lit])


def _kinds(window: Window, past: _History, states: Array) -> Array:
    buffer, bit = window.buffer, window.where * window.bits
    is_output = buffer.space == "gmem" and buffer.is_written and not buffer.is_read
    tests = {
        OUTSIDE: (bit < 0) | (bit >= 8 * buffer.nbytes),
        IN_FLIGHT: states == State.IN_FLIGHT,
        UNDEFINED: states == State.UNDEFINED,
        MASKED: past.masked,
        EMPTY: states == State.EMPTY,
        UNTOUCHED: ~past.written & is_output,
    }
    return np.select(list(tests.values()), list(tests), HELD)


def _said(step: Step) -> str:
    count = int(np.count_nonzero(step.threads))
    who = f"Line {step.line}: {count} thread{'s' * (count != 1)}"
    if step.kind in SYNCS:
        return f"{who} {SYNCS[step.kind]}."
    parts = [
        f"{verb} {touch.buffer.name}"
        + f" with {touch.instruction}" * (touch.buffer.space != "rmem")
        for verb, touch in (("read", step.reads), ("write", step.writes))
        if touch
    ]
    return f"{who} {' and '.join(parts)}."
