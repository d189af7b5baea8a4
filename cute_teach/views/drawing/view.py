"""A view: scenes that show themselves in a notebook, and that can be saved as a picture."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ...algebra.errors import CuteError
from ..saving import WIDGET
from ..scenes.scene import Scene

if TYPE_CHECKING:
    from ipywidgets import Widget  # type: ignore[import-untyped]

    from .canvas import Canvas

Bundle = tuple[dict[str, object], dict[str, object]]  # an output's data and metadata


class View:
    """What `show` returns. At the end of a cell it is a live canvas, with a picture to save."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = list(scenes)

    def __repr__(self) -> str:
        return "\n".join(scene.summary for scene in self.scenes if scene.summary)

    def titled(self, title: str) -> View:
        return View([replace(self.scenes[0], title=title), *self.scenes[1:]])

    def parts(self) -> list[Scene]:
        """The scenes to draw when this view is a part of another."""
        return self.scenes

    def savefig(self, path: str | PathLike[str]) -> None:
        """Write the picture as PNG, SVG or PDF, as the file's name ends."""
        from .picture import render

        form = Path(path).suffix.lower().removeprefix(".")
        if form not in ("png", "svg", "pdf"):
            raise CuteError(
                f"savefig can't tell what to write to {str(path)!r}.",
                fix="End the name with .png, .svg or .pdf.",
            )
        Path(path).write_bytes(render(self._still(), form))

    @cached_property
    def widget(self) -> Widget:
        """The live view, as an ipywidget."""
        return self._canvas

    @cached_property
    def _canvas(self) -> Canvas:
        from .canvas import Canvas

        canvas = Canvas()
        canvas.draw(self.scenes)
        return canvas

    def on_redraw(self, callback: Callable[[object], None]) -> None:
        self._canvas.observe(callback, "scenes")

    def take_widget(self) -> Widget:
        """Hand over the widget, to be closed. If the view is shown again, it makes another."""
        widget = self.widget
        del self.widget, self._canvas
        return widget

    def _still(self) -> Sequence[Scene]:
        """The scenes that the saved picture draws."""
        return [scene for scene in self.scenes if not scene.live_only]

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        data, metadata = picture_output(self._still(), repr(self))
        live = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        _, for_colab = self._canvas._repr_mimebundle_() or ({}, {})  # it needs anywidget's metadata
        return data | {WIDGET: live}, metadata | for_colab


def picture_output(scenes: Sequence[Scene], text: str) -> Bundle:
    """A notebook's output that holds these scenes as a PNG."""
    from .picture import WIDTH, for_notebook

    png = base64.b64encode(for_notebook(scenes)).decode()
    about = {"width": WIDTH, "alt": " ".join(scene.alt for scene in scenes)}
    return {"text/plain": text, "image/png": png}, {"image/png": about}
