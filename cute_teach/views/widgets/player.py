"""The view of a run: its text, and controls that step or play through one block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ...algebra import CuteError
from ...machine.run import Run
from ...tensors.copy_ops import WARP
from ..drawing.view import Bundle, View
from ..scenes.copy_scenes import within
from ..scenes.run_scenes import Playback
from ..scenes.scene import TextBlock, Scene


class RunView(View):
    """It starts at the end of the block that has the first finding, or else of block 0."""

    def __init__(
        self,
        run: Run,
        *,
        block: Any = None,
        step: int | None = None,
        warp: int | None = None,
        memory: bool | None = None,
    ) -> None:
        first = run.findings[0] if run.findings else None
        block = run.geometry.block_number(getattr(first, "block", 0) if block is None else block)
        self._warps = -(-run.geometry.threads // WARP)
        if warp is not None:
            warp = within("warp", warp, self._warps)
        elif first:
            warp = first.thread // WARP
        self._run, self._title = run, ""
        self._playback = Playback(run, block, warp)
        steps = len(self._playback.steps)
        step = steps if step is None else within("step", step, steps + 1)
        warp = self._playback.warp
        self._starts = {"step": step, "block": block, "warp": warp, "memory": bool(memory)}
        super().__init__(self._scenes(step, bool(memory)))

    def __repr__(self) -> str:
        return str(self._run)

    def titled(self, title: str) -> View:
        self._title, self.scenes[0] = title, replace(self.scenes[0], title=title)
        return self

    def _scenes(self, step: int, memory: bool, only: Any = None) -> list[Scene]:
        scene = self._playback.scene(step, memory, only)
        self._at_end = step == len(self._playback.steps)
        return [replace(scene, title=self._title or scene.title), self._playback.code(step, only)]

    def _still(self) -> Sequence[Scene]:
        """No lens and no code. At the end, nothing of the last step either."""
        scene = replace(self.scenes[0], magnify=False)
        if not self._at_end:
            return [scene]
        panels = [replace(panel, outlines=()) for panel in scene.panels]
        legend = [key for key in scene.legend if key.line is None]
        return [replace(scene, panels=panels, legend=legend, notes=())]

    def parts(self) -> list[Scene]:
        return [*self.text_scenes(), *self._still()]

    def text_scenes(self) -> list[Scene]:
        """What a GPU did differs between machines, so it stays out of a saved picture."""
        text, mark, gpu = str(self._run).partition("\nGPU:")
        said = [(text, False), *[(mark.strip() + gpu, True)] * bool(mark)]
        return [Scene("", listings=[TextBlock("", x)], live_only=live) for x, live in said]

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        print(self._run)  # a notebook shows one form of a bundle, and that is the picture
        return super()._repr_mimebundle_()

    @cached_property
    def widget(self) -> Any:
        import ipywidgets as widgets  # type: ignore[import-untyped]

        from .controls import make_control, row

        starts, steps, findings = self._starts, len(self._playback.steps), self._run.findings
        choices = {"step": (0, steps), "block": (0, self._run.geometry.blocks - 1)}
        choices["warp"] = (0, self._warps - 1)
        self.controls = {name: make_control(name, x, starts[name]) for name, x in choices.items()}
        self.controls["memory"] = make_control("memory order", starts["memory"])
        named = {f"{i}. {f.kind}, line {f.line}": f for i, f in enumerate(findings, 1)}
        self.controls["finding"] = make_control("finding", {"all": None} | named)
        self._play = widgets.Play(starts["step"], max=steps, interval=700, show_repeat=False)
        self._play.link = widgets.jslink((self._play, "value"), (self.controls["step"], "value"))
        has_registers = any(w.first_thread is not None for w in self._playback.windows)
        wanted = {
            "block": self._run.geometry.blocks > 1,
            "warp": has_registers and self._warps > 1,
            "finding": bool(findings),
        }
        self._moving = False
        for control in self.controls.values():
            control.observe(self._update, "value")
        for name, is_wanted in wanted.items():
            self.controls[name].layout.display = None if is_wanted else "none"
        return widgets.VBox([row(self._play, *self.controls.values()), self._canvas])

    def _update(self, change: Any) -> None:
        if self._moving:
            return
        self._moving = True  # one control may move others
        try:
            self._follow(change.owner)
            values = (self.controls[name].value for name in ("step", "memory", "finding"))
            self.scenes = self._scenes(*values)
            self._canvas.draw(self.scenes)
        except CuteError as error:
            self._canvas.error = f"{error.kind}: {error}"
        finally:
            self._moving = False

    def _follow(self, changed: Any) -> None:
        """A finding leads to its block, warp and step. Another block may have other steps."""
        step, block, warp, _, chosen = self.controls.values()
        finding = chosen.value if changed is chosen else None
        if finding:
            block.value, warp.value = finding.block, finding.thread // WARP
        elif changed in (step, block):
            chosen.value = None
        if finding or changed in (block, warp):
            at_end = step.value == step.max
            self._playback = Playback(self._run, block.value, warp.value)
            step.max = self._play.max = len(self._playback.steps)
            step.value = (
                self._playback.step_of(finding) if finding else step.max if at_end else step.value
            )
