"""A view: scenes that show themselves in a notebook, and that can be saved as a picture."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...algebra.errors import CuteError
from ..saving import WIDGET
from ..scenes.scene import Scene

if TYPE_CHECKING:
    from .canvas import Canvas

Bundle = tuple[dict[str, Any], dict[str, Any]]


class View:
    """What `show` returns. At the end of a cell it is a live canvas, with a picture to save."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = list(scenes)

    def __repr__(self) -> str:
        return "\n".join(scene.summary for scene in self.scenes if scene.summary)

    def titled(self, title: str) -> View:
        return View([replace(self.scenes[0], title=title), *self.scenes[1:]])

    def parts(self) -> list[Scene]:
        """The scenes with which it stands inside another view."""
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
    def widget(self) -> Any:
        """The live view, as an ipywidget."""
        return self._canvas

    @cached_property
    def _canvas(self) -> Canvas:
        from .canvas import Canvas

        canvas = Canvas()
        canvas.draw(self.scenes)
        return canvas

    def _still(self) -> Sequence[Scene]:
        """The scenes of the saved picture."""
        return [scene for scene in self.scenes if not scene.live_only]

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        from .picture import WIDTH, for_notebook

        scenes = self._still()
        live = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        data = {
            "text/plain": repr(self),
            "image/png": base64.b64encode(for_notebook(scenes)).decode(),
            WIDGET: live,
        }
        return data, {"image/png": {"width": WIDTH, "alt": " ".join(s.alt for s in scenes)}}
